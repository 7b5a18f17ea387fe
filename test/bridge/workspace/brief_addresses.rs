//! These tests check the brief forms of file names and addresses, without an Emacs.

use org_mcp::editor::Settings;
use org_mcp::workspace::address::Address;
use org_mcp::workspace::allowed::Allowed;
use proptest::prelude::*;

use crate::support::{Notes, seeded};

fn allowing(notes: &Notes, entries: &[&str]) -> Allowed {
    let allowed_files = entries.iter().map(|entry| notes.dir.join(entry)).collect();
    Allowed::new(&Settings { allowed_files, ..Settings::default() })
}

#[test]
fn a_name_is_relative_only_where_that_means_the_same_file() {
    let names = ["x/both.org", "y/both.org", "x/a/own.md", "x/id:7.org", "x/~/n.md", "z/lone.org"];
    let notes = Notes::new(&names.map(|name| (name, "")));
    let brief =
        |entries, name| allowing(&notes, entries).brief_file(&notes.dir.join(name)).into_owned();
    assert_eq!(brief(&["x"], "x/both.org"), "both.org");
    assert_eq!(brief(&["x", "y"], "x/a/own.md"), "a/own.md");
    assert_eq!(brief(&["x", "z/lone.org"], "z/lone.org"), "lone.org");
    assert_eq!(brief(&["x", "y"], "x/both.org"), notes.path("x/both.org"));
    assert_eq!(brief(&["x", "y/both.org"], "y/both.org"), notes.path("y/both.org"));
    for name in ["x/id:7.org", "x/~/n.md", "z/lone.org"] {
        assert_eq!(brief(&["x"], name), notes.path(name));
    }
}

#[test]
fn only_what_would_be_misread_is_encoded() {
    let path = ["Is \"C#\" 50% done?", "a/b %41", "x?occurrence=2"].map(Into::into).into();
    let address = Address::Path { file: "my #1.org".into(), path, occurrence: Some(2) };
    assert_eq!(
        format!("{address:#}"),
        "org-headline://my %231.org#Is \"C#\" 50% done?/a%2Fb %2541/x%3Foccurrence=2?occurrence=2"
    );
}

#[test]
fn a_brief_address_reads_back_as_it_was() {
    let text = r"([ %#?/=\\\t\[\]é2Fa]|\.org|\?occurrence=|://){0,8}";
    let parts = (text, prop::collection::vec(text, 1..4), prop::option::of(1..3usize));
    let checked = seeded(3_000).run(&parts, |(stem, path, occurrence)| {
        let occurrence = occurrence.or((path == [""]).then_some(1));
        let by_path = Address::Path { file: format!("{stem}.org"), path, occurrence };
        for address in [by_path, Address::Id { id: format!("i{stem}") }] {
            prop_assert_eq!(Address::parse(&format!("{address:#}")).unwrap(), address);
        }
        Ok(())
    });
    checked.unwrap();
}

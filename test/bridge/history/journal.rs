//! These tests check the journal's format, privacy and size, and what happens if it is damaged.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use serde_json::json;

use crate::support::{Client, Notes, ROOT, code};

const URI: &str = "org-headline://n.org#A";

pub fn journal(notes: &Notes) -> PathBuf {
    notes.home.join(".local/state/org-mcp/journal.jsonl")
}

fn listed(client: &mut Client) -> Vec<serde_json::Value> {
    client.ok("org-undo", json!({}))["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["change"].clone())
        .collect()
}

/// The fixture was written by the first release, and must open in every later one.
#[test]
fn a_version_1_journal_still_undoes() {
    fixture_undoes(1);
}

#[test]
fn a_version_2_journal_still_undoes() {
    fixture_undoes(2);
}

#[test]
fn a_version_3_journal_still_undoes() {
    let notes = Notes::new(&[("sub/n.org", "typed since\n* A\nnew\n")]);
    undo_fixture(&notes, 3);
    let files = [("gone.md", "Bye\r\n"), ("old.org", "typed since\n* A\nold\n")];
    assert_eq!(notes.snapshot(), files.map(|(name, text)| (name.into(), text.into())).into());
    assert!(!notes.dir.join("sub").exists());
}

fn fixture_undoes(version: u32) {
    let notes = Notes::new(&[("n.org", "typed since\n* A\nnew\n* B\nb\n"), ("made.md", "Hello\n")]);
    undo_fixture(&notes, version);
    assert_eq!(
        notes.snapshot().into_iter().collect::<Vec<_>>(),
        [("n.org".into(), b"typed since\n* A\nold\n* B\nb\n* C\n".into())]
    );
}

/// Undoes each change of the stored journal of `version`. A record of a later version is passed over.
fn undo_fixture(notes: &Notes, version: u32) {
    let stored =
        std::fs::read_to_string(format!("{ROOT}/test/cases/history/journal-{version}.jsonl"))
            .unwrap();
    std::fs::create_dir_all(journal(notes).parent().unwrap()).unwrap();
    let later_version = stored
        .lines()
        .next()
        .unwrap()
        .replace(&format!("\"version\":{version}"), "\"version\":4")
        .replace("\"id\":\"c", "\"id\":\"later");
    std::fs::write(
        journal(notes),
        stored.replace("$DIR", notes.dir.to_str().unwrap()) + &later_version,
    )
    .unwrap();
    let mut client = notes.client();
    for change in listed(&mut client) {
        client.ok("org-undo", json!({"change": change}));
    }
}

#[test]
fn only_the_user_can_read_it() {
    let notes = Notes::new(&[("n.org", "* A\nx\n")]);
    notes.client().edit(URI, "x", "y");
    assert_eq!(journal(&notes).metadata().unwrap().mode() & 0o777, 0o600);
    assert_eq!(journal(&notes).parent().unwrap().metadata().unwrap().mode() & 0o777, 0o700);
}

#[test]
fn a_torn_record_loses_only_itself() {
    let notes = Notes::new(&[("n.org", "* A\nx\n1\n")]);
    let mut client = notes.client();
    let first = client.edit(URI, "x", "y")["change"].clone();
    let whole = std::fs::read(journal(&notes)).unwrap();
    std::fs::write(journal(&notes), [&whole[..], &whole[..60]].concat()).unwrap();
    let second = client.edit(URI, "1", "2")["change"].clone();
    assert_eq!(listed(&mut client), [second, first.clone()]);
    client.ok("org-undo", json!({"change": first}));
    assert_eq!(notes.read("n.org"), "* A\nx\n2\n");
}

#[test]
fn it_keeps_two_files_of_a_capped_size() {
    let notes = Notes::new(&[("n.org", "* A\n0\n")]);
    let mut client = notes.client();
    let mut changes = Vec::new();
    for round in 0..3 {
        changes.insert(
            0,
            client.edit(URI, &round.to_string(), &(round + 1).to_string())["change"].clone(),
        );
        if round < 2 {
            std::fs::File::options()
                .write(true)
                .open(journal(&notes))
                .unwrap()
                .set_len(32 << 20)
                .unwrap();
        }
    }
    assert!(journal(&notes).metadata().unwrap().len() < 2_000);
    assert_eq!(listed(&mut client), changes[..2]);
}

#[test]
fn what_cannot_be_recorded_is_not_written() {
    let notes = Notes::new(&[("n.org", "* A\nx\n")]);
    std::fs::create_dir_all(journal(&notes)).unwrap();
    assert_eq!(code(&notes.client().edit(URI, "x", "y")), "WRITE_FAILED");
    assert_eq!(notes.read("n.org"), "* A\nx\n");
}

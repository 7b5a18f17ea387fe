//! `org-edit-body` changes nothing but its match, whatever the file's encoding, mode and links.

use std::cell::RefCell;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use org_mcp::document::{Document, Format};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use crate::org::headlines::documents;
use crate::support::init::{NO_INDEXING, NO_REWRITING};
use crate::support::{Notes, Tried, code, seeded};

#[test]
fn other_encodings_and_stray_bytes_stay() {
    let notes = Notes::new(&[]);
    let mut client = notes.client_with(NO_INDEXING);
    let utf_16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let files: [(Vec<u8>, Vec<u8>); 4] = [
        (utf_16("\u{feff}* A\r\n東 x\r\n"), utf_16("\u{feff}* A\r\n東 é\r\n")),
        (
            b"# -*- coding: utf-8 -*-\n* A\n\xff\xc3\xa9 x \x80\n".into(),
            b"# -*- coding: utf-8 -*-\n* A\n\xff\xc3\xa9 \xc3\xa9 \x80\n".into(),
        ),
        (b"* A\n\x93caf\xe9\x94 x\n".into(), b"* A\n\x93caf\xe9\x94 \xe9\n".into()),
        (
            b"# -*- coding: windows-1252 -*-\n* A\n\x93x\x94\n".into(),
            b"# -*- coding: windows-1252 -*-\n* A\n\x93\xe9\x94\n".into(),
        ),
    ];
    for (before, after) in files {
        notes.write("n.org", &before);
        let result = client.edit("org-headline://n.org#A", "x", "é");
        assert_eq!(notes.bytes("n.org"), after, "{result}");
        client.ok("org-undo", json!({"change": result["change"]}));
        assert_eq!(notes.bytes("n.org"), before);
    }
    notes.write("n.org", utf_16("* A long enough title\nx\n"));
    assert!(
        client.fails("INVALID_ARGUMENT", "org-read-file", json!({"file": "n.org"}))["message"]
            .as_str()
            .unwrap()
            .contains("UTF-16")
    );
}

#[test]
fn mode_and_links_stay() {
    let notes = Notes::new(&[("real/a.org", "* A\nx\n"), ("b.org", "* A\nx\n")]);
    std::fs::set_permissions(notes.path("real/a.org"), PermissionsExt::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink("real/a.org", notes.path("link.org")).unwrap();
    std::fs::hard_link(notes.path("b.org"), notes.path("twin.org")).unwrap();
    let mut client = notes.client();
    for (name, old, new) in [("link.org", "x", "y"), ("b.org", "x", "y"), ("twin.org", "y", "z")] {
        assert_eq!(client.edit(&notes.uri(name, "A"), old, new)["saved"], true, "{name}");
    }
    assert!(notes.dir.join("link.org").is_symlink());
    assert_eq!(notes.dir.join("real/a.org").metadata().unwrap().mode() & 0o777, 0o640);
    assert_eq!(
        (notes.read("real/a.org").as_str(), notes.read("b.org").as_str()),
        ("* A\ny\n", "* A\nz\n")
    );
    assert_eq!(notes.snapshot().len(), 4, "nothing else is left among the notes");
}

#[test]
fn an_edit_changes_no_byte_outside_its_match() {
    let notes = Notes::new(&[]);
    let (client, made) =
        (RefCell::new(notes.client_with(&[NO_REWRITING, NO_INDEXING].concat())), Tried::default());
    let new = select(&["", "new", "é\n東", "\\1 \\& $0 %s", "* x", "\n", ":END:", "*b*"][..]);
    let inputs = (documents(), any::<[Index; 3]>(), new, select(&["\n", "\r\n"][..]));
    seeded(250)
        .run(&inputs, |(text, [heading, from, length], new, ends)| {
            // Cookies are removed, because editing a checkbox rightly changes a cookie outside the
            // match.
            let text = text.replace("[1/2]", "one");
            let document = Document::new(text.as_str(), Format::Org);
            let index = document
                .outline
                .headings()
                .nth(heading.index(document.outline.headings().len()))
                .unwrap();
            let (body, start) = (document.body(index), document.heading(index).body);
            let from = body.floor_char_boundary(from.index(body.len() + 1));
            let old = &body[from..body.ceil_char_boundary(from + 1 + length.index(20))];
            prop_assume!(!old.is_empty());

            notes.write("n.org", text.replace('\n', ends));
            let path = document.path(index).into_iter().map(Into::into).collect();
            let address = org_mcp::workspace::address::Address::Path {
                file: "n.org".into(),
                path,
                occurrence: Some(document.occurrence(index).0),
            };
            let result = client.borrow_mut().edit(&address.to_string(), old, new);
            let expected = match code(&result) {
                "" => [&text[..start + from], new, &text[start + from + old.len()..]].concat(),
                "TEXT_NOT_UNIQUE" | "STRUCTURE_VIOLATION" | "NO_CHANGE" => text.clone(),
                _ => panic!("{result}"),
            };
            made.add(usize::from(expected != text));
            prop_assert_eq!(notes.read("n.org"), expected.replace('\n', ends));
            Ok(())
        })
        .unwrap();
    made.assert_at_least(81, "edits were made");
}

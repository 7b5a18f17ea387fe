//! Stated limits, and input that is awkward without being large. `make bench` times both.

use serde_json::json;

use super::edit;
use crate::support::{Notes, awkward};

#[test]
fn a_file_over_64_mb() {
    let notes = Notes::new(&[("n.org", "* A\nx\n"), ("huge.org", "* A\nx\n")]);
    std::fs::File::options()
        .write(true)
        .open(notes.path("huge.org"))
        .unwrap()
        .set_len((64 << 20) + 1)
        .unwrap();
    let mut client = notes.client();
    client.fails("LIMIT_EXCEEDED", "org-read-file", json!({"file": "huge.org"}));
    client.fails("LIMIT_EXCEEDED", "org-edit-body", edit("org-headline://huge.org#A", "x", "y"));
    let found = client.ok("org-grep", json!({"pattern": "x"}));
    assert!(
        found["total"] == 1 && found["warnings"][0].as_str().unwrap().contains("huge.org"),
        "{found}"
    );
}

#[test]
fn a_request_over_16_mb_or_an_edit_that_outgrows_a_file() {
    let notes = Notes::new(&[("n.org", &format!("* A\n{}\n", "x".repeat(10_000)))]);
    let before = notes.snapshot();
    let mut client = notes.client();
    client.fails(
        "LIMIT_EXCEEDED",
        "org-edit-body",
        edit("org-headline://n.org#A", "x", &"y".repeat(16 << 20)),
    );
    let multiplied = json!({"resourceUri": "org-headline://n.org#A", "oldBody": "x", "newBody": "y".repeat(100_000), "replaceAll": true});
    client.fails("LIMIT_EXCEEDED", "org-edit-body", multiplied);
    assert_eq!(notes.snapshot(), before);
}

#[test]
fn awkward_notes_stay_readable_and_editable() {
    let notes = Notes::new(&[]);
    let mut client = notes.client();
    for (kind, text) in awkward::notes() {
        notes.write("n.org", text);
        for (tool, arguments) in awkward::calls("n.org") {
            assert_eq!(crate::support::code(&client.call(tool, arguments)), "", "{tool} on {kind}");
        }
        assert!(notes.read("n.org").starts_with("* TODO A [1/1]\n- [X] needle two\n"), "{kind}");
    }
}

#[test]
fn a_change_too_large_to_record() {
    // JSON takes six bytes for each of these.
    let notes = Notes::new(&[("n.org", &format!("* A\nx{}\n", "\u{1}".repeat(3 << 20)))]);
    let before = notes.snapshot();
    notes.client().fails(
        "LIMIT_EXCEEDED",
        "org-edit-body",
        edit("org-headline://n.org#A", "x", "y"),
    );
    assert!(notes.snapshot() == before);
}

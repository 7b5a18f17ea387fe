//! These tests check finding notes by when their files were last changed.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::searching::column;
use crate::support::{Client, Notes};

/// Notes that were last changed at noon on three days of January 2020, and one that is new.
fn dated_notes() -> Notes {
    let notes = Notes::new(&[("new.md", "x\n")]);
    for (name, day) in [("a.md", 20), ("b.md", 10), ("c.md", 30)] {
        notes.write(name, "x\n");
        let noon: jiff::Timestamp = format!("2020-01-{day}T12:00Z").parse().unwrap();
        File::open(notes.path(name)).unwrap().set_modified(noon.try_into().unwrap()).unwrap();
    }
    notes
}

fn titles(found: &Value) -> Vec<&str> {
    column(&found["items"], "title")
}

#[test]
fn a_range_of_days_selects_files() {
    let notes = dated_notes();
    let mut command = notes.headless("");
    command.env("TZ", "Pacific/Kiritimati");
    let mut client = Client::start(command);
    let mut query = |days| client.ok("org-query", json!({"modified": days}));
    assert_eq!(titles(&query(json!({"from": "today"}))), ["new"]);
    assert_eq!(titles(&query(json!({"to": "-1w"}))), ["a", "b", "c"]);
    // That zone is 14 hours ahead, so noon on the 20th is already the 21st.
    assert_eq!(titles(&query(json!({"from": "2020-01-21", "to": "2020-01-21"}))), ["a"]);
}

#[test]
fn an_unsaved_buffer_is_modified_now() {
    let notes = dated_notes();
    let emacs = notes.emacs("");
    emacs.eval(r#"(with-current-buffer (find-file-noselect "~/notes/b.md") (insert "y") t)"#);
    let found = notes.socket_client().ok("org-query", json!({"modified": {"from": "today"}}));
    assert_eq!(titles(&found), ["b", "new"]);
}

#[test]
fn the_latest_comes_first_and_each_item_has_its_time() {
    let notes = dated_notes();
    let mut command = notes.headless("");
    command.env("TZ", "UTC");
    let mut client = Client::start(command);
    let latest = client.ok("org-query", json!({"sort": "modified"}));
    assert_eq!(titles(&latest), ["new", "c", "a", "b"]);
    assert_eq!(latest["items"][1]["modified"], "2020-01-30 12:00");
    assert_eq!(latest.get("warnings"), None);
    let oldest = json!({"sort": "modified", "reverse": true, "limit": 3});
    let pages = client.pages("org-query", oldest);
    assert_eq!(Vec::from_iter(pages.iter().flat_map(titles)), ["b", "a", "c", "new"]);
}

//! These tests undo a change to several files after one of the files has lost that change.

use serde_json::{Value, json};

use crate::support::calls::call;
use crate::support::{Client, Notes};

const FILES: [(&str, &str); 3] =
    [("a.org", "* A\n** X\ntext\n* End\n"), ("b.org", "* B\n"), ("c.org", "* C\n")];

fn refile(from: &str, to: &str) -> Value {
    json!({"uri": format!("org-headline://{from}"), "target_parent_uri": format!("org-headline://{to}")})
}

/// Refiles X from `a.org` to `b.org`, and returns the arguments that undo this.
fn move_x(notes: &Notes, client: &mut Client) -> Value {
    FILES.iter().for_each(|(name, text)| notes.write(name, text));
    json!({"change": client.ok("org-refile-headline", refile("a.org#A/X", "b.org#B"))["change"]})
}

/// Checks that the call is a conflict whose message has `words`, and that it changes nothing.
#[track_caller]
fn refused(notes: &Notes, client: &mut Client, tool: &str, arguments: Value, words: &str) {
    let before = notes.snapshot();
    let failure = client.fails("CONFLICT", tool, arguments);
    assert!(failure["message"].as_str().unwrap().contains(words), "{failure}");
    assert_eq!(notes.snapshot(), before);
}

#[test]
fn a_later_call_has_taken_the_entry_away() {
    let notes = Notes::new(&FILES);
    let mut client = notes.client();
    for (tool, arguments) in [
        ("org-refile-headline", refile("b.org#B/X", "c.org#C")),
        ("org-delete-subtree", json!({"uri": "org-headline://b.org#B/X", "current_title": "X"})),
    ] {
        let undo = move_x(&notes, &mut client);
        let calls = [call(tool, arguments.clone()), call("org-undo", undo.clone())];
        refused(&notes, &mut client, "org-batch", json!({"calls": calls}), "b.org");

        let later = client.ok(tool, arguments)["change"].clone();
        refused(&notes, &mut client, "org-undo", undo.clone(), "b.org");
        client.ok("org-undo", json!({"change": later}));
        client.ok("org-undo", undo);
        assert_eq!(FILES.map(|(name, _)| notes.read(name)), FILES.map(|(_, text)| text));
    }
}

#[test]
fn the_user_has_moved_the_entry_on() {
    let notes = Notes::new(&FILES);
    let mut client = notes.client();
    for (name, text) in [("c.org", "* C\n* X\ntext\nmore\n"), ("a.org", "* A\n* End\n** X\ntext\n")]
    {
        let undo = move_x(&notes, &mut client);
        notes.write("b.org", FILES[1].1);
        notes.write(name, text);
        refused(&notes, &mut client, "org-undo", undo, name);
    }
}

#[test]
fn the_user_has_moved_and_rewritten_an_entry_with_an_id() {
    let drawer = ":PROPERTIES:\n:ID: x\n:END:\n";
    let notes = Notes::new(&[("a.org", &format!("* A\n** X\n{drawer}")), FILES[1]]);
    let mut client = notes.client();
    let change = client.ok("org-refile-headline", refile("a.org#A/X", "b.org#B"))["change"].clone();
    notes.write("b.org", FILES[1].1);
    notes.write("c.org", format!("* Other\n{drawer}"));
    refused(&notes, &mut client, "org-undo", json!({"change": change}), "ID");
}

#[test]
fn the_user_has_taken_the_change_back_in_one_file() {
    let notes = Notes::new(&FILES);
    let mut client = notes.client();
    // If X is in neither file, the user may also have deleted it, so the undo gives a warning.
    for ((name, text), warns) in [(FILES[0], false), (FILES[1], true)] {
        let undo = move_x(&notes, &mut client);
        notes.write(name, text);
        let result = client.ok("org-undo", undo);
        assert_eq!(FILES.map(|(name, _)| notes.read(name)), FILES.map(|(_, text)| text));
        assert_eq!(result["warnings"].to_string().contains("b.org"), warns, "{result}");
    }
}

#[test]
fn a_missing_file_is_not_made_again() {
    let notes = Notes::new(&FILES);
    let mut client = notes.client();
    // The refile may leave its source empty, and its destination may have been empty before.
    for (source, destination, renamed) in
        [("* Y\n* Z\n", "* B\n", "d.org"), ("* Y\n", "* B\n", "d.org"), ("* Y\n", "", "b.org")]
    {
        notes.write("d.org", source);
        notes.write("b.org", destination);
        let change = client.ok("org-refile-headline", refile("d.org#Y", "b.org"))["change"].clone();
        std::fs::rename(notes.dir.join(renamed), notes.dir.join("renamed.org")).unwrap();
        let words = format!("{renamed} no longer exists");
        refused(&notes, &mut client, "org-undo", json!({"change": change}), &words);
    }
}

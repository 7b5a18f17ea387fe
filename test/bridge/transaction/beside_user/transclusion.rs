//! Text that org-transclusion shows in a buffer is not treated as part of the note.

use serde_json::json;

use super::{Call, add, complete, edit, read, refile, undo, uri};
use crate::support::{Emacs, Notes, init};

const NOTE: &str =
    "* A\none\n* TODO B\nabove\n#+transclude: [[file:../private.org]]\nbelow\n* C\ntwo\n";

/// Starts the user's Emacs, in which `n.org` transcludes a file that is not allowed.
fn transcluding(notes: &Notes) -> Emacs<'_> {
    notes.write("n.org", NOTE);
    notes.write("../private.org", "The PIN is swordfish.\n");
    let emacs = notes.emacs(&init::load("transclusion"));
    emacs.eval_in("n.org", "(org-transclusion-mode) nil");
    assert_shown(&emacs);
    emacs
}

#[track_caller]
fn assert_shown(emacs: &Emacs) {
    let text = emacs.eval_in("n.org", "(buffer-string)");
    let count = |part| text.as_str().unwrap().matches(part).count();
    assert_eq!((count("swordfish"), count("#+transclude")), (1, 0), "{text}");
}

#[track_caller]
fn assert_private(notes: &Notes, reply: &serde_json::Value) {
    assert!(!reply.to_string().contains("swordfish"), "{reply}");
    let journal = std::fs::read_to_string(notes.home.join(".local/state/org-mcp/journal.jsonl"));
    assert!(!journal.unwrap_or_default().contains("swordfish"));
}

fn writes() -> [Call; 5] {
    [
        edit("n.org#A", "one", "1"),
        edit("n.org#B", "below", "under"),
        complete("n.org#B"),
        add("n.org#C", "D"),
        edit("n.org#C", "two", "2"),
    ]
}

#[test]
fn the_file_keeps_one_keyword_and_the_buffer_its_transclusion() {
    let notes = Notes::new(&[]);
    let emacs = transcluding(&notes);
    let mut client = notes.socket_client();
    let mut results = Vec::new();
    for call in writes() {
        let result = call.ok(&mut client);
        let text = notes.read("n.org");
        assert!(text.matches("#+transclude").count() == 1 && !text.contains("swordfish"), "{text}");
        assert_eq!(result["saved"], true);
        assert_private(&notes, &result);
        assert_shown(&emacs);
        results.push(result);
    }
    for result in results.iter().rev() {
        assert_private(&notes, &undo(result).ok(&mut client));
    }
    assert_eq!(notes.read("n.org"), NOTE);
    assert_shown(&emacs);
}

#[test]
fn reads_of_an_unsaved_buffer_give_the_keyword() {
    let notes = Notes::new(&[]);
    let emacs = transcluding(&notes);
    let mut client = notes.socket_client();
    emacs.eval_in("n.org", r#"(goto-char (point-max)) (insert "x") nil"#);
    assert_eq!(read("n.org").ok(&mut client)["text"], format!("{NOTE}x"));
    assert_private(&notes, &client.ok("org-read-headline", json!({"uri": uri("n.org#B")})));
    assert_private(&notes, &client.ok("org-grep", json!({"pattern": "PIN"})));
    assert_shown(&emacs);
}

#[test]
fn writes_to_an_unsaved_buffer_show_and_record_none_of_it() {
    let notes = Notes::new(&[]);
    let emacs = transcluding(&notes);
    let mut client = notes.socket_client();
    emacs.eval_in("n.org", r#"(goto-char (point-max)) (insert "typed\n") nil"#);
    for call in writes() {
        assert_private(&notes, &call.clone().dry().ok(&mut client));
        assert_private(&notes, &call.ok(&mut client));
        assert_shown(&emacs);
    }
    emacs.eval_in("n.org", "(save-buffer) nil");
    let start = "* A\n1\n* DONE B\nabove\n#+transclude: [[file:../private.org]]\nunder\n* C\n2\ntyped\n** TODO D\n";
    assert!(notes.read("n.org").starts_with(start), "{}", notes.read("n.org"));
}

#[test]
fn a_refiled_entry_takes_its_keyword_along() {
    let notes = Notes::new(&[("other.org", "* Later\n")]);
    let _emacs = transcluding(&notes);
    let result = refile("n.org#B", "other.org#Later").ok(&mut notes.socket_client());
    assert_private(&notes, &result);
    assert_eq!(notes.read("n.org"), "* A\none\n* C\ntwo\n");
    assert_eq!(
        notes.read("other.org"),
        "* Later\n** TODO B\nabove\n#+transclude: [[file:../private.org]]\nbelow\n"
    );
}

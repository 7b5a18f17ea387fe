//! These tests undo one change after other things have happened to the file.

use serde_json::{Value, json};

use crate::support::calls::{append, edit};
use crate::support::{Client, Notes, code, holds};

/// A story holds a file, a call, an edit that is then made from outside, and the file after the
/// undo. The last is `None` if the undo must be refused as a conflict.
type Story = (&'static str, &'static str, Value, fn(&str) -> String, Option<&'static str>);

#[test]
fn after_other_edits() {
    let body = |title: &str, old: &str, new: &str| {
        edit(&format!("org-headline://n.org#{title}"), old, new)
    };
    let delete = |title: &str| json!({"uri": format!("org-headline://n.org#{title}"), "current_title": title});
    let stories: Vec<Story> = vec![
        (
            "* A\nx\n",
            "org-edit-body",
            body("A", "x", "y"),
            |text| format!("* New\ntop\n{text}end\n"),
            Some("* New\ntop\n* A\nx\nend\n"),
        ),
        (
            "* A\n1\nx\n2\n",
            "org-edit-body",
            body("A", "x", "y"),
            |text| text.replace('1', "one").replace('2', "two"),
            Some("* A\none\nx\ntwo\n"),
        ),
        (
            "* A\n1\nx\n2\n",
            "org-edit-body",
            body("A", "x", "y"),
            |text| text.replace("* A", "* Renamed"),
            Some("* Renamed\n1\nx\n2\n"),
        ),
        ("* A\nx\n", "org-edit-body", body("A", "x", "y"), |text| text.replace('y', "mine"), None),
        // An equal line elsewhere must not be taken for the changed one, whether it was there
        // before the change or was added later.
        (
            "* A\nx\n* B\ny\n",
            "org-edit-body",
            body("A", "x", "y"),
            |text| text.replacen('y', "mine", 1),
            None,
        ),
        (
            "* A\nx\n\ny\n",
            "org-edit-body",
            body("A", "x", "y"),
            |text| text.replacen('y', "mine", 1),
            None,
        ),
        (
            "* A\nx\n* B\n",
            "org-edit-body",
            body("A", "x", "y"),
            |text| text.replace('y', "mine") + "y\n* B\n",
            None,
        ),
        (
            "* A\ny\n* B\nx\n",
            "org-edit-body",
            body("B", "x", "y"),
            |text| format!("top\n{text}"),
            Some("top\n* A\ny\n* B\nx\n"),
        ),
        (
            "* A\n1\nx\n2\n",
            "org-edit-body",
            body("A", "x\n", ""),
            |text| format!("top\n{text}"),
            Some("top\n* A\n1\nx\n2\n"),
        ),
        (
            "* A\n1\nx\n2\n",
            "org-edit-body",
            body("A", "x\n", ""),
            |text| text.replace("1\n", "top\n1\nx\n"),
            None,
        ),
        (
            "* A\na",
            "patch_content",
            append("n.org", "A", "b"),
            |text| format!("{text}\nc"),
            Some("* A\na\nc"),
        ),
        (
            "* A\na",
            "patch_content",
            append("n.org", "A", "b"),
            |text| format!("top\n{text}"),
            Some("top\n* A\na"),
        ),
        // A deleted entry goes back after the text that its neighbour has gained, not in front of it.
        (
            "* A\na\n* B\nb\n* C\n",
            "org-delete-subtree",
            delete("B"),
            |text| text.replace("a\n", "a\nmore\n"),
            Some("* A\na\nmore\n* B\nb\n* C\n"),
        ),
        (
            "* A\na\n* B\nb\n",
            "org-delete-subtree",
            delete("B"),
            |text| format!("{text}** Child\n"),
            Some("* A\na\n** Child\n* B\nb\n"),
        ),
        // Removing the added heading would move the user's text under a different heading.
        (
            "* A\na\n",
            "patch_content",
            append("n.org", "B", "b"),
            |text| format!("{text}mine\n"),
            None,
        ),
        (
            "* A\na\n",
            "patch_content",
            append("n.org", "B", "b"),
            |text| format!("{text}* C\n"),
            Some("* A\na\n* C\n"),
        ),
    ];
    let notes = Notes::new(&[]);
    let mut client = notes.client();
    for (before, tool, arguments, meanwhile, expected) in stories {
        notes.write("n.org", before);
        let change = client.ok(tool, arguments)["change"].clone();
        notes.write("n.org", meanwhile(&notes.read("n.org")));
        undo_gives(&notes, &mut client, &change, expected);
    }
}

#[test]
fn the_last_but_one() {
    let at = |fragment: &str| format!("org-headline://n.org#{fragment}");
    let tick = |item: &str| {
        ("org-edit-body", edit(&at("A"), &format!("[ ] {item}"), &format!("[X] {item}")))
    };
    let finish =
        |title: &str| ("org-update-todo-state", json!({"uri": at(title), "new_state": "DONE"}));
    let delete =
        |title: &str| ("org-delete-subtree", json!({"uri": at(title), "current_title": title}));
    let plan = |key: &str, value: Value| ("org-set-planning", json!({"uri": at("A"), key: value}));
    let set = |key: &str, value: Value| {
        ("org-edit-headline", json!({"uri": at("A"), "properties": {key: value}}))
    };
    let stories = [
        (
            "* A [0/2]\n- [ ] a\n- [ ] b\n",
            [tick("a"), tick("b")],
            Some("* A [1/2]\n- [ ] a\n- [X] b\n"),
        ),
        (
            "* A [0%]\n** TODO a\n** TODO b\n",
            [finish("a"), finish("b")],
            Some("* A [50%]\n** TODO a\n** DONE b\n"),
        ),
        ("* A\n** a\n* B\n** x\n* C\n", [delete("x"), delete("B")], None),
        (
            "* A\na\n* B\nx\n* C\nc\n",
            [("org-edit-body", edit(&at("B"), "x\n", "")), delete("B")],
            None,
        ),
        (
            "* A\nSCHEDULED: <2031-01-02 Thu>\n",
            [plan("clear_scheduled", json!(true)), plan("deadline", json!("2031-02-03"))],
            None,
        ),
        ("* A\n:PROPERTIES:\n:K: v\n:END:\n", [set("K", json!(null)), set("L", json!("w"))], None),
    ];
    let notes = Notes::new(&[]);
    let mut client = notes.client();
    for (before, calls, expected) in stories {
        notes.write("n.org", before);
        let [first, _] = calls.map(|(tool, arguments)| client.ok(tool, arguments));
        undo_gives(&notes, &mut client, &first["change"], expected);
    }
}

/// Checks that undoing `change` makes the note `expected`. If that is `None`, the undo must be
/// refused as a conflict and change nothing.
#[track_caller]
pub fn undo_gives(notes: &Notes, client: &mut Client, change: &Value, expected: Option<&str>) {
    let before = notes.read("n.org");
    let result = client.call("org-undo", json!({"change": change}));
    let outcome = expected.map_or(("CONFLICT", before.as_str()), |text| ("", text));
    assert_eq!((code(&result), notes.read("n.org").as_str()), outcome, "from {before:?}: {result}");
}

#[test]
fn after_a_restart_once_and_redone() {
    let notes = Notes::new(&[("n.org", "* A\r\nx\r\n")]);
    let change = notes.client().edit("org-headline://n.org#A", "x", "y")["change"].clone();
    let mut client = notes.client();
    let listed = client.ok("org-undo", json!({}))["changes"].clone();
    let expected = json!([{"change": change, "tool": "org-edit-body", "files": [notes.path("n.org")], "preview": "y", "undone": false}]);
    assert!(holds(&listed, &expected), "{listed}");

    let rehearsal = client.ok("org-undo", json!({"change": change, "dry_run": true}));
    assert!(
        rehearsal["diff"].as_str().unwrap().contains("-y\n+x") && rehearsal["change"].is_null()
    );
    assert_eq!(client.ok("org-undo", json!({}))["changes"], listed);

    let undo = client.ok("org-undo", json!({"change": change}))["change"].clone();
    assert_eq!(notes.read("n.org"), "* A\r\nx\r\n");
    client.fails("CONFLICT", "org-undo", json!({"change": change}));
    client.ok("org-undo", json!({"change": undo}));
    assert_eq!(notes.read("n.org"), "* A\r\ny\r\n");
    client.ok("org-undo", json!({"change": change}));
    assert_eq!(notes.read("n.org"), "* A\r\nx\r\n");
    client.fails("INVALID_ARGUMENT", "org-undo", json!({"change": "c0"}));
}

#[test]
fn a_new_file_goes_and_comes_back() {
    let notes = Notes::new(&[]);
    let mut client = notes.client();
    let change =
        client.ok("org-create-note", json!({"file": "new.org", "title": "New"}))["change"].clone();
    let made = notes.snapshot();
    let undo = client.ok("org-undo", json!({"change": change}))["change"].clone();
    assert!(notes.snapshot().is_empty());
    client.ok("org-undo", json!({"change": undo}));
    assert_eq!(notes.snapshot(), made);
}

#[test]
fn a_save_hooks_time_stamp_does_not_stand_in_the_way() {
    let notes = Notes::new(&[("n.org", "#+saves: 0\n* A\nx\n* B\nx\n")]);
    let count = r#"(add-hook 'before-save-hook (lambda () (goto-char 1) (re-search-forward "[0-9]+")
                     (replace-match (number-to-string (1+ (string-to-number (match-string 0)))))))"#;
    let mut client = notes.client_with(count);
    let first = client.edit("org-headline://n.org#A", "x", "y");
    assert!(first["diff"].as_str().unwrap().contains("+#+saves: 1"));
    client.edit("org-headline://n.org#B", "x", "z");
    client.ok("org-undo", json!({"change": first["change"]}));
    assert_eq!(notes.read("n.org"), "#+saves: 3\n* A\nx\n* B\nz\n");
}

#[test]
fn the_log_buffer_shows_visits_and_undoes() {
    let notes = Notes::new(&[("n.org", "* A\nx\n* B\nz\n")]);
    let emacs = notes.emacs("(require 'org-mcp-log)");
    let mut client = notes.socket_client();
    client.edit("org-headline://n.org#A", "x", "first");
    client.edit("org-headline://n.org#B", "z", "second");
    let log = emacs.eval("(org-mcp-log) (buffer-string)");
    assert!(
        regex::Regex::new(r"(?s)org-edit-body.*n\.org:4\n-z\n\+second\n.*n\.org:2\n-x\n\+first\n")
            .unwrap()
            .is_match(log.as_str().unwrap()),
        "{log}"
    );
    let face =
        r#"(org-mcp-log) (search-forward "+sec") (symbol-name (get-text-property (point) 'face))"#;
    assert_eq!(emacs.eval(face), "diff-added");
    assert_eq!(
        emacs.eval(r#"(org-mcp-log) (execute-kbd-macro (kbd "n RET")) (thing-at-point 'line t)"#),
        "first\n"
    );
    let log = emacs.eval(r#"(org-mcp-log) (execute-kbd-macro "nu") (buffer-string)"#);
    assert!(log.as_str().unwrap().contains("(undone)"));
    assert_eq!(notes.read("n.org"), "* A\nx\n* B\nsecond\n");
}

#[test]
fn the_log_buffer_cuts_a_long_change_short_until_asked() {
    let notes = Notes::new(&[]);
    (10..40).for_each(|number| notes.write(&format!("n{number}.org"), "* A\nold\n"));
    let emacs = notes.emacs("");
    notes.socket_client().ok("org-replace", json!({"pattern": "old", "replacement": "new"}));
    let after = |keys: &str| {
        emacs.eval(&format!(
            r#"(org-mcp-log) (execute-kbd-macro (kbd "{keys}"))
               (vector (how-many "^\\+new" (point-min)) (how-many "TAB shows the rest" (point-min)))"#
        ))
    };
    assert_eq!(after("g"), json!([10, 1]));
    assert_eq!(after("TAB"), json!([30, 0]));
    assert_eq!(after("TAB TAB"), json!([10, 1]));
}

//! A change that needs approval waits for the user, and is then made exactly as it was shown.

use serde_json::{Value, json};

use crate::support::calls::{append, call, edit};
use crate::support::{Client, Emacs, Notes, ROOT, code, eventually};

const A: &str = "* Inbox\n** TODO Milk\nwhole\n* Work :boss:\n** TODO Report\ndraft\n";
const ALL: &str = "(setq org-mcp-confirm t make-backup-files nil)";

/// Makes a call that must await approval, and returns the proposal's ID.
#[track_caller]
fn propose(client: &mut Client, tool: &str, arguments: Value) -> String {
    client.fails("AWAITING_APPROVAL", tool, arguments)["proposal"].as_str().unwrap().into()
}

/// Returns the ID of the change, or the code of the error.
fn accept(user: &Emacs, id: &str) -> Value {
    user.eval(&format!("(condition-case e (org-mcp-accept {id:?}) (org-mcp-error (nth 2 e)))"))
}

fn fate(client: &mut Client, id: &str) -> Value {
    let context = client.ok("org-context", json!({}));
    context["proposals"].as_array().unwrap().iter().find(|it| it["proposal"] == id).unwrap().clone()
}

#[test]
fn only_a_change_to_what_is_listed_waits() {
    let notes = Notes::new(&[("a.org", A)]);
    let user = notes.emacs(r#"(setq org-mcp-confirm '(":boss:" "law"))"#);
    let mut client = notes.socket_client();
    client.ok("org-edit-body", edit("a.org#Milk", "whole", "oat"));
    let before = notes.snapshot();
    let mut report = edit("a.org#Report", "draft", "final");
    let error = client.fails("AWAITING_APPROVAL", "org-edit-body", report.clone());
    assert!(error["diff"].as_str().unwrap().contains("-draft\n+final\n"), "{error}");
    let id = error["proposal"].as_str().unwrap();
    assert_eq!(propose(&mut client, "org-edit-body", report.clone()), id);
    let untag = propose(
        &mut client,
        "org-edit-headline",
        json!({"uri": "a.org#Work", "remove_tags": ["boss"]}),
    );
    propose(&mut client, "org-create-note", json!({"file": "law/new.md"}));
    client.fails(
        "UNSAFE_CONTENT",
        "org-edit-body",
        edit("a.org#Report", "draft", "<%%(shell-command \"x\")>"),
    );
    report["dry_run"] = true.into();
    client.ok("org-edit-body", report);
    assert_eq!(notes.snapshot(), before);
    assert_eq!(
        fate(&mut client, id),
        json!({"proposal": id, "fate": "pending", "tool": "org-edit-body", "files": ["a.org"]})
    );

    user.eval(&format!("(org-mcp-reject {untag:?})"));
    assert_eq!(fate(&mut client, &untag)["fate"], "rejected");
    assert_eq!(accept(&user, &untag), "INVALID_ARGUMENT");
    let change = accept(&user, id);
    assert_eq!(notes.read("a.org"), A.replace("whole", "oat").replace("draft", "final"));
    assert_eq!(
        [&fate(&mut client, id)["fate"], &fate(&mut client, id)["change"]],
        [&json!("accepted"), &change]
    );

    let undo = propose(&mut client, "org-undo", json!({"change": change}));
    accept(&user, &undo);
    assert_eq!(notes.snapshot(), before);
}

#[test]
fn a_batch_is_one_proposal_and_one_change() {
    let notes = Notes::new(&[("a.org", A), ("b.org", "* Later\n")]);
    let user = notes.emacs(r#"(setq org-mcp-confirm '("b.org"))"#);
    let mut client = notes.socket_client();
    let calls = [
        call("org-edit-body", edit("a.org#Milk", "whole", "oat")),
        call(
            "org-refile-headline",
            json!({"uri": "a.org#Report", "target_parent_uri": "b.org#Later"}),
        ),
    ];
    let id = propose(&mut client, "org-batch", json!({"calls": calls}));
    assert_eq!(notes.read("a.org"), A);
    accept(&user, &id);
    assert_eq!(notes.read("a.org"), "* Inbox\n** TODO Milk\noat\n* Work :boss:\n");
    assert_eq!(notes.read("b.org"), "* Later\n** TODO Report\ndraft\n");
    assert_eq!(client.ok("org-undo", json!({}))["changes"].as_array().unwrap().len(), 1);
}

#[test]
fn times_and_ids_are_those_that_were_shown() {
    let notes = Notes::new(&[("a.org", A)]);
    let user = notes.emacs(&format!("{ALL} (setq org-log-done 'time org-mcp-create-ids t)"));
    let mut client = notes.socket_client();
    let done = json!({"uri": "a.org#Milk", "new_state": "DONE"});
    let error = client.fails("AWAITING_APPROVAL", "org-update-todo-state", done);
    notes.write("a.org", format!("#+title: Later\n{A}"));
    user.eval(
        "(advice-add 'org-current-effective-time :override (lambda () (time-add nil 90000)))",
    );
    accept(&user, error["proposal"].as_str().unwrap());
    let added =
        error["diff"].as_str().unwrap().lines().skip(2).filter_map(|line| line.strip_prefix('+'));
    let added = String::from_iter(added.map(|line| format!("{line}\n")));
    assert!(added.contains("CLOSED: [") && added.contains(":ID:"), "{added}");
    assert_eq!(
        notes.read("a.org"),
        format!("#+title: Later\n{}", A.replace("** TODO Milk\n", &added))
    );
}

#[test]
fn a_new_file_gets_the_name_that_was_shown() {
    let notes = Notes::new(&[]);
    let user = notes.emacs(&format!(
        r#"{ALL} (defvar test-name "20310304T090000") (defun test-file () (concat "~/notes/" test-name ".org"))
        (setq org-capture-templates '(("n" "Note" entry (file test-file) "* %?")))"#
    ));
    let id = propose(
        &mut notes.socket_client(),
        "org-capture",
        json!({"template": "n", "text": "Idea"}),
    );
    user.eval(r#"(setq test-name "20310304T091500")"#);
    accept(&user, &id);
    assert_eq!(notes.snapshot(), [("20310304T090000.org".into(), b"* Idea\n".into())].into());
}

#[test]
fn a_call_that_would_now_do_something_else_is_not_made() {
    let notes = Notes::new(&[]);
    let user = notes.emacs(ALL);
    let mut client = notes.socket_client();
    let mut everywhere = edit("a.org#Milk", "whole", "oat");
    everywhere["replaceAll"] = true.into();
    let twins = "* A\nx\n* A\nx\n";
    for (before, tool, arguments, later) in [
        (
            A,
            "org-delete-subtree",
            json!({"uri": "a.org#Inbox", "current_title": "Inbox"}),
            A.replace("whole\n", "whole\n** Eggs\n"),
        ),
        (A, "org-edit-body", everywhere, A.replace("whole\n", "whole\n\nwhole grain\n")),
        (A, "org-edit-body", edit("a.org#Milk", "whole", "oat"), A.replace("whole", "skimmed")),
        (
            twins,
            "org-edit-body",
            edit("a.org#A?occurrence=2", "x", "y"),
            format!("* A\nnew\n{twins}"),
        ),
    ] {
        notes.write("a.org", before);
        let id = propose(&mut client, tool, arguments);
        notes.write("a.org", &later);
        assert!(
            ["STALE", "TEXT_NOT_FOUND"].contains(&accept(&user, &id).as_str().unwrap()),
            "{later}"
        );
        assert_eq!(notes.read("a.org"), later);
        assert_eq!(fate(&mut client, &id)["fate"], "stale");
    }
}

#[test]
fn a_proposal_outlasts_what_the_user_can_put_right() {
    let notes = Notes::new(&[("a.org", A)]);
    let user = notes.emacs(ALL);
    let mut client = notes.socket_client();
    let id = propose(&mut client, "org-clock", json!({"action": "in", "uri": "a.org#Milk"}));
    assert_eq!(user.eval("(org-clocking-p)"), Value::Null);
    user.eval(r#"(setq org-mcp-protected '("a.org"))"#);
    assert_eq!(accept(&user, &id), "READ_ONLY");
    user.eval("(setq org-mcp-protected nil)");
    accept(&user, &id);
    assert_eq!(client.ok("org-context", json!({}))["clock"]["title"], "Milk");
}

#[test]
fn only_so_many_can_wait() {
    let notes = Notes::new(&[("a.org", A)]);
    let _user = notes.emacs(ALL);
    let mut client = notes.socket_client();
    let codes = Vec::from_iter(
        (0..51).map(|nth| code(&client.edit("a.org#Milk", "whole", &nth.to_string())).to_owned()),
    );
    assert_eq!(codes[49..], ["AWAITING_APPROVAL", "LIMIT_EXCEEDED"]);
    assert_eq!(client.ok("org-context", json!({}))["proposals"].as_array().unwrap().len(), 50);
}

const LIGHTER: &str = "(substring-no-properties (format-mode-line mode-line-misc-info))";
const REVIEW: &str =
    r#"(with-current-buffer "*org-mcp review*" (buffer-substring-no-properties 1 (point-max)))"#;

#[test]
fn the_user_reviews_with_single_keys() {
    let notes = Notes::new(&[("a.org", A)]);
    let user = notes.terminal(ALL);
    let mut client = notes.socket_client();
    let ids = ["one", "two", "three", "four"]
        .map(|text| propose(&mut client, "patch_content", append("a.org", "Milk", text)));
    assert_eq!(user.eval(LIGHTER), "MCP 4 to review ");

    user.press("M-x org-mcp-review RET C-s +one RET");
    assert_eq!(
        user.eval("(with-current-buffer (window-buffer) (get-text-property (1- (point)) 'face))"),
        "diff-added"
    );
    user.press("RET");
    assert_eq!(
        user.eval(
            "(with-current-buffer (window-buffer) (list (buffer-name) (line-number-at-pos)))"
        ),
        json!(["a.org", 4])
    );
    user.press("M-x org-mcp-review RET n r p a");
    assert_eq!(notes.read("a.org"), A.replace("whole\n", "whole\none\n"));
    assert_eq!(user.eval(LIGHTER), "MCP 2 to review ");
    user.press("A");
    assert_eq!(notes.read("a.org"), A.replace("whole\n", "whole\none\nthree\nfour\n"));
    assert_eq!(
        ids.map(|id| fate(&mut client, &id)["fate"].take()),
        ["accepted", "rejected", "accepted", "accepted"]
    );
    assert_eq!(user.eval(LIGHTER), "MCP ");

    // A new proposal appears by itself, and its count stays when the client has gone.
    propose(&mut client, "patch_content", append("a.org", "Milk", "five"));
    drop(client);
    eventually("the buffer lists it", || user.eval(REVIEW).as_str().unwrap().contains("+five"));
    eventually("the client has gone", || user.eval("org-mcp--clients").is_null());
    assert_eq!(user.eval(LIGHTER), "MCP 1 to review ");
    user.press("R");
    assert_eq!(user.eval(REVIEW), "No change is waiting for your approval.\n");
    assert_eq!(user.eval(&format!("(list {LIGHTER} test-command-errors)")), json!(["", null]));
}

#[test]
fn the_manual_shows_the_review_buffer_as_it_is() {
    let notes =
        Notes::new(&[("tasks.org", "* Inbox\n** TODO Buy stamps\n** TODO Call the roofer\n")]);
    let user = notes.terminal(ALL);
    let mut client = notes.socket_client();
    propose(
        &mut client,
        "org-update-todo-state",
        json!({"uri": "tasks.org#Buy stamps", "new_state": "DONE"}),
    );
    propose(
        &mut client,
        "org-create-note",
        json!({"file": "porto.md", "content": "Take the night train."}),
    );
    user.press("M-x org-mcp-review RET");
    let stamp = regex::Regex::new(r"(?m)^\d.{19}(  \S+  )p\w+$").unwrap();
    let shown =
        stamp.replace_all(user.eval(REVIEW).as_str().unwrap().trim_end(), "$1").into_owned();
    let page = std::fs::read_to_string(format!("{ROOT}/docs/together.org")).unwrap();
    assert!(stamp.replace_all(&page, "$1").contains(&shown), "{shown}");
}

#[test]
fn moves_and_removals_are_made_as_shown() {
    let notes =
        Notes::new(&[("a.md", "[[b]] ![](scans/s.png)\n"), ("b.md", "b\n"), ("scans/s.png", "s")]);
    let user = notes.emacs(ALL);
    let mut client = notes.socket_client();
    for (tool, arguments) in [
        ("org-move-note", json!({"uri": "b.md", "to": "c.md"})),
        ("org-move-note", json!({"uri": "scans", "to": "img"})),
        ("org-delete-note", json!({"file": "c.md"})),
    ] {
        let before = notes.snapshot();
        let id = propose(&mut client, tool, arguments);
        assert_eq!(notes.snapshot(), before);
        accept(&user, &id);
    }
    assert_eq!(Vec::from_iter(notes.snapshot().into_keys()), ["a.md", "img/s.png"]);
    assert_eq!(notes.read("a.md"), "[[c]] ![](img/s.png)\n");

    // A replacement would now reach a note that the user was not shown.
    let id = propose(&mut client, "org-replace", json!({"pattern": "!", "replacement": ""}));
    notes.write("new.md", "Hello!\n");
    assert_eq!(accept(&user, &id), "STALE");
}

#[test]
fn the_review_has_each_file_of_a_folder_and_says_which_leave_the_rule() {
    let notes = Notes::new(&[("pics/x.pdf", "x"), ("p.org", "p\n")]);
    let user = notes.terminal(r#"(setq org-mcp-confirm '("pics/x.pdf" "*.org"))"#);
    let mut client = notes.socket_client();
    let folder = json!({"uri": "pics", "to": "img"});
    let id = propose(&mut client, "org-move-note", folder.clone());
    propose(&mut client, "org-move-note", json!({"uri": "p.org", "to": "q.org"}));
    user.press("M-x org-mcp-review RET j j k");
    assert_eq!(user.eval("(with-current-buffer (window-buffer) (line-number-at-pos))"), 2);
    let shown = user.eval(REVIEW).as_str().unwrap().to_owned();
    assert!(shown.contains("to ~/notes/img/x.pdf\nUnder its new name"), "{shown}");
    assert_eq!(shown.matches("Under its new name").count(), 1, "{shown}");

    notes.write("pics/unseen.pdf", "y");
    assert_eq!(accept(&user, &id), "STALE");
    accept(&user, &propose(&mut client, "org-move-note", folder));
    assert_eq!(
        Vec::from_iter(notes.snapshot().into_keys()),
        ["img/unseen.pdf", "img/x.pdf", "p.org"]
    );
}

#[test]
fn the_lighter_keeps_clear_of_the_clock() {
    let notes = Notes::new(&[("a.org", A)]);
    let user = notes.terminal(ALL);
    let mut client = notes.socket_client();
    propose(&mut client, "org-edit-body", edit("a.org#Milk", "whole", "oat"));
    user.go_to("a.org", "draft");
    user.press("C-c C-x C-i");
    let lighter = user.eval(LIGHTER);
    let words = Vec::from_iter(lighter.as_str().unwrap().split_whitespace());
    assert_eq!(words, ["MCP", "1", "to", "review", "[0:00]", "(Report)"]);
}

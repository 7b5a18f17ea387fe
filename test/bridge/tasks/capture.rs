//! `org-capture` lists templates, refuses what it cannot do, and never expands the caller's text.

use serde_json::json;

use crate::support::{Notes, holds, init};

#[test]
fn lists_templates_with_their_fields() {
    let notes = Notes::new(&[]);
    let mut command = notes.headless(&init::load("capture-templates"));
    command.arg("--read-only");
    let listed = crate::support::Client::start(command).ok("org-capture", json!({}));
    let fields = json!([
        {"name": "Due", "type": "date"},
        {"name": "Who", "type": "text"},
        {"name": "Mood", "default": "calm", "choices": ["wild"]},
    ]);
    let first = json!({"key": "wt", "type": "entry", "file": notes.path("n.org"), "takes_text": true, "fields": fields});
    assert!(holds(&listed["templates"][0], &first), "{listed}");
    let unusable = listed["templates"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|template| template["usable"] == false);
    assert_eq!(unusable.map(|template| &template["key"]).collect::<Vec<_>>(), ["o", "f"]);
    assert!(!listed.to_string().contains("private"));
}

#[test]
fn the_callers_text_is_never_expanded() {
    let notes = Notes::new(&[("n.org", "* Inbox\n")]);
    let mut client = notes.client_with(&init::load("capture-templates"));
    let odd = r#"%(error "x") %[n.org] %^{Ask} %U %? %\1 \ "#.to_owned() + "\u{fdd0}0\u{fdd1}";
    let fields = json!({"Due": "2031-03-04", "who": odd});
    let made = client.ok(
        "org-capture",
        json!({"template": "wt", "text": format!("{odd}\n\tmore"), "fields": fields}),
    );
    assert!(
        holds(&made, &json!({"title": odd, "tags": ["in"], "deadline": "<2031-03-04 Tue>"})),
        "{made}"
    );
    assert!(
        notes.read("n.org").ends_with(&format!(">\n\tmore\nFor {odd} ({odd}), calm %^{{Not}}\n"))
    );

    notes.write("n.org", "");
    let fields = json!({"Title": odd, "Source": odd});
    client.ok("org-capture", json!({"template": "e", "text": format!("\") {odd}\nb"), "fields": fields, "date": "2031-03-04 09:00"}));
    let loud = odd.to_uppercase();
    assert_eq!(
        notes.read("n.org"),
        format!(
            "* {odd}\n:PROPERTIES:\n:Source:   {odd}\n:END:\n> \") {odd}\n> b\n\") {loud}\nB [2031-03-04 Tue 09:00]\n"
        )
    );

    notes.write("n.org", "- a\n");
    client.ok("org-capture", json!({"template": "i", "text": "b\nc"}));
    assert_eq!(notes.read("n.org"), "- a\n- b\n  c\n");
}

#[test]
fn a_template_may_ask_for_the_state() {
    let notes = Notes::new(&[("n.org", "")]);
    let arguments = json!({"template": "k", "text": "DONE deal", "fields": {"State": "TODO"}});
    notes.client_with(&init::load("capture-templates")).ok("org-capture", arguments);
    assert_eq!(notes.read("n.org"), "* TODO DONE deal\n");
}

#[test]
fn refusals_change_nothing() {
    let notes = Notes::new(&[("n.org", "* Other\n"), ("s.org", "* Keys :crypt:\n")]);
    let before = notes.snapshot();
    let mut client = notes.client_with(&init::load("capture-templates"));
    for (code, says, arguments) in [
        ("NEEDS_INPUT", "Due, Who", json!({"template": "wt", "text": "x"})),
        ("NEEDS_INPUT", "date", json!({"template": "d"})),
        ("NEEDS_INPUT", "ask", json!({"template": "a"})),
        (
            "INVALID_ARGUMENT",
            "Due",
            json!({"template": "wt", "fields": {"Due": "soon", "Who": "x"}}),
        ),
        (
            "INVALID_ARGUMENT",
            "Whom",
            json!({"template": "p", "text": "x", "fields": {"Whom": "x"}}),
        ),
        ("INVALID_ARGUMENT", "one line", json!({"template": "e", "fields": {"Title": "a\nb"}})),
        ("INVALID_ARGUMENT", "`text`", json!({"template": "d", "date": "today", "text": "lost"})),
        ("INVALID_ARGUMENT", "wt (Task)", json!({"template": "w"})),
        ("INVALID_ARGUMENT", "`template`", json!({"text": "lost"})),
        ("INVALID_ARGUMENT", "target", json!({"template": "f"})),
        ("INVALID_ARGUMENT", "begins with DONE", json!({"template": "h", "text": "DONE deal"})),
        (
            "INVALID_ARGUMENT",
            "begins with TODO",
            json!({"template": "e", "fields": {"Title": "TODO list", "Source": "x"}}),
        ),
        ("INVALID_ARGUMENT", "without a title", json!({"template": "h"})),
        (
            "INVALID_ARGUMENT",
            "without a title",
            json!({"template": "wt", "text": " ", "fields": {"Due": "fri", "Who": "x"}}),
        ),
        ("STRUCTURE_VIOLATION", "* b", json!({"template": "p", "text": "a\n* b"})),
        ("STRUCTURE_VIOLATION", "#+begin_src", json!({"template": "p", "text": "#+begin_src"})),
        ("STRUCTURE_VIOLATION", "#+end_quote", json!({"template": "q", "text": "#+end_quote"})),
        (
            "STRUCTURE_VIOLATION",
            "planning",
            json!({"template": "p", "text": "DEADLINE: <2031-03-04>"}),
        ),
        ("LIMIT_EXCEEDED", "5000", json!({"template": "p", "text": "a\n".repeat(5001)})),
        ("FILE_NOT_ALLOWED", "target", json!({"template": "o", "text": "x"})),
        ("HEADING_NOT_FOUND", "No / Such", json!({"template": "m", "text": "x"})),
        ("ENCRYPTED", "org-crypt", json!({"template": "s", "text": "x"})),
    ] {
        let error = client.fails(code, "org-capture", arguments.clone()).to_string();
        assert!(error.contains(says) && !error.contains("private"), "{arguments} gave {error}");
        assert_eq!(notes.snapshot(), before, "{arguments}");
    }
    assert!(!notes.home.join("private.org").exists());
}

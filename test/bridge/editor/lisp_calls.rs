//! Rust and Lisp agree on each function's arguments, and an edit needs few calls between them.

use serde_json::{Value, json};

use crate::support::{Notes, oracle};

#[test]
fn each_lisp_function_takes_the_arguments_that_rust_gives() {
    let notes = Notes::new(&[]);
    let emacs = notes.emacs("");
    let functions = org_mcp::editor::functions();
    let checks: String = functions
        .iter()
        .map(|(name, count)| {
            format!(
                "(unless (and (fboundp '{name}) (equal (car (func-arity '{name})) {count})) (push \"{name}\" wrong))"
            )
        })
        .collect();
    assert!(functions.len() > 40);
    assert_eq!(emacs.eval(&format!("(let (wrong) {checks} (vconcat wrong))")), json!([]));
}

#[test]
fn an_edit_crosses_at_most_twelve_times_and_three_deep() {
    let plain = "* A\nx\n";
    let demanding = "* A [0/1]\r\n- [ ] x\r\n";
    let notes = Notes::new(&[
        ("closed.org", plain),
        ("open.org", plain),
        ("unsaved.org", plain),
        ("crlf.org", demanding),
    ]);
    let emacs = notes.emacs(&oracle("crossings"));
    emacs.eval_in("open.org", "nil");
    emacs.eval_in("crlf.org", "nil");
    emacs.eval_in("unsaved.org", r#"(goto-char (point-max)) (insert "typed\n") nil"#);
    let mut client = notes.socket_client();
    let edits = [
        ("closed.org", "x", "y"),
        ("open.org", "x", "y"),
        ("unsaved.org", "x", "y"),
        ("crlf.org", "[ ]", "[X]"),
    ];
    for (file, old, new) in edits {
        emacs.eval("(setq test-crossings nil)");
        assert_eq!(client.edit(&notes.uri(file, "A"), old, new)["success"], true);
        let crossings: Vec<(String, usize)> =
            serde_json::from_value(emacs.eval("(vconcat (reverse test-crossings))")).unwrap();
        let names: Value = crossings.iter().map(|(name, _)| name.as_str()).collect();
        assert!(
            crossings.len() <= 12 && crossings.iter().all(|(_, depth)| *depth <= 3),
            "{crossings:?}"
        );
        if file == "open.org" {
            // This is the sequence that docs/architecture.org draws.
            let expected = json!([
                "org-mcp-module-serve",
                "org-mcp-module-extract-node-body",
                "org-mcp-module-edit-body",
                "org-mcp--open-file",
                "org-mcp--apply-updates",
                "org-mcp--confirm-write",
                "org-mcp--keep",
                "org-mcp-module-reply",
            ]);
            assert_eq!(names, expected);
        }
    }
}

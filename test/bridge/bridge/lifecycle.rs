//! These tests start and end the bridge and its Emacs in every order.

use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::support::{Notes, code, eventually, is_running, kill, signal_file};

const NOTE: &[(&str, &str)] = &[("n.org", "* A\nx\n")];
const URI: &str = "org-headline://n.org#A";

#[test]
fn the_bridge_starts_before_emacs_and_outlives_it() {
    let notes = Notes::new(NOTE);
    let mut client = notes.socket_client();
    assert!(client.request("tools/list", json!({})).to_string().contains("org-edit-body"));
    assert_eq!(code(&client.edit(URI, "x", "y")), "EMACS_UNAVAILABLE");

    // Each Emacs is killed, and leaves its socket behind.
    for (old, new) in [("x", "y"), ("y", "z")] {
        let _emacs = notes.emacs("");
        assert_eq!(client.edit(URI, old, new)["saved"], true);
    }
    assert_eq!(code(&client.edit(URI, "z", "x")), "EMACS_UNAVAILABLE");
    assert_eq!(notes.read("n.org"), "* A\nz\n");
}

#[test]
fn enabling_and_disabling() {
    let notes = Notes::new(NOTE);
    let emacs = notes.emacs("");
    let mut client = notes.socket_client();
    let socket = notes.home.join(".local/state/org-mcp/socket");
    assert_eq!(socket.parent().unwrap().metadata().unwrap().mode() & 0o777, 0o700);
    client.ok("org-read-file", json!({"file": "n.org"}));

    assert_eq!(
        emacs.eval("(org-mcp-disable) (list org-mcp--handlers org-mcp--clients)"),
        json!([null, null])
    );
    assert!(!socket.exists());
    client.fails("EMACS_UNAVAILABLE", "org-read-file", json!({"file": "n.org"}));
    emacs.eval("(org-mcp-enable) (org-mcp-enable) nil");
    client.ok("org-read-file", json!({"file": "n.org"}));

    let refusal = |lisp: &str| {
        emacs
            .eval(&format!("(condition-case failure (progn {lisp}) (user-error (cadr failure)))"))
            .to_string()
    };
    assert!(
        refusal("(let (org-mcp--listener org-mcp--clients) (org-mcp-enable))")
            .contains("Another Emacs")
    );
    assert!(refusal("(set-file-modes \"~/notes\" #o755) (let ((org-mcp-socket \"~/notes/s\")) (org-mcp-enable))").contains("chmod 700"));
}

#[test]
fn a_dead_child_is_replaced_and_none_is_left() {
    let notes = Notes::new(NOTE);
    let init = signal_file("pid")
        + "(princ \"noise\\n\") (add-hook 'before-save-hook (lambda () (princ \"more noise\\n\")))";
    let mut client = notes.client_with(&init);
    assert_eq!(client.edit(URI, "x", "y")["saved"], true);
    let first = notes.await_signal("pid");
    kill(first);
    eventually("the child is dead", || !is_running(first));
    assert_eq!(client.edit(URI, "y", "z")["saved"], true);
    let second = notes.await_signal("pid");
    drop(client);
    assert!(!is_running(second));

    let mut client = notes.client_with(&init);
    client.ok("org-read-file", json!({"file": "n.org"}));
    let third = notes.await_signal("pid");
    client.process.kill().unwrap();
    eventually("the child has followed its killed bridge", || !is_running(third));
    assert_eq!(
        notes.snapshot().into_keys().collect::<Vec<_>>(),
        ["n.org"],
        "no backup, auto-save or lock file"
    );
}

#[test]
fn requests_sent_before_a_hang_up_are_answered() {
    let notes = Notes::new(NOTE);
    let mut client = notes.client();
    let id = client
        .send_call("org-edit-body", json!({"resourceUri": URI, "oldBody": "x", "newBody": "y"}));
    client.hang_up();
    assert_eq!(client.result(id)["saved"], true);
}

#[test]
fn a_child_that_cannot_start_says_why() {
    let notes = Notes::new(NOTE);
    let failure = notes.client_with("(error \"No such theme\")").fails(
        "EMACS_UNAVAILABLE",
        "org-read-file",
        json!({"file": "n.org"}),
    );
    assert!(failure["message"].as_str().unwrap().contains("No such theme"), "{failure}");
    let output = notes
        .headless("")
        .args(["--emacs", "/no/emacs", "call", "org-get-allowed-files"])
        .output()
        .unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("Cannot run /no/emacs"));
}

#[test]
fn one_call_prints_its_result_and_exits_by_it() {
    let notes = Notes::new(&[("café/é.org", "* A\nx\n")]);
    let call = |flags: &[&str], tool: &str, json: &str| {
        let output = notes.headless("").args(flags).args(["call", tool, json]).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    let refusal = |(status, printed): (i32, String)| {
        (status, code(&printed.parse::<Value>().unwrap()).to_owned())
    };
    let edit = r#"{"resourceUri": "org-headline://café/é.org#A", "oldBody": "x", "newBody": "ü"}"#;
    assert_eq!(refusal(call(&["--read-only"], "org-edit-body", edit)), (1, "READ_ONLY".into()));
    assert_eq!(refusal(call(&[], "org-edit-body", edit)), (0, String::new()));
    assert_eq!(refusal(call(&[], "org-edit-body", "{oops")), (1, "INVALID_ARGUMENT".into()));
    assert_eq!(
        call(&["--allow", "notes/café"], "org-read-file", r#"{"file": "é.org"}"#),
        (0, "* A\nü\n".into())
    );
}

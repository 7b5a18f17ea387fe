//! A request writes nothing once its client has stopped waiting for it.

use serde_json::json;

use crate::support::calls::edit;
use crate::support::{BRIDGE, Client, Notes, code, eventually, is_running, signal_file};

const NOTE: &[(&str, &str)] = &[("n.org", "* A\nx\n")];
const URI: &str = "org-headline://n.org#A";

/// Returns Lisp that keeps Emacs from reading any input until the file `~/go` appears.
fn busy() -> String {
    format!(
        "{} (while (not (file-exists-p \"~/go\")) (call-process \"sleep\" nil nil nil \"0.02\"))",
        signal_file("busy")
    )
}

fn release(notes: &Notes) {
    notes.write("../go", "");
}

/// Checks that nothing was written. Requests are served in order, so every earlier one has ended by
/// the time that these are answered.
fn assert_unchanged(notes: &Notes, client: &mut Client) {
    assert_eq!(client.ok("org-read-file", json!({"file": "n.org"}))["text"], NOTE[0].1);
    assert_eq!(notes.read("n.org"), NOTE[0].1);
    assert_eq!(client.ok("org-undo", json!({}))["changes"], json!([]));
}

#[test]
fn cancelled_before_or_after_emacs_began() {
    for under_way in [false, true] {
        let notes = Notes::new(NOTE);
        let emacs = notes.emacs(&if under_way {
            format!("(add-hook 'before-save-hook (lambda () {}))", busy())
        } else {
            String::new()
        });
        let mut client = notes.socket_client();
        assert_unchanged(&notes, &mut client);
        if !under_way {
            emacs.eval(&format!("(run-at-time 0.1 nil (lambda () {})) nil", busy()));
            notes.await_signal("busy");
        }
        let id = client.send_call("org-edit-body", edit(URI, "x", "y"));
        if under_way {
            notes.await_signal("busy");
        }
        client.request("ping", json!({}));
        client.notify("notifications/cancelled", json!({"requestId": id}));
        client.request("ping", json!({}));
        release(&notes);
        assert_unchanged(&notes, &mut client);
    }
}

#[test]
fn timed_out_while_emacs_was_busy() {
    let notes = Notes::new(NOTE);
    let emacs = notes.emacs("");
    let mut command = notes.command(BRIDGE);
    command.args(["--timeout", "1"]);
    let mut impatient = Client::start(command);
    emacs.eval(&format!("(run-at-time 0.1 nil (lambda () {})) nil", busy()));
    notes.await_signal("busy");
    let failure = impatient.fails("EMACS_UNAVAILABLE", "org-edit-body", edit(URI, "x", "y"));
    assert!(failure["message"].as_str().unwrap().contains("Nothing was changed"));
    release(&notes);
    emacs.eval("(accept-process-output nil 0.2) nil");
    assert_unchanged(&notes, &mut notes.socket_client());
}

#[test]
fn a_stuck_child_is_replaced() {
    let notes = Notes::new(NOTE);
    let mut command =
        notes.headless(&format!("(add-hook 'before-save-hook (lambda () {}))", busy()));
    command.args(["--timeout", "6"]);
    let mut client = Client::start(command);
    assert_eq!(code(&client.edit(URI, "x", "y")), "EMACS_UNAVAILABLE");
    let stuck = notes.await_signal("busy");
    eventually("the stuck child is gone", || !is_running(stuck));
    assert_unchanged(&notes, &mut client);
}

#[test]
fn the_user_quits() {
    let notes = Notes::new(NOTE);
    // Setting `quit-flag` is all that C-g does. The loop ends only if quitting is allowed here.
    let emacs = notes
        .emacs("(add-hook 'before-save-hook (lambda () (setq quit-flag t) (while t (ignore))))");
    let mut client = notes.socket_client();
    let failure = client.fails("EMACS_UNAVAILABLE", "org-edit-body", edit(URI, "x", "y"));
    assert!(failure["message"].as_str().unwrap().contains("interrupted"));
    assert_unchanged(&notes, &mut client);
    assert_eq!(
        emacs.eval_in(
            "n.org",
            "(setq before-save-hook nil) (vector (buffer-modified-p) (buffer-string))"
        ),
        json!([null, NOTE[0].1])
    );
    assert_eq!(client.edit(URI, "x", "y")["saved"], true);
}

#[test]
fn a_connection_lost_after_the_save_causes_no_second_write() {
    let notes = Notes::new(NOTE);
    let _emacs = notes.emacs("(add-hook 'after-save-hook (lambda () (mapc #'delete-process (copy-sequence org-mcp--clients))))");
    let mut client = notes.socket_client();
    let failure = client.fails("EMACS_UNAVAILABLE", "org-edit-body", edit(URI, "x", "x x"));
    assert!(failure["message"].as_str().unwrap().contains("may have been made"));
    assert_eq!(client.ok("org-undo", json!({}))["changes"].as_array().unwrap().len(), 1);
    assert_eq!(notes.read("n.org"), "* A\nx x\n");
}

/// Each state change takes a while, and counts itself in `changes`.
const SLOW_STATES: &str = "(defvar changes 0)
    (add-hook 'org-after-todo-state-change-hook (lambda () (setq changes (1+ changes)) (call-process \"sleep\" nil nil nil \"0.05\")))";

#[test]
fn long_work_reports_progress_and_stops_when_it_is_cancelled() {
    let notes = Notes::new(NOTE);
    let emacs = notes.emacs(SLOW_STATES);
    let mut client = notes.socket_client();
    let state = |nth: usize| {
        let arguments = json!({"uri": URI, "new_state": (["TODO", "DONE"][nth % 2])});
        json!({"tool": "org-update-todo-state", "arguments": arguments})
    };
    let calls = json!({"calls": Vec::from_iter((0..200).map(state))});
    let call = json!({"name": "org-batch", "arguments": calls, "_meta": {"progressToken": "mine"}});
    let id = client.send("tools/call", call);
    let [first, second] = [0, 1].map(|_| client.next_message());
    for message in [&first, &second] {
        assert_eq!(message["method"], "notifications/progress");
        assert_eq!(message["params"]["progressToken"], "mine");
        assert_eq!(message["params"]["total"], 200.0);
    }
    assert!(first["params"]["progress"].as_f64() < second["params"]["progress"].as_f64());
    client.notify("notifications/cancelled", json!({"requestId": id}));
    assert_unchanged(&notes, &mut client);
    assert!(emacs.eval("changes").as_u64().unwrap() < 200);
}

#[test]
fn a_suspended_bridge_lets_emacs_go_and_writes_once_when_it_resumes() {
    let notes = Notes::new(NOTE);
    let emacs = notes.emacs(&format!("(add-hook 'before-save-hook (lambda () {}))", busy()));
    let mut client = notes.socket_client();
    let id = client.send_call("org-edit-body", edit(URI, "x", "x x"));
    notes.await_signal("busy");
    // SAFETY: the process is our own child, and has not been waited for.
    let signal = |signal| unsafe { libc::kill(client.process.id() as i32, signal) };
    signal(libc::SIGSTOP);
    release(&notes);
    eventually("the request ends", || emacs.eval("org-mcp--in-request").is_null());
    assert_eq!(notes.read("n.org"), NOTE[0].1);
    signal(libc::SIGCONT);
    assert_eq!(client.result(id)["saved"], true);
    assert_eq!(notes.read("n.org"), "* A\nx x\n");
}

#[test]
fn an_agenda_that_org_makes_stops_when_it_is_cancelled() {
    let notes = Notes::new(&[]);
    (0..200).for_each(|number| notes.write(&format!("{number}.org"), "* TODO A\n"));
    let emacs = notes.emacs(
        r#"(defvar asked 0)
           (setq org-agenda-files '("~/notes")
                 org-agenda-custom-commands
                 '(("x" "X" todo "TODO"
                    ((org-agenda-skip-function (lambda () (setq asked (1+ asked)) (call-process "sleep" nil nil nil "0.05") nil))))))"#,
    );
    let mut client = notes.socket_client();
    let call = json!({"name": "org-get-agenda", "arguments": {"view": "x"}, "_meta": {"progressToken": 1}});
    let id = client.send("tools/call", call);
    while client.next_message()["params"]["message"] != "Making the agenda" {}
    client.notify("notifications/cancelled", json!({"requestId": id}));
    client.ok("org-get-allowed-files", json!({}));
    assert!(emacs.eval("asked").as_u64().unwrap() < 200);
}

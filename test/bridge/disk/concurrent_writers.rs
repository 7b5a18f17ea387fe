//! No update is lost when several clients write to one file at the same time.

use serde_json::json;

use crate::support::calls::append;
use crate::support::{Client, Notes, code};

/// Has each of `clients` append `count` lines at the same time, and checks that all arrived in order.
fn append_together(notes: &Notes, clients: Vec<Client>, count: usize) {
    let writers = clients.len();
    std::thread::scope(|scope| {
        for (writer, mut client) in clients.into_iter().enumerate() {
            scope.spawn(move || {
                (0..count).for_each(|n| {
                    drop(
                        client
                            .ok("patch_content", append("n.org", "Log", &format!("w{writer} {n}"))),
                    )
                })
            });
        }
    });
    let text = notes.read("n.org");
    for writer in 0..writers {
        let own = text.lines().filter_map(|line| line.strip_prefix(&format!("w{writer} ")));
        assert!(own.eq((0..count).map(|n| n.to_string())), "writer {writer} lost a line");
    }
    let journal = std::fs::read_to_string(crate::history::journal::journal(notes)).unwrap();
    let records = journal
        .lines()
        .filter(|line| line.parse::<serde_json::Value>().unwrap()["change"].is_object());
    assert_eq!(records.count(), writers * count);
}

#[test]
fn two_headless_servers() {
    let notes = Notes::new(&[("n.org", "* Log\n")]);
    append_together(&notes, vec![notes.client(), notes.client()], 500);
}

#[test]
fn a_headless_server_and_the_users_emacs() {
    let notes = Notes::new(&[("n.org", "* Log\n")]);
    let _emacs = notes.emacs("");
    append_together(&notes, vec![notes.client(), notes.socket_client()], 50);
}

#[test]
fn eight_clients_on_one_emacs() {
    let notes = Notes::new(&[("n.org", "* Log\n")]);
    let _emacs = notes.emacs("");
    append_together(&notes, (0..8).map(|_| notes.socket_client()).collect(), 25);
}

#[test]
fn the_users_lock_is_honoured_and_waited_for() {
    let notes = Notes::new(&[("n.org", "* Log\n")]);
    let emacs = notes.emacs("(setq make-backup-files nil)");
    let mut headless = notes.client();
    emacs.eval_in("n.org", r#"(goto-char (point-max)) (insert "typed\n") nil"#);
    headless.fails("FILE_LOCKED", "patch_content", append("n.org", "Log", "appended"));

    let id = headless.send_call("patch_content", append("n.org", "Log", "appended"));
    emacs.eval_in("n.org", "(sleep-for 0.2) (save-buffer) nil");
    assert_eq!(code(&headless.result(id)), "");
    assert_eq!(
        notes.snapshot().into_iter().collect::<Vec<_>>(),
        [("n.org".into(), b"* Log\ntyped\nappended\n".into())]
    );
    assert_eq!(headless.ok("org-undo", json!({}))["changes"].as_array().unwrap().len(), 1);
}

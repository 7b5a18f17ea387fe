//! A file that a client touched first opens for the user as an untouched one would.

use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{A, B, Call, TEMPLATE, batch, edit, every_write, two_files, undo, uri};
use crate::support::{Notes, Terminal};

/// This note asks to be folded, and to have a form evaluated that [`TRUST`] allows.
const NOTE: &str =
    "# -*- eval: (setq-local greeted t) -*-\n#+startup: overview\n* TODO Plan\nfolded\n";
const TRUST: &str = "(setq safe-local-variable-values '((eval setq-local greeted t)))";

#[track_caller]
fn assert_set_up(user: &Terminal) {
    let state = user.eval(
        r#"(with-current-buffer (window-buffer)
             (list :name (buffer-name) :evaluated (bound-and-true-p greeted)
                   :folded (and (invisible-p (- (point-max) 3)) t)))"#,
    );
    assert_eq!(state, json!({"name": "n.org", "evaluated": true, "folded": true}));
}

#[test]
fn no_buffer_recent_file_or_saved_place_is_left() {
    let notes = two_files();
    let emacs = notes.emacs(&format!("{TEMPLATE} (recentf-mode) (save-place-mode)"));
    let mut client = notes.socket_client();
    // Clocking in is left out, because a running clock needs its buffer.
    for call in every_write().into_iter().filter(|call| call.0 != "org-clock") {
        let result = call.ok(&mut client);
        undo(&result).ok(&mut client);
        let left = emacs.eval("(vconcat (delq nil (mapcar #'buffer-file-name (buffer-list))) recentf-list (mapcar #'car save-place-alist))");
        let is_note = |file: &&serde_json::Value| file.as_str().unwrap().contains("/notes/");
        assert_eq!(left.as_array().unwrap().iter().find(is_note), None, "{call:?}");
    }
}

#[test]
fn org_offers_no_private_buffer_to_switch_to() {
    let notes = two_files();
    let emacs = notes.emacs("");
    let mut client = notes.socket_client();
    for place in ["a.org#Milk", "a.org#Report"] {
        super::complete(place).ok(&mut client);
        assert_eq!(emacs.eval("(vconcat (mapcar #'buffer-name (org-buffer-list)))"), json!([]));
    }
    assert_eq!(notes.read("a.org").matches("DONE").count(), 2);
}

#[test]
fn a_file_that_emacs_visits_as_raw_bytes_is_written() {
    let text = b"# -*- coding: raw-text-unix -*-\n* TODO A\ncaf\xe9 x\n";
    for visit in [
        "nil",
        r#"(find-file "~/notes/n.org") nil"#,
        r#"(find-file-literally "~/notes/n.org") nil"#,
    ] {
        let notes = Notes::new(&[]);
        notes.write("n.org", text);
        let emacs = notes.emacs("");
        emacs.eval(visit);
        let mut client = notes.socket_client();
        edit("n.org#A", "x", "y").ok(&mut client);
        super::complete("n.org#A").ok(&mut client);
        let expected = b"# -*- coding: raw-text-unix -*-\n* DONE A\ncaf\xe9 y\n";
        assert_eq!(notes.bytes("n.org"), expected, "{visit}");
    }
}

#[test]
fn startup_options_and_trusted_forms_apply() {
    let notes = Notes::new(&[("n.org", NOTE)]);
    let user = notes.terminal(TRUST);
    edit("n.org#Plan", "folded", "still folded").ok(&mut notes.socket_client());
    user.press("C-x C-f ~/notes/n.org RET");
    assert_set_up(&user);
}

#[test]
fn a_trusted_local_save_hook_runs_for_the_clients_save_and_the_users() {
    let first_line = "# -*- eval: (add-hook 'before-save-hook 'seal nil t) -*-\n";
    let notes = Notes::new(&[("n.org", &format!("{first_line}* A\nx\n"))]);
    let emacs = notes.emacs(
        r#"(setq safe-local-variable-values '((eval add-hook 'before-save-hook 'seal nil t)))
           (defun seal () (save-excursion (goto-char 1) (while (search-forward "plain" nil t) (replace-match "sealed"))))"#,
    );
    edit("n.org#A", "x", "plain").ok(&mut notes.socket_client());
    assert_eq!(notes.read("n.org"), format!("{first_line}* A\nsealed\n"));
    emacs.eval_in("n.org", r#"(goto-char (point-max)) (insert "plain\n") (save-buffer) nil"#);
    assert_eq!(notes.read("n.org"), format!("{first_line}* A\nsealed\nsealed\n"));
}

const WAYS_TO_A_BUFFER: [&str; 2] = ["C-x C-f ~/notes/n.org RET", "C-x b n.org RET"];

#[test]
fn the_buffer_of_a_clients_clock_is_set_up() {
    for keys in WAYS_TO_A_BUFFER {
        let notes = Notes::new(&[("n.org", NOTE)]);
        let user = notes.terminal(TRUST);
        Call("org-clock", json!({"action": "in", "uri": uri("n.org#Plan")}))
            .ok(&mut notes.socket_client());
        user.press(keys);
        assert_set_up(&user);
        assert_eq!(user.eval("(buffer-name (org-clocking-buffer))"), "n.org");
    }
}

#[test]
fn a_buffer_that_a_batch_leaves_unsaved_is_set_up() {
    for keys in WAYS_TO_A_BUFFER {
        let notes = Notes::new(&[("n.org", NOTE), ("b.org", B)]);
        let user = notes.terminal(TRUST);
        user.go_to("b.org", "day");
        user.press("!");
        let both = batch([
            edit("b.org#Later", "some", "one"),
            edit("n.org#Plan", "folded", "still folded"),
        ]);
        assert_eq!(both.ok(&mut notes.socket_client())["saved"], false);
        user.press(keys);
        assert_set_up(&user);
        user.press("C-x C-s");
        assert_eq!(notes.read("n.org"), NOTE.replace("folded", "still folded"));
    }
}

#[test]
fn a_newer_auto_save_file_can_still_be_recovered() {
    let unsaved = format!("{A}typed before the crash\n");
    let notes = Notes::new(&[("a.org", A), ("#a.org#", &unsaved)]);
    for (name, age) in [("a.org", 2000), ("#a.org#", 1000)] {
        let file = std::fs::File::options().write(true).open(notes.path(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
    }
    let emacs = notes.emacs("");
    let result = edit("a.org#Milk", "whole", "skimmed").ok(&mut notes.socket_client());
    assert_eq!(notes.read("#a.org#"), unsaved);
    // `recover-file` offers the auto-save file only if this is true.
    assert_eq!(emacs.eval(r#"(file-newer-than-file-p "~/notes/#a.org#" "~/notes/a.org")"#), true);
    assert!(result["warnings"].to_string().contains("auto-save"), "{result}");
}

//! A dry run or a failed call leaves nothing that the user or a package could notice.

use serde_json::json;

use super::{
    Call, TEMPLATE, edit, every_write, failing_after, listed_changes, refile_inbox, two_files,
};
use crate::support::{code, oracle};

const STATE: &str = "(test-furnished-state)";

/// Runs `prepare` in the buffer of `a.org`, and then makes each call. Each must give the error code
/// `expected`, and leave the files and the buffer as they were.
fn assert_no_trace(prepare: &str, expected: &str, calls: impl IntoIterator<Item = Call>) {
    let notes = two_files();
    let emacs = notes.emacs(&format!("{TEMPLATE} {}", oracle("user-state")));
    let mut client = notes.socket_client();
    emacs.eval_in("a.org", &format!("(test-furnish-buffer) {prepare} (undo-boundary)"));
    let (files, state) = (notes.snapshot(), emacs.eval_in("a.org", STATE));
    for call in calls {
        let result = call.send(&mut client);
        assert_eq!(code(&result), expected, "{call:?} gave {result}");
        assert_eq!(notes.snapshot(), files, "{call:?}");
        for (part, now) in emacs.eval_in("a.org", STATE).as_object().unwrap() {
            assert_eq!(now, &state[part], "{part} after {call:?}");
        }
    }
    assert_eq!(json!(listed_changes(&mut client)), json!([]));
}

const TYPE: &str = r#"(goto-char (point-max)) (insert "unsaved\n")"#;

#[test]
fn dry_runs() {
    for prepare in ["", TYPE] {
        assert_no_trace(prepare, "", every_write().into_iter().map(Call::dry));
    }
}

#[test]
fn batches_that_fail() {
    for prepare in ["", TYPE] {
        assert_no_trace(prepare, "TEXT_NOT_FOUND", every_write().into_iter().map(failing_after));
    }
}

#[test]
fn an_edit_that_is_refused_for_its_result() {
    assert_no_trace("", "STRUCTURE_VIOLATION", [edit("a.org#Milk", "whole", "#+begin_src sh")]);
}

#[test]
fn a_failing_hook_of_an_org_command() {
    let hook = r#"(add-hook 'org-after-refile-insert-hook (lambda () (error "Out of tea")))"#;
    assert_no_trace(hook, "WRITE_FAILED", [refile_inbox()]);
}

#[test]
fn a_failing_before_save_hook() {
    let hook = r#"(add-hook 'before-save-hook (lambda () (error "Out of tea")))"#;
    assert_no_trace(hook, "WRITE_FAILED", every_write());
}

#[test]
fn a_failing_after_save_hook() {
    let hook = r#"(add-hook 'after-save-hook (lambda () (error "Out of tea")))"#;
    assert_no_trace(hook, "WRITE_FAILED", every_write());
}

//! Timers and hooks that save while a write is under way cannot put half of it, or a dry run, on
//! disk.

use serde_json::json;

use super::{
    A, A_REFILED, B, B_REFILED, assert_files, batch, edit, failing_after, listed_changes,
    refile_inbox, two_files, undo,
};
use crate::support::{eventually, init};

/// Returns an init that saves `a.org` from a timer, and that makes `hook` wait for a moment.
fn saving_timer(hook: &str) -> String {
    let form = format!("(test-save-a-on-a-timer) (add-hook '{hook} (lambda () (sleep-for 0.1)))");
    init::load_and("timers", &form)
}

#[test]
fn timers_wait_for_the_end_of_a_write() {
    let notes = two_files();
    let emacs = notes.emacs(&init::load_and("timers", "(test-count-ticks)"));
    refile_inbox().ok(&mut notes.socket_client());
    assert_eq!(
        emacs.eval("(setq test-ticks 0) (vector test-waits test-ticks-inside)"),
        json!([5, 0])
    );
    eventually("the timer runs again", || emacs.eval("(> test-ticks 1)") == true);
}

#[test]
fn a_timer_that_a_hook_starts_runs_too() {
    let notes = two_files();
    let emacs = notes.emacs("(defvar runs 0) (add-hook 'after-save-hook (lambda () (run-at-time 0.01 nil (lambda () (cl-incf runs)))))");
    edit("a.org#Milk", "whole", "skimmed").ok(&mut notes.socket_client());
    eventually("the timer has run", || emacs.eval("runs") == 1);
}

#[test]
fn a_saving_timer_loses_no_refiled_entry() {
    let notes = two_files();
    let _emacs = notes.emacs(&saving_timer("before-save-hook"));
    let mut client = notes.socket_client();
    let result = refile_inbox().send(&mut client);
    assert_files(&notes, A_REFILED, B_REFILED);
    assert_eq!(listed_changes(&mut client).len(), 1);
    undo(&result).ok(&mut client);
    assert_files(&notes, A, B);
}

#[test]
fn a_saving_timer_saves_no_dry_run_or_failure() {
    let notes = two_files();
    // The wait comes when the second file is opened, after the first has been edited.
    let _emacs = notes.emacs(&saving_timer("org-mode-hook"));
    let mut client = notes.socket_client();
    let first = edit("a.org#Milk", "whole", "skimmed");
    let append = json!({"filepath": "b.org", "operation": "append", "target_type": "heading", "target": "Later", "content": "x"});
    batch([first.clone(), super::Call("patch_content", append)]).dry().ok(&mut client);
    assert_files(&notes, A, B);
    failing_after(first).fails("TEXT_NOT_FOUND", &mut client);
    assert_files(&notes, A, B);
}

/// Refiles while `hook` calls the Lisp function `save`, and checks that those saves wrote nothing.
fn assert_saves_nothing_early(hook: &str, save: &str) {
    let notes = two_files();
    let emacs =
        notes.emacs(&init::load_and("timers", &format!("(test-save-from-hook '{hook} #'{save})")));
    let mut client = notes.socket_client();
    failing_after(refile_inbox()).send(&mut client);
    assert_files(&notes, A, B);
    let result = refile_inbox().send(&mut client);
    assert_eq!(
        emacs.eval("(vconcat (delete-dups test-seen-on-disk))"),
        json!([[A, B]]),
        "{hook}: {result}"
    );
    assert_files(&notes, A_REFILED, B_REFILED);
    undo(&result).ok(&mut client);
    assert_files(&notes, A, B);
}

#[test]
fn a_hook_that_saves_every_buffer() {
    for hook in ["org-after-refile-insert-hook", "before-save-hook"] {
        assert_saves_nothing_early(hook, "test-save-notes");
        assert_saves_nothing_early(hook, "org-save-all-org-buffers");
    }
}

#[test]
fn a_hook_that_waits_for_a_process_whose_sentinel_saves() {
    for hook in ["org-after-refile-insert-hook", "before-save-hook"] {
        assert_saves_nothing_early(hook, "test-save-notes-from-a-sentinel");
    }
}

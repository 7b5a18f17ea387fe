//! A write that cannot be rolled back can still be undone later. A write that a hook makes is kept
//! only if the outer write is kept, and never if it is a dry run.

use super::{
    A, B, assert_files, complete, edit, failing_after, listed_changes, read, two_files, undo,
};
use crate::support::{Notes, eventually, init, lisp_string};

/// Returns an init whose `after-save-hook` runs the shell `command` and then fails, once only.
fn fail_after(command: &str) -> String {
    init::load_and("hooks", &format!("(test-fail-after-next-save {})", lisp_string(command)))
}

#[test]
fn what_someone_else_has_written_since_stays() {
    let notes = two_files();
    let _emacs = notes.emacs(&fail_after("echo synced >> ~/notes/a.org"));
    let mut client = notes.socket_client();
    edit("a.org#Milk", "whole", "skimmed").fails("WRITE_FAILED", &mut client);
    assert_eq!(notes.read("a.org"), A.replace("whole", "skimmed") + "synced\n");
    let changes = listed_changes(&mut client);
    assert_eq!(changes.len(), 1);
    undo(&changes[0]).ok(&mut client);
    assert_eq!(notes.read("a.org"), format!("{A}synced\n"));
}

#[test]
fn a_file_that_cannot_be_put_back_can_be_undone_later() {
    let notes = Notes::new(&[("drive/a.org", A)]);
    // The folder goes away, as on a drive that is unplugged. This stops even root from writing.
    let _emacs = notes.emacs(&fail_after("mv ~/notes/drive ~/away && touch ~/notes/drive"));
    let mut client = notes.socket_client();
    edit("drive/a.org#Milk", "whole", "skimmed").fails("WRITE_FAILED", &mut client);
    std::fs::remove_file(notes.path("drive")).unwrap();
    std::fs::rename(notes.home.join("away"), notes.path("drive")).unwrap();
    assert_eq!(notes.read("drive/a.org"), A.replace("whole", "skimmed"));
    let changes = listed_changes(&mut client);
    assert_eq!(changes.len(), 1);
    undo(&changes[0]).ok(&mut client);
    assert_eq!(notes.read("drive/a.org"), A);
}

const HOOKS: [&str; 3] =
    ["org-after-todo-state-change-hook", "before-save-hook", "after-save-hook"];

/// Returns an init in which `hook` edits `b.org` with `options`, the first time that it runs.
fn nested_edit(hook: &str, options: &str) -> String {
    init::load_and("hooks", &format!("(test-edit-from-hook '{hook} '({options}))"))
}

#[test]
fn a_dry_run_from_a_hook_writes_nothing() {
    for hook in HOOKS {
        let notes = two_files();
        let emacs = notes.emacs(&nested_edit(hook, ":dry-run t"));
        let mut client = notes.socket_client();
        complete("a.org#Milk").ok(&mut client);
        assert_eq!(emacs.eval("test-hook-has-edited"), true);
        assert_eq!(read("b.org").ok(&mut client)["text"], B, "{hook}");
        assert_files(&notes, &A.replace("TODO Milk", "DONE Milk"), B);
    }
}

#[test]
fn a_write_from_a_hook_is_made_once_the_change_is_kept() {
    for hook in HOOKS {
        let notes = two_files();
        let _emacs = notes.emacs(&nested_edit(hook, ""));
        complete("a.org#Milk").ok(&mut notes.socket_client());
        eventually(&format!("the write from {hook} is saved"), || notes.read("b.org") != B);
        assert_files(&notes, &A.replace("TODO Milk", "DONE Milk"), &B.replace("day", "day soon"));
    }
}

#[test]
fn a_write_from_a_hook_goes_with_a_change_that_fails() {
    let notes = two_files();
    let emacs = notes.emacs(&nested_edit(HOOKS[0], ""));
    let mut client = notes.socket_client();
    failing_after(complete("a.org#Milk")).fails("TEXT_NOT_FOUND", &mut client);
    assert_eq!(emacs.eval("test-hook-has-edited"), true);
    // The hook's write must not be saved along with the next change either.
    edit("a.org#Milk", "whole", "skimmed").ok(&mut client);
    assert_eq!(read("b.org").ok(&mut client)["text"], B);
    assert_files(&notes, &A.replace("whole", "skimmed"), B);
}

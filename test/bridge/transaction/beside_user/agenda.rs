//! Each line of an open agenda still leads to its own entry after a write.

use serde_json::json;

use super::{A, B, Call, assert_files, refile, two_files, undo, uri};

/// These keys complete the task on the agenda's line for Report, and save.
const COMPLETE_REPORT: &str = "M-< C-s Report RET t s";

#[test]
fn a_line_follows_its_entry_to_another_file() {
    let notes = two_files();
    let user = notes.terminal("");
    user.press("C-c a t");
    refile("a.org#Report", "b.org#Later").ok(&mut notes.socket_client());
    user.press(COMPLETE_REPORT);
    assert_files(
        &notes,
        &A.replace("** TODO Report\ndraft\n", ""),
        &format!("{B}** DONE Report\ndraft\n"),
    );
}

#[test]
fn a_line_follows_its_entry_within_the_file() {
    let notes = two_files();
    let user = notes.terminal("");
    user.press("C-c a t");
    refile("a.org#Report", "a.org#Inbox").ok(&mut notes.socket_client());
    user.press(COMPLETE_REPORT);
    let expected =
        "* Inbox\n** TODO Milk\nwhole\n** DONE Report\ndraft\n* Work\n** TODO Slides\nten\n";
    assert_files(&notes, expected, B);
}

#[test]
fn a_line_follows_its_entry_back_when_a_refile_is_undone() {
    for (moved, parent) in
        [("Report", "b.org#Later"), ("Report", "a.org#Inbox"), ("Work", "b.org#Later")]
    {
        let notes = two_files();
        let user = notes.terminal("");
        let mut client = notes.socket_client();
        user.press("C-c a t");
        let result = refile(&format!("a.org#{moved}"), parent).ok(&mut client);
        undo(&result).ok(&mut client);
        user.press(COMPLETE_REPORT);
        assert_files(&notes, &A.replace("TODO Report", "DONE Report"), B);
    }
}

#[test]
fn the_line_of_a_deleted_entry_changes_no_other_task() {
    let report = uri("a.org#Report");
    for removal in [
        Call("org-delete-subtree", json!({"uri": report, "current_title": "Report"})),
        Call("org-archive-subtree", json!({"uri": report})),
    ] {
        let notes = two_files();
        let user = notes.terminal("");
        user.press("C-c a t");
        removal.ok(&mut notes.socket_client());
        // The line may also have gone from the agenda, and then there is nothing to press `t` on.
        if user.eval(r#"(with-current-buffer org-agenda-buffer (and (string-search "Report" (buffer-string)) t))"#) == true {
            user.press(COMPLETE_REPORT);
        }
        assert_files(&notes, &A.replace("** TODO Report\ndraft\n", ""), B);
    }
}

//! While the user is in the middle of a command on a file, a write to that file waits, and then
//! fails with `BUSY`.

use serde_json::json;

use super::{A, B, Call, add, assert_files, edit, failing_after, read, refile_inbox, two_files};
use crate::support::{Client, Notes, code, eventually, init};

/// Checks that a write to `a.org` is refused because of `what`, and that reads, dry runs and writes
/// to another file still work.
#[track_caller]
fn assert_held(notes: &Notes, client: &mut Client, what: &str) {
    let (on_disk, text) = (notes.read("a.org"), read("a.org").ok(client));
    let write = edit("a.org#Milk", "whole", "two litres,\nskimmed");
    let failure = write.fails("BUSY", client);
    assert!(failure["message"].as_str().unwrap().contains(what), "{failure}");
    write.dry().ok(client);
    refile_inbox().dry().ok(client);
    assert_eq!(edit("b.org#Later", "some day", "soon").ok(client)["saved"], true);
    assert_eq!((notes.read("a.org"), read("a.org").ok(client)), (on_disk, text));
}

/// Checks that `a.org` can be written again.
#[track_caller]
fn assert_released(client: &mut Client) {
    edit("a.org#Milk", "whole", "skimmed").ok(client);
}

#[test]
fn a_dry_run_does_not_widen_what_an_aborted_capture_removes() {
    let notes = two_files();
    let user = notes.terminal("");
    user.press("C-c c t Bread");
    refile_inbox().dry().ok(&mut notes.socket_client());
    user.press("C-c C-k");
    assert_files(&notes, A, B);
    assert_eq!(user.eval_in("a.org", "(buffer-string)"), A);
}

#[test]
fn nor_does_a_batch_that_fails() {
    let notes = two_files();
    let user = notes.terminal("");
    user.press("C-c c t Bread");
    let result = failing_after(refile_inbox()).send(&mut notes.socket_client());
    assert!(["BUSY", "TEXT_NOT_FOUND"].contains(&code(&result)), "{result}");
    user.press("C-c C-k");
    assert_files(&notes, A, B);
    assert_eq!(user.eval_in("a.org", "(buffer-string)"), A);
}

#[test]
fn a_capture() {
    let notes = two_files();
    let user = notes.terminal("");
    let mut client = notes.socket_client();
    user.press("C-c c t Bre");
    assert_held(&notes, &mut client, "capture");
    // A refile into the file is refused too.
    super::refile("b.org#Later", "a.org#Work").fails("BUSY", &mut client);
    user.press("ad C-c C-c");
    assert_eq!(notes.read("a.org"), A.replace("* Work", "** TODO Bread\n* Work"));
    assert_released(&mut client);
}

#[test]
fn a_write_goes_through_if_the_user_finishes_while_it_waits() {
    let notes = two_files();
    let user = notes.terminal("");
    let mut client = notes.socket_client();
    for (ending, title, kept) in [("C-c C-k", "Eggs", false), ("C-c C-c", "Tea", true)] {
        // On a slow machine the wait can run out before the keys are read, so this tries again.
        eventually("a write outlasts a capture", || {
            user.press("C-c c t Bread");
            let Call(tool, arguments) = add("a.org#Inbox", title);
            let id = client.send_call(tool, arguments);
            client.request("ping", json!({}));
            read("a.org").ok(&mut notes.socket_client());
            user.press(ending);
            let result = client.result(id);
            assert!(["", "BUSY"].contains(&code(&result)), "{result}");
            code(&result).is_empty()
        });
        let text = notes.read("a.org");
        assert_eq!((text.matches(title).count(), text.contains("Bread")), (1, kept), "{text}");
    }
}

#[test]
fn the_prompt_of_a_capture_template() {
    let notes = two_files();
    let user = notes.terminal("");
    let mut client = notes.socket_client();
    user.press("C-c c p Id");
    assert_held(&notes, &mut client, "capture");
    user.press("a RET C-c C-c");
    assert_eq!(notes.read("a.org"), A.replace("* Work", "** TODO Call Ida\n* Work"));
    assert_released(&mut client);
}

/// Org keeps the state of a capture in one global variable until its prompts are answered.
#[test]
fn a_clients_capture_waits_for_a_capture_prompt_on_any_file() {
    let notes = two_files();
    let user = notes.terminal("");
    let mut client = notes.socket_client();
    let capture = Call("org-capture", json!({"template": "l", "text": "Paint"}));
    user.press("C-c c p Id");
    capture.fails("BUSY", &mut client);
    user.press("a RET C-c C-c");
    capture.ok(&mut client);
    assert_files(
        &notes,
        &A.replace("* Work", "** TODO Call Ida\n* Work"),
        &format!("{B}** TODO Paint\n"),
    );
}

#[test]
fn a_log_note() {
    let notes = two_files();
    let user = notes.terminal(r#"(setq org-log-note-headings '((note . "Note")))"#);
    let mut client = notes.socket_client();
    user.go_to("a.org", "Report");
    user.press("C-c C-z rang");
    assert_held(&notes, &mut client, "log note");
    user.press("SPC Ida C-c C-c C-x C-s");
    assert_eq!(notes.read("a.org"), A.replace("draft", "- Note \\\\\n  rang Ida\ndraft"));
    assert_released(&mut client);
}

#[test]
fn a_source_edit() {
    let text = format!("{A}#+begin_src text\nfirst\n#+end_src\n");
    let notes = Notes::new(&[("a.org", &text), ("b.org", B)]);
    let user = notes.terminal("(setq org-src-preserve-indentation t)");
    let mut client = notes.socket_client();
    user.go_to("a.org", "first");
    user.press("C-c ' SPC and");
    assert_held(&notes, &mut client, "source");
    user.press("SPC last C-c ' C-x C-s");
    assert_eq!(notes.read("a.org"), text.replace("first", "first and last"));
    assert_released(&mut client);
}

#[test]
fn a_query_replace() {
    let notes = two_files();
    let user = notes.terminal("");
    let mut client = notes.socket_client();
    user.go_to("a.org", "Work");
    user.press("M-% draft RET final RET");
    assert_held(&notes, &mut client, "query-replace");
    user.press("y C-x C-s");
    assert_eq!(notes.read("a.org"), A.replace("draft", "final"));
    assert_released(&mut client);
}

#[test]
fn the_prompt_of_a_command_in_the_buffer() {
    let notes = two_files();
    let user = notes.terminal("(setq org-tags-column 0)");
    let mut client = notes.socket_client();
    user.go_to("a.org", "Report");
    user.press("C-c C-q ho");
    assert_held(&notes, &mut client, "prompt");
    user.press("me RET C-x C-s");
    assert_eq!(notes.read("a.org"), A.replace("Report", "Report :home:"));
    assert_released(&mut client);
}

#[test]
fn the_prompt_of_a_command_on_an_agenda_line() {
    let notes = two_files();
    let user = notes.terminal("");
    let mut client = notes.socket_client();
    user.press("C-c a t C-s Report RET C-c C-s 2031-03");
    assert_held(&notes, &mut client, "prompt");
    user.press("-03 RET s");
    assert_eq!(notes.read("a.org"), A.replace("draft", "SCHEDULED: <2031-03-03 Mon>\ndraft"));
    assert_released(&mut client);
}

#[test]
fn the_prompt_of_m_x_holds_nothing() {
    let notes = two_files();
    let user = notes.terminal("");
    user.go_to("a.org", "Report");
    user.press("M-x org-to");
    edit("a.org#Milk", "whole", "two litres,\nskimmed").ok(&mut notes.socket_client());
    user.press("do RET C-x C-s");
    let expected = A.replace("whole", "two litres,\nskimmed").replace("TODO Report", "DONE Report");
    assert_eq!(notes.read("a.org"), expected);
}

#[test]
fn an_incremental_search() {
    let notes = two_files();
    let user = notes.terminal("");
    let mut client = notes.socket_client();
    user.go_to("a.org", "ten");
    user.press("C-r Rep");
    assert_held(&notes, &mut client, "search");
    user.press("RET");
    assert_released(&mut client);
}

#[test]
fn a_block_insertion_in_evil() {
    let Some(package) = init::package("evil") else { return };
    let notes = two_files();
    let user = notes.terminal(&format!("{package} (evil-mode)"));
    let mut client = notes.socket_client();
    user.go_to("a.org", "draft");
    user.eval_in("a.org", "(evil-normal-state) nil");
    user.press("$ C-v j A Z");
    assert_held(&notes, &mut client, "block insertion");
    user.press("M-x evil-normal-state RET");
    assert_released(&mut client);
}

/// org-transclusion's live sync joins two texts with these overlays, which copy each change across.
#[test]
fn a_live_sync() {
    let notes = two_files();
    let emacs = notes.emacs("");
    let mut client = notes.socket_client();
    emacs.eval_in("a.org", "(setq text-clone-overlays (list (make-overlay 1 9))) nil");
    assert_held(&notes, &mut client, "live sync");
    emacs.eval("(mapc #'delete-overlay text-clone-overlays) nil");
    assert_released(&mut client);
}

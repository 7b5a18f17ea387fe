//! Writes keep undo-tree, ws-butler and org-roam correct, although each has its own record of a
//! file.

use serde_json::json;

use super::{A, Call, batch, edit, refile, two_files, undo};
use crate::support::{Notes, code, init, signal_file};

fn assert_undo_history_survives(still_visited: bool) {
    let Some(package) = init::package("undo-tree") else { return };
    let init = format!("{package} (global-undo-tree-mode)");
    let notes = two_files();
    let emacs = notes.emacs(&init);
    emacs.eval_in(
        "a.org",
        r#"(goto-char (point-max)) (insert "typed\n") (undo-boundary) (save-buffer) nil"#,
    );
    if !still_visited {
        emacs.eval_in("a.org", "(kill-buffer)");
    }
    edit("a.org#Milk", "whole", "skimmed").ok(&mut notes.socket_client());
    // Emacs is killed, so the history is as the write left it.
    drop(emacs);

    let undo_all = "(ignore-error user-error (dotimes (_ 5) (undo-tree-undo))) (buffer-string)";
    assert_eq!(notes.emacs(&init).eval_in("a.org", undo_all), A);
}

#[test]
fn the_saved_undo_history_of_a_visited_file_still_loads() {
    assert_undo_history_survives(true);
}

#[test]
fn the_saved_undo_history_of_an_unvisited_file_still_loads() {
    assert_undo_history_survives(false);
}

#[test]
fn ws_butler_trims_no_untouched_line() {
    let Some(package) = init::package("ws-butler") else { return };
    let text = "* A\nfirst\nkept  \n* B\nx\n* C\nkept too \nlast\n";
    let notes = Notes::new(&[("n.org", text)]);
    let emacs = notes.emacs(&format!("{package} (ws-butler-global-mode)"));
    assert_eq!(emacs.eval_in("n.org", "ws-butler-mode"), true);
    let synced = text.replace("first", "1st ").replace("last", "the end");
    notes.write("n.org", &synced);
    edit("n.org#B", "x", "y").ok(&mut notes.socket_client());
    assert_eq!(notes.read("n.org"), synced.replace('x', "y"));
}

#[test]
fn spaces_that_ws_butler_keeps_only_in_the_buffer_indent_no_new_line() {
    let Some(package) = init::package("ws-butler") else { return };
    let append = json!({"filepath": "n.org", "operation": "append", "target_type": "heading", "target": "A", "content": "- two"});
    for (call, added) in
        [(Call("patch_content", append), "\n- two\n"), (super::add("n.org", "B"), "\n* TODO B\n")]
    {
        let notes = Notes::new(&[("n.org", "* A\n- one\n  more\n")]);
        let emacs = notes.emacs(&format!("{package} (ws-butler-global-mode)"));
        let typed = r#"(goto-char (point-max)) (insert "  x\n  ") (save-buffer) (buffer-string)"#;
        assert!(emacs.eval_in("n.org", typed).as_str().unwrap().ends_with("x\n  "));
        call.ok(&mut notes.socket_client());
        assert!(notes.read("n.org").contains(&format!("  x{added}")), "{}", notes.read("n.org"));
    }
}

/// A save waits in org-roam's hook, and a request can arrive just then. Afterwards ws-butler moves
/// point to the column that it had in the latest `before-save-hook`.
#[test]
fn a_write_during_the_users_own_save_leaves_point_alone() {
    let Some(package) = init::package("ws-butler") else { return };
    let notes = two_files();
    let wait = format!("(test-wait-after-next-save (lambda () {}))", signal_file("saving"));
    let wait = init::load_and("hooks", &wait);
    let user = notes.terminal(&format!("{package} (ws-butler-global-mode) {wait}"));
    user.go_to("a.org", "draft");
    std::thread::scope(|scope| {
        scope.spawn(|| user.press("ed C-x C-s"));
        notes.await_signal("saving");
        let result = edit("a.org#Milk", "whole", "skimmed\n").send(&mut notes.socket_client());
        notes.write("../go", "");
        assert!(["", "BUSY"].contains(&code(&result)), "{result}");
    });
    user.press("SPC twice C-x C-s");
    assert!(notes.read("a.org").contains("\ndrafted twice\n"), "{}", notes.read("a.org"));
}

const ROAM_NOTE: &str = "* Tides\n:PROPERTIES:\n:ID: tides\n:END:\n";
const ROAM_SYNC: &str = "(org-roam-db-autosync-mode)";
const ROAM_TITLES: &str =
    "(vconcat (mapcar #'car (org-roam-db-query [:select title :from nodes :order-by title])))";

#[test]
fn undoing_a_new_note_takes_it_out_of_org_roam() {
    let Some(package) = init::package("org-roam") else { return };
    let notes = Notes::new(&[("n.org", ROAM_NOTE)]);
    let emacs = notes.emacs(&format!("{package} {ROAM_SYNC}"));
    let mut client = notes.socket_client();
    let result =
        Call("org-create-note", json!({"file": "moon.org", "title": "Moon"})).ok(&mut client);
    assert_eq!(emacs.eval(ROAM_TITLES), json!(["Moon", "Tides"]));
    undo(&result).ok(&mut client);
    assert_eq!(emacs.eval(ROAM_TITLES), json!(["Tides"]));
}

#[test]
fn a_write_to_an_unvisited_note_updates_org_roam() {
    let Some(package) = init::package("org-roam") else { return };
    let notes = Notes::new(&[("n.org", ROAM_NOTE)]);
    let emacs = notes.emacs(&format!("{package} {ROAM_SYNC}"));
    let mut client = notes.socket_client();
    let rename = Call("org-edit-headline", json!({"uri": "org-id://tides", "new_title": "Waves"}));
    rename.clone().dry().ok(&mut client);
    assert_eq!(emacs.eval(ROAM_TITLES), json!(["Tides"]));
    let result = rename.ok(&mut client);
    assert_eq!(emacs.eval(ROAM_TITLES), json!(["Waves"]));
    undo(&result).ok(&mut client);
    assert_eq!(emacs.eval(ROAM_TITLES), json!(["Tides"]));
}

/// org-roam refuses an ID that it still has in another file, and does not try again.
#[test]
fn nodes_that_move_to_another_file_stay_in_org_roam() {
    let Some(package) = init::package("org-roam") else { return };
    let notes = Notes::new(&[
        ("a.org", &format!("* A\n{ROAM_NOTE}")),
        ("b.org", "* B\n* Moon\n:PROPERTIES:\n:ID: moon\n:END:\n"),
    ]);
    let emacs = notes.emacs(&format!("{package} {ROAM_SYNC} (org-roam-db-sync)"));
    let files = "(vconcat (mapcar (lambda (row) (concat (car row) \" in \" (file-name-base (cadr row))))
                                  (org-roam-db-query [:select [id file] :from nodes :order-by id])))";
    let mut client = notes.socket_client();
    let (tides, moon) = (refile("a.org#Tides", "b.org#B"), refile("b.org#Moon", "a.org#A"));
    for (call, moved) in [
        (tides.clone(), ["moon in b", "tides in b"]),
        (batch([tides, moon]), ["moon in a", "tides in b"]),
    ] {
        let result = call.ok(&mut client);
        assert_eq!(emacs.eval(files), json!(moved));
        undo(&result).ok(&mut client);
        assert_eq!(emacs.eval(files), json!(["moon in b", "tides in a"]));
    }
}

//! These tests rename, merge and remove notes that the user has open.

use serde_json::{Value, json};

use super::{Call, undo};
use crate::support::{Notes, init};

const HUB: &str =
    ":PROPERTIES:\n:ID: hub\n:END:\n#+title: Hub\n* Part\n:PROPERTIES:\n:ID: part\n:END:\nwords\n";
const BUFFERS: &str = "(vconcat (sort (mapcar (lambda (buffer) (file-relative-name (buffer-file-name buffer) \"~/notes\"))
                                              (seq-filter (lambda (buffer) (string-prefix-p (expand-file-name \"~/notes\") (or (buffer-file-name buffer) \"\")))
                                                          (buffer-list)))
                                      #'string<))";
const STATE: &str = "(vector (buffer-name) (buffer-string) (point) (buffer-modified-p) (verify-visited-file-modtime))";

fn linked() -> Notes {
    let link = "[[file:d/hub.org]]\n";
    Notes::new(&[("d/hub.org", HUB), ("open.org", link), ("closed.org", link), ("g.org", "* G\n")])
}

fn moved(uri: &str, key: &str, value: &str) -> Call {
    Call("org-move-note", json!({"uri": uri, key: value}))
}

#[test]
fn a_buffer_follows_its_file_with_its_unsaved_text() {
    for (call, name) in
        [(moved("d/hub.org", "to", "e/new.org"), "e/new.org"), (moved("d", "to", "e"), "e/hub.org")]
    {
        let notes = linked();
        let (emacs, mut client) = (notes.emacs(""), notes.socket_client());
        emacs.eval_in("d/hub.org", "(goto-char (point-max)) (insert \"typed\\n\") (goto-char 30)");
        emacs.eval_in("open.org", "(insert \"also \")");
        let result = call.ok(&mut client);
        assert_eq!(emacs.eval(BUFFERS), json!([name, "open.org"]));
        assert_eq!(
            emacs.eval_in(name, STATE),
            json!([&name[2..], format!("{HUB}typed\n"), 30, true, true])
        );
        assert_eq!(emacs.eval_in("open.org", "(buffer-string)"), format!("also [[file:{name}]]\n"));
        // Only the buffers that had unsaved text are left unsaved.
        assert_eq!(
            [notes.read(name), notes.read("closed.org")],
            [HUB.into(), format!("[[file:{name}]]\n")]
        );
        assert_eq!(
            (&result["saved"], notes.read("open.org")),
            (&json!(false), "[[file:d/hub.org]]\n".into())
        );

        undo(&result).ok(&mut client);
        assert_eq!(emacs.eval(BUFFERS), json!(["d/hub.org", "open.org"]));
        emacs.eval_in("d/hub.org", "(setq make-backup-files nil) (save-buffer)");
        assert_eq!(notes.read("d/hub.org"), format!("{HUB}typed\n"));
        assert!(!notes.dir.join("e").exists());
    }
}

#[test]
fn a_removed_note_takes_its_buffer_along_unless_that_is_unsaved() {
    let delete = Call("org-delete-note", json!({"file": "d/hub.org"}));
    for call in [delete, moved("d/hub.org", "into", "g.org#G")] {
        let notes = linked();
        let (emacs, mut client) = (notes.emacs(""), notes.socket_client());
        emacs.eval_in("d/hub.org", "(goto-char (point-max)) (insert \"typed\\n\")");
        call.fails("CONFLICT", &mut client);
        call.clone().dry().fails("CONFLICT", &mut client);
        emacs.eval_in("d/hub.org", "(setq make-backup-files nil) (save-buffer)");
        let result = call.ok(&mut client);
        assert_eq!(emacs.eval(BUFFERS), json!([]));
        undo(&result).ok(&mut client);
        assert_eq!(notes.read("d/hub.org"), format!("{HUB}typed\n"));
    }
}

#[test]
fn a_note_is_not_merged_into_text_that_is_unsaved() {
    let notes = linked();
    let (emacs, mut client) = (notes.emacs(""), notes.socket_client());
    emacs.eval_in("g.org", "(insert \"typed\\n\")");
    moved("d/hub.org", "into", "g.org#G").fails("CONFLICT", &mut client);
    assert_eq!(notes.read("d/hub.org"), HUB);
}

#[test]
fn a_failed_hook_puts_back_names_files_and_buffers() {
    let notes = linked();
    let (emacs, mut client) = (notes.emacs(""), notes.socket_client());
    let states = || ["d/hub.org", "open.org"].map(|name| emacs.eval_in(name, STATE));
    let before = (states(), notes.snapshot());
    emacs.eval("(add-hook 'after-save-hook (lambda () (when (string-suffix-p \"closed.org\" buffer-file-name) (error \"No\")))) t");
    let both = json!({"uri": "d/hub.org", "to": "e/new.org", "title": "New"});
    Call("org-move-note", both).fails("WRITE_FAILED", &mut client);
    assert_eq!(emacs.eval(BUFFERS), json!(["d/hub.org", "open.org"]));
    assert_eq!((states(), notes.snapshot()), before);
    assert!(!notes.dir.join("e").exists());
}

#[test]
fn the_running_clock_follows_a_merge() {
    let notes = linked();
    let (emacs, mut client) = (notes.emacs(""), notes.socket_client());
    emacs.eval_in(
        "d/hub.org",
        "(setq make-backup-files nil) (search-forward \"Part\") (org-clock-in) (save-buffer)",
    );
    moved("d/hub.org", "into", "g.org#G").ok(&mut client);
    Call("org-clock", json!({"action": "out"})).ok(&mut client);
    assert!(notes.read("g.org").contains("]--["), "{}", notes.read("g.org"));
}

/// Makes each kind of move and its undo, and checks the `files` in which some table has the IDs.
fn assert_ids_follow(setup: &str, files: &str) {
    let notes = linked();
    let (emacs, mut client) = (notes.emacs(setup), notes.socket_client());
    let delete = Call("org-delete-note", json!({"file": "d/hub.org"}));
    for (call, expected) in [
        (moved("d/hub.org", "to", "new.org"), json!(["new.org", "new.org"])),
        (moved("d", "to", "e"), json!(["e/hub.org", "e/hub.org"])),
        (moved("org-id://part", "to", "part.org"), json!(["d/hub.org", "part.org"])),
        (moved("d/hub.org", "into", "g.org#G"), json!(["g.org", "g.org"])),
        (delete, json!([Value::Null, Value::Null])),
    ] {
        let found = || {
            emacs.eval(&format!(
                "(vconcat (mapcar (lambda (id) (when-let* ((file {files})) (file-relative-name file \"~/notes\"))) '(\"hub\" \"part\")))"
            ))
        };
        let result = call.ok(&mut client);
        assert_eq!(found(), expected, "{call:?}");
        undo(&result).ok(&mut client);
        assert_eq!(found(), json!(["d/hub.org", "d/hub.org"]), "the undo of {call:?}");
    }
}

#[test]
fn the_table_of_ids_stays_in_step() {
    assert_ids_follow(
        "(require 'org-id) (org-id-update-id-locations '(\"~/notes/d/hub.org\") t)",
        "(gethash id org-id-locations)",
    );
}

#[test]
fn the_database_of_org_roam_stays_in_step() {
    let Some(package) = init::package("org-roam") else { return };
    let setup = format!("{package} (org-roam-db-autosync-mode) (org-roam-db-sync)");
    assert_ids_follow(
        &setup,
        "(caar (org-roam-db-query [:select file :from nodes :where (= id $s1)] id))",
    );
}

#[test]
fn denote_names_a_note_by_the_users_own_rules() {
    let notes =
        Notes::new(&[("20310305T101500--pots__b_a.org", "#+title: Pots\n#+filetags: :b:a:\n")]);
    let denote = "(defun denote-sluggify (_ text) (upcase text)) (defvar denote-sort-keywords nil)";
    let arguments = json!({"uri": "[[denote:20310305T101500]]", "title": "Jars"});
    notes.client_with(denote).ok("org-move-note", arguments);
    assert_eq!(Vec::from_iter(notes.snapshot().into_keys()), ["20310305T101500--JARS__B_A.org"]);
}

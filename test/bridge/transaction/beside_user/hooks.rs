//! Writes still work under modes and hooks that insert text, lock it, ask questions or rename
//! files.

use serde_json::json;

use super::{A, B, Call, TEMPLATE, assert_files, edit, every_write, two_files, undo, uri};
use crate::support::{Notes, code, init};

#[test]
fn auto_insert_mode_neither_asks_nor_inserts() {
    for query in ["t", "nil"] {
        let notes = two_files();
        let _emacs = notes.emacs(&format!(
            r#"(auto-insert-mode) (setq auto-insert-query {query})
               (define-auto-insert "/notes/" (lambda () (insert "boilerplate\n")))"#
        ));
        let mut client = notes.socket_client();
        for call in [
            Call("org-create-note", json!({"file": "new.org", "title": "New"})),
            Call("org-create-note", json!({"file": "new.md", "content": "Hello\n"})),
            Call("org-archive-subtree", json!({"uri": uri("a.org#Milk")})),
        ] {
            call.ok(&mut client);
        }
        for name in ["new.org", "new.md", "a.org_archive"] {
            assert!(!notes.read(name).contains("boilerplate"), "{name}: {}", notes.read(name));
        }
    }
}

#[test]
fn column_view_does_not_stop_a_write() {
    let notes = two_files();
    let user = notes.terminal(TEMPLATE);
    let mut client = notes.socket_client();
    user.go_to("a.org", "Inbox");
    for call in every_write() {
        user.press("M-< C-c C-x C-c");
        assert_eq!(user.eval_in("a.org", "(and org-columns-overlays t)"), true);
        let result = call.ok(&mut client);
        undo(&result).ok(&mut client);
        assert_files(&notes, A, B);
    }
}

fn assert_refused_without_hanging(reader: &str) {
    for hook in ["org-after-todo-state-change-hook", "before-save-hook"] {
        let notes = two_files();
        let user = notes.terminal(&format!("(defun ask () {reader}) (add-hook '{hook} #'ask)"));
        user.go_to("a.org", "whole");
        let result = super::complete("a.org#Milk").send(&mut notes.socket_client());
        assert!(["NEEDS_INPUT", "WRITE_FAILED"].contains(&code(&result)), "{hook}: {result}");
        assert_files(&notes, A, B);
        // The user's next keys go where they were meant to.
        user.eval(&format!("(remove-hook '{hook} #'ask) nil"));
        user.press("some C-x C-s");
        assert_files(&notes, &A.replace("whole", "wholesome"), B);
    }
}

#[test]
fn a_hook_that_reads_a_key_sequence() {
    assert_refused_without_hanging(r#"(read-key-sequence "Key: ")"#);
    assert_refused_without_hanging("(read-key-sequence-vector nil)");
}

#[test]
fn a_hook_that_reads_a_character() {
    assert_refused_without_hanging("(read-char)");
}

#[test]
fn a_hook_that_enters_a_recursive_edit() {
    assert_refused_without_hanging("(recursive-edit)");
}

#[test]
fn an_after_save_hook_that_saves_every_buffer_finds_both_files_saved() {
    let notes = two_files();
    let emacs = notes.emacs(
        "(defvar saves 0)
         (add-hook 'before-save-hook (lambda () (setq saves (1+ saves))))
         (add-hook 'after-save-hook #'org-save-all-org-buffers)",
    );
    for file in ["a.org", "b.org"] {
        emacs.eval_in(file, "nil");
    }
    super::refile_inbox().ok(&mut notes.socket_client());
    assert_files(&notes, super::A_REFILED, super::B_REFILED);
    assert_eq!(emacs.eval("saves"), 2);
    assert_eq!(notes.snapshot().len(), 2, "Emacs made a backup, so it saved a file itself");
}

#[test]
fn an_entry_that_a_hook_refiles_and_saves_is_on_disk() {
    let notes = two_files();
    let mut client = notes.client_with(
        r#"(defun file-away ()
             (org-refile nil nil (list "Later" (expand-file-name "~/notes/b.org") nil 1))
             (org-save-all-org-buffers))
           (add-hook 'org-after-todo-state-change-hook #'file-away)"#,
    );
    super::complete("a.org#Milk").ok(&mut client);
    let milk = "** TODO Milk\nwhole\n";
    assert_files(&notes, &A.replace(milk, ""), &format!("{B}{}", milk.replace("TODO", "DONE")));
}

#[test]
fn a_buffer_that_shows_its_file_as_hexadecimal_is_left_alone() {
    let notes = two_files();
    let emacs = notes.emacs("");
    emacs.eval_in("a.org", "(hexl-mode) nil");
    edit("a.org#Milk", "whole", "skimmed").fails("CONFLICT", &mut notes.socket_client());
    assert_files(&notes, A, B);
}

#[test]
fn a_note_that_is_renamed_on_save() {
    let (old, new) = ("20310303T090000--tides.org", "20310303T090000--waves.org");
    for visited in [false, true] {
        let notes = Notes::new(&[(old, "#+title: Tides\n* A\nx\n")]);
        let emacs = notes.emacs(&init::load("rename-on-save"));
        let mut client = notes.socket_client();
        if visited {
            emacs.eval_in(old, "nil");
        }
        let before = notes.snapshot();
        let retitle = json!({"filepath": old, "operation": "replace", "target_type": "frontmatter", "target": "title", "content": "Waves"});
        let result = Call("patch_content", retitle).ok(&mut client);
        assert_eq!(notes.snapshot().into_keys().collect::<Vec<_>>(), [new]);
        let note = client.ok("org-read-headline", json!({"uri": result["uri"]}));
        assert_eq!(note["content"], "#+title: Waves\n* A\nx");
        undo(&result).ok(&mut client);
        assert_eq!(notes.snapshot(), before);
    }
}

#[test]
fn a_new_note_that_is_renamed_on_save() {
    let notes = Notes::new(&[]);
    let _emacs = notes.emacs(&init::load("rename-on-save"));
    let mut client = notes.socket_client();
    let result =
        Call("org-create-note", json!({"file": "20310303T090000--new.org", "title": "Moon"}))
            .ok(&mut client);
    assert_eq!(result["file"], notes.path("20310303T090000--moon.org"));
    client.ok("org-read-headline", json!({"uri": result["uri"]}));
    undo(&result).ok(&mut client);
    assert_eq!(notes.snapshot().len(), 0);
}

#[test]
fn no_hook_runs_in_a_dry_run() {
    let notes = two_files();
    let emacs = notes.emacs(&init::load_and("hooks", &format!("{TEMPLATE} (test-watch-hooks)")));
    let mut client = notes.socket_client();
    for call in every_write() {
        call.dry().ok(&mut client);
    }
    assert_eq!(emacs.eval("(vconcat (delete-dups test-hooks-run))"), json!([]));
    edit("a.org#Milk", "whole", "skimmed").ok(&mut client);
    assert_eq!(emacs.eval("(and (memq 'after-save-hook test-hooks-run) t)"), true);
}

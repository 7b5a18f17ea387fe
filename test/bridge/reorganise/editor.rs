//! These tests move notes that the user has open, with and without org-roam.

use serde_json::{Value, json};

use crate::support::{Notes, init};

const NODE: &str = "* S\n:PROPERTIES:\n:ID: s\n:END:\n";
const TYPE: &str = r#"(goto-char (point-max)) (insert "typed\n")"#;
const FILE_OF_NODE: &str = r#"(let ((file (caar (org-roam-db-query [:select file :from nodes :where (= id "s")]))))
                                (and file (file-name-nondirectory file)))"#;

/// Returns Lisp that has org-roam follow the notes in `roam/`, if it is installed.
fn roam() -> Option<String> {
    let start = r#"(setq org-roam-directory (expand-file-name "~/notes/roam")) (org-roam-db-autosync-mode)"#;
    init::package("org-roam").map(|package| format!("{package} {start}"))
}

fn rename(from: &str, to: &str) -> Value {
    json!({"uri": from, "to": to})
}

#[test]
fn an_auto_saved_buffer_gets_its_link_mended_and_is_named() {
    let notes = Notes::new(&[("a.org", "x\n"), ("b.org", "[[file:a.org]]\n")]);
    let emacs = notes.emacs("");
    emacs.eval_in("b.org", &format!("(auto-save-mode 1) {TYPE} (do-auto-save t t)"));
    let result = notes.socket_client().ok("org-move-note", rename("a.org", "c.org"));
    assert!(result["warnings"].to_string().contains("b.org are mended only in its buffer"));
    assert_eq!(emacs.eval_in("b.org", "(buffer-string)"), "[[file:c.org]]\ntyped\n");
}

#[test]
fn org_roam_saves_no_unsaved_text() {
    let Some(roam) = roam() else { return };
    let notes = Notes::new(&[("roam/a.org", NODE)]);
    let emacs = notes.emacs(&roam);
    emacs.eval_in("roam/a.org", TYPE);
    notes.socket_client().ok("org-move-note", rename("roam/a.org", "roam/b.org"));
    assert_eq!(notes.read("roam/b.org"), NODE);
    assert_eq!(emacs.eval(FILE_OF_NODE), "b.org");
}

#[test]
fn org_roam_keeps_a_node_that_moves_between_unsaved_buffers() {
    let Some(roam) = roam() else { return };
    for order in [["roam/a.org", "roam/b.org"], ["roam/b.org", "roam/a.org"]] {
        let notes = Notes::new(&[("roam/a.org", NODE), ("roam/b.org", "* B\n")]);
        let emacs = notes.emacs(&roam);
        emacs.eval_in("roam/a.org", "nil");
        emacs.eval_in("roam/b.org", TYPE);
        let arguments = json!({"uri": "org-id://s", "into": "roam/b.org"});
        notes.socket_client().ok("org-move-note", arguments);
        for name in order {
            emacs.eval_in(name, "(save-buffer) nil");
        }
        assert_eq!(emacs.eval(FILE_OF_NODE), "b.org");
    }
}

#[test]
fn org_roam_has_a_note_only_while_it_is_in_its_folder() {
    let Some(roam) = roam() else { return };
    let notes = Notes::new(&[("roam/a.org", NODE)]);
    let (emacs, mut client) = (notes.emacs(&roam), notes.socket_client());
    emacs.eval_in("roam/a.org", "nil");
    client.ok("org-move-note", rename("roam/a.org", "out/a.org"));
    emacs.eval_in("out/a.org", &format!("{TYPE} (save-buffer) nil"));
    assert_eq!(emacs.eval(FILE_OF_NODE), Value::Null);
    client.ok("org-move-note", rename("out/a.org", "roam/b.org"));
    assert_eq!(emacs.eval(FILE_OF_NODE), "b.org");
    emacs.eval_in("roam/b.org", "(erase-buffer) (save-buffer) nil");
    assert_eq!(emacs.eval(FILE_OF_NODE), Value::Null);
}

#[test]
fn org_roam_keeps_a_note_whose_rename_is_rolled_back() {
    let Some(roam) = roam() else { return };
    let notes = Notes::new(&[("roam/a.org", NODE), ("s.org", "[[file:roam/a.org]]\n")]);
    let emacs =
        notes.emacs(&format!(r#"{roam} (add-hook 'after-save-hook (lambda () (error "No")))"#));
    let arguments = rename("roam/a.org", "roam/b.org");
    notes.socket_client().fails("WRITE_FAILED", "org-move-note", arguments);
    assert_eq!(emacs.eval(FILE_OF_NODE), "a.org");
}

#[test]
fn dired_follows_a_folder() {
    let notes = Notes::new(&[("d/a.org", "x\n")]);
    let emacs = notes.emacs(r#"(defvar listing (dired-noselect "~/notes/d/"))"#);
    notes.socket_client().ok("org-move-note", rename("d", "e"));
    let folder = "(expand-file-name (buffer-local-value 'default-directory listing))";
    assert_eq!(emacs.eval(folder), notes.path("e") + "/");
}

#[test]
fn a_buffer_keeps_the_symbolic_link_in_its_name() {
    let notes = Notes::new(&[("a.org", "x\n")]);
    std::os::unix::fs::symlink(notes.path(""), notes.home.join("link")).unwrap();
    let emacs = notes.emacs(r#"(defvar note (find-file-noselect "~/link/a.org"))"#);
    notes.socket_client().ok("org-move-note", rename("a.org", "d/b.org"));
    assert_eq!(emacs.eval("(abbreviate-file-name (buffer-file-name note))"), "~/link/d/b.org");
}

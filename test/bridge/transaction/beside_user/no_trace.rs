//! A dry run or a failed call leaves nothing that the user or a package could notice.

use serde_json::json;

use super::{
    Call, TEMPLATE, edit, every_write, failing_after, listed_changes, refile_inbox, two_files,
};
use crate::support::code;

/// Gives the buffer an undo history, a marker at each position, an overlay on each line, and an
/// indirect buffer that is narrowed to the first subtree.
const FURNISH: &str = r#"
    (goto-char (point-max)) (insert "saved\n") (save-buffer)
    (setq markers (mapcan (lambda (at) (list (copy-marker at) (copy-marker at t))) (number-sequence 1 (point-max))))
    (goto-char 1)
    (setq overlays nil)
    (while (not (eobp))
      (push (make-overlay (point) (line-end-position)) overlays)
      (overlay-put (car overlays) 'evaporate t)
      (forward-line))
    (with-current-buffer (make-indirect-buffer (current-buffer) "indirect" t)
      (goto-char 3)
      (org-narrow-to-subtree))
    nil"#;

/// Emacs makes hidden buffers for its own work, so those count only if they hold a note.
const STATE: &str = r#"
    (list :text (buffer-string) :modified (buffer-modified-p) :point (point) :in-step (verify-visited-file-modtime)
          :indirect (with-current-buffer "indirect" (vector (point-min) (point) (point-max)))
          :markers (format "%S" (mapcar (lambda (marker) (and (eq (marker-buffer marker) (current-buffer)) (marker-position marker))) markers))
          :overlays (format "%S" overlays)
          :undo (format "%S" buffer-undo-list)
          :buffers (vconcat (mapcar #'buffer-name
                                    (seq-filter (lambda (buffer)
                                                  (with-current-buffer buffer
                                                    (or buffer-file-name (derived-mode-p 'org-mode) (not (string-prefix-p " " (buffer-name))))))
                                                (buffer-list)))))"#;

/// Makes each call, which must end with `expected`, once `prepare` has run in the buffer of `a.org`.
fn assert_no_trace(prepare: &str, expected: &str, calls: impl IntoIterator<Item = Call>) {
    let notes = two_files();
    let emacs = notes.emacs(TEMPLATE);
    let mut client = notes.socket_client();
    emacs.eval_in("a.org", &format!("{FURNISH} {prepare} (undo-boundary)"));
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

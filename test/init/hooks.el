;;; hooks.el --- Hooks that watch, wait, fail or write -*- lexical-binding: t; -*-

;;; Commentary:

;; Each function here adds hooks that behave as some user's or package's do.

;;; Code:

(require 'org)

(declare-function org-mcp--tool-edit-body nil)

(defvar org-archive-finalize-hook nil
  "Org 9.8 runs this hook once a subtree is in the archive.")

(defvar org-some-later-hook nil
  "This hook stands for whichever one Org adds next.")

(defvar test-hooks-run nil
  "The hooks that have run since `test-watch-hooks' was called.")

(defun test-watch-hooks ()
  "Record each run of a save hook or one of Org's hooks in `test-hooks-run'.
Hooks that set up, cache or display a buffer are left out, because Org's
commands need a buffer in the user's Org mode."
  (mapc #'require '(org-archive org-capture org-clock org-refile))
  ;; This advice makes an older Org run the hooks of later versions.
  (advice-add 'org-paste-subtree :after
              (lambda (&rest _) (run-hooks 'org-archive-finalize-hook 'org-some-later-hook)))
  (dolist (hook (append '(before-save-hook after-save-hook write-file-functions)
                        (apropos-internal "\\`org-.*-hook\\'" #'boundp)))
    (unless (or (string-match-p "mode-\\|find-file\\|setup\\|persist\\|font-lock\\|org-mcp" (symbol-name hook))
                (not (eq hook (indirect-variable hook))))
      (add-hook hook (lambda (&rest _) (push hook test-hooks-run) nil)))))

(defun test-after-next-save (function)
  "Call FUNCTION after the next save, and after no other."
  (letrec ((once (lambda ()
                   (remove-hook 'after-save-hook once)
                   (funcall function))))
    (add-hook 'after-save-hook once)))

(defun test-fail-after-next-save (command)
  "After the next save, run the shell COMMAND and then signal an error."
  (test-after-next-save (lambda ()
                          (call-process "sh" nil nil nil "-c" command)
                          (error "Out of tea"))))

(defun test-wait-after-next-save (announce)
  "After the next save, call ANNOUNCE and wait until the file ~/go exists."
  (test-after-next-save (lambda ()
                          (funcall announce)
                          (while (not (file-exists-p "~/go"))
                            (accept-process-output nil 0.01)))))

(defvar test-hook-has-edited nil
  "Non-nil once the hook of `test-edit-from-hook' has run.")

(defun test-edit-from-hook (hook options)
  "Make HOOK edit b.org with OPTIONS, but only once."
  (add-hook hook (lambda ()
                   (unless test-hook-has-edited
                     (setq test-hook-has-edited t)
                     (org-mcp--tool-edit-body "org-headline://b.org#Later" "day" "day soon" nil options)))))

(defvar test-saved-nodes nil
  "The ID of each saved file and whether the file existed then, latest first.")

(defun test-record-saved-nodes ()
  "Read the ID of each file from a buffer-local save hook, as org-roam does."
  (let ((record (lambda ()
                  (push (list (org-entry-get 1 "ID") (file-exists-p buffer-file-name)) test-saved-nodes))))
    (add-hook 'find-file-hook (lambda () (add-hook 'after-save-hook record nil t)))))

;;; hooks.el ends here

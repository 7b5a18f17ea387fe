;;; org-mcp-overrides.el --- The functions that are replaced during a request -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Org's commands expect a user, and offer no option for much that a
;; request must prevent or decide.  So some functions are replaced for a
;; moment.  Every one of them is in this table, with the reason.

;;; Code:

(require 'cl-lib)

(defconst org-mcp--overrides
  '(;; In every request.
    (read-key "It blocks, even under `inhibit-interaction'.")
    (read-key-sequence "It blocks, even under `inhibit-interaction'.")
    (read-key-sequence-vector "It blocks, even under `inhibit-interaction'.")
    (recursive-edit "It would hand the keyboard to the user in the middle of a request.")
    (read-multiple-choice "It spins under `inhibit-interaction'.")
    (read-char-choice "It spins or blocks under `inhibit-interaction'.")
    (read-passwd "No passphrase may be asked for, or taken from a cache.")
    (y-or-n-p
     ;; Org asks about a repeater that is many intervals late.
     "It blocks in some set-ups.  Only Org's question about a repeater is answered.")
    (sit-for "It would show a half-made change, and signals under `inhibit-interaction'.")
    (ask-user-about-lock "Another Emacs's lock is an error for the client, not a question.")
    (userlock--ask-user-about-supersession-threat "The module compares buffer and file itself.")
    (timer-event-handler "A timer that was waiting could save or change half of a write.")
    (basic-save-buffer "A hook's save of a file that is being written must wait for the commit.  org-roam saves what it reads.")
    (recentf-track-opened-file "A file that a client writes is not one that the user has opened.")
    (org-file-contents "A setup file is read only if it is a plain local file.")
    (org-collect-keywords "It would connect to the host of a remote setup file.")
    ;; In Org's commands.
    (save-some-buffers "A hook may save all buffers, but may not ask about each.")
    (find-file-noselect "It asks questions about a private copy whose file does not exist yet.")
    (org-id-add-location "Org's table of IDs must not hear of a change that is not kept.")
    (org-save-markers-in-region "The marker of a command's headline must move with it.")
    (org-decrypt-entry "Nothing is decrypted for a client.")
    (outline-flag-region "Nobody sees a private copy, and folded text has no columns to align tags by.")
    (org-flag-region "As for `outline-flag-region'.")
    (org-fold-core-region "As for `outline-flag-region'." :since-org "9.6")
    ;; In changes of state and of dates.
    (org-remove-timestamp-with-keyword "It would remove the keyword and its stamp from the body too.")
    (org-today "A change that happened earlier repeats from that day.")
    (org-current-effective-time "A change that happened earlier is logged with that time.")
    (org-timestamp-change "A change that happened earlier repeats from that hour.")
    (org-entry-put "LAST_REPEAT gets the time at which the change happened.")
    ;; In a refile.
    (org-paste-subtree "Org can refile only to the first or the last place under a parent.")
    ;; In a capture.
    (org-completing-read "A template's prompt is answered from the call.")
    (org-read-property-value "A template's prompt is answered from the call.")
    (completing-read-multiple "A template's prompt for tags is answered from the call.")
    (org-read-date "A template's prompt for a date is answered from the call.")
    (org-global-tags-completion-table "It would visit every agenda file for a prompt that is not shown.")
    (org-eval "The user's %(...) must get the caller's real text, and its errors must not be filed.")
    (org-get-x-clipboard "The clipboard is not the client's to read.")
    (org-capture-expand-file "The target is the private copy of the file that was checked.")
    (org-id-find "The target is in the file that was checked, whatever Org's table says.")
    (org-find-olp "A missing target gets an error that says so.")
    (org-capture-get-template "A template may not be read from a file with hidden text.")
    (org-capture-fill-template "It may insert no hidden text, and the caller's texts go in after it.")
    (org-capture--position-cursor "It would take a %? in the caller's text for the template's.")
    (pop-to-buffer "The selected window may be one that cannot be split or switched.")
    (switch-to-buffer-other-window "As for `pop-to-buffer'.")
    (delete-other-windows "As for `pop-to-buffer'.")
    ;; While another package names or makes a note.
    (make-directory "Only the commit makes folders.  A read or a dry run makes none.")
    (directory-files-recursively "Denote lists a folder that it believes it has just made.")
    (org-datetree--find-create "Org 9.5 would make a second heading for a day or month that has a tag.")
    ;; In an agenda that Org makes.
    (org-agenda-files "Org may see only the notes that the module gives it.")
    (org-get-agenda-file-buffer "Org reads copies of the notes, without their encrypted entries.")
    (org-agenda-prepare-window "The agenda is made in a buffer that no window shows.")
    (org-agenda-fit-window-to-buffer "As for `org-agenda-prepare-window'.")
    (easy-menu-change "The user's menu of agenda files stays as it is.")
    (org-install-agenda-files-menu "It would go through all of the notes once for each of them.")
    (org-macro-initialize-templates "An agenda expands no macro, and finding them is slow.")
    (org-diary-sexp-entry "Org would evaluate any Lisp that follows %% in a note."))
  "Each function that is replaced for a time, and why.
An entry with :since-org is missing from earlier versions of Org.")

(defun org-mcp--set-function (name definition)
  "Give NAME the DEFINITION, without compiling a trampoline for a primitive."
  (cl-progv '(comp-enable-subr-trampolines native-comp-enable-subr-trampolines) '(nil nil)
    (fset name definition)))

(defun org-mcp--call-overriding (replacements body)
  "Call BODY with REPLACEMENTS, an alist of names and functions, in force.
See `org-mcp--overriding'."
  (let ((active t) installed)
    (unwind-protect
        (progn
          (pcase-dolist (`(,name . ,replacement) replacements)
            (unless (and (assq name org-mcp--overrides) (eq (cdr (func-arity replacement)) 'many))
              (error "The override of %s must be in the table, and take &rest" name))
            (when (fboundp name)
              (let* ((original (symbol-function name))
                     ;; Advice added meanwhile may keep this wrapper, so it must call the original
                     ;; once the override ends.
                     (override (lambda (&rest arguments)
                                 (if active (apply replacement original arguments) (apply original arguments)))))
                (push (list name override original) installed)
                (org-mcp--set-function name override))))
          (funcall body))
      (setq active nil)
      (pcase-dolist (`(,name ,override ,original) installed)
        (when (eq (symbol-function name) override)
          (org-mcp--set-function name original))))))

(defmacro org-mcp--overriding (replacements &rest body)
  "Run BODY with functions replaced.
REPLACEMENTS has the form ((NAME FUNCTION)...).  Each NAME is in
`org-mcp--overrides'.  As with :around advice, FUNCTION gets the
original and then the arguments.  It must take &rest, since Org adds
arguments over time.  A NAME that is not defined is left alone."
  (declare (indent 1) (debug ((&rest (symbolp form)) body)))
  `(org-mcp--call-overriding
    (list ,@(mapcar (lambda (pair) `(cons ',(car pair) ,(cadr pair))) replacements))
    (lambda () ,@body)))

(provide 'org-mcp-overrides)
;;; org-mcp-overrides.el ends here

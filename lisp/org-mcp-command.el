;;; org-mcp-command.el --- Running an Org command on private copies -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Org's commands expect a command loop and a user.  They leave log
;; lines for `post-command-hook', save files and set bookmarks.
;; `org-mcp--run-command' runs one on private copies, so that it does to
;; their text what it would for the user, and nothing else.

;;; Code:

(require 'org-archive)
(require 'org-capture)
(require 'org-clock)
(require 'org-id)
(require 'org-mcp-rules)
(require 'org-mcp-transaction)
(require 'org-refile)

(defvar org-mcp--subject nil
  "During a command, a marker in the headline that it is about.
It follows the headline when Org moves it.")

(defvar org-mcp--cleanups nil
  "The functions to call when the running command ends.")

(defun org-mcp--defer (function)
  "Call FUNCTION in the current buffer when the running command ends."
  (let ((buffer (current-buffer)))
    (push (lambda ()
            (when (buffer-live-p buffer)
              (with-current-buffer buffer (funcall function))))
          org-mcp--cleanups)))

;;;; Dry runs

(defun org-mcp--command-hooks ()
  "Return the hooks that Org's commands may run, whatever its version."
  (cons 'org-property-changed-functions
        (mapcar #'intern (all-completions "org-" obarray
                                          (lambda (symbol)
                                            (and (boundp symbol)
                                                 (listp (symbol-value symbol))
                                                 (string-suffix-p "-hook" (symbol-name symbol))))))))

(defconst org-mcp--own-blockers
  '(org-block-todo-from-children-or-siblings-or-parent org-block-todo-from-checkboxes)
  "The functions that Org itself puts on `org-blocker-hook'.")

(defun org-mcp--without-hooks (copies body)
  "Call BODY with Org's hooks empty, both globally and in the buffers COPIES.
Only Org's own blockers stay."
  (let* ((hooks (org-mcp--command-hooks))
         (blockers (seq-intersection (default-value 'org-blocker-hook) org-mcp--own-blockers)))
    ;; No copy is used again after a dry run.
    (dolist (copy copies)
      (with-current-buffer copy (mapc #'kill-local-variable hooks)))
    (cl-progv hooks (mapcar (lambda (hook) (and (eq hook 'org-blocker-hook) blockers)) hooks)
      (funcall body))))

;;;; Buffers

(defun org-mcp--end-line ()
  "End the buffer's last line if it lacks a newline, and then return non-nil."
  (org-with-wide-buffer
   (goto-char (point-max))
   (unless (bolp)
     (insert "\n")
     t)))

(defun org-mcp--keep-file-end ()
  "Give Org a final newline to work with, and leave one only if there was one.
Org counts on `save-buffer' to add it."
  (org-mcp--defer (if (org-mcp--end-line)
                      (lambda ()
                        (org-with-wide-buffer
                         (goto-char (point-max))
                         (skip-chars-backward "\n")
                         (delete-region (point) (point-max))))
                    #'org-mcp--end-line)))

(defvar org-mcp--prepared nil
  "The copies that are ready for the running command.")

(defun org-mcp--copy-of (file)
  "Return the private copy of FILE, ready for the running command."
  (with-current-buffer (org-mcp--file-copy (org-mcp--find-file file))
    (widen)
    (unless (memq (current-buffer) org-mcp--prepared)
      (push (current-buffer) org-mcp--prepared)
      (when-let* ((restore (org-mcp--forget-hidden-settings)))
        (org-mcp--defer restore))
      (org-mcp--keep-file-end))
    (current-buffer)))

(defun org-mcp--copy-visiting (name)
  "Return the private copy of the file NAME, which may be any of its names, or nil."
  (let ((file-name-handler-alist nil))
    (when-let* ((file (org-mcp--find-file (org-mcp--module-name (file-truename name)))))
      (org-mcp--file-copy file))))

(defun org-mcp--hiding-user-buffers (body)
  "Call BODY while the user's buffers that have a private copy visit no file.
Org and hooks then find the copy, however they look for a file's buffer."
  (let (hidden)
    (unwind-protect
        (progn
          (dolist (file (org-mcp--write-files org-mcp--write))
            (when (and (org-mcp--file-buffer file) (org-mcp--file-copy file))
              (with-current-buffer (org-mcp--file-buffer file)
                (push (cons (current-buffer) (org-mcp--swap-file)) hidden))))
          (funcall body))
      (pcase-dolist (`(,buffer . ,identity) hidden)
        (when (buffer-live-p buffer)
          (with-current-buffer buffer (org-mcp--swap-file identity)))))))

;;;; Log lines

(defun org-mcp--flush-log (&optional note)
  "Write the log line that Org has left for later, if any, with the text NOTE."
  (when org-log-setup
    (setq org-log-setup nil
          org-log-note-window-configuration (current-window-configuration))
    (move-marker org-log-note-return-to (point))
    (save-excursion
      (with-temp-buffer
        ;; Org drops leading lines that look like its own instructions.
        (insert "\n" (or note ""))
        (org-store-log-note)))))

;;;; Commands

(defun org-mcp--follow (position)
  "Make the headline at POSITION the running command's subject."
  ;; The marker goes after the first star, so that text inserted above the headline stays above it.
  (move-marker org-mcp--subject (1+ position) (or (buffer-base-buffer) (current-buffer))))

(defun org-mcp--go-to (location)
  "Go to LOCATION, a plist of :file and :position, and make that the subject."
  (cl-destructuring-bind (&key file position) location
    (set-buffer (org-mcp--copy-of file))
    (goto-char position)
    (org-mcp--follow position)))

(defun org-mcp--subject-location ()
  "Write any pending log line; return the :file and :position of the subject."
  (org-mcp--flush-log)
  (let* ((buffer (marker-buffer org-mcp--subject))
         (file (cl-find buffer (org-mcp--write-files org-mcp--write) :key #'org-mcp--file-copy)))
    (list :file (if file (org-mcp--file-name file) (org-mcp--true-name buffer))
          :position (marker-position org-mcp--subject))))

(defun org-mcp--unattended (body)
  "Call BODY with Org kept from saving, folding, decrypting and its table of IDs."
  (org-mcp--overriding
      ((save-some-buffers (lambda (save &optional all &rest more) (and all (apply save all more))))
       (find-file-noselect (lambda (visit name &rest options)
                             (or (org-mcp--copy-visiting name) (apply visit name options))))
       (org-id-add-location (lambda (add &rest arguments)
                              (org-mcp--on-keep (lambda () (apply add arguments)))))
       (org-save-markers-in-region (lambda (save start end &rest more)
                                     (apply save start end more)
                                     (org-check-and-save-marker org-mcp--subject start end)))
       (org-decrypt-entry (lambda (&rest _)
                            (org-mcp--fail "ENCRYPTED" "That would reach an entry which org-crypt protects")))
       (outline-flag-region #'ignore)
       (org-flag-region #'ignore)
       (org-fold-core-region #'ignore))
    (cl-letf (((default-value 'post-command-hook) (default-value 'post-command-hook)))
      (org-mcp--without-ui-changes (org-mcp--hiding-user-buffers body)))))

(defconst org-mcp--command-state
  '( current-prefix-arg org-bookmark-names-plist org-clock-auto-clock-resolution
     org-clock-leftover-time org-markers-to-move org-read-date-force-compatible-dates
     org-subtree-clip org-subtree-clip-folded
     ;; The user may be writing a log note of their own.
     org-log-note-effective-time org-log-note-extra org-log-note-how org-log-note-previous-state
     org-log-note-purpose org-log-note-recursion-depth org-log-note-state org-log-note-this-command
     org-log-note-window-configuration org-log-post-message org-log-setup org-note-abort
     ;; A command that is waiting at a prompt may have bound these.
     org-inhibit-blocking org-inhibit-logging org-overriding-default-time org-refile-keep
     ;; org-crypt decrypts whichever entry Org reveals.
     org-fold-reveal-start-hook org-reveal-start-hook)
  "The variables that are nil when a command begins, and are put back after it.")

(defun org-mcp--call-command (function arguments)
  "Apply FUNCTION to ARGUMENTS as an Org command, and return its value."
  (let ((org-mcp--subject (make-marker))
        (org-mcp--cleanups nil)
        (org-mcp--prepared nil)
        (org-mcp--for-client t)
        (org-log-note-marker (make-marker))
        (org-log-note-return-to (make-marker)))
    (cl-progv org-mcp--command-state (mapcar #'ignore org-mcp--command-state)
      (condition-case failure
          (org-mcp--unattended
           (lambda ()
             (prog1 (apply function arguments)
               (org-mcp--flush-log)
               (mapc #'funcall org-mcp--cleanups)
               (set-marker org-mcp--subject nil))))
        ((org-mcp-error inhibited-interaction) (signal (car failure) (cdr failure)))
        (error (org-mcp--fail (if (eq (car failure) 'user-error) "INVALID_ARGUMENT" "WRITE_FAILED")
                              (concat "Org, or a hook of the user's, stopped the command: "
                                      (aref (org-mcp--explain failure) 0))))))))

(defun org-mcp--run-command (updates function arguments)
  "Apply the function named FUNCTION to ARGUMENTS in the private copies.
First make UPDATES to them.
Each update has the arguments of `org-mcp--update-copy'.  Return a
plist of the :value, in a vector, and the :changes to each copy."
  (org-mcp--guard-clock)
  (let* ((copies (mapcar (lambda (update) (apply #'org-mcp--update-copy update)) updates))
         (logs (mapcar (lambda (copy) (with-current-buffer copy (org-mcp--start-log))) copies))
         (command (lambda () (org-mcp--call-command (intern function) arguments)))
         (value (with-temp-buffer
                  (if (org-mcp--dry-run-p) (org-mcp--without-hooks copies command) (funcall command)))))
    (list :value (vector value)
          :changes (vconcat (cl-mapcar (lambda (copy log)
                                         (with-current-buffer copy
                                           (org-mcp--stop-log)
                                           (org-mcp--logged-changes log)))
                                       copies logs)))))

(provide 'org-mcp-command)
;;; org-mcp-command.el ends here

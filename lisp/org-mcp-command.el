;;; org-mcp-command.el --- Running an Org command inside a transaction -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Org's commands expect a command loop and a user.  They leave log
;; lines for `post-command-hook', save files, set bookmarks, look at what
;; is folded, and move markers that no undo puts back.  `org-mcp--at'
;; runs one so that it does to the text what it would for the user, and
;; nothing that the transaction cannot take back.

;;; Code:

(require 'org-archive)
(require 'org-capture)
(require 'org-clock)
(require 'org-id)
(require 'org-mcp-settings)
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

(defun org-mcp--set-for-now (symbol value)
  "Give SYMBOL the local VALUE until the running command ends."
  (let ((local (local-variable-p symbol)) (old (symbol-value symbol)))
    (org-mcp--defer (lambda () (if local (set symbol old) (kill-local-variable symbol))))
    (set (make-local-variable symbol) value)))

;;;; Dry runs

(defconst org-mcp--command-hooks
  '( org-after-demote-entry-hook org-after-note-stored-hook org-after-promote-entry-hook
     org-after-refile-insert-hook org-after-tags-change-hook org-after-todo-state-change-hook
     org-after-todo-statistics-hook org-archive-hook org-blocker-hook
     org-capture-after-finalize-hook org-capture-before-finalize-hook org-capture-mode-hook
     org-capture-prepare-finalize-hook org-checkbox-statistics-hook org-clock-cancel-hook
     org-clock-in-hook org-clock-in-prepare-hook org-clock-out-hook org-insert-heading-hook
     org-property-changed-functions org-todo-get-default-hook org-todo-repeat-hook
     org-todo-statistics-hook org-trigger-hook)
  "The hooks that Org's task commands run.")

(defun org-mcp--silence-hooks ()
  "Leave only Org's own blockers on the current buffer's command hooks."
  (dolist (hook (seq-filter #'boundp org-mcp--command-hooks))
    (org-mcp--set-for-now
     hook (and (eq hook 'org-blocker-hook)
               (seq-intersection (default-value hook)
                                 '(org-block-todo-from-children-or-siblings-or-parent
                                   org-block-todo-from-checkboxes))))))

;;;; What undo does not put back

(defun org-mcp--guard-marker (marker)
  "Have MARKER go back to its text if the transaction is undone."
  (let ((shadow (copy-marker marker)))
    (org-mcp--on-keep (lambda () (set-marker shadow nil)))
    (org-mcp--on-undo (lambda ()
                        (set-marker marker (marker-position shadow) (marker-buffer shadow))
                        (set-marker shadow nil)))))

(defconst org-mcp--clock-variables
  '( frame-title-format global-mode-string org-clock-current-task org-clock-effort
     org-clock-has-been-used org-clock-heading org-clock-history org-clock-idle-timer
     org-clock-mode-line-timer org-clock-notification-was-shown org-clock-out-time
     org-clock-start-time org-clock-task-overrun org-clock-total-time
     org-frame-title-format-backup org-mode-line-string)
  "The variables that clocking in and out sets.")

(defun org-mcp--clock-timers ()
  "Return the timers of Org's clock."
  (remq nil (list org-clock-mode-line-timer org-clock-idle-timer)))

(defun org-mcp--guard-clock ()
  "Have Org's clock be as it is now if the transaction is undone."
  (let ((values (mapcar (lambda (symbol)
                          (let ((value (default-value symbol)))
                            (cons symbol (if (proper-list-p value) (copy-sequence value) value))))
                        (seq-filter #'boundp org-mcp--clock-variables))))
    (mapc #'org-mcp--guard-marker
          (cl-list* org-clock-marker org-clock-hd-marker org-clock-interrupted-task org-clock-history))
    (org-mcp--on-undo
     (let ((active (seq-intersection (org-mcp--clock-timers) timer-list #'eq)))
       (lambda ()
         (mapc #'cancel-timer (org-mcp--clock-timers))
         (pcase-dolist (`(,symbol . ,value) values)
           (set-default symbol value))
         (mapc #'timer-activate active))))))

(defun org-mcp--drop-lost-clock ()
  "Stop Org's clock if it is no longer on an open CLOCK line."
  (when (and (org-clocking-p)
             (not (org-with-point-at org-clock-marker
                    (org-match-line (concat org-clock-line-re "[^]\n]*\\][ \t]*$")))))
    (move-marker org-clock-marker nil)
    (move-marker org-clock-hd-marker nil)
    (mapc #'cancel-timer (org-mcp--clock-timers))
    ;; With no clock running, this only clears the mode line.
    (org-clock-out nil t)))

;;;; Buffers

(defun org-mcp--fold-spec-p (spec)
  "Return non-nil if SPEC, from `buffer-invisibility-spec', hides whole lines."
  (memq (or (car-safe spec) spec)
        '(outline org-fold-outline org-hide-block org-fold-block org-hide-drawer org-fold-drawer)))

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

(defvar-local org-mcp--prepared nil
  "Non-nil while this buffer is ready for the running command.")

(defun org-mcp--prepare (file &optional terms)
  "Enlist FILE on TERMS, make it ready for the running command; return its buffer."
  (with-current-buffer (org-mcp--enlist file terms)
    (unless (derived-mode-p 'org-mode)
      (org-mcp--fail "INVALID_ARGUMENT" "Org's commands need a file that is in Org mode"))
    (widen)
    (unless org-mcp--prepared
      (org-mcp--set-for-now 'org-mcp--prepared t)
      (when (org-mcp--follow-settings)
        (let ((buffer (current-buffer)))
          (org-mcp--on-undo (lambda ()
                              (when (buffer-live-p buffer)
                                (with-current-buffer buffer (org-mcp--follow-settings)))))))
      (dolist (hook '(before-change-functions after-change-functions))
        (add-hook hook #'org-mcp--watch-settings nil t)
        (org-mcp--defer (lambda () (remove-hook hook #'org-mcp--watch-settings t))))
      (when (org-mcp--dry-run-p)
        (org-mcp--silence-hooks))
      ;; Folded text has no columns, so tags in it would be aligned wrongly.
      (when (consp buffer-invisibility-spec)
        (org-mcp--set-for-now 'buffer-invisibility-spec
                              (seq-remove #'org-mcp--fold-spec-p buffer-invisibility-spec)))
      (org-mcp--keep-file-end))
    (current-buffer)))

(defun org-mcp--prepare-unnamed (file terms what &rest suggestions)
  "Call `org-mcp--prepare' on FILE and TERMS, for a file that no caller named.
If it may not be written, fail with WHAT for its name, and SUGGESTIONS."
  (condition-case failure
      (org-mcp--prepare file terms)
    (org-mcp-error
     (if (member (nth 2 failure) '("FILE_NOT_ALLOWED" "ENCRYPTED"))
         (apply #'org-mcp--fail (nth 2 failure) (concat what " is not an allowed file") suggestions)
       (signal (car failure) (cdr failure))))))

(defun org-mcp--enlisted-buffer (file)
  "Return the enlisted buffer of FILE, which may be any of its names, or nil."
  (let ((file-name-handler-alist nil))
    (cdr (assoc (file-truename file) org-mcp--enlisted))))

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
  ;; Past the first star, text that is put before the headline stays before it.
  (move-marker org-mcp--subject (1+ position) (or (buffer-base-buffer) (current-buffer))))

(defun org-mcp--whereabouts ()
  "Write any pending log line; return the :file and :position of the subject."
  (org-mcp--flush-log)
  (list :file (org-mcp--true-name (marker-buffer org-mcp--subject))
        :position (marker-position org-mcp--subject)))

(defun org-mcp--unattended (body)
  "Call BODY with Org kept from saving, from the ID table and from the folds."
  (cl-letf* ((save (symbol-function 'basic-save-buffer))
             ((symbol-function 'basic-save-buffer)
              (lambda (&rest arguments)
                (unless (or (org-mcp--dry-run-p)
                            (rassq (or (buffer-base-buffer) (current-buffer)) org-mcp--enlisted))
                  (apply save arguments))))
             ;; Many users have `org-save-all-org-buffers' follow a refile.
             ((symbol-function 'save-some-buffers) #'ignore)
             (visit (symbol-function 'find-file-noselect))
             ((symbol-function 'find-file-noselect)
              (lambda (file &rest options)
                (or (org-mcp--enlisted-buffer file) (apply visit file options))))
             (add-location (symbol-function 'org-id-add-location))
             ((symbol-function 'org-id-add-location)
              (lambda (id file) (org-mcp--on-keep (lambda () (funcall add-location id file)))))
             (save-markers (symbol-function 'org-save-markers-in-region))
             ((symbol-function 'org-save-markers-in-region)
              (lambda (start end)
                (funcall save-markers start end)
                (dolist (moving org-markers-to-move)
                  (org-mcp--guard-marker (car moving)))
                (org-check-and-save-marker org-mcp--subject start end)))
             ((symbol-function 'org-invisible-p) #'ignore)
             (back (symbol-function 'org-back-to-heading))
             ((symbol-function 'org-back-to-heading) (lambda (&optional _) (funcall back t)))
             ((symbol-function 'org-decrypt-entry)
              (lambda () (org-mcp--fail "ENCRYPTED" "That would reach an entry which org-crypt protects")))
             ((default-value 'post-command-hook) (default-value 'post-command-hook)))
    (funcall body)))

(defun org-mcp--run-command (file position body)
  "Call BODY, an Org command, at POSITION in FILE, and return its value.
Without a FILE, BODY must call `org-mcp--prepare' itself."
  (let ((org-mcp--subject (make-marker))
        (org-mcp--cleanups nil)
        ;; The user may be in the middle of writing a note of their own.
        (org-log-note-marker (make-marker))
        (org-log-note-return-to (make-marker))
        (org-log-setup nil)
        (org-note-abort nil)
        (org-markers-to-move nil)
        (org-subtree-clip nil)
        (org-subtree-clip-folded nil)
        (org-bookmark-names-plist nil)
        (org-clock-auto-clock-resolution nil)
        (org-clock-leftover-time nil)
        (org-read-date-force-compatible-dates nil)
        (current-prefix-arg nil))
    (cl-progv '( org-log-note-purpose org-log-note-state org-log-note-previous-state
                 org-log-note-how org-log-note-extra org-log-note-effective-time
                 org-log-note-this-command org-log-note-recursion-depth
                 org-log-note-window-configuration org-log-post-message)
        (make-list 10 nil)
      (org-mcp--guard-clock)
      (unwind-protect
          (condition-case failure
              (org-mcp--unattended
               (lambda ()
                 (with-current-buffer (if file (org-mcp--prepare file) (current-buffer))
                   (when file
                     (goto-char position)
                     (org-mcp--follow position))
                   (prog1 (funcall body)
                     (org-mcp--flush-log)))))
            ((org-mcp-error inhibited-interaction) (signal (car failure) (cdr failure)))
            (error (org-mcp--fail (if (eq (car failure) 'user-error) "INVALID_ARGUMENT" "WRITE_FAILED")
                                  (concat "Org, or a hook of the user's, stopped the command: "
                                          (aref (org-mcp--explain failure) 0)))))
        (mapc #'funcall org-mcp--cleanups)
        (dolist (marker (list org-mcp--subject org-log-note-marker org-log-note-return-to))
          (set-marker marker nil))))))

(defmacro org-mcp--at (file position &rest body)
  "Run BODY, an Org command, at POSITION in FILE, which it enlists."
  (declare (indent 2) (debug t))
  `(org-mcp--run-command ,file ,position (lambda () ,@body)))

(provide 'org-mcp-command)
;;; org-mcp-command.el ends here

;;; org-mcp-request.el --- Running a request, and calling the module -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; While a request runs, nothing can prompt or reach the network, and
;; the timers that were waiting go on waiting.

;;; Code:

(require 'org-mcp-buffers)
(require 'org-mcp-code)
(require 'org-mcp-crypt)
(require 'org-mcp-loader)
(require 'org-mcp-overrides)
(require 'org-mcp-rules)

(declare-function org-mcp-module-begin "ext:org-mcp-module")
(defvar org-inlinetask-min-level)
(defvar org-mcp--handlers)
(defvar org-mcp-allowed-files)
(defvar org-mcp-attachments)
(defvar org-mcp-confirm)
(defvar org-mcp-create-ids)
(defvar org-mcp-hidden)
(defvar org-mcp-model)
(defvar org-mcp-protected)
(defvar org-mcp-read-only)
(defvar org-mcp-watch-files)

;;;; What the module is told

(defun org-mcp--tag-groups (alist)
  "Return the groups in the tag ALIST, each a vector of its tag and its members."
  (vconcat (mapcar (lambda (group) (vconcat (seq-filter #'stringp group)))
                   (org-tag-alist-to-groups (seq-filter #'consp alist)))))

(defun org-mcp--tag-names (alist)
  "Return a vector of the tags in ALIST, which may also have bare strings."
  (vconcat (seq-filter #'stringp (mapcar (lambda (entry) (or (car-safe entry) entry)) alist))))

(defun org-mcp--settings ()
  "Return the settings that decide what is read, and how."
  (let ((keywords (default-value 'org-todo-keywords))
        (file-name-handler-alist nil))
    (list :home (org-mcp--module-name (expand-file-name "~"))
          :allowed-files (mapcar (lambda (file) (org-mcp--module-name (expand-file-name file org-directory)))
                                 (ensure-list org-mcp-allowed-files))
          :hidden (org-mcp--rule-items org-mcp-hidden)
          :watch-files (and org-mcp-watch-files t)
          :org (list :todo-sequences
                     (vconcat (if (stringp (car keywords))
                                  (list keywords)
                                (mapcar (lambda (sequence) (vconcat (cdr sequence))) keywords)))
                     :inline-task-level (and (featurep 'org-inlinetask) org-inlinetask-min-level)
                     ;; The module follows no abbreviation that calls a function.
                     :link-abbreviations
                     (vconcat (mapcar (pcase-lambda (`(,key . ,replacement))
                                        (vector (format "%s" key) (if (stringp replacement) replacement "%(")))
                                      org-link-abbrev-alist)))
          :attach-directory (or (bound-and-true-p org-attach-id-dir) "data/")
          :journal-directory (when-let* ((directory (bound-and-true-p org-journal-dir)))
                               (org-mcp--module-name (expand-file-name directory)))
          :crypt-matcher (org-mcp--crypt-matcher)
          :tag-groups (list :enabled (and org-group-tags t)
                            :global (org-mcp--tag-groups org-tag-alist)
                            :persistent (org-mcp--tag-groups org-tag-persistent-alist)
                            :global-tags (org-mcp--tag-names org-tag-alist)
                            :persistent-tags (org-mcp--tag-names org-tag-persistent-alist))
          :code (org-mcp--code-settings)
          :model (and org-mcp-model
                      (list :folder (org-mcp--module-name (expand-file-name org-mcp-model "~"))
                            :program (org-mcp--module-name (org-mcp--embedder)))))))

(defun org-mcp--context ()
  "Return the state of Emacs in which the module begins a request."
  (setq org-mcp--context-sent t)
  (list :settings (org-mcp--settings)
        :unsaved-buffers (org-mcp--unsaved-buffers)
        :tools (mapcar #'car org-mcp--handlers)
        :read-only (and org-mcp-read-only t)
        :create-ids (and org-mcp-create-ids t)
        :protected (org-mcp--rule-items org-mcp-protected)
        :confirm (and (not (eq org-mcp-confirm t)) (org-mcp--rule-items org-mcp-confirm))
        :confirm-all (eq org-mcp-confirm t)
        :attachments (org-mcp--rule-items org-mcp-attachments)))

;;;; Running a request

(defvar org-mcp--in-request nil
  "Non-nil while a request is being served.")

(defvar org-mcp--progress-function #'ignore
  "The function that passes on how far a request is, given that as JSON.")

(defun org-mcp--report-progress (json)
  "Tell the client how far its request is, in JSON.  Fail if it has cancelled."
  (ignore (funcall org-mcp--progress-function json)))

(defun org-mcp--refuse-prompt (&rest _)
  "Stand in for a function that would wait for the user."
  (signal 'inhibited-interaction nil))

(defun org-mcp--refuse-lock (file owner)
  "Fail because FILE is locked by OWNER."
  (org-mcp--fail "FILE_LOCKED"
                 (format "%s has unsaved changes in another Emacs: %s" file owner)
                 "Ask the user to save it there, then try again"))

(defun org-mcp--postponing-timers (body)
  "Call BODY, and run no timer meanwhile that was waiting before it.
A timer that BODY starts does run, since a hook may be waiting for it."
  (let ((waiting (append timer-list timer-idle-list nil))
        postponed)
    (unwind-protect
        (org-mcp--overriding
            ((timer-event-handler (lambda (run timer &rest _)
                                    (if (memq timer waiting) (push timer postponed) (funcall run timer)))))
          (funcall body))
      ;; Emacs marked each as triggered, and would never run it while it is so marked.
      (dolist (timer postponed)
        (setf (timer--triggered timer) nil)))))

(defun org-mcp--gc-threshold ()
  "Return the value for `gc-cons-threshold' during our work.
With Emacs's default, long work spends most of its time collecting garbage."
  (max gc-cons-threshold (* 32 1024 1024)))

(defun org-mcp--as-request (body)
  "Call BODY as one request, unless it is part of one already.
Quitting waits, except in the functions that the module calls."
  (if org-mcp--in-request
      (funcall body)
    (org-mcp--load-module)
    (let ((org-mcp--in-request t)
          (org-mcp--context-sent nil)
          (inhibit-quit t)
          (inhibit-interaction t)
          (inhibit-message t)
          (use-dialog-box nil)
          (debug-on-error nil)
          (debug-on-quit nil)
          (gc-cons-threshold (org-mcp--gc-threshold))
          ;; A command that is waiting at a prompt may have bound these.
          (case-fold-search t)
          (coding-system-for-read nil)
          (coding-system-for-write nil)
          (inhibit-modification-hooks nil)
          (throw-on-input nil))
      (org-mcp--overriding
          ((read-key #'org-mcp--refuse-prompt)
           (read-key-sequence #'org-mcp--refuse-prompt)
           (read-key-sequence-vector #'org-mcp--refuse-prompt)
           (recursive-edit #'org-mcp--refuse-prompt)
           (read-multiple-choice #'org-mcp--refuse-prompt)
           (read-char-choice #'org-mcp--refuse-prompt)
           (read-passwd #'org-mcp--refuse-prompt)
           (y-or-n-p #'org-mcp--refuse-prompt)
           (sit-for #'always)
           (ask-user-about-lock (lambda (_ file owner &rest _) (org-mcp--refuse-lock file owner)))
           (userlock--ask-user-about-supersession-threat #'ignore)
           (recentf-track-opened-file #'ignore)
           (org-file-contents (lambda (read file &rest options)
                                (if (and (not (org-url-p file))
                                         (ignore-error file-error (file-regular-p file))
                                         (not (org-mcp--skip-setup-file-p file)))
                                    (apply read file options)
                                  "")))
           (org-collect-keywords (lambda (collect &rest arguments)
                                   (let ((file-name-handler-alist nil)
                                         (org-mcp--collecting-settings t))
                                     (apply collect arguments)))))
        (save-match-data
          ;; The user's current buffer may have values of its own for any setting.
          (with-temp-buffer
            (org-mcp--postponing-timers (lambda () (org-mcp--checking-templates body)))))))))

(defun org-mcp--call-module (function &rest arguments)
  "Apply FUNCTION, one of the module's, to ARGUMENTS as part of a request."
  (org-mcp--as-request
   (lambda ()
     (unless org-mcp--context-sent
       (org-mcp-module-begin (org-mcp--context)))
     (let ((inhibit-quit t))
       (apply function arguments)))))

(defmacro org-mcp--without-ui-changes (&rest body)
  "Run BODY, Org's code or the user's, leaving their windows and rings alone."
  (declare (indent 0) (debug t))
  `(let ((kill-ring nil)
         (kill-ring-yank-pointer nil)
         (interprogram-cut-function nil)
         (interprogram-paste-function nil)
         (global-mark-ring nil)
         (deactivate-mark nil)
         (this-command nil)
         (last-command nil))
     (save-window-excursion ,@body)))

(provide 'org-mcp-request)
;;; org-mcp-request.el ends here

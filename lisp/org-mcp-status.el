;;; org-mcp-status.el --- Showing what the server is doing -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; This file shows the lighter in the mode line, and a message for each
;; change.  It also makes the report that org-mcp doctor asks for.

;;; Code:

(require 'json)
(require 'org-mcp-server)

(declare-function org-mcp-module-attachment-coverage "ext:org-mcp-module")
(declare-function org-mcp-module-rule-coverage "ext:org-mcp-module")
(declare-function org-mcp-module-version "ext:org-mcp-module")
(defvar org-mcp-announce-changes)
(defvar org-mcp-attachments)
(defvar org-mcp-confirm)
(defvar org-mcp-hidden)
(defvar org-mcp-protected)
(defvar org-mcp-read-only)

(defconst org-mcp--mode-line '(org-mcp--clients org-mcp-lighter)
  "The entry in `mode-line-misc-info'.")

(defun org-mcp--update-mode-lines ()
  "Have the lighter redrawn in every window."
  (force-mode-line-update t))

(defun org-mcp--first-few (names)
  "Return the first few of NAMES, and the number of the others, as a phrase."
  (concat (string-join (seq-take names 3) ", ")
          (and (nthcdr 3 names) (format " and %d more" (- (length names) 3)))))

(defun org-mcp--announce (tool files)
  "Say in the echo area that TOOL has changed FILES."
  (when org-mcp-announce-changes
    (let ((inhibit-message nil)
          (unsaved (seq-some (lambda (file) (org-mcp--file-buffers file t)) files)))
      (message "org-mcp: %s changed %s%s" tool
               (org-mcp--first-few (mapcar #'file-name-nondirectory files))
               (if unsaved " (not saved)" "")))))

(defun org-mcp--show-status ()
  "Start to show the lighter and the echo-area lines."
  ;; It goes first, because Org's clock leaves no space after itself.
  (add-to-list 'mode-line-misc-info org-mcp--mode-line)
  (add-hook 'org-mcp-clients-changed-hook #'org-mcp--update-mode-lines)
  (add-hook 'org-mcp-after-change-functions #'org-mcp--announce))

(defun org-mcp--hide-status ()
  "Undo `org-mcp--show-status'."
  (setq mode-line-misc-info (remove org-mcp--mode-line mode-line-misc-info))
  (remove-hook 'org-mcp-clients-changed-hook #'org-mcp--update-mode-lines)
  (remove-hook 'org-mcp-after-change-functions #'org-mcp--announce)
  (org-mcp--update-mode-lines))

(defun org-mcp--rule-coverage ()
  "Return a vector of what each of the user's rules matches, for `json-encode'."
  (let ((hidden (org-mcp--rule-items org-mcp-hidden)))
    (vconcat
     (mapcar (lambda (rule)
               (cl-loop for (key value) on rule by #'cddr
                        when value
                        collect (cons (string-replace "-" "_" (substring (symbol-name key) 1))
                                      (if (consp value) (vconcat value) value))))
             (append (and (or org-mcp-hidden org-mcp-protected org-mcp-confirm)
                          (let ((org-mcp-hidden nil))
                            (org-mcp--call-module #'org-mcp-module-rule-coverage hidden)))
                     ;; This fails if a hidden glob is malformed, which the list above says.
                     (and org-mcp-attachments
                          (ignore-error org-mcp-error
                            (org-mcp--call-module #'org-mcp-module-attachment-coverage))))))))

(defun org-mcp--status ()
  "Return the versions, the model and what is allowed, as a unibyte line of JSON.
Lisp encodes it, so that it works even if the module is of another version."
  (let ((json-encoding-pretty-print nil)
        (json-false :json-false)
        ;; A bad rule must not keep the rest from being reported.
        (settings (let ((org-mcp-hidden nil)) (org-mcp--settings))))
    (encode-coding-string
     (json-encode (cl-list* :emacs emacs-version
                            :org (org-version)
                            :lisp org-mcp-version
                            :module (org-mcp-module-version)
                            :read_only (if org-mcp-read-only t :json-false)
                            :watch_files (if (plist-get settings :watch-files) t :json-false)
                            :model (plist-get settings :model)
                            :allowed_files (vconcat (plist-get settings :allowed-files))
                            :confirm_all (if (eq org-mcp-confirm t) t :json-false)
                            (condition-case failure
                                (list :rules (org-mcp--rule-coverage))
                              (error (list :rules_error (aref (org-mcp--explain failure) 0))))))
     'utf-8-unix)))

(provide 'org-mcp-status)
;;; org-mcp-status.el ends here

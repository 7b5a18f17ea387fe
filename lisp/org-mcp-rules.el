;;; org-mcp-rules.el --- The user's rules on what clients may read and change -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The module applies the rules.  This file sends them there, and keeps
;; Org from reading hidden text for a client, in a setup file or a template.

;;; Code:

(require 'org-capture)
(require 'org-mcp-core)
(require 'org-mcp-overrides)
(require 'org-mcp-settings)

(declare-function org-mcp-module-hides-p "ext:org-mcp-module")
(declare-function org-mcp-module-holds-closed-text-p "ext:org-mcp-module")
(defvar org-mcp-hidden)

(defun org-mcp--rule-items (value)
  "Return the items in VALUE, that of an option, as a vector of strings."
  (vconcat (mapcar (lambda (item)
                     (unless (org-string-nw-p item)
                       (org-mcp--fail "NOT_CONFIGURED" "One of the user's rules is not a string, or is empty"
                                      "Ask the user to check org-mcp-hidden, -protected, -confirm and -attachments"))
                     (org-mcp--module-name item))
                   (ensure-list value))))

;;;; Hidden setup files

(defvar org-mcp--for-client nil
  "Non-nil while Org works on copies whose results a client will see.
It becomes `skipped' once a hidden setup file has been left out.")

(defvar org-mcp--collecting-settings nil
  "Non-nil while Org reads a buffer's settings, and so its setup files.")

(defun org-mcp--skip-setup-file-p (file)
  "Return non-nil if FILE is a hidden setup file that Org must not read now."
  (and org-mcp--for-client org-mcp--collecting-settings org-mcp-hidden
       (org-mcp-module-hides-p (org-mcp--module-name (expand-file-name file)))
       (setq org-mcp--for-client 'skipped)))

(defun org-mcp--reread-settings (for-client)
  "Have Org read the buffer's settings again, with FOR-CLIENT in force.
See `org-mcp--for-client'."
  (let ((org-mcp--for-client for-client)
        (lines (cl-shiftf org-mcp--setting-lines 'unread)))
    (org-mcp--follow-settings nil '(("ARCHIVE") ("LINK") ("CATEGORY") ("PRIORITIES")))
    (setq org-mcp--setting-lines lines)))

(defun org-mcp--forget-hidden-settings ()
  "Drop the current buffer's settings from hidden setup files, if it has any.
Then return a function that brings them back."
  (when (and org-mcp-hidden
             (derived-mode-p 'org-mode)
             (let ((org-mcp--for-client t))
               (org-collect-keywords '("FILETAGS"))
               (eq org-mcp--for-client 'skipped)))
    (org-mcp--reread-settings t)
    (lambda () (org-mcp--reread-settings nil))))

;;;; Capture templates

(defun org-mcp--closed-template-p (template)
  "Return non-nil if TEMPLATE would bring in hidden or encrypted text.
It is a string or (file NAME), as in `org-capture-templates'."
  (let (seen)
    (cl-labels ((closed-file-p (file)
                  (unless (or (member file seen) (file-remote-p file))
                    (push file seen)
                    (or (org-mcp-module-holds-closed-text-p (org-mcp--module-name file))
                        (closed-text-p (org-file-contents file)))))
                ;; Org expands %[FILE] in the text of an inserted file too.
                (closed-text-p (text)
                  (seq-some (lambda (line)
                              (and (string-match "%\\[\\(.+\\)\\]" line)
                                   (closed-file-p (expand-file-name (match-string 1 line)))))
                            (split-string text "\n"))))
      (pcase template
        (`(file ,name) (closed-file-p (expand-file-name name org-directory)))
        ((pred stringp) (closed-text-p template))))))

(defun org-mcp--check-template (template)
  "Fail if TEMPLATE would bring in hidden or encrypted text."
  (when (org-mcp--closed-template-p template)
    (org-mcp--fail "FILE_NOT_ALLOWED" "This template reads a file that has hidden or encrypted text"
                   "Ask the user to use it in Emacs")))

(defun org-mcp--checking-templates (body)
  "Call BODY, and check the template of each capture in it before that is used."
  (org-mcp--overriding
      ((org-capture-get-template (lambda (get &rest arguments)
                                   (org-mcp--check-template (org-capture-get :template))
                                   (apply get arguments)))
       (org-capture-fill-template (lambda (fill &rest arguments)
                                    (org-mcp--check-template (or (car arguments) (org-capture-get :template)))
                                    (apply fill arguments))))
    (funcall body)))

(provide 'org-mcp-rules)
;;; org-mcp-rules.el ends here

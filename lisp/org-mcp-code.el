;;; org-mcp-code.el --- The settings of the rule against planting code -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The module refuses a write that would give Emacs new Lisp to evaluate.
;; A capture template can hold any Lisp, so the module must know which
;; files templates are read from.

;;; Code:

(require 'org-mcp-core)

(defvar org-mcp-allow-code)

(defconst org-mcp--template-variables
  '(org-capture-templates org-roam-capture-templates org-roam-capture-ref-templates
                          org-roam-dailies-capture-templates)
  "The variables that hold capture templates, once their packages are loaded.")

(defun org-mcp--template-files (template)
  "Return the names of the files that the capture TEMPLATE is read from."
  (pcase template
    (`(file ,(and (pred stringp) file)) (list file))
    ((pred stringp)
     ;; Org inserts a %[file] before it looks for Lisp.
     (let ((start 0) files)
       (while (string-match "%\\[\\(.+\\)\\]" template start)
         (push (match-string 1 template) files)
         (setq start (match-end 0)))
       files))))

(defun org-mcp--code-settings ()
  "Return the part of the settings snapshot that concerns code in notes."
  (let (files)
    (dolist (variable org-mcp--template-variables)
      (dolist (entry (and (boundp variable) (symbol-value variable)))
        (dolist (file (org-mcp--template-files (and (proper-list-p entry) (nth 4 entry))))
          (push (org-mcp--module-name (expand-file-name file org-directory)) files))))
    (list :allow-code (and org-mcp-allow-code t) :template-files (vconcat files))))

(provide 'org-mcp-code)
;;; org-mcp-code.el ends here

;;; org-mcp-tasks.el --- Org's task commands, run for a client -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; This file loads the commands behind the task tools.  It also tells the
;; module the user's settings for TODO keywords and tags.

;;; Code:

(require 'org-mcp-capture)
(require 'org-mcp-clock)
(require 'org-mcp-daily)
(require 'org-mcp-headline)
(require 'org-mcp-move)
(require 'org-mcp-state)

(defun org-mcp--todo-sequences ()
  "Return the :type and :keywords of each sequence in `org-todo-keywords'."
  (let ((keywords (default-value 'org-todo-keywords)))
    (vconcat (mapcar (lambda (sequence) (list :type (car sequence) :keywords (vconcat (cdr sequence))))
                     (if (stringp (car keywords))
                         (list (cons org-todo-interpretation keywords))
                       keywords)))))

(defun org-mcp--tag-settings (lines)
  "Return a list of each tag option's name and printed value.
LINES are the values of a file's #+tags lines.  If there are any, they
are used in place of `org-tag-alist'."
  (let ((print-length nil) (print-level nil))
    (mapcar (lambda (option)
              (list option
                    (prin1-to-string (if (and lines (eq option 'org-tag-alist))
                                         (org-tag-string-to-alist (string-join lines "\n"))
                                       (default-value option)))))
            '( org-tag-alist org-tag-persistent-alist org-use-tag-inheritance
               org-tags-exclude-from-inheritance))))

(provide 'org-mcp-tasks)
;;; org-mcp-tasks.el ends here

;;; org-mcp-search.el --- What only Org can tell a search -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The settings and answers that the module's searches need from Org.
;; They are asked for with each request, so a change holds at once.

;;; Code:

(require 'org-mcp-agenda)
(require 'org-mcp-agenda-blocks)

(defun org-mcp--today ()
  "Return Org's today as a day number, and the time now."
  (list :day (org-today) :now (format-time-string "%Y-%m-%dT%H:%M:%S%:z" (current-time))))

(defun org-mcp--inheritance (keys)
  "Return a vector of the settings for tags, and the inherited among property KEYS."
  (with-temp-buffer
    (vector
     (list :inherit-all (eq org-use-tag-inheritance t)
           :inherit-listed (and (listp org-use-tag-inheritance) org-use-tag-inheritance)
           :inherit-matching (and (stringp org-use-tag-inheritance) org-use-tag-inheritance)
           :inherit-never org-tags-exclude-from-inheritance
           :archive-tag org-archive-tag
           :default-priority (org-mcp--default-priority))
     (vconcat (seq-filter #'org-property-inherit-p keys)))))

(defun org-mcp--stuck-definition ()
  "Return the parts of `org-stuck-projects' by name."
  (pcase-let ((`(,projects ,keywords ,tags ,pattern) org-stuck-projects))
    (list :projects projects :keywords keywords :tags tags :pattern (org-string-nw-p pattern))))

(provide 'org-mcp-search)
;;; org-mcp-search.el ends here

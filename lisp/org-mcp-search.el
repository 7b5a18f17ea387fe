;;; org-mcp-search.el --- Org's settings for the module's searches -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; A search needs Org's idea of today, its rules for inheritance and its
;; definition of a stuck project.  The module asks for them in each
;; request, so a new value takes effect at once.

;;; Code:

(require 'org-mcp-agenda)
(require 'org-mcp-agenda-blocks)

(defun org-mcp--today ()
  "Return a plist of Org's current :day, as a day number, and the time :now."
  (list :day (org-today) :now (format-time-string "%Y-%m-%dT%H:%M:%S%:z" (current-time))))

(defun org-mcp--inheritance (keys)
  "Return the vector [SETTINGS INHERITED] for a query on the property KEYS.
SETTINGS is a plist of Org's settings for tags and priorities.
INHERITED is a vector of those KEYS that Org inherits."
  (with-temp-buffer
    (vector
     (list :inherit-all (eq org-use-tag-inheritance t)
           :inherit-listed (and (listp org-use-tag-inheritance) org-use-tag-inheritance)
           :inherit-matching (and (stringp org-use-tag-inheritance) org-use-tag-inheritance)
           :inherit-never org-tags-exclude-from-inheritance
           :archive-tag org-archive-tag
           :default-priority (org-mcp--priority-text 'org-priority-default))
     (vconcat (seq-filter #'org-property-inherit-p keys)))))

(defun org-mcp--stuck-definition ()
  "Return `org-stuck-projects' as a plist."
  (pcase-let ((`(,projects ,keywords ,tags ,pattern) org-stuck-projects))
    (list :projects projects :keywords keywords :tags tags :pattern (org-string-nw-p pattern))))

(provide 'org-mcp-search)
;;; org-mcp-search.el ends here

;;; journal-model.el --- A model of org-journal 2.2 -*- lexical-binding: t; -*-

;;; Commentary:

;; Debian has no org-journal.  This has the options and functions that
;; org-mcp uses, and the habits that matter to it: it asks before making
;; its folder, visits in another window, and changes the day before.

;;; Code:

(require 'org)

(defvar org-journal-carryover-items "TODO=\"TODO\"")
(defvar org-journal-created-property-timestamp-format "%Y%m%d")
(defvar org-journal-date-format "%A, %x")
(defvar org-journal-date-prefix "* ")
(defvar org-journal-dir "~/Documents/journal/")
(defvar org-journal-file-type 'daily)

(defun org-journal--get-entry-path (&optional time)
  "Return the file for TIME.  Only daily and monthly files are modelled."
  (expand-file-name (format-time-string (if (eq org-journal-file-type 'daily) "%Y%m%d" "%Y%m01") time)
                    org-journal-dir))

(defun org-journal-new-entry (prefix &optional time)
  "Visit the day of TIME, and begin an entry unless PREFIX."
  (unless (file-exists-p org-journal-dir)
    (unless (yes-or-no-p "Journal directory doesn't exist.  Create it? ")
      (user-error "No journal directory"))
    (make-directory org-journal-dir t))
  (find-file-other-window (org-journal--get-entry-path time))
  (unless (derived-mode-p 'org-mode)
    (org-mode))
  (goto-char (point-min))
  (let ((heading (format-time-string (concat org-journal-date-prefix org-journal-date-format) time)))
    (unless (search-forward heading nil 'end)
      (insert heading)
      (unless (eq org-journal-file-type 'daily)
        (org-set-property "CREATED" (format-time-string org-journal-created-property-timestamp-format time)))))
  (when (and org-journal-carryover-items (not time))
    (dolist (earlier (remove buffer-file-name (directory-files org-journal-dir t "[0-9]\\'")))
      (write-region "" nil earlier)))
  (org-end-of-subtree)
  (unless prefix
    (insert "\n** " (if time "" (format-time-string "%R ")))))

(provide 'org-journal)
;;; journal-model.el ends here

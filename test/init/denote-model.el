;;; denote-model.el --- A model of Denote 4 and its journal -*- lexical-binding: t; -*-

;;; Commentary:

;; Debian has no Denote journal.  This has the options and commands that
;; org-mcp uses, and the habits that matter to it: it makes its folders
;; on sight, saves a new entry, and asks which of several entries to visit.

;;; Code:

(require 'subr-x)

(defvar denote-after-new-note-hook nil)
(defvar denote-directory "~/Documents/notes/")
(defvar denote-file-type 'org)
(defvar denote-journal-directory (expand-file-name "journal" denote-directory))
(defvar denote-templates nil)

(defun denote (title keywords &optional _type _directory date template)
  "Visit a new note with TITLE and KEYWORDS for DATE, and insert TEMPLATE."
  (make-directory denote-directory t)
  (let ((id (format-time-string "%Y%m%dT%H%M%S" (date-to-time date)))
        (org (eq denote-file-type 'org)))
    (find-file (expand-file-name (concat id "--" (downcase (string-join (split-string title "\\W" t) "-"))
                                         (and keywords "__") (string-join keywords "_") (if org ".org" ".md"))
                                 denote-directory))
    (insert (if org
                (format "#+title:      %s\n#+identifier: %s\n\n" title id)
              (format "---\ntitle:      %S\nidentifier: %S\n---\n\n" title id))
            (or template ""))
    (run-hooks 'denote-after-new-note-hook)))

(defun denote-journal-new-or-existing-entry (date)
  "Visit the journal's entry for DATE, which is made if there is none."
  (make-directory denote-journal-directory t)
  (let* ((time (date-to-time date))
         (denote-directory denote-journal-directory)
         (files (directory-files-recursively denote-directory (format-time-string "\\`%Y%m%dT.*_journal" time))))
    (find-file (cond ((cdr files) (completing-read "Select journal entry: " files nil t))
                     ((car files))
                     (t (denote (format-time-string "%A %-e %B %Y" time) '("journal") nil nil date
                                (alist-get 'journal denote-templates))
                        (save-buffer)
                        buffer-file-name)))))

(provide 'denote)
(provide 'denote-journal)
;;; denote-model.el ends here

;;; rename-on-save.el --- A model of Denote's renaming on save -*- lexical-binding: t; -*-

;;; Commentary:

;; Denote's manual offers an `after-save-hook' that calls
;; `denote-rename-file-using-front-matter'.  When the title has changed, that
;; renames the file, makes the buffer visit the new name, and saves again.

;;; Code:

(require 'org)

(defun test-rename-after-title ()
  "Name the current buffer's file, IDENTIFIER--TITLE.org, after its title."
  (when-let* ((title (cadar (org-collect-keywords '("TITLE"))))
              (identifier (car (split-string (file-name-base buffer-file-name) "--")))
              (name (expand-file-name (format "%s--%s.org" identifier (downcase title)))))
    (unless (equal name buffer-file-name)
      (rename-file buffer-file-name name)
      (set-visited-file-name name nil t)
      (save-buffer))))

(add-hook 'after-save-hook #'test-rename-after-title)

;;; rename-on-save.el ends here

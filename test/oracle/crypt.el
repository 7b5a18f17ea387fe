;;; crypt.el --- Which entries org-crypt encrypts -*- lexical-binding: t; -*-

;;; Commentary:

;; org-crypt selects entries with a match string, so tag groups and
;; inheritance decide which entries a client must not see.

;;; Code:

(require 'org)
(require 'org-crypt)

(defun test-encrypted-titles (file)
  "Return the titles of org-crypt's entries in FILE, joined into one string."
  (with-current-buffer (find-file-noselect file)
    (apply #'concat (org-scan-tags (lambda () (org-get-heading t))
                                   (cdr (org-make-tags-matcher org-crypt-tag-matcher))
                                   nil))))

;;; crypt.el ends here

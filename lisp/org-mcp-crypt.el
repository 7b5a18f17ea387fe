;;; org-mcp-crypt.el --- Asking Org which entries org-crypt selects -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The module applies a matcher that is a plain tag by itself.  Any other
;; matcher is applied here, to a copy of the text.

;;; Code:

(require 'org-agenda)
(require 'org-mcp-buffers)
(require 'org-mcp-overrides)

(defun org-mcp--encrypted-positions (text file-tags tag-lines)
  "Return where the headlines selected by org-crypt's matcher begin in TEXT.
FILE-TAGS are the file's tags, and TAG-LINES the values of its
#+tags lines, both with those of its setup files."
  (with-temp-buffer
    (insert text)
    ;; The copy is not in the note's folder, so it would read the wrong setup files.
    (org-mcp--overriding ((org-file-contents (lambda (&rest _) "")))
      (org-mcp--reading-quietly
        (delay-mode-hooks (org-mode))))
    (setq-local org-file-tags file-tags)
    (setq-local org-tag-groups-alist
                (org-tag-alist-to-groups
                 (append org-tag-persistent-alist
                         (if tag-lines (org-tag-string-to-alist (string-join tag-lines "\n")) org-tag-alist))))
    (let ((org--matcher-tags-todo-only nil)
          (org-tag-groups-alist-for-agenda nil)
          (org-agenda-skip-function nil)
          (org-agenda-skip-function-global nil)
          (org-agenda-skip-archived-trees nil)
          (org-agenda-skip-comment-trees nil))
      (vconcat (org-scan-tags (lambda () (line-beginning-position))
                              (cdr (org-make-tags-matcher (org-mcp--crypt-matcher)))
                              nil)))))

(provide 'org-mcp-crypt)
;;; org-mcp-crypt.el ends here

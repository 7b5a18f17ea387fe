;;; org-mcp-test-manual.el --- Reading the manual, for the tests that follow it -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The manual's examples are named blocks, which tests take from the page itself.

;;; Code:

(require 'org-element)
(require 'org-mcp-loader)

(defconst org-mcp-test--root (expand-file-name "../" org-mcp--lisp-directory)
  "The checkout.")

(defun org-mcp-test--text (file)
  "Return the text of FILE, which is absolute or in the checkout."
  (with-temp-buffer
    (let ((coding-system-for-read 'utf-8))
      (insert-file-contents (expand-file-name file org-mcp-test--root)))
    (buffer-string)))

(defun org-mcp-test--elements (page types)
  "Return the elements of TYPES on the manual's PAGE."
  (with-temp-buffer
    (insert (org-mcp-test--text page))
    (org-mode)
    (org-element-map (org-element-parse-buffer) types #'identity)))

(defun org-mcp-test--blocks (page)
  "Return an alist of the names and texts of the blocks on PAGE."
  (mapcar (lambda (block) (cons (org-element-property :name block) (org-element-property :value block)))
          (org-mcp-test--elements page '(src-block example-block))))

(defun org-mcp-test--shell (script)
  "Run SCRIPT, which must succeed, and return its standard output."
  (let ((errors (make-temp-file "org-mcp-errors"))
        (coding-system-for-read 'utf-8)
        (coding-system-for-write 'utf-8))
    (unwind-protect
        (with-temp-buffer
          (unless (eql 0 (call-process "sh" nil (list t errors) nil "-ec" script))
            (error "%s failed:\n%s%s" script (buffer-string) (org-mcp-test--text errors)))
          (buffer-string))
      (delete-file errors))))

(provide 'org-mcp-test-manual)
;;; org-mcp-test-manual.el ends here

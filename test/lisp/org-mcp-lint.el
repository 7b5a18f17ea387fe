;;; org-mcp-lint.el --- Lint the project's Lisp -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The byte compiler with warnings as errors, checkdoc and package-lint,
;; over the files named on the command line.

;;; Code:

(require 'bytecomp)
(require 'checkdoc)
(require 'package)

(declare-function package-lint-buffer "ext:package-lint")
(defvar package-lint-main-file)

(defun org-mcp-lint--compile (file)
  "Return a list of the compiler's complaint about FILE, if it has one.
A fresh Emacs compiles it, so that a missing `require' shows."
  (with-temp-buffer
    (unless (zerop (call-process
                    (expand-file-name invocation-name invocation-directory) nil t nil
                    "-Q" "--batch" "-L" "lisp" "-L" "test/lisp" "--eval"
                    (prin1-to-string
                     '(setq load-prefer-newer t
                            byte-compile-error-on-warn t
                            byte-compile-dest-file-function
                            (lambda (_) (expand-file-name "~/lint.elc"))))
                    "-f" "batch-byte-compile" file))
      (list (buffer-string)))))

(defun org-mcp-lint--checkdoc (file)
  "Return checkdoc's complaints about FILE."
  (let* ((found nil)
         (checkdoc-autofix-flag 'never)
         (checkdoc-create-error-function
          (lambda (text start &rest _)
            (push (format "%s:%d: %s" file (line-number-at-pos start) text) found)
            nil)))
    (checkdoc-file file)
    (nreverse found)))

(defun org-mcp-lint--package (file)
  "Return package-lint's complaints about FILE."
  (let ((package-lint-main-file (expand-file-name "lisp/org-mcp.el")))
    (with-current-buffer (find-file-noselect file)
      (mapcan (pcase-lambda (`(,line ,_ ,_ ,text))
                ;; The project has no home page to name, and a package-lint
                ;; from before Emacs 28 takes that version for a mistake.
                (unless (string-match-p "Homepage or URL\\|uninstallable in all released" text)
                  (list (format "%s:%d: %s" file line text))))
              (package-lint-buffer)))))

(defun org-mcp-lint-batch ()
  "Lint the files on the command line, and exit with 1 if any has a fault."
  (add-to-list 'package-directory-list "/usr/share/emacs/site-lisp/elpa-src")
  (package-initialize)
  (unless (require 'package-lint nil t)
    (error "Install package-lint, or add its folder to EMACSLOADPATH"))
  (let ((faults (mapcan (lambda (file)
                          (append (org-mcp-lint--compile file)
                                  (org-mcp-lint--checkdoc file)
                                  (org-mcp-lint--package file)))
                        command-line-args-left)))
    (dolist (fault faults)
      (message "%s" fault))
    (kill-emacs (if faults 1 0))))

(provide 'org-mcp-lint)
;;; org-mcp-lint.el ends here

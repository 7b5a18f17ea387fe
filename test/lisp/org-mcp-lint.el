;;; org-mcp-lint.el --- Lint the project's Lisp -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; This runs the byte compiler with warnings as errors, checkdoc and
;; package-lint on the files named on the command line.  It also reports any
;; name that those files define twice.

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

(defun org-mcp-lint--clashes (files)
  "Return a complaint for each name with more than one definition in FILES.
Lisp has one name space, and the last file to be loaded wins in silence."
  (let ((homes (make-hash-table :test #'equal)) found)
    (dolist (file files)
      (dolist (form (with-temp-buffer
                      (insert-file-contents file)
                      (read (concat "(" (buffer-string) "\n)"))))
        (when-let* ((key (pcase form
                           (`(,(or 'defun 'cl-defun 'defsubst 'defmacro) ,name . ,_) (list name 'function))
                           (`(,(or 'defvar 'defvar-local 'defconst 'defcustom) ,name ,_ . ,_)
                            (list name 'variable)))))
          (when (gethash key homes)
            (push (format "%s: %s is also defined in %s" file (car key) (gethash key homes)) found))
          (puthash key file homes))))
    (nreverse found)))

(defun org-mcp-lint-batch ()
  "Lint the files on the command line, and exit with 1 if any has a fault."
  (add-to-list 'package-directory-list "/usr/share/emacs/site-lisp/elpa-src")
  (package-initialize)
  (unless (require 'package-lint nil t)
    (error "Install package-lint, or add its folder to EMACSLOADPATH"))
  (let ((faults (append (org-mcp-lint--clashes command-line-args-left)
                        (mapcan (lambda (file)
                                  (append (org-mcp-lint--compile file)
                                          (org-mcp-lint--checkdoc file)
                                          ;; Init files and oracles are not part of a package.
                                          (and (string-prefix-p "org-mcp" (file-name-nondirectory file))
                                               (org-mcp-lint--package file))))
                                command-line-args-left))))
    (dolist (fault faults)
      (message "%s" fault))
    (kill-emacs (if faults 1 0))))

(provide 'org-mcp-lint)
;;; org-mcp-lint.el ends here

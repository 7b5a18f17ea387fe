;;; packages.el --- Debian's Emacs packages, for the tests -*- lexical-binding: t; -*-

;;; Commentary:

;; Loading this puts the packages on the load path, and tells them to keep
;; their own files out of the notes.  They load from source unless
;; `test-packages-compile' has been run with this version of Emacs.

;;; Code:

(defvar native-comp-deferred-compilation)
(defvar native-comp-jit-compilation)
(defvar org-roam-db-location)
(defvar org-roam-directory)
(defvar undo-tree-history-directory-alist)

(defconst test-packages-sources
  (mapcan (lambda (name)
            (file-expand-wildcards (format "/usr/share/emacs/site-lisp/elpa-src/%s-[0-9]*" name)))
          '(dash emacsql emacsql-sqlite magit-section org-roam goto-chg queue undo-tree evil
                 ws-butler super-save markdown-mode))
  "The packages' folders.
Debian's Org is left out, so that Emacs's own is tested.")

(defconst test-packages-compiled
  (expand-file-name (format "../../target/elpa/%s/" emacs-version) (file-name-directory load-file-name))
  "Where this version of Emacs keeps what it has compiled of the packages.")

(setq load-path (append (list test-packages-compiled) test-packages-sources load-path))

;; Each test has a new home, so every Emacs would start the same native
;; compilations again.  Advice on a primitive needs a compiled trampoline
;; all the same, so those are kept where the next Emacs finds them.
(dolist (option '(native-comp-deferred-compilation native-comp-jit-compilation))
  (set option nil))
(when (boundp 'native-comp-eln-load-path)
  (push (expand-file-name "eln/" test-packages-compiled) native-comp-eln-load-path))

(setq org-roam-directory (expand-file-name "~/notes")
      ;; Some tests run several Emacsen in one home, which would lock each other out.
      org-roam-db-location (expand-file-name (format "~/org-roam-%d.db" (emacs-pid)))
      undo-tree-history-directory-alist `(("." . ,(expand-file-name "~/undo-tree"))))

;; EmacSQL 3.1 writes to its process as `utf-8-auto'.  Emacs 30 then puts a
;; byte order mark before its arguments and input, at which the process exits.
(advice-add 'start-process :around
            (lambda (start name &rest arguments)
              (let ((coding-system-for-write
                     (if (equal name "emacsql-sqlite") 'utf-8-unix coding-system-for-write)))
                (apply start name arguments))))

;; Org keeps its table of IDs there.
(make-directory user-emacs-directory t)

(defun test-packages-require (feature)
  "Load the package FEATURE.
Unlike a plain `require', this lets the linter compile an init file on a
machine that does not have the package."
  (require feature))

(defun test-packages-compile ()
  "Byte-compile each file of the packages that is newer than its byte code."
  (require 'bytecomp)
  (make-directory test-packages-compiled t)
  (let ((byte-compile-warnings nil)
        (byte-compile-dest-file-function
         (lambda (source) (concat test-packages-compiled (file-name-base source) ".elc"))))
    (dolist (folder test-packages-sources)
      (dolist (source (directory-files folder t "\\.el\\'"))
        ;; Emacs 28 warns of a compiled file that has no source beside it.
        (make-symbolic-link source test-packages-compiled t)
        (when (and (not (string-match-p "-\\(autoloads\\|pkg\\|tests\\|test-helpers\\)\\.el\\'" source))
                   (file-newer-than-file-p source (byte-compile-dest-file source))
                   (not (byte-compile-file source)))
          (error "Cannot compile %s" source))))))

;;; packages.el ends here

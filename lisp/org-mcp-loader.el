;;; org-mcp-loader.el --- Finding and loading the Rust module -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The module is loaded on first use, and must match this Lisp.  Comparing
;; versions is not enough, because a package from git changes more often
;; than its version number.  So scripts/install writes a hash of the Rust
;; sources to a file beside the module.  The hash is checked before the
;; module is loaded, because Emacs cannot replace a module afterwards.

;;; Code:

(require 'seq)

(declare-function org-mcp-module-version "ext:org-mcp-module")
(defvar org-mcp-install-prefix)

(defconst org-mcp-version "0.1.0"
  "The version that the Lisp, the module and the program share.")

(defconst org-mcp--lisp-directory
  (file-name-directory
   (file-truename
    (concat (file-name-sans-extension (or load-file-name buffer-file-name)) ".el")))
  "The folder of the Lisp sources, with symbolic links resolved.")

(defvar org-mcp--loaded-hash nil
  "The source hash of the module that is loaded, if it had one.")

(defvar org-mcp--loaded-file nil
  "The file of the module that is loaded.")

(defun org-mcp--source-directory ()
  "Return the folder that the module can be built in, or nil if there is none."
  (seq-find (lambda (folder) (file-exists-p (expand-file-name "src/module/mod.rs" folder)))
            (list org-mcp--lisp-directory (expand-file-name "../" org-mcp--lisp-directory))))

(defun org-mcp--source-hash ()
  "Return a hash of the Rust sources, or nil if they are not here."
  (let ((default-directory (org-mcp--source-directory)))
    (when default-directory
      (with-temp-buffer
        (set-buffer-multibyte nil)
        (mapc #'insert-file-contents-literally
              (append (file-expand-wildcards "embedder/Cargo.lock")
                      (file-expand-wildcards "embedder/src/[a-z]*.rs")
                      (cons "Cargo.lock" (directory-files-recursively "src" "\\`[^.].*\\.rs\\'"))))
        (secure-hash 'sha256 (current-buffer))))))

(defun org-mcp--module-hash (module)
  "Return the hash of the sources that the file MODULE was built from, or nil."
  (let ((file (expand-file-name "stamp" (file-name-directory module))))
    (when (file-exists-p file)
      (with-temp-buffer
        (insert-file-contents file)
        (buffer-string)))))

(defun org-mcp--prefix ()
  "Return the installation prefix.
That is the prefix that contains this Lisp, if there is one, and
otherwise `org-mcp-install-prefix'."
  (if (string-suffix-p "/share/org-mcp/lisp/" org-mcp--lisp-directory)
      (expand-file-name "../../../" org-mcp--lisp-directory)
    (file-name-as-directory (expand-file-name org-mcp-install-prefix))))

(defun org-mcp--module-in (folder)
  "Return the module's file name in FOLDER."
  (expand-file-name (concat "liborg_mcp" module-file-suffix) folder))

(defun org-mcp--installed-module ()
  "Return the module's file name under the installation prefix."
  (org-mcp--module-in (concat (org-mcp--prefix) "lib/org-mcp")))

(defun org-mcp--embedder ()
  "Return the file name of the program for embedding models.
It is built beside the module.  That may be the installed module, even
if a checkout's is loaded."
  (let ((files (mapcar (lambda (module) (concat (file-name-directory module) "org-mcp-embed"))
                       (delq nil (list org-mcp--loaded-file (org-mcp--installed-module))))))
    (seq-find #'file-exists-p files (car files))))

(defun org-mcp--require-modules ()
  "Fail unless this Emacs can load modules."
  (unless module-file-suffix
    (user-error "This Emacs was built without dynamic modules, which org-mcp needs")))

(defun org-mcp--find-module ()
  "Return the module's file, or fail if it is missing or out of date."
  (org-mcp--require-modules)
  (let* ((checkout (expand-file-name "../target/release" org-mcp--lisp-directory))
         (file (or (seq-find #'file-exists-p
                             (delq nil (list (getenv "ORG_MCP_MODULE")
                                             (org-mcp--module-in checkout)
                                             (org-mcp--installed-module))))
                   (user-error "The org-mcp module is not built yet; run M-x org-mcp-setup")))
         (hash (org-mcp--module-hash file)))
    (when (and hash (not (equal hash (or (org-mcp--source-hash) hash))))
      (user-error "The org-mcp module is out of date; run M-x org-mcp-setup"))
    file))

(defvar org-mcp--loaded-version nil
  "The version of the module, once it is loaded.")

(defun org-mcp--load-module ()
  "Load the module unless it is loaded, and check its version."
  (unless (featurep 'org-mcp-module)
    (let ((file (org-mcp--find-module)))
      (condition-case failure
          (module-load file)
        (module-load-failed
         (user-error "The org-mcp module does not load (%s); run M-x org-mcp-setup"
                     (error-message-string failure))))
      (setq org-mcp--loaded-file (expand-file-name file)
            org-mcp--loaded-hash (org-mcp--module-hash file))))
  (unless (equal (or org-mcp--loaded-version (setq org-mcp--loaded-version (org-mcp-module-version)))
                 org-mcp-version)
    (user-error "The org-mcp module is version %s, not %s; run M-x org-mcp-setup and restart Emacs"
                org-mcp--loaded-version org-mcp-version)))

(provide 'org-mcp-loader)
;;; org-mcp-loader.el ends here

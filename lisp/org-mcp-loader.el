;;; org-mcp-loader.el --- Finding and loading the Rust module -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The module is loaded on first use, and must be of this package's version.

;;; Code:

(require 'seq)

(declare-function org-mcp-module-version "ext:org-mcp-module")

(defconst org-mcp-version "0.1.0"
  "The version that the Lisp, the module and the program share.")

(defconst org-mcp--lisp-directory
  (file-name-directory
   (file-truename
    (concat (file-name-sans-extension (or load-file-name buffer-file-name)) ".el")))
  "Where the Lisp sources really are, when they are loaded through links.")

(defun org-mcp--module-candidates ()
  "Return the places where the module may be, best first."
  (let ((name (concat "liborg_mcp" module-file-suffix)))
    (delq nil (list (getenv "ORG_MCP_MODULE")
                    (expand-file-name (concat "../target/release/" name)
                                      org-mcp--lisp-directory)))))

(defun org-mcp--load-module ()
  "Load the module unless it is loaded, and check its version."
  (unless (featurep 'org-mcp-module)
    (let ((file (seq-find #'file-exists-p (org-mcp--module-candidates))))
      (unless file
        (user-error "The org-mcp module is not built; run make in its checkout"))
      (module-load file)))
  (unless (equal (org-mcp-module-version) org-mcp-version)
    (user-error "The org-mcp module is version %s, not %s; rebuild it and restart Emacs"
                (org-mcp-module-version) org-mcp-version)))

(provide 'org-mcp-loader)
;;; org-mcp-loader.el ends here

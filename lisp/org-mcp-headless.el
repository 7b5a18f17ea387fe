;;; org-mcp-headless.el --- The child Emacs of org-mcp --headless -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; It connects to the program that started it, loads the user's Lisp, and
;; serves requests as any Emacs would until the connection closes.

;;; Code:

(require 'org)

;; The package may have been compiled by another Emacs than the one that a
;; client finds, and byte code holds that Emacs's macros.  So this file is
;; loaded as source, and in that case it takes the others as source too.
(eval-and-compile
  (let* ((compiled (locate-library "org-mcp.elc" t))
         (foreign (and compiled
                       (with-temp-buffer
                         (insert-file-contents-literally compiled nil 0 200)
                         (not (search-forward (concat "Emacs version " emacs-version "\n") nil t)))))
         (load-prefer-newer (not foreign))
         (load-suffixes (if foreign (reverse load-suffixes) load-suffixes))
         (load-file-rep-suffixes (if foreign '("") load-file-rep-suffixes)))
    (require 'org-mcp)))

(defun org-mcp-headless--set-up (setup)
  "Load the :load files of the plist SETUP, and allow its :allow files."
  (unless (equal (plist-get setup :version) org-mcp-version)
    (error "The program is version %s and the Lisp in %s is %s; run M-x org-mcp-setup or make install"
           (plist-get setup :version) org-mcp--lisp-directory org-mcp-version))
  (dolist (file (plist-get setup :load))
    (condition-case failure
        (load file nil t t)
      (error (error "Loading %s failed: %s" file (error-message-string failure)))))
  (when (plist-get setup :allow)
    (setq org-mcp-allowed-files (plist-get setup :allow)))
  ;; Nothing of this Emacs is to be left among the notes.
  (setq make-backup-files nil
        auto-save-default nil
        create-lockfiles nil
        org-mcp--handlers (org-mcp--make-handlers)))

(defun org-mcp-headless-main ()
  "Serve the org-mcp program that started this Emacs."
  ;; Clients strip the locale from the environment.
  (prefer-coding-system 'utf-8)
  (setq vc-handled-backends nil
        gc-cons-threshold (* 32 1024 1024))
  (let ((bridge (org-mcp--open-socket (getenv "ORG_MCP_BRIDGE") :sentinel #'ignore)))
    (while (and (process-live-p bridge) (not (process-get bridge :init)))
      (accept-process-output bridge))
    (condition-case failure
        (let ((inhibit-interaction t))
          (org-mcp-headless--set-up (org-mcp--call-module 'org-mcp-module-parse-json (process-get bridge :init)))
          (org-mcp--send bridge "ready" 0))
      (error (org-mcp--send bridge "failed" 0
                            (encode-coding-string
                             (string-replace "\n" " " (error-message-string failure)) 'utf-8))))
    (while (process-live-p bridge)
      (accept-process-output bridge 60))))

(provide 'org-mcp-headless)
;;; org-mcp-headless.el ends here

;;; org-mcp-headless.el --- The child Emacs of org-mcp --headless -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The child Emacs connects to the program that started it, and loads the
;; user's Lisp.  It then serves requests until the connection closes.
;;
;; Org and org-mcp are loaded first, so that the user's Lisp can use both.
;; If that Lisp puts another version of Org on `load-path', loading stops
;; at that point, because one Emacs cannot run two versions.  The program
;; then starts a new Emacs with the selected Org.

;;; Code:

(require 'org)

;; Byte code contains macro expansions from the Emacs and the Org that
;; compiled it, and may fail under other versions.  So the program loads
;; this file as source.  If Emacs or Org has changed since the package was
;; compiled, this file loads the rest of the package as source too.
(eval-and-compile
  (defconst org-mcp-headless--org-hash
    (eval-when-compile (concat "org-hash-" (md5 (org-version nil t) nil nil 'utf-8)))
    "A hash of Org's version.
When this file is loaded as source, that is the Org in use.  The
compiled file contains the hash of the Org that compiled it.")

  (defun org-mcp-headless--incompatible-p (compiled)
    "Return non-nil if another Emacs or another Org produced the file COMPILED."
    (with-temp-buffer
      (insert-file-contents-literally compiled)
      (or (not (search-forward (concat "Emacs version " emacs-version "\n") nil t))
          (and (re-search-forward "org-hash-[0-9a-f]+" nil t)
               (not (equal (match-string 0) org-mcp-headless--org-hash))))))

  (defun org-mcp-headless--require-source (folder)
    "Load org-mcp from the sources in FOLDER, and other libraries as usual."
    (let* ((links (make-temp-file "org-mcp-" t))
           (load-path (cons links load-path)))
      (unwind-protect
          (progn
            (dolist (file (directory-files folder t "\\`org-mcp.*\\.el\\'"))
              (make-symbolic-link file (file-name-as-directory links)))
            (require 'org-mcp))
        (delete-directory links t))))

  (let ((compiled (locate-library "org-mcp-headless.elc" t))
        (load-prefer-newer t))
    (if (and compiled (org-mcp-headless--incompatible-p compiled))
        (org-mcp-headless--require-source (file-name-directory compiled))
      (require 'org-mcp))))

(defun org-mcp-headless--org-folder (path)
  "Return the folder of the first Org on PATH, a value for `load-path'."
  (when-let* ((file (locate-library "org" nil path)))
    (file-truename (file-name-directory file))))

(defun org-mcp-headless--load (files)
  "Load FILES.
If they select another Org, throw its folder to `org-mcp-other-org'."
  (let* ((loaded (org-mcp-headless--org-folder load-path))
         (check (lambda (path)
                  (let ((selected (org-mcp-headless--org-folder path)))
                    (when (and selected (not (equal selected loaded)))
                      (throw 'org-mcp-other-org selected)))))
         (watcher (lambda (_symbol path operation _buffer)
                    (when (eq operation 'set)
                      (funcall check path)))))
    (add-variable-watcher 'load-path watcher)
    (unwind-protect
        (dolist (file files)
          (condition-case failure
              ;; The watcher does not see a destructive change to the list, so check again.
              (unwind-protect (load file nil t t)
                (funcall check load-path))
            (error (error "Loading %s failed: %s" file (error-message-string failure)))))
      (remove-variable-watcher 'load-path watcher))))

(defun org-mcp-headless--set-up (setup)
  "Load the :load files of the plist SETUP, and apply its other keys."
  (unless (equal (plist-get setup :version) org-mcp-version)
    (error "The program is version %s and the Lisp in %s is %s; run M-x org-mcp-setup or make install"
           (plist-get setup :version) org-mcp--lisp-directory org-mcp-version))
  (org-mcp-headless--load (plist-get setup :load))
  (when (plist-get setup :allow)
    (setq org-mcp-allowed-files (plist-get setup :allow)))
  (when (plist-get setup :model)
    (setq org-mcp-model (plist-get setup :model)))
  ;; A flag adds to the rules of those files, and so cannot lift one.
  (setq org-mcp-hidden (append (ensure-list org-mcp-hidden) (plist-get setup :hide))
        org-mcp-protected (append (ensure-list org-mcp-protected) (plist-get setup :protect))
        org-mcp-attachments (append (ensure-list org-mcp-attachments) (plist-get setup :attachments)))
  ;; Leave no backup, auto-save or lock files among the notes.
  (setq make-backup-files nil
        auto-save-default nil
        create-lockfiles nil
        org-mcp--handlers (org-mcp--make-handlers)))

(defun org-mcp-headless--start (bridge)
  "Apply the setup that the process BRIDGE sent, and return (VERB TEXT).
That is the answer to send.  VERB is \"ready\", \"restart\" with the folder
of another Org, or \"failed\" with an error message."
  (condition-case failure
      (let* ((inhibit-interaction t)
             (other-org (catch 'org-mcp-other-org
                          (org-mcp-headless--set-up
                           (org-mcp--call-module 'org-mcp-module-parse-json (process-get bridge :init)))
                          nil)))
        (if other-org (list "restart" other-org) (list "ready" "")))
    (error (list "failed" (string-replace "\n" " " (error-message-string failure))))))

(defun org-mcp-headless-main ()
  "Serve the org-mcp program that started this Emacs."
  ;; Clients strip the locale from the environment.
  (prefer-coding-system 'utf-8)
  (setq org-mcp--headless t
        vc-handled-backends nil
        gc-cons-threshold (* 32 1024 1024))
  (let ((bridge (org-mcp--open-socket (getenv "ORG_MCP_BRIDGE") :sentinel #'ignore)))
    (while (and (process-live-p bridge) (not (process-get bridge :init)))
      (accept-process-output bridge))
    (pcase-let ((`(,verb ,text) (org-mcp-headless--start bridge)))
      (org-mcp--send bridge verb 0 (encode-coding-string text 'utf-8))
      (when (equal verb "ready")
        (org-mcp--warm-up)))
    (while (process-live-p bridge)
      (accept-process-output bridge 60))))

(provide 'org-mcp-headless)
;;; org-mcp-headless.el ends here

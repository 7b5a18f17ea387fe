;;; heavy.el --- An init file with the packages that people use -*- lexical-binding: t; -*-

;;; Commentary:

;; With ORG_MCP_HEAVY=1, each Emacs that serves a test loads this first.
;; These packages hook into visiting, changing and saving a buffer.

;;; Code:

(load (expand-file-name "packages.el" (file-name-directory load-file-name)) nil t t)

(require 'cl-lib)
(require 'org-roam)
;; A user's database is up to date at startup.  Building one would visit
;; every note before the test has begun, and some tests have thousands.
(cl-letf (((symbol-function 'org-roam-db-sync) #'ignore))
  (org-roam-db-autosync-mode))

(require 'org-crypt)
(org-crypt-use-before-save-magic)

(require 'undo-tree)
(global-undo-tree-mode)

;; The keys that the tests press are Emacs's own.
(setq evil-default-state 'emacs
      evil-undo-system 'undo-tree)
(require 'evil)
(evil-mode)

(require 'ws-butler)
(ws-butler-global-mode)

(require 'super-save)
(super-save-mode)

(require 'markdown-mode)

(global-auto-revert-mode)

;;; heavy.el ends here

;;; heavy.el --- An init file with the packages that people use -*- lexical-binding: t; -*-

;;; Commentary:

;; With ORG_MCP_HEAVY=1, each Emacs that serves a test loads this first.
;; These packages hook into visiting, changing and saving a buffer.

;;; Code:

(declare-function evil-mode "ext:evil")
(declare-function global-undo-tree-mode "ext:undo-tree")
(declare-function org-roam-db-autosync-mode "ext:org-roam")
(declare-function super-save-mode "ext:super-save")
(declare-function test-packages-require "packages")
(declare-function ws-butler-global-mode "ext:ws-butler")
(defvar evil-default-state)
(defvar evil-undo-system)

(load (expand-file-name "packages.el" (file-name-directory load-file-name)) nil t t)

(require 'cl-lib)
(test-packages-require 'org-roam)
;; A user's database is up to date at startup.  Building one would visit
;; every note before the test has begun, and some tests have thousands.
(cl-letf (((symbol-function 'org-roam-db-sync) #'ignore))
  (org-roam-db-autosync-mode))

(require 'org-crypt)
(org-crypt-use-before-save-magic)

(test-packages-require 'undo-tree)
(global-undo-tree-mode)

;; The tests press Emacs's own keys, so evil must not rebind them.
(setq evil-default-state 'emacs
      evil-undo-system 'undo-tree)
(test-packages-require 'evil)
(evil-mode)

(test-packages-require 'ws-butler)
(ws-butler-global-mode)

(test-packages-require 'super-save)
(super-save-mode)

(test-packages-require 'markdown-mode)

(global-auto-revert-mode)

;;; heavy.el ends here

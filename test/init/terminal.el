;;; terminal.el --- The user who presses keys in the tests -*- lexical-binding: t; -*-

;;; Commentary:

;; This init binds Org's usual keys, defines a few capture templates, and
;; starts the server through which a test inspects this Emacs.

;;; Code:

(require 'org-agenda)
(require 'org-capture)
(require 'server)

(global-set-key (kbd "C-c a") #'org-agenda)
(global-set-key (kbd "C-c c") #'org-capture)

(setq make-backup-files nil
      org-agenda-files '("~/notes/a.org" "~/notes/b.org")
      org-capture-templates
      '(("t" "Task" entry (file+headline "~/notes/a.org" "Inbox") "* TODO %?")
        ("p" "Call" entry (file+headline "~/notes/a.org" "Inbox") "* TODO Call %^{Who}%?")
        ("l" "Later" entry (file+headline "~/notes/b.org" "Later") "* TODO %?")))

(defvar test-command-errors nil
  "The messages of the commands that have failed, latest first.")

;; The default function would discard the keys that are still waiting.
(setq command-error-function
      (lambda (failure &rest _) (push (error-message-string failure) test-command-errors)))

(setq server-socket-dir (expand-file-name "~")
      server-name "server-socket")
(add-hook 'emacs-startup-hook #'server-start)

;;; terminal.el ends here

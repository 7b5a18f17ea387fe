;;; org-mcp-preload.el --- Loading Org's libraries while the user is idle -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The first Org buffer of a session loads `org-modules', and with them
;; most of Gnus.  If a client's write made that buffer, Emacs would stop
;; for most of a second.  So once a client has connected, the same
;; libraries are loaded one at a time, while the user presses no key.
;; No buffer is put in Org mode, and so none of its hooks runs.

;;; Code:

(require 'org-mcp-server)

(defconst org-mcp--preload-pause 0.5
  "Seconds without a key after which libraries are loaded.")

(defconst org-mcp--module-libraries
  '((ol-docview dired image-mode doc-view)
    (ol-gnus wid-edit mm-util gnus-util nnheader gnus mm-decode mml message gnus-int gnus-start
             gnus-group url shr gnus-sum))
  "The large members of `org-modules', each with libraries that it loads.
Loading those first, in this order, keeps each step short.")

(defvar org-mcp--preload-timer nil
  "The timer of the next step, or nil.")

(defun org-mcp--libraries-to-preload ()
  "Return the libraries that the first Org buffer would load, in order."
  (seq-remove #'featurep
              (cons 'org-element
                    (mapcan (lambda (module) (append (alist-get module org-mcp--module-libraries) (list module)))
                            (and (not org-modules-loaded) org-modules)))))

(defun org-mcp--preload-step (tried)
  "Load one more library if the user is idle, and arrange for the next step.
The libraries in TRIED are not tried again."
  (setq org-mcp--preload-timer nil)
  (when-let* ((org-mcp--clients)
              (library (car (seq-difference (org-mcp--libraries-to-preload) tried))))
    (let ((idle (and (time-less-p org-mcp--preload-pause (or (current-idle-time) 0))
                     (not (or org-mcp--in-request (active-minibuffer-window) (input-pending-p))))))
      (when idle
        (let ((inhibit-message t)
              (inhibit-interaction t)
              (gc-cons-threshold (org-mcp--gc-threshold)))
          ;; Org reports a library that does not load, when it needs it.
          (with-temp-buffer (ignore-errors (require library))))
        (push library tried))
      (setq org-mcp--preload-timer
            (run-at-time (if idle 0.01 org-mcp--preload-pause) nil #'org-mcp--preload-step tried)))))

(defun org-mcp--preload ()
  "Start to load libraries if a client is connected, and stop if none is."
  (when org-mcp--preload-timer
    (cancel-timer org-mcp--preload-timer))
  ;; A batch Emacs is never idle.
  (setq org-mcp--preload-timer (and org-mcp--clients (not noninteractive) (org-mcp--libraries-to-preload)
                                    (run-at-time 0.05 nil #'org-mcp--preload-step nil))))

(provide 'org-mcp-preload)
;;; org-mcp-preload.el ends here

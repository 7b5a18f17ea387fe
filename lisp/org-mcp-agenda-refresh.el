;;; org-mcp-agenda-refresh.el --- Bringing open agendas up to date -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; A change marks the open agendas as outdated.  Each is rebuilt once it is
;; in a window and the user has paused, so no request waits for that.
;; Point stays on its entry.

;;; Code:

(require 'org-agenda)
(require 'org-mcp-busy)
(require 'org-mcp-request)

(defvar org-mcp-refresh-agenda)

(defconst org-mcp--agenda-pause 0.5
  "Seconds without a key or a change after which an agenda is rebuilt.")

(defvar org-mcp--outdated-agendas nil
  "The agenda buffers that do not show a client's change yet.")

(defvar org-mcp--agenda-timer nil
  "The timer that rebuilds them.")

(defun org-mcp--schedule-agenda-refresh (&rest _)
  "Look at the outdated agendas in a moment."
  (when org-mcp--agenda-timer
    (cancel-timer org-mcp--agenda-timer))
  (setq org-mcp--agenda-timer (run-at-time org-mcp--agenda-pause nil #'org-mcp--refresh-agendas)))

(defun org-mcp--agenda-source-p (file)
  "Return non-nil if an agenda may list entries of FILE.
A custom command may have files of its own, but it leaves them open."
  (or (seq-some (lambda (buffer) (provided-mode-derived-p (buffer-local-value 'major-mode buffer) 'org-mode))
                (org-mcp--file-buffers file))
      (let ((file-name-handler-alist nil))
        (seq-some (lambda (name) (file-equal-p name (org-mcp--local-name file))) (org-agenda-files t)))))

(defun org-mcp--outdate-agendas (_tool files)
  "Have the open agendas rebuilt, if they may list entries of the changed FILES."
  (when-let* ((org-mcp-refresh-agenda)
              (agendas (seq-filter (lambda (buffer) (eq (buffer-local-value 'major-mode buffer) 'org-agenda-mode))
                                   (buffer-list)))
              ((seq-some #'org-mcp--agenda-source-p files)))
    (setq org-mcp--outdated-agendas agendas)
    (add-hook 'window-buffer-change-functions #'org-mcp--schedule-agenda-refresh)
    (org-mcp--schedule-agenda-refresh)))

(defun org-mcp--user-paused-p ()
  "Return non-nil if the user is between commands, and has stopped pressing keys."
  (not (or org-mcp--in-request
           (active-minibuffer-window)
           (buffer-local-value 'isearch-mode (window-buffer))
           (plist-get (org-mcp--interruption 'timer-event-handler) :prompt)
           (time-less-p (or (current-idle-time) 0) org-mcp--agenda-pause))))

(defun org-mcp--agenda-line-key ()
  "Return the entry and the day of the agenda's current line, or nil."
  (when-let* ((marker (or (org-get-at-bol 'org-hd-marker) (org-get-at-bol 'org-marker))))
    (list (marker-buffer marker) (marker-position marker) (org-get-at-bol 'day))))

(defun org-mcp--go-to-agenda-line (key)
  "Go to the line that has KEY, from `org-mcp--agenda-line-key', or else its entry.
If there is none go to the top, where a key cannot change another entry."
  (let (lines)
    (goto-char (point-min))
    (while (not (eobp))
      (push (cons (org-mcp--agenda-line-key) (point)) lines)
      (forward-line))
    (setq lines (nreverse lines))
    (goto-char (or (cdr (or (assoc key lines) (assoc key lines (lambda (a b) (equal (butlast a) (butlast b))))))
                   (point-min)))))

(defun org-mcp--rebuild-agenda (window)
  "Rebuild the agenda in WINDOW, and leave the windows as they are."
  (with-selected-window window
    (let ((key (org-mcp--agenda-line-key))
          (start (window-start))
          (org-agenda-window-setup 'current-window)
          ;; Each of these could otherwise ask a question.
          (org-agenda-skip-unavailable-files t)
          (enable-local-variables (and enable-local-variables :safe))
          (large-file-warning-threshold nil)
          (inhibit-interaction t)
          (inhibit-message t))
      (org-agenda-redo t)
      (set-window-start window (save-excursion (goto-char start) (line-beginning-position)) t)
      (when (or key (org-mcp--agenda-line-key))
        (org-mcp--go-to-agenda-line (or key '(none)))))))

(defun org-mcp--refresh-agendas ()
  "Rebuild the outdated agendas that are in a window, or try again later."
  (setq org-mcp--agenda-timer nil
        ;; An agenda that the user has aborted is empty, and Org cannot rebuild it.
        org-mcp--outdated-agendas (seq-filter (lambda (agenda) (and (buffer-live-p agenda) (> (buffer-size agenda) 0)))
                                              org-mcp--outdated-agendas))
  (dolist (agenda org-mcp--outdated-agendas)
    (when-let* ((window (get-buffer-window agenda t)))
      ;; Rebuilding would drop the marks for a bulk action.
      (if (or (not (org-mcp--user-paused-p)) (buffer-local-value 'org-agenda-bulk-marked-entries agenda))
          (org-mcp--schedule-agenda-refresh)
        (setq org-mcp--outdated-agendas (remq agenda org-mcp--outdated-agendas))
        (with-demoted-errors "org-mcp could not rebuild the agenda: %S"
          (org-mcp--rebuild-agenda window)))))
  (unless org-mcp--outdated-agendas
    (remove-hook 'window-buffer-change-functions #'org-mcp--schedule-agenda-refresh)))

(provide 'org-mcp-agenda-refresh)
;;; org-mcp-agenda-refresh.el ends here

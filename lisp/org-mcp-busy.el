;;; org-mcp-busy.el --- Whether the user is in the middle of something -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; A request is served whenever Emacs waits, and so also while a capture
;; is open or a command is at its prompt.  Those hold positions in a
;; buffer, and a write there would misplace or lose the user's text.

;;; Code:

(require 'org-capture)
(require 'org-mcp-core)
(require 'org-refile)
(require 'org-src)

(defvar replace-overlay)

(defvar org-mcp--interrupted nil
  "What Emacs was doing when the request came, from `org-mcp--interruption'.")

(defconst org-mcp--harmless-readers
  '(read-extended-command find-file-read-args read-buffer-to-switch read--expression)
  "Functions that prompt before anything holds a place in a buffer.")

(defun org-mcp--interruption (entrance)
  "Describe what Emacs was doing when it called the function ENTRANCE.
The plist has the :functions on the stack, innermost first, the
current :buffer, and whether one of them is at a :prompt."
  (let (functions)
    (mapbacktrace (lambda (_ function &rest _) (push function functions)))
    (setq functions (cdr (memq entrance (nreverse functions))))
    (list :functions functions
          :buffer (current-buffer)
          :prompt (if (active-minibuffer-window)
                      (or (> (minibuffer-depth) 1)
                          (not (seq-intersection functions org-mcp--harmless-readers #'eq)))
                    (and functions
                         (waiting-for-user-input-p)
                         (not (memq 'sit-for (seq-take functions 3)))
                         ;; Between the commands of a recursive edit, nothing is asking.
                         (or this-command (zerop (recursion-depth))))))))

(defun org-mcp--interrupted-in-p (function)
  "Return non-nil if the request has interrupted FUNCTION."
  (memq function (plist-get org-mcp--interrupted :functions)))

(defun org-mcp--base-buffer (place)
  "Return the base buffer of PLACE, a buffer, a marker or nil."
  (when-let* ((buffer (if (markerp place) (marker-buffer place) place))
              ((buffer-live-p buffer)))
    (or (buffer-base-buffer buffer) buffer)))

(defun org-mcp--window-places (window)
  "Return the buffers and markers that a command begun in WINDOW may work on."
  (with-current-buffer (window-buffer window)
    (cond ((derived-mode-p 'org-agenda-mode)
           (cons (save-excursion
                   (goto-char (window-point window))
                   (or (org-get-at-bol 'org-hd-marker) (org-get-at-bol 'org-marker)))
                 (bound-and-true-p org-agenda-bulk-marked-entries)))
          ((buffer-file-name (buffer-base-buffer)) (list (current-buffer))))))

(defun org-mcp--prompt-places ()
  "Return the buffers and markers in which the prompting command may hold a place."
  (append (list (plist-get org-mcp--interrupted :buffer))
          ;; A menu selects its own window, so also check the window where the command began.
          (or (org-mcp--window-places (or (minibuffer-selected-window) (selected-window)))
              (mapcan #'org-mcp--window-places (window-list nil 'never)))
          (and (org-mcp--interrupted-in-p 'org-refile-get-location)
               (mapcar #'find-buffer-visiting
                       (delete-dups (delq nil (mapcar #'cadr org-refile-target-table)))))))

(defun org-mcp--mode-on-p (mode buffer)
  "Return non-nil if the minor MODE is on in BUFFER or an indirect buffer of it."
  (cl-loop for other in (buffer-list)
           thereis (and (eq (or (buffer-base-buffer other) other) buffer) (buffer-local-value mode other))))

(defun org-mcp--activity (buffer)
  "Return a phrase for what the user has open on BUFFER, or nil."
  (cl-flet ((in-buffer-p (place) (eq (org-mcp--base-buffer place) buffer)))
    (cond
     ((or (org-mcp--mode-on-p 'org-capture-mode buffer)
          (and (org-mcp--interrupted-in-p 'org-capture) (in-buffer-p (org-capture-get :buffer))))
      "a capture")
     ((and (get-buffer "*Org Note*") (in-buffer-p org-log-note-marker))
      "a log note")
     ((cl-loop for other in (buffer-list)
               ;; A source edit visits no file, and that is much quicker to look up.
               thereis (and (not (buffer-local-value 'buffer-file-truename other))
                            (in-buffer-p (buffer-local-value 'org-src--beg-marker other))))
      "a source edit")
     ((and (org-mcp--interrupted-in-p 'perform-replace)
           (or (in-buffer-p (window-buffer))
               (and (overlayp replace-overlay) (in-buffer-p (overlay-buffer replace-overlay)))))
      "a query-replace")
     ((org-mcp--mode-on-p 'isearch-mode buffer)
      "an incremental search")
     ((with-current-buffer buffer
        (and (bound-and-true-p evil-insert-vcount) (eq (bound-and-true-p evil-state) 'insert)))
      "a block insertion")
     ((seq-some (lambda (overlay) (in-buffer-p (overlay-buffer overlay))) (bound-and-true-p text-clone-overlays))
      "a live sync")
     ;; Which buffer is being saved cannot be told, but a save is soon over.
     ((org-mcp--interrupted-in-p 'basic-save-buffer)
      "a save")
     ((and (plist-get org-mcp--interrupted :prompt) (seq-some #'in-buffer-p (org-mcp--prompt-places)))
      "a command's prompt"))))

;;;; Typing

(defvar org-mcp--typing-pause 1.5
  "Seconds without a key after which the user counts as no longer typing.
It is shorter than the time for which the bridge repeats a write.")

(defvar-local org-mcp--typing-interrupted nil
  "Non-nil if a write would have moved the entry that the user is typing in.")

(defun org-mcp--typing-p ()
  "Return non-nil if the user is typing in the current buffer."
  (and (eq (org-mcp--base-buffer (window-buffer)) (current-buffer))
       ;; Each command that inserts or deletes text at point has this property.
       (symbolp last-command)
       (get last-command 'delete-selection)
       (time-less-p (or (current-idle-time) 0) org-mcp--typing-pause)))

(defun org-mcp--check-not-busy (file)
  "Fail with BUSY if the user is at work in the current buffer, which has FILE."
  (setq org-mcp--typing-interrupted (and org-mcp--typing-interrupted (org-mcp--typing-p)))
  (when-let* ((activity (org-mcp--activity (current-buffer)))
              (message (format "The user has %s open on %s" activity file)))
    (org-mcp--fail "BUSY" message "Try again when they have finished it"))
  (when org-mcp--typing-interrupted
    (org-mcp--fail "BUSY" (concat "The user is typing in an entry that would leave " file) "Try again in a moment")))

(provide 'org-mcp-busy)
;;; org-mcp-busy.el ends here

;;; org-mcp-review.el --- Accepting and rejecting what clients propose -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; A change that `org-mcp-confirm' covers waits in the module as a proposal.
;; The mode line counts them, and `org-mcp-review' shows each with its diff.

;;; Code:

(require 'org-mcp-log)
(require 'org-mcp-status)

(declare-function org-mcp-module-accept "ext:org-mcp-module")
(declare-function org-mcp-module-pending-proposals "ext:org-mcp-module")
(declare-function org-mcp-module-reject "ext:org-mcp-module")
(defvar org-mcp-lighter)

(defconst org-mcp-review--buffer "*org-mcp review*"
  "The name of the buffer that lists the proposals.")

;;;; The lighter

(defvar org-mcp-review--count 0
  "How many proposals are waiting.")

(defconst org-mcp-review--mode-line '(:eval (org-mcp-review--lighter))
  "The entry in `mode-line-misc-info' while proposals are waiting.")

(defun org-mcp-review--lighter ()
  "Return the count for the mode line.  It outlasts the client's connection."
  (when org-mcp-lighter
    (concat (and (not org-mcp--clients) org-mcp-lighter)
            (propertize (format "%d to review" org-mcp-review--count)
                        'face 'warning 'mouse-face 'mode-line-highlight 'help-echo "mouse-1: org-mcp-review"
                        'local-map (make-mode-line-mouse-map 'mouse-1 #'org-mcp-review))
            " ")))

(defun org-mcp-review--set-count (count)
  "Show in the mode line that COUNT proposals are waiting."
  (setq org-mcp-review--count count
        mode-line-misc-info (remove org-mcp-review--mode-line mode-line-misc-info))
  (when (> count 0)
    ;; The count follows the server's own lighter.
    (push org-mcp-review--mode-line
          (nthcdr (1+ (or (seq-position mode-line-misc-info org-mcp--mode-line) -1)) mode-line-misc-info)))
  (org-mcp--update-mode-lines))

(defun org-mcp--announce-proposal (count tool files)
  "Say that TOOL proposes a change to FILES, and that COUNT proposals now wait."
  (org-mcp-review--set-count count)
  (run-at-time 0 nil #'org-mcp-review--update)
  (let ((inhibit-message nil))
    (message "org-mcp: %s would change %s; see M-x org-mcp-review" tool
             (org-mcp--first-few (mapcar #'file-name-nondirectory files))))
  nil)

;;;; Accepting and rejecting

(defun org-mcp-review--pending ()
  "Return the waiting proposals, oldest first, as plists."
  (and (featurep 'org-mcp-module) (org-mcp-module-pending-proposals)))

(defun org-mcp-review--update ()
  "Bring the lighter and the review buffer up to date."
  (let ((proposals (org-mcp-review--pending)))
    (org-mcp-review--set-count (length proposals))
    (when (get-buffer org-mcp-review--buffer)
      (with-current-buffer org-mcp-review--buffer
        (org-mcp-review--fill proposals)))))

(defun org-mcp-accept (id)
  "Make the change of the proposal ID, and return the change's own ID.
Signal `org-mcp-error', and change nothing, if the call would now do
anything other than what was shown."
  (unwind-protect
      (org-mcp--as-request
       (lambda () (org-mcp--writing (lambda () (org-mcp--call-module #'org-mcp-module-accept id)))))
    (org-mcp-review--update)))

(defun org-mcp-reject (id)
  "Drop the proposal ID.  Signal `org-mcp-error' if it is not waiting."
  (org-mcp--load-module)
  (org-mcp-module-reject id)
  (org-mcp-review--update))

;;;; The review buffer

(defvar org-mcp-review-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map (kbd "RET") #'org-mcp-review-visit)
    (define-key map "a" #'org-mcp-review-accept)
    (define-key map "r" #'org-mcp-review-reject)
    (define-key map "A" #'org-mcp-review-accept-all)
    (define-key map "R" #'org-mcp-review-reject-all)
    (define-key map "j" #'next-line)
    (define-key map "k" #'previous-line)
    (define-key map "n" #'org-mcp-log-next)
    (define-key map "p" #'org-mcp-log-previous)
    map)
  "Keymap of `org-mcp-review-mode'.")

(define-derived-mode org-mcp-review-mode special-mode "Org-MCP-Review"
  "Major mode for the changes that wait for your approval."
  (setq-local revert-buffer-function (lambda (&rest _) (org-mcp-review--update)))
  ;; The end of a long line is part of what the user approves.
  (setq-local truncate-partial-width-windows nil)
  (setq truncate-lines nil
        header-line-format "a accept   r reject   A/R all   RET visit   n/p next/previous   q quit"))

(defun org-mcp-review--insert-file (file)
  "Insert the name and the diff of FILE, a plist from the module."
  (pcase-let* ((`(,old ,new) (mapcar (lambda (key)
                                       (when-let* ((name (plist-get file key)))
                                         (abbreviate-file-name (org-mcp--local-name name))))
                                     '(:old :new)))
               (line 1))
    (cl-flet ((add (text face) (org-mcp-log--insert text face 'org-mcp-review-place (cons old line))))
      (add (cond ((not old) (concat "new file " new))
                 ((not new) (concat "delete " old))
                 ((equal old new) old)
                 (t (concat "rename " old " to " new)))
           'diff-header)
      (when (plist-get file :lifts)
        (add "Under its new name, changes to it will no longer wait for your approval" 'warning))
      (dolist (text (split-string (plist-get file :hunks) "\n" t))
        (when (string-match "\\`@@ -\\([0-9]+\\)" text)
          (setq line (max 1 (string-to-number (match-string 1 text)))))
        (add text (alist-get (aref text 0) '((?@ . diff-hunk-header) (?+ . diff-added) (?- . diff-removed))
                             'diff-context))
        (when (memq (aref text 0) '(?- ?\s))
          (cl-incf line))))))

(defun org-mcp-review--insert (proposal)
  "Insert PROPOSAL, a plist from the module, with its whole diff."
  (let ((start (point)))
    (org-mcp-log--insert (concat (format-time-string "%F %a %R  " (plist-get proposal :time))
                                 (plist-get proposal :tool) "  " (plist-get proposal :id))
                         'diff-file-header 'org-mcp-log-heading t)
    (mapc #'org-mcp-review--insert-file (plist-get proposal :files))
    (insert "\n")
    (put-text-property start (point) 'org-mcp-review-id (plist-get proposal :id))))

(defun org-mcp-review--listed ()
  "Return (ID START END) for each proposal in the current buffer, in order."
  (save-excursion
    (goto-char (point-min))
    (cl-loop for match = (text-property-search-forward 'org-mcp-review-id)
             while match
             collect (list (prop-match-value match) (prop-match-beginning match) (prop-match-end match)))))

(defun org-mcp-review--fill (proposals)
  "Make the current buffer list PROPOSALS.
Those that it has already are left alone, so that the view does not jump."
  (let ((ids (mapcar (lambda (proposal) (plist-get proposal :id)) proposals))
        (listed (org-mcp-review--listed))
        (inhibit-read-only t))
    (unless listed
      (erase-buffer))
    (pcase-dolist (`(,id ,start ,end) (reverse listed))
      (unless (member id ids)
        (delete-region start end)))
    (save-excursion
      (goto-char (point-max))
      (dolist (proposal proposals)
        (unless (assoc (plist-get proposal :id) listed)
          (org-mcp-review--insert proposal)))
      (unless proposals
        (insert "No change is waiting for your approval.\n")))
    (when (eobp)
      (org-mcp-log-previous))
    (set-buffer-modified-p nil)))

;;;###autoload
(defun org-mcp-review ()
  "Show the proposals that wait for your approval, oldest first."
  (interactive)
  (require 'org-mcp)
  ;; Evil's normal state would take the buffer's keys for its own commands.
  (when (fboundp 'evil-set-initial-state)
    (evil-set-initial-state 'org-mcp-review-mode 'emacs))
  (pop-to-buffer org-mcp-review--buffer)
  (org-mcp-review-mode)
  (org-mcp-review--update)
  (goto-char (point-min)))

(defun org-mcp-review--id ()
  "Return the ID of the proposal at point."
  (or (get-text-property (point) 'org-mcp-review-id) (user-error "No proposal here")))

(defun org-mcp-review-visit ()
  "Visit the line that the proposal would change at point."
  (interactive)
  (org-mcp-review--id)
  (pcase (seq-some (lambda (at) (get-text-property at 'org-mcp-review-place))
                   (list (point) (line-beginning-position 2) (line-beginning-position 0)))
    (`(nil . ,_) (user-error "That file does not exist yet"))
    (`(,file . ,line) (org-mcp-log--visit-line file line))))

(defun org-mcp-review--try (id)
  "Accept the proposal ID.  Return nil, or the reason why it was not made."
  (condition-case failure
      (ignore (org-mcp-accept id))
    (org-mcp-error (format "%s is %s: %s" id (if (assoc id (org-mcp-review--listed)) "still waiting" "dropped")
                           (cadr failure)))))

(defun org-mcp-review-accept ()
  "Make the change of the proposal at point."
  (interactive)
  (let ((id (org-mcp-review--id)))
    (when-let* ((reason (org-mcp-review--try id)))
      (user-error "%s" reason))
    (message "Accepted %s" id)))

(defun org-mcp-review-reject ()
  "Drop the proposal at point."
  (interactive)
  (let ((id (org-mcp-review--id)))
    (org-mcp-reject id)
    (message "Rejected %s" id)))

(defun org-mcp-review-accept-all ()
  "Make the change of each proposal in this buffer, in order."
  (interactive)
  (let* ((ids (mapcar #'car (org-mcp-review--listed)))
         (reasons (delq nil (mapcar #'org-mcp-review--try ids))))
    (message "Accepted %d of %d%s" (- (length ids) (length reasons)) (length ids)
             (mapconcat (lambda (reason) (concat "\n" reason)) reasons ""))))

(defun org-mcp-review-reject-all ()
  "Drop each proposal in this buffer."
  (interactive)
  (message "Rejected %d" (length (mapc #'org-mcp-reject (mapcar #'car (org-mcp-review--listed))))))

(provide 'org-mcp-review)
;;; org-mcp-review.el ends here

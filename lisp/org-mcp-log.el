;;; org-mcp-log.el --- A buffer of what clients changed -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; `org-mcp-log' shows the undo journal, newest first.  RET visits a
;; change and u undoes it.  A long change is cut short until TAB.

;;; Code:

(require 'diff-mode)
(require 'iso8601)
(require 'org-mcp-commit)
(require 'text-property-search)

(declare-function org-mcp-module-log "ext:org-mcp-module")
(declare-function org-mcp-module-undo "ext:org-mcp-module")
(defvar org-mcp-protected)
(defvar org-mcp-read-only)

(defconst org-mcp-log--length 200
  "How many changes the log shows.")

(defvar-local org-mcp-log--whole nil
  "The IDs of the changes that the user has asked to see in full.")

(defvar org-mcp-log-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map (kbd "RET") #'org-mcp-log-visit)
    (define-key map (kbd "TAB") #'org-mcp-log-toggle)
    (define-key map "u" #'org-mcp-log-undo)
    (define-key map "n" #'org-mcp-log-next)
    (define-key map "p" #'org-mcp-log-previous)
    map)
  "Keymap of `org-mcp-log-mode'.")

(define-derived-mode org-mcp-log-mode special-mode "Org-MCP-Log"
  "Major mode for the list of what clients have changed in your notes."
  (setq-local revert-buffer-function #'org-mcp-log--refresh)
  (setq header-line-format "RET visit   TAB more/less   u undo   n/p next/previous   g refresh   q quit"))

(defun org-mcp-log--insert (text face &rest properties)
  "Insert TEXT as a line in FACE, with text PROPERTIES."
  (insert (apply #'propertize (concat text "\n") 'face face properties)))

(defun org-mcp-log--insert-change (change)
  "Insert CHANGE, a plist from the module, with its diff."
  (let ((start (point))
        (time (encode-time (iso8601-parse (plist-get change :time)))))
    (org-mcp-log--insert (concat (format-time-string "%F %a %T  " time)
                                 (plist-get change :tool) "  " (plist-get change :change)
                                 (and (plist-get change :undone) "  (undone)"))
                         (if (plist-get change :undone) 'shadow 'diff-file-header)
                         'org-mcp-log-heading t)
    (dolist (move (plist-get change :moves))
      (let ((from (org-mcp--local-name (plist-get move :from)))
            (to (org-mcp--local-name (plist-get move :to))))
        (org-mcp-log--insert (format "%s -> %s" (abbreviate-file-name from) (abbreviate-file-name to))
                             'diff-hunk-header 'org-mcp-log-place (cons to 1))))
    (dolist (file (plist-get change :files))
      (dolist (hunk (or (plist-get file :hunks) (unless (plist-get change :moves) '((:line 1 :diff "")))))
        (let ((place (cons (org-mcp--local-name (plist-get file :file)) (plist-get hunk :line))))
          (org-mcp-log--insert (format "%s:%d" (abbreviate-file-name (car place)) (cdr place))
                               'diff-hunk-header 'org-mcp-log-place place)
          (dolist (line (split-string (plist-get hunk :diff) "\n" t))
            (org-mcp-log--insert line (if (string-prefix-p "+" line) 'diff-added 'diff-removed)
                                 'org-mcp-log-place place)))))
    (when (plist-get change :more)
      (org-mcp-log--insert "... TAB shows the rest" 'shadow
                           'org-mcp-log-place (get-text-property (1- (point)) 'org-mcp-log-place)))
    (insert "\n")
    (put-text-property start (point) 'org-mcp-log-change (plist-get change :change))))

(defun org-mcp-log--refresh (&rest _)
  "Fill the log buffer from the journal, staying at the same change."
  (let ((changes (org-mcp--call-module #'org-mcp-module-log org-mcp-log--length
                                       (string-join org-mcp-log--whole " ")))
        (current (get-text-property (point) 'org-mcp-log-change))
        (gc-cons-threshold (org-mcp--gc-threshold))
        (inhibit-read-only t))
    (erase-buffer)
    (if changes
        (mapc #'org-mcp-log--insert-change changes)
      (insert "No client has changed any of `org-mcp-allowed-files'.\n"))
    (goto-char (point-min))
    (when-let* ((match (and current (text-property-search-forward 'org-mcp-log-change current t))))
      (goto-char (prop-match-beginning match)))
    (set-buffer-modified-p nil)))

;;;###autoload
(defun org-mcp-log ()
  "Show what clients have changed in your notes, newest first."
  (interactive)
  (require 'org-mcp)
  (pop-to-buffer "*org-mcp log*")
  (org-mcp-log-mode)
  (goto-char (point-max))
  (org-mcp-log--refresh))

(defun org-mcp-log-next ()
  "Move to the next older change."
  (interactive)
  (when-let* ((match (text-property-search-forward 'org-mcp-log-heading t t t)))
    (goto-char (prop-match-beginning match))))

(defun org-mcp-log-previous ()
  "Move to the start of this change, or to the next newer one."
  (interactive)
  (forward-line -1)
  (while (not (or (bobp) (get-text-property (point) 'org-mcp-log-heading)))
    (forward-line -1)))

(defun org-mcp-log--change ()
  "Return the ID of the change at point."
  (or (get-text-property (point) 'org-mcp-log-change) (user-error "No change here")))

(defun org-mcp-log-toggle ()
  "Show all of the change at point, or only its start again."
  (interactive)
  (let ((change (org-mcp-log--change)))
    (setq org-mcp-log--whole (if (member change org-mcp-log--whole)
                                 (delete change org-mcp-log--whole)
                               (cons change org-mcp-log--whole))))
  (org-mcp-log--refresh))

(defun org-mcp-log--visit-line (file line)
  "Visit FILE at LINE in another window."
  (unless (or (file-exists-p file) (get-file-buffer file))
    (user-error "%s no longer exists" file))
  (find-file-other-window file)
  (widen)
  (goto-char (point-min))
  (forward-line (1- line))
  (when (derived-mode-p 'org-mode)
    (org-reveal '(4))))

(defun org-mcp-log-visit ()
  "Visit the line at which the change at point was made."
  (interactive)
  (org-mcp-log--change)
  (pcase-let ((`(,file . ,line)
               (seq-some (lambda (at) (get-text-property at 'org-mcp-log-place))
                         (list (point) (line-beginning-position 0) (line-beginning-position 2)))))
    (org-mcp-log--visit-line file line)))

(defun org-mcp-log-undo ()
  "Undo the change at point.  The undo is a change too, and can be undone."
  (interactive)
  (let ((change (org-mcp-log--change))
        ;; These options apply to clients, not to the user's own command.
        (org-mcp-protected nil)
        (org-mcp-read-only nil))
    (condition-case failure
        (org-mcp--as-request
         (lambda () (org-mcp--writing (lambda () (org-mcp--call-module #'org-mcp-module-undo change)))))
      (org-mcp-error (user-error "%s" (cadr failure))))
    (org-mcp-log--refresh)
    (message "Undid %s" change)))

(provide 'org-mcp-log)
;;; org-mcp-log.el ends here

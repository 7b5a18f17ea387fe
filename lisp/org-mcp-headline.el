;;; org-mcp-headline.el --- Adding and editing headlines -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; A headline's title, priority, tags, properties and ID, each set by
;; Org's own command.  The module has checked that none of the texts
;; would change the structure.

;;; Code:

(require 'org-mcp-edit)
(require 'org-mcp-state)

;;;; Parts

(defun org-mcp--exclusive-tag-groups ()
  "Return the lists of tags of which a headline in this buffer may have one."
  (let (groups group open)
    (dolist (entry org-current-tag-alist groups)
      (pcase (car entry)
        (:startgroup (setq open t group nil))
        (:endgroup (setq open nil) (push group groups))
        ((and (pred stringp) tag) (when open (push tag group)))))))

(defun org-mcp--change-tags (add remove)
  "Give the headline at point the tags ADD, and take away REMOVE.
An added tag displaces the others of its exclusive group."
  (dolist (group (org-mcp--exclusive-tag-groups))
    (when-let* ((chosen (seq-intersection add group)))
      (when (cdr chosen)
        (org-mcp--fail "INVALID_ARGUMENT"
                       (format "The tags %s exclude each other" (string-join chosen " and "))
                       "Give one of them"))
      (setq remove (append remove (seq-difference group chosen)))))
  (let* ((old (org-get-tags nil t))
         (new (append (seq-difference old remove) (seq-difference add old))))
    (unless (equal old new)
      (org-set-tags new))))

(defun org-mcp--change-priority (priority)
  "Give the headline at point PRIORITY, a string that is empty for none."
  (cond ((not (string-empty-p priority)) (org-priority (org-priority-to-value priority)))
        ((org-match-line org-priority-regexp) (org-priority 'remove))))

(defun org-mcp--change-properties (properties)
  "Set PROPERTIES, each (KEY VALUE), on the entry at point.
A VALUE of nil removes one."
  (pcase-dolist (`(,key ,value) properties)
    (when (member-ignore-case key org-special-properties)
      (org-mcp--fail "INVALID_ARGUMENT" (format "Org works out %s itself; it cannot be set as a property" key)
                     "Use org-update-todo-state, org-set-planning, or the arguments for tags and priority"))
    (if (not value)
        (org-entry-delete nil key)
      (let (org-last-set-property org-last-set-property-value)
        (org-set-property key value))
      (when (equal (upcase key) "ID")
        (org-id-add-location value buffer-file-name)))))

(defun org-mcp--change-line (edit)
  "Make the subject's line as in EDIT; see `org-mcp--edit-headline'."
  (cl-destructuring-bind (&key title priority add-tags remove-tags &allow-other-keys) edit
    (goto-char org-mcp--subject)
    (when title (org-edit-headline title))
    (when priority (org-mcp--change-priority priority))
    (when (or add-tags remove-tags) (org-mcp--change-tags add-tags remove-tags))))

(defun org-mcp--edit-headline (file position edit)
  "Make EDIT to the headline at POSITION in FILE; return its whereabouts.
It is a plist of :title, :priority, :add-tags, :remove-tags,
:properties and :ensure-id."
  (org-mcp--at file position
    (org-mcp--change-line edit)
    (org-mcp--change-properties (plist-get edit :properties))
    (when (plist-get edit :ensure-id)
      (org-mcp--ensure-id))
    (org-mcp--whereabouts)))

(defun org-mcp--edit-file-properties (file edit)
  "Apply the :properties and :ensure-id of EDIT to the drawer of FILE itself."
  (org-mcp--at file 1
    ;; Org would take the top of the file for a headline that begins there.
    (let ((room (org-at-heading-p)))
      (when room
        (save-excursion (insert "\n")))
      (org-mcp--change-properties (plist-get edit :properties))
      (when (plist-get edit :ensure-id)
        (org-mcp--ensure-id))
      (when room
        (outline-next-heading)
        (delete-char -1)))))

(defun org-mcp--give-ids (file copied)
  "Give the new FILE an ID, and new ones to its nodes at the positions COPIED.
Those come last first.  Org's table hears of every ID in the file."
  (org-mcp--at file 1
    (dolist (position copied)
      (org-entry-put position "ID" (org-mcp--new-id)))
    (org-id-paste-tracker (buffer-string)))
  (org-mcp--edit-file-properties file '(:ensure-id t)))

;;;; New headlines

(defun org-mcp--level-here (level)
  "Return LEVEL, or more if a headline of that level would adopt the one at point."
  (if (org-at-heading-p) (max level (org-outline-level)) level))

(defun org-mcp--open-headline (level neighbor text)
  "Insert a headline of LEVEL with TEXT at point, and make it the subject.
It is set off by blank lines if Org would do so beside the headline
at NEIGHBOR, but none are removed.  Return a marker at its end."
  (let ((spaced (save-excursion (goto-char neighbor) (org--blank-before-heading-p)))
        (was-spaced (org-previous-line-empty-p))
        (next (and (org-at-heading-p) (org-outline-level))))
    (cond ((and spaced (not was-spaced) (not (bobp))) (insert "\n"))
          ;; Blank lines before a higher headline stay with that one.
          ((and (not spaced) next (< next level))
           (skip-chars-backward " \t\n")
           (forward-line)))
    (save-excursion
      (when (and spaced next (or was-spaced (= next level)))
        (insert-before-markers "\n")
        (backward-char))
      (let ((start (point)))
        ;; The clock's marker may be at the start of the next headline.
        (insert-before-markers (make-string level ?*) " " text "\n")
        (org-mcp--follow start)
        (copy-marker (point) t)))))

(defun org-mcp--add-headline (file place entry)
  "Add ENTRY to FILE at PLACE, and return its whereabouts and :level.
PLACE has the positions of the :parent (nil for the top level), of a
:neighbor, and :at which to insert.  ENTRY has a :title, :state and
:body, and what `org-mcp--edit-headline' and `org-mcp--plan' take."
  (org-mcp--at file (or (plist-get place :parent) 1)
    (let* ((level (if (plist-get place :parent) (org-get-valid-level (org-outline-level) 1) 1))
           (state (plist-get entry :state))
           (logged (and state org-treat-insert-todo-heading-as-state-change))
           (end (progn
                  (goto-char (plist-get place :at))
                  (unless (bolp) (forward-line))
                  (setq level (org-mcp--level-here level))
                  (org-mcp--open-headline level (plist-get place :neighbor)
                                          (concat (and state (not logged) (concat state " "))
                                                  (plist-get entry :title))))))
      (goto-char org-mcp--subject)
      (end-of-line)
      (save-excursion (run-hooks 'org-insert-heading-hook))
      (cond (logged (org-todo state) (org-mcp--flush-log))
            (org-provide-todo-statistics (org-update-parent-todo-statistics)))
      (org-mcp--change-line (org-plist-delete entry :title))
      (org-mcp--plan entry)
      (org-mcp--change-properties (plist-get entry :properties))
      (org-mcp--ensure-id)
      (when-let* ((body (plist-get entry :body)))
        (goto-char end)
        (insert-before-markers body "\n"))
      (set-marker end nil)
      (append (list :level level) (org-mcp--whereabouts)))))

(provide 'org-mcp-headline)
;;; org-mcp-headline.el ends here

;;; org-mcp-headline.el --- Adding and editing headlines -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; These functions add headlines, and set their title, priority, tags,
;; properties and ID with Org's own commands.  The module has already
;; checked that none of the caller's text would change the outline.

;;; Code:

(require 'org-mcp-checkboxes)
(require 'org-mcp-state)

;;;; Cookies and IDs

(defun org-mcp--recount (file positions)
  "Have Org update the cookies of FILE's headlines at POSITIONS.
POSITIONS must be in descending order, so that no update moves the rest."
  (dolist (position positions)
    (org-mcp--go-to (list :file file :position position))
    (org-update-statistics-cookies nil)
    (org-mcp--flush-log)))

(defun org-mcp--new-id ()
  "Return a new ID, made by `org-id-method'."
  ;; Org runs uuidgen in the note's folder, which may not exist yet.
  (let ((default-directory "/"))
    (org-id-new)))

(defun org-mcp--ensure-id ()
  "Give the entry at point an ID, unless it has one.  Return nil."
  (unless (org-string-nw-p (org-entry-get nil "ID"))
    (let ((id (org-mcp--new-id)))
      (org-entry-put nil "ID" id)
      (ignore (org-id-add-location id buffer-file-name)))))

(defun org-mcp--create-id (headline)
  "Give an ID to the headline at the location HEADLINE."
  (org-mcp--go-to headline)
  (org-mcp--ensure-id))

;;;; Parts

(defun org-mcp--exclusive-tag-groups ()
  "Return this buffer's groups of mutually exclusive tags, as a list of lists."
  (let (groups group open)
    (dolist (entry org-current-tag-alist groups)
      (pcase (or (car-safe entry) entry)
        (:startgroup (setq open t group nil))
        (:endgroup (setq open nil) (push group groups))
        ((and (pred stringp) tag) (when open (push tag group)))))))

(defun org-mcp--change-tags (add remove)
  "Add the tags ADD to the headline at point, and remove the tags REMOVE.
Adding a tag also removes the other tags of its exclusive group."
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

(cl-defun org-mcp--change-line (&key title priority add-tags remove-tags)
  "Set the TITLE and PRIORITY of the headline at `org-mcp--subject'.
Also add the tags ADD-TAGS and remove REMOVE-TAGS.  A nil argument
leaves that part as it is."
  (goto-char org-mcp--subject)
  (when title (org-edit-headline title))
  (when priority (org-mcp--change-priority priority))
  (when (or add-tags remove-tags) (org-mcp--change-tags add-tags remove-tags)))

(cl-defun org-mcp--change-drawer (&key properties ensure-id)
  "Set PROPERTIES on the entry at point, and give it an ID if ENSURE-ID."
  (org-mcp--change-properties properties)
  (when ensure-id
    (org-mcp--ensure-id)))

(defun org-mcp--edit-headline (headline line drawer)
  "Change the entry at the location HEADLINE, and return its location.
LINE has the arguments of `org-mcp--change-line', and DRAWER those of
`org-mcp--change-drawer'."
  (org-mcp--go-to headline)
  (apply #'org-mcp--change-line line)
  (apply #'org-mcp--change-drawer drawer)
  (org-mcp--subject-location))

(defun org-mcp--edit-file-properties (file drawer)
  "Apply DRAWER, the arguments of `org-mcp--change-drawer', to FILE itself."
  (org-mcp--go-to (list :file file :position 1))
  ;; If a headline begins the file, Org would set that headline's properties.
  ;; So put a temporary blank line above it.
  (let ((padded (org-at-heading-p)))
    (when padded
      (save-excursion (insert "\n")))
    (apply #'org-mcp--change-drawer drawer)
    (when padded
      (outline-next-heading)
      (delete-char -1))))

(defun org-mcp--give-ids (file copied)
  "Give the new FILE an ID, and replace the IDs that came from its template.
COPIED lists the positions of the nodes with those IDs, in descending
order.  Every ID in the file is added to Org's table of IDs."
  (set-buffer (org-mcp--copy-of file))
  (dolist (position copied)
    (org-entry-put position "ID" (org-mcp--new-id)))
  (org-id-paste-tracker (buffer-string))
  (org-mcp--edit-file-properties file '(:ensure-id t)))

;;;; New headlines

(defun org-mcp--insertion-level (level)
  "Return the level for a headline that is inserted at point.
That is LEVEL, unless the headline at point is deeper.  Then it is that
headline's level, so that it does not become a child of the new one."
  (if (org-at-heading-p) (max level (org-outline-level)) level))

(defun org-mcp--insert-headline (level neighbor text)
  "Insert a headline of LEVEL with TEXT at point, and make it the subject.
Add blank lines around it if Org would add them for the headline at the
position NEIGHBOR.  Never remove any.  Return a marker at its end."
  (let ((spaced (save-excursion (goto-char neighbor) (org--blank-before-heading-p)))
        (was-spaced (org-previous-line-empty-p))
        (next (and (org-at-heading-p) (org-outline-level))))
    (cond ((and spaced (not was-spaced) (not (bobp))) (insert "\n"))
          ;; If a higher-level headline follows, insert above its blank lines.
          ((and (not spaced) next (< next level))
           (skip-chars-backward " \t\n")
           (forward-line)))
    (save-excursion
      (when (and spaced next (or was-spaced (= next level)))
        (insert-before-markers "\n")
        (backward-char))
      (let ((start (point)))
        ;; The clock's marker may be at the start of the next headline, and must stay with it.
        (insert-before-markers (make-string level ?*) " " text "\n")
        (org-mcp--follow start)
        (copy-marker (point) t)))))

(defun org-mcp--add-headline (file place entry)
  "Add ENTRY to FILE at PLACE, and return its :location and :level.
PLACE is a plist of positions.  :at is where to insert, :parent is the
parent headline or nil, and :neighbor is the headline to copy spacing from.
ENTRY is a plist of :title, :state, :body, :line, :drawer and :planning.
:line and :drawer are as for `org-mcp--edit-headline', and :planning has
the arguments of `org-mcp--change-planning'."
  (cl-destructuring-bind (&key parent at neighbor) place
    (cl-destructuring-bind (&key title state line planning drawer body) entry
      (org-mcp--go-to (list :file file :position (or parent 1)))
      (let* ((level (if parent (org-get-valid-level (org-outline-level) 1) 1))
             (logged (and state org-treat-insert-todo-heading-as-state-change))
             (end (progn
                    (goto-char at)
                    (unless (bolp) (forward-line))
                    (setq level (org-mcp--insertion-level level))
                    (org-mcp--insert-headline level neighbor
                                              (concat (and state (not logged) (concat state " ")) title)))))
        (goto-char org-mcp--subject)
        (end-of-line)
        (save-excursion (run-hooks 'org-insert-heading-hook))
        (cond (logged (org-todo state) (org-mcp--flush-log))
              (org-provide-todo-statistics (org-update-parent-todo-statistics)))
        (apply #'org-mcp--change-line line)
        (apply #'org-mcp--change-planning planning)
        (apply #'org-mcp--change-drawer drawer)
        (when body
          (goto-char end)
          (insert-before-markers body "\n"))
        (set-marker end nil)
        (list :level level :location (org-mcp--subject-location))))))

(provide 'org-mcp-headline)
;;; org-mcp-headline.el ends here

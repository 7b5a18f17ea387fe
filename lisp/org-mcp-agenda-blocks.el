;;; org-mcp-agenda-blocks.el --- Running Org's agenda in a hidden buffer -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The module computes plain day, week and month views itself, and the
;; plain list of all tasks.  For any other view, such as a custom command,
;; this file runs Org's agenda, one block at a time.
;;
;; Org works on copies of the allowed notes, from which encrypted entries
;; have been removed.  It writes to a buffer that no window shows, and the
;; agenda's global variables are restored afterwards.

;;; Code:

(require 'org-mcp-agenda)
(require 'org-mcp-copies)
(require 'org-mcp-diary)
(require 'org-mcp-request)

(declare-function org-mcp-module-progress "ext:org-mcp-module")

(defvar org-element-cache-persistent)

;;;; Custom commands

(defconst org-mcp--block-types '(agenda agenda* alltodo todo tags tags-todo search stuck)
  "The types of agenda block that a client may run.
A block that is a function is left out, because it could open any file.")

(defun org-mcp--custom-commands ()
  "Return the user's custom commands, each with a description.
A key that only begins other keys has the type `prefix'."
  (mapcan (lambda (command)
            (pcase command
              ((or `(,key . ,(and (pred stringp) description)) `(,key ,(and (pred stringp) description)))
               (list (list key description 'prefix)))
              (_ (org-agenda-normalize-custom-commands (list command)))))
          org-agenda-custom-commands))

(defun org-mcp--agenda-type-name (type)
  "Return the name that replies use for TYPE, a command's or a block's type."
  (cond ((memq type (append org-mcp--block-types '(prefix tags-tree todo-tree occur-tree)))
         (symbol-name type))
        ((or (symbolp type) (functionp type)) "function")
        (t "composite")))

(defun org-mcp--agenda-commands ()
  "Return a vector of the key, description and type of each custom command."
  (vconcat (mapcar (pcase-lambda (`(,key ,description ,type))
                     (list :key key :description description :type (org-mcp--agenda-type-name type)))
                   (org-mcp--custom-commands))))

(defun org-mcp--command-blocks (key)
  "Return the blocks of the command KEY, each (TYPE MATCH SETTINGS)."
  (pcase (or (cddr (assoc key (org-mcp--custom-commands)))
             (cdr (assoc key '(("a" agenda) ("t" alltodo) ("#" stuck)))))
    ((or 'nil '(prefix))
     (apply #'org-mcp--fail "INVALID_ARGUMENT" (format "There is no agenda view %s" key)
            "day" "week" "month"
            (cl-loop for (key _ type) in (org-mcp--custom-commands) unless (eq type 'prefix) collect key)))
    (`(,(and type (guard (memq type org-mcp--block-types))) . ,rest)
     (list (list type (nth 0 rest) (nth 1 rest))))
    (`(,(and blocks (guard (equal (org-mcp--agenda-type-name blocks) "composite"))) . ,rest)
     (mapcar (pcase-lambda (`(,type ,match ,settings))
               (list type match (append (car rest) settings)))
             blocks))
    (`(,type . ,_)
     (org-mcp--fail "INVALID_ARGUMENT"
                    (format "The command %s is of type %s, which is not run for clients"
                            key (org-mcp--agenda-type-name type))
                    "Find the same entries with org-query"))))

(defun org-mcp--with-settings (settings function)
  "Call FUNCTION with the variables in SETTINGS bound.
SETTINGS is a list of (VARIABLE FORM) from the user's custom command."
  (cl-progv (mapcar #'car settings)
      (mapcar (lambda (setting) (eval (cadr setting) t)) settings)
    (funcall function)))

(defconst org-mcp--todo-list-options
  '( org-agenda-skip-function org-agenda-skip-function-global org-agenda-before-sorting-filter-function
     org-agenda-todo-ignore-with-date org-agenda-todo-ignore-timestamp
     org-agenda-todo-ignore-scheduled org-agenda-todo-ignore-deadlines
     org-agenda-max-entries org-agenda-max-todos org-agenda-max-tags org-agenda-max-effort
     org-agenda-tag-filter-preset org-agenda-category-filter-preset
     org-agenda-regexp-filter-preset org-agenda-effort-filter-preset
     org-agenda-start-with-archives-mode org-priority-get-priority-function)
  "The options that, unless they are nil, change the list of all tasks.")

(defun org-mcp--advised-p (function)
  "Return non-nil if FUNCTION has any advice."
  (catch 'advised
    (advice-mapc (lambda (&rest _) (throw 'advised t)) function)
    nil))

(defun org-mcp--plain-todo-list-p (type settings)
  "Return non-nil if a block of TYPE with SETTINGS lists every open task.
They must be in Org's default order, too.  The module makes such a list."
  (and (eq type 'alltodo)
       (not (seq-difference (mapcar #'car settings) '(org-agenda-files org-agenda-overriding-header)))
       (not (seq-some (lambda (option) (and (boundp option) (symbol-value option))) org-mcp--todo-list-options))
       org-agenda-todo-list-sublevels
       (not (eq org-agenda-dim-blocked-tasks 'invisible))
       (member (cdr-safe (assq 'todo org-agenda-sorting-strategy))
               '((priority-down category-keep) (urgency-down category-keep)))
       (equal org-priority-regexp ".*?\\(\\[#\\([A-Z0-9]+\\)\\] ?\\)")
       ;; Org looks for the priority in the prefix too, where breadcrumbs or Lisp could put one.
       (not (string-match-p "[b(]" (or (cdr-safe (assq 'todo (ensure-list org-agenda-prefix-format)))
                                       (format "%s" org-agenda-prefix-format))))
       ;; Packages such as org-super-agenda sort and drop items in this way.
       (not (seq-some #'org-mcp--advised-p '(org-agenda-get-todos org-agenda-skip org-agenda-finalize-entries)))))

(defun org-mcp--command-parts (key)
  "Return a vector of the type and the files of each block of the command KEY."
  (with-temp-buffer
    (vconcat (mapcar (pcase-lambda (`(,type ,_ ,settings))
                       (list :kind (org-mcp--agenda-type-name type)
                             :permitted (and (memq type org-mcp--block-types) t)
                             :files (org-mcp--with-settings settings #'org-mcp--agenda-files)
                             :plain-todo-list (and (org-mcp--plain-todo-list-p type settings)
                                                   (aref (org-mcp--agenda-options) 0))))
                     (org-mcp--command-blocks key)))))

;;;; Copies of the notes

(defvar-local org-mcp--agenda-note-index nil
  "In a copy of a note, its index in the list of notes from the module.")

(defun org-mcp--init-agenda-copy (file text index)
  "Make the current buffer a read-only copy of FILE, with TEXT in it.
INDEX is the note's index in the list from the module."
  (insert text)
  (set-buffer-modified-p nil)
  (setq default-directory (file-name-directory file)
        buffer-file-name file)
  (org-mcp--reading-quietly
    (delay-mode-hooks (org-mode)))
  (org-mcp--trim-hook-depths)
  ;; Unless this is local, Emacs 28 goes through every buffer each time that Org binds it.
  (setq-local case-fold-search case-fold-search)
  (setq org-mcp--agenda-note-index index
        buffer-read-only t))

(defun org-mcp--kill-agenda-copy (buffer)
  "Kill BUFFER, a copy of a note, without a prompt or a save."
  (with-current-buffer buffer
    (setq buffer-file-name nil)
    (kill-buffer)))

(defun org-mcp--agenda-location (buffer position)
  "Return a plist of the :note index of BUFFER, and the :position POSITION.
Return nil if BUFFER is not a copy of a note."
  (when-let* ((index (and buffer (buffer-local-value 'org-mcp--agenda-note-index buffer))))
    (list :note index :position position)))

;;;; Running one block

(defconst org-mcp--agenda-state
  '( org-agenda-buffer org-agenda-buffer-name org-agenda-current-date org-agenda-filters-preset
     org-agenda-follow-mode org-agenda-entry-text-mode org-agenda-show-log
     org-agenda-clockreport-mode org-agenda-archives-mode org-agenda-last-marker-time
     org-agenda-last-prefix-arg org-agenda-query-string org-agenda-search-history
     org-todo-keywords-for-agenda org-done-keywords-for-agenda org-todo-keyword-alist-for-agenda
     org-tag-alist-for-agenda org-tag-groups-alist-for-agenda org-select-this-todo-keyword
     org-agenda-last-search-view-search-was-boolean org--matcher-tags-todo-only
     org-agenda-contributing-files org-agenda-sorting-strategy-selected)
  "The variables that an agenda sets, other than `org-agenda-local-vars'.")

(defun org-mcp--preserving-agenda-state (function)
  "Call FUNCTION without affecting the user's agenda, its markers or its filters."
  (let* ((variables (seq-filter #'boundp (append org-mcp--agenda-state org-agenda-local-vars)))
         (filters '( org-agenda-tag-filter org-agenda-category-filter
                     org-agenda-regexp-filter org-agenda-effort-filter))
         ;; Org 9.5 keeps a command's preset filters on these symbols.
         (plists (mapcar (lambda (filter) (copy-sequence (symbol-plist filter))) filters)))
    (unwind-protect
        (cl-progv variables (mapcar #'symbol-value variables)
          (dolist (variable (append '( org-agenda-markers org-agenda-top-headline-filter
                                       org-agenda-archives-mode org-tag-groups-alist-for-agenda)
                                    filters))
            (set variable nil))
          (funcall function))
      (cl-mapc #'setplist filters plists))))

(defun org-mcp--list-block (type match)
  "Run Org's command for a block of TYPE.
MATCH is a form that evaluates to the block's search string."
  (let ((match (eval match t)))
    (pcase-exhaustive type
      ('agenda (org-agenda-list))
      ('agenda* (org-agenda-list nil nil nil t))
      ('alltodo (org-todo-list))
      ('todo (org-todo-list match))
      ('tags (org-tags-view nil match))
      ('tags-todo (org-tags-view '(4) match))
      ('search (org-search-view nil match))
      ('stuck (org-agenda-list-stuck-projects)))))

(defun org-mcp--block-lines ()
  "Return a vector of the visible entries in the current agenda buffer."
  (goto-char (point-min))
  (let (lines)
    (while (not (eobp))
      (when-let* ((marker (or (org-get-at-bol 'org-hd-marker) (org-get-at-bol 'org-marker)))
                  (place (org-mcp--agenda-location (marker-buffer marker) (marker-position marker)))
                  ((not (invisible-p (point)))))
        (push (list :origin place :day (org-get-at-bol 'day) :kind (org-get-at-bol 'type)
                    :leader (org-get-at-bol 'extra) :time (org-get-at-bol 'time)
                    :text (org-get-at-bol 'txt))
              lines))
      (forward-line))
    (vconcat (nreverse lines))))

(defun org-mcp--block-header ()
  "Return the header of the current agenda buffer, or nil."
  (when-let* ((start (text-property-any (point-min) (point-max) 'org-agenda-structural-header t)))
    (goto-char start)
    (string-trim (buffer-substring-no-properties start (line-end-position)))))

(defun org-mcp--run-block (type match start notes)
  "List the block of TYPE for MATCH in the current buffer, from the day START.
NOTES is a list of (FILE TEXT), and Org sees no other file.
Return a plist of the block's :header, its :start day, its :lines,
and the locations of the date sexps that were :refused."
  (let ((copies (make-hash-table :test #'equal))
        (output (current-buffer))
        (total (length notes))
        refused)
    (org-mcp--overriding
        ((org-agenda-files (lambda (&rest _) (mapcar #'car notes)))
         (org-get-agenda-file-buffer
          (lambda (_get file &rest _)
            (when-let* ((copy (gethash file copies)))
              (org-mcp-module-progress "Making the agenda" (buffer-local-value 'org-mcp--agenda-note-index copy) total)
              copy)))
         (org-agenda-prepare-window (lambda (&rest _) (set-buffer output)))
         (org-agenda-fit-window-to-buffer #'ignore)
         (easy-menu-change #'ignore)
         (org-install-agenda-files-menu #'ignore)
         (org-macro-initialize-templates #'ignore)
         (org-diary-sexp-entry
          (lambda (_evaluate sexp text date &rest _)
            (condition-case nil
                (org-mcp--date-texts (or (org-mcp--read-date-sexp sexp) (error "Refused")) text date)
              (error (cl-pushnew (org-mcp--agenda-location (current-buffer) (point)) refused :test #'equal)
                     nil)))))
      (let ((org-agenda-buffer-name (buffer-name))
            (org-agenda-buffer-tmp-name (buffer-name))
            (org-agenda-start-day (or start org-agenda-start-day))
            (org-mcp--for-client t)
            (org-agenda-sticky nil)
            (org-agenda-multi nil)
            (org-agenda-restrict nil)
            (org-agenda-overriding-arguments nil)
            (org-agenda-persistent-filter nil)
            (org-agenda-keep-modes nil)
            (org-agenda-include-diary nil)
            (org-agenda-text-search-extra-files nil)
            (org-agenda-start-with-clockreport-mode nil)
            (org-agenda-start-with-entry-text-mode nil)
            (org-agenda-view-columns-initially nil)
            (org-agenda-mode-hook nil)
            (org-agenda-finalize-hook nil)
            (org-element-cache-persistent nil)
            ;; Each global minor mode would keep a list of the copies, and search it for each.
            (change-major-mode-hook nil)
            (gc-cons-percentage (max gc-cons-percentage 0.5))
            (current-prefix-arg nil))
        (unwind-protect
            (progn
              (cl-loop for (file text) in notes for index from 0
                       do (org-mcp-module-progress "Opening the agenda's notes" index total)
                       do (with-current-buffer (puthash file (generate-new-buffer " *org-mcp*" t) copies)
                            (org-mcp--init-agenda-copy file text index)))
              (delay-mode-hooks (org-mcp--list-block type match))
              (set-buffer output)
              (list :header (org-mcp--block-header)
                    :start (and (memq type '(agenda agenda*)) org-starting-day)
                    :lines (org-mcp--block-lines)
                    :refused (vconcat (nreverse (delq nil refused)))))
          (maphash (lambda (_ buffer) (org-mcp--kill-agenda-copy buffer)) copies))))))

(defun org-mcp--agenda-block (block start notes)
  "Return what Org lists for BLOCK from the day START, over NOTES.
BLOCK is a plist.  It has either a command's :key and the index :nth
of one of its blocks, or the number of :days of a plain agenda.
NOTES and the value are as for `org-mcp--run-block'."
  (pcase-let ((`(,type ,match ,settings)
               (if-let* ((days (plist-get block :days)))
                   `(agenda nil ((org-agenda-span ,days)
                                 (org-agenda-start-on-weekday nil)
                                 (org-agenda-start-with-log-mode nil)
                                 (org-agenda-start-with-archives-mode nil)))
                 (nth (plist-get block :nth) (org-mcp--command-blocks (plist-get block :key)))))
              (notes (mapcar (pcase-lambda (`(,file ,text)) (list (org-mcp--local-name file) text)) notes)))
    (with-temp-buffer
      (org-mcp--preserving-agenda-state
       (lambda ()
         (org-mcp--with-settings settings
                                 (lambda () (org-mcp--run-block type match start notes))))))))

(provide 'org-mcp-agenda-blocks)
;;; org-mcp-agenda-blocks.el ends here

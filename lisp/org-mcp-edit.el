;;; org-mcp-edit.el --- Making the module's edits, and org-edit-body -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; What happens to a buffer inside a transaction when the module has
;; planned the change, and the Lisp face of the org-edit-body tool.

;;; Code:

(require 'org-mcp-command)

(defvar org-mcp-create-ids)

;;;; Edits

(defun org-mcp--apply-edits (file edits)
  "Make EDITS, each (START END TEXT) and the last first, in the buffer of FILE."
  (with-current-buffer (org-mcp--buffer file)
    (org-mcp--note-settings)
    ;; Taking back a clock-in removes the line of the running clock.
    (when (eq (marker-buffer org-clock-marker) (current-buffer))
      (org-mcp--on-keep #'org-mcp--drop-lost-clock))
    (pcase-dolist (`(,start ,end ,text) edits)
      ;; Inserting first leaves markers at the end of the old text after the new.
      (goto-char start)
      (insert text)
      (delete-region (point) (+ (point) (- end start))))))

(defun org-mcp--update-cookies (file positions)
  "Have Org recount the checkboxes of FILE's sections at POSITIONS."
  (org-mcp--at file 1
    ;; A cookie that grows moves the sections below it.
    (dolist (section (mapcar #'copy-marker positions))
      (goto-char section)
      (org-update-checkbox-count)
      (org-mcp--flush-log)
      (set-marker section nil))))

(defun org-mcp--new-id ()
  "Return a new ID, made by `org-id-method'."
  ;; Org runs uuidgen in the note's folder, which may not exist yet.
  (let ((default-directory "/"))
    (org-id-new)))

(defun org-mcp--recount (file positions)
  "Have Org update the cookies of FILE's headlines at POSITIONS, of either kind."
  (dolist (position positions)
    (org-mcp--at file position
      (org-update-statistics-cookies nil))))

(defun org-mcp--ensure-id ()
  "Return the ID of the entry at point, making one if it has none."
  (or (org-string-nw-p (org-entry-get nil "ID"))
      (let ((id (org-mcp--new-id)))
        (org-entry-put nil "ID" id)
        (org-id-add-location id buffer-file-name)
        id)))

(defun org-mcp--maybe-create-id (file position)
  "Honor `org-mcp-create-ids' for the headline at POSITION in FILE."
  (when org-mcp-create-ids
    (org-mcp--at file position
      (org-mcp--ensure-id))))

;;;; org-edit-body

(defun org-mcp--parse-resource-uri (uri)
  "Return a plist of URI's allowed :file, and its :id or :path and :occurrence."
  (org-mcp--native 'parse-uri uri))

(defun org-mcp--find-headline-by-path (file path &optional occurrence)
  "Return the node of FILE at PATH, a list of titles.
OCCURRENCE, from 1, picks among equal paths."
  (org-mcp--native 'find-node (list :file file :path path :occurrence occurrence)))

(defun org-mcp--extract-node-body (node &optional if-rev)
  "Return the body of NODE, failing if IF-REV is given and is not its rev."
  (org-mcp--native 'extract-node-body node if-rev))

(defun org-mcp--replace-node-body (node body old new all)
  "In NODE, whose body is BODY, put NEW for OLD: for every one if ALL.
Return a plist of the node's :uri and :rev afterwards."
  (org-mcp--native 'edit-body node (list :body body :old old :new new :all (and all t))))

(defun org-mcp--tool-edit-body (resource-uri old-body new-body &optional replace-all options)
  "In the body of the node at RESOURCE-URI, replace OLD-BODY with NEW-BODY.
OLD-BODY is literal, and must occur once unless REPLACE-ALL.  OPTIONS
is a plist that may have :dry-run and :if-rev.  Return an alist with
`success', `uri', `rev', `diff', `saved' and `change', or signal
`org-mcp-error'."
  (let* ((outcome
          (org-mcp--transact
           "org-edit-body" (plist-get options :dry-run)
           (lambda ()
             (let* ((address (org-mcp--parse-resource-uri resource-uri))
                    (file (plist-get address :file))
                    (node (progn
                            (org-mcp--enlist file)
                            (if (plist-get address :id)
                                (org-mcp--native 'find-node address)
                              (org-mcp--find-headline-by-path
                               file (plist-get address :path) (plist-get address :occurrence))))))
               (org-mcp--replace-node-body
                node (org-mcp--extract-node-body node (plist-get options :if-rev))
                old-body new-body (not (memq replace-all '(nil :false :json-false))))))))
         (node (plist-get outcome :value)))
    `((success . t)
      (uri . ,(plist-get node :uri))
      (rev . ,(plist-get node :rev))
      (diff . ,(plist-get outcome :diff))
      (saved . ,(plist-get outcome :saved))
      (change . ,(plist-get outcome :change)))))

(provide 'org-mcp-edit)
;;; org-mcp-edit.el ends here

;;; org-mcp-files.el --- Emacs's part in renaming and removing files -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The module renames and removes the files.  These functions keep what
;; Emacs knows of them in step: the buffers, Org's table of IDs, and
;; org-roam's database.

;;; Code:

(require 'org-id)
(require 'org-mcp-transaction)

(defvar denote-sort-keywords)
(declare-function denote-sluggify "ext:denote")
(declare-function dired-buffers-for-dir "dired")
(declare-function dired-rename-subdir "dired-aux")
(declare-function org-roam-db-clear-file "ext:org-roam-db")
(declare-function org-roam-db-query "ext:org-roam-db")
(declare-function org-roam-db-update-file "ext:org-roam-db")
(declare-function org-roam-file-p "ext:org-roam")

;;;; Before the commit

(defun org-mcp--named-files ()
  "Return an alist of the files that Org's options name, and those options."
  (cl-flet ((named (option names)
              (let ((file-name-handler-alist nil))
                (mapcar (lambda (name)
                          (cons (org-mcp--module-name (file-truename (expand-file-name name org-directory))) option))
                        (seq-filter #'stringp names)))))
    (append (named 'org-agenda-files (ensure-list org-agenda-files))
            (named 'org-default-notes-file (list org-default-notes-file))
            (named 'org-refile-targets (flatten-tree (mapcar #'car-safe org-refile-targets)))
            (named 'org-capture-templates
                   (mapcar (lambda (template) (car-safe (cdr-safe (nth 3 template)))) org-capture-templates)))))

(defun org-mcp--rename-files (moves)
  "Have the open write know its files by their new names.
MOVES has a plist for each file, with the names :from and :to.
Return a vector of warnings."
  (let ((named (org-mcp--named-files))
        warnings)
    (dolist (move moves (vconcat (delete-dups warnings)))
      (cl-destructuring-bind (&key from to) move
        (let ((file (org-mcp--find-file from))
              (folder (directory-file-name (file-name-directory from))))
          (setf (org-mcp--file-name file) to)
          (puthash to file (org-mcp--write-names org-mcp--write))
          (when-let* ((option (cdr (or (assoc from named)
                                       (and (not (equal (file-name-directory from) (file-name-directory to)))
                                            (not (assoc (directory-file-name (file-name-directory to)) named))
                                            (rassq 'org-agenda-files (list (assoc folder named))))))))
            (push (format "`%s' names %s or its folder. Ask the user to put %s there" option from to) warnings)))))))

(defun org-mcp--restorable-coding (name text)
  "Return the name of the coding system of the file NAME, with TEXT in it.
Fail if that would not turn TEXT into the file's bytes again."
  (let* ((origin (org-mcp--file-origin (org-mcp--find-file name)))
         (coding (org-mcp--coding (org-mcp--file-coding origin))))
    (with-temp-buffer
      (set-buffer-multibyte nil)
      (insert-file-contents-literally (org-mcp--local-name origin))
      (unless (equal (buffer-string) (encode-coding-string text coding))
        (org-mcp--fail "UNENCODABLE" (format "An undo could not give %s its exact bytes back" name)
                       "Ask the user to save it as UTF-8 first")))
    (symbol-name coding)))

(defun org-mcp--set-coding (name coding)
  "Have the new file NAME saved in the coding system that is named CODING."
  (ignore (setf (org-mcp--file-new-coding (org-mcp--find-file name)) (check-coding-system (intern coding)))))

(defun org-mcp--denote-slugs (title tags)
  "Return TITLE and TAGS as Denote spells them in a name, if it is loaded."
  (when (fboundp 'denote-sluggify)
    (let ((slugs (mapcar (lambda (tag) (denote-sluggify 'keyword tag)) tags)))
      (vector (denote-sluggify 'title title)
              (vconcat (if (bound-and-true-p denote-sort-keywords) (sort slugs #'string-collate-lessp) slugs))))))

;;;; After the files have moved

(defun org-mcp--visit-name (buffer name)
  "Have BUFFER, whose file has been renamed, visit NAME.
Nothing else changes."
  (with-current-buffer buffer
    (let ((change-major-mode-with-file-name
           (not (equal (file-name-extension name) (file-name-extension buffer-file-name))))
          (hooks (and (local-variable-p 'write-file-functions) write-file-functions)))
      (org-mcp--reading-quietly
        (set-visited-file-name name t t))
      (when hooks
        (setq-local write-file-functions hooks))
      ;; The file may have left org-roam's folder, or entered it.
      (remove-hook 'after-save-hook 'org-roam-db-autosync--try-update-on-save-h t)
      (org-mcp--tell-roam (lambda (_) (run-hooks 'org-roam-find-file-hook)) (org-mcp--true-name buffer))
      (dolist (other (buffer-list))
        (when (eq (buffer-base-buffer other) buffer)
          (with-current-buffer other (setq default-directory (file-name-directory name))))))))

(defun org-mcp--name-for-buffer (buffer name)
  "Return the true NAME, by way of the symbolic links in BUFFER's file name."
  (let* ((old (buffer-file-name buffer))
         (step (file-relative-name name (file-name-directory (org-mcp--local-name (org-mcp--true-name buffer)))))
         (linked (expand-file-name step (file-name-directory old))))
    (if (equal (file-truename linked) name) linked name)))

(defun org-mcp--follow-in-dired (moves)
  "Have each Dired buffer follow its folder.
MOVES is as for `org-mcp--rename-files'."
  (dolist (move moves)
    (let ((from (org-mcp--local-name (plist-get move :from)))
          (to (org-mcp--local-name (plist-get move :to))))
      (when (file-directory-p to)
        (require 'dired-aux)
        ;; Dired would not know its folder under a name that begins with ~.
        (dolist (buffer (dired-buffers-for-dir from))
          (with-current-buffer buffer (setq default-directory (expand-file-name default-directory))))
        (dired-rename-subdir from to)))))

(defun org-mcp--follow-moves (moves)
  "Have each buffer follow its file.
MOVES is as for `org-mcp--rename-files', but may also name folders."
  (when (bound-and-true-p dired-buffers)
    (org-mcp--on-keep (lambda () (org-mcp--follow-in-dired moves))))
  (dolist (buffer (and moves (buffer-list)))
    (when-let* ((old (org-mcp--true-name buffer)))
      (let ((new old))
        (dolist (move moves)
          (cl-destructuring-bind (&key from to) move
            (when (or (equal new from) (string-prefix-p (file-name-as-directory from) new))
              (setq new (concat to (substring new (length from)))))))
        (unless (equal new old)
          (push (cons buffer (buffer-file-name buffer)) (org-mcp--write-old-names org-mcp--write))
          (org-mcp--visit-name buffer (org-mcp--name-for-buffer buffer (org-mcp--local-name new))))))))

(defun org-mcp--tell-roam (function name)
  "Call org-roam's FUNCTION on the file NAME, if its database follows that file."
  (when (bound-and-true-p org-roam-db-autosync-mode)
    (with-demoted-errors "org-mcp: %S"
      ;; org-roam knows a file by its name below `org-roam-directory', which may be a symbolic link.
      (let* ((folder (expand-file-name (symbol-value 'org-roam-directory)))
             (file (expand-file-name (file-relative-name (org-mcp--local-name name) (file-truename folder)) folder)))
        (when (org-roam-file-p file)
          (funcall function file))))))

(defun org-mcp--update-roam (file)
  "Have org-roam read FILE, if it exists, without saving its buffer."
  (when (file-exists-p file)
    (org-mcp--overriding ((basic-save-buffer #'ignore))
      (org-roam-db-update-file file))
    ;; org-roam has read the buffer, so it must read the file again even if that stays as it is.
    (when-let* ((buffer (find-buffer-visiting file))
                ((buffer-modified-p buffer)))
      (org-roam-db-query [:update files :set (= hash "") :where (= file $s1)] file))))

(defun org-mcp--refresh-roam (names)
  "Have org-roam forget the files NAMES, and then read those that exist.
It refuses an ID that it still has in another file."
  (dolist (function (list #'org-roam-db-clear-file #'org-mcp--update-roam))
    (dolist (name names)
      (org-mcp--tell-roam function name))))

(defun org-mcp--follow-unsaved-ids (changed)
  "Tell org-roam of the IDs that move between the CHANGED files that stay unsaved.
The user can then save those in any order."
  (when (and (cdr changed) (seq-some (lambda (change) (plist-get change :lost-ids)) changed))
    (let (names)
      (dolist (change changed)
        (when (and (not (plist-get change :saved)) (or (plist-get change :lost-ids) (plist-get change :gained-ids)))
          (push (plist-get change :file) names)))
      (org-mcp--on-keep (lambda () (org-mcp--refresh-roam names))))))

(defun org-mcp--forget-old-name (file)
  "Take the old name of FILE, if it has been renamed, out of org-roam's database."
  (unless (equal (org-mcp--file-origin file) (org-mcp--file-name file))
    (org-mcp--tell-roam #'org-roam-db-clear-file (org-mcp--file-origin file))
    (setf (org-mcp--file-origin file) (org-mcp--file-name file))
    (org-mcp--on-keep (lambda () (org-mcp--tell-roam #'org-mcp--update-roam (org-mcp--file-name file))))))

(defun org-mcp--track-ids (name gained lost)
  "Record in Org's table that the file NAME has GAINED some IDs, and LOST others."
  (let ((file (org-mcp--local-name name)))
    (dolist (id (and (hash-table-p org-id-locations) lost))
      (when (equal (gethash id org-id-locations) (abbreviate-file-name file))
        (remhash id org-id-locations)))
    (dolist (id gained)
      (org-id-add-location id file))))

(provide 'org-mcp-files)
;;; org-mcp-files.el ends here

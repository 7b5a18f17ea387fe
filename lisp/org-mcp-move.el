;;; org-mcp-move.el --- Refiling, archiving and deleting subtrees -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Both files of a move are enlisted before Org touches either, so the
;; transaction can save the destination first, or put both back.

;;; Code:

(require 'org-mcp-headline)

(defun org-mcp--refile (file position target place)
  "Refile the subtree at POSITION in FILE to the file TARGET.
PLACE has the position of the new :parent (nil for the top level) and,
unless Org is to choose, the one :at which to insert.  Return the
subtree's whereabouts."
  (org-mcp--at file position
    (let* ((buffer (org-mcp--prepare target))
           (at (when-let* ((at (plist-get place :at)))
                 (with-current-buffer buffer
                   (org-with-point-at at
                     (unless (bolp) (forward-line))
                     (point-marker)))))
           (org-refile-keep nil)
           (paste (symbol-function 'org-paste-subtree)))
      (cl-letf (((symbol-function 'find-buffer-visiting) (lambda (&rest _) nil))
                ((symbol-function 'org-paste-subtree)
                 (lambda (level &rest options)
                   ;; Only Org's own paste is redirected, not one by a hook.
                   (fset 'org-paste-subtree paste)
                   (when at (goto-char at))
                   (apply paste (org-mcp--level-here level) options))))
        (org-refile nil nil (list "" (buffer-file-name buffer) nil (plist-get place :parent))))
      (when at (set-marker at nil)))
    (org-mcp--whereabouts)))

(defun org-mcp--prepare-archive ()
  "Enlist the file to which Org would archive the entry at point.
A file's own setting cannot name one that is not allowed."
  (let* ((location (or (org-entry-get nil "ARCHIVE" 'inherit) org-archive-location))
         (archive (condition-case nil
                      (let ((file-name-handler-alist nil))
                        (car (org-archive--compute-location location)))
                    (error (org-mcp--fail "INVALID_ARGUMENT"
                                          (format "The archive location %s is not of the form FILE::HEADING"
                                                  location))))))
    (when (file-remote-p archive)
      (org-mcp--fail "FILE_NOT_ALLOWED" "The archive for this entry is on another machine"))
    (org-mcp--prepare-unnamed
     archive (list :create t
                   :unlisted (and (equal location (default-value 'org-archive-location))
                                  ;; A link among the notes is no part of that setting.
                                  (not (and (file-symlink-p archive)
                                            (file-equal-p (file-name-directory archive) default-directory)))))
     "This entry's archive"
     "Ask the user to allow that file, or to archive the entry in Emacs")))

(defun org-mcp--begin-archive ()
  "Give the current buffer, an empty archive, the mode line that Org would.
Org does so when it finds a buffer in another mode, and this one is not."
  (let ((mode (assoc-default buffer-file-name auto-mode-alist #'string-match-p)))
    (unless (and (symbolp mode) (provided-mode-derived-p mode 'org-mode))
      (insert "#    -*- mode: org -*-\n\n"))))

(defun org-mcp--archive (file position)
  "Archive the subtree at POSITION in FILE, and return its whereabouts."
  (org-mcp--at file position
    (let* ((archive (org-mcp--prepare-archive))
           (empty (zerop (buffer-size archive)))
           ;; Org looks for the file, which is not there until the transaction ends.
           (org-archive-file-header-format (and empty org-archive-file-header-format))
           (org-archive-subtree-save-file-p nil))
      (when empty
        (with-current-buffer archive (org-mcp--begin-archive)))
      (cl-letf (((symbol-function 'find-buffer-visiting) (lambda (&rest _) nil)))
        (org-archive-subtree)))
    (org-mcp--whereabouts)))

(defun org-mcp--delete (file position)
  "Delete the subtree at POSITION in FILE.
Return non-nil if that cancelled the running clock."
  (org-mcp--at file position
    (let ((clocked (and (eq (marker-buffer org-clock-marker) (current-buffer))
                        (<= (point) org-clock-marker (1- (save-excursion (org-end-of-subtree t t)))))))
      (when clocked
        (org-clock-cancel))
      (org-cut-subtree)
      clocked)))

(provide 'org-mcp-move)
;;; org-mcp-move.el ends here

;;; org-mcp-move.el --- Refiling, archiving and deleting subtrees -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Org moves a subtree between the private copies of two files.  The
;; module opens both beforehand, and so it first asks where an archive is.

;;; Code:

(require 'org-mcp-headline)

(defun org-mcp--refile (headline target parent at)
  "Refile the subtree at the location HEADLINE to the file TARGET.
PARENT is the position of its new parent, or nil for the top level.
AT is where to insert it, or nil for Org to choose.  Return its location."
  (org-mcp--go-to headline)
  (let* ((buffer (org-mcp--copy-of target))
         (place (and at (with-current-buffer buffer
                          (org-with-point-at at
                            (unless (bolp) (forward-line))
                            (point-marker)))))
         (pasted nil))
    (org-mcp--overriding
        ((org-paste-subtree (lambda (paste &optional level &rest options)
                              ;; Only Org's own paste is redirected, not one by a hook.
                              (unless (cl-shiftf pasted t)
                                (when place (goto-char place))
                                (setq level (org-mcp--level-here level)))
                              (apply paste level options))))
      (org-refile nil nil (list "" (buffer-file-name buffer) nil parent)))
    (when place (set-marker place nil)))
  (org-mcp--subject-location))

(defun org-mcp--archive-file (headline)
  "Return the :file to which Org would archive the entry at the location HEADLINE.
It is :global if the user's own setting names it, and not the note."
  (org-mcp--go-to headline)
  (let* ((location (or (org-entry-get nil "ARCHIVE" 'inherit) org-archive-location))
         (archive (condition-case nil
                      (let ((file-name-handler-alist nil))
                        (car (org-archive--compute-location location)))
                    (error (org-mcp--fail "INVALID_ARGUMENT"
                                          (format "The archive location %s is not of the form FILE::HEADING"
                                                  location))))))
    (when (file-remote-p archive)
      (org-mcp--fail "FILE_NOT_ALLOWED" "The archive for this entry is on another machine"))
    (list :file (org-mcp--module-name archive)
          :global (and (equal location (default-value 'org-archive-location))
                       ;; A link among the notes is no part of that setting.
                       (not (and (file-symlink-p archive)
                                 (file-equal-p (file-name-directory archive) default-directory)))))))

(defun org-mcp--begin-archive ()
  "Give the current buffer, an empty archive, the mode line that Org would.
Org does so when it finds a buffer in another mode, and this one is not."
  (let ((mode (assoc-default buffer-file-name auto-mode-alist #'string-match-p)))
    (unless (and (symbolp mode) (provided-mode-derived-p mode 'org-mode))
      (insert "#    -*- mode: org -*-\n\n"))))

(defun org-mcp--archive (headline archive)
  "Move the subtree at the location HEADLINE to ARCHIVE, its archive file.
Return its location."
  (org-mcp--go-to headline)
  (let* ((buffer (org-mcp--copy-of archive))
         (empty (zerop (buffer-size buffer)))
         ;; Org looks for the file, which is not there until the commit.
         (org-archive-file-header-format (and empty org-archive-file-header-format))
         (org-archive-subtree-save-file-p nil))
    (when empty
      (with-current-buffer buffer (org-mcp--begin-archive)))
    (org-archive-subtree))
  (org-mcp--subject-location))

(defun org-mcp--delete (headline)
  "Delete the subtree at the location HEADLINE.
Return non-nil if that cancelled the running clock."
  (org-mcp--go-to headline)
  (let ((clocked (and (eq (marker-buffer org-clock-marker) (current-buffer))
                      (<= (point) org-clock-marker (1- (save-excursion (org-end-of-subtree t t)))))))
    (when clocked
      (org-clock-cancel))
    (org-cut-subtree)
    clocked))

(provide 'org-mcp-move)
;;; org-mcp-move.el ends here

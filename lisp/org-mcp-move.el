;;; org-mcp-move.el --- Refiling, archiving and deleting subtrees -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Org moves a subtree between the private copies of two files.  The
;; module must open both files before the command runs.  To archive, it
;; therefore first calls `org-mcp--archive-file' to learn the destination.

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
                              ;; Redirect only the first paste, which is Org's.  A later one is a hook's.
                              (unless (cl-shiftf pasted t)
                                (when place (goto-char place))
                                (setq level (org-mcp--insertion-level level)))
                              (apply paste level options))))
      (org-refile nil nil (list "" (buffer-file-name buffer) nil parent)))
    (when place (set-marker place nil)))
  (org-mcp--subject-location))

(defun org-mcp--archive-file (headline)
  "Return the :file to which Org would archive the entry at the location HEADLINE.
:global is non-nil if the user's global `org-archive-location' names that
file, and nil if the note does.  A global archive need not be allowed."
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
                       ;; A symbolic link beside the note could point anywhere, and the
                       ;; user's setting did not choose its target.
                       (not (and (file-symlink-p archive)
                                 (file-equal-p (file-name-directory archive) default-directory)))))))

(defun org-mcp--insert-mode-cookie ()
  "Insert a -*- line for Org mode in the current buffer, an empty archive.
Do so only if the file's name would not select Org mode.  Org inserts
this line when it finds the archive in another mode, but a private copy
is in Org mode already."
  (let ((mode (assoc-default buffer-file-name auto-mode-alist #'string-match-p)))
    (unless (and (symbolp mode) (provided-mode-derived-p mode 'org-mode))
      (insert "#    -*- mode: org -*-\n\n"))))

(defun org-mcp--archive (headline archive)
  "Move the subtree at the location HEADLINE to ARCHIVE, its archive file.
Return its location."
  (org-mcp--go-to headline)
  (let* ((buffer (org-mcp--copy-of archive))
         (empty (zerop (buffer-size buffer)))
         ;; Org adds the header whenever the file does not exist on disk.  A new archive
         ;; is not saved until the commit, so a batch would get the header repeatedly.
         (org-archive-file-header-format (and empty org-archive-file-header-format))
         (org-archive-subtree-save-file-p nil))
    (when empty
      (with-current-buffer buffer (org-mcp--insert-mode-cookie)))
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

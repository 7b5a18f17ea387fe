;;; org-mcp-checkboxes.el --- Checkboxes after an edit of their list -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Org works out what each parent's checkbox should be.  A box that the
;; caller has set stays as it was written, with a warning if Org's own
;; command would have refused it.

;;; Code:

(require 'org-mcp-command)

(defun org-mcp--checkbox-objection (item struct)
  "Return what Org has against the checkbox at ITEM, as (POSITION . REASON).
STRUCT is its list, with the boxes as Org would have them."
  (goto-char item)
  (let* ((box (and (org-at-item-checkbox-p) (match-string 1)))
         (prevs (org-list-prevs-alist struct))
         (ticked (lambda (item) (equal (org-list-get-checkbox item struct) "[X]"))))
    (cond ((not (equal box (org-list-get-checkbox item struct)))
           (cons item "this checkbox disagrees with its subitems, and Org will reset it"))
          ((and (org-at-radio-list-p) (> (seq-count ticked (org-list-get-all-items item struct prevs)) 1))
           (cons item "this is a radio list, and more than one of its items is ticked"))
          ((org-entry-get nil "ORDERED")
           (when-let* ((blocker (org-list-struct-fix-box (copy-tree struct) (org-list-parents-alist struct) prevs t)))
             (cons blocker "this checkbox is empty, but the entry is ORDERED and a later one is ticked"))))))

(defun org-mcp--update-list (struct outdated toggled)
  "In the list STRUCT, update the items at OUTDATED and the items above them.
The items at TOGGLED keep their state.  Return Org's objections to them."
  (let ((parents (org-list-parents-alist struct)) done)
    (org-list-struct-fix-box struct parents (org-list-prevs-alist struct))
    (dolist (item outdated)
      (while (and item (org-list-get-checkbox item struct) (not (memq item done)))
        (push item done)
        (goto-char item)
        ;; Each box has three characters, so no position changes.
        (when (and (not (memq item toggled)) (org-at-item-checkbox-p))
          (let ((box (org-list-get-checkbox item struct)))
            (unless (equal box (match-string 1))
              (replace-match box t t nil 1))))
        (setq item (org-list-get-parent item struct parents))))
    (seq-some (lambda (item) (org-mcp--checkbox-objection item struct)) toggled)))

(defun org-mcp--update-checkboxes (file outdated toggled sections)
  "In FILE, update the OUTDATED parent items and the cookies of SECTIONS.
The caller has set the items in TOGGLED.  All three are lists of
positions.  Return a vector of warnings, at most one for each list."
  (set-buffer (org-mcp--copy-of file))
  (let ((rest (append outdated toggled nil)) warnings)
    (while rest
      (goto-char (pop rest))
      (when (org-at-item-checkbox-p)
        (let* ((struct (org-list-struct))
               (in-list (lambda (item) (assq item struct))))
          (setq rest (seq-remove in-list rest))
          (pcase (org-mcp--update-list struct (seq-filter in-list outdated) (seq-filter in-list toggled))
            (`(,item . ,reason) (push (format "%s:%d: %s" file (line-number-at-pos item t) reason) warnings))))))
    ;; A hook may change a headline above, which moves the sections below it.
    (dolist (section (mapcar #'copy-marker sections))
      (goto-char section)
      (org-update-checkbox-count)
      (org-mcp--flush-log)
      (set-marker section nil))
    (vconcat (nreverse warnings))))

(provide 'org-mcp-checkboxes)
;;; org-mcp-checkboxes.el ends here

;;; org-mcp-folds.el --- Keeping folded entries folded through a write -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Text that is inserted at the edge of a fold is outside it, and text that
;; moves loses its folds.  So the folds that a write touches are noted
;; before its edits, and made again after them.

;;; Code:

(require 'org)
(require 'org-mcp-markers)

(defun org-mcp--fold-at-headline ()
  "Return what is folded of the headline at point: `subtree', `entry' or nil."
  (when (invisible-p (line-end-position))
    (let ((level (org-outline-level)))
      (save-excursion
        (org-next-visible-heading 1)
        (if (and (org-at-heading-p) (not (invisible-p (point))) (> (org-outline-level) level))
            'entry
          'subtree)))))

(defun org-mcp--visible-headline (position)
  "Return where the visible headline above the text before POSITION begins."
  (goto-char position)
  (skip-chars-backward " \t\n")
  (unless (org-before-first-heading-p)
    (org-back-to-heading t)
    (while (and (invisible-p (point)) (org-up-heading-safe)))
    (point)))

(defun org-mcp--plan-folds (departures edits shifts)
  "Return the folds to make after EDITS of the current buffer, each (KIND . PLACE).
PLACE is a marker at a headline.  For one that DEPARTURES take away,
it is the result of `org-mcp--destination', which also uses SHIFTS."
  (when (derived-mode-p 'org-mode)
    (org-with-wide-buffer
     (let ((done 0) folds)
       (dolist (headline (delete-dups (mapcar (lambda (edit) (org-mcp--visible-headline (car edit))) edits)))
         (when (and headline (not (org-mcp--erased-p headline edits)))
           (goto-char headline)
           (when-let* ((kind (org-mcp--fold-at-headline)))
             (push (cons kind (point-marker)) folds))))
       (dolist (departure departures folds)
         (goto-char (org-mcp--shifted (car (plist-get departure :from)) shifts))
         (when-let* (((and (>= (point) done) (plist-get departure :to) (org-at-heading-p)))
                     (kind (org-mcp--fold-at-headline)))
           (push (cons kind (org-mcp--destination (point) (list departure) shifts)) folds)
           (when (eq kind 'subtree)
             (setq done (org-end-of-subtree t t)))))))))

(defun org-mcp--set-fold (start end hidden)
  "Fold the text from START to END if HIDDEN, or else unfold it."
  ;; Org 9.6 renamed this function.
  (funcall (seq-find #'fboundp '(org-fold-region org-flag-region)) start end hidden 'outline))

(defun org-mcp--fold (kind marker)
  "Fold the KIND of text, `entry' or `subtree', below the headline at MARKER."
  (org-with-point-at marker
    (when (and (derived-mode-p 'org-mode) (org-at-heading-p))
      (let ((start (line-end-position))
            (next (progn (if (eq kind 'subtree) (org-end-of-subtree t t) (outline-next-heading))
                         (point))))
        (skip-chars-backward " \t\n" start)
        (org-mcp--set-fold start (line-end-position) t)
        ;; A fold at the end of the buffer includes the last newline, which a new headline needs.
        (unless (or (= next (point-max)) (invisible-p next))
          (org-mcp--set-fold (1- next) next nil)))))
  (set-marker marker nil))

(provide 'org-mcp-folds)
;;; org-mcp-folds.el ends here

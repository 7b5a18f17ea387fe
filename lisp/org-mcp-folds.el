;;; org-mcp-folds.el --- Keeping folded entries folded through a write -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Text that is inserted at the edge of a fold is outside it, and text that
;; moves loses its folds.  So the folds that a write touches are noted
;; before its edits, and made again after them.  New entries are folded
;; like the entries around them, and new drawers as Org folds its own.

;;; Code:

(require 'org)
(require 'org-mcp-markers)

(defconst org-mcp--fold-neighbours 20
  "How many visible headlines on each side show how a new entry should look.")

(defconst org-mcp--fold-limit 100000
  "The entries and drawers of a longer insertion are not folded one by one.")

;;;; What is folded now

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

(defun org-mcp--entry-view ()
  "Return `folded' or `open' for the headline at point, or nil if it has no text."
  (save-excursion
    (end-of-line)
    (cond ((invisible-p (point)) 'folded)
          ((progn (skip-chars-forward " \t\n") (not (or (eobp) (org-at-heading-p)))) 'open))))

(defun org-mcp--view-depth ()
  "Return the deepest visible level near point, if the entries there are folded."
  (let (view (depth 0))
    (dolist (step '(1 -1))
      (save-excursion
        (unless (org-at-heading-p) (org-next-visible-heading step))
        (cl-loop repeat org-mcp--fold-neighbours
                 for start = (point)
                 while (org-at-heading-p)
                 do (setq view (or view (org-mcp--entry-view))
                          depth (max depth (org-outline-level)))
                 (org-next-visible-heading step)
                 until (= (point) start))))
    (and (eq view 'folded) depth)))

(defun org-mcp--folded-lines ()
  "Return (LINE . NTH) for each folded drawer, block or item in this entry.
LINE is its first line, and is the NTH line of the entry with that text."
  (save-excursion
    (let ((end (save-excursion (outline-next-heading) (point)))
          (counts (make-hash-table :test #'equal))
          lines)
      (while (and (zerop (forward-line)) (< (point) end))
        (let* ((line (string-trim (buffer-substring-no-properties (point) (line-end-position))))
               (nth (cl-incf (gethash line counts 0))))
          (when (and (invisible-p (line-end-position)) (not (invisible-p (1- (point)))))
            (push (cons line nth) lines))))
      (nreverse lines))))

;;;; Planning

(defun org-mcp--plan-fold-above (edit edits point)
  "Return the fold to make for the visible headline above EDIT, one of EDITS.
An entry that has no text yet stays open if the user's POINT is in it."
  (when-let* ((headline (org-mcp--visible-headline (car edit)))
              ((not (org-mcp--erased-p headline edits))))
    (goto-char headline)
    (let* ((next (save-excursion (outline-next-heading) (point)))
           (has-children (< next (save-excursion (org-end-of-subtree t t))))
           (kind (org-mcp--fold-at-headline))
           (has-point (and (< (line-end-position) point) (or (< point next) (= point next (point-max))))))
      (when-let* ((kind (cond ((and kind has-children) kind)
                              ((or kind (not (or (org-mcp--entry-view) has-point)))
                               (org-mcp--view-depth)))))
        (cons (list :kind kind) (point-marker))))))

(defun org-mcp--plan-folds (name departures edits shifts)
  "Return the folds to make after EDITS of the current buffer, of the file NAME.
Each is (HOW . PLACE), with HOW for `org-mcp--fold'.  PLACE is a marker
at a headline, or (:inserted NAME POSITION) for new text.  For an entry
that DEPARTURES take away, it is the result of `org-mcp--destination',
which also uses SHIFTS."
  (when (derived-mode-p 'org-mode)
    (let ((point (point)) (growth 0) (done 0) folds)
      (org-with-wide-buffer
       (dolist (edit (reverse edits))
         (pcase-let ((`(,start ,end ,text) edit))
           (when (and (< (length text) org-mcp--fold-limit) (string-match-p "^\\*+ \\|^[ \t]*:" text))
             (goto-char (or (org-mcp--visible-headline start) start))
             (push (list (list :length (length text) :kind (org-mcp--view-depth)) :inserted name (+ start growth))
                   folds))
           (cl-incf growth (- (length text) (- end start))))
         (when-let* ((fold (org-mcp--plan-fold-above edit edits point)))
           (push fold folds)))
       (dolist (departure departures folds)
         (goto-char (org-mcp--shifted (car (plist-get departure :from)) shifts))
         (when (and (>= (point) done) (plist-get departure :to) (org-at-heading-p))
           (let* ((kind (org-mcp--fold-at-headline))
                  (how (if kind
                           (list :kind kind)
                         (list :open (org-mcp--entry-view) :lines (org-mcp--folded-lines)))))
             (push (cons how (org-mcp--destination (point) (list departure) shifts)) folds)
             (when (eq kind 'subtree)
               (setq done (org-end-of-subtree t t))))))))))

;;;; Folding

(defun org-mcp--call-renamed (names &rest arguments)
  "Call the first of NAMES that is defined with ARGUMENTS; Org 9.6 renamed them."
  (apply (seq-find #'fboundp names) arguments))

(defun org-mcp--fold-entry (kind)
  "Fold the text below the headline at point.
KIND is `entry', `subtree', or the deepest level that stays visible."
  (save-excursion
    (let* ((start (line-end-position))
           (whole (if (numberp kind) (>= (org-outline-level) kind) (eq kind 'subtree)))
           (next (progn (if whole (org-end-of-subtree t t) (outline-next-heading)) (point)))
           (names '(org-fold-region org-flag-region)))
      (when (> next (1+ start))
        (org-mcp--call-renamed names start (if (bolp) (1- next) next) t 'outline))
      ;; A fold at the end of the buffer includes the last newline, which a new headline needs.
      (unless (or (= next (point-max)) (invisible-p next))
        (org-mcp--call-renamed names (1- next) next nil 'outline)))))

(defun org-mcp--fold-line ()
  "Fold the drawer, block or item that begins on this line."
  (save-excursion
    (beginning-of-line)
    (cond ((looking-at-p org-drawer-regexp)
           (org-mcp--call-renamed '(org-fold-hide-drawer-toggle org-hide-drawer-toggle) t t))
          ((org-at-item-p) (org-list-set-item-visibility (point) (org-list-struct) 'folded))
          (t (org-mcp--call-renamed '(org-fold-hide-block-toggle org-hide-block-toggle) t t)))))

(defun org-mcp--fold-new-text (end kind planned)
  "Fold the drawers between point and END, and the entries by KIND, if any.
PLANNED maps the headlines that have folds of their own to those."
  (let (how headlines)
    (while (re-search-forward (concat "^\\*+ \\|" org-drawer-regexp) end t)
      (cond ((org-at-heading-p)
             (setq how (gethash (line-beginning-position) planned))
             (unless (or (plist-get how :kind) (plist-get how :open))
               (push (line-beginning-position) headlines)))
            ((or (plist-get how :open) (equal (upcase (match-string 1)) "END")))
            (t (org-mcp--fold-line))))
    (dolist (headline (and kind headlines))
      (goto-char headline)
      (org-mcp--fold-entry kind))))

(defun org-mcp--fold (how planned)
  "Fold the text at point according to the plist HOW.
It has the :length of new text, or the :lines that begin folds in an
entry, and a :kind for `org-mcp--fold-entry'.
PLANNED is as for `org-mcp--fold-new-text'."
  (cl-destructuring-bind (&key length kind lines &allow-other-keys) how
    (cond (length (org-mcp--fold-new-text (min (+ (point) length) (point-max)) kind planned))
          ((not (org-at-heading-p)))
          (kind (org-mcp--fold-entry kind))
          (t (let ((end (save-excursion (outline-next-heading) (point))))
               (pcase-dolist (`(,line . ,nth) lines)
                 (save-excursion
                   (when (re-search-forward (concat "^[ \t]*" (regexp-quote line) "[ \t]*$") end t nth)
                     (org-mcp--fold-line)))))))))

(defun org-mcp--make-folds (folds)
  "Make FOLDS, each (HOW . MARKER), and free their markers."
  (pcase-dolist (`(,buffer . ,folds) (seq-group-by (lambda (fold) (marker-buffer (cdr fold))) folds))
    (when (and buffer (provided-mode-derived-p (buffer-local-value 'major-mode buffer) 'org-mode))
      (let ((planned (make-hash-table)))
        (pcase-dolist (`(,how . ,marker) folds)
          (unless (plist-get how :length)
            (puthash (marker-position marker) how planned)))
        ;; In Org 9.5 a fold replaces those inside it, so drawers come first and parents last.
        (pcase-dolist (`(,how . ,marker)
                       (seq-sort-by (pcase-lambda (`(,how . ,marker))
                                      (if (plist-get how :length) most-positive-fixnum (marker-position marker)))
                                    #'> folds))
          (org-with-point-at marker
            (org-mcp--fold how planned))
          (set-marker marker nil))))))

(provide 'org-mcp-folds)
;;; org-mcp-folds.el ends here

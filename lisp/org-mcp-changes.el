;;; org-mcp-changes.el --- Changing a buffer, logging that, and taking it back -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The module plans edits as values.  This file makes them in a buffer,
;; tells the module what Org or a hook has changed there, and returns a
;; buffer to a checkpoint with all of its markers and overlays.

;;; Code:

(require 'cl-lib)
(require 'org-macs)
(require 'subr-x)

(defvar evil-undo-list-pointer)

;;;; Edits

(defun org-mcp--make-edits (edits)
  "Make EDITS, each (START END TEXT), one after the other in the current buffer."
  ;; Column view and org-transclusion make text read-only.
  (let ((inhibit-read-only t))
    (org-with-wide-buffer
     (pcase-dolist (`(,start ,end ,text) edits)
       (goto-char start)
       (if (and (= start end) (bolp) (not (eobp)) (string-suffix-p "\n" text))
           ;; A marker at the start of a line belongs to that line.
           (insert-before-markers text)
         ;; Inserting first leaves the markers at the end of the old text after the new.
         (insert text)
         (delete-region (point) (+ (point) (- end start))))))))

;;;; The log of changes

(cl-defstruct (org-mcp--log (:constructor org-mcp--make-log) (:copier nil))
  "The changes to a buffer since its tick was FIRST-TICK and its size FIRST-SIZE.
HEAD and TAIL count the characters untouched at each end.  ENTRIES
has the arguments of each change, latest first.  TICK and SIZE are
those after the last entry; TICK is nil once a change has been missed."
  (first-tick (buffer-chars-modified-tick))
  (first-size (buffer-size))
  (head (buffer-size))
  (tail (buffer-size))
  (tick (buffer-chars-modified-tick))
  (size (buffer-size))
  entries)

(defvar-local org-mcp--current-log nil
  "The log that this buffer's changes go to.")

(defun org-mcp--log-complete-p (log)
  "Return non-nil if LOG has every change to the current buffer."
  (and (eql (org-mcp--log-tick log) (buffer-chars-modified-tick))
       (= (org-mcp--log-size log) (buffer-size))))

(defun org-mcp--before-change (&rest _)
  "Notice if the buffer has changed with its change hooks off."
  (when (and org-mcp--current-log (not (org-mcp--log-complete-p org-mcp--current-log)))
    (setf (org-mcp--log-tick org-mcp--current-log) nil)))

(defun org-mcp--after-change (start end old-length)
  "Log that the text from START to END has replaced OLD-LENGTH characters."
  (let ((log org-mcp--current-log))
    ;; A change of text properties leaves the tick as it is.
    (when (and log (org-mcp--log-tick log) (/= (org-mcp--log-tick log) (buffer-chars-modified-tick)))
      (push (list start end old-length) (org-mcp--log-entries log))
      (cl-callf min (org-mcp--log-head log) (1- start))
      (cl-callf min (org-mcp--log-tail log) (- (buffer-size) (1- end)))
      (cl-incf (org-mcp--log-size log) (- end start old-length))
      (setf (org-mcp--log-tick log) (buffer-chars-modified-tick)))))

(defun org-mcp--start-log ()
  "Start to log each change to the current buffer, and return the log."
  (add-hook 'before-change-functions #'org-mcp--before-change 100 t)
  (add-hook 'after-change-functions #'org-mcp--after-change -100 t)
  (setq org-mcp--current-log (org-mcp--make-log)))

(defun org-mcp--stop-log ()
  "Stop the log of the current buffer."
  (remove-hook 'before-change-functions #'org-mcp--before-change t)
  (remove-hook 'after-change-functions #'org-mcp--after-change t)
  (kill-local-variable 'org-mcp--current-log))

(defun org-mcp--logged-changes (log)
  "Describe to the module what has changed in the current buffer since LOG began.
Return nil if nothing has."
  (unless (and (= (org-mcp--log-first-tick log) (buffer-chars-modified-tick))
               (= (org-mcp--log-first-size log) (buffer-size)))
    (let* ((complete (org-mcp--log-complete-p log))
           (head (if complete (org-mcp--log-head log) 0))
           (tail (if complete (max 0 (min (org-mcp--log-tail log) (- (buffer-size) head))) 0)))
      (list :head head :tail tail
            :log (and complete (reverse (org-mcp--log-entries log)))
            :text (org-with-wide-buffer
                   (string-to-multibyte (buffer-substring-no-properties (1+ head) (- (point-max) tail))))))))

;;;; Checkpoints

(cl-defstruct (org-mcp--checkpoint (:constructor org-mcp--make-checkpoint) (:copier nil))
  "A buffer's state before a write, apart from its text.
New entries of the undo list come before UNDO-TAIL.  OVERLAYS has
each overlay with its ends."
  (undo-list buffer-undo-list)
  undo-tail
  (modified (buffer-modified-p))
  (modtime (visited-file-modtime))
  (coding buffer-file-coding-system)
  (point (point))
  (narrowing (cons (point-min) (point-max)))
  overlays)

(defun org-mcp--set-checkpoint ()
  "Return a checkpoint of the current buffer, which records undo from now on."
  (let ((checkpoint (org-mcp--make-checkpoint)))
    (cond ((not (listp buffer-undo-list)) (setq buffer-undo-list nil))
          ((car buffer-undo-list) (push nil buffer-undo-list)))
    (setf (org-mcp--checkpoint-undo-tail checkpoint) buffer-undo-list
          (org-mcp--checkpoint-overlays checkpoint)
          (mapcar (lambda (overlay) (list overlay (overlay-start overlay) (overlay-end overlay)))
                  (org-with-wide-buffer (overlays-in (point-min) (point-max)))))
    checkpoint))

(defun org-mcp--undo-entries-since (checkpoint)
  "Return the undo entries since CHECKPOINT, latest first and without boundaries.
Return nil if a hook has replaced the undo list."
  (let ((tail (org-mcp--checkpoint-undo-tail checkpoint)))
    (and (listp buffer-undo-list)
         (cl-tailp tail buffer-undo-list)
         (delq nil (cl-ldiff buffer-undo-list tail)))))

(defun org-mcp--end-undo-step (checkpoint)
  "Make one undo step of every change to the current buffer since CHECKPOINT."
  (if (eq (org-mcp--checkpoint-undo-list checkpoint) t)
      (setq buffer-undo-list t)
    (when-let* ((entries (org-mcp--undo-entries-since checkpoint)))
      (setq buffer-undo-list (nconc entries (org-mcp--checkpoint-undo-tail checkpoint)))
      ;; The user's next character would remove a boundary that was only pushed.
      (undo-boundary)
      ;; evil makes one step of all that comes after this place in the list.
      (when (bound-and-true-p evil-undo-list-pointer)
        (setq evil-undo-list-pointer buffer-undo-list)))))

(defun org-mcp--undo-entries (entries)
  "Undo ENTRIES of the current buffer's undo list.
`primitive-undo' would not put back the markers of an indirect buffer,
such as the ends of its narrowing."
  (dolist (entry entries)
    (pcase entry
      (`(,(and (pred markerp) marker) . ,adjustment)
       (when (marker-buffer marker)
         (set-marker marker (- marker adjustment) (marker-buffer marker))))
      (_ (primitive-undo 1 (list entry))))))

(defun org-mcp--replace-text (text)
  "Make TEXT that of the current buffer, changing as little as possible."
  (let ((buffer (current-buffer)) (case-fold-search nil))
    (with-temp-buffer
      (insert text)
      (unless (zerop (compare-buffer-substrings nil nil nil buffer nil nil))
        (let ((source (current-buffer)))
          (with-current-buffer buffer
            (replace-buffer-contents source 1)))))))

(defun org-mcp--return-to-checkpoint (checkpoint &optional text)
  "Make the current buffer as it was at CHECKPOINT, when it held TEXT.
TEXT is needed only if a hook has changed it behind the undo list's back."
  (let ((inhibit-read-only t) (create-lockfiles nil) (undo-in-progress t))
    (widen)
    (unwind-protect
        (org-mcp--undo-entries (org-mcp--undo-entries-since checkpoint))
      (when text
        (org-mcp--replace-text text))))
  (pcase-dolist (`(,overlay ,start ,end) (org-mcp--checkpoint-overlays checkpoint))
    (move-overlay overlay start end (current-buffer)))
  (pcase-let ((`(,start . ,end) (org-mcp--checkpoint-narrowing checkpoint)))
    (narrow-to-region start end))
  (goto-char (org-mcp--checkpoint-point checkpoint))
  (setq buffer-undo-list (org-mcp--checkpoint-undo-list checkpoint)
        buffer-file-coding-system (org-mcp--checkpoint-coding checkpoint))
  (set-visited-file-modtime (org-mcp--checkpoint-modtime checkpoint))
  (set-buffer-modified-p (org-mcp--checkpoint-modified checkpoint)))

(provide 'org-mcp-changes)
;;; org-mcp-changes.el ends here

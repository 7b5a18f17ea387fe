;;; org-mcp-commit.el --- The steps of a commit that only Lisp can take -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The module calls these steps in order: apply the result to the buffers,
;; confirm, and then keep the change or roll it back.  They run inside
;; `org-mcp--writing', which leaves no buffer half changed, whatever stops
;; the module.

;;; Code:

(require 'subr-x)
(require 'org-mcp-files)
(require 'org-mcp-folds)

(declare-function org-mcp-module-progress "ext:org-mcp-module")

(defvar org-mcp--confirm-function #'ignore
  "Called just before a change is kept; it fails if nobody wants it any more.")

(defvar org-mcp-after-change-functions nil
  "Called after each change that is kept, with the tool's name and the files.")

;;;; Applying the result

(defun org-mcp--ensure-unchanged (file)
  "Fail if the user's text of FILE has changed since it was opened."
  (let ((name (org-mcp--file-origin file))
        (buffer (org-mcp--file-buffer file)))
    (unless (if buffer
                (and (buffer-live-p buffer)
                     (equal (with-current-buffer buffer (org-mcp--buffer-version)) (org-mcp--file-version file)))
              (not (remq (org-mcp--file-copy file) (org-mcp--file-buffers name t))))
      (org-mcp--fail "CONFLICT" (concat name " changed in Emacs during the edit") "Read it again, then retry"))))

(defun org-mcp--follow-with-point (name moves shifts)
  "Have point follow its entry in the file NAME, if the write is kept.
MOVES are from `org-mcp--plan-point-moves', and SHIFTS are those of
the current buffer.
Fail with BUSY if the user is typing in an entry that leaves this file."
  (dolist (move moves)
    (let ((place (pcase (cdr move)
                   (`(,(pred (equal name)) ,position) (copy-marker (org-mcp--shifted position shifts))))))
      (when (and (not place) (eq (car move) (selected-window)))
        (setq org-mcp--typing-interrupted t)
        (org-mcp--check-not-busy name))
      (org-mcp--on-keep (lambda () (org-mcp--move-point (car move) place))))))

(cl-defun org-mcp--update-buffer (file &key refresh utf-8 preparations edits shifts-before shifts-after
                                       departures old-settings settings)
  "Make PREPARATIONS and then EDITS in the user's buffer of FILE.
If REFRESH, the preparations bring it up to date with its file, and
UTF-8 says whether that is plain UTF-8.
SHIFTS-BEFORE and SHIFTS-AFTER lead from the file's positions to the
buffer's.  The headings of DEPARTURES leave it, and its OLD-SETTINGS
become SETTINGS.  Return what `org-mcp--plan-marker-moves' does."
  (with-current-buffer (org-mcp--file-buffer file)
    (let ((clone (org-mcp--file-copy file))
          (moves (and preparations (org-mcp--plan-marker-moves nil preparations nil)))
          points)
      (org-mcp--make-multibyte)
      (setf (org-mcp--file-checkpoint file) (org-mcp--set-checkpoint))
      (if (not refresh)
          (org-mcp--make-edits preparations)
        (org-mcp--reverting
          (org-mcp--make-edits preparations)
          (setq buffer-file-coding-system (org-mcp--file-coding (org-mcp--file-origin file) utf-8))
          (org-mcp--mark-saved)))
      (setq moves (nconc (org-mcp--plan-marker-moves departures edits shifts-before) moves)
            points (org-mcp--plan-point-moves departures shifts-before))
      (setf (org-mcp--file-folds file) (org-mcp--plan-folds (org-mcp--file-name file) departures edits shifts-before))
      (org-mcp--make-edits edits)
      (org-mcp--follow-with-point (org-mcp--file-name file) points shifts-after)
      (when clone
        (org-mcp--move-clock clone (current-buffer) shifts-after)
        (org-mcp--kill-private clone)
        (setf (org-mcp--file-copy file) nil))
      (let ((buffer (current-buffer)))
        (org-mcp--on-keep
         (lambda ()
           (with-current-buffer buffer
             (when (or clone refresh (not (equal settings old-settings)))
               (org-mcp--follow-settings settings old-settings))
             (when edits
               (org-mcp--forget-agenda-undo buffer))
             ;; Taking back a clock-in removes the line of the running clock.
             (when (eq (marker-buffer org-clock-marker) buffer)
               (org-mcp--drop-lost-clock))))))
      moves)))

(defun org-mcp--shifts-after (name updates)
  "Return the shifts of the user's buffer of the file NAME.
UPDATES are as for `org-mcp--apply-updates', and have all been made."
  (let ((update (seq-find (lambda (update) (equal (plist-get update :file) name)) updates)))
    (plist-get (plist-get update :buffer) :shifts-after)))

(defun org-mcp--refold (updates)
  "Make the planned folds, if the write is kept.
UPDATES are as for `org-mcp--apply-updates', and have all been made."
  (let (folds)
    (cl-flet ((mark (name position)
                (set-marker (make-marker) (and (org-mcp--file-buffer (org-mcp--find-file name)) position)
                            (org-mcp--file-buffer (org-mcp--find-file name)))))
      (dolist (file (org-mcp--write-files org-mcp--write))
        (pcase-dolist (`(,how . ,place) (org-mcp--file-folds file))
          (push (cons how (pcase place
                            (`(:inserted ,name ,position) (mark name position))
                            (`(,name ,position)
                             (mark name (org-mcp--shifted position (org-mcp--shifts-after name updates))))
                            (marker marker)))
                folds))))
    (org-mcp--on-keep (lambda () (org-mcp--make-folds folds)))))

(defun org-mcp--marker-mover (move updates)
  "Return a function to make MOVE, from `org-mcp--plan-marker-moves'.
UPDATES are as for `org-mcp--apply-updates', and have all been made."
  (pcase move
    (`(,line . deleted) (lambda () (org-mcp--disable-agenda-line line)))
    (`(,marker ,name ,position)
     (let ((file (org-mcp--find-file name))
           (shifts (org-mcp--shifts-after name updates)))
       (setf (org-mcp--file-needed file) t)
       (org-mcp--marker-mover
        (cons marker (set-marker (make-marker) (org-mcp--shifted position shifts) (org-mcp--file-target file)))
        updates)))
    (`(,marker . ,place) (lambda () (set-marker marker (marker-position place) (marker-buffer place))))))

(defun org-mcp--prepare-save (update)
  "Run `before-save-hook' if UPDATE asks for that, and describe its buffer."
  (let* ((name (plist-get update :file))
         (hooks (plist-get update :hooks))
         (file (org-mcp--find-file name)))
    (with-current-buffer (org-mcp--file-target file)
      (let ((log (org-mcp--start-log))
            (differs (plist-get (plist-get update :buffer) :shifts-after)))
        (when (org-mcp--file-new-coding file)
          (setq buffer-file-coding-system (org-mcp--file-new-coding file)))
        (when hooks
          (org-mcp--run-save-hook name 'before-save-hook))
        (org-mcp--stop-log)
        (setf (org-mcp--file-version file) (org-mcp--buffer-version))
        (org-mcp--check-encodable name (org-mcp--coding))
        (list :version (and (org-mcp--file-buffer file) (not differs) (org-mcp--file-version file))
              :utf-8 (org-mcp--utf-8-p)
              :changes (and (not differs) (org-mcp--logged-changes log))
              :contents (and differs hooks (org-mcp--buffer-contents)))))))

(defun org-mcp--apply-updates (updates)
  "Change the buffers as the module has planned.
Each of UPDATES is a plist of the :file, whether it has :changed, and
the arguments for its private :copy and for the user's :buffer.  With
:hooks, a changed file is prepared to be saved."
  (dolist (update updates)
    (when-let* ((copy (plist-get update :copy)))
      (apply #'org-mcp--update-copy copy)))
  (dolist (update updates)
    (org-mcp--ensure-unchanged (org-mcp--find-file (plist-get update :file))))
  (let ((moves (mapcan (lambda (update)
                         (when-let* ((buffer (plist-get update :buffer)))
                           (apply #'org-mcp--update-buffer (org-mcp--find-file (plist-get update :file)) buffer)))
                       updates)))
    ;; These go to the end of the list, so that they run before the check of the clock.
    (cl-callf append (org-mcp--write-on-keep org-mcp--write)
      (mapcar (lambda (move) (org-mcp--marker-mover move updates)) moves)))
  (org-mcp--refold updates)
  (vconcat (mapcar (lambda (update) (org-mcp--prepare-save update))
                   (seq-filter (lambda (update) (plist-get update :changed)) updates))))

(defun org-mcp--confirm-write ()
  "Fail if nobody is waiting for the open write any more."
  (ignore (funcall org-mcp--confirm-function)))

(defun org-mcp--encode (name text)
  "Return the bytes of TEXT in the encoding of the file NAME."
  (let ((file (org-mcp--find-file name)))
    (encode-coding-string text (if (org-mcp--file-target file)
                                   (with-current-buffer (org-mcp--file-target file) (org-mcp--coding))
                                 (org-mcp--save-coding file)))))

;;;; Keeping and rolling back

(defun org-mcp--run-after-save (file)
  "Run `after-save-hook' for FILE; return any new name that it gives FILE."
  (with-current-buffer (org-mcp--file-target file)
    (let ((name buffer-file-name))
      (org-mcp--after-write (org-mcp--file-name file))
      (and (not (equal name buffer-file-name)) (org-mcp--true-name (current-buffer))))))

(cl-defun org-mcp--finish-save (&key file saved org utf-8 &allow-other-keys)
  "Run `after-save-hook' if FILE was SAVED; return any new name that it gives FILE.
If FILE has no buffer, it is visited for that moment only, since there
may be thousands.  ORG and UTF-8 are as for `org-mcp--make-copy'."
  (let ((file (org-mcp--find-file file)))
    (cond ((not saved) nil)
          ((org-mcp--file-target file) (org-mcp--run-after-save file))
          (t (unwind-protect
                 (progn (org-mcp--make-copy file :org org :utf-8 utf-8)
                        (org-mcp--run-after-save file))
               (org-mcp--kill-private (org-mcp--file-copy file))
               (setf (org-mcp--file-copy file) nil
                     (org-mcp--file-checkpoint file) nil))))))

(cl-defun org-mcp--note-change (&key file edited saved hash gained-ids lost-ids &allow-other-keys)
  "Record whether FILE was EDITED, and SAVED with a text that has HASH.
GAINED-IDS and LOST-IDS are as for `org-mcp--track-ids'."
  (when (or gained-ids lost-ids)
    (org-mcp--on-keep (lambda () (org-mcp--track-ids file gained-ids lost-ids))))
  (let ((file (org-mcp--find-file file)))
    (org-mcp--forget-old-name file)
    (setf (org-mcp--file-edited file) edited)
    (when (and saved (org-mcp--file-target file))
      (setf (org-mcp--file-saved file) hash)
      (with-current-buffer (org-mcp--file-target file)
        (org-mcp--record-write)))))

(defun org-mcp--keep (tool changed moves)
  "Run `after-save-hook', and then count the change by TOOL as made.
CHANGED has a plist for each :file, with the arguments of
`org-mcp--note-change' and `org-mcp--finish-save'.  First the buffers
follow the MOVES.  Return a vector of the name to which a hook has
renamed each file, or nil."
  (setf (org-mcp--write-written org-mcp--write) t)
  (org-mcp--follow-moves moves)
  (org-mcp--follow-unsaved-ids changed)
  ;; All are marked first, or one file's hook could have Emacs save the next again.
  (dolist (change changed)
    (apply #'org-mcp--note-change change))
  ;; The hook of the first file runs before any other, so its old nodes are in nobody's way.
  (dolist (change (cdr changed))
    (let ((file (org-mcp--find-file (plist-get change :file))))
      (when (org-mcp--file-saved file)
        (with-current-buffer (org-mcp--file-target file)
          (org-mcp--forget-roam-nodes)))))
  (prog1 (cl-loop with total = (length changed)
                  for change in changed for done from 0
                  ;; The files are saved, so nothing may interrupt their hooks.
                  unless (zerop done)
                  do (ignore-error org-mcp-error (org-mcp-module-progress "Running save hooks" done total))
                  collect (apply #'org-mcp--finish-save change) into names
                  finally return (vconcat names))
    (setf (org-mcp--write-kept org-mcp--write)
          (cons tool (mapcar (lambda (change) (plist-get change :file)) changed)))))

(defun org-mcp--roll-back-buffer (file &optional text restored)
  "Reverse what the commit did to the user's buffer of FILE, which held TEXT.
RESTORED says that the file was saved and has been put back."
  (when (and (org-mcp--file-checkpoint file) (buffer-live-p (org-mcp--file-buffer file)))
    (with-current-buffer (org-mcp--file-buffer file)
      (org-mcp--stop-log)
      (org-mcp--return-to-checkpoint (cl-shiftf (org-mcp--file-checkpoint file) nil) text)
      (when restored
        (org-mcp--mark-saved)))))

(defun org-mcp--roll-back (originals)
  "Reverse what the commit did to the user's buffers.
ORIGINALS has a plist for each :file, with the :text of its buffer and
whether it was :restored on disk."
  (pcase-dolist (`(,buffer . ,name) (cl-shiftf (org-mcp--write-old-names org-mcp--write) nil))
    (with-demoted-errors "org-mcp: %S"
      (org-mcp--visit-name buffer name)))
  (dolist (original originals)
    (cl-destructuring-bind (&key file text restored) original
      (with-demoted-errors "org-mcp: %S"
        (org-mcp--roll-back-buffer (org-mcp--find-file file) text restored))))
  (when (org-mcp--write-written org-mcp--write)
    (org-mcp--refresh-roam (hash-table-keys (org-mcp--write-names org-mcp--write)))))
(put 'org-mcp--roll-back 'org-mcp-uninterruptible t)

;;;; The beginning and end of a write

(defun org-mcp--release-kept (file)
  "Finish with the buffers of FILE after a write that was kept.
A private buffer is handed to the user, parked, or left to be killed."
  (let ((name (org-mcp--file-name file))
        (saved (org-mcp--file-saved file))
        (changed (org-mcp--file-edited file)))
    (with-current-buffer (org-mcp--file-target file)
      (org-mcp--end-undo-step (org-mcp--file-checkpoint file))
      (cond (saved (when (file-exists-p buffer-file-name) (org-mcp--announce-save))
                   (org-mcp--refresh-file-buffers name (current-buffer)))
            ((not (org-mcp--file-buffer file)) (set-buffer-modified-p changed)))
      (cond
       ;; The file has been removed.
       ((and saved (not (file-exists-p buffer-file-name)) (zerop (buffer-size)))
        (org-mcp--kill-private (current-buffer)))
       ((org-mcp--file-buffer file))
       ((or (org-mcp--file-needed file) (org-mcp--clock-markers (current-buffer)) (and changed (not saved)))
        (when (and changed (not saved))
          (org-mcp--save-along-with (delq nil (mapcar #'org-mcp--file-buffer (org-mcp--write-files org-mcp--write)))))
        (org-mcp--hand-over)
        (setf (org-mcp--file-copy file) nil))
       ((and saved (equal (org-mcp--true-name (current-buffer)) name)
             (equal (org-mcp--file-version file) (org-mcp--buffer-version)))
        (org-mcp--park name saved)
        (setf (org-mcp--file-copy file) nil))))))

(defun org-mcp--end-write ()
  "End the open write, and roll it back unless it was kept."
  (let* ((inhibit-quit t)
         (write org-mcp--write)
         (kept (org-mcp--write-kept write))
         (files (reverse (org-mcp--write-files write))))
    (cl-macrolet ((each (specification &rest body)
                    `(dolist ,specification (with-demoted-errors "org-mcp: %S" ,@body))))
      (if kept
          (each (function (reverse (org-mcp--write-on-keep write)))
                (funcall function))
        (each (file files)
              (org-mcp--roll-back-buffer file))
        (funcall (or (org-mcp--write-restore-clock write) #'ignore)))
      (each (file files)
            (when (and kept (org-mcp--file-checkpoint file))
              (org-mcp--release-kept file)))
      (each (file files)
            (org-mcp--discard-private (org-mcp--file-copy file))
            (when-let* ((auto-save (org-mcp--file-auto-save file)))
              (org-mcp--keep-recoverable auto-save (org-mcp--local-name (org-mcp--file-name file))))))))

(defun org-mcp--save-unless-writing (save &rest arguments)
  "Apply SAVE to ARGUMENTS, unless that would save part of the open write."
  (let ((buffer (or (buffer-base-buffer) (current-buffer))))
    (when (or (org-mcp--write-written org-mcp--write)
              (not (or (org-mcp--dry-run-p)
                       (seq-some (lambda (file) (memq buffer (list (org-mcp--file-buffer file) (org-mcp--file-copy file))))
                                 (org-mcp--write-files org-mcp--write)))))
      (apply save arguments))))

(defvar org-mcp--later-writes nil
  "The writes that hooks have asked for during the open one, latest first.")

(defun org-mcp--writing (body)
  "Call BODY, in which the module may make one write, and return its value."
  (let ((write (org-mcp--make-write))
        (org-mcp--later-writes nil))
    (prog1 (let ((org-mcp--write write)
                 ;; A garbage collection must not drop what a rollback needs.
                 (undo-limit most-positive-fixnum)
                 (undo-strong-limit most-positive-fixnum)
                 (undo-outer-limit nil))
             (unwind-protect
                 (org-mcp--overriding ((basic-save-buffer #'org-mcp--save-unless-writing))
                   (funcall body))
               (org-mcp--end-write)))
      (pcase-let ((`(,tool . ,files) (org-mcp--write-kept write)))
        (when tool
          (let ((org-mcp--context-sent nil)
                (org-mcp--confirm-function #'ignore))
            (when files
              (with-demoted-errors "org-mcp: %S"
                (run-hook-with-args 'org-mcp-after-change-functions tool files)))
            (dolist (later (reverse org-mcp--later-writes))
              (setq org-mcp--context-sent nil)
              (with-demoted-errors "org-mcp: %S"
                (funcall later))))
          ;; The caller must hear that it happened.
          (setq quit-flag nil))))))

(provide 'org-mcp-commit)
;;; org-mcp-commit.el ends here

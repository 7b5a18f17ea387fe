;;; org-mcp-commit.el --- The steps of a commit that only Lisp can take -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The module calls these steps in order: apply the result to the buffers,
;; confirm, and then keep the change or roll it back.  They run inside
;; `org-mcp--writing', which leaves no buffer half changed, whatever stops
;; the module.

;;; Code:

(require 'org-mcp-folds)
(require 'org-mcp-transaction)

(defvar org-mcp--confirm-function #'ignore
  "Called just before a change is kept; it fails if nobody wants it any more.")

(defvar org-mcp-after-change-functions nil
  "Called after each change that is kept, with the tool's name and the files.")

;;;; Applying the result

(defun org-mcp--ensure-unchanged (file)
  "Fail if the user's text of FILE has changed since it was opened."
  (let ((name (org-mcp--file-name file))
        (buffer (org-mcp--file-buffer file)))
    (unless (if buffer
                (and (buffer-live-p buffer)
                     (equal (with-current-buffer buffer (org-mcp--buffer-version)) (org-mcp--file-version file)))
              (not (seq-some #'buffer-modified-p (remq (org-mcp--file-copy file) (org-mcp--file-buffers name)))))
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
          (setq buffer-file-coding-system (org-mcp--file-coding (org-mcp--file-name file) utf-8))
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

(defun org-mcp--prepare-save (update save)
  "If SAVE, run `before-save-hook' for the file of UPDATE; describe the result."
  (let* ((name (plist-get update :file))
         (file (org-mcp--find-file name)))
    (with-current-buffer (org-mcp--file-target file)
      (let ((log (org-mcp--start-log))
            (differs (plist-get (plist-get update :buffer) :shifts-after)))
        (when save
          (org-mcp--run-save-hook name 'before-save-hook))
        (org-mcp--stop-log)
        (setf (org-mcp--file-version file) (org-mcp--buffer-version))
        (org-mcp--check-encodable name (org-mcp--coding))
        (list :version (and (org-mcp--file-buffer file) (not differs) (org-mcp--file-version file))
              :utf-8 (org-mcp--utf-8-p)
              :changes (and (not differs) (org-mcp--logged-changes log))
              :contents (and differs save (org-mcp--buffer-contents)))))))

(defun org-mcp--apply-updates (updates save)
  "Change the buffers as the module has planned.
Each of UPDATES is a plist of the :file, whether it has :changed, and
the arguments for its private :copy and for the user's :buffer.  If
SAVE, prepare the changed files to be saved."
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
  (vconcat (mapcar (lambda (update) (org-mcp--prepare-save update save))
                   (seq-filter (lambda (update) (plist-get update :changed)) updates))))

(defun org-mcp--confirm-write ()
  "Fail if nobody is waiting for the open write any more."
  (ignore (funcall org-mcp--confirm-function)))

(defun org-mcp--encode (file text)
  "Return the bytes of TEXT in the encoding of FILE."
  (with-current-buffer (org-mcp--file-target (org-mcp--find-file file))
    (encode-coding-string text (org-mcp--coding))))

;;;; Keeping and rolling back

(defun org-mcp--finish-save (file)
  "Run `after-save-hook' if FILE was saved; return any new name that it gives FILE."
  (when (org-mcp--file-saved file)
    (with-current-buffer (org-mcp--file-target file)
      (let ((name buffer-file-name))
        (org-mcp--after-write (org-mcp--file-name file))
        (and (not (equal name buffer-file-name)) (org-mcp--true-name (current-buffer)))))))

(defun org-mcp--keep (tool changed)
  "Run `after-save-hook', and then count the change by TOOL as made.
CHANGED has a plist for each :file, with whether it was :saved and the
:hash of its text.  Return a vector of the name to which a hook has
renamed each, or nil."
  (setf (org-mcp--write-written org-mcp--write) t)
  ;; All are marked first, or one file's hook could have Emacs save the next again.
  (dolist (change changed)
    (cl-destructuring-bind (&key file saved hash) change
      (when saved
        (setf (org-mcp--file-saved (org-mcp--find-file file)) hash)
        (with-current-buffer (org-mcp--file-target (org-mcp--find-file file))
          (org-mcp--record-write)))))
  (dolist (change (cdr changed))
    (when (plist-get change :saved)
      (with-current-buffer (org-mcp--file-target (org-mcp--find-file (plist-get change :file)))
        (org-mcp--forget-roam-nodes))))
  (prog1 (vconcat (mapcar (lambda (change) (org-mcp--finish-save (org-mcp--find-file (plist-get change :file))))
                          changed))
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
  (dolist (original originals)
    (cl-destructuring-bind (&key file text restored) original
      (with-demoted-errors "org-mcp: %S"
        (org-mcp--roll-back-buffer (org-mcp--find-file file) text restored)))))
(put 'org-mcp--roll-back 'org-mcp-uninterruptible t)

;;;; The beginning and end of a write

(defun org-mcp--release-kept (file)
  "Finish with the buffers of FILE after a write that was kept.
A private buffer is handed to the user, parked, or left to be killed."
  (let ((name (org-mcp--file-name file))
        (saved (org-mcp--file-saved file))
        (changed (member (org-mcp--file-name file) (cdr (org-mcp--write-kept org-mcp--write)))))
    (with-current-buffer (org-mcp--file-target file)
      (org-mcp--end-undo-step (org-mcp--file-checkpoint file))
      (cond (saved (when (file-exists-p buffer-file-name) (org-mcp--announce-save))
                   (org-mcp--refresh-file-buffers name (current-buffer)))
            ((not (org-mcp--file-buffer file)) (set-buffer-modified-p changed)))
      (cond
       ;; An undo has removed the file.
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

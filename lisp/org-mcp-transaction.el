;;; org-mcp-transaction.el --- The one way in which notes are changed -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Every write runs inside `org-mcp--transact' and calls `org-mcp--enlist'
;; for each file before touching it.  The transaction then checks the
;; result and saves all of it, or leaves every buffer and file as it was.

;;; Code:

(require 'org-mcp-save)

(defvar org-mcp-read-only)
(defvar org-mcp-unsaved-buffers)

(defconst org-mcp--lock-patience 2
  "Seconds to wait for another Emacs to give up its lock on a file.")

(defvar org-mcp--transaction nil
  "The open transaction, or nil.")

(defvar org-mcp--confirm-function #'ignore
  "Called just before a change is kept; it fails if nobody wants it any more.")

(defvar org-mcp-after-change-functions nil
  "Called after each change that is kept, with the tool's name and the files.")

(cl-defstruct (org-mcp--txn (:constructor org-mcp--make-txn) (:copier nil))
  "A write: its TOOL, whether it is a DRY-RUN, and its MEMBERS, latest first.
ON-KEEP and ON-UNDO hold the functions for when it has ended each way,
and PINS the markers that the module has asked for."
  tool dry-run members on-keep on-undo pins)

(cl-defstruct (org-mcp--member (:constructor org-mcp--make-member) (:copier nil))
  "A FILE's BUFFER in a transaction, with its change GROUP.
UNSAVED is whether the user had changed it, and NEW whether we made it
for a file that did not exist.  CHANGED is whether its text differs at
the end, and SAVED whether we write it.  PLACE is the user's in it."
  file buffer group unsaved new changed saved place)

(defun org-mcp--dry-run-p ()
  "Return non-nil if the open transaction will be undone whatever happens."
  (org-mcp--txn-dry-run org-mcp--transaction))

(defun org-mcp--on-keep (function)
  "Call FUNCTION once the open transaction's change has been kept."
  (push function (org-mcp--txn-on-keep org-mcp--transaction)))

(defun org-mcp--on-undo (function)
  "Call FUNCTION if the open transaction fails or is a dry run, once it is undone."
  (push function (org-mcp--txn-on-undo org-mcp--transaction)))

;;;; Enlisting

(defun org-mcp--wait-for-lock (file)
  "Wait briefly for FILE not to be locked by another Emacs, or fail."
  (let ((tries (* 20 org-mcp--lock-patience)) owner)
    (while (stringp (setq owner (file-locked-p file)))
      (when (< (cl-decf tries) 0)
        (org-mcp--refuse-lock file owner))
      ;; `sleep-for' would run the user's timers inside the transaction.
      (org-mcp--native 'pause 50))))

(defun org-mcp--check-buffer-modifications (file)
  "Fail if the state of the current buffer, that of FILE, bars a write."
  (when (buffer-modified-p)
    (cond ((not (verify-visited-file-modtime))
           (org-mcp--fail "CONFLICT" (concat file " has changed both in Emacs and on disk")
                          "Ask the user to save or revert its buffer"))
          ((eq org-mcp-unsaved-buffers 'refuse)
           (org-mcp--fail "CONFLICT" (concat file " has unsaved changes in Emacs")
                          "Ask the user to save it"))))
  (when buffer-read-only
    (org-mcp--fail "READ_ONLY" (concat "The buffer of " file " is read-only")
                   "Ask the user to make it writable")))

(defun org-mcp--enlist (name &optional terms)
  "Make the file NAME part of the open transaction, and return its buffer.
It must be allowed and exist, unless the plist TERMS has :unlisted or
:create.  The buffer is widened until the transaction ends."
  (or (cdr (assoc name org-mcp--enlisted))
      (let* ((claim (org-mcp--native 'claim name terms))
             (file (plist-get claim :file)))
        (or (cdr (assoc file org-mcp--enlisted))
            (org-mcp--join file (plist-get claim :org) (plist-get terms :create))))))

(defun org-mcp--join (file org create)
  "Enlist the claimed FILE, which is an Org file if ORG, and return its buffer.
It need not exist if CREATE."
  (let ((exists (file-exists-p file))
        (known (car (org-mcp--file-buffers file))))
    (unless (or exists create (and known (buffer-modified-p known)))
      (org-mcp--native 'not-found file))
    (when (and known (not exists) (not (buffer-modified-p known))
               (buffer-local-value 'buffer-display-time known) (> (buffer-size known) 0))
      (org-mcp--fail "CONFLICT" (concat file " was deleted, and its buffer may be the last copy")
                     "Ask the user to save or kill that buffer"))
    (when (find-file-name-handler file 'write-region)
      (org-mcp--fail "WRITE_FAILED" (concat file " is compressed or otherwise encoded by Emacs")))
    (org-mcp--wait-for-lock file)
    (org-mcp--native 'stamp file)
    (with-current-buffer (or known (org-mcp--visit file org))
      (org-mcp--check-buffer-modifications file)
      (push (cons file (current-buffer)) org-mcp--enlisted)
      (unless (buffer-modified-p)
        (unless (and (verify-visited-file-modtime)
                     (if exists (org-mcp--native 'in-step file) (zerop (buffer-size))))
          (org-mcp--refresh-file-buffers file)))
      (unless enable-multibyte-characters
        (set-buffer-multibyte 'to))
      (org-mcp--native 'enlisted file)
      (undo-boundary)
      (let ((member (org-mcp--make-member
                     :file file :buffer (current-buffer) :group (prepare-change-group)
                     :unsaved (buffer-modified-p) :new (not (or exists known))
                     :place (org-mcp--users-place))))
        (activate-change-group (org-mcp--member-group member))
        (push member (org-mcp--txn-members org-mcp--transaction)))
      (widen)
      (setq mark-active nil)
      (org-mcp--track-changes t)
      (current-buffer))))

;;;; Pins

(defun org-mcp--pin (file position)
  "Put a marker at POSITION in the enlisted FILE, and return its number."
  (length (push (set-marker (make-marker) position (org-mcp--buffer file))
                (org-mcp--txn-pins org-mcp--transaction))))

(defun org-mcp--pinned (number)
  "Return where the marker with that NUMBER is now."
  (marker-position (car (last (org-mcp--txn-pins org-mcp--transaction) number))))

;;;; The user's place

(defun org-mcp--users-place ()
  "Return the current buffer's point, mark and narrowing."
  (list (point-marker) (copy-marker (mark-marker)) mark-active mark-ring
        (and (buffer-narrowed-p) (cons (point-min-marker) (copy-marker (point-max) t)))))

(defun org-mcp--return-to (place)
  "Go back to PLACE, a value of `org-mcp--users-place', and release its markers."
  (pcase-let ((`(,point ,mark ,active ,ring ,narrowing) place))
    (widen)
    (when narrowing
      (narrow-to-region (car narrowing) (cdr narrowing)))
    (goto-char point)
    (set-marker (mark-marker) (marker-position mark))
    (setq mark-active active mark-ring ring)
    (dolist (marker (delq nil (list point mark (car narrowing) (cdr narrowing))))
      (set-marker marker nil))))

(defconst org-mcp--folder
  (if (fboundp 'org-fold-core-region) 'org-fold-core-region 'org-flag-region)
  "The function through which this version of Org folds and unfolds.")

(defun org-mcp--leaving-no-trace (body)
  "Call BODY, keeping it from the user's folds, windows and kill ring."
  (cl-letf ((kill-ring nil)
            (kill-ring-yank-pointer nil)
            (interprogram-cut-function nil)
            (interprogram-paste-function nil)
            (global-mark-ring nil)
            (deactivate-mark nil)
            (this-command nil)
            (last-command nil)
            ;; A garbage collection must not drop what a rollback needs.
            (undo-limit most-positive-fixnum)
            (undo-strong-limit most-positive-fixnum)
            (undo-outer-limit nil)
            ((symbol-function 'outline-flag-region) #'ignore)
            ;; Org's change hooks may still mend a fold that text was put into.
            ((symbol-function org-mcp--folder)
             (let ((fold (symbol-function org-mcp--folder)))
               (lambda (&rest arguments)
                 (when inhibit-modification-hooks
                   (apply fold arguments))))))
    (save-window-excursion (funcall body))))

;;;; Ending

(defun org-mcp--commit ()
  "Check what the open transaction did, and save it unless it is a dry run.
Return the outcome."
  (let* ((files (org-mcp--native 'verify))
         (members (seq-filter (lambda (member) (member (org-mcp--member-file member) files))
                              (org-mcp--txn-members org-mcp--transaction)))
         (save (not (or (org-mcp--dry-run-p) (seq-some #'org-mcp--member-unsaved members)))))
    (dolist (member members)
      (setf (org-mcp--member-changed member) t))
    (dolist (file files)
      (when save
        (org-mcp--run-save-hook file 'before-save-hook))
      (with-current-buffer (org-mcp--buffer file)
        (org-mcp--check-encodable file)))
    (unless (org-mcp--dry-run-p)
      (funcall org-mcp--confirm-function))
    (let ((outcome (list :diff (org-mcp--native 'diff)
                         :change (and (not (org-mcp--dry-run-p))
                                      (org-mcp--native 'record (org-mcp--txn-tool org-mcp--transaction))))))
      (when save
        (let ((inhibit-quit t) (org-mcp--uninterruptible t))
          (dolist (file files)
            (org-mcp--save file)
            (setf (org-mcp--member-saved
                   (cl-find file members :key #'org-mcp--member-file :test #'equal))
                  t)))
        (dolist (file (seq-filter #'file-exists-p files))
          (org-mcp--run-save-hook file 'after-save-hook)))
      (append outcome (list :saved save :files files)))))

(defun org-mcp--keep (member)
  "Make all that was done to MEMBER's buffer, the current one, one undo step."
  (accept-change-group (org-mcp--member-group member))
  (when (listp buffer-undo-list)
    (undo-amalgamate-change-group (org-mcp--member-group member))
    (undo-boundary))
  (cond ((org-mcp--member-saved member)
         (org-mcp--after-save (org-mcp--member-file member)))
        ((not (or (org-mcp--member-unsaved member) (org-mcp--member-changed member)))
         (set-buffer-modified-p nil))))

(defun org-mcp--roll-back (member)
  "Make MEMBER's buffer, the current one, as it was when enlisted."
  (let ((inhibit-read-only t) (create-lockfiles nil))
    (widen)
    (ignore-errors (cancel-change-group (org-mcp--member-group member)))
    (org-mcp--native 'restore (org-mcp--member-file member))
    (when (org-mcp--member-saved member)
      (org-mcp--mark-saved)))
  (set-buffer-modified-p (org-mcp--member-unsaved member)))

(defun org-mcp--end (kept)
  "End the open transaction, undoing it unless KEPT."
  (let ((inhibit-quit t) (org-mcp--uninterruptible t))
    (unwind-protect
        (unless kept
          (org-mcp--native 'unsave))
      (dolist (member (org-mcp--txn-members org-mcp--transaction))
        (when (buffer-live-p (org-mcp--member-buffer member))
          (with-current-buffer (org-mcp--member-buffer member)
            (with-demoted-errors "org-mcp: %S"
              (if kept (org-mcp--keep member) (org-mcp--roll-back member)))
            (org-mcp--track-changes nil))))
      (org-mcp--native 'close kept))))

(defun org-mcp--leave (transaction kept)
  "Put the user back in the buffers of the ended TRANSACTION, KEPT or not."
  (dolist (member (org-mcp--txn-members transaction))
    (when (buffer-live-p (org-mcp--member-buffer member))
      (with-current-buffer (org-mcp--member-buffer member)
        (org-mcp--return-to (org-mcp--member-place member))
        ;; The file was not made after all, or has been taken back.
        (when (and (or (org-mcp--member-new member) (org-mcp--member-saved member))
                   (zerop (buffer-size))
                   (not (file-exists-p buffer-file-name)))
          (set-buffer-modified-p nil)
          ;; Org's hook would ask about a clock that ran in it.
          (let ((kill-buffer-hook nil) (kill-buffer-query-functions nil))
            (kill-buffer))))))
  (dolist (function (if kept
                        (reverse (org-mcp--txn-on-keep transaction))
                      (org-mcp--txn-on-undo transaction)))
    (with-demoted-errors "org-mcp: %S"
      (funcall function))))

(defun org-mcp--transact (tool dry-run body)
  "Call BODY as one change by TOOL, which is undone at the end if DRY-RUN.
Return a plist with BODY's :value and, unless this only joins an open
transaction, the :diff, whether it was :saved, and the :change."
  (if org-mcp--transaction
      (list :value (funcall body))
    (when org-mcp-read-only
      (org-mcp--fail "READ_ONLY" "The user has set org-mcp-read-only"))
    (org-mcp--as-request
     (lambda ()
       (let ((org-mcp--transaction (org-mcp--make-txn :tool tool :dry-run dry-run))
             (org-mcp--enlisted nil)
             (inhibit-quit inhibit-quit)
             outcome kept)
         (unwind-protect
             (org-mcp--leaving-no-trace
              (lambda ()
                (unwind-protect
                    (setq outcome (append (list :value (funcall body)) (org-mcp--commit))
                          kept (not dry-run)
                          ;; From here the caller must hear that it happened.
                          inhibit-quit (or kept inhibit-quit))
                  (org-mcp--end kept))))
           (let ((inhibit-quit t))
             (org-mcp--leave org-mcp--transaction kept)))
         (when (and kept (plist-get outcome :files))
           (with-demoted-errors "org-mcp: %S"
             (run-hook-with-args 'org-mcp-after-change-functions tool (plist-get outcome :files))))
         (when kept
           (setq quit-flag nil))
         outcome)))))

(defun org-mcp--transact-pending (tool dry-run)
  "Run the module's pending call of TOOL in a transaction, as a DRY-RUN or not."
  (org-mcp--transact tool dry-run (lambda () (org-mcp--native 'resume))))

(provide 'org-mcp-transaction)
;;; org-mcp-transaction.el ends here

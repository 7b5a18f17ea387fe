;;; org-mcp-transaction.el --- Opening files for a write, and copying them -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The module owns the transaction.  This file has Lisp's record of it, and
;; the steps that change nothing which the user can see: opening each file,
;; and keeping a private copy of it for Org's commands.

;;; Code:

(require 'org-mcp-busy)
(require 'org-mcp-changes)
(require 'org-mcp-copies)
(require 'org-mcp-markers)
(require 'org-mcp-save)

(defvar org-mcp-unsaved-buffers)

(defvar org-mcp--write nil
  "The write that the module may be making, or nil.")

(cl-defstruct (org-mcp--write (:constructor org-mcp--make-write) (:copier nil))
  "Lisp's side of a transaction on FILES, which may be a DRY-RUN.
WRITTEN says that the module has saved them, and KEPT that the change
is final.  ON-KEEP holds functions for that case, latest first.
RESTORE-CLOCK is a function for the other case.
NAMES is a table of the files by each name that they have had.
OLD-NAMES is an alist of the renamed buffers and the files they visited."
  files dry-run written kept on-keep restore-clock (names (make-hash-table :test #'equal :size 4)) old-names)

(cl-defstruct (org-mcp--file (:constructor org-mcp--make-file) (:copier nil))
  "A file of a write, with the NAME that the module has for it.
ORIGIN is its name on disk, which differs while it is yet to be renamed.
NEW-CODING is the coding system of a removed file that is brought back.
BUFFER is the user's buffer, and COPY the private one.
NEEDED means that a marker will point into COPY, which must then stay.
VERSION is that of the buffer's text when the module last saw it.
CHECKPOINT is the state to which a rollback returns.
EDITED means that its text has changed.
SAVED is the hash of the text, once that is on disk.
FOLDS are those to make again, from `org-mcp--plan-folds'.
AUTO-SAVE names a file from which the user can recover unsaved text."
  name origin new-coding buffer version copy needed checkpoint edited saved folds auto-save)

(defun org-mcp--find-file (name)
  "Return the file of the open write that has the true name NAME."
  (gethash name (org-mcp--write-names org-mcp--write)))

(defun org-mcp--file-target (file)
  "Return the buffer in which the commit is to change FILE."
  (or (org-mcp--file-buffer file) (org-mcp--file-copy file)))

(defun org-mcp--dry-run-p ()
  "Return non-nil if the open write will not be kept whatever happens."
  (org-mcp--write-dry-run org-mcp--write))

(defun org-mcp--on-keep (function)
  "Call FUNCTION once the open write has been kept."
  (push function (org-mcp--write-on-keep org-mcp--write)))

;;;; Opening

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

(defun org-mcp--open-buffer (file known dry-run)
  "Check the current buffer, the user's of FILE, and describe it to the module.
KNOWN and DRY-RUN are as for `org-mcp--open-file'."
  (unless dry-run
    (org-mcp--check-not-busy file))
  (when (derived-mode-p 'hexl-mode)
    (org-mcp--fail "CONFLICT" (concat file " is open in Emacs as hexadecimal") "Ask the user to leave hexl-mode"))
  (when (and (not (file-exists-p buffer-file-name)) (not (buffer-modified-p))
             buffer-display-time (> (buffer-size) 0))
    (org-mcp--fail "CONFLICT" (concat file " was deleted, and its buffer may be the last copy")
                   "Ask the user to save or kill that buffer"))
  (org-mcp--check-buffer-modifications file)
  ;; From Emacs 29 on, a buffer that has been auto-saved gives a symbol.
  (list :unsaved (and (buffer-modified-p) t)
        :outdated (not (verify-visited-file-modtime))
        :utf-8 (org-mcp--utf-8-p)
        :contents (and (or (not (equal known (org-mcp--buffer-version))) (org-mcp--transclusions))
                       (org-mcp--buffer-contents))))

(defun org-mcp--open-file (file known dry-run)
  "Make FILE part of the open write, which may be a DRY-RUN; describe it.
Fail if the state of Emacs bars a write to it.  The text of the
user's buffer is left out if its version is KNOWN."
  (let* ((name (org-mcp--local-name file))
         (buffer (car (org-mcp--file-buffers file)))
         ;; A sync tool may have replaced a lock with an empty file, which Emacs cannot read.
         (owner (ignore-error file-error (file-locked-p name)))
         (auto-save (org-mcp--unrecovered-auto-save name buffer)))
    (when (find-file-name-handler name 'write-region)
      (org-mcp--fail "WRITE_FAILED" (concat file " is compressed or otherwise encoded by Emacs")))
    (when (stringp owner)
      (org-mcp--refuse-lock file owner))
    (prog1 (list :buffer (and buffer (with-current-buffer buffer (org-mcp--open-buffer file known dry-run)))
                 :auto-saved (and auto-save t))
      (setf (org-mcp--write-dry-run org-mcp--write) dry-run)
      (unless (org-mcp--find-file file)
        (push (puthash file
                       (org-mcp--make-file :name file :origin file :buffer buffer :auto-save auto-save
                                           :version (and buffer (with-current-buffer buffer (org-mcp--buffer-version))))
                       (org-mcp--write-names org-mcp--write))
              (org-mcp--write-files org-mcp--write))))))

(defun org-mcp--save-coding (file)
  "Return the coding system in which FILE is to be saved."
  (let ((buffer (org-mcp--file-buffer file))
        (origin (org-mcp--file-origin file)))
    (org-mcp--coding (cond ((org-mcp--file-new-coding file))
                           (buffer (or (buffer-local-value 'buffer-file-coding-system buffer) 'undecided))
                           (t (org-mcp--file-coding origin (not (file-exists-p (org-mcp--local-name origin)))))))))

(defun org-mcp--check-file-encodable (file text reread)
  "Fail if the encoding of FILE cannot hold TEXT.
If REREAD, fail too if a visit would decode it as another text."
  (let ((coding (org-mcp--save-coding (org-mcp--find-file file))))
    (with-temp-buffer
      (insert text)
      (org-mcp--check-encodable file coding)
      (when reread
        (org-mcp--check-rereading file coding)))))

;;;; Private copies

(defun org-mcp--guard-clock ()
  "Arrange to restore Org's clock if the open write is not kept."
  (unless (org-mcp--write-restore-clock org-mcp--write)
    (setf (org-mcp--write-restore-clock org-mcp--write) (org-mcp--clock-restorer))))

(cl-defun org-mcp--make-copy (file &key org utf-8 hash settings edits)
  "Give FILE a private buffer with its text as the module found it.
ORG, UTF-8, HASH and SETTINGS describe that text.  EDITS make it from
the text of the user's buffer."
  (let ((name (org-mcp--file-origin file))
        (buffer (org-mcp--file-buffer file)))
    (cond
     (buffer
      (with-current-buffer (setf (org-mcp--file-copy file) (generate-new-buffer " *org-mcp clone*" t))
        (org-mcp--fill-clone buffer)
        (org-mcp--guard-clock)
        (org-mcp--move-clock buffer (current-buffer))
        (org-mcp--make-edits edits)
        (org-mcp--follow-settings settings settings)))
     ((setf (org-mcp--file-copy file) (org-mcp--unpark name hash)))
     (t
      (with-current-buffer (setf (org-mcp--file-copy file)
                                 (generate-new-buffer (file-name-nondirectory (org-mcp--local-name name))))
        (org-mcp--without-ui-changes (org-mcp--visit-privately name org utf-8))
        (setq org-mcp--setting-lines settings)
        (org-mcp--check-buffer-modifications name))))
    (unless buffer
      (with-current-buffer (org-mcp--file-copy file)
        (setf (org-mcp--file-checkpoint file) (org-mcp--set-checkpoint))))))

(cl-defun org-mcp--update-copy (&key file source edits settings)
  "Make EDITS in the private buffer of FILE, which then has SETTINGS; return it.
If there is none yet, SOURCE has the arguments of `org-mcp--make-copy'."
  (let ((file (org-mcp--find-file file)))
    (when source
      (apply #'org-mcp--make-copy file source))
    (with-current-buffer (org-mcp--file-copy file)
      (org-mcp--make-edits edits)
      (org-mcp--follow-settings settings nil)
      (current-buffer))))

(provide 'org-mcp-transaction)
;;; org-mcp-transaction.el ends here

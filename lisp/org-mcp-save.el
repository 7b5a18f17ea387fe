;;; org-mcp-save.el --- Emacs's part in saving a buffer -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The module writes the bytes, since `save-buffer' would add a final
;; newline, hide a hook's error, and prompt.  What else that does is here:
;; choosing the encoding, running the hooks, and marking the buffer saved.

;;; Code:

(require 'org-mcp-request)

(declare-function org-roam-db-clear-file "ext:org-roam-db")

;;;; Encodings

(defun org-mcp--coding (&optional coding)
  "Return the coding system in which to save a buffer that has CODING.
It defaults to the current buffer's."
  (let* ((coding (or coding buffer-file-coding-system 'undecided))
         (ends (coding-system-eol-type coding)))
    (coding-system-change-eol-conversion
     ;; Emacs reports `undecided' for a pure ASCII file.  Save that as UTF-8.
     (if (eq (coding-system-type coding) 'undecided) 'utf-8 coding)
     (if (integerp ends) ends 0))))

(defun org-mcp--utf-8-p ()
  "Return non-nil if the current buffer is saved as plain UTF-8 with LF line ends."
  (coding-system-equal (org-mcp--coding) 'utf-8-unix))

(defun org-mcp--file-coding (file &optional utf-8)
  "Return the coding system of FILE on disk, which is plain UTF-8 if UTF-8."
  (if utf-8
      'utf-8-unix
    (with-temp-buffer
      (org-mcp--insert-file (org-mcp--local-name file))
      last-coding-system-used)))

(defun org-mcp--check-encodable (file coding)
  "Fail if the current buffer has text that CODING, that of FILE, lacks."
  (unless (memq (coding-system-type coding) '(utf-8 utf-16))
    (org-with-wide-buffer
     (when-let* ((at (unencodable-char-position (point-min) (point-max) coding)))
       (org-mcp--fail "UNENCODABLE"
                      (format "%s is in %s, which cannot hold the character %c"
                              file (coding-system-base coding) (char-after at))
                      "Write it another way, or ask the user to save the file as UTF-8")))))

(defun org-mcp--check-rereading (file coding)
  "Fail if the buffer's text, saved as FILE in CODING, would be misread.
A line that names an encoding could otherwise turn harmless text
into code, or an encrypted entry into text that is shown."
  (let ((text (buffer-string)))
    (encode-coding-region (point-min) (point-max) coding)
    ;; In a UTF-8 buffer, Emacs would pass over an XML declaration of UTF-7.
    (setq buffer-file-coding-system 'raw-text)
    (unless (and (ignore-errors
                   (org-mcp--reading-quietly
                     (with-coding-priority '(utf-8)
                       (decode-coding-inserted-region (point-min) (point-max) (org-mcp--local-name file) t)))
                   t)
                 (equal (string-to-multibyte (buffer-string)) text))
      (org-mcp--fail "UNENCODABLE"
                     (format "%s is saved in %s, but with this text Emacs would read it in another encoding"
                             file (coding-system-base coding))
                     "Leave out the line that names an encoding"))))

;;;; Hooks

(defun org-mcp--run-save-hook (file hook)
  "Run HOOK in the current buffer, that of FILE, and fail the write if it fails."
  (let ((buffer (current-buffer))
        (place (point-marker)))
    (condition-case failure
        (org-mcp--without-ui-changes
          (save-restriction
            (widen)
            (save-current-buffer (run-hooks hook))
            ;; ws-butler and org-transclusion put point back better than a marker can.
            (unless (<= (line-beginning-position) place (line-end-position))
              (goto-char place))))
      (error (org-mcp--fail "WRITE_FAILED"
                            (format "%s was not saved, because the user's %s failed: %s" file hook
                                    (if (buffer-live-p buffer)
                                        (aref (org-mcp--explain failure) 0)
                                      "it killed the buffer")))))
    (set-marker place nil)))

(defun org-mcp--mark-saved ()
  "Record that the current buffer and its file are the same."
  (set-visited-file-modtime (unless (file-exists-p buffer-file-name) -1))
  (setq buffer-file-number (nthcdr 10 (file-attributes buffer-file-truename))
        buffer-saved-size (buffer-size))
  (set-buffer-modified-p nil))

(defun org-mcp--record-write ()
  "Record that the module has saved the current buffer, and in which encoding."
  (unless (= (position-bytes (1+ (buffer-size))) (1+ (buffer-size)))
    (setq buffer-file-coding-system (org-mcp--coding)))
  (org-mcp--mark-saved))

(defun org-mcp--forget-roam-nodes ()
  "Take the current buffer out of org-roam's database, if its hook puts it back.
org-roam would otherwise refuse the ID of an entry that has moved from
here to a file whose `after-save-hook' runs first."
  (when (and (bound-and-true-p org-roam-db-update-on-save)
             (memq 'org-roam-db-autosync--try-update-on-save-h (ensure-list after-save-hook)))
    (with-demoted-errors "org-mcp: %S"
      (org-roam-db-clear-file))))

(defun org-mcp--after-write (file)
  "Run the hooks that follow the saving or removing of FILE, the current buffer's."
  (if (file-exists-p buffer-file-name)
      (org-mcp--run-save-hook file 'after-save-hook)
    ;; It is gone already, but org-roam and others learn that only from this function.
    (with-demoted-errors "org-mcp: %S"
      (delete-file buffer-file-name))))

(defun org-mcp--announce-save ()
  "Tell the rest of Emacs that the current buffer has been saved for good."
  (delete-auto-save-file-if-necessary)
  (when vc-mode
    (vc-after-save))
  ;; undo-tree and others store their histories from these.  The text is on
  ;; disk by now, so one that would change it is stopped.
  (let ((buffer-read-only t))
    (run-hook-wrapped 'write-file-functions
                      (lambda (function) (ignore (ignore-errors (save-excursion (funcall function))))))))

;;;; Auto-save files

(defun org-mcp--unrecovered-auto-save (name buffer)
  "Return the auto-save file of the file NAME, if `recover-file' would offer it.
BUFFER visits NAME, or is nil.  What that has auto-saved itself does not count."
  (unless (and buffer (with-current-buffer buffer (or (buffer-modified-p) (recent-auto-save-p))))
    (let ((auto-save (with-temp-buffer
                       (let ((buffer-file-name (if buffer (buffer-file-name buffer) name)))
                         (make-auto-save-file-name)))))
      (and (ignore-error file-error (file-newer-than-file-p auto-save name)) auto-save))))

(defun org-mcp--keep-recoverable (auto-save name)
  "Keep the file AUTO-SAVE newer than the file NAME, or `recover-file' refuses it."
  (when (and (file-exists-p auto-save) (not (file-newer-than-file-p auto-save name)))
    (set-file-times auto-save (time-add (file-attribute-modification-time (file-attributes name)) 1))))

(provide 'org-mcp-save)
;;; org-mcp-save.el ends here

;;; org-mcp-save.el --- Saving a transaction's buffers -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; What `save-buffer' does, in the two halves that a transaction needs:
;; all that may still change or refuse the text, and then the write.
;; `save-buffer' itself would add a final newline, hide a hook's error,
;; and prompt.

;;; Code:

(require 'org-mcp-buffers)

(defun org-mcp--coding ()
  "Return the coding system in which the current buffer is saved."
  (let* ((coding (or buffer-file-coding-system 'undecided))
         (ends (coding-system-eol-type coding)))
    (coding-system-change-eol-conversion
     ;; ASCII alone settles nothing.
     (if (eq (coding-system-type coding) 'undecided) 'utf-8 coding)
     (if (integerp ends) ends 0))))

(defun org-mcp--check-encodable (file)
  "Fail if the current buffer, that of FILE, has text that its encoding lacks."
  (let ((coding (org-mcp--coding)))
    (unless (memq (coding-system-type coding) '(utf-8 utf-16))
      (org-with-wide-buffer
       (when-let* ((at (unencodable-char-position (point-min) (point-max) coding)))
         (org-mcp--fail "UNENCODABLE"
                        (format "%s is in %s, which cannot hold the character %c"
                                file (coding-system-base coding) (char-after at))
                        "Write it another way, or ask the user to save the file as UTF-8"))))))

(defun org-mcp--encoded-text (file)
  "Return the bytes that FILE is to hold."
  (with-current-buffer (org-mcp--buffer file)
    (org-with-wide-buffer
     (encode-coding-string (buffer-substring-no-properties (point-min) (point-max))
                           (org-mcp--coding)))))

(defun org-mcp--run-save-hook (file hook)
  "Run HOOK in the buffer of FILE, and fail the write if it fails."
  (with-current-buffer (org-mcp--buffer file)
    (condition-case failure
        (org-with-wide-buffer (run-hooks hook))
      (error (org-mcp--fail "WRITE_FAILED"
                            (format "%s was not saved, because the user's %s failed: %s"
                                    file hook (aref (org-mcp--explain failure) 0)))))))

(defun org-mcp--mark-saved ()
  "Record that the current buffer and its file are the same."
  (set-visited-file-modtime (unless (file-exists-p buffer-file-name) -1))
  (setq buffer-file-number (nthcdr 10 (file-attributes buffer-file-truename))
        buffer-saved-size (buffer-size))
  (set-buffer-modified-p nil))

(defun org-mcp--save (file)
  "Write the buffer of FILE."
  (with-current-buffer (org-mcp--buffer file)
    (let ((coding (org-mcp--coding))
          (attributes (and (file-exists-p file) (file-extended-attributes file))))
      (org-mcp--native 'save file (coding-system-equal coding 'utf-8-unix))
      (when (and (seq-some #'cdr attributes) (file-exists-p file))
        (ignore-error file-error (set-file-extended-attributes file attributes)))
      (unless (= (position-bytes (1+ (buffer-size))) (1+ (buffer-size)))
        (setq buffer-file-coding-system coding))
      (org-mcp--mark-saved))))

(defun org-mcp--after-save (file)
  "Tell the rest of Emacs that FILE has been saved."
  (with-current-buffer (org-mcp--buffer file)
    (delete-auto-save-file-if-necessary)
    (when vc-mode
      (vc-after-save))
    (org-mcp--refresh-file-buffers file (current-buffer))))

(provide 'org-mcp-save)
;;; org-mcp-save.el ends here

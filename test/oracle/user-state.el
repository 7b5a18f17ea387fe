;;; user-state.el --- What a user could notice in Emacs -*- lexical-binding: t; -*-

;;; Commentary:

;; A test calls one of these functions before and after a request.  Any
;; difference is a trace that the request has left in the user's Emacs.

;;; Code:

(require 'org)
(require 'seq)

(defun test-folded-p (word)
  "Return t if the first occurrence of WORD in the buffer is invisible."
  (org-with-wide-buffer
   (goto-char (point-min))
   (search-forward word)
   (and (invisible-p (1- (point))) t)))

(defun test-users-place (&rest words)
  "Describe the text, region, `kill-ring' and windows, and the folding of WORDS."
  (vector (buffer-string) (buffer-substring (mark t) (point)) mark-active
          (vconcat kill-ring) (buffer-modified-p)
          (vconcat (mapcar (lambda (window) (buffer-name (window-buffer window))) (window-list)))
          (vconcat (mapcar #'test-folded-p words))))

(defun test-agenda-state ()
  "Describe the open agenda, its variables, and the windows and buffers."
  (with-current-buffer "*Org Agenda*"
    (vconcat
     (mapcar #'prin1-to-string
             `(,(md5 (current-buffer))
               ,(window-list)
               ,(symbol-plist 'org-agenda-tag-filter)
               ,(seq-filter (lambda (buffer) (string-match-p "org\\|temp" (buffer-name buffer)))
                            (buffer-list))
               ,@(mapcar (lambda (name) (cons name (symbol-value name)))
                         (apropos-internal "\\`org-.*\\(agenda\\|prefix\\|starting\\)" #'boundp)))))))

(defvar test-markers nil
  "The markers that `test-furnish-buffer' has made.")

(defvar test-overlays nil
  "The overlays that `test-furnish-buffer' has made.")

(defun test-furnish-buffer ()
  "Give the buffer everything that a careless change would disturb.
That is an undo history, markers at each position, an overlay on each line,
and an indirect buffer that is narrowed to the first subtree."
  (goto-char (point-max))
  (insert "saved\n")
  (save-buffer)
  (setq test-markers (mapcan (lambda (at) (list (copy-marker at) (copy-marker at t)))
                             (number-sequence 1 (point-max))))
  (goto-char 1)
  (setq test-overlays nil)
  (while (not (eobp))
    (push (make-overlay (point) (line-end-position)) test-overlays)
    (overlay-put (car test-overlays) 'evaporate t)
    (forward-line))
  (with-current-buffer (make-indirect-buffer (current-buffer) "indirect" t)
    (goto-char 3)
    (org-narrow-to-subtree)))

(defun test-noticeable-buffer-p (buffer)
  "Return non-nil if the user could notice BUFFER.
Emacs makes hidden buffers for its own work, so those count only if they
hold a note."
  (with-current-buffer buffer
    (or buffer-file-name (derived-mode-p 'org-mode) (not (string-prefix-p " " (buffer-name))))))

(defun test-furnished-state ()
  "Describe the buffer that `test-furnish-buffer' has prepared, as a plist."
  (list :text (buffer-string)
        :modified (buffer-modified-p)
        :point (point)
        :in-step (verify-visited-file-modtime)
        :indirect (with-current-buffer "indirect" (vector (point-min) (point) (point-max)))
        :markers (format "%S" (mapcar (lambda (marker)
                                        (and (eq (marker-buffer marker) (current-buffer))
                                             (marker-position marker)))
                                      test-markers))
        :overlays (format "%S" test-overlays)
        :undo (format "%S" buffer-undo-list)
        :buffers (vconcat (mapcar #'buffer-name (seq-filter #'test-noticeable-buffer-p (buffer-list))))))

;;; user-state.el ends here

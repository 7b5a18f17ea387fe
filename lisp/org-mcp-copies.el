;;; org-mcp-copies.el --- The private buffers in which a write is prepared -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Org's commands never run in a buffer of the user's.  If the user has
;; the file open, they run in a clone of that buffer.  If not, they run in
;; a private visit, where the save hooks run as well.
;;
;; A private visit is parked for a moment afterwards, since the next write
;; often goes to the same file.  If Org's clock or an unsaved change needs
;; it to stay, it is handed to the user, and fully set up when they see it.

;;; Code:

(require 'org-mcp-request)
(require 'org-mcp-settings)

(defvar auto-insert)
(defvar org-element-cache-persistent)
(defvar org-element-use-cache)

;;;; A buffer's file

(defun org-mcp--swap-file (&optional identity)
  "Have the current buffer visit the file of IDENTITY, or none.
Return the identity of the one it visited.  Nothing else is changed."
  (prog1 (list buffer-file-name buffer-file-truename buffer-file-number)
    (setq buffer-file-name (nth 0 identity)
          buffer-file-truename (nth 1 identity)
          buffer-file-number (nth 2 identity))))

(defun org-mcp--kill-private (buffer)
  "Kill BUFFER so that nothing is asked, saved, or remembered about its file."
  (org-mcp--trim-hook-depths)
  (when (buffer-live-p buffer)
    (with-current-buffer buffer
      (org-mcp--swap-file)
      (let ((kill-buffer-query-functions nil))
        ;; A hook that fails must not keep the buffer alive.
        (unless (ignore-errors (kill-buffer buffer))
          (let ((kill-buffer-hook nil))
            (kill-buffer buffer)))))))

(defun org-mcp--trim-hook-depths ()
  "Take the repeats out of the depths that Emacs remembers for two hooks.
Emacs 28 adds some for each Org buffer, and so makes each next one slower."
  (dolist (hook '(change-major-mode-hook context-menu-functions))
    (when (consp (get hook 'hook--depth-alist))
      (cl-callf delete-dups (get hook 'hook--depth-alist)))))

;;;; Clones

(defconst org-mcp--unshared-variables
  (rx (or "--"
          (seq bos (or "buffer-" "mark-" "enable-multibyte" "major-mode" "font-lock-" "jit-lock-"
                       "syntax-" "undo-" "org-fold-" "org-columns-" "org-indent-" "org-num-"))))
  "Matches the local variables that are about one buffer's own text or display.")

(defun org-mcp--shared-variable-p (variable)
  "Return non-nil if a clone is to have its source's value of VARIABLE."
  (let ((name (symbol-name variable)))
    (and (not (string-match-p org-mcp--unshared-variables name))
         ;; Of the hooks, only Org's belong to its commands.
         (or (string-prefix-p "org-" name) (not (string-match-p "-\\(?:hook\\|functions\\)\\'" name))))))

(defun org-mcp--fill-clone (source)
  "Give the current buffer the text, file and settings of the buffer SOURCE."
  (let ((org-element-cache-persistent nil))
    (org-mcp--reading-quietly
      (delay-mode-hooks (org-mode))))
  (let ((inhibit-modification-hooks t))
    (insert (with-current-buffer source
              (org-with-wide-buffer (buffer-substring-no-properties (point-min) (point-max))))))
  (when (provided-mode-derived-p (buffer-local-value 'major-mode source) 'org-mode)
    (pcase-dolist (`(,variable . ,value) (seq-filter #'consp (buffer-local-variables source)))
      (when (org-mcp--shared-variable-p variable)
        (set (make-local-variable variable) value)))
    (setq org-mcp--setting-lines (buffer-local-value 'org-mcp--setting-lines source)))
  ;; Filling the cache would take longer than the few commands that could use it.
  (setq-local org-element-use-cache nil
              create-lockfiles nil)
  (setq default-directory (buffer-local-value 'default-directory source))
  (org-mcp--swap-file (mapcar (lambda (variable) (buffer-local-value variable source))
                              '(buffer-file-name buffer-file-truename buffer-file-number))))

;;;; Private visits

(defun org-mcp--read-visited-file (name utf-8)
  "Have the current, empty buffer visit the file NAME.
UTF-8 says that it is plain UTF-8."
  (if (file-exists-p name)
      (org-mcp--insert-file name utf-8 t)
    (setq buffer-file-name name
          buffer-file-coding-system 'utf-8-unix)
    (set-visited-file-modtime -1))
  (org-mcp--make-multibyte)
  (setq buffer-file-truename (abbreviate-file-name name)
        buffer-file-number (nthcdr 10 (file-attributes name))))

(defun org-mcp--visit-privately (file org utf-8)
  "Have the current buffer visit FILE, in Org mode if ORG.
UTF-8 says that it is plain UTF-8.  The user's mode hooks and trusted
local variables apply, since their save hooks come from those."
  (let ((name (org-mcp--local-name file))
        (auto-insert nil)
        (create-lockfiles nil)
        (org-element-cache-persistent nil)
        (vc-handled-backends nil))
    (setq default-directory (file-name-directory name))
    (org-mcp--read-visited-file name utf-8)
    (let ((tick (buffer-chars-modified-tick)))
      (org-mcp--reading-quietly
        ;; A -*- line that nests deeply enough overflows the stack of Lisp's reader.
        (let ((inhibit-local-variables-regexps (if (> (or (save-excursion (set-auto-mode-1)) 0) 10000)
                                                   '("")
                                                 inhibit-local-variables-regexps)))
          (normal-mode t)
          (when (and org (not (derived-mode-p 'org-mode)))
            (org-mode)))
        (run-hook-wrapped 'find-file-hook
                          (lambda (function) (ignore (with-demoted-errors "org-mcp: %S" (funcall function))))))
      (widen)
      ;; What a hook inserted is not the file's text.
      (unless (= tick (buffer-chars-modified-tick))
        (let ((inhibit-read-only t))
          (erase-buffer)
          (org-mcp--read-visited-file name utf-8))
        (when org
          (org-element-cache-reset))))
    (set-buffer-modified-p nil))
  (setq-local create-lockfiles nil))

;;;; Parking

(defconst org-mcp--most-parked 4
  "How many private visits are kept for later writes.")

(defconst org-mcp--parking-seconds 30
  "For how long after the last write they are kept.")

(defvar org-mcp--parked nil
  "The parked buffers, latest first.")

(defvar org-mcp--parking-timer nil
  "The timer that kills the parked buffers.")

(defvar-local org-mcp--parked-state nil
  "In a parked buffer, the value of `org-mcp--visit-state' that it is good for.")

(defvar-local org-mcp--parked-mode nil
  "In a parked buffer, its real major mode.")

(defun org-mcp--visit-state (file hash)
  "Return all that a private visit of FILE, whose text has HASH, depends on."
  (let ((attributes (file-attributes (org-mcp--local-name file))))
    (list file hash (file-attribute-status-change-time attributes) (file-attribute-size attributes)
          (org-mcp--settings) (copy-sequence org-mode-hook) (copy-sequence find-file-hook))))

(defun org-mcp--hide-visit ()
  "Detach the current private buffer from its file, to hide it from look-ups."
  (org-mcp--swap-file)
  ;; Commands such as `org-switchb' list every buffer whose mode is Org's.
  (unless org-mcp--parked-mode
    (cl-shiftf org-mcp--parked-mode major-mode 'fundamental-mode))
  (rename-buffer (generate-new-buffer-name " *org-mcp*")))

(defun org-mcp--unpark (file hash)
  "Return a parked buffer of FILE, whose text has HASH, visiting it again."
  (when-let* ((org-mcp--parked)
              (state (org-mcp--visit-state file hash))
              (buffer (seq-find (lambda (buffer)
                                  (and (buffer-live-p buffer)
                                       (not (buffer-modified-p buffer))
                                       (equal (buffer-local-value 'org-mcp--parked-state buffer) state)))
                                org-mcp--parked))
              (name (org-mcp--local-name file)))
    (with-current-buffer buffer
      (setq org-mcp--parked-state (list file))
      (cl-shiftf major-mode org-mcp--parked-mode nil)
      (org-mcp--swap-file (list name (abbreviate-file-name name) (nthcdr 10 (file-attributes name))))
      (rename-buffer (generate-new-buffer-name (file-name-nondirectory name)))
      buffer)))

(defun org-mcp--kill-parked ()
  "Kill every parked buffer."
  (when org-mcp--parking-timer
    (cancel-timer org-mcp--parking-timer))
  (mapc #'org-mcp--kill-private org-mcp--parked)
  (setq org-mcp--parked nil org-mcp--parking-timer nil))

(defun org-mcp--park (file hash)
  "Park the current buffer, just saved as FILE with a text that has HASH."
  (org-mcp--hide-visit)
  (let* ((others (seq-filter #'buffer-live-p (remq (current-buffer) org-mcp--parked)))
         (useful (seq-take (seq-remove (lambda (buffer)
                                         (equal (car (buffer-local-value 'org-mcp--parked-state buffer)) file))
                                       others)
                           (1- org-mcp--most-parked))))
    (setq org-mcp--parked (seq-difference others useful #'eq))
    (org-mcp--kill-parked)
    (setq org-mcp--parked-state (org-mcp--visit-state file hash)
          org-mcp--parked (cons (current-buffer) useful)
          org-mcp--parking-timer (run-at-time org-mcp--parking-seconds nil #'org-mcp--kill-parked))))

(defun org-mcp--discard-private (buffer)
  "Kill the private BUFFER, or hide it again if it was parked before."
  (if (and (memq buffer org-mcp--parked) (buffer-live-p buffer))
      (with-current-buffer buffer (org-mcp--hide-visit))
    (org-mcp--kill-private buffer)))

;;;; Handing a visit to the user

(defvar org-mcp--unfinished nil
  "The buffers that were handed to the user, and that they have not seen yet.")

(defun org-mcp--hand-over ()
  "Make the current buffer, a private visit, an ordinary one.
The rest of a visit may ask questions, so it waits for the user."
  (setq org-mcp--parked (delq (current-buffer) org-mcp--parked))
  (kill-local-variable 'create-lockfiles)
  (ignore-error file-error (lock-buffer))
  (when (and auto-save-default (not noninteractive))
    (auto-save-mode))
  (push (current-buffer) org-mcp--unfinished)
  (advice-add 'find-file-noselect :filter-return #'org-mcp--finish-visit)
  (add-hook 'post-command-hook #'org-mcp--finish-shown-visits))

(defun org-mcp--save-along-with (buffers)
  "Have the current buffer saved with the next of the user's BUFFERS that is saved.
It has the other half of a change to those, and the user does not
know of it.  Once they have seen it, saving it is left to them."
  (let ((companion (current-buffer)))
    (dolist (buffer buffers)
      (letrec ((save (lambda ()
                       (unless org-mcp--in-request
                         (remove-hook 'before-save-hook save t)
                         (when (and (memq companion org-mcp--unfinished) (buffer-live-p companion))
                           (with-current-buffer companion (save-buffer)))))))
        (with-current-buffer buffer
          (add-hook 'before-save-hook save nil t))))))

(defun org-mcp--finish-visit (buffer)
  "Set BUFFER up as a visit by the user would, if that is still to do; return it."
  (when (and (memq buffer org-mcp--unfinished) (not org-mcp--in-request))
    (setq org-mcp--unfinished (seq-filter #'buffer-live-p (delq buffer org-mcp--unfinished)))
    (unless org-mcp--unfinished
      (advice-remove 'find-file-noselect #'org-mcp--finish-visit)
      (remove-hook 'post-command-hook #'org-mcp--finish-shown-visits))
    (with-current-buffer buffer
      (goto-char (point-min))
      (after-find-file nil (not (buffer-modified-p)))))
  buffer)

(defun org-mcp--finish-shown-visits ()
  "Finish the visits that a command, such as the agenda's, has shown."
  (dolist (buffer (seq-filter (lambda (buffer) (and (buffer-live-p buffer) (get-buffer-window buffer t)))
                              org-mcp--unfinished))
    (with-current-buffer buffer
      (save-excursion (org-mcp--finish-visit buffer))
      (when (and (derived-mode-p 'org-mode) (not (bobp)))
        (org-reveal '(4))))))

(provide 'org-mcp-copies)
;;; org-mcp-copies.el ends here

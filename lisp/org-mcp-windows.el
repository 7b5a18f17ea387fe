;;; org-mcp-windows.el --- Where the user is, and showing them a place -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; These functions serve org-context and org-show.  They give the module
;; files and positions, but no text, and it decides what a client may know.

;;; Code:

(require 'org-mcp-busy)
(require 'org-mcp-copies)
(require 'org-mcp-folds)
(require 'org-mcp-request)
(require 'pulse)

(defvar evil-visual-beginning)
(defvar evil-visual-end)

(defvar org-mcp--headless nil
  "Non-nil in the child Emacs of org-mcp --headless.")

(defconst org-mcp--most-recent-files 100
  "How many buffers, and how many of recentf's files, the module is told of.")

;;;; Frames and windows

(defun org-mcp--user-frames ()
  "Return the frames that the user has, without a daemon's own."
  (seq-remove (lambda (frame) (and (daemonp) (eq frame terminal-frame) (not (frame-parameter frame 'tty))
                                   (not (display-graphic-p frame))))
              (frame-list)))

(defun org-mcp--window-visible-p (window)
  "Return non-nil if the frame of WINDOW is on a screen."
  (let ((frame (window-frame window)))
    (and (eq (frame-visible-p frame) t)
         ;; All frames of a terminal count as visible, though it shows only one.
         (memq (tty-top-frame frame) (list nil frame))
         t)))

(defun org-mcp--windows ()
  "Return the user's windows, the one that they were in last first.
Those on the screen come before the others."
  (let ((windows (mapcan (lambda (frame) (window-list frame 'never)) (or (org-mcp--user-frames) (frame-list))))
        (own (or (minibuffer-selected-window) (selected-window))))
    (setq windows (sort windows (lambda (a b) (> (window-use-time a) (window-use-time b)))))
    (delete-dups (append (and (memq own windows) (list own))
                         (seq-filter #'org-mcp--window-visible-p windows)
                         windows))))

;;;; Positions in a buffer and in its file

(defun org-mcp--file-position (position)
  "Return where POSITION in the current buffer is in the text of its file."
  (- position (cl-loop for (start end line) in (org-mcp--transclusions)
                       when (< start position)
                       sum (if (< position end) (- position start) (- end start (length line))))))

(defun org-mcp--buffer-position (position)
  "Return where POSITION in the text of the current buffer's file is in the buffer."
  (pcase-dolist (`(,start ,end ,line) (org-mcp--transclusions))
    (when (< start position)
      (cl-incf position (- end start (length line)))))
  (min position (1+ (buffer-size))))

;;;; Where the user is

(defun org-mcp--region (point)
  "Return the start and end of the current buffer's active region, given its POINT."
  (cond ((eq (bound-and-true-p evil-state) 'visual)
         (list (marker-position evil-visual-beginning) (marker-position evil-visual-end)))
        ((and (region-active-p) (/= point (mark)))
         (list (min point (mark)) (max point (mark))))))

(defun org-mcp--file-view (buffer position &optional region)
  "Describe POSITION and REGION in BUFFER, unless that visits no local file."
  (when-let* ((base (org-mcp--base-buffer buffer))
              (file (org-mcp--true-name base))
              ((not (file-remote-p (buffer-file-name base)))))
    (with-current-buffer base
      (append (list :file file)
              (and (or (buffer-modified-p) (verify-visited-file-modtime))
                   (list :position (org-mcp--file-position position)
                         :selection (mapcar #'org-mcp--file-position region)))))))

(defun org-mcp--view (buffer point)
  "Describe the place in a file that POINT in BUFFER stands for, or return nil."
  (with-current-buffer buffer
    (cond
     ((derived-mode-p 'org-agenda-mode)
      (let ((marker (org-with-point-at point (or (org-get-at-bol 'org-hd-marker) (org-get-at-bol 'org-marker)))))
        (cl-list* :agenda t (and marker (org-mcp--file-view (marker-buffer marker) (marker-position marker))))))
     ;; A chat that is kept among the notes is the client's window, not the user's subject.
     ((bound-and-true-p gptel-mode) nil)
     (org-src--beg-marker
      (org-mcp--file-view (marker-buffer org-src--beg-marker) (marker-position org-src--beg-marker)))
     (t (org-mcp--file-view buffer point (org-mcp--region point))))))

(defun org-mcp--whereabouts ()
  "Return the :views of the user's windows and buffers, and the :remembered files."
  (let* ((windows (org-mcp--windows))
         (shown (mapcar #'window-buffer windows))
         (others (seq-filter (lambda (buffer)
                               (and (buffer-local-value 'buffer-display-time buffer) (not (memq buffer shown))))
                             (buffer-list))))
    (list :views
          (vconcat (delq nil (mapcar (lambda (window)
                                       (when-let* ((view (org-mcp--view (window-buffer window) (window-point window))))
                                         (cl-list* :visible (org-mcp--window-visible-p window) view)))
                                     windows))
                   (delq nil (mapcar (lambda (buffer) (org-mcp--view buffer (with-current-buffer buffer (point))))
                                     (seq-take others org-mcp--most-recent-files))))
          :remembered
          (vconcat (mapcar (lambda (file) (org-mcp--module-name (expand-file-name file)))
                           (seq-remove #'file-remote-p
                                       (seq-take (bound-and-true-p recentf-list) org-mcp--most-recent-files)))))))

;;;; Showing a place

(defvar org-mcp--shown nil
  "The window that last showed something for a client, and its buffer, as a cons.")

(defun org-mcp--visit (file)
  "Return an up-to-date buffer of FILE, set up as the user's own visit would be.
Nothing is asked, so local variables that need confirming are left out."
  (let ((enable-local-variables (and enable-local-variables :safe))
        (buffer (car (org-mcp--file-buffers file))))
    (cond ((not buffer) (find-file-noselect (org-mcp--local-name file) t))
          (t (unless (verify-visited-file-modtime buffer)
               (org-mcp--refresh-file-buffers file))
             (let ((org-mcp--in-request nil))
               (org-mcp--finish-visit buffer))))))

(defun org-mcp--wide-buffer (start)
  "Return the current buffer, or an indirect one if START is outside its narrowing."
  (if (or (not (buffer-narrowed-p)) (and (<= (point-min) start) (< start (point-max))))
      (current-buffer)
    (let ((name (concat (buffer-name) "<org-mcp>")))
      (with-current-buffer (if (eq (org-mcp--base-buffer (get-buffer name)) (current-buffer))
                               name
                             (clone-indirect-buffer name nil t))
        (widen)
        (current-buffer)))))

(defun org-mcp--unfold (start end)
  "Make the text from START to END visible, and the headings above it."
  (save-excursion
    (goto-char start)
    (if (not (derived-mode-p 'org-mode))
        (outline-flag-region (line-end-position 0) end nil)
      (org-mcp--call-renamed '(org-fold-show-set-visibility org-show-set-visibility) 'lineage)
      (save-restriction
        (narrow-to-region start (max start (1- end)))
        (org-mcp--call-renamed '(org-fold-show-all org-show-all) '(headings blocks))))))

(defun org-mcp--other-window (buffer)
  "Show BUFFER in a window other than the user's own, and return that window."
  (pcase-let* ((`(,own . ,others) (org-mcp--windows))
               (`(,last . ,last-buffer) org-mcp--shown)
               (visible (seq-filter #'org-mcp--window-visible-p others)))
    (or (seq-find (lambda (window) (eq (window-buffer window) buffer)) visible)
        (with-selected-window own
          (display-buffer buffer
                          (if (and (memq last visible) (eq (window-buffer last) last-buffer))
                              `(display-buffer-in-previous-window (previous-window . ,last)
                                                                  (inhibit-same-window . t) (inhibit-switch-frame . t))
                            '(nil (inhibit-same-window . t) (inhibit-switch-frame . t))))))))

(defun org-mcp--show (file position end)
  "Show FILE at POSITION in another window, with the text up to END unfolded.
Return a warning for the client, or nil."
  (when org-mcp--headless
    (org-mcp--fail "EMACS_UNAVAILABLE" "This Emacs is headless, so it has no window to show a note in"
                   "Tell the user the file and the heading instead"))
  (with-current-buffer (org-mcp--visit file)
    (let* ((start (org-mcp--buffer-position position))
           (end (org-mcp--buffer-position end))
           (buffer (org-mcp--wide-buffer start))
           (window (org-mcp--other-window buffer)))
      (when (memq window (list nil (car (org-mcp--windows))))
        (org-mcp--fail "BUSY" "Emacs has no window to spare" "Ask the user to make room for one"))
      (setq org-mcp--shown (cons window buffer))
      (with-selected-window window
        (org-mcp--unfold start (min end (point-max)))
        (goto-char start)
        (set-window-start window (save-excursion (vertical-motion -2) (point)) t)
        ;; A terminal draws no cursor in a window that is not selected.
        (pulse-momentary-highlight-one-line start))
      (unless (and (org-mcp--user-frames) (org-mcp--window-visible-p window))
        "Emacs has no frame on the screen, so the user cannot see this yet"))))

(provide 'org-mcp-windows)
;;; org-mcp-windows.el ends here

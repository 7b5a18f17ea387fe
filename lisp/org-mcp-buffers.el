;;; org-mcp-buffers.el --- The text of files and buffers, for the module -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Which buffer holds a file, what it holds, and how little of that the
;; module needs to be sent.  Files are always named by their true names.

;;; Code:

(require 'org-mcp-core)

;;;; Finding buffers

(defvar org-mcp--enlisted nil
  "An alist of the files in the open transaction and their buffers.")

(defun org-mcp--true-name (buffer)
  "Return the true name of the local file that BUFFER visits, or nil."
  (when-let* ((name (and (buffer-file-name buffer)
                         (buffer-local-value 'buffer-file-truename buffer))))
    (let* ((file-name-handler-alist nil)
           (name (expand-file-name name)))
      ;; Emacs keeps it abbreviated, and as it was at the visit.
      (if (and (not directory-abbrev-alist) (equal name (buffer-file-name buffer)))
          name
        (or (ignore-errors (file-truename (buffer-file-name buffer))) name)))))

(defun org-mcp--file-buffers (file)
  "Return the buffers that visit FILE under any name, unsaved ones first."
  (sort (seq-filter (lambda (buffer) (equal (org-mcp--true-name buffer) file))
                    (buffer-list))
        (lambda (a b) (and (buffer-modified-p a) (not (buffer-modified-p b))))))

(defun org-mcp--buffer (file)
  "Return the buffer whose text counts for FILE, or nil."
  (or (cdr (assoc file org-mcp--enlisted)) (car (org-mcp--file-buffers file))))

(defvar org-mcp--last-serial 0
  "The last number given as an `org-mcp--serial'.")

(defvar-local org-mcp--serial nil
  "A number that tells this buffer from an earlier one with the same file.")
(put 'org-mcp--serial 'permanent-local t)

(defun org-mcp--buffer-version ()
  "Return a value that differs for every text the current buffer has had."
  (list :serial (or org-mcp--serial (setq org-mcp--serial (cl-incf org-mcp--last-serial)))
        :tick (buffer-chars-modified-tick)))

(defun org-mcp--live-buffers ()
  "Return the file and version of each buffer that counts instead of its file."
  (let ((live (copy-sequence org-mcp--enlisted)))
    (dolist (buffer (buffer-list))
      (when-let* ((file (and (buffer-modified-p buffer) (org-mcp--true-name buffer))))
        (unless (assoc file live)
          (push (cons file buffer) live))))
    (vconcat (mapcar (pcase-lambda (`(,file . ,buffer))
                       (list :file file
                             :version (with-current-buffer buffer (org-mcp--buffer-version))))
                     live))))

;;;; Sending only what changed

(cl-defstruct (org-mcp--dirt (:constructor org-mcp--make-dirt) (:copier nil))
  "What is known of a buffer's changes since the module read it at BASE.
HEAD and TAIL count the characters untouched at each end.  TICK is
the last one accounted for, or nil once a change has been missed."
  (base (org-mcp--buffer-version))
  (head (buffer-size))
  (tail (buffer-size))
  (tick (buffer-chars-modified-tick)))

(defvar-local org-mcp--dirt nil
  "The buffer's changes, while it is in a transaction.")

(defun org-mcp--before-change (&rest _)
  "Notice if the buffer has changed with its change hooks off."
  (when (and org-mcp--dirt
             (not (eql (org-mcp--dirt-tick org-mcp--dirt) (buffer-chars-modified-tick))))
    (setf (org-mcp--dirt-tick org-mcp--dirt) nil)))

(defun org-mcp--after-change (start end _)
  "Record that the text from START to END is new."
  (when (and org-mcp--dirt (org-mcp--dirt-tick org-mcp--dirt))
    (cl-callf min (org-mcp--dirt-head org-mcp--dirt) (1- start))
    (cl-callf min (org-mcp--dirt-tail org-mcp--dirt) (- (buffer-size) (1- end)))
    (setf (org-mcp--dirt-tick org-mcp--dirt) (buffer-chars-modified-tick))))

(defun org-mcp--track-changes (on)
  "Start recording each change to the current buffer if ON, else stop."
  (setq org-mcp--dirt (and on (org-mcp--make-dirt)))
  (cond (on (add-hook 'before-change-functions #'org-mcp--before-change 100 t)
            (add-hook 'after-change-functions #'org-mcp--after-change -100 t))
        (t (remove-hook 'before-change-functions #'org-mcp--before-change t)
           (remove-hook 'after-change-functions #'org-mcp--after-change t))))

(defun org-mcp--buffer-text (file known)
  "Return the text of FILE's buffer, less the ends unchanged since version KNOWN."
  (with-current-buffer (org-mcp--buffer file)
    (org-mcp--before-change)
    (let* ((dirt org-mcp--dirt)
           (usable (and dirt (org-mcp--dirt-tick dirt) (equal (org-mcp--dirt-base dirt) known)))
           (head (if usable (org-mcp--dirt-head dirt) 0))
           (tail (if usable (max 0 (min (org-mcp--dirt-tail dirt) (- (buffer-size) head))) 0)))
      (when dirt
        (setq org-mcp--dirt (org-mcp--make-dirt)))
      (list :version (org-mcp--buffer-version) :head head :tail tail
            :text (org-with-wide-buffer
                   (string-to-multibyte
                    (buffer-substring-no-properties (1+ head) (- (point-max) tail))))))))

;;;; Reading and visiting

(defmacro org-mcp--reading-quietly (&rest body)
  "Run BODY, the reading of a note, with nothing asked, evaluated or rewritten."
  (declare (indent 0) (debug t))
  `(let ((org-inhibit-startup t)
         (enable-local-variables (and enable-local-variables :safe))
         (enable-local-eval nil)
         (large-file-warning-threshold nil)
         (inhibit-null-byte-detection t))
     ,@body))

(defun org-mcp--decode-file (file)
  "Return the text of FILE as a visit would decode it."
  (with-temp-buffer
    (org-mcp--reading-quietly
      (insert-file-contents file))
    (buffer-string)))

(defun org-mcp--visit (file org)
  "Return a buffer that visits FILE; a new one is in Org mode if ORG."
  (or (car (org-mcp--file-buffers file))
      (org-mcp--reading-quietly
        ;; Emacs would hand out the buffer of a hard link, which has another name.
        (with-current-buffer (let ((find-file-existing-other-name nil)
                                   (find-file-visit-truename nil)
                                   (find-file-not-found-functions nil))
                               (find-file-noselect file t))
          (when (and org (not (derived-mode-p 'org-mode)))
            (org-mode))
          ;; What a mode hook inserted is not the user's unsaved work.
          (set-buffer-modified-p nil)
          (unless (file-exists-p file)
            (setq buffer-read-only nil))
          (current-buffer)))))

(defun org-mcp--refresh-file-buffers (file &optional except)
  "Make each unmodified buffer of FILE, but EXCEPT, show what is on disk."
  (dolist (buffer (delq except (org-mcp--file-buffers file)))
    (unless (buffer-modified-p buffer)
      (with-current-buffer buffer
        (org-mcp--reading-quietly
          (save-restriction
            (widen)
            (let ((inhibit-read-only t)
                  (coding-system-for-read (car-safe buffer-file-coding-system-explicit)))
              ;; Or it would outlast a change of the file's encoding or line ends.
              (kill-local-variable 'buffer-file-coding-system)
              ;; Emacs 28 fills an empty buffer without advancing its tick.
              (setq org-mcp--serial nil)
              (if (file-exists-p file)
                  (insert-file-contents buffer-file-name t nil nil t)
                (erase-buffer)
                (set-visited-file-modtime -1)
                (set-buffer-modified-p nil))))
          (when (derived-mode-p 'org-mode)
            (org-set-regexps-and-options)))))))

;;;; Encrypted entries

(provide 'org-mcp-buffers)
;;; org-mcp-buffers.el ends here

;;; org-mcp-buffers.el --- The text of files and buffers, for the module -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; These functions find the buffer that visits a file, and give its text
;; to the module.  A FILE is always a true name, as the module spells it.

;;; Code:

(require 'mule-util)
(require 'org-mcp-core)

(declare-function org-transclusion-keyword-plist-to-string "ext:org-transclusion")

;;;; Finding buffers

(defun org-mcp--resolve-links (name folders)
  "Return the true name of the file NAME.
FOLDERS is nil, or a table in which the true names of folders are kept."
  (if (or (not folders) (file-symlink-p name))
      (file-truename name)
    (let ((folder (file-name-directory name)))
      (concat (or (gethash folder folders) (puthash folder (file-truename folder) folders))
              (file-name-nondirectory name)))))

(defun org-mcp--true-name (buffer &optional folders)
  "Return the true name of the local file that BUFFER visits, or nil.
FOLDERS is as for `org-mcp--resolve-links'."
  (when-let* ((name (and (buffer-file-name buffer)
                         (buffer-local-value 'buffer-file-truename buffer))))
    (let* ((file-name-handler-alist nil)
           (name (expand-file-name name)))
      (org-mcp--module-name
       ;; Emacs keeps it abbreviated, and as it was at the visit.
       (if (and (not directory-abbrev-alist) (equal name (buffer-file-name buffer)))
           name
         (or (ignore-errors (org-mcp--resolve-links (buffer-file-name buffer) folders)) name))))))

(defun org-mcp--same-file-p (one other)
  "Return non-nil if ONE and OTHER are two spellings of the name of one file.
A file system may ignore case and Unicode form.  Hard links count as
two files, since a buffer of one cannot be saved as the other."
  (or (equal one other)
      (let ((one (org-mcp--local-name one))
            (other (org-mcp--local-name other))
            (file-name-handler-alist nil))
        (and (equal (downcase one) (downcase other))
             (file-equal-p one other)))))

(defun org-mcp--inode (name)
  "Return the inode number of NAME if that is a plain file, and otherwise nil."
  (when-let* ((attributes (ignore-error file-error (file-attributes name))))
    (and (not (file-attribute-type attributes)) (file-attribute-inode-number attributes))))

(defun org-mcp--file-buffers (file &optional unsaved)
  "Return the buffers that visit FILE under any name, unsaved ones first.
If UNSAVED, return only those."
  (let* ((file-name-handler-alist nil)
         (local (org-mcp--local-name file))
         (ending (concat "/" (file-name-nondirectory local)))
         (inode (org-mcp--inode local))
         found)
    ;; Following links is slow, so the name and then the inode rule out most buffers first.
    (dolist (buffer (buffer-list))
      (when-let* (((or (not unsaved) (buffer-modified-p buffer)))
                  (name (and (buffer-file-name buffer) (buffer-local-value 'buffer-file-truename buffer)))
                  ((string-suffix-p ending name t))
                  ((or (not inode) (memql (org-mcp--inode (buffer-file-name buffer)) (list nil inode))))
                  ((org-mcp--same-file-p (org-mcp--true-name buffer) file)))
        (push buffer found)))
    ;; If another program has replaced the file meanwhile, its buffer may have been ruled out.
    (if (eql inode (org-mcp--inode local))
        (sort (nreverse found) (lambda (a b) (and (buffer-modified-p a) (not (buffer-modified-p b)))))
      (org-mcp--file-buffers file unsaved))))

(defvar org-mcp--last-serial 0
  "The last number given as an `org-mcp--serial'.")

(defvar-local org-mcp--serial nil
  "A number that tells this buffer from an earlier one with the same file.")
(put 'org-mcp--serial 'permanent-local t)

(defun org-mcp--buffer-version ()
  "Return a value that differs for every text the current buffer has had."
  (list :serial (or org-mcp--serial (setq org-mcp--serial (cl-incf org-mcp--last-serial)))
        :tick (buffer-chars-modified-tick)))

(defun org-mcp--unsaved-buffers ()
  "Return the :file and :version of each buffer with unsaved text."
  (let ((folders (make-hash-table :test #'equal)) found)
    (dolist (buffer (buffer-list) (nreverse found))
      (when-let* ((file (and (buffer-modified-p buffer) (org-mcp--true-name buffer folders))))
        (push (list :file file :version (with-current-buffer buffer (org-mcp--buffer-version)))
              found)))))

;;;; A buffer's text

(defun org-mcp--transclusion-line (keyword)
  "Return the line that org-transclusion has recorded as KEYWORD."
  (if (stringp keyword)
      keyword
    (concat (make-string (or (plist-get keyword :current-indentation) 0) ?\s)
            (if (fboundp 'org-transclusion-keyword-plist-to-string)
                (org-transclusion-keyword-plist-to-string keyword)
              (format "#+transclude: %s\n" (plist-get keyword :link))))))

(defun org-mcp--transclusions ()
  "Return (START END LINE) for each text shown by org-transclusion.
Such text is another file's, which may not be allowed.  It stands in
for the LINE that this buffer's file has."
  (org-with-wide-buffer
   (let ((end (point-min)) start found)
     (while (setq start (text-property-not-all end (point-max) 'org-transclusion-orig-keyword nil))
       (setq end (next-single-property-change start 'org-transclusion-orig-keyword nil (point-max)))
       (push (list start end (org-mcp--transclusion-line (get-text-property start 'org-transclusion-orig-keyword)))
             found))
     (nreverse found))))

(defun org-mcp--buffer-contents ()
  "Return the current buffer's :version, :text and :transclusions."
  (list :version (org-mcp--buffer-version)
        :text (org-with-wide-buffer
               (string-to-multibyte (buffer-substring-no-properties (point-min) (point-max))))
        :transclusions (org-mcp--transclusions)))

(defun org-mcp--make-multibyte ()
  "Let the current buffer hold any character, and keep each of its bytes as it is."
  (unless enable-multibyte-characters
    (set-buffer-multibyte 'to)))

(defun org-mcp--buffer-text (file)
  "Return `org-mcp--buffer-contents' for the buffer of FILE."
  (with-current-buffer (car (org-mcp--file-buffers file))
    (org-mcp--buffer-contents)))

;;;; Reading files

(defmacro org-mcp--reading-quietly (&rest body)
  "Run BODY, the reading of a note, with nothing asked or rewritten.
Of its local variables, only those that the user trusts apply."
  (declare (indent 0) (debug t))
  `(let ((org-inhibit-startup t)
         (enable-local-variables (and enable-local-variables :safe))
         (large-file-warning-threshold nil)
         (inhibit-null-byte-detection t))
     ,@body))

(defun org-mcp--insert-file (name &optional utf-8 visit replace)
  "Insert the file NAME, which is known to be plain UTF-8 if UTF-8.
VISIT and REPLACE are as for `insert-file-contents'.  The module reads
valid UTF-8 as that in any language environment, and so must this."
  (let ((coding-system-for-read (if utf-8 'utf-8-unix coding-system-for-read)))
    (org-mcp--reading-quietly
      (with-coding-priority '(utf-8)
        (insert-file-contents name visit nil nil replace)))))

(defun org-mcp--decode-file (file)
  "Return the text of FILE as a visit would decode it."
  (with-temp-buffer
    (org-mcp--insert-file (org-mcp--local-name file))
    (string-to-multibyte (buffer-string))))

(defmacro org-mcp--reverting (&rest body)
  "Run BODY between the revert hooks.
BODY brings the buffer up to date with its file.
From the hooks, ws-butler learns that the new lines are not the user's."
  (declare (indent 0) (debug t))
  `(progn (save-excursion (run-hooks 'before-revert-hook))
          ,@body
          (save-excursion (run-hooks 'after-revert-hook))))

(defun org-mcp--refresh-file-buffers (file &optional except)
  "Make each unmodified buffer of FILE, but EXCEPT, show what is on disk."
  (dolist (buffer (delq except (org-mcp--file-buffers file)))
    (unless (buffer-modified-p buffer)
      (with-current-buffer buffer
        (org-mcp--reverting
          (save-restriction
            (widen)
            (let ((inhibit-read-only t)
                  (coding-system-for-read (car-safe buffer-file-coding-system-explicit)))
              ;; The old coding system is wrong if the file's encoding or line ends have changed.
              (kill-local-variable 'buffer-file-coding-system)
              ;; Emacs 28 fills an empty buffer without advancing its tick.
              (setq org-mcp--serial nil)
              (if (file-exists-p buffer-file-name)
                  (org-mcp--insert-file buffer-file-name nil t t)
                (erase-buffer)
                (set-visited-file-modtime -1)
                (set-buffer-modified-p nil))))
          (when (derived-mode-p 'org-mode)
            (org-set-regexps-and-options)))))))

(provide 'org-mcp-buffers)
;;; org-mcp-buffers.el ends here

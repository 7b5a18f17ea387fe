;;; org-mcp-test-support.el --- Shared helpers of the ERT tests -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; These helpers put real files in a temporary folder, and make calls that
;; take the same path through the module as a client's calls.

;;; Code:

(require 'ert)
(require 'json)
(require 'org-mcp)

(defvar org-mcp-test--dir nil
  "The allowed folder of the running test.")

(defun org-mcp-test--write (name text)
  "Write TEXT as UTF-8 to the file NAME in the test's folder; return its path."
  (let ((file (expand-file-name name org-mcp-test--dir))
        (coding-system-for-write 'utf-8-unix)
        (create-lockfiles nil))
    (make-directory (file-name-directory file) t)
    (with-temp-buffer
      (insert text)
      (write-region nil nil file nil 'silent))
    file))

(defun org-mcp-test--read (name)
  "Return the text on disk of the file NAME in the test's folder."
  (with-temp-buffer
    (let ((coding-system-for-read 'utf-8-unix))
      (insert-file-contents (expand-file-name name org-mcp-test--dir)))
    (buffer-string)))

(defun org-mcp-test--in-folder (files body)
  "Call BODY with FILES, an alist of names and texts, in an allowed folder."
  (let* ((org-mcp-test--dir
          (file-name-as-directory (file-truename (make-temp-file "org-mcp-test" t))))
         (org-mcp-allowed-files (list org-mcp-test--dir))
         (org-mcp--handlers (org-mcp--make-handlers))
         (make-backup-files nil))
    (unwind-protect
        (progn
          (pcase-dolist (`(,name . ,text) files)
            (org-mcp-test--write name text))
          (funcall body))
      (dolist (buffer (buffer-list))
        (when (string-prefix-p org-mcp-test--dir (or (buffer-file-name buffer) ""))
          (with-current-buffer buffer
            (set-buffer-modified-p nil)
            (kill-buffer))))
      (delete-directory org-mcp-test--dir t))))

(defmacro org-mcp-test--with-files (files &rest body)
  "Run BODY with FILES, an alist of names and texts, in an allowed folder."
  (declare (indent 1) (debug t))
  `(org-mcp-test--in-folder ,files (lambda () ,@body)))

(defmacro org-mcp-test--with-temp-org-file (variable text &rest body)
  "Bind VARIABLE to an allowed Org file that has TEXT, and run BODY."
  (declare (indent 2) (debug (symbolp form body)))
  `(org-mcp-test--with-files nil
     (let ((,variable (org-mcp-test--write "n.org" ,text)))
       ,@body)))

(defun org-mcp-test--call (tool &rest arguments)
  "Call TOOL with the plist ARGUMENTS as a client would; return the reply.
Objects come back as alists, arrays as lists, null and false as nil."
  (let* ((request (json-encode `(:tool ,tool :arguments ,arguments)))
         (reply (org-mcp--serve (encode-coding-string request 'utf-8)))
         (json-array-type 'list)
         (json-false nil))
    (setq reply (cdar (json-read-from-string (decode-coding-string reply 'utf-8))))
    ;; The program sends such a request again.
    (if (alist-get 'postponed (and (listp reply) (alist-get 'error reply)))
        (progn (sleep-for 0.02) (apply #'org-mcp-test--call tool arguments))
      reply)))

(defun org-mcp-test--code (reply)
  "Return the error code in REPLY, or nil."
  (alist-get 'code (alist-get 'error reply)))

(provide 'org-mcp-test-support)
;;; org-mcp-test-support.el ends here

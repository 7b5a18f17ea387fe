;;; org-mcp-core.el --- Errors, and calls to and from the module -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; What every request stands on: the error type, the two directions of a
;; call between Lisp and Rust, and a dynamic extent in which nothing can
;; prompt or reach the network.

;;; Code:

(require 'cl-lib)
(require 'org)
(require 'org-mcp-code)
(require 'org-mcp-loader)
(require 'subr-x)

(declare-function org-mcp-module-call "ext:org-mcp-module")
(defvar org-crypt-tag-matcher)
(defvar org-inlinetask-min-level)
(defvar org-mcp-allowed-files)

;;;; Errors

;; Its data are a message, a code, a list of suggestions and, from the
;; module, a JSON text of further details.
(define-error 'org-mcp-error "Org MCP")

(defun org-mcp--fail (code message &rest suggestions)
  "Signal `org-mcp-error' with CODE, MESSAGE and SUGGESTIONS, all strings."
  (signal 'org-mcp-error (list message code suggestions)))

(defun org-mcp--explain (failure)
  "Return a vector of message, code, suggestions and details for FAILURE.
FAILURE is any condition, as `condition-case' binds it."
  (pcase failure
    (`(org-mcp-error . ,data) (vector (nth 0 data) (nth 1 data) (nth 2 data) (nth 3 data)))
    (`(quit . ,_) (vector "The user interrupted the request" "EMACS_UNAVAILABLE" nil nil))
    (`(inhibited-interaction . ,_)
     (vector "Emacs wanted to ask the user something, so the request was stopped"
             "NEEDS_INPUT" '("Ask the user to do this in Emacs") nil))
    ((guard (memq 'file-error (get (car failure) 'error-conditions)))
     (vector (format "%s: %s" (nth 1 failure) (nth 2 failure)) "INTERNAL_ERROR" nil nil))
    ;; Other data could be a buffer's text, encrypted entries and all.
    (`(,(or 'error 'user-error) ,(and (pred stringp) message))
     (vector (truncate-string-to-width message 300 nil nil t) "INTERNAL_ERROR" nil nil))
    (`(,type . ,data)
     (vector (error-message-string (cons type (seq-filter #'symbolp (and (proper-list-p data) data))))
             "INTERNAL_ERROR" nil nil))))

;;;; Between Lisp and Rust

(defvar org-mcp--uninterruptible nil
  "Non-nil while files are being saved or put back, when quitting must wait.")

(defun org-mcp--native (primitive &rest arguments)
  "Run the module's PRIMITIVE, a symbol, on ARGUMENTS."
  (org-mcp--load-module)
  (let ((inhibit-quit t))
    (org-mcp-module-call (symbol-name primitive) (vconcat arguments))))

(defun org-mcp--callback (function &rest arguments)
  "Apply FUNCTION to ARGUMENTS for the module.
Return (t . VALUE), or (nil . FAILURE) as `org-mcp--explain' gives it."
  (condition-case failure
      (let ((inhibit-quit org-mcp--uninterruptible))
        (cons t (apply function arguments)))
    ((error quit) (cons nil (org-mcp--explain failure)))))

(defconst org-mcp--raw-byte-shift (- #x3fff80 #x10ff80)
  "How far a raw byte is from the private-use character that stands in for it.")

(defun org-mcp--to-unicode (string)
  "Return STRING with a stand-in for each character that Unicode lacks."
  (concat (mapcar (lambda (char)
                    (cond ((>= char #x3fff80) (- char org-mcp--raw-byte-shift))
                          ((or (> char #x10ffff) (<= #xd800 char #xdfff)) #x10ff7f)
                          (t char)))
                  (string-to-multibyte string))))

(defun org-mcp--from-unicode (string)
  "Return STRING with raw bytes again in place of their stand-ins."
  (concat (mapcar (lambda (char)
                    (if (>= char #x10ff80) (+ char org-mcp--raw-byte-shift) char))
                  string)))

;;;; Settings

(defun org-mcp--crypt-matcher ()
  "Return org-crypt's matcher, or its default before it is loaded."
  (or (bound-and-true-p org-crypt-tag-matcher) "crypt"))

(defun org-mcp--tag-groups (alist)
  "Return the groups in the tag ALIST, each a vector of its tag and its members."
  (vconcat (mapcar (lambda (group) (vconcat (seq-filter #'stringp group))) (org-tag-alist-to-groups alist))))

(defun org-mcp--settings ()
  "Return the snapshot of the settings that the module needs."
  (let ((keywords (default-value 'org-todo-keywords))
        (file-name-handler-alist nil))
    (list :home (expand-file-name "~")
          :allowed-files (mapcar (lambda (file) (expand-file-name file org-directory))
                                 (ensure-list org-mcp-allowed-files))
          :org (list :todo-sequences
                     (vconcat (if (stringp (car keywords))
                                  (list keywords)
                                (mapcar (lambda (sequence) (vconcat (cdr sequence))) keywords)))
                     :inline-task-level (and (featurep 'org-inlinetask) org-inlinetask-min-level))
          :crypt-matcher (org-mcp--crypt-matcher)
          :tag-groups (list :enabled (and org-group-tags t)
                            :global (org-mcp--tag-groups org-tag-alist)
                            :persistent (org-mcp--tag-groups org-tag-persistent-alist))
          :code (org-mcp--code-settings))))

;;;; A request's extent

(defvar org-mcp--in-request nil
  "Non-nil while a request is being served.")

(defun org-mcp--refuse-prompt (&rest _)
  "Stand in for a function that would wait for the user."
  (signal 'inhibited-interaction nil))

(defun org-mcp--refuse-lock (file owner)
  "Fail because FILE is locked by OWNER."
  (org-mcp--fail "FILE_LOCKED"
                 (format "%s has unsaved changes in another Emacs: %s" file owner)
                 "Ask the user to save it there, then try again"))

(defun org-mcp--as-request (body)
  "Call BODY as one request, with the settings current and no way to prompt.
`inhibit-interaction' is not enough: some readers spin or block under it."
  (if org-mcp--in-request
      (funcall body)
    (cl-letf* ((org-mcp--in-request t)
               (inhibit-interaction t)
               (inhibit-message t)
               (use-dialog-box nil)
               (debug-on-error nil)
               (debug-on-quit nil)
               (case-fold-search t)
               ((symbol-function 'read-key) #'org-mcp--refuse-prompt)
               ((symbol-function 'read-multiple-choice) #'org-mcp--refuse-prompt)
               ((symbol-function 'read-char-choice) #'org-mcp--refuse-prompt)
               ((symbol-function 'read-passwd) #'org-mcp--refuse-prompt)
               ((symbol-function 'y-or-n-p) #'org-mcp--refuse-prompt)
               ((symbol-function 'map-y-or-n-p) #'org-mcp--refuse-prompt)
               ((symbol-function 'sit-for) #'always)
               ((symbol-function 'ask-user-about-lock) #'org-mcp--refuse-lock)
               ;; The transaction compares buffer and file itself.
               ((symbol-function 'userlock--ask-user-about-supersession-threat) #'ignore)
               ;; Setup files are read only if they are plain local files.
               (contents (symbol-function 'org-file-contents))
               ((symbol-function 'org-file-contents)
                (lambda (file &rest options)
                  (if (and (not (org-url-p file)) (file-regular-p file))
                      (apply contents file options)
                    "")))
               (collect (symbol-function 'org-collect-keywords))
               ((symbol-function 'org-collect-keywords)
                (lambda (&rest arguments)
                  (let ((file-name-handler-alist nil))
                    (apply collect arguments)))))
      (org-mcp--native 'configure (org-mcp--settings))
      (save-match-data
        (save-current-buffer
          (funcall body))))))

(provide 'org-mcp-core)
;;; org-mcp-core.el ends here

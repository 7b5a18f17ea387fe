;;; org-mcp-core.el --- Errors, and calls from the module -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The error type, the way in which the module calls Lisp, and the
;; conversions of text and of file names between the two.

;;; Code:

(require 'cl-lib)
(require 'org)
(require 'org-mcp-loader)
(require 'subr-x)

(defvar org-crypt-tag-matcher)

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

(defvar org-mcp--context-sent nil
  "Non-nil if the module knows the state of Emacs for the running request.")

(defun org-mcp--callback (function &rest arguments)
  "Apply FUNCTION to ARGUMENTS for the module.
Return (t . VALUE), or (nil . FAILURE) as `org-mcp--explain' gives it."
  (condition-case failure
      (let ((inhibit-quit (get function 'org-mcp-uninterruptible))
            ;; A hook that calls the module from here makes a request of its own.
            (org-mcp--context-sent nil))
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

(defun org-mcp--file-name-coding ()
  "Return the coding system in which Emacs spells file names."
  (or file-name-coding-system default-file-name-coding-system 'utf-8-unix))

(defun org-mcp--module-name (name)
  "Return the module's spelling of the file NAME: its bytes, read as UTF-8.
Emacs's own may differ, as it does for accents on macOS."
  (decode-coding-string (encode-coding-string name (org-mcp--file-name-coding)) 'utf-8-unix))

(defun org-mcp--local-name (file)
  "Return Emacs's spelling of FILE, a name from the module."
  (let ((bytes (encode-coding-string file 'utf-8-unix)))
    ;; An ASCII name stays unibyte.  EmacSQL 3.1 would put a byte order mark before any other.
    (if (= (length bytes) (length file)) bytes (decode-coding-string bytes (org-mcp--file-name-coding)))))

;;;; Settings

(defun org-mcp--crypt-matcher ()
  "Return org-crypt's matcher, or its default before it is loaded."
  (or (bound-and-true-p org-crypt-tag-matcher) "crypt"))

(provide 'org-mcp-core)
;;; org-mcp-core.el ends here

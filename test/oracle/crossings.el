;;; crossings.el --- A record of the calls between Rust and Lisp -*- lexical-binding: t; -*-

;;; Commentary:

;; Loading this file starts to record each call from one language to the other.

;;; Code:

(require 'org-mcp)

(defvar test-crossings nil
  "The name and depth of each call so far, latest first.")

(defvar test-crossing-depth 0
  "The number of calls between the languages that are under way.")

(defun test-record-crossing (name function &rest arguments)
  "Apply FUNCTION to ARGUMENTS, and record the call under NAME.
If NAME is nil, the first argument names the function that Rust has called."
  (let ((test-crossing-depth (1+ test-crossing-depth)))
    (push (vector (symbol-name (or name (car arguments))) test-crossing-depth) test-crossings)
    (apply function arguments)))

(org-mcp--load-module)
(advice-add 'org-mcp--callback :around (apply-partially #'test-record-crossing nil))
(dolist (name (apropos-internal "\\`org-mcp-module-" #'fboundp))
  (advice-add name :around (apply-partially #'test-record-crossing name)))

;;; crossings.el ends here

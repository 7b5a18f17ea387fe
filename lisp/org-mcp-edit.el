;;; org-mcp-edit.el --- The Lisp face of org-edit-body -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; `org-mcp--tool-edit-body' handles the tool org-edit-body.  Lisp
;; programs may call it too, or the steps that it is made of.

;;; Code:

(require 'org-mcp-commit)

(declare-function org-mcp-module-edit-body "ext:org-mcp-module")
(declare-function org-mcp-module-extract-node-body "ext:org-mcp-module")
(declare-function org-mcp-module-find-node "ext:org-mcp-module")
(declare-function org-mcp-module-parse-uri "ext:org-mcp-module")

(defun org-mcp--parse-resource-uri (uri)
  "Return a plist of URI's allowed :file, and its :id or :path and :occurrence."
  (org-mcp--call-module #'org-mcp-module-parse-uri uri))

(defun org-mcp--find-headline-by-path (file path &optional occurrence)
  "Return the node of FILE at PATH, a list of titles.
OCCURRENCE, from 1, picks among equal paths."
  (org-mcp--call-module #'org-mcp-module-find-node (list :file file :path path :occurrence occurrence)))

(defun org-mcp--extract-node-body (node &optional if-rev)
  "Return the body of NODE, failing if IF-REV is given and is not its rev."
  (org-mcp--call-module #'org-mcp-module-extract-node-body node if-rev))

(defvar org-mcp--in-later-write nil
  "Non-nil during a write that a hook asked for during another.")

(defun org-mcp--replace-node-body (node body old new all &optional options)
  "In NODE, whose body is BODY, put NEW for OLD: for every one if ALL.
OPTIONS is as for `org-mcp--tool-edit-body'.  Return that function's
result as a plist.

Called by a hook during another write, it checks the edit at once, and
makes it as a change of its own if the other write is kept."
  (cl-flet ((edit (dry-run)
              (org-mcp--as-request
               (lambda ()
                 (org-mcp--writing
                  (lambda ()
                    (org-mcp--call-module #'org-mcp-module-edit-body node
                                          (list :body body :old old :new new :all (and all t)
                                                :if-rev (plist-get options :if-rev)
                                                :dry-run (and dry-run t)))))))))
    (cond ((plist-get options :dry-run) (edit t))
          ((not org-mcp--write) (edit nil))
          ;; A save hook that writes would otherwise go on for ever.
          (org-mcp--in-later-write (edit t))
          (t (prog1 (edit t)
               (push (lambda () (let ((org-mcp--in-later-write t)) (edit nil)))
                     org-mcp--later-writes))))))

(defun org-mcp--tool-edit-body (resource-uri old-body new-body &optional replace-all options)
  "In the body of the node at RESOURCE-URI, replace OLD-BODY with NEW-BODY.
OLD-BODY is literal, and must occur once unless REPLACE-ALL.  OPTIONS
is a plist that may have :dry-run and :if-rev.  Return an alist with
`success', `uri', `rev', `diff', `saved' and `change', or signal
`org-mcp-error'."
  (org-mcp--as-request
   (lambda ()
     (let* ((node (list :uri resource-uri))
            (result (org-mcp--replace-node-body
                     node (org-mcp--extract-node-body node (plist-get options :if-rev))
                     old-body new-body (not (memq replace-all '(nil :false :json-false))) options)))
       (cl-loop for (key value) on result by #'cddr
                collect (cons (intern (substring (symbol-name key) 1)) value))))))

(provide 'org-mcp-edit)
;;; org-mcp-edit.el ends here

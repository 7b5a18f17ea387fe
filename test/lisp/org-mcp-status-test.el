;;; org-mcp-status-test.el --- Tests of the lighter and the echo line -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; These tests check the mode line and the echo area.  The Emacs that runs
;; them listens for clients, as the user's would.

;;; Code:

(require 'org-mcp-test-support)

(defmacro org-mcp-status-test--listening (&rest body)
  "Run BODY with org-mcp enabled over a folder that has n.org."
  (declare (debug t))
  `(org-mcp-test--with-files '(("n.org" . "* A\nold\n"))
     (let ((org-mcp-socket (expand-file-name "socket" org-mcp-test--dir)))
       (org-mcp-enable)
       (unwind-protect (progn ,@body)
         (org-mcp-disable)))))

(defun org-mcp-status-test--lighter ()
  "Return our part of the mode line, which a batch Emacs does not draw."
  (pcase (assq 'org-mcp--clients mode-line-misc-info)
    (`(,condition ,text) (and (symbol-value condition) (symbol-value text)))))

(defun org-mcp-status-test--await (lighter)
  "Check that the mode line comes to show LIGHTER."
  (with-timeout (60)
    (while (not (equal (org-mcp-status-test--lighter) lighter))
      (accept-process-output nil 0.02)))
  (should (equal (org-mcp-status-test--lighter) lighter)))

(ert-deftest org-mcp-status-test-lighter-shows-while-a-client-runs ()
  (let ((before (copy-sequence mode-line-misc-info)))
    (org-mcp-status-test--listening
     (org-mcp-enable)
     (should (length= mode-line-misc-info (1+ (length before))))
     (should-not (org-mcp-status-test--lighter))
     (let ((bridge (make-process :name "bridge" :connection-type 'pipe :sentinel #'ignore
                                 :command (list (concat (file-name-directory (getenv "ORG_MCP_MODULE")) "org-mcp")
                                                "--socket" org-mcp-socket))))
       (unwind-protect (org-mcp-status-test--await "MCP ")
         (delete-process bridge))
       (org-mcp-status-test--await nil)))
    (should (equal mode-line-misc-info before))))

(defun org-mcp-status-test--echoes (old new &rest options)
  "Return the echo area's lines for an edit of OLD to NEW, with OPTIONS."
  (let (shown)
    (cl-letf (((symbol-function 'message)
               (lambda (format &rest arguments)
                 (when (and format (not inhibit-message))
                   (push (apply #'format format arguments) shown)))))
      (apply #'org-mcp-test--call "org-edit-body" :resourceUri "org-headline://n.org#A"
             :oldBody old :newBody new options))
    shown))

(ert-deftest org-mcp-status-test-each-change-and-nothing-else-is-echoed ()
  (org-mcp-status-test--listening
   (should-not (org-mcp-status-test--echoes "old" "new" :dry_run t))
   (should-not (org-mcp-status-test--echoes "missing" "new"))
   (should (equal (org-mcp-status-test--echoes "old" "new")
                  '("org-mcp: org-edit-body changed n.org")))
   (let ((org-mcp-announce-changes nil))
     (should-not (org-mcp-status-test--echoes "new" "quiet")))
   (with-current-buffer (find-file-noselect (expand-file-name "n.org" org-mcp-test--dir))
     (goto-char (point-max))
     (insert "typed\n"))
   (should (equal (org-mcp-status-test--echoes "quiet" "newer")
                  '("org-mcp: org-edit-body changed n.org (not saved)")))))

(ert-deftest org-mcp-status-test-many-names-are-counted ()
  (should (equal (org-mcp--first-few '("a" "b" "c")) "a, b, c"))
  (should (equal (org-mcp--first-few '("a" "b" "c" "d" "e")) "a, b, c and 2 more")))

(provide 'org-mcp-status-test)
;;; org-mcp-status-test.el ends here

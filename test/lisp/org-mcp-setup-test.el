;;; org-mcp-setup-test.el --- Tests of org-mcp-setup and the loader -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; These tests answer the questions of `org-mcp-setup', and try each way in
;; which it can fail.  The tests in test/install run real builds.

;;; Code:

(require 'org-mcp-setup)
(require 'org-mcp-test-support)

(defun org-mcp-setup-test--dialogue (&rest answers)
  "Give ANSWERS to the questions on notes; return the questions and the notes."
  (let (asked)
    (cl-letf* ((answer (lambda (prompt &rest _)
                         (should answers)
                         (push (string-replace org-mcp-test--dir "" prompt) asked)
                         (pop answers)))
               ((symbol-function 'y-or-n-p) answer)
               ((symbol-function 'read-file-name) answer))
      (let ((notes (org-mcp-setup--read-notes)))
        (should-not answers)
        (list (nreverse asked)
              (mapcar (lambda (file) (file-relative-name file org-mcp-test--dir)) notes))))))

(ert-deftest org-mcp-setup-test-offers-what-org-knows-and-nothing-twice ()
  (org-mcp-test--with-files '(("org/a.org" . "") ("work.org" . "") ("vault/n.md" . ""))
    (let* ((default-directory org-mcp-test--dir)
           (org-mcp-allowed-files nil)
           (org-directory (expand-file-name "org"))
           (org-agenda-files (list "a.org" (expand-file-name "work.org") "gone.org")))
      (should (equal (org-mcp-setup-test--dialogue t t t "vault/" t "vault/n.md" nil)
                     '(("Let clients read and edit your org-directory (org)? "
                        "Let clients read and edit your org-agenda-files (work.org)? "
                        "Allow another file or directory? " "Allow: "
                        "Allow another file or directory? " "Allow: "
                        "Allow another file or directory? ")
                       ("org" "work.org" "vault/"))))
      (should (equal (cadr (org-mcp-setup-test--dialogue nil t nil)) '("org/a.org" "work.org")))
      (should (equal (cadr (org-mcp-setup-test--dialogue nil nil nil)) nil))
      (let ((org-mcp-allowed-files (list org-directory (expand-file-name "work.org"))))
        (should (equal (org-mcp-setup-test--dialogue t nil)
                       '(("Keep allowing org, work.org? " "Allow another file or directory? ")
                         ("org" "work.org"))))))))

(ert-deftest org-mcp-setup-test-the-rules-are-one-question-unless-wanted ()
  (let ((org-mcp-protected '("law, old"))
        (answers '("diary, :private:" keep "t" "png,txt")))
    (cl-letf (((symbol-function 'y-or-n-p) #'ignore)
              ((symbol-function 'read-string)
               (lambda (_prompt initial) (if (eq (car answers) 'keep) (and (pop answers) initial) (pop answers)))))
      (should-not (org-mcp-setup--read-rules))
      (fset 'y-or-n-p #'always)
      (should (equal (org-mcp-setup--read-rules)
                     '((org-mcp-hidden "diary" ":private:") (org-mcp-protected "law, old")
                       (org-mcp-confirm . t) (org-mcp-attachments "png" "txt")))))))

(ert-deftest org-mcp-setup-test-quitting-at-the-client-keeps-the-answers ()
  (let (saved)
    (cl-letf (((symbol-function 'org-mcp-setup--check) #'ignore)
              ((symbol-function 'org-mcp-setup--read-notes) (lambda () '("~/new")))
              ((symbol-function 'org-mcp-setup--read-rules) (lambda () '((org-mcp-hidden "diary"))))
              ((symbol-function 'customize-save-variable) (lambda (&rest setting) (push setting saved)))
              ((symbol-function 'completing-read) (lambda (&rest _) (throw 'quit nil))))
      (catch 'quit (org-mcp-setup)))
    (should (equal (nreverse saved) '((org-mcp-hidden ("diary")) (org-mcp-allowed-files ("~/new")))))))

(defmacro org-mcp-setup-test--as-package (files &rest body)
  "Run BODY as if the Lisp were in lisp/ among FILES, with the prefix beside it."
  (declare (indent 1) (debug t))
  `(org-mcp-test--with-files ,files
     (let ((org-mcp--lisp-directory (concat org-mcp-test--dir "lisp/"))
           (org-mcp-install-prefix (concat org-mcp-test--dir "prefix"))
           (process-environment (cons "ORG_MCP_MODULE" process-environment)))
       ,@body)))

(defconst org-mcp-setup-test--sources '(("Cargo.lock" . "") ("src/module/mod.rs" . "fn old() {}"))
  "As much of a source tree as the loader looks at.")

(defun org-mcp-setup-test--complaint (function)
  "Return the message of the `user-error' that FUNCTION signals."
  (cadr (should-error (funcall function) :type 'user-error)))

(ert-deftest org-mcp-setup-test-a-missing-or-outdated-module-gives-one-message ()
  (org-mcp-setup-test--as-package org-mcp-setup-test--sources
    (should (equal (org-mcp-setup-test--complaint #'org-mcp--find-module)
                   "The org-mcp module is not built yet; run M-x org-mcp-setup"))
    (org-mcp-test--write (org-mcp--installed-module) "")
    (org-mcp-test--write "prefix/lib/org-mcp/stamp" (org-mcp--source-hash))
    (should (equal (org-mcp--find-module) (org-mcp--installed-module)))
    (dolist (source '("src/module/mod.rs" "embedder/src/main.rs"))
      (org-mcp-test--write "prefix/lib/org-mcp/stamp" (org-mcp--source-hash))
      (org-mcp-test--write source "fn new() {}")
      (should (equal (org-mcp-setup-test--complaint #'org-mcp--find-module)
                     "The org-mcp module is out of date; run M-x org-mcp-setup")))))

(ert-deftest org-mcp-setup-test-a-loaded-module-of-the-past-needs-a-restart ()
  (org-mcp-setup-test--as-package '(("prefix/lib/org-mcp/stamp" . "new"))
    (let ((org-mcp--loaded-hash "old"))
      (should (string-prefix-p "Restart Emacs" (org-mcp-setup--start))))
    (let ((org-mcp-version "9.9.9"))
      (should (string-prefix-p "Restart Emacs" (org-mcp-setup--start)))
      (should (string-suffix-p "not 9.9.9; run M-x org-mcp-setup and restart Emacs"
                               (org-mcp-setup-test--complaint #'org-mcp-enable))))
    (should-not org-mcp--listener)))

(ert-deftest org-mcp-setup-test-what-it-lacks-is-said-before-any-question ()
  (let ((inhibit-interaction t))
    (org-mcp-setup-test--as-package nil
      (should (string-search "run make install" (org-mcp-setup-test--complaint #'org-mcp-setup))))
    (org-mcp-setup-test--as-package org-mcp-setup-test--sources
      (let ((exec-path nil))
        (push "CARGO" process-environment)
        (should (string-search "needs Rust" (org-mcp-setup-test--complaint #'org-mcp-setup))))
      (let ((module-file-suffix nil))
        (should (string-search "without dynamic modules"
                               (org-mcp-setup-test--complaint #'org-mcp-setup)))))))

(ert-deftest org-mcp-setup-test-a-failed-build-enables-nothing ()
  (org-mcp-setup-test--as-package '(("scripts/install" . "echo no linker; exit 1"))
    (push "CARGO=true" process-environment)
    (let ((buffer (org-mcp-setup--build org-mcp-test--dir)))
      (while (memq (get-buffer-process buffer) compilation-in-progress)
        (accept-process-output nil 0.02))
      (should (string-search "no linker" (with-current-buffer buffer (buffer-string))))
      (should (string-search "org-mcp was not built" (with-current-buffer (messages-buffer) (buffer-string))))
      (should-not (or org-mcp--listener (get-buffer "*org-mcp setup*"))))))

(ert-deftest org-mcp-setup-test-a-failed-fetch-sets-no-model ()
  (org-mcp-setup-test--as-package nil
    (should (string-search "run M-x org-mcp-setup"
                           (org-mcp-setup-test--complaint (lambda () (org-mcp-setup-model "english")))))
    (set-file-modes (org-mcp-test--write "prefix/bin/org-mcp" "#!/bin/sh\necho \"/no/$2\"; exit 1") #o700)
    (push "CARGO=true" process-environment)
    (let ((buffer (org-mcp-setup-model "english")))
      (while (memq (get-buffer-process buffer) compilation-in-progress)
        (accept-process-output nil 0.02))
      (should (string-search "/no/english" (with-current-buffer buffer (buffer-string))))
      (should (string-search "No model was fetched" (with-current-buffer (messages-buffer) (buffer-string))))
      (should-not org-mcp-model))))

(ert-deftest org-mcp-setup-test-a-fetched-model-is-saved ()
  (org-mcp-setup-test--as-package nil
    (set-file-modes (org-mcp-test--write "prefix/bin/org-mcp" "#!/bin/sh\necho 100%; echo \"/models/$2\"") #o700)
    (push "CARGO=true" process-environment)
    (let* ((org-mcp-model nil)
           (user-init-file (org-mcp-test--write "init.el" ""))
           (buffer (org-mcp-setup-model "english")))
      (while (memq (get-buffer-process buffer) compilation-in-progress)
        (accept-process-output nil 0.02))
      (should (equal org-mcp-model "/models/english"))
      (with-temp-buffer
        (insert-file-contents user-init-file)
        (should (search-forward "'(org-mcp-model \"/models/english\")" nil t))))))

(provide 'org-mcp-setup-test)
;;; org-mcp-setup-test.el ends here

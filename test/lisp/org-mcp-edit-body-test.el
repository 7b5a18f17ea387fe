;;; org-mcp-edit-body-test.el --- Tests of org-edit-body in Lisp -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; These tests call `org-mcp--tool-edit-body' as a Lisp program would.

;;; Code:

(require 'org-mcp-test-support)

(defconst org-mcp-test--head "* Test Heading\n:PROPERTIES:\n:ID: test-id\n:END:\n"
  "A headline with the ID that these tests edit.")

(defun org-mcp-test--edits (before after &rest arguments)
  "Check that the body BEFORE becomes AFTER when edited with ARGUMENTS."
  (org-mcp-test--with-temp-org-file file (concat org-mcp-test--head before)
    (let ((result (apply #'org-mcp--tool-edit-body "org-id://test-id" arguments)))
      (should (eq (alist-get 'success result) t))
      (should (equal (alist-get 'uri result) "org-id://test-id"))
      (should (equal (org-mcp-test--read file) (concat org-mcp-test--head after))))))

(defun org-mcp-test--refuses (body message &rest arguments)
  "Check that editing BODY fails with MESSAGE, given ARGUMENTS."
  (org-mcp-test--with-temp-org-file file (concat org-mcp-test--head body)
    (let ((failure (should-error
                    (apply #'org-mcp--tool-edit-body "org-id://test-id" arguments)
                    :type 'org-mcp-error)))
      (should (equal (cadr failure) message))
      (should (equal (org-mcp-test--read file) (concat org-mcp-test--head body)))
      (with-current-buffer (find-file-noselect file)
        (should-not (buffer-modified-p))
        (should (equal (buffer-string) (concat org-mcp-test--head body)))))))

(ert-deftest org-mcp-test-edit-body-single-line ()
  (org-mcp-test--edits "Original body content" "New body content"
                       "Original body" "New body"))

(ert-deftest org-mcp-test-edit-body-multiline ()
  (org-mcp-test--edits "one\n\ttwo  \n\nthree\n" "uno\n  dos \n\nthree\n"
                       "one\n\ttwo  " "uno\n  dos "))

(ert-deftest org-mcp-test-edit-body-multiple-without-replaceall ()
  (org-mcp-test--refuses "tea, tea\n"
                         "Body text appears 2 times (use replaceAll for multiple)"
                         "tea" "milk"))

(ert-deftest org-mcp-test-edit-body-replace-all ()
  (org-mcp-test--edits "tea, tea\ntea\n" "milk, milk\nmilk\n" "tea" "milk" t))

(ert-deftest org-mcp-test-edit-body-not-found ()
  (org-mcp-test--refuses "tea\n" "Body text not found: 100%s" "100%s" "milk"))

(ert-deftest org-mcp-test-edit-body-empty ()
  (org-mcp-test--refuses "\n* Next\ntea\n" "Node has no body content" "tea" "milk"))

(ert-deftest org-mcp-test-edit-body-nested-headlines ()
  (org-mcp-test--edits "tea\n** tea\ntea\n" "milk\n** tea\ntea\n" "tea" "milk" t))

(ert-deftest org-mcp-test-edit-body-properties-preservation ()
  (org-mcp-test--edits ":LOGBOOK:\n- test-id\n:END:\ntest-id\n"
                       ":LOGBOOK:\n- test-id\n:END:\nother\n"
                       "test-id" "other"))

(ert-deftest org-mcp-test-edit-body-reject-headline-markers ()
  (dolist (new '("a\n* b" "a\n*** b" "* b"))
    (org-mcp-test--refuses "tea\n"
                           "New body cannot contain headline markers (*, **, etc.)"
                           "tea" new)))

(ert-deftest org-mcp-test-edit-body-options ()
  (org-mcp-test--edits "tea\n" "tea\n" "tea" "milk" nil '(:dry-run t))
  (org-mcp-test--with-temp-org-file file "* A\ntea\n"
    (let* ((uri (concat "org-headline://" file "#A"))
           (rev (alist-get 'rev (org-mcp-test--call "org-read-headline" :uri uri)))
           (options (list :if-rev rev)))
      (org-mcp--tool-edit-body uri "tea" "milk" nil options)
      (should (equal (nth 2 (should-error
                             (org-mcp--tool-edit-body uri "milk" "rum" nil options)))
                     "STALE"))
      (should (equal (org-mcp-test--read file) "* A\nmilk\n")))))

(ert-deftest org-mcp-test-edit-body-from-its-helpers ()
  (org-mcp-test--with-temp-org-file file "* A\ntea\n* A\ntea\n"
    (let* ((address (org-mcp--parse-resource-uri "org-headline://n.org#A?occurrence=2"))
           (node (org-mcp--find-headline-by-path (plist-get address :file) (plist-get address :path)
                                                 (plist-get address :occurrence)))
           (body (org-mcp--extract-node-body node)))
      (should (equal (list (plist-get address :file) body) (list file "tea\n")))
      (should (plist-get (org-mcp--replace-node-body node body "tea" "milk tea" nil) :rev))
      (should (equal (nth 2 (should-error (org-mcp--replace-node-body node body "tea" "rum" nil))) "STALE"))
      (should (equal (org-mcp-test--read file) "* A\ntea\n* A\nmilk tea\n"))
      (with-current-buffer (find-file-noselect file)
        (org-mcp-test--write file "* New\n")
        (org-mcp--refresh-file-buffers file)
        (should (equal (buffer-string) "* New\n"))
        (org-mcp--check-buffer-modifications file)
        (insert "typed")
        (let ((org-mcp-unsaved-buffers 'refuse))
          (should-error (org-mcp--check-buffer-modifications file) :type 'org-mcp-error))))))

(provide 'org-mcp-edit-body-test)
;;; org-mcp-edit-body-test.el ends here

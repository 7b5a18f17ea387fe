;;; org-mcp-manual-test.el --- Tests that hold the manual to the product -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The examples are run, and the tables are compared with what the program
;; and the package have.  The examples that install are run by test/install.

;;; Code:

(require 'lisp-mnt)
(require 'org-mcp-setup)
(require 'org-mcp-test-manual)
(require 'org-mcp-test-support)

(defun org-mcp-manual-test--run (script)
  "Return the output of SCRIPT in a home that has the examples and the program."
  (org-mcp-test--with-files nil
    (let* ((default-directory org-mcp-test--dir)
           (programs (file-name-directory (getenv "ORG_MCP_MODULE")))
           (process-environment (append (list (concat "HOME=" default-directory)
                                              (concat "PATH=" programs ":" (getenv "PATH")))
                                        process-environment)))
      (copy-directory (expand-file-name "examples" org-mcp-test--root) "examples")
      (make-directory "target")
      (make-symbolic-link programs "target/release")
      (org-mcp-test--shell script))))

(defun org-mcp-manual-test--json (text)
  "Return the value of the JSON TEXT."
  (let ((json-object-type 'alist) (json-array-type 'vector))
    (json-read-from-string text)))

(defun org-mcp-manual-test--should-abridge (shown actual)
  "Check that the JSON value SHOWN is a shortened form of ACTUAL.
It may leave out keys and trailing items, and \"…\" stands for any text."
  (cond ((consp shown)
         (pcase-dolist (`(,key . ,value) shown)
           (org-mcp-manual-test--should-abridge value (alist-get key actual 'missing))))
        ((vectorp shown)
         (should (<= (length shown) (length actual)))
         (seq-mapn #'org-mcp-manual-test--should-abridge shown actual))
        ((stringp shown)
         (should (string-match-p (concat "\\`" (string-replace "…" "[^z-a]*" (regexp-quote shown)) "\\'")
                                 actual)))
        (t (should (equal shown actual)))))

(ert-deftest org-mcp-manual-test-readme-examples ()
  (let-alist (mapcar (lambda (block) (cons (intern (car block)) (cdr block)))
                     (org-mcp-test--blocks "README.org"))
    (should (equal (mapcar #'car (org-mcp-test--blocks "README.org"))
                   '("use-package" "archive" "make" "call" "call-diff")))
    (should (string-search .call-diff
                           (alist-get 'diff (org-mcp-manual-test--json (org-mcp-manual-test--run .call)))))
    ;; This test is part of make test, and CI runs make demo.
    (let ((default-directory org-mcp-test--root))
      (should (string-search "scripts/demo"
                             (org-mcp-test--shell
                              (concat "make() { MAKEFLAGS= command make -n \"$@\"; }\n" .make)))))))

(ert-deftest org-mcp-manual-test-tool-examples ()
  (let ((blocks (mapcan #'org-mcp-test--blocks
                        '("docs/tools.org" "docs/reorganising.org" "docs/daily.org" "docs/checkboxes.org"))))
    (should blocks)
    (pcase-dolist (`((,name . ,script) (,reply-name . ,reply)) (seq-partition blocks 2))
      (should (equal reply-name (concat name "-reply")))
      (org-mcp-manual-test--should-abridge
       (org-mcp-manual-test--json reply)
       (org-mcp-manual-test--json (org-mcp-manual-test--run (concat "set +e\n" script "true")))))))

(ert-deftest org-mcp-manual-test-batch-and-undo-examples ()
  (pcase-let ((`(("batch" . ,batch) ("list" . ,list) ("list-reply" . ,reply))
               (org-mcp-test--blocks "docs/undo.org")))
    (org-mcp-manual-test--should-abridge
     (org-mcp-manual-test--json reply)
     (org-mcp-manual-test--json (org-mcp-manual-test--run (concat "{ " batch "} >batch.json\n" list))))))

(ert-deftest org-mcp-manual-test-every-date-example-is-accepted ()
  (let* ((page (org-mcp-test--text "docs/tools.org"))
         (table (and (string-match "^\\* Dates\n[^|]*\\(\\(?:|.*\n\\)+\\)" page) (match-string 1 page)))
         (calls (mapcar (lambda (date)
                          (list :tool "org-add-todo"
                                :arguments (list :parent_uri "org-headline://tasks.org" :title "a" :scheduled date)))
                        (org-mcp-manual-test--matches " =\\([^=]+\\)=" table))))
    (should (> (length calls) 15))
    ;; The program exits with 1 if any call of the batch fails.
    (org-mcp-manual-test--run (concat "org-mcp --headless --allow examples call org-batch "
                                      (shell-quote-argument (json-encode (list :calls (vconcat calls))))))))

(ert-deftest org-mcp-manual-test-configuration-examples ()
  (let ((blocks (append (org-mcp-test--blocks "docs/clients.org")
                        (org-mcp-test--blocks "docs/configuration.org"))))
    (should (string-search "\"--read-only\"" (org-mcp-manual-test--run (cdr (assoc "config" blocks)))))
    (should (string-search
             "\"todo\": \"NEXT\""
             (org-mcp-manual-test--run
              (format "echo %s >init.el; echo '* NEXT a' >n.org
                       org-mcp --headless --allow n.org --load init.el call org-read-outline '{\"file\": \"n.org\"}'"
                      (shell-quote-argument (cdr (assoc "headless-settings" blocks)))))))
    (let ((org-mcp-allowed-files nil))
      (unwind-protect
          (progn (eval (read (concat "(progn " (cdr (assoc "options" blocks)) ")")) t)
                 (should (and org-mcp-allowed-files (process-live-p org-mcp--listener))))
        (org-mcp-disable)))))

(defun org-mcp-manual-test--matches (regexp text)
  "Return the distinct texts of the first group of REGEXP in TEXT, sorted."
  (let ((case-fold-search nil) (start 0) found)
    (while (string-match regexp text start)
      (push (match-string 1 text) found)
      (setq start (match-end 0)))
    (should found)
    (sort (delete-dups found) #'string<)))

(defun org-mcp-manual-test--rows (page regexp)
  "Return what the group of REGEXP matches at the start of the rows on PAGE."
  (org-mcp-manual-test--matches (concat "^| =" regexp) (org-mcp-test--text page)))

(ert-deftest org-mcp-manual-test-lists-every-tool-with-its-effect ()
  (let* ((hello (json-encode '(:protocolVersion "2025-06-18" :capabilities #s(hash-table)
                                                :clientInfo (:name "test" :version "0"))))
         (reply (org-mcp-manual-test--run
                 (format "printf '{\"jsonrpc\": \"2.0\", %%s}\\n' '\"id\": 1, \"method\": \"initialize\", \"params\": %s' \\
                            '\"method\": \"notifications/initialized\"' '\"id\": 2, \"method\": \"tools/list\"' | org-mcp | tail -n 1"
                         hello)))
         (row (lambda (tool)
                (let-alist tool
                  (concat .name " " (cond ((eq .annotations.readOnlyHint t) "reads")
                                          ((eq .annotations.destructiveHint t) "changes")
                                          (t "adds")))))))
    (should (equal (mapcar (lambda (cells) (replace-regexp-in-string "= +| " " " cells))
                           (org-mcp-manual-test--rows "docs/tools.org"
                                                      "\\([^=]+= +| \\(?:reads\\|adds\\|changes\\)\\) +|"))
                   (let-alist (org-mcp-manual-test--json reply)
                     (sort (mapcar row .result.tools) (lambda (a b) (string< (string-replace " " "=" a)
                                                                             (string-replace " " "=" b)))))))))

(ert-deftest org-mcp-manual-test-lists-every-error-code ()
  (let* ((source (org-mcp-test--text "src/error.rs"))
         (enum (and (string-match "^pub enum Code {\n\\(?: .*\n\\)+" source) (match-string 0 source)))
         (variants (org-mcp-manual-test--matches "^    \\([A-Z][A-Za-z]+\\),$" enum))
         (codes (org-mcp-manual-test--rows "docs/tools.org" "\\([A-Z_]+\\)=")))
    (should (seq-set-equal-p (mapcar (lambda (code) (string-replace "_" "" (capitalize code))) codes)
                             variants))))

(ert-deftest org-mcp-manual-test-lists-every-option-command-and-flag ()
  (let (public)
    (mapatoms (lambda (symbol)
                (when (and (string-match-p "\\`org-mcp-[a-z]" (symbol-name symbol))
                           (not (string-match-p "--\\|-mode\\b\\|-log-\\|-review-" (symbol-name symbol)))
                           (or (custom-variable-p symbol) (commandp symbol)))
                  (push (symbol-name symbol) public))))
    (should (equal (org-mcp-manual-test--rows "docs/configuration.org" "\\(org-mcp-[-a-z]+\\)=")
                   (sort public #'string<))))
  (should (equal (org-mcp-manual-test--rows "docs/configuration.org" "\\(--[-a-z]+\\)")
                 (org-mcp-manual-test--matches "^      \\(--[-a-z]+\\)"
                                               (org-mcp-manual-test--run "org-mcp --help")))))

(ert-deftest org-mcp-manual-test-setup-and-manual-know-the-programs-clients ()
  (should (string-search (format "[possible values: %s]" (string-join org-mcp-setup--clients ", "))
                         (org-mcp-manual-test--run "org-mcp config -h")))
  (should-not (seq-difference org-mcp-setup--clients
                              (org-mcp-manual-test--rows "docs/clients.org" "\\([^=]+\\)="))))

(defun org-mcp-manual-test--pages ()
  "Return the absolute names of the pages under docs/."
  (directory-files (expand-file-name "docs" org-mcp-test--root) t "\\`[a-z].*\\.org\\'"))

(defun org-mcp-manual-test--links (page)
  "Return the file links on PAGE, each as (FILE . SEARCH-OPTION)."
  (mapcan (lambda (link)
            (when (equal (org-element-property :type link) "file")
              (list (cons (expand-file-name (org-element-property :path link) (file-name-directory page))
                          (org-element-property :search-option link)))))
          (org-mcp-test--elements page 'link)))

(ert-deftest org-mcp-manual-test-readme-links-to-every-page ()
  (let ((links (org-mcp-manual-test--links (expand-file-name "README.org" org-mcp-test--root))))
    (should-not (seq-difference (org-mcp-manual-test--pages) (mapcar #'car links)))))

(ert-deftest org-mcp-manual-test-links-lead-to-files-and-headings ()
  (dolist (page (cons (expand-file-name "README.org" org-mcp-test--root) (org-mcp-manual-test--pages)))
    (pcase-dolist (`(,file . ,heading) (org-mcp-manual-test--links page))
      (should (file-exists-p file))
      (when heading
        (should (member heading (mapcar (lambda (headline) (concat "*" (org-element-property :raw-value headline)))
                                        (org-mcp-test--elements file 'headline))))))))

(ert-deftest org-mcp-manual-test-only-contributors-pages-name-tests ()
  (dolist (page (org-mcp-manual-test--pages))
    (unless (member (file-name-base page) '("architecture" "contributing" "journal" "testing"))
      (let ((case-fold-search nil))
        (should-not (and (string-match-p "=[a-z_]+::[a-z_]" (org-mcp-test--text page)) page))))))

(ert-deftest org-mcp-manual-test-there-is-one-version ()
  (should (equal (lm-version (expand-file-name "org-mcp.el" org-mcp--lisp-directory)) org-mcp-version))
  (should (equal (org-mcp-manual-test--run "org-mcp --version") (format "org-mcp %s\n" org-mcp-version))))

(provide 'org-mcp-manual-test)
;;; org-mcp-manual-test.el ends here

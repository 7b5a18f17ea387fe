;;; org-mcp-overrides-test.el --- Tests of the table of replaced functions -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The package temporarily replaces some functions of Org and Emacs.  If one
;; of them were renamed, the replacement would silently stop working, so
;; these tests check that each still exists.

;;; Code:

(require 'org-crypt)
(require 'org-mcp-test-support)
(require 'recentf)

(defun org-mcp-overrides-test--forms ()
  "Return every list within the package's sources."
  (let (forms waiting)
    (dolist (file (directory-files org-mcp--lisp-directory t "\\`org-mcp.*\\.el\\'"))
      (with-temp-buffer
        (insert-file-contents file)
        (ignore-error end-of-file
          (while t (push (read (current-buffer)) waiting)))))
    (while waiting
      (let ((form (pop waiting)))
        (when (and (consp form) (proper-list-p form))
          (push form forms)
          (setq waiting (append form waiting)))))
    forms))

(ert-deftest org-mcp-overrides-test-each-exists-and-has-a-reason ()
  (load "userlock" nil t)
  (should org-mcp--overrides)
  (pcase-dolist (`(,name ,reason . ,options) org-mcp--overrides)
    (ert-info ((symbol-name name))
      (should (string-suffix-p "." reason))
      (should (or (fboundp name) (version< (org-release) (or (plist-get options :since-org) "0")))))))

(ert-deftest org-mcp-overrides-test-the-table-has-those-in-use-and-no-others ()
  (let ((forms (org-mcp-overrides-test--forms))
        used)
    (dolist (form forms)
      (pcase form
        (`(org-mcp--overriding ,replacements . ,_) (setq used (append (mapcar #'car replacements) used)))
        (`(cl-letf . ,_) (should-not (memq 'symbol-function (flatten-tree (cadr form)))))
        (`(cl-letf* . ,_) (should-not (memq 'symbol-function (flatten-tree (cadr form)))))))
    (should-not (cl-set-exclusive-or used (mapcar #'car org-mcp--overrides)))))

(ert-deftest org-mcp-overrides-test-one-must-be-listed-and-take-further-arguments ()
  (let ((today (symbol-function 'org-today)))
    (should (equal (org-mcp--overriding ((org-today (lambda (_ &rest arguments) arguments)))
                   (funcall (symbol-function 'org-today) 1 2))
                   '(1 2)))
    (should-error (org-mcp--overriding ((org-today (lambda (_) 0))) nil))
    (should-error (org-mcp--overriding ((org-today #'ignore) (org-version #'ignore)) nil))
    (should (eq (symbol-function 'org-today) today))))

(provide 'org-mcp-overrides-test)
;;; org-mcp-overrides-test.el ends here

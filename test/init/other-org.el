;;; other-org.el --- A model of a second version of Org -*- lexical-binding: t; -*-

;;; Commentary:

;; A test's org.el sets `test-own-org' and loads this file.  The result is the
;; Org that comes with Emacs, except for one macro that records its use.

;;; Code:

(defvar test-own-org)

(when (featurep 'org)
  (error "Two versions of Org are mixed"))

(load test-own-org nil t t)

(defalias 'org-with-wide-buffer
  (cons 'macro
        (lambda (&rest body)
          `(save-excursion (save-restriction (widen) (make-directory "~/macro-used" t) ,@body)))))

;;; other-org.el ends here

;;; code.el --- Whether Org evaluates the code in a note -*- lexical-binding: t; -*-

;;; Commentary:

;; The notes under test call `ran-it', which only records that it was called.
;; These functions run Org's commands on such a note, and say whether it was.

;;; Code:

(require 'cl-lib)
(require 'ob-lob)
(require 'ob-tangle)
(require 'org-agenda)
(require 'org-clock)
(require 'org-table)
(require 'ox-org)

(defvar test-ran nil
  "Non-nil if the note's code has been evaluated.")

(defvar test-file-count 0
  "The number of files that `test-commands-evaluate-p' has made.")

;; The notes and Org choose these names.
(defalias 'ran-it (lambda (&rest _) (setq test-ran t) "no"))
(defalias 'org-dblock-write:mine 'ran-it)
(defalias 'org-babel-execute:text (lambda (&rest _) ""))

;; Only code that runs without asking counts, so the answer to every question is no.
(dolist (question '(yes-or-no-p y-or-n-p sit-for sleep-for org-check-agenda-file))
  (fset question #'ignore))

(defconst test-commands
  (list (lambda ()
          (org-agenda-get-day-entries buffer-file-name '(1 2 2031) :timestamp :sexp :scheduled :deadline))
        #'org-babel-tangle
        (lambda () (org-export-as 'org))
        #'org-table-recalculate-buffer-tables
        (lambda ()
          (while (search-forward "| " nil t)
            (save-excursion (when (org-at-table-p) (org-table-maybe-eval-formula)))))
        (lambda () (search-forward "\n| ") (orgtbl-send-table 'maybe))
        #'org-update-all-dblocks)
  "The things that a user may do with a note, and that can evaluate its code.")

(defun test-commands-evaluate-p (text)
  "Try `test-commands' on the note TEXT, and return t if its code was evaluated."
  (setq test-ran nil)
  (write-region "x\n" nil "~/other.txt" nil 'silent)
  (clrhash (or (bound-and-true-p org--diary-sexp-entry-cache) (make-hash-table)))
  (dolist (command test-commands)
    (let ((file (expand-file-name (format "~/%d.org" (cl-incf test-file-count)))))
      (write-region text nil file nil 'silent)
      (with-current-buffer (find-file-noselect file)
        (ignore-errors (funcall command))
        (set-buffer-modified-p nil)
        (kill-buffer))))
  test-ran)

(defun test-read-headers (texts)
  "Have Babel read the header arguments of each block or call in TEXTS.
Return a plist.  Its :evaluated lists the texts whose code ran, and its :read
counts the texts that Babel read to the end without an error."
  (let ((read 0) evaluated)
    (with-temp-buffer
      (org-mode)
      (dolist (text texts)
        (setq test-ran nil)
        (erase-buffer)
        (insert text "\n\n#+name: named\n#+begin_src text :var n=1\n#+end_src\n")
        (goto-char (point-min))
        (ignore-errors
          (when-let* ((info (or (org-babel-lob-get-info) (org-babel-get-src-block-info))))
            (org-babel-process-params (nth 2 info))
            (cl-incf read)))
        (when test-ran
          (push text evaluated))))
    (list :evaluated (vconcat (nreverse evaluated)) :read read)))

;;; code.el ends here

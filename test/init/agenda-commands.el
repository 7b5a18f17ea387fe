;;; agenda-commands.el --- Custom agenda commands of every kind -*- lexical-binding: t; -*-

;;; Commentary:

;; Some of these commands name a file that is not allowed, ask a question, or
;; call a function.  The function leaves the file ~/ran if it is ever called.

;;; Code:

(defvar diary-file)
(defvar org-agenda-custom-commands)
(defvar org-agenda-include-diary)
(defvar org-agenda-text-search-extra-files)

(setq org-agenda-include-diary t diary-file "~/diary"
      org-agenda-text-search-extra-files '("~/outside.org")
      org-agenda-custom-commands
      '(("p" . "A prefix")
        ("pw" "Work" tags-todo "work")
        ("r" "Review" ((agenda "" ((org-agenda-span 'day)))
                       (todo "TODO" ((org-agenda-overriding-header "Everything")))
                       (search "Outside")
                       (ignore ""))
         ((org-agenda-files '("~/notes/tasks.org" "~/outside.org"))))
        ("h" "Home" alltodo "" ((org-agenda-tag-filter-preset '("+home"))))
        ("q" "Asks" tags "")
        ("f" "Function" (lambda (_) (write-region "" nil "~/ran")) "")))

;;; agenda-commands.el ends here

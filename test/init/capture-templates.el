;;; capture-templates.el --- Capture templates of every kind -*- lexical-binding: t; -*-

;;; Commentary:

;; Some of these templates ask for fields, and some have a target that a
;; client may not use.

;;; Code:

(defvar org-capture-templates)
(defvar org-directory)

(setq org-directory "~/notes"
      org-capture-templates
      '(("w" "Work")
        ("wt" "Task" entry (file+headline "n.org" "Inbox")
         "* TODO %? :in:\nDEADLINE: %^{Due}t\nFor %^{Who} (%\\1), %^{Mood|calm|wild} \\%^{Not}")
        ("e" "Echo" entry (file "n.org") "* %^{Title}\n%^{Source}p> %i\n%(upcase \"%i\") %U")
        ("p" "Plain" plain (file "n.org") "%?")
        ("q" "Quote" plain (file "n.org") "#+begin_quote\n%?\n#+end_quote")
        ("i" "Item" item (file "n.org") "- %?")
        ("d" "Diary" entry (file+olp+datetree "n.org") "* Fixed" :time-prompt t)
        ("o" "Outside" entry (file "~/private.org") "* %?")
        ("f" "Function" entry (function ignore) "* %?")
        ("m" "Missing" entry (file+olp "n.org" "No" "Such") "* %?")
        ("s" "Secret" entry (file+headline "s.org" "Keys") "* %?")
        ("h" "Heading" entry (file "n.org") "* %?")
        ("k" "Keyword" entry (file "n.org") "* %^{State} %?")
        ("a" "Asks" entry (file "n.org") "* %(read-string \"Name\")")))

;;; capture-templates.el ends here

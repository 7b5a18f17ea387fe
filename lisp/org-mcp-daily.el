;;; org-mcp-daily.el --- The note for a day, by the user's own package -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; org-roam, org-journal and Denote name and make a day's note with their
;; own functions, and Org finds its place in a date tree.  The module
;; chooses among them, and reads an Obsidian vault's settings itself.

;;; Code:

(require 'org-datetree)
(require 'org-mcp-packages)

(declare-function denote-journal-new-or-existing-entry "ext:denote-journal")
(declare-function org-journal--get-entry-path "ext:org-journal")
(declare-function org-journal-new-entry "ext:org-journal")
(declare-function org-roam-dailies--capture "ext:org-roam-dailies")
(declare-function org-roam-node-create "ext:org-roam-node")
(defvar denote-directory)
(defvar denote-journal-directory)
(defvar denote-templates)
(defvar org-journal-carryover-items)
(defvar org-journal-created-property-timestamp-format)
(defvar org-journal-dir)
(defvar org-journal-file-type)
(defvar org-roam-dailies-capture-templates)
(defvar org-roam-dailies-directory)
(defvar org-roam-directory)

(defcustom org-mcp-daily nil
  "Where your daily notes are; nil means find that out.
A file name means a date tree in that file.  It is absolute, or relative
to an allowed directory.  Of org-roam's daily templates the first is
used, unless the value is (org-roam KEY)."
  :type '(choice (const :tag "Find out" nil)
                 (const org-roam)
                 (list :tag "org-roam, with a template" (const org-roam) (string :tag "Key"))
                 (const org-journal)
                 (const denote)
                 (const obsidian)
                 (file :tag "A date tree"))
  :group 'org-mcp
  :risky t)

;;;; Finding the system

(defun org-mcp--roam-daily-folder ()
  "Return the folder of org-roam's daily notes."
  (expand-file-name (or (bound-and-true-p org-roam-dailies-directory) "daily/") org-roam-directory))

(defun org-mcp--chosen-system ()
  "Return the name of the system that `org-mcp-daily' chooses, or nil."
  (pcase org-mcp-daily
    ((pred stringp) 'date-tree)
    (`(org-roam ,(pred stringp)) 'org-roam)
    ((or 'nil 'org-roam 'org-journal 'denote 'obsidian) org-mcp-daily)
    (_ (org-mcp--fail "NOT_CONFIGURED"
                      "org-mcp-daily must be org-roam, org-journal, denote, obsidian, a file name or nil"))))

(defun org-mcp--daily-systems ()
  "Return a plist of the :chosen system, its :date-tree, and those :installed."
  (let* ((chosen (org-mcp--chosen-system))
         (load (lambda (name feature command)
                 (if chosen
                     (and (eq chosen name) (require feature nil t))
                   (org-mcp--load-package feature command)))))
    (list :chosen chosen
          :date-tree (and (stringp org-mcp-daily) (org-mcp--module-name org-mcp-daily))
          :installed
          (vconcat
           (and (or (funcall load 'org-roam 'org-roam-dailies 'org-roam-dailies-goto-date)
                    ;; org-roam does not load its dailies itself.
                    (and (not chosen) (featurep 'org-roam) (file-directory-p (org-mcp--roam-daily-folder))
                         (require 'org-roam-dailies nil t)))
                (list (org-mcp--describe-system 'org-roam (org-mcp--roam-daily-folder))))
           (and (funcall load 'org-journal 'org-journal 'org-journal-new-entry)
                (list (org-mcp--describe-system 'org-journal org-journal-dir)))
           (and (funcall load 'denote 'denote-journal 'denote-journal-new-or-existing-entry)
                (list (org-mcp--describe-system
                       'denote (or denote-journal-directory (car (ensure-list denote-directory))))))))))

;;;; Naming a day's note

(defun org-mcp--time-on (day)
  "Return the present time of day on DAY, an ISO date."
  (org-mcp--read-date (concat day (format-time-string " %R" (current-time)))))

(defun org-mcp--roam-daily-template ()
  "Return the template for org-roam's daily notes."
  (org-mcp--roam-template org-roam-dailies-capture-templates (car-safe (cdr-safe org-mcp-daily))))

(defun org-mcp--visit-denote-journal (time)
  "Have Denote visit its journal entry for TIME, and ask nothing.
Of several entries it takes the last, and it takes a suggested title."
  (let ((completing-read-function
         (lambda (_prompt choices &optional _predicate _match initial &rest _)
           (or initial (car (last (sort (all-completions "" choices) #'string<))))))
        (denote-templates (seq-filter (lambda (entry) (eq (car-safe entry) 'journal)) denote-templates)))
    (denote-journal-new-or-existing-entry (format-time-string "%F %T" time))))

(defun org-mcp--daily-file (system time)
  "Return the file in which the package SYSTEM has its note for TIME."
  (pcase system
    ("org-roam" (let ((org-roam-directory (org-mcp--roam-daily-folder)))
                  (org-mcp--roam-file (org-mcp--roam-daily-template) (org-roam-node-create) time)))
    ("org-journal" (org-journal--get-entry-path time))
    ("denote" (catch 'org-mcp--named
                (org-mcp--overriding
                    ((find-file-noselect (lambda (_visit name &rest _) (throw 'org-mcp--named name))))
                  (org-mcp--visit-denote-journal time))))))

(defun org-mcp--daily-note (system day)
  "Describe the note of the package SYSTEM for DAY, and change nothing.
The value has its :file, and whether that is :visited.  If the file has
other days too, either it is a :date-tree, or :created is the value of
the CREATED property of the day's heading."
  (let* ((time (org-mcp--time-on day))
         (file (org-mcp--without-traces (lambda () (expand-file-name (org-mcp--daily-file system time))))))
    (list :file (org-mcp--module-name file)
          :visited (and (find-buffer-visiting file) t)
          :date-tree (and (equal system "org-roam")
                          (eq (car (org-mcp--roam-target (org-mcp--roam-daily-template))) 'file+datetree))
          :created (and (equal system "org-journal") (not (eq org-journal-file-type 'daily))
                        (format-time-string org-journal-created-property-timestamp-format time)))))

;;;; Making it

(defun org-mcp--make-journal-day (time entry)
  "Have org-journal make the day of TIME, with any ENTRY.
It carries nothing over, since that would change the day before too."
  (let ((org-journal-carryover-items nil)
        (use-short-answers t))
    (org-mcp--overriding
        ((y-or-n-p (lambda (_ask prompt &rest _)
                     (or (string-prefix-p "Journal directory" prompt) (org-mcp--refuse-prompt)))))
      ;; Without a time, org-journal knows that today may last past midnight.
      (org-journal-new-entry (not entry) (and (/= (time-to-days time) (org-today)) time))))
  (when entry
    (org-mcp--type entry)))

(defun org-mcp--make-tree-day (time entry)
  "Make the day of TIME in the current buffer's date tree, with any ENTRY."
  (org-datetree-find-date-create (calendar-gregorian-from-absolute (time-to-days time)))
  (when entry
    (let ((level (org-get-valid-level (org-outline-level) 1))
          (day (point)))
      (org-end-of-subtree t t)
      (unless (bolp) (insert "\n"))
      (set-marker (org-mcp--insert-headline level day "") nil)
      (goto-char org-mcp--subject)
      (end-of-line)
      (org-mcp--type entry))))

(defun org-mcp--make-daily (system day file entry)
  "Have SYSTEM make its note for DAY, and file any text ENTRY there.
If FILE is nil the note is new: return its :file and :text.  Otherwise
FILE is open in the write, and its copy is changed."
  (let ((time (org-mcp--time-on day)))
    (when file
      (set-buffer (org-mcp--copy-of file)))
    (org-mcp--make-note
     (lambda ()
       (pcase system
         ("org-roam" (let* ((template (org-mcp--roam-daily-template))
                            (org-roam-dailies-capture-templates (list template))
                            (org-overriding-default-time time))
                       (org-roam-dailies--capture time (not entry) (car template))
                       (when entry
                         (org-mcp--finish-roam-capture entry))))
         ("org-journal" (org-mcp--make-journal-day time entry))
         ("denote" (org-mcp--visit-denote-journal time))
         ("date-tree" (org-mcp--make-tree-day time entry)))))))

(provide 'org-mcp-daily)
;;; org-mcp-daily.el ends here

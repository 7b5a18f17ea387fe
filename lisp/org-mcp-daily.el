;;; org-mcp-daily.el --- The note for a day, by the user's own package -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; org-roam, org-journal and Denote name and make a day's note with their
;; own functions, and Org finds its place in a date tree.  The module
;; chooses among them, and reads an Obsidian vault's settings itself.

;;; Code:

(require 'org-datetree)
(require 'org-mcp-packages)

(declare-function denote-journal-extras-new-or-existing-entry "ext:denote-journal-extras")
(declare-function denote-journal-new-or-existing-entry "ext:denote-journal")
(declare-function org-journal--get-entry-path "ext:org-journal")
(declare-function org-journal-new-entry "ext:org-journal")
(declare-function org-roam-capture--fill-template "ext:org-roam-capture")
(declare-function org-roam-dailies--capture "ext:org-roam-dailies")
(declare-function org-roam-node-create "ext:org-roam-node")
(defvar denote-directory)
(defvar denote-journal-directory)
(defvar denote-journal-extras-directory)
(defvar denote-templates)
(defvar org-journal-carryover-items)
(defvar org-journal-created-property-timestamp-format)
(defvar org-journal-date-format)
(defvar org-journal-date-prefix)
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

(defun org-mcp--denote-journal-folder ()
  "Return the folder of Denote's journal."
  (or (if (featurep 'denote-journal) denote-journal-directory denote-journal-extras-directory)
      (car (ensure-list denote-directory))))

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
           (and (or (funcall load 'denote 'denote-journal 'denote-journal-new-or-existing-entry)
                    ;; Its name before Denote 4.
                    (funcall load 'denote 'denote-journal-extras 'denote-journal-extras-new-or-existing-entry))
                (list (org-mcp--describe-system 'denote (org-mcp--denote-journal-folder))))))))

;;;; Naming a day's note

(defun org-mcp--time-on (day)
  "Return the present time of day on DAY, an ISO date.
Before `org-extend-today-until' it is 23:59, as in a capture.  A capture
would take an earlier hour for part of the day before."
  (let ((late (< (decoded-time-hour (decode-time (current-time))) org-extend-today-until)))
    (org-mcp--read-date (concat day (if late " 23:59" (format-time-string " %R" (current-time)))))))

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
    (funcall (if (featurep 'denote-journal)
                 #'denote-journal-new-or-existing-entry
               #'denote-journal-extras-new-or-existing-entry)
             (format-time-string "%F %T" time))))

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

(defun org-mcp--roam-daily-headings (time)
  "Return the outline path under which org-roam files an entry at TIME."
  (vconcat (pcase (org-mcp--roam-target (org-mcp--roam-daily-template))
             ((or `(file+olp ,_ ,path) `(file+head+olp ,_ ,_ ,path))
              (org-mcp--as-roam-capture (org-roam-node-create) time
                                        (lambda () (mapcar #'org-roam-capture--fill-template path))))
             (`(file+datetree ,_ month)
              (list (format-time-string "%Y" time) (format-time-string "%Y-%m %B" time))))))

(defun org-mcp--roam-day (time)
  "Return a plist of where the day of TIME is in org-roam's file.
A heading is the day's own if the days before and after have others."
  (let* ((path (org-mcp--roam-daily-headings time))
         (neighbors (mapcar (lambda (days) (org-mcp--roam-daily-headings (time-add time (days-to-time days))))
                            '(-1 1)))
         (own (cl-loop for title across path for index from 0
                       when (seq-every-p (lambda (other) (not (equal title (aref other index)))) neighbors)
                       return (1+ index))))
    (list :headings path
          :day-depth own
          :date-tree (and (seq-empty-p path)
                          (eq (car (org-mcp--roam-target (org-mcp--roam-daily-template))) 'file+datetree)))))

(defun org-mcp--journal-day (time)
  "Return a plist of where the day of TIME is in org-journal's file."
  (if (eq org-journal-file-type 'daily)
      (let ((line (if (functionp org-journal-date-format)
                      (funcall org-journal-date-format time)
                    (concat org-journal-date-prefix (format-time-string org-journal-date-format time)))))
        (and (string-match "^\\* +\\(.+\\)" line) (list :headings (vector (match-string 1 line)))))
    (list :created (format-time-string org-journal-created-property-timestamp-format time))))

(defun org-mcp--daily-note (system day)
  "Describe the note of the package SYSTEM for DAY, and change nothing.
The value is a plist of its :file, whether that is :visited, and where
the day is in it."
  (org-mcp--without-traces
   (lambda ()
     (let* ((time (org-mcp--time-on day))
            (file (expand-file-name (org-mcp--daily-file system time))))
       (append (list :file (org-mcp--module-name file) :visited (and (find-buffer-visiting file) t))
               (pcase system
                 ("org-roam" (org-mcp--roam-day time))
                 ("org-journal" (org-mcp--journal-day time))))))))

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

(defun org-mcp--find-tagged-date (find regexp &rest more)
  "Call FIND with REGEXP and MORE, but let the date's heading have tags.
FIND is `org-datetree--find-create'.  Later versions of Org allow tags
themselves, and have no REGEXP that ends with the line."
  (apply find
         (if (string-suffix-p "\\w+$" regexp)
             (concat (substring regexp 0 -1) "\\(?:[ \t]+:[[:alnum:]_@#%%:]+:\\)?[ \t]*$")
           regexp)
         more))

(defun org-mcp--make-daily (system day file entry)
  "Have SYSTEM make its note for DAY, and file any text ENTRY there.
If FILE is nil the note is new: return its :file and :text.  Otherwise
FILE is open in the write, and its copy is changed."
  (let ((time (org-mcp--time-on day)))
    (when file
      (set-buffer (org-mcp--copy-of file)))
    (org-mcp--overriding ((org-datetree--find-create #'org-mcp--find-tagged-date))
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
           ("date-tree" (org-mcp--make-tree-day time entry))))))))

(provide 'org-mcp-daily)
;;; org-mcp-daily.el ends here

;;; org-mcp-agenda.el --- The agenda's settings, for the module -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The module computes day, week and month views from these settings.
;; They are read for each request, so a new value takes effect at once.

;;; Code:

(require 'org-agenda)
(require 'org-mcp-core)

(defvar org-agenda-start-with-archives-mode)

(defun org-mcp--priority-text (option)
  "Return the value of OPTION as the text of a priority cookie."
  (let ((priority (default-value option)))
    (if (< priority ?A) (number-to-string priority) (string priority))))

(defun org-mcp--agenda-files ()
  "Return a plist that describes the agenda's files.
:names is a vector of their names, or nil if the variable
`org-agenda-files' is nil.  :archives says whether their archives
are included.  No remote file is accessed."
  (let ((file-name-handler-alist nil))
    (list :names (and org-agenda-files (vconcat (mapcar #'org-mcp--module-name (org-agenda-files t))))
          :archives (or (eq org-agenda-archives-mode t)
                        (eq (bound-and-true-p org-agenda-start-with-archives-mode) t)))))

(defun org-mcp--agenda-options ()
  "Return the vector [SETTINGS FILES] for a day, week or month view."
  (when (memq 'org-habit org-modules)
    (require 'org-habit))
  (with-temp-buffer
    ;; Org 9.7 added this option, and also changed how warnings and delays are shortened.
    (let ((org-9-7 (boundp 'org-agenda-skip-scheduled-repeats-after-deadline))
          (by-deadline org-agenda-skip-scheduled-if-deadline-is-shown)
          (org-agenda-archives-mode nil)
          (org-agenda-start-with-archives-mode nil))
      (vector
       (list :has-skip-function (and (or org-agenda-skip-function-global org-agenda-skip-function) t)
             :lists-more (and (or org-agenda-include-inactive-timestamps
                                  (cl-set-exclusive-or org-agenda-entry-types
                                                       '(:deadline :scheduled :timestamp :sexp)))
                              t)
             :start-day (if (stringp org-agenda-start-day)
                            (time-to-days (org-read-date nil t org-agenda-start-day))
                          org-agenda-start-day)
             :start-on-weekday org-agenda-start-on-weekday
             :archive-tag org-archive-tag
             :skip-archived (and org-agenda-skip-archived-trees t)
             :skip-commented (and org-agenda-skip-comment-trees t)
             :only-shortens org-9-7
             :day-start org-extend-today-until
             :default-priority (org-mcp--priority-text 'org-priority-default)
             :lowest-priority (org-mcp--priority-text 'org-priority-lowest)
             :headline-times (and org-agenda-search-headline-for-time t)
             :deadlines (and org-agenda-include-deadlines t)
             :warning-days org-deadline-warning-days
             :delay-days org-scheduled-delay-days
             :deadline-past-days org-deadline-past-days
             :scheduled-past-days org-scheduled-past-days
             :future-repeats org-agenda-show-future-repeats
             :prefer-last-repeat org-agenda-prefer-last-repeat
             :skip-done-deadline (and org-agenda-skip-deadline-if-done t)
             :skip-done-scheduled (and org-agenda-skip-scheduled-if-done t)
             :skip-done-timestamp (and org-agenda-skip-timestamp-if-done t)
             :skip-more-timestamps (and org-agenda-skip-additional-timestamps-same-entry t)
             :skip-timestamp-by-deadline (and org-agenda-skip-timestamp-if-deadline-is-shown t)
             :skip-scheduled-by-deadline
             (and (not (and org-9-7 (eq by-deadline 'repeated-after-deadline))) by-deadline)
             :skip-repeats-after-deadline
             (and org-9-7
                  (or (bound-and-true-p org-agenda-skip-scheduled-repeats-after-deadline)
                      (eq by-deadline 'repeated-after-deadline))
                  t)
             :skip-warning org-agenda-skip-deadline-prewarning-if-scheduled
             :skip-delay org-agenda-skip-scheduled-delay-if-deadline
             :habits (and (featurep 'org-habit)
                          (list :shown (and (bound-and-true-p org-habit-show-habits) t)
                                :only-today (and (bound-and-true-p org-habit-show-habits-only-for-today) t)
                                :all-today (and (bound-and-true-p org-habit-show-all-today) t)
                                :past-days (bound-and-true-p org-habit-scheduled-past-days))))
       (org-mcp--agenda-files)))))

(provide 'org-mcp-agenda)
;;; org-mcp-agenda.el ends here

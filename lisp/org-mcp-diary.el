;;; org-mcp-diary.el --- Date sexps, computed without evaluating a note -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Org's agenda evaluates whatever follows %% in a note.  This file only
;; reads that text.  If it is a call to a known date function, and all its
;; arguments are literals, the function is applied to those arguments.

;;; Code:

(require 'calendar)
(require 'org-agenda)
(require 'org-mcp-core)

(defconst org-mcp--date-functions
  '( diary-anniversary diary-block diary-cyclic diary-date diary-float
     diary-day-of-year diary-iso-date diary-julian-date diary-lunar-phases
     diary-sunrise-sunset diary-chinese-anniversary diary-chinese-date
     diary-hebrew-birthday diary-hebrew-date diary-hebrew-yahrzeit
     diary-islamic-date diary-persian-date
     org-anniversary org-block org-calendar-holiday org-class org-cyclic org-date)
  "The functions that a note may call.  None evaluates or calls an argument.")

(defun org-mcp--date-literal (form)
  "Return the value of FORM, or throw to `refused' if it is not a literal."
  (let ((plain (lambda (value)
                 ;; Some calendar functions loop as many times as an argument says.
                 (or (symbolp value) (stringp value) (and (integerp value) (< (abs value) 10000))))))
    (pcase form
      ((and `(quote ,value)
            (guard (seq-every-p plain (if (proper-list-p value) value (list value)))))
       value)
      ((or 't 'nil (and (pred (not symbolp)) (pred (funcall plain)))) form)
      (_ (throw 'refused nil)))))

(defun org-mcp--read-date-sexp (text)
  "Return (FUNCTION ARGUMENTS REST) if TEXT begins with a permitted call.
REST is the text after it."
  (catch 'refused
    (pcase (let ((read-circle nil)) (ignore-errors (read-from-string text)))
      ((and `((,function . ,arguments) . ,end)
            (guard (and (memq function org-mcp--date-functions) (proper-list-p arguments))))
       (list function (mapcar #'org-mcp--date-literal arguments)
             (string-trim (substring text end)))))))

(defun org-mcp--first-unknown-date (sexps)
  "Return the index of the first of SEXPS that is not a permitted call, or nil."
  (cl-position-if-not #'org-mcp--read-date-sexp sexps))

(defun org-mcp--date-texts (call text date)
  "Return the agenda texts that CALL produces on DATE, for an entry with TEXT.
CALL is from `org-mcp--read-date-sexp'.  Signal an error if it fails."
  (require 'diary-lib)
  ;; The anniversary functions pass TEXT to `format', where a huge field width
  ;; would exhaust memory.
  (when (string-match-p "%[-+ #.$0-9]*[0-9]\\{3\\}" text)
    (error "Too wide a format"))
  (pcase (calendar-dlet ((date date) (entry text) (org-agenda-current-date date))
           (apply (nth 0 call) (nth 1 call)))
    ('nil nil)
    ((and (pred stringp) result) (split-string result "; "))
    (`(,_ . ,(and (pred stringp) result)) (list result))
    ((and `(,(pred stringp) . ,_) results) results)
    (_ (list text))))

(defun org-mcp--sexp-days (sexps days)
  "Return, for each of SEXPS, those of DAYS on which it is true.
The value is a vector with one element for each sexp.  That is a vector
of [DAY TEXTS], or nil if the sexp is not permitted or signals an error."
  (let ((dates (mapcar #'calendar-gregorian-from-absolute days)))
    (vconcat
     (mapcar (lambda (sexp)
               (when-let* ((call (org-mcp--read-date-sexp sexp)))
                 (ignore-errors
                   (vconcat (cl-loop for day in days for date in dates
                                     for texts = (org-mcp--date-texts call (nth 2 call) date)
                                     when texts collect (vector day texts))))))
             sexps))))

(provide 'org-mcp-diary)
;;; org-mcp-diary.el ends here

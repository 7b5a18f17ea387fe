;;; org-mcp-state.el --- TODO states and planning dates -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; These functions run `org-todo', `org-schedule' and `org-deadline', and
;; answer their prompts.  Org reads any date that it does not understand
;; as today, so the module checks every date before it gets here.

;;; Code:

(require 'org-mcp-command)

(defvar org-blocked-by-checkboxes)
(defvar org-end-time-was-given)
(defvar org-time-was-given)

;;;; Dates

(defun org-mcp--date-input (date)
  "Return DATE in a form that every version of Org can read."
  (if (string-match-p "\\`[-+][0-9]+h\\'" date)
      (format-time-string "%F %R" (time-add (current-time) (* 3600 (string-to-number date))))
    date))

(defun org-mcp--read-date (date)
  "Read the string DATE with `org-read-date', and return a Lisp time.
Return nil if DATE is nil."
  (let ((org-read-date-force-compatible-dates nil)
        (org-read-date-prefer-future nil)
        (org-time-was-given nil)
        (org-end-time-was-given nil))
    (and date (org-read-date t t (org-mcp--date-input date)))))

(defun org-mcp--resolve-date (date)
  "Read the string DATE with `org-read-date', and return an ISO date and time."
  (format-time-string "%FT%R" (org-mcp--read-date date)))

;;;; Planning

(defun org-mcp--set-repeater-and-warning (regexp cookies)
  "In the planning timestamp that matches REGEXP, set the repeater and warning.
COOKIES is their text, such as \"+1w -2d\"."
  (save-excursion
    (org-back-to-heading t)
    (when (re-search-forward regexp (line-end-position 2) t)
      (let ((end (match-end 1)))
        (goto-char (match-beginning 1))
        (goto-char (if (re-search-forward " [-+.]" end t) (match-beginning 0) end))
        (delete-region (point) end)
        (insert " " cookies)))))

(defun org-mcp--drop-sexp-date (keyword)
  "Remove the date after KEYWORD in this entry's planning line, if it is a sexp.
Org's commands fail on such a date.  Point must be on the headline."
  (save-excursion
    (forward-line)
    (when (and (looking-at-p org-planning-line-re)
               (re-search-forward (concat keyword " *<%%([^>\n]*>[ \t]*") (line-end-position) t))
      (replace-match "")
      (when (org-match-line "[ \t]*\n")
        (replace-match "")))))

(cl-defun org-mcp--change-planning (&key scheduled deadline)
  "Change the SCHEDULED date and DEADLINE of the entry at `org-mcp--subject'.
Each is nil to leave that date alone, or a plist of the new :date and its
:cookies, the repeater and warning.  A plist without :date removes it."
  (pcase-dolist (`(,change ,kind ,command ,keyword ,regexp)
                 `((,scheduled scheduled org-schedule ,org-scheduled-string ,org-scheduled-time-regexp)
                   (,deadline deadline org-deadline ,org-deadline-string ,org-deadline-time-regexp)))
    (when change
      (goto-char org-mcp--subject)
      (org-mcp--drop-sexp-date keyword)
      (if (not (plist-get change :date))
          (org-mcp--overriding
              ((org-remove-timestamp-with-keyword (lambda (&rest _) (org-add-planning-info nil nil kind))))
            (funcall command '(4)))
        (funcall command nil (org-mcp--date-input (plist-get change :date)))
        ;; Depending on its version, Org drops a habit's interval, a warning or a
        ;; new repeater.  So write the repeater and the warning again.
        (when-let* ((cookies (plist-get change :cookies)))
          (org-mcp--set-repeater-and-warning regexp cookies)))
      (org-mcp--flush-log))))

(defun org-mcp--set-planning (headline planning)
  "Change the dates of the entry at the location HEADLINE; return its location.
PLANNING has the arguments of `org-mcp--change-planning'."
  (org-mcp--go-to headline)
  (apply #'org-mcp--change-planning planning)
  (org-mcp--subject-location))

;;;; States

(defun org-mcp--confirm-repeat (_ask prompt &rest _)
  "Answer yes if PROMPT asks whether to keep shifting a repeating timestamp.
Refuse any other prompt.  This is advice around `y-or-n-p'.
Org shifts a ++ timestamp one interval at a time, which is slow if it is
long overdue.  So first move the one at point to about 50 intervals ago."
  (unless (string-match-p "repeater intervals" prompt)
    (org-mcp--refuse-prompt))
  (save-match-data
    (when-let* ((stamp (and (org-in-regexp org-ts-regexp3) (match-string 0)))
                ((string-match "\\+\\+\\([0-9]+\\)\\([hdwmy]\\)" stamp))
                (count (string-to-number (match-string 1 stamp)))
                ;; Each row has Org's letter, the unit to shift by, how many of those
                ;; the letter stands for, and the most hours that one can have.
                (unit (assoc (match-string 2 stamp)
                             '(("h" hour 1 1) ("d" day 1 24) ("w" day 7 24)
                               ("m" month 1 744) ("y" year 1 8784))))
                (step (* count (nth 2 unit)))
                (late (float-time (time-subtract (current-time) (org-time-string-to-time stamp))))
                (steps (- (floor late (* 3600 step (nth 3 unit))) 50))
                ((> steps 0)))
      (org-timestamp-change (* steps step) (nth 1 unit))))
  t)

(defun org-mcp--as-of (time body)
  "Call BODY, a change of state for the entry at point, as if it were TIME.
A ++ repeater still catches up with the real today."
  (if (not time)
      (funcall body)
    (let ((today (if (string-prefix-p "." (or (org-get-repeat) ""))
                     (time-to-days (time-subtract time (* 3600 org-extend-today-until)))
                   (org-today))))
      (org-mcp--overriding
          ((org-today (lambda (&rest _) today))
           (org-current-effective-time (lambda (&rest _) time))
           (org-timestamp-change
            (lambda (change count &optional unit &rest more)
              ;; Org moves an hourly .+ timestamp to the present by shifting it in
              ;; minutes.  Move it to TIME instead.
              (when-let* (((eq unit 'minute))
                          (stamp (save-match-data (and (org-in-regexp org-ts-regexp3) (match-string 0))))
                          ((string-match-p "\\.\\+[0-9]+h" stamp)))
                (setq count (floor (float-time (time-subtract time (org-time-string-to-time stamp))) 60)))
              (apply change count unit more)))
           (org-entry-put
            (lambda (put where property value &rest more)
              (apply put where property
                     (if (equal property "LAST_REPEAT")
                         (format-time-string (org-time-stamp-format t t) time)
                       value)
                     more))))
        (funcall body)))))

(defun org-mcp--try-todo (state)
  "Set the state of the entry at point to STATE, and return nil.
If the change is blocked, return a plist instead.  :checkboxes is t if
unchecked boxes block it, and :headline is the blocking headline if Org
names one."
  (catch 'org-mcp--blocked
    (let* ((blockers org-blocker-hook)
           (asked nil)
           (org-block-entry-blocking nil)
           (org-blocker-hook
            (and blockers
                 (list (lambda (change)
                         (let ((org-blocker-hook blockers)
                               ;; Only the first change is the client's.  Hooks and
                               ;; repeaters make the later ones.
                               (first (prog1 (not asked) (setq asked t))))
                           (or (run-hook-with-args-until-failure 'org-blocker-hook change)
                               (and first
                                    (throw 'org-mcp--blocked
                                           (list :checkboxes (and org-blocked-by-checkboxes t)
                                                 :headline org-block-entry-blocking))))))))))
      (org-mcp--overriding ((y-or-n-p #'org-mcp--confirm-repeat))
        (org-todo (if (string-empty-p state) 'none state)))
      nil)))

(defun org-mcp--at-subject-p (place)
  "Return non-nil if the marker PLACE is in the entry at `org-mcp--subject'.
The entry's children do not count."
  (and (eq (marker-buffer place) (marker-buffer org-mcp--subject))
       (org-with-point-at place
         (org-back-to-heading t)
         (<= (point) org-mcp--subject (line-end-position)))))

(defun org-mcp--log-state-note (note state previous)
  "Log NOTE for the change to STATE from PREVIOUS, even if logging is off.
The note goes in the entry at `org-mcp--subject'."
  (unless (and org-log-setup (org-mcp--at-subject-p org-log-note-marker))
    (org-mcp--flush-log)
    (org-with-point-at org-mcp--subject
      (org-add-log-setup (if (string-empty-p state) 'note 'state) state previous 'note)))
  (org-mcp--flush-log note))

(defun org-mcp--add-note (headline note)
  "Log NOTE in the entry at the location HEADLINE, and return its location."
  (org-mcp--go-to headline)
  (org-add-note)
  (org-mcp--flush-log note)
  (org-mcp--subject-location))

(defun org-mcp--state-hooks-p ()
  "Return non-nil if the user has a hook on a change of state.
Such a hook may read a cookie, or move a task."
  (or org-after-todo-state-change-hook org-trigger-hook org-todo-repeat-hook
      org-after-todo-statistics-hook (bound-and-true-p org-todo-statistics-hook)
      (seq-difference (ensure-list org-blocker-hook) org-mcp--own-blockers)))

(defun org-mcp--set-state (headline state note at recount-follows)
  "Give STATE to the headline at the location HEADLINE, and log any NOTE.
AT is the date of the change, or nil for now.  Return a plist.  :location
is the headline's, :blocked is the value of `org-mcp--try-todo', and :repeated
is non-nil if the task has repeated.
RECOUNT-FOLLOWS says that a sibling's state changes next, and Org will
then count the parent's cookie."
  (org-mcp--go-to headline)
  (let* ((previous (org-get-todo-state))
         (repeated nil)
         (org-provide-todo-statistics (and (or (not recount-follows) (org-mcp--state-hooks-p))
                                           org-provide-todo-statistics))
         (org-todo-repeat-hook
          (cons (lambda () (setq repeated (or repeated (org-mcp--at-subject-p (point-marker)))))
                org-todo-repeat-hook))
         (blocked (org-mcp--as-of (org-mcp--read-date at)
                                  (lambda ()
                                    (or (org-mcp--try-todo state)
                                        (and note (ignore (org-mcp--log-state-note note state previous))))))))
    (list :blocked blocked :repeated repeated :location (org-mcp--subject-location))))

(provide 'org-mcp-state)
;;; org-mcp-state.el ends here

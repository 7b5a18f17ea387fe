;;; org-mcp-state.el --- TODO states and planning dates -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; `org-todo', `org-schedule' and `org-deadline' with their questions
;; answered.  Every date here has been checked by the module, since Org
;; takes what it cannot read for today.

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

(defun org-mcp--time (date)
  "Return DATE as a time, by Org's reading, or nil if DATE is nil."
  (let ((org-read-date-force-compatible-dates nil)
        (org-read-date-prefer-future nil)
        (org-time-was-given nil)
        (org-end-time-was-given nil))
    (and date (org-read-date t t (org-mcp--date-input date)))))

(defun org-mcp--resolve-date (date)
  "Return DATE, by Org's reading, as an ISO day and time."
  (format-time-string "%FT%R" (org-mcp--time date)))

;;;; Planning

(defun org-mcp--set-cookies (regexp cookies)
  "Make COOKIES the repeater and warning of the planning stamp matching REGEXP."
  (save-excursion
    (org-back-to-heading t)
    (when (re-search-forward regexp (line-end-position 2) t)
      (let ((end (match-end 1)))
        (goto-char (match-beginning 1))
        (goto-char (if (re-search-forward " [-+.]" end t) (match-beginning 0) end))
        (delete-region (point) end)
        (insert " " cookies)))))

(defun org-mcp--drop-sexp-date (keyword)
  "Remove the subject's date after KEYWORD if it is a sexp, on which Org fails."
  (save-excursion
    (forward-line)
    (when (and (looking-at-p org-planning-line-re)
               (re-search-forward (concat keyword " *<%%([^>\n]*>[ \t]*") (line-end-position) t))
      (replace-match "")
      (when (org-match-line "[ \t]*\n")
        (replace-match "")))))

(cl-defun org-mcp--plan (&key scheduled deadline)
  "Set or remove the subject's SCHEDULED date and DEADLINE.
Each is nil to leave it, or a plist of the :date and its :cookies.
Without a :date, it is removed."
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
        ;; Org's versions each drop some of a habit's, a warning's or a new one's.
        (when-let* ((cookies (plist-get change :cookies)))
          (org-mcp--set-cookies regexp cookies)))
      (org-mcp--flush-log))))

(defun org-mcp--set-planning (headline planning)
  "Apply PLANNING, the arguments of `org-mcp--plan', at the location HEADLINE."
  (org-mcp--go-to headline)
  (apply #'org-mcp--plan planning)
  (org-mcp--subject-location))

;;;; States

(defun org-mcp--catch-up (_ask prompt &rest _)
  "Agree if PROMPT asks whether to go on shifting the stamp at point.
Org takes one interval at a time, so most of a long way is jumped."
  (unless (string-match-p "repeater intervals" prompt)
    (org-mcp--refuse-prompt))
  (save-match-data
    (when-let* ((stamp (and (org-in-regexp org-ts-regexp3) (match-string 0)))
                ((string-match "\\+\\+\\([0-9]+\\)\\([hdwmy]\\)" stamp))
                (count (string-to-number (match-string 1 stamp)))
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
              ;; By minutes, Org shifts only a .+ stamp that repeats by the hour, and to now.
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

(defun org-mcp--todo (state)
  "Give the entry at point STATE.  Return nil, or a plist of what blocks that.
It has :checkboxes, or the :headline that Org names, if either is known."
  (catch 'org-mcp--blocked
    (let* ((blockers org-blocker-hook)
           (asked nil)
           (org-block-entry-blocking nil)
           (org-blocker-hook
            (and blockers
                 (list (lambda (change)
                         (let ((org-blocker-hook blockers)
                               ;; Later changes are those of hooks and repeaters.
                               (ours (prog1 (not asked) (setq asked t))))
                           (or (run-hook-with-args-until-failure 'org-blocker-hook change)
                               (and ours
                                    (throw 'org-mcp--blocked
                                           (list :checkboxes (and org-blocked-by-checkboxes t)
                                                 :headline org-block-entry-blocking))))))))))
      (org-mcp--overriding ((y-or-n-p #'org-mcp--catch-up))
        (org-todo (if (string-empty-p state) 'none state)))
      nil)))

(defun org-mcp--at-subject-p (place)
  "Return non-nil if the marker PLACE is in the subject's own text."
  (and (eq (marker-buffer place) (marker-buffer org-mcp--subject))
       (org-with-point-at place
         (org-back-to-heading t)
         (<= (point) org-mcp--subject (line-end-position)))))

(defun org-mcp--log-state-note (note state previous)
  "Log NOTE for the subject's change from PREVIOUS to STATE, whatever the settings."
  (unless (and org-log-setup (org-mcp--at-subject-p org-log-note-marker))
    (org-mcp--flush-log)
    (org-with-point-at org-mcp--subject
      (org-add-log-setup (if (string-empty-p state) 'note 'state) state previous 'note)))
  (org-mcp--flush-log note))

(defun org-mcp--set-state (headline state note at)
  "Give STATE to the headline at the location HEADLINE, and log any NOTE.
AT is the date at which it happened, or nil.  Return its :location,
and whether it was :blocked or has :repeated."
  (org-mcp--go-to headline)
  (let* ((previous (org-get-todo-state))
         (repeated nil)
         (org-todo-repeat-hook
          (cons (lambda () (setq repeated (or repeated (org-mcp--at-subject-p (point-marker)))))
                org-todo-repeat-hook))
         (blocked (org-mcp--as-of (org-mcp--time at)
                                  (lambda ()
                                    (or (org-mcp--todo state)
                                        (and note (ignore (org-mcp--log-state-note note state previous))))))))
    (list :blocked blocked :repeated repeated :location (org-mcp--subject-location))))

(provide 'org-mcp-state)
;;; org-mcp-state.el ends here

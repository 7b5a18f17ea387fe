;;; org-mcp-clock.el --- Org's clock, run for a client -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Org keeps its running clock in markers.  They are lost when Emacs
;; restarts, and are wrong after the file changes on disk.  So the module
;; finds the open CLOCK line in the text, and each command here first
;; moves Org's markers to that line.

;;; Code:

(require 'org-mcp-state)

(defun org-mcp--clock-state ()
  "Return a plist of the state of Org's clock, and the current time as :now.
:running is nil, or the :file, :position and :start of the running clock."
  (let ((buffer (marker-buffer org-clock-marker)))
    (list :now (format-time-string "%FT%R")
          :headless (and noninteractive t)
          :day-start org-extend-today-until
          :running (and buffer
                        (list :file (or (org-mcp--true-name buffer) "")
                              :position (marker-position org-clock-marker)
                              :start (format-time-string "%FT%R" org-clock-start-time))))))

(defun org-mcp--sync-clock (clock)
  "Tell Org that the running clock is at CLOCK.
CLOCK is the :file and :position of an open CLOCK line.  If it is nil,
clear Org's markers, so that no clock is running."
  (if (not clock)
      (progn (move-marker org-clock-marker nil)
             (move-marker org-clock-hd-marker nil))
    (with-current-buffer (org-mcp--copy-of (plist-get clock :file))
      (save-excursion
        (goto-char (plist-get clock :position))
        (unless (and (org-match-line org-clock-line-re)
                     (re-search-forward org-ts-regexp-inactive (line-end-position) t))
          (org-mcp--fail "CONFLICT" "The running clock's line has just changed" "Try again"))
        (let ((start (org-time-string-to-time (match-string 0))))
          (unless (and (eq (marker-buffer org-clock-marker) (current-buffer))
                       (<= (line-beginning-position) org-clock-marker (line-end-position)))
            (move-marker org-clock-marker (point))
            (org-back-to-heading t)
            (move-marker org-clock-hd-marker (point))
            (setq org-clock-start-time start
                  org-clock-current-task (org-get-heading t t t t)
                  org-clock-heading (org-clock--mode-line-heading))))))))

(defun org-mcp--resume-clock (clock)
  "Call `org-mcp--sync-clock' with CLOCK, and return nil for the module."
  (ignore (org-mcp--sync-clock clock)))

(defun org-mcp--clock-in (headline start clock stop)
  "Clock in at the location HEADLINE, now or from the date START.
CLOCK is the location of the running clock, or nil.  That clock stops
at the date STOP, or now if STOP is nil.  Return the headline's location."
  (org-mcp--go-to headline)
  (org-mcp--sync-clock clock)
  (when stop
    (let ((org-clock-clocking-in t))
      (org-clock-out nil t (org-mcp--read-date stop)))
    (org-mcp--flush-log))
  (goto-char org-mcp--subject)
  ;; Either option would make Org ignore an explicit START.
  (let ((org-clock-continuously (and org-clock-continuously (not start)))
        (org-clock-in-resume (and org-clock-in-resume (not start))))
    (org-clock-in nil (org-mcp--read-date start)))
  (org-mcp--subject-location))

(defun org-mcp--clock-out (clock end cancel)
  "Stop the clock at the location CLOCK, now or at the date END.
If CANCEL is non-nil, remove its line instead.
Return its headline's location."
  (org-mcp--go-to clock)
  (org-mcp--sync-clock clock)
  (org-back-to-heading t)
  (org-mcp--follow (point))
  (if cancel
      (org-clock-cancel)
    (org-clock-out nil nil (org-mcp--read-date end)))
  (org-mcp--subject-location))

(defun org-mcp--clock-log (headline start end line)
  "Add a CLOCK line to the headline at the location HEADLINE.
It runs from the date START to the date END.  If LINE is non-nil, replace
the CLOCK line at that position instead.  Return the headline's location."
  (org-mcp--go-to headline)
  (if line
      (progn (goto-char line)
             (back-to-indentation)
             (delete-region (point) (line-end-position)))
    (org-clock-find-position nil)
    (insert-before-markers "\n")
    (backward-char))
  (let ((stamp (lambda (date) (format-time-string (org-time-stamp-format t t) (org-mcp--read-date date))))
        (minutes (floor (float-time (time-subtract (org-mcp--read-date end) (org-mcp--read-date start))) 60)))
    (insert (format "%s %s--%s => %2d:%02d" org-clock-string (funcall stamp start) (funcall stamp end)
                    (/ minutes 60) (% minutes 60))))
  (unless line
    (org-indent-line))
  (org-mcp--subject-location))

(provide 'org-mcp-clock)
;;; org-mcp-clock.el ends here

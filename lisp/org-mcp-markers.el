;;; org-mcp-markers.el --- Org's markers, carried through a write -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Org keeps its clock and its agendas in markers.  The clock's go into a
;; private copy while Org works there, and come back at the commit.  An
;; agenda's follow an entry that moves, and never slip onto another one.
;; So does the user's point, as long as the entry stays in its file.

;;; Code:

(require 'org-clock)

(defvar org-agenda-pending-undo-list)
(defvar org-agenda-undo-list)

;;;; The clock

(defconst org-mcp--clock-variables
  '( frame-title-format global-mode-string org-clock-current-task org-clock-effort
     org-clock-has-been-used org-clock-heading org-clock-history org-clock-idle-timer
     org-clock-mode-line-timer org-clock-notification-was-shown org-clock-out-time
     org-clock-start-time org-clock-task-overrun org-clock-total-time
     org-frame-title-format-backup org-mode-line-string)
  "The variables that clocking in and out sets.")

(defun org-mcp--clock-timers ()
  "Return the timers of Org's clock."
  (remq nil (list org-clock-mode-line-timer org-clock-idle-timer)))

(defun org-mcp--clock-markers (&optional buffer)
  "Return the markers of Org's clock, or only those in BUFFER."
  (seq-filter (lambda (marker) (or (not buffer) (eq (marker-buffer marker) buffer)))
              (cl-list* org-clock-marker org-clock-hd-marker org-clock-interrupted-task
                        org-clock-default-task org-clock-history)))

(defun org-mcp--clock-restorer ()
  "Return a function to restore the present state of Org's clock."
  (let ((values (mapcar (lambda (symbol)
                          (let ((value (default-value symbol)))
                            (cons symbol (if (proper-list-p value) (copy-sequence value) value))))
                        (seq-filter #'boundp org-mcp--clock-variables)))
        (markers (mapcar (lambda (marker) (cons marker (copy-marker marker))) (org-mcp--clock-markers)))
        (active (seq-intersection (org-mcp--clock-timers) timer-list #'eq)))
    (lambda ()
      (mapc #'cancel-timer (org-mcp--clock-timers))
      (pcase-dolist (`(,symbol . ,value) values)
        (set-default symbol value))
      (pcase-dolist (`(,marker . ,old) markers)
        (set-marker marker (marker-position old) (marker-buffer old)))
      (mapc #'timer-activate active))))

(defun org-mcp--shifted (position shifts)
  "Return POSITION, plus each DELTA of the SHIFTS (FROM DELTA) that it has passed."
  (+ position (cl-loop for (from delta) in shifts when (>= position from) sum delta)))

(defun org-mcp--move-clock (from to &optional shifts)
  "Move the clock's markers from the buffer FROM to TO, whose text has SHIFTS."
  (dolist (marker (org-mcp--clock-markers from))
    (set-marker marker (org-mcp--shifted (marker-position marker) shifts) to)))

(defun org-mcp--drop-lost-clock ()
  "Stop Org's clock if it is no longer on an open CLOCK line."
  (when (and (org-clocking-p)
             (not (org-with-point-at org-clock-marker
                    (org-match-line (concat org-clock-line-re "[^]\n]*\\][ \t]*$")))))
    (move-marker org-clock-marker nil)
    (move-marker org-clock-hd-marker nil)
    (mapc #'cancel-timer (org-mcp--clock-timers))
    ;; With no clock running, this only clears the mode line.
    (org-clock-out nil t)))

;;;; Agendas

(cl-defstruct (org-mcp--agenda-line (:constructor org-mcp--make-agenda-line) (:copier nil))
  "The line at POSITION in the agenda BUFFER.
HEADLINE marks its entry, and ITEM what it lists there, such as a date."
  buffer position headline item)

(defun org-mcp--agenda-lines (buffer)
  "Return the lines of all agendas that list an entry in BUFFER."
  (let (lines)
    (dolist (agenda (buffer-list) lines)
      ;; Making each of hundreds of buffers current would take milliseconds.
      (when (provided-mode-derived-p (buffer-local-value 'major-mode agenda) 'org-agenda-mode)
        (with-current-buffer agenda
          (org-with-wide-buffer
           (goto-char (point-min))
           (while (not (eobp))
             (let* ((item (get-text-property (point) 'org-marker))
                    (headline (or (get-text-property (point) 'org-hd-marker) item)))
               (when (and (markerp headline) (eq (marker-buffer headline) buffer))
                 (push (org-mcp--make-agenda-line :buffer agenda :position (point)
                                                  :headline headline :item (or item headline))
                       lines)))
             (forward-line))))))))

(defun org-mcp--disable-agenda-line (line)
  "Make agenda commands refuse LINE, whose entry is gone."
  (set-marker (org-mcp--agenda-line-headline line) nil)
  (set-marker (org-mcp--agenda-line-item line) nil)
  (with-current-buffer (org-mcp--agenda-line-buffer line)
    (org-with-point-at (org-mcp--agenda-line-position line)
      (with-silent-modifications
        (remove-list-of-text-properties (point) (line-beginning-position 2) '(org-marker org-hd-marker))))))

(defun org-mcp--forget-agenda-undo (buffer)
  "Stop an agenda's undo from taking back a client's change to BUFFER."
  (when (boundp 'org-agenda-undo-list)
    (setq org-agenda-undo-list (seq-take-while (lambda (step) (not (memq buffer step))) org-agenda-undo-list)
          org-agenda-pending-undo-list nil)))

(defun org-mcp--erased-p (marker edits)
  "Return non-nil if the character at MARKER is removed by one of EDITS."
  (seq-some (pcase-lambda (`(,start ,end . ,_)) (and (<= start marker) (< marker end))) edits))

(defun org-mcp--destination (marker departures shifts)
  "Return where DEPARTURES take MARKER, in the current buffer with its SHIFTS.
That is (FILE POSITION), `deleted', or nil if its heading stays."
  (cl-loop for departure in departures
           for (start line-end end) = (mapcar (lambda (at) (org-mcp--shifted at shifts))
                                              (plist-get departure :from))
           when (and (<= start marker) (or (< marker end) (= marker end (1+ (buffer-size)))))
           return (pcase (plist-get departure :to)
                    ('nil 'deleted)
                    (`(,file (,new-start ,new-line-end ,new-end))
                     (list file (if (= marker start)
                                    new-start
                                  (max new-start (min (+ new-line-end (- marker line-end)) (1- new-end)))))))))

(defun org-mcp--plan-marker-moves (departures edits shifts)
  "Say what must become of Org's markers in the current buffer after EDITS.
DEPARTURES and SHIFTS are as for `org-mcp--destination'.  Return an
alist of markers and their destinations, which may be other markers,
and of agenda lines that are `deleted'."
  (let (moves)
    (dolist (line (org-mcp--agenda-lines (current-buffer)))
      (let* ((headline (org-mcp--agenda-line-headline line))
             (item (org-mcp--agenda-line-item line))
             (destination (org-mcp--destination headline departures shifts)))
        (cond ((or (eq destination 'deleted) (and (not destination) (org-mcp--erased-p headline edits)))
               (push (cons line 'deleted) moves))
              (destination
               (push (cons headline destination) moves)
               (push (cons item (or (org-mcp--destination item departures shifts) destination)) moves))
              ;; It would slip to the start of the next entry.
              ((org-mcp--erased-p item edits) (push (cons item headline) moves)))))
    (dolist (marker (org-mcp--clock-markers (current-buffer)) moves)
      (when-let* ((destination (org-mcp--destination marker departures shifts))
                  ((consp destination)))
        (push (cons marker destination) moves)))))

;;;; The user's point

(defun org-mcp--views ()
  "Return the current buffer, its indirect buffers, and their windows."
  (let ((base (current-buffer)))
    (mapcan (lambda (buffer)
              (and (eq (or (buffer-base-buffer buffer) buffer) base)
                   (cons buffer (get-buffer-window-list buffer nil t))))
            (buffer-list))))

(defun org-mcp--plan-point-moves (departures shifts)
  "Return the views whose point DEPARTURES take away, with its destination.
A view is one of `org-mcp--views'.
SHIFTS is as for `org-mcp--destination'."
  (cl-loop for view in (and departures (org-mcp--views))
           for point = (if (windowp view) (window-point view) (with-current-buffer view (point)))
           for destination = (org-mcp--destination point departures shifts)
           when destination collect (cons view destination)))

(defun org-mcp--move-point (view place)
  "Move the point of VIEW, a buffer or a window, to the marker PLACE, if any.
If VIEW was narrowed to the text that has left, widen it."
  (with-current-buffer (if (windowp view) (window-buffer view) view)
    (when (or (= (point-min) (point-max)) (and place (not (<= (point-min) place (point-max)))))
      (widen))
    (cond ((not place))
          ((windowp view) (set-window-point view (marker-position place)))
          (t (goto-char (marker-position place))))))

(provide 'org-mcp-markers)
;;; org-mcp-markers.el ends here

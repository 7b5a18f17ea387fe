;;; searching.el --- What Org's own searches and agendas find -*- lexical-binding: t; -*-

;;; Commentary:

;; These functions list the entries that Org finds, as lines of text that a
;; test can compare with a tool's reply.

;;; Code:

(require 'org)
(require 'org-agenda)

;; Real notes may have local variables, about which Emacs would ask.
(setq enable-local-variables nil)

;; Org pauses after each message about a malformed date, and large agendas
;; spend much of their time collecting garbage.
(advice-add 'sleep-for :override #'ignore)
(setq gc-cons-threshold 100000000)

(defun test-entry-name ()
  "Return the name of the current buffer, and the title of the entry at point."
  (format "%s: %s" (buffer-name) (string-trim (substring-no-properties (org-get-heading t t t t)))))

(defun test-map-agenda-lines (function)
  "Call FUNCTION on each line of this agenda that stands for an entry.
Its argument is the entry's name.  Return a vector of the results."
  (goto-char (point-min))
  (let (results)
    (while (not (eobp))
      (when-let* ((marker (org-get-at-bol 'org-marker)))
        (push (funcall function (org-with-point-at marker (test-entry-name))) results))
      (forward-line))
    (vconcat (nreverse results))))

(defun test-agenda (date span)
  "Return the day, kind and name of each entry in the agenda for SPAN at DATE."
  (org-agenda-list nil date span)
  (test-map-agenda-lines
   (lambda (name)
     (format "%s %s %s"
             (format-time-string "%F" (org-time-from-absolute (org-get-at-bol 'day)))
             (org-get-at-bol 'type)
             name))))

(defun test-stuck-projects (folder)
  "Return the name of each stuck project in the files of FOLDER."
  (setq org-agenda-files (list folder))
  (org-agenda-list-stuck-projects)
  (test-map-agenda-lines #'identity))

(defun test-matching-entries (folder matches)
  "Return the matching entries in FOLDER for each match string in MATCHES."
  (let ((buffers (mapcar #'find-file-noselect (directory-files folder t "\\.org\\'"))))
    (vconcat
     (mapcar (lambda (match)
               (vconcat (mapcan (lambda (buffer)
                                  (with-current-buffer buffer
                                    ;; Org would go on using the tag groups of the previous file.
                                    (setq org-tag-groups-alist-for-agenda nil)
                                    (org-map-entries #'test-entry-name match nil 'archive)))
                                buffers)))
             matches))))

;;; searching.el ends here

;;; org-mcp-tasks-support.el --- Comparing task tools with Org's commands -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; This file stops the clock, and provides the main check of the task tests:
;; a tool must leave the files exactly as Org's own command does.  The
;; command runs in a second buffer, as the command loop would run it.

;;; Code:

(require 'org-mcp-test-support)

(defconst org-mcp-test--now (encode-time '(0 30 14 5 3 2031 nil -1 nil))
  "The time in these tests: Wednesday, 5 March 2031, 14:30.")

(defun org-mcp-test--frozen (body)
  "Call BODY with `org-mcp-test--now' as the time, wherever Lisp asks for it."
  ;; Each entry names a function, and the positions of the arguments where nil means now.
  (let* ((timed '((format-time-string 1) (decode-time 0) (float-time 0) (time-convert 0)
                  (current-time-string 0) (time-less-p 0 1) (time-subtract 0 1) (time-add 0 1)))
         (old (mapcar (lambda (name) (cons name (symbol-function name)))
                      (cons 'current-time (mapcar #'car timed)))))
    (cl-progv '(comp-enable-subr-trampolines native-comp-enable-subr-trampolines) '(nil nil)
      (unwind-protect
          (progn
            (fset 'current-time (lambda () org-mcp-test--now))
            (pcase-dolist (`(,name . ,places) timed)
              (fset name (lambda (&rest arguments)
                           (dolist (place places)
                             (when (= place (length arguments))
                               (setq arguments (append arguments (list nil))))
                             (unless (nth place arguments)
                               (setf (nth place arguments) org-mcp-test--now)))
                           (apply (alist-get name old) arguments))))
            (funcall body))
        (pcase-dolist (`(,name . ,function) old)
          (fset name function))))))

(defun org-mcp-test--forget-clock ()
  "Stop Org's clock without touching any text."
  (mapc #'cancel-timer (org-mcp--clock-timers))
  (move-marker org-clock-marker nil)
  (move-marker org-clock-hd-marker nil))

(defmacro org-mcp-test--with-tasks (files &rest body)
  "Run BODY with FILES in an allowed folder, frozen time and Org's state fresh."
  (declare (indent 1) (debug t))
  `(org-mcp-test--with-files ,files
     (let ((org-directory org-mcp-test--dir)
           (org-id-method 'ts)
           (org-id-locations (make-hash-table :test #'equal))
           (org-id-files nil)
           (org-blocker-hook nil)
           (org-bookmark-names-plist nil)
           (org-clock-history nil)
           (org-clock-out-time nil)
           (inhibit-message t))
       (unwind-protect (org-mcp-test--frozen (lambda () ,@body))
         (org-mcp-test--forget-clock)))))

(defun org-mcp-test--uri (title &optional name)
  "Return the address of TITLE in the file NAME, or in n.org."
  (format "org-headline://%s#%s" (or name "n.org") title))

(defun org-mcp-test--ok (tool &rest arguments)
  "Call TOOL with ARGUMENTS, which must succeed, and return the reply."
  (let ((reply (apply #'org-mcp-test--call tool arguments)))
    (should-not (alist-get 'error reply))
    reply))

(defun org-mcp-test--snapshot ()
  "Return the name and text of each file in the test's folder."
  (mapcar (lambda (file) (cons (file-relative-name file org-mcp-test--dir) (org-mcp-test--read file)))
          (directory-files-recursively org-mcp-test--dir "")))

(defun org-mcp-test--buffers ()
  "Return the buffers of the files in the test's folder."
  (seq-filter (lambda (buffer) (string-prefix-p org-mcp-test--dir (or (buffer-file-name buffer) "")))
              (buffer-list)))

(defun org-mcp-test--reset (files)
  "Make FILES all that is in the test's folder, and kill their buffers."
  (org-mcp-test--forget-clock)
  (setq org-clock-out-time nil)
  (mapc #'kill-buffer (org-mcp-test--buffers))
  (mapc #'delete-file (directory-files-recursively org-mcp-test--dir ""))
  (pcase-dolist (`(,name . ,text) files)
    (org-mcp-test--write name text)))

(defun org-mcp-test--go (title &optional name)
  "Go to the headline TITLE in the file NAME, or in n.org; return point."
  (set-buffer (find-file-noselect (expand-file-name (or name "n.org") org-mcp-test--dir)))
  (goto-char (org-find-exact-headline-in-buffer title nil t)))

(defun org-mcp-test--end-command (&optional note)
  "Do what follows a command, typing NOTE if Org asks for one."
  (save-current-buffer
    (when (memq 'org-add-log-note (default-value 'post-command-hook))
      (org-add-log-note)
      (when (get-buffer "*Org Note*")
        (with-current-buffer "*Org Note*"
          (insert (or note ""))
          (org-store-log-note))))))

(defun org-mcp-test--compare (files calls command)
  "Check that FILES end up the same after COMMAND as after the tools.
CALLS, each (TOOL . ARGUMENTS), are tried with no buffers, and with
folded and narrowed ones."
  (org-mcp-test--reset files)
  (let ((before (org-mcp-test--snapshot)))
    (save-window-excursion
      (funcall command)
      (org-mcp-test--end-command))
    (dolist (buffer (org-mcp-test--buffers))
      (with-current-buffer buffer (save-buffer)))
    (let ((wanted (org-mcp-test--snapshot)))
      (should-not (equal wanted before))
      (dolist (folded '(nil t))
        (org-mcp-test--reset files)
        (dolist (file (and folded files))
          (with-current-buffer (find-file-noselect (expand-file-name (car file) org-mcp-test--dir))
            (org-overview)
            (narrow-to-region 1 (min 2 (point-max)))))
        (dolist (call calls)
          (let ((was (org-mcp-test--snapshot)))
            (apply #'org-mcp-test--ok (append call '(:dry_run t)))
            (should (equal (org-mcp-test--snapshot) was)))
          (apply #'org-mcp-test--ok call))
        (should (equal (org-mcp-test--snapshot) wanted))))))

(defmacro org-mcp-test--same-as-org (settings files calls &rest command)
  "Run `org-mcp-test--compare' under each of SETTINGS, a plist of variables.
FILES may be the text of n.org.  CALLS is evaluated, and COMMAND is a body."
  (declare (indent 3) (debug t))
  `(let* ((given ,files)
          (files (if (stringp given) (list (cons "n.org" given)) given)))
     (org-mcp-test--with-tasks nil
       (dolist (plist ,settings)
         (ert-info ((format "%S" (list plist ,calls)))
           (cl-progv (mapcar #'car (seq-partition plist 2)) (mapcar #'cadr (seq-partition plist 2))
             (org-mcp-test--compare files ,calls (lambda () ,@command))))))))

(provide 'org-mcp-tasks-support)
;;; org-mcp-tasks-support.el ends here

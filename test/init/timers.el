;;; timers.el --- Timers and hooks that save in the middle of a write -*- lexical-binding: t; -*-

;;; Commentary:

;; Packages that save automatically do so from timers, hooks and process
;; sentinels.  Each function here sets up one such habit.

;;; Code:

(require 'cl-lib)

(defvar test-saving-timer-on nil
  "Non-nil if the timer of `test-save-all-on-a-timer' should save.")

(defun test-save-all-on-a-timer ()
  "Keep saving every modified file while `test-saving-timer-on' is non-nil."
  (run-at-time 0 0.02 (lambda ()
                        (dolist (buffer (and test-saving-timer-on (buffer-list)))
                          (when (and (buffer-file-name buffer) (buffer-modified-p buffer))
                            (with-current-buffer buffer (save-buffer))))))
  ;; This hook waits, as org-roam's does for its database, which lets timers run.
  (add-hook 'before-save-hook (lambda () (accept-process-output nil 0.03))))

(defun test-save-a-on-a-timer ()
  "Visit a.org, and save it whenever it is modified."
  (find-file "~/notes/a.org")
  (run-at-time 0 0.01 (lambda ()
                        (with-current-buffer "a.org"
                          (let ((before-save-hook nil))
                            (when (buffer-modified-p) (save-buffer)))))))

(defvar test-waiting nil
  "Non-nil while a hook of `test-count-ticks' is waiting.")

(defvar test-waits 0
  "The number of times that a hook of `test-count-ticks' has waited.")

(defvar test-ticks 0
  "The number of times that the timer of `test-count-ticks' has run.")

(defvar test-ticks-inside 0
  "The number of times that the timer has run while a hook was waiting.")

(defun test-count-ticks ()
  "Start a fast timer, and make the hooks of a refile wait for a moment."
  (run-at-time 0 0.01 (lambda ()
                        (cl-incf test-ticks)
                        (when test-waiting (cl-incf test-ticks-inside))))
  (dolist (hook '(org-after-refile-insert-hook before-save-hook after-save-hook))
    (add-hook hook (lambda ()
                     (let ((test-waiting t))
                       (cl-incf test-waits)
                       (sleep-for 0.05)
                       (accept-process-output nil 0.05))))))

(defun test-save-notes ()
  "Save the buffers of a.org and b.org."
  (dolist (name '("a.org" "b.org"))
    (with-current-buffer name (save-buffer))))

(defun test-save-notes-from-a-sentinel ()
  "Call `test-save-notes' from the sentinel of a process, and wait for it."
  (let (ended)
    (make-process :name "sync" :command '("true")
                  :sentinel (lambda (&rest _) (setq ended t) (test-save-notes)))
    (while (not ended)
      (accept-process-output nil 0.01))))

(defvar test-seen-on-disk nil
  "The texts of both notes on disk after each save by `test-save-from-hook'.")

(defun test-save-from-hook (hook save)
  "Visit both notes, and make HOOK call SAVE and then record what is on disk."
  (find-file "~/notes/a.org")
  (find-file "~/notes/b.org")
  (let ((on-disk (lambda (file) (with-temp-buffer (insert-file-contents file) (buffer-string))))
        (inside nil))
    (add-hook hook (lambda ()
                     (unless inside
                       (setq inside t)
                       (unwind-protect (funcall save)
                         (setq inside nil))
                       (push (vconcat (mapcar on-disk '("~/notes/a.org" "~/notes/b.org")))
                             test-seen-on-disk))))))

;;; timers.el ends here

;;; org-mcp-tasks-session-test.el --- Task tools beside a user at work -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Org's commands keep state outside the text, such as the clock, the ID
;; table, hooks, bookmarks and an unfinished log note.  A dry run or a
;; failure must leave all of that alone, and a change may alter only what it
;; means to.

;;; Code:

(require 'bookmark)
(require 'org-mcp-tasks-support)

(defconst org-mcp-test--busy
  '(("n.org" . "* P [/]\n** TODO A\n:PROPERTIES:\n:ID: a\n:END:\n- [ ] box [/]\n** TODO B\n* Z\n")
    ("b.org" . "* Far\n"))
  "Two files for `org-mcp-test--writes'.")

(defconst org-mcp-test--writes
  '(("org-update-todo-state" :uri "org-id://a" :new_state "DONE" :note "Why")
    ("org-add-todo" :parent_uri "org-headline://n.org#P" :title "C" :tags ["x"] :position "start")
    ("org-edit-headline" :uri "org-headline://n.org#B" :add_tags ["x"] :ensure_id t)
    ("org-edit-body" :resourceUri "org-id://a" :oldBody "[ ]" :newBody "[X]")
    ("org-refile-headline" :uri "org-id://a" :target_parent_uri "org-headline://b.org#Far")
    ("org-archive-subtree" :uri "org-id://a")
    ("org-delete-subtree" :uri "org-id://a" :current_title "A")
    ("org-create-note" :file "new.org")
    ("org-capture" :template "t" :text "x")
    ("org-clock" :action "in" :uri "org-headline://b.org#Far")
    ("org-clock" :action "out")
    ("org-clock" :action "cancel"))
  "A call of each tool that runs a command of Org's.")

(defun org-mcp-test--session ()
  "Return all that a write which is not kept must leave as it is."
  (list (org-mcp-test--snapshot)
        (mapcar #'copy-marker (cl-list* org-clock-marker org-clock-hd-marker org-clock-history))
        org-clock-start-time org-clock-heading (copy-tree global-mode-string)
        (seq-count #'timerp timer-list) (and (memq org-clock-idle-timer timer-list) t)
        (hash-table-count org-id-locations) (gethash "a" org-id-locations)
        (with-current-buffer "n.org" (list (substring-no-properties (buffer-string)) (buffer-modified-p)))
        (seq-filter (lambda (buffer) (string-match-p "capture" (buffer-name buffer))) (buffer-list))))

(defmacro org-mcp-test--while-clocked (&rest body)
  "Run BODY with the user's clock running on A in `org-mcp-test--busy'."
  (declare (indent 0) (debug t))
  `(org-mcp-test--with-tasks org-mcp-test--busy
     (let ((org-capture-templates '(("t" "T" entry (file "b.org") "* %?" :clock-in t :clock-keep t))))
       (org-mcp-test--go "A")
       (org-clock-in)
       (save-buffer)
       ,@body)))

(ert-deftest org-mcp-tasks-dry-runs-and-failures-leave-the-session ()
  (dolist (call org-mcp-test--writes)
    (ert-info ((format "%S" call))
      (org-mcp-test--while-clocked
        (let ((before (prin1-to-string (org-mcp-test--session)))
              (ran nil))
          ;; The hooks that set a buffer up do run, because Org's commands need the user's Org mode.
          (let ((hooks (seq-remove (lambda (hook)
                                     (string-match-p "mode-hook\\|setup\\|font-lock\\|persist" (symbol-name hook)))
                                   (org-mcp--command-hooks))))
            (should (seq-every-p (lambda (hook) (memq hook hooks))
                                 '(org-after-todo-state-change-hook org-archive-hook org-clock-in-hook)))
            (cl-progv hooks
                (mapcar (lambda (hook) (list (lambda (&rest _) (push hook ran) (eq hook 'org-blocker-hook)))) hooks)
              (apply #'org-mcp-test--ok (append call '(:dry_run t)))))
          (should-not ran)
          (should (equal (prin1-to-string (org-mcp-test--session)) before))
          (let ((failed (org-mcp-test--call
                         "org-batch"
                         :calls (vector '(:tool "org-edit-body"
                                                :arguments (:resourceUri "org-headline://n.org#P"
                                                                         :oldBody "" :newBody "Shifts all below"))
                                        (list :tool (car call) :arguments (cdr call))
                                        '(:tool "org-archive-subtree" :arguments (:uri "org-id://none"))))))
            (should (equal (alist-get 'index (alist-get 'error failed)) 2)))
          (should (equal (prin1-to-string (org-mcp-test--session)) before)))))))

(ert-deftest org-mcp-tasks-writes-leave-the-user-alone-and-undo-in-one-step ()
  (dolist (call org-mcp-test--writes)
    (ert-info ((format "%S" call))
      (org-mcp-test--while-clocked
        (let ((org-bookmark-names-plist '(:last-refile "refile" :last-capture "capture"))
              (bookmark-alist nil)
              (kill-ring (list "mine"))
              (org-log-refile 'time)
              (text (buffer-string)))
          (org-mcp-test--go "Z")
          (org-add-log-setup 'note nil nil 'note)
          (unwind-protect
              (progn
                (apply #'org-mcp-test--ok call)
                (should (looking-at-p "\\* Z"))
                (should (equal (list kill-ring bookmark-alist) '(("mine") nil)))
                (should (equal (list org-log-note-purpose org-log-note-marker) (list 'note (point-marker))))
                (unless (equal (buffer-string) text)
                  (primitive-undo 1 (cdr buffer-undo-list))
                  (should (equal (buffer-string) text))))
            (setq org-log-setup nil)
            (remove-hook 'post-command-hook 'org-add-log-note)))))))

(ert-deftest org-mcp-tasks-refile-carries-the-clock-and-the-id ()
  (org-mcp-test--while-clocked
    (apply #'org-mcp-test--ok (assoc "org-refile-headline" org-mcp-test--writes))
    (should (equal (file-name-nondirectory (gethash "a" org-id-locations)) "b.org"))
    (org-clock-out)
    (with-current-buffer "b.org"
      (should (string-match-p "=>  0:00" (buffer-string))))))

(ert-deftest org-mcp-tasks-a-move-saves-its-destination-first ()
  (dolist (tool '("org-refile-headline" "org-archive-subtree"))
    (org-mcp-test--with-tasks org-mcp-test--busy
      (let* ((before (org-mcp-test--snapshot))
             (saved nil)
             ;; This hook runs in the order of the saves.
             (after-save-hook (list (lambda ()
                                      (push (equal (file-name-nondirectory buffer-file-name) "n.org") saved)
                                      (when (car saved) (error "Disk full"))))))
        (should (org-mcp-test--code (apply #'org-mcp-test--call (assoc tool org-mcp-test--writes))))
        (should (equal (reverse saved) '(nil t)))
        (should (equal (org-mcp-test--snapshot) before))))))

(ert-deftest org-mcp-tasks-a-clock-out-of-reach-is-neither-named-nor-stopped ()
  (org-mcp-test--while-clocked
    (let ((org-mcp-allowed-files (list (expand-file-name "b.org" org-mcp-test--dir))))
      (should (equal (org-mcp-test--ok "org-clock" :action "status") '((running . t) (clock))))
      (dolist (call (last org-mcp-test--writes 4))
        (let ((reply (apply #'org-mcp-test--call call)))
          (should (equal (org-mcp-test--code reply) "FILE_NOT_ALLOWED"))
          (should-not (string-search "n.org" (prin1-to-string reply)))))
      (should (org-clocking-p)))))

(ert-deftest org-mcp-tasks-taking-back-a-clock-in-stops-the-clock ()
  (org-mcp-test--with-tasks org-mcp-test--busy
    (let ((started (org-mcp-test--ok "org-clock" :action "in" :uri "org-id://a")))
      (org-mcp-test--ok "org-edit-body" :resourceUri "org-id://a" :oldBody "box" :newBody "bag")
      (should (org-clocking-p))
      (org-mcp-test--ok "org-undo" :change (alist-get 'change started))
      (should-not (or (org-clocking-p) (memq 'org-mode-line-string global-mode-string))))))

(ert-deftest org-mcp-tasks-an-archive-that-is-a-link-must-be-allowed ()
  (org-mcp-test--with-tasks '(("n.org" . "* A\n") (".private/other" . "kept\n"))
    (make-symbolic-link ".private/other" (expand-file-name "n.org_archive" org-mcp-test--dir))
    (should (equal (org-mcp-test--code (org-mcp-test--call "org-archive-subtree" :uri (org-mcp-test--uri "A")))
                   "FILE_NOT_ALLOWED"))))

(ert-deftest org-mcp-tasks-capture-finds-an-id-without-orgs-table ()
  (org-mcp-test--with-tasks org-mcp-test--busy
    (let ((org-capture-templates '(("t" "T" checkitem (id "a")))))
      (org-mcp-test--ok "org-capture" :template "t" :text "more")
      (should (string-search "- [ ] more\n** TODO B" (org-mcp-test--read "n.org"))))))

(ert-deftest org-mcp-tasks-keywords-follow-an-edit-of-their-line ()
  (org-mcp-test--with-tasks '(("n.org" . "* A\n* Setup\n#+todo: TODO | DONE\n#+startup: logdone\n"))
    (org-mcp-test--ok "org-edit-body" :resourceUri (org-mcp-test--uri "Setup")
                      :oldBody "DONE\n#+startup: logdone" :newBody "OVER")
    (org-mcp-test--ok "org-update-todo-state" :uri (org-mcp-test--uri "A") :new_state "OVER")
    (should (equal (org-mcp-test--read "n.org") "* OVER A\n* Setup\n#+todo: TODO | OVER\n"))))

(ert-deftest org-mcp-tasks-capture-tells-nothing-of-what-is-out-of-reach ()
  (dolist (hidden '(nil encrypted forbidden))
    (org-mcp-test--with-tasks '(("n.org" . "* Secret\n") ("b.org" . ""))
      (org-mcp-test--go "Secret")
      (org-clock-in)
      (when (eq hidden 'encrypted)
        (org-set-tags "crypt"))
      (save-buffer)
      (let ((org-capture-templates '(("t" "T" entry (file "b.org") "* %?\n(%a%l%c%x%f%F)(%k)(%K)")))
            (kill-ring (list "Secret"))
            (org-mcp-allowed-files (if (eq hidden 'forbidden)
                                       (list (expand-file-name "b.org" org-mcp-test--dir))
                                     org-mcp-allowed-files)))
        (org-mcp-test--ok "org-capture" :template "t" :text "x")
        (should (string-prefix-p (if hidden "* x\n()()()\n" "* x\n()(Secret)([[")
                                 (org-mcp-test--read "b.org")))
        (should (org-clocking-p))))))

(ert-deftest org-mcp-tasks-a-weekday-that-has-been-is-the-latest-one ()
  (pcase-dolist (`(,name . ,day) '(("mon" . "2031-03-03") ("Wednesday" . "2031-03-05")
                                   ("thu" . "2031-02-27") ("-wed" . "2031-02-26")))
    (org-mcp-test--with-tasks '(("n.org" . "#+startup: logdone\n* TODO A\n"))
      (let ((uri (org-mcp-test--uri "A"))
            (at (lambda (hour) (format "%s %d:00" name hour))))
        (org-mcp-test--ok "org-clock" :action "log" :uri uri :start (funcall at 8) :end (funcall at 9))
        (org-mcp-test--ok "org-clock" :action "in" :uri uri :start (funcall at 10))
        (org-mcp-test--ok "org-clock" :action "out" :end (funcall at 11))
        (org-mcp-test--ok "org-update-todo-state" :uri uri :new_state "DONE" :at name)
        (should (equal (length (split-string (org-mcp-test--read "n.org") day)) 6))
        (should (equal (alist-get 'total_minutes
                                  (org-mcp-test--ok "org-clock" :action "report" :start name :end name))
                       120))))))

(ert-deftest org-mcp-tasks-settings-are-read-again-only-if-they-have-changed ()
  (org-mcp-test--with-tasks '(("n.org" . "* A\n* B\n"))
    (cl-letf* ((readings 0)
               (read (symbol-function 'org-set-regexps-and-options))
               ((symbol-function 'org-set-regexps-and-options)
                (lambda (&rest options) (cl-incf readings) (apply read options)))
               (change (lambda (state)
                         (org-mcp-test--ok "org-update-todo-state" :uri (org-mcp-test--uri "A") :new_state state)))
               (write (lambda (line) (org-with-point-at (point-max) (insert line)))))
      (mapc change '("TODO" "DONE" "TODO"))
      (should (equal readings 1))
      (dolist (unseen '(nil t))
        (let* ((state (if unseen "UNSEEN" "SEEN"))
               (org-after-todo-state-change-hook
                (list (lambda ()
                        (let ((inhibit-modification-hooks unseen))
                          (funcall write (format "#+todo: %s TODO | DONE\n" state)))
                        (funcall write "Text\n")))))
          (funcall change "DONE")
          (setq org-after-todo-state-change-hook nil)
          (funcall change state))))))

(ert-deftest org-mcp-tasks-a-date-is-cleared-as-a-later-org-asks ()
  (org-mcp-test--with-tasks '(("n.org" . "* A\nSCHEDULED: <2031-03-01 Sat>\nNot SCHEDULED: <2031-03-02 Sun>\n"))
    ;; From version 10, Org passes a second argument.
    (cl-letf (((symbol-function 'org-schedule)
               (lambda (&rest _)
                 (funcall (symbol-function 'org-remove-timestamp-with-keyword) org-scheduled-string 'planning))))
      (org-mcp-test--ok "org-set-planning" :uri (org-mcp-test--uri "A") :clear_scheduled t))
    (should (equal (org-mcp-test--read "n.org") "* A\nNot SCHEDULED: <2031-03-02 Sun>\n"))))

(ert-deftest org-mcp-tasks-at-counts-where-a-later-org-reads-the-time-itself ()
  (org-mcp-test--with-tasks '(("n.org" . "* TODO A\nSCHEDULED: <2031-03-01 Sat 08:00 .+3h>\n"))
    ;; From version 10, Org shifts such a stamp to now without `org-timestamp-to-now'.
    (cl-letf (((symbol-function 'org-auto-repeat-maybe)
               (lambda (&rest _)
                 (re-search-forward org-ts-regexp)
                 (let ((late (time-subtract (current-time) (org-time-string-to-time (match-string 0)))))
                   (backward-char 2)
                   (org-timestamp-change (floor (float-time late) 60) 'minute)
                   (org-timestamp-change 3 'hour)))))
      (org-mcp-test--ok "org-update-todo-state" :uri (org-mcp-test--uri "A") :new_state "DONE" :at "-2d 18:00"))
    (should (string-search "<2031-03-03 Mon 21:00 .+3h>" (org-mcp-test--read "n.org")))))

(provide 'org-mcp-tasks-session-test)
;;; org-mcp-tasks-session-test.el ends here

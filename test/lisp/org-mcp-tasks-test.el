;;; org-mcp-tasks-test.el --- Task tools against Org's own commands -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; These tests compare each tool that changes a headline with the plain Org
;; command, under each setting that changes what the command does.

;;; Code:

(require 'org-mcp-tasks-support)

(defconst org-mcp-test--logging
  '(()
    (org-log-done time org-log-into-drawer t org-log-reschedule time org-log-redeadline note
                  org-log-refile time)
    (org-log-done note org-log-repeat note org-log-reschedule note org-log-refile note
                  org-adapt-indentation t org-log-states-order-reversed nil org-tags-column 0)
    (org-todo-keywords ((sequence "TODO(t!)" "WAIT(w@/!)" "|" "DONE(d!)")) org-log-repeat nil
                       org-log-into-drawer "NOTES" org-todo-state-tags-triggers ((done ("over" . t)))))
  "Ways in which people have Org keep records.")

(defconst org-mcp-test--project
  "#+title: Yard\n* Garden [0/2] :home:\n** TODO Gate :tools:\nSCHEDULED: <2031-03-01 Sat>\nOil it.\n\n*** Bolt\n** TODO Fence\n* Shed\n** Roof\n** Door\n"
  "A small project with a cookie, tags, a date and a child.")

;;;; States

(ert-deftest org-mcp-tasks-state-is-org-todo ()
  (dolist (state '("DONE" ""))
    (org-mcp-test--same-as-org org-mcp-test--logging org-mcp-test--project
        `(("org-update-todo-state" :uri ,(org-mcp-test--uri "Gate") :new_state ,state))
      (org-mcp-test--go "Gate")
      (org-todo state))))

(ert-deftest org-mcp-tasks-state-takes-the-note-that-org-asks-for ()
  (org-mcp-test--same-as-org '(() (org-log-into-drawer t))
      "#+todo: TODO WAIT(w@/!) | DONE\n* TODO A\nText\n* B\n"
      `(("org-update-todo-state" :uri ,(org-mcp-test--uri "A") :new_state "WAIT" :note "100% %s\n* sure")
        ("org-update-todo-state" :uri ,(org-mcp-test--uri "A") :new_state "TODO"))
    (org-mcp-test--go "A")
    (org-todo "WAIT")
    (org-mcp-test--end-command "100% %s\n* sure")
    (org-todo "TODO")))

(ert-deftest org-mcp-tasks-repeaters-are-orgs ()
  (dolist (planning '("SCHEDULED: <2031-02-01 Sat +1w>"
                      "DEADLINE: <2031-02-01 Sat 10:00 ++1w -2d>"
                      "SCHEDULED: <2030-01-02 Wed 09:00 ++2d>"
                      "SCHEDULED: <2031-02-01 Sat .+2d/4d>\n:PROPERTIES:\n:STYLE: habit\n:END:"))
    (org-mcp-test--same-as-org org-mcp-test--logging (concat "* P [/]\n** TODO A\n" planning "\n")
        `(("org-update-todo-state" :uri ,(org-mcp-test--uri "A") :new_state "DONE"))
      (org-mcp-test--go "A")
      (cl-letf (((symbol-function 'y-or-n-p) #'always))
        (org-todo "DONE")))))

(ert-deftest org-mcp-tasks-at-is-org-todo-at-that-time ()
  (dolist (planning '("" "SCHEDULED: <2031-02-01 Sat .+2d>\n" "SCHEDULED: <2031-02-01 Sat 08:00 .+3h>\n"))
    (org-mcp-test--same-as-org (seq-take org-mcp-test--logging 2) (concat "* TODO A\n" planning)
        `(("org-update-todo-state" :uri ,(org-mcp-test--uri "A") :new_state "DONE" :at "-2d 18:00"))
      (let ((org-mcp-test--now (encode-time '(0 0 18 3 3 2031 nil -1 nil))))
        (org-mcp-test--go "A")
        (org-todo "DONE")))))

(ert-deftest org-mcp-tasks-state-runs-hooks-and-stops-the-clock ()
  (org-mcp-test--same-as-org
      `((org-after-todo-statistics-hook (,(lambda (_ left) (when (zerop left) (org-todo "DONE"))))
                                        org-log-done time))
      "* TODO P [/]\n** TODO A\n"
      `(("org-clock" :action "in" :uri ,(org-mcp-test--uri "A") :start "13:00")
        ("org-update-todo-state" :uri ,(org-mcp-test--uri "A") :new_state "DONE"))
    (org-mcp-test--go "A")
    (org-clock-in nil (time-subtract nil 5400))
    (org-todo "DONE")))

;;;; Planning

(ert-deftest org-mcp-tasks-planning-is-org-schedule ()
  (dolist (date '("2031-04-01 10:00-11:30" "+3d" "++1w" "fri"))
    (org-mcp-test--same-as-org (seq-take org-mcp-test--logging 3)
        "* TODO A\nDEADLINE: <2031-03-20 Thu +1m -3d> SCHEDULED: <2031-03-10 Mon .+2d/4d>\nText\n"
        `(("org-set-planning" :uri ,(org-mcp-test--uri "A") :scheduled ,date :deadline ,date))
      (org-mcp-test--go "A")
      (org-schedule nil date)
      (org-mcp-test--end-command)
      (org-deadline nil date))))

(ert-deftest org-mcp-tasks-clearing-is-org-schedule-with-a-prefix ()
  (org-mcp-test--same-as-org org-mcp-test--logging org-mcp-test--project
      `(("org-set-planning" :uri ,(org-mcp-test--uri "Gate") :clear_scheduled t :deadline "2031-05-01"))
    (org-mcp-test--go "Gate")
    (org-schedule '(4))
    (org-mcp-test--end-command)
    (org-deadline nil "2031-05-01")))

;;;; Headlines

(ert-deftest org-mcp-tasks-edit-is-orgs-commands ()
  (org-mcp-test--same-as-org '(() (org-adapt-indentation t org-tags-column 40)
                               (org-tags-sort-function string< org-property-format "%s %s"))
      org-mcp-test--project
      `(("org-edit-headline" :uri ,(org-mcp-test--uri "Gate") :new_title "Big \\1 gate" :priority "B"
         :add_tags ["zinc" "@out"] :remove_tags ["tools"] :properties (:Effort "0:30") :ensure_id t))
    (org-mcp-test--go "Gate")
    (org-edit-headline "Big \\1 gate")
    (org-priority ?B)
    (org-set-tags '("zinc" "@out"))
    (org-set-property "Effort" "0:30")
    (org-id-get-create)))

(ert-deftest org-mcp-tasks-add-is-org-insert-todo-heading ()
  (dolist (text '("* P [/]\n** TODO A\n** TODO B\ntext\n* Q\n"
                  "* P [/]\n\n** TODO A\n\n** TODO B\ntext\n"))
    (org-mcp-test--same-as-org
        `(() (org-adapt-indentation t org-id-prefix "x")
          (org-todo-keywords ((sequence "TODO(t!)" "DONE")) org-treat-insert-todo-heading-as-state-change t)
          (org-insert-heading-hook (,(lambda () (org-entry-put nil "CREATED" "today")))))
        text
        `(("org-add-todo" :parent_uri ,(org-mcp-test--uri "P") :title "C" :todo_state "TODO"
           :priority "A" :tags ["x"] :scheduled "fri" :properties (:Size 3)))
      (org-mcp-test--go "B")
      (org-insert-todo-heading-respect-content)
      (org-mcp-test--end-command)
      (org-edit-headline "C")
      (org-priority ?A)
      (org-set-tags '("x"))
      (org-schedule nil "fri")
      (org-set-property "Size" "3")
      (org-id-get-create))))

(ert-deftest org-mcp-tasks-new-note-has-the-id-that-org-gives-a-file ()
  (org-mcp-test--same-as-org '(() (org-id-prefix "roam")) nil
      '(("org-create-note" :file "new.org" :title "Tides" :tags ["sea"] :content "* Spring\n"))
    (set-buffer (find-file-noselect (expand-file-name "new.org" org-mcp-test--dir)))
    (save-excursion (insert "#+title: Tides\n#+filetags: :sea:\n* Spring\n"))
    (org-id-get-create)))

;;;; Moving

(ert-deftest org-mcp-tasks-refile-is-org-refile ()
  (pcase-dolist (`(,name ,parent) '(("n.org" "Shed") ("n.org" "Garden") ("b.org" "Deep") ("b.org" nil)))
    (org-mcp-test--same-as-org
        (if (equal parent "Garden")
            (list (nth 1 org-mcp-test--logging))
          (cons '(org-reverse-note-order t) (seq-take org-mcp-test--logging 3)))
        `(("n.org" . ,org-mcp-test--project) ("b.org" . "Top\n* Far\n** Deep\n*** Old\n* Last\n"))
        `(("org-refile-headline" :uri ,(org-mcp-test--uri "Gate")
           :target_parent_uri ,(org-mcp-test--uri (or parent "") name)))
      (let ((target (and parent (org-mcp-test--go parent name))))
        (org-mcp-test--go "Gate")
        (org-refile nil nil (list "" (expand-file-name name org-mcp-test--dir) nil target))))))

(ert-deftest org-mcp-tasks-archive-is-org-archive-subtree ()
  (dolist (files `((("n.org" . ,org-mcp-test--project))
                   (("n.org" . ,(concat "#+archive: old.org::** Done\n" org-mcp-test--project))
                    ("old.org" . "* Year\n** Done\n*** Earlier\n** Other\n"))))
    (org-mcp-test--same-as-org
        (append '(() (org-archive-reversed-order t org-archive-mark-done t
                                                 org-archive-subtree-add-inherited-tags t))
                (and (not (cdr files))
                     '((org-archive-location "::* Archived") (org-archive-location "all.org::datetree/"))))
        files
        `(("org-archive-subtree" :uri ,(org-mcp-test--uri "Gate")))
      (org-mcp-test--go "Gate")
      (org-archive-subtree))))

(ert-deftest org-mcp-tasks-delete-is-org-cut-subtree ()
  (dolist (title '("Gate" "Shed"))
    (org-mcp-test--same-as-org '(() (org-log-refile time org-adapt-indentation t))
        (concat org-mcp-test--project "# Local Variables:\n# fill-column: 60\n# End:\n")
        `(("org-delete-subtree" :uri ,(org-mcp-test--uri title) :current_title ,title))
      (org-mcp-test--go title)
      (org-cut-subtree))))

;;;; Configuration

(ert-deftest org-mcp-tasks-config-is-what-org-reads ()
  (dolist (text '("" "#+todo: A(a!) B | C(c@) D\n#+typ_todo: Ann Bo GONE\n#+tags: { @a(a) @b } x\n"))
    (org-mcp-test--with-tasks `(("n.org" . ,text))
      (let* ((org-todo-keywords '((sequence "TODO(t)" "NEXT" "DONE") (type "BUG" "|" "FIXED")))
             (org-tag-alist '(("work" . ?w)))
             (states (alist-get 'semantics (org-mcp-test--ok "org-get-todo-config" :file "n.org")))
             (tags (alist-get 'org-tag-alist (org-mcp-test--ok "org-get-tag-config" :file "n.org")))
             (name (lambda (state) (alist-get 'state state))))
        (with-current-buffer (find-file-noselect (expand-file-name "n.org" org-mcp-test--dir))
          (should (equal (mapcar name states) org-todo-keywords-1))
          (should (equal (mapcar name (seq-filter (lambda (state) (alist-get 'isFinal state)) states))
                         org-done-keywords))
          (should (equal (read tags) org-current-tag-alist)))))))

;;;; Capture

(ert-deftest org-mcp-tasks-capture-is-org-capture ()
  (dolist (template '((entry (file "n.org") "* TODO %?\n%U")
                      (entry (file "new.org") "* %? %t" :prepend t)
                      (entry (file+headline "n.org" "Garden") "* TODO %?\n%T" :empty-lines 1)
                      (entry (file+headline "n.org" "Missing") "* %?" :prepend t)
                      (entry (file+olp "n.org" "Shed" "Roof") "* %?\n%(upcase \"x\") %<%Y>" :clock-in t)
                      (entry (file+olp+datetree "n.org") "* %?")
                      (entry (file+olp+datetree "n.org" "Shed") "* %?" :tree-type week)
                      (item (file+headline "n.org" "List") "%?")
                      (checkitem (file+headline "n.org" "List") nil :prepend t)
                      (table-line (file+headline "n.org" "Shed") "| %? | %u |")
                      (plain (file+headline "n.org" "Gate") "Said: %?")))
    (org-mcp-test--same-as-org
        (mapcar (lambda (more) `(org-capture-templates (("t" "Test" ,@template)) ,@more))
                '(() (org-adapt-indentation t)))
        (concat org-mcp-test--project "* List [/]\n- [X] one\n")
        '(("org-capture" :template "t" :text "Call 100%"))
      (with-temp-buffer (org-capture nil "t") (insert "Call 100%") (org-capture-finalize)))))

(ert-deftest org-mcp-tasks-capture-fields-are-orgs-prompts ()
  (org-mcp-test--same-as-org
      '((org-capture-templates
         (("t" "Test" entry (file+olp+datetree "n.org")
           "* %^{Who} %^g\nDEADLINE: %^{Due}t\n%^{Size}p%^{Mood|calm|wild} %\\1 %u" :immediate-finish t))))
      ""
      '(("org-capture" :template "t" :date "2031-01-02"
         :fields (:who "Ann" :Tags ["a" "b"] :Due "fri 10:00" :Size "XL")))
    (cl-letf* ((org-overriding-default-time (encode-time '(0 30 14 2 1 2031 nil -1 nil)))
               (org-read-date-popup-calendar nil)
               (answers (list "Ann" "XL" "calm"))
               ((symbol-function 'completing-read) (lambda (&rest _) (pop answers)))
               ((symbol-function 'completing-read-multiple) (lambda (&rest _) '("a" "b")))
               ((symbol-function 'read-string) (lambda (&rest _) "fri 10:00")))
      (with-temp-buffer (org-capture nil "t")))))

;;;; The clock

(defconst org-mcp-test--clocking
  '(() (org-clock-into-drawer nil org-adapt-indentation t)
    (org-clock-into-drawer 2 org-log-states-order-reversed nil org-log-note-clock-out t)
    (org-clock-into-drawer "TIME" org-adapt-indentation t))
  "Where people have Org put clock lines.")

(defconst org-mcp-test--clocked
  '(("n.org" . "* TODO A\nCLOCK: [2031-03-01 Sat 09:00]--[2031-03-01 Sat 10:00] =>  1:00\nText\n")
    ("b.org" . "* TODO B\nSCHEDULED: <2031-03-05 Wed>\n- item\n"))
  "A task that has been clocked, and one that has not.")

(ert-deftest org-mcp-tasks-clock-is-orgs ()
  (dolist (last '("out" "cancel"))
    (org-mcp-test--same-as-org
        (cons '(org-todo-keywords ((sequence "TODO" "BUSY(b!)" "DONE")) org-clock-in-switch-to-state "BUSY")
              org-mcp-test--clocking)
        org-mcp-test--clocked
        `(("org-clock" :action "in" :uri ,(org-mcp-test--uri "A") :start "2031-03-05 13:00")
          ("org-clock" :action "in" :uri ,(org-mcp-test--uri "B" "b.org"))
          ("org-clock" :action ,last ,@(and (equal last "out") '(:end "15:00"))))
      (org-mcp-test--go "A")
      (org-clock-in nil (time-subtract nil 5400))
      (org-mcp-test--end-command)
      (org-mcp-test--go "B" "b.org")
      (org-clock-in)
      (org-mcp-test--end-command)
      (if (equal last "out") (org-clock-out nil nil (time-add nil 1800)) (org-clock-cancel)))))

(ert-deftest org-mcp-tasks-clock-log-is-clocking-in-and-out ()
  (pcase-dolist (`(,title ,name) '(("A" "n.org") ("B" "b.org")))
    (org-mcp-test--same-as-org org-mcp-test--clocking org-mcp-test--clocked
        `(("org-clock" :action "log" :uri ,(org-mcp-test--uri title name) :start "-1d 14:30" :end "now"))
      (org-mcp-test--go title name)
      (org-clock-in nil (time-subtract nil 86400))
      (org-clock-out))))

(ert-deftest org-mcp-tasks-report-is-org-clock-sum ()
  (random "clocks")
  (let ((text (mapconcat
               (lambda (number)
                 (let ((start (time-subtract org-mcp-test--now (* 60 (random 20000))))
                       (stamp (lambda (time) (format-time-string "[%F %a %R]" time))))
                   (concat (and (zerop (% number 3))
                                (format "%s H%d\n" (make-string (if (zerop number) 1 (1+ (random 3))) ?*) number))
                           (format "CLOCK: %s--%s =>  0:01\n" (funcall stamp start)
                                   (funcall stamp (time-add start (* 60 (- (random 2000) 100))))))))
               (number-sequence 0 89) "")))
    (org-mcp-test--with-tasks `(("n.org" . ,(concat text "CLOCK: [2031-03-05 Wed 09:00]\n")))
      (pcase-dolist (`(,start ,end ,from ,to)
                     '((nil nil nil nil)
                       ("2031-02-25" "2031-02-28" "[2031-02-25 Tue]" "[2031-03-01 Sat]")
                       ("-2d 10:15" "today" "[2031-03-03 Mon 10:15]" "[2031-03-06 Thu]")))
        (org-mcp-test--go "H0")
        (org-clock-sum from to)
        (should (> org-clock-file-total-minutes 0))
        (dolist (grouping '("file" "tag" "headline" "day"))
          (let ((report (org-mcp-test--ok "org-clock" :action "report" :start start :end end :group_by grouping)))
            (should (= (alist-get 'total_minutes report) org-clock-file-total-minutes))
            (should (= (apply #'+ (mapcar (lambda (group) (alist-get 'minutes group)) (alist-get 'groups report)))
                       org-clock-file-total-minutes))))
        (let ((compared
               (org-map-entries
                (lambda ()
                  (should (= (alist-get 'total_minutes
                                        (org-mcp-test--ok "org-clock" :action "report" :start start :end end
                                                          :uri (org-mcp-test--uri (org-get-heading))))
                             (or (get-text-property (point) :org-clock-minutes) 0)))))))
          (should (= (length compared) 30)))))))

(provide 'org-mcp-tasks-test)
;;; org-mcp-tasks-test.el ends here

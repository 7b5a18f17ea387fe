;;; org-mcp-capture.el --- Filling the user's capture templates -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; `org-capture' runs as usual, with its prompts answered from the call.
;; Org expands a template in several passes, each of which would expand
;; what the one before inserted.  So it is given a token for each of the
;; caller's texts, and they go in when it has finished.

;;; Code:

(require 'org-mcp-clock)

;;;; Templates

(defun org-mcp--capture-templates ()
  "Return the user's templates, each with all five of its leading elements."
  (mapcar (lambda (template)
            (append template (make-list (max 0 (- 5 (length template))) nil)))
          (seq-filter #'cddr (org-capture-upgrade-templates org-capture-templates))))

(defun org-mcp--describe-template (template)
  "Return a plist of what can be told of TEMPLATE without calling its functions."
  (pcase-let ((`(,key ,description ,type (,kind ,file) ,text . ,options) template))
    (list :key key :description description :type (or type 'entry) :target kind
          :file (and (string-prefix-p "file" (format "%s" kind))
                     (not (functionp file))
                     (let ((file-name-handler-alist nil))
                       (ignore-errors (org-mcp--module-name (expand-file-name (org-capture-expand-file file))))))
          :text (pcase text
                  (`(file ,name) (org-file-contents (expand-file-name name org-directory)))
                  (`(function ,_) nil)
                  (_ (or (org-string-nw-p text) "%?")))
          :time-prompt (and (plist-get options :time-prompt) t))))

(defun org-mcp--list-templates ()
  "Return a description of each of the user's capture templates."
  (vconcat (mapcar #'org-mcp--describe-template (org-mcp--capture-templates))))

;;;; Tokens

(defvar org-mcp--texts nil
  "During a capture, the texts that tokens stand for, in order.")

(defconst org-mcp--token-regexp "\ufdd0\\([0-9]+\\)\ufdd1"
  "A token.  Its ends are code points that Unicode keeps out of text.")

(defun org-mcp--token (text)
  "Return a token that stands for TEXT, or TEXT if it is empty."
  (if (string-empty-p text)
      text
    (setq org-mcp--texts (append org-mcp--texts (list text)))
    (format "\ufdd0%d\ufdd1" (1- (length org-mcp--texts)))))

(defun org-mcp--with-texts (form)
  "Return FORM with its texts for the tokens in all of its strings."
  (cond ((stringp form)
         (replace-regexp-in-string
          org-mcp--token-regexp
          (lambda (token) (nth (string-to-number (substring token 1)) org-mcp--texts))
          form t t))
        ((consp form) (cons (org-mcp--with-texts (car form)) (org-mcp--with-texts (cdr form))))
        (t form)))

(defun org-mcp--insert-captured (text lead)
  "Insert TEXT at point in a template, each further line after LEAD.
In a headline, those lines go below its planning and properties."
  (let* ((break (string-search "\n" text))
         (rest (and break (substring text (1+ break)))))
    (if (not (and rest (org-match-line org-outline-regexp)))
        (insert (string-replace "\n" (concat "\n" lead) text))
      (insert (substring text 0 break))
      (save-excursion
        (forward-line)
        (when (looking-at-p org-planning-line-re) (forward-line))
        (when (looking-at org-property-drawer-re) (goto-char (match-end 0)) (forward-line))
        (insert (org-mcp--token rest) "\n")))))

(defun org-mcp--put-texts (skeleton typed)
  "Return SKELETON with its texts for its tokens.
TYPED is the token of what the user would have typed, or nil.  Other
texts repeat the start of their line on each of theirs, as %i does.
In a list item, any text stays within that item."
  (with-temp-buffer
    (insert skeleton)
    (goto-char (point-min))
    (while (re-search-forward org-mcp--token-regexp nil t)
      (let* ((text (nth (string-to-number (match-string 1)) org-mcp--texts))
             (token (delete-and-extract-region (match-beginning 0) (match-end 0))))
        (org-mcp--insert-captured
         text (cond ((org-match-line (org-item-re)) (make-string (length (match-string 0)) ?\s))
                    ((equal token typed) "")
                    (t (buffer-substring (line-beginning-position) (point)))))))
    (buffer-string)))

;;;; Prompts

(cl-defstruct (org-mcp--answers (:constructor org-mcp--make-answers) (:copier nil))
  "The FIELDS and DATE of a call, the names ASKED for, and those MISSING.
Each field is a plist of its :name and :value, and of that value as a
:date and as :tags if it is one.  TAGGED says that tags were asked for."
  fields date asked missing tagged)

(defun org-mcp--answer (answers prompt kind fallback)
  "Return the KIND of value, a field's key, that ANSWERS have for PROMPT.
Without one, return FALLBACK, and if that is nil note what is missing."
  (let* ((name (string-trim prompt nil "[ :]+"))
         (field (seq-find (lambda (field) (equal (downcase (plist-get field :name)) (downcase name)))
                          (org-mcp--answers-fields answers))))
    (cl-pushnew name (org-mcp--answers-asked answers) :test #'equal)
    (cond ((not field)
           (or fallback (ignore (cl-pushnew name (org-mcp--answers-missing answers) :test #'equal))))
          ((plist-get field kind))
          (t (org-mcp--fail "INVALID_ARGUMENT"
                            (format "The field %s must be %s" name
                                    (if (eq kind :date)
                                        "a date without a repeater, such as 2031-03-04 10:00 or +3d"
                                      "tags, such as work:urgent")))))))

(defun org-mcp--answering (answers body)
  "Call BODY with each question of a capture answered from ANSWERS."
  (let ((text (lambda (prompt default)
                (org-mcp--token (or (org-mcp--answer answers prompt :value default) ""))))
        (minibuffer-default-prompt-format " [%s]")
        (text-quoting-style 'grave))
    (org-mcp--overriding
        ((org-completing-read
          (lambda (_read prompt &optional _choices _predicate _match _initial _history default &rest _)
            (funcall text (string-remove-suffix (format " [%s]: " default) prompt) default)))
         (org-read-property-value
          (lambda (_read property &optional _where default &rest _) (funcall text property default)))
         (org-global-tags-completion-table #'ignore)
         (completing-read-multiple
          (lambda (_read prompt &rest _)
            (setf (org-mcp--answers-tagged answers) t)
            (split-string (or (org-mcp--answer answers prompt :tags nil) ""))))
         (org-read-date
          (lambda (read &optional with-time to-time from prompt &rest more)
            (apply read with-time to-time
                   (or from
                       (org-mcp--date-input
                        (or (org-mcp--answer answers
                                             (if (member prompt '(nil "Date for tree entry:")) "date" prompt)
                                             :date (org-mcp--answers-date answers))
                            "+0")))
                   prompt more)))
         ;; What the user's %(...) makes of the caller's text is text too.
         (org-eval
          (lambda (_eval form &rest _)
            (let* ((real (org-mcp--with-texts form))
                   (value (eval real)))
              (if (and (stringp value) (not (equal real form))) (org-mcp--token value) value))))
         (org-get-x-clipboard #'ignore))
      (funcall body))))

(defun org-mcp--check-answers (answers)
  "Fail if ANSWERS lacked a field, or have one that was not asked for."
  (let* ((asked (reverse (org-mcp--answers-asked answers)))
         (unused (seq-remove (lambda (field) (member-ignore-case (plist-get field :name) asked))
                             (org-mcp--answers-fields answers))))
    (when-let* ((missing (reverse (org-mcp--answers-missing answers))))
      (apply #'org-mcp--fail "NEEDS_INPUT"
             (concat "The template needs these in `fields`: " (string-join missing ", "))
             missing))
    (when unused
      (apply #'org-mcp--fail "INVALID_ARGUMENT"
             (concat "The template has no field " (plist-get (car unused) :name))
             asked))))

;;;; Capturing

(defun org-mcp--fill-template (fill text answers)
  "Expand the current template with FILL, Org's function, for TEXT and ANSWERS.
Return the :skeleton that has tokens, and the :filled template."
  (let* ((template (org-capture-get :template))
         (token (org-mcp--token text))
         (cursor (string-search "%?" template))
         ;; The user's kills are out of sight, and Org fails on %c if there is none.
         (kill-ring (and (string-search "%c" template) (list "")))
         (kill-ring-yank-pointer kill-ring)
         (skeleton (funcall fill template (if cursor "" token)))
         (typed (string-search "%?" skeleton)))
    (org-mcp--check-answers answers)
    (when typed
      (setq skeleton (concat (substring skeleton 0 typed) token (substring skeleton (+ typed 2)))))
    (unless (or typed (string-empty-p text) (string-match-p "%\\^?[iCL]" template))
      (apply #'org-mcp--fail "INVALID_ARGUMENT" "The template has no %? or %i to take `text`"
             (org-mcp--answers-asked answers)))
    (list :skeleton skeleton :filled (org-mcp--put-texts skeleton (and typed token)))))

(defun org-mcp--capture-entry (key)
  "Return the template with KEY, set to finish at once and leave no trace."
  (let* ((templates (org-mcp--capture-templates))
         (template (or (assoc key templates)
                       (apply #'org-mcp--fail "INVALID_ARGUMENT"
                              (if templates
                                  (concat "There is no capture template " key)
                                "The user has no org-capture-templates")
                              (mapcar (lambda (other) (format "%s (%s)" (car other) (cadr other)))
                                      templates)))))
    (append (seq-take template 5)
            '(:immediate-finish t :no-save t :kill-buffer nil :jump-to-captured nil)
            (and (org-mcp--dry-run-p)
                 '(:hook nil :prepare-finalize nil :before-finalize nil :after-finalize nil))
            (nthcdr 5 template))))

(defun org-mcp--uses-clock-p (entry)
  "Return non-nil if the template ENTRY captures to the running clock, or stops it."
  (and (or (eq (car-safe (nth 3 entry)) 'clock) (plist-get (nthcdr 5 entry) :clock-in)) t))

(defun org-mcp--capture-target (key input)
  "Return the :file or the :id that the template KEY captures to, given INPUT.
The value also says whether it :uses-clock."
  (pcase-let* ((entry (org-mcp--capture-entry key))
               (`(,kind ,target) (and (consp (nth 3 entry)) (nth 3 entry)))
               (org-overriding-default-time (org-mcp--time (plist-get input :date)))
               (org-capture-plist (copy-sequence (nthcdr 5 entry)))
               (org-mcp--texts nil))
    ;; Such a function may write anywhere before it says where.
    (when (memq kind '(nil here function))
      (org-mcp--fail "INVALID_ARGUMENT" "This template's target is not a file that can be checked beforehand"
                     "Use org-add-todo, or ask the user to capture it in Emacs"))
    (list :uses-clock (org-mcp--uses-clock-p entry)
          :id (and (eq kind 'id) (format "%s" target))
          :file (and (string-prefix-p "file" (symbol-name kind))
                     (let ((name (org-mcp--answering
                                  (org-mcp--make-answers :fields (plist-get input :fields)
                                                         :date (plist-get input :date))
                                  (lambda () (org-mcp--with-texts (org-capture-expand-file target)))))
                           (file-name-handler-alist nil))
                       (org-mcp--module-name (expand-file-name name)))))))

(defun org-mcp--clock-shown-p (clock)
  "Return non-nil if Org's own clock is at CLOCK, a location or nil."
  (and clock
       (marker-buffer org-clock-marker)
       (equal (org-mcp--true-name (marker-buffer org-clock-marker)) (plist-get clock :file))
       (org-with-point-at org-clock-marker
         (<= (line-beginning-position) (plist-get clock :position) (line-end-position)))))

(defun org-mcp--without-clock (body)
  "Call BODY as if no clock were running, so that %k and %K are empty."
  (let ((org-clock-marker (make-marker))
        (org-clock-hd-marker (make-marker))
        (org-clock-heading "")
        (org-clock-current-task nil))
    (funcall body)))

(defun org-mcp--run-capture (key text answers target clock)
  "Run `org-capture' for KEY with TEXT and ANSWERS, into the buffer TARGET.
The template sees the running clock only if that is at CLOCK.
Return what `org-mcp--fill-template' does."
  (let ((made nil)
        (shield (if (org-mcp--clock-shown-p clock) #'funcall #'org-mcp--without-clock))
        (select (lambda (_show buffer &rest _) (set-buffer (get-buffer-create buffer)))))
    (org-mcp--overriding
        ((org-capture-expand-file (lambda (&rest _) (buffer-file-name target)))
         (org-id-find
          (lambda (find id &optional as-marker &rest more)
            (if (not (equal (format "%s" id) (format "%s" (cadr (nth 3 org-capture-entry)))))
                (apply find id as-marker more)
              (with-current-buffer target
                (let ((position (org-find-entry-with-id id)))
                  (if as-marker (copy-marker position) (cons buffer-file-name position)))))))
         (org-find-olp
          (lambda (find path &rest options)
            (condition-case nil
                (apply find path options)
              (error (org-mcp--fail "HEADING_NOT_FOUND"
                                    (format "The template's target %s is missing from %s, or is there twice"
                                            (string-join (cdr path) " / ") (car path))
                                    "Add it with org-add-todo, or ask the user")))))
         (org-capture-fill-template
          (lambda (fill &rest _)
            ;; Org would turn any error into a plain one.
            (condition-case failure
                (progn
                  (unless (memq (org-capture-get :buffer) org-mcp--prepared)
                    (org-mcp--fail "FILE_NOT_ALLOWED" "This template's function left its target file"))
                  (setq made (funcall shield (lambda () (org-mcp--fill-template fill text answers))))
                  (plist-get made :filled))
              ((error quit) (throw 'org-mcp--failure failure)))))
         (org-capture--position-cursor
          (lambda (_position start &rest _)
            (goto-char start)
            (when (and (org-mcp--answers-tagged answers) (org-at-heading-p))
              (org-align-tags))))
         (pop-to-buffer select)
         (switch-to-buffer-other-window select)
         (delete-other-windows #'ignore))
      (when-let* ((failure (catch 'org-mcp--failure
                             (org-mcp--answering answers (lambda () (org-capture nil key)))
                             nil)))
        (signal (car failure) (cdr failure))))
    made))

(defun org-mcp--capture (key input file clock)
  "Capture with the template KEY to FILE, or to the running CLOCK if that is nil.
INPUT has the :text, :fields and :date.  Return the :location of the
new text, and what `org-mcp--fill-template' does."
  ;; Org fills every template in the one buffer *Capture*.
  (when (org-mcp--interrupted-in-p 'org-capture)
    (org-mcp--fail "BUSY" "The user is at the prompt of a capture" "Try again when they have answered it"))
  (cl-destructuring-bind (&key text fields date) input
    (let ((buffers (buffer-list))
          (org-capture-entry (org-mcp--capture-entry key))
          (org-capture-plist nil)
          (org-capture-initial nil)
          (org-capture-clock-keep org-capture-clock-keep)
          (org-capture-last-stored-marker (make-marker))
          (org-capture-link-is-already-stored t)
          (org-capture--prompt-history nil)
          (org-capture--prompt-history-table (make-hash-table :test #'equal))
          (org-store-link-plist nil)
          (org-overriding-default-time (org-mcp--time date))
          (org-mcp--texts nil))
      (when (org-mcp--uses-clock-p org-capture-entry)
        (org-mcp--take-clock clock))
      (unwind-protect
          (let ((made (org-mcp--run-capture key text (org-mcp--make-answers :fields fields :date date)
                                            (and file (org-mcp--copy-of file)) clock)))
            (org-with-point-at org-capture-last-stored-marker
              (org-mcp--follow (point)))
            (cl-list* :location (org-mcp--subject-location) made))
        (dolist (buffer (seq-difference (buffer-list) buffers #'eq))
          (when (string-match-p "\\`\\(?:\\*Capture\\*\\|CAPTURE-\\)" (buffer-name buffer))
            (kill-buffer buffer)))))))

(provide 'org-mcp-capture)
;;; org-mcp-capture.el ends here

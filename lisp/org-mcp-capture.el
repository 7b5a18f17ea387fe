;;; org-mcp-capture.el --- Filling the user's capture templates -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; `org-capture' runs as usual, with its prompts answered from the call.
;;
;; Org expands a template in several passes, and each pass would expand
;; any % escape in the text that an earlier one inserted.  The caller's
;; text must never be expanded.  So Org gets a placeholder token for each
;; piece of it, and the tokens are replaced when Org has finished.

;;; Code:

(require 'org-mcp-clock)

;;;; Templates

(defun org-mcp--capture-templates ()
  "Return the user's templates, each padded with nil to at least five elements.
Entries that only describe a prefix key are left out."
  (mapcar (lambda (template)
            (append template (make-list (max 0 (- 5 (length template))) nil)))
          (seq-filter #'cddr (org-capture-upgrade-templates org-capture-templates))))

(defun org-mcp--describe-template (template)
  "Return a plist that describes TEMPLATE, without calling its functions."
  (pcase-let* ((`(,key ,description ,type (,kind ,file) ,text . ,options) template)
               (closed (org-mcp--closed-template-p text)))
    (list :key key :description description :type (or type 'entry) :target kind
          :file (and (string-prefix-p "file" (format "%s" kind))
                     (not (functionp file))
                     (let ((file-name-handler-alist nil))
                       (ignore-errors (org-mcp--module-name (expand-file-name (org-capture-expand-file file))))))
          :closed closed
          :text (pcase text
                  ((guard closed) nil)
                  (`(file ,name) (org-file-contents (expand-file-name name org-directory)))
                  (`(function ,_) nil)
                  (_ (or (org-string-nw-p text) "%?")))
          :time-prompt (and (plist-get options :time-prompt) t))))

(defun org-mcp--list-templates ()
  "Return a description of each of the user's capture templates."
  (vconcat (mapcar #'org-mcp--describe-template (org-mcp--capture-templates))))

;;;; Tokens

(defvar org-mcp--token-texts nil
  "During a capture, the list of texts that tokens stand for.
The number in a token is an index into this list.")

(defconst org-mcp--token-regexp "\ufdd0\\([0-9]+\\)\ufdd1"
  "Regexp that matches a token.  Group 1 is its number.
The delimiters are Unicode noncharacters, which real text does not use.")

(defun org-mcp--token (text)
  "Return a token that stands for TEXT, or TEXT if it is empty."
  (if (string-empty-p text)
      text
    (setq org-mcp--token-texts (append org-mcp--token-texts (list text)))
    (format "\ufdd0%d\ufdd1" (1- (length org-mcp--token-texts)))))

(defun org-mcp--expand-tokens (form)
  "Return FORM with each token in its strings replaced by the token's text."
  (cond ((stringp form)
         (replace-regexp-in-string
          org-mcp--token-regexp
          (lambda (token) (nth (string-to-number (substring token 1)) org-mcp--token-texts))
          form t t))
        ((consp form) (cons (org-mcp--expand-tokens (car form)) (org-mcp--expand-tokens (cdr form))))
        (t form)))

(defun org-mcp--insert-captured (text prefix)
  "Insert TEXT at point in a template, with PREFIX before each later line.
In a headline, only the first line goes at point.  The others go
below the headline's planning line and properties."
  (let* ((break (string-search "\n" text))
         (rest (and break (substring text (1+ break)))))
    (if (not (and rest (org-match-line org-outline-regexp)))
        (insert (string-replace "\n" (concat "\n" prefix) text))
      (insert (substring text 0 break))
      (save-excursion
        (forward-line)
        (when (looking-at-p org-planning-line-re) (forward-line))
        (when (looking-at org-property-drawer-re) (goto-char (match-end 0)) (forward-line))
        (insert (org-mcp--token rest) "\n")))))

(defun org-mcp--fill-skeleton (skeleton cursor-token)
  "Return SKELETON, an expanded template, with its tokens replaced by text.
CURSOR-TOKEN is the token that stands at %?, or nil.  Its text goes in
as if the user had typed it.  For any other token, the text before it on
its line is repeated on each new line, as Org does for %i.  In a list
item, new lines are indented instead, so that they stay in the item."
  (with-temp-buffer
    (insert skeleton)
    (goto-char (point-min))
    (while (re-search-forward org-mcp--token-regexp nil t)
      (let* ((text (nth (string-to-number (match-string 1)) org-mcp--token-texts))
             (token (delete-and-extract-region (match-beginning 0) (match-end 0))))
        (org-mcp--insert-captured
         text (cond ((org-match-line (org-item-re)) (make-string (length (match-string 0)) ?\s))
                    ((equal token cursor-token) "")
                    (t (buffer-substring (line-beginning-position) (point)))))))
    (buffer-string)))

;;;; Prompts

(cl-defstruct (org-mcp--answers (:constructor org-mcp--make-answers) (:copier nil))
  "The answers that a call gives to a template's prompts.
FIELDS and DATE come from the call.  Each field is a plist of :name and
:value.  It also has :date or :tags if the value can be read as those.
ASKED lists the names that the template has prompted for, and MISSING
those that had no answer.  TAGGED is non-nil if it prompted for tags."
  fields date asked missing tagged)

(defun org-mcp--answer (answers prompt kind fallback)
  "Return the answer that ANSWERS have for PROMPT.
KIND is the form that is wanted: :value, :date or :tags.  If there is no
such field, return FALLBACK.  If that is nil, record the field as missing."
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

(defun org-mcp--with-answers (answers body)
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
         ;; The user's %(...) gets the real text.  Its result may then contain
         ;; the caller's text, so that becomes a token too.
         (org-eval
          (lambda (_eval form &rest _)
            (let* ((real (org-mcp--expand-tokens form))
                   (value (eval real)))
              (if (and (stringp value) (not (equal real form))) (org-mcp--token value) value))))
         (org-get-x-clipboard #'ignore))
      (funcall body))))

(defun org-mcp--check-answers (answers)
  "Fail if a field is missing from ANSWERS, or if one was never asked for."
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
  "Expand the current template with TEXT and ANSWERS.
FILL is the original `org-capture-fill-template'.  Return a plist of the
:skeleton, which still has tokens, and the :filled template."
  (let* ((template (org-capture-get :template))
         (token (org-mcp--token text))
         (cursor (string-search "%?" template))
         ;; Hide the user's kill ring.  Org fails on %c if the ring is empty.
         (kill-ring (and (string-search "%c" template) (list "")))
         (kill-ring-yank-pointer kill-ring)
         (skeleton (funcall fill template (if cursor "" token)))
         (cursor-at (string-search "%?" skeleton)))
    (org-mcp--check-answers answers)
    (when cursor-at
      (setq skeleton (concat (substring skeleton 0 cursor-at) token (substring skeleton (+ cursor-at 2)))))
    (unless (or cursor-at (string-empty-p text) (string-match-p "%\\^?[iCL]" template))
      (apply #'org-mcp--fail "INVALID_ARGUMENT" "The template has no %? or %i to take `text`"
             (org-mcp--answers-asked answers)))
    (list :skeleton skeleton :filled (org-mcp--fill-skeleton skeleton (and cursor-at token)))))

(defun org-mcp--capture-entry (key)
  "Return the template with KEY, with options for a capture without a user.
It finishes at once, and does not save, kill or show its target buffer.
In a dry run, the template's own hooks are turned off too."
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
               (org-overriding-default-time (org-mcp--read-date (plist-get input :date)))
               (org-capture-plist (copy-sequence (nthcdr 5 entry)))
               (org-mcp--token-texts nil))
    ;; These targets name no file.  A function could write to any file
    ;; before the module has checked that it is allowed.
    (when (memq kind '(nil here function))
      (org-mcp--fail "INVALID_ARGUMENT" "This template's target is not a file that can be checked beforehand"
                     "Use org-add-todo, or ask the user to capture it in Emacs"))
    (list :uses-clock (org-mcp--uses-clock-p entry)
          :id (and (eq kind 'id) (format "%s" target))
          :file (and (string-prefix-p "file" (symbol-name kind))
                     (let ((name (org-mcp--with-answers
                                  (org-mcp--make-answers :fields (plist-get input :fields)
                                                         :date (plist-get input :date))
                                  (lambda () (org-mcp--expand-tokens (org-capture-expand-file target)))))
                           (file-name-handler-alist nil))
                       (org-mcp--module-name (expand-file-name name)))))))

(defun org-mcp--clock-running-at-p (clock)
  "Return non-nil if Org's clock is running on the line at CLOCK.
CLOCK is a location or nil."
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
CLOCK is the location of the running clock if the client may see it, or
nil.  Any other clock is hidden from the template.
Return the value of `org-mcp--fill-template'."
  (let ((expansion nil)
        (call-with-clock (if (org-mcp--clock-running-at-p clock) #'funcall #'org-mcp--without-clock))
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
            ;; `org-capture' would replace an error with a generic one, and lose its
            ;; code.  So throw it past Org, and signal it again below.
            (condition-case failure
                (progn
                  (unless (memq (org-capture-get :buffer) org-mcp--prepared)
                    (org-mcp--fail "FILE_NOT_ALLOWED" "This template's function left its target file"))
                  (setq expansion
                        (funcall call-with-clock (lambda () (org-mcp--fill-template fill text answers))))
                  (plist-get expansion :filled))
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
                             (org-mcp--with-answers answers (lambda () (org-capture nil key)))
                             nil)))
        (signal (car failure) (cdr failure))))
    expansion))

(defun org-mcp--capture (key input file clock)
  "Capture with the template KEY to FILE, or to the running CLOCK if FILE is nil.
INPUT is a plist of :text, :fields and :date.  Return the plist from
`org-mcp--fill-template', with the :location of the new text added."
  ;; Org fills every template in the buffer *Capture*, so this capture
  ;; would overwrite the one that the user is filling in.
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
          (org-overriding-default-time (org-mcp--read-date date))
          (org-mcp--token-texts nil))
      (when (org-mcp--uses-clock-p org-capture-entry)
        (org-mcp--sync-clock clock))
      (unwind-protect
          (let ((expansion (org-mcp--run-capture key text (org-mcp--make-answers :fields fields :date date)
                                                 (and file (org-mcp--copy-of file)) clock)))
            (org-with-point-at org-capture-last-stored-marker
              (org-mcp--follow (point)))
            (cl-list* :location (org-mcp--subject-location) expansion))
        (dolist (buffer (seq-difference (buffer-list) buffers #'eq))
          (when (string-match-p "\\`\\(?:\\*Capture\\*\\|CAPTURE-\\)" (buffer-name buffer))
            (kill-buffer buffer)))))))

(provide 'org-mcp-capture)
;;; org-mcp-capture.el ends here

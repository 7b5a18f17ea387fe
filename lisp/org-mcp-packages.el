;;; org-mcp-packages.el --- Having org-roam and Denote make a note -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; A package's own command makes a new note in a private buffer, which is
;; never saved.  The module gets that buffer's file name and text.  It
;; checks that the file is allowed, and creates it like any other.

;;; Code:

(require 'org-mcp-capture)
(require 'org-mcp-headline)

(declare-function denote "ext:denote")
(declare-function org-roam-capture- "ext:org-roam-capture")
(declare-function org-roam-capture--target-truepath "ext:org-roam-capture")
(declare-function org-roam-node-create "ext:org-roam-node")
(defvar denote-after-new-note-hook)
(defvar denote-directory)
(defvar denote-journal-extras-hook)
(defvar denote-journal-hook)
(defvar denote-kill-buffers)
(defvar org-roam-capture--info)
(defvar org-roam-capture--node)
(defvar org-roam-capture-templates)
(defvar org-roam-directory)

;;;; Running a package's command

(defun org-mcp--load-package (feature command)
  "Load FEATURE if it is loaded already, or its COMMAND is autoloaded.
Return non-nil if so."
  (or (featurep feature) (and (fboundp command) (require feature nil t))))

(defun org-mcp--describe-system (name folder)
  "Return a plist of the system NAME and the FOLDER that has its notes."
  (list :name name :folder (org-mcp--module-name (expand-file-name folder))))

(defun org-mcp--make-only-cache-folder (make folder &rest more)
  "Call MAKE with FOLDER and MORE only if that is a folder of Org's own cache.
Org writes there when its parser is first loaded."
  (when-let* ((cache (bound-and-true-p org-persist-directory))
              ((string-prefix-p (directory-file-name (expand-file-name cache)) (expand-file-name folder))))
    (apply make folder more)))

(defun org-mcp--without-traces (body)
  "Call BODY, a package's code, and let it show no buffer and make no folder.
A capture in it sees nothing of the user's clipboard, clock or buffer."
  (when (org-mcp--interrupted-in-p 'org-capture)
    (org-mcp--fail "BUSY" "The user is at the prompt of a capture" "Try again when they have answered it"))
  (let ((buffers (buffer-list))
        (show (lambda (_show buffer &rest _) (set-buffer (get-buffer-create buffer))))
        (org-capture-after-finalize-hook org-capture-after-finalize-hook)
        (org-capture-entry nil)
        (org-capture-initial nil)
        (org-capture-last-stored-marker (make-marker))
        (org-capture-link-is-already-stored t)
        (org-capture-plist nil)
        (org-store-link-plist nil))
    (unwind-protect
        (org-mcp--overriding
            ((delete-other-windows #'ignore)
             (directory-files-recursively
              (lambda (list folder &rest more) (and (file-directory-p folder) (apply list folder more))))
             (make-directory #'org-mcp--make-only-cache-folder)
             (org-get-x-clipboard #'ignore)
             (pop-to-buffer show)
             (switch-to-buffer-other-window show))
          (condition-case nil
              (org-mcp--without-ui-changes (org-mcp--without-clock body))
            (inhibited-interaction
             (org-mcp--fail "NEEDS_INPUT" "The user's template for this note, or a hook, asks a question"
                            "Ask the user to make the note in Emacs"))))
      (dolist (buffer (seq-difference (buffer-list) buffers #'eq))
        (when (string-match-p "\\`\\(?:\\*Capture\\*\\|CAPTURE-\\)" (or (buffer-name buffer) ""))
          (org-mcp--kill-private buffer))))))

(defun org-mcp--make-note (body)
  "Call BODY, which visits a new file; return its :file and :text, or nil."
  (let ((dry-run (org-mcp--dry-run-p))
        (denote-kill-buffers nil)
        note)
    (cl-progv (and dry-run '(denote-after-new-note-hook denote-journal-hook denote-journal-extras-hook))
        '(nil nil nil)
      (unwind-protect
          (org-mcp--overriding
              ((basic-save-buffer (lambda (save &rest more) (unless (eq (current-buffer) note) (apply save more))))
               (find-file-noselect
                (lambda (visit name &rest options)
                  (setq name (expand-file-name (org-mcp--unmask name)))
                  (cond ((and note (equal name (buffer-file-name note))) note)
                        ((or note (file-exists-p name) (org-mcp--copy-visiting name)) (apply visit name options))
                        (t (with-current-buffer (setq note (generate-new-buffer (file-name-nondirectory name)))
                             (org-mcp--visit-privately (org-mcp--module-name name) nil t)
                             ;; No program can be run in a folder that does not exist yet.
                             (unless (file-directory-p default-directory)
                               (setq default-directory "/"))
                             note))))))
            (org-mcp--without-traces body)
            (when note
              (with-current-buffer note
                (widen)
                (org-mcp--end-line)
                (list :file (org-mcp--module-name buffer-file-name)
                      :text (buffer-substring-no-properties (point-min) (point-max))))))
        (org-mcp--kill-private note)))))

(defun org-mcp--type (text)
  "Insert TEXT at point as the user would, with only its first line in a headline."
  (let ((org-mcp--token-texts nil))
    (org-mcp--insert-captured text "")
    (when (and org-mcp--token-texts (re-search-forward org-mcp--token-regexp nil t))
      (unless (save-excursion (goto-char (match-beginning 0)) (bolp))
        (replace-match "\n\\&" t)
        (re-search-backward org-mcp--token-regexp))
      (replace-match (car org-mcp--token-texts) t t))))

;;;; org-roam

(defconst org-mcp--masked-characters "%\\\"'`,()"
  "The characters by which a title could become a capture escape, or Lisp.")

(defun org-mcp--mask (title)
  "Return TITLE with a Unicode noncharacter for each character that Org would read.
org-roam puts a title into its template before Org expands that.  It
makes the same slug of the masked title as of the real one."
  (concat (mapcar (lambda (char)
                    (if-let* ((index (seq-position org-mcp--masked-characters char))) (+ #xfde0 index) char))
                  title)))

(defun org-mcp--unmask (text)
  "Return TEXT with what `org-mcp--mask' has replaced put back."
  (replace-regexp-in-string "[\ufde0-\ufde7]"
                            (lambda (mask) (string (aref org-mcp--masked-characters (- (aref mask 0) #xfde0))))
                            text t t))

(defun org-mcp--unmask-buffer ()
  "Put back what `org-mcp--mask' has replaced in the current buffer."
  (org-with-wide-buffer
   (goto-char (point-min))
   (while (re-search-forward "[\ufde0-\ufde7]" nil t)
     (replace-match (save-match-data (org-mcp--unmask (match-string 0))) t t))))

(defun org-mcp--roam-template (templates &optional key)
  "Return the one of org-roam's TEMPLATES with KEY, or else the first.
It waits for its text, and does not save, kill or show its buffer."
  (let ((templates (seq-filter #'cddr templates)))
    (append (or (if key (assoc key templates) (car templates))
                (org-mcp--fail "NOT_CONFIGURED" (concat "org-roam has no template " key)))
            '(:immediate-finish nil :no-save t :kill-buffer nil :jump-to-captured nil :clock-in nil)
            (and org-mcp--write (org-mcp--dry-run-p)
                 '(:hook nil :prepare-finalize nil :before-finalize nil :after-finalize nil)))))

(defun org-mcp--roam-target (template)
  "Return the target of org-roam's TEMPLATE, which must begin with a file."
  (let ((target (cadr (or (memq :target template) (memq :if-new template)))))
    (unless (string-prefix-p "file" (format "%s" (car-safe target)))
      (org-mcp--fail "NOT_CONFIGURED" "The target of org-roam's template is not a file"))
    target))

(defun org-mcp--as-roam-capture (node time body)
  "Call BODY, in which org-roam fills a template as it would for NODE at TIME."
  (let ((org-capture-plist (list :default-time time))
        (org-roam-capture--info nil)
        (org-roam-capture--node node))
    (funcall body)))

(defun org-mcp--roam-file (template node time)
  "Return the file that org-roam's TEMPLATE gives NODE at TIME."
  (let ((name (cadr (org-mcp--roam-target template))))
    (org-mcp--unmask (org-mcp--as-roam-capture node time (lambda () (org-roam-capture--target-truepath name))))))

(defun org-mcp--finish-roam-capture (text)
  "Type TEXT into the capture in the current buffer, and finish it."
  (unless (or (string-empty-p text) (string-search "%?" (org-capture-get :template)))
    (goto-char (point-max))
    (unless (bolp) (insert "\n")))
  (org-mcp--type text)
  (org-capture-finalize))

(defun org-mcp--make-roam-note (title text time)
  "Have org-roam make a note with TITLE and TEXT at TIME.
If the file that it names exists, return only that :file."
  (let* ((template (org-mcp--roam-template org-roam-capture-templates))
         (node (org-roam-node-create :title (org-mcp--mask title) :id (org-mcp--new-id)))
         (org-overriding-default-time time)
         (file (org-mcp--without-traces (lambda () (org-mcp--roam-file template node time)))))
    (if (or (file-exists-p file) (find-buffer-visiting file))
        (list :file (org-mcp--module-name file))
      (org-mcp--make-note (lambda ()
                            (org-roam-capture- :keys (car template) :node node :templates (list template))
                            (org-mcp--unmask-buffer)
                            (org-mcp--finish-roam-capture text))))))

;;;; New notes

(defun org-mcp--note-systems ()
  "Return a vector of the packages that can name a new note."
  (vconcat (and (org-mcp--load-package 'org-roam 'org-roam-node-find)
                (list (org-mcp--describe-system 'org-roam org-roam-directory)))
           (and (org-mcp--load-package 'denote 'denote)
                (list (org-mcp--describe-system 'denote (car (ensure-list denote-directory)))))))

(defun org-mcp--make-titled-note (system title keywords text)
  "Have the package SYSTEM make a note with TITLE; return its :file and :text.
Denote takes the KEYWORDS, and org-roam the TEXT."
  ;; Both name a note by the second, and a batch makes several in one.
  (let ((time (time-add (current-time) (length (org-mcp--write-files org-mcp--write)))))
    (if (equal system "org-roam")
        (org-mcp--make-roam-note title text time)
      (org-mcp--make-note (lambda () (denote title keywords nil nil (format-time-string "%F %T" time)))))))

(provide 'org-mcp-packages)
;;; org-mcp-packages.el ends here

;;; org-mcp-settings.el --- Keeping a buffer's settings up with its text -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Org reads a file's #+todo and #+startup lines when it is visited, and
;; not again.  The module reads them at every change, and the two must
;; agree before Org's commands run.  Searching a large buffer for those
;; lines takes as long as a command does, so it is not done again while
;; all changes since are known to have missed them.

;;; Code:

(require 'org)

(defconst org-mcp--setting-regexp
  (concat (regexp-opt '("archive" "category" "filetags" "priorities" "property" "seq_todo"
                        "setupfile" "startup" "tags" "todo" "typ_todo")
                      t)
          ":[ \t]*\\(.*\\)")
  "What follows #+ on a line that task commands depend on.")

(defvar-local org-mcp--setting-lines 'unread
  "The value of `org-mcp--find-settings' when Org last read them for us.")

(defvar-local org-mcp--settings-tick nil
  "The `buffer-chars-modified-tick' at which `org-mcp--setting-lines' held.")

(defun org-mcp--search-settings ()
  "Return each setting in the buffer as (KEY VALUE)."
  (let ((case-fold-search t) lines)
    (org-with-wide-buffer
     (goto-char (point-min))
     ;; A literal search is many times quicker than one for the whole pattern.
     (while (search-forward "#+" nil t)
       (when (looking-at org-mcp--setting-regexp)
         (push (list (downcase (match-string-no-properties 1)) (match-string-no-properties 2))
               lines))))
    lines))

(defun org-mcp--find-settings ()
  "Return each setting in the buffer as (KEY VALUE), and a setup file's time."
  (let ((file-name-handler-alist nil))
    (mapcar (pcase-lambda (`(,key ,value . ,_))
              (list key value
                    (and (equal key "setupfile")
                         (file-attribute-modification-time
                          (file-attributes (org-strip-quotes (org-trim value)))))))
            (if (eql org-mcp--settings-tick (buffer-chars-modified-tick))
                org-mcp--setting-lines
              (org-mcp--search-settings)))))

(defun org-mcp--watch-settings (start end &optional replaced)
  "Keep `org-mcp--settings-tick' up with a change from START to END.
This runs before the change, and with the length REPLACED after it.
One that it did not see, or on a line with #+, calls for a new search."
  (setq org-mcp--settings-tick
        (and org-mcp--settings-tick
             (or replaced (eql org-mcp--settings-tick (buffer-chars-modified-tick)))
             (not (save-match-data
                    (org-with-wide-buffer
                     (goto-char end)
                     (forward-line)
                     (search-backward "#+" (save-excursion (goto-char start) (forward-line 0) (point)) t))))
             (buffer-chars-modified-tick))))

(defun org-mcp--variables-set-by (line)
  "Return the variables that would outlast LINE, from `org-mcp--find-settings'."
  (pcase line
    (`("archive" . ,_) '(org-archive-location))
    (`("category" . ,_) '(org-category))
    (`("priorities" . ,_) '(org-priority-highest org-priority-lowest org-priority-default))
    (`("startup" ,words . ,_)
     (remq nil (mapcar (lambda (word) (nth 1 (assoc-string word org-startup-options t)))
                       (split-string words))))))

(defun org-mcp--follow-settings ()
  "Have Org read the buffer's settings again if they may have changed.
Return non-nil if they have, since the last call."
  (let ((old org-mcp--setting-lines)
        (new (org-mcp--find-settings)))
    (setq org-mcp--settings-tick nil)
    (unless (equal old new)
      (dolist (line (and (listp old) old))
        (mapc #'kill-local-variable (org-mcp--variables-set-by line)))
      (org-with-wide-buffer (org-set-regexps-and-options))
      ;; As after a visit, a file's local variables have the last word.
      (pcase-dolist (`(,variable . ,value) file-local-variables-alist)
        (when (string-prefix-p "org-" (symbol-name variable))
          (set (make-local-variable variable) value)))
      (setq org-mcp--setting-lines new))
    (setq org-mcp--settings-tick (buffer-chars-modified-tick))
    (and (listp old) (not (equal old new)))))

(defun org-mcp--note-settings ()
  "Remember the buffer's settings before an edit that may remove one."
  (when (and (eq org-mcp--setting-lines 'unread) (derived-mode-p 'org-mode))
    (org-mcp--follow-settings)))

(provide 'org-mcp-settings)
;;; org-mcp-settings.el ends here

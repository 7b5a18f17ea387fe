;;; org-mcp-settings.el --- Keeping a buffer's settings up with its text -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Org reads a file's #+todo and #+startup lines when it is visited, and
;; not again.  The module reads them at every change, and the two must
;; agree before Org's commands run.  So the module sends those lines, and
;; Org reads the buffer again when they differ from the last ones.

;;; Code:

(require 'org)

(defvar-local org-mcp--setting-lines 'unread
  "The settings that Org last read in this buffer, each (KEY VALUE).")

(defun org-mcp--variables-set-by (line)
  "Return the variables that would outlast the setting LINE if it were removed."
  (pcase line
    (`("ARCHIVE" . ,_) '(org-archive-location))
    (`("LINK" . ,_) '(org-link-abbrev-alist-local))
    (`("CATEGORY" . ,_) '(org-category))
    (`("PRIORITIES" . ,_) '(org-priority-highest org-priority-lowest org-priority-default))
    (`("STARTUP" ,words)
     (remq nil (mapcar (lambda (word) (nth 1 (assoc-string word org-startup-options t)))
                       (split-string words))))))

(defun org-mcp--follow-settings (lines old-lines)
  "Have Org read the buffer's settings again, unless it has read LINES already.
OLD-LINES are those before the write, in case nothing else is known."
  (when (and (derived-mode-p 'org-mode) (not (equal lines org-mcp--setting-lines)))
    (dolist (line (if (listp org-mcp--setting-lines) org-mcp--setting-lines old-lines))
      (mapc #'kill-local-variable (org-mcp--variables-set-by line)))
    (org-with-wide-buffer (org-set-regexps-and-options))
    ;; As after a visit, a file's local variables have the last word.
    (pcase-dolist (`(,variable . ,value) file-local-variables-alist)
      (when (string-prefix-p "org-" (symbol-name variable))
        (set (make-local-variable variable) value)))
    (setq org-mcp--setting-lines lines)))

(provide 'org-mcp-settings)
;;; org-mcp-settings.el ends here

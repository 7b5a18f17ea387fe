;;; roam.el --- What org-roam's own commands write -*- lexical-binding: t; -*-

;;; Commentary:

;; These run org-roam as its user would, for comparison with org-mcp.

;;; Code:

(require 'org-capture)

(declare-function org-roam-dailies-capture-date "ext:org-roam-dailies")
(declare-function org-roam-node-find "ext:org-roam-node")

;; Emacs 28 would visit a file in a missing folder read-only.
(add-hook 'find-file-not-found-functions
          (lambda () (ignore (make-directory (file-name-directory buffer-file-name) t))))

(defun oracle-roam-type (text)
  "Type TEXT into the capture that is open, and finish it."
  (insert text)
  (org-capture-finalize)
  (save-some-buffers t))

(defun oracle-roam-daily (day text entry)
  "Capture TEXT in the note for DAY if ENTRY; else go there and type it at the end."
  (let ((read (lambda (&rest _) (org-time-string-to-time (concat day " 12:00")))))
    (advice-add 'org-read-date :override read)
    (org-roam-dailies-capture-date (not entry))
    (advice-remove 'org-read-date read))
  (if entry
      (oracle-roam-type text)
    (goto-char (point-max))
    (insert (if (bolp) "" "\n") text "\n")
    (save-buffer)))

(defun oracle-roam-note (title text)
  "Ask for the node TITLE, which does not exist, and type TEXT into it."
  (let ((completing-read-function (lambda (&rest _) title)))
    (org-roam-node-find))
  (oracle-roam-type text))

;;; roam.el ends here

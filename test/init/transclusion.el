;;; transclusion.el --- A model of org-transclusion -*- lexical-binding: t; -*-

;;; Commentary:

;; The package shows another file's text in place of a #+transclude line,
;; without marking the buffer as modified.  It puts the line back before
;; each save, and the text again afterwards.  This model does that for whole
;; files, with the package's own function names and text properties.

;;; Code:

(require 'org)

(defvar-local org-transclusion-remember-transclusions nil
  "Where the transclusions were before the save that is under way.")

(defun org-transclusion-keyword-plist-to-string (keyword)
  "Return the line that the plist KEYWORD stands for."
  (format "#+transclude: %s\n" (plist-get keyword :link)))

(defun org-transclusion-add ()
  "Replace the #+transclude line at point, if there is one, with its file's text."
  (when (looking-at "#\\+transclude: \\(\\[\\[file:\\(.*\\)]]\\)\n")
    (let ((keyword (list :link (match-string-no-properties 1) :current-indentation 0))
          (file (expand-file-name (match-string-no-properties 2)))
          (start (point))
          (end (match-end 0))
          (modified (buffer-modified-p))
          (inhibit-read-only t))
      (goto-char end)
      (insert (with-temp-buffer (insert-file-contents file) (buffer-string)))
      (delete-region start end)
      (with-silent-modifications
        (add-text-properties start (point)
                             (list 'read-only t 'front-sticky t 'rear-nonsticky t
                                   'org-transclusion-id (format "%d" (random))
                                   'org-transclusion-type "org-link"
                                   'org-transclusion-orig-keyword keyword)))
      (restore-buffer-modified-p modified))))

(defun org-transclusion-remove-all ()
  "Restore each #+transclude line, and return their positions, last first."
  (let ((modified (buffer-modified-p)) (inhibit-read-only t) start positions)
    (org-with-wide-buffer
     (while (setq start (text-property-not-all (point-min) (point-max) 'org-transclusion-id nil))
       (let ((keyword (get-text-property start 'org-transclusion-orig-keyword)))
         (delete-region start (next-single-property-change start 'org-transclusion-id nil (point-max)))
         (goto-char start)
         (insert-before-markers (org-transclusion-keyword-plist-to-string keyword))
         (push start positions))))
    (restore-buffer-modified-p modified)
    positions))

(defun org-transclusion-before-save-buffer ()
  "Keep the transcluded text out of the file."
  (setq org-transclusion-remember-transclusions (org-transclusion-remove-all)))

(defun org-transclusion-after-save-buffer ()
  "Show the transclusions that were removed for the save."
  (dolist (position org-transclusion-remember-transclusions)
    (save-excursion
      (goto-char position)
      (org-transclusion-add)))
  (setq org-transclusion-remember-transclusions nil)
  (restore-buffer-modified-p nil))

(define-minor-mode org-transclusion-mode
  "Show the text that each #+transclude line names."
  :lighter nil
  (add-hook 'before-save-hook #'org-transclusion-before-save-buffer nil t)
  (add-hook 'after-save-hook #'org-transclusion-after-save-buffer nil t)
  (org-with-wide-buffer
   (goto-char (point-max))
   (while (re-search-backward "^#\\+transclude:" nil t)
     (save-excursion (org-transclusion-add)))))

(provide 'org-transclusion)
;;; transclusion.el ends here

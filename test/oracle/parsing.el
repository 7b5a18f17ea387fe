;;; parsing.el --- How Org reads a file -*- lexical-binding: t; -*-

;;; Commentary:

;; These functions ask Org for the parts of a text that our own parser also
;; finds.  They return vectors, which reach the test as JSON arrays.

;;; Code:

(require 'org)
(require 'org-element)

(defun test-title-without-comment (title)
  "Return TITLE, which may be nil, without the word COMMENT and outer blanks."
  (let ((case-fold-search nil))
    (string-trim (replace-regexp-in-string "\\`[ \t]*COMMENT\\(?:[ \t]\\|\\'\\)" "" (or title ""))
                 "[ \t]+" "[ \t]+")))

(defun test-planning-stamp (headline key)
  "Return the planning stamp of HEADLINE, the element at point, for KEY."
  (let ((stamp (org-element-property (intern (concat ":" (downcase key))) headline)))
    ;; `org-entry-get' does not return a sexp, or the second half of a range.
    (if (memq (org-element-property :type stamp) '(diary active-range))
        (org-element-property :raw-value stamp)
      (org-entry-get nil key))))

(defun test-headline ()
  "Describe the headline on this line.
The result holds its level, keyword, priority, title, tags, ID and planning
stamps, and then the positions where its body starts and ends."
  (save-excursion
    (beginning-of-line)
    (pcase-let* ((`(,level ,_ ,keyword ,priority ,title ,tags) (org-heading-components))
                 (element (save-excursion (org-element-at-point))))
      (vector level keyword (and priority (string priority))
              (test-title-without-comment title)
              (vconcat (split-string (or tags "") ":" t))
              (org-string-nw-p (org-entry-get nil "ID"))
              (vconcat (mapcar (lambda (key) (test-planning-stamp element key))
                               '("SCHEDULED" "DEADLINE" "CLOSED")))
              (save-excursion (org-end-of-meta-data t) (point))
              (progn (org-with-limited-levels (outline-next-heading)) (point))))))

(defun test-text-and-headlines (file)
  "Return the decoded text of FILE, and a description of each headline."
  (with-temp-buffer
    (insert-file-contents file)
    (let ((org-inhibit-startup t)) (org-mode))
    (let (headlines)
      (while (re-search-forward (org-with-limited-levels org-outline-regexp-bol) nil t)
        (push (test-headline) headlines))
      (vector (buffer-substring-no-properties (point-min) (point-max))
              (vconcat (nreverse headlines))))))

(defun test-named-elements (file)
  "Return the text of each element in FILE that has a #+name line."
  (with-current-buffer (find-file-noselect file)
    (vconcat (org-element-map (org-element-parse-buffer) org-element-all-elements
               (lambda (element)
                 (and (org-element-property :name element)
                      (string-trim-right
                       (buffer-substring-no-properties (org-element-property :post-affiliated element)
                                                       (org-element-property :end element)))))))))

;;; parsing.el ends here

;;; parsing.el --- How Org reads a file -*- lexical-binding: t; -*-

;;; Commentary:

;; These functions ask Org for the parts of a text that our own parser also
;; finds.  They return vectors, which reach the test as JSON arrays.

;;; Code:

(require 'org)
(require 'org-element)
(require 'org-id)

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

(defun test-linking-entries (file)
  "Return the title of the entry around each id and file link of FILE.
Org's parser takes the values of keywords and properties for plain
text.  `org-open-at-point' follows links there, so those are added,
except in the keyword that defines an abbreviation."
  (with-current-buffer (find-file-noselect file)
    (let (titles)
      (cl-flet ((add (link place)
                  (when (member (org-element-property :type link) '("id" "file"))
                    (goto-char (org-element-property :begin place))
                    (push (org-get-heading t t t t) titles))))
        (org-element-map (org-element-parse-buffer) '(link keyword node-property)
          (lambda (element)
            (cond ((eq (org-element-type element) 'link) (add element element))
                  ((not (equal (org-element-property :key element) "LINK"))
                   (org-element-map (org-element-parse-secondary-string (org-element-property :value element)
                                                                        (org-element-restriction 'paragraph))
                       'link
                     (lambda (link) (add link element))))))
          nil nil nil t))
      (vconcat (mapcar #'substring-no-properties (nreverse titles))))))

;;; parsing.el ends here

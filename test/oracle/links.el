;;; links.el --- Where Org's own command takes each link -*- lexical-binding: t; -*-

;;; Commentary:

;; The notes have a word such as link7word after each link, and one such
;; as node3word in each node.

;;; Code:

(require 'org)
(require 'org-element)
(require 'org-id)

(defun oracle-node-word ()
  "Return the word of the node at point."
  (org-back-to-heading-or-point-min t)
  (and (re-search-forward "node[0-9]+word" (save-excursion (outline-next-heading) (point)) t)
       (match-string-no-properties 0)))

(defun oracle-follow (link)
  "Return the word of the node to which Org follows LINK, an element."
  (let ((type (org-element-property :type link))
        (path (org-element-property :path link)))
    (if (or (member type '("attachment" "roam"))
            (string-match-p "::\\|\\`\\(roam\\|attachment\\):\\|\\.p\\(ng\\|df\\)\\'" path))
        "unsupported"
      (save-window-excursion
        (switch-to-buffer (current-buffer))
        (save-excursion
          (ignore-errors
            ;; A link without a search would show the place where point last was.
            (dolist (buffer (seq-filter #'buffer-file-name (buffer-list)))
              (with-current-buffer buffer (goto-char (point-min))))
            (goto-char (org-element-property :begin link))
            (org-link-open link t)
            (oracle-node-word)))))))

(defun oracle-follow-links (folder)
  "Return a table from the word of each link in FOLDER to that of its node."
  (let ((files (directory-files-recursively folder "\\.org\\'"))
        (org-id-locations-file (expand-file-name "~/ids"))
        (table (make-hash-table :test #'equal))
        (org-link-search-must-match-exact-headline t)
        (org-link-frame-setup '((file . find-file))))
    (org-id-update-id-locations files t)
    (dolist (file files table)
      (with-current-buffer (find-file-noselect file)
        (dolist (link (org-element-map (org-element-parse-buffer) 'link #'identity))
          (goto-char (org-element-property :end link))
          (when-let* (((looking-at "link[0-9]+word"))
                      (word (match-string-no-properties 0))
                      (node (oracle-follow link)))
            (puthash word node table)))))))

;;; links.el ends here

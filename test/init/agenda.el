;;; agenda.el --- A stopped clock, and settings that change between requests -*- lexical-binding: t; -*-

;;; Commentary:

;; Agendas depend on today's date and on many options.  These functions fix
;; the date, and let one Emacs try many sets of options.

;;; Code:

(require 'org)

(declare-function org-mcp--with-settings nil)

(defun test-stop-clock (day)
  "Stop the clock at noon on DAY, both for Org and for the module."
  (let ((now (org-time-string-to-time (concat day " 12:00"))))
    (advice-add 'current-time :override (lambda () now))
    (advice-add 'time-to-days :filter-args (lambda (time) (list (or (car time) now))))
    (advice-add 'org-today :override (lambda () (time-to-days now)))))

(defun test-serve-under-each (waiting)
  "Serve each request under the next list of bindings in WAITING.
A request for a further page keeps the bindings of the request before it,
and so does a postponed one that comes again."
  (let (settings reply)
    (advice-add 'org-mcp--serve :around
                (lambda (serve request)
                  (unless (or (string-search "cursor" request) (string-search "\"postponed\"" (or reply "")))
                    (setq settings (pop waiting)))
                  (setq reply (org-mcp--with-settings settings (lambda () (funcall serve request))))))))

;;; agenda.el ends here

;;; org-mcp-server.el --- The connections to the org-mcp program -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Lines come in as VERB NUMBER REST; see src/bridge/connection.rs.
;; A handler that waits lets the filter run again, so requests are queued
;; and served one at a time.

;;; Code:

(require 'org-mcp-commit)

(declare-function org-mcp--status "org-mcp-status")
(declare-function org-mcp-module-reply "ext:org-mcp-module")
(declare-function org-mcp-module-serve "ext:org-mcp-module")
(declare-function org-mcp-module-warm-up "ext:org-mcp-module")
(defvar org-mcp--handlers)

(defconst org-mcp--confirm-patience 0.3
  "Seconds to wait for the program to say that a write is still wanted.
If it was only slow, it sends the request again.")

(defvar org-mcp--listener nil
  "The listening process, or nil.")

(defvar org-mcp--clients nil
  "The connected processes.")

(defvar org-mcp-clients-changed-hook nil
  "Run when a client has connected or gone.")

(defvar org-mcp--queue nil
  "The waiting requests, oldest first, each (PROCESS NUMBER JSON).")

(defvar org-mcp--draining nil
  "Non-nil while `org-mcp--queue' is being worked off.")

;;;; Requests

(defun org-mcp--call-handler (tool arguments)
  "Apply the Lisp handler of TOOL to ARGUMENTS; return its alist as a plist."
  (mapcan (lambda (field) (list (intern (format ":%s" (car field))) (cdr field)))
          (apply (cdr (assoc tool org-mcp--handlers)) arguments)))

(defun org-mcp--serve (request)
  "Return the reply to REQUEST; both are unibyte strings of JSON."
  (condition-case failure
      (org-mcp--as-request
       (lambda ()
         (let ((served (org-mcp--writing (lambda () (org-mcp-module-serve request (org-mcp--context))))))
           (if (stringp served)
               served
             (org-mcp-module-reply (apply #'org-mcp--call-handler served) nil)))))
    ((error quit) (org-mcp-module-reply nil (org-mcp--explain failure)))))

(defun org-mcp--send (process verb number &optional rest)
  "Send PROCESS the line of VERB, NUMBER and the bytes REST, if it is still there."
  (when (process-live-p process)
    (ignore-errors
      (process-send-string process (concat verb " " (number-to-string number) " " rest "\n")))))

(defun org-mcp--verdict (process number)
  "Return what PROCESS has said of request NUMBER: \"go\", \"stop\" or nil."
  (if (process-live-p process)
      (alist-get number (process-get process :verdicts))
    "stop"))

(defun org-mcp--confirm (process number)
  "Ask PROCESS if it is still waiting for request NUMBER, and fail if not."
  (org-mcp--send process "ask" number)
  (let ((deadline (+ (float-time) org-mcp--confirm-patience)))
    (while (and (not (org-mcp--verdict process number)) (< (float-time) deadline))
      ;; An integer keeps timers and other processes out of the transaction.
      (accept-process-output process 0.02 nil 0)))
  (pcase (org-mcp--verdict process number)
    ("go")
    ("stop" (org-mcp--fail-cancelled))
    (_ (signal 'org-mcp-error '("The program did not confirm the write in time, so nothing was changed"
                                "EMACS_UNAVAILABLE" ("Try again") "[[\"unconfirmed\", true]]")))))

(defun org-mcp--fail-cancelled ()
  "Fail because the client no longer wants the running request."
  (org-mcp--fail "EMACS_UNAVAILABLE" "The client stopped waiting, so nothing was changed"))

(defun org-mcp--send-progress (process number json)
  "Tell PROCESS how far request NUMBER is, in JSON.  Fail if it has cancelled."
  (org-mcp--send process "progress" number json)
  (accept-process-output process 0 nil 0)
  (when (equal (org-mcp--verdict process number) "stop")
    (org-mcp--fail-cancelled)))

(defun org-mcp--warm-up ()
  "Have the module start to read and index the notes on its own threads."
  (unless org-mcp--in-request
    ;; The first request will meet the same error, and report it.
    (ignore-errors
      (org-mcp--as-request (lambda () (org-mcp-module-warm-up (org-mcp--context)))))))

(defun org-mcp--drain ()
  "Serve the waiting requests, unless that is under way already."
  (cond
   (org-mcp--draining)
   ;; A Lisp program's own call is waiting for something.
   (org-mcp--in-request (run-at-time 0.02 nil #'org-mcp--filter nil ""))
   (t
    (let ((org-mcp--draining t)
          (org-mcp--interrupted (org-mcp--interruption 'org-mcp--filter))
          (inhibit-quit t))
      (while org-mcp--queue
        (pcase-let ((`(,process ,number ,request) (pop org-mcp--queue)))
          (unless (org-mcp--verdict process number)
            (let ((org-mcp--confirm-function (lambda () (org-mcp--confirm process number)))
                  (org-mcp--progress-function (lambda (json) (org-mcp--send-progress process number json))))
              (org-mcp--send process "done" number (org-mcp--serve request))))
          (process-put process :verdicts
                       (seq-filter (lambda (verdict) (> (car verdict) number))
                                   (process-get process :verdicts)))))))))

(defun org-mcp--receive (process line)
  "Act on a whole LINE from PROCESS."
  (when (string-match "\\`\\([a-z]+\\) \\([0-9]+\\) " line)
    (let ((verb (match-string 1 line))
          (number (string-to-number (match-string 2 line)))
          (rest (substring line (match-end 0))))
      (pcase verb
        ("call" (setq org-mcp--queue (nconc org-mcp--queue (list (list process number rest)))))
        ("init" (process-put process :init rest))
        ("status" (org-mcp--send process "status" number (org-mcp--status)))
        (_ (push (cons number verb) (process-get process :verdicts)))))))

(defun org-mcp--filter (process output)
  "Split the OUTPUT of PROCESS into lines, and serve the requests among them."
  (let ((start 0) end)
    (while (setq end (string-search "\n" output start))
      (let ((parts (cons (substring output start end) (process-get process :partial))))
        (process-put process :partial nil)
        (org-mcp--receive process (apply #'concat (nreverse parts))))
      (setq start (1+ end)))
    (when (< start (length output))
      (push (substring output start) (process-get process :partial))))
  (org-mcp--drain))

;;;; Listening

(defun org-mcp--open-socket (socket &rest options)
  "Make a process on the local SOCKET, with further OPTIONS."
  (let ((process-adaptive-read-buffering nil))
    (apply #'make-network-process :name "org-mcp" :family 'local :service socket
           :coding 'binary :noquery t :filter #'org-mcp--filter options)))

(defun org-mcp--sentinel (process _event)
  "Keep `org-mcp--clients' up to date on PROCESS."
  (setq org-mcp--clients (delq process org-mcp--clients))
  (when (eq (process-status process) 'open)
    (set-process-query-on-exit-flag process nil)
    (push process org-mcp--clients)
    (org-mcp--warm-up))
  (run-hooks 'org-mcp-clients-changed-hook))

(defun org-mcp--prepare-socket (socket)
  "Make sure that SOCKET is free, in a folder that only the user can enter."
  (let ((folder (file-name-directory socket)))
    (when (> (string-bytes socket) 100)
      (user-error "The name in `org-mcp-socket' is over 100 bytes; choose a shorter one"))
    (with-file-modes #o700
      (make-directory folder t))
    (unless (and (eql (file-attribute-user-id (file-attributes (file-truename folder))) (user-uid))
                 (zerop (logand (file-modes folder) #o077)))
      (user-error "Others can enter %s; run chmod 700 on it, or change `org-mcp-socket'" folder)))
  (when-let* ((attributes (file-attributes socket)))
    (unless (string-prefix-p "s" (file-attribute-modes attributes))
      (user-error "%s is in the way, and is not a socket" socket))
    (when-let* ((other (ignore-error file-error (org-mcp--open-socket socket))))
      (delete-process other)
      (user-error "Another Emacs is serving org-mcp on %s" socket))
    (delete-file socket)))

(defun org-mcp--listen (socket)
  "Listen on SOCKET, and on no other."
  (unless (and (process-live-p org-mcp--listener)
               (equal (process-contact org-mcp--listener :service) socket)
               (file-exists-p socket))
    (org-mcp--stop-listening)
    (org-mcp--prepare-socket socket)
    (setq org-mcp--listener
          (with-file-modes #o700
            (org-mcp--open-socket socket :server 64 :sentinel #'org-mcp--sentinel)))
    (add-hook 'kill-emacs-hook #'org-mcp--stop-listening)))

(defun org-mcp--stop-listening ()
  "Close the socket and every connection."
  (remove-hook 'kill-emacs-hook #'org-mcp--stop-listening)
  (mapc #'delete-process (copy-sequence org-mcp--clients))
  (when org-mcp--listener
    (let ((socket (process-contact org-mcp--listener :service)))
      (delete-process org-mcp--listener)
      (setq org-mcp--listener nil)
      (delete-file socket))))

(provide 'org-mcp-server)
;;; org-mcp-server.el ends here

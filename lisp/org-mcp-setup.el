;;; org-mcp-setup.el --- From an installed package to a working client -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; `org-mcp-setup' asks all its questions first, so that nothing
;; interrupts the user when the build ends minutes later.  It builds by
;; running scripts/install, as make install does.  Its last page offers
;; `org-mcp-setup-model', which runs the program's model command.

;;; Code:

(require 'compile)
(require 'org-mcp)

(declare-function org-mcp-module-version "ext:org-mcp-module")

(defconst org-mcp-setup--clients
  '("claude-code" "claude-desktop" "codex" "cursor" "vscode" "mcp.el")
  "The clients that org-mcp config knows.")

(defvar org-mcp-setup--client (car org-mcp-setup--clients)
  "The client that was chosen last.")

;;;; Questions

(defun org-mcp-setup--describe (files)
  "Return a phrase that names the first few of FILES."
  (org-mcp--first-few (mapcar #'abbreviate-file-name files)))

(defun org-mcp-setup--not-yet-allowed (files allowed)
  "Return the local, existing FILES that the list ALLOWED does not cover."
  (seq-remove (lambda (file)
                (or (file-remote-p file)
                    (not (file-exists-p file))
                    (seq-some (lambda (entry)
                                (let ((entry (expand-file-name entry org-directory)))
                                  (or (file-equal-p file entry) (file-in-directory-p file entry))))
                              allowed)))
              (mapcar #'expand-file-name files)))

(defun org-mcp-setup--read-notes ()
  "Ask which notes to allow, and return them."
  (let ((allowed (and org-mcp-allowed-files
                      (y-or-n-p (format "Keep allowing %s? "
                                        (org-mcp-setup--describe org-mcp-allowed-files)))
                      org-mcp-allowed-files)))
    (cl-flet ((allow (files) (setq allowed (append allowed (mapcar #'abbreviate-file-name files)))))
      (pcase-dolist (`(,name . ,offer) `(("org-directory" ,org-directory)
                                         ("org-agenda-files" . ,(org-agenda-files t))))
        (let ((files (org-mcp-setup--not-yet-allowed offer allowed)))
          (when (and files (y-or-n-p (format "Let clients read and edit your %s (%s)? "
                                             name (org-mcp-setup--describe files))))
            (allow files))))
      (while (y-or-n-p (if allowed "Allow another file or directory? " "Allow a file or directory? "))
        (allow (org-mcp-setup--not-yet-allowed (list (read-file-name "Allow: " "~/" "~/" t)) allowed))))
    allowed))

(defconst org-mcp-setup--rule-questions
  '((org-mcp-hidden . "Hide (files, folders, globs or :tags:, with commas between): ")
    (org-mcp-protected . "Let clients read but not change: ")
    (org-mcp-confirm . "Ask me before changing (t for everything): ")
    (org-mcp-attachments . "Let clients read other files with the extensions (such as png, txt): "))
  "The options that limit clients, each with its question.")

(defun org-mcp-setup--read-rules ()
  "Ask what clients may read and change; return an alist of options and values."
  (when (y-or-n-p "Hide or protect some notes, approve changes, or allow attachments? ")
    (mapcar (pcase-lambda (`(,option . ,question))
              (let* ((value (symbol-value option))
                     (shown (if (eq value t) "t" (string-join (ensure-list value) ", ")))
                     (answer (string-trim (read-string question shown))))
                ;; An item that has a comma stays whole as long as the answer is not edited.
                (cons option (cond ((equal answer shown) value)
                                   ((and (eq option 'org-mcp-confirm) (equal answer "t")) t)
                                   (t (split-string answer "," t " +"))))))
            org-mcp-setup--rule-questions)))

;;;; Building

(defun org-mcp-setup--find-cargo ()
  "Return the cargo program, or nil."
  ;; An Emacs started from a desktop seldom has the shell's PATH.
  (let ((exec-path (append exec-path (list (expand-file-name "~/.cargo/bin")))))
    (executable-find (or (getenv "CARGO") "cargo"))))

(defun org-mcp-setup--cargo ()
  "Return the cargo program, or fail."
  (or (org-mcp-setup--find-cargo)
      (user-error "Building org-mcp needs Rust; install it from https://rustup.rs and try again")))

(defun org-mcp-setup--source-to-build ()
  "Return the folder to build in, or nil to use what is installed.
Without Rust, an installation will do if it was built from these sources."
  (when-let* ((source (org-mcp--source-directory)))
    (and (or (org-mcp-setup--find-cargo)
             (not (equal (org-mcp--module-hash (org-mcp--installed-module)) (org-mcp--source-hash))))
         source)))

(defun org-mcp-setup--check ()
  "Fail unless org-mcp can be built here, or is installed already."
  (org-mcp--require-modules)
  (cond ((org-mcp-setup--source-to-build) (org-mcp-setup--cargo))
        ((not (file-exists-p (org-mcp--installed-module)))
         (user-error "The Rust sources are not beside %s; run make install in a checkout of org-mcp"
                     org-mcp--lisp-directory))))

(define-compilation-mode org-mcp-setup-build-mode "Build"
  "The mode of the buffer in which org-mcp is built."
  (add-hook 'compilation-finish-functions #'org-mcp-setup--after-build nil t))

(defun org-mcp-setup--cargo-environment ()
  "Return the environment variables that let a child process find cargo."
  (let ((cargo (org-mcp-setup--cargo)))
    (list (concat "CARGO=" cargo)
          (concat "PATH=" (getenv "PATH") path-separator (file-name-directory cargo)))))

(defun org-mcp-setup--build (source)
  "Start to build and install from the folder SOURCE."
  (let* ((default-directory source)
         (compilation-environment
          `(,@(org-mcp-setup--cargo-environment)
            ,(concat "EMACS=" (expand-file-name invocation-name invocation-directory))
            ;; The loader prefers a module in target/release, which has no source hash.
            ;; If make has left one there, rebuild it so that it is not stale.
            ;; Otherwise build elsewhere, so as not to create one.
            ,(concat "CARGO_TARGET_DIR="
                     (cond ((file-exists-p "target/release") "target")
                           ((getenv "CARGO_TARGET_DIR"))
                           (t "target/setup"))))))
    (compilation-start (concat "sh scripts/install " (shell-quote-argument (org-mcp--prefix)))
                       #'org-mcp-setup-build-mode (lambda (_) "*org-mcp build*"))))

(defun org-mcp-setup--after-build (buffer outcome)
  "Finish the setup if the build in BUFFER succeeded.
OUTCOME is the status message of the compilation."
  (if (string-prefix-p "finished" outcome)
      (org-mcp-setup--finish org-mcp-setup--client)
    (message "org-mcp was not built; see %s, where g tries again" (buffer-name buffer))))

;;;; Search by meaning

(define-compilation-mode org-mcp-setup-model-mode "Model"
  "The mode of the buffer in which an embedding model is fetched."
  (add-hook 'compilation-finish-functions #'org-mcp-setup--after-fetch nil t))

(defun org-mcp-setup--after-fetch (buffer outcome)
  "Turn search by meaning on if the fetch in BUFFER succeeded.
OUTCOME is the status message of the compilation."
  (with-current-buffer buffer
    (save-excursion
      (goto-char (point-max))
      ;; The program's last line is the model's folder.
      (if (not (and (string-prefix-p "finished" outcome) (re-search-backward "^/.*" nil t)))
          (message "No model was fetched; see %s, where g tries again" (buffer-name))
        (customize-save-variable 'org-mcp-model (abbreviate-file-name (match-string-no-properties 0)))
        (message "org-mcp now searches by meaning too")))))

;;;###autoload
(defun org-mcp-setup-model (name)
  "Fetch the embedding model NAME, and turn search by meaning on.
NAME is \"english\", \"multilingual\", or OWNER/MODEL on Hugging Face.
The first time, this also builds the program that runs models.  It works
in the background, and saves `org-mcp-model' with Customize."
  (interactive (list (completing-read (format-prompt "Embedding model" "english")
                                      '("english" "multilingual") nil nil nil nil "english")))
  (let ((default-directory (expand-file-name "~/"))
        (program (concat (org-mcp--prefix) "bin/org-mcp")))
    (unless (file-exists-p program)
      (user-error "There is no %s yet; run M-x org-mcp-setup" program))
    (let ((compilation-environment
           (unless (file-exists-p (org-mcp--embedder)) (org-mcp-setup--cargo-environment))))
      (compilation-start (mapconcat #'shell-quote-argument (list program "model" name) " ")
                         #'org-mcp-setup-model-mode (lambda (_) "*org-mcp model*")))))

(defun org-mcp-setup--offer-model ()
  "Insert an offer to turn search by meaning on."
  (insert "\nSearch goes by words.  A local model can find notes by their meaning too.\n"
          "It takes a few minutes to build, and a download of 90 MB for English\n"
          "or 480 MB for other languages:\n\n")
  (insert-text-button "M-x org-mcp-setup-model"
                      'action (lambda (_) (call-interactively #'org-mcp-setup-model)))
  (insert "\n"))

;;;; Finishing

(defun org-mcp-setup--start ()
  "Enable the server if that is possible now, and return what to tell the user."
  (if (and (featurep 'org-mcp-module)
           (or (not (equal (org-mcp-module-version) org-mcp-version))
               (and org-mcp--loaded-hash
                    (not (equal org-mcp--loaded-hash
                                (org-mcp--module-hash (org-mcp--installed-module)))))))
      "Restart Emacs and your client: this Emacs still has the old module."
    (condition-case failure
        (progn (org-mcp-enable) "This Emacs is now listening.")
      (error (format "This Emacs is not listening: %s" (error-message-string failure))))))

(defun org-mcp-setup--finish (client)
  "Enable the server, and show what is left to do for CLIENT."
  (let* ((default-directory (expand-file-name "~/"))
         (program (concat (org-mcp--prefix) "bin/org-mcp"))
         (socket (unless (equal org-mcp-socket (eval (car (get 'org-mcp-socket 'standard-value)) t))
                   (list "--socket" (expand-file-name org-mcp-socket))))
         (state (org-mcp-setup--start)))
    (with-current-buffer (get-buffer-create "*org-mcp setup*")
      (special-mode)
      (let ((inhibit-read-only t)
            (coding-system-for-read 'utf-8))
        (erase-buffer)
        (insert "org-mcp is installed.  " state "\n\n"
                (if org-mcp-allowed-files
                    (format "Clients may use %s.\n\n" (org-mcp-setup--describe org-mcp-allowed-files))
                  "Clients may use no notes until you set org-mcp-allowed-files.\n\n")
                "1. Tell " client " about it.  ")
        (apply #'call-process program nil t nil (append socket (list "config" client)))
        (insert "\n2. To listen whenever Emacs starts, have this in your init file:\n\n"
                "(org-mcp-enable)\n\n"
                "If the client gets no answer, this says why:\n\n"
                (mapconcat #'shell-quote-argument `(,program ,@socket "doctor") " ") "\n")
        (unless org-mcp-model
          (org-mcp-setup--offer-model)))
      (goto-char (point-min))
      (display-buffer (current-buffer)))))

;;;###autoload
(defun org-mcp-setup ()
  "Build org-mcp, ask which notes to allow, and show a client's configuration.
The build runs in the background, and installs under
`org-mcp-install-prefix'.  An unpacked archive needs no build.
The notes are saved with Customize, as `org-mcp-allowed-files', and
so are any rules for them.
Run this again after upgrading the package."
  (interactive)
  (org-mcp-setup--check)
  (let* ((notes (org-mcp-setup--read-notes))
         (rules (and notes (org-mcp-setup--read-rules))))
    ;; The rules come first, so that no note is open without them.
    (pcase-dolist (`(,option . ,value) `(,@rules (org-mcp-allowed-files . ,notes)))
      (unless (equal value (symbol-value option))
        (customize-save-variable option value))))
  (setq org-mcp-setup--client
        (completing-read (format-prompt "MCP client" org-mcp-setup--client)
                         org-mcp-setup--clients nil t nil nil org-mcp-setup--client))
  (if-let* ((source (org-mcp-setup--source-to-build)))
      (org-mcp-setup--build source)
    (org-mcp-setup--finish org-mcp-setup--client)))

(provide 'org-mcp-setup)
;;; org-mcp-setup.el ends here

;;; org-mcp-install-test.el --- Every way of installing ends in an edit -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; Each test follows the manual in a scratch home, from a git repository
;; made of the working tree.  make test-install builds the checkout first
;; and lends its target folder, so no dependency is compiled again.

;;; Code:

(require 'ert)
(require 'org-mcp-test-manual)

(defconst org-mcp-install-test--edit
  '("call" "org-edit-body"
    "{\"resourceUri\": \"org-headline://n.org#Count\", \"oldBody\": \"end\", \"newBody\": \"+ end\"}")
  "The arguments that have the program add one plus sign to the note.")

(defun org-mcp-install-test--should-have-edits (count)
  "Check that the note has been edited COUNT times."
  (should (equal (org-mcp-test--text (expand-file-name "org/n.org"))
                 (concat "* Count\n" (apply #'concat (make-list count "+ ")) "end\n"))))

(defun org-mcp-install-test--in-home (body)
  "Call BODY in a scratch home that has org/n.org and the repository org-mcp."
  (let* ((home (file-truename (make-temp-file "/tmp/om " t)))
         (default-directory (file-name-as-directory home))
         (process-environment (append (list (concat "HOME=" home) (concat "CHECKOUT=" org-mcp-test--root)
                                            "ORG_MCP_MODULE" "XDG_CONFIG_HOME" "MAKEFLAGS" "PREFIX")
                                      process-environment)))
    (unwind-protect
        (progn
          (org-mcp-test--shell
           "mkdir org org-mcp
            printf '* Count\\nend\\n' >org/n.org
            git -C \"$CHECKOUT\" ls-files -co --exclude-standard | tar -cf - -C \"$CHECKOUT\" -T - | tar -xf - -C org-mcp
            cd org-mcp
            git init -q
            git add .
            git -c user.name=test -c user.email=test@example.com commit -qm test")
          (funcall body))
      (delete-directory home t))))

(defmacro org-mcp-install-test--with-home (&rest body)
  "Run BODY in a scratch home that has org/n.org and the repository org-mcp."
  (declare (debug t))
  `(org-mcp-install-test--in-home (lambda () ,@body)))

(defun org-mcp-install-test--example (page name)
  "Return the example NAME on the manual's PAGE, for the scratch repository."
  (string-replace "REPOSITORY-URL" (concat "file://" (string-replace " " "%20" default-directory) "org-mcp")
                  (cdr (assoc name (org-mcp-test--blocks page)))))

(defun org-mcp-install-test--emacs (answers &rest forms)
  "Have the user's Emacs evaluate FORMS, with ANSWERS typed when it asks.
Return all that it printed."
  (with-temp-file "session.el"
    (insert ";; -*- lexical-binding: t -*-\n")
    (dolist (form `((require 'ert)
                    (require 'package)
                    (setq package-archives nil
                          package-user-dir "~/elpa"
                          user-init-file "~/init.el"
                          custom-file "~/custom.el")
                    (load custom-file t)
                    (package-initialize)
                    ,@forms))
      (print form (current-buffer))))
  (org-mcp-test--shell (format "printf '%%s\\n' %s | \"$EMACS\" -Q --batch -l session.el 2>&1"
                               (mapconcat #'shell-quote-argument answers " "))))

(defun org-mcp-install-test--backdate (folder)
  "Return a command to make the sources in FOLDER older than their build.
Cargo then takes the checkout's build of the same text, which saves minutes."
  (format "find %s -type f \\( -name '*.rs' -o -name 'Cargo.*' \\) -exec touch -t 200101010000 {} +" folder))

(defun org-mcp-install-test--edit-through (program)
  "Return a form that has PROGRAM edit the note through the evaluating Emacs."
  `(let ((bridge (apply #'start-process "bridge" nil (expand-file-name ,program) ',org-mcp-install-test--edit)))
     (while (process-live-p bridge)
       (accept-process-output nil 0.05))))

(defconst org-mcp-install-test--edit-through-socket
  (org-mcp-install-test--edit-through "~/.local/bin/org-mcp")
  "A form that has the installed program edit the note through this Emacs.")

(defun org-mcp-install-test--set-up (&rest install)
  "Evaluate the forms INSTALL, go through `org-mcp-setup', and edit the note.
Then edit it after a restart, and with no Emacs running."
  (let ((output
         (apply
          #'org-mcp-install-test--emacs '("y" "n" "n" "cursor")
          `(,@install
            (should (string-suffix-p "not built yet; run M-x org-mcp-setup"
                                     (cadr (should-error (org-mcp-enable) :type 'user-error))))
            (call-interactively 'org-mcp-setup)
            (should (process-live-p (get-buffer-process "*org-mcp build*")))
            (while compilation-in-progress
              (accept-process-output nil 0.1))
            (dolist (buffer '("*org-mcp build*" "*org-mcp setup*"))
              (princ (with-current-buffer buffer (buffer-string))))
            ,org-mcp-install-test--edit-through-socket))))
    (should (string-search "This Emacs is now listening" output))
    (should (string-search (format "\"command\": \"%s.local/bin/org-mcp\"" default-directory) output))
    (should-not (string-match-p "org-mcp[-a-z]*\\.el:[0-9:]* ?\\(Warning\\|Error\\)" output)))
  (org-mcp-install-test--should-have-edits 1)
  (org-mcp-install-test--headless ".local/bin/org-mcp")
  (org-mcp-install-test--should-have-edits 2))

(defun org-mcp-install-test--headless (program)
  "Have PROGRAM edit the note, in the bare environment of a client."
  (org-mcp-test--shell
   (format "env -i HOME=\"$HOME\" PATH=\"$PATH\" %s --headless --emacs \"$EMACS\" --allow org %s"
           program (mapconcat #'shell-quote-argument org-mcp-install-test--edit " "))))

(ert-deftest org-mcp-install-test-tarball ()
  "Compile org-mcp afresh from the tarball, which no other test does."
  (org-mcp-install-test--with-home
   (org-mcp-test--shell "make -C org-mcp package && mv org-mcp/dist/*.tar . && rm -rf org-mcp")
   (org-mcp-install-test--set-up `(package-install-file ,(format "org-mcp-%s.tar" org-mcp-version)))
   (org-mcp-install-test--emacs nil '(org-mcp-enable) org-mcp-install-test--edit-through-socket)
   (org-mcp-install-test--should-have-edits 3)
   ;; An upgrade deletes the package's folder.
   (delete-directory "elpa" t)
   (org-mcp-install-test--headless ".local/bin/org-mcp")
   (org-mcp-install-test--should-have-edits 4)))

(defun org-mcp-install-test--from-git (form)
  "Install with the package-vc FORM, set up, and then upgrade."
  (org-mcp-install-test--set-up form `(shell-command ,(org-mcp-install-test--backdate "~/elpa")))
  (should (file-exists-p "elpa/org-mcp/lisp/org-mcp.elc"))
  (should-not (directory-files-recursively "elpa/org-mcp/test" "\\.elc\\'"))
  (should (equal (org-mcp-test--shell "git -C elpa/org-mcp status --porcelain") ""))
  (org-mcp-install-test--emacs nil form '(org-mcp-enable) org-mcp-install-test--edit-through-socket)
  (org-mcp-install-test--should-have-edits 3)
  (org-mcp-test--shell "echo >>elpa/org-mcp/src/lib.rs")
  (org-mcp-install-test--emacs
   nil '(should (string-search "out of date" (cadr (should-error (org-mcp-enable)))))
   '(should-not (featurep 'org-mcp-module))))

(ert-deftest org-mcp-install-test-use-package ()
  (skip-unless (>= emacs-major-version 30))
  (org-mcp-install-test--with-home
   (org-mcp-install-test--from-git (read (org-mcp-install-test--example "README.org" "use-package")))))

(ert-deftest org-mcp-install-test-package-vc-install ()
  (skip-unless (>= emacs-major-version 29))
  (org-mcp-install-test--with-home
   (org-mcp-install-test--from-git (read (org-mcp-install-test--example "docs/installing.org" "package-vc")))))

(ert-deftest org-mcp-install-test-symlinked-layout ()
  "Install as straight and elpaca do, by compiling links to the Lisp."
  (org-mcp-install-test--with-home
   (org-mcp-test--shell
    (concat (org-mcp-install-test--backdate "org-mcp") "
     mkdir build
     ln -s \"$HOME\"/org-mcp/lisp/*.el build
     \"$EMACS\" -Q --batch -L build -f batch-byte-compile build/*.el
     test -f build/org-mcp-loader.elc"))
   (org-mcp-install-test--set-up '(add-to-list 'load-path "~/build") '(require 'org-mcp))))

(ert-deftest org-mcp-install-test-make-install-and-move ()
  (org-mcp-install-test--with-home
   (org-mcp-test--shell
    (concat (org-mcp-install-test--backdate "org-mcp") "
     make -C org-mcp install PREFIX=\"$HOME/first\"
     make -C org-mcp install PREFIX=\"$HOME/first\"
     mv org-mcp/Makefile . && rm -rf org-mcp
     mv first moved
     ln -s moved/bin/org-mcp link"))
   (org-mcp-install-test--headless "moved/bin/org-mcp")
   (org-mcp-install-test--headless "./link")
   (org-mcp-install-test--should-have-edits 2)
   (should (string-search
            "moved/bin/org-mcp"
            (org-mcp-install-test--emacs
             '("y" "n" "n" "codex") '(add-to-list 'load-path "~/moved/share/org-mcp/lisp") '(require 'org-mcp)
             '(org-mcp-setup) '(should (process-live-p org-mcp--listener))
             '(princ (with-current-buffer "*org-mcp setup*" (buffer-string))))))
   (should (equal (org-mcp-test--shell "make -s uninstall PREFIX=\"$HOME/moved\"; find moved -type f") ""))))

(defun org-mcp-install-test--with-archive (body)
  "Unpack the archive of make dist as the folder any/where, and call BODY.
BODY runs with no cargo, nor any other program but Emacs, env and sh."
  (org-mcp-test--shell
   (concat (org-mcp-install-test--backdate "org-mcp") "
    make -C org-mcp dist
    mkdir any programs
    tar -xzf org-mcp/dist/org-mcp-*.tar.gz -C any
    mv any/org-mcp-* any/where
    ln -s \"$(command -v env)\" \"$(command -v sh)\" programs"))
  (let ((process-environment `(,(concat "PATH=" (expand-file-name "programs"))
                               ,(concat "EMACS=" (executable-find (getenv "EMACS")))
                               "CARGO" "CARGO_HOME" "CARGO_TARGET_DIR" "RUSTUP_HOME"
                               ,@process-environment)))
    (should-error (org-mcp-test--shell "command -v cargo"))
    (funcall body)))

(defun org-mcp-install-test--set-up-from-archive (&rest install)
  "Evaluate the forms INSTALL, set up without a build, and edit the note."
  (let ((output (apply #'org-mcp-install-test--emacs '("y" "n" "n" "cursor")
                       `(,@install
                         (org-mcp-setup)
                         (should-not (get-buffer "*org-mcp build*"))
                         (princ (with-current-buffer "*org-mcp setup*" (buffer-string)))
                         ,(org-mcp-install-test--edit-through "~/any/where/bin/org-mcp")))))
    (should (string-search "This Emacs is now listening" output))
    (should (string-search (format "\"command\": \"%sany/where/bin/org-mcp\"" default-directory) output))))

(ert-deftest org-mcp-install-test-archive ()
  (org-mcp-install-test--with-home
   (org-mcp-install-test--with-archive
    (lambda ()
      (delete-directory "org-mcp" t)
      (should-not (directory-files-recursively "any" "\\.elc\\'"))
      (org-mcp-install-test--headless "any/where/bin/org-mcp")
      (org-mcp-install-test--should-have-edits 1)
      (org-mcp-install-test--set-up-from-archive
       (read (format "(progn %s)" (string-replace "FOLDER" "~/any/where"
                                                  (org-mcp-install-test--example "README.org" "archive")))))
      (org-mcp-install-test--should-have-edits 2)))))

(ert-deftest org-mcp-install-test-archive-beside-the-package ()
  "A package with the Rust sources uses an archive that was built from them."
  (org-mcp-install-test--with-home
   (org-mcp-install-test--with-archive
    (lambda ()
      (let ((install '(progn (setq org-mcp-install-prefix "~/any/where")
                             (add-to-list 'load-path "~/org-mcp/lisp")
                             (require 'org-mcp))))
        (org-mcp-install-test--set-up-from-archive install)
        (org-mcp-install-test--should-have-edits 1)
        (org-mcp-test--shell "echo >>org-mcp/src/lib.rs")
        (org-mcp-install-test--emacs
         nil install '(should (string-search "needs Rust" (cadr (should-error (org-mcp-setup)))))))))))

(ert-deftest org-mcp-install-test-search-by-meaning ()
  "Build the embedder from the installed sources, when the user takes the offer."
  (skip-unless (getenv "ORG_MCP_MODEL"))
  (org-mcp-install-test--with-home
   (org-mcp-test--shell
    (concat (org-mcp-install-test--backdate "org-mcp") "
     make -C org-mcp install
     rm -rf org-mcp
     test ! -e .local/lib/org-mcp/org-mcp-embed
     mkdir -p .local/share/org-mcp/models/some
     ln -s \"$ORG_MCP_MODEL\" .local/share/org-mcp/models/some/model"))
   (org-mcp-install-test--emacs
    '("y" "n" "n" "codex" "some/model") '(add-to-list 'load-path "~/.local/share/org-mcp/lisp") '(require 'org-mcp)
    '(org-mcp-setup)
    '(with-current-buffer "*org-mcp setup*"
       (button-activate (next-button (point-min))))
    '(while compilation-in-progress
       (accept-process-output nil 0.1))
    '(should (equal org-mcp-model "~/.local/share/org-mcp/models/some/model")))
   (should (string-search "some/model: 384 dimensions"
                          (org-mcp-test--shell ".local/bin/org-mcp --headless --load custom.el doctor")))))

(ert-deftest org-mcp-install-test-cargo-install ()
  (org-mcp-install-test--with-home
   (org-mcp-test--shell
    (concat (string-trim (org-mcp-install-test--example "docs/installing.org" "cargo-install"))
            " --root cargo"))
   (should (string-search "run M-x org-mcp-setup"
                          (cadr (should-error (org-mcp-install-test--headless "cargo/bin/org-mcp")))))
   (org-mcp-test--shell (concat (org-mcp-install-test--backdate "org-mcp") "; make -C org-mcp install"))
   (org-mcp-install-test--headless "cargo/bin/org-mcp")
   (org-mcp-install-test--should-have-edits 1)))

(provide 'org-mcp-install-test)
;;; org-mcp-install-test.el ends here

;;; org-mcp.el --- Let AI clients read and edit Org and Markdown notes -*- lexical-binding: t; -*-

;; Version: 0.1.0
;; Package-Requires: ((emacs "28.2"))
;; Keywords: outlines, tools
;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; An MCP server for your notes.  `org-mcp-setup' builds it, asks which
;; notes to allow and shows what to tell your client.  From then on,
;; `org-mcp-enable' starts it.
;;
;; A Rust module finds things, plans edits and saves them.  Org's own
;; commands do what is Org's to do, and your buffers show each change.
;; Loading this file starts nothing.

;;; Code:

(require 'org-mcp-agenda-refresh)
(require 'org-mcp-core)
(require 'org-mcp-diary)
(require 'org-mcp-edit)
(require 'org-mcp-search)
(require 'org-mcp-log)
(require 'org-mcp-preload)
(require 'org-mcp-review)
(require 'org-mcp-server)
(require 'org-mcp-status)
(require 'org-mcp-tasks)
(require 'org-mcp-windows)

(declare-function org-mcp-module-stop-embedding "ext:org-mcp-module")
(declare-function org-mcp-module-tool-names "ext:org-mcp-module")
(autoload 'org-mcp-setup "org-mcp-setup" nil t)
(autoload 'org-mcp-setup-model "org-mcp-setup" nil t)

;;;; Options

(defgroup org-mcp nil
  "Let AI clients read and edit Org and Markdown notes."
  :group 'org)

(defcustom org-mcp-allowed-files nil
  "The files and directories that clients may use; nil for none.
A directory admits the .org, .org_archive and .md files below it,
outside folders whose names begin with a dot.  A file admits its
archive too.  True names are compared, so a link admits nothing
that is not admitted itself.  A relative name is taken to be in
`org-directory'."
  :type '(repeat file)
  :risky t)

(defcustom org-mcp-hidden nil
  "What clients may not see, among the allowed files.
Each item is a file, a folder, a glob such as \"*-private.md\", or a
tag written \":tag:\".  A relative name counts from each allowed
directory.  A hidden file is as if it were not allowed.  An entry with
a hidden tag is closed with its subtree, as an encrypted one is."
  :type '(repeat string)
  :risky t)

(defcustom org-mcp-protected nil
  "What clients may read but not change.
The items are as for `org-mcp-hidden'."
  :type '(repeat string)
  :risky t)

(defcustom org-mcp-confirm nil
  "What clients may change only with your approval; t for everything.
The items are as for `org-mcp-hidden'.  Such a change waits until you
accept or reject it in `org-mcp-review'."
  :type '(choice (const :tag "Everything" t) (repeat string))
  :risky t)

(defcustom org-mcp-attachments nil
  "The extensions of other files that clients may read, such as \"png\".
The files must be in an allowed directory."
  :type '(repeat string)
  :risky t)

(defcustom org-mcp-socket "~/.local/state/org-mcp/socket"
  "Where `org-mcp-enable' listens.
Only you may be able to enter its folder.  If you change it, give
the org-mcp program the same name with --socket."
  :type 'file
  :risky t)

(defcustom org-mcp-read-only nil
  "Non-nil means refuse every write."
  :type 'boolean
  :risky t)

(defcustom org-mcp-allow-code nil
  "Non-nil means let clients write Lisp that Emacs evaluates without asking.
That is Lisp in a diary date, a Babel header argument, a table
formula, a macro or a dynamic block, and anything in a file that a
capture template is read from.  A client can then run any program."
  :type 'boolean
  :risky t)

(defcustom org-mcp-create-ids nil
  "Non-nil means give an ID to every headline that a client edits."
  :type 'boolean)

(defcustom org-mcp-watch-files t
  "Non-nil means let the system report changes to your notes, where it can.
Otherwise each search checks every file, which is slower."
  :type 'boolean)

(defcustom org-mcp-unsaved-buffers 'edit
  "What a write does when its buffer has changes that you have not saved."
  :type '(choice (const :tag "Edit the buffer and leave it unsaved" edit)
                 (const :tag "Refuse" refuse)))

(defcustom org-mcp-model nil
  "The folder of the embedding model for search by meaning; nil for none.
The command `org-mcp-setup-model' fetches a model and sets this."
  :type '(choice (const :tag "Search by words alone" nil) directory)
  :risky t)

(defcustom org-mcp-lighter "MCP "
  "What the mode line shows while a client is connected; nil for nothing."
  :type '(choice string (const :tag "Nothing" nil)))

(defcustom org-mcp-announce-changes t
  "Non-nil means show a line in the echo area for each change by a client."
  :type 'boolean)

(defcustom org-mcp-refresh-agenda t
  "Non-nil means rebuild an open agenda after a client changes its files."
  :type 'boolean)

(defcustom org-mcp-install-prefix "~/.local"
  "Where `org-mcp-setup' installs, and where the module is looked for.
The program is bin/org-mcp below it.  It is outside the package's
own folder, so that clients still find it after an upgrade."
  :type 'directory
  :risky t)

;;;; The handler table

(defconst org-mcp--lisp-handlers '(("org-edit-body" . org-mcp--tool-edit-body))
  "The tools that a Lisp function handles.  The module handles the others.")

(defvar org-mcp--handlers nil
  "An alist of the registered tools' names and handlers.
A handler is a function, or t for the module.")

(defun org-mcp--make-handlers ()
  "Return the value for `org-mcp--handlers' that registers every tool."
  (org-mcp--load-module)
  (mapcar (lambda (name) (or (assoc name org-mcp--lisp-handlers) (cons name t)))
          (org-mcp-module-tool-names)))

;;;; Work in the background

(defconst org-mcp--embedding-options '(org-mcp-allowed-files org-mcp-hidden org-mcp-model)
  "The options that say which text is embedded, and by which model.")

(defun org-mcp--stop-embedding ()
  "End the embedding model's processes, and drop their waiting work."
  ;; After an upgrade, the old module stays loaded until Emacs restarts.
  (when (fboundp 'org-mcp-module-stop-embedding)
    (org-mcp-module-stop-embedding)))

(defun org-mcp--embedding-option-changed (option value &rest _)
  "Stop embedding if VALUE is new to OPTION, so that no withdrawn file is read."
  (unless (equal value (symbol-value option))
    (org-mcp--stop-embedding)))

;;;; Commands

;;;###autoload
(defun org-mcp-enable ()
  "Register the tools, and listen for clients on `org-mcp-socket'."
  (interactive)
  (let ((handlers (org-mcp--make-handlers)))
    (org-mcp--listen (expand-file-name org-mcp-socket))
    (setq org-mcp--handlers handlers))
  (dolist (option org-mcp--embedding-options)
    (add-variable-watcher option #'org-mcp--embedding-option-changed))
  (org-mcp--show-status)
  (add-hook 'org-mcp-clients-changed-hook #'org-mcp--preload)
  (add-hook 'org-mcp-after-change-functions #'org-mcp--outdate-agendas)
  (when (called-interactively-p 'interactive)
    (message (if org-mcp-allowed-files
                 "org-mcp is listening"
               "org-mcp is listening, but `org-mcp-allowed-files' allows nothing yet"))))

(defun org-mcp-disable ()
  "Disconnect all clients, stop listening, and unregister the tools."
  (interactive)
  (org-mcp--stop-listening)
  (org-mcp--hide-status)
  (remove-hook 'org-mcp-clients-changed-hook #'org-mcp--preload)
  (remove-hook 'org-mcp-after-change-functions #'org-mcp--outdate-agendas)
  (org-mcp--kill-parked)
  (dolist (option org-mcp--embedding-options)
    (remove-variable-watcher option #'org-mcp--embedding-option-changed))
  (org-mcp--stop-embedding)
  (setq org-mcp--handlers nil))

(provide 'org-mcp)
;;; org-mcp.el ends here

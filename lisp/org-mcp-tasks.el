;;; org-mcp-tasks.el --- Org's task commands, run for a client -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The commands behind the task tools.

;;; Code:

(require 'org-mcp-edit)

(provide 'org-mcp-tasks)
;;; org-mcp-tasks.el ends here

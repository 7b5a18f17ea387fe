;;; org-mcp-finding.el --- What only Org can tell a search -*- lexical-binding: t; -*-

;; SPDX-License-Identifier: GPL-3.0-or-later

;;; Commentary:

;; The settings and answers that the module's searches need from Org.

;;; Code:

(require 'org-mcp-buffers)

(provide 'org-mcp-finding)
;;; org-mcp-finding.el ends here

;;; crs-xref.el --- Xref in a review and in its files  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; This says where xref asks the daemon.  The backend is in crs-lookup.el,
;; which is loaded on first use, since the first screen can do without xref.

;;; Code:

(require 'crs-worktree)

(declare-function evil-local-set-key "ext:evil-core")
(defvar xref-backend-functions)

(defun crs-xref-setup ()
  "Make xref ask the daemon in this buffer, which is a review or one of its files."
  (add-hook 'xref-backend-functions #'crs-xref--backend -50 t)
  (add-hook 'evil-local-mode-hook #'crs-xref--adapt-to-evil nil t)
  (crs-xref--adapt-to-evil))

;; A change of trust starts a file's major mode again.
(put 'crs-xref--backend 'permanent-local-hook t)

(add-hook 'crs-worktree-file-hook #'crs-xref-setup)

(defun crs-xref--adapt-to-evil ()
  "Give xref its keys under evil, if that is on in this buffer."
  (when (bound-and-true-p evil-local-mode)
    (evil-local-set-key 'motion (kbd "g d") #'xref-find-definitions)
    (evil-local-set-key 'motion (kbd "g D") #'xref-find-references)))

(defun crs-xref--backend ()
  "Return `crs', unless this buffer has a language server to ask."
  (let ((xref-backend-functions (remq t (remq #'crs-xref--backend xref-backend-functions))))
    ;; That of Emacs Lisp knows what is loaded, and not the pull request's code.
    (when (memq (run-hook-with-args-until-success 'xref-backend-functions) '(nil elisp))
      (require 'crs-lookup)
      'crs)))

(provide 'crs-xref)
;;; crs-xref.el ends here

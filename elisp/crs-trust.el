;;; crs-trust.el --- Keep a pull request from running code in Emacs  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A worktree holds a stranger's files, and they are reached in many ways:
;; xref, grep, Dired, a restored desktop.  So the guard goes by file name.
;;
;; Directory-local and file-local variables never apply there.  Until the
;; user trusts the pull request, mode hooks do not run either, because they
;; are what starts language servers and checkers, which run build scripts.
;; Global minor modes do start, except for those in `crs-trust-guarded'.
;;
;; Emacs has no hook that comes early enough for this, hence the advice.  It
;; changes nothing for any other file, and `crs-trust-mode' adds and removes it.

;;; Code:

(require 'seq)
(require 'crs-home)

(defconst crs-trust-guarded
  '(eglot-ensure lsp lsp-deferred lsp-mode lsp-bridge-mode lspce-mode
                 flymake-mode flycheck-mode)
  "Functions that run a project's code, and that global hooks may call.
In an untrusted buffer they work only as commands.")

(defvar-local crs-trust-foreign nil
  "Non-nil if this buffer visits no file, but has code from a pull request.")
(put 'crs-trust-foreign 'permanent-local t)

(defvar crs-trust--trusted nil
  "The worktrees that the daemon has said are trusted.")

;;;; What is trusted

(defun crs-trust--inside-p (file directory)
  "Return non-nil if FILE is in DIRECTORY, by its name or through a link."
  (and file
       (not (file-remote-p file))
       (or (string-prefix-p directory (expand-file-name file))
           (file-in-directory-p file directory))))

(defun crs-trust-worktree-p (file)
  "Return non-nil if FILE, which can be nil, is in a worktree of crs."
  (crs-trust--inside-p file (crs-home-directory "worktrees")))

(defun crs-trust--file ()
  "Return the file whose text this buffer has, or nil."
  (buffer-file-name (buffer-base-buffer)))

(defun crs-trust-confined-p ()
  "Return non-nil if this buffer has code that the user has not trusted.
Under `crs-trust-mode', nothing starts by itself in such a buffer."
  (or crs-trust-foreign
      (let ((file (crs-trust--file)))
        (and (crs-trust-worktree-p file)
             ;; By its true name: a link may lead into another worktree.
             (not (seq-some (lambda (worktree) (file-in-directory-p file worktree))
                            crs-trust--trusted))))))

(defun crs-trust-set (worktree trusted)
  "Record whether WORKTREE is TRUSTED, and restart its buffers if that is news."
  (let ((directory (file-name-as-directory worktree)))
    (unless (or (eq (not trusted) (not (member directory crs-trust--trusted)))
                ;; The user's own checkout is not guarded, and its buffers stay as they are.
                (not (crs-trust-worktree-p directory)))
      (setq crs-trust--trusted (if trusted
                                   (cons directory crs-trust--trusted)
                                 (delete directory crs-trust--trusted)))
      (dolist (buffer (buffer-list))
        (when (crs-trust--inside-p (buffer-file-name buffer) directory)
          (with-current-buffer buffer
            (kill-local-variable 'untrusted-content)
            (normal-mode t)))))))

;;;; The guard

(defun crs-trust--dir-locals-p (file)
  "Return non-nil if FILE may have directory-local variables."
  (not (crs-trust-worktree-p file)))

(defun crs-trust--instead-of-org ()
  "Return entries for `auto-mode-alist' that show org files as plain outlines."
  (mapcar (lambda (entry) (cons (car entry) #'outline-mode))
          (seq-filter (lambda (entry) (eq (cdr entry) 'org-mode)) auto-mode-alist)))

(defun crs-trust--without-locals (function &rest arguments)
  "Apply FUNCTION to ARGUMENTS, without local variables if in a worktree."
  (if (or crs-trust-foreign (crs-trust-worktree-p (crs-trust--file)))
      (let* ((confined (crs-trust-confined-p))
             (enable-local-variables nil)
             ;; Some configurations start their language servers from here.
             (hack-local-variables-hook (and (not confined) hack-local-variables-hook))
             ;; Org acts on a file's keywords as it starts, without any hook.
             (auto-mode-alist (append (and confined (crs-trust--instead-of-org))
                                      auto-mode-alist)))
        (apply function arguments))
    (apply function arguments)))

(defun crs-trust--run-mode-hooks (run &rest hooks)
  "Call RUN, which is `run-mode-hooks', with HOOKS or, if confined, with none."
  (if (or delay-mode-hooks (not (crs-trust-confined-p)))
      (apply run hooks)
    ;; From Emacs 29.3 on, this also keeps completion from expanding macros.
    (set (make-local-variable 'untrusted-content) t)
    (setq delayed-mode-hooks nil)
    (funcall run)))

(defun crs-trust--may-start-p (&rest _arguments)
  "Return non-nil if one of `crs-trust-guarded' may run now."
  (or (memq this-command (cons 'eglot crs-trust-guarded))
      (not (crs-trust-confined-p))))

(defconst crs-trust--advice
  `((dir-locals-find-file :before-while crs-trust--dir-locals-p)
    (hack-local-variables :around crs-trust--without-locals)
    (set-auto-mode :around crs-trust--without-locals)
    (run-mode-hooks :around crs-trust--run-mode-hooks)
    ,@(mapcar (lambda (function) (list function :before-while 'crs-trust--may-start-p))
              crs-trust-guarded))
  "The advice of `crs-trust-mode', as arguments for `advice-add'.")

;;;; The mode

(define-minor-mode crs-trust-mode
  "Keep the files of pull requests from running code in Emacs.
In the worktrees of crs, local variables never apply.  Until you trust the
pull request, no mode hook runs there, and the functions in
`crs-trust-guarded' work only as commands.

Loading crs or `crs-trust' turns this mode on, unless its variable is nil
by then.  Turning it off removes its advice, so that those files are opened
as any other is.  Buffers that are open already stay as they are."
  :global t
  :init-value t
  :require 'crs-trust
  :group 'crs
  (pcase-dolist (`(,function ,how ,advice) crs-trust--advice)
    (if crs-trust-mode
        (advice-add function how advice)
      (advice-remove function advice))))

(defun crs-trust-unload-function ()
  "Turn `crs-trust-mode' off, for `unload-feature'."
  (crs-trust-mode -1)
  nil)

;; An initial value does not run the body of a mode.
(when crs-trust-mode
  (crs-trust-mode))

(provide 'crs-trust)
;;; crs-trust.el ends here

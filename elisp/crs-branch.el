;;; crs-branch.el --- Choose a local branch and its base  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The trunk is the branch that pull requests are merged into.  The daemon says
;; which that is, from what git has already fetched.

;;; Code:

(require 'subr-x)
(require 'crs-connection)
(require 'crs-json)

;;;; Asking git

(defun crs-branch--git-lines (&rest arguments)
  "Return the lines that git prints for ARGUMENTS, or nil if it fails.
Its warnings are left out, so that none is taken for the name of a branch."
  (with-temp-buffer
    (and (eql (apply #'call-process "git" nil '(t nil) nil arguments) 0)
         (split-string (buffer-string) "\n" t))))

(defun crs-branch--git-line (&rest arguments)
  "Return the first line that git prints for ARGUMENTS, or nil if it fails."
  (car (apply #'crs-branch--git-lines arguments)))

(defun crs-branch-require-local ()
  "Signal an error unless `default-directory' is on this machine."
  (when (file-remote-p default-directory)
    (user-error "Only a repository on this machine can be reviewed")))

(defun crs-branch-require-repository ()
  "Signal an error unless `default-directory' is in a local git repository."
  (crs-branch-require-local)
  (with-temp-buffer
    (unless (eql (call-process "git" nil t nil "rev-parse" "--git-dir") 0)
      ;; Git has found a repository and will not use it, as when another user owns it.
      (if (string-search "safe." (buffer-string))
          (user-error "%s" (string-clean-whitespace (buffer-string)))
        (user-error "%s is not in a git repository" default-directory)))))

;;;; The trunk

(defun crs-branch--trunk (branch)
  "Return the trunk to review BRANCH against, or nil if there is none but itself.
This waits for the daemon, which needs no network for it."
  (let (answer refusal)
    (crs-connection-request 'FindTrunk
                            (list :Dir (expand-file-name default-directory) :Branch branch)
                            (lambda (result) (setq answer result))
                            (lambda (sentence _kind) (setq refusal sentence)))
    (while (not (or answer refusal))
      (accept-process-output nil 0.05))
    (when refusal
      (user-error "%s" refusal))
    (crs-json-get answer :trunk)))

;;;; Ranges

(defun crs-branch--range-p (branch)
  "Return non-nil if BRANCH is a whole range, which names its own base."
  (string-search ".." branch))

(defun crs-branch--default-base (branch)
  "Return the trunk to review BRANCH against, which there must be."
  (crs-branch-require-repository)
  (or (crs-branch--trunk branch)
      (user-error "There is no trunk to compare %s with; name a base, such as %s~3"
                  branch branch)))

(defun crs-branch-range (branch base)
  "Return the range of what BRANCH adds to BASE, or to the trunk if BASE is nil."
  (if (crs-branch--range-p branch)
      branch
    (concat (or base (crs-branch--default-base branch)) ".." branch)))

(defun crs-branch--read (prompt branches default)
  "Read one of BRANCHES, or any other revision, with PROMPT and DEFAULT.
Return nil for an empty answer."
  (let ((answer (completing-read (format-prompt prompt default) branches
                                 nil nil nil nil default)))
    (unless (string-empty-p answer)
      answer)))

(defun crs-branch--all ()
  "Return the names of the local and the remote branches of the repository here."
  (crs-branch-require-repository)
  (crs-branch--git-lines "for-each-ref" "--format=%(refname:short)" "refs/heads" "refs/remotes"))

(defun crs-branch-read-base ()
  "Read a base for the working tree here."
  (crs-branch--read "Changes since (HEAD is only what is uncommitted)"
                    (cons "HEAD" (crs-branch--all)) "HEAD"))

(defun crs-branch-read-with-base ()
  "Read a branch of the repository here and its base, as a list."
  (let* ((branches (crs-branch--all))
         (current (or (crs-branch--git-line "branch" "--show-current") "HEAD"))
         (branch (or (crs-branch--read "Review branch" branches current) current)))
    (if (crs-branch--range-p branch)
        (list branch)
      (list branch (crs-branch--read "Against" branches (crs-branch--trunk branch))))))

(provide 'crs-branch)
;;; crs-branch.el ends here

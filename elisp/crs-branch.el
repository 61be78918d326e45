;;; crs-branch.el --- Choose a local branch and its base  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The trunk is the branch that pull requests are merged into.  A remote's
;; trunk is preferred to the local one, which is often behind it: against
;; that, other people's commits would look like part of the branch.
;;
;; Only what git has already fetched is read.

;;; Code:

(require 'seq)
(require 'subr-x)

(defconst crs-branch--trunk-names '("main" "master" "trunk" "develop")
  "The usual names of a trunk, the likeliest first.")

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

(defun crs-branch--require-repository ()
  "Signal an error unless `default-directory' is in a local git repository."
  (crs-branch-require-local)
  (with-temp-buffer
    (unless (eql (call-process "git" nil t nil "rev-parse" "--git-dir") 0)
      ;; Git has found a repository and will not use it, as when another user owns it.
      (if (string-search "safe." (buffer-string))
          (user-error "%s" (string-clean-whitespace (buffer-string)))
        (user-error "%s is not in a git repository" default-directory)))))

(defun crs-branch--short-name (revision)
  "Return the short name of the branch that REVISION leads to, or nil."
  (crs-branch--git-line "rev-parse" "--verify" "--quiet" "--abbrev-ref"
                        "--end-of-options" revision))

(defun crs-branch--commit-count (branch base)
  "Return how many commits BRANCH has that BASE lacks, or 0 if git cannot say."
  (let ((count (crs-branch--git-line "rev-list" "--count" "--end-of-options"
                                     (concat base ".." branch) "--")))
    (string-to-number (or count "0"))))

;;;; The trunk

(defun crs-branch--local-trunk ()
  "Return the first of the usual trunks that is a local branch, or nil."
  (seq-some (lambda (name) (crs-branch--short-name (concat "refs/heads/" name)))
            crs-branch--trunk-names))

(defun crs-branch--remote-trunk (remote branch)
  "Return the trunk of REMOTE for BRANCH, or nil if none of it was fetched.
Its HEAD names the trunk, but that can be missing, or left from before a
rename.  So another usual name wins if BRANCH was begun from there."
  (let* ((prefix (format "refs/remotes/%s/" remote))
         (existing (lambda (name) (crs-branch--short-name (concat prefix name))))
         (trunks (seq-uniq (remq nil (mapcar existing (cons "HEAD" crs-branch--trunk-names)))))
         (lacks-its-commits (lambda (trunk) (> (crs-branch--commit-count branch trunk) 0))))
    (and trunks
         (crs-branch--nearest branch (cons (car trunks)
                                           (seq-filter lacks-its-commits (cdr trunks)))))))

(defun crs-branch--remote-of (branch remotes)
  "Return the one of REMOTES that BRANCH tracks or is a branch of, or nil."
  (or (crs-branch--git-line "config" (format "branch.%s.remote" branch))
      (seq-find (lambda (remote) (string-prefix-p (concat remote "/") branch)) remotes)))

(defun crs-branch--remote-trunks (branch)
  "Return the trunks of the remotes that BRANCH may be meant for.
Other remotes, such as a colleague's or one for deploying, count only if
those have no trunk."
  (let* ((remotes (crs-branch--git-lines "remote"))
         (own (crs-branch--remote-of branch remotes))
         (likely (seq-intersection (list own "origin" "upstream") remotes))
         (trunk-of (lambda (remote) (crs-branch--remote-trunk remote branch))))
    (or (remq nil (mapcar trunk-of (seq-uniq likely)))
        (remq nil (mapcar trunk-of remotes)))))

(defun crs-branch--nearest (branch bases)
  "Return the first of BASES to which BRANCH adds the fewest commits.
The trunk of a fork falls behind the original's, as a local one does."
  (car (seq-sort-by (lambda (base) (crs-branch--commit-count branch base)) #'< bases)))

(defun crs-branch--trunk (branch)
  "Return the trunk to review BRANCH against, or nil if there is none but itself."
  (let* ((name (or (crs-branch--short-name branch) branch))
         (remote-trunks (remove name (crs-branch--remote-trunks name)))
         (trunk (or (crs-branch--nearest name remote-trunks)
                    (crs-branch--local-trunk))))
    (unless (equal trunk name)
      trunk)))

;;;; Ranges

(defun crs-branch--range-p (branch)
  "Return non-nil if BRANCH is a whole range, which names its own base."
  (string-search ".." branch))

(defun crs-branch--default-base (branch)
  "Return the trunk to review BRANCH against, which there must be."
  (crs-branch--require-repository)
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

(defun crs-branch-read-with-base ()
  "Read a branch of the repository here and its base, as a list."
  (crs-branch--require-repository)
  (let* ((branches (crs-branch--git-lines "for-each-ref" "--format=%(refname:short)"
                                          "refs/heads" "refs/remotes"))
         (current (or (crs-branch--git-line "branch" "--show-current") "HEAD"))
         (branch (or (crs-branch--read "Review branch" branches current) current)))
    (if (crs-branch--range-p branch)
        (list branch)
      (list branch (crs-branch--read "Against" branches (crs-branch--trunk branch))))))

(provide 'crs-branch)
;;; crs-branch.el ends here

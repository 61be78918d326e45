;;; crs-worktree.el --- Visit the real file behind a line of the diff  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon checks the pull request out.  The file is shown first, confined
;; by crs-trust.el, and only then is the user asked about trust.
;;
;; Where the user has the branch checked out, their own file is shown instead,
;; as any other of theirs: see crs-checkout.el.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-checkout)
(require 'crs-diff)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-menu)
(require 'crs-section)
(require 'crs-target-name)
(require 'crs-text)
(require 'crs-trust)

(defvar-local crs-worktree--path nil
  "The worktree that this review has last visited, or nil.")

(defvar crs-worktree--authors nil
  "An alist from each worktree that was visited to its pull request's author.")

(defvar-local crs-worktree-origin nil
  "In a file that was reached from a review, the worktree that it is in.
That is the daemon's answer to `GetWorktree', with the review's `:target'.")
(put 'crs-worktree-origin 'permanent-local t)

(defvar crs-worktree-file-hook nil
  "Hook run in a file each time that it is reached from a review.
It also runs if the file is not trusted.")

;;;; Trust

(defun crs-worktree--read-scope ()
  "Ask the user what to trust.  Return the scope, or nil for no answer."
  (let* ((author (crs-load-metadata :author))
         (choices `(("no" . "none") ("this pull request" . "pr")
                    (,(format "all by %s" author) . "author"))))
    ;; It takes a word, not a key: the user may be typing ahead.
    (condition-case nil
        (cdr (assoc (completing-read "Language servers run this code's \
build scripts.  Trust (no, this, all)? " choices nil t)
                    choices))
      ;; In batch mode there is no one to answer.
      ((error quit) nil))))

(defun crs-worktree--distrust-author ()
  "Confine each worktree of this pull request's author, until it is next visited."
  (pcase-dolist (`(,path . ,author) crs-worktree--authors)
    (when (equal author (crs-load-metadata :author))
      (crs-trust-set path nil))))

(defun crs-worktree--describe-trust (trusted)
  "Return a sentence that says what follows from a worktree being TRUSTED or not."
  (cond (trusted "Trusted: mode hooks run in its files")
        (crs-trust-mode "Not trusted: no mode hook runs in its files")
        (t "Not trusted, but its files are not guarded: crs-trust-mode is off")))

(defun crs-worktree--ask (path)
  "Ask whether to trust the worktree at PATH, and have the answer remembered.
PATH is empty or nil if there is no worktree yet."
  (when-let* ((scope (crs-worktree--read-scope)))
    (crs-buffer-ask 'SetTrust (crs-buffer-params :Scope scope)
                    (lambda (result)
                      (crs-json-let (trusted) result
                        (unless trusted
                          (crs-buffer-later #'crs-worktree--distrust-author))
                        (when (> (length path) 0)
                          (crs-buffer-later #'crs-trust-set path trusted))
                        (message "%s" (crs-worktree--describe-trust trusted)))))))

(defun crs-worktree-trust ()
  "Say whether language servers and checkers may run on this pull request."
  (interactive nil crs-review-mode)
  (when (crs-target-name-work-p crs-buffer-target)
    (user-error "These are your own files, which crs does not guard"))
  (crs-worktree--ask (or crs-worktree--path (crs-load-metadata :worktree_path))))

;;;; Visiting

(defun crs-worktree-note (worktree)
  "Record whose WORKTREE is, an answer to `GetWorktree', and if it is trusted."
  (crs-json-let (path trusted) worktree
    (when crs-load-outline
      (setq crs-worktree--path path)
      (setf (alist-get path crs-worktree--authors nil nil #'equal) (crs-load-metadata :author)))
    (crs-trust-set path trusted)))

(defun crs-worktree-find-file (target worktree path)
  "Return a buffer that visits the file PATH in WORKTREE, which is that of TARGET."
  (let ((file (crs-checkout-file (crs-json-get worktree :path) path)))
    (with-current-buffer (crs-checkout-find-file file)
      (setq crs-worktree-origin `(:target ,target ,@worktree))
      (run-hooks 'crs-worktree-file-hook)
      (current-buffer))))

(defun crs-worktree--go-to-code (code)
  "Move to the nearest line that reads CODE, if there is one."
  (let* ((here (point))
         (case-fold-search nil)
         (regexp (concat "^" (regexp-quote code) "$"))
         (before (save-excursion (re-search-backward regexp nil t)))
         (after (save-excursion (and (re-search-forward regexp nil t) (match-beginning 0)))))
    (goto-char (if (and before after)
                   (if (< (- here before) (- after here)) before after)
                 (or before after here)))))

(defun crs-worktree--show (buffer line code select)
  "Show LINE of BUFFER in another window, and SELECT that or not.
If there is CODE, which that line had in another commit, look for it instead."
  (let ((window (display-buffer buffer '(nil (inhibit-same-window . t)))))
    (with-selected-window window
      (widen)
      (goto-char (point-min))
      (forward-line (1- line))
      (when code
        (crs-worktree--go-to-code code))
      (back-to-indentation)
      (recenter))
    (when select
      (select-window window))))

(defun crs-worktree-warning (worktree head)
  "Return a warning if WORKTREE is not at HEAD, or else the daemon's note on it."
  (crs-json-let (head-sha note) worktree
    (cond ((not (equal head-sha head))
           (format "The worktree is at %s and this line is of %s, so lines may differ. %s"
                   (crs-text-commit head-sha) (crs-text-commit head) (or note "")))
          (note))))

(defun crs-worktree--copy-warning ()
  "Return a warning that the files are copies, if the user may want to edit them."
  (when (and (crs-load-metadata :mine)
             (not (crs-buffer-local-p))
             (equal (crs-load-metadata :state) "open"))
    (format "This is only a copy: %s"
            (crs-menu-hint 'crs-check-out-branch "checks your branch out"))))

(defun crs-worktree--open-own (checkout path line head origin)
  "In the user's CHECKOUT show the file PATH where LINE of the commit HEAD is now.
ORIGIN is the buffer in which the user asked."
  (crs-buffer-ask
   'LocateLine (apply #'crs-checkout-params crs-buffer-target
                      (crs-checkout-line-params checkout path line head))
   (apply-partially #'crs-buffer-later
                    (lambda (place)
                      (crs-json-let (file line) place
                        (message nil)
                        (crs-worktree--show (crs-checkout-find-file file) line nil
                                            (eq (window-buffer) origin)))))))

(defun crs-worktree--open (worktree path line head code origin)
  "In WORKTREE show the file PATH at LINE, which is a line of the commit HEAD.
CODE is its text, or nil.  ORIGIN is the buffer in which the user asked."
  (let ((review (current-buffer))
        ;; Checking out takes a while, and the user may have moved on.
        (waiting (eq (window-buffer) origin))
        (warning (or (crs-worktree-warning worktree head) (crs-worktree--copy-warning))))
    (crs-worktree-note worktree)
    (crs-worktree--show (crs-worktree-find-file crs-buffer-target worktree path) line
                        (and (not (equal head (crs-json-get worktree :head_sha))) code)
                        waiting)
    (message (and warning "%s") warning)
    (when (and waiting crs-trust-mode (not (plist-get worktree :trusted)))
      (crs-buffer-call review #'crs-worktree-trust)
      (when warning (message "%s" warning)))))

(defun crs-worktree--line (position)
  "Return the line of the new file that POSITION, in a file's section, is nearest."
  (save-restriction
    (widen)
    (let* ((section (or (crs-section-enclosing 'hunk position)
                        (crs-section-enclosing 'file position)))
           (runs (crs-diff-section-runs section))
           (before (car (last (seq-take-while (lambda (run) (<= run position)) runs)))))
      (max 1 (cond (before (crs-diff-next-new (min position (1- (crs-diff-run-end before)))))
                   (runs (crs-diff-next-new (car runs)))
                   (t 1))))))

(defun crs-worktree--code (position)
  "Return the code on the line at POSITION, if the new file has that line."
  (when (equal (nth 1 (crs-diff-location position)) "RIGHT")
    (save-excursion
      (goto-char position)
      (forward-line 0)
      (string-remove-suffix "\r" (crs-diff-line-text)))))

(defun crs-worktree-visit-line (path line head &optional code)
  "Visit the file PATH of this review at LINE, which is one of the commit HEAD.
CODE is the text of that line, by which it is found in another commit."
  (let ((origin (window-buffer)))
    (unless (crs-target-name-work-p crs-buffer-target)
      (message "Checking the files out…"))
    (crs-buffer-ask 'GetWorktree (crs-checkout-params crs-buffer-target)
                    (lambda (worktree)
                      (if (crs-json-get worktree :is_own)
                          (crs-buffer-later #'crs-worktree--open-own
                                            (crs-json-get worktree :path) path line head origin)
                        (crs-buffer-later #'crs-worktree--open
                                          worktree path line head code origin))))))

(defun crs-worktree-visit ()
  "Visit the real file at the line at point, or follow the link there."
  (interactive nil crs-review-mode)
  (let* ((position (crs-section-point))
         (path (crs-diff-path-at position)))
    (if (or (not path) (get-text-property position 'crs-action))
        (crs-buffer-visit)
      (crs-worktree-visit-line path (crs-worktree--line position)
                               (crs-load-shown-commit) (crs-worktree--code position)))))

;;;; From the copy to the user's own checkout

(defun crs-check-out-branch ()
  "Check out the branch of this pull request in your clone, after asking.
That is refused if it would discard a change of yours.  In a file of the
pull request's worktree, go back to its review first."
  (interactive)
  (when-let* ((target (plist-get crs-worktree-origin :target))
              (review (crs-buffer-find 'crs-review-mode target)))
    (pop-to-buffer review))
  (crs-checkout-obtain (or crs-buffer-target (user-error "Open the pull request first"))
                       (lambda (path)
                         (message "The branch is checked out in %s" (abbreviate-file-name path)))))

(provide 'crs-worktree)
;;; crs-worktree.el ends here

;;; crs.el --- Review pull requests, with AI reports  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;; Author: The crs maintainers
;; Version: 0.1.0
;; Package-Requires: ((emacs "28.1"))
;; Keywords: tools, vc

;;; Commentary:

;; `M-x crs' lists the pull requests that wait for you.  RET opens one, c
;; comments, C shows a report, i asks a model, and ? lists the keys of any
;; buffer.
;;
;; The program `crs' does the work, as a daemon; this package only shows what
;; it says, and does not wait for the network or a model.  This file has the
;; commands to start from.  Each of the others requires only files that are
;; listed after it.
;;
;; The buffers:
;;
;;   crs-list, crs-rows             the list, in org; updating it in place
;;   crs-review                     a review: mode, keys, header line
;;   crs-report, crs-plugins        AI reports; plugins' outputs
;;   crs-ask, crs-chat, crs-answer  what a question is about; a chat; its text
;;   crs-preview, crs-publish       submitting a review; publishing a deep one
;;   crs-body, crs-stream           a report's items; its model conversations
;;   crs-learned, crs-images        what was learned; a snapshot that changed
;;
;; What they show, and their commands:
;;
;;   crs-load                       filling a review, and keeping it current
;;   crs-overview, crs-annotation   what is above the diff; tools' notes in it
;;   crs-comment, crs-anchor        commands that write; the place at point
;;   crs-axis, crs-finding          accepting an axis; deciding on a finding
;;   crs-worktree, crs-ediff        the real file; its two versions
;;   crs-context, crs-move          more lines around a hunk; moving around
;;   crs-pending, crs-viewed        unsent work; reviewed marks
;;   crs-compose, crs-draft         writing a text; the drafts
;;   crs-outbox, crs-write          what waits for GitHub; what goes there
;;   crs-ai, crs-progress           the outputs of AI features; their runs
;;   crs-link, crs-fetch            org links; fetching the whole list
;;   crs-thread, crs-note           review threads; anything under a line
;;   crs-cohort, crs-paint          groups of files; faces for what is in view
;;   crs-diff, crs-load-state       where the diff's lines are; what has loaded
;;
;; What they are built on:
;;
;;   crs-buffer                     requests, events, status lines
;;   crs-menu, crs-transient        keymaps; the menu that lists them
;;   crs-place, crs-section         keeping the reader's place; folding
;;   crs-auth, crs-connection       the daemon's tokens; the daemon
;;   crs-syntax, crs-evidence       faces for code; for what was verified
;;   crs-trust, crs-unsent          guarding worktrees; keeping half-typed text
;;   crs-gc, crs-long-lines         avoiding pauses of Emacs's own
;;   crs-branch, crs-home           a branch's base; the daemon's directory
;;   crs-markdown, crs-words, crs-text, crs-faces, crs-json, crs-evil

;;; Code:

(require 'cl-lib)
(require 'crs-branch)
(require 'crs-buffer)
(require 'crs-connection)
(require 'crs-fetch)
(require 'crs-json)
(require 'crs-learned)
(require 'crs-link)
(require 'crs-plugins)
(require 'crs-report)
(require 'crs-review)

;; Org takes long to load, and a review can do without it.
(declare-function crs-list-show "crs-list")
(declare-function crs-rows-target "crs-rows")

(defconst crs--target-regexp
  (rx-let ((name (+ (any alnum "-_."))))
    (rx (or (seq "http" (? "s") "://" (+ (any alnum "-.:")) "/" name "/" name
                 "/pull/" (+ digit) (* (any alnum "-_/#?=&")))
            (seq name "/" name "#" (+ digit)))))
  "Match the URL of a pull request, or owner/repo#12.")

(defvar crs-target-history nil
  "The targets that were typed into the minibuffer.")

(defun crs--target-in-text ()
  "Return the target that is written at point, or nil."
  (let ((position (point)))
    (save-excursion
      (forward-line 0)
      (cl-loop while (re-search-forward crs--target-regexp (line-end-position) t)
               when (<= (match-beginning 0) position (match-end 0))
               return (match-string-no-properties 0)))))

(defun crs--target-at-point ()
  "Return the target of the row or the text at point, or nil."
  (if (derived-mode-p 'crs-list-mode)
      (crs-rows-target)
    (crs--target-in-text)))

(defun crs--read-target ()
  "Read a target from the minibuffer."
  (let ((default (crs--target-at-point)))
    (read-string (format-prompt "Review (owner/repo#12, URL or main..topic)" default)
                 nil 'crs-target-history default)))

(defun crs--current-target ()
  "Return the target of this buffer or row, or else read one."
  (or crs-buffer-target
      (and (derived-mode-p 'crs-list-mode) (crs-rows-target))
      (crs--read-target)))

;;;###autoload
(defun crs ()
  "Show the pull requests that wait for you."
  (interactive)
  ;; The daemon starts up while org loads.
  (crs-connection-start)
  (require 'crs-list)
  (crs-list-show))

;;;###autoload
(defalias 'crs-get-reviews #'crs)

;;;###autoload
(defun crs-get-review (target)
  "Review TARGET: owner/repo#12, a pull request's URL, or main..topic.
A range is one of the repository around `default-directory'."
  (interactive (list (crs--read-target)))
  (crs-review-open (string-trim target)))

;;;###autoload
(defun crs-start-review-at-point ()
  "Review the row of the list, the URL or the owner/repo#12 at point."
  (interactive)
  (crs-review-open (or (crs--target-at-point)
                       (user-error "No pull request at point"))))

;;;###autoload
(defun crs-review-branch (branch &optional base)
  "Review what BRANCH adds to BASE, in the repository here.
BASE defaults to the remote's trunk, such as origin/main, or else to the
local one.  BRANCH can also be a whole range.  This needs no token and no
network."
  (interactive (crs-branch-read-with-base))
  (crs-review-open (crs-branch-range branch base)))

;;;###autoload
(defun crs-get-ai-output (&optional target feature)
  "Show the report FEATURE on TARGET, and run it if it is missing or stale.
TARGET defaults to that of the buffer or the row at point.  Without
FEATURE, show the enabled report, and ask which if there are several."
  (interactive)
  (crs-report-open-one (or target (crs--current-target)) feature))

;;;###autoload
(defun crs-show-plugins (&optional target)
  "Show what the plugins say about TARGET.
TARGET defaults to that of the buffer or the row at point."
  (interactive)
  (crs-plugins-open (or target (crs--current-target))))

;;;###autoload
(defun crs-learned (&optional target)
  "Show what the deep review has learned of the repository of TARGET.
TARGET defaults to that of the buffer or the row at point."
  (interactive)
  (crs-learned-open (or target (crs--current-target))))

;;;###autoload
(defun crs-start-server (&optional restart)
  "Start the daemon, which any other command also does when it needs it.
With a prefix argument RESTART, first stop the one that is running."
  (interactive "P")
  (when restart
    (crs-connection-stop))
  (crs-connection-request 'Hello nil
                          (lambda (hello)
                            (message "crs %s is running" (crs-json-get hello :version)))
                          (lambda (sentence _kind) (message "%s" sentence))))

(provide 'crs)
;;; crs.el ends here

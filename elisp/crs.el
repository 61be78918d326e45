;;; crs.el --- Review pull requests, with AI reports  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;; Author: The crs maintainers
;; Version: 0.2.0
;; Package-Requires: ((emacs "28.1"))
;; Keywords: tools, vc

;;; Commentary:

;; `M-x crs' lists the pull requests that wait for you.  RET opens one, c
;; comments, C shows a report, i asks a model, and ? lists the keys of any
;; buffer.  `M-x crs-review-changes' reviews your own work, or your agent's.
;;
;; The program `crs' does the work, as a daemon; this package only shows what
;; it says, and does not wait for the network or a model.  This file has the
;; commands to start from.  Each of the others requires only files that are
;; listed after it.
;;
;; The other client:
;;
;;   crs-web                        showing the same place in the browser
;;
;; The buffers:
;;
;;   crs-search, crs-list           a search on GitHub; the list, in org
;;   crs-row-faces, crs-rows        faces for its rows; updating them in place
;;   crs-review, crs-header         a review: mode and keys; its header line
;;   crs-report, crs-plugins        AI reports; plugins' outputs
;;   crs-threads, crs-thread-view   threads in your own file; one beside it
;;
;; Filling a review, and moving between its views:
;;
;;   crs-history, crs-url           commits and versions; the place in a URL
;;   crs-round, crs-watch           an agent's next round; changes on disk
;;   crs-load                       filling a review, and keeping it current
;;   crs-outline                    comparing its new outline with the old
;;
;; The buffers that open beside a review:
;;
;;   crs-apply, crs-edit            applying a suggestion; its edits in buffers
;;   crs-checks, crs-check-log      the checks; the log of one
;;   crs-ask, crs-chat              what a question is about; a chat's buffer
;;   crs-transcript, crs-answer     the text of a chat; that of one answer
;;   crs-answer-draft               making an answer part of your review
;;   crs-preview, crs-publish       submitting a review; publishing a deep one
;;   crs-body, crs-stream           a report's items; its model conversations
;;   crs-learned, crs-images        what was learned; a snapshot that changed
;;   crs-setup, crs-config          choosing a model; editing the config file
;;
;; What they show, and their commands:
;;
;;   crs-merge, crs-update          merging; changing people, labels and texts
;;   crs-browse, crs-snooze         links to GitHub; putting a PR aside
;;   crs-check-notes                the annotations of checks in the diff
;;   crs-news, crs-check            what is new; a check, wherever it is shown
;;   crs-overview, crs-annotation   what is above the diff; tools' notes in it
;;   crs-overview-header            the top of a review
;;   crs-comment, crs-anchor        commands that write; the place at point
;;   crs-quote                      a comment on lines that take none
;;   crs-axis, crs-finding          accepting an axis; deciding on a finding
;;   crs-xref, crs-lookup           xref's backend; definitions and references
;;   crs-worktree, crs-ediff        the real file; its two versions
;;   crs-checkout                   the user's own checkout of the branch
;;   crs-pending, crs-viewed        unsent work; reviewed marks
;;   crs-context, crs-paint         more lines around a hunk; faces in view
;;   crs-moved, crs-move            code that was only moved; moving around
;;   crs-compose, crs-draft         writing a text; the drafts
;;   crs-conflict                   an edit of a text that was changed elsewhere
;;   crs-preface, crs-names         what is above that text; completing names
;;   crs-outbox, crs-write          what waits for GitHub; what goes there
;;   crs-ai, crs-progress           the outputs of AI features; their runs
;;   crs-link, crs-fetch            org links; fetching the whole list
;;   crs-thread, crs-round-thread   review threads; a round's claims and code
;;   crs-note                       anything under a line
;;   crs-cohort                     groups of files
;;   crs-diff, crs-load-state       where the diff's lines are; what has loaded
;;
;; Other people's markdown:
;;
;;   crs-source, crs-redraw         its source; drawing it again in place
;;   crs-rich-text                  drawing what the daemon parsed
;;   crs-code, crs-picture          its code and its images, once in view
;;   crs-table                      its tables
;;
;; What they are built on:
;;
;;   crs-target, crs-buffer         reading a target; requests, events, status
;;   crs-menu, crs-transient        keymaps; the menu that lists them
;;   crs-evil                       the same keys under evil
;;   crs-place, crs-section         keeping the reader's place; folding
;;   crs-details                    folds within a comment
;;   crs-branch                     a branch and its base
;;   crs-auth, crs-connection       the daemon's tokens; the daemon
;;   crs-syntax, crs-evidence       faces for code; for what was verified
;;   crs-trust, crs-unsent          guarding worktrees; keeping half-typed text
;;   crs-gc, crs-long-lines         avoiding pauses of Emacs's own
;;   crs-home, crs-target-name      the daemon's directory; the kinds of target
;;   crs-markdown, crs-words, crs-text, crs-faces, crs-json

;;; Code:

(require 'subr-x)
(require 'crs-branch)
(require 'crs-buffer)
(require 'crs-config)
(require 'crs-connection)
(require 'crs-fetch)
(require 'crs-json)
(require 'crs-learned)
(require 'crs-link)
(require 'crs-plugins)
(require 'crs-report)
(require 'crs-review)
(require 'crs-setup)
(require 'crs-target)
(require 'crs-threads)
(require 'crs-web)

;; Org takes long to load, and a review can do without it.
(declare-function crs-list-show "crs-list")
(declare-function crs-search-show "crs-search")

(defvar crs-search-history nil
  "The searches that were typed into the minibuffer.")

(defun crs--current-target ()
  "Return the target of this buffer or row, or else read one."
  (or (crs-target-here) (crs-target-read)))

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
  "Review TARGET: owner/repo#12, a pull request's URL, 12, main..topic or :work.
The last three are those of the clone around `default-directory'.
The prompt completes over the listed and stored pull requests."
  (interactive (list (crs-target-read)))
  (let ((target (string-trim target)))
    (when (string-match-p "\\`\\(#?[0-9]+\\|.*:work\\)\\'" target)
      (crs-branch-require-local))
    (crs-review-open target)))

;;;###autoload
(defun crs-review-here ()
  "Review the pull request of the branch that is checked out here."
  (interactive)
  (crs-branch-require-local)
  (message "Looking for the pull request of this branch…")
  (crs-buffer-ask 'FindBranchPR (list :Dir (expand-file-name default-directory))
                  (lambda (pull)
                    (let ((target (crs-json-get pull :target)))
                      (message "The pull request of this branch is %s" target)
                      ;; Whoever has gone on to something else is not pulled away.
                      (when (crs-buffer-selected-p)
                        (crs-review-open target))))))

;;;###autoload
(defun crs-search (query)
  "List the pull requests that QUERY, a search in GitHub's syntax, finds.
An example is \"author:@me is:merged\".  Your own list stays as it is."
  (interactive (list (read-string "Search GitHub (such as author:@me is:merged): "
                                  nil 'crs-search-history)))
  (when (string-blank-p query)
    (user-error "The search is empty; give words or terms, such as author:@me"))
  (crs-connection-start)
  (require 'crs-search)
  (crs-search-show (string-trim query)))

;;;###autoload
(defun crs-start-review-at-point ()
  "Review the row of the list, the URL or the owner/repo#12 at point."
  (interactive)
  (crs-review-open (or (crs-target-at-point)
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
(defun crs-review-changes (&optional base)
  "Review the working tree here: all that it adds to the trunk, committed or not.
With a prefix argument, ask for another BASE.  HEAD gives only what is not
committed.  Submitting the review hands it back to your coding agent, and
sends nothing to GitHub."
  (interactive (list (and current-prefix-arg (crs-branch-read-base))))
  (crs-branch-require-repository)
  (crs-review-open (if base (concat base "..:work") ":work")))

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
(defun crs-open-web (&optional copy)
  "Show this review or report in the web client, at the same place.
From any other buffer of a pull request show its overview, and else the list.
With a prefix argument COPY, only copy the page's address, as for a browser on
another machine.  Whoever has that address can act as you on GitHub."
  (interactive "P")
  (if copy (crs-web-copy-address) (crs-web-open)))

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

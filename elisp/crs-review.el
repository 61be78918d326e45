;;; crs-review.el --- The review buffer  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The major mode for reviewing one pull request, with its keys.  Its text
;; comes from crs-load.el, and its header line from crs-header.el.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-ai)
(require 'crs-apply)
(require 'crs-ask)
(require 'crs-browse)
(require 'crs-buffer)
(require 'crs-check)
(require 'crs-checks)
(require 'crs-code)
(require 'crs-comment)
(require 'crs-context)
(require 'crs-diff)
(require 'crs-draft)
(require 'crs-ediff)
(require 'crs-finding)
(require 'crs-header)
(require 'crs-history)
(require 'crs-json)
(require 'crs-load)
(require 'crs-load-state)
(require 'crs-menu)
(require 'crs-merge)
(require 'crs-move)
(require 'crs-moved)
(require 'crs-news)
(require 'crs-outbox)
(require 'crs-paint)
(require 'crs-place)
(require 'crs-preview)
(require 'crs-redraw)
(require 'crs-round)
(require 'crs-section)
(require 'crs-snooze)
(require 'crs-source)
(require 'crs-target-name)
(require 'crs-thread)
(require 'crs-update)
(require 'crs-url)
(require 'crs-viewed)
(require 'crs-watch)
(require 'crs-worktree)
(require 'crs-xref)

(declare-function crs-get-ai-output "crs")
(declare-function crs-show-plugins "crs")

(defvar-local crs-review--linked-place nil
  "The place that the URL which made this buffer names, from `crs-url-parse'.")

(defconst crs-review-keys
  '(("Write"
     ("c" crs-comment "comment, reply")
     ("S" crs-comment-suggest "suggest")
     ("a" crs-comment-adopt "adopt as draft")
     ("y" crs-finding-confirm "confirm finding")
     ("e" crs-comment-edit "edit")
     ("d" crs-comment-delete "delete, dismiss")
     ("m" crs-comment-move "move draft here")
     ("f" crs-comment-summary "summary"))
    ("Send"
     ("C-c C-c" crs-preview "submit…")
     ("x" crs-comment-resolve "resolve")
     ("r" crs-comment-react "react" crs-buffer-on-github-p)
     ("E" crs-update "edit PR…" crs-buffer-on-github-p)
     ("M" crs-merge "merge…" crs-buffer-on-github-p)
     ("W" crs-round-copy-prompt "copy round" crs-buffer-local-p)
     ("B" crs-outbox "outbox" crs-buffer-on-github-p)
     ("z" crs-snooze "snooze" crs-buffer-on-github-p)
     ("g" crs-review-sync "sync"))
    ("Read"
     ("v" crs-viewed-toggle "reviewed")
     ("o" crs-context-above "more above")
     ("O" crs-context-below "more below")
     ("=" crs-ediff "ediff")
     ("RET" crs-worktree-visit "file or link")
     ("M-." xref-find-definitions "definition")
     ("M-?" xref-find-references "references")
     ("T" crs-worktree-trust "trust…"))
    ("Do"
     ("i" crs-ask "ask a model")
     ("I" crs-apply-or-choose-chat "apply, chats…")
     ("C" crs-get-ai-output "report")
     ("K" crs-checks "checks" crs-buffer-on-github-p)
     ("P" crs-show-plugins "plugins")
     ("b" crs-browse "browser" crs-buffer-on-github-p)
     ("L" crs-browse-copy-link "copy link")
     ("q" quit-window "quit"))
    ("Move"
     ("n" crs-section-next "next heading")
     ("p" crs-section-previous "previous")
     ("}" crs-move-next-file "next file")
     ("{" crs-move-previous-file "previous")
     ("M-n" crs-move-next-hunk "next hunk")
     ("M-p" crs-move-previous-hunk "previous")
     ("j" imenu "file by name"))
    ("Go to"
     ("N" crs-news-next "next new thing")
     ("u" crs-move-next-thread "next unresolved")
     ("U" crs-move-previous-thread "previous")
     ("]" crs-review-next "next PR")
     ("[" crs-review-previous "previous")
     ("s" crs-move-discussion "discussion")
     ("%" crs-moved-other-end "moved code"))
    ("View"
     (">" crs-history-next-commit "next commit")
     ("<" crs-history-previous-commit "previous")
     ("V" crs-history-versions "versions…")
     ("F" crs-review-toggle-since "since review")
     ("w" crs-review-toggle-whitespace "white space")
     ("G" crs-review-toggle-cohorts "cohorts"))
    ("Show or hide"
     ("TAB" crs-section-toggle "section")
     ("<backtab>" crs-move-toggle-files "files")
     ("H" crs-thread-toggle "comments")
     ("A" crs-review-toggle-annotations "annotations")
     ("D" crs-finding-toggle-details "details")
     ("~" crs-source-toggle "source")))
  "The keys of a review, as in `crs-menu-keys'.")

(defvar crs-review-mode-map (crs-menu-keymap crs-review-keys)
  "Keymap for `crs-review-mode'.")

(define-derived-mode crs-review-mode crs-buffer-mode "Review"
  "Major mode for reviewing a pull request.

\\{crs-review-mode-map}"
  :interactive nil
  (crs-buffer-setup crs-review-keys
                    `((PRUpdated . crs-load-update)
                      (PluginFinished . crs-load-catch-up)
                      (OutboxUpdated . crs-load-catch-up)
                      (written . crs-load-catch-up)
                      (reviewer . crs-load-take-change)
                      (marked . crs-load-invalidate-replies)
                      (unsent . crs-load-show-leftovers)
                      (ReviewRequested . crs-round-on-request)
                      (recovered . crs-load-recover)
                      (recovered . crs-watch-resume)
                      ,@(crs-ai-handlers #'crs-load-annotate))
                    #'crs-header-strings)
  (setq crs-place-function #'crs-diff-place
        crs-load-target-function #'crs-review--set-target
        crs-browse-function #'crs-review--url-at-point
        next-error-function #'crs-move-next-error)
  (crs-redraw-setup)
  (setq-local revert-buffer-function (lambda (&rest _) (crs-review-sync))
              imenu-create-index-function #'crs-move-imenu-index
              imenu-default-goto-function #'crs-move-imenu-goto
              imenu-auto-rescan t
              imenu-auto-rescan-maxout most-positive-fixnum
              imenu-max-item-length nil)
  (crs-xref-setup)
  (add-hook 'kill-buffer-hook #'crs-watch-stop nil t)
  (jit-lock-register #'crs-code-color-region)
  (jit-lock-register #'crs-paint-region))

(defun crs-review--url-at-point ()
  "Return the page of the check whose annotation is at point, or of what else is."
  (or (crs-check-url-at-point) (crs-browse-review-link)))

;;;; Opening

(defun crs-review-open (target)
  "Show the review of TARGET in the selected window.
If that is a URL, go to the commit, the comment or the line that it names."
  (let* ((place (crs-url-parse target))
         (url (plist-get place :url)))
    (pop-to-buffer-same-window (or (and url (crs-review--find-url url))
                                   (crs-buffer-obtain #'crs-review-mode (or url target))))
    (crs-review--show place t)))

(defun crs-review--find-url (url)
  "Return the review of the pull request at URL, or nil."
  (seq-find (lambda (buffer) (equal (crs-buffer-call buffer #'crs-load-metadata :url) url))
            (crs-buffer-all)))

(defun crs-review--show (place new-visit)
  "Show this pull request, which the user has opened, at PLACE if that is non-nil.
NEW-VISIT is as for `crs-load-open-view'."
  (setq next-error-last-buffer (current-buffer)
        crs-review--linked-place place)
  (crs-round-take-up)
  (crs-load-open-view (if (or (crs-url-within-p place) (assq 'scope (crs-load-wanted-view)))
                          (crs-load-view-with-scope crs-load-view nil)
                        crs-load-view)
                      new-visit)
  (crs-url-go place))

(defun crs-review-visit (target place version)
  "Show PLACE in the review of TARGET, and keep the selected window in view.
VERSION is the id or the head commit of the diff that its line is in."
  (let ((review (crs-buffer-obtain #'crs-review-mode target)))
    (with-current-buffer review
      (when (and (crs-load-incomplete-p) (not (crs-load-busy-p)))
        (crs-load-open)))
    (if (crs-json-get place :outside_diff)
        (crs-buffer-call review #'crs-review--visit-file place version)
      (pop-to-buffer review '((display-buffer-reuse-window display-buffer-use-some-window)
                              (inhibit-same-window . t)))
      (when (and (assq 'scope (crs-load-wanted-view))
                 (not (and (crs-load-scope) (equal version crs-draft-diff-id))))
        (crs-history-show-whole))
      (crs-move-to-place place (apply-partially #'crs-review--shows-p version)))))

(defun crs-review--shows-p (version)
  "Return non-nil if VERSION, an id or a head commit, names the diff on screen."
  (or (equal version crs-draft-diff-id)
      (and (not (crs-load-scope)) (equal version (crs-load-metadata :head_sha)))))

(defun crs-review--visit-file (place head)
  "Visit the real file at PLACE, whose line is one of the commit HEAD."
  ;; The question about trust needs the author, so the review must be loaded.
  (crs-move-when-loaded #'ignore
                        (lambda ()
                          (crs-json-let (path line) place
                            (ignore (crs-worktree-visit-line path line head))))))

(add-hook 'crs-buffer-show-place-functions #'crs-review-visit)

(defun crs-review--set-target (target)
  "Make TARGET, the daemon's name for it, the target of this review.
If another review has that target, show that one and kill this buffer."
  (let ((this (current-buffer))
        (other (crs-buffer-find #'crs-review-mode target)))
    (if (memq other (list nil this))
        ;; Until now, no notification was known to be meant for this buffer.
        (when (crs-buffer-set-target target)
          (crs-load-update))
      (dolist (window (get-buffer-window-list this nil t))
        (set-window-buffer window other))
      ;; This buffer's request has begun the visit, and a second would end its news.
      (crs-buffer-call other #'crs-review--show crs-review--linked-place nil)
      (kill-buffer this))))

;;;; Commands

(defun crs-review-sync ()
  "Fetch the pull request and show it as it is now, keeping your place.
If a banner offers something, show that at once.  A push is shown in the whole
diff, since your review would then be of it."
  (interactive nil crs-review-mode)
  (let ((offered (or (crs-load-pending-update) (crs-round-waiting-p))))
    (when offered
      (crs-round-take-up))
    (cond ((and offered (crs-load-scope)) (crs-history-show-whole))
          ;; What was new in the last round has been read.
          ((crs-round-waiting-p) (crs-load-open-view (crs-load-wanted-view) 'new-visit))
          ((or offered (crs-load-incomplete-p)) (crs-load-open))
          (t (crs-review--fetch)))))

(defun crs-review--fetch ()
  "Fetch the pull request and show it, while the header line says so."
  (setq crs-header-syncing t)
  (force-mode-line-update)
  (crs-load-refresh
   (lambda (okay)
     (setq crs-header-syncing nil)
     (force-mode-line-update)
     (when okay
       (message "Synced %s" (crs-target-name-for-display crs-buffer-target))))))

(defun crs-review-toggle-annotations ()
  "Hide the annotations of plugins and reports, or show them again."
  (interactive nil crs-review-mode)
  (cl-callf not crs-load-annotations-hidden)
  (crs-load-annotate))

(defun crs-review--toggle-view (aspect)
  "Show the diff with ASPECT, of `crs-load-view', the other way."
  (crs-load-require-outline)
  (let* ((old (crs-load-wanted-view))
         (new (cond ((memq aspect old) (remq aspect old))
                    ((eq aspect 'since) (cons aspect (crs-load-view-with-scope old nil)))
                    (t (cons aspect old)))))
    (when (and (memq (crs-load-pending-update) '(push diff)) (not (assq 'scope new)))
      (message "This is the newer diff that the banner offered"))
    (crs-load-open-view new)))

(defun crs-review-toggle-since ()
  "Show only what the author has changed since your last review, or all again."
  (interactive nil crs-review-mode)
  (crs-review--toggle-view 'since))

(defun crs-review-toggle-whitespace ()
  "Show lines that differ only in white space as unchanged, or as changed again."
  (interactive nil crs-review-mode)
  (crs-review--toggle-view 'whitespace))

(defun crs-review-toggle-cohorts ()
  "Group the files that belong together, or show them in reading order again."
  (interactive nil crs-review-mode)
  (when (assq 'scope (crs-load-wanted-view))
    (user-error "Files are grouped only in the whole diff; %s"
                (crs-menu-hint 'crs-history-versions "leads there")))
  (crs-review--toggle-view 'cohorts))

(defun crs-review--step (previous)
  "Review the next pull request of the list, or the PREVIOUS one."
  (crs-buffer-ask 'GetAdjacentPR (crs-buffer-params :Previous (crs-json-boolean previous))
                  (lambda (result)
                    (let ((target (crs-json-get result :target))
                          (window (get-buffer-window)))
                      (cond ((not target)
                             (message "No %s pull request" (if previous "previous" "next")))
                            (window (with-selected-window window
                                      (crs-review-open target))))))))

(defun crs-review-next ()
  "Review the next pull request of the list."
  (interactive nil crs-review-mode)
  (crs-review--step nil))

(defun crs-review-previous ()
  "Review the previous pull request of the list."
  (interactive nil crs-review-mode)
  (crs-review--step t))

(define-obsolete-function-alias 'crs-review-merge #'crs-merge "0.2.0")
(define-obsolete-function-alias 'crs-review-copy-link #'crs-browse-copy-link "0.2.0")

(provide 'crs-review)
;;; crs-review.el ends here

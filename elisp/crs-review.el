;;; crs-review.el --- The review buffer  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The major mode for reviewing one pull request, with its keys and its
;; header line.  Its text comes from crs-load.el.

;;; Code:

(require 'cl-lib)
(require 'subr-x)
(require 'crs-ai)
(require 'crs-ask)
(require 'crs-buffer)
(require 'crs-chat)
(require 'crs-comment)
(require 'crs-context)
(require 'crs-diff)
(require 'crs-draft)
(require 'crs-ediff)
(require 'crs-faces)
(require 'crs-finding)
(require 'crs-json)
(require 'crs-load)
(require 'crs-load-state)
(require 'crs-menu)
(require 'crs-move)
(require 'crs-outbox)
(require 'crs-paint)
(require 'crs-pending)
(require 'crs-place)
(require 'crs-preview)
(require 'crs-section)
(require 'crs-text)
(require 'crs-thread)
(require 'crs-viewed)
(require 'crs-worktree)

(declare-function crs-get-ai-output "crs")
(declare-function crs-show-plugins "crs")

(defvar-local crs-review--syncing nil
  "Non-nil while a fetch that the reader asked for is under way.")

(defconst crs-review-keys
  '(("Write"
     ("c" crs-comment "comment, reply")
     ("S" crs-comment-suggest "suggest")
     ("a" crs-comment-adopt "adopt as a draft")
     ("y" crs-finding-confirm "confirm finding")
     ("e" crs-comment-edit "edit")
     ("d" crs-comment-delete "delete, dismiss")
     ("m" crs-comment-move "move draft here")
     ("f" crs-comment-summary "summary"))
    ("Send"
     ("C-c C-c" crs-preview "submit…")
     ("x" crs-comment-resolve "resolve")
     ("r" crs-comment-react "react")
     ("M" crs-review-merge "merge…")
     ("B" crs-outbox "outbox"))
    ("Read"
     ("v" crs-viewed-toggle "reviewed")
     ("F" crs-review-toggle-since "since my review")
     ("o" crs-context-above "more above")
     ("O" crs-context-below "more below")
     ("=" crs-ediff "ediff")
     ("RET" crs-worktree-visit "file or link")
     ("T" crs-worktree-trust "trust…"))
    ("Do"
     ("i" crs-ask "ask a model")
     ("I" crs-chat-choose "chats…")
     ("C" crs-get-ai-output "report")
     ("P" crs-show-plugins "plugins")
     ("L" crs-review-copy-link "copy link")
     ("g" crs-review-sync "sync")
     ("q" quit-window "quit"))
    ("Move"
     ("n" crs-section-next "next heading")
     ("p" crs-section-previous "previous")
     ("}" crs-move-next-file "next file")
     ("{" crs-move-previous-file "previous")
     ("M-n" crs-move-next-hunk "next hunk")
     ("M-p" crs-move-previous-hunk "previous"))
    ("Go to"
     ("u" crs-move-next-thread "next unresolved")
     ("U" crs-move-previous-thread "previous")
     ("]" crs-review-next "next PR")
     ("[" crs-review-previous "previous")
     ("s" crs-move-discussion "discussion")
     ("j" imenu "file by name"))
    ("Show or hide"
     ("TAB" crs-section-toggle "section")
     ("<backtab>" crs-move-toggle-files "files")
     ("H" crs-thread-toggle "comments")
     ("A" crs-review-toggle-annotations "annotations")
     ("D" crs-finding-toggle-details "finding's details")
     ("w" crs-review-toggle-whitespace "white space")
     ("G" crs-review-toggle-cohorts "cohorts")))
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
                      (recovered . crs-load-recover)
                      ,@(crs-ai-handlers #'crs-load-annotate))
                    #'crs-review--header)
  (setq crs-place-function #'crs-diff-place
        crs-load-target-function #'crs-review--set-target
        next-error-function #'crs-move-next-error)
  (setq-local revert-buffer-function (lambda (&rest _) (crs-review-sync))
              imenu-create-index-function #'crs-move-imenu-index
              imenu-default-goto-function #'crs-move-imenu-goto
              imenu-auto-rescan t
              imenu-auto-rescan-maxout most-positive-fixnum
              imenu-max-item-length nil)
  (jit-lock-register #'crs-paint-region))

;;;; Opening

(defun crs-review-open (target)
  "Show the review of TARGET in the selected window."
  (pop-to-buffer-same-window (crs-buffer-obtain #'crs-review-mode target))
  (setq next-error-last-buffer (current-buffer))
  (crs-load-open))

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
      (crs-move-to-place
       place (lambda ()
               (member version (list crs-draft-diff-id (crs-load-metadata :head_sha))))))))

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
      (with-current-buffer other (crs-load-open))
      (kill-buffer this))))

;;;; The header line

(defun crs-review--banner ()
  "Return the banner for `crs-load-pending-update', or nil if there is none."
  (when-let* ((update (crs-load-pending-update)))
    (crs-text-banner (concat (pcase update
                               ('push "New push: ")
                               ('diff "New diff: ")
                               ('order "New file order: "))
                             (crs-menu-hint 'crs-review-sync "shows it")))))

(defun crs-review--since ()
  "Return what the header line says of the changes since the last review, or nil."
  (cond (crs-diff-since (crs-text-face "since your review" 'crs-attention))
        ((crs-json-get crs-load-outline :can_show_since)
         (crs-text-detail (crs-menu-hint 'crs-review-toggle-since "shows what is new")))))

(defun crs-review--report-state (report)
  "Return the state of REPORT, a feature, or nil if it has never run."
  (crs-json-let (id name) report
    (when-let* ((output (crs-ai-output id))
                ;; Three of those would fill a line of 80 columns.
                ((or (crs-json-get output :cancelled)
                     (not (equal (crs-json-get output :status) "not-run")))))
      ;; Even a current result says nothing of an older diff on screen.
      (let ((other-diff (not (equal (crs-json-get output :diff_id)
                                    (crs-json-get crs-load-outline :diff_id)))))
        (concat (crs-text-line name) ": " (crs-ai-state output other-diff))))))

(defun crs-review--finding-hints ()
  "Return the keys for the finding at point, or nil if there is none."
  (when-let* ((finding (crs-finding-at-point)))
    (apply #'crs-buffer-hints
           `(,@(crs-finding-hints finding 'crs-comment-delete 'crs-comment-resolve)
             crs-comment-adopt "adopt" crs-finding-toggle-details "details"))))

(defun crs-review--header ()
  "Return the strings of the header line."
  `(,(crs-review--banner)
    ;; The line is too full for them to be seen at its end.
    ,(crs-review--finding-hints)
    ,(crs-text-detail (cond ((crs-load-busy-p) "Loading…")
                            (crs-review--syncing "Syncing…")))
    ,@(crs-pending-header)
    ,(crs-viewed-progress)
    ,(crs-review--since)
    ,(and (memq 'whitespace crs-load-view)
          (crs-text-face "white space ignored" 'crs-attention))
    ,(and (memq 'cohorts crs-load-view) (crs-text-detail "by cohort"))
    ,(and crs-thread-hidden (crs-text-face "comments hidden" 'crs-attention))
    ,(and crs-load-annotations-hidden (crs-text-face "annotations hidden" 'crs-attention))
    ,@(mapcar #'crs-review--report-state (crs-ai-reports))
    ,(if-let* ((path (crs-diff-path-at (crs-section-point))))
         (crs-text-line path 'bold)
       (crs-buffer-hints))))

;;;; Commands

(defun crs-review-sync ()
  "Fetch the pull request and show it as it is now, keeping your place.
If a banner offers something, show that at once."
  (interactive nil crs-review-mode)
  (if (or (crs-load-pending-update) (crs-load-incomplete-p))
      (crs-load-open)
    (setq crs-review--syncing t)
    (force-mode-line-update)
    (crs-load-refresh (lambda (okay)
                        (setq crs-review--syncing nil)
                        (force-mode-line-update)
                        (when okay (message "Synced %s" crs-buffer-target))))))

(defun crs-review-toggle-annotations ()
  "Hide the annotations of plugins and reports, or show them again."
  (interactive nil crs-review-mode)
  (cl-callf not crs-load-annotations-hidden)
  (crs-load-annotate))

(defun crs-review--toggle-view (aspect)
  "Show the diff with ASPECT, of `crs-load-view', the other way."
  (unless crs-load-outline
    (user-error "The pull request has not been loaded"))
  (when (memq (crs-load-pending-update) '(push diff))
    (message "This is the newer diff that the banner offered"))
  (crs-load-open-view (if (memq aspect crs-load-view)
                          (remq aspect crs-load-view)
                        (cons aspect crs-load-view))))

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

(defun crs-review--read-merge-method ()
  "Return a way to merge that the repository allows, asking if there are several."
  (let ((methods (mapcar #'downcase (crs-load-metadata :merge_methods))))
    (cond ((not methods) (user-error "This cannot be merged from here"))
          ((cdr methods) (completing-read (format-prompt "Merge by" (car methods))
                                          methods nil t nil nil (car methods)))
          (t (car methods)))))

(defun crs-review-merge ()
  "Merge the pull request, if its head is still the one on screen."
  (interactive nil crs-review-mode)
  (let ((target crs-buffer-target)
        (head (crs-load-metadata :head_sha))
        (method (crs-review--read-merge-method)))
    (when (yes-or-no-p (format "%s %s at %s into %s? " (capitalize method) target
                               (crs-text-commit head) (crs-load-metadata :base_ref)))
      (message "Merging…")
      (crs-buffer-ask 'MergePR (crs-buffer-params :HeadSHA head :Method (upcase method))
                      (lambda (_result) (message "Merged %s" target))))))

(defun crs-review--link ()
  "Return a link to the comment, line, file or pull request at point."
  (let* ((position (crs-section-point))
         (url (crs-load-metadata :url))
         (comment (crs-thread-comment-at position))
         (path (crs-diff-path-at position)))
    (pcase-let ((`(,_path ,side ,line) (crs-diff-location position)))
      (when (and crs-diff-since (equal side "LEFT"))
        (setq line nil))
      (cond
       (comment (crs-json-get comment :html_url))
       ((member url '(nil ""))
        (if line (format "%s:%d" path line) (or path crs-buffer-target)))
       (path (format "%s/files#diff-%s%s" url
                     (secure-hash 'sha256 (encode-coding-string path 'utf-8))
                     (if line (format "%c%d" (aref side 0) line) "")))
       (t url)))))

(defun crs-review-copy-link ()
  "Copy a link to the comment, line, file or pull request at point."
  (interactive nil crs-review-mode)
  (let ((link (crs-review--link)))
    (kill-new link)
    (message "Copied %s" link)))

(provide 'crs-review)
;;; crs-review.el ends here

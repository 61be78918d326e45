;;; crs-history.el --- Read one commit, or compare two versions  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Each of these views is a diff of its own in the review's buffer.  A step is
;; counted from the view that was last asked for, and not from the one on screen,
;; so that keys pressed faster than the daemon answers all count.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-json)
(require 'crs-load)
(require 'crs-load-state)
(require 'crs-move)
(require 'crs-text)

(defconst crs-history--whole-diff "The whole diff"
  "The choice among the versions that leads back to the whole diff.")

(defun crs-history--show (scope)
  "Show only SCOPE, which is parameters of `OpenPR', or with nil the whole diff."
  (crs-load-require-outline)
  (crs-move-cancel)
  (crs-load-open-scope scope))

(defun crs-history-show-whole ()
  "Show the whole diff again, at the place where you left it."
  (interactive nil crs-review-mode)
  (crs-history--show nil)
  (message (if (memq (crs-load-pending-update) '(push diff))
               "This is the whole diff, and the newer one that the banner offered"
             "This is the whole diff")))

;;;; Commits

(defun crs-history-show-commit (sha)
  "Show only the commit SHA of this review, under its message."
  (crs-history--show (list :Commit sha)))

(defun crs-history-next-commit (count)
  "Show the next commit by itself, or the COUNTth next.
From the whole diff that is the first, and after the last comes the whole diff."
  (interactive "p" crs-review-mode)
  (let* ((commits (crs-json-get crs-load-outline :commits))
         (sha (plist-get (alist-get 'scope (crs-load-wanted-view)) :Commit))
         (from (or (and sha (crs-load-commit-index sha))
                   (if (> count 0) -1 (length commits))))
         (index (+ from count)))
    (cond ((seq-empty-p commits) (user-error "No commit has been loaded"))
          ((< -1 index (length commits))
           (crs-history-show-commit (crs-json-get (aref commits index) :sha)))
          (t (crs-history-show-whole)))))

(defun crs-history-previous-commit (count)
  "Show the previous commit by itself, or the COUNTth previous.
From the whole diff that is the last, and before the first comes the whole diff."
  (interactive "p" crs-review-mode)
  (crs-history-next-commit (- count)))

;;;; Versions

(defun crs-history-show-versions (from &optional to)
  "Show what the author changed between the heads FROM and TO.
TO defaults to the head of this review."
  (crs-history--show (list :From from :To (or to (crs-load-metadata :head_sha)))))

(defun crs-history--choices (versions)
  "Return VERSIONS, which are oldest first, as a list of (LABEL . SHA)."
  (seq-map-indexed
   (lambda (version index)
     (crs-json-let (sha at force-pushed reviewed) version
       (cons (substring-no-properties
              (crs-text-join (format "v%d %s" (1+ index) (crs-text-commit sha))
                             (crs-text-age at)
                             (and force-pushed "force-pushed")
                             (and reviewed "reviewed")
                             (and (= index (1- (length versions))) "latest")))
             sha)))
   versions))

(defun crs-history--default-from (versions)
  "Return the head among VERSIONS that the reader most likely compares from.
That is the last one reviewed, or the one seen last, or the last but one."
  (let* ((earlier (reverse (butlast versions)))
         (seen (crs-json-get (crs-json-get crs-load-outline :news) :last_seen_head)))
    (crs-json-get
     (or (seq-find (lambda (version) (crs-json-get version :reviewed)) earlier)
         (seq-find (lambda (version) (equal (crs-json-get version :sha) seen)) earlier)
         (car earlier))
     :sha)))

(defun crs-history--read (prompt choices default)
  "Ask with PROMPT for one of CHOICES, each (LABEL . SHA), and return that.
DEFAULT is the choice for an empty answer."
  (let ((table (lambda (string predicate action)
                 (if (eq action 'metadata)
                     '(metadata (display-sort-function . identity)
                                (cycle-sort-function . identity))
                   (complete-with-action action choices string predicate)))))
    (assoc (completing-read (format-prompt prompt (car default))
                            table nil t nil nil (car default))
           choices)))

(defun crs-history--pick (versions)
  "Ask for two of VERSIONS and compare them, or go back to the whole diff."
  (let* ((choices (crs-history--choices versions))
         (whole (and (or (crs-load-scope) (memq 'since crs-load-view))
                     (list crs-history--whole-diff)))
         (from (crs-history--read
                (if whole "Show, or compare from" "Compare from")
                (or (append (and whole (list whole)) (butlast choices))
                    (user-error "Only one version of this is known"))
                (or whole (rassoc (crs-history--default-from versions) choices))))
         (later (cdr (memq from choices))))
    (cond ((eq from whole) (crs-history-show-whole))
          ((cdr later)
           (let ((to (crs-history--read "Compare with" later (car (last later)))))
             (crs-history-show-versions (cdr from) (cdr to))))
          (t (crs-history-show-versions (cdr from) (cdar later))))))

(defun crs-history-versions ()
  "Pick two versions, and show what the author changed between them.
In a view of less than the whole diff, this also offers the way back."
  (interactive nil crs-review-mode)
  (crs-buffer-ask 'ListVersions (crs-buffer-params)
                  (lambda (result)
                    (when (crs-buffer-selected-p)
                      (crs-buffer-later #'crs-history--pick (crs-json-list result :versions))))))

(provide 'crs-history)
;;; crs-history.el ends here

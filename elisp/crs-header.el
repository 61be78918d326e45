;;; crs-header.el --- The header line of a review  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; It has more to say than fits in 80 columns.  The file at point comes last, but
;; moves ahead of whatever would push it out of the window.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-ai)
(require 'crs-buffer)
(require 'crs-comment)
(require 'crs-diff)
(require 'crs-faces)
(require 'crs-finding)
(require 'crs-json)
(require 'crs-load)
(require 'crs-load-state)
(require 'crs-menu)
(require 'crs-news)
(require 'crs-pending)
(require 'crs-round)
(require 'crs-section)
(require 'crs-target-name)
(require 'crs-text)
(require 'crs-thread)
(require 'crs-viewed)

(declare-function crs-review-sync "crs-review")
(declare-function crs-review-toggle-since "crs-review")

(defvar-local crs-header-syncing nil
  "Non-nil while a fetch that the reader asked for is under way.")

(defun crs-header--update-name ()
  "Return a few words for what a sync would show, or nil if nothing waits."
  (let ((update (crs-load-pending-update)))
    (cond ((crs-round-waiting-p) "Review requested")
          ((not update) nil)
          ((eq update 'order) "New file order")
          ((eq update 'diff) "New diff")
          ((crs-target-name-work-p crs-buffer-target) "Changed on disk")
          ((crs-buffer-local-p) "New commits")
          (t "New push"))))

(defun crs-header--banner ()
  "Return the banner that offers an update, or nil if none waits."
  (when-let* ((name (crs-header--update-name)))
    (crs-text-banner (concat name ": " (crs-menu-hint 'crs-review-sync "shows it")))))

(defun crs-header--warnings ()
  "Return the count of the threads that the daemon warns of, or nil."
  (when-let* ((threads (crs-thread-with-warnings)))
    (crs-text-face (format " %s in doubt " (crs-text-count (length threads) "thread"))
                   'crs-doubt)))

(defun crs-header--scope ()
  "Return a few words for the commit or the versions on screen, or nil."
  (crs-json-let (commit from to) (crs-load-scope)
    (let ((index (and commit (crs-load-commit-index commit))))
      (cond (index (format "commit %d of %d" (1+ index)
                           (length (crs-json-get crs-load-outline :commits))))
            (commit (concat "commit " (crs-text-commit commit)))
            (from (format "%s → %s" (crs-text-commit from) (crs-text-commit to)))))))

(defun crs-header--view ()
  "Return the name of the view on screen, or nil for the whole diff."
  (when-let* ((name (if crs-diff-since "since your review" (crs-header--scope))))
    (crs-text-face name 'crs-attention)))

(defun crs-header--report-state (report)
  "Return the state of REPORT, a feature, or nil if it has never run."
  (crs-json-let (id name) report
    (when-let* ((output (crs-ai-output id))
                ;; Three of those would fill a line of 80 columns.
                ((or (crs-json-get output :cancelled)
                     (not (equal (crs-json-get output :status) "not-run")))))
      ;; Even a current result says nothing of an older diff on screen.
      (let ((other-diff (not (equal (crs-json-get output :diff_id) (crs-load-whole-diff-id)))))
        (concat (crs-text-line name) ": " (crs-ai-state output other-diff))))))

(defun crs-header--finding-hints ()
  "Return the keys for the finding at point, or nil if there is none."
  (when-let* ((finding (crs-finding-at-point)))
    (apply #'crs-buffer-hints
           `(,@(crs-finding-hints finding 'crs-comment-delete 'crs-comment-resolve)
             crs-comment-adopt "adopt" crs-finding-toggle-details "details"))))

(defun crs-header--states ()
  "Return all that the header line says but the file, the most urgent first."
  `(,(crs-header--banner)
    ,(crs-header--warnings)
    ,(crs-header--view)
    ;; The line is too full for them to be seen at its end.
    ,(crs-header--finding-hints)
    ,(crs-text-detail (cond ((crs-load-busy-p) "Loading…")
                            (crs-header-syncing "Syncing…")))
    ,@(crs-pending-header)
    ,(crs-news-hint)
    ,(crs-viewed-progress)
    ,(and (crs-json-get crs-load-outline :can_show_since)
          (not crs-diff-since) (not (crs-load-scope))
          (crs-text-detail (crs-menu-hint 'crs-review-toggle-since "shows what is new")))
    ,(and (memq 'whitespace crs-load-view)
          (crs-text-face "white space ignored" 'crs-attention))
    ,(and (memq 'cohorts crs-load-view) (not (crs-load-scope)) (crs-text-detail "by cohort"))
    ,(and crs-thread-hidden (crs-text-face "comments hidden" 'crs-attention))
    ,(and crs-load-annotations-hidden (crs-text-face "annotations hidden" 'crs-attention))
    ,@(mapcar #'crs-header--report-state (crs-ai-reports))))

(defun crs-header--width (strings)
  "Return the columns that STRINGS take, each with the dot that follows it."
  (apply #'+ (mapcar (lambda (string) (+ (string-width string) 3)) strings)))

(defun crs-header--shorten (path room)
  "Return PATH, without as many of its folders as keep it from fitting in ROOM."
  (let ((names (split-string path "/")))
    (while (and (cdr names) (> (string-width path) room))
      (pop names)
      (setq path (concat "…/" (string-join names "/"))))
    path))

(defun crs-header--with-file (states path)
  "Return the strings STATES, with the file PATH as late as keeps it in view."
  (let* ((room (- (window-width) 1 (crs-header--width (remq nil (list (crs-buffer-banner))))))
         (name (crs-text-line (crs-header--shorten path (- room (crs-header--width states)))
                              'bold))
         (before states))
    (while (and before (> (+ (crs-header--width before) (string-width name)) room))
      (setq before (butlast before)))
    `(,@before ,name ,@(nthcdr (length before) states))))

(defun crs-header-strings ()
  "Return the strings of the header line."
  (let ((states (remq nil (crs-header--states))))
    (if-let* ((path (crs-diff-path-at (crs-section-point))))
        (crs-header--with-file states path)
      (append states (list (crs-buffer-hints))))))

(provide 'crs-header)
;;; crs-header.el ends here

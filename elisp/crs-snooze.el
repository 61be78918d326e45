;;; crs-snooze.el --- Put a pull request aside until there is news  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon keeps the snooze, and moves the row.  The list hears the event
;; `snoozing' first, so that point does not go along with the row.
;;
;; An agent's request is dropped instead, since only another request is news of it.

;;; Code:

(require 'crs-buffer)
(require 'crs-json)
(require 'crs-target)
(require 'crs-target-name)

(declare-function crs-rows-snoozed-p "crs-rows")

(defun crs-snooze (&optional wake)
  "Snooze this pull request until there is news, or wake it in Snoozed.
With a prefix argument WAKE, wake it wherever you are.
On local work, drop the agent's request from the list."
  (interactive "P" crs-list-mode crs-review-mode)
  (let ((target (crs-target-require))
        (snoozed (and (derived-mode-p 'crs-list-mode) (crs-rows-snoozed-p))))
    (cond ((not (crs-target-name-local-p target))
           (crs-snooze--set target (not (or wake snoozed))))
          (wake (user-error "Local work is never snoozed; the agent's next request lists it"))
          (t (crs-snooze--drop-request target)))))

(defun crs-snooze--set (target on)
  "Snooze TARGET if ON is non-nil, and else wake it."
  (let ((params (if crs-buffer-target (crs-buffer-params) (list :Target target))))
    (crs-buffer-broadcast 'snoozing (list :target target))
    (crs-buffer-ask 'SnoozePR `(,@params :On ,(crs-json-boolean on))
                    (lambda (_result)
                      (message (if on "Snoozed %s until there is news" "Woke %s") target)))))

(defun crs-snooze--drop-request (target)
  "Take an agent's request for a review of TARGET off the list."
  (crs-buffer-broadcast 'snoozing (list :target target))
  (crs-buffer-ask 'DropRequest (list :Target target)
                  (lambda (_result)
                    (message "Took %s off the list; its threads and drafts stay"
                             (crs-target-name-for-display target)))))

(provide 'crs-snooze)
;;; crs-snooze.el ends here

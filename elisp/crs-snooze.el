;;; crs-snooze.el --- Put a pull request aside until there is news  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon keeps the snooze, and moves the row.  The list hears the event
;; `snoozing' first, so that point does not go along with the row.

;;; Code:

(require 'crs-buffer)
(require 'crs-json)
(require 'crs-target)

(declare-function crs-rows-snoozed-p "crs-rows")

(defun crs-snooze (&optional wake)
  "Snooze this pull request until there is news, or wake it in Snoozed.
With a prefix argument WAKE, wake it wherever you are."
  (interactive "P" crs-list-mode crs-review-mode)
  (let* ((target (crs-target-require))
         (snoozed (and (derived-mode-p 'crs-list-mode) (crs-rows-snoozed-p)))
         (on (not (or wake snoozed)))
         (params (if crs-buffer-target (crs-buffer-params) (list :Target target))))
    (crs-buffer-broadcast 'snoozing (list :target target))
    (crs-buffer-ask 'SnoozePR `(,@params :On ,(crs-json-boolean on))
                    (lambda (_result)
                      (message (if on "Snoozed %s until there is news" "Woke %s") target)))))

(provide 'crs-snooze)
;;; crs-snooze.el ends here

;;; crs-bench-list.el --- Time showing the list  -*- lexical-binding: t -*-

;;; Commentary:

;; The floor is inserting the same text into a new org buffer.  It has no
;; request in it, and the measure has.

;;; Code:

(require 'crs-bench-floor)
(require 'crs-list)

(defun crs-bench-list--once ()
  "Return the time from the command to the list on screen."
  (crs-bench-clear)
  (crs-bench-time #'crs (lambda () crs-list--reply)))

(defun crs-bench-list--measure ()
  "Return the samples as (FLOOR LIST)."
  (let ((text (plist-get (crs-bench-ask 'GetAllReviews :Items :json-false) :content)))
    (crs-bench-rounds 21 (lambda () (crs-bench-floor-show #'org-mode (lambda () text)))
                      #'crs-bench-list--once)))

(defun crs-bench-list ()
  "Print the row for the list."
  (pcase-let ((`(,floors ,times) (crs-bench-offline #'crs-bench-list--measure)))
    (crs-bench-compare "The list, 1,000 PRs" times (crs-bench-median floors) 2)))

(provide 'crs-bench-list)
;;; crs-bench-list.el ends here

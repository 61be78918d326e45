;;; crs-bench-list.el --- Time showing the list  -*- lexical-binding: t -*-

;;; Commentary:

;; It is too quick to be felt, so it has no target.

;;; Code:

(require 'crs-bench-stage)
(require 'crs-list)

(defun crs-bench-list--once ()
  "Return the time from the command to the list on screen."
  (crs-bench-clear)
  (crs-bench-time #'crs (lambda () crs-list--reply)))

(defun crs-bench-list ()
  "Print the row for the list."
  (crs-bench-show "The list, 1,000 PRs"
                  (car (crs-bench-offline (lambda () (crs-bench-rounds 21 #'crs-bench-list--once))))))

(provide 'crs-bench-list)
;;; crs-bench-list.el ends here

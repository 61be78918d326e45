;;; crs-bench-report.el --- Time the way from a model to the screen  -*- lexical-binding: t -*-

;;; Commentary:

;; The model is a script that writes down the time just before its last byte.
;; The rest is too quick to be felt, so it has no target.

;;; Code:

(require 'crs-bench-stage)

(defconst crs-bench-report--feature "feature-flags")

(defun crs-bench-report--output (key)
  "Return the field KEY of the output that the current report has."
  (crs-json-get (crs-ai-output crs-bench-report--feature) key))

(defun crs-bench-report--stamp ()
  "Return the time of the model's last byte."
  (with-temp-buffer
    (insert-file-contents (getenv "CRS_BENCH_STAMP"))
    (string-to-number (buffer-string))))

(defun crs-bench-report--done-p (serial)
  "Return non-nil if the report shows a result that is newer than SERIAL."
  (and (equal (crs-bench-report--output :status) "success")
       (> (crs-bench-report--output :serial) serial)))

(defun crs-bench-report--once ()
  "Run the report again, and return the time from the last byte to the screen."
  (crs-bench-quiet)
  (let ((serial (crs-bench-report--output :serial)))
    (crs-bench-press "R")
    (crs-bench-until (lambda () (crs-bench-report--done-p serial))))
  (crs-bench-draw)
  (let ((shown (float-time)))
    (* 1000 (- shown (crs-bench-report--stamp)))))

(defun crs-bench-report ()
  "Print the row for a report."
  ;; Not one of the four sizes, whose times its annotations would change.
  (crs-bench-review 5)
  (crs-get-ai-output nil crs-bench-report--feature)
  (crs-bench-until (lambda ()
                     (set-buffer (window-buffer))
                     (and (derived-mode-p 'crs-report-mode) (crs-bench-report--done-p 0))))
  (crs-bench-show "The model's last byte to the report"
                  (car (crs-bench-rounds 31 #'crs-bench-report--once)))
  (crs-bench-clear))

(provide 'crs-bench-report)
;;; crs-bench-report.el ends here

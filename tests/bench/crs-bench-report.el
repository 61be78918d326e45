;;; crs-bench-report.el --- Time the way from a model to the screen  -*- lexical-binding: t -*-

;;; Commentary:

;; The model is a script that writes down the time just before its last byte.
;; The floor is three empty round trips and one durable write.

;;; Code:

(require 'crs-bench-floor)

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

(defun crs-bench-report--round-trip (method)
  "Return the time that the floor's server takes to answer METHOD."
  (let ((start (float-time)))
    (crs-bench-floor-ask 'tuned method)
    (crs-bench-since start)))

(defun crs-bench-report ()
  "Print the row for a report, and those of its floor."
  ;; Not one of the four sizes, whose times its annotations would change.
  (crs-bench-review 5)
  (crs-get-ai-output nil crs-bench-report--feature)
  (crs-bench-until (lambda ()
                     (set-buffer (window-buffer))
                     (and (derived-mode-p 'crs-report-mode) (crs-bench-report--done-p 0))))
  (pcase-let ((`(,empty ,durable ,times)
               (crs-bench-rounds 31 (lambda () (crs-bench-report--round-trip 'Empty))
                                 (lambda () (crs-bench-report--round-trip 'Durable))
                                 #'crs-bench-report--once)))
    (crs-bench-show "An empty request" empty)
    (crs-bench-show "A request with a durable write" durable)
    ;; The second has one of the three round trips in it.
    (crs-bench-compare "The model's last byte to the report" times
                       (+ (* 2 (crs-bench-median empty)) (crs-bench-median durable)) 1))
  (crs-bench-clear))

(provide 'crs-bench-report)
;;; crs-bench-report.el ends here

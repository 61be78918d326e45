;;; crs-bench-table.el --- Medians, and the rows that they are printed in  -*- lexical-binding: t -*-

;;; Commentary:

;; The columns are those of timing.rs.

;;; Code:

(defun crs-bench--quantile (samples quarters)
  "Return the sample that QUARTERS of SAMPLES are below."
  (nth (/ (* quarters (length samples)) 4) (sort (copy-sequence samples) #'<)))

(defun crs-bench-median (samples)
  "Return the median of SAMPLES."
  (crs-bench--quantile samples 2))

(defun crs-bench--print (line)
  "Print LINE, or add it to the table's buffer if there is a screen."
  (if noninteractive
      (princ (concat line "\n"))
    (switch-to-buffer "*crs bench*")
    (delete-other-windows)
    (insert line "\n")))

(defun crs-bench-heading (title)
  "Start a table with TITLE."
  (crs-bench--print (format "\n%s\n%-46s%10s%20s%10s%8s%9s" title ""
                            "median" "quartiles" "floor" "ratio" "target")))

(defun crs-bench--columns (name samples)
  "Return the columns for SAMPLES of the measure NAME."
  (format "%-46s%10.2f%20s" name (crs-bench-median samples)
          (format "%.2f-%.2f" (crs-bench--quantile samples 1) (crs-bench--quantile samples 3))))

(defun crs-bench-show (name samples)
  "Print the measure NAME, which has SAMPLES and no target."
  (crs-bench--print (crs-bench--columns name samples)))

(defun crs-bench-compare (name samples floor target)
  "Print the measure NAME, whose SAMPLES are to be at most FLOOR times TARGET."
  (let ((ratio (/ (crs-bench-median samples) floor)))
    (crs-bench--print (format "%s%10.2f%8.2f%9.2f  %s" (crs-bench--columns name samples)
                              floor ratio target (if (<= ratio target) "met" "MISSED")))))

(provide 'crs-bench-table)
;;; crs-bench-table.el ends here

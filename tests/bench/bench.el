;;; bench.el --- Time the Emacs package against the real daemon  -*- lexical-binding: t -*-

;;; Commentary:

;; `make bench' runs this, in the environment that stage.rs makes:
;;
;;   "emacs -Q --batch -L elisp -L tests/bench -l tests/bench/bench.el"
;;
;; With -nw in place of --batch it times real redisplay, and leaves the table
;; in a buffer.  CRS_BENCH_PARTS, if set, names some of `crs-bench--parts'.

;;; Code:

(require 'crs-bench-table)

(defvar native-comp-deferred-compilation)

(defconst crs-bench--parts '("open" "step" "edit" "list" "report")
  "Each is the file crs-bench-PART.el, which has the function of that name.")

(defun crs-bench--compile (directory)
  "Byte-compile the package into DIRECTORY, as installing it would."
  (copy-directory (file-name-directory (locate-library "crs")) directory nil t t)
  ;; In another Emacs, so that the compiler is not in the heap that is timed.
  (apply #'process-lines (expand-file-name invocation-name invocation-directory)
         "-Q" "--batch" "-L" directory "-f" "batch-byte-compile"
         (directory-files directory t "\\`crs.*\\.el\\'")))

(defun crs-bench--run ()
  "Run the parts of the benchmark, and print their table."
  (let ((compiled (make-temp-file "crs-bench" t)))
    (unwind-protect
        (let ((load-path (progn (crs-bench--compile compiled) (cons compiled load-path)))
              ;; The native compiler would run beside what is timed.
              (native-comp-deferred-compilation nil)
              (inhibit-message noninteractive))
          (crs-bench-heading (format "Emacs %s, %s (ms)" emacs-version
                                     (if noninteractive "batch mode" "on screen")))
          (dolist (part (if (getenv "CRS_BENCH_PARTS")
                            (split-string (getenv "CRS_BENCH_PARTS"))
                          crs-bench--parts))
            (funcall (require (intern (concat "crs-bench-" part))))))
      (delete-directory compiled t))))

(crs-bench--run)

;;; bench.el ends here

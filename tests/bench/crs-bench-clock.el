;;; crs-bench-clock.el --- Time what the user would wait for  -*- lexical-binding: t -*-

;;; Commentary:

;; A measure ends when its result is on the screen.  Batch mode has none, so
;; there the Lisp that redisplay would run is run for it.

;;; Code:

(require 'crs)
(require 'jit-lock)

(defconst crs-bench--screen-lines 50
  "How many lines a screen has in batch mode.")

(defun crs-bench-since (start)
  "Return the milliseconds since START, a `float-time'."
  (* 1000 (- (float-time) start)))

(defun crs-bench-draw ()
  "Bring the screen up to date, with the selected window's buffer current."
  (set-buffer (window-buffer))
  (if (not noninteractive)
      (redisplay t)
    (let ((start (line-beginning-position))
          (end (line-end-position crs-bench--screen-lines)))
      (cond ((derived-mode-p 'org-mode) (font-lock-ensure start end))
            (jit-lock-mode (jit-lock-fontify-now start end))))
    (when crs-buffer--header-function
      (crs-buffer-header-line))))

(defun crs-bench--timer-due-p ()
  "Return non-nil if a timer is due.  In Emacs 30 one hands over each reply."
  (and timer-list (time-less-p (timer--time (car timer-list)) nil)))

(defun crs-bench-until (predicate &optional process)
  "Wait for PROCESS, by default the daemon, until PREDICATE returns non-nil."
  (let ((deadline (+ (float-time) 120)))
    (while (not (funcall predicate))
      (when (> (float-time) deadline)
        (error "Waited in vain in %s: %s" (buffer-name)
               (buffer-substring-no-properties (point-min) (min (point-max) 1000))))
      ;; A wait that names no process lingers after the output has come.
      (accept-process-output (or process crs-connection--process)
                             (if (crs-bench--timer-due-p) 0 0.005)))))

(defun crs-bench-time (action &optional done)
  "Return the milliseconds from calling ACTION to the screen on which it is DONE."
  (let ((start (float-time)))
    (funcall action)
    (when done (crs-bench-until done))
    (crs-bench-draw)
    (crs-bench-since start)))

(defun crs-bench-rounds (count &rest measures)
  "Call each of MEASURES COUNT times, and return a list of the results of each.
They take turns, so that a busy machine slows all alike.  A first round, which
loads libraries and fills caches, does not count."
  (let ((rounds (cl-loop repeat (1+ count) collect (mapcar #'funcall measures))))
    (apply #'cl-mapcar #'list (cdr rounds))))

(provide 'crs-bench-clock)
;;; crs-bench-clock.el ends here

;;; crs-bench-open.el --- Time opening a stored pull request  -*- lexical-binding: t -*-

;;; Commentary:

;; The floor is a bare request for the same diff as one string, which is
;; inserted into an empty buffer.  Most of that floor is the log that `jsonrpc'
;; keeps by default, so each measure is also held against a request without it.

;;; Code:

(require 'crs-bench-floor)

(defun crs-bench-open--floor (kind number)
  "Return the floor for the pull request NUMBER, over a connection of KIND."
  (prog1 (crs-bench-floor-show
          #'fundamental-mode (lambda () (crs-bench-floor-ask kind 'Diff :Number number)))
    (kill-buffer (jsonrpc-events-buffer (crs-bench-floor-connection kind)))))

(defun crs-bench-open--watch (function on-step)
  "Call FUNCTION, and ON-STEP with the start of each step as it ends.
A step runs from a read to the end of the message that it completes.
Between two, the command loop looks for keys and redisplays."
  (let* ((start nil)
         (begin (lambda (&rest _) (setq start (float-time))))
         (end (lambda (&rest _) (save-current-buffer (funcall on-step start)))))
    (advice-add 'jsonrpc--process-filter :before begin)
    (advice-add 'jsonrpc-connection-receive :after end)
    (unwind-protect (funcall function)
      (advice-remove 'jsonrpc--process-filter begin)
      (advice-remove 'jsonrpc-connection-receive end))))

(defun crs-bench-open--once (number)
  "Open the pull request NUMBER, and return the times as (FIRST WHOLE STEP)."
  (crs-bench-clear)
  (let ((longest 0) start first whole)
    (crs-bench-open--watch
     (lambda ()
       (setq start (float-time))
       (crs-get-review (crs-bench-target number))
       (crs-bench-until (lambda () whole)))
     (lambda (step-start)
       (crs-bench-draw)
       (when (and crs-load-outline (not whole))
         (setq longest (max longest (crs-bench-since step-start))
               first (or first (crs-bench-since start))
               whole (and (crs-bench-whole-p) (crs-bench-since start))))))
    (list first whole longest)))

(defun crs-bench-open--measure (number)
  "Return a plist of the samples and the floors for the pull request NUMBER."
  (pcase-let* ((`(,bare ,tuned ,openings)
                (crs-bench-rounds (if (= number 4) 7 21)
                                  (lambda () (crs-bench-open--floor 'bare number))
                                  (lambda () (crs-bench-open--floor 'tuned number))
                                  (lambda () (crs-bench-open--once number))))
               (`(,first ,whole ,step) (apply #'cl-mapcar #'list openings)))
    (list :first first :whole whole :step step
          :bare (crs-bench-median bare) :tuned (crs-bench-median tuned))))

(defun crs-bench-open--rows (name results key target)
  "Print the measure NAME, which RESULTS has as KEY, with TARGET for both floors."
  (crs-bench-compare name (plist-get results key) (plist-get results :bare) target)
  (crs-bench-compare "  against the floor with no log" (plist-get results key)
                     (plist-get results :tuned) target))

(defun crs-bench-open ()
  "Print the rows for opening."
  (pcase-let ((`(,small ,medium ,large ,huge)
               (crs-bench-offline (lambda () (mapcar #'crs-bench-open--measure '(1 2 3 4))))))
    (crs-bench-show "First screen, 200 lines" (plist-get small :first))
    (crs-bench-show "First screen, 2,000 lines" (plist-get medium :first))
    (crs-bench-open--rows "First screen, 20,000 lines" large :first 0.5)
    (crs-bench-compare "First screen, 200,000 lines" (plist-get huge :first)
                       (crs-bench-median (plist-get large :first)) 1.5)
    (crs-bench-open--rows "Whole PR, 20,000 lines" large :whole 2)
    (crs-bench-open--rows "Its longest step" large :step 0.5)
    (crs-bench-open--rows "Whole PR, 200,000 lines" huge :whole 2)
    (crs-bench-open--rows "Its longest step" huge :step 0.5)))

(provide 'crs-bench-open)
;;; crs-bench-open.el ends here

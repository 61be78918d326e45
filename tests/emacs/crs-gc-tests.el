;;; crs-gc-tests.el --- Tests of putting off garbage collection  -*- lexical-binding: t -*-

;;; Commentary:

;; These need no daemon.  They wait for a real timer, since what matters is
;; which bindings are in force when it fires.

;;; Code:

(require 'crs-world)

(defconst crs-gc-tests--threshold 900000
  "The value of `gc-cons-threshold' that the user of these tests has chosen.")

(defun crs-gc-tests--wait-for-timer ()
  "Wait until no timer is left to restore the variables."
  (crs-world-until "the timer" (lambda () (not crs-gc--timer))))

(defun crs-gc-tests--threshold-after (function)
  "Call FUNCTION under the user's threshold, and return the threshold it leaves."
  (crs-gc-tests--wait-for-timer)
  (let ((original gc-cons-threshold))
    (setq gc-cons-threshold crs-gc-tests--threshold)
    (unwind-protect
        (progn (funcall function)
               (crs-gc-tests--wait-for-timer)
               gc-cons-threshold)
      (setq gc-cons-threshold original))))

(ert-deftest crs-gc-restores-while-other-code-binds-the-threshold ()
  (should (= (crs-gc-tests--threshold-after
              (lambda ()
                (crs-gc-postpone)
                (should (> gc-cons-threshold crs-gc-tests--threshold))
                (let ((gc-cons-threshold most-positive-fixnum))
                  (crs-gc-tests--wait-for-timer)
                  (should (= gc-cons-threshold most-positive-fixnum)))))
             crs-gc-tests--threshold)))

(ert-deftest crs-gc-never-takes-a-binding-for-the-users-value ()
  (should (= (crs-gc-tests--threshold-after
              (lambda ()
                (crs-gc-postpone)
                (let ((gc-cons-threshold 5000000))
                  (crs-gc-postpone))))
             crs-gc-tests--threshold)))

(ert-deftest crs-gc-keeps-a-value-that-was-set-meanwhile ()
  (should (= (crs-gc-tests--threshold-after
              (lambda ()
                (crs-gc-postpone)
                (setq gc-cons-threshold 7000000)))
             7000000)))

(ert-deftest crs-gc-can-be-turned-off ()
  (crs-gc-tests--threshold-after
   (lambda ()
     (let ((crs-gc-raise-limits nil)
           (read-size read-process-output-max))
       (crs-gc-postpone)
       (should (= gc-cons-threshold crs-gc-tests--threshold))
       (should (= read-process-output-max read-size))
       (should-not crs-gc--timer)))))

;;; crs-gc-tests.el ends here

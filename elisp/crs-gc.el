;;; crs-gc.el --- Put off garbage collection while a buffer fills  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; At the default threshold Emacs collects garbage about once for each part
;; of a large diff, which takes longer than all the rest of opening it.  And
;; Emacs 28 reads a part 4 KB at a time.  A `let' cannot help, since the parts
;; arrive in separate callbacks.  So both limits are raised for a moment, and
;; a timer always puts them back.
;;
;; Callbacks and timers can run inside any other code's `let' of the same
;; variables, so only the values outside all bindings are read and set.

;;; Code:

(defcustom crs-gc-raise-limits t
  "Non-nil means to raise two global limits while a crs buffer fills.
They are `gc-cons-threshold' and `read-process-output-max', and they get
their old values back a second after the last reply.  With nil, crs never
sets them, and a large diff takes longer to open."
  :type 'boolean
  :group 'crs)

(defconst crs-gc--limits
  `((gc-cons-threshold . ,(1+ (* 256 1024 1024)))
    (read-process-output-max . ,(1+ (* 64 1024))))
  "The variables and their raised values, which are odd so as to be known for ours.")

(defvar crs-gc--saved nil
  "The user's own values of the variables, while ours are in force.")

(defvar crs-gc--timer nil
  "The timer that restores the variables, or nil.")

(defun crs-gc-postpone ()
  "Collect garbage less often, and read more at a time, for the next second.
Do nothing if `crs-gc-raise-limits' is nil."
  (when crs-gc-raise-limits
    (crs-gc--raise)))

(defun crs-gc--raise ()
  "Raise the variables of `crs-gc--limits', and set a timer to restore them."
  (pcase-dolist (`(,variable . ,raised) crs-gc--limits)
    (let ((value (default-toplevel-value variable)))
      (when (< value raised)
        (setf (alist-get variable crs-gc--saved) value)
        (set-default-toplevel-value variable raised))))
  (when crs-gc--timer
    (cancel-timer crs-gc--timer))
  (setq crs-gc--timer (run-at-time 1 nil #'crs-gc--restore)))

(defun crs-gc--restore ()
  "Put each variable back, unless someone else has set it since."
  (setq crs-gc--timer nil)
  (pcase-dolist (`(,variable . ,raised) crs-gc--limits)
    (when (= (default-toplevel-value variable) raised)
      (set-default-toplevel-value variable (alist-get variable crs-gc--saved)))))

(provide 'crs-gc)
;;; crs-gc.el ends here

;;; crs-gc.el --- Put off garbage collection while a review fills  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; At the default threshold Emacs collects garbage about once for each part
;; of a large diff, which takes longer than all the rest of opening it.  A
;; `let' cannot help, since the parts arrive in separate callbacks.  So the
;; threshold is raised for a moment, and a timer always puts it back.

;;; Code:

(defconst crs-gc--threshold (1+ (* 64 1024 1024))
  "The raised `gc-cons-threshold'.  It is odd so as to be known for ours.")

(defvar crs-gc--saved nil
  "The user's own `gc-cons-threshold', while ours is in force.")

(defvar crs-gc--timer nil
  "The timer that restores `gc-cons-threshold', or nil.")

(defun crs-gc-postpone ()
  "Collect garbage less often for the next second."
  (when (< gc-cons-threshold crs-gc--threshold)
    (setq crs-gc--saved gc-cons-threshold
          gc-cons-threshold crs-gc--threshold))
  (when crs-gc--timer
    (cancel-timer crs-gc--timer))
  (setq crs-gc--timer (run-at-time 1 nil #'crs-gc--restore)))

(defun crs-gc--restore ()
  "Put `gc-cons-threshold' back, unless someone else has set it since."
  (setq crs-gc--timer nil)
  (when (= gc-cons-threshold crs-gc--threshold)
    (setq gc-cons-threshold crs-gc--saved)))

(provide 'crs-gc)
;;; crs-gc.el ends here

;;; crs-long-lines.el --- Spare Emacs its search for long lines  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Since Emacs 29, redisplay searches the whole buffer for a very long line
;; after each change, so one draft would cost as much as the diff is large.
;; Only new text can have such a line.  We look there, and give the search back
;; to Emacs if we find one: a minified file needs its shortcuts.

;;; Code:

(defvar long-line-threshold)

(defvar-local crs-long-lines--threshold nil
  "The user's `long-line-threshold', while we look for long lines in its stead.")

(defun crs-long-lines-setup ()
  "Stop Emacs from searching this buffer for long lines, if it would."
  (when (boundp 'long-line-threshold)
    (setq crs-long-lines--threshold long-line-threshold)
    (setq-local long-line-threshold nil)))

(defun crs-long-lines-check (start end)
  "Let Emacs search for long lines again if there is one from START to END."
  (when (and crs-long-lines--threshold (> (- end start) crs-long-lines--threshold))
    (save-excursion
      (goto-char start)
      (while (and crs-long-lines--threshold (< (point) end))
        (when (> (- (line-end-position) (point)) crs-long-lines--threshold)
          (setq long-line-threshold crs-long-lines--threshold
                crs-long-lines--threshold nil))
        (forward-line)))))

(define-obsolete-function-alias 'crs-long-lines-notice #'crs-long-lines-check "0.2.0")

(provide 'crs-long-lines)
;;; crs-long-lines.el ends here

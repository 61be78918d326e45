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
  "Switch off the search in the current buffer, if this Emacs has it."
  (when (boundp 'long-line-threshold)
    (setq crs-long-lines--threshold long-line-threshold)
    (setq-local long-line-threshold nil)))

(defun crs-long-lines-notice (start end)
  "Switch the search on again if the text from START to END has a long line."
  (when (and crs-long-lines--threshold (> (- end start) crs-long-lines--threshold))
    (save-excursion
      (goto-char start)
      (while (and crs-long-lines--threshold (< (point) end))
        (when (> (- (line-end-position) (point)) crs-long-lines--threshold)
          (setq long-line-threshold crs-long-lines--threshold
                crs-long-lines--threshold nil))
        (forward-line)))))

(provide 'crs-long-lines)
;;; crs-long-lines.el ends here

;;; crs-check.el --- One check, wherever it is shown  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A check is in the list of checks, in its log, and under the lines that it
;; annotates.  This file has what those share.

;;; Code:

(require 'subr-x)
(require 'crs-buffer)
(require 'crs-diff)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-move)
(require 'crs-note)
(require 'crs-section)
(require 'crs-text)

(defvar-local crs-check-head nil
  "The commit that was checked by the checks in this buffer, or nil.")

(defvar-local crs-check-of-buffer nil
  "The check that all of this buffer is about, or nil.")

(defun crs-check-at-point ()
  "Return the check whose entry, log or annotation is at point, or nil."
  (if-let* ((section (crs-section-enclosing 'check)))
      (crs-section-data section)
    (or (crs-json-get (crs-note-data-at-point 'annotation) :check)
        crs-check-of-buffer)))

(defun crs-check-require ()
  "Return the check at point, which there must be."
  (or (crs-check-at-point) (user-error "No check here")))

(defun crs-check-url-at-point ()
  "Return the page of the check at point, or nil.  See `crs-browse-function'."
  (crs-json-get (crs-check-at-point) :url))

(defun crs-check-failing-p (check)
  "Return non-nil if CHECK has failed."
  (equal (crs-json-get check :state) "failing"))

(defun crs-check-state-face (state)
  "Return the face for STATE, which says how a check stands."
  (pcase state
    ("failing" 'crs-bad)
    ("pending" 'crs-attention)
    ("passing" 'crs-good)
    (_ 'crs-detail)))

(defun crs-check-level-face (level)
  "Return the face for LEVEL, which says how grave an annotation is."
  (pcase level
    ("failure" 'crs-bad)
    ("warning" 'crs-attention)
    (_ 'crs-name)))

(defun crs-check-heading (check)
  "Return one line with the state, the name and the workflow of CHECK."
  (crs-json-let (name state required run) check
    (let ((mark (pcase state ("failing" "✗") ("pending" "…") ("passing" "✓") (_ "-"))))
      (crs-text-join
       (concat (crs-text-face mark (crs-check-state-face state)) " " (crs-text-line name 'bold))
       (crs-text-line state (crs-check-state-face state))
       (and required "required")
       (crs-text-detail (crs-json-get run :workflow))))))

(defun crs-check-show-line (path line)
  "Show LINE of the file PATH, as it is at `crs-check-head'.
That is in the review if its diff has the line, and else in the real file."
  (let ((target crs-buffer-target)
        (head crs-check-head))
    (unless (crs-buffer-find 'crs-review-mode target)
      (crs-buffer-show-place target (list :path path) head))
    (with-current-buffer (crs-buffer-find 'crs-review-mode target)
      (if (crs-load-busy-p)
          (crs-move-when-loaded
           #'ignore (lambda () (ignore (crs-buffer-later #'crs-check--show-line path line head))))
        (crs-check--show-line path line head)))))

(defun crs-check--show-line (path line head)
  "Show LINE of PATH at the commit HEAD, in this review or else in the real file."
  (let ((in-diff (and (equal head (crs-load-shown-commit))
                      (save-restriction
                        (widen)
                        (crs-diff-position path "RIGHT" line)))))
    (crs-buffer-show-place crs-buffer-target
                           (list :path path :side "RIGHT" :line line :outside_diff (not in-diff))
                           head)))

;;;; Commands

(defun crs-check-rerun ()
  "Run the failed jobs of this pull request again, if you confirm it."
  (interactive nil crs-checks-mode crs-check-log-mode)
  (let* ((head (or crs-check-head (user-error "The checks have not been loaded")))
         (target crs-buffer-target)
         (params (crs-buffer-params :HeadSHA head)))
    (when (y-or-n-p (format "Run the failed jobs of %s at %s again? "
                            target (crs-text-commit head)))
      (message "Sending…")
      (crs-buffer-ask 'RerunChecks params
                      (lambda (result)
                        (crs-buffer-broadcast 'rerun (list :target target))
                        (message "%s" (crs-json-get result :message)))))))

(provide 'crs-check)
;;; crs-check.el ends here

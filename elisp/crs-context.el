;;; crs-context.el --- More lines around a hunk  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Context joins the hunk that it was asked for, and stops at the next one,
;; so no line is ever shown twice.

;;; Code:

(require 'cl-lib)
(require 'crs-buffer)
(require 'crs-diff)
(require 'crs-draft)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-note)
(require 'crs-paint)
(require 'crs-place)
(require 'crs-section)
(require 'crs-text)

(defcustom crs-context-lines 20
  "How many lines of context one command adds to a hunk."
  :type 'integer
  :group 'crs)

(defun crs-context--first (hunk)
  "Return the number in the new file of the first line of HUNK."
  (crs-diff-run-new (crs-diff-run-at (car (crs-diff-section-runs hunk)))))

(defun crs-context--after (hunk)
  "Return the number in the new file of the line after HUNK."
  (let* ((start (car (last (crs-diff-section-runs hunk))))
         (next (crs-diff-run-new (crs-diff-run-at start))))
    (crs-diff-each-line start (lambda (_old new) (ignore (when new (setq next (1+ new))))))
    next))

(defun crs-context--wanted (hunk above)
  "Return the lines to add ABOVE or below HUNK as (FROM . TO), or nil."
  (save-restriction
    (widen)
    (let* ((hunks (crs-diff-hunks (crs-section-parent hunk)))
           (neighbor (cadr (memq hunk (if above (reverse hunks) hunks))))
           (from (if above
                     (max (- (crs-context--first hunk) crs-context-lines)
                          (if neighbor (crs-context--after neighbor) 1))
                   (crs-context--after hunk)))
           (to (1- (cond (above (crs-context--first hunk))
                         (neighbor (min (crs-context--first neighbor)
                                        (+ from crs-context-lines)))
                         (t (+ from crs-context-lines))))))
      (and (<= 1 from to) (cons from to)))))

(defun crs-context--insert (hunk above block)
  "Add the lines of BLOCK to HUNK, ABOVE or below those that it has."
  (save-restriction
    (widen)
    (crs-section-set-folded hunk nil)
    (let ((position (if above (car (crs-diff-section-runs hunk)) (crs-section-end hunk))))
      (crs-json-let (old new text) block
        (crs-place-replace position position
                           (lambda ()
                             (crs-section-insert hunk (crs-text-reveal text)
                                                 'crs-run (crs-diff-run-make old new t)))))
      ;; Its first line would be drawn once without its numbers.
      (with-silent-modifications (crs-paint-region position position)))
    (crs-note-move-to-lines (crs-section-parent hunk))))

(defun crs-context--fetch (hunk above)
  "Add lines ABOVE or below HUNK."
  (let ((wanted (or (crs-context--wanted hunk above)
                    (user-error "No line is hidden %s this hunk" (if above "above" "below")))))
    (crs-buffer-ask
     'GetHunkContext
     (crs-draft-params :Filename (crs-diff-path-at (crs-section-start hunk))
                       :From (car wanted) :To (cdr wanted)
                       :Since (crs-json-boolean crs-diff-since))
     (lambda (block)
       (let ((count (cl-count ?\n (crs-json-get block :text))))
         (cond ((not (eq hunk (crs-section-get (crs-section-key hunk)))))
               ;; The key was pressed again before this answer came.
               ((not (equal wanted (crs-context--wanted hunk above)))
                (crs-buffer-later #'crs-context--fetch hunk above))
               ((or (zerop count) (and above (< (+ (car wanted) count -1) (cdr wanted))))
                (message "There are no more lines to show here"))
               (t (crs-context--insert hunk above block))))))))

(defun crs-context--hunk ()
  "Return the hunk at point, which must be there whole."
  (widen)
  (let ((hunk (or (crs-section-enclosing 'hunk) (user-error "No hunk here"))))
    (when (and (crs-load-incomplete-p) (eq (crs-section-parent hunk) (crs-diff-last-file)))
      (user-error "This file is still being loaded"))
    hunk))

(defun crs-context-above ()
  "Show more lines above the hunk at point.
On a pull request, a comment on them goes on the file, with a quotation."
  (interactive nil crs-review-mode)
  (crs-context--fetch (crs-context--hunk) t))

(defun crs-context-below ()
  "Show more lines below the hunk at point.
On a pull request, a comment on them goes on the file, with a quotation."
  (interactive nil crs-review-mode)
  (crs-context--fetch (crs-context--hunk) nil))

(provide 'crs-context)
;;; crs-context.el ends here

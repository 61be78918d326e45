;;; crs-anchor.el --- The place that a comment is made on  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; From point or the region to the parameters that name a place.  Whether
;; GitHub takes a comment there is for the daemon to say.

;;; Code:

(require 'cl-lib)
(require 'crs-diff)
(require 'crs-draft)
(require 'crs-evil)
(require 'crs-section)

(cl-defstruct (crs-anchor-line (:constructor crs-anchor-line--make (path old new code))
                               (:copier nil))
  "A line of the file PATH, with its OLD and NEW numbers and its CODE."
  path old new code)

(defun crs-anchor--bounds ()
  "Return the region, or else the line at point, as (START . END)."
  (save-excursion
    (let* ((region (or (use-region-p) (crs-evil-inclusive-p)))
           (start (if region (region-beginning) (crs-section-point)))
           (end (cond ((not region) (1+ start))
                      ((crs-evil-inclusive-p) (1+ (region-end)))
                      (t (region-end)))))
      (goto-char start)
      (cons (line-beginning-position) (min end (point-max))))))

(defun crs-anchor-lines ()
  "Return the lines of the diff in the region, or else the one at point."
  (pcase-let ((`(,start . ,end) (crs-anchor--bounds))
              (lines nil))
    (save-restriction
      (widen)
      (dolist (run (crs-diff-runs start end))
        (let ((path (crs-diff-path-at run)))
          (crs-diff-each-line
           run (lambda (old new)
                 (when (and (or old new) (<= start (point) (1- end)))
                   (push (crs-anchor-line--make path old new (crs-diff-line-text)) lines))
                 (>= (point) end))))))
    (nreverse lines)))

(defun crs-anchor-of-lines (lines)
  "Return the place of LINES, with the fields that a draft has."
  (let* ((first (car lines))
         (last (car (last lines)))
         (left (not (crs-anchor-line-new last)))
         ;; A line that both sides have is given on the side of the last.
         (start-left (if left (crs-anchor-line-old first) (not (crs-anchor-line-new first)))))
    (unless (equal (crs-anchor-line-path first) (crs-anchor-line-path last))
      (user-error "The lines cannot reach from one file into another"))
    (cl-flet ((side (left) (if left "LEFT" "RIGHT"))
              (number (line left)
                      (if left (crs-anchor-line-old line) (crs-anchor-line-new line))))
      `(:path ,(crs-anchor-line-path last) :side ,(side left) :line ,(number last left)
              ,@(and (cdr lines) (list :start_side (side start-left)
                                       :start_line (number first start-left)))
              :since ,crs-diff-since))))

(defun crs-anchor-of-location (location)
  "Return the place of a note at LOCATION."
  (pcase-let ((`(,path ,side ,line) location))
    `(:path ,path ,@(and line (list :side side :line line)))))

(defun crs-anchor-file-at-point ()
  "Return the place of the file whose heading is at point, or nil."
  (let ((position (crs-section-point)))
    (and (eq (crs-section-type (crs-section-at position)) 'file)
         (list :path (crs-diff-path-at position)))))

(defun crs-anchor-fields (place)
  "Return the parameters that name the file and the lines of PLACE."
  (cl-loop for (field . param) in '((:path . :Filename) (:since . :Since)
                                    (:side . :Side) (:line . :Line)
                                    (:start_side . :StartSide) (:start_line . :StartLine))
           for value = (plist-get place field)
           when value append (list param value)))

(defun crs-anchor-params (place)
  "Return the parameters that name PLACE in the diff on screen."
  (apply #'crs-draft-params (crs-anchor-fields place)))

(provide 'crs-anchor)
;;; crs-anchor.el ends here

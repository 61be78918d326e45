;;; crs-paint.el --- Draw the diff lines that come into view  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; All that costs something for each line of a diff happens here, under
;; jit-lock: faces, line numbers, changed words and syntax colors.  A pull
;; request then costs what is read of it, whatever its size.

;;; Code:

(require 'cl-lib)
(require 'subr-x)
(require 'crs-diff)
(require 'crs-faces)
(require 'crs-load-state)
(require 'crs-moved)
(require 'crs-section)
(require 'crs-syntax)
(require 'crs-text)
(require 'crs-words)

(defconst crs-paint--whole-hunk 16000
  "A hunk of up to this many characters is painted in one go.
A thread in its middle then parts neither a string nor a pair of lines.")

(defconst crs-paint--longest-line 1000
  "A longer line is taken for generated, and gets no finer colors.")

(defun crs-paint-region (start end)
  "Paint the diff lines from START to END, as a function of jit-lock."
  (save-restriction
    (widen)
    ;; Redisplay takes the prefix of a line before it asks for its faces, so
    ;; a line that starts at END cannot wait for its own turn.
    (dolist (position (crs-diff-runs start (min (1+ end) (point-max))))
      (let ((run (crs-diff-run-at position)))
        (unless (crs-diff-run-painted run)
          (crs-paint--lines (crs-paint--batch position)))
        (unless (crs-diff-run-colored run)
          (crs-paint--syntax position))))))

(defun crs-paint--batch (position)
  "Return the starts of the runs to paint with the one at POSITION."
  (let* ((hunk (crs-section-at position))
         (start (crs-section-start hunk))
         (end (crs-section-end hunk)))
    (if (< (- end start) crs-paint--whole-hunk)
        (crs-diff-runs start end)
      (list position))))

(defun crs-paint--line-starts (runs)
  "Return the start of each line of RUNS that has a number."
  (let (starts)
    (dolist (run runs (nreverse starts))
      (crs-diff-each-line run (lambda (old new)
                                (when (or old new) (push (point) starts))
                                nil)))))

(defun crs-paint--code (start)
  "Return the code on the line at START, or nothing if it is too long."
  (let ((end (save-excursion (goto-char start) (line-end-position))))
    (if (> (- end start) crs-paint--longest-line)
        ""
      (buffer-substring-no-properties (1+ start) end))))

;;;; Lines and their numbers

(defun crs-paint--lines (runs)
  "Give the lines of RUNS their numbers and faces, and mark changed words."
  (dolist (run runs)
    (setf (crs-diff-run-painted (crs-diff-run-at run)) t
          (crs-diff-run-colored (crs-diff-run-at run)) nil)
    (crs-diff-each-line run (apply-partially #'crs-paint--line
                                             (crs-moved-ends (crs-diff-path-at run)))))
  (crs-paint--words (crs-paint--line-starts runs)))

(defun crs-paint--line (moved-ends old new)
  "Paint the line at point, whose numbers are OLD and NEW.  Return nil.
MOVED-ENDS are the ends of moves in its file."
  (let* ((end (crs-moved-end-of moved-ends old new))
         (moved (and end (not (crs-moved-edited-p end)) end))
         (width (if (> (max (or old 0) (or new 0)) 9999) 6 4))
         (gutter (format (format "%%%ds %%%ds%%s" width width)
                         (or (and (crs-load-old-side-real-p) old) "") (or new "")
                         (cond (moved (if old "→" "←"))
                               ((crs-diff-run-extra (crs-diff-run-at (point))) "┊")
                               (t " "))))
         (face (cond ((and old new) nil)
                     (moved (crs-moved-face moved))
                     (old 'crs-removed)
                     (new 'crs-added)
                     (t 'crs-detail))))
    (add-text-properties
     (point) (line-beginning-position 2)
     (list 'face face
           'line-prefix (crs-text-face gutter 'crs-line-number)
           'wrap-prefix (concat
                         (crs-text-face (string-pad "" (length gutter)) 'crs-line-number)
                         (crs-text-face "↪" (remq nil (list 'crs-detail face))))))
    (when end
      (put-text-property (point) (1+ (point)) 'crs-paint-moved t)
      (if moved
          (crs-moved-draw-hint moved (or old new))
        (crs-paint--moved-edit (crs-moved-other-position end (or old new))))))
  nil)

;;;; Changed words

(defun crs-paint--words (starts)
  "Mark what changed within the lines at STARTS.
Each removed line is compared with the added line of the same rank."
  (while starts
    (let ((removed (cl-loop while (and starts (eq (char-after (car starts)) ?-))
                            collect (pop starts)))
          (added (cl-loop while (and starts (eq (char-after (car starts)) ?+))
                          collect (pop starts))))
      (if (or removed added)
          (cl-mapc #'crs-paint--pair
                   (cl-remove-if #'crs-paint--moved-p removed)
                   (cl-remove-if #'crs-paint--moved-p added))
        (pop starts)))))

(defun crs-paint--moved-p (start)
  "Return non-nil if the line at START has been painted as part of a move."
  (get-text-property start 'crs-paint-moved))

(defun crs-paint--moved-edit (other)
  "Mark where the line at point differs from the one at OTHER, unless that is nil.
The other line is marked when it is painted itself."
  (when other
    (let ((here (crs-paint--code (point)))
          (there (crs-paint--code other)))
      (if (eq (char-after) ?-)
          (crs-paint--spans (point) (car (crs-words-changes here there)) 'crs-removed-word)
        (crs-paint--spans (point) (cdr (crs-words-changes there here)) 'crs-added-word)))))

(defun crs-paint--pair (removed added)
  "Mark the parts in which the lines at REMOVED and ADDED differ."
  (let ((changes (crs-words-changes (crs-paint--code removed) (crs-paint--code added))))
    (crs-paint--spans removed (car changes) 'crs-removed-word)
    (crs-paint--spans added (cdr changes) 'crs-added-word)))

(defun crs-paint--spans (start spans face)
  "On the line at START, give SPANS of the code FACE."
  (pcase-dolist (`(,from . ,to) spans)
    (add-face-text-property (+ start 1 from) (+ start 1 to) face)))

;;;; Syntax

(defun crs-paint--syntax (position)
  "Color the code of the run at POSITION, now or once its mode is loaded."
  (let ((mode (and crs-syntax-colors (crs-syntax-mode (crs-diff-path-at position)))))
    (if (and mode (not (crs-syntax-ready-p mode)))
        (crs-syntax-load-soon mode)
      (let ((runs (crs-paint--batch position)))
        (dolist (run runs)
          (setf (crs-diff-run-colored (crs-diff-run-at run)) t))
        (when mode
          (crs-paint--sides mode (crs-paint--line-starts runs)))))))

(defun crs-paint--sides (mode starts)
  "Color the lines at STARTS as MODE would, each side of the diff by itself."
  (let ((without (lambda (sign) (cl-remove sign starts :key #'char-after))))
    (crs-paint--side mode (funcall without ?-) '(?+ ?\s))
    (when (cl-find ?- starts :key #'char-after)
      (crs-paint--side mode (funcall without ?+) '(?-)))))

(defun crs-paint--side (mode starts signs)
  "Read the lines at STARTS as code in MODE, and color those with SIGNS."
  (let* ((lines (mapcar #'crs-paint--code starts))
         (faces (crs-syntax-faces mode (concat (string-join lines "\n") "\n")))
         (offset 0))
    (dolist (start starts)
      (let ((end (+ offset (length (pop lines)))))
        (while (and faces (<= (nth 1 (car faces)) offset))
          (pop faces))
        (when (memq (char-after start) signs)
          (cl-loop for (from to face) in faces
                   while (< from end)
                   do (add-face-text-property (+ start 1 (- (max from offset) offset))
                                              (+ start 1 (- (min to end) offset))
                                              face)))
        (setq offset (1+ end))))))

(provide 'crs-paint)
;;; crs-paint.el ends here

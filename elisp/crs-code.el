;;; crs-code.el --- Color the code in a comment that comes into view  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A block of code is drawn plain, with its block as the property
;; `crs-uncolored'.  Under jit-lock it gets the colors of its language, or as
;; a suggestion those of its changed words, and loses that property.

;;; Code:

(require 'cl-lib)
(require 'subr-x)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-syntax)
(require 'crs-words)

(defconst crs-code--longest-block 16000
  "A block with more characters stays plain, since it is colored in one go.")

(defconst crs-code--longest-line 1000
  "A block with a longer line is taken for generated, and stays plain.")

(defun crs-code-color-region (start end)
  "Color the blocks of code from START to END, as a function of jit-lock."
  (save-restriction
    (widen)
    (while (and (< start end)
                (setq start (text-property-not-all start end 'crs-uncolored nil)))
      (let ((from (previous-single-property-change (1+ start) 'crs-uncolored nil (point-min)))
            (to (next-single-property-change start 'crs-uncolored nil (point-max))))
        (crs-code--color-block (get-text-property start 'crs-uncolored) from to)
        (setq start to)))))

(defun crs-code--colorable-p (start end)
  "Return non-nil if the code from START to END is small enough to color."
  (and (< (- end start) crs-code--longest-block)
       (save-excursion
         (goto-char start)
         (while (and (< (point) end) (< (- (line-end-position) (point)) crs-code--longest-line))
           (forward-line))
         (>= (point) end))))

(defun crs-code--color-block (block start end)
  "Color BLOCK, which is drawn from START to END, now or once its mode is loaded."
  (crs-json-let (language text lines) block
    (let* ((colorable (crs-code--colorable-p start end))
           (mode (and colorable language crs-syntax-colors (crs-syntax-language-mode language))))
      (if (and mode (not (crs-syntax-ready-p mode)))
          (crs-syntax-load-soon mode)
        (remove-text-properties start end '(crs-uncolored nil))
        (cond (mode (crs-code--color-syntax mode text start end))
              (colorable (crs-code--color-words lines start)))))))

(defun crs-code--color-syntax (mode code start end)
  "Color CODE, which is drawn from START to END, as MODE would."
  (when-let* ((faces (crs-syntax-faces mode code)))
    (put-text-property start (1- end) 'face 'crs-code-block)
    ;; Each line is drawn after a space, so an index falls one further behind.
    (let ((offset (1+ start))
          (newline (string-search "\n" code)))
      (cl-flet ((position (index)
                          (while (and newline (< newline index))
                            (setq newline (string-search "\n" code (1+ newline)))
                            (cl-incf offset))
                          (min (+ offset index) (1- end))))
        (pcase-dolist (`(,from ,to ,face) faces)
          (add-face-text-property (position from) (position to) face))))))

(defun crs-code--color-words (lines start)
  "Mark the changed words in LINES of a diff, which are drawn from START on.
Each removed line is compared with the added line of the same rank."
  (let (removed)
    (mapc (lambda (line)
            ;; The code is after the margin and the marker.
            (let ((code (cons (+ start 2) (substring line 1))))
              (pcase (aref line 0)
                (?- (setq removed (nconc removed (list code))))
                (?+ (when removed (crs-code--color-pair (pop removed) code)))
                (_ (setq removed nil))))
            (cl-incf start (+ (length line) 2)))
          lines)))

(defun crs-code--color-pair (removed added)
  "Mark the parts in which REMOVED and ADDED differ.  Each is (START . CODE)."
  (let ((changes (crs-words-changes (cdr removed) (cdr added))))
    (pcase-dolist (`(,from . ,to) (car changes))
      (add-face-text-property (+ (car removed) from) (+ (car removed) to) 'crs-removed-word))
    (pcase-dolist (`(,from . ,to) (cdr changes))
      (add-face-text-property (+ (car added) from) (+ (car added) to) 'crs-added-word))))

(provide 'crs-code)
;;; crs-code.el ends here

;;; crs-redraw.el --- Draw a text again where it stands  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A description or a comment can be drawn again without the section that holds
;; it.  That is how its tables follow the width of the window.

;;; Code:

(require 'cl-lib)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-picture)
(require 'crs-place)
(require 'crs-rich-text)
(require 'crs-section)

(defconst crs-redraw--own-properties
  '(face fontified line-prefix wrap-prefix crs-action crs-uncolored crs-details crs-rich-text
         crs-fitted)
  "The properties that the start of a text has from being drawn.
Any other is from what holds it, such as a section or a comment.")

(defvar-local crs-redraw--width nil
  "The width that the images of this buffer were last fitted to.")

(defun crs-redraw--outer-properties (position)
  "Return the properties that the text at POSITION has from what holds it."
  (cl-loop for (name value) on (text-properties-at position) by #'cddr
           unless (memq name crs-redraw--own-properties)
           append (list name value)))

(defun crs-redraw-text (position)
  "Draw the text at POSITION again.  If point is in it, keep it there."
  (let* ((start (previous-single-property-change (1+ position) 'crs-rich-text nil (point-min)))
         (end (next-single-property-change position 'crs-rich-text nil (point-max)))
         (text (get-text-property start 'crs-rich-text))
         (inside (and (eq text (get-text-property (point) 'crs-rich-text))
                      (not (invisible-p (point)))))
         (section (crs-section-at start))
         (properties (crs-redraw--outer-properties start)))
    (crs-place-replace-within
     start end (lambda ()
                 (apply #'crs-section-insert section (crs-rich-text-lines text) properties)))
    (when (and inside (or (invisible-p (point))
                          (not (eq text (get-text-property (point) 'crs-rich-text)))))
      (goto-char start))))

;;;; Following the window

(defun crs-redraw-setup ()
  "Keep the tables and images of this buffer fitted to its window."
  (add-hook 'window-size-change-functions #'crs-redraw--on-resized nil t))

(defun crs-redraw--on-resized (window)
  "Have the buffer of WINDOW fitted to it, after this redisplay."
  (with-current-buffer (window-buffer window)
    (crs-buffer-later #'crs-redraw--fit)))

(defun crs-redraw--fit ()
  "Fit the tables and images of this buffer to the width of its window."
  (when-let* ((window (crs-place-narrowest-window))
              (width (window-body-width window)))
    (save-restriction
      (widen)
      (crs-redraw--fit-tables width)
      ;; The height changes with each comment, and the text must not jump then.
      (unless (eql width crs-redraw--width)
        (setq crs-redraw--width width)
        (crs-picture-refit)))))

(defun crs-redraw--fit-tables (width)
  "Draw each text again that has a table which does not suit WIDTH."
  (let ((position (point-min)))
    (while (setq position (text-property-not-all position (point-max) 'crs-fitted nil))
      (pcase-let ((`(,least . ,most) (get-text-property position 'crs-fitted)))
        (if (<= least width most)
            (setq position (next-single-property-change position 'crs-fitted nil (point-max)))
          ;; The end of the text is as far from that of the buffer afterwards.
          (let ((rest (- (point-max) (next-single-property-change position 'crs-rich-text
                                                                  nil (point-max)))))
            (crs-redraw-text position)
            (setq position (- (point-max) rest))))))))

(provide 'crs-redraw)
;;; crs-redraw.el ends here

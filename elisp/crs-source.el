;;; crs-source.el --- Show the markdown that a text was drawn from  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The source has what the drawn text leaves out, such as hidden comments and
;; the addresses of links.  It takes the place of that text, and stays through
;; redraws until the reader asks for the other again.

;;; Code:

(require 'cl-lib)
(require 'subr-x)
(require 'crs-place)
(require 'crs-rich-text)
(require 'crs-section)

(defconst crs-source--own-properties
  '(face fontified line-prefix wrap-prefix crs-action crs-code-block crs-details crs-rich-text)
  "The properties that the start of a text has from being drawn.
Any other is from what holds it, such as a section or a comment.")

(defun crs-source--text-position ()
  "Return a position in the text at point, or in the one under the heading there."
  (let* ((position (crs-section-point))
         (section (crs-section-at position))
         (end (next-single-property-change position 'crs-section nil (point-max))))
    (or (and section (text-property-not-all position end 'crs-rich-text nil))
        ;; Reactions come after their text.
        (and section
             (let ((start (previous-single-property-change end 'crs-section nil (point-min))))
               (when-let* ((after (previous-single-property-change end 'crs-rich-text nil start)))
                 (and (> after start) (1- after)))))
        (user-error "No comment or description here"))))

(defun crs-source--outer-properties (position)
  "Return the properties that the text at POSITION has from what holds it."
  (cl-loop for (name value) on (text-properties-at position) by #'cddr
           unless (memq name crs-source--own-properties)
           append (list name value)))

(defun crs-source--redraw (text start end)
  "Draw TEXT, a `crs-rich-text' from START to END, again."
  (let ((section (crs-section-at start))
        (properties (crs-source--outer-properties start))
        (lines (crs-rich-text-render (crs-rich-text-blocks text) (crs-rich-text-prefix text)
                                     (crs-rich-text-source text) (crs-rich-text-key text))))
    (crs-place-replace-within start end
                              (lambda () (apply #'crs-section-insert section lines properties)))))

(defun crs-source-toggle ()
  "Show the markdown of the comment or description at point, or draw it again."
  (interactive nil crs-buffer-mode)
  (save-restriction
    (widen)
    (let* ((position (crs-source--text-position))
           (text (get-text-property position 'crs-rich-text))
           (key (crs-rich-text-key text))
           (was-source (member key crs-rich-text-shown-as-source)))
      (unless (crs-rich-text-source text)
        (user-error "This text came without its source"))
      (setq crs-rich-text-shown-as-source
            (if was-source
                (delete key crs-rich-text-shown-as-source)
              (cons key crs-rich-text-shown-as-source)))
      (crs-section-reveal position)
      (crs-source--redraw
       text (previous-single-property-change (1+ position) 'crs-rich-text nil (point-min))
       (next-single-property-change position 'crs-rich-text nil (point-max)))
      (message (if was-source "Showing the text as it is drawn" "Showing the source")))))

(provide 'crs-source)
;;; crs-source.el ends here

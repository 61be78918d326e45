;;; crs-source.el --- Show the markdown that a text was drawn from  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The source has what the drawn text leaves out, such as hidden comments and
;; the addresses of links.  It takes the place of that text, and stays through
;; redraws until the reader asks for the other again.

;;; Code:

(require 'crs-redraw)
(require 'crs-rich-text)
(require 'crs-section)

(defun crs-source--text-position ()
  "Return a position in the text at point, or in the one that its line goes with.
A heading is before its text, and reactions are after it."
  (let* ((position (crs-section-point))
         (above (save-excursion (goto-char position) (line-end-position 0)))
         (comment (get-text-property position 'crs-comment)))
    (cond ((get-text-property position 'crs-rich-text) position)
          ((and comment
                (eq comment (get-text-property above 'crs-comment))
                (get-text-property above 'crs-rich-text))
           above)
          ((text-property-not-all
            position (next-single-property-change position 'crs-section nil (point-max))
            'crs-rich-text nil))
          (t (user-error "No comment or description here")))))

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
      (crs-redraw-text position)
      (message (if was-source "Showing the text as it is drawn" "Showing the source")))))

(provide 'crs-source)
;;; crs-source.el ends here

;;; crs-details.el --- Folds within a comment  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A <details> of someone's markdown is not a section: it is made as part of a
;; string, and what is at point inside it is still the comment around it.
;;
;; Its heading line has the property `crs-details'.  The rest is hidden as a
;; section is, by an overlay that isearch can open.  But Emacs 28 visits every
;; overlay on each insertion, and a bot can write thousands of folds.  So a new
;; fold is hidden by a text property, and gets its overlay only when the reader
;; toggles it or searches.

;;; Code:

(require 'cl-lib)
(require 'subr-x)

(cl-defstruct (crs-details (:constructor crs-details-make (key length)) (:copier nil))
  "A fold that has LENGTH characters, from the start of its heading.
KEY names it across redraws.  While it is folded, OVERLAY hides its text,
or is `pending' if a text property still does."
  key length overlay)

(defvar-local crs-details--opened nil
  "The keys of the folds that the reader has opened.")

(defun crs-details--set-arrow (start arrow)
  "Make ARROW the mark of the heading at START, which is after its margin."
  (with-silent-modifications
    (subst-char-in-region (1+ start) (+ start 2) (char-after (1+ start)) arrow)))

(defun crs-details--text-bounds (start)
  "Return the bounds of what the fold whose heading is at START hides, as a list."
  (list (save-excursion (goto-char start) (line-end-position))
        (+ start (crs-details-length (get-text-property start 'crs-details)) -1)))

(defun crs-details--each (start end function)
  "Call FUNCTION with the start of each heading from START to END, and its fold."
  (while (setq start (text-property-not-all start end 'crs-details nil))
    (funcall function start (get-text-property start 'crs-details))
    (setq start (next-single-property-change start 'crs-details nil end))))

(defun crs-details--make-overlays (&optional start end)
  "Give overlays to the new folds from START to END, or in the whole buffer."
  (crs-details--each
   (or start (point-min)) (or end (point-max))
   (lambda (heading details)
     (when (eq (crs-details-overlay details) 'pending)
       (pcase-let ((`(,from ,to) (crs-details--text-bounds heading)))
         (with-silent-modifications (remove-text-properties from to '(invisible nil))))
       (crs-details--hide heading)))))

(defun crs-details--hide (start)
  "Hide the text of the fold whose heading is at START."
  (let ((details (get-text-property start 'crs-details))
        (overlay (apply #'make-overlay (crs-details--text-bounds start))))
    (overlay-put overlay 'invisible 'crs-fold)
    (overlay-put overlay 'evaporate t)
    (overlay-put overlay 'isearch-open-invisible #'crs-details--open-for-search)
    (setf (crs-details-overlay details) overlay)))

(defun crs-details--open-for-search (overlay)
  "Open the fold that OVERLAY hides."
  (save-excursion
    (goto-char (overlay-start overlay))
    (crs-details-toggle (line-beginning-position))))

(defun crs-details-fold-new (start end)
  "Fold what was just inserted from START to END, unless the reader opened it."
  (crs-details--each
   start end
   (lambda (heading details)
     (if (member (crs-details-key details) crs-details--opened)
         (crs-details--set-arrow heading ?▾)
       (pcase-let ((`(,from ,to) (crs-details--text-bounds heading)))
         (with-silent-modifications (put-text-property from to 'invisible 'crs-fold)))
       (setf (crs-details-overlay details) 'pending)
       (add-hook 'isearch-mode-hook #'crs-details--make-overlays nil t)))))

(defun crs-details-around (position)
  "Return the start of the innermost fold around POSITION, or nil."
  (when (get-text-property position 'crs-rich-text)
    (cl-loop with limit = (previous-single-property-change (1+ position) 'crs-rich-text
                                                           nil (point-min))
             for end = (1+ position) then start
             for start = (previous-single-property-change end 'crs-details nil limit)
             for details = (get-text-property start 'crs-details)
             when (and details (< position (+ start (crs-details-length details))))
             return start
             until (= start limit))))

(defun crs-details-toggle (start)
  "Open the fold whose heading is at START, or fold it."
  (let* ((details (get-text-property start 'crs-details))
         (key (crs-details-key details)))
    (crs-details--make-overlays start (cadr (crs-details--text-bounds start)))
    (if-let* ((overlay (crs-details-overlay details)))
        (progn (delete-overlay overlay)
               (setf (crs-details-overlay details) nil)
               (push key crs-details--opened)
               (crs-details--set-arrow start ?▾))
      (setq crs-details--opened (delete key crs-details--opened))
      (crs-details--hide start)
      (crs-details--set-arrow start ?▸))))

(provide 'crs-details)
;;; crs-details.el ends here

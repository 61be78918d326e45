;;; crs-section.el --- Nested sections that fold  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A section is a heading line and what follows it.  Each character names
;; its innermost section in the text property `crs-section'.
;;
;; Emacs visits every marker and overlay of a buffer on each change, so they
;; are rationed: only a section without a parent may have a marker, and only a
;; folded one has an overlay (which is what lets isearch open it).  Any other
;; section is found by searching from its parent, or from one near it.
;;
;; A fold hides from the end of the heading to the end of the last line, as
;; in `outline-mode'.  If it hid whole lines, the line after it would be
;; drawn with the `line-prefix' of the first hidden one.

;;; Code:

(require 'cl-lib)
(require 'subr-x)
(require 'crs-details)
(require 'crs-faces)
(require 'crs-long-lines)
(require 'crs-text)

(cl-defstruct (crs-section (:constructor crs-section--make
                                         (key parent data headed))
                           (:copier nil))
  "A part of a buffer, inside the section PARENT or none.
KEY is a list that names it across redraws, and starts with its type.  DATA
is the caller's own.  HEADED is non-nil if it has a heading, and so can fold.
Without a parent it starts at MARKER, or is found from the section NEAR.
While it is folded, OVERLAY hides its text and CAP colors its last newline."
  key parent data headed marker near overlay cap)

(defvar-local crs-section--table nil
  "The sections of this buffer, by key.")

(defvar-local crs-section--choices nil
  "Whether the reader folded or opened a section, by key.
This outlives the sections, so that a redraw keeps the folds.")

(defun crs-section-setup ()
  "Prepare the current buffer to hold sections."
  (setq crs-section--table (make-hash-table :test #'equal)
        crs-section--choices (make-hash-table :test #'equal)
        buffer-invisibility-spec (list 'crs-fold))
  (crs-long-lines-setup))

;;;; Finding

(defun crs-section-type (section)
  "Return the type of SECTION, a symbol, or nil if SECTION is nil."
  (and section (car (crs-section-key section))))

(defun crs-section-get (key)
  "Return the section with KEY, or nil."
  (gethash key crs-section--table))

(defun crs-section-all (type)
  "Return the sections of TYPE, in no order."
  (cl-loop for section being the hash-values of crs-section--table
           when (eq (crs-section-type section) type) collect section))

(defun crs-section-at (position)
  "Return the innermost section at POSITION, or nil."
  (get-text-property position 'crs-section))

(defun crs-section-point ()
  "Return point, or the end of the heading if point is at the end of its fold.
The cursor is drawn there, so that is what the reader means."
  (let ((position (point)))
    (while (and (> position (point-min)) (invisible-p (1- position)))
      (setq position (previous-single-char-property-change position 'invisible)))
    position))

(defun crs-section-lineage (section)
  "Return SECTION and those around it, innermost first."
  (and section (cons section (crs-section-lineage (crs-section-parent section)))))

(defun crs-section-enclosing (type &optional position)
  "Return the section of TYPE around POSITION or the cursor, or nil."
  (cl-find type (crs-section-lineage
                 (crs-section-at (or position (crs-section-point))))
           :key #'crs-section-type))

(defun crs-section-start (section)
  "Return the position at which SECTION starts."
  (if-let* ((before (or (crs-section-parent section) (crs-section-near section))))
      (save-restriction
        (widen)
        (text-property-any (crs-section-start before) (point-max)
                           'crs-section section))
    (marker-position (crs-section-marker section))))

(defun crs-section-end (section)
  "Return the position after SECTION and all that it holds."
  (let ((position (crs-section-start section)))
    (while (memq section (crs-section-lineage (crs-section-at position)))
      (setq position (next-single-property-change position 'crs-section
                                                  nil (point-max))))
    position))

;;;; Inserting and deleting

(defun crs-section-begin (key parent heading &optional data folded face)
  "Start a section with KEY inside PARENT at point, and return it.
HEADING is its first line; if nil, the section cannot be folded.  DATA is
the caller's own.  It starts FOLDED unless the reader chose otherwise.
FACE is for the whole row of the heading."
  (let ((section (crs-section--make key parent data (and heading t)))
        (start (point))
        (folded (gethash key crs-section--choices folded)))
    (puthash key section crs-section--table)
    (when heading
      (crs-section-insert section (concat (if folded "▸ " "▾ ") heading "\n")
                          'wrap-prefix "  ")
      (when face
        (add-face-text-property start (point) face t))
      (when folded
        (crs-section--hide section (1- (point)) (point))))
    (unless parent
      ;; It advances, because text put here belongs to the section before.
      (setf (crs-section-marker section) (copy-marker start t)))
    section))

(defun crs-section-find-from (section near)
  "Give up the marker of SECTION, and find it from NEAR instead.
NEAR is a section before it, which is never deleted without it."
  (set-marker (crs-section-marker section) nil)
  (setf (crs-section-marker section) nil
        (crs-section-near section) near))

(defun crs-section-insert (section text &rest properties)
  "Insert TEXT, whole lines, at point as part of SECTION, with PROPERTIES."
  (let ((start (point)))
    (insert text)
    (crs-long-lines-check start (point))
    (add-text-properties start (point) `(crs-section ,section ,@properties))
    (crs-details-fold-new start (point))
    (crs-section--move-end section start (point))))

(defun crs-section-begin-titled (type title &optional count folded)
  "After a blank line, begin the section of TYPE with TITLE and COUNT.
It starts FOLDED or not."
  (insert "\n")
  (crs-section-begin (list type) nil
                     (concat (crs-text-face title 'crs-heading)
                             (and count (crs-text-detail (format " (%d)" count))))
                     nil folded))

(defun crs-section-indent-heading (start)
  "Indent the heading from START to point, as that of an inner section."
  (add-text-properties start (point) '(line-prefix "  " wrap-prefix "    ")))

(defun crs-section--move-end (section old new)
  "Make the folds of SECTION and those around it that end at OLD end at NEW."
  (while section
    (when-let* ((overlay (crs-section-overlay section)))
      (when (= (overlay-end overlay) (1- old))
        (move-overlay overlay (overlay-start overlay) (1- new))
        (when-let* ((cap (crs-section-cap section)))
          (move-overlay cap (1- new) new))))
    (setq section (crs-section-parent section))))

(defun crs-section-forget (start end)
  "Forget the sections between START and END, which are to be deleted."
  (when-let* ((first (and (< start end) (crs-section-at start))))
    (crs-section--move-end (crs-section-parent first) end start))
  (while (< start end)
    (when-let* ((section (crs-section-at start)))
      (remhash (crs-section-key section) crs-section--table)
      (crs-section--show section)
      (when-let* ((marker (crs-section-marker section)))
        (set-marker marker nil)))
    (setq start (next-single-property-change start 'crs-section nil end))))

(defun crs-section-forget-part (start end)
  "Take the text from START to END, which is to be deleted, out of its section."
  (crs-section--move-end (crs-section-at start) end start))

;;;; Folding

(defun crs-section-folded-p (section)
  "Return non-nil if SECTION is folded."
  (and (crs-section-overlay section) t))

(defun crs-section--hide (section start end)
  "Fold SECTION, whose heading has its newline at START and which ends at END."
  (let ((overlay (make-overlay start (1- end))))
    (overlay-put overlay 'invisible 'crs-fold)
    (overlay-put overlay 'isearch-open-invisible
                 (lambda (_overlay) (crs-section-set-folded section nil)))
    (setf (crs-section-overlay section) overlay))
  ;; The heading now ends in the last line's newline, whose color would fill
  ;; the rest of its row.
  (when-let* ((face (get-text-property start 'face))
              (cap (make-overlay (1- end) end nil t)))
    (overlay-put cap 'face `(,face (:inherit default :extend t)))
    (setf (crs-section-cap section) cap)))

(defun crs-section--show (section)
  "Remove the fold of SECTION, if it has one."
  (mapc #'delete-overlay
        (remq nil (list (crs-section-overlay section) (crs-section-cap section))))
  (setf (crs-section-overlay section) nil
        (crs-section-cap section) nil))

(defun crs-section-set-folded (section folded)
  "Fold SECTION if FOLDED is t and open it if nil, as the reader's choice."
  (unless (eq folded (crs-section-folded-p section))
    (puthash (crs-section-key section) folded crs-section--choices)
    (save-excursion
      (save-restriction
        (widen)
        (goto-char (crs-section-start section))
        (with-silent-modifications
          (subst-char-in-region (point) (1+ (point))
                                (char-after) (if folded ?▸ ?▾)))
        (if folded
            (crs-section--hide section (line-end-position) (crs-section-end section))
          (crs-section--show section))))))

(defun crs-section-chosen-p (section)
  "Return non-nil if the reader has folded or opened SECTION."
  (not (eq (gethash (crs-section-key section) crs-section--choices 'none) 'none)))

(defun crs-section-reset-fold (section folded)
  "Fold SECTION if FOLDED is t and open it if nil, until the next redraw."
  (crs-section-set-folded section folded)
  (remhash (crs-section-key section) crs-section--choices))

(defun crs-section-keep-open (section)
  "Open SECTION as if the reader had, unless they have folded it."
  (unless (crs-section-chosen-p section)
    (crs-section-set-folded section nil)
    (puthash (crs-section-key section) nil crs-section--choices)))

(defun crs-section-reveal (position)
  "Open the folds that hide POSITION."
  (dolist (section (crs-section-lineage (crs-section-at position)))
    (when-let* ((overlay (crs-section-overlay section)))
      (when (> position (overlay-start overlay))
        (crs-section-set-folded section nil)))))

(defun crs-section--toggle-at (position)
  "Fold the section at POSITION or open it, and return its start."
  (let ((section (or (cl-find-if #'crs-section-headed
                                 (crs-section-lineage (crs-section-at position)))
                     (user-error "Nothing to fold here"))))
    (crs-section-set-folded section (not (crs-section-folded-p section)))
    (crs-section-start section)))

(defun crs-section-toggle ()
  "Fold the section at point, or open it.  In a comment's own fold, toggle that."
  (interactive nil crs-buffer-mode)
  (if-let* ((start (crs-details-around (crs-section-point))))
      (progn (crs-details-toggle start)
             (goto-char start))
    (goto-char (max (point-min) (crs-section--toggle-at (crs-section-point))))))

;;;; Moving

(defun crs-section-search (predicate direction)
  "Return the start of the nearest section that satisfies PREDICATE.
Look after the current line if DIRECTION is 1, and before it if -1.
PREDICATE gets the section and its start.  Return nil if there is none."
  (let ((position (save-excursion (goto-char (crs-section-point))
                                  (line-beginning-position)))
        found)
    (while (and (not found)
                (setq position (crs-section--boundary position direction)))
      (let ((section (crs-section-at position)))
        (when (and section
                   ;; A hunk also resumes, without a heading, after a note.
                   (memq (char-after position) '(?▾ ?▸))
                   (crs-section-headed section)
                   (funcall predicate section position))
          (setq found position))))
    found))

(defun crs-section--boundary (position direction)
  "Return the next place from POSITION in DIRECTION where sections meet."
  (cond ((> direction 0) (next-single-property-change position 'crs-section))
        ((> position (point-min))
         (previous-single-property-change position 'crs-section
                                          nil (point-min)))))

(defun crs-section-move (count what predicate)
  "Move over COUNT sections that satisfy PREDICATE, back if it is negative.
WHAT names them for when there are no more.  For PREDICATE, see
`crs-section-search'."
  (dotimes (_ (abs count))
    (goto-char (or (crs-section-search predicate (cl-signum count))
                   (user-error "No %s %s" (if (> count 0) "next" "previous")
                               what))))
  (crs-section-reveal (point))
  (crs-section-scroll-into-view))

(defun crs-section-scroll-into-view ()
  "Scroll if the lines just after point are off the screen."
  (when (and (eq (window-buffer) (current-buffer))
             (not (and (pos-visible-in-window-p)
                       (pos-visible-in-window-p
                        (save-excursion (vertical-motion 4) (point))))))
    (recenter (/ (window-body-height) 4))))

(defun crs-section-next (&optional count)
  "Move to the next visible heading, COUNT times."
  (interactive "p" crs-buffer-mode)
  (crs-section-move (or count 1) "heading"
                    (lambda (_section start) (not (invisible-p start)))))

(defun crs-section-previous (&optional count)
  "Move to the previous visible heading, COUNT times."
  (interactive "p" crs-buffer-mode)
  (crs-section-next (- (or count 1))))

;;;; Places

(defun crs-section-place ()
  "Describe the line at point in a way that outlives a redraw.
Return a function that finds the start of that line again, or gives nil."
  (when-let* ((section (crs-section-at (point))))
    (let ((keys (mapcar #'crs-section-key (crs-section-lineage section)))
          (row (count-lines (crs-section-start section)
                            (line-beginning-position))))
      (lambda ()
        (when-let* ((found (cl-some #'crs-section-get keys))
                    (start (crs-section-start found)))
          (goto-char start)
          (when (equal (crs-section-key found) (car keys))
            (forward-line row)
            (goto-char (min (point) (1- (crs-section-end found)))))
          (line-beginning-position))))))

(provide 'crs-section)
;;; crs-section.el ends here

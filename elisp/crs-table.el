;;; crs-table.el --- Lay out a table in columns  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Pure functions from cells to lines.  A table that is too wide has the text
;; of its widest columns wrapped.  If that would leave them too narrow to read,
;; there is no layout, and the caller shows the rows in another way.

;;; Code:

(require 'cl-lib)
(require 'subr-x)
(require 'crs-faces)
(require 'crs-text)

(cl-defstruct (crs-table-cell (:constructor crs-table-cell-make (text align)) (:copier nil))
  "TEXT, which can have several lines, with ALIGN \"left\", \"center\" or \"right\"."
  text align)

(defconst crs-table--narrowest-wrap 12
  "Text is not wrapped into a column that is narrower than this.")

(defconst crs-table--separator (crs-text-face "│ " 'crs-detail)
  "What stands before each cell but the first.  A cell ends in a space.")

;;;; Widths

(defsubst crs-table--ascii-p (text)
  "Return non-nil if TEXT has only ASCII characters."
  (= (length text) (string-bytes text)))

(defsubst crs-table--width (text)
  "Return how many columns TEXT takes.  `string-width' is slow, even for ASCII."
  (if (crs-table--ascii-p text) (length text) (string-width text)))

(defun crs-table--cell-lines (cell)
  "Return the lines of CELL, before any wrapping."
  (let ((text (crs-table-cell-text cell)))
    (if (string-search "\n" text) (split-string text "\n") (list text))))

(defun crs-table--natural-widths (rows)
  "Return the width of each column of ROWS, with nothing wrapped."
  (let ((widths (make-vector (apply #'max 0 (mapcar #'length rows)) 0)))
    (dolist (row rows)
      (cl-loop for cell in row
               for column from 0
               do (dolist (line (crs-table--cell-lines cell))
                    (cl-callf max (aref widths column) (crs-table--width line)))))
    (append widths nil)))

(defun crs-table--fit (widths room)
  "Return WIDTHS with the widest cut so that the table takes ROOM, or nil."
  (let ((left (- room (* 3 (1- (length widths)))))
        (rest (sort (copy-sequence widths) #'<)))
    ;; A column that needs less than its share leaves more for the others.
    (while (and rest (<= (* (car rest) (length rest)) left))
      (cl-decf left (pop rest)))
    (if (not rest)
        widths
      (let ((share (/ left (length rest))))
        (and (>= share crs-table--narrowest-wrap)
             (mapcar (lambda (width) (min width share)) widths))))))

;;;; Lines

(defun crs-table--wrap (line width)
  "Return LINE as lines of at most WIDTH columns, broken at spaces if it can be."
  (let (lines)
    (while (> (crs-table--width line) width)
      (let* ((fitting (max 1 (length (truncate-string-to-width line width))))
             (space (cl-position ?\s line :from-end t :end (min (1+ fitting) (length line)))))
        (push (substring line 0 (or space fitting)) lines)
        (setq line (substring line (if space (1+ space) fitting)))))
    (nreverse (cons line lines))))

(defun crs-table--column (cell width)
  "Return CELL, which a short row lacks, as (ALIGN . LINES) of at most WIDTH."
  (if cell
      (cons (crs-table-cell-align cell)
            (mapcan (lambda (line) (crs-table--wrap line width)) (crs-table--cell-lines cell)))
    (list "left")))

(defun crs-table--insert-cell (text align width end-column)
  "Insert TEXT with ALIGN in WIDTH columns, and a space that ends at END-COLUMN.
With no END-COLUMN the cell is the last, and nothing follows its text."
  (let* ((spare (max 0 (- width (crs-table--width text))))
         (before (pcase align ("right" spare) ("center" (/ spare 2)) (_ 0))))
    (insert-char ?\s before)
    (insert text)
    (when end-column
      (let ((start (point)))
        (insert-char ?\s (1+ (- spare before)))
        ;; A wide character's glyph is seldom just two columns wide.
        (unless (crs-table--ascii-p text)
          (put-text-property start (point) 'display `(space :align-to ,end-column))))
      (insert crs-table--separator))))

(defun crs-table--insert-row (row widths margin)
  "Insert the cells of ROW in columns of WIDTHS, which start at column MARGIN."
  (let ((columns (mapcar (lambda (width) (crs-table--column (pop row) width)) widths))
        (more t))
    (while more
      (setq more nil)
      (insert " ")
      (cl-loop for column in columns
               for (width . later) on widths
               for end = (+ margin width 1) then (+ end width 3)
               do (crs-table--insert-cell (or (pop (cdr column)) "") (car column) width
                                          (and later end))
               when (cdr column) do (setq more t))
      (insert "\n"))))

(defun crs-table-insert (rows headed margin room)
  "Insert ROWS, lists of cells, as lines of ROOM columns that start at MARGIN.
If HEADED, rule off the first row.  Return nil, with nothing inserted, if
they cannot fit.  Else return the room that they need to wrap nothing."
  (when-let* ((natural (crs-table--natural-widths rows))
              (widths (crs-table--fit natural room)))
    (when headed
      (crs-table--insert-row (pop rows) widths margin)
      (insert " " (crs-text-face (mapconcat (lambda (width) (make-string width ?─)) widths "─┼─")
                                 'crs-detail)
              "\n"))
    (dolist (row rows)
      (crs-table--insert-row row widths margin))
    (apply #'+ (* 3 (1- (length natural))) natural)))

(provide 'crs-table)
;;; crs-table.el ends here

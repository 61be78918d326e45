;;; crs-rich-text.el --- Draw markdown that the daemon has parsed  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Other people's markdown arrives as blocks and spans, in which no text is
;; markup.  This file makes lines of them.
;;
;; Every line starts with a space, behind a `line-prefix' that no text can draw
;; for itself.  Indentation and the bars of quotations are part of that prefix,
;; so code is copied as it was written.  Lines wrap at the window's edge.
;;
;; The lines are put together in a hidden buffer, since each `concat' would
;; copy all their properties again.  What is costly waits until it is in view:
;; see crs-code.el and crs-picture.el.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-code)
(require 'crs-details)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-picture)
(require 'crs-place)
(require 'crs-section)
(require 'crs-table)
(require 'crs-text)

(cl-defstruct (crs-rich-text (:constructor crs-rich-text--make (blocks prefix source key finish))
                             (:copier nil))
  "The arguments of `crs-rich-text-render', which a text keeps as a property."
  blocks prefix source key finish)

(defvar-local crs-rich-text-shown-as-source nil
  "The keys of the texts whose source the reader has asked to see.")

(defconst crs-rich-text--widest-prefix 36
  "Nesting is no longer drawn behind a prefix that is this long.
Behind one as wide as the window, Emacs shows none of the text.")

(defconst crs-rich-text--most-cells 3000
  "The rows of a table that come after this many cells are left to its source.")

(defconst crs-rich-text--longest-cell 500
  "A table that has a cell with more characters is not drawn in columns.")

(defconst crs-rich-text--alert-faces
  '(("note" . crs-name) ("tip" . crs-good) ("important" . crs-draft)
    ("warning" . crs-attention) ("caution" . crs-bad))
  "The face of each kind of alert.")

(defvar crs-rich-text--key nil
  "The key of the text that is being drawn.")

(defvar crs-rich-text--folds 0
  "How many folds the text that is being drawn has so far.")

(defvar crs-rich-text--buffer nil
  "The buffer that the text that is being drawn is for.")

(defun crs-rich-text-render (blocks prefix &optional source key finish)
  "Return BLOCKS, the daemon's `rendered' form of SOURCE, as lines behind PREFIX.
They are for the current buffer, and `crs-section-insert' puts them there.
KEY names the text, so that a redraw keeps what the reader has opened in it.
FINISH is called with the lines whenever they are made, to add properties."
  (crs-rich-text-lines (crs-rich-text--make blocks prefix source (or key source) finish)))

(defun crs-rich-text-lines (text)
  "Return the lines of TEXT, a `crs-rich-text', as the reader wants to see it."
  (let* ((source (crs-rich-text-source text))
         (lines (if (and (> (length source) 0)
                         (or (not (crs-rich-text-blocks text))
                             (member (crs-rich-text-key text) crs-rich-text-shown-as-source)))
                    (crs-markdown-verbatim source (crs-rich-text-prefix text))
                  (crs-rich-text--drawn text))))
    (when (crs-rich-text-finish text)
      (funcall (crs-rich-text-finish text) lines))
    (put-text-property 0 (length lines) 'crs-rich-text text lines)
    lines))

(defun crs-rich-text--drawn (text)
  "Return the blocks of TEXT, a `crs-rich-text', as lines."
  (let ((crs-rich-text--buffer (current-buffer))
        (crs-rich-text--key (crs-rich-text-key text))
        (crs-rich-text--folds 0))
    (with-current-buffer (get-buffer-create " *crs text*" t)
      (erase-buffer)
      (crs-rich-text--insert-blocks (crs-rich-text-blocks text) (crs-rich-text-prefix text))
      ;; Without a line, there would be nowhere to ask for the source.
      (when (and (bobp) (string-match-p "[^ \t\r\n]" (or (crs-rich-text-source text) "")))
        (crs-rich-text--insert-line (crs-text-detail "(only hidden text)")
                                    (crs-rich-text-prefix text)))
      (buffer-string))))

(defun crs-rich-text--when-in-view (function)
  "Have jit-lock call FUNCTION in the buffer that the text is for."
  (with-current-buffer crs-rich-text--buffer
    (unless (memq function jit-lock-functions)
      (jit-lock-register function))))

;;;; Spans

(defsubst crs-rich-text--plain-p (span)
  "Return non-nil if SPAN has no field but its text."
  (not (cddr span)))

(defun crs-rich-text--span-faces (span)
  "Return the faces of SPAN."
  (crs-json-let (bold italic strike code url image) span
    (nconc (and (or url image) (list 'link))
           (and code (list 'crs-code))
           (and bold (list 'bold))
           (and italic (list 'italic))
           (and strike (list 'crs-struck)))))

(defun crs-rich-text--insert-strike-mark ()
  "Insert a mark for an end of struck text, if this display cannot strike it out."
  (unless (display-supports-face-attributes-p '(:strike-through t))
    (insert "~")))

(defun crs-rich-text--insert-span (span line-break)
  "Insert SPAN, with the string LINE-BREAK for each newline in it."
  (crs-json-let (text strike url image fetchable) span
    (let ((start (point)))
      (when strike (crs-rich-text--insert-strike-mark))
      (insert (crs-text-reveal
               (cond (image (if (equal text "") "[image]" (concat "[image: " text "]")))
                     ((string-search "\n" text) (string-replace "\n" line-break text))
                     (t text))))
      (when strike (crs-rich-text--insert-strike-mark))
      (unless (crs-rich-text--plain-p span)
        (put-text-property start (point) 'face (crs-rich-text--span-faces span))
        (when (or url image)
          (add-text-properties start (point) (crs-markdown-link-properties (or url image))))
        (when fetchable
          (put-text-property start (point) 'crs-picture (list image))
          (crs-rich-text--when-in-view #'crs-picture-show-region))))))

(defun crs-rich-text--insert-spans (spans line-break &optional face)
  "Insert SPANS, with LINE-BREAK for each newline, and FACE beneath their own."
  (let ((start (point)))
    (mapc (lambda (span) (crs-rich-text--insert-span span line-break)) spans)
    (when face
      (add-face-text-property start (point) face t))))

;;;; Lines

(defun crs-rich-text--indent (prefix indentation &optional face)
  "Return PREFIX followed by INDENTATION in FACE, if there is room for that."
  (if (< (length prefix) crs-rich-text--widest-prefix)
      (crs-text-extend-prefix prefix indentation face)
    prefix))

(defun crs-rich-text--set-prefix (start prefix &optional hang)
  "Put the lines from START to point behind PREFIX, and wrap them to HANG."
  (add-text-properties
   start (point)
   (list 'line-prefix prefix 'wrap-prefix (crs-text-extend-prefix prefix (concat " " hang)))))

(defun crs-rich-text--insert-line (text prefix &optional hang)
  "Insert TEXT as a line behind PREFIX, which wraps to HANG."
  (let ((start (point)))
    (insert " " text "\n")
    (crs-rich-text--set-prefix start prefix hang)))

(defun crs-rich-text--insert-paragraph (spans prefix &optional face)
  "Insert SPANS as lines behind PREFIX, in FACE."
  (let ((start (point)))
    (insert " ")
    (crs-rich-text--insert-spans spans "\n " face)
    (insert "\n")
    (crs-rich-text--set-prefix start prefix)))

;;;; Blocks

(defun crs-rich-text--type (block)
  "Return the type of BLOCK, a string."
  (plist-get block :type))

(defun crs-rich-text--insert-blocks (blocks prefix &optional tight)
  "Insert BLOCKS behind PREFIX, with blank lines between them unless TIGHT."
  (let (previous)
    (mapc (lambda (block)
            (let ((type (crs-rich-text--type block)))
              (unless (or tight (not previous)
                          (and (equal type previous) (member type '("details" "footnote"))))
                (crs-rich-text--insert-line "" prefix))
              (crs-rich-text--insert-block block prefix)
              (setq previous type)))
          blocks)))

(defun crs-rich-text--insert-block (block prefix)
  "Insert BLOCK behind PREFIX."
  (pcase (crs-rich-text--type block)
    ("paragraph" (crs-rich-text--insert-paragraph (plist-get block :spans) prefix))
    ("heading" (crs-rich-text--insert-paragraph
                (plist-get block :spans) prefix
                (if (<= (plist-get block :level) 2) 'crs-prose-heading 'bold)))
    ("code" (crs-rich-text--insert-code block prefix))
    ("suggestion" (crs-rich-text--insert-suggestion (plist-get block :lines) prefix))
    ("quote" (crs-rich-text--insert-quote block prefix))
    ("list" (crs-rich-text--insert-list block prefix))
    ("table" (crs-rich-text--insert-table (plist-get block :rows) prefix))
    ("details" (crs-rich-text--insert-details block prefix))
    ("footnote" (crs-rich-text--insert-item
                 (crs-text-detail (format "[%s]" (plist-get block :label)))
                 (plist-get block :blocks) prefix))
    ("rule" (crs-rich-text--insert-line (crs-text-detail "────────") prefix))
    ("notice" (crs-rich-text--insert-line (crs-text-line (plist-get block :text) 'crs-notice)
                                          prefix))))

(defun crs-rich-text--insert-code (block prefix)
  "Insert the code BLOCK behind PREFIX, letter for letter."
  (crs-json-let (language text) block
    (let ((start (point))
          (inner (crs-rich-text--indent prefix "  ")))
      (if (member language '("diff" "patch"))
          (insert (crs-markdown-diff (split-string text "\n") inner))
        (insert " " (crs-text-reveal (string-replace "\n" "\n " text)))
        (put-text-property start (point) 'face 'crs-code)
        (insert "\n")
        (crs-rich-text--set-prefix start inner "  ")
        (unless (equal language "")
          (put-text-property start (point) 'crs-uncolored block)
          (crs-rich-text--when-in-view #'crs-code-color-region))))))

(defun crs-rich-text--insert-suggestion (lines prefix)
  "Insert LINES, the diff of a suggested change, behind PREFIX."
  (crs-rich-text--insert-line
   (crs-text-detail (if (seq-empty-p lines)
                        "Suggested change: remove these lines"
                      "Suggested change:"))
   prefix)
  (let ((start (point)))
    (insert (crs-markdown-diff lines (crs-rich-text--indent prefix "  ")))
    (put-text-property start (point) 'crs-uncolored (list :lines lines))
    (crs-rich-text--when-in-view #'crs-code-color-region)))

(defun crs-rich-text--insert-quote (block prefix)
  "Insert BLOCK, a quotation or an alert, behind PREFIX and a bar of its own."
  (crs-json-let (alert blocks) block
    (let* ((start (point))
           (face (or (cdr (assoc alert crs-rich-text--alert-faces)) 'crs-quote))
           (inner (crs-rich-text--indent prefix " ▏" face)))
      (when alert
        (crs-rich-text--insert-line (crs-text-face (capitalize alert) (list 'bold face)) inner))
      (crs-rich-text--insert-blocks blocks inner)
      (unless alert
        (add-face-text-property start (point) face t)))))

(defun crs-rich-text--insert-item (marker blocks prefix &optional hang)
  "Insert BLOCKS behind PREFIX, with MARKER before them.
They are indented by HANG, or else to the end of MARKER."
  (let* ((hang (or hang (make-string (min (1+ (length marker)) 12) ?\s)))
         (inner (crs-rich-text--indent prefix hang))
         (blocks (append blocks nil))
         (start (point)))
    (if (not (equal (crs-rich-text--type (car blocks)) "paragraph"))
        (crs-rich-text--insert-line marker prefix)
      (insert " " marker " ")
      (crs-rich-text--insert-spans (plist-get (pop blocks) :spans) (concat "\n " hang))
      (insert "\n")
      (crs-rich-text--set-prefix start prefix hang))
    (crs-rich-text--insert-blocks blocks inner t)))

(defun crs-rich-text--insert-list (block prefix)
  "Insert the list BLOCK behind PREFIX."
  (let ((number (plist-get block :start)))
    (mapc (lambda (item)
            (let ((box (pcase (plist-get item :checked)
                         ('t (crs-text-face "[x]" 'crs-good))
                         (:json-false "[ ]"))))
              (crs-rich-text--insert-item
               (if number
                   (concat (format "%d." (1- (cl-incf number))) (and box " ") box)
                 (or box "•"))
               (plist-get item :blocks) prefix)))
          (plist-get block :items))))

(defun crs-rich-text--insert-details (block prefix)
  "Insert BLOCK behind PREFIX as a fold."
  (let ((start (point))
        (key (list crs-rich-text--key (cl-incf crs-rich-text--folds))))
    (insert " ▸ ")
    (crs-rich-text--insert-spans (plist-get block :summary) " " 'bold)
    (insert "\n")
    (crs-rich-text--set-prefix start prefix "  ")
    (let ((body (point))
          (from start))
      ;; A link in the summary still leads to its address.
      (while (setq from (text-property-any from body 'crs-action nil))
        (put-text-property from (next-single-property-change from 'crs-action nil body)
                           'crs-action (list #'crs-section-toggle)))
      (crs-rich-text--insert-blocks (plist-get block :blocks) (crs-rich-text--indent prefix "  "))
      (when (= (point) body)
        (crs-rich-text--insert-line "" prefix))
      (put-text-property start body 'crs-details (crs-details-make key (- (point) start))))))

;;;; Tables

(defun crs-rich-text--cell-spans (cell)
  "Return the spans of CELL, or t if it has more than one paragraph."
  (pcase (plist-get cell :blocks)
    (`[] [])
    ((and `[,block] (guard (equal (crs-rich-text--type block) "paragraph")))
     (plist-get block :spans))
    (_ t)))

(defun crs-rich-text--fits-a-column-p (cell)
  "Return non-nil if CELL is a short text, with no picture to show."
  (let ((spans (crs-rich-text--cell-spans cell)))
    (and (vectorp spans)
         (cl-loop for span across spans
                  sum (length (plist-get span :text)) into length
                  never (or (> length crs-rich-text--longest-cell)
                            (and (plist-get span :fetchable) (display-images-p)))))))

(defun crs-rich-text--row-fits-columns-p (row)
  "Return non-nil if each cell of ROW can stand in a column."
  (cl-loop for cell across row always (crs-rich-text--fits-a-column-p cell)))

(defun crs-rich-text--cell-text (cell)
  "Return the text of CELL, which can stand in a column."
  (let* ((spans (crs-rich-text--cell-spans cell))
         (text (if (and (= (length spans) 1) (crs-rich-text--plain-p (aref spans 0)))
                   (crs-text-reveal (plist-get (aref spans 0) :text))
                 (let ((start (point)))
                   (crs-rich-text--insert-spans spans "\n")
                   (delete-and-extract-region start (point))))))
    (if (crs-json-get cell :header) (crs-text-add-face text 'bold) text)))

(defun crs-rich-text--table-cell (cell)
  "Return CELL as a `crs-table-cell'."
  (crs-table-cell-make (crs-rich-text--cell-text cell) (plist-get cell :align)))

(defun crs-rich-text--insert-columns (rows headed prefix width)
  "Insert ROWS in columns behind PREFIX, or return nil if they exceed WIDTH.
If HEADED, the first row has the headings.  Return the width that wraps nothing."
  (when-let* ((start (point))
              (margin (1+ (length prefix)))
              (cells (mapcar (lambda (row) (mapcar #'crs-rich-text--table-cell row)) rows))
              (room (crs-table-insert cells headed margin (- width margin 1))))
    (crs-rich-text--set-prefix start prefix)
    (+ margin room 1)))

(defun crs-rich-text--label (heading)
  "Return the cell HEADING as the label of the cells below it, or nil."
  (let ((text (string-replace "\n" " " (substring-no-properties
                                        (crs-rich-text--cell-text heading)))))
    (unless (equal text "")
      (crs-text-detail (concat (truncate-string-to-width text 30 nil nil "…") ":")))))

(defun crs-rich-text--insert-record (row labels prefix)
  "Insert each cell of ROW by itself behind PREFIX, after the one of LABELS for it."
  (seq-doseq (cell row)
    (let ((label (pop labels))
          (blocks (plist-get cell :blocks)))
      (cond ((seq-empty-p blocks))
            (label (crs-rich-text--insert-item label blocks prefix "  "))
            (t (crs-rich-text--insert-blocks blocks prefix t))))))

(defun crs-rich-text--insert-records (rows headed prefix)
  "Insert ROWS behind PREFIX one after another, a cell to a line.
If HEADED, the first row has the labels for the others."
  (let ((labels (and headed (cdr rows)
                     (crs-rich-text--row-fits-columns-p (car rows))
                     (mapcar #'crs-rich-text--label (pop rows)))))
    (while rows
      (crs-rich-text--insert-record (pop rows) labels prefix)
      (when rows
        (crs-rich-text--insert-line (crs-text-detail "┄┄┄┄") prefix)))))

(defun crs-rich-text--insert-fitted (rows headed prefix)
  "Insert ROWS behind PREFIX as suits the window.  HEADED is as for columns.
The property `crs-fitted' has the widths that this suits, as (LEAST . MOST)."
  (let* ((start (point))
         (width (window-body-width (crs-place-narrowest-window crs-rich-text--buffer)))
         (needed (crs-rich-text--insert-columns rows headed prefix width)))
    (unless needed
      (crs-rich-text--insert-records rows headed prefix))
    (put-text-property start (point) 'crs-fitted
                       (if (and needed (<= needed width))
                           (cons needed most-positive-fixnum)
                         (cons width width)))))

(defun crs-rich-text--insert-table (all-rows prefix)
  "Insert the table with ALL-ROWS behind PREFIX."
  (when-let* ((rows (cl-loop for row across all-rows
                             while (< cells crs-rich-text--most-cells)
                             sum (max 1 (length row)) into cells
                             collect row)))
    (let ((headed (cl-loop for cell across (car rows) always (crs-json-get cell :header)))
          (left-out (- (length all-rows) (length rows))))
      (if (cl-every #'crs-rich-text--row-fits-columns-p rows)
          (crs-rich-text--insert-fitted rows headed prefix)
        (crs-rich-text--insert-records rows headed prefix))
      (when (> left-out 0)
        (crs-rich-text--insert-line
         (crs-text-face (format "The source of this text has %s."
                                (crs-text-count left-out "more row"))
                        'crs-notice)
         prefix)))))

(provide 'crs-rich-text)
;;; crs-rich-text.el ends here

;;; crs-body.el --- The body of a report: its items and its folds  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon writes the body, and says which rows are about what and which
;; start folded.  An item is text with the property `crs-item', whose value
;; is its place; keys find out from that what they are on.
;;
;; A decision on a finding or an axis moves it, so there the reader's place is
;; kept by fingerprint or name, and not by row.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-ai)
(require 'crs-buffer)
(require 'crs-evidence)
(require 'crs-faces)
(require 'crs-finding)
(require 'crs-images)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-place)
(require 'crs-section)
(require 'crs-text)

;;;; Rows

(defun crs-body--text-start (row)
  "Return where the text of ROW starts: it can have a blank line before it."
  (if (string-prefix-p " \n" row) 2 0))

(defun crs-body--link (rows place diff-id)
  "Make the ROWS that PLACE covers an item that leads to the diff DIFF-ID."
  (crs-json-let (first-row last-row) place
    (cl-loop with action = (list #'crs-body--visit place diff-id)
             for number from first-row to (min last-row (1- (length rows)))
             for row = (aref rows number)
             do (add-text-properties (if (= number first-row) (crs-body--text-start row) 0)
                                     (length row)
                                     `(crs-action ,action crs-item ,place) row))))

(defun crs-body--visit (place diff-id)
  "Show PLACE, whose line is one of DIFF-ID, in the review, or its images."
  (crs-json-let (images path comment-id) place
    (cond (images (crs-images-show images))
          ((or path comment-id) (crs-buffer-show-place crs-buffer-target place diff-id))
          (t (user-error "This is about no file")))))

(defun crs-body--mark-old-verdict (rows text)
  "Say in ROWS, which are those of TEXT, that its verdict is the last review's."
  (let* ((sources (split-string text "\n"))
         (number (cl-position-if (lambda (row) (string-prefix-p "# " row)) sources)))
    (when number
      (let ((row (aref rows number)))
        (aset rows number
              (concat (substring row 0 (crs-body--text-start row))
                      (crs-markdown-line
                       (crs-text-line (format "The last review said “%s”"
                                              (substring (nth number sources) 2))
                                      '(bold crs-detail))
                       " ")))))))

(defun crs-body--add-details (rows place)
  "Add to ROWS the details of the finding at PLACE, if they were asked for."
  (when-let* ((details (crs-finding-details (crs-finding-of place)
                                            (concat "    " (crs-text-detail "┊")))))
    (cl-callf concat (aref rows (crs-json-get place :last_row)) details)))

(defun crs-body--rows (output)
  "Return a vector of the rows of OUTPUT, as they are drawn."
  (crs-json-let (body places diff-id report) output
    (let* ((text (or (crs-json-get body :body_content) ""))
           (rows (vconcat (crs-markdown-rows text " "))))
      (when (equal (crs-json-get output :feature) crs-finding-feature)
        (crs-markdown-mark-grades text rows)
        (crs-evidence-mark rows report places)
        (when (crs-ai-pending-p output)
          (crs-body--mark-old-verdict rows text)))
      (seq-doseq (place places)
        (crs-body--add-details rows place)
        (crs-body--link rows place diff-id))
      rows)))

;;;; Inserting

(defun crs-body--join (rows from to)
  "Return ROWS from FROM up to TO as one string."
  (mapconcat #'identity (seq-subseq rows from to) ""))

(defun crs-body-insert-fold (key parent heading text)
  "Insert TEXT, folded under HEADING, as the section KEY inside PARENT."
  (let* ((start (point))
         (section (crs-section-begin key parent heading nil t)))
    (add-text-properties start (point)
                         `(crs-item (:fold ,key) crs-action (crs-section-toggle)))
    (crs-section-insert section text)))

(defun crs-body-insert (output parent)
  "Insert the body of OUTPUT inside PARENT."
  (let ((id (crs-json-get output :feature))
        (rows (crs-body--rows output))
        (from 0)
        (after nil))
    ;; What lies between two folds is a section, so that point stays on its
    ;; row when text comes and goes above it.
    (cl-flet ((plain (to gap)
                     (crs-section-insert (crs-section-begin (list 'body id after) parent nil)
                                         (concat (crs-body--join rows from to) gap))))
      (seq-doseq (fold (crs-json-get output :folds))
        (crs-json-let (key first-row last-row) fold
          (let ((heading (aref rows first-row))
                (end (min (1+ last-row) (length rows))))
            (plain first-row (substring heading 0 (crs-body--text-start heading)))
            (crs-body-insert-fold (list 'fold id key) parent (string-trim heading)
                                  (crs-body--join rows (1+ first-row) end))
            (setq from end
                  after key))))
      (plain nil nil))))

;;;; Items

(defun crs-body-item ()
  "Return the item at point, or nil."
  (get-text-property (crs-section-point) 'crs-item))

(defun crs-body-next-item (count)
  "Move to the next item that leads somewhere, COUNT times."
  (interactive "p" crs-report-mode)
  (dotimes (_ (abs count))
    (goto-char (or (crs-body--item-start (cl-signum count))
                   (user-error "No %s item" (if (> count 0) "next" "previous")))))
  (crs-section-scroll-into-view))

(defun crs-body-previous-item (count)
  "Move to the previous item that leads somewhere, COUNT times."
  (interactive "p" crs-report-mode)
  (crs-body-next-item (- count)))

(defun crs-body--item-start (direction)
  "Return the start of the nearest visible item in DIRECTION, 1 or -1."
  (let ((step (if (> direction 0)
                  #'next-single-property-change
                #'previous-single-property-change))
        (position (save-excursion (goto-char (crs-section-point))
                                  (line-beginning-position))))
    (while (and (setq position (funcall step position 'crs-item))
                (or (invisible-p position)
                    (not (get-text-property position 'crs-item)))))
    position))

;;;; The reader's place

(cl-defstruct (crs-body--mention (:constructor crs-body--mention-make) (:copier nil))
  "An item that has a subject, from START to END, in the fold with the key FOLD.
ID is the same after a redraw."
  id fold start end)

(defun crs-body--subject (item)
  "Return the fingerprint or the name of the axis that ITEM is about, or nil."
  (or (crs-json-get item :finding) (crs-json-get item :axis)))

(defun crs-body--mentions ()
  "Return the items of this buffer that are about findings or axes, in order."
  (let ((seen (make-hash-table :test #'equal))
        (end (point-max))
        mentions)
    ;; From the end, since a disagreement names a finding before its own item
    ;; does, and may be gone after a redraw.
    (while (> end (point-min))
      (let* ((start (previous-single-property-change end 'crs-item nil (point-min)))
             (subject (crs-body--subject (get-text-property start 'crs-item)))
             (fold (crs-section-enclosing 'fold start)))
        (when subject
          (push (crs-body--mention-make :id (cons subject (cl-incf (gethash subject seen 0)))
                                        :fold (and fold (crs-section-key fold))
                                        :start start :end end)
                mentions))
        (setq end start)))
    mentions))

(defun crs-body--neighbours (mention mentions)
  "Return the MENTIONS in the fold of MENTION: those after it, then those before."
  (let ((peers (seq-filter (lambda (other)
                             (equal (crs-body--mention-fold other)
                                    (crs-body--mention-fold mention)))
                           mentions)))
    (append (cdr (memq mention peers)) (cdr (memq mention (reverse peers))))))

(defun crs-body--find-mention (old mentions)
  "Return the one of MENTIONS that is OLD after a redraw.
Return nil if it is gone, or has moved into a fold."
  (seq-find (lambda (new)
              (and (equal (crs-body--mention-id new) (crs-body--mention-id old))
                   (member (crs-body--mention-fold new)
                           (list nil (crs-body--mention-fold old)))))
            mentions))

(defun crs-body--finder (mention row neighbours)
  "Return a function that finds ROW of MENTION after a redraw.
If MENTION is gone, that function finds the first of NEIGHBOURS that is left."
  (lambda ()
    (let ((mentions (crs-body--mentions)))
      (if-let* ((same (crs-body--find-mention mention mentions)))
          (crs-place-row (crs-body--mention-start same) (crs-body--mention-end same) row)
        (when-let* ((next (seq-some (lambda (old) (crs-body--find-mention old mentions))
                                    neighbours)))
          (crs-body--mention-start next))))))

(defun crs-body-place ()
  "Return a function that finds the line at point again after a redraw.
This is a `crs-place-function'.  When a finding moves into a fold, its
neighbour takes the cursor: the reader is working through a list."
  (let ((by-row (crs-section-place)))
    (if (not (crs-body--subject (crs-body-item)))
        by-row
      (let* ((mentions (crs-body--mentions))
             (here (seq-find (lambda (mention) (< (point) (crs-body--mention-end mention)))
                             mentions))
             (find (crs-body--finder
                    here (count-lines (crs-body--mention-start here) (line-beginning-position))
                    (crs-body--neighbours here mentions))))
        (lambda () (or (funcall find) (funcall by-row)))))))

(provide 'crs-body)
;;; crs-body.el ends here

;;; crs-diff.el --- The diff in a review buffer, and where its lines are  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Inserting a diff does nothing for each line.  Lines go in as runs of at
;; most 200, each with one `crs-run' property that holds the numbers of its
;; first line; any other number is counted from there when it is wanted.
;; Faces and visible numbers come later, from crs-paint.el.
;;
;; A location is a list (PATH SIDE LINE), as GitHub anchors a comment.

;;; Code:

(require 'cl-lib)
(require 'subr-x)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-section)
(require 'crs-text)

(cl-defstruct (crs-diff-run (:constructor crs-diff-run-make (old new &optional extra))
                            (:copier crs-diff-run--copy))
  "Consecutive lines of a hunk, which start at the numbers OLD and NEW.
EXTRA lines are context that the reader asked for, and no part of the diff.
PAINTED is non-nil once they have their numbers and faces, and COLORED once
they have their syntax colors."
  old new extra painted colored)

(defvar-local crs-diff-since nil
  "Non-nil if the diff has only the changes since the reader's last review.
Its old line numbers then belong to no real file.")

(defvar-local crs-diff--files nil
  "The sections of the files, last first.")

(defvar-local crs-diff--first nil
  "The section with which the diff starts, or nil.")

(defconst crs-diff--marker-distance 50000
  "The least number of characters between two files that have a marker.
The files between them are found by searching from the first.")

(defvar-local crs-diff--last-with-marker nil
  "The last section of the diff that has a marker, or nil.")

(defvar-local crs-diff--tail nil
  "The file or hunk that the next block belongs to.")

;;;; Inserting

(defun crs-diff-reset (since)
  "Start a new diff in this buffer, with SINCE as `crs-diff-since'."
  (setq crs-diff-since since
        crs-diff--files nil
        crs-diff--first nil
        crs-diff--tail nil))

(defun crs-diff-tail ()
  "Return the file or hunk that was begun last."
  crs-diff--tail)

(defun crs-diff-file-name (file)
  "Return the path of FILE, a `file' block, with its old one if it moved."
  (crs-json-let (path old-path) file
    (crs-text-line (if old-path (concat old-path " → " path) path))))

(defun crs-diff-file-remarks (file)
  "Return what is unusual about FILE, a `file' block, or an empty string."
  (crs-json-let (status notes) file
    (crs-text-detail
     (string-join (append (and (not (equal status "modified")) (list status))
                          notes nil)
                  ", "))))

(defun crs-diff-begin (key heading &optional data folded face)
  "Begin an outermost section of the diff, and return it.
KEY, HEADING, DATA, FOLDED and FACE are as for `crs-section-begin'."
  (let ((section (crs-section-begin key nil heading data folded face)))
    (cond ((not crs-diff--first)
           (setq crs-diff--first section
                 crs-diff--last-with-marker section))
          ((< (- (point) (crs-section-start crs-diff--last-with-marker)) crs-diff--marker-distance)
           (crs-section-find-from section crs-diff--last-with-marker))
          (t (setq crs-diff--last-with-marker section)))
    section))

(defun crs-diff-insert-file (file)
  "Begin the file that the block FILE describes."
  (crs-json-let (path additions deletions folded) file
    (let ((key (list 'file path)))
      (setq crs-diff--tail
            (crs-diff-begin
             ;; A file that changed its type comes twice.
             (if (crs-section-get key) (list 'file path 'again) key)
             (crs-text-join (crs-diff-file-name file)
                            (crs-text-size additions deletions)
                            (crs-diff-file-remarks file))
             file folded 'crs-file-heading))
      (push crs-diff--tail crs-diff--files))))

(defun crs-diff-insert-lines (block)
  "Insert the `lines' BLOCK at the end of the file that was begun last."
  (crs-json-let (header key old new text) block
    (when header
      (let ((file (car crs-diff--files)))
        ;; A hunk keeps its fold through a push, unless that changes it.
        (setq crs-diff--tail
              (crs-section-begin (list 'hunk old key (crs-section-key file)) file
                                 (crs-text-line header) (list :key key) nil
                                 'crs-hunk-heading))))
    (crs-section-insert crs-diff--tail (crs-text-reveal text)
                        'crs-run (crs-diff-run-make old new))))

;;;; Files

(defun crs-diff-files ()
  "Return the sections of the files, in order."
  (reverse crs-diff--files))

(defun crs-diff-file (path)
  "Return the section of the file PATH, or nil."
  (crs-section-get (list 'file path)))

(defun crs-diff-last-file ()
  "Return the section of the file that was begun last, or nil."
  (car crs-diff--files))

(defun crs-diff-hunks (file)
  "Return the sections of the hunks of FILE, a section, in order."
  (delete-dups (mapcar #'crs-section-at (crs-diff-section-runs file))))

(defun crs-diff-path-at (position)
  "Return the path of the file around POSITION, or nil."
  (when-let* ((file (crs-section-enclosing 'file position)))
    (crs-json-get (crs-section-data file) :path)))

;;;; From a position to a location

(defun crs-diff-run-at (position)
  "Return the run of diff lines at POSITION, or nil."
  (get-text-property position 'crs-run))

(defun crs-diff-run-start (position)
  "Return the start of the run at POSITION."
  (previous-single-property-change (1+ position) 'crs-run nil (point-min)))

(defun crs-diff-run-end (position)
  "Return the end of the run at POSITION."
  (next-single-property-change position 'crs-run nil (point-max)))

(defun crs-diff-each-line (position function)
  "Call FUNCTION at the start of each line of the run at POSITION.
It gets the line's old and new numbers, nil for a side that lacks the line.
Stop when it returns non-nil, and return that."
  (save-excursion
    (goto-char (crs-diff-run-start position))
    (let* ((run (crs-diff-run-at position))
           (end (crs-diff-run-end position))
           (old (1- (crs-diff-run-old run)))
           (new (1- (crs-diff-run-new run)))
           result)
      (while (and (not result) (< (point) end))
        (let ((sign (char-after)))
          (setq result (funcall function
                                (and (memq sign '(?\s ?-)) (cl-incf old))
                                (and (memq sign '(?\s ?+)) (cl-incf new)))))
        (forward-line))
      result)))

(defun crs-diff-next-new (position)
  "Return the number in the new file of the first line from POSITION on.
POSITION must be in a run; a removed line stands where the next one is."
  (let ((next (crs-diff-run-new (crs-diff-run-at position))))
    (crs-diff-each-line position (lambda (_old new)
                                   (or (<= position (line-end-position))
                                       (ignore (when new (setq next (1+ new)))))))
    next))

(defun crs-diff-location (&optional position)
  "Return the location of the diff line at POSITION or the cursor, or nil.
A line that both sides have is given on the right."
  (save-restriction
    (widen)
    (let ((position (or position (crs-section-point))))
      (when (crs-diff-run-at position)
        (pcase (crs-diff-each-line
                position (lambda (old new)
                           (and (<= position (line-end-position)) (cons old new))))
          (`(nil . nil) nil)
          (`(,old . nil) (list (crs-diff-path-at position) "LEFT" old))
          (`(,_ . ,new) (list (crs-diff-path-at position) "RIGHT" new)))))))

;;;; From a location to a position

(defun crs-diff-runs (start end)
  "Return the start of each run between START and END."
  (let (starts)
    (while (and (< start end)
                (setq start (text-property-not-all start end 'crs-run nil)))
      (push start starts)
      (setq start (crs-diff-run-end start)))
    (nreverse starts)))

(defun crs-diff-section-runs (section)
  "Return the start of each run in SECTION."
  (crs-diff-runs (crs-section-start section) (crs-section-end section)))

(defun crs-diff-file-runs (path)
  "Return the start of each run of the file PATH."
  (cl-loop for key in `((file ,path) (file ,path again))
           for file = (crs-section-get key)
           when file
           append (crs-diff-section-runs file)))

(defun crs-diff-position (path side line)
  "Return the start of LINE on SIDE of the file PATH, or nil if not shown."
  (unless (and crs-diff-since (equal side "LEFT"))
    (crs-diff-own-position path side line)))

(defun crs-diff-own-position (path side line)
  "Return the start of LINE on SIDE of the file PATH, as this diff counts it.
That differs from `crs-diff-position' only under `crs-diff-since'."
  (let ((left (equal side "LEFT")))
    (cl-loop for start in (nreverse (crs-diff-file-runs path))
             for run = (crs-diff-run-at start)
             for first = (if left (crs-diff-run-old run) (crs-diff-run-new run))
             ;; A run has at most 200 lines, so most need not be searched.
             thereis (and (<= first line (+ first 200))
                          (crs-diff-each-line
                           start (lambda (old new)
                                   (and (eql line (if left old new)) (point))))))))

(defun crs-diff-split (position)
  "Make POSITION, the start of a line, a place where other text can go.
If that is within a run, the lines from there on become a run of their own."
  (when-let* ((run (crs-diff-run-at position))
              (rest (crs-diff-run--copy run)))
    (crs-diff-each-line position
                        (lambda (old new)
                          (or (>= (point) position)
                              (progn (when old (setf (crs-diff-run-old rest) (1+ old)))
                                     (when new (setf (crs-diff-run-new rest) (1+ new)))
                                     nil))))
    (put-text-property position (crs-diff-run-end position) 'crs-run rest)))

;;;; Places

(defun crs-diff-line-text ()
  "Return the code on the diff line that starts at point."
  (buffer-substring-no-properties (1+ (point)) (line-end-position)))

(defun crs-diff--nearest (path line text)
  "Return the start of the line of PATH that is most like LINE, which read TEXT.
A line with the same text beats any other, however far it has moved."
  (let (best (best-cost 1.0e+INF))
    (dolist (start (crs-diff-file-runs path) best)
      (crs-diff-each-line
       start (lambda (old new)
               (let ((cost (+ (abs (- (or new old 0) line))
                              (if (equal text (crs-diff-line-text)) 0 1e9))))
                 (when (< cost best-cost)
                   (setq best (point) best-cost cost))
                 nil))))))

(defun crs-diff-place ()
  "Return a function that finds the line at point again after a redraw.
This is a `crs-place-function'.  A diff line is found by its code, since a
push changes its number."
  (let ((fallback (crs-section-place)))
    (pcase (crs-diff-location (point))
      (`(,path ,_side ,line)
       (let ((text (progn (forward-line 0) (crs-diff-line-text))))
         (lambda () (or (crs-diff--nearest path line text) (funcall fallback)))))
      (_ fallback))))

(provide 'crs-diff)
;;; crs-diff.el ends here

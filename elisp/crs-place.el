;;; crs-place.el --- Change a buffer without moving its reader  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Replies arrive while the user reads.  `crs-place-replace' is the one way
;; in which they change text that is already there: it puts point, the
;; mark, and the start and point of each window, back on what they were on.

;;; Code:

(require 'cl-lib)
(require 'crs-section)

(defvar-local crs-place-function #'crs-section-place
  "Function that describes the line at point before it is redrawn.
It returns nil, or a function that returns the start of that line in the
new text, or nil if the line is gone.  Both may move point.")

(defmacro crs-place-editing (&rest body)
  "Evaluate BODY with the whole buffer writable, and keep point and region."
  (declare (indent 0) (debug t))
  `(let ((inhibit-read-only t)
         (deactivate-mark nil))
     (save-restriction
       (widen)
       (prog1 (save-excursion ,@body)
         (restore-buffer-modified-p nil)))))

(defun crs-place-replace (start end inserter)
  "Replace the text from START to END with what INSERTER inserts at point.
The buffer must not be narrowed."
  (crs-place--replace start end #'crs-section-forget inserter))

(defun crs-place-replace-within (start end inserter)
  "Replace the text from START to END as `crs-place-replace' does with INSERTER.
It is only a part of its section, which stays."
  (crs-place--replace start end #'crs-section-forget-part inserter))

(defun crs-place--replace (start end forget inserter)
  "Call FORGET with START and END, and replace that text by calling INSERTER."
  (let* ((inhibit-read-only t)
         (deactivate-mark nil)
         (places (mapcar (pcase-lambda (`(,position . ,setter))
                           (cons (crs-place--save position start end) setter))
                         (crs-place--positions-to-keep))))
    (funcall forget start end)
    (delete-region start end)
    (goto-char start)
    (funcall inserter)
    (restore-buffer-modified-p nil)
    (let ((new-end (point)))
      (pcase-dolist (`(,find . ,setter) places)
        (funcall setter (save-excursion (funcall find new-end)))))))

(defun crs-place--positions-to-keep ()
  "Return point, the mark and each window's positions, as (POSITION . SETTER)."
  `((,(point) . goto-char)
    ,@(mapcan
       (lambda (window)
         `((,(window-point window) . ,(apply-partially #'set-window-point window))
           ;; A window at the very top stays there, to show what arrives.
           ,@(and (> (window-start window) (point-min))
                  `((,(window-start window)
                     . ,(lambda (start) (set-window-start window start t)))))))
       (get-buffer-window-list nil nil t))
    ,@(mapcar (lambda (marker)
                (cons (marker-position marker)
                      (apply-partially #'set-marker marker)))
              (append (and (mark t) (list (mark-marker))) (crs-place--window-history-markers)))))

(defun crs-place--window-history-markers ()
  "Return the markers by which windows will come back to this buffer."
  (cl-loop for window in (window-list-1 nil nil t)
           for before = (cadr (window-parameter window 'quit-restore))
           append (cl-remove-if-not
                   (lambda (item)
                     (and (markerp item)
                          (eq (marker-buffer item) (current-buffer))))
                   (append (assq (current-buffer) (window-prev-buffers window))
                           (and (listp before) before)))))

(defun crs-place--save (position start end)
  "Remember POSITION before the text from START to END is replaced.
Return a function from the end of the new text to the new position."
  (cond
   ((or (< position start) (= position start (point-max)))
    (lambda (_new-end) position))
   ((>= position end)
    (lambda (new-end) (+ new-end (- position end))))
   (t
    (save-excursion
      (goto-char position)
      (let ((column (- position (line-beginning-position)))
            (row (count-lines start (line-beginning-position)))
            (find (funcall crs-place-function)))
        (lambda (new-end)
          (goto-char (or (and find (funcall find))
                         (crs-place-row start new-end row)))
          (min (+ (point) column) (line-end-position))))))))

(defun crs-place-row (start end row)
  "Return the start of line ROW after START, or of the last one before END."
  (goto-char start)
  (forward-line row)
  (goto-char (max start (min (point) (1- end))))
  (line-beginning-position))

(defun crs-place-go (position)
  "Move point to POSITION, in each window of this buffer too."
  (goto-char position)
  (dolist (window (get-buffer-window-list nil nil t))
    (set-window-point window position)))

(defun crs-place-narrowest-window (&optional buffer)
  "Return the narrowest window that shows BUFFER or the current one, or nil."
  (car (cl-sort (get-buffer-window-list buffer nil t) #'< :key #'window-body-width)))

(provide 'crs-place)
;;; crs-place.el ends here

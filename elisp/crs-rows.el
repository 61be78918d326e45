;;; crs-rows.el --- Update the org text of the list in place  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon sends the whole list each time.  Only the lines that differ
;; are replaced, and each row is known by its section and its target, so
;; point and folds stay with their pull request even if it moves.  Only
;; into the snoozed section does point not follow it.

;;; Code:

(require 'cl-lib)
(require 'ol)
(require 'org)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-place)

(defconst crs-rows--link-regexp "^ +\\[\\[crs:\\(.+?\\)\\]\\["
  "Match the link that opens the details of a row; group 1 is its target.")

(defvar-local crs-rows-snoozed-headline nil
  "The headline of the section of snoozed pull requests, or nil if there is none.")

(defun crs-rows--offset ()
  "Return how many lines point is below its headline."
  (save-excursion
    (forward-line 0)
    (cl-loop while (and (eq (char-after) ?\s) (zerop (forward-line -1))) count t)))

(defun crs-rows-go-to-headline ()
  "Move to the start of the line, or of its headline if it is below one."
  (forward-line (- (crs-rows--offset))))

(defun crs-rows-target ()
  "Return the target of the row at point, or nil."
  (save-excursion
    (crs-rows-go-to-headline)
    (and (looking-at-p "\\*\\* ")
         (zerop (forward-line))
         (looking-at crs-rows--link-regexp)
         (org-link-unescape (match-string-no-properties 1)))))

(defun crs-rows-index ()
  "Return how many rows come before the one at point."
  (save-restriction
    (widen)
    (1- (how-many "^\\*\\* " (point-min) (line-end-position)))))

(defun crs-rows--section-line ()
  "Return the headline of the section around point, or nil."
  (save-excursion
    (end-of-line)
    (and (re-search-backward "^\\* .*" nil t) (match-string-no-properties 0))))

(defun crs-rows-snoozed-p ()
  "Return non-nil if point is in the section of snoozed pull requests."
  (and crs-rows-snoozed-headline
       (equal (crs-rows--section-line) crs-rows-snoozed-headline)))

(defun crs-rows-sections ()
  "Return the sections, each as (HEADLINE START END).
The text from START to END is what a fold of the section hides."
  (save-excursion
    (goto-char (crs-buffer-body-start))
    (cl-loop while (re-search-forward "^\\* .*" nil t)
             collect (list (match-string-no-properties 0)
                           (point)
                           (goto-char (if (search-forward "\n* " nil t)
                                          (match-beginning 0)
                                        (1- (point-max))))))))

;;;; Places

(defun crs-rows-visible-row (direction)
  "Return the start of the nearest visible headline of a row, or nil.
Look below this line if DIRECTION is 1, and above it if it is -1."
  (save-excursion
    (cl-loop while (and (zerop (forward-line direction)) (not (eobp)))
             thereis (and (looking-at-p "\\*\\* ") (not (invisible-p (point))) (point)))))

(defun crs-rows--other-row (direction)
  "Return the start of the nearest visible row of another pull request, or nil.
Look down if DIRECTION is 1, and up if it is -1."
  (let ((target (crs-rows-target)))
    (save-excursion
      (cl-loop for row = (crs-rows-visible-row direction)
               while row
               do (goto-char row)
               unless (equal (crs-rows-target) target) return row))))

(defun crs-rows--neighbor ()
  "Return the start of the next row, or of the one before the last, or nil."
  (or (crs-rows--other-row 1) (crs-rows--other-row -1)))

(defun crs-rows-leave (params)
  "If point is on the row of the target in PARAMS, move to its neighbor."
  (when-let* (((equal (crs-rows-target) (plist-get params :target)))
              (row (crs-rows--neighbor)))
    (crs-place-go row)))

(defun crs-rows--find (section target)
  "Return the start of the row of TARGET, in SECTION if it is still there."
  (let ((link (concat "[[crs:" (org-link-escape target) "][")) best)
    (goto-char (point-min))
    (while (search-forward link nil t)
      (when (and (equal (crs-rows-target) target)
                 (or (not best) (equal (crs-rows--section-line) section)))
        (setq best (line-beginning-position 0))))
    best))

(defun crs-rows--line-finder ()
  "Return a function that finds the line at point again after an update."
  (let ((section (crs-rows--section-line))
        (target (crs-rows-target))
        (offset (crs-rows--offset)))
    (lambda ()
      (if target
          (when-let* ((row (crs-rows--find section target)))
            (goto-char row)
            (forward-line offset)
            (if (equal (crs-rows-target) target) (point) row))
        (goto-char (point-min))
        (and section
             (re-search-forward (concat "^" (regexp-quote section) "$") nil t)
             (line-beginning-position))))))

(defun crs-rows-place ()
  "Return a function that finds the line at point again after an update.
If its row has been snoozed, it finds the neighbor.  This is a
`crs-place-function'."
  (let* ((find-line (crs-rows--line-finder))
         (was-awake (and (crs-rows-target) (not (crs-rows-snoozed-p))))
         (neighbor (and was-awake crs-rows-snoozed-headline (crs-rows--neighbor)))
         (find-neighbor (and neighbor (goto-char neighbor) (crs-rows--line-finder))))
    (lambda ()
      (let ((line (funcall find-line)))
        (if (and line find-neighbor (goto-char line) (crs-rows-snoozed-p))
            (funcall find-neighbor)
          line)))))

;;;; Folds

(defun crs-rows--each-line (headlines function)
  "Call FUNCTION at the start of each line of the sections with HEADLINES.
It gets the line's section, and a key that outlives an update.  All lines
of a row's details have the same key.  The list's first line is left out."
  (save-excursion
    (pcase-dolist (`(,section ,start ,end) (crs-rows-sections))
      (when (member section headlines)
        (goto-char start)
        (forward-line (if (= (line-beginning-position) (crs-buffer-body-start)) 1 0))
        (while (< (point) end)
          (funcall function section (list section (crs-rows-target) (char-after)))
          (forward-line))))))

(defun crs-rows--folds (headlines)
  "Return a table that says of each line under HEADLINES whether it is hidden.
A section's headline stands for whether all of its lines are."
  (let ((hidden (make-hash-table :test #'equal)))
    (crs-rows--each-line
     headlines
     (lambda (section key)
       (let ((folded (and (invisible-p (1- (point))) t)))
         (puthash key folded hidden)
         (when (cadr key)
           (puthash section (and folded (gethash section hidden t)) hidden)))))
    hidden))

(defun crs-rows-fold (start end hide)
  "Fold the text from START to END if HIDE is non-nil, and else show it."
  (funcall (if (fboundp 'org-fold-region) 'org-fold-region 'org-flag-region)
           start end hide 'outline))

(defun crs-rows-fold-snoozed ()
  "Fold the section of snoozed pull requests, if there is one."
  (when crs-rows-snoozed-headline
    (pcase (assoc crs-rows-snoozed-headline (crs-rows-sections))
      (`(,_headline ,start ,end) (crs-rows-fold start end t)))))

(defun crs-rows--refold (headlines hidden)
  "Fold the lines under HEADLINES that the table HIDDEN has as hidden.
A new row is hidden if its whole section was."
  (crs-rows-fold (point-min) (point-max) nil)
  (let (spans)
    (crs-rows--each-line
     headlines
     (lambda (section key)
       (when (gethash key hidden (and (cadr key) (gethash section hidden)))
         (if (eql (cdar spans) (1- (point)))
             (setcdr (car spans) (line-end-position))
           (push (cons (1- (point)) (line-end-position)) spans)))))
    (pcase-dolist (`(,start . ,end) spans)
      (crs-rows-fold start end t))))

(defun crs-rows--headlines-with-folds ()
  "Return the headlines of the sections that have a line that is folded away.
Only those are gone through row by row, which is slow in a long list."
  (save-excursion
    (cl-loop for (headline start end) in (crs-rows-sections)
             do (goto-char start)
             do (goto-char (line-end-position 0))
             when (cl-loop while (search-forward "\n" end t)
                           thereis (invisible-p (1- (point))))
             collect headline)))

;;;; Updating

(defun crs-rows--shared-lines (old new)
  "Return how many characters the lists of lines OLD and NEW start with alike."
  (cl-loop for this in old for that in new
           while (equal this that) sum (1+ (length this))))

(defun crs-rows-update (content)
  "Make CONTENT, whole lines of org text, the text below the status lines."
  (save-restriction
    (widen)
    (let* ((start (crs-buffer-body-start))
           (old (buffer-substring-no-properties start (point-max))))
      (cond ((equal old content))
            ((equal old "") (crs-buffer-draw-body (lambda () (insert content))))
            (t (let* ((headlines (crs-rows--headlines-with-folds))
                      (folds (crs-rows--folds headlines)))
                 (crs-rows--replace start old content)
                 (when headlines (crs-rows--refold headlines folds))))))))

(defun crs-rows--replace (start old new)
  "Turn OLD, the text from START on, into NEW, sparing its first and last lines."
  (let* ((old-lines (butlast (split-string old "\n")))
         (new-lines (butlast (split-string new "\n")))
         (head (crs-rows--shared-lines old-lines new-lines))
         (tail (min (- (min (length old) (length new)) head)
                    (crs-rows--shared-lines (nreverse old-lines) (nreverse new-lines)))))
    (crs-place-replace (+ start head) (- (point-max) tail)
                       (lambda () (insert (substring new head (- (length new) tail)))))))

(provide 'crs-rows)
;;; crs-rows.el ends here

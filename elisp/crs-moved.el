;;; crs-moved.el --- Code that a diff only moves  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon finds the moves once the diff is on screen.  crs-paint.el then
;; draws their lines quietly, so that what keeps the colors of a change is what
;; has really changed.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-diff)
(require 'crs-draft)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-move)
(require 'crs-section)
(require 'crs-text)

(defface crs-moved-from
  '((default :extend t)
    (((min-colors 257) (background light)) :background "#f0f0f2")
    (((min-colors 257) (background dark)) :background "#2c2735")
    (((min-colors 256) (background light)) :background "#eeeeee")
    (((min-colors 256) (background dark)) :background "#262626")
    (t :foreground "magenta"))
  "Face for a removed line that is added elsewhere."
  :group 'crs-faces)

(defface crs-moved-to
  '((default :extend t)
    (((min-colors 257) (background light)) :background "#ebf2fa")
    (((min-colors 257) (background dark)) :background "#222d3a")
    (((min-colors 256) (background light)) :background "#eeeeee")
    (((min-colors 256) (background dark)) :background "#262626")
    (t :foreground "cyan"))
  "Face for an added line that is removed elsewhere."
  :group 'crs-faces)

(defconst crs-moved--longest-edit 3
  "Two moves with at most so many lines between them are one, with an edit.")

(cl-defstruct (crs-moved-end (:constructor crs-moved-end--make
                                           (side line count other-path other-line kind))
                             (:copier nil))
  "COUNT moved lines from LINE on SIDE of a file.
Their other end is at OTHER-LINE of OTHER-PATH.  KIND is `first' at the start
of a move, `edited' for lines that were changed within it, and `rest' after those."
  side line count other-path other-line kind)

(defvar-local crs-moved--diff nil
  "What `crs-moved--ends' is of, as `crs-moved--diff-on-screen' names it.")

(defvar-local crs-moved--ends nil
  "A table from a path to the ends of moves in that file, or nil until known.")

;;;; Fetching

(defun crs-moved--diff-on-screen ()
  "Return a name for the diff on screen."
  (list crs-draft-diff-id (crs-json-get crs-load-outline :since)))

(defun crs-moved-reset ()
  "Forget the moves, unless the diff that is about to be drawn is theirs."
  (remove-overlays nil nil 'crs-moved t)
  (unless (equal crs-moved--diff (crs-moved--diff-on-screen))
    (setq crs-moved--diff (crs-moved--diff-on-screen)
          crs-moved--ends nil)))

(defun crs-moved-fetch ()
  "Ask for the moves of the diff on screen and show them, unless they are known."
  (let ((diff crs-moved--diff))
    (unless crs-moved--ends
      (crs-buffer-read 'GetMovedCode (crs-draft-params :Since (crs-json-boolean crs-diff-since))
                       (lambda (result)
                         (when (and (equal diff crs-moved--diff) (not crs-moved--ends))
                           (crs-moved--record (crs-json-get result :moves))
                           (crs-moved--repaint)))))))

(defun crs-moved--continues-p (move previous)
  "Return non-nil if only an edit parts MOVE from the PREVIOUS one."
  (cl-flet ((follows-p
             (path line)
             (and (equal (plist-get move path) (plist-get previous path))
                  (<= 0 (- (plist-get move line) (plist-get previous line)
                           (plist-get previous :count))
                      crs-moved--longest-edit))))
    (and (follows-p :from_path :from_line) (follows-p :to_path :to_line))))

(defun crs-moved--edit-between (previous move)
  "Return the edited lines between PREVIOUS and MOVE, in the form of a move.
Each old line goes with the new line of the same rank."
  (crs-json-let (from-path from-line to-path to-line count) previous
    (list :from_path from-path :from_line (+ from-line count)
          :to_path to-path :to_line (+ to-line count)
          :count (min (- (plist-get move :from_line) from-line count)
                      (- (plist-get move :to_line) to-line count)))))

(defun crs-moved--add (move kind)
  "Record both ends of MOVE, which are of KIND."
  (crs-json-let (from-path from-line to-path to-line count) move
    (push (crs-moved-end--make "LEFT" from-line count to-path to-line kind)
          (gethash from-path crs-moved--ends))
    (push (crs-moved-end--make "RIGHT" to-line count from-path from-line kind)
          (gethash to-path crs-moved--ends))))

(defun crs-moved--record (moves)
  "Make MOVES, from the daemon, those of this buffer."
  (setq crs-moved--ends (make-hash-table :test #'equal))
  (let ((previous nil))
    (seq-doseq (move moves)
      (if (not (crs-moved--continues-p move previous))
          (crs-moved--add move 'first)
        (crs-moved--add (crs-moved--edit-between previous move) 'edited)
        (crs-moved--add move 'rest))
      (setq previous move))))

(defun crs-moved--repaint ()
  "Have the files with moved lines painted again when they are next in view."
  (unless (hash-table-empty-p crs-moved--ends)
    (save-restriction
      (widen)
      (dolist (start (seq-mapcat #'crs-diff-file-runs (hash-table-keys crs-moved--ends)))
        (setf (crs-diff-run-painted (crs-diff-run-at start)) nil))
      (jit-lock-refontify))))

;;;; Drawing

(defun crs-moved-ends (path)
  "Return the ends of moves in the file PATH."
  (and crs-moved--ends (gethash path crs-moved--ends)))

(defun crs-moved-end-of (ends old new)
  "Return that one of ENDS which has the line numbered OLD and NEW, or nil.
A line that was moved as it is counts as that, even inside another move."
  (when (and ends (xor old new))
    (let ((found (seq-filter
                  (lambda (end)
                    (and (equal (crs-moved-end-side end) (if old "LEFT" "RIGHT"))
                         (< -1 (- (or old new) (crs-moved-end-line end)) (crs-moved-end-count end))))
                  ends)))
      (or (cl-find-if-not #'crs-moved-edited-p found) (car found)))))

(defun crs-moved-edited-p (end)
  "Return non-nil if the lines of END were edited as they moved."
  (eq (crs-moved-end-kind end) 'edited))

(defun crs-moved-other-position (end line)
  "Return the start of the line that LINE of END is at the other end, or nil."
  (crs-diff-own-position (crs-moved-end-other-path end)
                         (if (equal (crs-moved-end-side end) "LEFT") "RIGHT" "LEFT")
                         (+ (crs-moved-end-other-line end) (- line (crs-moved-end-line end)))))

(defun crs-moved-face (end)
  "Return the face for the lines of END."
  (if (equal (crs-moved-end-side end) "LEFT") 'crs-moved-from 'crs-moved-to))

(defun crs-moved--hint (end)
  "Return the words that say where the other end of END, which is at point, is."
  (let* ((left (equal (crs-moved-end-side end) "LEFT"))
         (path (crs-moved-end-other-path end))
         (line (and (or left (crs-load-old-side-real-p)) (crs-moved-end-other-line end)))
         (place (cond ((not (equal path (crs-diff-path-at (point))))
                       (concat (file-name-nondirectory path) (and line (format ":%d" line))))
                      (line (format (if left "line %d" "old line %d") line))
                      (t "this file"))))
    (format (if left "→ moved to %s" "← moved from %s") place)))

(defun crs-moved-draw-hint (end line)
  "If LINE, which starts at point, is the first of END, say where its other end is."
  (when (and (= line (crs-moved-end-line end)) (eq (crs-moved-end-kind end) 'first))
    (remove-overlays (point) (line-end-position) 'crs-moved t)
    ;; A fold that ended here would leave the hint in view.
    (when (eq (crs-section-at (point)) (crs-section-at (line-beginning-position 2)))
      (let ((overlay (make-overlay (point) (line-end-position) nil t))
            (face (list 'crs-detail (crs-moved-face end))))
        (overlay-put overlay 'crs-moved t)
        (overlay-put overlay 'evaporate t)
        (overlay-put overlay 'after-string
                     (propertize (crs-text-line (concat "  " (crs-moved--hint end)) face)
                                 'cursor t))))))

;;;; Going

(defun crs-moved-other-end ()
  "Go to where the moved line at point came from, or to where it went."
  (interactive nil crs-review-mode)
  (pcase-let* ((`(,path ,side ,line) (crs-diff-location))
               (left (equal side "LEFT"))
               (end (and (memq (char-after (line-beginning-position)) '(?+ ?-))
                         (crs-moved-end-of (crs-moved-ends path)
                                           (and left line) (and (not left) line)))))
    (unless end
      (user-error (if crs-moved--ends "No moved code here" "Moved code is still being looked for")))
    (let ((other (save-restriction
                   (widen)
                   (crs-moved-other-position end line))))
      (unless other
        (user-error "The other end is in white space that is being ignored"))
      (push-mark nil t)
      (crs-move-to other))))

(provide 'crs-moved)
;;; crs-moved.el ends here

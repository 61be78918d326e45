;;; crs-note.el --- Notes under the lines of a diff  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A note is anything shown under a line or a file: a thread, a draft or
;; an annotation.  Notes are added, replaced and removed by key, and each of
;; those touches only the file that the note is in.

;;; Code:

(require 'cl-lib)
(require 'subr-x)
(require 'crs-diff)
(require 'crs-place)
(require 'crs-section)
(require 'crs-text)

(cl-defstruct (crs-note (:constructor crs-note-make) (:copier nil))
  "Something to show at LOCATION, a list (PATH SIDE LINE).
With a nil LINE it is about the whole file.  KEY is the key of its
section.  It is redrawn when VERSION changes, and starts FOLDED or not.
HEADING and BODY are its text, and OPEN says that it needs attention.
BODY can also be a list of strings, which saves joining them.
CODE quotes its lines above BODY, whenever it is not under them.
DATA is what it was made from.  FOLLOWS is the key of a note that it
answers, and goes right after if that is shown."
  key version location heading code body folded open data follows)

(defconst crs-note--indent "    "
  "What is left of a note.  Code starts further right, behind its numbers.")

(defun crs-note-bar (face &optional glyph)
  "Return the prefix for a line of the body of a note: a bar in FACE.
GLYPH replaces the plain bar."
  (crs-text-extend-prefix crs-note--indent (or glyph "│") face))

(defun crs-note-at (position)
  "Return the note at POSITION, or nil."
  (when-let* ((section (crs-section-at position)))
    (and (crs-note-p (crs-section-data section)) (crs-section-data section))))

(defun crs-note-data-at-point (&rest types)
  "Return what the note at point was made from, if it is of one of TYPES."
  (when-let* ((note (crs-note-at (crs-section-point))))
    (and (memq (car (crs-note-key note)) types) (crs-note-data note))))

(defun crs-note-thread-section (id)
  "Return the section of the thread with ID, or nil if it is not shown."
  (or (crs-section-get (list 'thread id)) (crs-section-get (list 'stray-thread id))))

(defun crs-note--off-line-p (note parent)
  "Return non-nil if NOTE is about a line, but goes under its file, PARENT."
  (and (nth 2 (crs-note-location note)) (eq (crs-section-type parent) 'file)))

(defun crs-note--heading (note parent)
  "Return the heading of NOTE inside PARENT, with its line if that is not shown."
  (pcase-let ((`(,_path ,side ,line) (crs-note-location note)))
    (if (crs-note--off-line-p note parent)
        (crs-text-join (crs-note-heading note)
                       (crs-text-detail (format "%s %d, outside the diff shown"
                                                (if (equal side "LEFT") "old line" "line") line)))
      (crs-note-heading note))))

(defun crs-note-insert (note parent)
  "Insert NOTE at point as a section inside PARENT."
  (let* ((start (point))
         (section (crs-section-begin (crs-note-key note) parent (crs-note--heading note parent)
                                     note (crs-note-folded note))))
    (add-text-properties start (point)
                         (list 'line-prefix crs-note--indent
                               'wrap-prefix (concat crs-note--indent "  ")))
    (when (and (crs-note-code note) (not (eq (crs-section-type parent) 'hunk)))
      (crs-section-insert section (crs-note-code note)))
    (dolist (text (ensure-list (crs-note-body note)))
      (crs-section-insert section text))))

(defun crs-note--anchor (location)
  "Return the start of the line that a note at LOCATION goes under, or nil.
For a line that the diff does not show, that is the heading of its file."
  (pcase-let ((`(,path ,side ,line) location))
    (or (and line (crs-diff-position path side line))
        (when-let* ((file (crs-diff-file path)))
          (crs-section-start file)))))

(defun crs-note--followed-section (note)
  "Return the section of the note that NOTE follows, or nil."
  (and (crs-note-follows note) (crs-section-get (crs-note-follows note))))

(defun crs-note--precedes-p (other note)
  "Return non-nil if OTHER stays before NOTE, which is new on its line.
Threads come first, as they do in the daemon's blocks, and an answer
stays with its thread."
  (cond ((crs-note--followed-section other))
        ((crs-note--followed-section note) nil)
        (t (or (eq (car (crs-note-key other)) 'thread)
               (not (eq (car (crs-note-key note)) 'thread))))))

(defun crs-note--after (anchor note)
  "Return the position for NOTE under the line at ANCHOR."
  (if-let* ((answered (crs-note--followed-section note)))
      (goto-char (crs-section-end answered))
    (goto-char anchor)
    (forward-line)
    (when (and (crs-diff-run-at (point)) (eq (char-after) ?\\))
      (forward-line)))
  (while (and (crs-note-at (point)) (crs-note--precedes-p (crs-note-at (point)) note))
    (goto-char (next-single-property-change (point) 'crs-section nil (point-max))))
  (point))

(defun crs-note--add (note)
  "Insert NOTE after any others at its location, if its file is in the diff."
  (when-let* ((anchor (crs-note--anchor (crs-note-location note)))
              (position (save-excursion (crs-note--after anchor note))))
    (let ((parent (if-let* ((answered (crs-note--followed-section note)))
                      (crs-section-parent answered)
                    (crs-section-at anchor))))
      (crs-place-replace position position
                         (lambda ()
                           (crs-diff-split position)
                           (crs-note-insert note parent))))))

(defun crs-note-put (note)
  "Show NOTE, in place of the one with its key if there is one."
  (let* ((section (crs-section-get (crs-note-key note)))
         (old (and section (crs-section-data section))))
    (save-restriction
      (widen)
      (cond
       ((not (and old (equal (crs-note-location old) (crs-note-location note))))
        (crs-note-remove (crs-note-key note))
        (crs-note--add note))
       ((not (equal (crs-note-version old) (crs-note-version note)))
        ;; What is open may be being read: it does not fold by itself.
        (unless (crs-section-folded-p section)
          (setf (crs-note-folded note) nil))
        (crs-place-replace (crs-section-start section) (crs-section-end section)
                           (lambda ()
                             (crs-note-insert note (crs-section-parent section)))))))))

(defun crs-note-remove (key)
  "Remove the note with KEY, if there is one."
  (when-let* ((section (crs-section-get key)))
    (save-restriction
      (widen)
      (crs-place-replace (crs-section-start section) (crs-section-end section)
                         #'ignore))))

(defun crs-note--under-heading (file)
  "Return the notes between the heading of FILE, a section, and its first hunk."
  (save-excursion
    (goto-char (crs-section-start file))
    (forward-line)
    (cl-loop for note = (crs-note-at (point))
             while note
             collect note
             do (goto-char (crs-section-end (crs-section-at (point)))))))

(defun crs-note-move-to-lines (file)
  "Move the notes under the heading of FILE whose lines are now shown to those."
  (dolist (note (crs-note--under-heading file))
    (pcase-let ((`(,path ,side ,line) (crs-note-location note)))
      (when (and line (crs-diff-position path side line))
        (crs-note-remove (crs-note-key note))
        (crs-note--add note)))))

(defun crs-note-retain (shown keys)
  "Remove the notes whose keys are among SHOWN and not among KEYS.  Return KEYS."
  (unless (equal shown keys)
    (let ((wanted (make-hash-table :test #'equal)))
      (dolist (key keys)
        (puthash key t wanted))
      (dolist (key shown)
        (unless (gethash key wanted)
          (crs-note-remove key)))))
  keys)

(defun crs-note-current-p (key version)
  "Return non-nil if the note with KEY is on screen in VERSION."
  (when-let* ((section (crs-section-get key)))
    (equal version (crs-note-version (crs-section-data section)))))

(provide 'crs-note)
;;; crs-note.el ends here

;;; crs-words.el --- Find the words in which two lines differ  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; What both lines start and end with is set aside first, which settles most
;; edits.  The rest is matched word by word, unless it is long: this runs
;; during redisplay.

;;; Code:

(require 'cl-lib)
(require 'seq)

(defconst crs-words--most-comparisons 2500
  "If matching takes more comparisons, all between the ends counts as changed.")

(defun crs-words-changes (old new)
  "Return what differs between the strings OLD and NEW, as (GONE . COME).
Each is a list of spans (FROM . TO).  Return nil if the two have too
little in common to be an edit of one another."
  (let* ((these (crs-words--tokens old))
         (those (crs-words--tokens new))
         (head (crs-words--shared these those))
         (tail (crs-words--shared (reverse (nthcdr head these))
                                  (reverse (nthcdr head those))))
         (changed (crs-words--unmatched (vconcat (butlast (nthcdr head these) tail))
                                        (vconcat (butlast (nthcdr head those) tail)))))
    (when (> (* 4 (- (crs-words--nonblank-length these) (crs-words--nonblank-length (car changed))))
             (min (crs-words--nonblank-length these) (crs-words--nonblank-length those)))
      (cons (crs-words--spans (car changed)) (crs-words--spans (cdr changed))))))

(defun crs-words--tokens (code)
  "Split CODE into words, blanks and other characters, each (TEXT . START)."
  (let ((from 0) tokens)
    (while (string-match "[[:alnum:]_]+\\|[ \t]+\\|." code from)
      (push (cons (match-string 0 code) from) tokens)
      (setq from (match-end 0)))
    (nreverse tokens)))

(defun crs-words--shared (these those)
  "Return how many tokens THESE and THOSE start with alike."
  (cl-loop for this in these for that in those
           while (equal (car this) (car that)) count t))

(defun crs-words--nonblank-length (tokens)
  "Return the number of characters in TOKENS that are not blank."
  (cl-loop for (text . _) in tokens
           unless (memq (aref text 0) '(?\s ?\t)) sum (length text)))

(defun crs-words--table (these those)
  "Return the lengths of the longest common subsequences of THESE and THOSE.
Row I, column J is for what follows their first I and J tokens."
  (let ((table (make-vector (1+ (length these)) (make-vector (1+ (length those)) 0))))
    (cl-loop for i from (1- (length these)) downto 0
             for below = (aref table (1+ i))
             for row = (aset table i (make-vector (length below) 0))
             do (cl-loop for j from (1- (length those)) downto 0
                         do (aset row j (if (equal (car (aref these i)) (car (aref those j)))
                                            (1+ (aref below (1+ j)))
                                          (max (aref below j) (aref row (1+ j)))))))
    table))

(defun crs-words--unmatched (these those)
  "Return the tokens that only THESE and only THOSE have, as two lists in a cons."
  (let ((i 0) (j 0) gone come)
    (when (<= (* (length these) (length those)) crs-words--most-comparisons)
      (let ((table (crs-words--table these those)))
        (while (and (< i (length these)) (< j (length those)))
          (cond ((equal (car (aref these i)) (car (aref those j)))
                 (cl-incf i)
                 (cl-incf j))
                ((>= (aref (aref table (1+ i)) j) (aref (aref table i) (1+ j)))
                 (push (aref these i) gone)
                 (cl-incf i))
                (t (push (aref those j) come)
                   (cl-incf j))))))
    (cons (append (nreverse gone) (seq-drop these i) nil)
          (append (nreverse come) (seq-drop those j) nil))))

(defun crs-words--spans (tokens)
  "Return the spans that TOKENS cover.
One character between two is a chance match, and does not part them."
  (let (spans)
    (pcase-dolist (`(,text . ,start) tokens)
      (if (and spans (<= start (1+ (cdar spans))))
          (setcdr (car spans) (+ start (length text)))
        (push (cons start (+ start (length text))) spans)))
    (nreverse spans)))

(provide 'crs-words)
;;; crs-words.el ends here

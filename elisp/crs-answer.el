;;; crs-answer.el --- The text of a model's answer in a chat  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; While an answer is being written it is shown as it comes, so that each
;; piece can be added to the end of the buffer.  A whole answer is drawn from
;; its parsed form, and the places that the daemon has found in it lead to the
;; code.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-place)
(require 'crs-rich-text)
(require 'crs-section)
(require 'crs-text)

;;;; An answer that is being written

(cl-defstruct (crs-answer (:constructor crs-answer-make) (:copier nil))
  "What has come of an answer: PIECES of text, with LENGTH characters in all.
STEPS are its tool calls, each (OFFSET . WORDS).  Both lists are last first."
  pieces (length 0) steps)

(defun crs-answer-add (answer text offset)
  "Add to ANSWER what it lacks of TEXT, which starts at OFFSET, and return that.
Return nil, and add nothing, if some of the text before OFFSET is missing."
  (let ((known (- (crs-answer-length answer) offset)))
    (when (>= known 0)
      (let ((new (substring text (min known (length text)))))
        (push new (crs-answer-pieces answer))
        (cl-incf (crs-answer-length answer) (length new))
        new))))

(defun crs-answer-add-step (answer words)
  "Add to ANSWER the step that WORDS describe."
  (push (cons (crs-answer-length answer) words) (crs-answer-steps answer)))

(defun crs-answer--lines (text)
  "Return TEXT as whole lines behind a bar, with any white space at its end."
  (let ((bar (crs-markdown-bar)))
    (mapconcat (lambda (row) (crs-markdown-line row bar)) (split-string text "\n") "")))

(defun crs-answer-so-far (answer)
  "Return the text and the steps of ANSWER.  The last line can still grow."
  (let ((text (apply #'concat (reverse (crs-answer-pieces answer))))
        (from 0)
        parts)
    (pcase-dolist (`(,offset . ,words) (reverse (crs-answer-steps answer)))
      (let ((before (substring text from offset)))
        (unless (string-blank-p before)
          (push (crs-markdown-verbatim before (crs-markdown-bar)) parts)))
      (push (crs-markdown-line (crs-text-detail (concat "› " words)) (crs-markdown-bar) "  ")
            parts)
      (setq from offset))
    (apply #'concat (nreverse (cons (crs-answer--lines (substring text from)) parts)))))

(defun crs-answer-append (text)
  "Add TEXT to the last line of this buffer, which `crs-answer-so-far' made."
  (crs-place-editing
    (goto-char (1- (point-max)))
    (let ((section (crs-section-at (point))))
      ;; That line already has its margin and its newline.
      (crs-section-insert section (substring (crs-answer--lines text) 1 -1))
      (when-let* ((fold (crs-section-overlay section)))
        (move-overlay fold (overlay-start fold) (point))))))

;;;; A whole answer

(defun crs-answer--visit (place head)
  "Show the code at PLACE, which an answer at the commit HEAD names."
  (crs-json-let (path line is-in-diff) place
    (crs-buffer-show-place crs-buffer-target
                           (list :path path :side "RIGHT" :line line
                                 :outside_diff (not is-in-diff))
                           head)))

(defun crs-answer--link (text place head)
  "Make each mention of PLACE in TEXT lead to that line of the commit HEAD."
  (let ((regexp (rx (or bos (not (any alnum "_.@+/-")))
                    (group (literal (crs-json-get place :text)))
                    (or eos (not digit))))
        (case-fold-search nil)
        (from 0))
    (while (string-match regexp text from)
      (setq from (match-end 1))
      (add-face-text-property (match-beginning 1) from 'link nil text)
      (put-text-property (match-beginning 1) from
                         'crs-action (list #'crs-answer--visit place head) text))))

(defun crs-answer-render (message rendered key)
  "Return the whole answer MESSAGE, which is RENDERED when parsed, behind a bar.
KEY names it across redraws."
  (crs-json-let (text places head-sha) message
    (crs-rich-text-render rendered (crs-markdown-bar) text key
                          (lambda (lines)
                            (seq-doseq (place places)
                              (crs-answer--link lines place head-sha))))))

(provide 'crs-answer)
;;; crs-answer.el ends here

;;; crs-preface.el --- What stands above a text that is being written  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The code that the text is about, a word of help, or what is wrong.  It is
;; the string of an overlay, so that it can never become part of the text.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-connection)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-text)
(require 'crs-unsent)

(defconst crs-preface--quoted-lines 4
  "How many of the lines that a comment is about are quoted above it.")

(defvar-local crs-preface--overlay nil
  "The overlay that shows the code, or what is wrong, above the text.")
(put 'crs-preface--overlay 'permanent-local t)

(defun crs-preface-show-job (job)
  "Show the help or the code that goes with JOB, as `crs-compose' describes it."
  (unless crs-preface--overlay
    (setq crs-preface--overlay (make-overlay (point-min) (point-min))))
  (crs-json-let (params help) job
    (cond (help (crs-preface--set (crs-buffer-remark ?• help 'crs-detail)))
          ((plist-get job :quote) (crs-preface--quote (plist-get job :quote)))
          ((and (plist-get params :Filename) (not (crs-unsent-question-p job)))
           (crs-preface--check-place job)))))

(defun crs-preface--set (text)
  "Show TEXT, whole lines, above what is being written."
  (overlay-put crs-preface--overlay 'before-string text))

(defun crs-preface-show-error (sentence)
  "Show SENTENCE, which says what is wrong, above the text."
  (crs-preface--set (crs-buffer-remark ?! sentence 'crs-bad)))

(defun crs-preface--quote (code)
  "Show the first lines of CODE above the text."
  (let* ((lines (split-string (string-remove-suffix "\n" code) "\n"))
         (more (- (length lines) crs-preface--quoted-lines)))
    (crs-preface--set
     (mapconcat (lambda (line) (concat (crs-text-detail (concat "┆ " line)) "\n"))
                (append (seq-take lines crs-preface--quoted-lines)
                        (and (> more 0) (list (format "… and %d more" more))))
                ""))))

(defun crs-preface--check-place (job)
  "Ask whether GitHub would take a comment at the place of JOB.
A refusal leaves the buffer open: keys that were meant for it must not
land in the review."
  (let ((buffer (current-buffer))
        (suggestion (plist-get job :code-of))
        (advice (plist-get job :if-refused)))
    (crs-connection-request
     'CheckComment `(:Suggestion ,(crs-json-boolean suggestion)
                                 ,@(plist-get job :params))
     (lambda (result)
       (crs-json-let (code) result
         (when (and (not suggestion) (> (length code) 0))
           (crs-buffer-call buffer #'crs-preface--quote code))))
     (lambda (sentence kind)
       (crs-buffer-call buffer #'crs-preface-show-error
                        (if (and advice (equal kind "usage"))
                            (concat sentence "\n" advice)
                          sentence))))))

(provide 'crs-preface)
;;; crs-preface.el ends here

;;; crs-answer-draft.el --- Make a model's answer part of your review  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; An answer about a file or a thread becomes a draft there, and any other is
;; added to the summary.  Adopting the same answer again only opens that text.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-anchor)
(require 'crs-buffer)
(require 'crs-compose)
(require 'crs-draft)
(require 'crs-json)
(require 'crs-unsent)

(defun crs-answer-draft-adopt (chat text)
  "Make TEXT, an answer in CHAT, a draft or part of the summary, and edit that."
  (let ((has-place (crs-json-get (crs-json-get chat :about) :path)))
    ;; Saving that text later would drop the answer again.
    (when (and (not has-place) (crs-unsent-text (list :target crs-buffer-target :key 'summary)))
      (user-error "Your summary is half typed: save or cancel that first"))
    (crs-buffer-ask 'GetDrafts (crs-draft-review-params)
                    (lambda (state)
                      (crs-json-let (drafts feedback) state
                        (if has-place
                            (crs-answer-draft--add-comment chat text drafts)
                          (crs-answer-draft--add-to-summary text (or feedback ""))))))))

(defun crs-answer-draft--add-comment (chat text drafts)
  "Make TEXT a draft at the place of CHAT unless DRAFTS has it, and edit that."
  (crs-json-let (about diff-id) chat
    (if-let* ((draft (seq-find (lambda (draft) (equal (crs-json-get draft :body) text)) drafts)))
        (crs-compose-draft draft)
      (crs-buffer-ask
       'AddComment (apply #'crs-buffer-params :Body text :DiffID diff-id
                          (if-let* ((comment (crs-json-get about :comment_id)))
                              (list :ReplyToID comment)
                            (crs-anchor-fields about)))
       (lambda (draft)
         (crs-draft-announce crs-buffer-target diff-id (crs-json-get draft :id) draft)
         (crs-compose-draft draft)
         (message "Adopted as a draft; it is sent when you submit the review"))))))

(defun crs-answer-draft--add-to-summary (text summary)
  "Add TEXT to the end of SUMMARY unless that has it, and edit the result."
  (crs-buffer-ask
   'SetFeedback (crs-buffer-params :OldBody summary
                                   :Body (cond ((string-blank-p summary) text)
                                               ((string-search text summary) summary)
                                               (t (concat summary "\n\n" text))))
   (lambda (result)
     (crs-json-let (feedback rendered-feedback) result
       (crs-draft-announce-summary crs-buffer-target feedback rendered-feedback)
       (when (crs-buffer-selected-p)
         (crs-compose-summary feedback))
       (message "Added to the summary of your review")))))

(provide 'crs-answer-draft)
;;; crs-answer-draft.el ends here

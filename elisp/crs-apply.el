;;; crs-apply.el --- Apply a suggestion or a fix to your own files  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; This finds what is to be applied, and asks the daemon what that changes in
;; the user's checkout.  crs-edit.el makes the changes, in buffers, so that
;; they can be undone.  Nothing is committed, and no thread is resolved.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-chat)
(require 'crs-checkout)
(require 'crs-finding)
(require 'crs-json)
(require 'crs-section)
(require 'crs-text)
(require 'crs-thread)

;; It loads pulse and all that that needs, which a review can do without.
(declare-function crs-edit-apply "crs-edit")
(declare-function crs-edit-unsaved-texts "crs-edit")

;;;; What can be applied

(defun crs-apply--suggestion-blocks (blocks)
  "Return the suggestions among BLOCKS of parsed markdown, however deep, in order."
  (seq-mapcat (lambda (block)
                (if (equal (crs-json-get block :type) "suggestion")
                    (list block)
                  (crs-apply--suggestion-blocks (or (crs-json-get block :blocks)
                                                    (crs-json-get block :items)))))
              blocks))

(defun crs-apply--summary (block)
  "Return the start of what the suggestion BLOCK adds."
  (let ((added (seq-filter (lambda (line) (string-prefix-p "+" line))
                           (crs-json-get block :lines))))
    (if added
        (crs-text-excerpt (mapconcat (lambda (line) (substring line 1)) added " "))
      "remove the lines")))

(defun crs-apply--of-comment (comment)
  "Return the suggestions of COMMENT, each as (LABEL . PARAMS)."
  (crs-json-let (id author rendered) comment
    (seq-map-indexed (lambda (block index)
                       (list (crs-text-line (format "%s: %s" author (crs-apply--summary block)))
                             :ID id :Index index))
                     (crs-apply--suggestion-blocks rendered))))

(defun crs-apply--of-thread (thread)
  "Return the suggestions in THREAD, each as (LABEL . PARAMS)."
  (seq-mapcat #'crs-apply--of-comment (crs-json-get thread :comments)))

(defun crs-apply--of-finding (finding)
  "Return a list of the fix of FINDING as (LABEL . PARAMS), if that is code."
  (crs-json-let (fingerprint title fix) finding
    (when (or (crs-json-get fix :replacement) (crs-json-get fix :diff))
      (list (list title :Fingerprint fingerprint)))))

(defun crs-apply--at-point ()
  "Return what can be applied at point, each as (LABEL . PARAMS)."
  (if-let* ((thread (crs-thread-at-point)))
      (or (crs-apply--of-comment (crs-thread-comment-at (crs-section-point)))
          (crs-apply--of-thread thread))
    (crs-apply--of-finding (crs-finding-at-point))))

(defun crs-apply--choose (suggestions)
  "Return the PARAMS of the only one of SUGGESTIONS, or of one that the user picks."
  (if (length= suggestions 1)
      (cdar suggestions)
    (let ((choices (cl-loop for (label . params) in suggestions
                            for number from 1
                            collect (cons (format "%d %s" number label) params))))
      (or (cdr (assoc (completing-read "Apply the suggestion: " choices nil t) choices))
          (user-error "No suggestion was chosen")))))

;;;; Applying

(defun crs-apply--preview (target params checkout)
  "Make the edits that PARAMS, on TARGET, come to in CHECKOUT."
  (require 'crs-edit)
  (let ((texts (crs-edit-unsaved-texts checkout)))
    (crs-buffer-ask 'PreviewSuggestion (apply #'crs-checkout-params target :Texts texts params)
                    (lambda (preview)
                      (if-let* ((edits (crs-json-list preview :edits)))
                          (crs-buffer-later #'crs-edit-apply edits texts)
                        (message "That suggestion changes nothing"))))))

(defun crs-apply--one-of (target suggestions)
  "Apply one of SUGGESTIONS, which were made on TARGET."
  (crs-checkout-obtain target (apply-partially #'crs-apply--preview
                                               target (crs-apply--choose suggestions))))

(defun crs-apply-thread (target thread)
  "Apply the suggestion in THREAD of TARGET.  Ask which, if there are several."
  (crs-apply--one-of target (or (crs-apply--of-thread thread)
                                (user-error "This thread suggests no change"))))

(defun crs-apply-suggestion ()
  "Apply the suggestion or the finding's fix at point to your own file.
The change is made in the file's buffer, where one \\[undo] takes it back.  It is
saved unless that buffer has other unsaved changes, and is never committed.
If the branch is not checked out, offer to check it out first."
  (interactive nil crs-review-mode crs-report-mode)
  (crs-apply--one-of
   crs-buffer-target
   (cond ((crs-apply--at-point))
         ((crs-thread-at-point) (user-error "This thread suggests no change"))
         ((crs-finding-at-point) (user-error "This finding has no fix in code"))
         (t (user-error "No suggestion or finding here")))))

(defun crs-apply-or-choose-chat ()
  "Apply the suggestion or the fix at point.  Where there is none, open a chat.
See `crs-apply-suggestion' and `crs-chat-choose'."
  (interactive nil crs-review-mode crs-report-mode)
  (if (crs-apply--at-point) (crs-apply-suggestion) (crs-chat-choose)))

(provide 'crs-apply)
;;; crs-apply.el ends here

;;; crs-draft.el --- Drafts, and the user's other unsent work  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A buffer keeps the user's unsent work in `crs-draft-state': drafts, the
;; summary, items of the outbox and a review begun in the browser.  This file
;; reads that from the daemon's replies, and makes notes of it.
;;
;; A reply to the user's own change names just that change.  It is passed to
;; the buffers on that target as a function that each applies to a copy of its
;; own state.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-diff)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-note)
(require 'crs-rich-text)
(require 'crs-section)
(require 'crs-text)

(cl-defstruct (crs-draft-state (:constructor crs-draft-state--make)
                               (:copier crs-draft-state--copy))
  "The user's unsent work on a pull request.
Buffers can share such a value, so only a copy of it may be changed."
  (drafts nil :documentation "The list of drafts.")
  (summary nil :documentation "The summary of the review, a string or nil.")
  (rendered-summary nil :documentation "The parsed summary.")
  (outbox nil :documentation "The list of this pull request's items in the outbox.")
  (browser-review nil :documentation "The review begun in the browser, or nil.")
  (rendered-browser-texts nil :documentation "Its parsed texts, a plist by id."))

(defvar-local crs-draft-state (crs-draft-state--make)
  "The user's unsent work on the pull request of this buffer.")

(defvar-local crs-draft-diff-id nil
  "The diff on screen, which the lines in `crs-draft-state' belong to.")

(defvar-local crs-draft--shown nil
  "The keys of the notes that `crs-draft-sync' has put in the diff.")

;;;; The state

(defun crs-draft-set-state (reply)
  "Make the unsent work in REPLY that of this buffer.
REPLY is the answer to `OpenPR', `GetDrafts' or `PreviewReview'."
  (setq crs-draft-state
        (crs-draft-state--make :drafts (crs-json-list reply :drafts)
                               :summary (crs-json-get reply :feedback)
                               :rendered-summary (crs-json-get reply :rendered_feedback)
                               :outbox (crs-json-list reply :outbox)
                               :browser-review (crs-json-get reply :pending_review)
                               :rendered-browser-texts (crs-json-get reply :rendered_pending))))

(defun crs-draft-state-without-lines ()
  "Return the state of this buffer for one that counts lines in another diff."
  (let ((state (crs-draft-state--copy crs-draft-state)))
    (setf (crs-draft-state-drafts state)
          (mapcar (lambda (draft) `(:line nil :elsewhere t ,@draft)) (crs-draft-all)))
    state))

(defun crs-draft-all ()
  "Return the drafts of this buffer."
  (crs-draft-state-drafts crs-draft-state))

(defun crs-draft-summary ()
  "Return the summary of the user's review, a string or nil."
  (crs-draft-state-summary crs-draft-state))

(defun crs-draft-outbox ()
  "Return the items in the outbox that are for this buffer's pull request."
  (crs-draft-state-outbox crs-draft-state))

(defun crs-draft-browser-review ()
  "Return the review that the user has begun in the browser, or nil."
  (crs-draft-state-browser-review crs-draft-state))

(defun crs-draft-orphans ()
  "Return the drafts of this buffer that have lost their place."
  (seq-filter (lambda (draft) (crs-json-get draft :orphaned)) (crs-draft-all)))

(defun crs-draft-browser-comments ()
  "Return the comments of the review that was begun in the browser."
  (crs-json-list (crs-draft-browser-review) :comments))

(defun crs-draft-at-point ()
  "Return the draft at point, or nil."
  (crs-note-data-at-point 'draft 'listed-draft))

(defun crs-draft-params (&rest params)
  "Return PARAMS with those that name the target and the diff on screen."
  (unless crs-draft-diff-id
    (user-error "The pull request has not been loaded"))
  (apply #'crs-buffer-params :DiffID crs-draft-diff-id params))

(defun crs-draft-review-params (&rest params)
  "Return PARAMS with the target, and with the diff that its review shows, if any.
This is for a buffer that need not be that review."
  (let* ((review (crs-buffer-find 'crs-review-mode crs-buffer-target))
         (diff-id (and review (buffer-local-value 'crs-draft-diff-id review))))
    (apply #'crs-buffer-params (append (and diff-id (list :DiffID diff-id)) params))))

(defun crs-draft--broadcast-change (target diff-id change)
  "Have each buffer on TARGET change a copy of its state by calling CHANGE on it.
DIFF-ID is the diff whose lines it brings in, if it brings any."
  (crs-buffer-broadcast 'reviewer (list :target target :diff_id diff-id :change change)))

(defun crs-draft-announce (target diff-id id draft)
  "Tell the buffers on TARGET, with lines of DIFF-ID, that ID is now DRAFT.
A nil DRAFT has been deleted."
  (crs-draft--broadcast-change
   target diff-id
   (lambda (state)
     (let* ((drafts (crs-draft-state-drafts state))
            (old (seq-find (lambda (old) (equal (crs-json-get old :id) id)) drafts)))
       (setf (crs-draft-state-drafts state)
             (remq nil (if old
                           (cl-substitute draft old drafts)
                         (append drafts (list draft)))))))))

(defun crs-draft-announce-summary (target summary &optional rendered)
  "Tell the buffers on TARGET of its new SUMMARY, which is RENDERED when parsed."
  (crs-draft--broadcast-change target nil
                               (lambda (state)
                                 (setf (crs-draft-state-summary state) summary
                                       (crs-draft-state-rendered-summary state) rendered))))

(defun crs-draft-take-change (params)
  "Apply the change in PARAMS to `crs-draft-state', and return t.
Return nil, and change nothing, if it is about another diff than the one shown."
  (crs-json-let (diff-id change) params
    (when (member diff-id (list nil crs-draft-diff-id))
      (setq crs-draft-state (crs-draft-state--copy crs-draft-state))
      (funcall change crs-draft-state)
      t)))

;;;; Text

(defun crs-draft-summary-lines ()
  "Return the summary of the user's review, as lines behind a bar."
  (crs-rich-text-render (crs-draft-state-rendered-summary crs-draft-state)
                        (crs-markdown-bar 'crs-draft) (crs-draft-summary) '(summary)))

(defun crs-draft-lines (draft bar)
  "Return the text of DRAFT as lines behind BAR.
DRAFT can also be the review that was begun in the browser, or a comment of it."
  (crs-json-let (id body rendered) draft
    (crs-rich-text-render
     (or rendered
         (plist-get (crs-draft-state-rendered-browser-texts crs-draft-state)
                    (intern (format ":%s" id))))
     bar body (list 'draft id))))

(defun crs-draft--line-range (place)
  "Return the line or the range of lines of PLACE."
  (crs-json-let (line side start-line start-side since) place
    (cl-flet ((name (line side)
                    (cond ((not (equal side "LEFT")) (number-to-string line))
                          ;; See `crs-diff-since'.
                          (since "removed line")
                          (t (format "old %d" line)))))
      (concat (and start-line (concat (name start-line (or start-side side)) "–"))
              (name line side)))))

(defun crs-draft-where (place)
  "Return the file and the lines of PLACE, which has the fields of a draft."
  (crs-json-let (path line original-line elsewhere) place
    (cond (line (concat path ":" (crs-draft--line-range place)))
          (elsewhere path)
          (original-line (format "%s, was line %d" path original-line))
          (t path))))

(defun crs-draft--reply-remark (draft)
  "Return the words that say whom DRAFT replies to, or nil if it is no reply."
  (crs-json-let (thread-id in-reply-to is-reply) draft
    (when (or in-reply-to is-reply)
      (if-let* ((section (crs-note-thread-section thread-id))
                (thread (crs-note-data (crs-section-data section))))
          (concat " reply to " (crs-json-get (aref (crs-json-get thread :comments) 0)
                                             :author))
        " reply"))))

(defun crs-draft--scope (draft)
  "Return the words that say what DRAFT is about, or nil for a single line."
  (crs-json-let (line start-line in-reply-to is-reply) draft
    (cond ((or in-reply-to is-reply) nil)
          ((not line) "whole file")
          (start-line (concat "lines " (crs-draft--line-range draft))))))

(defun crs-draft--note (draft type title listed)
  "Return a note of TYPE with TITLE for DRAFT.
If it is LISTED, outside the diff, it names its place."
  (crs-json-let (id path side line code thread-id queued orphaned) draft
    (let ((face (if orphaned 'crs-bad 'crs-draft)))
      (crs-note-make
       :key (list type id) :version draft :location (list path side line) :data draft
       :follows (and thread-id (list 'thread thread-id))
       :heading (crs-text-join
                 (crs-text-line (concat title (crs-draft--reply-remark draft)) face)
                 (if listed
                     (crs-text-line (crs-draft-where draft))
                   (crs-text-detail (crs-draft--scope draft)))
                 (and orphaned (crs-text-face "orphaned" 'crs-bad))
                 (and queued (crs-text-face "queued in the outbox" 'crs-attention)))
       :code (and code (crs-markdown-diff (split-string code "\n" t) (crs-note-bar face "┆")))
       :body (crs-draft-lines draft (crs-note-bar face))))))

(defun crs-draft-insert (draft parent)
  "Insert DRAFT inside PARENT, with its place and its code."
  (crs-note-insert (crs-draft--note draft 'listed-draft "Draft" t) parent))

(defun crs-draft-insert-browser-comment (comment parent)
  "Insert COMMENT, which was begun in the browser, inside PARENT."
  (crs-note-insert (crs-draft--note comment 'listed-browser "Browser draft" t) parent))

;;;; Drafts in the diff

(defun crs-draft-in-diff-p (draft)
  "Return non-nil if DRAFT has a place in the diff on screen."
  (and (not (crs-json-get draft :orphaned))
       (not (crs-json-get draft :elsewhere))
       (crs-diff-file (crs-json-get draft :path))))

(defun crs-draft--show (drafts type title)
  "Show DRAFTS as notes of TYPE with TITLE, and return their keys."
  (mapcar (lambda (draft)
            (let ((key (list type (crs-json-get draft :id))))
              (unless (crs-note-current-p key draft)
                (crs-note-put (crs-draft--note draft type title nil)))
              key))
          (seq-filter #'crs-draft-in-diff-p drafts)))

(defun crs-draft-sync ()
  "Make the drafts in the diff those of the state, touching no other text."
  (let ((keys (append
               (crs-draft--show (seq-filter (lambda (comment) (crs-json-get comment :line))
                                            (crs-draft-browser-comments))
                                'browser "Browser draft")
               (crs-draft--show (crs-draft-all) 'draft "Draft"))))
    (cl-callf crs-note-retain crs-draft--shown keys)))

(provide 'crs-draft)
;;; crs-draft.el ends here

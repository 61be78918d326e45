;;; crs-pending.el --- What a review shows of your unsent work  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Drafts are under their lines.  All else that has not been sent is in one
;; section near the top: the outbox, drafts without a place in the diff, the
;; summary, a review begun in the browser, and half-typed text.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-draft)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-markdown)
(require 'crs-menu)
(require 'crs-outbox)
(require 'crs-section)
(require 'crs-text)
(require 'crs-unsent)

(declare-function crs-comment "crs-comment")
(declare-function crs-comment-delete "crs-comment")
(declare-function crs-comment-move "crs-comment")

(defvar-local crs-pending--leftovers nil
  "The half-typed texts on this buffer's target, each (JOB . TEXT).")

(defun crs-pending-read-leftovers ()
  "Read the half-typed texts on this target.  Return non-nil if they changed."
  (let ((old crs-pending--leftovers))
    (setq crs-pending--leftovers (crs-unsent-leftovers crs-buffer-target))
    (not (equal old crs-pending--leftovers))))

(defun crs-pending-contents ()
  "Return what the section \"Not sent yet\" is to show, as a plist.
It leaves out the drafts in the diff, so that a new one redraws nothing."
  (list :outbox (crs-draft-outbox)
        :drafts (if (crs-load-incomplete-p)
                    (crs-draft-orphans)
                  (seq-remove #'crs-draft-in-diff-p (crs-draft-all)))
        :summary (let ((summary (crs-draft-summary)))
                   (and (> (length summary) 0) summary))
        :browser (crs-draft-browser-review)
        :leftovers crs-pending--leftovers))

(defun crs-pending-insert (outline)
  "Insert the unsent work in OUTLINE, if there is any."
  (crs-json-let (outbox drafts summary browser leftovers) (plist-get outline :pending)
    (when (or outbox drafts summary browser leftovers)
      (let ((parent (crs-section-begin-titled 'pending "Not sent yet")))
        (dolist (item outbox)
          (crs-outbox-insert item parent))
        (crs-pending--insert-drafts (seq-remove #'crs-pending--elsewhere-p drafts) parent)
        (crs-pending--insert-elsewhere (seq-filter #'crs-pending--elsewhere-p drafts) parent)
        (when summary
          (crs-pending--insert-text '(summary) parent "Summary" nil (crs-draft-summary-lines)))
        (when browser
          (crs-pending-insert-browser-review browser parent))
        (dolist (leftover leftovers)
          (crs-pending--insert-leftover leftover parent))))))

(defun crs-pending--elsewhere-p (draft)
  "Return non-nil if DRAFT is on code that this commit or these versions lack."
  (crs-json-get draft :elsewhere))

(defun crs-pending--insert-elsewhere (drafts parent)
  "Insert DRAFTS, whose code is not in this view, as one fold inside PARENT."
  (when drafts
    (let* ((start (point))
           (section (crs-section-begin
                     '(drafts-elsewhere) parent
                     (crs-text-face (concat (crs-text-count (length drafts) "draft")
                                            " on code outside this view")
                                    'crs-draft)
                     nil t)))
      (crs-section-indent-heading start)
      (dolist (draft drafts)
        (crs-draft-insert draft section)))))

(defun crs-pending--insert-drafts (drafts parent)
  "Insert DRAFTS inside PARENT, and say what to do about orphans."
  (when (seq-some (lambda (draft) (crs-json-get draft :orphaned)) drafts)
    (crs-section-insert
     parent (crs-markdown-line
             (crs-text-detail
              (format (if (crs-buffer-local-p)
                          "An orphan goes to the agent with its old code: %s, %s."
                        "An orphan has lost its place: %s, %s.")
                      (crs-menu-hint 'crs-comment-move "on a line puts it there")
                      (crs-menu-hint 'crs-comment-delete "deletes it")))
             " ")))
  (dolist (draft drafts)
    (crs-draft-insert draft parent)))

(defun crs-pending--insert-text (key parent title remark lines &optional data)
  "Insert a section with KEY inside PARENT, and return it.
TITLE and REMARK are its heading, LINES its body, and DATA its data."
  (let* ((start (point))
         (section (crs-section-begin key parent
                                     (crs-text-join (crs-text-line title 'crs-draft)
                                                    (crs-text-detail remark))
                                     data)))
    (crs-section-indent-heading start)
    (crs-section-insert section lines)
    section))

(defun crs-pending-insert-browser-review (review parent)
  "Insert REVIEW, which was begun in the browser, inside PARENT."
  (let ((section (crs-pending--insert-text
                  '(browser-review) parent "Pending review from the browser"
                  "goes with yours" (crs-draft-lines review (crs-markdown-bar 'crs-draft)))))
    (dolist (comment (crs-json-list review :comments))
      (crs-draft-insert-browser-comment comment section))))

(defun crs-pending--insert-leftover (leftover parent)
  "Insert LEFTOVER, which is (JOB . TEXT), inside PARENT."
  (pcase-let ((`(,job . ,text) leftover))
    (crs-pending--insert-text
     (list 'leftover (plist-get job :key)) parent
     (concat "Half typed: " (plist-get job :title))
     (crs-menu-hint 'crs-comment "resumes")
     (crs-markdown-verbatim text (crs-markdown-bar 'crs-draft))
     leftover)))

(defun crs-pending-leftover-at-point ()
  "Return the half-typed text at point as (JOB . TEXT), or nil."
  (when-let* ((section (crs-section-enclosing 'leftover)))
    (crs-section-data section)))

(defun crs-pending-header ()
  "Return the strings that a header line has about unsent work."
  (let* ((outbox (crs-draft-outbox))
         (stopped (seq-count #'crs-outbox-stopped-p outbox))
         (orphans (length (crs-draft-orphans)))
         (drafts (seq-count (lambda (draft) (not (crs-json-get draft :queued)))
                            (crs-draft-all))))
    (list (and (> stopped 0) (crs-text-banner (format "%d not sent" stopped)))
          (and (> orphans 0) (crs-text-banner (format "%d orphaned" orphans)))
          (and (> (length outbox) stopped)
               (crs-text-face (format "%d in the outbox" (- (length outbox) stopped))
                              'crs-attention))
          (and (> drafts 0) (crs-text-face (crs-text-count drafts "draft") 'crs-draft)))))

(provide 'crs-pending)
;;; crs-pending.el ends here

;;; crs-conflict.el --- An edit of a text that was changed elsewhere  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; An edit of a description, a comment or the summary names the text that it
;; began from, as the parameter OldBody, and keeps that with the half-typed
;; text.  So however late it is sent, it replaces nothing that the user has not
;; been shown.

;;; Code:

(require 'diff)
(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-json)
(require 'crs-text)
(require 'crs-unsent)

(defconst crs-conflict--buffer "*crs: changed elsewhere*"
  "The name of the buffer that shows how a text changed while it was edited.")

(defun crs-conflict-base (job)
  "Return the text that JOB is to replace, or nil if it names none."
  (plist-get (plist-get job :params) :OldBody))

(defun crs-conflict-with-base (job base)
  "Return JOB as one that replaces the text BASE."
  (crs-json-with job :params (crs-json-with (plist-get job :params) :OldBody base)))

(defun crs-conflict-resume (job)
  "Return JOB with the base of the half-typed text that it has, if it has one."
  (if-let* (((crs-conflict-base job))
            (base (crs-conflict-base (crs-unsent-kept-job job))))
      (crs-conflict-with-base job base)
    job))

(defun crs-conflict-look-for (job on-shown)
  "Read the text that JOB is to replace, and show it if it has changed.
Then call ON-SHOWN with that text, in this buffer."
  (let* ((target (list :Target (plist-get job :target)))
         (compare (lambda (outline)
                    (crs-buffer-later #'crs-conflict--compare job outline on-shown)))
         (read (lambda (&optional _result) (crs-buffer-ask 'GetPROutline target compare))))
    (if (plist-get job :public)
        (crs-buffer-ask 'RefreshPR target read)
      (funcall read))))

(defun crs-conflict-close ()
  "Close the buffer that shows a change, if there is one."
  (crs-buffer-call (get-buffer crs-conflict--buffer) #'crs-buffer-close))

(defun crs-conflict--compare (job outline on-shown)
  "If OUTLINE has another text than the base of JOB, show it and call ON-SHOWN."
  (let ((old (crs-conflict-base job))
        (new (if (eq (plist-get job :method) 'SetFeedback)
                 (crs-json-get outline :feedback)
               (crs-json-get (crs-conflict--subject job outline) :body))))
    (when (and new (not (equal old new)))
      (crs-conflict--show-change old new)
      (funcall on-shown new))))

(defun crs-conflict--subject (job outline)
  "Return the comment, the draft or the metadata in OUTLINE that JOB edits."
  (crs-json-let (metadata drafts conversation threads stray-threads) outline
    (if-let* ((id (plist-get (plist-get job :params) :ID)))
        (seq-find (lambda (comment) (equal (crs-json-get comment :id) id))
                  (append drafts conversation
                          (seq-mapcat (lambda (thread) (crs-json-get thread :comments))
                                      (vconcat threads stray-threads))))
      metadata)))

(defun crs-conflict--show-change (old new)
  "Show in another window how the text went from OLD to NEW."
  (let ((before (crs-conflict--text-buffer old))
        (after (crs-conflict--text-buffer new)))
    (with-current-buffer (get-buffer-create crs-conflict--buffer)
      (setq default-directory temporary-file-directory)
      (unwind-protect
          (diff-no-select before after "-u" 'no-async (current-buffer))
        (mapc #'kill-buffer (list before after)))
      (crs-conflict--keep-only-hunks)
      (display-buffer (current-buffer) '(nil (inhibit-same-window . t))))))

(defun crs-conflict--text-buffer (text)
  "Return a new, hidden buffer with the lines of TEXT."
  (with-current-buffer (generate-new-buffer " *crs text*")
    (insert (crs-text-trim-end (string-replace "\r\n" "\n" text)) "\n")
    (current-buffer)))

(defun crs-conflict--keep-only-hunks ()
  "Delete from this diff its command and the names of its temporary files."
  (goto-char (point-min))
  (when (re-search-forward "^@@" nil t)
    (with-silent-modifications
      (delete-region (point-min) (match-beginning 0))
      (flush-lines "^Diff finished"))
    (goto-char (point-min))))

(provide 'crs-conflict)
;;; crs-conflict.el ends here

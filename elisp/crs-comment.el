;;; crs-comment.el --- Write, change and answer comments  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Each key does what suits the thing at point.  Only the conversation, a
;; posted comment, a reaction and resolving reach GitHub from here; all else
;; is a draft until the review is submitted.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-anchor)
(require 'crs-buffer)
(require 'crs-compose)
(require 'crs-draft)
(require 'crs-evil)
(require 'crs-finding)
(require 'crs-json)
(require 'crs-note)
(require 'crs-outbox)
(require 'crs-pending)
(require 'crs-quote)
(require 'crs-round-thread)
(require 'crs-section)
(require 'crs-text)
(require 'crs-thread)
(require 'crs-unsent)
(require 'crs-write)

;;;; Writing

(defun crs-comment--compose (key title method params &rest job)
  "Compose the text with KEY and TITLE for METHOD with PARAMS.
JOB has the other properties that `crs-compose' takes."
  (crs-evil-deselect)
  (apply #'crs-compose :target crs-buffer-target :key key :title title
         :method method :params params job))

(defun crs-comment--on-place (kind place lines &rest job)
  "Compose a KIND of draft on PLACE, which has LINES of the diff.
JOB has further properties for `crs-compose'."
  (let ((params (crs-anchor-params place))
        (key (list kind place (mapcar #'crs-anchor-line-code lines))))
    (apply #'crs-comment--compose
           (if lines (crs-comment--key-in-diff key (plist-get params :DiffID)) key)
           (format "%s on %s" kind (crs-draft-where place))
           'AddComment params job)))

(defun crs-comment--key-in-diff (key diff-id)
  "Return KEY, or a key for DIFF-ID alone if a text of another diff has KEY.
After a push, the same code on the same line may be in another function."
  (let* ((own-key (append key (list diff-id)))
         (begun (lambda (key) (crs-unsent-kept-job (list :target crs-buffer-target :key key))))
         (other (funcall begun key)))
    (if (or (funcall begun own-key)
            (and other (not (equal (plist-get (plist-get other :params) :DiffID) diff-id))))
        own-key
      key)))

(defun crs-comment--addressee (comments)
  "Return who a reply to COMMENTS answers: the last other person who wrote one."
  (crs-json-get (or (seq-find (lambda (comment) (not (crs-json-get comment :mine)))
                              (reverse comments))
                    (aref comments 0))
                :author))

(defun crs-comment-reply (thread)
  "Compose a reply to THREAD."
  (crs-json-let (id line comments) thread
    (let ((first (aref comments 0))
          (place (crs-json-with thread :line (or line (crs-round-thread-line thread)))))
      (crs-comment--compose (list 'reply id)
                            (format "Reply to %s on %s" (crs-comment--addressee comments)
                                    (crs-draft-where place))
                            'AddComment
                            (crs-draft-params :ReplyToID (crs-json-get first :id))))))

(defun crs-comment--add-to-conversation ()
  "Compose a comment for the conversation."
  (crs-comment--compose 'conversation "Comment in the conversation"
                        'PostComment (crs-buffer-params) :public t))

(defun crs-comment ()
  "Comment on the line, the region or the file at point.
On a thread, reply.  On a draft, edit it.  Above the diff, add to the
conversation, which is the one case that is sent at once.  On local work,
write the summary there instead."
  (interactive nil crs-review-mode)
  (let ((lines (crs-anchor-lines))
        (file (crs-anchor-file-at-point)))
    (cond
     (lines (crs-comment--on-place "Comment" (crs-anchor-of-lines lines) lines
                                   :if-refused crs-quote-offer))
     (file (crs-comment--on-place "Comment" file nil))
     ((crs-thread-at-point) (crs-comment-reply (crs-thread-at-point)))
     ((or (crs-draft-at-point) (crs-pending-leftover-at-point)
          (crs-section-enclosing 'summary))
      (crs-comment-edit))
     ((crs-note-data-at-point 'annotation)
      (crs-comment--on-place "Comment" (crs-comment--annotation-place) nil
                             :if-refused crs-quote-offer))
     ((seq-some #'crs-section-enclosing '(header description discussion))
      (if (crs-buffer-local-p) (crs-comment-summary) (crs-comment--add-to-conversation)))
     (t (user-error "Comment on a line, a file's heading, a thread or the discussion")))))

(defun crs-comment-suggest ()
  "Edit the line at point, or those in the region, as a suggested change."
  (interactive nil crs-review-mode)
  (let* ((selected (or (crs-anchor-lines) (user-error "No line of the diff here")))
         (lines (or (seq-filter #'crs-anchor-line-new selected)
                    (user-error "Deleted lines take no suggestion")))
         (place (crs-anchor-of-lines lines)))
    ;; The suggestion would also replace the lines that are not shown.
    (unless (= (length lines)
               (- (plist-get place :line) (crs-anchor-line-new (car lines)) -1))
      (user-error "A suggestion must stay within one hunk"))
    (crs-comment--on-place
     "Suggestion" place lines :code-of (plist-get place :path) :if-refused crs-quote-offer
     :initial (mapconcat (lambda (line)
                           (concat (string-remove-suffix "\r" (crs-anchor-line-code line))
                                   "\n"))
                         lines ""))))

(defun crs-comment-summary ()
  "Write the summary of your review."
  (interactive nil crs-review-mode crs-preview-mode)
  (unless crs-draft-diff-id
    (user-error "The pull request has not been loaded"))
  (crs-evil-deselect)
  (crs-compose-summary (crs-draft-summary)))

;;;; Drafts without typing

(defun crs-comment--change-draft (method params done)
  "Ask for METHOD with PARAMS, show the draft that results, and say DONE."
  (crs-buffer-ask method params
                  (lambda (draft)
                    (crs-draft-announce crs-buffer-target (plist-get params :DiffID)
                                        (crs-json-get draft :id) draft)
                    (message "%s" done))))

(defun crs-comment--annotation-place ()
  "Return the place of the annotation at point."
  (crs-anchor-of-location (crs-note-location (crs-note-at (crs-section-point)))))

(defun crs-comment-adopt ()
  "Make the annotation or the finding at point a draft of your own."
  (interactive nil crs-review-mode)
  (if (crs-finding-at-point) (crs-finding-adopt) (crs-comment--adopt-annotation)))

(defun crs-comment--adopt-annotation ()
  "Make a draft of the text of the annotation at point."
  (let ((body (crs-json-get (or (crs-note-data-at-point 'annotation)
                                (user-error "No annotation here"))
                            :content))
        (place (crs-comment--annotation-place)))
    (when (seq-some (lambda (draft)
                      (and (equal (crs-json-get draft :body) body)
                           (equal (crs-draft-where draft) (crs-draft-where place))))
                    (crs-draft-all))
      (user-error "That is a draft already"))
    (crs-comment--change-draft 'AddComment `(:Body ,body ,@(crs-anchor-params place))
                               "Adopted as a draft")))

(defun crs-comment--choose-draft ()
  "Return the draft to move: the only orphan, or one that the user picks."
  (let* ((orphans (crs-draft-orphans))
         (choices (cl-loop for draft in (or orphans (crs-draft-all))
                           for number from 1
                           collect (cons (format "%d %s · %s" number (crs-draft-where draft)
                                                 (crs-text-excerpt (crs-json-get draft :body)))
                                         draft))))
    (cond ((not choices) (user-error "There is no draft to move"))
          ((length= orphans 1) (car orphans))
          ((cdr (assoc (completing-read "Move here: " choices nil t) choices)))
          (t (user-error "No draft was chosen")))))

(defun crs-comment-move ()
  "Put an orphaned draft on the line, the region or the file at point.
If there is no orphan, ask for any draft."
  (interactive nil crs-review-mode)
  (let* ((lines (crs-anchor-lines))
         (place (cond (lines (crs-anchor-of-lines lines))
                      ((crs-anchor-file-at-point))
                      (t (user-error "Go to the line where the draft belongs first"))))
         ;; Before the prompt, during which the diff could change.
         (params (crs-anchor-params place))
         (draft (crs-comment--choose-draft)))
    (crs-evil-deselect)
    (crs-comment--change-draft 'EditComment `(:ID ,(crs-json-get draft :id) ,@params)
                               (concat "Moved the draft to " (crs-draft-where place)))))

;;;; Changing

(defun crs-comment--posted ()
  "Return the posted comment at point, which there must be."
  (or (crs-thread-comment-at (crs-section-point)) (user-error "No comment here")))

(defun crs-comment--own-posted ()
  "Return the posted comment at point, which the user must be able to change."
  (let ((comment (crs-comment--posted)))
    (cond ((not (crs-json-get comment :mine))
           (user-error "That comment is by %s" (crs-json-get comment :author)))
          ((eq (plist-get comment :editable) :json-false)
           (user-error (if (crs-buffer-local-p)
                           "The summary of a round cannot be changed once it is handed back"
                         "A submitted review's summary can be changed only on GitHub")))
          (t comment))))

(defun crs-comment--editable-draft ()
  "Return the draft at point, or nil.  Refuse one that cannot be changed here."
  (when (crs-note-data-at-point 'browser 'listed-browser)
    (user-error "That was begun in the browser, and can be changed only there"))
  (let ((draft (crs-draft-at-point)))
    (when (crs-json-get draft :queued)
      (user-error "That draft is queued: take its review back from the outbox first"))
    draft))

(defun crs-comment--edit (comment title &optional public)
  "Compose a new text for COMMENT under TITLE.  A PUBLIC one is on GitHub."
  (crs-json-let (id body) comment
    (crs-comment--compose (list 'edit id) title
                          'EditComment (crs-draft-params :ID id :OldBody body)
                          :initial (string-replace "\r\n" "\n" body) :public public)))

(defun crs-comment-edit ()
  "Edit the draft, the summary, the finding or your own posted comment at point."
  (interactive nil crs-review-mode crs-preview-mode)
  (let ((draft (crs-comment--editable-draft))
        (leftover (crs-pending-leftover-at-point)))
    (cond (draft (crs-comment--edit draft (concat "Draft on " (crs-draft-where draft))))
          (leftover (apply #'crs-compose (car leftover)))
          ((crs-section-enclosing 'summary) (crs-comment-summary))
          ((crs-finding-at-point) (crs-finding-edit))
          (t (crs-comment--edit (crs-comment--own-posted) "Your posted comment" t)))))

(defun crs-comment--delete-draft (draft)
  "Delete DRAFT, and put its text on the kill ring."
  (crs-json-let (id body) draft
    (kill-new body)
    (crs-buffer-ask 'DeleteComment (crs-buffer-params :ID id :OldBody body)
                    (lambda (_result)
                      (crs-draft-announce crs-buffer-target nil id nil)
                      (message "Deleted the draft; its text is on the kill ring")))))

(defun crs-comment--delete-posted (comment)
  "Delete COMMENT, which is posted, if the user confirms it."
  (crs-json-let (id body) comment
    (when (yes-or-no-p (format "Delete your comment \"%s\" from %s? "
                               (crs-text-excerpt body)
                               (if (crs-buffer-local-p) "its round" (crs-write-recipient))))
      (kill-new body)
      (crs-write 'DeleteComment (crs-buffer-params :ID id :OldBody body)
                 "Deleted the comment; its text is on the kill ring"))))

(defun crs-comment-delete ()
  "Delete the draft or your own posted comment at point.
Its text goes onto the kill ring.  On an item of the outbox, take it back.
On a finding, dismiss it."
  (interactive nil crs-review-mode crs-preview-mode)
  (let ((draft (crs-comment--editable-draft))
        (leftover (crs-pending-leftover-at-point)))
    (cond (draft (crs-comment--delete-draft draft))
          (leftover (crs-compose-discard (car leftover) (cdr leftover)))
          ((crs-outbox-item-at-point) (crs-outbox-take-back))
          ((crs-finding-at-point) (crs-finding-dismiss))
          (t (crs-comment--delete-posted (crs-comment--own-posted))))))

(defun crs-comment-react ()
  "Add a reaction to the comment at point, or take yours back."
  (interactive nil crs-review-mode)
  (crs-buffer-require-github "its comments take no reactions")
  (crs-write-toggle-reaction (crs-comment--posted) (crs-write-read-reaction)))

(defun crs-comment-resolve ()
  "Resolve the thread at point, or open it again.
On a finding, mark it as dealt with."
  (interactive nil crs-review-mode)
  (cond ((crs-thread-at-point) (crs-write-toggle-resolved (crs-thread-at-point)))
        ((crs-finding-at-point) (crs-finding-resolve))
        (t (user-error "No thread or finding here"))))

(provide 'crs-comment)
;;; crs-comment.el ends here

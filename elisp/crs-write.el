;;; crs-write.el --- Changes that go to GitHub at once  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A write is sent, or queued in the outbox, or refused.  The user hears
;; which, even if the buffer that it came from is gone by then.  On a local
;; target it is only stored, for the agent to read.

;;; Code:

(require 'seq)
(require 'crs-buffer)
(require 'crs-connection)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-target-name)

(defconst crs-write--reactions
  '(("+1" . "👍") ("-1" . "👎") ("laugh" . "😄") ("hooray" . "🎉")
    ("confused" . "😕") ("heart" . "❤") ("rocket" . "🚀") ("eyes" . "👀"))
  "The reactions that GitHub has, by its names for them.")

(defconst crs-write--events
  '(("APPROVE" "approve" crs-good)
    ("REQUEST_CHANGES" "request changes" crs-bad)
    ("COMMENT" "comment" crs-name))
  "GitHub's review events, each with its name for the user and its face.")

(defun crs-write-event-name (event)
  "Return what the user is told that EVENT, a review event of GitHub, is."
  (or (nth 1 (assoc event crs-write--events)) event))

(defun crs-write-event-face (event)
  "Return the face for EVENT, a review event of GitHub."
  (list 'bold (nth 2 (assoc event crs-write--events))))

(defun crs-write-recipient ()
  "Return who gets what is written.  The demo sends nothing anywhere."
  (if crs-connection-notice "the demo" "GitHub"))

(defun crs-write-receipt (what &optional target)
  "Return a sentence that says that WHAT, which is on TARGET, has arrived."
  (if (crs-target-name-local-p target)
      (format "Stored %s for the agent" what)
    (let ((recipient (crs-write-recipient)))
      (format "%c%s has %s" (upcase (aref recipient 0)) (substring recipient 1) what))))

(defun crs-write--where-to-look (target)
  "Return the advice for a write on TARGET that may have been made or not."
  (format " Look %s before you send this again."
          (if (crs-target-name-local-p target)
              "in the review"
            "in the outbox and on the pull request")))

(defun crs-write (method params done &optional on-result on-error)
  "Make the write METHOD with PARAMS, and say DONE once GitHub has it.
DONE is a string, or a function from the result to one.  Call ON-RESULT,
with no arguments, if it was sent or queued.  If not, call ON-ERROR with
a sentence and the kind of error."
  (let ((announce (lambda ()
                    (crs-buffer-broadcast 'written
                                          (list :target (plist-get params :Target))))))
    (message "Sending…")
    (crs-connection-request
     method params
     (lambda (result)
       (when on-result (funcall on-result))
       (funcall announce)
       (crs-json-let (okay message) result
         (if okay
             (message "%s" (if (functionp done) (funcall done result) done))
           (message "Not sent yet: it waits in the outbox. %s" (or message "")))))
     (lambda (sentence kind)
       (let ((sentence (if kind
                           sentence
                         (concat sentence (crs-write--where-to-look (plist-get params :Target))))))
         (message "%s" sentence)
         (when on-error (funcall on-error sentence kind)))
       ;; Without a daemon, asking for the state would start one.
       (when kind (funcall announce))))))

(defun crs-write-toggle-resolved (thread)
  "Resolve THREAD, or open it again if it is resolved."
  (crs-json-let (id resolved) thread
    (crs-write 'ResolveThread
               (crs-buffer-params :ThreadID id :Resolved (crs-json-boolean (not resolved)))
               (if resolved "The thread is unresolved again" "Resolved the thread"))))

(defun crs-write-read-reaction ()
  "Ask the user for a reaction, and return its emoji."
  (let* ((choices (mapcar (pcase-lambda (`(,name . ,emoji))
                            (cons (concat name " " emoji) emoji))
                          crs-write--reactions))
         (choice (completing-read "Add or remove the reaction: " choices nil t)))
    (or (cdr (assoc choice choices)) (user-error "No reaction was chosen"))))

(defun crs-write-toggle-reaction (comment emoji)
  "React to COMMENT with EMOJI, or take that reaction back."
  (let ((mine (seq-some (lambda (reaction)
                          (and (equal (crs-json-get reaction :emoji) emoji)
                               (crs-json-get reaction :mine)))
                        (crs-json-get comment :reactions))))
    (crs-write 'SetReaction
               (crs-buffer-params :ID (crs-json-get comment :id) :Emoji emoji
                                  :On (crs-json-boolean (not mine)))
               (format (if mine "Took back %s" "Reacted with %s") emoji))))

(provide 'crs-write)
;;; crs-write.el ends here

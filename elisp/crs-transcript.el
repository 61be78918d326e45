;;; crs-transcript.el --- The text of one chat  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; What a chat is about, and then its questions and answers, each as a section.
;; Nothing is kept here: crs-chat.el says which chat to draw, and when.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-answer)
(require 'crs-buffer)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-menu)
(require 'crs-section)
(require 'crs-text)

(declare-function crs-chat-ask-again "crs-chat")

(defconst crs-transcript--longest-open-code 6
  "The code that a chat is about starts folded if it has more lines than this.")

;;;; Reading a chat

(defun crs-transcript-label (chat)
  "Return what CHAT is about, in a few words."
  (crs-json-get (crs-json-get chat :about) :label))

(defun crs-transcript-answer-p (message)
  "Return non-nil if MESSAGE is an answer, and not a question."
  (equal (crs-json-get message :role) "assistant"))

(defun crs-transcript-last-message (chat)
  "Return the last message of CHAT."
  (car (last (crs-json-list chat :messages))))

;;;; Drawing

(defun crs-transcript-key (chat number)
  "Return the key of the section for the message NUMBER of CHAT."
  (list 'message (crs-json-get chat :id) number))

(defun crs-transcript--visit-subject (chat)
  "Show in the review what CHAT is about."
  (crs-json-let (about diff-id) chat
    (unless (crs-json-get about :path)
      (user-error "This is about no file"))
    (crs-buffer-show-place crs-buffer-target about diff-id)))

(defun crs-transcript--insert-subject (chat)
  "Insert what CHAT is about, as that was when the chat began."
  (crs-json-let (kind text) (crs-json-get chat :about)
    (let* ((start (point))
           (code (and (equal kind "code") (split-string text "\n" t)))
           (bar (concat "  " (crs-text-detail "┆")))
           (section (crs-section-begin
                     (list 'subject (crs-json-get chat :id)) nil
                     (crs-text-line (concat "About " (crs-transcript-label chat)) 'crs-heading)
                     nil (or (not code) (length> code crs-transcript--longest-open-code)))))
      (put-text-property start (1- (point))
                         'crs-action (list #'crs-transcript--visit-subject chat))
      (crs-section-insert section (cond (code (crs-markdown-diff code bar))
                                        ((equal text "") "")
                                        (t (crs-markdown-verbatim text bar)))))))

(defun crs-transcript--insert-section (key heading text)
  "Insert TEXT under HEADING as the message with KEY."
  (insert "\n")
  (crs-section-insert (crs-section-begin key nil heading) text))

(defun crs-transcript--answer-heading (state face)
  "Return the heading of an answer, with STATE in FACE unless STATE is nil."
  (crs-text-join (crs-text-face "Answer" 'crs-author) (and state (crs-text-face state face))))

(defun crs-transcript--older-head-remark (chat message)
  "Return the words that say that MESSAGE of CHAT is about an older head, or nil."
  (let ((head (crs-json-get message :head_sha))
        (last-head (crs-json-get (crs-transcript-last-message chat) :head_sha)))
    (when (or (crs-json-get chat :outdated) (not (equal head last-head)))
      (format "about %s, an older head" (crs-text-commit head)))))

(defun crs-transcript--insert-message (chat message number)
  "Insert MESSAGE, which is the NUMBERth of CHAT."
  (let ((key (crs-transcript-key chat number)))
    (if (crs-transcript-answer-p message)
        (crs-transcript--insert-section
         key
         (crs-transcript--answer-heading (crs-transcript--older-head-remark chat message)
                                         'crs-attention)
         (crs-answer-render message (aref (crs-json-get chat :rendered) number) key))
      (crs-transcript--insert-section
       key
       (crs-text-face "You" '(bold crs-draft))
       (crs-markdown-verbatim (crs-json-get message :text) (crs-markdown-bar 'crs-draft))))))

(defun crs-transcript--insert-unfinished (chat growing)
  "Insert GROWING, the answer that is being written in CHAT, or one that failed."
  (crs-json-let (messages error partial-answer) chat
    (let ((key (crs-transcript-key chat (length messages))))
      (cond
       (growing
        (crs-transcript--insert-section
         key (crs-transcript--answer-heading "writing…" 'crs-attention)
         (crs-answer-so-far growing)))
       (error
        (crs-transcript--insert-section
         key (crs-transcript--answer-heading "unfinished" 'crs-bad)
         (concat (and (not (string-blank-p partial-answer))
                      (crs-markdown-verbatim partial-answer (crs-markdown-bar)))
                 (crs-buffer-remark ?! error 'crs-bad)
                 (crs-buffer-remark ?• (crs-menu-hint 'crs-chat-ask-again "asks again.")
                                    'crs-detail))))))))

(defun crs-transcript-insert (chat growing)
  "Insert CHAT.  GROWING is the `crs-answer' that is being written in it, or nil."
  (when (crs-json-get chat :outdated)
    (insert (crs-buffer-remark
             ?• (if (crs-buffer-local-p)
                    "The code has changed since, so this may no longer hold."
                  "The pull request has had a push since, so this may no longer hold.")
             'crs-attention)))
  (crs-transcript--insert-subject chat)
  (seq-do-indexed (apply-partially #'crs-transcript--insert-message chat)
                  (crs-json-get chat :messages))
  (crs-transcript--insert-unfinished chat growing))

(provide 'crs-transcript)
;;; crs-transcript.el ends here

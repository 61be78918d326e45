;;; crs-chat.el --- The buffer of a chat about a pull request  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A pull request has one such buffer, which shows one of its chats.  The
;; daemon stores them, and they are read again after each change.  Only the
;; answer that is being written is put together here, from notifications.
;;
;; Those can come before the reply that names a new chat, so they are kept for
;; every chat of the pull request, shown or not.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-answer)
(require 'crs-answer-draft)
(require 'crs-browse)
(require 'crs-buffer)
(require 'crs-compose)
(require 'crs-connection)
(require 'crs-draft)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-menu)
(require 'crs-place)
(require 'crs-redraw)
(require 'crs-section)
(require 'crs-setup)
(require 'crs-source)
(require 'crs-text)
(require 'crs-transcript)

(defvar-local crs-chat--listing nil
  "The daemon's last answer to `GetChats', or nil before there is one.")

(defvar-local crs-chat--id nil
  "The id of the chat that this buffer shows, or nil.")

(defvar-local crs-chat--asking nil
  "How far a new question is: `sent', `stored', or nil once it is shown.")

(defvar-local crs-chat--answers nil
  "An alist from the id of a chat to the `crs-answer' that is being written.")

(defvar-local crs-chat--growing nil
  "The `crs-answer' that the buffer ends with, or nil.")

(defconst crs-chat-keys
  '(("Chat"
     ("i" crs-chat-continue "ask more")
     ("a" crs-chat-adopt "adopt as a draft")
     ("k" crs-chat-stop "stop the answer")
     ("R" crs-chat-ask-again "ask again"))
    ("Move"
     ("n" crs-chat-next "next link, message")
     ("p" crs-chat-previous "previous")
     ("RET" crs-buffer-visit "go to the code")
     ("TAB" crs-section-toggle "fold")
     ("~" crs-source-toggle "source")
     ("b" crs-browse "browser"))
    ("Chats"
     ("I" crs-chat-choose "another chat…")
     ("d" crs-chat-delete "delete…")
     ("g" crs-chat-refresh "refresh")
     ("q" quit-window "quit")))
  "The keys of a chat, as in `crs-menu-keys'.")

(defvar crs-chat-mode-map (crs-menu-keymap crs-chat-keys)
  "Keymap for `crs-chat-mode'.")

(define-derived-mode crs-chat-mode crs-buffer-mode "Chat"
  "Major mode for a chat with a model about a pull request.

\\{crs-chat-mode-map}"
  :interactive nil
  (crs-buffer-setup crs-chat-keys
                    `((ChatProgress . crs-chat--on-progress)
                      (ChatFinished . crs-chat--on-finished)
                      (recovered . crs-chat--on-recovered)
                      ,@(mapcar (lambda (event) (cons event #'crs-chat--read))
                                '(ChatsChanged PRUpdated ConfigChanged)))
                    #'crs-chat--header)
  (crs-redraw-setup)
  (setq-local revert-buffer-function (lambda (&rest _) (crs-chat-refresh))))

;;;; The chats

(defun crs-chat--shown ()
  "Return the chat that this buffer shows, or nil."
  (seq-find (lambda (chat) (equal (crs-json-get chat :id) crs-chat--id))
            (crs-json-get crs-chat--listing :chats)))

(defun crs-chat--require-shown ()
  "Return the chat that this buffer shows, which there must be."
  (or (crs-chat--shown) (user-error "No chat here")))

(defun crs-chat--answer (id)
  "Return what has come of the answer that is being written in the chat ID."
  (or (cdr (assoc id crs-chat--answers))
      (cdar (push (cons id (crs-answer-make)) crs-chat--answers))))

(defun crs-chat--forget-answer (id)
  "Forget what has come of the answer in the chat ID, which has ended."
  (setq crs-chat--answers (assoc-delete-all id crs-chat--answers)))

(defun crs-chat-list-now ()
  "Return the daemon's answer to `GetChats' for this buffer's target, or nil.
This waits, for two seconds at most.  The user is about to type, and those
keys must not run as commands while the reply is on its way."
  (let ((deadline (+ (float-time) 2))
        reply)
    (crs-connection-request 'GetChats (crs-buffer-params)
                            (lambda (listing) (setq reply (list listing)))
                            (lambda (_sentence _kind) (setq reply (list nil))))
    (save-current-buffer
      (while (and (not reply) (< (float-time) deadline))
        (accept-process-output nil 0.01)))
    (car reply)))

(defun crs-chat--read (&optional _params)
  "Read the chats again, and show them."
  (crs-buffer-read 'GetChats (crs-buffer-params)
                   (lambda (listing)
                     ;; An answer that has ended since must not pass for the next one.
                     (unless (crs-buffer-reading-p 'GetChats)
                       (crs-chat--set-listing listing)))))

(defun crs-chat--set-listing (listing)
  "Show the chats in LISTING, an answer to `GetChats'."
  (setq crs-chat--listing listing)
  (crs-buffer-set-target (crs-json-get listing :target))
  (seq-doseq (chat (crs-json-get listing :chats))
    (crs-json-let (id answering partial-answer) chat
      (if answering
          (crs-answer-add (crs-chat--answer id) partial-answer 0)
        (crs-chat--forget-answer id))))
  (crs-chat--draw)
  (when (eq crs-chat--asking 'stored)
    (setq crs-chat--asking nil)
    (crs-chat--draw)
    (crs-chat--go-to-last-question)))

(defun crs-chat--pop (target)
  "Select the buffer for the chats about TARGET, beside the selected window."
  (crs-buffer-pop-beside (crs-buffer-obtain #'crs-chat-mode target)))

(defun crs-chat-show (listing chat)
  "Show CHAT, which is one of LISTING or nil, beside the selected window."
  (crs-chat--pop (crs-json-get listing :target))
  (let ((same (equal crs-chat--id (crs-json-get chat :id))))
    (setq crs-chat--id (crs-json-get chat :id))
    (crs-chat--set-listing listing)
    (unless same
      (crs-chat--go-to-last-question))))

;;;; Events

(defun crs-chat--on-progress (params)
  "Show the new text or the step in PARAMS."
  (crs-json-let (chat delta offset step) params
    (let* ((answer (crs-chat--answer chat))
           (new (crs-answer-add answer delta offset)))
      (when step
        (crs-answer-add-step answer step))
      (cond ((not new) (unless (crs-buffer-reading-p 'GetChats)
                         (crs-chat--read)))
            ((not (eq answer crs-chat--growing)))
            (step (crs-chat--draw))
            (t (crs-answer-append new))))))

(defun crs-chat--on-finished (params)
  "Show the answer whose end PARAMS tells of, or why there is none."
  (crs-chat--forget-answer (crs-json-get params :chat))
  (crs-chat--read))

(defun crs-chat--on-recovered (_params)
  "Read the chats again.  The answers that were being written may have ended."
  (setq crs-chat--answers nil)
  (crs-chat--read))

;;;; Drawing

(defun crs-chat--insert-chat (chat)
  "Insert CHAT, with what has come of the answer that is being written in it."
  (crs-json-let (id answering) chat
    (setq crs-chat--growing (and answering (crs-chat--answer id)))
    (crs-transcript-insert chat crs-chat--growing)))

(defun crs-chat--insert-no-chat ()
  "Insert what can be done while no chat is shown."
  (crs-json-let (chats disabled-because) crs-chat--listing
    (cond
     (crs-chat--asking)
     ;; The status lines say what to mend.
     (crs-connection-config-errors)
     (disabled-because
      (insert "\n" (crs-setup-offer "chat")))
     (t (insert (crs-buffer-remark
                 ?• (concat (crs-menu-hint 'crs-chat-continue "asks about the whole pull request.")
                            (and (> (length chats) 0)
                                 (concat " " (crs-menu-hint 'crs-chat-choose
                                                            "opens an earlier chat."))))
                 'crs-detail))))))

(defun crs-chat--draw ()
  "Draw the chat again, and keep the reader's place."
  (setq crs-chat--growing nil)
  (crs-buffer-draw-body
   (lambda ()
     (when-let* ((reason (crs-json-get crs-chat--listing :disabled_because))
                 ((not crs-connection-config-errors)))
       (insert (crs-buffer-remark ?! reason 'crs-attention)))
     (if-let* ((chat (crs-chat--shown)))
         (crs-chat--insert-chat chat)
       (crs-chat--insert-no-chat)))))

(defun crs-chat--go-to-last-question ()
  "Move to the last question, and leave the window's room to its answer."
  (let* ((chat (crs-chat--shown))
         (number (cl-position-if-not #'crs-transcript-answer-p
                                     (crs-json-get chat :messages) :from-end t))
         (position (if number
                       (crs-section-start (crs-section-get (crs-transcript-key chat number)))
                     (point-min))))
    (crs-place-go position)
    (dolist (window (get-buffer-window-list nil nil t))
      (set-window-start window (if (eql number 0) (point-min) position) t))))

(defun crs-chat--usage (chat)
  "Return what the answers of CHAT have cost, or nil if nothing."
  (crs-json-let (input-tokens output-tokens estimated cost) (crs-json-get chat :usage)
    (cond (cost (format "$%.2f" cost))
          ((and input-tokens (> input-tokens 0))
           (format "%s%s tokens" (if estimated "~" "")
                   (file-size-human-readable (+ input-tokens output-tokens) 'si))))))

(defun crs-chat--header ()
  "Return the strings of the header line."
  (let ((chat (crs-chat--shown)))
    (crs-json-let (answering error outdated) chat
      `(,(and outdated (crs-text-banner (if (crs-buffer-local-p) "Changed since" "New push since")))
        ,@(cond
           (crs-chat--asking (list (crs-text-face "Asking…" 'crs-attention)))
           ((and answering (crs-connection-ready-p))
            (list (crs-text-face "Answering…" 'crs-attention)
                  (crs-buffer-hints 'crs-chat-stop "stops")))
           (error (list (crs-buffer-hints 'crs-chat-ask-again "ask again"
                                          'crs-chat-continue "ask otherwise")))
           (chat (list (crs-buffer-hints 'crs-chat-continue "ask more" 'crs-chat-adopt "adopt"
                                         'crs-buffer-visit "code")))
           (t (list (crs-buffer-hints 'quit-window "quit"))))
        ,(crs-text-detail (crs-chat--usage chat))))))

;;;; Asking

(defun crs-chat-compose (key label params &rest job)
  "Let the user type the question with KEY about LABEL, for `Ask' with PARAMS.
JOB has further properties for `crs-compose'."
  (apply #'crs-compose :target crs-buffer-target :key (list 'question key)
         :title (concat "Question about " label) :method 'Ask :params params :verb "asks" job))

(defun crs-chat-compose-next (&rest job)
  "Let the user type the next question of this chat.  JOB is for `crs-compose'."
  (apply #'crs-chat-compose crs-chat--id (crs-transcript-label (crs-chat--require-shown))
         (crs-draft-review-params :Chat crs-chat--id) job))

(defun crs-chat--ask (params on-stored on-error)
  "Send `Ask' with PARAMS, and show its chat in this buffer.
Call ON-STORED once the daemon has the question, or ON-ERROR with a sentence."
  (let ((buffer (current-buffer)))
    (setq crs-chat--id (plist-get params :Chat)
          crs-chat--asking 'sent)
    (crs-chat--draw)
    (crs-connection-request
     'Ask params
     (lambda (result)
       (funcall on-stored)
       (crs-buffer-call buffer (lambda ()
                                 (setq crs-chat--id (crs-json-get result :chat)
                                       crs-chat--asking 'stored)
                                 (crs-chat--read))))
     (lambda (sentence kind)
       (crs-buffer-call buffer (lambda ()
                                 (setq crs-chat--asking nil)
                                 (crs-chat--draw)
                                 ;; Without a daemon, reading would start one.
                                 (when kind (crs-chat--read))))
       (funcall on-error sentence)))))

(defun crs-chat--send (job text on-saved on-error)
  "Ask the question TEXT of JOB.
See `crs-compose-senders' for ON-SAVED and ON-ERROR."
  (crs-chat--pop (plist-get job :target))
  (crs-chat--ask `(:Question ,text ,@(plist-get job :params)) on-saved on-error))

(setf (alist-get 'Ask crs-compose-senders) #'crs-chat--send)

(defun crs-chat--require-enabled ()
  "Signal an error if the config allows no question."
  (when-let* ((reason (crs-json-get crs-chat--listing :disabled_because)))
    (user-error "%s" reason)))

(defun crs-chat-continue ()
  "Ask the next question of this chat, or with none about the whole pull request."
  (interactive nil crs-chat-mode)
  (crs-chat--require-enabled)
  (if (crs-chat--shown)
      (crs-chat-compose-next)
    (crs-chat-compose '(:kind "pull") "the pull request" (crs-draft-review-params))))

(defun crs-chat-ask-again ()
  "Ask again the question that got no answer."
  (interactive nil crs-chat-mode)
  (let ((chat (crs-chat--require-shown)))
    (unless (crs-json-get chat :error)
      (user-error (if (crs-json-get chat :answering)
                      "The answer is still being written"
                    "The last question has its answer")))
    (crs-chat--ask (crs-draft-review-params
                    :Chat crs-chat--id
                    :Question (crs-json-get (crs-transcript-last-message chat) :text))
                   #'ignore (apply-partially #'message "%s"))))

;;;; Adopting

(defun crs-chat--answer-at-point ()
  "Return the text of the answer at point, or to the question there, or the last."
  (let* ((messages (crs-json-list (crs-chat--require-shown) :messages))
         (section (crs-section-enclosing 'message))
         (candidates (if section
                         (nthcdr (car (last (crs-section-key section))) messages)
                       (reverse messages))))
    (crs-json-get (or (seq-find #'crs-transcript-answer-p candidates)
                      (user-error "No whole answer here"))
                  :text)))

(defun crs-chat-adopt ()
  "Make the answer at point a draft of your own, and edit that.
In a chat about no file or thread, add it to the summary of your review."
  (interactive nil crs-chat-mode)
  (crs-answer-draft-adopt (crs-chat--shown) (crs-chat--answer-at-point)))

;;;; Other commands

(defun crs-chat--read-chat (chats)
  "Ask the user for one of CHATS, and offer the newest first."
  (let* ((choices
          (cl-loop for chat in (reverse chats)
                   for number from 1
                   for first = (aref (crs-json-get chat :messages) 0)
                   collect (cons (crs-text-line
                                  (format "%d %s · %s" number (crs-transcript-label chat)
                                          (crs-text-excerpt (crs-json-get first :text))))
                                 chat)))
         (completion-styles (cons 'substring completion-styles))
         (completion-ignore-case t))
    (cdr (assoc (completing-read (format-prompt "Chat" "the newest")
                                 choices nil t nil nil (caar choices))
                choices))))

(defun crs-chat-choose ()
  "Open a chat about this pull request.  Ask which, if there are several."
  (interactive nil crs-chat-mode crs-report-mode crs-review-mode)
  (crs-buffer-ask
   'GetChats (crs-buffer-params)
   (apply-partially #'crs-buffer-later
                    (lambda (listing)
                      (let ((chats (crs-json-list listing :chats)))
                        (crs-chat-show listing (if (cdr chats)
                                                   (crs-chat--read-chat chats)
                                                 (car chats)))
                        ;; An answer may have ended during the prompt.
                        (crs-chat--read))))))

(defun crs-chat-refresh ()
  "Read this chat again.  That asks no model."
  (interactive nil crs-chat-mode)
  (crs-chat--read))

(defun crs-chat-stop ()
  "Stop the answer that is being written.  The question stays."
  (interactive nil crs-chat-mode)
  (crs-buffer-ask 'StopChat (crs-buffer-params :Chat (crs-json-get (crs-chat--require-shown) :id))
                  (lambda (result)
                    (message (if (crs-json-get result :okay)
                                 "Stopped"
                               "No answer is being written")))))

(defun crs-chat-delete ()
  "Delete this chat, if you confirm it."
  (interactive nil crs-chat-mode)
  (let* ((chat (crs-chat--require-shown))
         (params (crs-buffer-params :Chat (crs-json-get chat :id))))
    (when (y-or-n-p (format "Delete the chat about %s? "
                            (crs-text-line (crs-transcript-label chat))))
      (crs-buffer-ask 'DeleteChat params
                      (lambda (_result)
                        (crs-chat--read)
                        (message "Deleted the chat"))))))

(defun crs-chat--stop-p (position)
  "Return non-nil if a visible link or heading starts at POSITION."
  (cl-flet ((starts-p (property)
                      (let ((value (get-text-property position property)))
                        (and value (or (= position (point-min))
                                       (not (eq value (get-text-property (1- position)
                                                                         property))))))))
    (and (not (invisible-p position))
         (or (starts-p 'crs-action) (starts-p 'crs-section)))))

(defun crs-chat-next (count)
  "Move to the next link or message, COUNT times."
  (interactive "p" crs-chat-mode)
  (dotimes (_ (abs count))
    (let ((position (point)))
      (while (progn
               (setq position (cond ((> count 0) (next-property-change position))
                                    ((> position (point-min))
                                     (previous-property-change position nil (point-min)))))
               (and position (not (crs-chat--stop-p position)))))
      (goto-char (or position (user-error "No %s link or message"
                                          (if (> count 0) "next" "previous"))))))
  (crs-section-scroll-into-view))

(defun crs-chat-previous (count)
  "Move to the previous link or message, COUNT times."
  (interactive "p" crs-chat-mode)
  (crs-chat-next (- count)))

(provide 'crs-chat)
;;; crs-chat.el ends here

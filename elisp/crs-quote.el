;;; crs-quote.el --- Comment on a file where its lines take no comment  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; GitHub takes no comment on a line outside its diff, such as one that a later
;; commit has removed.  When the daemon refuses such a place, the user is offered
;; a comment on the whole file, which begins by quoting and linking the lines.
;; The text stays in its buffer, and in its file, until one of the two is stored.

;;; Code:

(require 'crs-compose)
(require 'crs-connection)
(require 'crs-json)

(defconst crs-quote-offer
  "Write on: saving offers a comment on the file that quotes and links the line."
  "What the user is told when a line is refused before the comment is written.")

(defun crs-quote--accepted-p (reason)
  "Ask whether to comment on the file, since the lines were refused for REASON."
  (and (not (active-minibuffer-window))
       ;; A quit must not leave the text's buffer hidden.
       (condition-case nil
           (let ((use-dialog-box nil))
             (y-or-n-p (concat reason "\nComment on the file instead, quoting the code? ")))
         ((error quit) nil))))

(defun crs-quote--words (job text)
  "Return TEXT, that of JOB, as it is to follow the quotation.
GitHub applies no suggestion on a whole file, so that becomes plain code."
  (if (and (plist-get job :code-of) (string-match "\\``+\\(suggestion\\)" text))
      (concat "Suggested instead:\n\n" (replace-match "" t t text 1))
    text))

(defun crs-quote--offer (job text reason on-saved on-error)
  "Offer to save TEXT as a comment on the file of JOB, whose lines were refused.
REASON says why.  See `crs-compose-store' for ON-SAVED and ON-ERROR."
  (let ((decline (lambda (&rest _) (funcall on-error reason))))
    (crs-connection-request
     'QuotePlace (plist-get job :params)
     (lambda (quoted)
       (crs-json-let (path body) quoted
         ;; Not from within the process filter, since it asks a question.
         (run-at-time 0 nil
                      (lambda ()
                        (if (crs-quote--accepted-p reason)
                            (crs-compose-store
                             'AddComment
                             (list :Target (plist-get job :target) :Filename path
                                   :Body (concat body (crs-quote--words job text)))
                             on-saved on-error)
                          (funcall decline))))))
     decline)))

(defun crs-quote--offer-if-place-refused (job text reason on-saved on-error)
  "Call `crs-quote--offer' with JOB, TEXT, REASON, ON-SAVED and ON-ERROR.
But if the text was at fault, and not the place, only call ON-ERROR."
  (crs-connection-request
   'CheckComment (plist-get job :params)
   (lambda (_place) (funcall on-error reason))
   (lambda (_sentence _kind) (crs-quote--offer job text reason on-saved on-error))))

(defun crs-quote--send (job text on-saved on-error)
  "Make TEXT the draft of JOB, or offer to put it on the file if that is refused.
See `crs-compose-senders' for ON-SAVED and ON-ERROR."
  (let ((refuse (lambda (sentence &optional _kind)
                  (message "%s" sentence)
                  (funcall on-error sentence))))
    (crs-compose-store 'AddComment `(:Body ,text ,@(plist-get job :params)) on-saved
                       (lambda (sentence kind)
                         (if (and (equal kind "usage") (plist-get job :if-refused))
                             (crs-quote--offer-if-place-refused job text sentence on-saved refuse)
                           (funcall refuse sentence))))))

(setf (alist-get 'AddComment crs-compose-senders) #'crs-quote--send)

(provide 'crs-quote)
;;; crs-quote.el ends here

;;; crs-outbox.el --- What waits to be sent  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon delivers what is queued by itself.  This file shows the queue,
;; reports each delivery, and lets the user take an item back.

;;; Code:

(require 'subr-x)
(require 'crs-buffer)
(require 'crs-connection)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-menu)
(require 'crs-rich-text)
(require 'crs-section)
(require 'crs-source)
(require 'crs-text)
(require 'crs-unsent)

(declare-function crs-get-review "crs")

(defconst crs-outbox-keys
  '(("Move"
     ("n" crs-section-next "next item")
     ("p" crs-section-previous "previous item")
     ("RET" crs-outbox-visit "its review")
     ("TAB" crs-section-toggle "fold")
     ("~" crs-source-toggle "source"))
    ("Outbox"
     ("r" crs-outbox-retry "try all now")
     ("d" crs-outbox-take-back "take back")
     ("g" crs-outbox-refresh "refresh")
     ("q" quit-window "quit")))
  "The keys of the outbox, as in `crs-menu-keys'.")

(defvar crs-outbox-mode-map (crs-menu-keymap crs-outbox-keys)
  "Keymap for `crs-outbox-mode'.")

(define-derived-mode crs-outbox-mode crs-buffer-mode "Outbox"
  "Major mode for what waits to be sent to GitHub.

\\{crs-outbox-mode-map}"
  :interactive nil
  (crs-buffer-setup crs-outbox-keys
                    (mapcar (lambda (event) (cons event #'crs-outbox-refresh))
                            '(OutboxUpdated ReviewsUpdated written recovered))
                    (lambda ()
                      (list (crs-buffer-hints 'crs-outbox-retry "try now"
                                              'crs-outbox-take-back "take back"))))
  (setq-local revert-buffer-function (lambda (&rest _) (crs-outbox-refresh))))

(defun crs-outbox--buffer ()
  "Return the buffer of the outbox, and bring it up to date."
  (with-current-buffer (get-buffer-create "*crs outbox*")
    (unless (derived-mode-p 'crs-outbox-mode)
      (crs-outbox-mode)
      (crs-buffer-draw-status))
    (crs-outbox-refresh)
    (current-buffer)))

;;;###autoload
(defun crs-outbox ()
  "Show what waits to be sent to GitHub."
  (interactive)
  (crs-buffer-pop-beside (crs-outbox--buffer)))

;;;; Drawing

(defun crs-outbox-stopped-p (item)
  "Return non-nil if ITEM will not be sent."
  (equal (crs-json-get item :state) "stopped"))

(defun crs-outbox-why-stopped (item)
  "Return a sentence that says that ITEM was stopped, and why."
  (crs-json-let (target summary message) item
    (format "Not sent to %s (%s). %s" target summary message)))

(defun crs-outbox-insert (item parent)
  "Insert ITEM as a section inside PARENT, or naming its target if that is nil."
  (crs-json-let (id target summary body rendered state message created-at) item
    (let* ((face (if (crs-outbox-stopped-p item) 'crs-bad 'crs-attention))
           (start (point))
           (section (crs-section-begin
                     (list 'outgoing id) parent
                     (crs-text-join (crs-text-line (capitalize state) face)
                                    (and (not parent) (crs-text-line target 'crs-name))
                                    (crs-text-line summary)
                                    (crs-text-detail (crs-text-age created-at))
                                    (crs-text-detail (if (and (crs-outbox-stopped-p item)
                                                              (zerop (length body)))
                                                         "d clears"
                                                       "d takes back")))
                     item)))
      (when parent
        (crs-section-indent-heading start))
      (crs-section-insert
       section (concat (and (> (length message) 0)
                            (crs-markdown-line (crs-text-line message face) "   "))
                       (crs-rich-text-render rendered (crs-markdown-bar 'crs-draft)
                                             body (list 'outgoing id)))))))

(defun crs-outbox--draw (result)
  "Show the items in RESULT."
  (let ((items (crs-json-list result :items)))
    (crs-buffer-draw-body
     (lambda ()
       (unless items
         (insert "Nothing waits to be sent.\n"))
       (dolist (item items)
         (crs-outbox-insert item nil))))))

;;;; News

(defun crs-outbox--on-event (event params)
  "Tell the user if EVENT with PARAMS says that an item was sent or stopped."
  (when (eq event 'OutboxUpdated)
    (crs-json-let (target state summary) params
      (pcase state
        ("sent" (message "Sent to %s: %s" target summary))
        ("stopped"
         ;; A message alone is gone with the next key.
         (display-buffer (crs-outbox--buffer) '(display-buffer-at-bottom
                                                (window-height . 0.25)))
         (message "%s" (crs-outbox-why-stopped params)))))))

(add-hook 'crs-connection-event-functions #'crs-outbox--on-event)

;;;; Commands

(defun crs-outbox-item-at-point ()
  "Return the item of the outbox at point, or nil."
  (when-let* ((section (crs-section-enclosing 'outgoing)))
    (crs-section-data section)))

(defun crs-outbox--require-item ()
  "Return the item at point, which there must be."
  (or (crs-outbox-item-at-point) (user-error "No item here")))

(defun crs-outbox-refresh (&optional _params)
  "Show the outbox as it is now."
  (interactive nil crs-outbox-mode)
  (crs-buffer-read 'GetOutbox nil #'crs-outbox--draw))

(defun crs-outbox-retry ()
  "Try now to send all that is queued."
  (interactive nil crs-outbox-mode)
  (message "Sending…")
  (crs-buffer-ask 'RetryOutbox nil
                  (lambda (result)
                    (crs-outbox-refresh)
                    (let ((left (length (crs-json-get result :items))))
                      (message "%s in the outbox"
                               (if (zerop left)
                                   "Nothing is left"
                                 (concat (crs-text-count left "item is" "items are")
                                         " still")))))))

(defun crs-outbox-visit ()
  "Review the pull request of the item at point, or follow the link there."
  (interactive nil crs-outbox-mode)
  (if (get-text-property (crs-section-point) 'crs-action)
      (crs-buffer-visit)
    (crs-get-review (crs-json-get (crs-outbox--require-item) :target))))

(defun crs-outbox--resend-job (item)
  "Return the part of a job of `crs-compose' that says what the text of ITEM is.
An edit gets no method: sent later, it could overwrite a newer text unseen."
  (crs-json-let (target kind thread-id) item
    (pcase kind
      ("comment" `(:title "Taken back" :method PostComment :public t :params (:Target ,target)))
      ("reply" `(:title "Reply, taken back" :method PostReply :public t
                        :params (:Target ,target :ThreadID ,thread-id)))
      ("update" '(:title "Description, taken back"))
      (_ '(:title "Taken back")))))

(defun crs-outbox--keep-text (item)
  "Keep the text of ITEM as half typed, and return the job for it, or nil.
The daemon itself keeps the text of a review."
  (crs-json-let (id target kind body) item
    (when (and (not (equal kind "review")) (> (length body) 0))
      (let ((job `(:target ,target :key (taken-back ,id) ,@(crs-outbox--resend-job item))))
        (crs-unsent-save job body)
        job))))

(defun crs-outbox--on-taken-back (item job result)
  "Report RESULT, of taking back ITEM, whose text is kept for JOB."
  (crs-json-let (okay message body) result
    (cond ((not okay) (when job (crs-unsent-forget job)))
          ((> (length body) 0) (kill-new body)))
    (crs-buffer-broadcast 'written (list :target (crs-json-get item :target)))
    (message "%s %s" message
             (cond ((not okay) "")
                   (job "Its text is in the review, as half typed.")
                   ((equal (crs-json-get item :kind) "review")
                    "The review can be changed, and sent again.")
                   (t "")))))

(defun crs-outbox-take-back ()
  "Take back the item at point, so that it is not sent.  Its text is kept."
  (interactive nil crs-outbox-mode crs-review-mode)
  (let* ((item (crs-outbox--require-item))
         ;; First, in case the daemon drops the item and dies.
         (job (crs-outbox--keep-text item)))
    (crs-connection-request 'CancelOutbox (list :ID (crs-json-get item :id))
                            (apply-partially #'crs-outbox--on-taken-back item job)
                            (lambda (sentence kind)
                              (when (and job kind) (crs-unsent-forget job))
                              (message "%s" sentence)))))

(provide 'crs-outbox)
;;; crs-outbox.el ends here

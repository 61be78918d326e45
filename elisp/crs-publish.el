;;; crs-publish.el --- See a deep review as it would be sent, and publish it  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The buffer shows the daemon's dry run, which comes with a hash.  The
;; daemon sends nothing that differs from that hash: what is published is
;; what was on this screen when the user was asked.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-ai)
(require 'crs-buffer)
(require 'crs-connection)
(require 'crs-draft)
(require 'crs-faces)
(require 'crs-finding)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-menu)
(require 'crs-note)
(require 'crs-outbox)
(require 'crs-place)
(require 'crs-section)
(require 'crs-text)
(require 'crs-write)

(defvar-local crs-publish--shown nil
  "The daemon's answer to the last dry run, or nil before there is one.")

(defvar-local crs-publish--current nil
  "Non-nil unless the options or the report have changed since the dry run.")

(defvar-local crs-publish--unconfirmed nil
  "Non-nil if findings that nobody has confirmed are to go too.")

(defvar-local crs-publish--approve nil
  "Non-nil if the review is to approve, where it may.")

(defvar-local crs-publish--minor-notes nil
  "Whether minor notes go too: t, `:json-false', or nil to follow the config.")

(defvar-local crs-publish--source nil
  "Non-nil if the markdown is shown as it is sent, and not rendered.")

(defvar-local crs-publish--sending nil
  "Non-nil while the review is being published.")

(defconst crs-publish-keys
  '(("Publish"
     ("u" crs-publish-toggle-unconfirmed "unconfirmed too")
     ("a" crs-publish-toggle-approve "approve")
     ("m" crs-publish-toggle-minor-notes "minor notes")
     ("C-c C-c" crs-publish-send "publish…"))
    ("Move"
     ("n" crs-section-next "next")
     ("p" crs-section-previous "previous")
     ("RET" crs-publish-visit "comment in the diff")
     ("TAB" crs-section-toggle "fold"))
    ("Preview"
     ("s" crs-publish-toggle-source "markdown source")
     ("B" crs-outbox "outbox")
     ("g" crs-publish-refresh "refresh")
     ("q" quit-window "back")))
  "The keys of a publication, as in `crs-menu-keys'.")

(defvar crs-publish-mode-map
  (let ((map (crs-menu-keymap crs-publish-keys)))
    (define-key map (kbd "C-c C-k") #'quit-window)
    map)
  "Keymap for `crs-publish-mode'.")

(define-derived-mode crs-publish-mode crs-buffer-mode "Publish"
  "Major mode for checking a deep review and publishing it.

\\{crs-publish-mode-map}"
  :interactive nil
  (crs-buffer-setup crs-publish-keys
                    (mapcar (lambda (event) (cons event #'crs-publish--on-change))
                            '(AIOutputChanged AIRunFinished OutboxUpdated recovered))
                    #'crs-publish--header)
  (add-hook 'window-buffer-change-functions #'crs-publish--on-shown nil t)
  (setq-local revert-buffer-function (lambda (&rest _) (crs-publish-refresh))))

;;;; From the report

(defun crs-publish--require-review ()
  "Signal an error unless this buffer has the result of a deep review."
  (unless (crs-json-get (crs-finding-report) :verdict)
    (user-error "There is no finished deep review here")))

(defun crs-publish ()
  "Show the deep review as it would be published.  Nothing is sent yet."
  (interactive nil crs-report-mode crs-review-mode)
  (crs-buffer-require-github
   (concat "nothing is published; "
           (crs-menu-hint 'crs-finding-adopt-confirmed "adopts the confirmed findings")))
  (crs-publish--require-review)
  (crs-buffer-pop-beside (crs-buffer-obtain #'crs-publish-mode crs-buffer-target))
  (unless crs-publish--sending
    (setq crs-publish--shown nil
          crs-publish--unconfirmed nil
          crs-publish--approve nil
          crs-publish--minor-notes nil)
    (crs-buffer-set-problems 'refusal nil)
    (crs-publish-refresh)
    (crs-place-go (point-min))))

(defun crs-publish-close ()
  "Mark the deep review as completed, and send nothing."
  (interactive nil crs-report-mode crs-review-mode)
  (crs-publish--require-review)
  (crs-buffer-ask 'CloseReview (crs-buffer-params)
                  (lambda (result)
                    (crs-json-let (target output) result
                      (crs-ai-broadcast-outputs target (list output))
                      (message "Closed the deep review, and sent nothing")))))

;;;; The dry run

(defun crs-publish--params (&rest params)
  "Return PARAMS with the target and the options."
  (apply #'crs-buffer-params
         :IncludeUnconfirmed (crs-json-boolean crs-publish--unconfirmed)
         :Approve (crs-json-boolean crs-publish--approve)
         (append (and crs-publish--minor-notes (list :MinorNotes crs-publish--minor-notes))
                 params)))

(defun crs-publish--minor-notes-p ()
  "Return non-nil if minor notes are to go too."
  (eq (or crs-publish--minor-notes (plist-get crs-publish--shown :minor_notes)) t))

(defun crs-publish--dry-run (&optional then)
  "Ask what would be sent, show it, and call THEN."
  (setq crs-publish--current nil)
  (crs-buffer-read 'PublishReview (crs-publish--params :DryRun t)
                   (lambda (publication)
                     (unless (crs-buffer-reading-p 'PublishReview)
                       (setq crs-publish--shown publication
                             crs-publish--current t)
                       (crs-publish--draw)
                       (when then (funcall then)))))
  (crs-publish--draw))

(defun crs-publish-refresh ()
  "Ask again what would be sent."
  (interactive nil crs-publish-mode)
  (crs-publish--dry-run))

(defun crs-publish--on-change (params)
  "Repeat the dry run, unless PARAMS is about another feature."
  (when (and (member (crs-json-get params :feature) (list nil crs-finding-feature))
             (not crs-publish--sending))
    ;; A preview that was left behind must not cost a fetch for each decision.
    (if (get-buffer-window nil t)
        (crs-publish--dry-run)
      (setq crs-publish--current nil))))

(defun crs-publish--catch-up ()
  "Ask what would be sent, unless that is known or being asked."
  (unless (or crs-publish--current crs-publish--sending (crs-buffer-reading-p 'PublishReview))
    (crs-publish--dry-run)))

(defun crs-publish--on-shown (window)
  "Catch up on what happened while the preview in WINDOW was out of sight."
  (with-current-buffer (window-buffer window)
    (when (and (derived-mode-p 'crs-publish-mode) (crs-connection-ready-p))
      (crs-publish--catch-up))))

(defun crs-publish--unchanged-p (publication)
  "Return non-nil if all of PUBLICATION was published before."
  (equal (crs-json-get publication :state) "unchanged"))

(defun crs-publish--queued ()
  "If what is on screen waits in the outbox, return a sentence that says so."
  (when (equal (crs-json-get crs-publish--shown :state) "queued")
    (concat "This waits in the outbox; " (crs-menu-hint 'crs-outbox "shows that."))))

;;;; Drawing

(defun crs-publish--event-summary ()
  "Return the event of the publication on screen and its number of comments."
  (crs-json-let (event comments) crs-publish--shown
    (and event
         (concat (crs-text-face (crs-write-event-name event) (crs-write-event-face event))
                 ", with " (crs-text-count (length comments) "inline comment")))))

(defun crs-publish--option (on command words)
  "Return a box that is ticked if ON, with the key of COMMAND and WORDS."
  (crs-text-face (concat (if on "[x] " "[ ] ") (crs-menu-hint command words))
                 (if on 'bold 'default)))

(defun crs-publish--field (label value)
  "Return a line that gives VALUE under LABEL, or nil if there is no VALUE."
  (and value (concat (crs-text-detail (format "  %-9s" label)) value "\n")))

(defun crs-publish--insert-header ()
  "Insert the options, the event, the commit and the warnings."
  (crs-json-let (commit warnings) crs-publish--shown
    (crs-section-insert
     (crs-section-begin '(header) nil
                        (crs-text-line (concat "Deep review of " crs-buffer-target) 'crs-title))
     (concat
      (crs-publish--field
       "Options" (concat (crs-publish--option crs-publish--unconfirmed
                                              'crs-publish-toggle-unconfirmed
                                              "unconfirmed too")
                         "  "
                         (crs-publish--option crs-publish--approve
                                              'crs-publish-toggle-approve "approve")
                         "  "
                         (crs-publish--option (crs-publish--minor-notes-p)
                                              'crs-publish-toggle-minor-notes "minor notes")))
      (unless (crs-publish--unchanged-p crs-publish--shown)
        (concat (crs-publish--field "Event" (crs-publish--event-summary))
                (crs-publish--field
                 "Commit" (and commit (crs-text-face (crs-text-commit commit) 'crs-name)))))
      (mapconcat (lambda (warning) (crs-buffer-remark ?! warning 'crs-attention))
                 (remq nil (append (list (crs-publish--queued)) warnings nil)) "")))))

(defun crs-publish--text (markdown bar)
  "Return MARKDOWN as lines behind BAR."
  (if crs-publish--source
      (crs-markdown-verbatim markdown bar)
    (apply #'concat (crs-markdown-mark-grades markdown (crs-markdown-rows markdown bar)))))

(defun crs-publish--insert-comment (comment parent)
  "Insert COMMENT, with its place, inside PARENT."
  (crs-note-insert
   (crs-note-make :key (list 'outgoing-comment (crs-json-get comment :findings))
                  :data comment :heading (crs-text-line (crs-draft-where comment) 'bold)
                  :body (crs-publish--text (crs-json-get comment :body)
                                           (crs-note-bar 'crs-draft)))
   parent))

(defun crs-publish--insert-review ()
  "Insert the body and the comments."
  (crs-json-let (body comments) crs-publish--shown
    (crs-section-insert (crs-section-begin-titled 'summary "Body")
                        (crs-publish--text body (crs-markdown-bar 'crs-draft)))
    (let ((parent (crs-section-begin-titled 'comments "Comments" (length comments))))
      (seq-doseq (comment comments)
        (crs-publish--insert-comment comment parent)))))

(defun crs-publish--draw ()
  "Draw the publication again, and keep the reader's place."
  (crs-buffer-draw-body
   (lambda ()
     (crs-publish--insert-header)
     (cond ((crs-publish--unchanged-p crs-publish--shown)
            (insert "\n" (crs-buffer-remark ?• (concat (crs-publish--unchanged-message) ".")
                                            'crs-good)))
           (crs-publish--shown (crs-publish--insert-review))))))

(defun crs-publish--unchanged-message ()
  "Return a sentence that says that all was published before."
  (crs-write-receipt "all of this already, so there is nothing to send"))

(defun crs-publish--header ()
  "Return the strings of the header line."
  (cond
   (crs-publish--sending (list (crs-text-face "Sending…" 'crs-attention)))
   ((crs-buffer-reading-p 'PublishReview) (list (crs-text-detail "Checking…")))
   ((crs-publish--why-unsendable)
    (list (cond ((not crs-publish--current) "Not checked")
                ((crs-publish--unchanged-p crs-publish--shown) "Nothing to send")
                ((crs-publish--queued) "In the outbox")
                (t "Cannot be sent"))
          (crs-buffer-hints 'crs-publish-refresh "checks again" 'quit-window "goes back")))
   (t (list "Not sent yet" (crs-menu-hint 'crs-publish-send "publishes it")
            (crs-buffer-hints 'quit-window "goes back")))))

;;;; Options

(defun crs-publish-toggle-unconfirmed ()
  "Publish the findings that nobody has confirmed too, or leave them out again."
  (interactive nil crs-publish-mode)
  (cl-callf not crs-publish--unconfirmed)
  (crs-publish--dry-run))

(defun crs-publish-toggle-approve ()
  "Approve if the verdict is to ship and there are no findings, or do not."
  (interactive nil crs-publish-mode)
  (cl-callf not crs-publish--approve)
  (crs-publish--dry-run))

(defun crs-publish-toggle-minor-notes ()
  "List the confirmed minor findings in the body, or leave them out again."
  (interactive nil crs-publish-mode)
  (setq crs-publish--minor-notes (crs-json-boolean (not (crs-publish--minor-notes-p))))
  (crs-publish--dry-run))

(defun crs-publish-toggle-source ()
  "Show the markdown letter for letter, or rendered again."
  (interactive nil crs-publish-mode)
  (cl-callf not crs-publish--source)
  (crs-publish--draw))

(defun crs-publish-visit ()
  "Follow the link at point, or show the place of the comment in the diff."
  (interactive nil crs-publish-mode)
  (let ((comment (crs-note-data-at-point 'outgoing-comment)))
    (if (and comment (not (get-text-property (point) 'crs-action)))
        (crs-buffer-show-place crs-buffer-target comment
                               (crs-json-get crs-publish--shown :commit))
      (crs-buffer-visit))))

;;;; Sending

(defun crs-publish--why-unsendable ()
  "Return why what is on screen cannot be sent, or nil if it can."
  (cond (crs-publish--sending "The review is being sent")
        ((not crs-publish--current) "Still checking; publish once the preview is whole")
        ((crs-publish--unchanged-p crs-publish--shown) (crs-publish--unchanged-message))
        ((crs-publish--queued))
        ((not (crs-json-get crs-publish--shown :okay))
         "This cannot be sent: see the warnings at the top")))

(defun crs-publish--receipt (target publication)
  "Return what to tell the user once PUBLICATION, on TARGET, has arrived."
  (if (crs-publish--unchanged-p publication)
      (crs-publish--unchanged-message)
    (crs-write-receipt (concat "the deep review of " target))))

(defun crs-publish--ask-and-send (verb)
  "Ask whether to send what is on screen, starting with VERB, and then do."
  (when-let* ((reason (crs-publish--why-unsendable)))
    (user-error "%s" reason))
  ;; Before the prompt, during which the preview could be drawn again.
  (let ((params (crs-publish--params :Preview (crs-json-get crs-publish--shown :preview)))
        (buffer (current-buffer)))
    (unless (yes-or-no-p (format "%s as yourself (%s)? " verb (crs-publish--event-summary)))
      (user-error "Nothing was sent"))
    (setq crs-publish--sending t)
    (crs-buffer-set-problems 'refusal nil)
    (force-mode-line-update)
    (crs-write 'PublishReview params
               (apply-partially #'crs-publish--receipt crs-buffer-target)
               (apply-partially #'crs-buffer-call buffer #'crs-buffer-close)
               (apply-partially #'crs-buffer-call buffer #'crs-publish--on-refused))))

(defun crs-publish--ask-again ()
  "Ask about the preview that has changed, if the user is still looking at it."
  (when (crs-buffer-selected-p)
    (with-local-quit
      (crs-publish--ask-and-send "It has changed.  Publish this"))))

(defun crs-publish--on-refused (sentence kind)
  "Show that the review was refused with SENTENCE and KIND, and how it stands now."
  (setq crs-publish--sending nil
        crs-publish--current nil)
  (crs-buffer-set-problems 'refusal (list sentence))
  (when (crs-connection-ready-p)
    (crs-publish--dry-run (and (equal kind "expired")
                               (lambda () (crs-buffer-later #'crs-publish--ask-again)))))
  (crs-place-go (point-min))
  (display-buffer (current-buffer)))

(defun crs-publish-send ()
  "Publish the review as it is shown, if you confirm it."
  (interactive nil crs-publish-mode)
  (crs-publish--catch-up)
  (crs-publish--ask-and-send "Publish"))

(provide 'crs-publish)
;;; crs-publish.el ends here

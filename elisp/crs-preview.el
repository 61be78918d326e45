;;; crs-preview.el --- See a review whole, and submit it  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The preview opens with what the review has, while the daemon asks GitHub.
;; Its answer comes with a hash, and the daemon sends nothing that differs
;; from it: what is submitted is what was on this screen.
;;
;; No verdict is chosen at first.  The key that sends is also the one that
;; saves a comment and opens the preview, and once too often must do no harm.
;;
;; A review of local work is a round, and is handed back to the agent.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-browse)
(require 'crs-buffer)
(require 'crs-comment)
(require 'crs-connection)
(require 'crs-draft)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-menu)
(require 'crs-note)
(require 'crs-pending)
(require 'crs-place)
(require 'crs-redraw)
(require 'crs-section)
(require 'crs-source)
(require 'crs-target-name)
(require 'crs-text)
(require 'crs-unsent)
(require 'crs-write)

(declare-function crs-round-copy-prompt "crs-round")

(defconst crs-preview-verdicts
  '(("APPROVE" . crs-preview-approve)
    ("REQUEST_CHANGES" . crs-preview-request-changes)
    ("COMMENT" . crs-preview-comment))
  "An alist from each of GitHub's review events to the command that chooses it.")

(defvar-local crs-preview--head nil
  "The head commit of the diff that the user has reviewed.")

(defvar-local crs-preview--event nil
  "The verdict that the user has chosen, or nil.")

(defvar-local crs-preview--hash nil
  "The daemon's hash of the review on screen, or nil until that is checked.")

(defvar-local crs-preview--allowed-events nil
  "A vector of the verdicts that GitHub allows the user, or nil if unknown.")

(defvar-local crs-preview--daemon-warnings nil
  "The warnings that the daemon gave when it last checked the review.")

(defvar-local crs-preview--approval-warnings nil
  "The warnings that it gave then for an approval alone.")

(defvar-local crs-preview--shown-approval-warnings nil
  "Those that were put before the user when they chose to approve.")

(defvar-local crs-preview--sending nil
  "Non-nil while the review is being submitted.")

(defconst crs-preview-keys
  '(("Verdict"
     ("a" crs-preview-approve "approve")
     ("r" crs-preview-request-changes "request changes")
     ("c" crs-preview-comment "comment")
     ("C-c C-c" crs-preview-send "send"))
    ("Change"
     ("f" crs-comment-summary "summary")
     ("e" crs-comment-edit "edit draft")
     ("d" crs-comment-delete "delete draft"))
    ("Move"
     ("n" crs-section-next "next")
     ("p" crs-section-previous "previous")
     ("RET" crs-preview-visit "draft in the diff")
     ("TAB" crs-section-toggle "fold")
     ("~" crs-source-toggle "source")
     ("b" crs-browse "browser" crs-buffer-on-github-p))
    ("Preview"
     ("g" crs-preview-refresh "refresh")
     ("q" quit-window "back")))
  "The keys of a preview, as in `crs-menu-keys'.")

(defvar crs-preview-mode-map
  (let ((map (crs-menu-keymap crs-preview-keys)))
    (define-key map (kbd "C-c C-k") #'quit-window)
    map)
  "Keymap for `crs-preview-mode'.")

(define-derived-mode crs-preview-mode crs-buffer-mode "Preview"
  "Major mode for checking a review and submitting it.

\\{crs-preview-mode-map}"
  :interactive nil
  (crs-buffer-setup crs-preview-keys
                    '((reviewer . crs-preview--on-change)
                      (unsent . crs-preview--draw)
                      (recovered . crs-preview-refresh))
                    #'crs-preview--header)
  (crs-redraw-setup)
  (setq-local revert-buffer-function (lambda (&rest _) (crs-preview-refresh))))

(defun crs-preview ()
  "Show your review as it would be sent.  Nothing is sent yet."
  (interactive nil crs-review-mode)
  ;; A review is of the whole diff, even if one commit is on screen.
  (let ((diff-id (crs-load-whole-diff-id (crs-load-require-outline)))
        (head (crs-load-metadata :head_sha))
        (state (if (crs-load-scope) (crs-draft-state-without-lines) crs-draft-state)))
    (crs-buffer-pop-beside (crs-buffer-obtain #'crs-preview-mode crs-buffer-target))
    (unless crs-preview--sending
      (setq crs-draft-diff-id diff-id
            crs-draft-state state
            crs-preview--head head
            crs-preview--event nil
            crs-preview--allowed-events nil
            crs-preview--daemon-warnings nil
            crs-preview--approval-warnings nil)
      (crs-buffer-set-problems 'refusal nil)
      (crs-preview-refresh)
      (crs-place-go (point-min)))))

(defun crs-preview-refresh (&optional _params)
  "Ask again what would be sent."
  (interactive nil crs-preview-mode)
  (setq crs-preview--hash nil)
  (crs-buffer-read 'PreviewReview (crs-draft-params :HeadSHA crs-preview--head)
                   (lambda (preview)
                     (unless (crs-buffer-reading-p 'PreviewReview)
                       (crs-preview--set-state preview)
                       (crs-preview--draw))))
  (crs-preview--draw))

(defun crs-preview--set-state (preview)
  "Keep PREVIEW, the answer to `PreviewReview', as what this buffer shows."
  (crs-draft-set-state preview)
  (setq crs-preview--hash (crs-json-get preview :preview)
        crs-preview--allowed-events (crs-json-get preview :events)
        crs-preview--daemon-warnings (crs-json-list preview :warnings)
        crs-preview--approval-warnings (crs-json-list preview :approval_warnings)))

(defun crs-preview--on-change (params)
  "Show the user's own change in PARAMS."
  (crs-draft-take-change params)
  ;; A preview that was left behind must not cost a fetch for each draft.
  (if (get-buffer-window nil t)
      (crs-preview-refresh)
    (setq crs-preview--hash nil)
    (crs-preview--draw)))

;;;; Drawing

(defun crs-preview--allowed-p (event)
  "Return non-nil unless the daemon has said that the user may not choose EVENT."
  (or (not crs-preview--allowed-events)
      (seq-contains-p crs-preview--allowed-events event)))

(defun crs-preview--event-name (event)
  "Return what the user is told that the verdict EVENT is."
  (if (and (crs-buffer-local-p) (equal event "APPROVE"))
      "the work is done"
    (crs-write-event-name event)))

(defun crs-preview--verdict-line ()
  "Return the verdicts to choose from, with the chosen one marked."
  (mapconcat (pcase-lambda (`(,event . ,command))
               (let ((text (crs-menu-hint command (crs-preview--event-name event))))
                 (if (equal event crs-preview--event)
                     (crs-text-face (concat "(•) " text) (crs-write-event-face event))
                   (concat "( ) " text))))
             (seq-filter (lambda (verdict) (crs-preview--allowed-p (car verdict)))
                         crs-preview-verdicts)
             "   "))

(defun crs-preview--approving-p ()
  "Return non-nil if the chosen verdict is an approval."
  (equal crs-preview--event "APPROVE"))

(defun crs-preview--warnings ()
  "Return the sentences to read before sending."
  (append crs-preview--daemon-warnings
          (and (crs-preview--approving-p) crs-preview--approval-warnings)
          (mapcar (lambda (entry)
                    (format "Half typed, and not part of this review: %s."
                            (plist-get (car entry) :title)))
                  (seq-remove (lambda (entry) (crs-unsent-question-p (car entry)))
                              (crs-unsent-all crs-buffer-target)))))

(defun crs-preview--insert-header ()
  "Insert the verdict, the commit and the warnings."
  (crs-section-insert
   (crs-section-begin '(header) nil
                      (crs-text-face (concat "Your review of "
                                             (crs-target-name-for-display crs-buffer-target))
                                     'crs-title))
   (concat (crs-text-detail "  Verdict  ") (crs-preview--verdict-line) "\n"
           (crs-text-detail (if (crs-target-name-work-p crs-buffer-target)
                                "  Snapshot "
                              "  Commit   "))
           (crs-text-face (crs-text-commit crs-preview--head) 'crs-name) "\n"
           (and (crs-buffer-local-p)
                (concat (crs-text-detail "  Goes to  ")
                        "your agent, on this machine; nothing goes to GitHub\n"))
           (mapconcat (lambda (warning) (crs-buffer-remark ?! warning 'crs-attention))
                      (crs-preview--warnings) ""))))

(defun crs-preview--insert-summary ()
  "Insert the summary, or how to write one."
  (let ((summary (crs-draft-summary)))
    (crs-section-insert
     (crs-section-begin-titled 'summary "Summary")
     (if (> (length summary) 0)
         (crs-draft-summary-lines)
       (concat "  " (crs-text-detail
                     (concat "None; " (crs-menu-hint 'crs-comment-summary "writes one.")))
               "\n")))))

(defun crs-preview--insert-drafts ()
  "Insert the drafts, and what was begun in the browser."
  (let ((parent (crs-section-begin-titled 'drafts "Drafts" (length (crs-draft-all)))))
    (dolist (draft (crs-draft-all))
      (crs-draft-insert draft parent))
    (when-let* ((review (crs-draft-browser-review)))
      (crs-pending-insert-browser-review review parent))))

(defun crs-preview--draw (&optional _params)
  "Draw the preview again, and keep the reader's place."
  (crs-buffer-draw-body (lambda ()
                          (crs-preview--insert-header)
                          (crs-preview--insert-summary)
                          (crs-preview--insert-drafts))))

(defun crs-preview--header ()
  "Return the strings of the header line."
  (list (cond (crs-preview--sending (crs-text-face "Sending…" 'crs-attention))
              ((crs-buffer-reading-p 'PreviewReview) (crs-text-detail "Checking…"))
              (t "Not sent yet"))
        (if crs-preview--event
            (crs-menu-hint 'crs-preview-send (if (crs-buffer-local-p) "hands it back" "sends it"))
          "choose a verdict")
        (crs-buffer-hints 'quit-window "goes back")))

;;;; Commands

(defun crs-preview--choose (event)
  "Make EVENT the verdict."
  (unless (crs-preview--allowed-p event)
    (user-error (if (crs-buffer-local-p)
                    "You cannot %s now; the warning above says why"
                  "GitHub does not let you %s here")
                (crs-write-event-name event)))
  (setq crs-preview--event event)
  (crs-preview--draw))

(defun crs-preview-approve ()
  "Make this review an approval.  That does not send it."
  (interactive nil crs-preview-mode)
  (crs-preview--choose "APPROVE")
  (when (setq crs-preview--shown-approval-warnings crs-preview--approval-warnings)
    (crs-section-set-folded (crs-section-get '(header)) nil)
    (crs-place-go (point-min))))

(defun crs-preview-request-changes ()
  "Make this review a request for changes.  That does not send it."
  (interactive nil crs-preview-mode)
  (crs-preview--choose "REQUEST_CHANGES"))

(defun crs-preview-comment ()
  "Make this review a comment, without a verdict.  That does not send it."
  (interactive nil crs-preview-mode)
  (crs-preview--choose "COMMENT"))

(defun crs-preview-visit ()
  "Show the draft at point in the diff, or follow the link there."
  (interactive nil crs-preview-mode)
  (if-let* (((not (get-text-property (crs-section-point) 'crs-action)))
            (draft (crs-note-data-at-point 'listed-draft 'listed-browser)))
      (crs-buffer-show-place crs-buffer-target draft crs-draft-diff-id)
    (crs-buffer-visit)))

(defun crs-preview--check-ready ()
  "Signal an error unless the review on screen can be sent."
  (cond (crs-preview--sending (user-error "The review is being sent"))
        ((not crs-preview--event)
         (user-error "Choose a verdict first: %s" (crs-preview--verdict-line)))
        ((not crs-preview--hash)
         (unless (crs-buffer-reading-p 'PreviewReview)
           (crs-preview-refresh))
         (user-error "Still checking; send once the preview is whole"))))

(defun crs-preview--confirm-late-warnings ()
  "Ask about the warnings that have come since the user chose to approve."
  (when-let* (((crs-preview--approving-p))
              (late (seq-difference crs-preview--approval-warnings
                                    crs-preview--shown-approval-warnings)))
    (unless (y-or-n-p (concat (crs-text-line (string-join late " ")) " Approve all the same? "))
      (user-error "Nothing was sent"))))

(defun crs-preview--params ()
  "Return the parameters that submit what is on screen, if the user agrees."
  ;; An agent can read a draft beside the code that it was written on.
  (let* ((orphans (if (crs-buffer-local-p) 0 (length (crs-draft-orphans))))
         (params (crs-draft-params
                  :Event crs-preview--event :HeadSHA crs-preview--head
                  :Body (or (crs-draft-summary) "") :OldBody (or (crs-draft-summary) "")
                  :Preview crs-preview--hash
                  :KeepOrphans (crs-json-boolean (> orphans 0)))))
    (crs-preview--confirm-late-warnings)
    (unless (or (zerop orphans)
                (yes-or-no-p (format "%s would stay behind.  Send the rest? "
                                     (crs-text-count orphans "orphaned draft"))))
      (user-error "Nothing was sent"))
    params))

(defun crs-preview--on-refused (sentence _kind)
  "Show that the review was refused with SENTENCE, and how it stands now."
  (setq crs-preview--sending nil)
  (crs-buffer-set-problems 'refusal (list sentence))
  (when (crs-connection-ready-p)
    (crs-preview-refresh))
  (crs-place-go (point-min))
  (display-buffer (current-buffer)))

(defun crs-preview--receipt ()
  "Return what the user is told once the review on screen has arrived."
  (let ((verdict (crs-preview--event-name crs-preview--event))
        (review (crs-buffer-find 'crs-review-mode crs-buffer-target)))
    (if (crs-buffer-local-p)
        (crs-text-join (format "Handed the round back (%s)" verdict)
                       (crs-buffer-call review #'crs-menu-hint
                                        'crs-round-copy-prompt "copies it as a prompt"))
      (crs-write-receipt (format "your review of %s (%s)" crs-buffer-target verdict)))))

(defun crs-preview--on-sent ()
  "Close this preview.  A review of local work that is behind the disk is synced.
It could not show the round that has just been handed back otherwise."
  (let ((review (and (crs-buffer-local-p) (crs-buffer-find 'crs-review-mode crs-buffer-target))))
    (crs-buffer-close)
    (when (and review (crs-buffer-call review #'crs-load-pending-update))
      (crs-buffer-call review #'revert-buffer))))

(defun crs-preview-send ()
  "Send the review to GitHub, or hand it back to the agent, as it is shown."
  (interactive nil crs-preview-mode)
  (crs-preview--check-ready)
  (let ((params (crs-preview--params))
        (receipt (crs-preview--receipt))
        (buffer (current-buffer)))
    (setq crs-preview--sending t)
    (crs-buffer-set-problems 'refusal nil)
    (force-mode-line-update)
    (crs-write 'SubmitReview params
               (lambda (result) (crs-text-join receipt (crs-json-get result :message)))
               (apply-partially #'crs-buffer-call buffer #'crs-preview--on-sent)
               (apply-partially #'crs-buffer-call buffer #'crs-preview--on-refused))))

(provide 'crs-preview)
;;; crs-preview.el ends here

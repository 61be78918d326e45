;;; crs-compose.el --- The buffer in which a comment is written  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Each change of the text is written to a file, which goes only when the
;; daemon has the text or the user cancels.  Saving hides the buffer at once;
;; if the daemon refuses, it comes back as it was, with the reason.
;;
;; A job keeps the diff that was on screen when it began.  So a push that is
;; taken up meanwhile cannot give its line number another meaning.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-conflict)
(require 'crs-connection)
(require 'crs-draft)
(require 'crs-evil)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-names)
(require 'crs-preface)
(require 'crs-syntax)
(require 'crs-target-name)
(require 'crs-text)
(require 'crs-unsent)
(require 'crs-write)

(defvar crs-compose-senders nil
  "An alist from a method to the function that sends the text of a job for it.
It is for the methods that do not take the text as a comment's Body.  The
function gets the job, the text, and ON-SAVED and ON-ERROR.  It calls the
first with no arguments, or the second with a sentence and perhaps the kind of
error.")

(defvar-local crs-compose--saving nil
  "Non-nil while the daemon has yet to answer for the text.")

(defvar crs-compose-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map (kbd "C-c C-c") #'crs-compose-save)
    (define-key map (kbd "C-c C-k") #'crs-compose-cancel)
    (dolist (command '(save-buffer evil-save-and-close evil-save-modified-and-close))
      (define-key map (vector 'remap command) #'crs-compose-save))
    map)
  "Keymap for `crs-compose-mode'.")

(define-minor-mode crs-compose-mode
  "Minor mode for writing a comment, a summary, a suggestion or a question.

\\{crs-compose-mode-map}"
  :interactive nil
  (if crs-compose-mode
      (add-hook 'after-change-functions #'crs-compose--write-file nil t)
    (remove-hook 'after-change-functions #'crs-compose--write-file t)))

(defvar crs-compose-reply-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map (kbd "C-c C-s") #'crs-compose-send-reply)
    (define-key map (kbd "C-c C-r") #'crs-compose-send-reply-and-resolve)
    map)
  "Keymap for `crs-compose-reply-mode'.")

(define-minor-mode crs-compose-reply-mode
  "Minor mode for writing a reply, which need not wait for the review.

\\{crs-compose-reply-mode-map}"
  :interactive nil)

;; Choosing another major mode must not stop the text from being kept.
(put 'crs-compose--saving 'permanent-local t)
(put 'crs-compose--setup 'permanent-local-hook t)

;;;; Opening

(defun crs-compose (&rest job)
  "Let the user write the text for JOB, from where they left it if they did.
JOB is a plist:

:target   The pull request, or the local work.
:key      What tells this job from the others on that target.  That of a
          new reply is (reply THREAD-ID), which lets it be sent at once.
:title    What the user is told that they are writing.
:method   The method that gets the text, or nil if none can.
:params   Its other parameters.
:initial  The text to start from.
:complete Non-nil if that is a question that can be asked as it is.
:verb     What saving does, as the header line says it; by default \"saves\".
:help     A sentence to show above the text.
:if-refused  A sentence to show after the reason, if the place is refused.
:quote    Code to show above the text.
:public   Non-nil if the text goes to GitHub, or to the agent, at once.
:code-of  For a suggestion, the file whose code the text is."
  (setq job (crs-conflict-resume job))
  (crs-compose--display (or (crs-compose--reuse job) (crs-compose--make job)))
  (setq crs-unsent-job job)
  (crs-compose--broadcast-change job)
  (crs-preface-show-job job))

(defun crs-compose-draft (draft)
  "Edit DRAFT, which a reply has brought, unless the user has left this buffer."
  (when (crs-buffer-selected-p)
    (crs-json-let (id body) draft
      (crs-compose :target crs-buffer-target :key (list 'edit id) :initial body
                   :title (concat "Draft on " (crs-draft-where draft))
                   :method 'EditComment
                   :params (crs-draft-review-params :ID id :OldBody body)))))

(defun crs-compose-summary (summary)
  "Edit SUMMARY, which is that of the user's review of this buffer's target."
  (crs-compose :target crs-buffer-target :key 'summary :title "Summary of your review"
               :method 'SetFeedback :params (crs-draft-review-params :OldBody (or summary ""))
               :initial summary))

(defun crs-compose--reuse (job)
  "Return the buffer that has the user's text for JOB, or nil."
  (when-let* ((buffer (crs-unsent-buffer job)))
    (with-current-buffer buffer
      (cond (crs-compose--saving
             (user-error "What you last wrote here is still being saved"))
            ;; What it started from may be out of date.
            ((crs-compose--untouched-p) (ignore (crs-buffer-close)))
            (t buffer)))))

(defun crs-compose--make (job)
  "Return a new buffer for JOB."
  (crs-json-let (title initial) job
    (with-current-buffer (generate-new-buffer (format "*crs: %s*" title))
      (let ((kept (crs-unsent-text job)))
        (crs-compose--start-mode job)
        (insert (or kept initial ""))
        (when kept
          (message "This is the text that you left unfinished here")))
      (when (plist-get job :code-of)
        (goto-char (point-min))
        (setq indent-tabs-mode (and (string-search "\t" initial) t))
        (back-to-indentation))
      (setq buffer-undo-list nil
            crs-unsent-job job)
      (add-hook 'kill-buffer-hook #'crs-compose--on-kill nil t)
      (add-hook 'after-change-major-mode-hook #'crs-compose--setup nil t)
      (crs-compose--setup)
      ;; A blank line ends a quotation, under which the user's words go.
      (when (or (zerop (buffer-size))
                (and (not (plist-get job :code-of)) (string-suffix-p "\n\n" (crs-compose--text))))
        (crs-evil-start-typing))
      (current-buffer))))

(defun crs-compose--start-mode (job)
  "Start the major mode for the text of JOB."
  (if-let* ((path (plist-get job :code-of)))
      (crs-syntax-start-for path)
    (funcall (if (fboundp 'gfm-mode) 'gfm-mode #'text-mode))
    ;; In a comment, GitHub shows each line break.
    (auto-fill-mode -1)
    ;; A fence that is indented like the code above it closes nothing.
    (electric-indent-local-mode -1)
    (visual-line-mode)))

(defun crs-compose--setup ()
  "Turn on `crs-compose-mode' and set the header line, after any major mode."
  (crs-compose-mode)
  (when (crs-compose--thread-id)
    (crs-compose-reply-mode))
  (unless (plist-get crs-unsent-job :code-of)
    (crs-names-setup (plist-get crs-unsent-job :target)))
  (face-remap-add-relative 'header-line 'crs-header-line)
  (setq header-line-format (if crs-compose-reply-mode
                               (crs-compose--reply-header crs-unsent-job)
                             (crs-compose--header crs-unsent-job))))

(defun crs-compose--thread-id ()
  "Return the id of the thread that this text is a new reply in, or nil."
  (pcase (plist-get crs-unsent-job :key)
    (`(reply ,id) id)))

(defun crs-compose--hint (command words &optional face)
  "Return the key that runs COMMAND here, followed by WORDS, in FACE."
  (crs-text-face (substitute-command-keys (format "\\[%s] %s" command words))
                 (or face 'crs-detail)))

(defun crs-compose--reply-header (job)
  "Return the header line for JOB, a reply.  Its keys alone fill 80 columns."
  (crs-text-header-line
   (crs-compose--hint 'crs-compose-save "saves")
   (crs-compose--hint 'crs-compose-send-reply "sends" 'crs-attention)
   (crs-compose--hint 'crs-compose-send-reply-and-resolve "sends and resolves" 'crs-attention)
   (crs-compose--hint 'crs-compose-cancel "cancels")
   (crs-text-line (plist-get job :title) 'bold)))

(defun crs-compose--header (job)
  "Return the header line for JOB."
  (crs-json-let (title public verb) job
    (crs-text-header-line
     ;; A longer title would push the keys out of a window of 80 columns.
     (crs-text-line (if verb (truncate-string-to-width title 44 nil nil "…") title) 'bold)
     (if public
         (crs-compose--hint 'crs-compose-save "sends it at once" 'crs-attention)
       (crs-compose--hint 'crs-compose-save (or verb "saves")))
     (crs-compose--hint 'crs-compose-cancel "cancels"))))

(defun crs-compose--display (buffer)
  "Select BUFFER in a window under the selected one."
  ;; A question is short, and the answer above it is to stay readable.
  (let ((question (crs-unsent-question-p (buffer-local-value 'crs-unsent-job buffer))))
    (pop-to-buffer buffer `((display-buffer-reuse-window display-buffer-below-selected)
                            (window-height . ,(if question 0.2 0.35))))))

;;;; Keeping

(defun crs-compose--text ()
  "Return all the text of this buffer."
  (save-restriction
    (widen)
    (buffer-substring-no-properties (point-min) (point-max))))

(defun crs-compose--untouched-p ()
  "Return non-nil if this buffer has nothing that the user wrote."
  (equal (crs-compose--text) (or (plist-get crs-unsent-job :initial) "")))

(defun crs-compose--write-file (&rest _change)
  "Write the text of this buffer to its file, so that it survives a crash."
  ;; An error would take this function off its hook for good.
  (condition-case failure
      (save-match-data
        (if (crs-compose--untouched-p)
            (crs-unsent-forget crs-unsent-job)
          (crs-unsent-save crs-unsent-job (crs-compose--text))))
    (error (crs-preface-show-error (concat "This text would not survive a crash: "
                                           (error-message-string failure))))))

(defun crs-compose--broadcast-change (job)
  "Tell the buffers on the target of JOB that half-typed text has changed."
  (crs-buffer-broadcast 'unsent (list :target (plist-get job :target))))

(defun crs-compose--on-kill ()
  "Have the review list the text of this buffer as half typed, if it is kept."
  (crs-compose--broadcast-change (prog1 crs-unsent-job (setq crs-unsent-job nil))))

(defun crs-compose-discard (job text)
  "Throw away TEXT, which was for JOB, onto the kill ring."
  (kill-new text)
  (crs-unsent-forget job)
  (crs-compose--broadcast-change job)
  (message "Discarded; the text is on the kill ring"))

;;;; Finishing

(defun crs-compose--body ()
  "Return the text as the daemon is to get it."
  (let ((text (crs-compose--text)))
    (cond (crs-compose--saving (user-error "This is being saved"))
          ((not (plist-get crs-unsent-job :method))
           (user-error "This text belongs nowhere now: copy what you need of it"))
          ((plist-get crs-unsent-job :code-of)
           (when (crs-compose--untouched-p)
             (user-error "Change the code first: this suggests nothing"))
           (crs-markdown-suggestion text))
          ((and (crs-unsent-question-p crs-unsent-job)
                (or (string-blank-p text)
                    (and (crs-compose--untouched-p) (not (plist-get crs-unsent-job :complete)))))
           (user-error "Type a question first"))
          ((and (string-blank-p text)
                (not (memq (plist-get crs-unsent-job :method)
                           '(SetFeedback UpdateFinding UpdatePR))))
           (user-error "There is nothing to save"))
          (t (crs-text-trim-end text)))))

(defun crs-compose--set-saving (saving)
  "Record whether the daemon is SAVING the text, which must then stay as it is."
  (setq crs-compose--saving saving
        buffer-read-only saving))

(defun crs-compose--reopen (sentence &optional kind)
  "Bring this buffer back, because its text was refused with SENTENCE.
KIND is the kind of that error."
  (crs-compose--set-saving nil)
  (crs-preface-show-error sentence)
  (if (active-minibuffer-window)
      (display-buffer (current-buffer))
    (crs-compose--display (current-buffer)))
  (when (and (equal kind "refused") (crs-conflict-base crs-unsent-job))
    (crs-conflict-look-for crs-unsent-job #'crs-compose--start-from)))

(defun crs-compose--start-from (base)
  "Let the text of this buffer replace BASE, which the user has now been shown."
  (let ((help "This text was changed elsewhere after you began. Copy what is to stay of \
that change into yours, and try again: yours then replaces it."))
    (setq crs-unsent-job (crs-json-with (crs-conflict-with-base crs-unsent-job base) :help help))
    (crs-preface-show-error help)
    (crs-compose--write-file)))

(defun crs-compose-store (method params on-saved on-error)
  "Have the daemon store the draft or the summary, by METHOD with PARAMS.
Call ON-SAVED with no arguments, or ON-ERROR with a sentence and a kind."
  (crs-connection-request
   method params
   (lambda (result)
     (funcall on-saved)
     (let ((target (plist-get params :Target)))
       (if (eq method 'SetFeedback)
           (crs-draft-announce-summary target (crs-json-get result :feedback)
                                       (crs-json-get result :rendered_feedback))
         (crs-draft-announce target (plist-get params :DiffID)
                             (crs-json-get result :id) result)))
     (message "Saved; it is sent when you submit the review"))
   on-error))

(defun crs-compose--send (job body on-saved on-error)
  "Give BODY to the daemon for JOB.
See `crs-compose-senders' for ON-SAVED and ON-ERROR."
  (crs-json-let (target method params public) job
    (let ((params `(:Body ,body ,@params))
          (sender (alist-get method crs-compose-senders)))
      (cond (sender (funcall sender job body on-saved on-error))
            (public (crs-write method params (if (crs-target-name-local-p target)
                                                 (crs-write-receipt "the comment" target)
                                               (concat "Sent to " (crs-write-recipient)))
                               on-saved on-error))
            (t (crs-compose-store method params on-saved
                                  (lambda (sentence kind)
                                    (message "%s" sentence)
                                    (funcall on-error sentence kind))))))))

(defun crs-compose--finish (sender body)
  "Hide this buffer while SENDER, as in `crs-compose-senders', sends BODY."
  (let ((job crs-unsent-job)
        (buffer (current-buffer)))
    (crs-compose--set-saving t)
    (quit-windows-on buffer)
    (crs-buffer-call buffer sender job body
                     (lambda ()
                       (crs-unsent-forget job)
                       (kill-buffer buffer)
                       (when (crs-conflict-base job) (crs-conflict-close)))
                     (apply-partially #'crs-buffer-call buffer #'crs-compose--reopen))))

(defun crs-compose-save ()
  "Save this text as part of your review, or send it if the header says so."
  (interactive nil crs-compose-mode)
  (let ((body (crs-compose--body))
        (target (plist-get crs-unsent-job :target)))
    (when (or (not (plist-get crs-unsent-job :public))
              (crs-target-name-local-p target)
              (y-or-n-p (format "Send this to %s now, for all to see? " target)))
      (crs-compose--finish #'crs-compose--send body))))

(defun crs-compose--post-reply (resolve)
  "Send this reply at once, and then RESOLVE its thread or not."
  (let ((thread-id (or (crs-compose--thread-id) (user-error "This is not a new reply"))))
    (crs-compose--finish
     (lambda (job body on-saved on-error)
       (crs-write 'PostReply (list :Target (plist-get job :target) :ThreadID thread-id
                                   :DiffID (plist-get (plist-get job :params) :DiffID)
                                   :Body body :Resolve (crs-json-boolean resolve))
                  (crs-write-receipt "the reply" (plist-get job :target)) on-saved on-error))
     (crs-compose--body))))

(defun crs-compose-send-reply ()
  "Send this reply now.  Your drafts stay as they are."
  (interactive nil crs-compose-reply-mode)
  (crs-compose--post-reply nil))

(defun crs-compose-send-reply-and-resolve ()
  "Send this reply now, and resolve its thread.  Your drafts stay as they are."
  (interactive nil crs-compose-reply-mode)
  (crs-compose--post-reply t))

(defun crs-compose-cancel ()
  "Stop writing.  What you wrote goes onto the kill ring."
  (interactive nil crs-compose-mode)
  (when crs-compose--saving
    (user-error "This is being saved"))
  (unless (crs-compose--untouched-p)
    (crs-compose-discard crs-unsent-job (crs-compose--text)))
  (crs-buffer-close))

;;;###autoload
(defun crs-resume ()
  "Take up a comment or a question that you left half typed, on any pull request."
  (interactive)
  ;; This can be the first command, and the text may need one of `crs-compose-senders'.
  (require 'crs)
  (let ((choices (mapcar (pcase-lambda (`(,job . ,text))
                           (cons (format "%s · %s · %s"
                                         (crs-target-name-for-display (plist-get job :target))
                                         (plist-get job :title) (crs-text-excerpt text))
                                 job))
                         (or (crs-unsent-all) (user-error "Nothing is half typed")))))
    (apply #'crs-compose (cdr (assoc (completing-read (format-prompt "Resume" (caar choices))
                                                      choices nil t nil nil (caar choices))
                                     choices)))))

(define-obsolete-function-alias 'crs-compose-leftovers #'crs-unsent-leftovers "0.2.0")

(provide 'crs-compose)
;;; crs-compose.el ends here

;;; crs-threads.el --- Open review threads in your own files  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; `crs-threads-mode' is a Flymake backend.  The daemon finds the threads of
;; the branch, and places them in the text of the buffer, saved or not.
;;
;; Flymake asks after each change, and this file also asks when the daemon has
;; news, without running the other backends again.  A buffer has one request
;; under way at a time, and an answer about an older text is dropped.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-apply)
(require 'crs-buffer)
(require 'crs-checkout)
(require 'crs-compose)
(require 'crs-connection)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-text)
(require 'crs-thread)
(require 'crs-thread-view)
(require 'crs-trust)

;; Flymake loads compile and more, which a review can do without.
(declare-function flymake-diagnostic-data "flymake" t t)
(declare-function flymake-diagnostic-text "flymake" t t)
(declare-function flymake-diagnostic-type "flymake" t t)
(declare-function flymake-diagnostics "flymake")
(declare-function flymake-make-diagnostic "flymake")
(declare-function flymake-running-backends "flymake")
(declare-function flymake-start "flymake")
(defvar flymake-diagnostic-functions)
(defvar flymake-mode)
(defvar flymake-start-on-flymake-mode)

(defvar crs-threads-mode)

(defvar-local crs-threads--report nil
  "The function with which Flymake last asked for this buffer's threads, or nil.")

(defvar-local crs-threads--request nil
  "The state of the request for this buffer's threads.
It is nil, `sent', or `repeat' if another is to follow the one that was sent.")

(defvar-local crs-threads--targets nil
  "The targets whose news concerns this file.")

(defvar-local crs-threads--warning nil
  "A sentence that says why threads may be missing, or nil.")

(defvar-local crs-threads--flymake nil
  "What this mode has done to Flymake in this buffer.
It is nil, (started . BACKENDS) while Flymake runs without its BACKENDS, or
`ended' once that Flymake has been turned off.")

(put 'crs-thread 'flymake-category 'flymake-note)
(put 'crs-thread 'flymake-type-name "thread")

;;;; Diagnostics

(defun crs-threads--excerpt (comment)
  "Return the author of COMMENT and the start of its text, as one line."
  (crs-json-let (author body) comment
    (let ((prose (car (split-string (string-limit body 400) "^ *\\(?:```\\|~~~\\|<sub>\\)"))))
      (format "%s: %s" author
              (truncate-string-to-width
               (substring-no-properties (crs-markdown-plain-line (string-clean-whitespace prose)))
               160 nil nil "…")))))

(defun crs-threads--text (thread)
  "Return the line that Flymake shows for THREAD."
  (crs-json-let (comments suggestion-id claimed-done code-changed place-in-doubt) thread
    (let ((replies (1- (length comments))))
      (propertize
       (crs-text-line
        (crs-text-join (crs-threads--excerpt (aref comments 0))
                       (and (> replies 0) (crs-text-count replies "reply" "replies"))
                       (and suggestion-id "suggestion")
                       (and claimed-done "claimed done")
                       (cond (code-changed "code changed")
                             (claimed-done "code unchanged"))
                       (and place-in-doubt "place in doubt")))
       'help-echo-inhibit-substitution t))))

(defun crs-threads--diagnostic (thread)
  "Return the diagnostic for THREAD.  One on the whole file is on its first line."
  (crs-json-let (start-line line) thread
    (save-excursion
      (goto-char (point-min))
      (let ((end (line-end-position (or line 1))))
        (forward-line (1- (or start-line line 1)))
        (skip-chars-forward " \t")
        ;; An empty overlay would vanish, so one on an empty line takes in a newline.
        (when (>= (point) end)
          (setq end (min (1+ end) (point-max)))
          (goto-char (1- end)))
        (flymake-make-diagnostic (current-buffer) (point) end 'crs-thread
                                 (crs-threads--text thread) thread)))))

(defun crs-threads--publish (threads)
  "Make THREADS those that Flymake shows in this buffer, if it has asked."
  (when (and crs-threads--report flymake-mode
             (memq #'crs-threads--backend (flymake-running-backends)))
    (save-restriction
      (widen)
      ;; Without a region, a second report would add to the first.
      (funcall crs-threads--report (mapcar #'crs-threads--diagnostic threads)
               :region (cons (point-min) (point-max))))))

;;;; Flymake

(defun crs-threads--backend (report &rest _)
  "Have the threads of this buffer passed to REPORT, as a backend of Flymake."
  (setq crs-threads--report report)
  (crs-threads--update))

(defun crs-threads--add-backend ()
  "Make Flymake ask for the threads in this buffer."
  (add-hook 'flymake-diagnostic-functions #'crs-threads--backend nil t))

(defun crs-threads--start-flymake ()
  "Turn Flymake on for the threads alone.
The user has not asked for its other backends, some of which run the code."
  (setq crs-threads--flymake (cons 'started flymake-diagnostic-functions))
  (setq-local flymake-diagnostic-functions (list #'crs-threads--backend))
  (let ((flymake-start-on-flymake-mode nil))
    (flymake-mode))
  (add-hook 'flymake-mode-hook #'crs-threads--restore-backends nil t)
  (flymake-start))

(defun crs-threads--restore-backends ()
  "Give Flymake its other backends back, now that someone else has switched it."
  (remove-hook 'flymake-mode-hook #'crs-threads--restore-backends t)
  ;; A language server may have put its own there.
  (when (equal flymake-diagnostic-functions (list #'crs-threads--backend))
    (setq flymake-diagnostic-functions (cdr crs-threads--flymake)))
  (setq crs-threads--flymake 'ended))

;;;; Asking the daemon

(defun crs-threads--show (found)
  "Show FOUND, the answer to `GetFileThreads'."
  (let ((threads (crs-json-list found :threads)))
    (setq crs-threads--targets (crs-json-list found :targets))
    (if (and threads (not flymake-mode) (not crs-threads--flymake))
        (crs-threads--start-flymake)
      (crs-threads--publish threads))))

(defun crs-threads--on-answer (tick found)
  "Take in FOUND, the answer about the text that this buffer had at TICK."
  (let ((repeat (eq crs-threads--request 'repeat))
        (current (eql tick (buffer-chars-modified-tick))))
    (setq crs-threads--request nil
          crs-threads--warning (crs-json-get found :warning))
    (force-mode-line-update)
    (cond ((not crs-threads-mode))
          (repeat (crs-threads--update))
          (current (crs-threads--show found))
          ;; If it is on, Flymake asks again once the typing stops.
          ((not flymake-mode) (crs-threads--update)))))

(defun crs-threads--ask ()
  "Ask the daemon for the threads of this buffer, and start it if need be."
  (if crs-threads--request
      (setq crs-threads--request 'repeat)
    (setq crs-threads--request 'sent)
    (let ((answer (apply-partially #'crs-buffer-call (current-buffer)
                                   #'crs-threads--on-answer (buffer-chars-modified-tick))))
      (crs-connection-request
       'GetFileThreads
       `(:File ,buffer-file-name
               ,@(and (or (buffer-modified-p) (not (verify-visited-file-modtime)))
                      (list :Text (crs-checkout-text))))
       answer
       (lambda (sentence _kind)
         (funcall answer (list :warning sentence)))))))

(defun crs-threads--update ()
  "Ask for the threads of this buffer, unless the daemon is down.
Typing must not keep starting a daemon that crashes."
  (if crs-connection-failure
      (progn (setq crs-threads--warning crs-connection-failure)
             (crs-threads--publish nil))
    (crs-threads--ask)))

(defun crs-threads--on-shown (window)
  "Catch up with what has happened while WINDOW did not show this file."
  (with-current-buffer (window-buffer window)
    (when crs-threads-mode
      ;; This is called during redisplay.
      (crs-buffer-later #'crs-threads--update))))

(defun crs-threads--on-event (event params)
  "Update the files on screen that EVENT with PARAMS concerns."
  (when (memq event '(PRUpdated EventsMissed connected))
    (dolist (buffer (delete-dups (mapcar #'window-buffer (window-list-1 nil nil t))))
      (with-current-buffer buffer
        (when (and crs-threads-mode
                   (or (not (eq event 'PRUpdated))
                       (member (crs-json-get params :target) crs-threads--targets)))
          (crs-threads--update))))))

(add-hook 'crs-connection-event-functions #'crs-threads--on-event)

;;;; Commands

(defun crs-threads--shown (&optional start end)
  "Return the diagnostics of the threads between START and END, or of all."
  (seq-filter (lambda (diagnostic) (eq (flymake-diagnostic-type diagnostic) 'crs-thread))
              (flymake-diagnostics start end)))

(defun crs-threads--refuse (sentence)
  "Signal an error with SENTENCE, and with why threads may be missing."
  (cond (crs-threads--warning (user-error "%s. %s" sentence crs-threads--warning))
        ((and crs-threads--flymake (not flymake-mode))
         (user-error "%s: flymake-mode, which shows them, is off" sentence))
        (t (user-error "%s" sentence))))

(defun crs-threads--at-point ()
  "Return the thread on this line.  Ask which, if there are several."
  (let* ((diagnostics (crs-threads--shown (line-beginning-position) (line-beginning-position 2)))
         (choices (cl-loop for diagnostic in diagnostics
                           for number from 1
                           collect (cons (format "%d %s" number (flymake-diagnostic-text diagnostic))
                                         (flymake-diagnostic-data diagnostic)))))
    (cond ((not choices) (crs-threads--refuse "No open thread on this line"))
          ((length= choices 1) (cdar choices))
          ((cdr (assoc (completing-read "Thread: " choices nil t) choices)))
          (t (user-error "No thread was chosen")))))

(defun crs-threads-read ()
  "Show the whole of the thread on this line."
  (interactive nil crs-threads-mode)
  (crs-json-let (target id) (crs-threads--at-point)
    (crs-thread-view-open target id)))

(defun crs-threads-reply ()
  "Write a reply to the thread on this line.  Nothing is sent until you say so."
  (interactive nil crs-threads-mode)
  (crs-json-let (target id comment-id comments) (crs-threads--at-point)
    (crs-compose :target target :key (list 'reply id)
                 :title (format "Reply on %s:%d" (file-name-nondirectory buffer-file-name)
                                (line-number-at-pos nil t))
                 :quote (crs-threads--excerpt (aref comments (1- (length comments))))
                 :method 'AddComment :params (list :Target target :ReplyToID comment-id))))

(defun crs-threads-apply ()
  "Apply the suggestion of the thread on this line, as `crs-apply-suggestion' does."
  (interactive nil crs-threads-mode)
  (crs-json-let (target id) (crs-threads--at-point)
    (crs-buffer-ask 'GetPROutline (crs-thread-view-params target id)
                    (lambda (outline)
                      (crs-buffer-later #'crs-apply-thread
                                        target (crs-thread-in-outline outline id))))))

(defun crs-threads--go (beyond-p direction)
  "Go to the nearest thread whose start is BEYOND-P point, in DIRECTION, a word."
  (let* ((starts (mapcar #'overlay-start
                         (seq-filter (lambda (overlay)
                                       (memq (overlay-get overlay 'flymake-diagnostic)
                                             (crs-threads--shown)))
                                     (overlays-in (point-min) (point-max)))))
         (beyond (seq-filter (lambda (start) (funcall beyond-p start (point))) starts)))
    (unless beyond
      (crs-threads--refuse (format "No open thread %s this place" direction)))
    (goto-char (car (last (sort beyond beyond-p))))
    (message "%s" (mapconcat #'flymake-diagnostic-text (crs-threads--shown (point)) "\n"))))

(defun crs-threads-next ()
  "Go to the next open thread in this file."
  (interactive nil crs-threads-mode)
  (crs-threads--go #'> "after"))

(defun crs-threads-previous ()
  "Go to the previous open thread in this file."
  (interactive nil crs-threads-mode)
  (crs-threads--go #'< "before"))

(defun crs-threads-refresh ()
  "Ask for the threads of this file again, and start the daemon if it is down."
  (interactive nil crs-threads-mode)
  (crs-threads--ask))

(defun crs-threads-help ()
  "List the keys of `crs-threads-mode'."
  (interactive nil crs-threads-mode)
  (describe-keymap 'crs-threads-mode-map))

;;;; The modes

(defvar crs-threads-command-map
  (let ((map (make-sparse-keymap)))
    (define-key map (kbd "RET") #'crs-threads-read)
    (define-key map "c" #'crs-threads-reply)
    (define-key map "I" #'crs-threads-apply)
    (define-key map "n" #'crs-threads-next)
    (define-key map "p" #'crs-threads-previous)
    (define-key map "g" #'crs-threads-refresh)
    (define-key map "?" #'crs-threads-help)
    map)
  "The commands of `crs-threads-mode', to bind under a prefix of your choice.")

(defvar crs-threads-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map (kbd "C-c #") crs-threads-command-map)
    map)
  "Keymap for `crs-threads-mode'.")

(defun crs-threads--lighter ()
  "Return the name of the mode for the mode line, marked if threads may be missing."
  (if crs-threads--warning
      (propertize " Threads?" 'face 'crs-attention 'help-echo crs-threads--warning)
    " Threads"))

(defun crs-threads--local-file-p ()
  "Return non-nil if this buffer visits a file on this machine."
  (and buffer-file-name (not (file-remote-p buffer-file-name))))

(defun crs-threads--turn-on ()
  "Begin to show the threads in this buffer."
  (require 'flymake)
  (crs-threads--add-backend)
  ;; Eglot puts its own backend in the place of all others.
  (add-hook 'eglot-managed-mode-hook #'crs-threads--add-backend nil t)
  (add-hook 'window-buffer-change-functions #'crs-threads--on-shown nil t)
  (when flymake-mode
    (flymake-start '(on-display)))
  (when (and (get-buffer-window nil t) (not crs-threads--request))
    (crs-threads--ask)))

(defun crs-threads--turn-off ()
  "Take the threads out of this buffer, and leave Flymake as it was found."
  (crs-threads--publish nil)
  (when (consp crs-threads--flymake)
    (flymake-mode -1))
  (remove-hook 'flymake-diagnostic-functions #'crs-threads--backend t)
  (remove-hook 'eglot-managed-mode-hook #'crs-threads--add-backend t)
  (remove-hook 'window-buffer-change-functions #'crs-threads--on-shown t)
  (setq crs-threads--report nil
        crs-threads--flymake nil))

;;;###autoload
(define-minor-mode crs-threads-mode
  "Show the open review threads of this file's branch as Flymake diagnostics.
They are those of the branch's pull request, and of the rounds that you have
handed back to an agent.  If Flymake is off when the first thread is found,
it is turned on without its other backends.

\\{crs-threads-mode-map}"
  :lighter (:eval (crs-threads--lighter))
  :group 'crs
  (cond ((not crs-threads-mode) (crs-threads--turn-off))
        ((crs-threads--local-file-p) (crs-threads--turn-on))
        ;; No error, since a mode hook also runs in buffers without a file.
        (t (crs-threads-mode -1))))

(defun crs-threads--turn-on-in-repository ()
  "Turn on `crs-threads-mode' if this file is in a repository of the user's."
  (when (and (crs-threads--local-file-p)
             (not (string-search "/.git/" buffer-file-name))
             (not (crs-trust-worktree-p buffer-file-name))
             (locate-dominating-file buffer-file-name ".git"))
    (crs-threads-mode)))

;;;###autoload
(define-globalized-minor-mode global-crs-threads-mode
  crs-threads-mode crs-threads--turn-on-in-repository
  :group 'crs)

(provide 'crs-threads)
;;; crs-threads.el ends here

;;; crs-buffer.el --- What all crs buffers share  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A crs buffer makes requests on its own behalf, hears the events that
;; concern its target, and says what is wrong in two places: in full in the
;; status lines at its top, and in brief in its header line, which stays in
;; view.  A mode takes part by calling `crs-buffer-setup'.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-auth) ; It supplies the tokens that a request may lack.
(require 'crs-connection)
(require 'crs-faces)
(require 'crs-gc)
(require 'crs-menu)
(require 'crs-place)
(require 'crs-section)
(require 'crs-target-name)
(require 'crs-text)

(defvar-local crs-buffer-target nil
  "The pull request, range or working tree that this buffer is about, or nil.
It is what the user typed until the daemon has given its canonical form.")

(defvar crs-buffer--new-names nil
  "An alist from the old name of each target whose branch was renamed to the new.
A comment that was begun before the rename is saved under the old one.")

(defvar-local crs-buffer--directory nil
  "Where `crs-buffer-target' was typed, or nil once it is canonical.")

(defvar-local crs-buffer--handlers nil
  "An alist from an event to a function that is called with its params.")

(defvar-local crs-buffer--header-function nil
  "Function that returns the strings of the header line.")

(defvar-local crs-buffer--problems nil
  "An alist from a source of trouble to the sentences that describe it.")

(defvar-local crs-buffer--reads nil
  "The requests of `crs-buffer-read' that are under way.
Each is (METHOD), or (METHOD PARAMS ON-RESULT) if it is to be made again.")

(defvar-local crs-buffer--disconnected nil
  "Non-nil if the daemon has stopped since this buffer last heard from it.")

(defvar crs-buffer-show-place-functions nil
  "Functions that show a place in a review, for `crs-buffer-show-place'.
Each gets the arguments of that function.  The review adds its own, so that
the buffers that lead to it need not require it.")

(defun crs-buffer-setup (keys handlers header-function)
  "Make the current buffer a crs buffer, as its major mode starts.
KEYS is the table for `crs-menu-keys'.  HANDLERS is an alist from events
to functions of their params; beside those of the connection there is
`recovered', for when a new daemon runs or notifications were dropped
while Emacs did not read.  HEADER-FUNCTION returns the
strings of the header line."
  (crs-menu-setup keys)
  (setq crs-buffer--handlers handlers
        crs-buffer--header-function header-function
        header-line-format '(:eval (crs-buffer-header-line))
        buffer-read-only t
        buffer-undo-list t
        truncate-lines nil
        word-wrap t
        bidi-paragraph-direction 'left-to-right
        show-trailing-whitespace nil)
  (setq-local truncate-partial-width-windows nil)
  (face-remap-add-relative 'header-line 'crs-header-line)
  ;; The arrows or the backslash at each wrapped line are noise in prose.
  (setq-local fringe-indicator-alist (cons '(continuation nil nil) fringe-indicator-alist))
  (setq buffer-display-table
        (copy-sequence (or buffer-display-table standard-display-table
                           (make-display-table))))
  (set-display-table-slot buffer-display-table 'wrap ?\s))

(define-derived-mode crs-buffer-mode special-mode "crs"
  "Parent of the crs modes whose buffers are made of sections."
  :interactive nil
  (crs-section-setup)
  ;; A minor mode that adds keywords must not wipe our faces.
  (setq-local font-lock-unfontify-region-function #'ignore))

;;;; Buffers and targets

(defun crs-buffer-all ()
  "Return all crs buffers."
  (seq-filter (lambda (buffer) (buffer-local-value 'crs-buffer--handlers buffer))
              (buffer-list)))

(defun crs-buffer-find (mode target)
  "Return the buffer in MODE that is about TARGET, or nil."
  (let ((directory default-directory))
    (seq-find (lambda (buffer)
                (with-current-buffer buffer
                  (and (derived-mode-p mode)
                       (equal crs-buffer-target target)
                       (member crs-buffer--directory (list nil directory)))))
              (crs-buffer-all))))

(defun crs-buffer-obtain (mode target)
  "Return the buffer in MODE that is about TARGET, and make it if need be."
  (or (crs-buffer-find mode target)
      (with-current-buffer (generate-new-buffer "*crs*")
        (funcall mode)
        (setq crs-buffer-target target
              crs-buffer--directory default-directory)
        (crs-buffer--rename)
        (crs-buffer-draw-status)
        (current-buffer))))

(defun crs-buffer--rename ()
  "Name the current buffer after its mode and its target."
  (rename-buffer (format "*crs %s: %s*" (downcase mode-name)
                         (crs-target-name-for-display crs-buffer-target))
                 t))

(defun crs-buffer-set-target (target)
  "Make TARGET, the daemon's name for it, the target of this buffer.
Return non-nil if that differs from the name that the buffer had."
  (setq crs-buffer--new-names (assoc-delete-all target crs-buffer--new-names))
  (unless (or crs-buffer--directory (member crs-buffer-target (list nil target)))
    (push (cons crs-buffer-target target) crs-buffer--new-names))
  (setq crs-buffer--directory nil)
  (unless (equal target crs-buffer-target)
    (setq crs-buffer-target target)
    (crs-buffer--rename)
    t))

(defun crs-buffer-local-p ()
  "Return non-nil if this buffer is about a range or a working tree."
  (crs-target-name-local-p crs-buffer-target))

(defun crs-buffer-on-github-p ()
  "Return non-nil unless this buffer is about a range or a working tree."
  (not (crs-buffer-local-p)))

(defun crs-buffer-require-github (consequence)
  "Signal an error if this buffer is about local work.
CONSEQUENCE ends the sentence that says so."
  (when (crs-buffer-local-p)
    (user-error "Local work is not on GitHub, so %s" consequence)))

(defun crs-buffer-params (&rest params)
  "Return PARAMS with those that name the target of this buffer."
  `(:Target ,crs-buffer-target
            ,@(and crs-buffer--directory
                   (not (file-remote-p crs-buffer--directory))
                   (list :Dir (expand-file-name crs-buffer--directory)))
            ,@params))

;;;; Requests

(defun crs-buffer-request (method params &optional on-result on-error)
  "Ask for METHOD with PARAMS on behalf of the current buffer.
Call ON-RESULT with the result in this buffer, if it still lives.  Show
an error in it until METHOD next succeeds, and call ON-ERROR with its kind."
  (let* ((buffer (current-buffer))
         (fail (lambda (sentence kind)
                 (when (buffer-live-p buffer)
                   (with-current-buffer buffer
                     (unless (and crs-buffer--handlers (get-buffer-window))
                       (message "%s" sentence))
                     (crs-buffer-set-problems method (list sentence))
                     (when on-error (funcall on-error kind)))))))
    (crs-connection-request
     method params
     (lambda (result)
       (when (buffer-live-p buffer)
         (with-current-buffer buffer
           (crs-buffer-set-problems method nil)
           ;; A buffer that is half drawn must not pass for a whole one.
           (condition-case-unless-debug bug
               (when on-result (funcall on-result result))
             (error (funcall fail (format "A bug in crs kept it from showing \
the reply to %s: %s" method (error-message-string bug))
                             nil))))))
     fail)))

(defun crs-buffer-read (method params on-result)
  "Ask for METHOD with PARAMS and call ON-RESULT, one request at a time.
A burst of notifications then costs two requests, and an older answer can
never arrive after a newer one."
  (if-let* ((reading (assq method crs-buffer--reads)))
      (setcdr reading (list params on-result))
    (let* ((reading (list method))
           (finish (lambda (&optional _kind)
                     (setq crs-buffer--reads (delq reading crs-buffer--reads))
                     (when (and (cdr reading) (crs-connection-ready-p))
                       (apply #'crs-buffer-read method (cdr reading))))))
      (push reading crs-buffer--reads)
      (crs-buffer-request method params
                          (lambda (result)
                            (funcall finish)
                            (funcall on-result result))
                          finish))))

(defun crs-buffer-reading-p (method)
  "Return non-nil if `crs-buffer-read' has an answer to METHOD to come."
  (and (assq method crs-buffer--reads) t))

(defun crs-buffer-ask (method params on-result &optional on-error)
  "Ask for METHOD with PARAMS for a command that was given in this buffer.
ON-RESULT and ON-ERROR are as for `crs-buffer-request'.  But an error is
only echoed, since it leaves nothing wrong with the buffer."
  (let ((buffer (current-buffer)))
    (crs-connection-request
     method params
     (lambda (result) (crs-buffer-call buffer on-result result))
     (lambda (sentence kind)
       (message "%s" sentence)
       (crs-buffer-call buffer (or on-error #'ignore) kind)))))

(defun crs-buffer-call (buffer function &rest arguments)
  "In BUFFER, if it still lives, apply FUNCTION to ARGUMENTS."
  (when (buffer-live-p buffer)
    (with-current-buffer buffer
      (apply function arguments))))

(defun crs-buffer-selected-p ()
  "Return non-nil if the user is in this buffer, and not at a prompt."
  (and (eq (window-buffer) (current-buffer)) (not (active-minibuffer-window))))

(defun crs-buffer-later (function &rest arguments)
  "Apply FUNCTION to ARGUMENTS in this buffer, outside any process filter.
There it may prompt, and may signal a `user-error'."
  (let ((buffer (current-buffer)))
    (run-at-time 0 nil (lambda ()
                         (condition-case refusal
                             ;; Emacs 28 takes a question from a timer for the mouse's.
                             (let ((use-dialog-box nil))
                               (apply #'crs-buffer-call buffer function arguments))
                           (user-error (message "%s" (cadr refusal))))))))

;;;; Events

(defun crs-buffer--handle (event params)
  "Call this buffer's handlers for EVENT with PARAMS."
  (pcase-dolist (`(,name . ,handler) crs-buffer--handlers)
    (when (eq name event)
      (funcall handler params))))

(defun crs-buffer--track-connection (event)
  "Update the status lines after EVENT, and recover if news may be missing."
  (when (eq event 'disconnected)
    (setq crs-buffer--disconnected t))
  (when (and (eq event 'connected) crs-buffer--disconnected)
    (setq crs-buffer--disconnected nil
          crs-buffer--problems nil)
    (crs-buffer--handle 'recovered nil))
  (when (eq event 'EventsMissed)
    (crs-buffer--handle 'recovered nil))
  (when (memq event '(connected disconnected ConfigChanged))
    (crs-buffer-draw-status)))

(defun crs-buffer-broadcast (event &optional params)
  "Pass EVENT with PARAMS to the buffers that it concerns.
A buffer without a target, such as the list, hears of every target."
  (let* ((target (plist-get params :target))
         (new-name (cdr (assoc target crs-buffer--new-names)))
         (buffers (crs-buffer-all)))
    (dolist (buffer buffers)
      ;; What fails in one buffer must not keep the news from the others.
      (crs-connection-call
       #'crs-buffer-call buffer
       (lambda ()
         (when (or (null target) (member crs-buffer-target (list nil target new-name)))
           (crs-buffer--track-connection event)
           (crs-buffer--handle event params)))))
    (when (and buffers (eq event 'disconnected))
      (crs-connection-recover))))

(add-hook 'crs-connection-event-functions #'crs-buffer-broadcast)

;;;; Status

(defun crs-buffer-set-problems (source sentences)
  "Show SENTENCES as what is wrong with SOURCE, a symbol."
  (when (and crs-buffer--handlers
             (not (equal sentences (alist-get source crs-buffer--problems))))
    (setf (alist-get source crs-buffer--problems nil t) sentences)
    (crs-buffer-draw-status)))

(defun crs-buffer-problems ()
  "Return the sentences that say what is wrong, each once."
  (let ((all (delete-dups
              (append (and crs-buffer--disconnected crs-connection-failure
                           (list crs-connection-failure))
                      crs-connection-config-errors
                      (seq-mapcat #'cdr (reverse crs-buffer--problems))
                      nil))))
    ;; One cause often fails several requests, with more or less context.
    (seq-remove (lambda (sentence)
                  (seq-some (lambda (other)
                              (and (not (eq other sentence))
                                   (string-search sentence other)))
                            all))
                all)))

(defun crs-buffer-remark (mark text face)
  "Return TEXT in FACE as indented lines, with the character MARK before them."
  (propertize
   (concat (crs-text-add-face
            (format "%c %s" mark (crs-text-reveal
                                  (string-replace "\n" "\n  " (crs-text-trim text))))
            face)
           "\n")
   'wrap-prefix "  "))

(defun crs-buffer-body-start ()
  "Return the position after the status lines."
  (or (text-property-not-all (point-min) (point-max) 'crs-status t)
      (point-max)))

(defun crs-buffer-draw-status ()
  "Bring the status lines at the top of the buffer up to date."
  (let ((status (concat
                 (and crs-connection-notice
                      (crs-buffer-remark ?• crs-connection-notice 'crs-notice))
                 (mapconcat (lambda (problem) (crs-buffer-remark ?! problem 'crs-bad))
                            (crs-buffer-problems) ""))))
    (save-restriction
      (widen)
      (unless (equal status (buffer-substring (point-min) (crs-buffer-body-start)))
        (crs-place-replace (point-min) (crs-buffer-body-start)
                           (lambda () (insert (propertize status 'crs-status t))))))
    (force-mode-line-update)))

(defun crs-buffer-draw-body (inserter)
  "Replace all but the status lines with what INSERTER inserts."
  (crs-gc-postpone)
  (save-restriction
    (widen)
    (crs-place-replace (crs-buffer-body-start) (point-max) inserter))
  (force-mode-line-update))

(defun crs-buffer-hints (&rest hints)
  "Return a line that names the key of each of HINTS, and that of the menu.
HINTS alternate between a command and the words that follow its key."
  (crs-text-detail
   (mapconcat (lambda (hint) (apply #'crs-menu-hint hint))
              (seq-partition (append hints '(crs-menu "for keys")) 2) " · ")))

(defun crs-buffer-banner ()
  "Return the count of problems with which the header line starts, or nil."
  (when-let* ((problems (crs-buffer-problems)))
    (crs-text-banner (crs-text-count (length problems) "problem"))))

(defun crs-buffer-header-line ()
  "Return the header line of this buffer."
  (apply #'crs-text-header-line (crs-buffer-banner) (funcall crs-buffer--header-function)))

;;;; Commands

(defun crs-buffer-action (text function &rest arguments)
  "Return TEXT such that visiting it applies FUNCTION to ARGUMENTS."
  (propertize text 'crs-action (cons function arguments)))

(defun crs-buffer-visit ()
  "Go to what is at point: a file of the index, an item or a link."
  (interactive nil crs-buffer-mode)
  (apply (or (get-text-property (crs-section-point) 'crs-action)
             (user-error "Nothing to open here"))))

(defun crs-buffer-show-place (target place version)
  "Show PLACE in the review of TARGET, and keep the selected window in view.
PLACE names a file, a line or a comment.  With `:outside_diff', its line is
shown in the real file.  VERSION is the id or the head commit of the diff
that its line is in."
  (run-hook-with-args 'crs-buffer-show-place-functions target place version))

(defun crs-buffer-pop-beside (buffer)
  "Select BUFFER in a window that leaves the selected one in view."
  (pop-to-buffer
   buffer
   `((display-buffer-reuse-window display-buffer-reuse-mode-window
                                  display-buffer-in-direction)
     (mode crs-report-mode crs-plugins-mode crs-preview-mode crs-outbox-mode
           crs-publish-mode crs-stream-mode crs-images-mode crs-learned-mode crs-chat-mode
           crs-checks-mode crs-check-log-mode)
     ,@(if (>= (window-total-width) 150)
           '((direction . right) (window-width . 0.42))
         '((direction . below) (window-height . 0.5))))))

(defun crs-buffer-close ()
  "Kill this buffer, and give up the windows that were made for it."
  (let ((buffer (current-buffer)))
    (quit-windows-on buffer)
    (kill-buffer buffer)))

(define-obsolete-function-alias 'crs-buffer-adopt #'crs-buffer-set-target "0.2.0")

(provide 'crs-buffer)
;;; crs-buffer.el ends here

;;; crs-connection.el --- The connection to the crs daemon  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; One daemon serves every buffer.  It starts when the first request is
;; made, and requests wait until it has answered `Hello'.  Nothing here
;; blocks, and only `Hello' has a timeout: any other request may be waiting
;; for the network, and fails by itself if the daemon dies.
;;
;; This file knows nothing of buffers.  It reports through
;; `crs-connection-event-functions'.

;;; Code:

(require 'jsonrpc)
(require 'seq)
(require 'subr-x)
(require 'crs-home)
(require 'crs-json)

(defcustom crs-program "crs"
  "The crs program: a name on the variable `exec-path', or a file name.
It is run as \"PROGRAM serve\" in your home directory."
  :type 'string
  :group 'crs)

(defconst crs-connection-protocol 1
  "The version of the protocol that this package speaks.")

(defconst crs-connection--restart-interval 30
  "The least number of seconds between two automatic restarts of the daemon.")

(defconst crs-connection--install-hint
  "run \"cargo install --locked --path .\" in the source of crs"
  "How to install the program.")

(defconst crs-connection--stopped-message "The crs daemon stopped; a sync starts it again."
  "What the user is told when the daemon has ended.")

(defvar crs-connection-event-functions nil
  "Functions called with an EVENT and its PARAMS.
EVENT is the name of a notification, `connected' or `disconnected'.")

(defvar crs-connection-auth-function (lambda (_retry give-up) (funcall give-up))
  "Function called when a request fails for want of a token.
It gets two functions, RETRY and GIVE-UP, and must call one in the end.")

(defvar crs-connection-notice nil
  "A line that the daemon wants kept on screen, or nil.")

(defvar crs-connection-config-errors nil
  "The reasons why the config file does not load.")

(defvar crs-connection-failure nil
  "Why no daemon is running, or nil.")

(defvar crs-connection--current nil
  "The connection to the daemon, or nil.")

(defvar crs-connection--process nil
  "The process of `crs-connection--current', or nil.")

(defvar crs-connection--hello-answered nil
  "Non-nil if the last daemon to start has answered `Hello'.")

(defvar crs-connection--waiting nil
  "The arguments of requests that wait for a daemon, newest first.")

(defvar crs-connection--restarted-at 0
  "When the daemon was last restarted automatically, in seconds since the epoch.")

;;;; Requests

(defun crs-connection-ready-p ()
  "Return non-nil if a daemon is running and has answered."
  (and crs-connection--current
       crs-connection--hello-answered
       (jsonrpc-running-p crs-connection--current)))

(defun crs-connection-request (method params on-result on-error)
  "Ask the daemon for METHOD with PARAMS, starting it if need be.
Call ON-RESULT with the result, or ON-ERROR with a sentence for the
user and the kind of error, a string or nil."
  (crs-connection-send
   method params on-result
   (lambda (sentence kind)
     (if (equal kind "auth")
         (funcall crs-connection-auth-function
                  (lambda () (crs-connection-send method params on-result on-error))
                  (lambda () (crs-connection-call on-error sentence kind)))
       (funcall on-error sentence kind)))))

(defun crs-connection-send (method params on-result on-error)
  "Ask once for METHOD with PARAMS, and call ON-RESULT or ON-ERROR."
  (if (crs-connection-ready-p)
      ;; Raw bytes cannot be made into JSON, and a pipe can break.
      (condition-case failure
          (jsonrpc-async-request
           crs-connection--current method (or params (make-hash-table :size 1))
           :timeout nil
           :success-fn (lambda (result) (crs-connection-call on-result result))
           :error-fn (lambda (error)
                       (apply #'crs-connection-call on-error
                              (crs-connection--explain error))))
        (error (apply #'crs-connection-call on-error (crs-connection--explain-unsent failure))))
    (push (list method params on-result on-error) crs-connection--waiting)
    (crs-connection-start)))

(defun crs-connection--explain (error)
  "Return the sentence and the kind of the JSON-RPC ERROR, as a list."
  (crs-json-let (code message data) error
    ;; `jsonrpc' makes up this code when the process ends.
    (if (eql code -1)
        (list crs-connection--stopped-message nil)
      (list message (and (listp data) (plist-get data :kind))))))

(defun crs-connection--explain-unsent (failure)
  "Return the sentence and the kind for FAILURE, which kept a request in Emacs."
  ;; Its data can quote the request, which may hold a token.
  (if (eq (car failure) 'wrong-type-argument)
      '("This text has bytes that are not Unicode, such as \\377: remove them." "usage")
    (list crs-connection--stopped-message nil)))

(defun crs-connection-call (function &rest arguments)
  "Call FUNCTION with ARGUMENTS, and report any error as a message.
In Emacs 28 this runs in the process filter, where an error would strand
the messages that came in the same read."
  (with-demoted-errors "crs: %S"
    (apply function arguments)))

(defun crs-connection--emit (event &optional params)
  "Tell the listeners of EVENT with PARAMS."
  (run-hook-wrapped 'crs-connection-event-functions
                    (lambda (listener) (ignore (crs-connection-call listener event params)))))

(defun crs-connection--on-notification (connection method params)
  "Pass on the notification METHOD with PARAMS from CONNECTION."
  (when (eq connection crs-connection--current)
    (when (eq method 'ConfigChanged)
      (setq crs-connection-config-errors (crs-json-list params :errors)))
    (crs-connection--emit method params)))

;;;; Starting

(defun crs-connection-start ()
  "Start the daemon, unless there is one."
  (unless crs-connection--current
    (setq crs-connection--hello-answered nil)
    (condition-case failure
        (crs-connection--send-hello
         (setq crs-connection--current (crs-connection--open)))
      (error (crs-connection--close (error-message-string failure))))))

(defun crs-connection--directory ()
  "Return a local directory for the daemon to run in."
  (let ((home (expand-file-name "~/" temporary-file-directory)))
    (if (file-directory-p home) home temporary-file-directory)))

(defun crs-connection--find-program ()
  "Return the file that `crs-program' names."
  (let ((default-directory (crs-connection--directory)))
    (or (executable-find crs-program)
        (user-error "Cannot find the program `%s': %s, or set \
`crs-program' to where it is" crs-program crs-connection--install-hint))))

(defun crs-connection--environment ()
  "Return the program's environment, whose PATH has the variable `exec-path'.
An Emacs that a desktop has started often has a poor PATH, and its user has
mended only that variable.  A buffer's own value is left out, since one daemon
serves all projects."
  (let* ((directories (append (default-value 'exec-path)
                              (split-string (or (getenv "PATH") "") path-separator t)))
         (local-p (lambda (directory) (and directory (not (file-remote-p directory)))))
         (expand (lambda (directory)
                   (expand-file-name (directory-file-name directory)
                                     (crs-connection--directory))))
         (path (delete-dups (mapcar expand (seq-filter local-p directories)))))
    (cons (concat "PATH=" (string-join path path-separator)) process-environment)))

(defun crs-connection-program-output (&rest arguments)
  "Return what the program prints for ARGUMENTS.
Emacs waits for it, so it must need neither the network nor a model."
  (let ((program (crs-connection--find-program))
        (default-directory (crs-connection--directory))
        (coding-system-for-read 'utf-8))
    (with-temp-buffer
      (unless (eql (apply #'call-process program nil t nil arguments) 0)
        (user-error "%s" (string-trim (buffer-string))))
      (buffer-string))))

(defun crs-connection--spawn (program)
  "Run PROGRAM as the daemon and return its process."
  (let ((default-directory (crs-connection--directory))
        (process-environment (crs-connection--environment))
        ;; Both are fixed when a process is made, in the versions of Emacs
        ;; that heed them, and both slow down a large reply.
        (process-adaptive-read-buffering nil)
        (read-process-output-max (* 1024 1024)))
    (make-process :name "crs" :command (list program "serve")
                  :connection-type 'pipe :coding 'utf-8-emacs-unix :noquery t
                  ;; `jsonrpc' expects this very name.
                  :stderr (get-buffer-create "*crs stderr*"))))

(defun crs-connection--open ()
  "Return a connection to a new daemon."
  (let ((program (crs-connection--find-program)))
    (apply #'make-instance 'jsonrpc-process-connection
           :name "crs"
           :process (lambda ()
                      (setq crs-connection--process (crs-connection--spawn program)))
           :notification-dispatcher #'crs-connection--on-notification
           :on-shutdown #'crs-connection--on-shutdown
           ;; Logging each message would double the cost of a large one.
           (if (slot-exists-p 'jsonrpc-connection '-events-buffer-config)
               '(:events-buffer-config (:size 0))
             '(:events-buffer-scrollback-size 0)))))

(defun crs-connection--send-hello (connection)
  "Ask the daemon on CONNECTION which protocol it speaks."
  (let ((refuse (lambda (&optional _error)
                  (when (and (eq connection crs-connection--current)
                             (jsonrpc-running-p connection))
                    (crs-connection--close
                     (format-message "`%s' does not answer as the crs daemon \
does: set `crs-program' to the crs program" crs-program))))))
    (jsonrpc-async-request
     connection 'Hello (make-hash-table :size 1)
     :timeout 30 :timeout-fn refuse :error-fn refuse
     :success-fn (lambda (hello)
                   (when (eq connection crs-connection--current)
                     (crs-connection--on-hello hello))))))

(defun crs-connection--on-hello (hello)
  "Send the waiting requests if HELLO, the daemon's answer, names our protocol."
  (crs-json-let (protocol notice home) hello
    (if (not (eql protocol crs-connection-protocol))
        (crs-connection--close
         (format-message "`%s' speaks protocol %s and this package speaks %s: %s"
                         crs-program protocol crs-connection-protocol
                         (if (and (numberp protocol) (> protocol crs-connection-protocol))
                             "run \"make package\" in the source of crs, then \
M-x package-install-file"
                           crs-connection--install-hint)))
      (setq crs-connection--hello-answered t
            crs-connection-failure nil
            crs-connection-notice notice
            crs-home-reported home
            crs-connection-config-errors (crs-json-list hello :config_errors))
      (dolist (request (crs-connection--take-waiting))
        (apply #'crs-connection-send request))
      (crs-connection--emit 'connected))))

(defun crs-connection--take-waiting ()
  "Return the requests that wait for a daemon, oldest first, and forget them."
  (prog1 (nreverse crs-connection--waiting)
    (setq crs-connection--waiting nil)))

;;;; Stopping

(defun crs-connection-stop ()
  "Stop the daemon, if there is one."
  (when crs-connection--current
    (setq crs-connection--hello-answered nil)
    (crs-connection--close crs-connection--stopped-message)))

(defun crs-connection-recover ()
  "Start the daemon again if it crashed, unless it keeps crashing."
  (when (and crs-connection--hello-answered
             (> (- (float-time) crs-connection--restarted-at)
                crs-connection--restart-interval))
    (setq crs-connection--restarted-at (float-time))
    ;; Not from within the sentinel, which is still cleaning up.
    (run-at-time 0 nil #'crs-connection-start)))

(defun crs-connection--close (reason)
  "Close the connection, and fail the requests that wait for it with REASON."
  (let ((process crs-connection--process))
    (setq crs-connection--current nil
          crs-connection--process nil
          crs-connection-failure reason)
    ;; At the end of its input the daemon stops its runs and their
    ;; children, which a kill would leave behind.
    (when (process-live-p process)
      (process-send-eof process)))
  (pcase-dolist (`(,_method ,_params ,_on-result ,on-error)
                 (crs-connection--take-waiting))
    (crs-connection-call on-error reason nil))
  (crs-connection--emit 'disconnected))

(defun crs-connection--on-shutdown (connection)
  "Report that the process of CONNECTION has ended."
  (when (eq connection crs-connection--current)
    (crs-connection--close
     (if crs-connection--hello-answered
         crs-connection--stopped-message
       (format-message "`%s serve' ended as it started (%s): run it in a \
shell to see why" crs-program (crs-connection--last-stderr-line connection))))))

(defun crs-connection--last-stderr-line (connection)
  "Return the last line that the process of CONNECTION wrote to stderr."
  (let ((buffer (jsonrpc-stderr-buffer connection)))
    (or (and (buffer-live-p buffer)
             (with-current-buffer buffer
               (when-let* ((pipe (get-buffer-process buffer)))
                 (accept-process-output pipe 0 nil 0))
               (seq-find (lambda (line) (not (string-prefix-p "Process " line)))
                         (nreverse (split-string (buffer-string) "\n" t)))))
        "it said nothing")))

(provide 'crs-connection)
;;; crs-connection.el ends here

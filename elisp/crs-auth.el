;;; crs-auth.el --- Give the daemon tokens from auth-source  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon looks in the environment and asks gh.  Only for a host that is
;; still without a token is auth-source searched, since that can ask for a
;; passphrase.  A request that fails meanwhile is made again afterwards.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-connection)
(require 'crs-json)

(declare-function auth-source-search "auth-source")
(defvar auth-source-debug)
(defvar auth-source-do-cache)

(defconst crs-auth--users '("\\^crs\\'" "\\^forge\\'" "\\^ghub\\'" "")
  "Regexps for the user of an entry, best first.
Ghub and Forge keep their tokens under names such as ann^forge.")

(defvar crs-auth--searching nil
  "Non-nil while tokens are being looked for.")

(defvar crs-auth--waiting nil
  "The requests that wait for the search, each as (RETRY . GIVE-UP).")

(defvar crs-auth--token-sent nil
  "Non-nil if the running daemon has been given a token.")

;;;; Searching

(defun crs-auth--entries (machine port)
  "Return the entries for MACHINE that can be meant for PORT, a string or nil."
  (require 'auth-source)
  (let ((auth-source-debug nil)
        ;; A miss would be remembered after the user has added the entry.
        (auth-source-do-cache nil))
    (seq-filter (lambda (entry)
                  ;; An entry that names no machine matches any search, and one
                  ;; for another port is some other service's password.
                  (and (equal (plist-get entry :host) machine)
                       (member (format "%s" (or (plist-get entry :port) "any"))
                               (if port (list "any" port) '("any" "443" "https")))))
                (auth-source-search :host machine :max 20 :require '(:secret)))))

(defun crs-auth--best-secret (entries)
  "Return the secret of the one of ENTRIES that `crs-auth--users' ranks first."
  (when-let* ((entry (seq-some
                      (lambda (regexp)
                        (seq-find (lambda (entry)
                                    (string-match-p regexp (or (plist-get entry :user) "")))
                                  entries))
                      crs-auth--users))
              (secret (plist-get entry :secret)))
    (if (functionp secret) (funcall secret) secret)))

(defun crs-auth--token (host)
  "Return the token that auth-source has for HOST, or nil."
  (crs-json-let (name api) host
    (let* ((colon (string-match-p ":[0-9]+\\'" name))
           (port (and colon (substring name (1+ colon)))))
      (condition-case nil
          (seq-some (lambda (machine) (crs-auth--best-secret (crs-auth--entries machine port)))
                    ;; The second is how Ghub names an Enterprise server.
                    (delete-dups (list api (concat name "/api/v3") name
                                       (substring name 0 colon))))
        ;; The error itself could quote the file.
        ((error quit) (message "Could not read auth-source for %s" name) nil)))))

;;;; Supplying

(defun crs-auth-supply ()
  "Give the daemon the tokens that it lacks and auth-source has."
  (unless crs-auth--searching
    (setq crs-auth--searching t)
    (crs-connection-request
     'ListHosts nil
     (lambda (result)
       ;; A process filter must not ask for a passphrase.
       (run-at-time 0 nil #'crs-auth--send-tokens
                    (seq-remove (lambda (host) (crs-json-get host :has_token))
                                (crs-json-list result :hosts))))
     #'crs-auth--finish)))

(defun crs-auth--send-tokens (hosts)
  "Send the daemon a token for each of HOSTS that has one, and end the search."
  (if (not (and hosts (crs-connection-ready-p)))
      (crs-auth--finish)
    (let ((token (crs-auth--token (car hosts)))
          (next (lambda (&rest _) (run-at-time 0 nil #'crs-auth--send-tokens (cdr hosts)))))
      (if (not token)
          (crs-auth--send-tokens (cdr hosts))
        (setq crs-auth--token-sent t)
        ;; Not `crs-connection-request', whose failure would wait for us.
        (crs-connection-send
         'SetToken (list :Host (crs-json-get (car hosts) :name) :Token token)
         next next)))))

(defun crs-auth--finish (&rest _)
  "End the search, and let the requests that waited for it go on."
  (let ((waiting (nreverse crs-auth--waiting)))
    (setq crs-auth--searching nil
          crs-auth--waiting nil)
    (dolist (request waiting)
      (funcall (if crs-auth--token-sent (car request) (cdr request))))))

(defun crs-auth--retry-with-tokens (retry give-up)
  "Look for tokens, and then call RETRY if the daemon got any, else GIVE-UP."
  (push (cons retry give-up) crs-auth--waiting)
  (crs-auth-supply))

(defun crs-auth--on-event (event _params)
  "Supply tokens if EVENT means that the daemon may lack some."
  (pcase event
    ('disconnected (setq crs-auth--token-sent nil))
    ((or 'connected 'ConfigChanged) (crs-auth-supply))))

(setq crs-connection-auth-function #'crs-auth--retry-with-tokens)
(add-hook 'crs-connection-event-functions #'crs-auth--on-event)

(provide 'crs-auth)
;;; crs-auth.el ends here

;;; crs-fetch.el --- Fetch the whole queue for offline work  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon does the fetching.  Its progress is in the echo area and in the
;; list's header line.

;;; Code:

(require 'crs-auth) ; It supplies the tokens that a request may lack.
(require 'crs-connection)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-text)

(defvar crs-fetch--progress nil
  "How far the fetch has come, as a plist, or nil if none is under way.")

(defun crs-fetch-progress ()
  "Return how far `crs-fetch-queue' has come, for a header line, or nil."
  (when crs-fetch--progress
    (crs-json-let (done total) crs-fetch--progress
      (crs-text-face (if total (format "fetching %d/%d…" done total) "fetching…")
                     'crs-attention))))

(defun crs-fetch--set-progress (progress)
  "Make PROGRESS, a plist or nil, what the list's header line says of the fetch."
  (setq crs-fetch--progress progress)
  (force-mode-line-update t))

(defun crs-fetch--on-event (event params)
  "Show the progress in PARAMS, if EVENT is about the fetch."
  (when (and (eq event 'FetchProgress) crs-fetch--progress)
    (crs-fetch--set-progress params)
    (unless (active-minibuffer-window)
      (let ((message-log-max nil))
        (message "crs: %s" (crs-fetch-progress))))))

(add-hook 'crs-connection-event-functions #'crs-fetch--on-event)

(defun crs-fetch--report (result)
  "Say how the fetch with RESULT went."
  (crs-fetch--set-progress nil)
  (crs-json-let (fetched errors) result
    (message "Stored %s for offline work%s" (crs-text-count fetched "pull request")
             (if (zerop (length errors))
                 ""
               (concat ", but not all:\n" (mapconcat #'identity errors "\n"))))))

;;;###autoload
(defun crs-fetch-queue ()
  "Store every pull request of the list, so that you can review offline."
  (interactive)
  (when crs-fetch--progress
    (user-error "The queue is being fetched"))
  (crs-fetch--set-progress '(:done 0))
  (crs-connection-request 'FetchQueue nil #'crs-fetch--report
                          (lambda (sentence _kind)
                            (crs-fetch--set-progress nil)
                            (message "%s" sentence))))

(provide 'crs-fetch)
;;; crs-fetch.el ends here

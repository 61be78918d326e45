;;; crs-config.el --- Edit the daemon's config file  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon knows where its config file is, and reads it again at each save.

;;; Code:

(require 'crs-connection)
(require 'crs-json)

;;;###autoload
(defun crs-edit-config ()
  "Open the config file of crs.  A change applies as soon as you save it.
A file that does not exist yet starts as the default, with its comments."
  (interactive)
  (crs-connection-request
   'GetConfig nil
   (lambda (result)
     ;; Opening a file can prompt, which a process filter must not.
     (run-at-time 0 nil #'crs-config--visit (crs-json-get result :path)))
   (lambda (sentence _kind) (message "%s" sentence))))

(defun crs-config--visit (file)
  "Visit FILE, and fill its buffer with the default config if it is new."
  (make-directory (file-name-directory file) t)
  ;; From a timer, Emacs 28 would ask any question in a dialog box.
  (let ((use-dialog-box nil))
    (pop-to-buffer-same-window (find-file-noselect file)))
  (when (and (not (file-exists-p file)) (zerop (buffer-size)))
    (save-excursion (insert (crs-connection-program-output "config" "default")))
    (message "This is the default config; there is no file until you save it")))

(provide 'crs-config)
;;; crs-config.el ends here

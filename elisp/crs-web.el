;;; crs-web.el --- Show this place in the web client  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon of this Emacs serves the pages, for as long as it runs.
;;
;; A page's address holds the server's secret.  Every user of the machine can
;; read a program's arguments, so the browser is given a private file that
;; leads to the address.  The address goes into no message either.

;;; Code:

(require 'crs-anchor)
(require 'crs-browse)
(require 'crs-buffer)
(require 'crs-connection)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-note)
(require 'crs-report)
(require 'crs-section)

(defun crs-web--view ()
  "Return the parameters of `OpenWeb' that name the view of this review."
  (append (alist-get 'scope crs-load-view)
          (and (memq 'since crs-load-view) (list :Since t))
          (and (memq 'whitespace crs-load-view) (list :IgnoreWhitespace t))
          (and (memq 'cohorts crs-load-view) (list :ByCohort t))))

(defun crs-web--line ()
  "Return the parameters of `OpenWeb' that name the line or the file at point.
On a thread, a draft or an annotation, that is the line which it is under."
  (let* ((note (crs-note-at (crs-section-point)))
         (place (if note
                    (crs-anchor-of-location (crs-note-location note))
                  (crs-browse-place))))
    (crs-json-let (path side line) place
      (and path (list :Filename path :Side side :Line line
                      :DiffID (crs-json-get crs-load-outline :diff_id))))))

(defun crs-web--params ()
  "Return the parameters of `OpenWeb' for point.  Nil stands for the list."
  (cond ((not crs-buffer-target) nil)
        ((derived-mode-p 'crs-review-mode)
         (apply #'crs-buffer-params (append (crs-web--view) (crs-web--line))))
        ((derived-mode-p 'crs-report-mode)
         (crs-buffer-params :Feature (crs-report-id-at-point)))
        (t (crs-buffer-params))))

(defun crs-web--with-entrance (use)
  "Ask for the way to the page of what is at point, and call USE with it."
  (crs-connection-request 'OpenWeb (crs-web--params) use
                          (lambda (sentence _kind) (message "%s" sentence))))

(defun crs-web-open ()
  "Show what is at point in the browser."
  (crs-web--with-entrance
   (lambda (entrance)
     (browse-url-of-file (crs-json-get entrance :file))
     (message "Opened in the browser.  The pages last as long as the daemon"))))

(defun crs-web-copy-address ()
  "Copy the address of the page that has what is at point."
  (crs-web--with-entrance
   (lambda (entrance)
     (let* ((url (crs-json-get entrance :url))
            (port (and (string-match ":\\([0-9]+\\)/" url) (match-string 1 url))))
       (kill-new url)
       (message "Copied the address.  From another machine: ssh -L %s:127.0.0.1:%s HOST"
                port port)))))

(provide 'crs-web)
;;; crs-web.el ends here

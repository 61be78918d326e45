;;; crs-check-notes.el --- The annotations of checks, in a review  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Listing the checks asks GitHub.  So a review does that by itself only if a
;; check fails, and again only when its metadata says something new about them.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'crs-annotation)
(require 'crs-buffer)
(require 'crs-check)
(require 'crs-connection)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-markdown)
(require 'crs-note)
(require 'crs-text)

(defvar-local crs-check-notes--listing nil
  "The last answer to `GetChecks' that this review has had, or nil.")

(defvar-local crs-check-notes--fetched-for nil
  "What this review's metadata said of the checks when it last asked for them.")

(defvar-local crs-check-notes--hidden nil
  "Non-nil if the reader has switched this review's annotations off.")

(defvar-local crs-check-notes--shown nil
  "The keys of the notes that the checks have in this review.")

(defun crs-check-notes-show (&optional hidden)
  "Show the annotations of the checks in this review, unless they are HIDDEN.
Fetch the checks if they are wanted and may have changed."
  (setq crs-check-notes--hidden hidden)
  (crs-check-notes--fetch-if-due)
  (crs-check-notes--sync))

(defun crs-check-notes--review-state ()
  "Return what the metadata of this review says of the checks."
  (mapcar #'crs-load-metadata '(:head_sha :ci :failing_checks)))

(defun crs-check-notes--fetch-if-due ()
  "Ask for the checks if some fail or were listed, once for each state of them."
  (let ((state (crs-check-notes--review-state))
        (review (current-buffer)))
    (when (and (or crs-check-notes--listing (equal (crs-load-metadata :ci) "failing"))
               (not (equal state crs-check-notes--fetched-for)))
      (setq crs-check-notes--fetched-for state)
      (crs-connection-request
       'GetChecks (crs-buffer-params)
       (lambda (listing)
         (crs-buffer-call review (lambda ()
                                   (when (eq state crs-check-notes--fetched-for)
                                     (crs-check-notes-set-listing listing)))))
       ;; The user has not asked for them, and the list says why if they do.
       #'ignore))))

(defun crs-check-notes-set-listing (listing)
  "Make LISTING, an answer to `GetChecks', the one that this review shows."
  (setq crs-check-notes--listing listing)
  (unless crs-check-notes--fetched-for
    (setq crs-check-notes--fetched-for (crs-check-notes--review-state)))
  (crs-check-notes--sync))

(defun crs-check-notes--sync ()
  "Show the annotations of the checks if they are of the commit on screen."
  (unless (crs-load-incomplete-p)
    (crs-json-let (head-sha checks) crs-check-notes--listing
      (let ((notes (and (not crs-check-notes--hidden)
                        (equal head-sha (crs-load-shown-commit))
                        (seq-filter #'crs-annotation-placeable-p
                                    (seq-mapcat #'crs-check-notes--of-check checks)))))
        (save-restriction
          (widen)
          (cl-callf crs-note-retain crs-check-notes--shown (mapcar #'crs-note-key notes))
          (mapc #'crs-note-put notes))))))

(defun crs-check-notes--of-check (check)
  "Return a note for each annotation of CHECK."
  (mapcar (apply-partially #'crs-check-notes--note check) (crs-json-get check :annotations)))

(defun crs-check-notes--note (check annotation)
  "Return the note for ANNOTATION, which CHECK has made."
  (crs-json-let (path line level message) annotation
    (let* ((face (crs-check-level-face level))
           (location (list path "RIGHT" (and (> line 0) line)))
           (source (concat "Check: " (crs-json-get check :name)))
           (url (crs-json-get check :url)))
      (crs-note-make
       :key (list 'annotation (crs-json-get check :id) message location)
       :version level :location location :open t
       :data (list :content message :check check)
       :heading (propertize (crs-text-join (crs-text-line source 'bold) (crs-text-line level face))
                            'crs-url url)
       :body (propertize (crs-markdown-verbatim message (crs-note-bar face "┊")) 'crs-url url)))))

(define-obsolete-function-alias 'crs-checks-annotate-review #'crs-check-notes-show "0.2.0")

(provide 'crs-check-notes)
;;; crs-check-notes.el ends here

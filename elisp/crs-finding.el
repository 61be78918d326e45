;;; crs-finding.el --- Decide on the findings of a deep review  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A finding is at point on its item in the report and on its annotation in
;; the diff, and the same commands serve both.  None of them reaches GitHub.
;; The daemon answers each with the whole report, which all buffers then show.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-ai)
(require 'crs-buffer)
(require 'crs-json)
(require 'crs-note)
(require 'crs-section)
(require 'crs-text)

(defconst crs-finding-feature "deep-review"
  "The id of the feature that files findings.")

;;;; Reading

(defun crs-finding-report ()
  "Return the report of the deep review that this buffer has, or nil."
  (crs-json-get (crs-ai-output crs-finding-feature) :report))

(defun crs-finding-of (place)
  "Return the finding that PLACE, or an annotation, is about, or nil."
  (when-let* ((fingerprint (crs-json-get place :finding)))
    (seq-find (lambda (finding) (equal (crs-json-get finding :fingerprint) fingerprint))
              (crs-json-get (crs-finding-report) :findings))))

(defun crs-finding-at-point ()
  "Return the finding at point, or nil."
  (crs-finding-of (or (get-text-property (crs-section-point) 'crs-item)
                      (crs-note-data-at-point 'annotation))))

(defun crs-finding-cited-by (comment)
  "Return the fingerprints that the last line of COMMENT names.
That line is how a published comment says which findings it is about."
  (let* ((body (crs-text-trim-end (crs-json-get comment :body)))
         (last-line (substring body (or (cl-position ?\n body :from-end t) 0)))
         (from 0)
         fingerprints)
    (while (string-match "\\bid:\\([0-9a-f]+\\)" last-line from)
      (push (match-string 1 last-line) fingerprints)
      (setq from (match-end 0)))
    fingerprints))

(defun crs-finding--closed-p (finding)
  "Return non-nil if FINDING no longer counts towards the verdict."
  (not (member (crs-json-get finding :status) '("open" "consensus-ready"))))

(defun crs-finding-describe-status (finding)
  "Return a line that says who has confirmed FINDING, and what was done with it."
  (crs-json-let (confirmed-by pinned adopted published) finding
    (crs-text-join
     (if (seq-empty-p confirmed-by)
         "unconfirmed"
       (concat "confirmed by "
               (mapconcat (lambda (role) (if (equal role "user") "you" role))
                          confirmed-by ", ")))
     (and pinned "pinned") (and adopted "adopted") (and published "published"))))

(defun crs-finding-hints (finding dismiss resolve)
  "Return what can be done with FINDING, as `crs-buffer-hints' takes it.
DISMISS and RESOLVE are the commands that do those in this buffer."
  (if (crs-finding--closed-p finding)
      '(crs-finding-reopen "reopen")
    `(,@(and (equal (crs-json-get finding :status) "open")
             '(crs-finding-confirm "confirm"))
      ,dismiss "dismiss" ,resolve "resolve")))

;;;; Deciding

(defun crs-finding--require-at-point ()
  "Return the finding at point, which there must be."
  (or (crs-finding-at-point) (user-error "No finding here")))

(defun crs-finding-decide (method params done &optional then)
  "Ask for METHOD with PARAMS, which changes the deep review.
Then show the message DONE with the new verdict, and call THEN with the reply."
  (let ((before (crs-json-get (crs-finding-report) :verdict)))
    (crs-buffer-ask
     method (apply #'crs-buffer-params params)
     (lambda (result)
       (crs-json-let (target verdict output) result
         (crs-ai-broadcast-outputs target (list output))
         (when then (funcall then result))
         (message "%s. The verdict is %s %s" done (if (equal verdict before) "still" "now")
                  (crs-text-grade verdict)))))))

(defun crs-finding--update (finding action done &optional reason then)
  "Take ACTION on FINDING for REASON.  DONE and THEN are for `crs-finding-decide'."
  (crs-finding-decide 'UpdateFinding
                      (list :Fingerprint (crs-json-get finding :fingerprint)
                            :Action action :Reason (or reason ""))
                      done then))

(defun crs-finding-confirm ()
  "Confirm the finding at point, as a second reviewer would."
  (interactive nil crs-report-mode crs-review-mode)
  (crs-finding--update (crs-finding--require-at-point) "confirm" "Confirmed"))

(defun crs-finding-dismiss ()
  "Dismiss the finding at point as wrong or unwanted, and ask why."
  (interactive nil crs-report-mode crs-review-mode)
  ;; Before the prompt, during which the report could change.
  (let* ((finding (crs-finding--require-at-point))
         (reason (read-string (format "Dismiss \"%s\", because (optional): "
                                      (crs-text-excerpt (crs-json-get finding :title))))))
    (crs-finding--update finding "dismiss" "Dismissed" (string-trim reason))))

(defun crs-finding-resolve ()
  "Mark the finding at point as dealt with."
  (interactive nil crs-report-mode crs-review-mode)
  (crs-finding--update (crs-finding--require-at-point) "resolve" "Resolved"))

(defun crs-finding-pin ()
  "Keep the finding at point open, whatever anyone replies."
  (interactive nil crs-report-mode crs-review-mode)
  (crs-finding--update (crs-finding--require-at-point) "pin" "Pinned"))

(defun crs-finding-reopen ()
  "Take back all that you have decided about the finding at point."
  (interactive nil crs-report-mode crs-review-mode)
  (crs-finding--update (crs-finding--require-at-point) "reopen" "Reopened" nil
                       #'crs-finding--announce-drafts))

;;;; Adopting

(defun crs-finding--announce-drafts (result)
  "Have the buffers on the target of RESULT read their drafts again.
A draft in RESULT may have the lines of another diff than they show."
  (crs-buffer-broadcast 'written (list :target (crs-json-get result :target))))

(defun crs-finding-adopt (&optional then)
  "Make the finding at point a draft of your own.
From Lisp, call THEN with the daemon's answer, which has the draft."
  (interactive nil crs-report-mode crs-review-mode)
  (crs-finding--update (crs-finding--require-at-point) "adopt" "Adopted as a draft" nil
                       (lambda (result)
                         (crs-finding--announce-drafts result)
                         (when then (funcall then result)))))

(define-obsolete-function-alias 'crs-finding-standing #'crs-finding-describe-status "0.2.0")

(provide 'crs-finding)
;;; crs-finding.el ends here

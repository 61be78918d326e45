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
(require 'crs-compose)
(require 'crs-connection)
(require 'crs-draft)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-menu)
(require 'crs-note)
(require 'crs-section)
(require 'crs-text)

(defconst crs-finding-feature "deep-review"
  "The id of the feature that files findings.")

(defvar-local crs-finding--detailed nil
  "The fingerprints of the findings whose details this buffer shows.")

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
  (crs-json-let (confirmed-by pinned edited adopted published) finding
    (crs-text-join
     (if (seq-empty-p confirmed-by)
         "unconfirmed"
       (concat "confirmed by "
               (mapconcat (lambda (role) (if (equal role "user") "you" role))
                          confirmed-by ", ")))
     (and pinned "pinned") (and edited "edited")
     (and adopted "adopted") (and published "published"))))

(defun crs-finding-hints (finding dismiss resolve)
  "Return what can be done with FINDING, as `crs-buffer-hints' takes it.
DISMISS and RESOLVE are the commands that do those in this buffer."
  (if (crs-finding--closed-p finding)
      '(crs-finding-reopen "reopen")
    `(,@(and (equal (crs-json-get finding :status) "open")
             '(crs-finding-confirm "confirm"))
      ,dismiss "dismiss" ,resolve "resolve")))

;;;; Details

(defun crs-finding--detail (label text bar)
  "Return TEXT after LABEL as lines behind BAR, or nil if there is no TEXT."
  (when (> (length text) 0)
    (crs-markdown-plain (concat (crs-text-face (concat label ":") 'bold)
                                (if (string-search "\n" text) "\n" " ") text)
                        bar)))

(defun crs-finding--vote (vote bar)
  "Return VOTE, with its reason, as lines behind BAR."
  (crs-json-let (role reason) vote
    (crs-markdown-plain
     (concat (crs-text-face (concat role " ") 'bold)
             (pcase (crs-json-get vote :vote)
               ("confirm" (crs-text-face "confirms" '(bold crs-good)))
               ("refute" (crs-text-face "refutes" '(bold crs-bad)))
               (_ (crs-text-face "is unsure" '(bold crs-attention))))
             (and (> (length reason) 0) (concat ": " reason)))
     bar)))

(defun crs-finding--other-place (other bar)
  "Return OTHER, a place at which the same cause shows, as lines behind BAR."
  (crs-finding--detail (concat "Also at " (or (crs-draft-where other) "another place"))
                       (crs-json-get other :title) bar))

(defun crs-finding-details (finding bar)
  "Return the details of FINDING as lines behind BAR, if they were asked for."
  (crs-json-let (fingerprint reasoning votes effort fix also-at) finding
    (when (member fingerprint crs-finding--detailed)
      (concat (crs-finding--detail "Failure path" reasoning bar)
              (if (seq-empty-p votes)
                  (crs-finding--detail "Votes" "none" bar)
                (mapconcat (lambda (vote) (crs-finding--vote vote bar)) votes ""))
              (mapconcat (lambda (other) (crs-finding--other-place other bar)) also-at "")
              (crs-finding--detail "Effort" effort bar)
              (crs-finding--detail "Fix prompt" (crs-json-get fix :prompt) bar)))))

(defun crs-finding-toggle-details ()
  "Show the failure path, votes, effort and fix prompt of the finding at point.
If they are shown, hide them."
  (interactive nil crs-report-mode crs-review-mode)
  (let ((fingerprint (crs-json-get (crs-finding--require-at-point) :fingerprint)))
    (setq crs-finding--detailed (if (member fingerprint crs-finding--detailed)
                                    (remove fingerprint crs-finding--detailed)
                                  (cons fingerprint crs-finding--detailed)))
    (when (crs-note-data-at-point 'annotation)
      (crs-section-set-folded (crs-section-enclosing 'annotation) nil))
    ;; No output is new, but this has each buffer draw those that it has.
    (crs-ai-broadcast-outputs crs-buffer-target nil)
    (crs-finding--scroll-into-view)))

(defun crs-finding--scroll-into-view ()
  "Scroll if the end of the finding at point is off the screen."
  (let ((end (next-single-property-change
              (point) (if (get-text-property (point) 'crs-item) 'crs-item 'crs-section)
              nil (point-max))))
    (when (and (crs-buffer-selected-p) (not (pos-visible-in-window-p (1- end))))
      (recenter (max 0 (- (window-body-height) 1 (count-screen-lines (point) end)))))))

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

;;;; Editing

(defun crs-finding-edit ()
  "Edit the title and the text of the finding at point, before it is published."
  (interactive nil crs-report-mode crs-review-mode)
  (let ((finding (crs-finding--require-at-point)))
    (crs-json-let (fingerprint title body adopted published) finding
      (cond (published (user-error "That finding is published: edit its comment instead"))
            (adopted (user-error "That finding is adopted: edit its draft instead")))
      (crs-compose
       :target crs-buffer-target :key (list 'finding fingerprint)
       :title (concat "Finding" (and (crs-json-get finding :path) " on ")
                      (crs-draft-where finding))
       :help "The first line is the title. An empty text brings the reviewer's back."
       :initial (concat title "\n\n" body) :method 'UpdateFinding
       :params (crs-buffer-params :Fingerprint fingerprint :Action "edit")))))

(defun crs-finding--split (text)
  "Return the title and the body in TEXT, as a list."
  (let ((end (or (string-search "\n" text) (length text))))
    (list (crs-text-trim (substring text 0 end))
          (crs-text-trim-end (string-trim-left (substring text end) "\n+")))))

(defun crs-finding--send-edit (job text on-saved on-error)
  "Make TEXT the words of the finding of JOB.
See `crs-compose-senders' for ON-SAVED and ON-ERROR."
  (pcase-let ((`(,title ,body) (crs-finding--split text))
              (`(,old-title ,old-body) (crs-finding--split (plist-get job :initial))))
    (crs-connection-request
     'UpdateFinding
     ;; What the user has left alone stays the reviewer's.
     (append (plist-get job :params)
             (and (not (equal title old-title)) (list :Title title))
             (and (not (equal body old-body)) (list :Body body)))
     (lambda (result)
       (funcall on-saved)
       (crs-json-let (target output finding) result
         (crs-ai-broadcast-outputs target (list output))
         (message (if (crs-json-get finding :edited)
                      "Saved; the finding has your words"
                    "The finding has the reviewer's words"))))
     (lambda (sentence _kind) (funcall on-error sentence)))))

(setf (alist-get 'UpdateFinding crs-compose-senders) #'crs-finding--send-edit)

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

(defun crs-finding-adopt-and-edit ()
  "Make the finding at point a draft of your own, and edit that."
  (interactive nil crs-report-mode crs-review-mode)
  (crs-finding-adopt (lambda (result) (crs-compose-draft (crs-json-get result :draft)))))

(defun crs-finding-adopt-confirmed ()
  "Make each confirmed finding of the deep review a draft of your own."
  (interactive nil crs-report-mode crs-review-mode)
  (crs-buffer-ask
   'AdoptFindings (crs-buffer-params)
   (lambda (result)
     (crs-json-let (drafts output skipped) result
       (crs-ai-broadcast-outputs crs-buffer-target (list output))
       (crs-buffer-broadcast 'written (list :target crs-buffer-target))
       (message "%s" (mapconcat #'crs-text-line
                                (cons (crs-finding--adopted-sentence (length drafts))
                                      (append skipped nil))
                                "\n"))))))

(defun crs-finding--adopted-sentence (count)
  "Return the sentence that says that COUNT findings were adopted."
  (if (zerop count)
      (concat "No confirmed finding is left to adopt; "
              (crs-menu-hint 'crs-finding-confirm "confirms one."))
    (format "Adopted %s." (crs-text-count count "finding as a draft" "findings as drafts"))))

(define-obsolete-function-alias 'crs-finding-standing #'crs-finding-describe-status "0.2.0")

(provide 'crs-finding)
;;; crs-finding.el ends here

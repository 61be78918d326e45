;;; crs-round.el --- Take up an agent's next round  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; When an agent asks again after a round, the review opens on what has changed
;; since, under the report of which comments were addressed.  That happens once
;; for each request, and only when the user opens the review or syncs it.  Until
;; then a banner offers it.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-ai)
(require 'crs-buffer)
(require 'crs-connection)
(require 'crs-json)
(require 'crs-load)
(require 'crs-load-state)
(require 'crs-move)
(require 'crs-target-name)
(require 'crs-text)

(declare-function crs-get-ai-output "crs")

(defconst crs-round--report "comments-addressed"
  "The id of the feature whose report a new round opens with.")

(defvar-local crs-round--taken-up 0
  "How many rounds had been handed back when this review last took one up.")

(defvar-local crs-round--requested nil
  "Non-nil if an agent has asked for a review since this one was last synced.")

;;;; Requests

(defun crs-round--announce (event params)
  "Tell the user of an agent's request, if EVENT with PARAMS is one."
  (when (eq event 'ReviewRequested)
    (crs-json-let (target title) params
      (message "Review requested: %s · %s"
               (crs-target-name-for-display target) (crs-text-excerpt title)))))

(add-hook 'crs-connection-event-functions #'crs-round--announce)

(defun crs-round-on-request (_params)
  "Have this review offer the round that an agent has just asked for."
  (setq crs-round--requested t)
  (force-mode-line-update))

(defun crs-round--local (outline)
  "Return what OUTLINE says of its rounds, or nil if it is of a pull request."
  (crs-json-get (crs-json-get outline :metadata) :local))

(defun crs-round--next-p (outline)
  "Return non-nil if OUTLINE has a request, after a round, that is not taken up."
  (crs-json-let (rounds awaits-review) (crs-round--local outline)
    (and awaits-review
         (> rounds (if crs-round--requested 0 crs-round--taken-up)))))

(defun crs-round-waiting-p ()
  "Return non-nil if an agent has asked for a review that this one has yet to show."
  (or crs-round--requested (crs-round--next-p crs-load-outline)))

;;;; Opening

(defun crs-round-take-up ()
  "Let the next diff that arrives give way to a new round, if there is one."
  (setq crs-load-redirect-function #'crs-round--redirect))

(defun crs-round--redirect (reply)
  "Begin the new round in REPLY, if any.  This is a `crs-load-redirect-function'."
  (let ((next (crs-round--next-p reply))
        (view (crs-load-wanted-view)))
    (setq crs-round--requested nil)
    (when next
      (setq crs-round--taken-up (crs-json-get (crs-round--local reply) :rounds))
      (crs-move-when-loaded #'point-min)
      (when (> (crs-json-get reply :unresolved) 0)
        (crs-buffer-later #'crs-ai-with-reports #'crs-round--show-report))
      (when (and (crs-json-get reply :can_show_since) (not (memq 'since view)))
        (cons 'since (crs-load-view-with-scope view nil))))))

(defun crs-round--show-report (reports)
  "Show which comments were addressed, if that is one of the enabled REPORTS."
  ;; Whoever has gone on to something else is not pulled away.
  (when (and (crs-buffer-selected-p)
             (seq-some (lambda (report) (equal (crs-json-get report :id) crs-round--report))
                       reports))
    (crs-get-ai-output crs-buffer-target crs-round--report)))

;;;; For an agent without a shell

(defun crs-round-copy-prompt ()
  "Copy the last round that you handed back, as a prompt for an agent."
  (interactive nil crs-review-mode crs-report-mode)
  (unless (crs-buffer-local-p)
    (user-error "Only local work has rounds; M-x crs-review-changes reviews yours"))
  (crs-buffer-ask 'GetRoundPrompt (crs-buffer-params)
                  (lambda (result)
                    (kill-new (crs-json-get result :text))
                    (message "Copied the last round as a prompt; paste it to your agent"))))

(provide 'crs-round)
;;; crs-round.el ends here

;;; crs-ai.el --- What the AI features have said about a buffer's target  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Each buffer keeps the outputs that it shows.  Whatever brings a newer
;; one, a reply or a notification, passes it to every buffer on that target,
;; so a report and the header of its review always agree.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'crs-buffer)
(require 'crs-connection)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-text)

(defvar crs-ai--features nil
  "The features that the daemon last listed.")

(defvar crs-ai--features-current nil
  "Non-nil if the daemon and its config are those of `crs-ai--features'.")

(defvar-local crs-ai--outputs nil
  "An alist from the id of a feature to its newest output.")

;;;; Features

(defun crs-ai-reports ()
  "Return the enabled features that have a report to open, as far as known."
  (seq-filter (lambda (feature)
                (crs-json-let (enabled applied) feature
                  (and enabled (not applied))))
              crs-ai--features))

(defun crs-ai--set-features (result)
  "Remember the features in RESULT, and tell the buffers."
  (setq crs-ai--features (crs-json-list result :features)
        crs-ai--features-current t)
  (crs-buffer-broadcast 'features))

(defun crs-ai--on-event (event _params)
  "Keep the features current after EVENT, so that no key waits for them."
  (when (memq event '(connected disconnected ConfigChanged))
    (setq crs-ai--features-current nil)
    (when (crs-connection-ready-p)
      (crs-connection-request 'ListAIFeatures nil #'crs-ai--set-features #'ignore))))

(add-hook 'crs-connection-event-functions #'crs-ai--on-event)

(defun crs-ai-with-reports (function)
  "Call FUNCTION with `crs-ai-reports' in this buffer, once they are known."
  (if crs-ai--features-current
      (funcall function (crs-ai-reports))
    (crs-buffer-request 'ListAIFeatures nil
                        (lambda (result)
                          (crs-ai--set-features result)
                          (crs-buffer-later function (crs-ai-reports))))))

;;;; Outputs

(defun crs-ai-output (id)
  "Return the output of the feature ID that this buffer has, or nil."
  (cdr (assoc id crs-ai--outputs)))

(defun crs-ai-pending-p (output)
  "Return non-nil if OUTPUT, of a feature or a plugin, is still to come."
  (equal (crs-json-get output :status) "pending"))

(defun crs-ai-newer-p (output known)
  "Return non-nil if OUTPUT is to replace KNOWN, which may be nil."
  (>= (or (crs-json-get output :serial) 0) (or (crs-json-get known :serial) 0)))

(defun crs-ai-interrupted (output)
  "Return OUTPUT, marked as failed if it was pending when the daemon stopped."
  (if (crs-ai-pending-p output)
      `(:status "error" :serial 0 :error "The daemon stopped during this run."
                :cancelled nil ,@output)
    output))

(defun crs-ai-broadcast-outputs (target outputs)
  "Pass OUTPUTS, a list, to each buffer that is about TARGET."
  (crs-buffer-broadcast 'outputs (list :target target :outputs outputs)))

(defun crs-ai-read (&optional _params)
  "Read the stored outputs for this buffer's target.  That starts no run."
  (crs-buffer-read
   'GetAIOutput (crs-buffer-params)
   (lambda (result)
     (crs-json-let (target output) result
       (crs-ai-set-target target)
       (crs-ai-broadcast-outputs target (mapcar #'cdr (crs-json-entries output)))))))

(defun crs-ai-set-target (target)
  "Make TARGET, the daemon's name for it, the target of this buffer.
If that is a new name, read the outputs again: their events were missed."
  (when (crs-buffer-set-target target)
    (crs-ai-read)))

(defun crs-ai--store-output (output)
  "Keep OUTPUT unless this buffer has a newer one."
  (let ((id (crs-json-get output :feature)))
    (when (crs-ai-newer-p output (crs-ai-output id))
      (setf (alist-get id crs-ai--outputs nil nil #'equal) output))))

(defun crs-ai-handlers (redraw)
  "Return the handlers that keep a buffer's outputs current.
They call REDRAW, with no arguments, after each change."
  `((outputs . ,(lambda (params)
                  (mapc #'crs-ai--store-output (plist-get params :outputs))
                  (funcall redraw)))
    ,@(mapcar (lambda (event)
                (cons event (lambda (params)
                              (crs-ai--store-output (crs-json-get params :output))
                              (funcall redraw))))
              '(AIRunFinished AIOutputChanged))
    (disconnected . ,(lambda (_params)
                       (dolist (entry crs-ai--outputs)
                         (cl-callf crs-ai-interrupted (cdr entry)))
                       (funcall redraw)))
    (features . ,(lambda (_params) (funcall redraw)))
    (AIRunProgress . crs-ai--on-progress)
    (PRUpdated . crs-ai-read)
    (ConfigChanged . crs-ai-read)
    (recovered . crs-ai-read)))

(defun crs-ai--on-progress (params)
  "Read the outputs again if PARAMS is about a run that was not known of."
  (unless (crs-ai-pending-p (crs-ai-output (crs-json-get params :feature)))
    (crs-ai-read)))

(defun crs-ai-state (output &optional stale)
  "Return the state of OUTPUT in a word or two, with a face.
Non-nil STALE shows it as stale whatever it says of itself.  A tick is shown
only for a result that is whole and current."
  (crs-json-let (status brief cancelled report) output
    (let ((tick (equal brief "✓")))
      (cond
       ((equal status "pending") (crs-text-face "running…" 'crs-attention))
       (cancelled (crs-text-detail "cancelled"))
       ((equal status "error") (crs-text-face "failed" 'crs-bad))
       ((member status '(nil "not-run")) (crs-text-detail "not run"))
       ((or stale (crs-json-get output :stale))
        (crs-text-line (if (or tick (equal brief "")) "stale" (concat brief ", stale"))
                       'crs-attention))
       ((equal status "insufficient-input") (crs-text-face "incomplete" 'crs-bad))
       (t (crs-text-line brief (or (crs-faces-grade (or (crs-json-get report :verdict) ""))
                                   (if tick 'crs-good 'crs-attention))))))))

(define-obsolete-function-alias 'crs-ai-share #'crs-ai-broadcast-outputs "0.2.0")
(define-obsolete-function-alias 'crs-ai-adopt #'crs-ai-set-target "0.2.0")

(provide 'crs-ai)
;;; crs-ai.el ends here

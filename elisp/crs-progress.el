;;; crs-progress.el --- What the runs under way have said  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Progress is kept here and not in a buffer, so that a report which is
;; opened in the middle of a run shows all of it.
;;
;; A run that succeeds is forgotten, since its report has its streams.  One
;; that does not leaves no report, so it is kept until the next begins.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'crs-connection)
(require 'crs-json)

(cl-defstruct (crs-progress (:constructor crs-progress--make) (:copier nil))
  "A run.  PHASES are its messages that belong to no stream, last first.
STREAMS are its model conversations in order, in the shape that a report
gives them.  ENDED is non-nil once it has failed or was cancelled."
  phases streams ended)

(defvar crs-progress--runs (make-hash-table :test #'equal)
  "The runs, by (TARGET . FEATURE).")

(defun crs-progress-of (target feature)
  "Return the run of FEATURE on TARGET, or nil."
  (gethash (cons target feature) crs-progress--runs))

(defun crs-progress-find-stream (name streams)
  "Return the stream NAME among STREAMS, or nil."
  (seq-find (lambda (stream) (equal (crs-json-get stream :name) name)) streams))

(defun crs-progress--key (params)
  "Return the key of the run that the notification with PARAMS is about."
  (cons (crs-json-get params :target) (crs-json-get params :feature)))

(defun crs-progress--add-step (run params)
  "Add the step in PARAMS to its stream of RUN."
  (crs-json-let (stream state message detail) params
    (let* ((streams (crs-progress-streams run))
           (old (crs-progress-find-stream stream streams))
           (new (list :name stream :state state
                      :steps (vconcat (crs-json-get old :steps)
                                      (list (list :message message :detail detail))))))
      (setf (crs-progress-streams run)
            (if old (cl-substitute new old streams) (append streams (list new)))))))

(defun crs-progress--record (params)
  "Add the progress in PARAMS, of `AIRunProgress', to its run."
  (let* ((key (crs-progress--key params))
         (run (gethash key crs-progress--runs)))
    (when (or (not run) (crs-progress-ended run))
      (setq run (puthash key (crs-progress--make) crs-progress--runs)))
    (if (crs-json-get params :stream)
        (crs-progress--add-step run params)
      (push (crs-json-get params :message) (crs-progress-phases run)))))

(defun crs-progress--finish (params)
  "End the run that PARAMS says has finished."
  (let* ((key (crs-progress--key params))
         (run (gethash key crs-progress--runs)))
    (crs-json-let (error cancelled) (crs-json-get params :output)
      (if (and run (crs-progress-streams run) (or error cancelled))
          (setf (crs-progress-ended run) t)
        (remhash key crs-progress--runs)))))

(defun crs-progress--on-event (event params)
  "Keep the runs current after EVENT with PARAMS."
  (pcase event
    ('AIRunProgress (crs-progress--record params))
    ('AIRunFinished (crs-progress--finish params))
    ('disconnected (clrhash crs-progress--runs))))

;; Before the buffers hear of the same event, and draw.
(add-hook 'crs-connection-event-functions #'crs-progress--on-event -50)

(provide 'crs-progress)
;;; crs-progress.el ends here

;;; crs-report.el --- The buffer of a pull request's AI reports  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Opening a report asks for a run, which the daemon skips if its result is
;; current.  From then on the buffer only listens: a change to the pull
;; request marks a report stale, and never runs a model by itself.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-ai)
(require 'crs-apply)
(require 'crs-ask)
(require 'crs-axis)
(require 'crs-body)
(require 'crs-browse)
(require 'crs-buffer)
(require 'crs-faces)
(require 'crs-finding)
(require 'crs-json)
(require 'crs-menu)
(require 'crs-place)
(require 'crs-progress)
(require 'crs-publish)
(require 'crs-round)
(require 'crs-section)
(require 'crs-setup)
(require 'crs-stream)
(require 'crs-text)
(require 'crs-thread)
(require 'crs-write)

(declare-function crs-learned "crs")

(defvar-local crs-report--features nil
  "The features whose reports this buffer shows.")

(defvar-local crs-report--checking 0
  "How many fetches are under way to confirm that a report is current.")

(defvar-local crs-report--interrupted nil
  "The ids of the features whose runs died with the daemon.")

(defconst crs-report-keys
  '(("Move"
     ("n" crs-body-next-item "next item")
     ("p" crs-body-previous-item "previous item")
     ("RET" crs-buffer-visit "go to item")
     ("TAB" crs-report-toggle "fold, details")
     ("i" crs-ask "ask about it")
     ("I" crs-apply-or-choose-chat "apply, chats…"))
    ("Finding"
     ("y" crs-finding-confirm "confirm")
     ("d" crs-finding-dismiss "dismiss…")
     ("x" crs-report-resolve "resolve")
     ("a" crs-finding-adopt-and-edit "adopt as a draft")
     ("e" crs-finding-edit "edit")
     ("D" crs-finding-toggle-details "details")
     ("!" crs-finding-pin "pin")
     ("u" crs-finding-reopen "reopen"))
    ("Deep review"
     ("C-c C-c" crs-publish "publish…" crs-buffer-on-github-p)
     ("M-a" crs-finding-adopt-confirmed "adopt confirmed")
     ("X" crs-publish-close "close unsent")
     ("A" crs-axis-toggle "accept axis")
     ("L" crs-learned "what is learned"))
    ("Report"
     ("r" crs-report-refresh "refresh")
     ("R" crs-report-rerun "run again")
     ("k" crs-report-cancel "cancel run")
     ("b" crs-browse "browser" crs-buffer-on-github-p)
     ("W" crs-round-copy-prompt "copy round" crs-buffer-local-p)
     ("q" quit-window "quit")))
  "The keys of a report, as in `crs-menu-keys'.")

(defvar crs-report-mode-map (crs-menu-keymap crs-report-keys)
  "Keymap for `crs-report-mode'.")

(define-derived-mode crs-report-mode crs-buffer-mode "Report"
  "Major mode for the AI reports on a pull request.

\\{crs-report-mode-map}"
  :interactive nil
  (crs-buffer-setup crs-report-keys
                    `((AIRunProgress . crs-report--on-progress)
                      (AIRunFinished . crs-report--on-finished)
                      (disconnected . crs-report--on-disconnected)
                      ,@(crs-ai-handlers #'crs-report--draw))
                    #'crs-report--header)
  ;; In a report, a quote is a caveat.
  (face-remap-add-relative 'crs-quote 'crs-attention)
  (setq crs-place-function #'crs-body-place)
  (setq-local revert-buffer-function (lambda (&rest _) (crs-report-refresh))))

;;;; Opening and running

(defun crs-report--id (feature)
  "Return the id of FEATURE."
  (crs-json-get feature :id))

(defun crs-report--shows-p (id)
  "Return non-nil if this buffer shows the report of the feature ID."
  (cl-find id crs-report--features :key #'crs-report--id :test #'equal))

(defun crs-report--show (target features due)
  "Show the reports of FEATURES on TARGET, and ask for runs of those in DUE."
  (crs-buffer-pop-beside (crs-buffer-obtain #'crs-report-mode target))
  (let ((same (equal features crs-report--features)))
    (setq crs-report--features features)
    (crs-report--draw)
    (unless same (crs-place-go (point-min))))
  (unless features
    (crs-report--go-to-offer))
  (dolist (feature due)
    (crs-report--run (crs-report--id feature) nil #'crs-report--recheck))
  (unless (equal features due)
    (crs-ai-read)))

(defun crs-report-open-one (target &optional id)
  "Show the report ID on TARGET.  Without ID, ask which if there are several."
  (crs-ai-with-reports
   (lambda (reports)
     (let ((chosen (cond (id (list (or (cl-find id reports :key #'crs-report--id
                                                :test #'equal)
                                       ;; The daemon will say what is wrong.
                                       (list :id id :name id))))
                         ((cdr reports) (list (crs-report--choose reports)))
                         (t reports))))
       (crs-report--show target chosen chosen)))))

(defun crs-report-open-all (target)
  "Show all enabled reports on TARGET, and run those that are due and cheap."
  (crs-ai-with-reports
   (lambda (reports)
     (crs-report--show target reports
                       (seq-remove (lambda (report) (crs-json-get report :costly))
                                   reports)))))

(defun crs-report--choose (reports)
  "Ask the user for one of REPORTS."
  (let ((ids (mapcar #'crs-report--id reports))
        (completion-ignore-case t))
    (nth (seq-position ids (completing-read (format-prompt "Report" (car ids))
                                            ids nil t nil nil (car ids)))
         reports)))

(defun crs-report--run (id force &optional when-current)
  "Ask for a run of the feature ID, even if it is current when FORCE is t.
If it was current, call WHEN-CURRENT with ID."
  (setq crs-report--interrupted (delete id crs-report--interrupted))
  (crs-buffer-request
   'RunAIFeature (crs-buffer-params :Feature id :Force (crs-json-boolean force))
   (lambda (result)
     (crs-json-let (target okay outcome message output) result
       (crs-buffer-set-problems (intern id) (and (not okay) (list message)))
       (when target (crs-ai-set-target target))
       (when (and when-current (equal outcome "up-to-date"))
         (funcall when-current id))
       (when output (crs-ai-broadcast-outputs target (list output)))))))

(defun crs-report--fetch (max-age then)
  "Fetch the pull request unless it is under MAX-AGE seconds old, and call THEN."
  (let ((done (lambda (&optional _kind)
                (cl-decf crs-report--checking)
                (force-mode-line-update))))
    (cl-incf crs-report--checking)
    (force-mode-line-update)
    (crs-buffer-request 'RefreshPR (crs-buffer-params :MaxAge max-age)
                        (lambda (_result) (funcall done) (funcall then))
                        done)))

(defun crs-report--recheck (id)
  "Fetch the pull request from GitHub, and run the report ID if it is then stale."
  (crs-report--fetch 5 (lambda () (crs-report--run id nil))))

;;;; Events

(defun crs-report--on-progress (params)
  "Show the progress in PARAMS, if it is of a report in this buffer."
  (let* ((id (crs-json-get params :feature))
         (run (crs-progress-of crs-buffer-target id))
         (section (crs-section-get (list 'progress id))))
    (cond ((and section (crs-progress-streams run))
           (crs-report--redraw-live-streams id run section))
          ((crs-report--shows-p id) (crs-report--draw)))))

(defun crs-report--on-finished (params)
  "Forget that an earlier run of the feature in PARAMS was interrupted."
  (cl-callf2 delete (crs-json-get params :feature) crs-report--interrupted))

(defun crs-report--on-disconnected (_params)
  "Remember which runs died with the daemon, since the next will not know."
  (dolist (id (mapcar #'crs-report--id crs-report--features))
    (when (crs-ai-pending-p (crs-ai-output id))
      (push id crs-report--interrupted))))

;;;; Drawing

(defun crs-report--draw ()
  "Draw the reports again, and keep the reader's place."
  (crs-buffer-draw-body
   (lambda ()
     (unless crs-report--features
       (crs-report--insert-help))
     (dolist (feature crs-report--features)
       (unless (eq feature (car crs-report--features))
         (insert "\n"))
       (crs-report--insert feature)))))

(defun crs-report--insert-help ()
  "Insert how to enable a report, or how to open one that has since been."
  (insert (if (crs-ai-reports)
              "A report is enabled now. C in the review or the list opens it.\n"
            (concat (crs-text-face "No report is enabled." 'bold)
                    " One says which comments were addressed.\n\n"
                    (crs-setup-offer "comments-addressed")))))

(defun crs-report--go-to-offer ()
  "Move to the offer to set up a model, so that one key takes it."
  (when-let* ((offer (text-property-not-all (point-min) (point-max) 'crs-action nil)))
    (crs-place-go offer)))

(defun crs-report--remarks (id output)
  "Return what the reader must know before OUTPUT, of the feature ID."
  (crs-json-let (status error cancelled stale truncated body report) output
    (let ((old (> (length (crs-json-get body :body_content)) 0))
          (unchecked (crs-json-list report :unchecked))
          (pending (crs-ai-pending-p output)))
      (concat
       (when-let* ((why (cond (pending nil)
                              ((member id crs-report--interrupted)
                               "The daemon stopped during the run. R runs it again.")
                              ((not cancelled) error))))
         (crs-buffer-remark ?! why 'crs-bad))
       (and cancelled (not pending)
            (crs-buffer-remark ?• "The run was cancelled. R runs it again." 'crs-detail))
       ;; What this run has found comes first, and the body says where the old starts.
       (cond (unchecked nil)
             ((and old (or pending error cancelled))
              (crs-buffer-remark
               ?• (concat "Below is the last good result"
                          (and stale ", which is stale") ".")
               (if stale 'crs-attention 'crs-detail)))
             ((and stale (not pending))
              (crs-buffer-remark
               ?• (format "Stale: the %s has changed since. R runs it again."
                          (if (crs-buffer-local-p) "work" "pull request"))
               'crs-attention))
             ((and (equal status "not-run") (not cancelled))
              (crs-buffer-remark ?• "R runs it." 'crs-detail)))
       (and truncated
            (crs-buffer-remark ?• "Truncated: the model did not see everything."
                               'crs-attention))))))

(defun crs-report--insert-live-streams (id run parent)
  "Insert inside PARENT how each stream of RUN, of the feature ID, stands."
  (crs-section-insert
   (crs-section-begin (list 'progress id) parent nil)
   (concat (when-let* ((phase (and (not (crs-progress-ended run))
                                   (car (crs-progress-phases run)))))
             (crs-buffer-remark ?› phase 'crs-detail))
           (crs-stream-lines id))))

(defun crs-report--redraw-live-streams (id run section)
  "Replace SECTION with the streams of RUN, of the feature ID.
Steps come in bursts, and the last result can be long."
  (save-restriction
    (widen)
    (crs-place-replace (crs-section-start section) (crs-section-end section)
                       (lambda ()
                         (crs-report--insert-live-streams id run
                                                          (crs-section-parent section)))))
  (force-mode-line-update))

(defun crs-report--insert-past-streams (id output parent)
  "Insert inside PARENT, folded, the streams of OUTPUT, of the feature ID."
  (when-let* ((streams (crs-json-list (crs-json-get output :report) :streams)))
    (crs-section-insert parent "\n")
    (crs-body-insert-fold (list 'fold id 'streams) parent
                          (crs-text-face (format "What each model did (%d)" (length streams))
                                         'bold)
                          (crs-stream-lines id))))

(defun crs-report--state (output)
  "Return the state of OUTPUT for its heading.  A verdict is the body's to give."
  (crs-ai-state (if (crs-json-get (crs-json-get output :report) :verdict)
                    (crs-json-with output :brief "")
                  output)))

(defun crs-report--insert (feature)
  "Insert the report of FEATURE."
  (crs-json-let (id name) feature
    (let* ((output (crs-ai-output id))
           (run (crs-progress-of crs-buffer-target id))
           (live (and run (crs-progress-streams run)))
           (section (crs-section-begin
                     (list 'report id) nil
                     (crs-text-join (crs-text-line name 'crs-heading)
                                    (and output (crs-report--state output)))
                     id)))
      ;; Streams have a line each, and stay in view above a long result.  A
      ;; log grows, and follows the result so as not to push it down.
      (when live
        (crs-report--insert-live-streams id run section))
      (crs-section-insert section (crs-report--remarks id output))
      (when (and live (crs-json-list (crs-json-get output :report) :unchecked))
        (crs-section-insert section "\n"))
      (crs-body-insert output section)
      (cond ((not run) (crs-report--insert-past-streams id output section))
            ((and (not live) (crs-ai-pending-p output))
             (dolist (line (reverse (crs-progress-phases run)))
               (crs-section-insert section (crs-buffer-remark ?› line 'crs-detail))))))))

;;;; The header line

(defun crs-report--activity (id)
  "Return what the run of ID last said, or how old its result is."
  (let* ((output (crs-ai-output id))
         (verdict (crs-json-get (crs-json-get output :report) :verdict))
         (run (crs-progress-of crs-buffer-target id)))
    (cond ((crs-ai-pending-p output)
           (crs-text-line (or (and run (car (crs-progress-phases run))) "running…")
                          'crs-attention))
          ;; The verdict scrolls away while its findings are decided on.
          (verdict (crs-ai-state (crs-json-with output :brief verdict)))
          (t (when-let* ((age (crs-text-age (crs-json-get output :updated_at))))
               (crs-text-detail (concat "ran " age)))))))

(defun crs-report--hints (id)
  "Return the keys that matter at point in the report ID, for `crs-buffer-hints'."
  (crs-json-let (stream fold thread-id axis images) (crs-body-item)
    (let ((finding (crs-finding-at-point)))
      (cond
       ((not id) (and (not (crs-ai-reports)) '(crs-buffer-visit "sets up a model")))
       (finding `(,@(crs-finding-hints finding 'crs-finding-dismiss 'crs-report-resolve)
                  crs-report-toggle "details" crs-ask "ask"))
       (axis `(,@(crs-axis-hints) ,@(and images '(crs-buffer-visit "show the images"))))
       (stream '(crs-buffer-visit "open the stream"))
       (fold '(crs-report-toggle "fold"))
       ((crs-ai-pending-p (crs-ai-output id)) '(crs-report-cancel "cancel"))
       ((and (equal id crs-finding-feature) (crs-json-get (crs-finding-report) :verdict))
        `(crs-body-next-item "next"
                             ,@(if (crs-buffer-local-p)
                                   '(crs-finding-adopt-confirmed "adopt confirmed")
                                 '(crs-publish "publish"))
                             crs-report-rerun "run again"))
       (t `(,@(and thread-id '(crs-report-resolve "resolves"))
            crs-buffer-visit "go to item" crs-report-rerun "run again"))))))

(defun crs-report--header ()
  "Return the strings of the header line."
  (let ((id (crs-report-id-at-point)))
    (list (and (> crs-report--checking 0) (crs-text-detail "Checking for changes…"))
          (crs-report--activity id)
          (apply #'crs-buffer-hints (crs-report--hints id)))))

;;;; Commands

(defun crs-report-id-at-point ()
  "Return the id of the report at point, or else of the one before it."
  (if-let* ((section (or (crs-section-enclosing 'report)
                         (crs-section-enclosing 'report (max (point-min) (1- (point)))))))
      (crs-section-data section)
    (crs-report--id (car crs-report--features))))

(defun crs-report--require-id ()
  "Return the id of the report at point, which there must be."
  (or (crs-report-id-at-point) (user-error "No report is enabled")))

(defun crs-report-refresh ()
  "Fetch the pull request, and show whether the reports still hold.
This never runs a model."
  (interactive nil crs-report-mode)
  (crs-ai-read)
  (crs-report--fetch 0 #'crs-ai-read))

(defun crs-report-rerun ()
  "Run the report at point again, even if it is current."
  (interactive nil crs-report-mode)
  (crs-report--run (crs-report--require-id) t))

(defun crs-report-cancel ()
  "Cancel the run of the report at point."
  (interactive nil crs-report-mode)
  (crs-buffer-request 'CancelAIFeature
                      (crs-buffer-params :Feature (crs-report--require-id))
                      (lambda (result)
                        (message (if (crs-json-get result :okay)
                                     "Cancelled"
                                   "Nothing is running")))))

(defun crs-report-toggle ()
  "Fold the section at point, or open it.  On a stream, show its steps.
On a finding, show its details or hide them."
  (interactive nil crs-report-mode)
  (cond ((crs-json-get (crs-body-item) :stream) (crs-buffer-visit))
        ((crs-finding-at-point) (crs-finding-toggle-details))
        (t (crs-section-toggle))))

(defun crs-report-resolve ()
  "Resolve the finding at point.
On an item about a thread, resolve that, or open it again."
  (interactive nil crs-report-mode)
  (crs-json-let (finding thread-id) (crs-body-item)
    (cond (finding (crs-finding-resolve))
          (thread-id (crs-report--resolve-thread thread-id))
          (t (user-error "This is about no thread or finding")))))

(defun crs-report--resolve-thread (id)
  "Resolve the thread ID, or open it again."
  ;; The report may be older than the thread's state.
  (crs-buffer-ask
   'GetPROutline (crs-buffer-params)
   (lambda (outline)
     (if-let* ((thread (crs-thread-in-outline outline id)))
         (crs-write-toggle-resolved thread)
       (message "That thread is gone")))))

(provide 'crs-report)
;;; crs-report.el ends here

;;; crs-report.el --- The buffer of a pull request's AI reports  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Opening a report asks for a run, which the daemon skips if its result is
;; current.  From then on the buffer only listens: a change to the pull
;; request marks a report stale, and never runs a model by itself.

;;; Code:

(require 'crs-review)

(defvar-local crs-report--features nil
  "The features whose reports this buffer shows.")

(defvar-local crs-report--progress nil
  "An alist from the id of a feature to what its run has said, last first.")

(defvar-local crs-report--checking 0
  "How many fetches are under way to confirm that a report is current.")

(defvar-local crs-report--interrupted nil
  "The ids of the features whose runs died with the daemon.")

(defconst crs-report-keys
  '(("Move"
     ("n" crs-report-next-item "next item")
     ("p" crs-report-previous-item "previous item")
     ("RET" crs-buffer-visit "item in the diff")
     ("TAB" crs-section-toggle "fold"))
    ("Report"
     ("r" crs-report-refresh "refresh")
     ("R" crs-report-rerun "run again")
     ("x" crs-report-resolve "resolve the thread")
     ("k" crs-report-cancel "cancel the run")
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
  (setq-local revert-buffer-function (lambda (&rest _) (crs-report-refresh))))

;;;; Opening and running

(defun crs-report--id (feature)
  "Return the id of FEATURE."
  (crs-json-get feature :id))

(defun crs-report--show (target features due)
  "Show the reports of FEATURES on TARGET, and ask for runs of those in DUE."
  (crs-buffer-pop-beside (crs-buffer-obtain #'crs-report-mode target))
  (let ((same (equal features crs-report--features)))
    (setq crs-report--features features)
    (crs-report--draw)
    (unless same (crs-place-go (point-min))))
  (dolist (feature due)
    (crs-report--run (crs-report--id feature) nil #'crs-report--confirm))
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
       (when target (crs-ai-adopt target))
       (when (and when-current (equal outcome "up-to-date"))
         (funcall when-current id))
       (when output (crs-ai-share target (list output)))))))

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

(defun crs-report--confirm (id)
  "Make sure that the report ID is current for GitHub, not just for the store."
  (crs-report--fetch 5 (lambda () (crs-report--run id nil))))

;;;; Events

(defun crs-report--on-progress (params)
  "Show the line of progress in PARAMS."
  (crs-json-let (feature message) params
    (push message (alist-get feature crs-report--progress nil nil #'equal))
    (crs-report--draw)))

(defun crs-report--on-finished (params)
  "Forget the progress of the run that PARAMS says has ended."
  (let ((id (crs-json-get params :feature)))
    (setq crs-report--progress (assoc-delete-all id crs-report--progress)
          crs-report--interrupted (delete id crs-report--interrupted))))

(defun crs-report--on-disconnected (_params)
  "Remember which runs died with the daemon, since the next will not know."
  (setq crs-report--progress nil)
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
  "Insert how to enable a report."
  (insert (crs-markdown-render "\
**No report is enabled.** To enable one, add this to your config file:

```
[[AIFeatures]]
ID = \"comments-addressed\"
Enabled = true
```

It applies as soon as you save. `crs config check` shows where that file is \
and which model each feature would use." "")))

(defun crs-report--remarks (id output)
  "Return what the reader must know before OUTPUT, of the feature ID."
  (crs-json-let (status error cancelled stale truncated body) output
    (let ((old (> (length (crs-json-get body :body_content)) 0))
          (pending (crs-ai-pending-p output)))
      (concat
       (when-let* ((why (cond (pending nil)
                              ((member id crs-report--interrupted)
                               "The daemon stopped during the run. R runs it again.")
                              ((not cancelled) error))))
         (crs-buffer-remark ?! why 'crs-bad))
       (and cancelled (not pending)
            (crs-buffer-remark ?• "The run was cancelled. R runs it again." 'crs-detail))
       (cond ((and old (or pending error cancelled))
              (crs-buffer-remark
               ?• (concat "Below is the last good result"
                          (and stale ", which is stale") ".")
               (if stale 'crs-attention 'crs-detail)))
             ((and stale (not pending))
              (crs-buffer-remark
               ?• "Stale: the pull request has changed since. R runs it again."
               'crs-attention))
             ((and (equal status "not-run") (not cancelled))
              (crs-buffer-remark ?• "R runs it." 'crs-detail)))
       (and truncated
            (crs-buffer-remark ?• "Truncated: the model did not see everything."
                               'crs-attention))))))

(defun crs-report--body (output)
  "Return the body of OUTPUT, with each item leading to its place."
  (crs-json-let (body places diff-id) output
    (let ((rows (vconcat (crs-markdown-rows
                          (or (crs-json-get body :body_content) "") " "))))
      (seq-doseq (place places)
        (crs-json-let (first-row last-row) place
          (cl-loop with action = (list #'crs-review-visit crs-buffer-target place diff-id)
                   for row from first-row to (min last-row (1- (length rows)))
                   for text = (aref rows row)
                   ;; A row can start with the blank line before it.
                   do (add-text-properties (if (string-prefix-p " \n" text) 2 0)
                                           (length text)
                                           `(crs-action ,action crs-item ,place) text))))
      (mapconcat #'identity rows ""))))

(defun crs-report--insert (feature)
  "Insert the report of FEATURE."
  (crs-json-let (id name) feature
    (let* ((output (crs-ai-output id))
           (section (crs-section-begin
                     (list 'report id) nil
                     (crs-text-join (crs-text-line name 'crs-heading)
                                    (and output (crs-ai-state output)))
                     id)))
      (crs-section-insert section (crs-report--remarks id output))
      ;; The body is a section so that point stays on its item when remarks
      ;; come and go.  Progress follows it, so as not to push it down.
      (crs-section-insert (crs-section-begin (list 'body id) section nil)
                          (crs-report--body output))
      (when (crs-ai-pending-p output)
        (dolist (line (reverse (cdr (assoc id crs-report--progress))))
          (crs-section-insert section (crs-buffer-remark ?› line 'crs-detail)))))))

(defun crs-report--activity (id)
  "Return what the run of ID last said, or how old its result is."
  (let ((output (crs-ai-output id)))
    (if (crs-ai-pending-p output)
        (crs-text-line (or (cadr (assoc id crs-report--progress)) "running…")
                       'crs-attention)
      (when-let* ((age (crs-text-age (crs-json-get output :updated_at))))
        (crs-text-detail (concat "ran " age))))))

(defun crs-report--header ()
  "Return the strings of the header line."
  (list (and (> crs-report--checking 0) (crs-text-detail "Checking for changes…"))
        (crs-report--activity (crs-report--id-at-point))
        (and (crs-report--thread-id) (crs-menu-hint 'crs-report-resolve "resolves"))
        (crs-buffer-hints 'crs-buffer-visit "go to item" 'crs-report-rerun "run again")))

;;;; Commands

(defun crs-report--id-at-point ()
  "Return the id of the report at point, or else of the one before it."
  (if-let* ((section (or (crs-section-enclosing 'report)
                         (crs-section-enclosing 'report (max (point-min) (1- (point)))))))
      (crs-section-data section)
    (crs-report--id (car crs-report--features))))

(defun crs-report--require-id ()
  "Return the id of the report at point, which there must be."
  (or (crs-report--id-at-point) (user-error "No report is enabled")))

(defun crs-report-refresh ()
  "Fetch the pull request, and show whether the reports still hold.
This never runs a model."
  (interactive)
  (crs-ai-read)
  (crs-report--fetch 0 #'crs-ai-read))

(defun crs-report-rerun ()
  "Run the report at point again, even if it is current."
  (interactive)
  (crs-report--run (crs-report--require-id) t))

(defun crs-report-cancel ()
  "Cancel the run of the report at point."
  (interactive)
  (crs-buffer-request 'CancelAIFeature
                      (crs-buffer-params :Feature (crs-report--require-id))
                      (lambda (result)
                        (message (if (crs-json-get result :okay)
                                     "Cancelled"
                                   "Nothing is running")))))

(defun crs-report--thread-id ()
  "Return the id of the thread that the item at point is about, or nil."
  (crs-json-get (get-text-property (crs-section-point) 'crs-item) :thread_id))

(defun crs-report-resolve ()
  "Resolve the thread that the item at point is about, or open it again."
  (interactive)
  (let ((id (or (crs-report--thread-id) (user-error "This is about no thread"))))
    ;; The report may be older than the thread's state.
    (crs-buffer-ask
     'GetPROutline (crs-buffer-params)
     (lambda (outline)
       (if-let* ((thread (seq-find (lambda (thread) (equal (crs-json-get thread :id) id))
                                   (append (crs-json-list outline :threads)
                                           (crs-json-list outline :stray_threads)))))
           (crs-write-toggle-resolved thread)
         (message "That thread is gone"))))))

(defun crs-report-next-item (count)
  "Move to the next item that leads somewhere, COUNT times."
  (interactive "p")
  (dotimes (_ (abs count))
    (goto-char (or (crs-report--item-start (cl-signum count))
                   (user-error "No %s item" (if (> count 0) "next" "previous")))))
  (crs-section-scroll-into-view))

(defun crs-report-previous-item (count)
  "Move to the previous item that leads somewhere, COUNT times."
  (interactive "p")
  (crs-report-next-item (- count)))

(defun crs-report--item-start (direction)
  "Return the start of the nearest visible item in DIRECTION, 1 or -1."
  (let ((step (if (> direction 0)
                  #'next-single-property-change
                #'previous-single-property-change))
        (position (line-beginning-position)))
    (while (and (setq position (funcall step position 'crs-item))
                (or (invisible-p position)
                    (not (get-text-property position 'crs-item)))))
    position))

(provide 'crs-report)
;;; crs-report.el ends here

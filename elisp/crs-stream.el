;;; crs-stream.el --- The conversations of a run with its models  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A report has one line for each stream.  Its steps have a buffer of their
;; own, because a tool's result can be a whole file, and the report is drawn
;; again at every step.
;;
;; What a model or a tool wrote is shown as it is, behind a bar.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-ai)
(require 'crs-buffer)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-menu)
(require 'crs-place)
(require 'crs-progress)
(require 'crs-section)
(require 'crs-text)

(defconst crs-stream--longest-open 12
  "A step whose detail has more lines than this starts folded.")

(defvar-local crs-stream--feature nil
  "The id of the feature whose stream this buffer shows.")

(defvar-local crs-stream--name nil
  "The name of the stream that this buffer shows.")

(defconst crs-stream-keys
  '(("Stream"
     ("n" crs-section-next "next step")
     ("p" crs-section-previous "previous step")
     ("TAB" crs-section-toggle "fold")
     ("q" quit-window "back")))
  "The keys of a stream, as in `crs-menu-keys'.")

(defvar crs-stream-mode-map (crs-menu-keymap crs-stream-keys)
  "Keymap for `crs-stream-mode'.")

(define-derived-mode crs-stream-mode crs-buffer-mode "Stream"
  "Major mode for one conversation of a run with a model.

\\{crs-stream-mode-map}"
  :interactive nil
  (crs-buffer-setup crs-stream-keys
                    `((AIRunProgress . crs-stream--on-progress)
                      ,@(crs-ai-handlers #'crs-stream--draw))
                    #'crs-stream--header)
  (setq-local revert-buffer-function (lambda (&rest _) (crs-ai-read))))

;;;; Streams

(defun crs-stream--all (feature)
  "Return the streams of the last run of FEATURE on this buffer's target."
  (if-let* ((run (crs-progress-of crs-buffer-target feature)))
      (crs-progress-streams run)
    (crs-json-list (crs-json-get (crs-ai-output feature) :report) :streams)))

(defun crs-stream--state (stream feature)
  "Return the state of STREAM, of FEATURE, in its face."
  (let ((state (crs-json-get stream :state))
        (run (crs-progress-of crs-buffer-target feature)))
    (cond ((equal state "done") (crs-text-face state 'crs-good))
          ((equal state "failed") (crs-text-face state 'crs-bad))
          ((and run (crs-progress-ended run)) (crs-text-detail "stopped"))
          ((equal state "running") (crs-text-face state 'crs-attention))
          (t (crs-text-detail (or state ""))))))

;;;; Their lines in a report

(defun crs-stream--line (stream feature name-width)
  "Return the line for STREAM of FEATURE, with NAME-WIDTH columns for its name."
  (crs-json-let (name steps) stream
    (let ((last (and (> (length steps) 0) (aref steps (1- (length steps)))))
          (window (get-buffer-window nil t)))
      (propertize
       ;; A line that wrapped would move those below it at every step.
       (concat (truncate-string-to-width
                (concat "  " (string-pad (crs-text-line name) name-width)
                        "  " (string-pad (crs-stream--state stream feature) 7)
                        "  " (crs-text-detail (crs-json-get last :message)))
                (1- (if window (window-body-width window) 80)) nil nil "…")
               "\n")
       'crs-item (list :stream name)
       'crs-action (list #'crs-stream-open feature name)))))

(defun crs-stream-lines (feature)
  "Return a line for each stream of the last run of FEATURE."
  (let* ((streams (crs-stream--all feature))
         (width (apply #'max 0 (mapcar (lambda (stream) (length (crs-json-get stream :name)))
                                       streams))))
    (mapconcat (lambda (stream) (crs-stream--line stream feature width)) streams "")))

;;;; The buffer

(defun crs-stream-open (feature name)
  "Show the stream NAME of FEATURE on this buffer's target."
  (let ((output (crs-ai-output feature)))
    (crs-buffer-pop-beside (crs-buffer-obtain #'crs-stream-mode crs-buffer-target))
    (setq crs-stream--feature feature
          crs-stream--name name)
    (crs-ai-broadcast-outputs crs-buffer-target (list output))
    (crs-place-go (point-min))))

(defun crs-stream--shown ()
  "Return the stream that this buffer shows, or nil."
  (crs-progress-find-stream crs-stream--name (crs-stream--all crs-stream--feature)))

(defun crs-stream--on-progress (params)
  "Show the step in PARAMS, if it is of this stream."
  (when (equal (crs-json-get params :stream) crs-stream--name)
    (let* ((steps (crs-json-get (crs-stream--shown) :steps))
           (last (1- (length steps))))
      ;; A first step is of a new run, and replaces those of the old one.
      (if (< last 1)
          (crs-stream--draw)
        (crs-place-editing
          (goto-char (point-max))
          (crs-stream--insert-step (aref steps last) last))
        (force-mode-line-update)))))

(defun crs-stream--insert-step (step number)
  "Insert STEP, which is the NUMBERth of its stream."
  (crs-json-let (message detail) step
    (let* ((key (list 'step crs-stream--name number))
           (parent (crs-section-get '(stream)))
           (lines (1+ (cl-count ?\n (crs-text-trim-end (or detail "")))))
           (long (> lines crs-stream--longest-open)))
      (if (string-blank-p (or detail ""))
          (crs-section-insert (crs-section-begin key parent nil)
                              (crs-buffer-remark ?› message 'default))
        (crs-section-insert
         (crs-section-begin
          key parent
          (crs-text-join (crs-text-line message)
                         (and long (crs-text-detail (crs-text-count lines "line"))))
          nil long)
         (crs-markdown-verbatim detail (crs-markdown-bar)))))))

(defun crs-stream--draw ()
  "Draw the stream again, and keep the reader's place."
  (crs-buffer-draw-body
   (lambda ()
     (crs-section-begin '(stream) nil (crs-text-line (or crs-stream--name "") 'crs-heading))
     (if-let* ((stream (crs-stream--shown)))
         (seq-do-indexed #'crs-stream--insert-step (crs-json-get stream :steps))
       (insert (crs-text-detail "The latest run has not had this conversation.") "\n")))))

(defun crs-stream--header ()
  "Return the strings of the header line."
  (list (and crs-stream--name (crs-text-line crs-stream--name 'bold))
        (crs-stream--state (crs-stream--shown) crs-stream--feature)
        (crs-buffer-hints 'crs-section-toggle "fold" 'quit-window "back")))

(provide 'crs-stream)
;;; crs-stream.el ends here

;;; crs-annotation.el --- What plugins and AI features say about lines  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; An annotation names a line of the diff that its source read.  In any
;; other diff that number means other code, so there it is not shown.  A
;; commit or two versions share only their new lines with the whole diff, and
;; only if they end at the head.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-ai)
(require 'crs-diff)
(require 'crs-faces)
(require 'crs-finding)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-markdown)
(require 'crs-note)
(require 'crs-text)
(require 'crs-thread)

(defvar-local crs-annotation--shown nil
  "The keys of the notes that `crs-annotation-sync' has put in the diff.")

(defun crs-annotation-face (annotation)
  "Return the face for the severity of ANNOTATION."
  (pcase (crs-json-get annotation :severity)
    ("error" 'crs-bad)
    ("warning" 'crs-attention)
    (_ 'crs-name)))

(defun crs-annotation--note (annotation source &optional remark echo)
  "Return the note for ANNOTATION, which SOURCE made, with a REMARK.
ECHO means that it only repeats a thread on its line, and starts folded."
  (crs-json-let (filename side line severity content) annotation
    (let* ((face (crs-annotation-face annotation))
           (side (or side "RIGHT"))
           (location (list filename side line)))
      (crs-note-make
       :key (list 'annotation source content location)
       :version (list severity remark)
       :location location :data annotation :folded echo :open (not echo)
       :heading (crs-text-join
                 (crs-text-line source 'bold)
                 (crs-text-line (or severity "") face)
                 (crs-text-detail remark))
       :body (crs-markdown-plain content (crs-note-bar face "┊"))))))

(defun crs-annotation--finding-note (annotation finding source remark)
  "Return the note for ANNOTATION, which SOURCE made of FINDING, with a REMARK.
An adopted finding only repeats the user's draft or comment, and is folded."
  (crs-json-let (filename side line content) annotation
    (let* ((bar (crs-note-bar (crs-annotation-face annotation) "┊"))
           (adopted (crs-json-get finding :adopted))
           (details (crs-finding-details finding bar))
           (gap (or (string-search "\n\n" content) (length content)))
           (title (crs-markdown-plain-line (substring content 0 gap)))
           (reason (string-trim-left (crs-text-trim-end (substring content gap)) "\n+"))
           (heading (crs-text-join (crs-text-grade (crs-json-get finding :priority))
                                   (crs-text-line source 'bold)
                                   (crs-text-detail (crs-finding-describe-status finding))
                                   (crs-text-detail remark))))
      (crs-note-make
       ;; A note that is open folds only if its key changes.
       :key (list 'annotation (crs-json-get finding :fingerprint) adopted)
       :version (list heading content details) :heading heading
       :location (list filename (or side "RIGHT") line) :data annotation
       :folded adopted :open (not adopted)
       :body (concat (crs-markdown-verbatim (crs-text-add-face title 'bold) bar)
                     (and (> (length reason) 0) (crs-markdown-plain reason bar))
                     (and details (concat (crs-markdown-line "" bar) details)))))))

(defun crs-annotation--repeats-thread-p (annotation output)
  "Return non-nil if OUTPUT ties the line of ANNOTATION to a comment."
  (seq-some (lambda (place)
              (crs-json-let (comment-id path line) place
                (and comment-id
                     (equal path (crs-json-get annotation :filename))
                     (eql line (crs-json-get annotation :line)))))
            (crs-json-get output :places)))

(defun crs-annotation--findings-in-threads ()
  "Return the fingerprints of the findings that have a thread on a line.
An outdated thread is on no line, so it cannot say where its finding is now."
  (mapcan (lambda (thread)
            (crs-json-let (line comments) thread
              (and line (crs-finding-cited-by (aref comments 0)))))
          (crs-thread-all)))

(defun crs-annotation--without-threads (annotations)
  "Return ANNOTATIONS without those of findings that the diff shows as threads.
Anyone can name a finding in a comment, so the daemon must also call it
published."
  (let* ((published (seq-filter (lambda (annotation)
                                  (crs-json-get (crs-finding-of annotation) :published))
                                annotations))
         (in-threads (and published (crs-annotation--findings-in-threads))))
    (seq-remove (lambda (annotation)
                  (and (memq annotation published)
                       (member (crs-json-get annotation :finding) in-threads)))
                annotations)))

(defun crs-annotation--of-output (output diff-id)
  "Return the notes of the AI OUTPUT, if it read the diff DIFF-ID."
  (crs-json-let (name stale annotations) output
    (when (equal (crs-json-get output :diff_id) diff-id)
      (let ((source (concat "AI: " name))
            (remark (and stale "stale")))
        (mapcar (lambda (annotation)
                  (if-let* ((finding (crs-finding-of annotation)))
                      (crs-annotation--finding-note annotation finding source remark)
                    (crs-annotation--note annotation source remark
                                          (crs-annotation--repeats-thread-p annotation output))))
                (crs-annotation--without-threads annotations))))))

(defun crs-annotation-placeable-p (note)
  "Return non-nil if NOTE, which is counted in the whole diff, can be shown."
  (pcase-let ((`(,path ,side ,line) (crs-note-location note)))
    (or (not (crs-load-scope))
        (and (crs-load-at-head-p)
             (or (not line)
                 (and (equal side "RIGHT") (crs-diff-position path side line)))))))

(defun crs-annotation-notes (outline)
  "Return the notes of plugins and of reports for the diff of OUTLINE."
  (seq-filter
   #'crs-annotation-placeable-p
   (append
    (mapcar (lambda (annotation)
              (crs-annotation--note
               annotation (concat "Plugin: " (crs-json-get annotation :plugin))))
            (crs-json-get outline :annotations))
    (mapcan (lambda (report)
              (crs-annotation--of-output (crs-ai-output (crs-json-get report :id))
                                         (crs-load-whole-diff-id outline)))
            (crs-ai-reports)))))

(defun crs-annotation-sync (notes)
  "Make NOTES the annotations in the diff."
  (cl-callf crs-note-retain crs-annotation--shown (mapcar #'crs-note-key notes))
  (mapc #'crs-note-put notes))

(provide 'crs-annotation)
;;; crs-annotation.el ends here

;;; crs-annotation.el --- What plugins and AI features say about lines  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; An annotation names a line of the diff that its source read.  In any
;; other diff that number means other code, so there it is not shown.

;;; Code:

(require 'crs-ai)
(require 'crs-markdown)
(require 'crs-note)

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
       :body (crs-markdown-verbatim content (crs-note-bar face "┊"))))))

(defun crs-annotation--echo-p (annotation output)
  "Return non-nil if OUTPUT ties the line of ANNOTATION to a comment."
  (seq-some (lambda (place)
              (crs-json-let (comment-id path line) place
                (and comment-id
                     (equal path (crs-json-get annotation :filename))
                     (eql line (crs-json-get annotation :line)))))
            (crs-json-get output :places)))

(defun crs-annotation--of-output (output diff-id)
  "Return the notes of the AI OUTPUT, if it read the diff DIFF-ID."
  (crs-json-let (name stale annotations) output
    (when (equal (crs-json-get output :diff_id) diff-id)
      (mapcar (lambda (annotation)
                (crs-annotation--note annotation (concat "AI: " name)
                                      (and stale "stale")
                                      (crs-annotation--echo-p annotation output)))
              annotations))))

(defun crs-annotation-notes (outline)
  "Return the notes of plugins and of reports for the diff of OUTLINE."
  (crs-json-let (annotations diff-id) outline
    (append
     (mapcar (lambda (annotation)
               (crs-annotation--note
                annotation (concat "Plugin: " (crs-json-get annotation :plugin))))
             annotations)
     (mapcan (lambda (report)
               (crs-annotation--of-output (crs-ai-output (crs-json-get report :id))
                                          diff-id))
             (crs-ai-reports)))))

(defun crs-annotation-sync (notes)
  "Make NOTES the annotations in the diff."
  (crs-note-retain 'annotation (mapcar #'crs-note-key notes))
  (mapc #'crs-note-put notes))

(provide 'crs-annotation)
;;; crs-annotation.el ends here

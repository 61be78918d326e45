;;; crs-cohort.el --- Headings for groups of files that belong together  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon puts the files in the order of their cohorts, and this file
;; puts a heading before each group.  It is a section beside its files and not
;; around them, so that a file is found as fast as in any other order.

;;; Code:

(require 'seq)
(require 'crs-diff)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-section)
(require 'crs-text)

(defvar-local crs-cohort--by-path nil
  "A table from the path of a file to its cohort, or nil if there are none.")

(defconst crs-cohort--others '(:key other :title "Other files" :tested t)
  "The cohort of files that changed since a review, and have left the diff.")

(defun crs-cohort-reset (cohorts)
  "Group the files of the diff that is inserted next by COHORTS, which may be nil."
  (setq crs-cohort--by-path (and cohorts (make-hash-table :test #'equal)))
  (seq-doseq (cohort cohorts)
    (seq-doseq (path (crs-json-get cohort :files))
      (puthash path cohort crs-cohort--by-path))))

(defun crs-cohort-insert-heading (file)
  "Insert the heading of the cohort of FILE, a `file' block, if it has none yet."
  (when crs-cohort--by-path
    (let* ((cohort (gethash (crs-json-get file :path) crs-cohort--by-path crs-cohort--others))
           (key (list 'cohort (crs-json-get cohort :key))))
      (unless (crs-section-get key)
        (when (crs-diff-last-file)
          (insert "\n"))
        (crs-section-insert (crs-diff-begin key (crs-cohort--heading cohort))
                            (concat (crs-cohort--diagram cohort)
                                    (crs-cohort--outside-uses cohort)))))))

(defun crs-cohort--heading (cohort)
  "Return the heading of COHORT."
  (crs-json-let (title files tested by-path) cohort
    (crs-text-join (crs-text-line title 'crs-heading)
                   (and files (crs-text-detail (crs-text-count (length files) "file")))
                   (cond (by-path (crs-text-detail "grouped by path"))
                         ((not tested) (crs-text-face "no test refers to it" 'crs-attention))))))

(defun crs-cohort--diagram (cohort)
  "Return the lines that show what calls what in COHORT."
  (mapconcat (lambda (line) (crs-markdown-line (crs-text-line line 'crs-code) " "))
             (crs-json-get cohort :diagram) ""))

(defun crs-cohort--outside-use (user)
  "Return the line for USER, a place outside the diff that uses a cohort."
  (crs-json-let (path line name uses) user
    (crs-markdown-line (concat (crs-text-line name 'crs-code) (crs-text-detail " uses ")
                               (crs-text-line uses 'crs-code)
                               (crs-text-detail (format " at %s:%d" path line)))
                       "   " "  ")))

(defun crs-cohort--outside-uses (cohort)
  "Return the lines that say what uses COHORT from outside the diff, or nil."
  (crs-json-let (reach reach-total) cohort
    (when (> (length reach) 0)
      (let ((more (- reach-total (length reach))))
        (concat (crs-markdown-line (crs-text-detail "Outside the diff:") " ")
                (mapconcat #'crs-cohort--outside-use reach "")
                (and (> more 0)
                     (crs-markdown-line (crs-text-detail (format "and %d more" more))
                                        "   ")))))))

(define-obsolete-function-alias 'crs-cohort-introduce #'crs-cohort-insert-heading "0.2.0")

(provide 'crs-cohort)
;;; crs-cohort.el ends here

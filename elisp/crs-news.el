;;; crs-news.el --- Step through what is new in a review  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon says which comments, threads and commits have come since the
;; reader last opened the pull request.  Where those are drawn, each has one
;; mark with the property `crs-news'.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-menu)
(require 'crs-move)
(require 'crs-note)
(require 'crs-overview-header)
(require 'crs-section)
(require 'crs-text)
(require 'crs-thread)

(defun crs-news--threads-left-out ()
  "Return the ids of the new threads that a view of two versions does not show."
  (and (crs-load-scope)
       (seq-remove #'crs-note-thread-section (crs-thread-news :threads))))

(defun crs-news--count ()
  "Return how many comments in the discussion, threads and commits are new."
  (+ (length (crs-thread-news :threads))
     (length (crs-thread-news :commits))
     ;; The posts also name the comments of threads, and reviews that say nothing.
     (if (crs-thread-news :posts)
         (seq-count #'crs-thread-new-p (crs-json-get crs-load-outline :conversation))
       0)))

(defun crs-news-hint ()
  "Return what a header line says of the news, or nil if there is none."
  (let ((count (crs-news--count)))
    (when (and (> count 0) (not (crs-overview-header-commit crs-load-outline)))
      (crs-text-face (format "%d new (%s)" count (crs-text-trim (crs-menu-hint 'crs-news-next "")))
                     'crs-good))))

(defun crs-news--stops ()
  "Return the start of each line that has the mark of something new."
  (save-excursion
    (goto-char (point-min))
    (cl-loop for mark = (text-property-any (point) (point-max) 'crs-news t)
             while mark
             do (goto-char mark)
             collect (line-beginning-position)
             do (forward-line))))

(defun crs-news--find (predicate)
  "Return the first stop that satisfies PREDICATE, and say which it is, or nil."
  (let* ((stops (crs-news--stops))
         (index (cl-position-if predicate stops)))
    (when index
      (message "New: %d of %d%s" (1+ index)
               (if (crs-load-incomplete-p) (crs-news--count) (length stops))
               (if-let* ((left-out (crs-news--threads-left-out)))
                   (format " here, and %s in the whole diff"
                           (crs-text-count (length left-out) "thread"))
                 ""))
      (nth index stops))))

(defun crs-news-next ()
  "Go to the next thing that is new since you last opened this pull request.
After the last, go to the first."
  (interactive nil crs-review-mode)
  (cond ((crs-overview-header-commit crs-load-outline)
         (user-error "This is one commit; what is new is marked in the whole diff"))
        ((and crs-load-outline (zerop (crs-news--count)))
         (user-error "Nothing is new since you last opened this")))
  (crs-thread-show)
  (crs-move-when-loaded
   (lambda () (crs-news--find (apply-partially #'< (crs-section-point))))
   (lambda ()
     (or (crs-news--find #'always)
         (ignore (message "Nothing that is new is in this view"))))))

(provide 'crs-news)
;;; crs-news.el ends here

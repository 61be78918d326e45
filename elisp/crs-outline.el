;;; crs-outline.el --- Compare a new outline with the one on screen  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon always describes the pull request as it is stored now.  These
;; functions say what that means for a review that shows an older diff, or less
;; than the whole.  None of them changes the buffer.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'crs-diff)
(require 'crs-json)
(require 'crs-load-state)

(defun crs-outline-difference (outline)
  "Return how OUTLINE differs from the screen, as `crs-load-pending-update' does."
  (cl-flet ((same-p (&rest keys)
                    (equal (seq-reduce #'plist-get keys outline)
                           (seq-reduce #'plist-get keys crs-load-outline))))
    (cond ((not (equal (crs-load-whole-diff-id outline) (crs-load-whole-diff-id)))
           (if (same-p :metadata :head_sha) 'diff 'push))
          ((or (crs-load-scope) (crs-json-get outline :scope) (memq 'cohorts crs-load-view)) nil)
          ((not (same-p :order_id)) 'order))))

(defun crs-outline-withhold-push (reply)
  "Return REPLY, with the head on screen if it would bring in another unseen.
Otherwise a step to the next commit would make an approval one of a new push.
The field :withheld then has the `crs-load-pending-update'."
  (let* ((scope (crs-json-get reply :scope))
         (update (and scope crs-load-outline (crs-outline-difference reply)))
         (head (crs-json-get (crs-json-get reply :metadata) :head_sha))
         (compares-with-head (and (not (crs-json-get scope :commit))
                                  (equal (crs-json-get scope :to) head))))
    (if (or (not update) compares-with-head)
        reply
      (crs-json-let (metadata commits) crs-load-outline
        `(:withheld ,update :metadata ,metadata :commits ,commits :annotations nil
                    :scope ,(crs-json-with scope :whole_diff_id (crs-load-whole-diff-id))
                    ,@reply)))))

(defun crs-outline-for-screen (outline)
  "Return OUTLINE with the fields that depend on the view taken from the screen.
The daemon gives it in its own order, and with changes of white space."
  (crs-json-let (order-id since file-count missing) crs-load-outline
    (if (not crs-load-view)
        `(:order_id ,order-id ,@outline)
      (let ((threads (seq-group-by
                      (lambda (thread) (and (crs-diff-file (crs-json-get thread :path)) t))
                      (vconcat (plist-get outline :stray_threads) (plist-get outline :threads)))))
        `(:order_id ,order-id :since ,since :file_count ,file-count :missing ,missing
                    :threads ,(vconcat (alist-get t threads))
                    :stray_threads ,(vconcat (alist-get nil threads))
                    ,@outline)))))

(provide 'crs-outline)
;;; crs-outline.el ends here

;;; crs-thread.el --- Comments and review threads as text  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A body is always drawn behind a bar, and a name is always drawn where
;; the bar branches.  No comment can draw either, so none can pass for a
;; line of the diff or for someone else's reply.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-diff)
(require 'crs-faces)
(require 'crs-gc)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-markdown)
(require 'crs-note)
(require 'crs-rich-text)
(require 'crs-round-thread)
(require 'crs-section)
(require 'crs-text)

(defconst crs-thread--hunk-lines 10
  "How many lines of an outdated thread's hunk to show, from its end.")

(defvar-local crs-thread-hidden nil
  "Non-nil if the reader has taken the threads out of the diff.")

(defvar-local crs-thread--all nil
  "A table of the threads of the diff, shown or not, by id.")

;;;; What is new

(defun crs-thread-news (kind)
  "Return the list of what is new on screen of KIND, a field of the `news'."
  (crs-json-list (crs-json-get crs-load-outline :news) kind))

(defun crs-thread-new-p (comment)
  "Return non-nil if COMMENT has come since the reader last opened the review."
  (and (member (crs-json-get comment :id) (crs-thread-news :posts)) t))

(defun crs-thread-new-mark (&optional stop)
  "Return the mark of something new.  If STOP, `crs-news-next' goes to its line."
  (propertize " new " 'face 'crs-new 'crs-news stop))

(defun crs-thread--new-comments (thread)
  "Return the comments of THREAD that are new."
  (and (member (crs-json-get thread :id) (crs-thread-news :threads))
       (seq-filter #'crs-thread-new-p (crs-json-get thread :comments))))

;;;; Text

(defun crs-thread-byline (comment &rest remarks)
  "Return who wrote COMMENT and when, followed by REMARKS."
  (crs-json-let (author created-at) comment
    (apply #'crs-text-join (crs-text-line author 'crs-author)
           (crs-text-detail (crs-text-age created-at))
           remarks)))

(defun crs-thread--reaction (reaction)
  "Return REACTION with its count, in brackets if it is the reader's own."
  (crs-json-let (emoji count mine) reaction
    (crs-text-detail (format (if mine "[%s %d]" "%s %d") emoji count))))

(defun crs-thread-comment-body (comment bar)
  "Return the text and the reactions of COMMENT, as lines behind BAR."
  (crs-json-let (id body rendered reactions) comment
    (let ((text (crs-rich-text-render rendered bar body (list 'comment id))))
      (if (zerop (length reactions))
          text
        (concat text
                (crs-markdown-line (mapconcat #'crs-thread--reaction reactions "  ") bar))))))

(defun crs-thread--state (thread)
  "Return the state of THREAD as (WORDS . FACE)."
  (crs-json-let (resolved-by) thread
    (pcase (plist-get thread :resolved)
      ('nil '("state unknown" . crs-attention))
      (:json-false '("unresolved" . crs-attention))
      (_ (cons (if resolved-by (concat "resolved by " resolved-by) "resolved")
               'crs-good)))))

(defun crs-thread--scope (thread)
  "Return the words that say what THREAD is about, or nil for a single line."
  (crs-json-let (line start-line original-line outdated local) thread
    (cond ((and outdated original-line) (format "outdated, was line %d" original-line))
          (outdated "outdated")
          ((and line start-line (/= line start-line))
           (format "lines %d–%d" start-line line))
          (line nil)
          ;; Its note names the line, or says that the code is deleted.
          ((and local original-line (crs-load-at-head-p)) nil)
          ((and original-line (or crs-diff-since (crs-load-scope))) "outside these changes")
          (original-line (format "was line %d" original-line))
          (t "whole file"))))

(defun crs-thread--old-code (thread bar)
  "Return the code that THREAD was written on behind BAR, unless it is above it."
  (crs-json-let (line outdated diff-hunk local) thread
    (cond (local (crs-round-thread-then-and-now thread bar))
          ((and (> (length diff-hunk) 0) (or outdated (not line)))
           (crs-markdown-diff (last (split-string diff-hunk "\n" t) crs-thread--hunk-lines) bar)))))

(defun crs-thread-location (thread)
  "Return the location of THREAD.  Only that of a round can be a hidden line."
  (crs-json-let (path side line) thread
    (if-let* (((not line))
              (hidden (crs-round-thread-line thread)))
        (list path "RIGHT" hidden)
      (list path side line))))

(defun crs-thread--comment (comment face byline)
  "Return COMMENT behind a bar in FACE, under BYLINE unless that is nil."
  (let* ((body (crs-thread-comment-body comment (crs-note-bar face)))
         (text (if byline
                   (concat (crs-markdown-line byline (crs-note-bar face "├")) body)
                 body)))
    (put-text-property 0 (length text) 'crs-comment comment text)
    text))

(defun crs-thread--new-mark-of (comment new)
  "Return the mark for COMMENT if it is among NEW, those of its thread."
  (and (memq comment new) (crs-thread-new-mark (eq comment (car new)))))

(defun crs-thread--body (thread face new)
  "Return the old code, the comments and the remarks of THREAD, as strings.
They are behind a bar in FACE.  NEW are the comments to mark."
  ;; Each copy of a string with properties costs as much as rendering it.
  (crs-json-let (comments) thread
    (nconc (ensure-list (crs-thread--old-code thread (crs-note-bar face "┆")))
           (mapcar (lambda (comment)
                     (crs-thread--comment
                      comment face
                      (and (not (eq comment (aref comments 0)))
                           (crs-thread-byline comment (crs-thread--new-mark-of comment new)))))
                   comments)
           (crs-round-thread-remarks thread))))

(defun crs-thread--replies (thread new)
  "Return how many replies THREAD has, and how many are among NEW, or nil."
  (let* ((comments (crs-json-get thread :comments))
         (replies (1- (length comments))))
    (when (> replies 0)
      (concat (crs-text-detail (crs-text-count replies "reply" "replies"))
              (and new (not (eq (car new) (aref comments 0)))
                   (concat " " (crs-text-face (format " %d new " (length new)) 'crs-new)))))))

(defun crs-thread--version (thread)
  "Return a value that changes whenever THREAD is to be drawn in another way."
  (list (crs-json-get thread :version) (length (crs-thread--new-comments thread))))

(defun crs-thread-starts-open-p (thread)
  "Return non-nil if THREAD is to be open until the reader folds it."
  (or (not (crs-json-get thread :folded))
      (crs-thread--new-comments thread)
      (crs-round-thread-warnings thread)))

(defun crs-thread-note (thread &optional stray)
  "Return the note for THREAD, a `thread' block.
STRAY means that its file is not in the diff, so it must name that file."
  (crs-json-let (id resolved comments local) thread
    (pcase-let ((`(,state . ,face) (crs-thread--state thread))
                (`(,path ,side ,line) (crs-thread-location thread))
                (new (crs-thread--new-comments thread))
                (first (aref comments 0)))
      (crs-note-make
       :key (list (if stray 'stray-thread 'thread) id)
       :version (crs-thread--version thread) :location (list path side line)
       :folded (not (crs-thread-starts-open-p thread))
       :open (not resolved) :data thread
       :heading (propertize
                 (crs-thread-byline
                  first
                  (crs-thread--new-mark-of first new)
                  (and stray (crs-text-line (if line (format "%s:%d" path line) path)))
                  (or (crs-round-thread-state thread) (crs-text-line state face))
                  (crs-text-detail (crs-thread--scope thread))
                  ;; A claim is a reply, and the two would not fit on one line.
                  (and (not (crs-json-get local :claimed_done)) (crs-thread--replies thread new)))
                 'crs-comment first)
       :code (crs-round-thread-same-code thread (crs-note-bar face "┆"))
       :body (crs-thread--body thread (if resolved 'crs-detail face) new)))))

;;;; Threads in the diff

(defun crs-thread-reset ()
  "Forget the threads of this buffer, before a new diff is inserted."
  (setq crs-thread--all (make-hash-table :test #'equal)))

(defun crs-thread-all ()
  "Return the threads of the diff, shown or not."
  (and crs-thread--all (hash-table-values crs-thread--all)))

(defun crs-thread-with-warnings ()
  "Return the threads of this review that the daemon warns of, by file and line."
  (when (crs-load-metadata :local)
    (sort (seq-filter #'crs-round-thread-warnings
                      (append (crs-json-list crs-load-outline :stray_threads) (crs-thread-all)))
          #'crs-thread--before-p)))

(defun crs-thread--before-p (this that)
  "Return non-nil if the thread THIS comes before THAT, by file and line."
  (pcase-let ((`(,this-path ,_ ,this-line) (crs-thread-location this))
              (`(,that-path ,_ ,that-line) (crs-thread-location that)))
    (if (equal this-path that-path)
        (< (or this-line 0) (or that-line 0))
      (string< this-path that-path))))

(defun crs-thread-insert (thread)
  "Insert THREAD, a block of the diff that is being filled, at point."
  (puthash (crs-json-get thread :id) thread crs-thread--all)
  (unless crs-thread-hidden
    (crs-note-insert (crs-thread-note thread) (crs-diff-tail))
    ;; There the reader has come for the replies, even those in a file that
    ;; is generated or marked as reviewed.  Nor may such a fold hide a warning.
    (when (or (and crs-diff-since (crs-thread-starts-open-p thread))
              (crs-round-thread-warnings thread))
      (mapc #'crs-section-keep-open (crs-section-lineage (crs-diff-tail))))))

(defun crs-thread--draw (id thread)
  "Show THREAD, which has ID, unless it is nil, hidden or on screen already."
  (let ((key (list 'thread id)))
    (cond ((or crs-thread-hidden (not thread)) (crs-note-remove key))
          ((not (crs-note-current-p key (crs-thread--version thread)))
           (crs-note-put (crs-thread-note thread))))))

(defun crs-thread-sync (threads ids)
  "Make THREADS those of the diff that have one of IDS, or all if that is t."
  (let ((news (make-hash-table :test #'equal)))
    (dolist (thread threads)
      (puthash (crs-json-get thread :id) thread news))
    (dolist (id (if (eq ids t) (hash-table-keys crs-thread--all) ids))
      (unless (gethash id news)
        (remhash id crs-thread--all)
        (crs-thread--draw id nil)))
    (maphash (lambda (id thread) (crs-thread--draw id (puthash id thread crs-thread--all)))
             news)))

(defun crs-thread-show ()
  "Show the threads in the diff, if they are hidden."
  (when crs-thread-hidden
    (crs-thread-toggle)))

(defun crs-thread-toggle ()
  "Hide the comments in the diff, or show them again."
  (interactive nil crs-review-mode)
  (cl-callf not crs-thread-hidden)
  (crs-gc-postpone)
  (when crs-thread--all
    (maphash #'crs-thread--draw crs-thread--all))
  (force-mode-line-update))

(defun crs-thread-at-point ()
  "Return the thread at point, or nil."
  (crs-note-data-at-point 'thread 'stray-thread))

(defun crs-thread-comment-at (position)
  "Return the comment on the line at POSITION, or nil."
  (save-excursion
    (goto-char position)
    ;; The first characters of a heading are its section's, not a comment's.
    (get-text-property (min (+ (line-beginning-position) 2) (line-end-position))
                       'crs-comment)))

(defun crs-thread-find-comment (predicate)
  "Return the position of the first comment shown that satisfies PREDICATE, or nil."
  (let ((position (point-min)))
    (while (and position (not (funcall predicate (get-text-property position 'crs-comment))))
      (setq position (next-single-property-change position 'crs-comment)))
    (and position (save-excursion (goto-char position) (line-beginning-position)))))

(defun crs-thread-comment-position (id)
  "Return the position of the comment with ID, or nil if it is not shown."
  (crs-thread-find-comment (lambda (comment) (equal id (crs-json-get comment :id)))))

(defun crs-thread-in-outline (outline id)
  "Return the thread with ID in OUTLINE, an answer to `GetPROutline', or nil."
  (seq-find (lambda (thread) (equal (crs-json-get thread :id) id))
            (append (crs-json-list outline :threads) (crs-json-list outline :stray_threads))))

(define-obsolete-function-alias 'crs-thread-section #'crs-note-thread-section "0.2.0")

(provide 'crs-thread)
;;; crs-thread.el ends here

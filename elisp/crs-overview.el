;;; crs-overview.el --- What a review shows above its diff  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The header, the description, the discussion, the commits and the index
;; of files, all drawn from the outline of a pull request.

;;; Code:

(require 'cl-lib)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-diff)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-move)
(require 'crs-note)
(require 'crs-pending)
(require 'crs-place)
(require 'crs-section)
(require 'crs-text)
(require 'crs-thread)

(defcustom crs-overview-functions
  '(crs-overview-insert-header
    crs-pending-insert
    crs-overview-insert-description
    crs-overview-insert-discussion
    crs-overview-insert-stray-threads
    crs-overview-insert-commits
    crs-overview-insert-index)
  "Functions that insert the sections above the diff, in order.
Each gets the outline of the pull request, and may insert nothing."
  :type 'hook
  :group 'crs)

(defconst crs-overview--longest-open-list 20
  "A list of more commits or files than this starts folded.")

(defconst crs-overview--inputs
  '((crs-overview-insert-header :metadata :unresolved :since :file_count)
    (crs-pending-insert :pending)
    (crs-overview-insert-description :metadata)
    (crs-overview-insert-discussion :conversation)
    (crs-overview-insert-stray-threads :stray_threads)
    (crs-overview-insert-commits :commits)
    (crs-overview-insert-index :files :file_count))
  "The fields of an outline that each function reads.  Any other reads all.")

(cl-defstruct (crs-overview--part (:constructor crs-overview--part-make (function))
                                  (:copier nil))
  "The LENGTH characters that FUNCTION has inserted for INPUT."
  function input length)

(defvar-local crs-overview--parts nil
  "The parts of the overview on screen, in order.")

(defun crs-overview--input (part outline)
  "Return the fields of OUTLINE that PART of the overview is drawn from."
  (if-let* ((keys (alist-get (crs-overview--part-function part) crs-overview--inputs)))
      (mapcar (lambda (key) (plist-get outline key)) keys)
    outline))

(defun crs-overview--insert-part (part outline)
  "Insert PART of the overview of OUTLINE at point."
  (let ((start (point)))
    (funcall (crs-overview--part-function part) outline)
    (setf (crs-overview--part-input part) (crs-overview--input part outline)
          (crs-overview--part-length part) (- (point) start))))

(defun crs-overview-insert (outline)
  "Insert the overview of OUTLINE at point."
  (setq crs-overview--parts nil)
  (run-hook-wrapped 'crs-overview-functions
                    (lambda (function)
                      (ignore (push (crs-overview--part-make function) crs-overview--parts))))
  (dolist (part (cl-callf nreverse crs-overview--parts))
    (crs-overview--insert-part part outline))
  (insert "\n"))

(defun crs-overview-update (outline)
  "Draw again those parts of the overview in which OUTLINE differs.
The index can have thousands of lines, and seldom changes."
  (save-restriction
    (widen)
    (let ((start (crs-buffer-body-start)))
      (dolist (part crs-overview--parts)
        (unless (equal (crs-overview--input part outline) (crs-overview--part-input part))
          (crs-place-replace start (+ start (crs-overview--part-length part))
                             (lambda () (crs-overview--insert-part part outline))))
        (cl-incf start (crs-overview--part-length part))))))

;;;; The header

(defun crs-overview--ci (metadata)
  "Describe the checks in METADATA, or return nil if there are none."
  (crs-json-let (ci failing-checks) metadata
    (pcase ci
      ("passing" (crs-text-face "✓ passing" 'crs-good))
      ("failing" (crs-text-line (concat "✗ failing"
                                        (and (> (length failing-checks) 0) ": ")
                                        (mapconcat (lambda (name) (propertize name 'crs-check name))
                                                   failing-checks ", "))
                                'crs-bad))
      ("pending" (crs-text-face "running" 'crs-attention))
      ("none" nil)
      (_ (crs-text-face "unknown" 'crs-attention)))))

(defun crs-overview--verdict (words)
  "Return WORDS, which say how a review stands, in a face that suits them."
  (crs-text-line (string-replace "-" " " words)
                 (pcase words
                   ("approved" 'crs-good)
                   ((or "changes-requested" "requested changes") 'crs-bad)
                   (_ 'crs-detail))))

(defun crs-overview--reviewers (metadata)
  "Return the reviewers in METADATA, each with how their review stands."
  (mapconcat (lambda (reviewer)
               (crs-json-let (name state) reviewer
                 (concat (crs-text-line name) " (" (crs-overview--verdict state) ")")))
             (crs-json-get metadata :reviewers) ", "))

(defun crs-overview--summary (metadata)
  "Return the author, the state and the size in METADATA, as one line."
  (crs-json-let (author state draft created-at additions deletions review-ease)
      metadata
    (crs-text-join
     (crs-text-line author 'crs-author)
     (crs-text-line state (if (member state '("closed" "merged"))
                              'crs-attention
                            'crs-detail))
     (and draft (crs-text-face "draft" 'crs-attention))
     (crs-text-detail (crs-text-age created-at))
     (crs-text-size additions deletions)
     (and (> (length review-ease) 0)
          (crs-text-line (concat review-ease " to review")
                         (crs-faces-ease review-ease))))))

(defun crs-overview--since (outline)
  "Say since when OUTLINE shows changes, or return nil if it shows all."
  (crs-json-let (since file-count) outline
    (when since
      (crs-json-let (sha at) since
        (crs-text-join
         (crs-text-face (format "%s since your review of %s"
                                (if (zerop file-count) "no changes" "the changes")
                                (crs-text-commit sha))
                        'crs-attention)
         (crs-text-detail (crs-text-age at)))))))

(defun crs-overview--fields (outline)
  "Return the fields of the header of OUTLINE, as (LABEL . TEXT)."
  (crs-json-let (metadata unresolved) outline
    (crs-json-let (head-ref base-ref head-sha merge-conflicts labels) metadata
      `(("Branch" . ,(crs-text-join
                      (concat (crs-text-line head-ref 'crs-name) " → "
                              (crs-text-line base-ref 'crs-name))
                      (crs-text-detail (crs-text-commit head-sha))
                      (and merge-conflicts (crs-text-face "conflicts" 'crs-bad))))
        ("Showing" . ,(crs-overview--since outline))
        ("CI" . ,(crs-overview--ci metadata))
        ("Reviewers" . ,(crs-overview--reviewers metadata))
        ("Labels" . ,(mapconcat (lambda (label) (crs-text-line label 'crs-name))
                                labels ", "))
        ("Threads" . ,(and (> unresolved 0)
                           (crs-text-face (format "%d unresolved" unresolved)
                                          'crs-attention)))))))

(defun crs-overview-insert-header (outline)
  "Insert the title of OUTLINE and the facts below it."
  (let* ((metadata (crs-json-get outline :metadata))
         (section (crs-section-begin
                   '(header) nil
                   (crs-text-line (crs-json-get metadata :title) 'crs-title))))
    (crs-section-insert section (concat "  " (crs-overview--summary metadata) "\n")
                        'wrap-prefix "  ")
    (pcase-dolist (`(,label . ,text) (crs-overview--fields outline))
      (when (> (length text) 0)
        (crs-section-insert
         section (concat (crs-text-detail (format "  %-11s" label)) text "\n")
         'wrap-prefix (make-string 13 ?\s))))))

;;;; Prose

(defun crs-overview-insert-description (outline)
  "Insert the description in OUTLINE."
  (let ((text (crs-markdown-render
               (crs-json-get (crs-json-get outline :metadata) :body)
               (crs-markdown-bar))))
    (unless (equal text "")
      (crs-section-insert (crs-section-begin-titled 'description "Description") text))))

(defun crs-overview-insert-discussion (outline)
  "Insert the comments and reviews in OUTLINE that are on no line."
  (when-let* ((comments (crs-json-list outline :conversation))
              (parent (crs-section-begin-titled 'discussion "Discussion"
                                                (length comments))))
    (dolist (comment comments)
      (crs-overview--insert-comment comment parent))))

(defun crs-overview--insert-comment (comment parent)
  "Insert COMMENT as a section inside PARENT."
  (crs-json-let (id action folded) comment
    (let* ((start (point))
           (verdict (and (not (equal action "commented")) (crs-overview--verdict action)))
           (section (crs-section-begin (list 'comment id) parent
                                       (crs-thread-byline comment verdict) nil folded)))
      (put-text-property start (point) 'line-prefix "  ")
      (crs-section-insert section (crs-thread-comment-body comment (crs-markdown-bar)))
      (put-text-property start (point) 'crs-comment comment))))

(defun crs-overview-insert-stray-threads (outline)
  "Insert the threads in OUTLINE whose files have left the diff."
  (when-let* ((threads (crs-json-list outline :stray_threads))
              (parent (crs-section-begin-titled
                       'strays (if crs-diff-since
                                   "Threads on other files"
                                 "Threads on files no longer changed")
                       (length threads) crs-diff-since)))
    (dolist (thread threads)
      (crs-note-insert (crs-thread-note thread t) parent))))

;;;; Lists

(defun crs-overview--insert-list (type title count lines)
  "Insert the section of TYPE with TITLE, which has LINES of COUNT in all."
  (crs-section-insert
   (crs-section-begin-titled type title count
                             (> count crs-overview--longest-open-list))
   (apply #'concat lines) 'wrap-prefix "    "))

(defun crs-overview-insert-commits (outline)
  "Insert the commits in OUTLINE."
  (when-let* ((commits (crs-json-list outline :commits)))
    (crs-overview--insert-list
     'commits "Commits" (length commits)
     (mapcar (lambda (commit)
               (crs-json-let (sha subject author authored-at) commit
                 (concat "  " (crs-text-face (crs-text-commit sha) 'crs-name) " "
                         (crs-text-join (crs-text-line subject)
                                        (crs-text-detail author)
                                        (crs-text-detail (crs-text-age authored-at)))
                         "\n")))
             commits))))

(defun crs-overview--index-line (file width)
  "Return the line of the index for FILE, with its size padded to WIDTH."
  (crs-json-let (path additions deletions) file
    (crs-buffer-action
     (concat "  " (string-pad (crs-text-size additions deletions) width) "  "
             (crs-text-join (crs-diff-file-name file) (crs-diff-file-remarks file))
             "\n")
     #'crs-move-to-file path)))

(defun crs-overview-first-files (outline)
  "Return the files of OUTLINE that the first screen needs in its index.
One that starts folded can wait for the rest of the diff."
  (crs-json-let (files file-count) outline
    (if (> file-count crs-overview--longest-open-list) [] files)))

(defun crs-overview-insert-index (outline)
  "Insert the index of the files in OUTLINE."
  (crs-json-let (files file-count) outline
    (let ((width (cl-loop for file across files
                          maximize (crs-json-let (additions deletions) file
                                     (length (format "+%d -%d" additions deletions))))))
      (crs-overview--insert-list
       'index "Files" file-count
       (mapcar (lambda (file) (crs-overview--index-line file width)) files)))))

(provide 'crs-overview)
;;; crs-overview.el ends here

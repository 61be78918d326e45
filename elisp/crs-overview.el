;;; crs-overview.el --- What a review shows above its diff  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The header, the description, the discussion, the commits and the index
;; of files, all drawn from the outline of a pull request.  A view of one commit
;; leaves out what is about the pull request as a whole.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-diff)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-move)
(require 'crs-note)
(require 'crs-overview-header)
(require 'crs-pending)
(require 'crs-place)
(require 'crs-rich-text)
(require 'crs-section)
(require 'crs-text)
(require 'crs-thread)

(declare-function crs-history-show-commit "crs-history")
(declare-function crs-history-show-versions "crs-history")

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
  '((crs-overview-insert-header :metadata :unresolved :since :file_count :scope :commits :news
                                :warned)
    (crs-pending-insert :pending)
    (crs-overview-insert-description :metadata :scope)
    (crs-overview-insert-discussion :conversation :pushes :news :scope)
    (crs-overview-insert-stray-threads :stray_threads :news :scope)
    (crs-overview-insert-commits :commits :news :scope)
    (crs-overview-insert-index :files :file_count))
  "The fields of an outline that each function reads.  Any other reads all.")

(cl-defstruct (crs-overview--part (:constructor crs-overview--part-make (function))
                                  (:copier nil))
  "What FUNCTION has inserted for INPUT.
Its text has this as the property `crs-overview-part'."
  function input)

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
    (put-text-property start (point) 'crs-overview-part part)
    (setf (crs-overview--part-input part) (crs-overview--input part outline))))

(defun crs-overview--part-end (part start)
  "Return the end of PART, which is at START and may be empty."
  (text-property-not-all start (point-max) 'crs-overview-part part))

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
          (crs-place-replace start (crs-overview--part-end part start)
                             (lambda () (crs-overview--insert-part part outline))))
        (setq start (crs-overview--part-end part start))))))

;;;; Prose

(defun crs-overview--partial-p (outline)
  "Return t if OUTLINE is of one commit or two versions.
The reader has then come for the diff, and what is above it starts folded."
  (and (crs-json-get outline :scope) t))

(defun crs-overview-insert-header (outline)
  "Insert the title of OUTLINE and the facts below it, or the commit that it shows."
  (if (crs-overview-header-commit outline)
      (crs-overview-header-insert-commit outline)
    (crs-overview-header-insert-pull outline)))

(defun crs-overview-insert-description (outline)
  "Insert the description in OUTLINE."
  (unless (crs-overview-header-commit outline)
    (crs-json-let (body rendered) (crs-json-get outline :metadata)
      (let ((text (crs-rich-text-render rendered (crs-markdown-bar) body '(description))))
        (unless (equal text "")
          (crs-section-insert (crs-section-begin-titled 'description "Description" nil
                                                        (crs-overview--partial-p outline))
                              text))))))

(defun crs-overview-insert-discussion (outline)
  "Insert the comments and reviews in OUTLINE that are on no line, and the pushes."
  (let ((comments (crs-json-list outline :conversation))
        (pushes (and (not (crs-overview-header-local-p outline)) (crs-json-list outline :pushes))))
    (when (and (or comments pushes) (not (crs-overview-header-commit outline)))
      (let ((parent (crs-section-begin-titled 'discussion "Discussion"
                                              (and comments (length comments))
                                              (crs-overview--partial-p outline))))
        (dolist (comment comments)
          (while (and pushes (string< (crs-json-get (car pushes) :at)
                                      (crs-json-get comment :created_at)))
            (crs-overview--insert-push (pop pushes) parent))
          (crs-overview--insert-comment comment parent))
        (dolist (push pushes)
          (crs-overview--insert-push push parent))))))

(defun crs-overview--insert-comment (comment parent)
  "Insert COMMENT as a section inside PARENT."
  (crs-json-let (id action folded) comment
    (let* ((start (point))
           (new (crs-thread-new-p comment))
           (heading (crs-thread-byline
                     comment
                     (and new (crs-thread-new-mark t))
                     (and (not (equal action "commented")) (crs-overview-header-verdict action))))
           (section (crs-section-begin (list 'comment id) parent heading nil
                                       (and folded (not new)))))
      (crs-section-indent-heading start)
      (crs-section-insert section (crs-thread-comment-body comment (crs-markdown-bar)))
      (put-text-property start (point) 'crs-comment comment))))

(defun crs-overview--insert-push (push parent)
  "Insert a line for PUSH inside PARENT."
  (crs-json-let (sha at force-pushed) push
    (crs-section-insert
     (crs-section-begin (list 'push sha at) parent nil)
     (crs-buffer-action
      (concat (crs-text-detail "↑ ")
              (crs-text-join (concat (if force-pushed
                                         (crs-text-face "force-pushed " 'crs-attention)
                                       (crs-text-detail "pushed "))
                                     (crs-text-face (crs-text-commit sha) 'crs-name))
                             (crs-text-detail (crs-text-age at)))
              "\n")
      #'crs-overview--show-push push)
     'line-prefix "  ")))

(defun crs-overview--show-push (push)
  "Show what PUSH changed."
  (crs-buffer-ask
   'ListVersions (crs-buffer-params)
   (lambda (result)
     (let* ((sha (crs-json-get push :sha))
            (heads (mapcar (lambda (version) (crs-json-get version :sha))
                           (crs-json-get result :versions)))
            (before (cadr (member sha (reverse heads)))))
       (if before
           (crs-history-show-versions before sha)
         (message "The head before %s is not known" (crs-text-commit sha)))))))

(defun crs-overview-insert-stray-threads (outline)
  "Insert the threads in OUTLINE whose files are not in the diff."
  (when-let* ((threads (crs-json-list outline :stray_threads)))
    (let* ((scope (crs-json-get outline :scope))
           (folded (or (crs-overview-header-commit outline)
                       (and (or scope crs-diff-since)
                            (not (seq-some #'crs-thread-starts-open-p threads)))))
           (parent (crs-section-begin-titled
                    'strays (if (or scope crs-diff-since)
                                "Threads on other files"
                              "Threads on files no longer changed")
                    (length threads) (and folded t))))
      (dolist (thread threads)
        (crs-note-insert (crs-thread-note thread t) parent)))))

;;;; Lists

(defun crs-overview--insert-list (type title count lines folded)
  "Insert the section of TYPE with TITLE, which has LINES of COUNT in all.
It starts FOLDED or not."
  (crs-section-insert (crs-section-begin-titled type title count folded)
                      (apply #'concat lines) 'wrap-prefix "    "))

(defun crs-overview--commit-line (commit new)
  "Return the line for COMMIT, which is marked if its hash is among NEW."
  (crs-json-let (sha subject author authored-at) commit
    (crs-buffer-action
     (concat "  " (crs-text-face (crs-text-commit sha) 'crs-name) " "
             (crs-text-join (crs-text-line subject)
                            (and (member sha new) (crs-thread-new-mark t))
                            (crs-text-detail author)
                            (crs-text-detail (crs-text-age authored-at)))
             "\n")
     #'crs-history-show-commit sha)))

(defun crs-overview-insert-commits (outline)
  "Insert the commits in OUTLINE."
  (when-let* (((not (crs-overview-header-commit outline)))
              (commits (crs-json-list outline :commits)))
    (let ((new (crs-thread-news :commits)))
      (crs-overview--insert-list
       'commits "Commits" (length commits)
       (mapcar (lambda (commit) (crs-overview--commit-line commit new)) commits)
       (or (crs-overview--partial-p outline)
           (and (not new) (length> commits crs-overview--longest-open-list)))))))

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
       (mapcar (lambda (file) (crs-overview--index-line file width)) files)
       (> file-count crs-overview--longest-open-list)))))

(provide 'crs-overview)
;;; crs-overview.el ends here

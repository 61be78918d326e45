;;; crs-overview-header.el --- The top of a review  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The top of a review says what is on screen.  For a pull request that is its
;; title and the facts about it.  For one commit it is that commit's message.

;;; Code:

(require 'cl-lib)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-markdown)
(require 'crs-move)
(require 'crs-round-thread)
(require 'crs-section)
(require 'crs-text)
(require 'crs-thread)

(declare-function crs-checks "crs-checks")
(declare-function crs-get-review "crs")
(declare-function crs-history-show-versions "crs-history")

(defconst crs-overview-header--indent (make-string 13 ?\s)
  "What is left of a fact that has no label beside it.")

;;;; A pull request

(defun crs-overview-header--ci (metadata)
  "Describe the checks in METADATA, or return nil if there are none."
  (crs-json-let (ci failing-checks) metadata
    (pcase ci
      ("passing" (crs-text-face "✓ passing" 'crs-good))
      ("failing" (crs-text-line
                  (concat "✗ failing"
                          (and (> (length failing-checks) 0) ": ")
                          (mapconcat (lambda (name) (propertize name 'crs-check name))
                                     failing-checks ", "))
                  'crs-bad))
      ("pending" (crs-text-face "running" 'crs-attention))
      ("none" nil)
      (_ (crs-text-face "unknown" 'crs-attention)))))

(defun crs-overview-header-verdict (words)
  "Return WORDS, which say how a review stands, in a face that suits them."
  (crs-text-line (string-replace "-" " " words)
                 (pcase words
                   ("approved" 'crs-good)
                   ((or "changes-requested" "requested changes") 'crs-bad)
                   ("review-required" 'crs-attention)
                   (_ 'crs-detail))))

(defun crs-overview-header--reviewer (requested reviewer)
  "Return REVIEWER with how their review stands.  REQUESTED are asked now."
  (crs-json-let (name state) reviewer
    (concat (crs-text-line name) " (" (crs-overview-header-verdict state)
            (and (member name requested) (not (equal state "requested"))
                 (crs-text-detail ", asked again"))
            ")")))

(defun crs-overview-header--reviewers (metadata)
  "Return the reviewers in METADATA, each with how their review stands."
  (mapconcat (apply-partially #'crs-overview-header--reviewer
                              (crs-json-list metadata :requested_reviewers))
             (crs-json-get metadata :reviewers) ", "))

(defun crs-overview-header--summary (metadata)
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

(defun crs-overview-header--since (outline)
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

(defun crs-overview-header--versions (outline)
  "Say which two versions OUTLINE compares, or return nil if it does not."
  (when-let* ((scope (crs-json-get outline :scope)))
    (crs-json-let (from to) scope
      (crs-text-face (format "%s from version %s to %s"
                             (if (zerop (crs-json-get outline :file_count))
                                 "no changes"
                               "the changes")
                             (crs-text-commit from) (crs-text-commit to))
                     'crs-attention))))

(defun crs-overview-header-local-p (outline)
  "Return non-nil if OUTLINE is of local work, to which nobody pushes."
  (equal (crs-json-get (crs-json-get outline :metadata) :state) "local"))

(defun crs-overview-header--push-offer (outline)
  "Return the field that offers what was pushed since OUTLINE was last opened."
  (when-let* (((not (crs-json-get outline :scope)))
              (seen (crs-json-get (crs-json-get outline :news) :last_seen_head))
              ((not (equal seen (crs-json-get (crs-json-get outline :since) :sha)))))
    (list (if (crs-overview-header-local-p outline) "Changed" "Pushed")
          (crs-text-join (crs-text-face (concat "since you saw " (crs-text-commit seen))
                                        'crs-attention)
                         (crs-text-detail "RET shows what changed"))
          #'crs-history-show-versions seen)))

(defun crs-overview-header--round (metadata)
  "Say how the rounds in METADATA stand, or return nil if there are none."
  (crs-json-let (rounds awaits-review) (crs-json-get metadata :local)
    (cond (awaits-review
           (crs-text-join (number-to-string (1+ rounds))
                          (crs-text-face "the agent asks for your review" 'crs-attention)))
          ((and rounds (> rounds 0))
           (crs-text-join (number-to-string rounds) (crs-text-detail "handed back"))))))

(defun crs-overview-header--gist (comment)
  "Return the first words of COMMENT, few enough to end a line of the header."
  (let* ((first-line (car (split-string (string-limit (crs-json-get comment :body) 200) "\n" t)))
         (words (crs-markdown-plain-line (crs-text-line (or first-line "")))))
    (truncate-string-to-width (substring-no-properties words) 36 nil nil "…")))

(defun crs-overview-header--warning (label thread)
  "Return a field with LABEL for the warnings of THREAD, which leads to it."
  (pcase-let ((`(,path ,_side ,line) (crs-thread-location thread))
              (first (aref (crs-json-get thread :comments) 0)))
    (list label
          (crs-text-join (crs-text-line (if line (format "%s:%d" path line) path) 'bold)
                         (crs-round-thread-state thread)
                         (crs-overview-header--gist first))
          #'crs-move-to-place (list :path path :comment_id (crs-json-get first :id)) #'ignore)))

(defun crs-overview-header--warnings (outline)
  "Return a field for each thread in OUTLINE that the daemon warns of."
  (cl-loop for thread in (plist-get outline :warned)
           for label = "Warnings" then ""
           collect (crs-overview-header--warning label thread)))

(defun crs-overview-header--stack (metadata)
  "Return a field for each layer of the stack in METADATA, bottom first."
  (cl-loop for layer across (or (crs-json-get metadata :stack) [])
           for label = "Stack" then ""
           collect (crs-json-let (target number title) layer
                     (let ((text (concat (crs-text-face (format "#%d " number) 'crs-name)
                                         (crs-text-line title))))
                       (if (equal target crs-buffer-target)
                           (list label (crs-text-join (crs-text-add-face text 'bold)
                                                      (crs-text-detail "this one")))
                         (list label text #'crs-get-review target))))))

(defun crs-overview-header--names (names face)
  "Return NAMES, a vector of strings, as a list in FACE."
  (mapconcat (lambda (name) (crs-text-line name face)) names ", "))

(defun crs-overview-header--fields (outline)
  "Return the fields of the header of OUTLINE, each (LABEL TEXT . ACTION).
ACTION is what visiting it does, as the property `crs-action' has it."
  (crs-json-let (metadata unresolved) outline
    (crs-json-let (head-ref base-ref head-sha merge-conflicts labels assignees decision) metadata
      `(("Branch" ,(crs-text-join
                    (concat (crs-text-line head-ref 'crs-name) " → "
                            (crs-text-line base-ref 'crs-name))
                    (crs-text-detail (crs-text-commit head-sha))
                    (and merge-conflicts (crs-text-face "conflicts" 'crs-bad))))
        ("Round" ,(crs-overview-header--round metadata))
        ("Showing" ,(or (crs-overview-header--since outline)
                        (crs-overview-header--versions outline)))
        ,(crs-overview-header--push-offer outline)
        ,@(crs-overview-header--stack metadata)
        ("CI" ,(crs-overview-header--ci metadata) crs-checks)
        ("Reviewers" ,(and (not (crs-overview-header-local-p outline))
                           (crs-overview-header--reviewers metadata)))
        ("Decision" ,(and decision (crs-overview-header-verdict decision)))
        ("Assignees" ,(crs-overview-header--names assignees nil))
        ("Labels" ,(crs-overview-header--names labels 'crs-name))
        ("Threads" ,(and (> unresolved 0)
                         (crs-text-face (format "%d unresolved" unresolved) 'crs-attention)))
        ,@(crs-overview-header--warnings outline)))))

(defun crs-overview-header-insert-pull (outline)
  "Insert the title of OUTLINE and the facts below it."
  (let* ((metadata (crs-json-get outline :metadata))
         (section (crs-section-begin
                   '(header) nil
                   (crs-text-line (crs-json-get metadata :title) 'crs-title))))
    (crs-section-insert section (concat "  " (crs-overview-header--summary metadata) "\n")
                        'wrap-prefix "  ")
    (pcase-dolist (`(,label ,text . ,action) (crs-overview-header--fields outline))
      (when (> (length text) 0)
        (crs-section-insert section (concat (crs-text-detail (format "  %-11s" label)) text "\n")
                            'wrap-prefix crs-overview-header--indent
                            'crs-action action)))))

;;;; One commit

(defun crs-overview-header-commit (outline)
  "Return the hash of the one commit that OUTLINE shows, or nil."
  (crs-json-get (crs-json-get outline :scope) :commit))

(defun crs-overview-header-insert-commit (outline)
  "Insert the whole message of the commit that OUTLINE shows."
  (let* ((sha (crs-overview-header-commit outline))
         (commits (crs-json-get outline :commits))
         (index (crs-load-commit-index sha)))
    (crs-json-let (subject body author authored-at parents) (and index (aref commits index))
      (crs-section-insert
       (crs-section-begin '(header) nil (crs-text-line (or subject sha) 'crs-title))
       (concat
        "  "
        (crs-text-join
         (crs-text-face (if index (format "commit %d of %d" (1+ index) (length commits)) "a commit")
                        'crs-attention)
         (crs-text-face (crs-text-commit sha) 'crs-name)
         (and author (crs-text-line author 'crs-author))
         (crs-text-detail (crs-text-age authored-at))
         (and (length> parents 1) (crs-text-detail "a merge, against its first parent")))
        "\n"
        (and (> (length body) 0) (crs-markdown-verbatim body (crs-markdown-bar))))))))

(provide 'crs-overview-header)
;;; crs-overview-header.el ends here

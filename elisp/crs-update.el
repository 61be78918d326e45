;;; crs-update.el --- Change a pull request's people, labels and texts  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Each entry of the menu is a command of its own, and goes through the
;; outbox at once.
;;
;; An edit of the description names the text that it began from, and keeps
;; that with the half-typed text.  So however late it is sent, it replaces
;; nothing that the user has not been shown.

;;; Code:

(require 'diff)
(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-compose)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-names)
(require 'crs-text)
(require 'crs-unsent)
(require 'crs-write)

;; Transient takes long to load, and only the menu needs it.
(declare-function crs-transient-show "crs-transient")

(defconst crs-update--change-buffer "*crs: changed on GitHub*"
  "The name of the buffer that shows someone else's edit of the description.")

(defun crs-update ()
  "Show a menu of what can be changed about this pull request."
  (interactive nil crs-review-mode)
  (let ((draft (crs-update--current :draft)))
    ;; Half loaded, transient cannot be loaded again until Emacs restarts.
    (let ((inhibit-quit t))
      (require 'crs-transient))
    (crs-transient-show
     `(["Reviewers"
        ("r" "request, or again" crs-update-request-reviewers)
        ("R" "remove" crs-update-remove-reviewers)]
       ["Labels"
        ("l" "add" crs-update-add-labels)
        ("L" "remove" crs-update-remove-labels)]
       ["Assignees"
        ("a" "add" crs-update-add-assignees)
        ("A" "remove" crs-update-remove-assignees)]
       ["Pull request"
        ("t" "title" crs-update-title)
        ("e" "description" crs-update-description)
        ("d" ,(if draft "mark as ready" "make it a draft") crs-update-toggle-draft)]))))

(defun crs-update--current (key)
  "Return the field KEY of the metadata, which must be a pull request's."
  (crs-buffer-require-github "it has nothing to edit")
  (unless crs-load-outline
    (user-error "The pull request has not been loaded"))
  (crs-load-metadata key))

;;;; Lists of names

(defun crs-update--change-names (param names done)
  "Send NAMES as PARAM.  Then say DONE, a format for the names."
  (unless names
    (user-error "No name was given"))
  (crs-write 'UpdatePR (crs-buffer-params param (vconcat names))
             (format done (string-join names ", "))))

(defun crs-update--read-new (prompt kind current)
  "Ask with PROMPT for names of a KIND, and mention the CURRENT ones."
  (crs-names-fetch crs-buffer-target kind)
  (completing-read-multiple
   (if (seq-empty-p current)
       (concat prompt ": ")
     (format "%s (has %s): " prompt (crs-text-excerpt (string-join current ", "))))
   (crs-names-table crs-buffer-target kind)))

(defun crs-update--read-current (prompt key)
  "Ask with PROMPT for some of the names in the field KEY of the metadata."
  (let* ((names (or (append (crs-update--current key) nil)
                    (user-error "There is none to remove")))
         (default (and (not (cdr names)) (car names))))
    (completing-read-multiple (format-prompt prompt default) names nil t nil nil default)))

(defun crs-update-request-reviewers ()
  "Ask people or teams for a review, or ask them again."
  (interactive nil crs-review-mode)
  (let ((current (mapcar (lambda (reviewer) (crs-json-get reviewer :name))
                         (crs-update--current :reviewers))))
    (crs-update--change-names :AddReviewers
                              (crs-update--read-new "Request a review from" "reviewer" current)
                              "Requested a review from %s")))

(defun crs-update-remove-reviewers ()
  "Take back requests for a review."
  (interactive nil crs-review-mode)
  (crs-update--change-names :RemoveReviewers
                            (crs-update--read-current "Remove reviewers" :requested_reviewers)
                            "Took back the request to %s"))

(defun crs-update-add-labels ()
  "Put labels on this pull request."
  (interactive nil crs-review-mode)
  (crs-update--change-names :AddLabels
                            (crs-update--read-new "Add labels" "label"
                                                  (crs-update--current :labels))
                            "Added %s"))

(defun crs-update-remove-labels ()
  "Take labels off this pull request."
  (interactive nil crs-review-mode)
  (crs-update--change-names :RemoveLabels (crs-update--read-current "Remove labels" :labels)
                            "Removed %s"))

(defun crs-update-add-assignees ()
  "Assign this pull request to people."
  (interactive nil crs-review-mode)
  (crs-update--change-names :AddAssignees
                            (crs-update--read-new "Assign" "assignee"
                                                  (crs-update--current :assignees))
                            "Assigned %s"))

(defun crs-update-remove-assignees ()
  "Unassign people from this pull request."
  (interactive nil crs-review-mode)
  (crs-update--change-names :RemoveAssignees (crs-update--read-current "Unassign" :assignees)
                            "Unassigned %s"))

;;;; State and title

(defun crs-update-toggle-draft ()
  "Mark this pull request as ready for review, or make it a draft again."
  (interactive nil crs-review-mode)
  (let ((draft (crs-update--current :draft)))
    (when (y-or-n-p (format (if draft "Mark %s as ready for review? " "Make %s a draft? ")
                            crs-buffer-target))
      (crs-write 'UpdatePR (crs-buffer-params :Draft (crs-json-boolean (not draft)))
                 (if draft "It is ready for review" "It is a draft")))))

(defun crs-update-title ()
  "Change the title of this pull request."
  (interactive nil crs-review-mode)
  (let* ((old (crs-update--current :title))
         (new (string-trim (read-string "Title: " old))))
    (when (equal new old)
      (user-error "The title stays as it is"))
    (crs-write 'UpdatePR (crs-buffer-params :Title new) "Changed the title")))

;;;; The description

(defun crs-update-description ()
  "Edit the description of this pull request, from where you left it if you did."
  (interactive nil crs-review-mode)
  (let* ((body (crs-update--current :body))
         (job (list :target crs-buffer-target :key 'description :title "Description" :public t
                    :method 'UpdatePR :params (crs-buffer-params :OldBody body)
                    :initial (string-replace "\r\n" "\n" body))))
    (apply #'crs-compose (or (crs-unsent-kept-job job) job))))

(defun crs-update--send-description (job text on-saved on-error)
  "Make TEXT the description, for JOB.
See `crs-compose-senders' for ON-SAVED and ON-ERROR."
  (let ((buffer (current-buffer)))
    (crs-write 'UpdatePR `(:Body ,text ,@(plist-get job :params)) "Changed the description"
               (lambda ()
                 (funcall on-saved)
                 (crs-buffer-call (get-buffer crs-update--change-buffer) #'crs-buffer-close))
               (lambda (sentence kind)
                 (funcall on-error sentence)
                 (when (equal kind "refused")
                   (crs-buffer-call buffer #'crs-update--look-for-conflict))))))

(setf (alist-get 'UpdatePR crs-compose-senders) #'crs-update--send-description)

(defun crs-update--look-for-conflict ()
  "Fetch the description that this buffer is to replace, and show if it is new."
  (let ((params (list :Target (plist-get crs-unsent-job :target))))
    (crs-buffer-ask
     'RefreshPR params
     (lambda (_result)
       (crs-buffer-ask 'GetPROutline `(:Threads [] ,@params)
                       (lambda (outline)
                         (crs-buffer-later #'crs-update--start-from
                                           (crs-json-get (crs-json-get outline :metadata)
                                                         :body))))))))

(defun crs-update--start-from (new)
  "Let the text of this buffer replace NEW, once the user is shown what it adds."
  (let* ((params (plist-get crs-unsent-job :params))
         (old (plist-get params :OldBody)))
    (unless (equal old new)
      (crs-update--show-change old new)
      (crs-compose-amend
       (crs-json-with params :OldBody new)
       "The description changed on GitHub after you began. Copy what is to stay of \
that change into your text, and send again: yours then replaces it."))))

(defun crs-update--show-change (old new)
  "Show in another window how the description went from OLD to NEW."
  (let ((before (crs-update--text-buffer old))
        (after (crs-update--text-buffer new)))
    (with-current-buffer (get-buffer-create crs-update--change-buffer)
      (setq default-directory temporary-file-directory)
      (unwind-protect
          (diff-no-select before after "-u" 'no-async (current-buffer))
        (mapc #'kill-buffer (list before after)))
      (crs-update--keep-only-hunks)
      (display-buffer (current-buffer) '(nil (inhibit-same-window . t))))))

(defun crs-update--text-buffer (text)
  "Return a new, hidden buffer with the lines of TEXT."
  (with-current-buffer (generate-new-buffer " *crs description*")
    (insert (crs-text-trim-end (string-replace "\r\n" "\n" text)) "\n")
    (current-buffer)))

(defun crs-update--keep-only-hunks ()
  "Delete from this diff its command and the names of its temporary files."
  (goto-char (point-min))
  (when (re-search-forward "^@@" nil t)
    (with-silent-modifications
      (delete-region (point-min) (match-beginning 0))
      (flush-lines "^Diff finished"))
    (goto-char (point-min))))

(provide 'crs-update)
;;; crs-update.el ends here

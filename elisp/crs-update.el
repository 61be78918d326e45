;;; crs-update.el --- Change a pull request's people, labels and texts  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Each entry of the menu is a command of its own, and goes through the
;; outbox at once.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-compose)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-menu)
(require 'crs-names)
(require 'crs-text)
(require 'crs-write)

(defun crs-update ()
  "Show a menu of what can be changed about this pull request."
  (interactive nil crs-review-mode)
  (let ((draft (crs-update--current :draft)))
    (crs-menu-show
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
  (crs-load-require-outline)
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
    (crs-write 'UpdatePR (crs-buffer-params :Title new :OldTitle old) "Changed the title")))

;;;; The description

(defun crs-update-description ()
  "Edit the description of this pull request, from where you left it if you did."
  (interactive nil crs-review-mode)
  (let ((body (crs-update--current :body)))
    (crs-compose :target crs-buffer-target :key 'description :title "Description" :public t
                 :method 'UpdatePR :params (crs-buffer-params :OldBody body)
                 :initial (string-replace "\r\n" "\n" body))))

(defun crs-update--send-description (job text on-saved on-error)
  "Make TEXT the description, for JOB.
See `crs-compose-senders' for ON-SAVED and ON-ERROR."
  (crs-write 'UpdatePR `(:Body ,text ,@(plist-get job :params)) "Changed the description"
             on-saved on-error))

(setf (alist-get 'UpdatePR crs-compose-senders) #'crs-update--send-description)

(provide 'crs-update)
;;; crs-update.el ends here

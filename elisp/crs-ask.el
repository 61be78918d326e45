;;; crs-ask.el --- Ask a model about what is at point  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; From point in a review, a report or the checks to the subject of a chat.  If
;; there is a chat about that subject already, the question continues it.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-ai)
(require 'crs-anchor)
(require 'crs-buffer)
(require 'crs-chat)
(require 'crs-check)
(require 'crs-diff)
(require 'crs-draft)
(require 'crs-evil)
(require 'crs-finding)
(require 'crs-json)
(require 'crs-menu)
(require 'crs-note)
(require 'crs-section)
(require 'crs-text)
(require 'crs-thread)

(cl-defstruct (crs-ask--subject (:constructor crs-ask--subject-make) (:copier nil))
  "What a question is about.  LABEL names it to the user, and PARAMS to `Ask'.
ABOUT has the fields that the `about' of a chat on it has.  CODE is its
lines.  QUOTE is text on screen that the daemon would not show the model.
QUESTION is what the user is likely to ask first."
  label params about code quote question)

;;;; Subjects

(defun crs-ask--pull ()
  "Return the whole pull request as a subject."
  (crs-ask--subject-make :label "the pull request" :params (crs-draft-review-params)
                         :about '(:kind "pull")))

(defun crs-ask--finding (finding)
  "Return FINDING as a subject."
  (crs-json-let (fingerprint title) finding
    (crs-ask--subject-make :label (format "“%s”" (crs-text-excerpt title))
                           :params (crs-draft-review-params :Fingerprint fingerprint)
                           :about (list :fingerprint fingerprint))))

(defun crs-ask--thread (id path)
  "Return the thread ID, on the file PATH or nil, as a subject."
  (crs-ask--subject-make :label (concat "the thread" (and path " on ") path)
                         :params (crs-draft-review-params :ThreadID id)
                         :about (list :thread_id id)))

(defun crs-ask--check (check)
  "Return CHECK as a subject.  It need not have an id."
  (crs-json-let (id name) check
    (crs-ask--subject-make :label (concat "the check " name)
                           :params (crs-draft-review-params :Check (or id name))
                           :about (list :check name)
                           :question (and (crs-check-failing-p check) "Why did this fail?"))))

(defun crs-ask--code (place params &optional lines)
  "Return PLACE as a subject, in the diff that PARAMS name.  It has LINES."
  (crs-json-let (path line side start-line) place
    (crs-ask--subject-make
     :label (crs-draft-where place) :params (append params (crs-anchor-fields place))
     :about (list :kind "code" :path path :line line :side (and line (or side "RIGHT"))
                  :start_line start-line)
     :code (and lines (mapconcat #'crs-anchor-line-code lines "\n")))))

(defun crs-ask--quoting (subject text)
  "Return SUBJECT, with TEXT to be quoted in the question."
  (setf (crs-ask--subject-quote subject)
        (concat (replace-regexp-in-string "^ ?" "> " (crs-text-trim text)) "\n\n"))
  subject)

(defun crs-ask--check-at-point ()
  "Return the name of the failing check at point, or of one on this line, or nil."
  (or (get-text-property (point) 'crs-check)
      (let ((names (delete-dups
                    (cl-loop for position from (line-beginning-position) below (line-end-position)
                             when (get-text-property position 'crs-check) collect it))))
        (if (cdr names)
            (completing-read (format-prompt "Ask about the check" (car names))
                             names nil t nil nil (car names))
          (car names)))))

(defun crs-ask--in-review ()
  "Return the subject at point in a review."
  (let ((params (crs-draft-params))
        (lines (crs-anchor-lines))
        (thread (crs-thread-at-point))
        (note (crs-note-at (crs-section-point)))
        (path (crs-diff-path-at (crs-section-point))))
    (cond
     (lines (crs-ask--code (crs-anchor-of-lines lines) params lines))
     ((crs-finding-at-point) (crs-ask--finding (crs-finding-at-point)))
     ((crs-check-at-point) (crs-ask--check (crs-check-at-point)))
     (thread (crs-ask--thread (crs-json-get thread :id) (crs-json-get thread :path)))
     ((and note path)
      (crs-ask--quoting (crs-ask--note-place note params)
                        (crs-json-let (content body) (crs-note-data note) (or content body ""))))
     (path (crs-ask--code (list :path path) params))
     (t (if-let* ((name (crs-ask--check-at-point)))
            (crs-ask--check (list :name name :state "failing"))
          (crs-ask--pull))))))

(defun crs-ask--note-place (note params)
  "Return the line of NOTE as a subject, or its file if the diff lacks that line.
PARAMS name the diff."
  (pcase-let ((`(,path ,side ,line) (crs-note-location note)))
    (crs-ask--code (crs-anchor-of-location
                    (list path side (and line (crs-diff-position path side line) line)))
                   params)))

(defun crs-ask--item-text ()
  "Return the text of the report's item at point."
  (let ((position (crs-section-point)))
    (buffer-substring-no-properties
     (previous-single-property-change (1+ position) 'crs-item nil (point-min))
     (next-single-property-change position 'crs-item nil (point-max)))))

(defun crs-ask--item-place (item)
  "Return the place of ITEM, in the report at point, as a subject."
  (let* ((output (crs-ai-output (crs-section-data (crs-section-enclosing 'report))))
         (diff-id (crs-json-get output :diff_id)))
    ;; What a run has found so far is not in the diff of the last result.
    (crs-ask--code item (if (or (crs-ai-pending-p output) (member diff-id '(nil "")))
                            (crs-draft-review-params)
                          (crs-buffer-params :DiffID diff-id)))))

(defun crs-ask--in-report ()
  "Return the subject at point in a report."
  (let ((item (get-text-property (crs-section-point) 'crs-item)))
    (crs-json-let (thread-id path first-row) item
      (cond ((crs-finding-at-point) (crs-ask--finding (crs-finding-at-point)))
            (thread-id (crs-ask--thread thread-id path))
            (first-row (crs-ask--quoting (if path (crs-ask--item-place item) (crs-ask--pull))
                                         (crs-ask--item-text)))
            (t (crs-ask--pull))))))

(defun crs-ask--at-point ()
  "Return the subject at point."
  (cond ((derived-mode-p 'crs-report-mode) (crs-ask--in-report))
        ((derived-mode-p 'crs-review-mode) (crs-ask--in-review))
        (t (crs-ask--check (crs-check-require)))))

;;;; Asking

(defun crs-ask--about-p (subject chat)
  "Return non-nil if CHAT is about SUBJECT."
  (let ((about (crs-ask--subject-about subject))
        (params (crs-ask--subject-params subject)))
    (and (cl-loop for (field value) on about by #'cddr
                  always (equal value (crs-json-get (crs-json-get chat :about) field)))
         ;; In another diff, the same numbers are other code.
         (or (not (plist-get about :line))
             (and (equal (plist-get params :DiffID) (crs-json-get chat :diff_id))
                  (not (and (plist-get params :Since) (equal (plist-get about :side) "LEFT"))))))))

(defun crs-ask (&optional new)
  "Ask a model about the code, the thread, the finding or the check at point.
Anywhere else, ask about the whole pull request.  If there is a chat about
that already, continue it, unless the prefix argument asks for a NEW one."
  (interactive "P" crs-check-log-mode crs-checks-mode crs-report-mode crs-review-mode)
  (let* ((subject (crs-ask--at-point))
         (question (crs-ask--subject-question subject))
         (code (crs-ask--subject-code subject))
         (quoted (crs-ask--subject-quote subject))
         (how-to-start-anew (concat "C-u " (crs-menu-hint 'crs-ask "starts a new one")))
         (listing (crs-chat-list-now))
         (chat (and (not new) (seq-find (apply-partially #'crs-ask--about-p subject)
                                        (reverse (crs-json-list listing :chats))))))
    (crs-evil-deselect)
    (cond ((crs-json-get listing :disabled_because) (crs-chat-show listing chat))
          (chat (crs-chat-show listing chat)
                (message "This continues your chat about that; there, %s" how-to-start-anew)
                (crs-chat-compose-next :initial quoted))
          (t (crs-chat-compose (append (crs-ask--subject-about subject) (and code (list code)))
                               (crs-ask--subject-label subject) (crs-ask--subject-params subject)
                               :initial (or question quoted) :complete (and question t)
                               :quote code)))))

(provide 'crs-ask)
;;; crs-ask.el ends here

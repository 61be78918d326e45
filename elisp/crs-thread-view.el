;;; crs-thread-view.el --- One thread, beside the file that it is about  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The author reads and answers a thread here without opening the review.  It
;; is drawn as it is there, followed by the replies that are still drafts.

;;; Code:

(require 'subr-x)
(require 'crs-apply)
(require 'crs-buffer)
(require 'crs-comment)
(require 'crs-draft)
(require 'crs-json)
(require 'crs-menu)
(require 'crs-note)
(require 'crs-place)
(require 'crs-redraw)
(require 'crs-section)
(require 'crs-source)
(require 'crs-text)
(require 'crs-thread)
(require 'crs-write)

(defvar-local crs-thread-view--id nil
  "The id of the thread that this buffer is for.")

(defvar-local crs-thread-view--thread nil
  "The thread on screen, or nil.")

(defconst crs-thread-view-keys
  '(("Thread"
     ("c" crs-thread-view-reply "reply")
     ("I" crs-thread-view-apply "apply suggestion")
     ("x" crs-thread-view-resolve "resolve"))
    ("View"
     ("RET" crs-buffer-visit "follow link")
     ("TAB" crs-section-toggle "fold")
     ("~" crs-source-toggle "source")
     ("g" crs-thread-view-refresh "refresh")
     ("q" quit-window "quit")))
  "The keys of a thread's buffer, as in `crs-menu-keys'.")

(defvar crs-thread-view-mode-map (crs-menu-keymap crs-thread-view-keys)
  "Keymap for `crs-thread-view-mode'.")

(define-derived-mode crs-thread-view-mode crs-buffer-mode "Thread"
  "Major mode for one thread, beside the file that it is about.

\\{crs-thread-view-mode-map}"
  :interactive nil
  (crs-buffer-setup crs-thread-view-keys
                    (mapcar (lambda (event) (cons event #'crs-thread-view-refresh))
                            '(PRUpdated OutboxUpdated written reviewer recovered))
                    #'crs-thread-view--header)
  (crs-redraw-setup)
  (setq-local revert-buffer-function (lambda (&rest _) (crs-thread-view-refresh))))

(defun crs-thread-view--header ()
  "Return the strings of the header line."
  (list (crs-buffer-hints 'crs-thread-view-reply "replies"
                          'crs-thread-view-apply "applies"
                          'crs-thread-view-resolve "resolves"
                          'quit-window "quits")))

;;;; Reading and drawing

(defun crs-thread-view-params (target id)
  "Return the parameters of `GetPROutline' for the thread of TARGET with ID."
  (list :Target target :Threads (vector id)))

(defun crs-thread-view--insert (thread drafts)
  "Insert THREAD, open, and those of DRAFTS that reply to it."
  (let ((note (crs-thread-note thread)))
    (setf (crs-note-folded note) nil)
    (crs-note-insert note nil))
  (dolist (draft drafts)
    (when (equal (crs-json-get draft :thread_id) crs-thread-view--id)
      (crs-draft-insert draft nil))))

(defun crs-thread-view--draw (outline)
  "Show this buffer's thread as OUTLINE has it."
  (let ((first (not crs-thread-view--thread))
        (thread (crs-thread-in-outline outline crs-thread-view--id)))
    (setq crs-thread-view--thread thread
          crs-draft-diff-id (crs-json-get outline :diff_id))
    (crs-buffer-draw-body
     (lambda ()
       (if thread
           (crs-thread-view--insert thread (crs-json-list outline :drafts))
         (insert (crs-text-detail "That thread is gone.") "\n"))))
    (when first
      (crs-place-go (crs-buffer-body-start)))))

(defun crs-thread-view-open (target id)
  "Show the thread of TARGET with ID, under the selected window."
  (let ((directory default-directory))
    (pop-to-buffer (crs-buffer-obtain #'crs-thread-view-mode target)
                   '((display-buffer-reuse-window display-buffer-reuse-mode-window
                                                  display-buffer-below-selected)))
    ;; It says which clone a suggestion is applied in.
    (setq default-directory directory))
  (unless (equal id crs-thread-view--id)
    (setq crs-thread-view--id id
          crs-thread-view--thread nil)
    (crs-buffer-draw-body #'ignore))
  (crs-thread-view-refresh))

(defun crs-thread-view-refresh (&optional _event)
  "Read this thread again."
  (interactive nil crs-thread-view-mode)
  (let ((id crs-thread-view--id))
    (crs-buffer-read 'GetPROutline (crs-thread-view-params crs-buffer-target id)
                     (lambda (outline)
                       (when (equal id crs-thread-view--id)
                         (crs-thread-view--draw outline))))))

;;;; Answering

(defun crs-thread-view--require-thread ()
  "Return the thread on screen, which there must be."
  (or crs-thread-view--thread (user-error "No thread is shown")))

(defun crs-thread-view-reply ()
  "Reply to this thread."
  (interactive nil crs-thread-view-mode)
  (let ((window (selected-window)))
    (crs-comment-reply (crs-thread-view--require-thread))
    ;; The new window takes all its room from the thread's, which is to be read.
    (when (< (window-height window) (window-height))
      (balance-windows (window-parent window)))))

(defun crs-thread-view-apply ()
  "Apply the suggestion at point, or else that of this thread."
  (interactive nil crs-thread-view-mode)
  (if (crs-thread-at-point)
      (crs-apply-suggestion)
    (crs-apply-thread crs-buffer-target (crs-thread-view--require-thread))))

(defun crs-thread-view-resolve ()
  "Resolve this thread, or open it again."
  (interactive nil crs-thread-view-mode)
  (crs-write-toggle-resolved (crs-thread-view--require-thread)))

(define-obsolete-function-alias 'crs-thread-view-find #'crs-thread-in-outline "0.2.0")

(provide 'crs-thread-view)
;;; crs-thread-view.el ends here

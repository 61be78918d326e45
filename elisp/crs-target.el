;;; crs-target.el --- Find or read the target that a command is about  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A target names a pull request, a range of commits or a working tree.  The
;; daemon says what it means; this file only finds one in a buffer, or asks the
;; user for one.

;;; Code:

(require 'cl-lib)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-connection)
(require 'crs-json)
(require 'crs-text)

;; Org takes long to load, and a review can do without it.
(declare-function crs-rows-target "crs-rows")

(defconst crs-target--regexp
  (rx-let ((name (+ (any alnum "-_."))))
    (rx (or (seq "http" (? "s") "://" (+ (any alnum "-.:")) "/" name "/" name
                 "/pull/" (+ digit) (* (any alnum "-_/#?=&")))
            (seq name "/" name "#" (+ digit)))))
  "Match the URL of a pull request, or owner/repo#12.")

(defconst crs-target--longest-wait 0.1
  "How many seconds the prompt for a target waits for its choices.
A completion UI lists them as the prompt opens, and then not before a key.")

(defvar crs-target-history nil
  "The targets that were typed into the minibuffer.")

;;;; At point

(defun crs-target-here ()
  "Return the target of this buffer or of the list's row at point, or nil."
  (if (derived-mode-p 'crs-list-mode)
      (crs-rows-target)
    crs-buffer-target))

(defun crs-target-require ()
  "Return the target of this buffer or row, which there must be."
  (or (crs-target-here) (user-error "No pull request here")))

(defun crs-target--in-text ()
  "Return the target that is written at point, or nil."
  (let ((position (point)))
    (save-excursion
      (forward-line 0)
      (cl-loop while (re-search-forward crs-target--regexp (line-end-position) t)
               when (<= (match-beginning 0) position (match-end 0))
               return (match-string-no-properties 0)))))

(defun crs-target-at-point ()
  "Return the target of the row or the text at point, or nil."
  (if (derived-mode-p 'crs-list-mode)
      (crs-rows-target)
    (crs-target--in-text)))

;;;; Reading

;; A number or a word of a title is in the middle of its choice.
(add-to-list 'completion-category-defaults '(crs-target (styles substring)))

(defun crs-target--choice (pull)
  "Return the line that stands for PULL among the choices."
  (crs-json-let (target title) pull
    (concat target "  " (crs-text-line title))))

(defun crs-target--of-answer (answer)
  "Return the target in ANSWER, which is a choice or any other text."
  (if (string-match "\\`\\([^ ]+#[0-9]+\\|/[^:]*:[^ ]+\\)  " answer)
      (match-string-no-properties 1 answer)
    answer))

(defun crs-target--table ()
  "Return a completion table of the pull requests that the daemon knows.
It is empty until the daemon has answered, which may be after this returns."
  (let ((deadline (+ (float-time) crs-target--longest-wait))
        (answered nil)
        (choices nil))
    (crs-connection-request
     'ListKnownPRs nil
     (lambda (result)
       (setq choices (mapcar #'crs-target--choice (crs-json-list result :pulls))
             answered t))
     (lambda (_sentence _kind) (setq answered t)))
    (while (and (not answered) (< (float-time) deadline))
      (accept-process-output nil 0.005))
    (lambda (string predicate action)
      (if (eq action 'metadata)
          '(metadata (category . crs-target)
                     (display-sort-function . identity)
                     (cycle-sort-function . identity))
        (complete-with-action action choices string predicate)))))

(defun crs-target--allow-spaces ()
  "Let a space be typed in this minibuffer, as between the words of a title."
  (when (eq (key-binding " ") #'minibuffer-complete-word)
    (use-local-map (make-composed-keymap nil (current-local-map)))
    (local-set-key " " #'self-insert-command)))

(defun crs-target-read ()
  "Read a target, with completion over the listed and stored pull requests."
  (let* ((default (crs-target-at-point))
         (prompt (format-prompt "Review (PR, URL, main..topic or :work)" default))
         (table (crs-target--table))
         (completion-ignore-case t))
    (crs-target--of-answer
     (minibuffer-with-setup-hook #'crs-target--allow-spaces
       (completing-read prompt table nil nil nil 'crs-target-history default)))))

(provide 'crs-target)
;;; crs-target.el ends here

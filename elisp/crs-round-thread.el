;;; crs-round-thread.el --- What only a thread of a round shows  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A thread of a round has the field `local': its code then and now, whether
;; the agent claims to be done, and the daemon's remarks on that.  For any other
;; thread, each function here returns nil.
;;
;; The remarks are drawn behind a bar that no comment can draw, so that an agent
;; cannot write one of its own.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-markdown)
(require 'crs-note)
(require 'crs-text)

(defconst crs-round-thread--most-lines 10
  "How many lines are shown of a thread's code then, and of its code now.")

(defun crs-round-thread-line (thread)
  "Return the line of THREAD in the new file of the diff on screen, or nil.
The diff need not show that line."
  (and (crs-load-at-head-p) (crs-json-get (crs-json-get thread :local) :line)))

;;;; The claim, and the remarks on it

(defun crs-round-thread-warnings (thread)
  "Return the sentences with which the daemon warns of THREAD, while it is open."
  (crs-json-let (local resolved) thread
    (unless resolved
      (mapcar (lambda (remark) (crs-json-get remark :text))
              (seq-filter (lambda (remark) (crs-json-get remark :is_warning))
                          (crs-json-get local :remarks))))))

(defun crs-round-thread-state (thread)
  "Return what the heading of THREAD says of the claim and the code, or nil."
  (crs-json-let (local resolved) thread
    (crs-json-let (claimed-done code-changed) local
      (let ((warned (crs-round-thread-warnings thread)))
        (cond (resolved nil)
              ((and warned claimed-done)
               (crs-text-face (if code-changed " claimed done, in doubt " " claimed done, no change ")
                              'crs-doubt))
              (warned (crs-text-face " warning " 'crs-doubt))
              (claimed-done (crs-text-face "claimed done" 'crs-name))
              (code-changed (crs-text-face "code changed" 'crs-name)))))))

(defun crs-round-thread--remark (remark)
  "Return REMARK as a whole line."
  (crs-json-let (text is-warning) remark
    (let ((face (if is-warning '(bold crs-bad) 'crs-detail)))
      (crs-markdown-line (crs-text-line text face)
                         (crs-note-bar face (if is-warning "!" "•"))))))

(defun crs-round-thread-remarks (thread)
  "Return the daemon's remarks on THREAD, as a list of whole lines."
  (mapcar #'crs-round-thread--remark (crs-json-get (crs-json-get thread :local) :remarks)))

;;;; The code

(defun crs-round-thread--split (code)
  "Return the lines of CODE, without their endings."
  (and (> (length code) 0)
       (mapcar (lambda (line) (string-remove-suffix "\r" line))
               (split-string (string-remove-suffix "\n" code) "\n"))))

(defun crs-round-thread--first (count lines)
  "Return the first COUNT of the diff's LINES, and a line that counts the rest."
  (let ((more (- (length lines) count)))
    (append (seq-take lines count)
            (and (> more 0) (list (format " … and %d more" more))))))

(defun crs-round-thread--lines (code marker)
  "Return the first lines of CODE as those of a diff, each after MARKER."
  (crs-round-thread--first crs-round-thread--most-lines
                           (mapcar (lambda (line) (concat marker line))
                                   (crs-round-thread--split code))))

(defun crs-round-thread--changed-p (line)
  "Return non-nil if LINE of a diff, which may be nil, is added or removed."
  (and line (memq (string-to-char line) '(?+ ?-))))

(defun crs-round-thread--near-changes (lines)
  "Return the changed LINES of a diff, each run with one line of context.
An ellipsis stands for what is left out between two runs."
  (let (kept skipped)
    (cl-loop for previous in (cons nil lines)
             for (line next) on lines
             do (cond ((seq-some #'crs-round-thread--changed-p (list previous line next))
                       (when (and skipped kept)
                         (push " …" kept))
                       (push line kept)
                       (setq skipped nil))
                      (t (setq skipped t))))
    (nreverse kept)))

(defun crs-round-thread--diff (title lines bar)
  "Return LINES of a diff under TITLE, all behind BAR."
  (concat (crs-markdown-line (crs-text-detail title) bar)
          ;; That property has crs-code.el mark the words that differ.
          (propertize (crs-markdown-diff lines bar) 'crs-uncolored (list :lines lines))))

(defun crs-round-thread-then-and-now (thread bar)
  "Return the code of THREAD then and now behind BAR, or nil if it is the same.
If only the definition around its lines has changed, return that change."
  (crs-json-let (round code-then code-now changes-around) (crs-json-get thread :local)
    (let ((then (if (eql round 0) "an earlier round" (format "round %s" round))))
      (cond ((not (equal code-then code-now))
             (crs-round-thread--diff
              (format (if (equal code-now "")
                          "In %s (-), and deleted since:"
                        "In %s (-), and now (+):")
                      then)
              (append (crs-round-thread--lines code-then "-")
                      (crs-round-thread--lines code-now "+"))
              bar))
            ((> (length changes-around) 0)
             (crs-round-thread--diff
              (format "The same lines as in %s, but around them:" then)
              (crs-round-thread--first
               (* 2 crs-round-thread--most-lines)
               (crs-round-thread--near-changes (crs-round-thread--split changes-around)))
              bar))))))

(defun crs-round-thread-same-code (thread bar)
  "Return the code of THREAD behind BAR, or nil if it is not as it was."
  (crs-json-let (code-then code-now) (crs-json-get thread :local)
    (when (and code-now (equal code-then code-now))
      (crs-markdown-diff (crs-round-thread--lines code-now " ") bar))))

(provide 'crs-round-thread)
;;; crs-round-thread.el ends here

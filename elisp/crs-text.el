;;; crs-text.el --- Small pieces of text for the screen  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Functions from values to strings.  Text that other people wrote
;; reaches the screen through `crs-text-reveal' or `crs-text-line'.

;;; Code:

(require 'subr-x)
(require 'crs-faces)

(defconst crs-text--invisible-regexp
  (rx (any #xAD #x34F #x61C #x115F #x1160 #x180E #x200B #x200E #x200F (#x2028 . #x202E)
           (#x2060 . #x2069) #x3164 #xFEFF #xFFA0 (#xE0000 . #xE007F) (#xE0100 . #xE01EF)))
  "Match a character that hides, or that reorders the text around it.
ASCII controls are left out, since Emacs already draws them as ^M.")

(defun crs-text-face (text face)
  "Return a copy of TEXT in FACE."
  (propertize text 'face face))

(defun crs-text--code-point (char)
  "Return a visible name for CHAR."
  (crs-text-face (format "<U+%04X>" char) 'crs-control))

(defun crs-text-reveal (text)
  "Return TEXT with its invisible characters drawn as their code points.
The characters stay, so that copied code is the real code, but they no
longer take part in bidirectional reordering."
  (if (= (length text) (string-bytes text))
      text
    (replace-regexp-in-string
     crs-text--invisible-regexp
     (lambda (match)
       (propertize match 'display (crs-text--code-point (aref match 0))))
     text t t)))

(defun crs-text-line (text &optional face)
  "Return TEXT, which someone else wrote, as one line in FACE.
A file name can hold a newline, and must not start a line of its own."
  (let ((line (crs-text-reveal
               (if (string-search "\n" text)
                   (string-replace "\n" (crs-text--code-point ?\n) text)
                 text))))
    (if face (crs-text-add-face line face) line)))

(defun crs-text-add-face (text face)
  "Return a copy of TEXT with FACE beneath the faces that it has."
  (let ((copy (copy-sequence text)))
    (add-face-text-property 0 (length copy) face t copy)
    copy))

(defvar crs-text--extended-prefixes (make-hash-table :test #'eq :weakness 'key)
  "What each prefix has been extended to, as an alist by (TEXT . FACE).")

(defun crs-text-extend-prefix (prefix text &optional face)
  "Return PREFIX followed by TEXT in FACE, as a string that must not be changed.
Thousands of lines have the same few prefixes, and joining strings with
properties is slow."
  (let ((key (cons text face))
        (known (gethash prefix crs-text--extended-prefixes)))
    (or (cdr (assoc key known))
        (let ((extended (concat prefix (if face (crs-text-face text face) text))))
          (puthash prefix (cons (cons key extended) known) crs-text--extended-prefixes)
          extended))))

(defconst crs-text--separator (crs-text-face " · " 'crs-detail)
  "What `crs-text-join' puts between two parts.")

(defun crs-text-join (&rest parts)
  "Join those of PARTS that are neither nil nor empty with dots."
  (mapconcat #'identity (delete "" (remq nil parts)) crs-text--separator))

(defun crs-text-banner (text)
  "Return TEXT as news for a header line."
  (crs-text-face (format " %s " text) 'crs-banner))

(defun crs-text-header-line (&rest parts)
  "Join PARTS for a header line, where a percent sign would be a code."
  (concat " " (replace-regexp-in-string
               "%" (lambda (percent) (concat percent percent))
               (apply #'crs-text-join parts) t t)))

(defun crs-text-trim-end (text)
  "Return TEXT without the white space at its end.
`string-trim-right' takes a minute over a long run of it elsewhere."
  (let ((end (length text)))
    (while (and (> end 0) (memq (aref text (1- end)) '(?\s ?\t ?\n ?\r)))
      (setq end (1- end)))
    (substring text 0 end)))

(defun crs-text-trim (text)
  "Return TEXT without the white space at either end."
  (string-trim-left (crs-text-trim-end text)))

(defun crs-text-excerpt (text)
  "Return the start of TEXT, as one short line."
  (truncate-string-to-width
   (string-join (split-string (string-limit text 200)) " ") 50 nil nil "…"))

(defun crs-text-commit (sha)
  "Return the short form of the commit SHA."
  (string-limit sha 7))

(defun crs-text-count (count singular &optional plural)
  "Return COUNT with SINGULAR or PLURAL, which by default adds an s."
  (format "%d %s" count
          (if (= count 1) singular (or plural (concat singular "s")))))

(defun crs-text-size (additions deletions)
  "Return the size of a change with ADDITIONS and DELETIONS."
  (concat (crs-text-face (format "+%d" additions) 'crs-good) " "
          (crs-text-face (format "−%d" deletions) 'crs-bad)))

(defun crs-text-grade (grade)
  "Return GRADE, a verdict or a priority, in its face."
  (crs-text-line (capitalize grade) (crs-faces-grade grade)))

(defun crs-text--seconds (time)
  "Return TIME, which is RFC 3339 in UTC, in seconds since the epoch."
  ;; `iso8601-parse' would cost more than the rest of drawing a comment.
  (let ((field (lambda (from to) (string-to-number (substring time from to)))))
    (float-time
     (encode-time (list (funcall field 17 19) (funcall field 14 16)
                        (funcall field 11 13) (funcall field 8 10)
                        (funcall field 5 7) (funcall field 0 4) nil nil t)))))

(defun crs-text-age (time)
  "Return how long ago TIME was, or nil if it is not a time."
  (when (> (length time) 18)
    (let ((minutes (floor (- (float-time) (crs-text--seconds time)) 60)))
      (cond ((< minutes 1) "just now")
            ((< minutes 60) (format "%dm ago" minutes))
            ((< minutes (* 60 24)) (format "%dh ago" (/ minutes 60)))
            ((< minutes (* 60 24 60)) (format "%dd ago" (/ minutes 60 24)))
            (t (substring time 0 10))))))

(defun crs-text-detail (text)
  "Return TEXT in the face `crs-detail', or nil if it is nil."
  (and text (crs-text-line text 'crs-detail)))

(provide 'crs-text)
;;; crs-text.el ends here

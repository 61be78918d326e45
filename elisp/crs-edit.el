;;; crs-edit.el --- Make the daemon's edits in the user's buffers  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon works out the edits, from the files and from the text of those
;; buffers that are not saved.  The user can type meanwhile, so every edit is
;; checked against its buffer before the first is made.

;;; Code:

(require 'pulse)
(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-checkout)
(require 'crs-json)
(require 'crs-text)

;;;; What the daemon is told

(defun crs-edit-unsaved-texts (checkout)
  "Return a table from the true name of each unsaved file of CHECKOUT to its text."
  (let ((texts (make-hash-table :test #'equal)))
    (dolist (buffer (crs-checkout-unsaved-buffers checkout))
      (with-current-buffer buffer
        (puthash (file-truename buffer-file-name) (crs-checkout-text) texts)))
    texts))

;;;; Checking

(defun crs-edit--plain-lines (text)
  "Return TEXT with a bare newline at the end of each line, the last included."
  (let ((lines (string-replace "\r\n" "\n" text)))
    (if (or (string-empty-p lines) (string-suffix-p "\n" lines))
        lines
      (concat lines "\n"))))

(defun crs-edit--region (edit)
  "Return the lines that EDIT replaces in this widened buffer, as (START . END)."
  (crs-json-let (start-line end-line) edit
    (save-excursion
      (goto-char (point-min))
      (cons (line-beginning-position start-line) (line-beginning-position (1+ end-line))))))

(defun crs-edit--encodable-p (text)
  "Return non-nil if TEXT can be saved in the coding system of this buffer."
  (or (not buffer-file-coding-system)
      (eq (coding-system-type buffer-file-coding-system) 'undecided)
      (not (unencodable-char-position 0 (length text) buffer-file-coding-system nil text))))

(defun crs-edit--check (edit texts)
  "Signal an error unless EDIT can be made in this buffer.
TEXTS, from `crs-edit-unsaved-texts', is what it was worked out from."
  (crs-json-let (file old-text new-text) edit
    (save-restriction
      (widen)
      (pcase-let ((`(,start . ,end) (crs-edit--region edit))
                  (sent (gethash (file-truename file) texts)))
        (cond ((if sent (not (equal sent (crs-checkout-text))) (buffer-modified-p))
               (user-error "%s has changed meanwhile, so nothing was applied; try again"
                           (buffer-name)))
              ((not (equal (crs-edit--plain-lines (buffer-substring-no-properties start end))
                           (crs-edit--plain-lines old-text)))
               (user-error "%s does not have the quoted lines, so nothing was applied"
                           (buffer-name)))
              (buffer-read-only
               (user-error "%s is read-only, so nothing was applied" (buffer-name)))
              ((not (crs-edit--encodable-p new-text))
               (user-error "%s is in %s, which cannot hold the new text, so nothing was applied"
                           (buffer-name) (coding-system-base buffer-file-coding-system))))))))

;;;; Editing

(defun crs-edit--with-line-ends-of (old new)
  "Return the lines NEW, ended as the lines OLD of this buffer are.
Emacs shows the carriage returns of a file whose line ends are mixed."
  (let* ((ending (if (string-search "\r\n" old) "\r\n" "\n"))
         (text (string-replace "\n" ending (crs-edit--plain-lines new))))
    (if (or (string-empty-p old) (string-suffix-p "\n" old))
        text
      (string-remove-suffix ending text))))

(defun crs-edit--replace (edit)
  "Make EDIT in this buffer, and return its new lines as a cons of markers."
  (pcase-let* ((`(,start . ,end) (crs-edit--region edit))
               (text (crs-edit--with-line-ends-of (buffer-substring-no-properties start end)
                                                  (crs-json-get edit :new_text))))
    (goto-char start)
    (delete-region start end)
    (insert text)
    (cons (copy-marker start t) (point-marker))))

(defun crs-edit--make (edits)
  "Make EDITS, the last in the file first, as one change of this buffer.
Return the new lines that come first in it, as a cons of markers."
  (save-excursion
    (save-restriction
      (widen)
      ;; Undoing leads back to where point was at the boundary.
      (goto-char (car (crs-edit--region (car (last edits)))))
      (undo-boundary)
      (atomic-change-group
        (car (last (mapcar #'crs-edit--replace edits)))))))

(defun crs-edit--save ()
  "Save this buffer, and leave the end of its file as it is."
  (let ((require-final-newline nil)
        (save-silently t))
    (save-buffer)))

(defun crs-edit--show (region)
  "Show REGION, a cons of markers, and select its window if the user has waited."
  (pcase-let* ((`(,start . ,end) region)
               (waiting (crs-buffer-selected-p))
               (window (display-buffer (marker-buffer start))))
    (when (and window (or waiting (not (eq window (selected-window)))))
      (with-selected-window window
        (unless (<= (point-min) start (point-max))
          (widen))
        (goto-char start)
        (back-to-indentation)
        (pulse-momentary-highlight-region start end))
      (when waiting
        (select-window window)))))

(defun crs-edit--describe (buffers)
  "Return a sentence that says that BUFFERS were edited, and which are not saved."
  (let ((unsaved (seq-filter #'buffer-modified-p buffers))
        (names (lambda (buffers) (crs-text-line (mapconcat #'buffer-name buffers ", ")))))
    (format "Applied to %s%s; %s takes it back%s"
            (funcall names buffers)
            (cond ((not unsaved) " and saved, not committed")
                  ((equal unsaved buffers) ", beside your unsaved changes")
                  (t (format ", and saved but for %s" (funcall names unsaved))))
            (with-current-buffer (car buffers)
              (if (bound-and-true-p evil-local-mode) "u" (substitute-command-keys "\\[undo]")))
            (if (cdr buffers) " in each" ""))))

(defun crs-edit-apply (edits texts)
  "Make all of EDITS, from `PreviewSuggestion', or none.  Then show the first.
TEXTS, from `crs-edit-unsaved-texts', is what they were worked out from.  A
buffer is saved only if that saves nothing else."
  (let* ((by-buffer (mapcar (pcase-lambda (`(,file . ,edits))
                              (cons (crs-checkout-find-file file) edits))
                            (seq-group-by (lambda (edit) (crs-json-get edit :file)) edits)))
         (buffers (mapcar #'car by-buffer))
         (saved (seq-remove #'buffer-modified-p buffers)))
    (pcase-dolist (`(,buffer . ,edits) by-buffer)
      (dolist (edit edits)
        (crs-buffer-call buffer #'crs-edit--check edit texts)))
    (let ((regions (mapcar (pcase-lambda (`(,buffer . ,edits))
                             (crs-buffer-call buffer #'crs-edit--make edits))
                           by-buffer)))
      (dolist (buffer saved)
        (crs-buffer-call buffer #'crs-edit--save))
      ;; After saving, so that undoing also takes back what a hook has reformatted.
      (dolist (buffer buffers)
        (crs-buffer-call buffer #'undo-boundary))
      (crs-edit--show (car regions))
      (message "%s" (crs-edit--describe buffers)))))

(provide 'crs-edit)
;;; crs-edit.el ends here

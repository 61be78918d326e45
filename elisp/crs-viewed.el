;;; crs-viewed.el --- Marks on what has been reviewed  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon knows a hunk by a key that comes from its content; a file
;; without hunks has a key of its own.  What is marked has a tick and starts
;; folded.  That fold is not remembered as the reader's choice, so a hunk that
;; a push has changed comes back open.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-diff)
(require 'crs-draft)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-place)
(require 'crs-section)
(require 'crs-text)

(defconst crs-viewed--tick "✓ "
  "What the heading of a marked section starts with.")

(defvar-local crs-viewed--keys nil
  "A table of the keys of the hunks and files that are marked as reviewed.")

(defvar-local crs-viewed--progress nil
  "How much is marked: a plist with :viewed and :total.")

(defvar-local crs-viewed--changes nil
  "The parameters of the changes that the daemon has yet to answer, in order.
They go one at a time, since requests can overtake one another.")

;;;; What is marked

(defun crs-viewed--key (section)
  "Return the key of SECTION, a hunk or a file, or nil if it has none."
  (crs-json-get (crs-section-data section) :key))

(defun crs-viewed--parts (section)
  "Return the sections with keys that SECTION, a hunk or a file, stands for."
  (seq-filter #'crs-viewed--key
              (if (crs-viewed--key section) (list section) (crs-diff-hunks section))))

(defun crs-viewed-p (section)
  "Return t if all of SECTION, a hunk or a file, is marked."
  (when-let* (((> (hash-table-count crs-viewed--keys) 0))
              (parts (crs-viewed--parts section)))
    (seq-every-p (lambda (part) (gethash (crs-viewed--key part) crs-viewed--keys))
                 parts)))

(defun crs-viewed-reset (state)
  "Take the reviewed marks from STATE, a reply of the daemon, and draw nothing."
  (setq crs-viewed--keys (make-hash-table :test #'equal)
        crs-viewed--progress (crs-json-get state :progress))
  (crs-viewed--set (crs-json-get state :viewed) t))

(defun crs-viewed--set (keys viewed)
  "Record whether KEYS are VIEWED."
  (seq-doseq (key keys)
    (if viewed (puthash key t crs-viewed--keys) (remhash key crs-viewed--keys))))

(defun crs-viewed-sync (state)
  "Show the reviewed marks in STATE, a reply of the daemon, and change no fold."
  (unless crs-viewed--changes
    (let ((old crs-viewed--keys))
      (crs-viewed-reset state)
      ;; As a rule they are the same, and no hunk need be looked at.
      (unless (and (= (hash-table-count old) (hash-table-count crs-viewed--keys))
                   (seq-every-p (lambda (key) (gethash key old)) (crs-json-get state :viewed)))
        (crs-viewed--draw-changes old)))))

(defun crs-viewed-progress ()
  "Return the progress for the header line, or nil if nothing is marked."
  (crs-json-let (viewed total) crs-viewed--progress
    (when (and viewed (> viewed 0))
      (crs-text-face (format "%d/%d reviewed" viewed total)
                     (if (= viewed total) 'crs-good 'crs-detail)))))

;;;; Drawing

(defun crs-viewed--draw (section)
  "Give the heading of SECTION a tick if it is marked, and else none."
  (crs-place-editing
    (goto-char (+ (crs-section-start section) 2))
    (let ((ticked (get-text-property (point) 'crs-tick))
          (start (point)))
      (cond ((eq ticked (crs-viewed-p section)))
            (ticked (delete-char (length crs-viewed--tick)))
            (t (insert (apply #'propertize crs-viewed--tick 'crs-tick t
                              (text-properties-at (1- start))))
               (add-face-text-property start (point) 'crs-good))))))

(defun crs-viewed--draw-changes (old)
  "Draw the ticks that differ from those of OLD, a table of keys."
  (dolist (section (append (crs-section-all 'hunk) (crs-diff-files)))
    (let ((key (crs-viewed--key section)))
      (unless (eq (gethash key old) (gethash key crs-viewed--keys))
        (crs-viewed--draw section)
        (crs-viewed--draw (or (crs-section-parent section) section))))))

(defun crs-viewed-apply-mark (section)
  "Tick and fold SECTION, which has just been inserted, if it is marked."
  (when (and section (crs-viewed-p section))
    (crs-viewed--draw section)
    (unless (crs-section-chosen-p section)
      (crs-place-editing (crs-section-reset-fold section t)))))

;;;; Marking

(defun crs-viewed--send-next ()
  "Send the oldest change that waits."
  (crs-buffer-ask 'SetViewed (car crs-viewed--changes)
                  (lambda (result)
                    (pop crs-viewed--changes)
                    (setq crs-viewed--progress (crs-json-get result :progress))
                    (force-mode-line-update)
                    (if crs-viewed--changes
                        (crs-viewed--send-next)
                      (crs-buffer-broadcast 'marked (list :target crs-buffer-target))))
                  (lambda (kind)
                    (setq crs-viewed--changes nil)
                    ;; The screen is ahead of the store, and must go back.
                    (when kind
                      (crs-buffer-broadcast 'written (list :target crs-buffer-target))))))

(defun crs-viewed--send (section viewed)
  "Tell the daemon whether SECTION is VIEWED."
  (cl-callf append crs-viewed--changes
    (list (apply #'crs-draft-params :Viewed (crs-json-boolean viewed)
                 (if (crs-section-parent section)
                     (list :Keys (vector (crs-viewed--key section)))
                   (list :Filename (crs-json-get (crs-section-data section) :path))))))
  (unless (cdr crs-viewed--changes)
    (crs-viewed--send-next)))

(defun crs-viewed--show (section viewed)
  "Show that SECTION is now VIEWED or not, without waiting for the daemon."
  (let ((parts (crs-viewed--parts section))
        (file (or (crs-section-parent section) section)))
    (crs-viewed--set (mapcar #'crs-viewed--key parts) viewed)
    (dolist (each (append parts (list file)))
      (crs-viewed--draw each)
      (crs-section-reset-fold each (crs-viewed-p each)))
    (goto-char (crs-section-start (if (crs-viewed-p file) file section)))))

(defun crs-viewed--move-on (type)
  "Move to the next section of TYPE that is not marked, if there is one.
A file stands for its hunks if it is folded or has none."
  (when-let* ((next (crs-section-search
                     (lambda (section start)
                       (and (or (eq (crs-section-type section) type)
                                (and (eq (crs-section-type section) 'file)
                                     (or (crs-section-folded-p section)
                                         (crs-viewed--key section))))
                            (not (invisible-p start))
                            (not (crs-viewed-p section))))
                     1)))
    (goto-char next)
    (crs-section-scroll-into-view)))

(defun crs-viewed-toggle ()
  "Mark the hunk or the file at point as reviewed, fold it and move on.
If it is marked, take the mark off."
  (interactive nil crs-review-mode)
  (widen)
  (let* ((section (or (crs-section-enclosing 'hunk) (crs-section-enclosing 'file)
                      (user-error "No hunk or file here")))
         (viewed (not (crs-viewed-p section))))
    (unless (crs-viewed--parts section)
      (user-error "The changes since your review take no marks; any other view does"))
    (crs-viewed--send section viewed)
    (crs-viewed--show section viewed)
    (when viewed
      (crs-viewed--move-on (crs-section-type section)))))

(define-obsolete-function-alias 'crs-viewed-greet #'crs-viewed-apply-mark "0.2.0")

(provide 'crs-viewed)
;;; crs-viewed.el ends here

;;; crs-move.el --- Move around a review  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Keys for the next file, hunk and thread, and the same through imenu and
;; `next-error'.  A jump can be asked for before its goal has arrived: it is
;; then kept, and tried again as the buffer fills.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-diff)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-note)
(require 'crs-place)
(require 'crs-section)
(require 'crs-thread)

(defvar-local crs-move--pending-jump nil
  "The arguments of `crs-move-when-loaded', until the place has been loaded.")

(defvar-local crs-move--before-discussion nil
  "A marker for where `crs-move-discussion' came from.")

;;;; Jumps

(defun crs-move-to (position)
  "Show POSITION near the top of the window, and move point there."
  (widen)
  (crs-section-reveal position)
  (crs-place-go position)
  (dolist (window (get-buffer-window-list nil nil t))
    (with-selected-window window
      (recenter (if (eq (crs-section-type (crs-section-at position)) 'file)
                    0
                  (/ (window-body-height) 4))))))

(defun crs-move-to-top ()
  "Show the start of this buffer in each of its windows, and move point there."
  (widen)
  (crs-place-go (point-min))
  (dolist (window (get-buffer-window-list nil nil t))
    (set-window-start window (point-min))))

(defun crs-move--open (position)
  "Open the section that starts at POSITION, if any, and go there."
  (let ((section (crs-section-at position)))
    (when (and section (= position (crs-section-start section)))
      (crs-section-set-folded section nil)))
  (crs-move-to position))

(defun crs-move-when-loaded (find &optional otherwise)
  "Go to the position that FIND returns, as soon as it returns one.
If it has not when the whole diff is loaded, go to what OTHERWISE returns."
  (setq crs-move--pending-jump (list find otherwise))
  (crs-move-retry))

(defun crs-move-retry ()
  "Make the jump of `crs-move-when-loaded', if its place is now in the buffer."
  (pcase-let ((`(,find ,otherwise) crs-move--pending-jump))
    (when (and find (not (crs-load-replacing-p)))
      (let ((position (save-restriction (widen) (funcall find))))
        (when (or position (not (crs-load-incomplete-p)))
          (setq crs-move--pending-jump nil)
          (when-let* ((goal (or position (and otherwise (funcall otherwise)))))
            (crs-move--open goal)))))))

(defun crs-move-cancel ()
  "Forget the jump of `crs-move-when-loaded', if it has not been made."
  (setq crs-move--pending-jump nil))

(defun crs-move--file-start (path)
  "Return the position of the file PATH, or nil."
  (when-let* ((file (crs-diff-file path)))
    (crs-section-start file)))

(defun crs-move-to-file (path)
  "Go to the file PATH in the diff."
  (push-mark nil t)
  (crs-move-when-loaded (lambda () (crs-move--file-start path))))

(defun crs-move-to-place (place same-diff-p)
  "Go to PLACE, which is what an item of a report is about.
Its line number counts only if the function SAME-DIFF-P returns non-nil."
  (crs-json-let (comment-id path side line) place
    (let ((by-line (lambda ()
                     (cond ((not line) (crs-move--file-start path))
                           ((funcall same-diff-p)
                            (crs-diff-position path side line))))))
      (when comment-id
        (crs-thread-show))
      (crs-move-when-loaded
       (if comment-id (lambda () (crs-thread-comment-position comment-id)) by-line)
       (lambda ()
         (or (funcall by-line)
             (progn (message (if (and line (not (funcall same-diff-p)))
                                 "That line is of another version of the diff"
                               "That is not in the review as it is shown"))
                    (crs-move--file-start path))))))))

(defun crs-move-discussion ()
  "Go to the discussion, or from there back to where you were."
  (interactive nil crs-review-mode)
  (let ((discussion (or (crs-section-get '(discussion))
                        (user-error (if (crs-json-get (crs-load-scope) :commit)
                                        "The discussion is above the whole diff"
                                      "There is no discussion")))))
    (if (and crs-move--before-discussion (crs-section-enclosing 'discussion))
        (crs-move-to (marker-position crs-move--before-discussion))
      (setq crs-move--before-discussion (point-marker))
      (crs-move--open (crs-section-start discussion)))))

;;;; Folding

(defun crs-move-toggle-files ()
  "Fold every file, or open them all if all are folded."
  (interactive nil crs-review-mode)
  (let* ((files (crs-diff-files))
         (fold (not (seq-every-p #'crs-section-folded-p files))))
    (when-let* ((here (crs-section-enclosing 'file)))
      (goto-char (crs-section-start here)))
    (dolist (file files)
      (crs-section-set-folded file fold))
    ;; The window may now start in the middle of a fold.
    (when (eq (window-buffer) (current-buffer))
      (recenter))))

;;;; Steps

(defun crs-move-next-file (count)
  "Move to the next file, COUNT times."
  (interactive "p" crs-review-mode)
  (crs-section-move count "file"
                    (lambda (section _start) (eq (crs-section-type section) 'file))))

(defun crs-move-previous-file (count)
  "Move to the previous file, COUNT times."
  (interactive "p" crs-review-mode)
  (crs-move-next-file (- count)))

(defun crs-move-next-hunk (count)
  "Move to the next hunk that is not in a folded file, COUNT times."
  (interactive "p" crs-review-mode)
  (crs-section-move count "hunk"
                    (lambda (section start)
                      (and (eq (crs-section-type section) 'hunk)
                           (not (invisible-p start))))))

(defun crs-move-previous-hunk (count)
  "Move to the previous hunk that is not in a folded file, COUNT times."
  (interactive "p" crs-review-mode)
  (crs-move-next-hunk (- count)))

(defun crs-move--next-open-note (count what types)
  "Move over COUNT notes of TYPES that need attention, which are called WHAT."
  (crs-thread-show)
  (crs-section-move count (if (crs-load-scope) (concat what " in this view") what)
                    (lambda (section _start)
                      (and (memq (crs-section-type section) types)
                           (crs-note-open (crs-section-data section)))))
  (crs-section-set-folded (crs-section-at (point)) nil))

(defun crs-move-next-thread (count)
  "Move to the next unresolved thread, COUNT times."
  (interactive "p" crs-review-mode)
  (crs-move--next-open-note count "unresolved thread" '(thread stray-thread)))

(defun crs-move-previous-thread (count)
  "Move to the previous unresolved thread, COUNT times."
  (interactive "p" crs-review-mode)
  (crs-move-next-thread (- count)))

(defun crs-move-next-error (count reset)
  "Visit the COUNTth next unresolved thread or annotation.
RESET means to count from the top.  This is a `next-error-function'."
  (pop-to-buffer (current-buffer))
  (when reset
    (goto-char (point-min)))
  (crs-move--next-open-note count "unresolved thread or annotation"
                            '(thread stray-thread annotation)))

;;;; Imenu

(defun crs-move-imenu-index ()
  "Return the files of the diff, as `imenu-create-index-function' does."
  (mapcar (lambda (file)
            (let ((path (crs-json-get (crs-section-data file) :path)))
              (cons path (crs-section-start file))))
          (crs-diff-files)))

(defun crs-move-imenu-goto (_name position &rest _rest)
  "Open the file at POSITION, which was chosen through imenu."
  (crs-move--open position))

(define-obsolete-function-alias 'crs-move-when-there #'crs-move-when-loaded "0.2.0")

(provide 'crs-move)
;;; crs-move.el ends here

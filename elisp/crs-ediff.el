;;; crs-ediff.el --- Compare the two versions of a file in Ediff  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Both versions come from the daemon, so no worktree is needed.  Quitting
;; Ediff kills them and puts the windows back.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-diff)
(require 'crs-draft)
(require 'crs-json)
(require 'crs-section)
(require 'crs-syntax)
(require 'crs-text)

;; Ediff takes long to load, and `ediff-buffers' does that.
(declare-function ediff-diff-at-point "ediff-util")
(declare-function ediff-jump-to-difference "ediff-util")
(defvar ediff-number-of-differences)

(defun crs-ediff--buffer (path side text)
  "Return a new buffer with TEXT, which is the file PATH on SIDE."
  (with-current-buffer (generate-new-buffer (format "*crs %s: %s*" side path))
    (crs-syntax-start-for path)
    (insert (crs-text-reveal (or text "")))
    (goto-char (point-min))
    (set-buffer-modified-p nil)
    (setq buffer-read-only t)
    (current-buffer)))

(defun crs-ediff--line ()
  "Return the new number of the change at point, or nil outside any hunk.
On a line that has not changed, that is the next change of the hunk or its last."
  (when-let* ((hunk (crs-section-enclosing 'hunk)))
    (let ((here (save-excursion (goto-char (crs-section-point)) (line-beginning-position)))
          (change nil))
      (save-restriction
        (widen)
        (seq-some (lambda (run)
                    (crs-diff-each-line run (lambda (old new)
                                              (and (xor old new)
                                                   (>= (setq change (point)) here)))))
                  (crs-diff-section-runs hunk))
        (and change (crs-diff-next-new change))))))

(defun crs-ediff--select (buffer line)
  "Select the difference nearest to LINE of BUFFER, which is the new version.
The current buffer is Ediff's control panel."
  (when (and line (> ediff-number-of-differences 0))
    (ediff-jump-to-difference
     (ediff-diff-at-point 'B (with-current-buffer buffer
                               (save-excursion
                                 (goto-char (point-min))
                                 (line-beginning-position line)))))))

(defun crs-ediff--start (path versions line)
  "Compare the VERSIONS of the file PATH, at LINE of the new one, or nil."
  (let* ((windows (current-window-configuration))
         (old (crs-ediff--buffer path "old" (crs-json-get versions :old)))
         (new (crs-ediff--buffer path "new" (crs-json-get versions :new)))
         (clean-up (lambda ()
                     (mapc #'kill-buffer (list old new))
                     (set-window-configuration windows))))
    (condition-case failure
        (ediff-buffers old new
                       ;; Last, after Ediff has rearranged the windows itself.
                       (list (lambda () (add-hook 'ediff-quit-hook clean-up 90 t))
                             (lambda () (crs-ediff--select new line))))
      (error (funcall clean-up)
             (user-error "%s" (error-message-string failure))))))

(defun crs-ediff ()
  "Compare the old and the new version of the file at point in Ediff.
Start at the hunk at point."
  (interactive nil crs-review-mode)
  (let ((path (or (crs-diff-path-at (crs-section-point)) (user-error "No file here")))
        (line (crs-ediff--line)))
    (crs-buffer-ask 'GetFileVersions (crs-draft-params :Filename path)
                    (lambda (versions)
                      (crs-buffer-later #'crs-ediff--start path versions line)))))

(provide 'crs-ediff)
;;; crs-ediff.el ends here

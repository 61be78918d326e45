;;; crs-ediff.el --- Compare the two versions of a file in Ediff  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Both versions come from the daemon, so no worktree is needed.  Quitting
;; Ediff kills them and puts the windows back.

;;; Code:

(require 'crs-buffer)
(require 'crs-diff)
(require 'crs-draft)
(require 'crs-json)
(require 'crs-section)
(require 'crs-syntax)
(require 'crs-text)

(defun crs-ediff--buffer (path side text)
  "Return a new buffer with TEXT, which is the file PATH on SIDE."
  (with-current-buffer (generate-new-buffer (format "*crs %s: %s*" side path))
    (crs-syntax-start-for path)
    (insert (crs-text-reveal (or text "")))
    (goto-char (point-min))
    (set-buffer-modified-p nil)
    (setq buffer-read-only t)
    (current-buffer)))

(defun crs-ediff--start (path versions)
  "Compare the VERSIONS of the file PATH."
  (let* ((windows (current-window-configuration))
         (old (crs-ediff--buffer path "old" (crs-json-get versions :old)))
         (new (crs-ediff--buffer path "new" (crs-json-get versions :new)))
         (clean-up (lambda ()
                     (mapc #'kill-buffer (list old new))
                     (set-window-configuration windows))))
    (condition-case failure
        (ediff-buffers old new
                       ;; Last, after Ediff has rearranged the windows itself.
                       (list (lambda () (add-hook 'ediff-quit-hook clean-up 90 t))))
      (error (funcall clean-up)
             (user-error "%s" (error-message-string failure))))))

(defun crs-ediff ()
  "Compare the old and the new version of the file at point in Ediff."
  (interactive nil crs-review-mode)
  (let ((path (or (crs-diff-path-at (crs-section-point)) (user-error "No file here"))))
    (crs-buffer-ask 'GetFileVersions (crs-draft-params :Filename path)
                    (lambda (versions)
                      (crs-buffer-later #'crs-ediff--start path versions)))))

(provide 'crs-ediff)
;;; crs-ediff.el ends here

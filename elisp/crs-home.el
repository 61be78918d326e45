;;; crs-home.el --- Where the daemon keeps its files  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon names its home when it starts.  But a file in one of its
;; worktrees can be opened before that, so the default is known here too.

;;; Code:

(defvar crs-home-reported nil
  "The home that the last daemon named, or nil.")

(defun crs-home-directory (name)
  "Return the directory NAME in the daemon's home."
  (let ((variable (getenv "CRS_HOME")))
    (file-name-as-directory
     (expand-file-name name (expand-file-name
                             (or crs-home-reported
                                 (and (> (length variable) 0) variable)
                                 ".crs")
                             "~")))))

(provide 'crs-home)
;;; crs-home.el ends here

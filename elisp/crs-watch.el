;;; crs-watch.el --- Have a working tree watched while its review is open  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon watches a working tree from `OpenPR' until `ClosePR'.  A new daemon
;; knows nothing of what the last one watched.

;;; Code:

(require 'crs-buffer)
(require 'crs-connection)
(require 'crs-load)
(require 'crs-load-state)
(require 'crs-target-name)

(defun crs-watch-resume (_params)
  "Have the working tree of this review watched again, if it is of one."
  (when (crs-target-name-work-p crs-buffer-target)
    ;; Its diff is not drawn: what has changed meanwhile is only offered.
    (crs-buffer-request 'OpenPR (crs-buffer-params :KeepNews t)
                        (lambda (_reply) (crs-load-update)))))

(defun crs-watch-stop ()
  "Stop the watching of this review's working tree, if it is of one."
  (when (and (crs-target-name-work-p crs-buffer-target)
             ;; One without a diff may be giving way to another review of that tree.
             crs-load-outline
             ;; With no daemon nothing is watched, and a request would start one.
             (crs-connection-ready-p))
    (crs-connection-request 'ClosePR (list :Target crs-buffer-target) #'ignore #'ignore)))

(provide 'crs-watch)
;;; crs-watch.el ends here

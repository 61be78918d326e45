;;; crs-transient.el --- Show a table of keys as a transient  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; One prefix serves all crs buffers, and gets its keys each time that it is
;; shown.  `:setup-children' is meant for this, but the transient of Emacs 28
;; has no public function that makes such children.

;;; Code:

(require 'seq)
(require 'transient)

(defconst crs-transient--columns-per-row 4
  "How many columns of keys stand side by side.  Four fit a terminal of 80.")

(transient-define-prefix crs-transient--prefix ()
  "Show the keys of a crs buffer."
  ["Replaced by `crs-transient-show'" ("q" "quit" quit-window)])

;; It is no use by itself, so M-x is not to offer it.
(function-put 'crs-transient--prefix 'completion-predicate #'ignore)

(defun crs-transient-show (columns)
  "Show a menu of COLUMNS, each a vector [TITLE (KEY LABEL COMMAND)...]."
  (let ((rows (mapcar #'vconcat (seq-partition columns crs-transient--columns-per-row))))
    (transient-replace-suffix 'crs-transient--prefix '(0)
      (vconcat '(:class transient-subgroups) rows))
    (call-interactively #'crs-transient--prefix)))

(provide 'crs-transient)
;;; crs-transient.el ends here

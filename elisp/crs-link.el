;;; crs-link.el --- Org links to pull requests  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; [[crs:acme/shop#12]] opens that review, and `org-store-link' makes such a
;; link in the list, in a review and in a report.

;;; Code:

(require 'ol)
(require 'subr-x)
(require 'crs-load-state)
(require 'crs-target)

(declare-function crs-get-review "crs")
(declare-function org-get-heading "org")

;;;###autoload
(defun crs-link-follow (target &optional _prefix)
  "Review TARGET, the path of a crs: link."
  ;; This file is autoloaded by itself, and a review needs the whole package.
  (require 'crs)
  (crs-get-review target))

(defun crs-link-store (&optional _interactive)
  "Store a link to the pull request of this buffer or row, if there is one."
  (let ((in-list (derived-mode-p 'crs-list-mode)))
    (when-let* ((target (crs-target-here)))
      (org-link-store-props
       :type "crs" :link (concat "crs:" target)
       :description (or (if in-list
                            (substring-no-properties (org-get-heading t t))
                          (crs-load-metadata :title))
                        target))
      t)))

;; Links in the user's notes must work before anything has loaded crs.  Org has
;; no hook for that: `org-load-hook' is obsolete, and `org-mode-hook' is lost to
;; anyone who sets it.  This form loads nothing until a link is followed.
;;;###autoload (eval-after-load 'ol '(org-link-set-parameters "crs" :follow 'crs-link-follow))
(org-link-set-parameters "crs" :follow #'crs-link-follow :store #'crs-link-store)

(provide 'crs-link)
;;; crs-link.el ends here

;;; crs-axis.el --- Accept a failing axis of a deep review  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; An axis that gates the verdict can fail for a change that was meant, such
;; as a redesigned page.  Accepting it says so, and sends nothing anywhere.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-finding)
(require 'crs-json)
(require 'crs-section)

(defun crs-axis--failing ()
  "Return the axes that fail or were accepted, as an alist by name."
  (seq-filter (lambda (entry)
                (crs-json-let (verdict accepted) (cdr entry)
                  (or accepted (equal verdict "fail"))))
              (crs-json-entries (crs-json-get (crs-finding-report) :axes))))

(defun crs-axis--at-point ()
  "Return the name of the axis at point, or nil."
  (crs-json-get (get-text-property (crs-section-point) 'crs-item) :axis))

(defun crs-axis-hints ()
  "Return what can be done with the axis at point, for `crs-buffer-hints'."
  (when-let* ((axis (cdr (assoc (crs-axis--at-point) (crs-axis--failing)))))
    (list 'crs-axis-toggle (if (crs-json-get axis :accepted) "take back" "accept"))))

(defun crs-axis--read ()
  "Ask the user for the name of an axis that fails."
  (let ((names (mapcar #'car (or (crs-axis--failing) (user-error "No axis fails")))))
    (completing-read (format-prompt "Accept or take back the axis" (car names))
                     names nil t nil nil (car names))))

(defun crs-axis-toggle ()
  "Accept the failing axis at point, or take that back.
Elsewhere in the report, ask which axis."
  (interactive nil crs-report-mode)
  (let* ((name (or (crs-axis--at-point) (crs-axis--read)))
         (accepted (crs-json-get (cdr (assoc name (crs-axis--failing))) :accepted)))
    (crs-finding-decide 'AcceptAxis
                        (list :Axis name :Accepted (crs-json-boolean (not accepted)))
                        (format (if accepted "No longer accepted: %s" "Accepted %s") name))))

(provide 'crs-axis)
;;; crs-axis.el ends here

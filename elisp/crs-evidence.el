;;; crs-evidence.el --- Faces for what was tried and measured  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A model can write "Proven" too.  So the words of a report are colored only
;; where they say what its data says.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-faces)
(require 'crs-json)

(defconst crs-evidence--statuses
  '(("proven" "Proven" crs-proven)
    ("tests-pass" "Tests pass" crs-good)
    ("compiles" "Compiles" crs-good)
    ("failed" "Failed" crs-bad)
    ("not-verified" "Not verified" crs-attention))
  "For each status of a verification, how its line starts and in which face.")

(defun crs-evidence-mark (rows report places)
  "Color the verifications and the axes of REPORT in ROWS, which has PLACES."
  (seq-doseq (place places)
    (when-let* ((fingerprint (crs-json-get place :finding)))
      (crs-evidence--mark-verification
       (seq-subseq rows (crs-json-get place :first_row) (1+ (crs-json-get place :last_row)))
       (seq-find (lambda (finding) (equal (crs-json-get finding :fingerprint) fingerprint))
                 (crs-json-get report :findings)))))
  (pcase-dolist (`(,name . ,axis) (crs-json-entries (crs-json-get report :axes)))
    (crs-evidence--mark-axis rows name axis)))

(defun crs-evidence--mark-last (rows regexp face)
  "Give FACE to group 1 of REGEXP, in the last of ROWS that starts with that."
  (let ((case-fold-search nil)
        (regexp (concat "\\`[ \n]*" regexp)))
    (when-let* ((row (cl-find-if (lambda (row) (string-match regexp row)) rows :from-end t)))
      (string-match regexp row)
      (add-face-text-property (match-beginning 1) (match-end 1) face nil row))))

(defun crs-evidence--mark-verification (rows finding)
  "Color the status of the verification of FINDING, among its ROWS."
  (pcase (assoc (crs-json-get (crs-json-get finding :verification) :status)
                crs-evidence--statuses)
    (`(,_status ,words ,face)
     (crs-evidence--mark-last rows (concat "\\(" words "\\)") face))))

(defun crs-evidence--mark-axis (rows name axis)
  "Color the grade of AXIS, which is called NAME, in the table among ROWS."
  (crs-json-let (verdict) axis
    (crs-evidence--mark-last
     rows (rx (literal name) (? " (gate)") "  " (* " ")
              (group (literal verdict) (? " (accepted)")))
     (pcase verdict
       ("pass" 'crs-good)
       ("fail" 'crs-bad)
       ("unavailable" 'crs-detail)
       (_ 'crs-attention)))))

(provide 'crs-evidence)
;;; crs-evidence.el ends here

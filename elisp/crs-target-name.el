;;; crs-target-name.el --- What the name of a target says  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon gives each target one name:
;;
;;   acme/shop#12                   a pull request
;;   /src/shop:main..topic          a range of commits
;;   /src/shop::work@topic          a working tree, from the trunk
;;   /src/shop:HEAD..:work@topic    a working tree, from another base
;;
;; The last three are local.  A row of the list, a report and a half-typed text
;; have only the name, so that is what says which kind of target they are about.

;;; Code:

(require 'crs-text)

(defconst crs-target-name--work-regexp
  (rx bos (group "/" (* anychar)) ":" (? (group (+ (not ":"))) "..") ":work@"
      (group (+ (not ":"))) eos)
  "Match the name of a working tree.  The groups are its folder, base and branch.")

(defun crs-target-name-local-p (target)
  "Return non-nil if TARGET, which may be nil, is a range or a working tree."
  (string-prefix-p "/" (or target "")))

(defun crs-target-name-work-p (target)
  "Return non-nil if TARGET, which may be nil, is a working tree."
  (string-match-p crs-target-name--work-regexp (or target "")))

(defun crs-target-name-for-display (target)
  "Return TARGET as one short line for the user to read."
  (save-match-data
    (crs-text-line
     (if (string-match crs-target-name--work-regexp target)
         (crs-target-name--of-work (match-string 1 target) (match-string 2 target)
                                   (match-string 3 target))
       (replace-regexp-in-string "\\`/[^:]*/" "" target)))))

(defun crs-target-name--of-work (folder base branch)
  "Return the words for the working tree in FOLDER, from BASE or nil, on BRANCH."
  (format "%s:%s (%s)" (file-name-nondirectory folder) branch
          (pcase base
            ('nil "working tree")
            ("HEAD" "uncommitted")
            (_ (concat "working tree since " base)))))

(provide 'crs-target-name)
;;; crs-target-name.el ends here

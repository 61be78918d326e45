;;; crs-cohort-tests.el --- Tests of grouping files by cohort  -*- lexical-binding: t -*-

;;; Commentary:

;; By name, b_mail.py stands between two files that belong together.

;;; Code:

(require 'crs-world)

(defun crs-cohort-tests--files (version)
  "Return the arguments of `crs-world-commit' for VERSION of the files."
  (list "a_cart.py" (format "from c_tax import levy\n\ndef total():\n    return levy() + %d\n"
                            version)
        "b_mail.py" (format "def greet():\n    return 'hello %d'\n" version)
        "c_tax.py" (format "def levy():\n    return 10 * %d\n" version)))

(defun crs-cohort-tests--setup ()
  "Review a branch whose files make two cohorts."
  (crs-world-branch)
  (apply #'crs-world-commit
         "shop.py" "from a_cart import total\n\ndef checkout():\n    return total()\n"
         (crs-cohort-tests--files 1))
  (crs-world-git "branch" "--force" "main")
  (apply #'crs-world-commit (crs-cohort-tests--files 2))
  (crs-world-review))

(defun crs-cohort-tests--paths ()
  "Return the paths of the files in the order in which they are shown."
  (mapcar #'car (crs-move-imenu-index)))

(crs-world-deftest crs-cohorts-keep-place-drafts-and-marks (crs-cohort-tests--setup)
  (crs-world-goto "hello 2")
  (crs-world-press "v")
  (crs-world-see-header "1/3 reviewed")
  (crs-world-goto "10 * 2")
  (crs-world-type "c" "Why ten?")
  (let ((before (crs-world-text)))
    (crs-world-press "G")
    (crs-world-see "checkout uses total at shop.py:4")
    (crs-world-see "└─ levy")
    (should (equal (car (last (crs-cohort-tests--paths))) "b_mail.py"))
    (should (looking-at-p "10 \\* 2"))
    (crs-world-see "10 * 2\n▾ Draft\n Why ten?")
    (crs-world-see "▸ ✓ b_mail.py")
    (crs-world-press "G")
    (crs-world-unsee "└─ levy")
    (should (looking-at-p "10 \\* 2"))
    (should (equal (crs-world-text) before))))

(crs-world-deftest crs-cohorts-outlast-updates (crs-cohort-tests--setup)
  (crs-world-press "G")
  (crs-world-see "└─ levy")
  ;; This redraws all that is above the first heading.
  (crs-world-type "f" "A summary.")
  (crs-world-see "A summary.")
  (crs-load-update)
  (crs-world-until "the update" (lambda () (not (crs-buffer-reading-p 'GetPROutline))))
  (should-not (crs-load-pending-update))
  (should (= (length (crs-section-all 'cohort)) 2))
  (apply #'crs-world-commit (crs-cohort-tests--files 3))
  (crs-world-press "g")
  (crs-world-see "10 * 3")
  (crs-world-see "└─ levy")
  (crs-world-see-header "by cohort"))

;;; crs-cohort-tests.el ends here

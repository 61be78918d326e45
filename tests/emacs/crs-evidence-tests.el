;;; crs-evidence-tests.el --- Tests of axes, verifications and what is learned  -*- lexical-binding: t -*-

;;; Commentary:

;; The branch changes a snapshot of one pixel, which fails the visual axis.

;;; Code:

(require 'crs-finding-tests)

(defconst crs-evidence-tests--black
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR42mNgYGAAAAAEAAHI6uv5AAAAAElFTkSuQmCC")

(defconst crs-evidence-tests--white
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR42mP4//8/AAX+Av4zEpUUAAAAAElFTkSuQmCC")

(defun crs-evidence-tests--commit-snapshot (image)
  "Commit IMAGE, which is in base 64, as a snapshot."
  (crs-world-commit "snapshots/home.png" (base64-decode-string image)))

(defun crs-evidence-tests--report ()
  "Run a deep review in which only the visual axis stands in the way."
  (crs-finding-tests--prepare "[Review]" "GatedAxes = [\"visual\"]")
  (crs-finding-tests--says "reviewer:engineer" '(:plan "Read it." :findings []))
  (crs-evidence-tests--commit-snapshot crs-evidence-tests--black)
  (crs-world-git "branch" "--force" "main")
  (crs-evidence-tests--commit-snapshot crs-evidence-tests--white)
  (crs-world-commit "cart.py" "total = 0\n")
  (crs-world-review)
  (crs-world-report)
  (crs-world-see "Images: 1 changed")
  (crs-world-unsee "running"))

(crs-world-deftest crs-axis-is-accepted-and-taken-back (crs-evidence-tests--report)
  (should (crs-finding-tests--has-face-p "fail  " 'crs-bad))
  (should (crs-finding-tests--has-face-p "pass  " 'crs-good))
  (crs-world-goto "snapshots/home.png")
  (crs-world-see-header "A accept")
  (crs-world-press "A")
  (crs-world-hear "Accepted visual. The verdict is now Ship")
  (crs-world-see-header "A take back")
  (should (crs-finding-tests--has-face-p "warn (accepted)" 'crs-attention))
  (goto-char (point-min))
  (should (crs-world-answering "visual" (crs-world-press "A")))
  (crs-world-hear "No longer accepted: visual. The verdict is now"))

(crs-world-deftest crs-images-are-named-in-a-terminal (crs-evidence-tests--report)
  (crs-world-goto "snapshots/home.png")
  (crs-world-press "RET")
  (crs-world-window 'crs-images-mode)
  (crs-world-see "1 of 1 pixel")
  (dolist (title '("Before" "After" "Difference"))
    (crs-world-goto title)
    (crs-world-press "RET")
    (crs-world-see (file-name-nondirectory (car kill-ring)))
    (should (file-exists-p (car kill-ring)))))

(ert-deftest crs-evidence-colors-only-the-status-that-is-true ()
  (let ((rows (vconcat (crs-markdown-rows "- Title\n  Proven by me.\n  Failed: the fix" ""))))
    (crs-evidence-mark rows '(:findings [(:fingerprint "f" :verification (:status "failed"))])
                       [(:finding "f" :first_row 0 :last_row 2)])
    (with-temp-buffer
      (mapc #'insert rows)
      (should (crs-finding-tests--has-face-p "Failed" 'crs-bad))
      (should-not (crs-finding-tests--has-face-p "Proven" 'crs-proven)))))

(crs-world-deftest crs-evidence-of-the-demo-is-colored (crs-world-demo-review 105)
  (crs-get-ai-output nil "deep-review")
  (crs-world-window 'crs-report-mode)
  (crs-world-see-header "publish")
  ;; Which it is depends on whether this machine has a sandbox.
  (should (or (crs-finding-tests--has-face-p "Proven" 'crs-proven)
              (crs-finding-tests--has-face-p "Not verified" 'crs-attention))))

(crs-world-deftest crs-learned-is-listed-and-forgotten (crs-finding-tests--report)
  (dolist (title '("Empty carts" "Unknown coupons"))
    (crs-finding-tests--goto title)
    (crs-world-answering "" (crs-world-press "d"))
    (crs-world-until title (lambda () (crs-world-hidden-p title))))
  (crs-world-press "L")
  (crs-world-window 'crs-learned-mode)
  (crs-world-see "Comments and findings (2)")
  (crs-world-see "Reviews (1)")
  (should-error (crs-world-press "d") :type 'user-error)
  (crs-finding-tests--goto "Empty carts")
  (crs-world-answering nil (crs-world-press "d"))
  (crs-world-answering t (crs-world-press "d"))
  (crs-world-hear "Forgot 1 comment")
  (crs-world-unsee "Empty carts")
  (crs-world-see "Unknown coupons")
  (crs-world-answering t (crs-world-press "D"))
  (crs-world-see "Nothing is remembered"))

;;; crs-evidence-tests.el ends here

;;; crs-reading-tests.el --- Tests of reading closely  -*- lexical-binding: t -*-

;;; Commentary:

;; Marks, context, other views of the diff, and the queue.

;;; Code:

(require 'crs-world)

(defun crs-reading-tests--setup ()
  "Review the branch."
  (crs-world-branch)
  (crs-world-review))

(crs-world-deftest crs-reading-marks-fold-move-on-and-outlast-a-push
    (crs-reading-tests--setup)
  (crs-world-goto "total / count")
  (crs-world-press "v")
  (should (string-prefix-p "▾ @@ -27" (crs-world-line)))
  (should (crs-world-hidden-p "total / count"))
  (crs-world-press "v")
  (should (string-prefix-p "▾ @@ -2," (crs-world-line)))
  (crs-world-see "▸ ✓ cart.py")
  (crs-world-see-header "2/3 reviewed")
  (crs-world-commit "cart.py" (crs-world-lines "cart" 40 10 "cart_10 = total / count"
                                               30 "discount = none"))
  (crs-world-press "g")
  (should-not (crs-world-hidden-p "discount = none"))
  (should (crs-world-hidden-p "total / count"))
  (crs-world-see-header "1/3 reviewed")
  (crs-world-goto "✓ @@")
  (crs-world-press "v")
  (crs-world-unsee "✓")
  (should-not (crs-world-hidden-p "total / count")))

(crs-world-deftest crs-reading-marks-a-whole-file (crs-reading-tests--setup)
  (crs-world-goto "▾ tax.py")
  (crs-world-press "v")
  (crs-world-see-header "1/3 reviewed")
  (kill-buffer)
  (set-buffer "*world*")
  (crs-world-review)
  (crs-world-see "▸ ✓ tax.py"))

(crs-world-deftest crs-reading-context-fills-the-gaps-once (crs-reading-tests--setup)
  (crs-world-goto "total / count")
  (crs-world-press "O")
  (crs-world-press "o")
  (crs-world-see " cart_26 = 26\n▾ @@")
  (crs-world-see "\n cart_1 = 1\n")
  (should (looking-at-p "total / count"))
  (should-error (crs-world-press "O") :type 'user-error)
  (crs-world-goto "lookup")
  (should-error (crs-world-press "o") :type 'user-error)
  (crs-world-press "O")
  (crs-world-goto "cart_40")
  (should (equal (crs-diff-location) '("cart.py" "RIGHT" 40)))
  (crs-world-press "O")
  (crs-world-hear "no more lines"))

(crs-world-deftest crs-reading-ignores-white-space (crs-world-branch)
  (crs-world-commit "tax.py" (crs-world-lines "tax" 40 5 "rate = 1" 6 "  tax_6 = 6"))
  (crs-world-review)
  (crs-world-goto "rate = 1")
  (crs-world-press "w")
  (crs-world-unsee "-tax_6")
  (should (looking-at-p "rate = 1"))
  (crs-world-see "\n   tax_6 = 6")
  (crs-world-press "w")
  (crs-world-see "-tax_6"))

(crs-world-deftest crs-reading-comments-in-the-changes-since-my-review
    (crs-world-demo-review 102)
  (crs-world-press "F")
  (crs-world-see "the changes since your review")
  (crs-world-filled)
  (goto-char (crs-world-diff-start))
  (search-forward "\n+")
  (let ((line (crs-world-line)))
    (crs-world-type "c" "New here.")
    (crs-load-update)
    (crs-world-until "the update" (lambda () (not crs-buffer--reads)))
    (crs-world-see "since your review")
    (crs-world-press "F")
    (crs-world-unsee "since your review")
    (crs-world-goto "New here.")
    (while (crs-note-at (point))
      (forward-line -1))
    (should (equal (crs-world-line) line))))

(crs-world-deftest crs-reading-stays-put-without-an-earlier-review (crs-reading-tests--setup)
  (crs-world-press "F")
  (crs-world-filled)
  (should-not crs-load-view)
  (should-not (crs-buffer-problems)))

(crs-world-deftest crs-reading-ediff-leaves-nothing-behind (crs-reading-tests--setup)
  (crs-world-goto "regional_rate")
  (crs-world-press "=")
  (crs-world-window 'ediff-mode)
  (with-current-buffer "*crs old: tax.py*"
    (should (equal (crs-world-text) (crs-world-lines "tax" 40))))
  (crs-world-answering t (crs-world-press "q"))
  (crs-world-window 'crs-review-mode)
  (should (one-window-p))
  (should-not (get-buffer "*crs new: tax.py*")))

(crs-world-deftest crs-reading-walks-and-fetches-the-queue (crs-world-demo-review 102)
  (let ((review (current-buffer)))
    (crs-world-press "]")
    (crs-world-until "the next" (lambda () (not (eq (window-buffer) review))))
    (set-buffer (window-buffer))
    (crs-world-press "[")
    (crs-world-until "the first" (lambda () (eq (window-buffer) review))))
  (crs-fetch-queue)
  (crs-world-hear "for offline work"))

(crs-world-deftest crs-reading-has-numbers-on-a-line-before-it-is-drawn
    (crs-reading-tests--setup)
  (crs-world-goto " tax_2")
  (with-silent-modifications (crs-paint-region (1- (point)) (point)))
  (should (get-text-property (point) 'line-prefix))
  (crs-world-press "O")
  (crs-world-goto " tax_9 ")
  (should (string-search "9┊" (get-text-property (point) 'line-prefix))))

(crs-world-deftest crs-reading-header-leaves-out-reports-that-never-ran
    (crs-world-demo-review 101)
  (crs-world-until "the reports"
                   (lambda () (and (crs-ai-reports) (crs-ai-output crs-finding-feature))))
  (should (equal (crs-buffer-header-line) " ? for keys")))

(crs-world-deftest crs-reading-marks-and-adds-context-when-narrowed (crs-reading-tests--setup)
  (dolist (key '("O" "v"))
    (crs-world-goto "lookup")
    (narrow-to-region (line-beginning-position) (line-end-position))
    (crs-world-press key))
  (crs-world-see "cart_40")
  (crs-world-see-header "1/3 reviewed"))

;;; crs-reading-tests.el ends here

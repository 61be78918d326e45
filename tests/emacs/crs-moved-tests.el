;;; crs-moved-tests.el --- Tests of moved code  -*- lexical-binding: t -*-

;;; Commentary:

;; Ten lines go from cart.py to pricing.py, and one of them is edited.

;;; Code:

(require 'crs-world)

(defun crs-moved-tests--review ()
  "Review a branch that moves code, and wait until that is known."
  (crs-world-branch)
  (crs-world-commit "cart.py" (crs-world-lines "cart" 30)
                    "pricing.py" (string-remove-prefix
                                  (crs-world-lines "cart" 30)
                                  (crs-world-lines "cart" 40 35 "cart_35 = 53")))
  (crs-world-review)
  (jit-lock-fontify-now)
  (crs-world-until "the moves" (lambda () (crs-moved-ends "cart.py"))))

(defun crs-moved-tests--face (text)
  "Return the face of the line that starts with TEXT."
  (crs-world-goto text)
  (jit-lock-fontify-now)
  (get-text-property (point) 'face))

(crs-world-deftest crs-moved-code-is-quiet-and-its-edit-is-not (crs-moved-tests--review)
  (should (equal (mapcar #'crs-moved-tests--face '("-cart_34" "-cart_35" "+cart_35" "+cart_36"))
                 '(crs-moved-from crs-removed crs-added crs-moved-to)))
  (should (equal (sort (cl-loop for overlay in (overlays-in (point-min) (point-max))
                                when (overlay-get overlay 'after-string) collect it)
                       #'string<)
                 '("  ← moved from cart.py:31" "  → moved to pricing.py:1"))))

(crs-world-deftest crs-moved-code-marks-the-words-of-its-edit (crs-moved-tests--review)
  (pcase-dolist (`(,line ,face) '(("-cart_35" crs-removed-word) ("+cart_35" crs-added-word)))
    (crs-moved-tests--face line)
    (should (equal (cl-loop for position from (point) below (line-end-position)
                            when (memq face (flatten-tree (get-text-property position 'face)))
                            concat (string (char-after position)))
                   (if (eq face 'crs-added-word) "53" "35")))))

(crs-world-deftest crs-moved-code-leads-to-its-other-end (crs-moved-tests--review)
  (crs-world-goto "-cart_37")
  (crs-world-press "%")
  (should (equal (crs-diff-location) '("pricing.py" "RIGHT" 7)))
  (crs-world-press "%")
  (should (equal (crs-world-line) "-cart_37 = 37"))
  (crs-world-goto "-cart_35")
  (crs-world-press "%")
  (should (equal (crs-world-line) "+cart_35 = 53"))
  (crs-world-goto "+rate")
  (should-error (crs-world-press "%") :type 'user-error))

;;; crs-moved-tests.el ends here

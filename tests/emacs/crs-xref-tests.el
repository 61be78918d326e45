;;; crs-xref-tests.el --- Tests of definitions and references  -*- lexical-binding: t -*-

;;; Commentary:

;; The branch calls a function that is defined outside its diff.

;;; Code:

(require 'crs-world)

(require 'crs-lookup)
(require 'python)

(defun crs-xref-tests--review ()
  "Review a branch whose cart.py calls `rate', which calls `table'."
  (make-directory (crs-world-file "repo"))
  (crs-world-git "init" "--quiet" "--initial-branch=main")
  (crs-world-commit "tax.py" "def table():\n    return 1\n\n\ndef rate():\n    return table()\n"
                    "notes.txt" "The rate is fixed.\n"
                    "cart.py" "from tax import rate\n\n\ndef total():\n    return rate()\n")
  (crs-world-git "switch" "--quiet" "--create" "topic")
  (crs-world-commit "cart.py" "from tax import rate\n\n\ndef total():\n    return 2*rate()\n")
  (setq default-directory (crs-world-file "repo/"))
  (crs-world-review))

(defun crs-xref-tests--press (key)
  "Press KEY, and return the buffer, the line and the name that it leads to."
  (should-not (crs-world-answering nil (execute-kbd-macro (kbd key))))
  (set-buffer (window-buffer))
  (list (buffer-name) (line-number-at-pos) (thing-at-point 'symbol t)))

(crs-world-deftest crs-xref-follows-definitions-without-trust-and-comes-back
    (crs-xref-tests--review)
  (let ((python-mode-hook (list (lambda () (ert-fail "A mode hook has run")))))
    (goto-char (+ (crs-world-goto "2*rate") 3))
    (should (equal (crs-xref-tests--press "M-.") '("tax.py" 5 "rate")))
    (should (crs-trust-confined-p))
    (search-forward "tab")
    (should (equal (crs-xref-tests--press "M-.") '("tax.py" 1 "table")))
    (crs-xref-tests--press "M-,")
    (crs-xref-tests--press "M-,")
    (should (equal (crs-world-line) "+    return 2*rate()"))))

(crs-world-deftest crs-xref-marks-mere-matches-of-the-word (crs-xref-tests--review)
  (goto-char (+ (crs-world-goto "2*rate") 3))
  (let ((xref-prompt-for-identifier nil))
    (crs-xref-tests--press "M-?"))
  (should (member "cart.py" (split-string (crs-world-text) "\n")))
  (crs-world-see "notes.txt (only the same word)")
  (kill-buffer))

(crs-world-deftest crs-xref-names-only-a-line-of-the-head (crs-xref-tests--review)
  (goto-char (+ (crs-world-goto "2*rate") 3))
  (should (equal (cdr (crs-lookup--head-line "rate")) '("cart.py" 5)))
  (should-not (crs-lookup--head-line "total"))
  (let ((crs-load-outline `(:scope (:to "older") ,@crs-load-outline)))
    (should-not (crs-lookup--head-line "rate")))
  (crs-world-goto "-    return rate")
  (search-forward "ra")
  (should-not (crs-lookup--head-line "rate"))
  (should (equal (crs-xref-tests--press "M-.") '("tax.py" 5 "rate"))))

;;; crs-xref-tests.el ends here

;;; crs-checkout-tests.el --- Tests of reaching the user's own files  -*- lexical-binding: t -*-

;;; Commentary:

;; The user reviews a working tree, or their own pull request of the demo.

;;; Code:

(require 'crs-world)

(require 'crs-lookup)
(require 'python)

(defun crs-checkout-tests--visit (text mode)
  "Press RET on TEXT, wait for a file in MODE, and return the questions asked."
  (crs-world-goto text)
  (crs-world-answering nil
    (crs-world-press "RET")
    (crs-world-window mode)))

(defun crs-checkout-tests--add-unsaved-lines (file)
  "Type two lines at the top of FILE, and do not save them."
  (with-current-buffer (find-file-noselect (crs-world-file file))
    (goto-char (point-min))
    (insert "import one\nimport two\n")))

;;;; A working tree

(crs-world-deftest crs-checkout-leads-to-an-ordinary-file-of-the-working-tree (crs-world-branch)
  (crs-world-write "repo/.dir-locals.el" "((nil . ((fill-column . 11))))")
  (crs-world-review ":work")
  (should-error (crs-world-press "T") :type 'user-error)
  (let ((python-mode-hook (list (lambda () (setq tab-width 13)))))
    (should-not (crs-checkout-tests--visit "+discount" 'python-mode)))
  (should (equal buffer-file-name (crs-world-file "repo/cart.py")))
  (should (equal (list (line-number-at-pos) fill-column tab-width) '(30 11 13)))
  (should-not (or buffer-read-only crs-worktree-origin)))

(crs-world-deftest crs-checkout-follows-a-line-into-unsaved-text (crs-world-branch)
  (crs-world-review ":work")
  (crs-checkout-tests--add-unsaved-lines "repo/cart.py")
  (crs-checkout-tests--visit "+discount" 'python-mode)
  (should (equal (crs-world-line) "discount = lookup(coupon)"))
  (should (= (line-number-at-pos) 32)))

(crs-world-deftest crs-checkout-follows-a-line-that-has-moved-on-disk (crs-world-branch)
  (crs-world-review ":work")
  (find-file-noselect "tax.py")
  (crs-world-write "repo/tax.py"
                   (concat "import zones\n"
                           (crs-world-lines "tax" 40 5 "rate = regional_rate(zone)")))
  (should-not (crs-checkout-tests--visit "+rate" 'python-mode))
  (should (equal (crs-world-line) "rate = regional_rate(zone)"))
  (should (= (line-number-at-pos) 6)))

(crs-world-deftest crs-checkout-is-where-xref-leads (crs-world-branch)
  (crs-world-write "repo/zones.py" "def regional_rate(zone):\n    return 1\n")
  (crs-world-review ":work")
  (crs-checkout-tests--add-unsaved-lines "repo/zones.py")
  (goto-char (+ (crs-world-goto "= regional_rate") 3))
  (execute-kbd-macro (kbd "M-."))
  (set-buffer (window-buffer))
  (should (equal buffer-file-name (crs-world-file "repo/zones.py")))
  (should (= (line-number-at-pos) 3))
  (should (looking-at-p "regional_rate")))

;;;; The user's own pull request

(defun crs-checkout-tests--git (&rest arguments)
  "Run git with ARGUMENTS in the clone of the demo, and return its first line."
  (car (apply #'process-lines "git" "-C" (crs-world-file "demo/src/shop") arguments)))

(defun crs-checkout-tests--own-review ()
  "Review the user's own pull request, with the trunk checked out."
  (crs-world-demo-review 108)
  (crs-checkout-tests--git "switch" "--quiet" "main"))

(crs-world-deftest crs-checkout-is-made-only-after-a-yes (crs-checkout-tests--own-review)
  (let ((auto-mode-alist '(("\\.md\\'" . text-mode))))
    (crs-checkout-tests--visit "+Shipping costs" 'text-mode)
    (should (string-search "/worktrees/" buffer-file-name))
    (crs-world-hear "M-x crs-check-out-branch")
    (let (question)
      (cl-letf (((symbol-function 'y-or-n-p) (lambda (asked) (ignore (setq question asked)))))
        (crs-check-out-branch)
        (crs-world-until "the question" (lambda () question)))
      (should (string-search "shipping-docs" question)))
    (crs-world-ask 'FindCheckout :Target crs-buffer-target)
    (should (equal (crs-checkout-tests--git "branch" "--show-current") "main"))
    (crs-world-answering t
      (crs-check-out-branch)
      (crs-world-hear "The branch is checked out in"))
    (should (equal (crs-checkout-tests--git "branch" "--show-current") "shipping-docs"))
    (should-not (crs-checkout-tests--visit "+Shipping costs" 'text-mode))
    (should (equal buffer-file-name (crs-world-file "demo/src/shop/docs/shipping.md")))
    (should (looking-at-p "Shipping costs"))))

(crs-world-deftest crs-checkout-waits-for-unsaved-buffers (crs-checkout-tests--own-review)
  (crs-checkout-tests--add-unsaved-lines "demo/src/shop/shop/checkout.py")
  (should-not (crs-world-answering t
                (crs-check-out-branch)
                (crs-world-hear "Save or revert checkout.py first")))
  (should (equal (crs-checkout-tests--git "branch" "--show-current") "main")))

;;; crs-checkout-tests.el ends here

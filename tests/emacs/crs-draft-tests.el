;;; crs-draft-tests.el --- Tests of writing drafts  -*- lexical-binding: t -*-

;;; Commentary:

;; A local branch takes drafts as a pull request does.

;;; Code:

(require 'crs-world)

(defun crs-draft-tests--setup ()
  "Review the branch, with point on a changed line."
  (crs-world-branch)
  (crs-world-review)
  (crs-world-goto "lookup(coupon)"))

(defun crs-draft-tests--push (&rest changes)
  "Put two lines before cart.py with CHANGES, and wait for the banner."
  (crs-world-commit "cart.py" (concat "import first\nimport second\n"
                                      (apply #'crs-world-lines "cart" 40 changes)))
  (crs-world-ask 'RefreshPR :Target crs-buffer-target)
  (crs-world-see-header "New push"))

(defun crs-draft-tests--preface ()
  "Return what is shown above the text that is being written."
  (or (overlay-get crs-compose--preface 'before-string) ""))

(crs-world-deftest crs-draft-goes-on-each-kind-of-place (crs-draft-tests--setup)
  (crs-world-type "c" "Line.")
  (should (looking-at-p "lookup(coupon)"))
  (should (one-window-p))
  (crs-world-goto "-cart_10")
  (crs-world-type "c" "Deleted.")
  (crs-world-select " tax_4" "regional_rate(zone)\n")
  (crs-world-type "c" "Range.")
  (crs-world-goto "▾ tax.py")
  (crs-world-type "c" "File.")
  (should (equal (crs-world-drafts) '(("cart.py:30" "Line.") ("cart.py:old 10" "Deleted.")
                                      ("tax.py:4–5" "Range.") ("tax.py" "File."))))
  (crs-world-see "lookup(coupon)\n▾ Draft\n Line.\n")
  (crs-world-see "-cart_10 = 10\n▾ Draft\n Deleted.\n+cart_10")
  (crs-world-see "(zone)\n▾ Draft · lines 4–5\n Range.\n")
  (crs-world-see "▾ Draft · whole file\n File.\n▾ @@")
  (crs-world-see-header "4 drafts")
  (should-not (crs-unsent-all)))

(crs-world-deftest crs-draft-is-edited-and-deleted-in-place (crs-draft-tests--setup)
  (let ((before (crs-world-text))
        (overview crs-load--drawn))
    (crs-world-type "c" "One.")
    (crs-world-goto "One.")
    (crs-world-type "c" " Two.")
    (crs-world-see "One. Two.")
    (crs-world-press "d")
    (crs-world-unsee "Draft")
    (should (equal (car kill-ring) "One. Two."))
    (should (equal (crs-world-text) before))
    (should (eq crs-load--drawn overview))))

(crs-world-deftest crs-draft-is-refused-early-and-keeps-its-text (crs-draft-tests--setup)
  (crs-world-select "total / count" "lookup")
  (crs-world-press "c")
  (crs-world-until "the refusal" (lambda () (string-search "hunk" (crs-draft-tests--preface))))
  (insert "Across.")
  (crs-world-press "C-c C-c")
  (crs-world-window 'crs-compose-mode)
  (should (equal (crs-world-text) "Across."))
  (should-not buffer-read-only)
  (crs-world-press "C-c C-k")
  (should (equal (car kill-ring) "Across."))
  (should-not (crs-unsent-all)))

(crs-world-deftest crs-draft-suggests-in-the-files-own-mode (crs-draft-tests--setup)
  (crs-world-goto "-cart_10")
  (should-error (crs-world-press "S") :type 'user-error)
  (crs-world-select "-cart_10" "cart_11")
  (cl-progv '(python-mode-hook prog-mode-hook) '(((lambda () (error "Ran a hook")))
                                                 ((lambda () (error "Ran a hook"))))
    (crs-world-press "S"))
  (should (derived-mode-p 'python-mode))
  (should (equal (crs-world-text) "cart_10 = total / count\ncart_11 = 11\n"))
  (should-error (crs-world-press "C-c C-c") :type 'user-error)
  (insert "# ```\n")
  (crs-world-press "C-c C-c")
  (crs-world-window 'crs-review-mode)
  (crs-world-see "Suggested change")
  (should (equal (crs-world-drafts)
                 '(("cart.py:10–11" "````suggestion
# ```\ncart_10 = total / count\ncart_11 = 11\n````")))))

(crs-world-deftest crs-draft-outlives-its-buffer-and-the-daemon (crs-draft-tests--setup)
  (crs-world-press "c")
  (insert "Half é")
  (should (equal (mapcar #'cdr (crs-unsent-all)) '("Half é")))
  (crs-buffer-close)
  (crs-world-window 'crs-review-mode)
  (crs-world-see "Half typed: Comment on cart.py:30")
  (crs-world-crash)
  (crs-world-type "c" " and whole.")
  (crs-world-unsee "Half typed")
  (should (equal (crs-world-drafts) '(("cart.py:30" "Half é and whole.")))))

(crs-world-deftest crs-draft-can-be-resumed-without-its-review (crs-draft-tests--setup)
  (crs-world-press "c")
  (insert "Left over.")
  (mapc #'kill-buffer (cons (current-buffer) (crs-buffer-all)))
  (crs-world-answering "" (crs-resume))
  (crs-world-press "C-c C-c")
  (crs-world-hear "Saved")
  (set-buffer "*world*")
  (crs-world-review)
  (crs-world-see "lookup(coupon)\n▾ Draft\n Left over."))

(crs-world-deftest crs-draft-stays-on-its-code-behind-a-banner (crs-draft-tests--setup)
  (crs-draft-tests--push 30 "discount = lookup(coupon)")
  (crs-world-type "c" "Mine.")
  (crs-world-ask 'AddComment :Target crs-buffer-target :DiffID crs-draft-diff-id
                 :Filename "cart.py" :Line 31 :Body "Other.")
  (crs-load-update)
  (crs-world-see "lookup(coupon)\n▾ Draft\n Mine.\n cart_31 = 31\n▾ Draft\n Other.")
  (crs-world-press "g")
  (crs-world-see "import second")
  (crs-world-see "lookup(coupon)\n▾ Draft\n Mine.\n")
  (should (equal (car (crs-world-drafts)) '("cart.py:32" "Mine."))))

(crs-world-deftest crs-draft-keeps-the-diff-that-it-was-begun-on (crs-draft-tests--setup)
  (let ((review (current-buffer)))
    (crs-world-press "c")
    (insert "Begun before.")
    (with-current-buffer review
      (crs-draft-tests--push 30 "discount = lookup(coupon)")
      (crs-world-press "g")
      (crs-world-see "import second"))
    (crs-world-press "C-c C-c")
    (set-buffer review)
    (crs-world-see "lookup(coupon)\n▾ Draft\n Begun before.")))

(crs-world-deftest crs-draft-is-listed-as-an-orphan-until-placed (crs-draft-tests--setup)
  (crs-world-type "c" "Lost.")
  (crs-draft-tests--push)
  (crs-world-press "g")
  (crs-world-see "orphaned\n +discount = lookup(coupon)\n Lost.")
  (should (< (crs-world-goto "Lost.") (crs-diff-start)))
  (crs-world-goto "regional_rate")
  (crs-world-press "m")
  (crs-world-see "(zone)\n▾ Draft\n Lost.")
  (crs-world-unsee "orphan"))

(crs-world-deftest crs-draft-is-adopted-from-an-annotation (crs-draft-tests--setup)
  (crs-annotation-sync
   (list (crs-annotation--note '(:filename "tax.py" :line 5 :content "Which zone?") "Lint")))
  (crs-world-goto "Which zone?")
  (crs-world-press "a")
  (crs-world-see "▾ Draft\n Which zone?")
  (should-error (crs-world-press "a") :type 'user-error)
  (should (equal (crs-world-drafts) '(("tax.py:5" "Which zone?")))))

;;; crs-draft-tests.el ends here

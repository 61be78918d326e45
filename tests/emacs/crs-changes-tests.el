;;; crs-changes-tests.el --- Tests of reviewing a working tree  -*- lexical-binding: t -*-

;;; Commentary:

;; The branch topic has commits to cart.py and tax.py, and stats.py is untracked.

;;; Code:

(require 'crs-world)

(defun crs-changes-tests--setup ()
  "Review the working tree."
  (crs-world-work)
  (crs-world-review-changes))

(defun crs-changes-tests--should-offer-an-edit ()
  "Edit a file, and check that this review offers the edit and then shows it."
  (crs-world-write "repo/stats.py" "edited = 1\n")
  (crs-world-see-header "Changed on disk: g shows it")
  (should-not (string-search "edited = 1" (crs-world-text)))
  (crs-world-press "g")
  (crs-world-see "+edited = 1"))

(ert-deftest crs-changes-names-are-readable ()
  (pcase-dolist (`(,target ,name)
                 '(("acme/shop#1" "acme/shop#1")
                   ("/src/shop:main..fix/tax" "shop:main..fix/tax")
                   ("/src/shop::work@fix/tax" "shop:fix/tax (working tree)")
                   ("/src/a:b/shop:HEAD..:work@a@b" "shop:a@b (uncommitted)")
                   ("/src/shop:origin/v1..:work@HEAD" "shop:HEAD (working tree since origin/v1)")))
    (should (equal (crs-target-name-for-display target) name))))

(crs-world-deftest crs-changes-has-commits-and-untracked-files (crs-changes-tests--setup)
  (crs-world-see "+cart_10 = total / count")
  (crs-world-see "+stats_1 = 1")
  (should (equal (buffer-name) "*crs review: repo:topic (working tree)*")))

(crs-world-deftest crs-changes-asks-for-a-base-after-a-prefix (crs-world-work)
  (let ((current-prefix-arg '(4)))
    (crs-world-answering "HEAD" (call-interactively #'crs-review-changes)))
  (crs-world-filled)
  (crs-world-see "+stats_1 = 1")
  (should-not (string-search "cart.py" (crs-world-text)))
  (should (equal (buffer-name) "*crs review: repo:topic (uncommitted)*")))

(crs-world-deftest crs-changes-offers-an-edit-after-being-opened-twice (crs-changes-tests--setup)
  (let ((review (current-buffer)))
    (crs-review-changes)
    (crs-world-until "the first review" (lambda () (eq (window-buffer) review)))
    (set-buffer review))
  (crs-world-filled)
  (crs-changes-tests--should-offer-an-edit))

(crs-world-deftest crs-changes-are-watched-again-after-a-crash (crs-changes-tests--setup)
  (crs-world-crash)
  (crs-world-write "repo/stats.py" "meanwhile = 1\n")
  (crs-world-see-header "Changed on disk")
  (crs-world-press "g")
  (crs-world-see "+meanwhile = 1")
  (crs-world-filled)
  (crs-changes-tests--should-offer-an-edit))

(crs-world-deftest crs-changes-are-no-longer-watched-once-killed (crs-changes-tests--setup)
  (let* ((target crs-buffer-target)
         (requests nil)
         (record (lambda (method params &rest _) (push (cons method params) requests))))
    (advice-add 'crs-connection-send :before record)
    (unwind-protect (kill-buffer)
      (advice-remove 'crs-connection-send record))
    (should (equal requests `((ClosePR :Target ,target))))))

(crs-world-deftest crs-changes-open-from-an-org-link-anywhere (crs-changes-tests--setup)
  (let ((link (org-store-link nil)))
    (kill-buffer)
    (with-temp-buffer
      (setq default-directory crs-world-root)
      (org-link-open-from-string link)))
  (crs-world-window 'crs-review-mode)
  (crs-world-see "+stats_1 = 1"))

(crs-world-deftest crs-changes-keep-half-typed-text-with-its-branch (crs-changes-tests--setup)
  (crs-world-goto "+stats_2")
  (crs-world-press "c")
  (insert "Half.")
  (crs-buffer-close)
  (crs-world-window 'crs-review-mode)
  (crs-world-see "Half typed: Comment on stats.py:2")
  (crs-world-git "switch" "--quiet" "--create" "other")
  (crs-world-review-changes)
  (should-not (string-search "Half" (crs-world-text)))
  (crs-world-answering "repo:topic (working tree) · Comment" (crs-resume))
  (should (equal (crs-world-text) "Half.")))

(crs-world-deftest crs-changes-show-a-comment-begun-before-a-rename (crs-changes-tests--setup)
  (let ((review (current-buffer)))
    (crs-world-goto "+stats_2")
    (crs-world-press "c")
    (insert "Begun.")
    (crs-world-git "branch" "--move" "better")
    (crs-world-until "the new name" (lambda () (string-search "better" (buffer-name review))))
    (crs-world-press "C-c C-c")
    (crs-world-window 'crs-review-mode)
    (crs-world-see "Draft\n Begun.")))

(crs-world-deftest crs-changes-give-half-typed-text-to-no-twin (crs-changes-tests--setup)
  (let ((write (lambda (name)
                 (crs-world-write "repo/stats.py" (format "def %s():\n    return None\n" name))
                 (crs-world-press "g")
                 (crs-world-see (concat "+def " name))
                 (crs-world-goto "+    return None")
                 (crs-world-press "c"))))
    (funcall write "get_order")
    (insert "Half.")
    (crs-buffer-close)
    (crs-world-window 'crs-review-mode)
    (funcall write "get_user")
    (should (equal (crs-world-text) ""))
    (should (equal (mapcar #'cdr (crs-unsent-all)) '("Half.")))))

(crs-world-deftest crs-changes-take-a-comment-outside-the-hunks (crs-changes-tests--setup)
  (crs-world-goto "+rate = ")
  (crs-world-press "O")
  (crs-world-goto " tax_20 = 20")
  (crs-world-type "c" "Far away.")
  (crs-world-see " tax_20 = 20\n▾ Draft\n Far away.\n")
  (kill-buffer)
  (setq default-directory (crs-world-file "repo/"))
  (crs-world-review-changes)
  (crs-world-see "Draft · line 20, outside the diff shown\n  tax_20 = 20\n Far away.\n")
  (crs-world-goto "+rate = ")
  (crs-world-press "O")
  (crs-world-see " tax_20 = 20\n▾ Draft\n Far away.\n tax_21")
  (should-not (string-search "outside the diff" (crs-world-text))))

(crs-world-deftest crs-changes-say-why-githubs-keys-do-nothing (crs-changes-tests--setup)
  (dolist (key '("M" "E" "K" "r"))
    (should (string-search "not on GitHub"
                           (cadr (should-error (crs-world-press key) :type 'user-error)))))
  (goto-char (point-min))
  (crs-world-type "c" "In sum.")
  (crs-world-see "Summary\n In sum."))

;;; crs-changes-tests.el ends here

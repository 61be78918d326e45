;;; crs-threads-tests.el --- Tests of threads in the user's own files  -*- lexical-binding: t -*-

;;; Commentary:

;; No review is open: the user is editing a file of a branch that has a round,
;; or of their own pull request in the demo.

;;; Code:

(require 'crs-world)

(require 'crs-apply-tests)
(require 'flymake)
(require 'python)

(ert-deftest crs-threads-mode-comes-with-the-package-and-flymake-does-not ()
  (should (equal (process-lines
                  (expand-file-name invocation-name invocation-directory) "-Q" "--batch"
                  "-L" (file-name-directory (locate-library "crs")) "-l" "crs" "--eval"
                  "(progn (crs-threads-mode -1)
                          (princ (list (commandp 'crs-threads-mode) (featurep 'flymake))))")
                 '("(t nil)"))))

(defun crs-threads-tests--round ()
  "Visit cart.py, on which a round has two threads."
  (crs-world-branch)
  (crs-apply-tests-hand-back
   '("cart.py" 10 "Guard \\[this].\n```suggestion\ncart_10 = total / max(count, 1)\n```")
   '("cart.py" 30 "Unknown coupons raise.\n\nSee the second paragraph."))
  (find-file "cart.py"))

(defun crs-threads-tests--shown ()
  "Return the line and the text of each diagnostic in this buffer, in order."
  (seq-sort-by #'car #'< (mapcar (lambda (diagnostic)
                                   (list (line-number-at-pos (flymake-diagnostic-beg diagnostic))
                                         (flymake-diagnostic-text diagnostic)))
                                 (flymake-diagnostics))))

(defun crs-threads-tests--await (&rest lines)
  "Wait until LINES are those with a diagnostic."
  (crs-world-until (format "diagnostics on %s" lines)
                   (lambda () (equal (mapcar #'car (crs-threads-tests--shown)) lines))))

(defun crs-threads-tests--start ()
  "Show the threads of that round."
  (crs-threads-tests--round)
  (crs-threads-mode)
  (crs-threads-tests--await 10 30))

(crs-world-deftest crs-threads-follow-the-unsaved-text (crs-threads-tests--start)
  (should (equal (crs-threads-tests--shown)
                 '((10 "reviewer: Guard \\[this]. · suggestion")
                   (30 "reviewer: Unknown coupons raise. See the second paragraph."))))
  (flymake-start)
  (insert "import one\n")
  (flymake-start)
  (crs-threads-tests--await 11 31)
  (crs-world-press "C-c # n")
  (crs-world-press "C-c # n")
  (should (equal (crs-world-line) "discount = lookup(coupon)"))
  (should-error (crs-world-press "C-c # n") :type 'user-error)
  (crs-world-press "C-c # p")
  (should (= (line-number-at-pos) 11)))

(crs-world-deftest crs-threads-start-no-other-backend-and-leave-flymake-as-it-was
    (crs-threads-tests--round)
  (let* (ran
         (other (lambda (report &rest _) (setq ran t) (funcall report nil))))
    (setq-local flymake-diagnostic-functions (list other))
    (crs-threads-mode)
    (crs-threads-tests--await 10 30)
    (crs-threads-mode -1)
    (should-not (or ran flymake-mode (flymake-diagnostics)))
    (should (equal flymake-diagnostic-functions (list other)))
    (flymake-mode)
    (crs-threads-mode)
    (crs-threads-tests--await 10 30)
    (crs-threads-mode -1)
    (should (and ran flymake-mode (not (flymake-diagnostics))))))

(crs-world-deftest crs-threads-are-read-answered-and-resolved (crs-threads-tests--start)
  (let ((file (current-buffer)))
    (crs-world-goto "discount")
    (crs-world-press "C-c # RET")
    (crs-world-see "See the second paragraph.")
    (should-not (string-search "Guard" (crs-world-text)))
    (crs-world-press "c")
    (insert "And expired ones.")
    (crs-world-press "C-c C-s")
    (crs-world-window 'crs-thread-view-mode)
    (crs-world-see "And expired ones.")
    (with-current-buffer file
      (crs-world-until "the reply"
                       (lambda () (string-search "1 reply" (format "%s" (crs-threads-tests--shown))))))
    (crs-world-press "x")
    (set-buffer file)
    (crs-threads-tests--await 10)))

(crs-world-deftest crs-threads-apply-a-suggestion-in-place (crs-threads-tests--start)
  (crs-world-goto "discount")
  (crs-world-press "C-c # I")
  (crs-world-hear "suggests no change")
  (crs-world-goto "cart_10")
  (crs-world-press "C-c # I")
  (crs-world-see "max(count, 1)")
  (should (one-window-p)))

(crs-world-deftest crs-threads-come-with-a-round-that-is-handed-back-later (crs-world-branch)
  (find-file "tax.py")
  (crs-threads-mode)
  (crs-world-until "the answer" (lambda () crs-threads--targets))
  (should-not flymake-mode)
  (crs-apply-tests-hand-back '("tax.py" 5 "Which zone?"))
  (crs-threads-tests--await 5))

(crs-world-deftest crs-threads-of-a-pull-request-get-a-draft-and-no-post (crs-world-demo-review 108)
  (let ((target crs-buffer-target))
    (crs-world-ask 'CheckOutBranch :Target target)
    (kill-buffer)
    (find-file (crs-world-file "demo/src/shop/docs/shipping.md"))
    (crs-threads-mode)
    (crs-world-until "a thread" #'flymake-diagnostics)
    (crs-world-press "C-c # n")
    (crs-world-type "C-c # c" "Will do.")
    (crs-world-press "C-c # RET")
    (crs-world-see "Will do.")
    (should (equal (mapcar #'cadr (crs-world-drafts)) '("Will do.")))
    (should (length= (crs-json-get crs-thread-view--thread :comments) 1))
    (crs-world-goto "Will do.")
    (crs-world-press "I")
    (crs-world-hear "Applied to shipping.md")))

(crs-world-deftest crs-threads-global-mode-leaves-other-files-alone (crs-world-branch)
  (unwind-protect
      (progn (global-crs-threads-mode)
             (find-file (crs-world-write "notes.txt" "Outside.\n"))
             (should-not (or crs-threads-mode (crs-world-daemon)))
             (find-file (crs-world-file "repo/cart.py"))
             (should crs-threads-mode))
    (global-crs-threads-mode -1)))

(crs-world-deftest crs-threads-say-why-there-are-none-and-start-no-daemon-again (crs-world-branch)
  (let ((crs-program "no-such-program")
        (crs-connection-failure nil))
    (find-file "cart.py")
    (crs-threads-mode)
    (should (equal (crs-threads--lighter) " Threads?"))
    (should (string-search "no-such-program"
                           (cadr (should-error (crs-world-press "C-c # RET")))))))

;;; crs-threads-tests.el ends here

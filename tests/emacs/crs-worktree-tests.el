;;; crs-worktree-tests.el --- Tests of the real file, and of trust  -*- lexical-binding: t -*-

;;; Commentary:

;; The branch sets local variables, and the user has hooks.

;;; Code:

(require 'crs-world)

(require 'flymake)
(require 'python)

(defvar crs-worktree-tests--hooked nil
  "The names of the buffers in which the user's mode hook has run.")

(defun crs-worktree-tests--call (function)
  "Call FUNCTION in the review of a branch that sets local variables."
  (crs-world-branch)
  (crs-world-commit ".dir-locals.el" "((nil . ((fill-column . 11))))"
                    "new.py" "# -*- mode: ruby; tab-width: 13 -*-\n")
  (make-symbolic-link (crs-world-write "secret" "private\n") (crs-world-file "repo/link"))
  (crs-world-commit)
  (crs-world-review)
  (let ((crs-worktree-tests--hooked nil)
        (enable-local-variables :all)
        (python-mode-hook (list (lambda () (push (buffer-name) crs-worktree-tests--hooked))))
        (find-file-hook (list #'flymake-mode)))
    (funcall function)))

(defmacro crs-worktree-tests--deftest (name &rest body)
  "Define the test NAME, which evaluates BODY in that review."
  (declare (indent 1) (debug (name body)))
  `(crs-world-deftest ,name nil (crs-worktree-tests--call (lambda () ,@body))))

(defun crs-worktree-tests--visit (text answer)
  "Visit the line with TEXT, give ANSWER, and return the questions asked."
  (crs-world-goto text)
  (crs-world-answering answer
    (crs-world-press "RET")
    (crs-world-window 'python-mode)))

(crs-worktree-tests--deftest crs-worktree-starts-nothing-without-an-answer
  (should (crs-worktree-tests--visit "-cart_30" nil))
  (should (equal (crs-world-line) "discount = lookup(coupon)"))
  (should-not flymake-mode)
  (find-file "new.py")
  (should (derived-mode-p 'python-mode))
  (should-not (or crs-worktree-tests--hooked flymake-mode))
  (should-not (or (= fill-column 11) (= tab-width 13)))
  (find-file "notes.org")
  (should (eq major-mode 'outline-mode))
  (with-temp-buffer
    (hack-dir-local-variables-non-file-buffer)
    (should-not (= fill-column 11))))

(crs-worktree-tests--deftest crs-worktree-asks-once-and-never-applies-variables
  (let ((review (current-buffer)))
    (should (crs-worktree-tests--visit "regional_rate" "this"))
    (crs-world-until "the hook" (lambda () crs-worktree-tests--hooked))
    (should (= (line-number-at-pos) 5))
    (pop-to-buffer review)
    (should-not (crs-worktree-tests--visit "mode: ruby" nil))
    (should (member "new.py" crs-worktree-tests--hooked))
    (should-not (or (= fill-column 11) (= tab-width 13)))))

(crs-worktree-tests--deftest crs-worktree-follows-no-link
  (crs-world-goto "/secret")
  (crs-world-press "RET")
  (crs-world-hear "symbolic link")
  (should-error (crs-checkout-file (crs-world-file "repo") "../secret") :type 'user-error))

(crs-worktree-tests--deftest crs-worktree-leaves-other-files-alone
  (find-file (crs-world-file "repo/cart.py"))
  (should crs-worktree-tests--hooked)
  (should (= fill-column 11)))

(crs-world-deftest crs-worktree-loses-the-trust-that-its-author-loses
    (crs-world-demo-review 102)
  (let ((review (current-buffer)))
    (crs-worktree-tests--visit "+ELSEWHERE" "all")
    (crs-world-until "trust" (lambda () (not (crs-trust-confined-p))))
    (crs-world-review "acme/shop#105")
    (should-not (crs-worktree-tests--visit "+from collections" nil))
    (should-not (crs-trust-confined-p))
    (with-current-buffer review
      (crs-world-answering "no" (crs-world-press "T")))
    (crs-world-until "no trust" #'crs-trust-confined-p)))

(crs-world-deftest crs-worktree-finds-a-line-of-an-earlier-commit-by-its-code (crs-world-branch)
  (let ((earlier (car (crs-world-git "rev-parse" "HEAD"))))
    (crs-world-commit "tax.py" (concat "import zones\n"
                                       (crs-world-lines "tax" 40 5 "rate = regional_rate(zone)")))
    (crs-world-review)
    (crs-history-show-commit earlier)
    (crs-world-unsee "import zones")
    (crs-world-filled)
    (crs-worktree-tests--visit "regional_rate" nil)
    (should (equal (crs-world-line) "rate = regional_rate(zone)"))
    (should (= (line-number-at-pos) 6))))

;;;; The mode

(defun crs-worktree-tests--advised ()
  "Return the functions that have the advice of `crs-trust-mode' now."
  (seq-filter (pcase-lambda (`(,function ,_how ,advice)) (advice-member-p advice function))
              crs-trust--advice))

(crs-worktree-tests--deftest crs-trust-mode-can-be-turned-off-and-on
  (let ((review (current-buffer)))
    (unwind-protect
        (progn
          (crs-trust-mode -1)
          (should-not (crs-worktree-tests--advised))
          (should-not (crs-worktree-tests--visit "-cart_30" nil))
          (should (and crs-worktree-tests--hooked flymake-mode (= fill-column 11)))
          (with-current-buffer review
            (crs-world-answering "no" (crs-world-press "T")))
          (crs-world-hear "crs-trust-mode is off"))
      (crs-trust-mode))
    (should (equal (crs-worktree-tests--advised) crs-trust--advice))
    (find-file "tax.py")
    (should-not (member "tax.py" crs-worktree-tests--hooked))
    (should-not (or flymake-mode (= fill-column 11)))))

(defun crs-worktree-tests--guarded-after (form)
  "Return (MODE ADVISED), each t or nil, in a new Emacs that has evaluated FORM."
  (let ((report '(prin1 (list crs-trust-mode
                              (and (advice-member-p 'crs-trust--run-mode-hooks 'run-mode-hooks)
                                   t)))))
    (read (car (last (process-lines (expand-file-name invocation-name invocation-directory)
                                    "-Q" "--batch"
                                    "-L" (file-name-directory (locate-library "crs"))
                                    "--eval" (prin1-to-string `(progn ,form ,report))))))))

(ert-deftest crs-trust-mode-is-on-once-loaded-unless-the-user-has-said-no ()
  (pcase-dolist (`(,form ,expected)
                 '(((require 'crs-trust) (t t))
                   ((require 'crs) (t t))
                   ((progn (setq crs-trust-mode nil) (require 'crs-trust)) (nil nil))
                   ((progn (custom-set-variables '(crs-trust-mode nil)) (require 'crs-trust))
                    (nil nil))
                   ((progn (require 'crs-trust) (crs-trust-mode -1) (require 'crs)) (nil nil))))
    (should (equal (crs-worktree-tests--guarded-after form) expected))))

;;; crs-worktree-tests.el ends here

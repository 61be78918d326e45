;;; crs-bench-step.el --- Time stepping to the next commit  -*- lexical-binding: t -*-

;;; Commentary:

;; A step is a first screen of a diff that git has to make.  So the floor is
;; the first screen of the same pull request plus `git show' of that commit.

;;; Code:

(require 'crs-bench-floor)

(defun crs-bench-step--first-screen (number)
  "Return the milliseconds to the first screen of the pull request NUMBER."
  (crs-bench-clear)
  (prog1 (crs-bench-time (lambda () (crs-get-review (crs-bench-target number)))
                         (lambda () crs-load-outline))
    (crs-bench-until #'crs-bench-whole-p)))

(defun crs-bench-step--git-show (sha)
  "Return the milliseconds that git takes to put the commit SHA on the screen."
  (crs-bench-floor-show
   #'fundamental-mode
   (lambda ()
     (with-temp-buffer
       (unless (eql 0 (call-process "git" nil t nil "-C" (getenv "CRS_BENCH_REPO") "show" sha))
         (error "Git cannot show %s: %s" sha (buffer-string)))
       (buffer-string)))))

(defun crs-bench-step--once (number sha)
  "Return the milliseconds from the first commit of NUMBER to the second, SHA."
  (crs-bench-clear)
  (crs-bench-review number)
  (crs-bench-press ">")
  (crs-bench-until #'crs-bench-whole-p)
  (crs-bench-quiet)
  (prog1 (crs-bench-time (lambda () (crs-bench-press ">"))
                         (lambda () (equal (plist-get (crs-load-scope) :commit) sha)))
    (crs-bench-until #'crs-bench-whole-p)))

(defun crs-bench-step--store (number)
  "Have the two commits of the pull request NUMBER stored, and return the second."
  (crs-bench-review number)
  (dotimes (_ 2)
    (crs-bench-press ">")
    (crs-bench-until #'crs-bench-whole-p))
  (or (plist-get (crs-load-scope) :commit)
      (error "The pull request %d does not have two commits" number)))

(defun crs-bench-step--row (number)
  "Print the row for the pull request NUMBER."
  (pcase-let* ((sha (crs-bench-step--store number))
               (`(,first ,git ,steps)
                (crs-bench-offline
                 (lambda ()
                   (crs-bench-rounds 11
                                     (lambda () (crs-bench-step--first-screen number))
                                     (lambda () (crs-bench-step--git-show sha))
                                     (lambda () (crs-bench-step--once number sha)))))))
    (crs-bench-compare (format "Next commit, PR of %s lines" (alist-get number crs-bench-sizes))
                       steps (+ (crs-bench-median first) (crs-bench-median git)) 2)))

(defun crs-bench-step ()
  "Print the rows for stepping."
  (mapc #'crs-bench-step--row '(2 3)))

(provide 'crs-bench-step)
;;; crs-bench-step.el ends here

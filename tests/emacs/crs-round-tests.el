;;; crs-round-tests.el --- Tests of rounds with an agent  -*- lexical-binding: t -*-

;;; Commentary:

;; The tests play the agent through "crs agent", as a real one does.

;;; Code:

(require 'crs-world)

(defun crs-round-tests--setup ()
  "Review the working tree, with a draft in stats.py and one in tax.py."
  (crs-world-work)
  (crs-world-review-changes)
  (crs-world-goto "+stats_2")
  (crs-world-type "c" "Name it.")
  (crs-world-goto "+rate = ")
  (crs-world-type "c" "Guard the zone."))

(defun crs-round-tests--hand-back (verdict)
  "Hand the review back with the key VERDICT, and return to it."
  (crs-world-press "C-c C-c")
  (crs-world-see-header "Not sent yet")
  (crs-world-see "nothing goes to GitHub")
  (crs-world-press verdict)
  (should-not (crs-world-answering nil (crs-world-press "C-c C-c")))
  (crs-world-window 'crs-review-mode)
  (crs-world-hear "Handed the round back")
  (crs-world-unsee "Draft"))

(defun crs-round-tests--first-round ()
  "Hand back a first round, which has two threads."
  (crs-round-tests--setup)
  (crs-round-tests--hand-back "r"))

(defun crs-round-tests--thread (body)
  "Return the open thread that starts with BODY, as the agent sees it, or nil."
  (seq-find (lambda (thread) (equal (plist-get (aref (plist-get thread :comments) 0) :body) body))
            (plist-get (crs-world-agent "comments") :threads)))

(defun crs-round-tests--claim (body)
  "Have the agent claim that the thread that starts with BODY is done."
  (crs-world-agent "reply" (format "%s" (plist-get (crs-round-tests--thread body) :id))
                   "Fixed it." "--done"))

(defun crs-round-tests--answer ()
  "Have the agent change only stats.py, claim both threads, and ask again."
  (crs-world-write "repo/stats.py" (crs-world-lines "stats" 3 2 "stats_2 = MEDIAN"))
  (crs-round-tests--claim "Name it.")
  (crs-round-tests--claim "Guard the zone.")
  (crs-world-agent "request" "--summary" "All fixed."))

(defun crs-round-tests--reopen ()
  "Kill this review, and open the working tree again."
  (kill-buffer)
  (setq default-directory (crs-world-file "repo/"))
  (crs-world-review-changes))

(crs-world-deftest crs-round-reaches-the-agent-with-its-orphans (crs-round-tests--setup)
  (crs-world-write "repo/stats.py" "other = 0\n")
  (crs-world-see-header "Changed on disk")
  (crs-world-press "g")
  (crs-world-see "An orphan goes to the agent")
  (crs-round-tests--hand-back "r")
  (crs-world-see "1 · handed back")
  (let ((round (crs-world-agent "wait" "--timeout" "10")))
    (should (equal (plist-get round :event) "REQUEST_CHANGES"))
    (should (length= (plist-get round :threads) 2))))

(crs-world-deftest crs-round-shows-when-it-is-handed-back-behind-the-disk (crs-round-tests--setup)
  (crs-world-write "repo/later.py" "later = 0\n")
  (crs-world-see-header "Changed on disk")
  (crs-round-tests--hand-back "r")
  (crs-world-see "Guard the zone.")
  (crs-world-see "+later = 0"))

(crs-world-deftest crs-round-is-approved-as-done (crs-world-work)
  (crs-world-review-changes)
  (crs-round-tests--hand-back "a")
  (crs-world-hear "the work is done")
  (should (equal (plist-get (crs-world-agent "wait" "--timeout" "10") :event) "APPROVE")))

(crs-world-deftest crs-round-says-that-the-folder-has-left-its-branch (crs-world-work)
  (crs-world-review-changes)
  (crs-world-git "switch" "--quiet" "--create" "other")
  (crs-round-tests--hand-back "a")
  (crs-world-hear "and the folder is on other"))

(crs-world-deftest crs-round-is-copied-as-a-prompt (crs-round-tests--first-round)
  (crs-world-press "W")
  (crs-world-hear "Copied")
  (should (string-search "Guard the zone." (car kill-ring))))

(crs-world-deftest crs-round-next-is-offered-and-shows-what-changed (crs-round-tests--first-round)
  (crs-round-tests--answer)
  (crs-world-see-header "Review requested: g shows it")
  (crs-world-press "g")
  (crs-world-see-header "since your review")
  (crs-world-filled)
  (should-not (string-search "Review requested" (crs-buffer-header-line)))
  (should-not (crs-diff-file "cart.py"))
  (crs-world-see "In round 1 (-), and now (+):\n -stats_2 = 2\n +stats_2 = MEDIAN\n Name it.")
  (crs-world-see "All fixed.")
  (crs-world-press "F")
  (crs-world-see "+cart_10")
  (crs-world-filled)
  (crs-review-open crs-buffer-target)
  (crs-world-filled)
  (should (crs-diff-file "cart.py")))

(crs-world-deftest crs-round-next-ends-the-news-of-the-last (crs-round-tests--first-round)
  (let ((take-up (lambda (text)
                   (crs-world-see-header "Review requested")
                   (crs-world-press "g")
                   (crs-world-see text)
                   (crs-world-filled))))
    (crs-round-tests--answer)
    (funcall take-up "+stats_2 = MEDIAN")
    (crs-round-tests--hand-back "r")
    (crs-world-write "repo/stats.py" (crs-world-lines "stats" 3 2 "stats_2 = MEAN"))
    (crs-world-agent "request" "--summary" "Once more.")
    (funcall take-up "+stats_2 = MEAN"))
  (crs-world-see "agent · just now\n All fixed.")
  (crs-world-see " new \n Once more.")
  (should-not (string-search "since you saw" (crs-world-text))))

(crs-world-deftest crs-round-warning-quotes-a-comment-without-its-markup (crs-world-work)
  (crs-world-review-changes)
  (crs-world-goto "+stats_2")
  (crs-world-type "c" "**P1** Name `it`\n\nAt length.")
  (crs-round-tests--hand-back "r")
  (crs-round-tests--claim "**P1** Name `it`\n\nAt length.")
  (crs-world-see "claimed done, no change  · P1 Name it\n"))

(defun crs-round-tests--mean (&rest changes)
  "Write a function of twelve steps to stats.py, with CHANGES to those."
  (crs-world-write "repo/stats.py"
                   (concat "def mean(xs):\n" (apply #'crs-world-lines "    step" 12 changes))))

(crs-world-deftest crs-round-thread-shows-the-change-around-its-lines (crs-world-work)
  (crs-round-tests--mean)
  (crs-world-review-changes)
  (crs-world-goto "+    step_7")
  (crs-world-type "c" "It may be empty.")
  (crs-round-tests--hand-back "r")
  (should-not (string-search "around them" (crs-world-text)))
  (crs-round-tests--mean 2 "    assert xs" 12 "    return 0")
  (crs-world-see-header "Changed on disk")
  (crs-world-press "g")
  (crs-world-see "\
 The same lines as in round 1, but around them:
      step_1 = 1
 -    step_2 = 2
 +    assert xs
      step_3 = 3
  …
      step_11 = 11
 -    step_12 = 12
 +    return 0
 It may be empty.
"))

(crs-world-deftest crs-round-false-claim-shows-in-every-view (crs-round-tests--first-round)
  (crs-world-goto "+rate = ")
  (crs-world-press "v")
  (crs-world-see-header "reviewed")
  (crs-round-tests--answer)
  (crs-round-tests--reopen)
  (dolist (since '(t nil))
    (crs-world-until "the view" (lambda () (and (eq crs-diff-since since) (not (crs-load-busy-p)))))
    (crs-world-see-header "1 thread in doubt")
    (should-not (crs-world-hidden-p "Guard the zone.\n agent"))
    (crs-world-goto "Warnings   tax.py:5")
    (crs-world-press "RET")
    (should (string-search "claimed done, no change" (crs-world-line)))
    (crs-world-press "TAB")
    (should-not (crs-world-hidden-p "claimed done, no change"))
    (crs-world-press "TAB")
    (crs-world-press "F")))

(crs-world-deftest crs-round-false-claim-shows-at-once-and-until-resolved
    (crs-round-tests--first-round)
  (crs-round-tests--claim "Guard the zone.")
  (crs-world-see-header "1 thread in doubt")
  (crs-world-see "Warnings")
  (crs-world-goto "Guard the zone.\n agent")
  (crs-world-press "x")
  (crs-world-unsee "Warnings")
  (should-not (string-search "in doubt" (crs-buffer-header-line)))
  (should-not (crs-round-tests--thread "Guard the zone.")))

(crs-world-deftest crs-round-takes-a-reply-an-edit-and-a-deletion (crs-round-tests--first-round)
  (let ((last-body (lambda ()
                     (let ((comments (plist-get (crs-round-tests--thread "Name it.") :comments)))
                       (plist-get (aref comments (1- (length comments))) :body)))))
    (crs-world-goto "Name it.")
    (crs-world-press "c")
    (insert "Soon.")
    (crs-world-press "C-c C-s")
    (crs-world-window 'crs-review-mode)
    (crs-world-hear "Stored the reply for the agent")
    (crs-world-goto "Soon.")
    (should-not (crs-world-answering nil (crs-world-type "e" " Please.")))
    (crs-world-goto "Soon. Please.")
    (should (equal (funcall last-body) "Soon. Please."))
    (crs-world-answering t (crs-world-press "d"))
    (crs-world-unsee "Soon.")
    (should (equal (funcall last-body) "Name it."))))

(crs-world-deftest crs-round-thread-on-a-hidden-line-has-its-code (crs-world-work)
  (crs-world-review-changes)
  (crs-world-ask 'AddComment :Target crs-buffer-target :Filename "tax.py" :Line 20 :Side "RIGHT"
                 :Body "Far away.")
  (crs-round-tests--hand-back "c")
  (dotimes (_ 2)
    (crs-world-see "line 20, outside the diff shown\n  tax_20 = 20\n Far away.\n")
    (crs-world-goto "+rate = ")
    (crs-world-press "O")
    (crs-world-see "unresolved\n Far away.\n tax_21")
    (crs-round-tests--reopen)))

(crs-world-deftest crs-round-next-opens-with-its-report (crs-round-tests--first-round)
  (crs-world-write "answer" "{}")
  (crs-world-configure (crs-world-feature "comments-addressed"))
  (crs-world-until "the feature" #'crs-ai-reports)
  (crs-round-tests--answer)
  (crs-round-tests--reopen)
  (crs-world-window 'crs-report-mode)
  (crs-world-see "Guard the zone.")
  (should (get-buffer-window (crs-world-buffer 'crs-review-mode))))

(crs-world-deftest crs-round-request-is-listed-opened-and-dropped (crs-world-work)
  (crs)
  (crs-world-see "no Workflows")
  (crs-world-agent "request" "--summary" "Adds statistics.")
  (crs-world-hear "Review requested: repo:topic (working tree)")
  (crs-world-goto "* Local")
  (crs-world-see-header " 1 local request · synced")
  (crs-world-press "n")
  (should-error (crs-world-press "K") :type 'user-error)
  (crs-world-press "RET")
  (crs-world-see "+stats_1 = 1")
  (crs-world-see "1 · the agent asks for your review")
  (crs-world-press "q")
  (crs-world-window 'crs-list-mode)
  (crs-world-press "z")
  (crs-world-unsee "* Local"))

(crs-world-deftest crs-round-request-opens-from-a-folder-with-brackets (crs-world-work)
  (rename-file (crs-world-file "repo") (crs-world-file "my [old] shop"))
  (setq default-directory (crs-world-file "my [old] shop/"))
  (process-lines crs-program "agent" "request")
  (crs)
  (crs-world-goto "** TODO")
  (crs-world-press "RET")
  (crs-world-see "+stats_1 = 1"))

;;; crs-round-tests.el ends here

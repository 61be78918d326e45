;;; crs-branch-tests.el --- Tests of the default base of a branch  -*- lexical-binding: t -*-

;;; Commentary:

;; The repository has the branches main and topic.  A remote is only its refs
;; there, since nothing is fetched to find a trunk.

;;; Code:

(require 'crs-world)

(defun crs-branch-tests--remote (remote &rest branches)
  "Add REMOTE, and give it BRANCHES at the commit of main."
  (crs-world-git "remote" "add" remote (crs-world-file remote))
  (dolist (branch branches)
    (crs-world-git "update-ref" (format "refs/remotes/%s/%s" remote branch) "main")))

(defun crs-branch-tests--set-head (remote branch)
  "Make BRANCH the one that the HEAD of REMOTE names."
  (crs-world-git "symbolic-ref" (format "refs/remotes/%s/HEAD" remote)
                 (format "refs/remotes/%s/%s" remote branch)))

(defun crs-branch-tests--land-on (trunk)
  "Move TRUNK, a remote's branch, to the commit of topic, and add one to topic."
  (crs-world-git "update-ref" (concat "refs/remotes/" trunk) "topic")
  (crs-world-commit "own.py" "own = 1\n"))

(defun crs-branch-tests--review-by-default ()
  "Run `crs-review-branch', and take the default answer to each question."
  (let ((completing-read-function (lambda (&rest arguments) (or (nth 6 arguments) ""))))
    (call-interactively #'crs-review-branch)))

(defun crs-branch-tests--should-show-only-own-work ()
  "Check that this review has the last commit of topic, and not the one before."
  (crs-world-filled)
  (crs-world-see "own.py")
  (should-not (string-search "cart.py" (crs-world-text))))

(crs-world-deftest crs-branch-offers-the-remotes-trunk-over-a-stale-main (crs-world-branch)
  (crs-branch-tests--remote "origin" "main")
  (crs-branch-tests--land-on "origin/main")
  (crs-branch-tests--review-by-default)
  (crs-branch-tests--should-show-only-own-work))

(crs-world-deftest crs-branch-takes-the-remotes-trunk-when-given-no-base (crs-world-branch)
  (crs-branch-tests--remote "origin" "main")
  (crs-branch-tests--land-on "origin/main")
  (crs-review-branch "topic")
  (crs-branch-tests--should-show-only-own-work))

(crs-world-deftest crs-branch-keeps-a-base-or-range-that-is-given (crs-world-branch)
  (crs-branch-tests--remote "origin" "main")
  (should (equal (crs-branch-range "topic" "main") "main..topic"))
  (should (equal (crs-branch-range "v1..topic" nil) "v1..topic")))

(crs-world-deftest crs-branch-follows-the-remotes-head (crs-world-branch)
  (crs-branch-tests--remote "origin" "main" "release/next")
  (crs-branch-tests--set-head "origin" "release/next")
  (should (equal (crs-branch-range "topic" nil) "origin/release/next..topic")))

(crs-world-deftest crs-branch-passes-over-a-head-whose-branch-is-gone (crs-world-branch)
  (crs-branch-tests--remote "origin" "trunk")
  (crs-branch-tests--set-head "origin" "master")
  (should (equal (crs-branch-range "topic" nil) "origin/trunk..topic")))

(crs-world-deftest crs-branch-passes-over-a-head-from-before-a-rename (crs-world-branch)
  (crs-branch-tests--remote "origin" "master" "main")
  (crs-branch-tests--set-head "origin" "master")
  (crs-branch-tests--land-on "origin/main")
  (should (equal (crs-branch-range "topic" nil) "origin/main..topic")))

(crs-world-deftest crs-branch-finds-a-remote-of-any-name (crs-world-branch)
  (crs-branch-tests--remote "work" "develop")
  (should (equal (crs-branch-range "topic" nil) "work/develop..topic"))
  (crs-branch-tests--remote "origin" "main")
  (should (equal (crs-branch-range "topic" nil) "origin/main..topic"))
  (crs-world-git "config" "branch.topic.remote" "work")
  (should (equal (crs-branch-range "topic" nil) "work/develop..topic"))
  (should (equal (crs-branch-range "HEAD" nil) "work/develop..HEAD"))
  (crs-world-git "update-ref" "refs/remotes/work/fix" "topic")
  (should (equal (crs-branch-range "work/fix" nil) "work/develop..work/fix")))

(crs-world-deftest crs-branch-passes-over-the-stale-trunk-of-a-fork (crs-world-branch)
  (crs-branch-tests--remote "origin" "main")
  (crs-branch-tests--remote "upstream" "main")
  (crs-world-git "config" "branch.topic.remote" "origin")
  (crs-branch-tests--land-on "upstream/main")
  (should (equal (crs-branch-range "topic" nil) "upstream/main..topic")))

(crs-world-deftest crs-branch-is-not-hidden-by-a-remote-it-was-deployed-to (crs-world-branch)
  (crs-branch-tests--remote "origin" "main")
  (crs-branch-tests--remote "deploy")
  (crs-world-git "update-ref" "refs/remotes/deploy/main" "topic")
  (should (equal (crs-branch-range "topic" nil) "origin/main..topic")))

(crs-world-deftest crs-branch-takes-a-local-trunk-when-nothing-is-fetched (crs-world-branch)
  (should (equal (crs-branch-range "topic" nil) "main..topic"))
  (crs-branch-tests--remote "origin")
  (crs-world-git "branch" "--move" "main" "master")
  (should (equal (crs-branch-range "topic" nil) "master..topic")))

(crs-world-deftest crs-branch-reviews-the-trunk-against-the-remotes (crs-world-branch)
  (crs-world-git "switch" "--quiet" "main")
  (crs-world-git "branch" "develop")
  (should-error (crs-branch-tests--review-by-default) :type 'user-error)
  (crs-branch-tests--remote "origin" "main")
  (should (equal (crs-branch-range "main" nil) "origin/main..main")))

(crs-world-deftest crs-branch-says-when-there-is-no-repository nil
  (should (string-search "is not in a git repository"
                         (cadr (should-error (crs-review-branch "topic") :type 'user-error)))))

;;; crs-branch-tests.el ends here

;;; crs-history-tests.el --- Tests of commits and versions  -*- lexical-binding: t -*-

;;; Commentary:

;; The branch has three commits, of which the last removes a line of the second.

;;; Code:

(require 'crs-world)

(defun crs-history-tests--branch ()
  "Review a branch of three commits."
  (crs-world-branch)
  (crs-world-commit "tax.py" (concat "import os\nscratch = True\n"
                                     (crs-world-lines "tax" 40 5 "rate = regional_rate(zone)")))
  (crs-world-commit "tax.py" (concat "import os\n"
                                     (crs-world-lines "tax" 40 5 "rate = regional_rate(zone)")))
  (crs-world-review))

(defun crs-history-tests--step (key header)
  "Press KEY, and wait for a view whose header line has HEADER."
  (crs-world-press key)
  (crs-world-filled)
  (should (string-search header (crs-buffer-header-line))))

(defun crs-history-tests--push ()
  "Add a commit to the branch, and have the daemon notice it."
  (crs-world-commit "late.py" "late = 1\n")
  (crs-world-ask 'RefreshPR :Target crs-buffer-target))

(crs-world-deftest crs-history-steps-through-the-commits (crs-world-demo-review 106)
  (crs-world-goto "+PERCENT_OFF")
  (crs-history-tests--step ">" "commit 1 of 3")
  (should (bobp))
  (crs-world-see "Vouchers would have made checkout.py do two jobs.")
  (should-not (string-search "PERCENT_OFF" (crs-world-text)))
  (crs-history-tests--step ">" "commit 2 of 3")
  (crs-world-see "goes to the even number")
  (crs-history-tests--step "<" "commit 1 of 3")
  (crs-history-tests--step "<" "vouchers.py")
  (should-not (crs-load-scope))
  (should (string-prefix-p "+PERCENT_OFF" (crs-world-line))))

(crs-world-deftest crs-history-counts-keys-that-outrun-the-daemon (crs-history-tests--branch)
  (mapc #'crs-world-press '(">" ">" ">" "<"))
  (crs-history-tests--step "w" "commit 2 of 3")
  (crs-world-see "+scratch = True")
  (mapc #'crs-world-press '(">" ">"))
  (crs-world-filled)
  (should (equal crs-load-view '(whitespace))))

(crs-world-deftest crs-history-carries-a-comment-to-the-whole-diff (crs-history-tests--branch)
  (crs-history-tests--step ">" "commit 1 of 3")
  (crs-world-goto "+rate = regional")
  (crs-world-type "c" "Which zone?")
  (should (equal (plist-get (car (crs-draft-all)) :line) 5))
  (crs-history-tests--step "<" "")
  (should (equal (crs-world-drafts) '(("tax.py:6" "Which zone?")))))

(crs-world-deftest crs-history-offers-the-file-for-a-line-that-is-gone (crs-history-tests--branch)
  (crs-world-press ">")
  (crs-history-tests--step ">" "commit 2 of 3")
  (crs-world-goto "+scratch")
  (let ((questions (crs-world-answering t (crs-world-type "c" "Was this meant?"))))
    (should (string-search "does not have that line" (car questions))))
  (pcase-let ((`((,where ,body)) (crs-world-drafts)))
    (should (equal where "tax.py"))
    (should (string-match-p "tax.py#L2.*\n\n```\nscratch = True\n```\n\nWas this meant\\?\\'" body))))

(defun crs-history-tests--outside-the-hunks ()
  "Review a pull request, with point on a line on which GitHub takes no comment."
  (crs-world-demo-review 101)
  (crs-world-goto "+from shop import backoff")
  (crs-world-press "O")
  (crs-world-goto " FREE_SHIPPING_FROM = "))

(crs-world-deftest crs-history-offers-the-file-for-a-refused-suggestion
    (crs-history-tests--outside-the-hunks)
  (should (crs-world-answering t (crs-world-type "S" "# ")))
  (pcase-let ((`((,where ,body)) (crs-world-drafts)))
    (should (equal where "shop/checkout.py"))
    (should (string-suffix-p (concat "\nFREE_SHIPPING_FROM = 5000\n```\n\nSuggested instead:\n\n"
                                     "```\n# FREE_SHIPPING_FROM = 5000\n```")
                             body))))

(crs-world-deftest crs-history-keeps-the-text-if-the-file-is-declined
    (crs-history-tests--outside-the-hunks)
  (crs-world-press "c")
  (insert "Stale?")
  (should (crs-world-answering nil
            (crs-world-press "C-c C-c")
            (crs-world-window 'crs-compose-mode)))
  (should (equal (crs-world-text) "Stale?"))
  (should-not buffer-read-only))

(crs-world-deftest crs-history-offers-no-file-for-a-bad-text (crs-history-tests--branch)
  (crs-world-goto "+discount")
  (crs-world-press "c")
  (insert (unibyte-string 255))
  (should-not (crs-world-answering t
                (crs-world-press "C-c C-c")
                (crs-world-window 'crs-compose-mode))))

(crs-world-deftest crs-history-shares-marks-with-the-whole-diff (crs-history-tests--branch)
  (crs-history-tests--step ">" "commit 1 of 3")
  (crs-world-goto "+discount")
  (crs-world-press "v")
  (crs-world-see-header "1/3 reviewed")
  (crs-history-tests--step "<" "reviewed")
  (should (crs-world-hidden-p "+discount")))

(crs-world-deftest crs-history-only-offers-a-push (crs-history-tests--branch)
  (let ((head (crs-load-metadata :head_sha)))
    (crs-history-tests--step ">" "commit 1 of 3")
    (crs-history-tests--push)
    (crs-world-see-header "New commits")
    (crs-history-tests--step ">" "commit 2 of 3")
    (crs-world-see-header "New commits")
    (should (equal (crs-load-metadata :head_sha) head))
    (crs-world-press "g")
    (crs-world-see "+late = 1")
    (should-not (crs-load-scope))
    (should-not (equal (crs-load-metadata :head_sha) head))))

(crs-world-deftest crs-history-outlives-a-commit-that-is-dropped (crs-history-tests--branch)
  (crs-history-tests--step "<" "commit 3 of 3")
  (crs-world-git "reset" "--quiet" "--hard" "HEAD~2")
  (crs-world-press "g")
  (crs-world-see-header "New commits")
  (crs-world-see "-scratch = True")
  (crs-world-press "g")
  (crs-world-unsee "scratch")
  (should-not (crs-buffer-problems)))

(crs-world-deftest crs-history-leaves-a-commit-for-a-place-in-the-whole (crs-history-tests--branch)
  (let ((whole crs-draft-diff-id))
    (crs-history-tests--step ">" "commit 1 of 3")
    (crs-buffer-show-place crs-buffer-target '(:path "tax.py" :side "RIGHT" :line 6) whole)
    (crs-world-filled)
    (should (equal crs-draft-diff-id whole))
    (should (equal (crs-world-line) "+rate = regional_rate(zone)"))))

(crs-world-deftest crs-history-shows-annotations-only-at-the-head
    (let ((plugin (crs-world-script "plugin" "cat >/dev/null; echo '{\"body\": {\"body_type\": \
\"markdown\", \"body_content\": \"\"}, \"annotations\": [{\"filename\": \"tax.py\", \"line\": 2, \
\"content\": \"Unused.\"}]}'")))
      (crs-world-write-config "Workflows = []" "[[Plugins]]" "Name = \"lint\""
                              (format "Command = %S" plugin))
      (crs-history-tests--branch))
  (crs-world-see "Unused.")
  (crs-history-tests--step "<" "commit 3 of 3")
  (crs-world-see "Unused.")
  (crs-history-tests--step "<" "commit 2 of 3")
  (should-not (string-search "Unused." (crs-world-text))))

(defun crs-history-tests--pick (answer)
  "Press V, give ANSWER to each question, and wait for the view."
  (let ((view crs-load-view))
    (crs-world-answering answer
      (crs-world-press "V")
      (crs-world-until "another view" (lambda () (not (equal view crs-load-view)))))
    (crs-world-filled)))

(crs-world-deftest crs-history-compares-two-versions (crs-history-tests--branch)
  (crs-history-tests--push)
  (crs-world-see-header "New commits")
  (crs-history-tests--pick "v1")
  (crs-world-see "+late = 1")
  (should-not (string-search "+discount" (crs-world-text)))
  (should (string-search " → " (crs-buffer-header-line)))
  (should-not (crs-load-pending-update))
  (crs-history-tests--pick "The whole")
  (crs-world-see "+discount"))

(crs-world-deftest crs-history-submits-the-head-from-a-commit (crs-world-demo-review 106)
  (let ((head (crs-load-metadata :head_sha))
        (target crs-buffer-target))
    (crs-history-tests--step ">" "commit 1 of 3")
    (crs-world-goto "+SHIPPING_CENTS")
    (crs-world-type "c" "In euros?")
    (crs-world-press "C-c C-c")
    (crs-world-window 'crs-preview-mode)
    (crs-world-see "shop/pricing.py:4")
    (crs-world-see-header "Not sent yet")
    (crs-world-press "c")
    (crs-world-press "C-c C-c")
    (crs-world-window 'crs-review-mode)
    (crs-world-goto "▾ you")
    (forward-line -1)
    (should (equal (crs-world-line) "+SHIPPING_CENTS = 490"))
    (should (equal (cl-loop for version across (plist-get (crs-world-ask 'ListVersions :Target target)
                                                          :versions)
                            when (crs-json-get version :reviewed) collect (plist-get version :sha))
                   (list head)))))

(crs-world-deftest crs-history-keeps-the-news-until-the-next-visit (crs-history-tests--branch)
  (cl-flet ((new-commits () (length (plist-get (plist-get crs-load-outline :news) :commits))))
    (crs-history-tests--push)
    ;; Under another name than the buffer has.
    (crs-get-review "main..topic")
    (crs-world-until "the push" (lambda () (set-buffer (window-buffer)) (> (new-commits) 0)))
    (crs-world-filled)
    (should (= (new-commits) 1))
    (dolist (key '("w" ">" "<"))
      (crs-history-tests--step key ""))
    (should (= (new-commits) 1))
    (crs-world-review crs-buffer-target)
    (crs-world-until "no news" (lambda () (zerop (new-commits))))))

(crs-world-deftest crs-header-names-the-file-in-80-columns
    (progn (crs-world-branch)
           (crs-world-commit "services/billing/invoices/rendering/long_name_of_a_file.py" "x = 1\n")
           (crs-world-review))
  (mapc #'crs-world-press '("H" "A" "w"))
  (crs-history-tests--step "<" "commit 2 of 2")
  (crs-world-goto "+x = 1")
  (should (string-search "long_name_of_a_file.py" (string-limit (crs-buffer-header-line) 80)))
  (should (string-search "annotations hidden" (crs-buffer-header-line))))

;;; crs-history-tests.el ends here

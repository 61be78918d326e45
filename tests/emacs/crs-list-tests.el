;;; crs-list-tests.el --- Tests of the list  -*- lexical-binding: t -*-

;;; Commentary:

;; The demo gives a real list; rows that move are written here.

;;; Code:

(require 'crs-world)

(defun crs-list-tests--demo ()
  "Show the list of the demo."
  (crs-world-demo)
  (crs)
  (crs-world-see "** TODO"))

(defun crs-list-tests--show (&rest items)
  "Show a list of ITEMS: section titles, and numbers of pull requests."
  (crs-rows-update
   (mapconcat (lambda (item)
                (if (stringp item)
                    (format "* %s\n" item)
                  (format "** TODO Title %d  :b:\n   [[crs:a/b#%d][a/b#%d]] · by %d\n   Flags %d\n"
                          item item item item item)))
              items "")))

(defun crs-list-tests--offline ()
  "Show a list that no daemon stands behind."
  (switch-to-buffer "*crs*")
  (crs-list-mode)
  (crs-list-tests--show "One" 1 2 "Two" 2 3 "Three" 4))

(crs-world-deftest crs-list-opens-the-row-at-point (crs-list-tests--demo)
  (should (derived-mode-p 'org-mode))
  (crs-world-see crs-connection-notice)
  (let ((target (crs-rows-target)))
    (should (string-prefix-p (concat "[[crs:" target "]") (org-store-link nil)))
    (crs-world-press "RET")
    (crs-world-filled)
    (should (equal crs-buffer-target target))
    (crs-world-see crs-connection-notice)))

(crs-world-deftest crs-list-shows-all-reports-of-a-row (crs-list-tests--demo)
  (crs-world-report)
  (crs-world-see crs-connection-notice)
  (should (cdr (crs-ai-reports)))
  (dolist (report (crs-ai-reports))
    (crs-json-let (id name costly) report
      (crs-world-see name)
      (unless costly
        (crs-world-until name (lambda ()
                                (equal (plist-get (crs-ai-output id) :status) "success")))))))

(crs-world-deftest crs-list-never-passes-a-failure-off-as-an-empty-queue
    (crs-world-write-config)
  (crs)
  (crs-world-see "could not be fetched")
  (crs-world-see "token")
  (should-not (string-search "Nothing waits" (crs-world-text))))

(crs-world-deftest crs-list-says-why-it-is-empty nil
  (crs)
  (crs-world-see "no Workflows"))

(crs-world-deftest crs-list-shows-a-low-rate-limit-while-it-lasts (crs-list-tests--demo)
  (let ((reply crs-list--reply))
    (crs-list--draw (append '(:warning "The rate limit is low.") reply))
    (crs-world-see "The rate limit is low.")
    (crs-list--draw reply)
    (crs-world-unsee "The rate limit is low.")))

(crs-world-deftest crs-list-keeps-point-on-its-row (crs-list-tests--offline)
  (crs-world-goto "* Two")
  (search-forward "Title 2")
  (crs-list-tests--show "One" 5 2 1 "Two" 3 2 "Three")
  (should (equal (crs-rows-target) "a/b#2"))
  (should (equal (org-get-outline-path) '("Two")))
  (should (looking-at-p "  :b:")))

(crs-world-deftest crs-list-keeps-its-place-behind-a-review (crs-list-tests--offline)
  (crs-world-goto "Flags 3")
  (pop-to-buffer-same-window "*world*")
  (with-current-buffer "*crs*"
    (crs-list-tests--show "One" 6 1 "Two" 7 3 2 "Three" 8))
  (quit-window)
  (set-buffer (window-buffer))
  (should (equal (crs-rows-target) "a/b#3")))

(crs-world-deftest crs-list-steps-over-section-headings (crs-list-tests--offline)
  (crs-world-goto "Title 3")
  (crs-world-press "n")
  (should (equal (crs-rows-target) "a/b#4")))

(crs-world-deftest crs-list-keeps-its-folds (crs-list-tests--offline)
  (crs-world-goto "* One")
  (crs-world-press "TAB")
  (crs-world-goto "Title 3")
  (crs-world-press "TAB")
  (crs-list-tests--show "One" 5 1 "Two" 3 6 "Three" 4)
  (should (equal (mapcar (lambda (text) (and (crs-world-hidden-p text) t))
                         '("Title 5" "Title 1" "* Two" "Title 3" "by 3" "by 6" "by 4"))
                 '(t t nil nil t nil nil))))

;;; crs-list-tests.el ends here

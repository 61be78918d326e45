;;; crs-queue-tests.el --- Tests of scanning, snoozing and searching  -*- lexical-binding: t -*-

;;; Commentary:

;; The demo gives a real list; rows with awkward words are written here.

;;; Code:

(require 'browse-url)
(require 'crs-world)

(defun crs-queue-tests--demo ()
  "Show the list of the demo."
  (crs-world-demo)
  (crs)
  (crs-world-see "Write down what shipping costs"))

(defun crs-queue-tests--show (&rest lines)
  "Show a list of LINES that no daemon stands behind."
  (switch-to-buffer "*crs*")
  (crs-list-mode)
  (crs-list-show-rows (concat (string-join lines "\n") "\n") nil))

(defun crs-queue-tests--row (number remarks)
  "Return the lines of the pull request NUMBER, with REMARKS."
  (format "** TODO Title %d  :b:\n   [[crs:a/b#%d][#%d]]  ann  +1 −1  2h  %s"
          number number number remarks))

(defun crs-queue-tests--property (text property)
  "Return PROPERTY where TEXT first starts."
  (font-lock-ensure)
  (get-char-property (save-excursion (crs-world-goto text)) property))

(defun crs-queue-tests--faces (&rest texts)
  "Return the face at the start of each of TEXTS."
  (mapcar (lambda (text) (crs-queue-tests--property text 'face)) texts))

(defun crs-queue-tests--headlines ()
  "Return the headlines of the sections as they are drawn."
  (mapcar (pcase-lambda (`(,headline ,start ,_end))
            (concat (substring headline 0 -1) (get-char-property (1- start) 'display)))
          (crs-rows-sections)))

(defun crs-queue-tests--see-headline (headline)
  "Wait until a section is drawn with HEADLINE."
  (crs-world-until headline (lambda () (member headline (crs-queue-tests--headlines)))))

;;;; Scanning

(crs-world-deftest crs-queue-counts-each-section-and-leaves-the-text-alone (crs-queue-tests--demo)
  (should (equal (crs-queue-tests--headlines)
                 '("* Waiting On Me (5)" "* Review Requested (2)" "* My Pull Requests (1)"
                   "* Waiting On Author (0)")))
  (crs-world-see "\n* Waiting On Me\n"))

(crs-world-deftest crs-queue-is-quiet-but-for-what-sets-a-row-apart (crs-queue-tests--demo)
  (should (equal (delete-dups (crs-queue-tests--faces "** TODO" "TODO" ":shop" "#106]]" "mia"
                                                      "+30" "asked your team" "payments)"))
                 '(crs-detail)))
  (should (equal (crs-queue-tests--faces "new ·" "pushed" "asked you ·" "CI ✗" "conflict:"
                                         "Take voucher" "Write down")
                 '(crs-list-news crs-list-news crs-attention crs-bad crs-bad
                                 crs-list-unread crs-list-title))))

(crs-world-deftest crs-queue-gives-no-face-to-a-login-or-a-label
    (crs-queue-tests--show
     "* One" "** TODO Title  :b:"
     "   [[crs:a/b#1][#1]]  pushed  +1 −1  2h  changes requested · (x · approved · asked you · y)"
     (crs-queue-tests--row 2 "(new · on #1 · CI ✗)"))
  (should (eq (crs-queue-tests--property "changes requested" 'face) 'crs-bad))
  (should (equal (delete-dups (crs-queue-tests--faces "pushed" "approved" "asked" "new" "CI ✗"))
                 '(crs-detail)))
  (should (equal (crs-queue-tests--faces "Title  " "Title 2") '(crs-list-title crs-list-title)))
  (should-not (crs-queue-tests--property "** TODO Title 2" 'display)))

(crs-world-deftest crs-queue-joins-the-rows-of-a-stack
    (crs-queue-tests--show "* One" (crs-queue-tests--row 1 "") (crs-queue-tests--row 2 "on #1")
                           (crs-queue-tests--row 3 "new · on #1") (crs-queue-tests--row 4 "on #9")
                           "* Two" (crs-queue-tests--row 5 "on #4"))
  (should (equal (mapcar (lambda (number)
                           (crs-queue-tests--property (format "** TODO Title %d" number) 'display))
                         '(1 2 3 4 5))
                 '("┌─" "├─" "└─" nil nil))))

;;;; Leaving the list

(defun crs-queue-tests--browsed ()
  "Press the key for the browser, and return the URL that it is given."
  (let* ((urls nil)
         (browse-url-browser-function (lambda (url &rest _) (push url urls))))
    (crs-world-press "b")
    (crs-world-until "the browser" (lambda () (car urls)))))

(crs-world-deftest crs-queue-opens-a-row-in-the-browser (crs-queue-tests--demo)
  (should (string-suffix-p "/acme/shop/pull/106" (crs-queue-tests--browsed)))
  (crs-world-goto "#103]]")
  (should (string-suffix-p "/acme/shop/pull/103" (crs-queue-tests--browsed)))
  (crs-search "refunds")
  (crs-world-see "Document how")
  (should (string-suffix-p "/acme/shop/pull/104" (crs-queue-tests--browsed)))
  (crs-world-report)
  (crs-world-see "Not everything is addressed")
  (should (string-suffix-p "/acme/shop/pull/104" (crs-queue-tests--browsed))))

(crs-world-deftest crs-queue-lists-the-checks-of-a-row (crs-queue-tests--demo)
  (crs-world-press "K")
  (crs-world-window 'crs-checks-mode)
  (should (equal crs-buffer-target "acme/shop#106"))
  (crs-world-see "✗"))

;;;; Snoozing

(crs-world-deftest crs-queue-snoozes-a-row-and-wakes-it (crs-queue-tests--demo)
  (crs-world-goto "Show a delivery")
  (crs-world-press "z")
  (crs-world-press "z")
  (crs-queue-tests--see-headline "* Snoozed (2)")
  (should (equal (crs-rows-target) "acme/shop#105"))
  (should (crs-world-hidden-p "Show a delivery"))
  (should (crs-world-hidden-p "Retry card"))
  (crs-world-goto "* Snoozed")
  (crs-world-press "TAB")
  (crs-world-goto "Show a delivery")
  (crs-world-press "z")
  (crs-queue-tests--see-headline "* Snoozed (1)")
  (should (member "* Waiting On Me (4)" (crs-queue-tests--headlines)))
  (should (equal (crs-rows-target) "acme/shop#101"))
  (should-not (crs-world-hidden-p "Retry card")))

(crs-world-deftest crs-queue-snoozes-from-a-review (crs-queue-tests--demo)
  (crs-world-press "RET")
  (crs-world-filled)
  (crs-world-press "z")
  (with-current-buffer "*crs*"
    (crs-queue-tests--see-headline "* Snoozed (1)"))
  (crs-world-press "q")
  (set-buffer (window-buffer))
  (should (equal (crs-rows-target) "acme/shop#107"))
  (with-current-buffer (crs-world-buffer 'crs-review-mode)
    (crs-snooze 'wake))
  (crs-world-unsee "* Snoozed"))

(crs-world-deftest crs-queue-point-follows-no-row-into-snoozed (crs-queue-tests--demo)
  (crs-world-ask 'SnoozePR :Target (crs-rows-target))
  (crs-queue-tests--see-headline "* Snoozed (1)")
  (should (equal (crs-rows-target) "acme/shop#107")))

(crs-world-deftest crs-queue-leaves-no-point-inside-a-fold (crs-queue-tests--demo)
  (crs-search "refunds")
  (crs-world-see "Document how")
  (crs-world-press "z")
  (crs-world-press "q")
  (crs-world-window 'crs-list-mode)
  (crs-queue-tests--see-headline "* Snoozed (1)")
  (crs-world-goto "* Review Requested")
  (crs-world-press "TAB")
  (crs-world-goto "* Snoozed")
  (crs-world-press "TAB")
  (crs-world-goto "Document how")
  (crs-world-ask 'SnoozePR :Target (crs-rows-target) :On :json-false)
  (crs-world-unsee "* Snoozed")
  (should (equal (crs-world-line) "* Review Requested")))

;;;; Searching

(crs-world-deftest crs-queue-searches-beside-the-list (crs-queue-tests--demo)
  (crs-world-answering "voucher" (crs-world-press "/"))
  (crs-world-see "Pass the voucher")
  (should (equal (crs-queue-tests--headlines) '("* voucher (2)")))
  (should (equal (crs-rows-target) "acme/shop#106"))
  (crs-world-press "RET")
  (crs-world-filled)
  (crs-world-press "q")
  (crs-world-window 'crs-search-mode)
  (should (equal (crs-queue-tests--faces "Take voucher") '(crs-list-unread)))
  (crs-world-press "g")
  (crs-world-until "the news to be gone"
                   (lambda () (equal (crs-queue-tests--faces "Take voucher") '(crs-list-title))))
  (should-not (string-search "Retry card" (crs-world-text)))
  (with-current-buffer "*crs*"
    (should (member "* Waiting On Me (5)" (crs-queue-tests--headlines)))))

(crs-world-deftest crs-queue-says-that-a-search-found-nothing (crs-world-demo)
  (crs-search "zebra")
  (crs-world-see "No pull request matches"))

(crs-world-deftest crs-queue-never-passes-a-failed-search-off-as-an-empty-one nil
  (crs-search "zebra")
  (crs-world-see "token")
  (should-not (string-search "matches" (crs-world-text)))
  (should-not (string-search "searching…" (crs-buffer-header-line))))

;;; crs-queue-tests.el ends here

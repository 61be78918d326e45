;;; crs-browse-tests.el --- Tests of links to GitHub and from it  -*- lexical-binding: t -*-

;;; Commentary:

;; The browser is a function that keeps what it is given.

;;; Code:

(require 'browse-url)
(require 'crs-world)

(defconst crs-browse-tests--url "https://demo.invalid/acme/shop/pull/106")

(defun crs-browse-tests--opened ()
  "Press b, and return the URL that is opened."
  (let* ((opened nil)
         (browse-url-browser-function (lambda (url &rest _) (setq opened url))))
    (crs-world-press "b")
    (crs-world-until "the browser" (lambda () opened))))

(defun crs-browse-tests--link (page path lines)
  "Return the link to LINES of the file PATH on PAGE of the pull request."
  (format "%s/%s#diff-%s%s" crs-browse-tests--url page (secure-hash 'sha256 path) lines))

(defun crs-browse-tests--commit (index)
  "Return the hash of the commit at INDEX."
  (plist-get (aref (plist-get crs-load-outline :commits) index) :sha))

(crs-world-deftest crs-browse-opens-what-is-at-point (crs-world-demo-review 106)
  (crs-world-goto "Take voucher codes")
  (should (equal (crs-browse-tests--opened) crs-browse-tests--url))
  (crs-world-goto "goes to the even number")
  (should (string-suffix-p "1060200" (crs-browse-tests--opened)))
  (crs-world-goto "-SHIPPING_CENTS")
  (should (equal (crs-browse-tests--opened)
                 (crs-browse-tests--link "files" "shop/checkout.py" "L4")))
  (crs-world-select "+SHIPPING_CENTS" "+FREE")
  (crs-world-press "L")
  (should (equal (car kill-ring) (crs-browse-tests--link "files" "shop/pricing.py" "R4-R5"))))

(crs-world-deftest crs-browse-links-a-line-in-its-own-commit (crs-world-demo-review 106)
  (let ((page (concat "commits/" (crs-browse-tests--commit 0)))
        (second (crs-browse-tests--commit 1)))
    (crs-world-press ">")
    (crs-world-filled)
    (should (equal (crs-browse-tests--opened) (concat crs-browse-tests--url "/" page)))
    (crs-world-goto "+SHIPPING_CENTS")
    (should (equal (crs-browse-tests--opened) (crs-browse-tests--link page "shop/pricing.py" "R3")))
    (crs-history-show-versions (crs-browse-tests--commit 0) second)
    (crs-world-filled)
    (crs-world-goto "+PERCENT_OFF")
    (should (equal (crs-browse-tests--opened)
                   (format "https://demo.invalid/acme/shop/blob/%s/shop/vouchers.py#L3" second)))))

(defun crs-browse-tests--arrive (url text)
  "Open URL, and wait for point to be on a line with TEXT, in the only review."
  (crs-get-review url)
  (crs-world-until text (lambda ()
                          (set-buffer (window-buffer))
                          (and (not (crs-load-busy-p)) (string-search text (crs-world-line)))))
  (should-not (invisible-p (line-end-position 2)))
  (should (length= (crs-buffer-all) 1)))

(crs-world-deftest crs-url-opens-at-its-place (crs-world-demo)
  (crs-browse-tests--arrive (crs-browse-tests--link "files" "shop/pricing.py" "R4-R5")
                            "+SHIPPING_CENTS")
  (crs-world-press "<backtab>")
  (crs-browse-tests--arrive (crs-browse-tests--link "files" "shop/checkout.py" "L5") "-FREE")
  (let ((bot (plist-get (aref (plist-get crs-load-outline :conversation) 0) :html_url))
        (page (concat "commits/" (crs-browse-tests--commit 0))))
    (crs-browse-tests--arrive (crs-browse-tests--link page "shop/pricing.py" "R4") "+FREE")
    (should (crs-load-scope))
    (crs-browse-tests--arrive (string-replace "/acme/" "/ACME/" bot) "coverage[bot]")
    (should-not (crs-load-scope))))

(crs-world-deftest crs-url-says-that-a-comment-is-gone (crs-world-demo-review 106)
  (crs-get-review (concat crs-browse-tests--url "#issuecomment-1"))
  (crs-world-hear "does not have that comment"))

(ert-deftest crs-url-is-read ()
  (let ((file (make-string 64 ?a)))
    (pcase-dolist (`(,rest . ,place)
                   `(("/checks?x=1")
                     ("#discussion_r12" :comment "discussion_r12")
                     ("/files?w=1#r12" :comment "discussion_r12")
                     ("#pullrequestreview-7" :comment "pullrequestreview-7")
                     ("/commits/ABCDEF1" :commit "abcdef1")
                     (,(concat "/changes#diff-" file "L3-R9") :file ,file :side "LEFT" :line 3)
                     (,(concat "/files/abcdef1..1234567#diff-" file "R9") :file ,file)))
      (should (equal (crs-url-parse (concat crs-browse-tests--url rest))
                     `(:url ,crs-browse-tests--url ,@place)))))
  (should-not (crs-url-parse "acme/shop#12")))

(crs-world-deftest crs-ediff-starts-at-the-hunk (progn (crs-world-branch) (crs-world-review))
  (crs-world-goto " cart_28")
  (crs-world-press "=")
  (set-buffer (crs-world-until "Ediff" (lambda () (get-buffer "*Ediff Control Panel*"))))
  (should (eql (symbol-value 'ediff-current-difference) 1))
  (crs-world-answering t (crs-world-press "q")))

;;; crs-browse-tests.el ends here

;;; crs-web-tests.el --- Tests of the way to the web client  -*- lexical-binding: t -*-

;;; Commentary:

;; The browser is a function that keeps what it is given.

;;; Code:

(require 'browse-url)
(require 'url)
(require 'crs-world)

(defun crs-web-tests--copied ()
  "Copy the address of what is at point, and return it."
  (setq kill-ring nil)
  (crs-open-web t)
  (crs-world-until "the address" (lambda () (car kill-ring))))

(defun crs-web-tests--page ()
  "Return the copied address from after its secret, decoded, without a diff's id."
  (let ((address (url-unhex-string (crs-web-tests--copied))))
    (replace-regexp-in-string "\\`http://[^/]+/[0-9a-f]+/\\|&diff=.*" "" address)))

(defun crs-web-tests--fetch (address)
  "Return the reply to a request for ADDRESS."
  (let* ((url-proxy-services '(("no_proxy" . ".")))
         (reply (url-retrieve-synchronously address t t 30)))
    (unwind-protect (with-current-buffer reply (buffer-string))
      (kill-buffer reply))))

(crs-world-deftest crs-web-gives-the-browser-a-private-file (crs-world-demo)
  (let* ((opened nil)
         (browse-url-browser-function (lambda (url &rest _) (setq opened url)))
         (address (crs-web-tests--copied))
         (secret (nth 3 (split-string address "/"))))
    (crs-open-web)
    (crs-world-until "the browser" (lambda () opened))
    (should (string-prefix-p "file://" opened))
    (should-not (string-search secret opened))
    (should-not (string-search secret (with-current-buffer (messages-buffer) (buffer-string))))
    (let ((file (url-unhex-string (string-remove-prefix "file://" opened))))
      (should (= (file-modes file) #o600))
      (with-temp-buffer
        (insert-file-contents file)
        (should (search-forward secret nil t))))
    (should (string-search "<h1>Queue</h1>" (crs-web-tests--fetch address)))))

(crs-world-deftest crs-web-names-the-view-and-the-line (crs-world-demo-review 106)
  (let ((pull "target=acme/shop#106")
        (first (plist-get (aref (plist-get crs-load-outline :commits) 0) :sha)))
    (crs-world-goto "Take voucher codes")
    (should (equal (crs-web-tests--page) (concat "pull?" pull)))
    (crs-world-goto "-SHIPPING_CENTS")
    (should (equal (crs-web-tests--page)
                   (concat "diff?" pull "#file=shop/checkout.py&line=4&side=LEFT")))
    (crs-world-goto "goes to the even number")
    (should (equal (crs-web-tests--page) (concat "diff?" pull "#file=shop/vouchers.py&line=8")))
    (crs-world-press ">")
    (crs-world-filled)
    (crs-world-goto "+SHIPPING_CENTS")
    (should (equal (crs-web-tests--page)
                   (concat "diff?" pull "&commit=" first "#file=shop/pricing.py&line=3")))
    ;; The page goes to the line only if it shows the diff that the line was counted in.
    (should (string-search (plist-get crs-load-outline :diff_id)
                           (crs-web-tests--fetch (crs-web-tests--copied))))))

(crs-world-deftest crs-web-names-the-changes-since-a-review (crs-world-demo-review 102)
  (crs-world-press "F")
  (crs-world-filled)
  (should (string-prefix-p "diff?target=acme/shop#102&since=1" (crs-web-tests--page)))
  (crs-world-press "w")
  (crs-world-filled)
  (should (string-search "&since=1&whitespace=1" (crs-web-tests--page))))

(crs-world-deftest crs-web-names-the-report (crs-world-demo-review 101)
  (crs-get-ai-output nil "feature-flags")
  (set-buffer (crs-world-buffer 'crs-report-mode))
  (should (string-match-p "\\`report\\?.*&feature=feature-flags\\'" (crs-web-tests--page))))

(crs-world-deftest crs-web-lets-a-page-show-this-local-range (crs-world-branch)
  (crs-world-review)
  (should (string-prefix-p "HTTP/1.1 200" (crs-web-tests--fetch (crs-web-tests--copied)))))

(provide 'crs-web-tests)
;;; crs-web-tests.el ends here

;;; crs-checks-tests.el --- Tests of checks and their logs  -*- lexical-binding: t -*-

;;; Commentary:

;; In the demo, #106 has a failing job with a log and an annotation, and a
;; passing check that is no job.

;;; Code:

(require 'crs-world)

(require 'crs-checks)

(defun crs-checks-tests--list ()
  "List the checks of #106."
  (crs-world-demo-review 106)
  (crs-world-press "K")
  (crs-world-see "unit-tests"))

(defun crs-checks-tests--log ()
  "Open the log of the check that fails on #106."
  (crs-checks-tests--list)
  (crs-world-press "RET")
  (crs-world-see "Traceback"))

(defun crs-checks-tests--browsed ()
  "Press b, and return the address that the browser gets."
  (let* ((browsed nil)
         (browse-url-browser-function (lambda (url &rest _) (setq browsed url))))
    (crs-world-press "b")
    browsed))

(crs-world-deftest crs-checks-are-listed-with-the-failure-first-and-open (crs-checks-tests--list)
  (should (equal (crs-world-line) "▾ ✗ unit-tests · failing · required · CI"))
  (crs-world-see "1 failing, 1 passing")
  (should-not (crs-world-hidden-p "1 of 3 tests failed."))
  (should (crs-world-hidden-p "The preview is ready."))
  (crs-world-goto "AssertionError")
  (crs-world-press "RET")
  (crs-world-window 'crs-review-mode)
  (should (equal (crs-diff-location) '("tests/test_vouchers.py" "RIGHT" 11))))

(crs-world-deftest crs-checks-log-opens-at-the-error-and-leads-to-the-code (crs-checks-tests--log)
  (should (string-suffix-p "... FAIL" (crs-world-line)))
  (jit-lock-fontify-now)
  (should (eq (get-text-property (1+ (crs-world-see "##[group]")) 'face) 'crs-detail))
  (should (eq (get-text-property (1+ (crs-world-see "##[error]")) 'face) 'crs-check-log-error))
  (crs-world-press "M-g n")
  (crs-world-window 'crs-review-mode)
  (should (equal (crs-diff-location) '("tests/test_vouchers.py" "RIGHT" 11)))
  (should (string-search "No later line" (cadr (should-error (crs-world-press "M-g n"))))))

(crs-world-deftest crs-checks-lead-to-the-diff-of-a-review-that-is-not-open (crs-checks-tests--log)
  (kill-buffer (crs-world-buffer #'crs-review-mode))
  (crs-world-press "M-g n")
  (crs-world-window 'crs-review-mode)
  (crs-world-until "the line"
                   (lambda () (equal (crs-diff-location) '("tests/test_vouchers.py" "RIGHT" 11)))))

(crs-world-deftest crs-checks-log-leads-to-the-real-file-if-the-diff-lacks-the-line
    (crs-checks-tests--log)
  (crs-checks-tests--redraw-log "README.md:2: error: too short\n" "README.md" 2)
  (crs-world-answering nil
    (crs-world-press "M-g n")
    (crs-world-until "the file" (lambda () (buffer-file-name (window-buffer)))))
  (set-buffer (window-buffer))
  (should (equal (list (buffer-name) (line-number-at-pos)) '("README.md" 2))))

(defun crs-checks-tests--redraw-log (text path line)
  "Show a log of TEXT, whose first row is the error and names LINE of PATH."
  (crs-check-log--draw (list :text text :error_row 1 :notes ["Only its end is shown."]
                             :places (vector (list :row 1 :path path :line line)))))

(crs-world-deftest crs-checks-log-of-megabytes-gets-faces-only-where-it-is-read
    (crs-checks-tests--log)
  (crs-checks-tests--redraw-log (mapconcat #'identity (make-list 200000 "##[group]Run a step") "\n")
                                "README.md" 1)
  (crs-world-see-header "1 note")
  (should (= (line-number-at-pos) (1+ (line-number-at-pos (crs-buffer-body-start)))))
  (should-not (get-text-property (1- (point-max)) 'face)))

(crs-world-deftest crs-checks-without-a-log-say-why-and-have-a-page (crs-checks-tests--list)
  (crs-world-goto "deploy/preview")
  (let ((url (plist-get (crs-check-at-point) :url)))
    (crs-world-press "RET")
    (crs-world-see-header "b opens its page")
    (crs-world-see url)
    (should (equal (crs-checks-tests--browsed) url))))

(crs-world-deftest crs-checks-run-again-only-if-confirmed (crs-checks-tests--list)
  (should (string-search (crs-text-commit crs-check-head)
                         (car (crs-world-answering nil (crs-world-press "R")))))
  (should (crs-check-failing-p (aref (plist-get (crs-world-ask 'GetChecks :Target crs-buffer-target)
                                                :checks)
                                     0)))
  (crs-world-answering t (crs-world-press "R"))
  (crs-world-see "pending"))

(crs-world-deftest crs-checks-log-asks-the-model-why (crs-checks-tests--log)
  (crs-world-press "i")
  (should (equal (crs-world-text) "Why did this fail?"))
  (crs-world-press "C-c C-c")
  (crs-world-window 'crs-chat-mode)
  (crs-world-see "About the check unit-tests")
  (crs-world-see "AssertionError"))

(crs-world-deftest crs-checks-annotate-only-the-head-that-they-ran-on (crs-world-demo-review 106)
  (crs-world-goto "Check: unit-tests")
  (should (equal (crs-diff-location (1- (line-beginning-position)))
                 '("tests/test_vouchers.py" "RIGHT" 11)))
  (should (equal (plist-get (crs-ask--subject-params (crs-ask--at-point)) :Check) "1061"))
  (should (equal (crs-checks-tests--browsed) (plist-get (crs-check-at-point) :url)))
  (crs-world-press "A")
  (crs-world-unsee "AssertionError")
  (crs-world-press "A")
  (crs-world-see "AssertionError")
  (crs-check-notes-set-listing (crs-json-with crs-check-notes--listing :head_sha "another"))
  (crs-world-unsee "AssertionError"))

(crs-world-deftest crs-checks-are-not-fetched-for-a-review-that-passes (crs-world-demo-review 108)
  (should-not crs-check-notes--fetched-for))

;;; crs-checks-tests.el ends here

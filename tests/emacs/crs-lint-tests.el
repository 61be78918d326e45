;;; crs-lint-tests.el --- Tests of the check on `require'  -*- lexical-binding: t -*-

;;; Commentary:

;; These need no daemon.

;;; Code:

(require 'crs-lint-requires)
(require 'crs-world)

(defun crs-lint-tests--complaints (&rest forms)
  "Return the complaints about a file that has FORMS, without its name."
  (let ((file (make-temp-file "crs-lint" nil ".el" (mapconcat #'prin1-to-string forms "\n"))))
    (unwind-protect
        (mapcar (lambda (complaint) (string-remove-prefix (concat file ": ") complaint))
                (crs-lint-requires file))
      (delete-file file))))

(ert-deftest crs-lint-wants-a-direct-require ()
  (pcase-dolist (`(,use ,complaint)
                 '(((crs-json-list nil :a) "crs-json-list needs (require 'crs-json)")
                   ((list crs-diff-since) "crs-diff-since needs (require 'crs-diff)")
                   ('(("g" . crs-outbox)) "crs-outbox needs (require 'crs-outbox)")
                   (#'crs-report-mode "crs-report-mode needs (require 'crs-report)")
                   ((list 'crs-bad) "crs-bad needs (require 'crs-faces)")
                   ((cl-incf count) "cl-incf needs (require 'cl-lib)")))
    (should (equal (crs-lint-tests--complaints '(require 'crs-review) use) (list complaint)))))

(ert-deftest crs-lint-accepts-what-is-required-declared-or-only-named ()
  (should-not (crs-lint-tests--complaints
               '(require 'crs-json) '(declare-function crs-learned "crs") '(defvar crs-diff-since)
               '(crs-json-list (crs-learned) crs-diff-since)
               '(derived-mode-p 'crs-report-mode))))

(ert-deftest crs-lint-refuses-the-ways-around-a-require ()
  (should (equal (crs-lint-tests--complaints '(require 'crs-gc) '(crs-gc--restore))
                 '("crs-gc--restore is private to crs-gc")))
  (should (equal (crs-lint-tests--complaints '(declare-function crs-learned "crs-list"))
                 '("crs-learned is declared to be in crs-list, and is not")))
  (should (member "crs-learned is autoloaded by hand: require its file, or declare it"
                  (crs-lint-tests--complaints '(autoload 'crs-learned "crs")))))

;;; crs-lint-tests.el ends here

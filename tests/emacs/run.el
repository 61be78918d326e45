;;; run.el --- Run the tests of the Emacs package  -*- lexical-binding: t -*-

;;; Commentary:

;; From the root of the project, with CRS_BIN naming the crs program:
;;
;;   "emacs -Q --batch -L elisp -L tests/emacs -l tests/emacs/run.el"
;;
;; CRS_TESTS, if set, is a regexp that selects tests by name.

;;; Code:

(require 'ert)

(setq load-prefer-newer t
      ert-batch-backtrace-right-margin 120)

(dolist (file (directory-files (file-name-directory (or load-file-name "./"))
                               t "-tests\\.el\\'"))
  ;; One may have been required by another already.
  (unless (featurep (intern (file-name-base file)))
    (load file nil t)))

(ert-run-tests-batch-and-exit (or (getenv "CRS_TESTS") t))

;;; run.el ends here

;;; crs-merge-tests.el --- Tests of merging  -*- lexical-binding: t -*-

;;; Commentary:

;; The demo has no merge queue and blocks nothing, so those previews are given.

;;; Code:

(require 'crs-world)

(require 'crs-merge)

(defun crs-merge-tests--press (agree)
  "Press M and AGREE or not.  Return the question and the preview beside it."
  (let (shown)
    (crs-world-answering ""
      (cl-letf (((symbol-function 'yes-or-no-p)
                 (lambda (question)
                   (should-not use-dialog-box)
                   (with-current-buffer (window-buffer (get-buffer-window "*crs merge*"))
                     (setq shown (list question (crs-world-text))))
                   agree)))
        (crs-world-press "M")
        (crs-world-until "the question" (lambda () shown))))
    shown))

(crs-world-deftest crs-merge-warns-first-and-takes-no-for-an-answer (crs-world-demo-review 106)
  (pcase-let ((`(,_question ,preview) (crs-merge-tests--press nil)))
    (should (string-search "unit-tests" preview))
    (should (string-search "1 open thread" preview)))
  (should-not (get-buffer "*crs merge*"))
  (should (equal (plist-get (plist-get (crs-world-ask 'SyncPR :Target crs-buffer-target) :metadata)
                            :state)
                 "open")))

(crs-world-deftest crs-merge-merges-the-head-that-it-names (crs-world-demo-review 101)
  (should (string-search (crs-text-commit (crs-load-metadata :head_sha))
                         (car (crs-merge-tests--press t))))
  (crs-world-hear "Merged acme/shop#101")
  (crs-world-see "merged"))

(defun crs-merge-tests--confirm (preview answer)
  "Give ANSWER to all questions on PREVIEW.  Return those and what is sent."
  (let ((crs-buffer-target "a/b#3")
        sent)
    (cl-letf (((symbol-function 'crs-merge--send) (lambda (params) (setq sent params))))
      (list (crs-world-answering answer
              (crs-merge--confirm '(:head_sha "1234567890" :base_ref "main") preview))
            (mapcar (lambda (key) (crs-json-get sent key)) '(:Method :Later :WithStack))))))

(ert-deftest crs-merge-allows-only-what-its-question-names ()
  (pcase-dolist (`(,preview ,answer ,questions ,sent)
                 '(((:merge "merged" :methods ["SQUASH"]) ""
                    ("Squash a/b#3 at 1234567 into main now? ") ("SQUASH" nil nil))
                   ((:merge "queued" :methods []) ""
                    ("Put a/b#3 at 1234567 in the merge queue of main? ") (nil t nil))
                   ((:merge "merged" :methods ["MERGE"] :layers_below [1 2]) ""
                    ("Merge a/b#3 at 1234567, with #1, #2, into the stack's base now? ")
                    ("MERGE" nil t))
                   ((:merge "auto" :methods ["REBASE"]) "auto"
                    ("When (auto-merge, now) (default auto-merge): "
                     "Turn auto-merge on, to rebase a/b#3 at 1234567 into main? ")
                    ("REBASE" t nil))
                   ((:merge "auto" :methods ["REBASE"]) "now"
                    ("When (auto-merge, now) (default auto-merge): "
                     "Rebase a/b#3 at 1234567 into main now? ")
                    ("REBASE" nil nil))))
    (should (equal (crs-merge-tests--confirm preview answer) (list questions sent)))))

;;; crs-merge-tests.el ends here

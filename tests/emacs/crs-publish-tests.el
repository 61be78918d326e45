;;; crs-publish-tests.el --- Tests of publishing a deep review  -*- lexical-binding: t -*-

;;; Commentary:

;; They use the demo, which takes every write and sends nothing anywhere.

;;; Code:

(require 'crs-world)

(defun crs-publish-tests--setup ()
  "Run the deep review of the demo's flawed pull request, and preview it."
  (crs-world-demo-review 105)
  (crs-get-ai-output nil "deep-review")
  (crs-world-window 'crs-report-mode)
  (crs-world-see-header "publish")
  (crs-world-press "C-c C-c")
  (crs-world-see-header "Not sent yet"))

(defun crs-publish-tests--reviews ()
  "Return the reviews that this buffer's pull request has."
  (plist-get (crs-world-ask 'SyncPR :Target crs-buffer-target) :reviews))

(defun crs-publish-tests--first-finding ()
  "Return the fingerprint of the first finding that would be published."
  (aref (plist-get (aref (plist-get crs-publish--shown :comments) 0) :findings) 0))

(crs-world-deftest crs-publish-sends-what-it-shows-once-confirmed (crs-publish-tests--setup)
  (let ((before (length (crs-publish-tests--reviews)))
        (body (plist-get crs-publish--shown :body)))
    (seq-doseq (comment (plist-get crs-publish--shown :comments))
      (crs-world-see (crs-draft-where comment)))
    (crs-world-press "s")
    (crs-world-see (string-replace "\n" "\n " (string-trim body)))
    (should-error (crs-world-answering nil (crs-world-press "C-c C-c")) :type 'user-error)
    (should (length= (crs-publish-tests--reviews) before))
    (crs-world-answering t (crs-world-press "C-c C-c"))
    (crs-world-window 'crs-report-mode)
    (crs-world-hear "The demo has the deep review")
    (should (length= (crs-publish-tests--reviews) (1+ before)))
    (crs-world-see "Completed: published or closed"))
  (crs-world-press "C-c C-c")
  (crs-world-see "The demo has all of this already")
  (should-error (crs-world-press "C-c C-c") :type 'user-error))

(defun crs-publish-tests--annotated-findings ()
  "Return the fingerprints of the findings that are annotations in this diff."
  (delq nil (mapcar (lambda (section)
                      (plist-get (crs-note-data (crs-section-data section)) :finding))
                    (crs-section-all 'annotation))))

(crs-world-deftest crs-publish-replaces-an-annotation-with-its-thread (crs-publish-tests--setup)
  (let* ((review (crs-world-buffer #'crs-review-mode))
         (sent (seq-mapcat (lambda (comment) (plist-get comment :findings))
                           (plist-get crs-publish--shown :comments)))
         (annotated (with-current-buffer review (crs-publish-tests--annotated-findings)))
         (unsent (seq-difference annotated sent)))
    (should (member (car sent) annotated))
    (should unsent)
    (crs-world-answering t (crs-world-press "C-c C-c"))
    (set-buffer review)
    (crs-world-see (concat "id:" (car sent)))
    (crs-world-until "only the annotations of what was not sent"
                     (lambda ()
                       (seq-set-equal-p (crs-publish-tests--annotated-findings) unsent)))))

(ert-deftest crs-publish-keeps-an-annotation-that-no-thread-replaces ()
  (pcase-dolist (`(,published ,line ,body ,shown)
                 '((t 3 "Text\n\n<sub>crs · id:ab · id:cd</sub>\n" nil)
                   (t 3 "Like id:cd.\n\n<sub>crs · id:ab</sub>" t)
                   (t nil "Outdated.\n\n<sub>crs · id:cd</sub>" t)
                   (:json-false 3 "A stranger's.\n\n<sub>crs · id:cd</sub>" t)))
    (with-temp-buffer
      (crs-ai--store-output `(:feature "deep-review"
                               :report (:findings [(:fingerprint "cd" :published ,published)])))
      (crs-thread-reset)
      (puthash "thread" `(:line ,line :comments [(:body ,body)]) crs-thread--all)
      (should (equal (crs-annotation--without-threads [(:finding "cd")])
                     (and shown '((:finding "cd"))))))))

(crs-world-deftest crs-publish-options-ask-for-a-new-preview (crs-publish-tests--setup)
  (let ((hash (plist-get crs-publish--shown :preview)))
    (crs-world-press "u")
    (should-error (crs-world-press "C-c C-c") :type 'user-error)
    (crs-world-see "[x] u")
    (crs-world-see-header "Not sent yet")
    (should-not (equal (plist-get crs-publish--shown :preview) hash)))
  (crs-world-press "a")
  (crs-world-see "[x] a")
  (crs-world-see-header "Not sent yet")
  (crs-world-see "the verdict is not Ship"))

(crs-world-deftest crs-publish-minor-notes-follow-the-config-until-toggled
    (crs-publish-tests--setup)
  (crs-world-see "[ ] m minor notes")
  (should-not (plist-member (crs-publish--params) :MinorNotes))
  (crs-world-press "m")
  (crs-world-see "[x] m")
  (crs-world-see "Minor notes (")
  (should-not (string-search "<details>" (crs-world-text)))
  (crs-world-press "m")
  (crs-world-unsee "Minor notes (")
  (write-region "\n[Review]\nMinorNotes = true\n" nil (getenv "CRS_CONFIG") t 'quiet)
  (crs-world-until "the config's default"
                   (lambda ()
                     (eq t (plist-get (crs-world-ask 'PublishReview :Target crs-buffer-target
                                                     :DryRun t)
                                      :minor_notes))))
  (crs-world-press "q")
  (crs-world-window 'crs-report-mode)
  (crs-world-press "C-c C-c")
  (crs-world-see "[x] m"))

(crs-world-deftest crs-publish-asks-again-when-it-has-changed (crs-publish-tests--setup)
  (let ((before (length (crs-publish-tests--reviews)))
        (fingerprint (crs-publish-tests--first-finding))
        (asked 0))
    (cl-letf (((symbol-function 'yes-or-no-p)
               (lambda (_question)
                 (and (= (cl-incf asked) 1)
                      (crs-world-ask 'UpdateFinding :Target crs-buffer-target
                                     :Action "dismiss" :Fingerprint fingerprint)))))
      (crs-world-press "C-c C-c")
      (crs-world-until "a second question" (lambda () (= asked 2))))
    (should-not (string-search fingerprint (crs-world-text)))
    (should (length= (crs-publish-tests--reviews) before))))

(crs-world-deftest crs-publish-leads-to-a-comment-s-line (crs-publish-tests--setup)
  (let ((comment (aref (plist-get crs-publish--shown :comments) 0)))
    (crs-world-goto (concat "▾ " (crs-draft-where comment)))
    (crs-world-press "RET")
    (should (equal (crs-diff-location)
                   (mapcar (lambda (key) (plist-get comment key)) '(:path :side :line))))))

;;; crs-publish-tests.el ends here

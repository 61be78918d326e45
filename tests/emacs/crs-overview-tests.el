;;; crs-overview-tests.el --- Tests of what is above the diff, and of the news  -*- lexical-binding: t -*-

;;; Commentary:

;; Nobody but the user writes in the demo.  So where a test needs new comments,
;; it names some of the demo's as the news in the daemon's reply.

;;; Code:

(require 'crs-world)

(defun crs-overview-tests--visit (text)
  "Press RET on TEXT, and wait until the review is whole."
  (crs-world-goto text)
  (crs-world-press "RET")
  (set-buffer (window-buffer))
  (crs-world-filled))

;;;; The overview

(crs-world-deftest crs-overview-leads-along-the-stack (crs-world-demo-review 106)
  (crs-world-see "Stack      #106 Take voucher codes off the amount due · this one\n")
  (crs-overview-tests--visit "#107 Pass the voucher")
  (should (string-suffix-p "#107" crs-buffer-target))
  (crs-world-see "to the payment · this one"))

(crs-world-deftest crs-overview-leads-to-the-checks (crs-world-demo-review 106)
  (crs-world-goto "  CI  ")
  (crs-world-press "RET")
  (crs-world-window 'crs-checks-mode)
  (crs-world-see "deploy/preview"))

(crs-world-deftest crs-overview-opens-a-commit-under-its-message (crs-world-demo-review 106)
  (crs-overview-tests--visit "Add voucher codes")
  (should (equal (save-excursion (goto-char (crs-buffer-body-start)) (crs-world-line))
                 "▾ Add voucher codes"))
  (crs-world-see "commit 2 of 3")
  (crs-world-see "so that a typo never fails an order.")
  (should-not (seq-some #'crs-section-get '((description) (discussion) (commits)))))

(crs-world-deftest crs-overview-shows-what-a-push-changed (crs-world-demo-review 106)
  (should (< (crs-world-see "↑ force-pushed") (crs-world-see "↑ pushed")
             (crs-world-see "coverage[bot]")))
  (let ((heads (mapcar (lambda (version) (crs-text-commit (plist-get version :sha)))
                       (plist-get (crs-world-ask 'ListVersions :Target crs-buffer-target)
                                  :versions))))
    (crs-overview-tests--visit "↑ force-pushed")
    (crs-world-see (format "the changes from version %s to %s" (nth 0 heads) (nth 1 heads)))
    (should (crs-world-hidden-p "Customers can enter"))))

(crs-world-deftest crs-overview-lists-a-draft-that-a-commit-lacks (crs-world-demo-review 106)
  (crs-world-goto "+    return round(")
  (crs-world-type "c" "Not in the first.")
  (crs-overview-tests--visit "Move pricing out")
  (crs-world-see-header "1 draft")
  (crs-world-goto "1 draft on code outside this view")
  (should (= (how-many "Not in the first") 1))
  (should-not (string-match-p "orphan\\|whole file" (crs-world-text)))
  (crs-world-press "C-c C-c")
  (crs-world-goto "Draft · shop/vouchers.py:8")
  (crs-world-press "RET")
  (crs-world-window 'crs-review-mode)
  (crs-world-until "the draft's line"
                   (lambda () (string-prefix-p "+    return round(" (crs-world-line)))))

(crs-world-deftest crs-overview-since-opens-an-answered-thread (crs-world-demo-review 102)
  (crs-world-press "F")
  (crs-world-filled)
  (crs-world-see "since your review")
  (should-not (crs-world-hidden-p "Right. It skips weekends"))
  (crs-world-goto "These are working days")
  (should (string-match-p "outdated.*\n @@ -0,0"
                          (buffer-substring (crs-section-start (crs-section-at (point))) (point))))
  (should (crs-world-hidden-p "Where does seven come from?")))

(defun crs-overview-tests--as-generated (arguments)
  "Return ARGUMENTS, which are a `file' block, as if that file were generated."
  (list (crs-json-with (crs-json-with (car arguments) :generated t) :folded t)))

(crs-world-deftest crs-overview-since-opens-a-generated-file-for-a-reply nil
  (advice-add 'crs-diff-insert-file :filter-args #'crs-overview-tests--as-generated)
  (unwind-protect
      (progn (crs-world-demo-review 102)
             (should (crs-world-hidden-p "Right. It skips weekends"))
             (crs-world-press "F")
             (crs-world-filled)
             (should-not (crs-world-hidden-p "Right. It skips weekends")))
    (advice-remove 'crs-diff-insert-file #'crs-overview-tests--as-generated)))

(crs-world-deftest crs-overview-reply-names-who-answered (crs-world-demo-review 102)
  (crs-world-goto "These are working days")
  (crs-world-press "c")
  (should (string-search "Reply to kim" (buffer-name))))

;;;; The news

(defun crs-overview-tests--next-new ()
  "Press N, and return the line that it leads to."
  (crs-world-press "N")
  (crs-world-filled)
  (should-not (invisible-p (line-end-position 0)))
  (crs-world-line))

(crs-world-deftest crs-news-offers-a-push (crs-world-branch)
  (crs-world-review)
  (should-error (crs-world-press "N") :type 'user-error)
  (kill-buffer)
  (set-buffer "*world*")
  (crs-world-commit "late.py" "late = 1\n")
  (crs-world-review)
  (should (equal (crs-news-hint) "1 new (N)"))
  (should (string-prefix-p (concat "  " (crs-text-commit (crs-load-metadata :head_sha)))
                           (crs-overview-tests--next-new)))
  (crs-overview-tests--visit "since you saw")
  (crs-world-see "+late = 1")
  (should-not (string-search "cart.py" (crs-world-text))))

(defun crs-overview-tests--reopen-with-news (texts)
  "Draw this review anew, as if the comments that have TEXTS were new."
  (let* ((places (mapcar #'crs-world-goto texts))
         (notes (delq nil (mapcar #'crs-note-at places)))
         (news (list :posts (vconcat (mapcar (lambda (place)
                                               (plist-get (crs-thread-comment-at place) :id))
                                             places))
                     :threads (vconcat (mapcar (lambda (note) (cadr (crs-note-key note))) notes))))
         (target crs-buffer-target)
         (add-news (lambda (arguments) (list (crs-json-with (car arguments) :news news)))))
    (kill-buffer)
    (advice-add 'crs-load--set-outline :filter-args add-news)
    (unwind-protect (crs-world-review target)
      (advice-remove 'crs-load--set-outline add-news))))

(crs-world-deftest crs-news-steps-through-comments-and-opens-them (crs-world-demo-review 102)
  (should (crs-world-hidden-p "Where does seven"))
  (crs-overview-tests--reopen-with-news '("Nice and small" "Right. It skips" "Where does seven"))
  (should-not (crs-world-hidden-p "Where does seven"))
  (should (equal (crs-news-hint) "3 new (N)"))
  (crs-world-press "<backtab>")
  (crs-world-press "H")
  (goto-char (point-min))
  (let ((first (crs-overview-tests--next-new)))
    (should (crs-section-enclosing 'discussion))
    (should (string-prefix-p " kim · " (crs-overview-tests--next-new)))
    (should (string-search "resolved by kim" (crs-overview-tests--next-new)))
    (should (equal (crs-overview-tests--next-new) first))))

;;;; Before it is sent

(defun crs-overview-tests--preview ()
  "Open the preview of a review with a summary, which is still being checked."
  (crs-world-type "f" "Fine.")
  (crs-world-press "C-c C-c"))

(crs-world-deftest crs-preview-warns-of-an-approval-alone (crs-world-demo-review 106)
  (crs-overview-tests--preview)
  (crs-world-see-header "Not sent yet")
  (crs-world-press "c")
  (should-not (string-search "unit-tests" (crs-world-text)))
  (crs-world-goto "Your review of")
  (crs-world-press "TAB")
  (crs-world-press "a")
  (should-not (crs-world-hidden-p "unit-tests"))
  (should-not (crs-world-answering nil (crs-world-press "C-c C-c")))
  (crs-world-hear "The demo has your review"))

(crs-world-deftest crs-preview-asks-about-a-warning-that-came-late (crs-world-demo-review 106)
  (crs-overview-tests--preview)
  (crs-world-press "a")
  (crs-world-see-header "Not sent yet")
  (should (string-search "unit-tests"
                         (car (crs-world-answering nil
                                (should-error (crs-world-press "C-c C-c") :type 'user-error))))))

(crs-world-deftest crs-outbox-gives-a-reply-back-for-its-thread (crs-world-demo-review 106)
  (let ((thread (plist-get (car (crs-thread-all)) :id)))
    (crs-outbox--keep-text (list :id "7" :target crs-buffer-target :kind "reply"
                                 :thread_id thread :body "Once more."))
    (crs-world-answering "" (crs-resume))
    (crs-world-answering t (crs-world-press "C-c C-c"))
    (crs-world-window 'crs-review-mode)
    (crs-world-until "the reply"
                     (lambda () (crs-thread-comment-at (crs-world-goto "Once more."))))
    (should (equal (plist-get (crs-thread-at-point) :id) thread))))

(crs-world-deftest crs-overview-shows-who-is-asked-again (crs-world-demo-review 102)
  (crs-world-see "bob (approved)")
  (crs-world-ask 'UpdatePR :Target crs-buffer-target :AddReviewers ["bob"])
  (crs-world-see "bob (approved, asked again)"))

(crs-world-deftest crs-news-tells-of-threads-that-two-versions-leave-out (crs-world-demo-review 102)
  (crs-overview-tests--reopen-with-news '("Nice and small" "Right. It skips"))
  (let ((news (plist-get crs-load-outline :news)))
    (crs-history-show-versions (plist-get (aref (plist-get crs-load-outline :commits) 0) :sha))
    (crs-world-filled)
    (setq crs-load-outline (crs-json-with crs-load-outline :news news))
    (crs-overview-update crs-load-outline))
  (crs-world-press "N")
  (crs-world-hear "New: 1 of 1 here, and 1 thread in the whole diff")
  (should (string-search "in this view" (cadr (should-error (crs-world-press "u"))))))

;;; crs-overview-tests.el ends here

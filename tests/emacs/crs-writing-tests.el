;;; crs-writing-tests.el --- Tests of replies, names and edits  -*- lexical-binding: t -*-

;;; Commentary:

;; In the demo, #106 has a thread by bob, and #108 is the user's own.

;;; Code:

(require 'crs-world)

(require 'crs-update)

;;;; Replies

(defun crs-writing-tests--reply (text)
  "Type TEXT as a reply to the thread of #106."
  (crs-world-demo-review 106)
  (crs-world-goto "goes to the even number")
  (crs-world-press "c")
  (insert text))

(defun crs-writing-tests--thread ()
  "Return whether the thread of #106 is resolved, and the text of its last comment."
  (let ((thread (aref (plist-get (crs-world-ask 'GetPROutline :Target "acme/shop#106") :threads)
                      0)))
    (list (crs-json-get thread :resolved)
          (plist-get (car (last (crs-json-list thread :comments))) :body))))

(crs-world-deftest crs-writing-sends-a-reply-and-no-draft (crs-writing-tests--reply "Agreed.")
  (should (string-search "C-c C-s sends" header-line-format))
  (crs-world-ask 'AddComment :Target "acme/shop#106" :Filename "shop/vouchers.py" :Body "Later.")
  (crs-world-press "C-c C-s")
  (crs-world-hear "has the reply")
  (crs-world-window 'crs-review-mode)
  (should (equal (crs-writing-tests--thread) '(nil "Agreed.")))
  (should (equal (mapcar #'cadr (crs-world-drafts)) '("Later.")))
  (should-not (crs-unsent-all)))

(crs-world-deftest crs-writing-sends-and-resolves-a-resumed-reply (crs-writing-tests--reply "Done.")
  (kill-buffer)
  (crs-world-answering "" (crs-resume))
  (crs-world-press "C-c C-r")
  (crs-world-hear "has the reply")
  (should (equal (crs-writing-tests--thread) '(t "Done."))))

(crs-world-deftest crs-writing-keeps-a-reply-that-is-refused (crs-world-demo-review 106)
  (crs-compose :target crs-buffer-target :key '(reply "gone") :title "Reply" :method 'AddComment)
  (insert "Precious.")
  (crs-world-press "C-c C-s")
  (crs-world-window 'crs-compose-mode)
  (should (equal (crs-world-text) "Precious."))
  (should (string-search "no thread" (overlay-get crs-preface--overlay 'before-string))))

(crs-world-deftest crs-writing-sends-only-a-reply-at-once (crs-world-demo-review 106)
  (crs-world-press "f")
  (should-not (string-search "C-c C-s" header-line-format))
  (should-not (eq (key-binding (kbd "C-c C-s")) 'crs-compose-send-reply)))

;;;; Names

(defun crs-writing-tests--completed (text)
  "Make TEXT all of this buffer, complete it, and return the result."
  (erase-buffer)
  (insert text)
  (crs-world-press "TAB")
  (crs-world-text))

(crs-world-deftest crs-writing-completes-people-and-issues (crs-writing-tests--reply "")
  (let ((crs-names--searches nil)
        (crs-names--longest-wait 30))
    (execute-kbd-macro "@")
    (should crs-names--searches)
    (should (equal (crs-writing-tests--completed "Ask @Bo") "Ask @bob"))
    (should (equal (crs-writing-tests--completed "As in #payment") "As in #107"))
    (should (equal (crs-names--annotate (car (all-completions "107" (nth 2 (crs-names-at-point)))))
                   " Pass the voucher code on to the payment"))
    (insert " me@bo")
    (should-not (crs-names-at-point))))

(crs-world-deftest crs-writing-completion-gives-way-to-typing (crs-writing-tests--reply "@bo")
  (let ((crs-names--searches nil)
        (unread-command-events (list ?b)))
    (should-not (all-completions "bo" (nth 2 (crs-names-at-point))))
    (should-not (crs-names--search-answered (car crs-names--searches)))))

;;;; Edits

(defun crs-writing-tests--edit (keys field expected)
  "Press E and KEYS, and wait until FIELD of the metadata is EXPECTED."
  (let ((crs-names--searches nil))
    (execute-kbd-macro (kbd (concat "E " keys))))
  (crs-world-until keys (lambda () (equal (crs-load-metadata field) expected))))

(crs-world-deftest crs-writing-changes-people-labels-state-and-title (crs-world-demo-review 108)
  (crs-writing-tests--edit "r bob RET" :requested_reviewers ["ann" "bob"])
  (crs-writing-tests--edit "R ann RET" :requested_reviewers ["bob"])
  (crs-writing-tests--edit "l paym TAB RET" :labels ["payments"])
  (crs-writing-tests--edit "L RET" :labels [])
  (crs-writing-tests--edit "a ann,bob RET" :assignees ["ann" "bob"])
  (crs-writing-tests--edit "A bob RET" :assignees ["ann"])
  (crs-writing-tests--edit "t ! RET" :title "Write down what shipping costs!")
  (crs-world-answering t (crs-writing-tests--edit "d" :draft t)))

(defun crs-writing-tests--describe ()
  "Begin to edit the description."
  (execute-kbd-macro (kbd "E e"))
  (crs-world-window 'crs-compose-mode))

(crs-world-deftest crs-writing-description-replaces-only-what-was-shown (crs-world-demo-review 108)
  (crs-writing-tests--describe)
  (insert " Mine.")
  (crs-buffer-close)
  (crs-world-window 'crs-review-mode)
  (crs-world-ask 'UpdatePR :Target crs-buffer-target :Body "Theirs.\r\n")
  (crs-world-see "Theirs.")
  (crs-writing-tests--describe)
  (crs-world-answering t (crs-world-press "C-c C-c"))
  (crs-world-until "the change" (lambda () (get-buffer-window "*crs: changed elsewhere*")))
  (with-current-buffer "*crs: changed elsewhere*"
    (should (string-prefix-p "@@ -1 +1 @@\n-Support keeps asking.\n+Theirs.\n" (crs-world-text))))
  (crs-world-window 'crs-compose-mode)
  (should (equal (crs-world-text) "Support keeps asking. Mine."))
  (crs-world-answering t (crs-world-press "C-c C-c"))
  (crs-world-window 'crs-review-mode)
  (crs-world-until "my text"
                   (lambda () (equal (crs-load-metadata :body) "Support keeps asking. Mine.")))
  (should (equal (plist-get (crs-world-ask 'GetOutbox) :items) [])))

(defun crs-writing-tests--edit-against (id)
  "Edit the comment ID, which is at point, while another client changes it too."
  (crs-world-press "e")
  (insert " Mine.")
  (crs-buffer-close)
  (crs-world-window 'crs-review-mode)
  (crs-world-ask 'EditComment :Target crs-buffer-target :ID id :Body "Theirs.")
  (crs-world-press "g")
  (crs-world-see "Theirs.")
  (crs-world-goto "Theirs.")
  (crs-world-press "e")
  (crs-world-answering t (crs-world-press "C-c C-c"))
  (crs-world-until "the change" (lambda () (get-buffer-window "*crs: changed elsewhere*")))
  (with-current-buffer "*crs: changed elsewhere*"
    (should (string-search "-First.\n+Theirs.\n" (crs-world-text))))
  (crs-world-window 'crs-compose-mode)
  (should (equal (crs-world-text) "First. Mine."))
  (crs-world-answering t (crs-world-press "C-c C-c"))
  (crs-world-window 'crs-review-mode)
  (crs-world-see "First. Mine.")
  (should-not (get-buffer "*crs: changed elsewhere*")))

(defun crs-writing-tests--draft ()
  "Draft a comment, go to it, and return its id."
  (crs-world-goto "+PERCENT_OFF")
  (crs-world-type "c" "First.")
  (crs-world-goto "First.")
  (plist-get (car (crs-draft-all)) :id))

(crs-world-deftest crs-writing-draft-replaces-only-what-was-shown (crs-world-demo-review 106)
  (crs-writing-tests--edit-against (crs-writing-tests--draft)))

(crs-world-deftest crs-writing-summary-replaces-only-what-was-shown (crs-world-demo-review 106)
  (crs-world-press "f")
  (insert "Mine.")
  (crs-world-ask 'SetFeedback :Target "acme/shop#106" :Body "Theirs.")
  (crs-world-press "C-c C-c")
  (crs-world-until "the change" (lambda () (get-buffer-window "*crs: changed elsewhere*")))
  (with-current-buffer "*crs: changed elsewhere*"
    (should (string-search "+Theirs.\n" (crs-world-text))))
  (crs-world-window 'crs-compose-mode)
  (crs-world-press "C-c C-c")
  (crs-world-window 'crs-review-mode)
  (crs-world-see "Mine."))

(crs-world-deftest crs-writing-comment-replaces-only-what-was-shown (crs-world-demo-review 106)
  (crs-world-ask 'PostComment :Target crs-buffer-target :Body "First.")
  (crs-world-see "First.")
  ;; It is first shown as an item of the outbox.
  (crs-world-until "the comment" (lambda ()
                                   (goto-char (point-min))
                                   (and (search-forward "First." nil t)
                                        (crs-thread-comment-at (point)))))
  (crs-writing-tests--edit-against (plist-get (crs-thread-comment-at (point)) :id)))

(crs-world-deftest crs-writing-deletes-only-what-was-shown (crs-world-demo-review 106)
  (let ((id (crs-writing-tests--draft)))
    ;; This runs after the key has read the draft, and before it asks the daemon to delete it.
    (cl-letf (((symbol-function 'kill-new)
               (lambda (&rest _)
                 (crs-world-ask 'EditComment :Target crs-buffer-target :ID id :Body "Theirs."))))
      (crs-world-press "d")))
  (crs-world-hear "edited elsewhere")
  (should (equal (mapcar #'cadr (crs-world-drafts)) '("Theirs."))))

(crs-world-deftest crs-writing-title-replaces-only-what-was-shown (crs-world-demo-review 108)
  (cl-letf (((symbol-function 'read-string)
             (lambda (&rest _)
               (crs-world-ask 'UpdatePR :Target crs-buffer-target :Title "Theirs")
               "Mine")))
    (crs-update-title))
  (crs-world-hear "since you read it")
  (crs-world-see "Theirs"))

;;; crs-writing-tests.el ends here

;;; crs-send-tests.el --- Tests of what goes to GitHub  -*- lexical-binding: t -*-

;;; Commentary:

;; The demo takes every write, and sends nothing anywhere.  Outside it,
;; the world's GitHub hangs up, as a lost network would.

;;; Code:

(require 'crs-world)

(defun crs-send-tests--setup ()
  "Review a pull request of the demo that has threads of mine."
  (crs-world-demo-review 102))

(defun crs-send-tests--goto-added-line ()
  "Move to the first added line of the diff."
  (goto-char (crs-world-diff-start))
  (search-forward "\n+"))

(defun crs-send-tests--goto-posted (text)
  "Wait until GitHub has the comment TEXT, and move to it."
  (crs-world-until text (lambda () (crs-thread-comment-at (crs-world-goto text)))))

(defun crs-send-tests--preview ()
  "Open the preview, and wait until it can be sent."
  (crs-world-press "C-c C-c")
  (crs-world-see-header "Not sent yet"))

(crs-world-deftest crs-send-keeps-a-summary-that-was-saved-elsewhere (crs-send-tests--setup)
  (crs-send-tests--preview)
  (crs-world-press "a")
  (let ((submit (symbol-function 'crs-write)))
    (cl-letf (((symbol-function 'crs-write)
               (lambda (&rest arguments)
                 (save-current-buffer
                   (crs-world-ask 'SetFeedback :Target crs-buffer-target :Body "Theirs."))
                 (apply submit arguments))))
      (crs-world-answering t (crs-world-press "C-c C-c"))))
  (crs-world-see "edited elsewhere")
  (crs-world-see "Theirs."))

(crs-world-deftest crs-send-submits-only-what-was-previewed (crs-send-tests--setup)
  (crs-send-tests--goto-added-line)
  (crs-world-type "c" "On a line.")
  (goto-char (point-min))
  (crs-world-press "u")
  (crs-world-type "c" "In a thread.")
  (should (equal (crs-note-follows (crs-note-at (crs-world-goto "Draft reply to")))
                 (crs-section-key (crs-section-at (1- (line-beginning-position))))))
  (crs-send-tests--preview)
  (crs-world-see "On a line.")
  (crs-world-see "In a thread.")
  (should-error (crs-world-press "C-c C-c") :type 'user-error)
  (crs-world-press "r")
  (crs-world-type "f" "In sum.")
  (crs-world-see "In sum.")
  (crs-world-see-header "Not sent yet")
  (crs-world-press "C-c C-c")
  (crs-world-window 'crs-review-mode)
  (crs-world-hear "The demo has your review")
  (crs-world-unsee "Draft")
  (crs-world-see "requested changes\n In sum.")
  (crs-world-see "unresolved\n On a line.")
  (should-not (crs-world-drafts)))

(crs-world-deftest crs-send-refuses-what-has-changed-since-the-preview (crs-send-tests--setup)
  (crs-world-type "f" "Seen.")
  (crs-send-tests--preview)
  (crs-world-ask 'AddComment :Target crs-buffer-target :Body "Unseen."
                 :Filename (plist-get (aref (plist-get (crs-world-ask 'GetPROutline :Target
                                                                      crs-buffer-target)
                                                       :files)
                                            0)
                                      :path))
  (crs-world-press "c")
  (crs-world-press "C-c C-c")
  (crs-world-see-header "1 problem")
  (crs-world-see "Unseen.")
  (should (crs-world-drafts)))

(crs-world-deftest crs-send-asks-before-each-public-change (crs-send-tests--setup)
  (crs-world-press "s")
  (crs-world-press "c")
  (insert "To all.")
  (should (crs-world-answering nil (crs-world-press "C-c C-c")))
  (should (eq (window-buffer) (current-buffer)))
  (crs-world-answering t (crs-world-press "C-c C-c"))
  (crs-world-window 'crs-review-mode)
  (crs-send-tests--goto-posted "To all.")
  (crs-world-answering t (crs-world-type "e" " Truly."))
  (crs-send-tests--goto-posted "To all. Truly.")
  (crs-world-answering "rocket" (crs-world-press "r"))
  (crs-world-see "[🚀 1]")
  (crs-world-answering "rocket" (crs-world-press "r"))
  (crs-world-unsee "🚀")
  (should (crs-world-answering t (crs-world-press "d")))
  (crs-world-unsee "To all.")
  (should (equal (car kill-ring) "To all. Truly.")))

(crs-world-deftest crs-send-resolves-a-thread-and-opens-it-again (crs-send-tests--setup)
  (crs-world-press "u")
  (crs-world-press "x")
  (crs-world-until "resolved" (lambda () (string-search "resolved by" (crs-world-line))))
  (crs-world-press "x")
  (crs-world-until "unresolved" (lambda () (string-search "unresolved" (crs-world-line)))))

(crs-world-deftest crs-send-resolves-from-a-report (crs-send-tests--setup)
  (crs-get-ai-output nil "comments-addressed")
  (crs-world-window 'crs-report-mode)
  (crs-world-until "an item" (lambda () (text-property-not-all 1 (point-max) 'crs-item nil)))
  (while (not (crs-json-get (crs-body-item) :thread_id))
    (crs-world-press "n"))
  (crs-world-press "x")
  (crs-world-hear "esolved"))

(crs-world-deftest crs-send-queues-offline-and-keeps-what-is-taken-back
    (push "CRS_GITHUB_TOKEN=test" process-environment)
  (crs-write 'PostComment '(:Target "acme/shop#1" :Body "Offline.") "Sent")
  (crs-world-hear "waits in the outbox")
  (crs)
  (crs-world-see-header "1 in the outbox")
  (crs-world-press "B")
  (crs-world-goto "Queued")
  (crs-world-press "r")
  (crs-world-hear "1 item is still")
  (crs-world-press "d")
  (crs-world-until "the text" (lambda () (equal (car kill-ring) "Offline.")))
  (crs-world-answering "" (crs-resume))
  (should (equal (crs-world-text) "Offline.")))

(crs-world-deftest crs-send-brings-up-the-outbox-when-an-item-stops (crs-send-tests--setup)
  (crs-connection--emit 'OutboxUpdated `(:target ,crs-buffer-target :state "stopped"
                                                 :summary "Approval" :message "It moved."))
  (should (get-buffer-window "*crs outbox*"))
  (crs-world-hear "It moved."))

;;; crs-send-tests.el ends here

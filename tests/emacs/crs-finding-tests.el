;;; crs-finding-tests.el --- Tests of reading and deciding on a deep review  -*- lexical-binding: t -*-

;;; Commentary:

;; The model is a shell script that answers by its role.  The engineer files
;; three findings, and the peers are unsure of all.

;;; Code:

(require 'crs-world)

(defun crs-finding-tests--finding (priority title path line evidence)
  "Return a finding of PRIORITY with TITLE, at PATH and LINE, quoting EVIDENCE."
  (list :reasoning "I looked." :kind "bug" :priority priority :category "correctness"
        :effort "small" :confidence 0.9 :path path :line line :side "RIGHT"
        :evidence evidence :title title :fix (list :prompt "Guard it.")
        :body (concat "Because of `" evidence "`.")))

(defun crs-finding-tests--says (role answer)
  "Have the model give ANSWER, a plist, in ROLE."
  (crs-world-write (concat "says/" role) (json-serialize answer)))

(defun crs-finding-tests--prepare (&rest lines)
  "Make a branch, and enable the deep review with further LINES of config."
  (crs-world-branch)
  (apply #'crs-world-configure (crs-world-feature "deep-review") lines)
  (crs-world-script "model" "cat >/dev/null; cd \"$HOME\"
if [ \"$CRS_ROLE\" = reviewer:qa ] && [ -p gate ]; then read -r _ <gate; fi
cat \"says/$CRS_ROLE\" 2>/dev/null || cat \"says/${CRS_ROLE%%:*}\"")
  (crs-finding-tests--says "reviewer" '(:plan "A **plain** plan." :findings []))
  (crs-finding-tests--says
   "reviewer:engineer"
   (list :plan "Read it."
         :findings (vector (crs-finding-tests--finding "P0" "Empty carts divide by zero"
                                                       "cart.py" 10 "cart_10 = total / count")
                           (crs-finding-tests--finding "P1" "Unknown coupons raise"
                                                       "cart.py" 30 "discount = lookup(coupon)")
                           (crs-finding-tests--finding "P2" "The zone can be missing"
                                                       "tax.py" 5 "rate = regional_rate(zone)"))))
  (crs-finding-tests--says
   "peer" (list :votes (vconcat (mapcar (lambda (id) (list :id id :vote "unsure" :reason "Hm."))
                                        '(1 2 3)))))
  (crs-finding-tests--says "lead" '(:summary "It averages." :walkthrough "" :strengths []
                                             :duplicates [])))

(defun crs-finding-tests--setup ()
  "Review a branch, with the deep review enabled."
  (crs-finding-tests--prepare)
  (crs-world-review))

(defun crs-finding-tests--report ()
  "Run the deep review, and wait in its report for the result."
  (crs-finding-tests--setup)
  (crs-world-report)
  (crs-world-see "It averages.")
  (crs-world-unsee "running"))

(defun crs-finding-tests--goto (title)
  "Move to the last place at which TITLE is shown."
  (crs-world-see title)
  (goto-char (point-max))
  (search-backward title))

(defun crs-finding-tests--field (key)
  "Return the field KEY of the finding at point."
  (crs-json-get (crs-finding-at-point) key))

(defun crs-finding-tests--has-face-p (text face)
  "Return non-nil if TEXT is in FACE anywhere in this buffer."
  (goto-char (point-min))
  (cl-loop while (search-forward text nil t)
           thereis (memq face (flatten-tree (get-text-property (match-beginning 0) 'face)))))

(crs-world-deftest crs-finding-report-colors-its-grades (crs-finding-tests--report)
  (crs-world-see-header "block")
  (narrow-to-region (crs-section-start (crs-section-get '(body "deep-review" nil))) (point-max))
  (should (crs-finding-tests--has-face-p "Block" 'crs-block))
  (should (crs-finding-tests--has-face-p "P0" 'crs-p0))
  (should (crs-finding-tests--has-face-p "P2" 'crs-p2)))

(crs-world-deftest crs-finding-confirmed-are-adopted-together (crs-finding-tests--report)
  (should (string-search "M-a adopts" (cadr (should-error (crs-world-press "C-c C-c")))))
  (crs-world-press "M-a")
  (crs-world-hear "No confirmed finding")
  (dolist (title '("Empty carts" "The zone can"))
    (crs-finding-tests--goto title)
    (crs-world-press "y")
    (crs-world-until title (lambda () (> (length (crs-finding-tests--field :confirmed_by)) 0))))
  (crs-world-press "M-a")
  (crs-world-hear "Adopted 2 findings as drafts")
  (set-buffer (crs-world-buffer 'crs-review-mode))
  (crs-world-see-header "2 drafts")
  (should (equal (mapcar #'car (crs-world-drafts)) '("cart.py:10" "tax.py:5"))))

(crs-world-deftest crs-finding-dismissed-leaves-point-on-the-next (crs-finding-tests--report)
  (crs-finding-tests--goto "Empty carts")
  (crs-world-see-header "d dismiss")
  (crs-world-answering "Carts are never empty" (crs-world-press "d"))
  (crs-world-hear "Dismissed. The verdict is now Hold")
  (should (equal (crs-finding-tests--field :title) "Unknown coupons raise"))
  (should (crs-world-hidden-p "Empty carts"))
  (should (crs-world-hidden-p "Carts are never empty"))
  (crs-world-press "n")
  (crs-world-press "x")
  (crs-world-hear "Resolved. The verdict is still Hold")
  (should (equal (crs-finding-tests--field :title) "Unknown coupons raise")))

(crs-world-deftest crs-finding-fold-stays-open-and-point-follows-a-reopening
    (crs-finding-tests--report)
  (dolist (title '("Empty carts" "Unknown coupons"))
    (crs-finding-tests--goto title)
    (crs-world-press "x")
    (crs-world-until title (lambda () (crs-world-hidden-p title))))
  (crs-world-hear "now Ship")
  (crs-world-press "n")
  (crs-world-press "TAB")
  (crs-finding-tests--goto "Empty carts")
  (crs-world-see-header "u reopen")
  (crs-world-press "u")
  (crs-world-hear "Reopened. The verdict is now Block")
  (should (looking-at-p "Empty carts"))
  (should-not (crs-section-enclosing 'fold))
  (should-not (crs-world-hidden-p "Unknown coupons")))

(crs-world-deftest crs-finding-is-confirmed-and-pinned-in-place (crs-finding-tests--report)
  (crs-finding-tests--goto "Unknown coupons")
  (crs-world-press "y")
  (crs-world-hear "Confirmed")
  (crs-world-press "!")
  (crs-world-hear "Pinned")
  (should (equal (crs-finding-describe-status (crs-finding-at-point)) "confirmed by you · pinned"))
  (crs-world-press "RET")
  (should (equal (crs-diff-location) '("cart.py" "RIGHT" 30))))

(crs-world-deftest crs-finding-is-adopted-for-editing (crs-finding-tests--report)
  (crs-finding-tests--goto "Unknown coupons")
  (crs-world-press "a")
  (crs-world-window 'crs-compose-mode)
  (crs-world-see "Unknown coupons")
  (erase-buffer)
  (insert "In my words.")
  (crs-world-press "C-c C-c")
  (set-buffer (crs-world-buffer #'crs-review-mode))
  (crs-world-see "In my words.")
  (should (equal (crs-world-drafts) '(("cart.py:30" "In my words.")))))

(crs-world-deftest crs-finding-is-decided-on-in-the-diff (crs-finding-tests--report)
  (set-buffer (crs-world-buffer #'crs-review-mode))
  (crs-world-see "total / count\n▾ P0 · AI: Deep review · unconfirmed\n Empty carts")
  (crs-world-see "Because of cart_10 = total / count.")
  (crs-world-goto "Empty carts")
  (crs-world-press "y")
  (crs-world-see "confirmed by you")
  (crs-world-press "a")
  (crs-world-see "▾ Draft")
  (crs-world-see "▸ P0 · AI: Deep review")
  (should (equal (mapcar #'car (crs-world-drafts)) '("cart.py:10")))
  (crs-world-goto "Unknown coupons")
  (crs-world-answering "" (crs-world-press "d"))
  (crs-world-unsee "Unknown coupons")
  (crs-world-goto "The zone")
  (crs-world-press "x")
  (crs-world-unsee "The zone")
  (set-buffer (crs-world-buffer #'crs-report-mode))
  (should (crs-world-hidden-p "The zone")))

(crs-world-deftest crs-finding-decided-elsewhere-is-shown (crs-finding-tests--report)
  (crs-finding-tests--goto "Empty carts")
  (crs-world-ask 'UpdateFinding :Target crs-buffer-target :Action "dismiss"
                 :Fingerprint (crs-finding-tests--field :fingerprint))
  (crs-world-see-header "hold"))

(crs-world-deftest crs-finding-report-gives-its-verdict-once (crs-finding-tests--report)
  (crs-world-see "▾ Deep review\n Block: do not merge")
  (should (= (how-many "block" (point-min)) 1)))

(crs-world-deftest crs-finding-shows-its-details-on-request (crs-finding-tests--report)
  (crs-finding-tests--goto "Unknown coupons")
  (crs-world-press "TAB")
  (should (looking-at-p "Unknown coupons"))
  (dolist (text '("Failure path: I looked." "is unsure: Hm." "Effort: small"))
    (crs-world-see text))
  (crs-world-goto "Fix prompt: Guard it.")
  (crs-world-press "TAB")
  (crs-world-unsee "Failure path")
  (should (equal (crs-finding-tests--field :title) "Unknown coupons raise"))
  (set-buffer (crs-world-buffer #'crs-review-mode))
  (crs-world-goto "The zone")
  (crs-world-press "D")
  (crs-world-see "Failure path: I looked.")
  (crs-world-press "D")
  (crs-world-unsee "Failure path"))

(crs-world-deftest crs-finding-is-edited-and-brought-back (crs-finding-tests--report)
  (crs-finding-tests--goto "Unknown coupons")
  (crs-world-press "e")
  (should (string-prefix-p "Unknown coupons raise\n\nBecause" (crs-world-text)))
  (erase-buffer)
  (insert (make-string 300 ?x) "\n\nIn my words.")
  (crs-world-press "C-c C-c")
  (crs-world-window 'crs-compose-mode)
  (goto-char (point-min))
  (delete-char 300)
  (insert "My title")
  (crs-world-press "C-c C-c")
  (crs-world-window 'crs-report-mode)
  (crs-world-see "My title\n   In my words.")
  (crs-world-hear "Saved")
  (pop-to-buffer (crs-world-buffer #'crs-review-mode))
  (crs-world-goto "My title")
  (crs-world-press "e")
  (erase-buffer)
  (crs-world-press "C-c C-c")
  (crs-world-window 'crs-review-mode)
  (crs-world-see "Unknown coupons raise\n Because")
  (crs-world-until "the text to be saved" (lambda () (not (crs-unsent-all)))))

(crs-world-deftest crs-finding-unchecked-come-before-the-old-verdict (crs-finding-tests--setup)
  (dolist (key '("C" "R"))
    (crs-world-hold-model)
    (if (equal key "C") (crs-world-report) (crs-world-press key))
    (crs-world-see "Found so far, not yet checked (3)")
    (should (crs-finding-tests--has-face-p "P0" 'crs-p0))
    (should-not (crs-finding-tests--has-face-p "Block" 'crs-block))
    (should-not (string-search "last good result" (crs-world-text)))
    (when (equal key "R")
      (crs-world-see "The last review said “Block: "))
    (crs-world-release-model)
    (crs-world-unsee "not yet checked")
    (crs-world-see "▾ Deep review\n Block")))

(crs-world-deftest crs-finding-review-can-be-closed (crs-finding-tests--report)
  (crs-world-press "X")
  (crs-world-see "Completed: published or closed"))

(crs-world-deftest crs-stream-has-one-live-line-and-opens (crs-finding-tests--setup)
  (crs-world-hold-model)
  (crs-world-report)
  (crs-world-until "two states"
                   (lambda () (and (string-match-p "reviewer:engineer +done" (crs-world-text))
                                   (string-match-p "reviewer:qa +running" (crs-world-text)))))
  (should (= (how-many "reviewer:engineer" (point-min)) 1))
  (crs-world-goto "reviewer:qa")
  (crs-world-press "TAB")
  (crs-world-see-header "reviewer:qa · running")
  (crs-world-release-model)
  (crs-world-see "A **plain** plan.")
  (crs-world-until "the end of the run"
                   (lambda () (not (crs-progress-of crs-buffer-target "deep-review"))))
  (should (bobp))
  (crs-world-press "q")
  (crs-world-window 'crs-report-mode)
  (crs-world-see "It averages.")
  (should (crs-world-hidden-p "peer:qa"))
  (crs-finding-tests--goto "reviewer:engineer")
  (crs-section-reveal (point))
  (crs-world-press "RET")
  (crs-world-see "Read it."))

(crs-world-deftest crs-stream-of-a-failed-run-can-still-be-read (crs-finding-tests--setup)
  (dolist (role '("reviewer" "reviewer:engineer"))
    (crs-world-write (concat "says/" role) "I would rather not."))
  (crs-world-report)
  (crs-world-see "· failed")
  (crs-world-goto "  reviewer:qa")
  (crs-world-press "RET")
  (crs-world-see "I would rather not."))

(provide 'crs-finding-tests)
;;; crs-finding-tests.el ends here

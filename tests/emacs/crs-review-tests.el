;;; crs-review-tests.el --- Tests of the review buffer  -*- lexical-binding: t -*-

;;; Commentary:

;; Local branches give the diffs, and the demo gives the threads.

;;; Code:

(require 'crs-world)

(defun crs-review-tests--location (text)
  "Return the location of the line that has TEXT."
  (crs-world-goto text)
  (crs-diff-location))

(defun crs-review-tests--faces (text)
  "Return the faces at the start of TEXT."
  (flatten-tree (get-text-property (crs-world-goto text) 'face)))

(defun crs-review-tests--paint ()
  "Paint the whole buffer, as redisplay would for what is on screen."
  (crs-syntax-prepare 'python-mode)
  (jit-lock-fontify-now))

(defun crs-review-tests--note (version location text)
  "Return VERSION of a note at LOCATION that says TEXT."
  (crs-note-make :key '(test 1) :version version :location location
                 :heading "note" :body (concat " " text "\n")))

(defun crs-review-tests--threads ()
  "Return the threads in the current buffer."
  (mapcar (lambda (section) (crs-note-data (crs-section-data section)))
          (crs-section-all 'thread)))

(defun crs-review-tests--demo ()
  "Open the pull request of the demo that has the most comments."
  (crs-world-demo)
  (crs-world-ask 'SyncReviews)
  (crs-world-review
   (plist-get (car (seq-sort-by (lambda (item) (plist-get item :comment_count)) #'>
                                (crs-json-list (crs-world-ask 'GetAllReviews) :items)))
              :target)))

;;;; The diff

(crs-world-deftest crs-review-knows-the-location-of-each-line (crs-world-branch)
  (crs-world-review)
  (should (equal (crs-review-tests--location "-cart_10 = 10") '("cart.py" "LEFT" 10)))
  (should (equal (crs-review-tests--location "discount") '("cart.py" "RIGHT" 30)))
  (should (equal (crs-review-tests--location " tax_7") '("tax.py" "RIGHT" 7)))
  (should-not (crs-review-tests--location "@@"))
  (should (= (crs-diff-position "tax.py" "LEFT" 5) (crs-world-goto "-tax_5")))
  (should-not (crs-diff-position "cart.py" "RIGHT" 20)))

(crs-world-deftest crs-review-fills-a-large-diff-behind-its-first-screen (crs-world-branch)
  (apply #'crs-world-commit
         (mapcan (lambda (number)
                   (list (format "big/%03d.py" number)
                         (crs-world-lines (format "big%d" number) 50)))
                 (number-sequence 1 120)))
  (crs-get-review "main..topic")
  (crs-world-goto "big1_7 = ")
  (crs-world-filled)
  (should (looking-at-p "big1_7 = "))
  (should (equal (crs-review-tests--location "big120_50") '("big/120.py" "RIGHT" 50)))
  (should (= (length (funcall imenu-create-index-function)) 122))
  (should (< (crs-world-goto "big/120.py") (crs-world-diff-start))))

(crs-world-deftest crs-review-paints-without-running-anything (crs-world-branch)
  (crs-world-commit "new.py" "# -*- eval: (error \"Ran\") -*-\ndef fresh(): pass\n")
  (crs-world-review)
  (cl-progv '(python-mode-hook prog-mode-hook) '(((lambda () (error "Ran a hook")))
                                                 ((lambda () (error "Ran a hook"))))
    (crs-review-tests--paint))
  (should (memq 'font-lock-keyword-face (crs-review-tests--faces "def fresh")))
  (should (memq 'crs-added-word (crs-review-tests--faces "total / count")))
  (should-not (memq 'crs-added-word (crs-review-tests--faces "cart_10 = total")))
  (should (equal (get-text-property (point) 'line-prefix) "       10 ")))

(crs-world-deftest crs-review-shows-awkward-files-truthfully (crs-world-branch)
  (crs-world-commit "two\nlines.txt" "admin\u202e = 1\r\nend")
  (crs-world-review)
  (crs-world-see "two<U+000A>lines.txt")
  (crs-world-see " = 1\r\n")
  (should (get-text-property (crs-world-goto "\u202e") 'display))
  (should (equal (crs-review-tests--location "+end") '("two\nlines.txt" "RIGHT" 2)))
  (should-not (crs-review-tests--location "\\ No newline")))

(crs-world-deftest crs-review-folds-and-moves (crs-world-branch)
  (crs-world-review)
  (crs-world-press "}")
  (crs-world-press "TAB")
  (should (string-prefix-p "▸ cart.py" (crs-world-line)))
  (should (crs-world-hidden-p "discount"))
  (crs-world-press "n")
  (should (string-prefix-p "▾ tax.py" (crs-world-line)))
  (should-error (crs-world-press "}") :type 'user-error)
  (crs-world-goto "discount")
  (mapc #'isearch-open-necessary-overlays (overlays-at (point)))
  (should-not (crs-world-hidden-p "discount"))
  (crs-world-press "M-p")
  (should (string-prefix-p "▾ @@ -27" (crs-world-line)))
  (crs-world-goto "tax.py")
  (crs-world-press "RET")
  (should (string-prefix-p "▾ tax.py" (crs-world-line))))

(crs-world-deftest crs-review-says-why-it-cannot-open (crs-world-branch)
  (crs-get-review "main..absent")
  (crs-world-see-header "1 problem")
  (crs-world-see "absent"))

(crs-world-deftest crs-review-has-one-buffer-for-a-target (crs-world-branch)
  (crs-world-review)
  (let ((review (current-buffer)))
    (crs-review-branch "topic")
    (crs-world-until "the first buffer" (lambda () (eq (window-buffer) review)))
    (should (equal (crs-buffer-all) (list review)))))

;;;; Changes

(crs-world-deftest crs-review-only-offers-a-new-push (crs-world-branch)
  (crs-world-review)
  (crs-world-goto "▾ tax.py")
  (crs-world-press "TAB")
  (crs-world-goto "lookup(coupon)")
  (let ((before (crs-world-text)))
    (crs-world-commit "cart.py" (concat "import first\nimport second\n"
                                        (crs-world-lines "cart" 40
                                                         30 "discount = lookup(coupon)")))
    (crs-world-ask 'RefreshPR :Target crs-buffer-target)
    (crs-world-see-header "New commits")
    (should (equal (crs-world-text) before)))
  (crs-world-press "g")
  (crs-world-see "import second")
  (should (looking-at-p "lookup(coupon)"))
  (should (equal (crs-diff-location) '("cart.py" "RIGHT" 32)))
  (should (crs-world-hidden-p "regional_rate"))
  (should-not (string-search "New commits" (crs-buffer-header-line))))

(crs-world-deftest crs-review-only-offers-a-late-order (crs-world-branch)
  (crs-world-configure (crs-world-feature "file-ordering"))
  (crs-world-write "answer" "tax.py\ncart.py\n")
  (crs-world-hold-model)
  (crs-world-review)
  (crs-world-until "the model" (lambda () (= (crs-world-model-calls) 1)))
  (crs-world-release-model)
  (crs-world-see-header "New file order")
  (should (equal (mapcar #'car (crs-move-imenu-index)) '("cart.py" "tax.py")))
  (crs-world-goto "total / count")
  (crs-world-press "g")
  (crs-world-filled)
  (should (equal (mapcar #'car (crs-move-imenu-index)) '("tax.py" "cart.py")))
  (should (looking-at-p "total / count")))

(crs-world-deftest crs-review-notes-come-and-go-without-moving-a-line (crs-world-branch)
  (crs-world-review)
  (let ((before (crs-world-text)))
    (crs-world-goto "cart_12")
    (crs-note-put (crs-review-tests--note 1 '("cart.py" "LEFT" 10) "first"))
    (crs-world-see "-cart_10 = 10\n▾ note\n first\n+cart_10")
    (crs-note-put (crs-review-tests--note 2 '("cart.py" "LEFT" 10) "second"))
    (crs-world-see "-cart_10 = 10\n▾ note\n second\n+cart_10")
    (should (looking-at-p "cart_12"))
    (should (equal (crs-diff-location) '("cart.py" "RIGHT" 12)))
    (crs-note-remove '(test 1))
    (should (equal (crs-world-text) before))))

(crs-world-deftest crs-review-keeps-a-new-note-inside-a-fold (crs-world-branch)
  (crs-world-review)
  (crs-world-goto "▾ cart.py")
  (crs-world-press "TAB")
  (crs-note-put (crs-review-tests--note 1 '("cart.py" "RIGHT" 33) "at the end"))
  (should (crs-world-hidden-p "at the end"))
  (should-not (crs-world-hidden-p "\n▾ tax.py"))
  (crs-note-remove '(test 1))
  (should (crs-world-hidden-p "cart_33"))
  (should-not (crs-world-hidden-p "\n▾ tax.py")))

(crs-world-deftest crs-review-takes-the-end-of-a-fold-for-its-heading (crs-world-branch)
  (crs-world-review)
  (crs-world-goto "▾ cart.py")
  (crs-world-press "TAB")
  (crs-world-goto "\n▾ tax.py")
  (should-not (crs-diff-location))
  (crs-world-press "TAB")
  (should-not (crs-world-hidden-p "discount")))

(crs-world-deftest crs-review-finds-each-file-with-few-markers (crs-world-branch)
  (apply #'crs-world-commit
         (mapcan (lambda (number) (list (format "f%d.py" number) (crs-world-lines "f" 900)))
                 (number-sequence 1 12)))
  (crs-world-review)
  (should (< 1 (seq-count #'crs-section-marker (crs-diff-files)) 6))
  (crs-world-goto "f_5 = 5")
  (crs-world-type "c" "This moves every later file.")
  (pcase-dolist (`(,path . ,start) (crs-move-imenu-index))
    (goto-char start)
    (should (looking-at-p (concat "[▾▸] " path)))))

(crs-world-deftest crs-review-has-emacs-guard-only-long-lines (crs-world-branch)
  (when (boundp 'long-line-threshold)
    (crs-world-commit "tall.py" (crs-world-lines (make-string 300 ?x) 400))
    (crs-world-review)
    (should-not (symbol-value 'long-line-threshold))
    (crs-world-commit "wide.py" (concat (make-string 60000 ?x) "\n"))
    (crs-world-press "g")
    (crs-world-see "wide.py")
    (should (symbol-value 'long-line-threshold))))

;;;; Threads

(crs-world-deftest crs-review-puts-each-thread-under-its-line (crs-review-tests--demo)
  (should (crs-section-all 'thread))
  (dolist (section (crs-section-all 'thread))
    (crs-json-let (path side line folded) (crs-note-data (crs-section-data section))
      (should (eq folded (crs-section-folded-p section)))
      (goto-char (crs-section-start section))
      (while (crs-note-at (point))
        (forward-line -1))
      (should (if line
                  (= (point) (crs-diff-position path side line))
                (eq (crs-section-at (point)) (crs-diff-file path)))))))

(crs-world-deftest crs-review-visits-the-unresolved-threads (crs-review-tests--demo)
  (crs-world-press "H")
  (should-not (crs-section-all 'thread))
  (dotimes (_ (plist-get crs-load-outline :unresolved))
    (crs-world-press "u")
    (should (string-search "unresolved" (crs-world-line)))
    (should-not (invisible-p (point))))
  (crs-world-press "L")
  (should (string-prefix-p "http" (car kill-ring)))
  (should-error (crs-world-press "u") :type 'user-error))

(crs-world-deftest crs-review-patches-threads-in-place (crs-review-tests--demo)
  (let ((threads (crs-json-list (crs-world-ask 'GetPROutline :Target crs-buffer-target)
                                :threads))
        (before (crs-review-tests--threads)))
    (goto-char (car (last (crs-diff-runs (point-min) (point-max)))))
    (let ((location (crs-diff-location)))
      (crs-thread-sync nil t)
      (should-not (crs-review-tests--threads))
      (crs-thread-sync threads t)
      (should (= (length (crs-review-tests--threads)) (length before)))
      (should (equal (crs-diff-location) location)))))

(crs-world-deftest crs-review-update-touches-only-what-it-names (crs-review-tests--demo)
  (crs-world-press "u")
  (let* ((thread (crs-section-at (point)))
         (index (crs-section-get '(index)))
         (others (remq thread (crs-section-all 'thread))))
    (crs-world-press "x")
    (crs-world-until "the resolved thread"
                     (lambda () (crs-json-get (crs-thread-at-point) :resolved)))
    (dolist (section (cons index others))
      (should (eq (crs-section-get (crs-section-key section)) section)))
    (crs-thread-sync nil (cdr (crs-section-key thread)))
    (should (seq-set-equal-p (crs-section-all 'thread) others #'eq))))

(crs-world-deftest crs-review-has-org-links (crs-review-tests--demo)
  (let ((review (current-buffer))
        (link (org-store-link nil)))
    (should (string-prefix-p (concat "[[crs:" crs-buffer-target "]") link))
    (switch-to-buffer "*world*")
    (org-link-open-from-string link)
    (should (eq (window-buffer) review))))

;;; crs-review-tests.el ends here

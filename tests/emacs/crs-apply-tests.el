;;; crs-apply-tests.el --- Tests of applying suggestions and fixes  -*- lexical-binding: t -*-

;;; Commentary:

;; The suggestions are in a round on the working tree, where a test can
;; choose both the file and the comment.

;;; Code:

(require 'crs-world)

(require 'crs-apply)
(require 'crs-finding-tests)
(require 'python)

(defun crs-apply-tests-hand-back (&rest comments)
  "Hand back a round on the working tree with COMMENTS, each (PATH LINE BODY)."
  (let ((work (list :Target ":work" :Dir (crs-world-file "repo"))))
    (apply #'crs-world-ask 'GetPR work)
    (pcase-dolist (`(,path ,line ,body) comments)
      (apply #'crs-world-ask 'AddComment :Filename path :Line line :Side "RIGHT" :Body body work))
    (apply #'crs-world-ask 'SubmitReview :Event "REQUEST_CHANGES" :Body "" work)))

(defun crs-apply-tests--write (bytes)
  "Make BYTES the contents of new.py."
  (let ((coding-system-for-write 'binary))
    (write-region bytes nil (crs-world-file "repo/new.py") nil 'quiet)))

(defun crs-apply-tests--bytes (&optional name)
  "Return the contents of the file NAME of the repository, by default new.py."
  (with-temp-buffer
    (set-buffer-multibyte nil)
    (insert-file-contents-literally (crs-world-file (concat "repo/" (or name "new.py"))))
    (buffer-string)))

(defun crs-apply-tests--review (bytes &rest codes)
  "Go to a comment that suggests each of CODES for line 2 of a file with BYTES."
  (crs-world-branch)
  (crs-apply-tests--write bytes)
  (crs-apply-tests-hand-back
   (list "new.py" 2 (concat "Try this.\n" (mapconcat #'crs-markdown-suggestion codes "\n\n"))))
  (crs-world-review ":work")
  (crs-world-goto "Try this."))

(defun crs-apply-tests--apply ()
  "Press I, and wait for the file to be selected."
  (crs-world-press "I")
  (crs-world-window 'python-mode))

(defun crs-apply-tests--undo ()
  "Undo once, as the next command would."
  (execute-kbd-macro (kbd "C-/")))

(crs-world-deftest crs-apply-saves-shows-and-undoes-in-one-step
    (crs-apply-tests--review "a = 1\nb = 2\nc = 3\n" "b = 20\nbb = 21")
  (let ((head (crs-world-git "rev-parse" "HEAD")))
    (crs-apply-tests--apply)
    (should (equal (crs-world-line) "b = 20"))
    (should (equal (crs-apply-tests--bytes) "a = 1\nb = 20\nbb = 21\nc = 3\n"))
    (should (equal (crs-world-git "rev-parse" "HEAD") head))
    (crs-apply-tests--undo)
    (should (equal (crs-world-line) "b = 2"))
    (should (equal (crs-world-text) "a = 1\nb = 2\nc = 3\n"))))

(crs-world-deftest crs-apply-leaves-unsaved-changes-unsaved
    (crs-apply-tests--review "a = 1\nb = 2\nc = 3\n" "b = 20")
  (with-current-buffer (find-file-noselect "new.py")
    (insert "import one\n")
    (narrow-to-region (point-min) (point)))
  (crs-apply-tests--apply)
  (should (equal (crs-world-text) "import one\na = 1\nb = 20\nc = 3\n"))
  (should (equal (crs-apply-tests--bytes) "a = 1\nb = 2\nc = 3\n"))
  (crs-apply-tests--undo)
  (should (equal (crs-world-text) "import one\na = 1\nb = 2\nc = 3\n")))

(ert-deftest crs-apply-keeps-line-ends-and-the-coding-system ()
  (pcase-dolist (`(,before ,code ,after)
                 '(("a = 1\r\nb = 2\r\nc = 3\r\n" "x\ny" "a = 1\r\nx\r\ny\r\nc = 3\r\n")
                   ("a = 1\nb = 2\r\nc = 3\n" "x\ny" "a = 1\nx\r\ny\r\nc = 3\n")
                   ("a = 1\nb = 2" "x\ny" "a = 1\nx\ny")
                   ("a = 1\nb = 2\nc = 3" "" "a = 1\nc = 3")
                   ("# caf\351\nb = 2\n" "x" "# caf\351\nx\n")
                   ("\357\273\277a = 1\nb = 2\n" "é" "\357\273\277a = 1\n\303\251\n")))
    (crs-world-call (lambda ()
                      (crs-apply-tests--review before code)
                      (crs-apply-tests--apply)
                      (should (equal (crs-apply-tests--bytes) after))))))

(crs-world-deftest crs-apply-refuses-text-that-the-file-cannot-hold
    (crs-apply-tests--review "# -*- coding: latin-1 -*-\nb = 2\n" "b = '語'")
  (crs-world-press "I")
  (crs-world-hear "cannot hold the new text")
  (should-not (buffer-modified-p (get-buffer "new.py"))))

(crs-world-deftest crs-apply-refuses-lines-that-have-changed
    (crs-apply-tests--review "a = 1\nb = 2\nc = 3\n" "b = 20")
  (with-current-buffer (find-file-noselect "new.py")
    (search-forward "b = 2")
    (insert " + 5"))
  (crs-world-press "I")
  (crs-world-hear "new.py")
  (should (equal (crs-buffer-call (get-buffer "new.py") #'crs-world-text)
                 "a = 1\nb = 2 + 5\nc = 3\n")))

(crs-world-deftest crs-apply-refuses-if-the-user-has-typed-meanwhile
    (crs-apply-tests--review "b = 2\nb = 2\nc = 3\n" "b = 20")
  (let* ((file (find-file-noselect "new.py"))
         (type (lambda (method &rest _)
                 (when (eq method 'PreviewSuggestion)
                   (crs-buffer-call file #'insert "import one\n")))))
    (advice-add 'crs-connection-request :after type)
    (unwind-protect
        (progn (crs-world-press "I")
               (crs-world-hear "has changed meanwhile"))
      (advice-remove 'crs-connection-request type))
    (should (equal (crs-buffer-call file #'crs-world-text) "import one\nb = 2\nb = 2\nc = 3\n"))))

(crs-world-deftest crs-apply-asks-which-of-several
    (crs-apply-tests--review "a = 1\nb = 2\n" "b = 20" "b = 30")
  (should (crs-world-answering "2" (crs-apply-tests--apply)))
  (should (equal (crs-apply-tests--bytes) "a = 1\nb = 30\n")))

;;;; Findings

(defun crs-apply-tests--report (fix)
  "Show the report on the working tree, with one finding that has FIX."
  (crs-finding-tests--prepare)
  (crs-finding-tests--says
   "reviewer:engineer"
   (list :plan "Read it."
         :findings (vector (crs-json-with (crs-finding-tests--finding
                                           "P0" "Empty carts divide by zero"
                                           "cart.py" 10 "cart_10 = total / count")
                                          :fix fix))))
  (crs-world-review ":work")
  (crs-world-report)
  (crs-world-see "It averages.")
  (crs-world-unsee "running")
  (crs-finding-tests--goto "Empty carts"))

(crs-world-deftest crs-apply-takes-the-fix-of-a-finding-in-the-diff
    (crs-apply-tests--report '(:replacement "cart_10 = total / max(count, 1)"))
  (pop-to-buffer (crs-world-buffer 'crs-review-mode))
  (crs-finding-tests--goto "Empty carts")
  (crs-apply-tests--apply)
  (should (equal (crs-world-line) "cart_10 = total / max(count, 1)"))
  (should (= (line-number-at-pos) 10)))

(crs-world-deftest crs-apply-edits-all-the-files-of-a-fix-or-none
    (crs-apply-tests--report '(:diff "\
--- a/cart.py\n+++ b/cart.py
@@ -9,3 +9,4 @@\n cart_9 = 9\n+if count:\n cart_10 = total / count\n cart_11 = 11
@@ -20,3 +21,3 @@\n cart_20 = 20\n-cart_21 = 21\n+cart_21 = 0\n cart_22 = 22
--- a/tax.py\n+++ b/tax.py
@@ -1,3 +1,3 @@\n tax_1 = 1\n-tax_2 = 2\n+tax_2 = 0\n tax_3 = 3\n"))
  (let ((cart (crs-apply-tests--bytes "cart.py"))
        (tax (find-file-noselect (crs-world-file "repo/tax.py"))))
    (crs-buffer-call tax #'read-only-mode 1)
    (crs-world-press "I")
    (crs-world-hear "tax.py is read-only")
    (should (equal (crs-buffer-call (get-buffer "cart.py") #'crs-world-text) cart))
    (crs-buffer-call tax #'read-only-mode -1)
    (crs-apply-tests--apply)
    (should (string-search "tax_2 = 0\n" (crs-apply-tests--bytes "tax.py")))
    (should (string-search "if count:\ncart_10" (crs-apply-tests--bytes "cart.py")))
    (should (string-search "20\ncart_21 = 0\n" (crs-apply-tests--bytes "cart.py")))
    (switch-to-buffer "cart.py")
    (crs-apply-tests--undo)
    (should (equal (crs-world-text) cart))))

(provide 'crs-apply-tests)
;;; crs-apply-tests.el ends here

;;; crs-rich-text-tests.el --- Tests of other people's text  -*- lexical-binding: t -*-

;;; Commentary:

;; The markdown goes through the daemon's parser, as the text of a draft or as
;; the demo's pull request 106.

;;; Code:

(require 'crs-world)

(defun crs-rich-text-tests--setup ()
  "Review a branch."
  (crs-world-branch)
  (crs-world-review))

(defun crs-rich-text-tests--draft (markdown)
  "Make MARKDOWN a draft on a line, and return its lines as they are drawn."
  (crs-world-goto "+cart_10")
  (crs-world-type "c" markdown)
  (crs-world-goto "▾ Draft")
  (crs-rich-text-tests--lines))

(defun crs-rich-text-tests--lines ()
  "Return the lines of the next text, each with the prefix that it adds to its bar."
  (save-excursion
    (goto-char (text-property-not-all (point) (point-max) 'crs-rich-text nil))
    (cl-loop while (get-text-property (point) 'crs-rich-text)
             collect (string-trim-right
                      (substring-no-properties
                       (concat (get-text-property (point) 'line-prefix) (crs-world-line))
                       (1+ (length (crs-note-bar nil)))))
             do (forward-line))))

(defun crs-rich-text-tests--faces (text)
  "Return the faces at the start of TEXT, once that has come into view."
  (crs-world-goto text)
  (jit-lock-fontify-now (point) (1+ (point)))
  (flatten-tree (get-text-property (point) 'face)))

;;;; Blocks

(crs-world-deftest crs-rich-text-draws-lists-quotes-and-footnotes (crs-rich-text-tests--setup)
  (should (equal (crs-rich-text-tests--draft "\
- [x] done ~~not~~ :tada:
- [ ] open[^a]

  7. seven
  8. eight

> [!TIP]
> > deep <!-- hidden -->

[^a]: A &amp; B")
                 '("[x] done ~not~ 🎉" "[ ] open[1]" "    7. seven" "    8. eight"
                   "" "▏ Tip" "▏ ▏ deep" "" "[1] A & B"))))

(crs-world-deftest crs-rich-text-opens-the-address-that-it-shows (crs-rich-text-tests--setup)
  (crs-rich-text-tests--draft "[https://good.example](https://other.example/a)")
  (crs-world-goto "https://good.example")
  (should (equal (help-at-pt-string) "Open https://other.example/a"))
  (let* (opened
         (browse-url-browser-function (lambda (url &rest _) (setq opened url))))
    (crs-world-press "RET")
    (should (equal opened "https://other.example/a"))))

(crs-world-deftest crs-rich-text-colors-code-in-view (crs-rich-text-tests--setup)
  (crs-rich-text-tests--draft "> ```python\n> a = b*c*d\n>\n> while x: pass\n> ```")
  (crs-world-see "\n a = b*c*d\n \n while x: pass\n")
  (crs-world-until "colors" (lambda ()
                              (memq 'font-lock-keyword-face (crs-rich-text-tests--faces "while"))))
  (should-not (memq 'font-lock-keyword-face (crs-rich-text-tests--faces " while")))
  (should-not (memq 'font-lock-keyword-face (crs-rich-text-tests--faces " x: pass"))))

(ert-deftest crs-rich-text-takes-no-language-for-a-command ()
  (should (eq (crs-syntax-language-mode "python") (crs-syntax-mode "a.py")))
  (dolist (language '("dired" "eshell" "server" "../a.py" "a.py"))
    (should-not (crs-syntax-language-mode language)))
  (let ((mode (crs-syntax-language-mode "org")))
    (crs-syntax-prepare mode)
    (should-not (crs-syntax-faces mode "* A heading"))))

(crs-world-deftest crs-rich-text-shows-a-suggestion-as-a-diff (crs-rich-text-tests--setup)
  (should (equal (crs-rich-text-tests--draft "```suggestion\ncart_10 = total / size\n```")
                 '("Suggested change:" "  -cart_10 = total / count" "  +cart_10 = total / size")))
  (should (memq 'crs-added-word (crs-rich-text-tests--faces "size"))))

;;;; Tables

(crs-world-deftest crs-rich-text-aligns-wide-characters (crs-rich-text-tests--setup)
  (should (equal (crs-rich-text-tests--draft "|Name|N|\n|-|-:|\n|日本語|3|\n|`x`|1200|")
                 '("Name   │    N" "───────┼─────" "日本語 │    3" "x      │ 1200"))))

(crs-world-deftest crs-rich-text-wraps-a-wide-column (crs-rich-text-tests--setup)
  (let ((lines (crs-rich-text-tests--draft
                (format "|A|B|\n|-|-|\n|%s|end|" (string-join (make-list 30 "word") " ")))))
    (should (= (length lines) 5))
    (should (= (how-many "word") 30))
    (should (= (length (delete-dups (mapcar (lambda (line) (string-match "[│┼]" line)) lines))) 1))
    (should (< (apply #'max (mapcar #'length lines)) (- (window-body-width) 6)))))

(defun crs-rich-text-tests--resize (change)
  "Call CHANGE, which gives the window another width, and wait for a redraw."
  (let ((before (crs-world-text)))
    (funcall change)
    ;; In batch mode there is no redisplay to do this.
    (run-hook-with-args 'window-size-change-functions (selected-window))
    (crs-world-until "a redraw" (lambda () (not (equal before (crs-world-text)))))))

(crs-world-deftest crs-rich-text-fits-a-table-to-a-new-width (crs-rich-text-tests--setup)
  (let ((wide (crs-rich-text-tests--draft
               (format "|A|B|\n|-|-|\n|%s|end|" (string-join (make-list 10 "word") " ")))))
    (should (= (length wide) 3))
    (crs-world-press "TAB")
    (crs-world-goto "+discount")
    (crs-rich-text-tests--resize #'split-window-right)
    (should (equal (crs-world-line) "+discount = lookup(coupon)"))
    (should (equal (mapcar #'crs-world-hidden-p '("end" " cart_11")) '(t nil)))
    (crs-world-goto "▸ Draft")
    (crs-world-press "TAB")
    (should (< (apply #'max (mapcar #'length (crs-rich-text-tests--lines))) 34))
    (crs-rich-text-tests--resize #'delete-other-windows)
    (should (equal (crs-rich-text-tests--lines) wide))))

(crs-world-deftest crs-rich-text-lists-cells-that-have-blocks (crs-rich-text-tests--setup)
  (should (equal (crs-rich-text-tests--draft "<table><tr><th>File<th>Fix\
<tr><td>a.py<td><pre>x  = 1</pre><tr><td>b.py<td></table>")
                 '("File: a.py" "Fix:" "    x  = 1" "┄┄┄┄" "File: b.py"))))

(crs-world-deftest crs-rich-text-leaves-a-huge-table-to-its-source (crs-rich-text-tests--setup)
  (let ((lines (crs-rich-text-tests--draft
                (concat "|a|b|\n|-|-|\n" (apply #'concat (make-list 2000 "|1|2|\n")) "|the|last|"))))
    (should (equal (car (last lines)) "The source of this text has 502 more rows."))
    (crs-world-press "~")
    (crs-world-see "|the|last|")))

;;;; Folds and the source

(crs-world-deftest crs-rich-text-keeps-a-fold-open-through-a-redraw (crs-rich-text-tests--setup)
  (crs-rich-text-tests--draft "<details><summary>Outer</summary>shallow\
<details><summary>Inner</summary>deep</details></details>\n\nAfter")
  (should (crs-world-hidden-p "shallow"))
  (should-not (crs-world-hidden-p "After"))
  (crs-world-goto "Outer")
  (crs-world-press "RET")
  (should-not (crs-world-hidden-p "shallow"))
  (crs-world-type "e" " more")
  (crs-world-see "After more")
  (should-not (crs-world-hidden-p "shallow"))
  (should (crs-world-hidden-p "deep"))
  (crs-world-goto "shallow")
  (crs-world-press "TAB")
  (should (equal (crs-world-line) " ▸ Outer"))
  (crs-world-goto "After")
  (crs-world-press "TAB")
  (should (crs-world-hidden-p "Outer")))

(crs-world-deftest crs-rich-text-opens-a-fold-for-a-search (crs-rich-text-tests--setup)
  (crs-rich-text-tests--draft "<details><summary>Outer</summary>shallow\
<details><summary>Inner</summary>deep</details></details>")
  (goto-char (point-min))
  (execute-kbd-macro (kbd "C-s deep RET"))
  (should (looking-back "deep" nil))
  (should-not (crs-world-hidden-p "deep")))

(crs-world-deftest crs-rich-text-shows-the-source-and-back (crs-world-demo-review 106)
  (let ((drawn (buffer-substring-no-properties (crs-world-goto "▾ Description") (crs-world-diff-start))))
    (should-not (string-search "Say what changes" drawn))
    (crs-world-goto "Description")
    (crs-world-press "~")
    (crs-world-see "<!-- Say what changes")
    ;; What is above the diff is drawn again around the longer text.
    (crs-world-type "f" "In **sum**.")
    (crs-world-see "\n In sum.")
    (crs-world-goto "[^1]: As finance")
    (crs-world-press "~")
    (should (crs-section-enclosing 'description))
    (should (crs-world-hidden-p "from shop import"))
    (should (string-search drawn (crs-world-text)))))

(crs-world-deftest crs-rich-text-has-a-source-for-hidden-text (crs-rich-text-tests--setup)
  (should (equal (crs-rich-text-tests--draft "<!-- aside -->") '("(only hidden text)")))
  (crs-world-press "~")
  (should (equal (crs-rich-text-tests--lines) '("<!-- aside -->"))))

(crs-world-deftest crs-rich-text-source-is-still-its-comment (crs-world-demo-review 106)
  (crs-world-goto "goes to the even number")
  (crs-world-press "~")
  (crs-world-goto "```suggestion")
  (should (equal (plist-get (crs-thread-comment-at (point)) :author) "bob"))
  (should (crs-thread-at-point)))

;;;; Images

(defun crs-rich-text-tests--image-requests (function)
  "Call FUNCTION, and return the addresses that it had `GetImage' asked for."
  (let* (addresses
         (spy (lambda (method params &rest _)
                (when (eq method 'GetImage)
                  (push (plist-get params :URL) addresses)))))
    (advice-add 'crs-connection-request :before spy)
    (unwind-protect (progn (funcall function)
                           (crs-world-ask 'Hello))
      (advice-remove 'crs-connection-request spy))
    addresses))

(crs-world-deftest crs-rich-text-fetches-only-own-images-and-only-to-show-them
    (crs-world-demo-review 106)
  (should-not (crs-rich-text-tests--image-requests #'jit-lock-fontify-now))
  (crs-world-goto "[image: Orders")
  (cl-letf (((symbol-function 'display-images-p) #'always))
    (should (equal (crs-rich-text-tests--image-requests
                    (lambda ()
                      (jit-lock-refontify)
                      (jit-lock-fontify-now)
                      (crs-world-until "the image"
                                       (lambda () (get-text-property (point) 'display)))))
                   '("https://demo.invalid/user-attachments/assets/106-orders.png")))))

(crs-world-deftest crs-rich-text-says-why-an-image-is-missing (crs-world-demo-review 106)
  (crs-world-type "f" "![gone](https://demo.invalid/user-attachments/assets/gone.png)")
  (crs-world-goto "[image: gone]")
  (cl-letf (((symbol-function 'display-images-p) #'always))
    (jit-lock-fontify-now (point) (1+ (point)))
    (should (string-match-p "\\`\\[image: gone] [[:upper:]].*\\.\\'"
                            (crs-world-until "the reason"
                                             (lambda () (get-text-property (point) 'display)))))))

;;; crs-rich-text-tests.el ends here

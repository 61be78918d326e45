;;; crs-markdown-tests.el --- Tests of rendering text  -*- lexical-binding: t -*-

;;; Commentary:

;; These need no daemon.

;;; Code:

(require 'crs-world)

(defun crs-markdown-tests--plain (text)
  "Return TEXT rendered, without properties or the margin."
  (replace-regexp-in-string
   "^ " "" (string-trim-right (substring-no-properties (crs-markdown-render text ""))
                              "\n")))

(ert-deftest crs-markdown-removes-markers ()
  (pcase-dolist (`(,source ,shown)
                 '(("`a * b` and `` `tick` ``" "a * b and `tick`")
                   ("\\*not\\* \\[a link\\] \\\\" "*not* [a link] \\")
                   ("**a \\*\\* `b`**" "a ** b")
                   ("## Title\r\n\r\n\r\n- one\r\n  more\r\n" "Title\n\n• one\n  more")
                   ("https://example.com/\\_a?b\\&c\\<b>" "https://example.com/_a?b&c<b>")
                   ("<details><summary>a</summary> <sub>b</sub>" "a b")
                   ("Ask @\u200bann, not `@\u200bbob`" "Ask @ann, not @\u200bbob")
                   ("- a\n  ```diff\n  -x\n  ```\nb" "• a\n    -x\nb")
                   ("```suggestion\n```" "Suggested change:\n  (remove these lines)")
                   ("```suggestion\n**x** = 1\n```" "Suggested change:\n  **x** = 1")))
    (should (equal (crs-markdown-tests--plain source) shown))))

(ert-deftest crs-markdown-leaves-other-text-alone ()
  (dolist (text '("snake_case_name and __init__" "2 * 3 * 4" "a `lone tick" "C:\\dir"
                  "Vec<String>" "[run](file:///etc/passwd)" "**"))
    (should (equal (crs-markdown-tests--plain text) text))))

(ert-deftest crs-markdown-links-to-the-address-without-its-escapes ()
  (let ((text (crs-markdown-render "https://example.com/a\\_" "")))
    (should (equal (get-text-property 1 'crs-action text)
                   '(browse-url "https://example.com/a_")))))

(ert-deftest crs-markdown-renders-only-code-and-bold-in-plain-text ()
  (should (equal (crs-markdown-plain "**`a` fails**, as **b** does:\n```c\n**p\n```\n**So.**" "")
                 " a fails, as b does:\n   **p\n So.\n"))
  (dolist (text '("a*b*c and 2**n + 3**m" "f(**kwargs, **more)" "\\.py$ &lt; <b>" "# one"
                  "<!-- not hidden" "[a](https://example.com)" "a `lone tick"))
    (should (equal (crs-markdown-plain text "") (concat " " text "\n")))))

(ert-deftest crs-markdown-gives-an-item-for-each-row ()
  (should (equal (mapcar #'substring-no-properties (crs-markdown-rows "a\n\n\nb" ""))
                 '(" a\n" "" "" " \n b\n"))))

(ert-deftest crs-markdown-draws-every-line-behind-the-bar ()
  (let ((text (crs-markdown-render "+added\n\n▾ bob · approved\n```\n@@ -1 +1 @@" "|")))
    (should-not (text-property-not-all 0 (length text) 'line-prefix
                                       (get-text-property 0 'line-prefix text) text))
    (should-not (string-match-p "^[^ ]" (string-trim-right text)))))

(ert-deftest crs-markdown-takes-a-fence-of-any-length ()
  (let ((fence (make-string 40000 ?`)))
    (should (equal (crs-markdown-tests--plain (concat fence "\n```\n" fence "`\n**a**"))
                   "  ```\na"))))

(ert-deftest crs-markdown-is-not-held-up-by-a-run-of-blanks ()
  (let ((text (concat "a" (make-string 65000 ?\s) "b\n"))
        (start (float-time)))
    (should (equal (crs-markdown-verbatim text "") (concat " " text)))
    (should (equal (crs-buffer-remark ?! text 'default) (concat "! " text)))
    ;; Searching from each blank takes a minute.
    (should (< (- (float-time) start) 10))))

(ert-deftest crs-markdown-leaves-room-for-deeply-indented-text ()
  (dolist (row '("> quote" "- item" "```\ncode"))
    (let ((text (crs-markdown-render (concat (make-string 120 ?\s) row) "")))
      (should (< (length (get-text-property 0 'wrap-prefix text)) 30)))))

(ert-deftest crs-markdown-fences-any-suggestion ()
  (should (equal (crs-markdown-suggestion "") "```suggestion\n```"))
  (should (equal (crs-markdown-suggestion "a ```` b") "`````suggestion\na ```` b\n`````")))

(ert-deftest crs-words-finds-each-change ()
  (should (equal (crs-words-changes "f(one, same, two)" "f(uno, same, dos, 3)")
                 '(((2 . 5) (13 . 16)) . ((2 . 5) (13 . 19)))))
  (should (equal (crs-words-changes "a = 1" "  a = 1") '(nil . ((0 . 2)))))
  (should-not (crs-words-changes "return total" "import os")))

(ert-deftest crs-text-shows-what-is-invisible ()
  (should (equal (get-text-property 1 'display (crs-text-reveal "a\u202eb")) "<U+202E>"))
  ;; These can be the name of a variable, or carry bytes in an empty string.
  (dolist (char '(#x3164 #xFFA0 #xE0100))
    (should (get-text-property 0 'display (crs-text-reveal (string char)))))
  (should (equal (crs-text-line "a\nb") "a<U+000A>b")))

(ert-deftest crs-menu-lists-every-key-in-force ()
  (dolist (mode '(crs-list-mode crs-review-mode crs-report-mode crs-plugins-mode
                                crs-preview-mode crs-outbox-mode))
    (with-temp-buffer
      (funcall mode)
      (should (eq (key-binding "?") #'crs-menu))
      (let ((shown (seq-mapcat (lambda (column) (cdr (append column nil)))
                               (crs-menu--columns))))
        (should (= (length shown)
                   (seq-count (lambda (entry) (not (eq (nth 3 entry) 'crs-buffer-local-p)))
                              (seq-mapcat #'cdr crs-menu-keys))))
        (pcase-dolist (`(,key ,_label ,command) shown)
          (should (commandp command))
          (should (eq (key-binding (kbd key)) command)))))))

(ert-deftest crs-markdown-colors-only-the-grades-that-are-marks ()
  (let* ((text "# Hold: one finding\n- Not P1 but **P1**\n```\n**P0**\n```\nShip it")
         (shown (apply #'concat (crs-markdown-mark-grades text (crs-markdown-rows text "")))))
    (pcase-dolist (`(,from ,face ,expected)
                   '(("Hold" crs-hold t) ("P1 but" crs-p1 nil) ("P1\n" crs-p1 t)
                     ("P0" crs-p0 nil) ("Ship" crs-ship nil)))
      (let ((faces (flatten-tree (get-text-property (string-search from shown) 'face shown))))
        (should (eq (and (memq face faces) t) expected))))))

(ert-deftest crs-menu-follows-the-users-bindings ()
  (with-temp-buffer
    (crs-review-mode)
    (use-local-map (copy-keymap (current-local-map)))
    (local-set-key "L" #'ignore)
    (local-set-key "w" #'crs-browse-copy-link)
    (should (equal (car (crs-menu--suffix '("L" crs-browse-copy-link "link"))) "w"))))

(ert-deftest crs-finds-a-target-in-text ()
  (pcase-dolist (`(,text ,target)
                 '(("see (acme/sh|op#12)." "acme/shop#12")
                   ("<https://github.com/a/b/pu|ll/3/files>" "https://github.com/a/b/pull/3/files")
                   ("a/b#1 no|thing" nil)))
    (with-temp-buffer
      (insert text)
      (search-backward "|")
      (delete-char 1)
      (should (equal (crs-target-at-point) target)))))

;;; crs-markdown-tests.el ends here

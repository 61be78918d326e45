;;; crs-evil-tests.el --- Tests of the keys under evil  -*- lexical-binding: t -*-

;;; Commentary:

;; Evil cannot be unloaded, so each order of loading gets an Emacs of its own.

;;; Code:

(require 'crs-search)
(require 'crs-world)

(defvar evil-motion-state-map)

(defconst crs-evil-tests--file (or load-file-name buffer-file-name))

(defconst crs-evil-tests--start-evil
  '(progn (require 'package)
          (add-to-list 'package-directory-list "/usr/share/emacs/site-lisp/elpa-src" t)
          (package-initialize)
          (require 'evil)
          (evil-mode))
  "A form that starts evil, wherever Debian or the user has installed it.")

(defun crs-evil-tests--check-keys ()
  "Check that each command of this buffer is on the key that the rules give it."
  (pcase-dolist (`(,key ,command) (seq-mapcat #'cdr crs-menu-keys))
    (should (equal (crs-menu--key command) (crs-evil-key key)))))

(defun crs-evil-tests--review ()
  "Review a branch with evil, which is started now if it has not been."
  (crs-world-call
   (lambda ()
     (crs-world-branch)
     (crs-world-review)
     (unless (featurep 'evil)
       (eval crs-evil-tests--start-evil t))
     (pcase-dolist (`(,key ,command)
                    '(("g g" evil-goto-first-line) ("/" evil-search-forward)
                      ("n" evil-search-next) ("j" evil-next-line) ("g j" evil-next-visual-line)
                      ("v" evil-visual-char) ("g r" crs-review-sync) ("g ?" crs-menu)
                      ("g v" crs-viewed-toggle) ("RET" crs-worktree-visit)))
       (should (eq (key-binding (kbd key)) command)))
     (crs-evil-tests--check-keys)
     (dolist (mode '(crs-report-mode crs-stream-mode crs-publish-mode crs-chat-mode))
       (with-current-buffer (crs-buffer-obtain mode crs-buffer-target)
         (crs-evil-tests--check-keys)))
     (crs-world-goto " tax_3")
     (execute-kbd-macro (kbd "v"))
     (should (eq (key-binding (kbd "I")) 'crs-ask))
     (should (eq (key-binding (kbd "i w")) 'evil-inner-word))
     (execute-kbd-macro (kbd "<escape>"))
     (execute-kbd-macro (kbd "V j c Lines. C-c C-c"))
     (crs-world-window 'crs-review-mode)
     (crs-world-see "Lines.")
     (crs-world-goto " tax_6")
     (execute-kbd-macro (kbd "v j c Chars. <escape> Z Z"))
     (crs-world-window 'crs-review-mode)
     (crs-world-see "Chars.")
     (should (equal (crs-world-drafts)
                    '(("tax.py:3–4" "Lines.") ("tax.py:6–7" "Chars.")))))))

(defconst crs-evil-tests--taken-over '("g n" "g v" "RET" "TAB")
  "The keys of evil's motion state that are ours, as the manual says.")

(defun crs-evil-tests--tables ()
  "Check the evil form of each key of each table in the package."
  (eval crs-evil-tests--start-evil t)
  (dolist (file (directory-files (file-name-directory (locate-library "crs")) nil "\\.el\\'"))
    (require (intern (file-name-base file))))
  (let ((meanings nil)
        (tables (apropos-internal "\\`crs-\\([a-z]+-\\)+keys\\'" #'boundp)))
    (should (memq 'crs-review-keys tables))
    (dolist (table tables)
      (let ((keys (mapcar #'car (crs-menu--bindings (symbol-value table)))))
        (should (equal (cons table keys) (cons table (seq-uniq keys))))
        (dolist (key keys)
          (let* ((form (crs-evil-key key))
                 (hidden (lookup-key evil-motion-state-map (kbd form))))
            (unless (or (member form crs-evil-tests--taken-over) (natnump hidden))
              (should (equal (list table form hidden) (list table form nil))))
            (should (equal key (or (cdr (assoc form meanings)) key)))
            (push (cons form key) meanings)))))))

(defun crs-evil-tests--check-folding (heading inside)
  "Check that evil's keys on HEADING fold the text INSIDE, and open it."
  (crs-world-goto heading)
  (pcase-dolist (`(,key ,hidden) '(("z a" t) ("z c" t) ("z o" nil) ("z o" nil) ("z c" t) ("z a" nil)))
    (execute-kbd-macro (kbd key))
    (should (eq (and (crs-world-hidden-p inside) t) hidden)))
  (should (eq (key-binding (kbd "z z")) 'evil-scroll-line-to-center)))

(defun crs-evil-tests--folds ()
  "Fold with evil in the list, a search and a review."
  (eval crs-evil-tests--start-evil t)
  (crs-world-call
   (lambda ()
     (crs-world-demo)
     (crs)
     (crs-evil-tests--check-folding "* Review Requested" "Document how")
     (crs-search "refunds")
     (crs-evil-tests--check-folding "* refunds" "Document how")
     (crs-evil-tests--check-keys)
     (with-current-buffer "*crs*"
       (crs-evil-tests--check-keys))
     (crs-world-branch)
     (crs-world-review)
     (crs-evil-tests--check-folding "@@" "total / count")
     (crs-setup)
     (crs-evil-tests--check-folding "Features" "deep-review")
     (crs-evil-tests--check-keys))))

(defun crs-evil-tests--run (function &optional first)
  "Call FUNCTION in a new Emacs that evaluates FIRST before it loads crs."
  (with-temp-buffer
    (let ((status (call-process (expand-file-name invocation-name invocation-directory)
                                nil t nil "-Q" "--batch" "--eval" (prin1-to-string first)
                                "-L" (file-name-directory (locate-library "crs"))
                                "-L" (file-name-directory crs-evil-tests--file)
                                "-l" crs-evil-tests--file "-f" (symbol-name function))))
      (unless (eql status 0)
        (ert-fail (string-limit (buffer-string) 2000))))))

(ert-deftest crs-evil-loaded-first ()
  (crs-evil-tests--run #'crs-evil-tests--review crs-evil-tests--start-evil))

(ert-deftest crs-evil-loaded-last ()
  (crs-evil-tests--run #'crs-evil-tests--review))

(ert-deftest crs-evil-keeps-its-motions-in-every-buffer ()
  (crs-evil-tests--run #'crs-evil-tests--tables))

(ert-deftest crs-evil-folds-with-its-own-keys ()
  (crs-evil-tests--run #'crs-evil-tests--folds))

;;; crs-evil-tests.el ends here

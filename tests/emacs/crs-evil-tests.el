;;; crs-evil-tests.el --- Tests of the keys under evil  -*- lexical-binding: t -*-

;;; Commentary:

;; Evil cannot be unloaded, so each order of loading gets an Emacs of its own.

;;; Code:

(require 'crs-world)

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

(defun crs-evil-tests--run (first)
  "Run `crs-evil-tests--review' in a new Emacs that evaluates FIRST before crs."
  (with-temp-buffer
    (let ((status (call-process (expand-file-name invocation-name invocation-directory)
                                nil t nil "-Q" "--batch" "--eval" (prin1-to-string first)
                                "-L" (file-name-directory (locate-library "crs"))
                                "-L" (file-name-directory crs-evil-tests--file)
                                "-l" crs-evil-tests--file "-f" "crs-evil-tests--review")))
      (unless (eql status 0)
        (ert-fail (string-limit (buffer-string) 2000))))))

(ert-deftest crs-evil-loaded-first ()
  (crs-evil-tests--run crs-evil-tests--start-evil))

(ert-deftest crs-evil-loaded-last ()
  (crs-evil-tests--run nil))

;;; crs-evil-tests.el ends here

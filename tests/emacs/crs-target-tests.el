;;; crs-target-tests.el --- Tests of the ways to name a pull request  -*- lexical-binding: t -*-

;;; Commentary:

;; The clones here only name the demo's repository as their remote.

;;; Code:

(require 'crs-world)

(defun crs-target-tests--synced ()
  "Make this world the demo, with its list stored."
  (crs-world-demo)
  (crs-world-ask 'SyncReviews))

(defun crs-target-tests--type (keys)
  "Run `crs-get-review', and press KEYS once it has its choices."
  (let ((wait (lambda ()
                (when (string-prefix-p "Review" (minibuffer-prompt))
                  (crs-world-until "the choices"
                                   (lambda () (all-completions "" minibuffer-completion-table)))))))
    (let ((minibuffer-setup-hook (cons wait minibuffer-setup-hook)))
      (execute-kbd-macro (kbd (concat "M-x crs-get-review RET " keys)))))
  (crs-world-window 'crs-review-mode))

(defun crs-target-tests--clone (name repository branch)
  "Return a new clone NAME of the demo's REPOSITORY, which is on BRANCH."
  (let ((directory (crs-world-file (concat name "/"))))
    (process-lines "git" "init" "--quiet" "--initial-branch" branch directory)
    (process-lines "git" "-C" directory "remote" "add" "origin"
                   (format "https://demo.invalid/%s.git" repository))
    (process-lines "git" "-C" directory "-c" "user.name=Ann" "-c" "user.email=ann@example.com"
                   "commit" "--quiet" "--allow-empty" "--message" "Begin")
    directory))

(crs-world-deftest crs-target-completes-on-title-and-number (crs-target-tests--synced)
  (crs-target-tests--type "DELIVERY SPC est TAB RET")
  (should (equal crs-buffer-target "acme/shop#102"))
  (crs-target-tests--type "#104 TAB RET")
  (should (equal crs-buffer-target "acme/shop#104")))

(crs-world-deftest crs-target-can-be-any-text (crs-target-tests--synced)
  (crs-target-tests--type "acme/shop#10 RET")
  (should (equal crs-buffer-target "acme/shop#10")))

(crs-world-deftest crs-target-prompt-does-not-wait-for-a-slow-daemon (crs-world-hold-model)
  (let ((crs-program (crs-world-script "slow" (format "read -r _ <~/gate; exec %s \"$@\""
                                                      crs-program)))
        (completing-read-function (lambda (&rest _) "main..topic")))
    (should (equal (crs-target-read) "main..topic"))
    (should-not (crs-connection-ready-p))
    (crs-world-release-model)))

(crs-world-deftest crs-target-number-is-of-the-clone-it-is-typed-in (crs-target-tests--synced)
  (let* ((open-in (lambda (directory)
                    (with-temp-buffer
                      (setq default-directory directory)
                      (crs-get-review "104")
                      (current-buffer))))
         (shop (funcall open-in (crs-target-tests--clone "shop" "acme/shop" "main")))
         (other (funcall open-in (crs-target-tests--clone "other" "acme/other" "main"))))
    (should-not (eq shop other))
    (with-current-buffer shop
      (crs-world-see "Document how refunds work")
      (should (equal crs-buffer-target "acme/shop#104")))
    (with-current-buffer other
      (crs-world-see "acme/other"))))

(crs-world-deftest crs-target-of-the-branch-is-opened (crs-world-demo-review 104)
  (let ((branch (crs-load-metadata :head_ref)))
    (switch-to-buffer "*world*")
    (setq default-directory (crs-target-tests--clone "shop" "acme/shop" branch))
    (crs-review-here)
    (crs-world-window 'crs-review-mode)
    (should (equal crs-buffer-target "acme/shop#104"))))

(crs-world-deftest crs-target-of-a-branch-without-one-is-explained (crs-world-demo)
  (setq default-directory (crs-target-tests--clone "shop" "acme/shop" "idea"))
  (crs-review-here)
  (crs-world-hear "The branch idea has no pull request"))

;;; crs-target-tests.el ends here

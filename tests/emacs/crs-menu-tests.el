;;; crs-menu-tests.el --- Tests of the menu, and of what M-x offers  -*- lexical-binding: t -*-

;;; Commentary:

;; These need no daemon.

;;; Code:

(require 'crs-world)

(defun crs-menu-tests--text (mode &optional target)
  "Return the text of the menu in a buffer in MODE, which is about TARGET."
  (let ((text nil))
    (with-temp-buffer
      (funcall mode)
      (setq crs-buffer-target target)
      (save-window-excursion
        (switch-to-buffer (current-buffer))
        (let ((post-command-hook
               (list (lambda ()
                       (when-let* ((menu (get-buffer " *transient*")))
                         (setq text (or text (with-current-buffer menu (buffer-string)))))))))
          (execute-kbd-macro (kbd "? C-q")))))
    text))

(ert-deftest crs-menu-shows-the-keys-of-the-buffer-that-it-is-opened-in ()
  (let ((review (crs-menu-tests--text #'crs-review-mode))
        (outbox (crs-menu-tests--text #'crs-outbox-mode)))
    (should (string-match-p "^Write +Send +Read +Do *$" review))
    (should (string-match-p "^Move +Go to +View +Show or hide *$" review))
    (should (string-match-p "r +try all now" outbox))
    (should-not (string-search "Write" outbox))))

(ert-deftest crs-menu-offers-only-the-keys-that-suit-the-target ()
  (let ((pull (crs-menu-tests--text #'crs-review-mode "acme/shop#1"))
        (local (crs-menu-tests--text #'crs-review-mode "/src/shop:main..topic")))
    (dolist (label '("merge" "react" "checks" "edit PR"))
      (should (string-search label pull))
      (should-not (string-search label local)))
    (should (string-search "copy round" local))
    (should-not (string-search "copy round" pull))))

(defconst crs-menu-tests--global-commands
  '(crs crs-check-out-branch crs-edit-config crs-fetch-queue crs-get-ai-output crs-get-review
        crs-get-reviews crs-learned crs-open-web crs-outbox crs-resume crs-review-branch
        crs-review-changes crs-review-here crs-search crs-setup crs-show-plugins
        crs-start-review-at-point crs-start-server crs-threads-mode crs-trust-mode)
  "The commands that work in any buffer, in alphabetical order.")

(ert-deftest crs-commands-of-a-buffer-are-not-offered-elsewhere ()
  (with-temp-buffer
    (should (equal (seq-filter (lambda (command)
                                 (command-completion-default-include-p command (current-buffer)))
                               (apropos-internal "\\`crs\\(-\\|\\'\\)" #'commandp))
                   crs-menu-tests--global-commands))))

(ert-deftest crs-commands-are-offered-wherever-they-have-a-key ()
  (dolist (mode '(crs-chat-mode crs-images-mode crs-learned-mode crs-list-mode crs-outbox-mode
                                crs-plugins-mode crs-preview-mode crs-publish-mode
                                crs-report-mode crs-review-mode crs-stream-mode))
    (with-temp-buffer
      (funcall mode)
      (pcase-dolist (`(,_key ,command) (crs-menu--bindings crs-menu-keys))
        (should (command-completion-default-include-p command (current-buffer))))))
  (with-temp-buffer
    (crs-compose-mode)
    (should (command-completion-default-include-p #'crs-compose-save (current-buffer)))))

;;; crs-menu-tests.el ends here

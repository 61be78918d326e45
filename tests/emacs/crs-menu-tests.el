;;; crs-menu-tests.el --- Tests of the menu  -*- lexical-binding: t -*-

;;; Commentary:

;; These need no daemon.

;;; Code:

(require 'crs-world)

(defun crs-menu-tests--text (mode)
  "Return the text of the menu in a buffer in MODE."
  (let ((text nil))
    (with-temp-buffer
      (funcall mode)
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
    (should (string-match-p "^Move +Go to +Show or hide *$" review))
    (should (string-match-p "r +try all now" outbox))
    (should-not (string-search "Write" outbox))))

;;; crs-menu-tests.el ends here

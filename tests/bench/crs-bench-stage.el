;;; crs-bench-stage.el --- The daemon and its GitHub  -*- lexical-binding: t -*-

;;; Commentary:

;; The other end is stage.rs.

;;; Code:

(require 'crs-bench-clock)
(require 'crs-bench-table)

(setq crs-program (getenv "CRS_BIN"))

(defconst crs-bench-sizes '((1 . "200") (2 . "2,000") (3 . "20,000") (4 . "200,000"))
  "The numbers of the stored pull requests, with their lines of diff.")

(defun crs-bench-target (number)
  "Return the target of the pull request NUMBER."
  (format "acme/shop#%d" number))

(defun crs-bench-press (key)
  "Run the command that KEY has in the current buffer."
  (call-interactively (key-binding (kbd key))))

;;;; The daemon

(defun crs-bench-ask (method &rest params)
  "Return the daemon's answer to METHOD with PARAMS."
  (let (reply)
    (crs-connection-request method params (lambda (result) (setq reply (list result)))
                            (lambda (sentence _kind) (setq reply sentence)))
    (crs-bench-until (lambda () reply))
    (if (stringp reply) (error "%s" reply) (car reply))))

(defun crs-bench-quiet ()
  "Wait until no buffer has an answer to come."
  (crs-bench-until (lambda ()
                     (not (seq-some (lambda (buffer)
                                      (buffer-local-value 'crs-buffer--reads buffer))
                                    (crs-buffer-all))))))

(defun crs-bench-whole-p ()
  "Return non-nil if the current review has all of its diff."
  (not (or (crs-load-incomplete-p) (crs-load-busy-p))))

(defun crs-bench-review (number)
  "Open the pull request NUMBER, wait for all of it, and return its buffer."
  (crs-get-review (crs-bench-target number))
  (crs-bench-until #'crs-bench-whole-p)
  (crs-bench-quiet)
  (current-buffer))

(defun crs-bench-clear ()
  "Kill the crs buffers, and leave the heap as an idle Emacs has it."
  (crs-bench-quiet)
  (mapc #'kill-buffer (crs-buffer-all))
  (delete-other-windows)
  (crs-gc--restore)
  (garbage-collect))

;;;; GitHub

(defun crs-bench-tell-github (order)
  "Give ORDER to the stand-in for GitHub, and wait until it has obeyed."
  (let* ((obeyed nil)
         (process (make-network-process
                   :name "github" :host "127.0.0.1" :noquery t
                   :service (string-to-number (getenv "CRS_BENCH_CONTROL"))
                   :filter (lambda (_process _answer) (setq obeyed t)))))
    (process-send-string process (concat order "\n"))
    (crs-bench-until (lambda () obeyed) process)
    (delete-process process)))

(defun crs-bench-offline (function)
  "Call FUNCTION while GitHub answers nothing, so that it cannot be waited for."
  (crs-bench-tell-github "hold")
  (unwind-protect (funcall function)
    (crs-bench-clear)
    ;; Its refreshes would otherwise go on during the next measure.
    (crs-connection-stop)
    (crs-bench-tell-github "release")))

(provide 'crs-bench-stage)
;;; crs-bench-stage.el ends here

;;; crs-bench-floor.el --- The least that Emacs could do  -*- lexical-binding: t -*-

;;; Commentary:

;; The server is floor.rs.  A `bare' connection to it has the defaults of
;; `jsonrpc'; a `tuned' one keeps no log and does not delay reads, as ours.

;;; Code:

(require 'crs-bench-stage)

(defvar crs-bench-floor--connections nil
  "An alist from a kind of connection to that connection, once it is made.")

(defun crs-bench-floor--connect (kind)
  "Return a new connection of KIND to the floor's server."
  (let ((name (symbol-name kind))
        (process-adaptive-read-buffering (and (eq kind 'bare) process-adaptive-read-buffering)))
    (apply #'make-instance 'jsonrpc-process-connection :name name
           :process (make-process :name name :noquery t
                                  :command (list (getenv "CRS_BENCH_FLOOR") "--floor")
                                  :connection-type 'pipe :coding 'utf-8-emacs-unix
                                  :stderr (get-buffer-create (format "*%s stderr*" name)))
           (cond ((eq kind 'bare) nil)
                 ((slot-exists-p 'jsonrpc-connection '-events-buffer-config)
                  '(:events-buffer-config (:size 0)))
                 (t '(:events-buffer-scrollback-size 0))))))

(defun crs-bench-floor-connection (kind)
  "Return the connection of KIND to the floor's server."
  (or (alist-get kind crs-bench-floor--connections)
      (setf (alist-get kind crs-bench-floor--connections) (crs-bench-floor--connect kind))))

(defun crs-bench-floor-ask (kind method &rest params)
  "Return the answer to METHOD with PARAMS, over the connection of KIND."
  (let (reply)
    (jsonrpc-async-request (crs-bench-floor-connection kind) method
                           (or params (make-hash-table :size 1)) :timeout nil
                           :success-fn (lambda (result) (setq reply (list result))))
    (crs-bench-until (lambda () reply) (get-process (symbol-name kind)))
    (car reply)))

(defun crs-bench-floor-show (mode function)
  "Return the milliseconds that a new buffer in MODE takes to show some text.
FUNCTION returns that text."
  (crs-bench-clear)
  (prog1 (crs-bench-time (lambda ()
                           (switch-to-buffer (generate-new-buffer "floor"))
                           (funcall mode)
                           (save-excursion (insert (funcall function)))))
    (kill-buffer)))

(provide 'crs-bench-floor)
;;; crs-bench-floor.el ends here

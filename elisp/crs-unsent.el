;;; crs-unsent.el --- Keep half-typed text in files  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Text that the daemon does not have yet is kept in its home, a file for
;; each job.  A job is a plist that says what the text is for: see
;; `crs-compose'.  It is the first line of the file, so that the work can be
;; taken up again in another Emacs.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-home)

(defvar-local crs-unsent-job nil
  "The job whose text is being written in this buffer, or nil.
`crs-compose' describes a job.")
(put 'crs-unsent-job 'permanent-local t)

(defun crs-unsent-question-p (job)
  "Return non-nil if the text of JOB is a question for a model."
  (eq (plist-get job :method) 'Ask))

(defun crs-unsent--digest (object)
  "Return a name for OBJECT that is safe in a file name."
  (string-limit (secure-hash 'sha1 (encode-coding-string (crs-unsent--print object)
                                                         'utf-8-emacs-unix))
                16))

(defun crs-unsent--print (object)
  "Return OBJECT as one line that `read' understands."
  (let ((print-escape-newlines t)
        print-circle print-length print-level)
    (prin1-to-string object)))

(defun crs-unsent-file (job)
  "Return the file for the text of JOB."
  (format "%s%s-%s.txt" (crs-home-directory "unsent")
          (crs-unsent--digest (plist-get job :target))
          (crs-unsent--digest (plist-get job :key))))

(defun crs-unsent-save (job text)
  "Keep TEXT for JOB."
  (let* ((file (crs-unsent-file job))
         (temporary (format "%s.%d" file (emacs-pid)))
         (coding-system-for-write 'utf-8-emacs-unix)
         (create-lockfiles nil)
         ;; This runs at each key, and must not wait for the disk.
         (write-region-inhibit-fsync t))
    (with-file-modes #o700
      (make-directory (file-name-directory file) t)
      (write-region (concat (crs-unsent--print job) "\n" text) nil temporary nil 'quiet))
    (rename-file temporary file t)))

(defun crs-unsent-forget (job)
  "Remove the text of JOB, if there is any."
  (delete-file (crs-unsent-file job)))

(defun crs-unsent--read (file)
  "Return the job and the text in FILE as (JOB . TEXT), or nil."
  (with-temp-buffer
    ;; Another Emacs may have removed it just now.
    (ignore-errors
      (let ((coding-system-for-read 'utf-8-emacs-unix))
        (insert-file-contents file))
      (let ((job (read (current-buffer))))
        (and (plist-get job :target)
             (cons job (buffer-substring (1+ (point)) (point-max))))))))

(defun crs-unsent-text (job)
  "Return the text that is kept for JOB, or nil."
  (cdr (crs-unsent--read (crs-unsent-file job))))

(defun crs-unsent-kept-job (job)
  "Return JOB as it was when its text was last kept, or nil if none is."
  (car (crs-unsent--read (crs-unsent-file job))))

(defun crs-unsent-all (&optional target)
  "Return what is kept for TARGET or for any, each as (JOB . TEXT)."
  (let ((directory (crs-home-directory "unsent")))
    (when (file-directory-p directory)
      (delq nil (mapcar #'crs-unsent--read
                        (directory-files
                         directory t (concat (and target (crs-unsent--digest target))
                                             "-[[:xdigit:]]+\\.txt\\'")))))))

(defun crs-unsent-buffer (job)
  "Return the buffer in which JOB is being written, or nil."
  (seq-find (lambda (buffer)
              (when-let* ((other (buffer-local-value 'crs-unsent-job buffer)))
                (equal (crs-unsent-file other) (crs-unsent-file job))))
            (buffer-list)))

(defun crs-unsent-leftovers (&optional target)
  "Return the half-typed texts on TARGET that no buffer has, as (JOB . TEXT)."
  (seq-remove (lambda (entry) (crs-unsent-buffer (car entry))) (crs-unsent-all target)))

(provide 'crs-unsent)
;;; crs-unsent.el ends here

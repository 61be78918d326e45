;;; crs-checkout.el --- The user's own checkout of a branch  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A working tree, and the user's own pull request, have their files in a
;; clone of the user's.  Those are ordinary files: nothing of crs is set up in
;; them, and they may have changes that no commit and no file on disk has yet.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-json)
(require 'crs-target-name)
(require 'crs-text)

;;;; Files and their buffers

(defun crs-checkout-params (target &rest params)
  "Return PARAMS with TARGET and the folder that the user is in.
A clone around that folder is where the daemon first looks for the branch."
  `(:Target ,target
            ,@(and (not (file-remote-p default-directory))
                   (list :Dir (expand-file-name default-directory)))
            ,@params))

(defun crs-checkout-file (checkout path)
  "Return the file PATH of CHECKOUT, which must be a plain file inside it."
  ;; With `expand-file-name', a path that starts with ~ would lead elsewhere.
  (let ((file (concat (file-name-as-directory checkout) path)))
    (cond ((file-symlink-p file)
           (user-error "%s is a symbolic link, which crs does not follow" path))
          ((not (file-in-directory-p file checkout))
           (user-error "%s leads out of the checkout" path))
          ((not (file-regular-p file))
           (user-error "There is no file %s in the checkout" path))
          (t file))))

(defun crs-checkout-find-file (file)
  "Return a buffer that visits FILE, and is as new as that unless it is modified."
  (let ((revert-without-query '("")))
    (find-file-noselect file)))

(defun crs-checkout-text ()
  "Return all the text of the current buffer."
  (save-restriction
    (widen)
    (buffer-substring-no-properties (point-min) (point-max))))

(defun crs-checkout--buffers (checkout)
  "Return the buffers that visit files in CHECKOUT."
  (let ((directory (file-name-as-directory (file-truename checkout))))
    (seq-filter (lambda (buffer)
                  (when-let* ((file (buffer-local-value 'buffer-file-truename buffer)))
                    (and (not (file-remote-p file))
                         (string-prefix-p directory (expand-file-name file)))))
                (buffer-list))))

(defun crs-checkout-unsaved-buffers (checkout)
  "Return the modified buffers that visit files in CHECKOUT."
  (seq-filter #'buffer-modified-p (crs-checkout--buffers checkout)))

(defun crs-checkout-line-params (checkout path line commit)
  "Return the parameters of `LocateLine' for LINE of the file PATH in COMMIT.
If that file of CHECKOUT has unsaved changes, the line is looked for in those."
  (let ((buffer (find-buffer-visiting (crs-checkout-file checkout path))))
    `(:Filename ,path :Line ,line :Commit ,commit
                ,@(and buffer (buffer-modified-p buffer)
                       (list :Text (crs-buffer-call buffer #'crs-checkout-text))))))

;;;; Checking a branch out

(defun crs-checkout--reread (checkout)
  "Reread the unmodified buffers whose files in CHECKOUT have changed."
  (dolist (buffer (crs-checkout--buffers checkout))
    (with-current-buffer buffer
      (unless (or (buffer-modified-p)
                  (verify-visited-file-modtime)
                  (not (file-exists-p buffer-file-name)))
        (revert-buffer t t t)))))

(defun crs-checkout--require-saved (clone)
  "Signal an error if a file of CLONE has unsaved changes.
Git cannot see those, and they would end up in the other branch."
  (when-let* ((buffer (car (crs-checkout-unsaved-buffers clone))))
    (user-error "Save or revert %s first: its changes belong to the branch that %s is on"
                (buffer-name buffer) (abbreviate-file-name clone))))

(defun crs-checkout--offer (target found then)
  "Ask whether to check out the branch of TARGET, and if so call THEN with where.
FOUND is the answer to `FindCheckout'."
  (crs-json-let (clone branch) found
    (unless clone
      (user-error "No clone here or under RepoLocation can check out the branch of %s"
                  (crs-target-name-for-display target)))
    (crs-checkout--require-saved clone)
    (when (y-or-n-p (format "Check out %s in %s? "
                            (crs-text-line branch) (abbreviate-file-name clone)))
      (message "Checking out %s…" (crs-text-line branch))
      (crs-buffer-ask 'CheckOutBranch (crs-checkout-params target)
                      (lambda (result)
                        (crs-json-let (path) result
                          (crs-buffer-later (lambda ()
                                              (crs-checkout--reread path)
                                              (funcall then path)))))))))

(defun crs-checkout-obtain (target then)
  "Call THEN with the user's checkout of TARGET, and offer to make one if need be.
THEN is called in this buffer, and may prompt."
  (crs-buffer-ask
   'FindCheckout (crs-checkout-params target)
   (lambda (found)
     (crs-json-let (path) found
       (cond (path (crs-buffer-later then path))
             ;; Whoever is typing elsewhere by now must not answer by accident.
             ((crs-buffer-selected-p)
              (crs-buffer-later #'crs-checkout--offer target found then))
             (t (message "The branch of %s is not checked out"
                         (crs-target-name-for-display target))))))))

(provide 'crs-checkout)
;;; crs-checkout.el ends here

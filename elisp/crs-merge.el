;;; crs-merge.el --- Merge a pull request  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon first says what a merge would do and what is against it.  That
;; stays in a window during the questions.  Only what the last of them names
;; is allowed in the request, so the daemon refuses anything more.

;;; Code:

(require 'subr-x)
(require 'crs-buffer)
(require 'crs-connection)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-text)

(defun crs-merge ()
  "Merge the pull request, if its head is still the one on screen.
First show what is against that, and ask."
  (interactive nil crs-review-mode)
  (crs-buffer-require-github "merge it with git")
  (let ((metadata (crs-json-get (crs-load-require-outline) :metadata)))
    (message "Looking at what a merge would do…")
    (crs-buffer-ask 'PreviewMerge (crs-buffer-params :HeadSHA (crs-json-get metadata :head_sha))
                    (apply-partially #'crs-buffer-later #'crs-merge--offer metadata))))

(defun crs-merge--offer (metadata preview)
  "Show PREVIEW, of the pull request with METADATA, and merge if the user agrees."
  ;; Keys that were meant for something else must not answer the questions.
  (unless (crs-buffer-selected-p)
    (user-error "Nothing was merged, since you have left the review of %s" crs-buffer-target))
  (let ((window (crs-merge--show metadata preview)))
    (unwind-protect
        (crs-merge--confirm metadata preview)
      (when (window-live-p window)
        (quit-window 'kill window)))))

;;;; The preview

(defun crs-merge--outlook (preview)
  "Return a sentence that says when the merge of PREVIEW would happen."
  (pcase (crs-json-get preview :merge)
    ("merged" "This merges it now.")
    ("queued" "This puts it in the merge queue, from which GitHub merges it later.")
    ("auto" "It is blocked. With auto-merge on, GitHub merges it once the rules are met.")))

(defun crs-merge--show (metadata preview)
  "Show PREVIEW, of the pull request with METADATA, and return its window."
  (let ((text (concat (crs-text-line (crs-json-get metadata :title) 'bold) "\n"
                      (mapconcat (lambda (warning) (crs-buffer-remark ?! warning 'crs-attention))
                                 (crs-json-get preview :warnings) "")
                      (crs-buffer-remark ?• (crs-merge--outlook preview) 'default))))
    (with-current-buffer (get-buffer-create "*crs merge*")
      (special-mode)
      (visual-line-mode)
      (with-silent-modifications
        (erase-buffer)
        (insert (string-remove-suffix "\n" text)))
      (goto-char (point-min))
      (display-buffer (current-buffer)
                      '(display-buffer-at-bottom (window-height . fit-window-to-buffer))))))

;;;; The questions

(defun crs-merge--choose (prompt choices)
  "Ask with PROMPT for one of CHOICES, of which the first is the default."
  (completing-read (format-prompt (format "%s (%s)" prompt (string-join choices ", "))
                                  (car choices))
                   choices nil t nil nil (car choices)))

(defun crs-merge--read-kind (preview)
  "Return what the merge of PREVIEW is to come to, and ask if there is a choice.
Those who may bypass the rules can merge a blocked pull request at once."
  (crs-json-let (merge methods) preview
    (if (and (equal merge "auto")
             ;; There are none if a merge queue decides, which nothing bypasses.
             (> (length methods) 0)
             (equal (crs-merge--choose "When" '("auto-merge" "now")) "now"))
        "merged"
      merge)))

(defun crs-merge--read-method (preview)
  "Return a way to merge from PREVIEW, or nil.  Ask if there are several."
  (let ((methods (mapcar #'downcase (crs-json-get preview :methods))))
    (if (cdr methods) (crs-merge--choose "Merge by" methods) (car methods))))

(defun crs-merge--question (metadata kind method layers)
  "Return the question before the pull request with METADATA is merged.
KIND is what that comes to, METHOD the way or nil, and LAYERS the numbers of
those that are merged with it."
  (crs-json-let (head-sha base-ref) metadata
    (let ((what (concat crs-buffer-target " at " (crs-text-commit head-sha)
                        (and layers (format ", with %s,"
                                            (mapconcat (apply-partially #'format "#%d")
                                                       layers ", ")))))
          ;; A stack goes into the base of its lowest layer.
          (base (if layers "the stack's base" (crs-text-line base-ref)))
          (verb (or method "merge")))
      (pcase kind
        ("merged" (format "%s %s into %s now? " (capitalize verb) what base))
        ("queued" (format "Put %s in the merge queue of %s? " what base))
        ("auto" (format "Turn auto-merge on, to %s %s into %s? " verb what base))))))

(defun crs-merge--confirm (metadata preview)
  "Ask how to make the merge of PREVIEW, and make it if the user confirms it.
METADATA is that of the pull request, as the user has read it."
  (let* ((kind (crs-merge--read-kind preview))
         (method (crs-merge--read-method preview))
         (layers (crs-json-list preview :layers_below)))
    (when (yes-or-no-p (crs-merge--question metadata kind method layers))
      (crs-merge--send
       (crs-buffer-params :HeadSHA (crs-json-get metadata :head_sha)
                          :Method (and method (upcase method))
                          :Later (crs-json-boolean (not (equal kind "merged")))
                          :Previewed kind
                          :WithStack (crs-json-boolean layers))))))

;;;; Merging

(defun crs-merge--send (params)
  "Ask for `MergePR' with PARAMS, and report even if this buffer is gone by then."
  (message "Merging…")
  (crs-connection-request
   'MergePR params
   (lambda (result)
     (message (pcase (crs-json-get result :merge)
                ("merged" "Merged %s")
                ("queued" "%s is in the merge queue, and not merged yet")
                ("auto" "Auto-merge is on for %s, which is not merged yet"))
              (plist-get params :Target)))
   (lambda (sentence _kind) (message "%s" sentence))))

(provide 'crs-merge)
;;; crs-merge.el ends here

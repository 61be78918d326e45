;;; crs-checks.el --- The checks of a pull request  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The buffer that lists the checks.  Listing them asks GitHub, so each answer
;; is also passed to the review, where crs-check-notes.el shows the annotations.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'crs-ask)
(require 'crs-browse)
(require 'crs-buffer)
(require 'crs-check)
(require 'crs-check-log)
(require 'crs-check-notes)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-menu)
(require 'crs-place)
(require 'crs-redraw)
(require 'crs-rich-text)
(require 'crs-section)
(require 'crs-source)
(require 'crs-target)
(require 'crs-target-name)
(require 'crs-text)

(defvar-local crs-checks--listing nil
  "The last answer to `GetChecks' that this list has had, or nil.")

(defconst crs-checks-keys
  '(("Move"
     ("n" crs-section-next "next check")
     ("p" crs-section-previous "previous")
     ("TAB" crs-section-toggle "fold"))
    ("Check"
     ("RET" crs-checks-visit "log, or code")
     ("i" crs-ask "ask a model why")
     ("b" crs-browse "browser")
     ("~" crs-source-toggle "source of a text"))
    ("Checks"
     ("R" crs-check-rerun "run failed jobs…")
     ("g" crs-checks-refresh "refresh")
     ("q" quit-window "quit")))
  "The keys of the list of checks, as in `crs-menu-keys'.")

(defvar crs-checks-mode-map (crs-menu-keymap crs-checks-keys)
  "Keymap for `crs-checks-mode'.")

(define-derived-mode crs-checks-mode crs-buffer-mode "Checks"
  "Major mode for the checks of a pull request.

\\{crs-checks-mode-map}"
  :interactive nil
  (crs-buffer-setup crs-checks-keys
                    '((PRUpdated . crs-checks--on-updated)
                      (rerun . crs-checks-refresh)
                      (recovered . crs-checks-refresh))
                    #'crs-checks--header)
  (setq crs-browse-function #'crs-check-url-at-point)
  (crs-redraw-setup)
  (setq-local revert-buffer-function (lambda (&rest _) (crs-checks-refresh))))

;;;; Commands

(defun crs-checks ()
  "List the checks of this pull request or row, with the failures first."
  (interactive nil crs-list-mode crs-review-mode)
  (when (crs-target-name-local-p (crs-target-require))
    (user-error "Local work is not on GitHub, so it has no checks"))
  (crs-buffer-pop-beside (crs-buffer-obtain #'crs-checks-mode (crs-target-require)))
  (crs-checks-refresh))

(defun crs-checks-refresh (&optional _params)
  "Fetch the checks, and show them as they are now."
  (interactive nil crs-checks-mode)
  (crs-buffer-read 'GetChecks (crs-buffer-params) #'crs-checks--on-listed)
  (force-mode-line-update))

(defun crs-checks-visit ()
  "Open the log of the check at point.  On an annotation or a link, follow that."
  (interactive nil crs-checks-mode)
  (if (get-text-property (crs-section-point) 'crs-action)
      (crs-buffer-visit)
    (crs-check-log-open crs-buffer-target (crs-check-require) crs-check-head)))

;;;; The list

(defun crs-checks--on-updated (params)
  "Refresh the list if PARAMS tells of a change that can be to the checks."
  (when (and (get-buffer-window)
             (seq-intersection (crs-json-get params :changed) '("head" "metadata")))
    (crs-checks-refresh)))

(defun crs-checks--on-listed (listing)
  "Show LISTING, the answer to `GetChecks', here and in the review."
  (let ((first (not crs-checks--listing)))
    (setq crs-checks--listing listing
          crs-check-head (crs-json-get listing :head_sha))
    (crs-buffer-set-problems 'missing (crs-json-list listing :missing))
    (crs-buffer-draw-body #'crs-checks--insert-all)
    (when first
      (crs-place-go (or (crs-checks--first-check) (point-min)))))
  (crs-buffer-call (crs-buffer-find 'crs-review-mode crs-buffer-target)
                   #'crs-check-notes-set-listing listing))

(defun crs-checks--first-check ()
  "Return the position of the first check, or nil."
  (text-property-not-all (point-min) (point-max) 'crs-section nil))

(defun crs-checks--insert-all ()
  "Insert the checks of `crs-checks--listing'."
  (let ((checks (crs-json-list crs-checks--listing :checks)))
    (insert (crs-text-join (crs-text-face "Checks" 'crs-heading)
                           (crs-text-face (crs-text-commit crs-check-head) 'crs-name)
                           (if checks (crs-checks--counts checks) "none reported"))
            "\n")
    (mapc #'crs-checks--insert checks)))

(defun crs-checks--counts (checks)
  "Return how many of CHECKS are in each state."
  (mapconcat (lambda (state)
               (crs-text-face (format "%d %s" (cl-count state checks :test #'equal
                                                        :key #'crs-checks--state)
                                      state)
                              (crs-check-state-face state)))
             (delete-dups (mapcar #'crs-checks--state checks)) ", "))

(defun crs-checks--state (check)
  "Return the word for how CHECK stands."
  (crs-json-get check :state))

(defun crs-checks--insert (check)
  "Insert CHECK, which starts folded unless it has failed."
  (crs-json-let (id summary rendered annotations) check
    (let ((section (crs-section-begin (list 'check id) nil (crs-check-heading check) check
                                      (not (crs-check-failing-p check)))))
      (crs-section-insert section (crs-rich-text-render rendered (crs-markdown-bar)
                                                        summary (list 'check id)))
      (seq-doseq (annotation annotations)
        (crs-section-insert section (crs-checks--annotation-lines annotation))))))

(defun crs-checks--annotation-lines (annotation)
  "Return the lines that the list has for ANNOTATION, which lead to its code."
  (crs-json-let (path line level message) annotation
    (let ((face (crs-check-level-face level)))
      (crs-buffer-action
       (concat (crs-markdown-line
                (crs-text-join (crs-text-line (format "%s:%d" path line) 'link)
                               (crs-text-line level face))
                " ")
               (crs-markdown-verbatim message (concat "  " (crs-text-face "┊" face))))
       #'crs-check-show-line path line))))

(defun crs-checks--header ()
  "Return the strings of the header line."
  (list (and (crs-buffer-reading-p 'GetChecks) (crs-text-detail "Loading…"))
        (crs-buffer-hints 'crs-checks-visit "log" 'crs-ask "ask why"
                          'crs-browse "browser" 'crs-check-rerun "run again")))

(provide 'crs-checks)
;;; crs-checks.el ends here

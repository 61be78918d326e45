;;; crs-checks.el --- The checks of a pull request  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The buffer that lists them, and their annotations in a review.
;;
;; Listing them asks GitHub.  So a review does that by itself only if a check
;; fails, and again only when its metadata says something new about them.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'crs-annotation)
(require 'crs-ask)
(require 'crs-browse)
(require 'crs-buffer)
(require 'crs-check)
(require 'crs-check-log)
(require 'crs-connection)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-markdown)
(require 'crs-menu)
(require 'crs-note)
(require 'crs-place)
(require 'crs-rich-text)
(require 'crs-redraw)
(require 'crs-section)
(require 'crs-source)
(require 'crs-target)
(require 'crs-target-name)
(require 'crs-text)

(defvar-local crs-checks--listing nil
  "The last answer to `GetChecks' that this list or review has had, or nil.")

(defvar-local crs-checks--fetched-for nil
  "What this review's metadata said of the checks when it last asked for them.")

(defvar-local crs-checks--hidden nil
  "Non-nil if the reader has switched this review's annotations off.")

(defvar-local crs-checks--note-keys nil
  "The keys of the notes that the checks have in this review.")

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
                   #'crs-checks--set-review-listing listing))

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

(defun crs-checks--level-face (level)
  "Return the face for LEVEL, which says how grave an annotation is."
  (pcase level
    ("failure" 'crs-bad)
    ("warning" 'crs-attention)
    (_ 'crs-name)))

(defun crs-checks--annotation-lines (annotation)
  "Return the lines that the list has for ANNOTATION, which lead to its code."
  (crs-json-let (path line level message) annotation
    (let ((face (crs-checks--level-face level)))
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

;;;; Annotations in a review

(defun crs-checks-annotate-review (&optional hidden)
  "Show the annotations of the checks in this review, unless they are HIDDEN.
Fetch the checks if they are wanted and may have changed."
  (setq crs-checks--hidden hidden)
  (crs-checks--fetch-if-due)
  (crs-checks--sync-notes))

(defun crs-checks--review-state ()
  "Return what the metadata of this review says of the checks."
  (mapcar #'crs-load-metadata '(:head_sha :ci :failing_checks)))

(defun crs-checks--fetch-if-due ()
  "Ask for the checks if some fail or were listed, once for each state of them."
  (let ((state (crs-checks--review-state))
        (review (current-buffer)))
    (when (and (or crs-checks--listing (equal (crs-load-metadata :ci) "failing"))
               (not (equal state crs-checks--fetched-for)))
      (setq crs-checks--fetched-for state)
      (crs-connection-request
       'GetChecks (crs-buffer-params)
       (lambda (listing)
         (crs-buffer-call review (lambda ()
                                   (when (eq state crs-checks--fetched-for)
                                     (crs-checks--set-review-listing listing)))))
       ;; The user has not asked for them, and the list says why if they do.
       #'ignore))))

(defun crs-checks--set-review-listing (listing)
  "Make LISTING, an answer to `GetChecks', the one that this review shows."
  (setq crs-checks--listing listing)
  (unless crs-checks--fetched-for
    (setq crs-checks--fetched-for (crs-checks--review-state)))
  (crs-checks--sync-notes))

(defun crs-checks--sync-notes ()
  "Show the annotations of the checks if they are of the commit on screen."
  (unless (crs-load-incomplete-p)
    (crs-json-let (head-sha checks) crs-checks--listing
      (let ((notes (and (not crs-checks--hidden)
                        (equal head-sha (crs-load-shown-commit))
                        (seq-filter #'crs-annotation-placeable-p
                                    (seq-mapcat #'crs-checks--notes checks)))))
        (save-restriction
          (widen)
          (cl-callf crs-note-retain crs-checks--note-keys (mapcar #'crs-note-key notes))
          (mapc #'crs-note-put notes))))))

(defun crs-checks--notes (check)
  "Return a note for each annotation of CHECK."
  (mapcar (apply-partially #'crs-checks--note check) (crs-json-get check :annotations)))

(defun crs-checks--note (check annotation)
  "Return the note for ANNOTATION, which CHECK has made."
  (crs-json-let (path line level message) annotation
    (let* ((face (crs-checks--level-face level))
           (location (list path "RIGHT" (and (> line 0) line)))
           (source (concat "Check: " (crs-json-get check :name)))
           (url (crs-json-get check :url)))
      (crs-note-make
       :key (list 'annotation (crs-json-get check :id) message location)
       :version level :location location :open t
       :data (list :content message :check check)
       :heading (propertize (crs-text-join (crs-text-line source 'bold) (crs-text-line level face))
                            'crs-url url)
       :body (propertize (crs-markdown-verbatim message (crs-note-bar face "┊")) 'crs-url url)))))

(provide 'crs-checks)
;;; crs-checks.el ends here

;;; crs-list.el --- The list of pull requests  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The list is real org text, written by the daemon, so tag searches and
;; sparse trees work on it.  This file adds keys, a few faces, and a header
;; line that says how far the list can be trusted.

;;; Code:

(require 'cl-lib)
(require 'org)
(require 'seq)
(require 'crs-auth)
(require 'crs-buffer)
(require 'crs-compose)
(require 'crs-connection)
(require 'crs-faces)
(require 'crs-fetch)
(require 'crs-gc)
(require 'crs-json)
(require 'crs-menu)
(require 'crs-outbox)
(require 'crs-place)
(require 'crs-report)
(require 'crs-review)
(require 'crs-rows)
(require 'crs-text)
(require 'crs-unsent)

(defvar-local crs-list--reply nil
  "The last answer to `GetAllReviews', or nil.")

(defvar-local crs-list--leftovers 0
  "How many half-typed texts there are.")

(defconst crs-list-keys
  '(("Move"
     ("n" crs-list-next "next")
     ("p" crs-list-previous "previous")
     ("TAB" crs-list-toggle "fold")
     ("<backtab>" org-shifttab "fold all"))
    ("Pull request"
     ("RET" crs-list-open "review")
     ("C" crs-list-reports "reports"))
    ("List"
     ("g" crs-list-sync "sync")
     ("F" crs-fetch-queue "fetch for offline")
     ("B" crs-outbox "outbox")
     ("R" crs-resume "resume half-typed")
     ("q" quit-window "quit")))
  "The keys of the list, as in `crs-menu-keys'.")

(defvar crs-list-mode-map (crs-menu-keymap crs-list-keys)
  "Keymap for `crs-list-mode'.")

(define-derived-mode crs-list-mode org-mode "Reviews"
  "Major mode for the list of pull requests.

\\{crs-list-mode-map}"
  :interactive nil
  (crs-buffer-setup crs-list-keys
                    '((ReviewsUpdated . crs-list--read)
                      (ConfigChanged . crs-list--read)
                      (OutboxUpdated . crs-list--read)
                      (written . crs-list--read)
                      (unsent . crs-list--count-leftovers)
                      (recovered . crs-list--read))
                    #'crs-list--header)
  (setq crs-place-function #'crs-rows-place
        wrap-prefix "   ")
  (setq-local revert-buffer-function (lambda (&rest _) (crs-list-sync))
              org-element-use-cache nil)
  ;; The daemon puts these into titles to keep them from acting as markup.
  (aset buffer-display-table #x200B [])
  (font-lock-add-keywords nil '((crs-list--fontify)) 'append)
  (add-function :around (local 'font-lock-fontify-region-function)
                #'crs-list--fontify-below-status))

(defun crs-list-show ()
  "Show the list in the selected window."
  (let ((name "*crs*"))
    (with-current-buffer (get-buffer-create name)
      (unless (derived-mode-p 'crs-list-mode)
        (crs-list-mode)
        (crs-buffer-draw-status))
      (crs-list--read))
    (pop-to-buffer-same-window name)))

;;;; Contents

(defun crs-list--read (&optional _params)
  "Show the list as the daemon has stored it."
  (crs-gc-postpone)
  (crs-buffer-read 'GetAllReviews '(:Items :json-false) #'crs-list--draw))

(defun crs-list--count ()
  "Return how many different pull requests the list has."
  (or (crs-json-get crs-list--reply :count) 0))

(defun crs-list--draw (reply)
  "Show REPLY, the answer to `GetAllReviews'."
  (crs-json-let (content count errors warning) reply
    (let ((was-empty (zerop (crs-list--count))))
      (setq crs-list--reply reply)
      (crs-buffer-set-problems 'sync (append errors nil))
      (crs-buffer-set-problems 'rate-limit (and warning (list warning)))
      (crs-list--check-outbox)
      (crs-list--count-leftovers)
      (crs-rows-update (if (> count 0) content (crs-list--why-empty reply)))
      (when was-empty (crs-list--go-to-first-row))
      (force-mode-line-update))))

(defun crs-list--count-leftovers (&optional _params)
  "Count the half-typed texts again."
  (setq crs-list--leftovers (length (crs-unsent-all))))

(defun crs-list--outbox-count ()
  "Return how many items the outbox has."
  (or (crs-json-get crs-list--reply :outbox_count) 0))

(defun crs-list--check-outbox ()
  "Name the items of the outbox that were stopped, perhaps while Emacs was away."
  (if (zerop (crs-list--outbox-count))
      (crs-buffer-set-problems 'stopped nil)
    (crs-buffer-read
     'GetOutbox nil
     (lambda (result)
       (crs-buffer-set-problems
        'stopped (mapcar #'crs-outbox-why-stopped
                         (seq-filter #'crs-outbox-stopped-p (crs-json-list result :items))))))))

(defun crs-list--go-to-first-row ()
  "Move to the first pull request, or to the top if there is none."
  (crs-place-go (save-excursion
                  (goto-char (point-min))
                  (if (re-search-forward "^\\*\\* " nil t)
                      (match-beginning 0)
                    (point-min)))))

(defun crs-list--why-empty (reply)
  "Return the text for a list without rows, which REPLY explains."
  (crs-json-let (content errors syncing synced-at) reply
    (cond ((> (length errors) 0)
           "The list could not be fetched, so reviews may be waiting for you.\n")
          ((and syncing (not synced-at)) "Fetching your pull requests…\n")
          ((equal content "") "The config file has no Workflows, so nothing is listed.\n")
          ((not synced-at)
           (format "The list has not been fetched yet; %s.\n"
                   (crs-menu-hint 'crs-list-sync "does that")))
          (t (concat "Nothing waits for you.\n\n" content)))))

(defun crs-list--header ()
  "Return the strings of the header line."
  (crs-json-let (syncing synced-at) crs-list--reply
    (list (and (> (crs-list--count) 0)
               (crs-text-count (crs-list--count) "pull request"))
          (crs-text-detail (cond (synced-at (concat "synced " (crs-text-age synced-at)))
                                 (crs-list--reply "never synced")
                                 ((not (crs-buffer-problems)) "Loading…")))
          (and syncing (crs-connection-ready-p)
               (crs-text-face "syncing…" 'crs-attention))
          (crs-fetch-progress)
          (and (> (crs-list--outbox-count) 0)
               (crs-text-face (format "%d in the outbox (%s)" (crs-list--outbox-count)
                                      (crs-menu-hint 'crs-outbox "shows it"))
                              'crs-attention))
          (and (> crs-list--leftovers 0)
               (crs-text-face (format "%d half typed (%s)" crs-list--leftovers
                                      (crs-menu-hint 'crs-resume "resumes"))
                              'crs-draft))
          (crs-buffer-hints))))

;;;; Faces

(defconst crs-list--detail-faces
  '(("\\+[0-9]+\\|\\(?:CI \\)?✓" . crs-good)
    ("−[0-9]+\\|CI ✗" . crs-bad)
    ("asked you\\b" . crs-attention))
  "An alist from what the details of a row can say to its face.")

(defun crs-list--fontify-below-status (fontify start end &rest rest)
  "Call FONTIFY on the region from START to END with REST, less the status.
An error can quote [[AIFeatures]], which org would draw as a link."
  (let ((start (max start (crs-buffer-body-start))))
    (when (< start end)
      (apply fontify start end rest))))

(defun crs-list--fontify (limit)
  "Add faces to the tags and details of the rows up to LIMIT.  Return nil."
  (while (< (point) limit)
    (cond ((looking-at "\\*\\* \\(?:TODO\\|DONE\\) \\(.*?\\)\\(?: +\\(:[^ \n]+:\\)\\)?$")
           (crs-list--fontify-headline))
          ((eq (char-after) ?\s) (crs-list--fontify-details)))
    (forward-line)))

(defun crs-list--fontify-headline ()
  "Add faces to the headline that was just matched."
  (let ((tags (match-beginning 2))
        (case-fold-search nil))
    (put-text-property (match-beginning 1) (match-end 1) 'face 'crs-list-title)
    (when tags
      (put-text-property tags (line-end-position) 'face 'crs-detail)
      (goto-char tags)
      (while (re-search-forward ":\\(conflict\\|easy\\|medium\\|hard\\)\\(:\\)"
                                (line-end-position) t)
        (put-text-property (match-beginning 1) (match-end 1) 'face
                           (if (equal (match-string 1) "conflict")
                               'crs-bad
                             (crs-faces-ease (match-string 1))))
        (goto-char (match-beginning 2))))))

(defun crs-list--fontify-details ()
  "Add faces to the line of details at point."
  (let ((end (line-end-position)))
    (search-forward "]]" end t)
    (put-text-property (point) end 'face 'crs-detail)
    (pcase-dolist (`(,regexp . ,face) crs-list--detail-faces)
      (save-excursion
        (while (re-search-forward regexp end t)
          (put-text-property (match-beginning 0) (match-end 0) 'face face))))))

;;;; Commands

(defun crs-list--require-target ()
  "Return the target of the row at point, which there must be."
  (or (crs-rows-target) (user-error "No pull request here")))

(defun crs-list-open ()
  "Review the pull request at point."
  (interactive nil crs-list-mode)
  (crs-review-open (crs-list--require-target)))

(defun crs-list-reports ()
  "Show all reports on the pull request at point, and run those that are due."
  (interactive nil crs-list-mode)
  (crs-report-open-all (crs-list--require-target)))

(defun crs-list-sync ()
  "Fetch the list again."
  (interactive nil crs-list-mode)
  ;; The user may have been told of a missing token, and have added it.
  (when (crs-json-list crs-list--reply :errors)
    (crs-auth-supply))
  (crs-buffer-request 'SyncReviews nil #'crs-list--read))

(defun crs-list-toggle ()
  "Fold the section or the row at point, or open it."
  (interactive nil crs-list-mode)
  (when (org-before-first-heading-p)
    (user-error "Nothing to fold here"))
  (org-back-to-heading)
  (let ((start (line-end-position)))
    (crs-rows-fold start (save-excursion (org-end-of-subtree t) (point))
                   (not (invisible-p start)))))

(defun crs-list-next (count)
  "Move to the next visible pull request, COUNT times."
  (interactive "p" crs-list-mode)
  (dotimes (_ (abs count))
    (goto-char
     (or (save-excursion
           (cl-loop while (and (zerop (forward-line (cl-signum count))) (not (eobp)))
                    thereis (and (looking-at-p "\\*\\* ") (not (invisible-p (point)))
                                 (point))))
         (user-error "No %s pull request" (if (> count 0) "next" "previous"))))))

(defun crs-list-previous (count)
  "Move to the previous visible pull request, COUNT times."
  (interactive "p" crs-list-mode)
  (crs-list-next (- count)))

(provide 'crs-list)
;;; crs-list.el ends here

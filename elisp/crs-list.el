;;; crs-list.el --- The list of pull requests  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The list is real org text, written by the daemon, so tag searches and
;; sparse trees work on it.  This file adds keys, a count on each section, and
;; a header line that says how far the list can be trusted.

;;; Code:

(require 'cl-lib)
(require 'org)
(require 'seq)
(require 'subr-x)
(require 'crs-auth)
(require 'crs-browse)
(require 'crs-buffer)
(require 'crs-checks)
(require 'crs-compose)
(require 'crs-connection)
(require 'crs-evil)
(require 'crs-faces)
(require 'crs-fetch)
(require 'crs-gc)
(require 'crs-json)
(require 'crs-menu)
(require 'crs-outbox)
(require 'crs-place)
(require 'crs-report)
(require 'crs-review)
(require 'crs-row-faces)
(require 'crs-rows)
(require 'crs-snooze)
(require 'crs-target)
(require 'crs-text)
(require 'crs-unsent)

(declare-function crs-search "crs")

(defvar-local crs-list--reply nil
  "The last answer to `GetAllReviews', or nil.")

(defvar-local crs-list--leftovers 0
  "How many half-typed texts there are.")

(defvar-local crs-list--urls nil
  "A vector of the web pages of the rows, in their order.")

(defconst crs-list-row-keys
  '(("Move"
     ("n" crs-list-next "next")
     ("p" crs-list-previous "previous")
     ("TAB" crs-list-toggle "fold")
     ("<backtab>" org-shifttab "fold all"))
    ("Pull request"
     ("RET" crs-list-open "review")
     ("C" crs-list-reports "reports")
     ("K" crs-checks "checks")
     ("b" crs-browse "browser")
     ("z" crs-snooze "snooze, wake, drop")))
  "The keys that the list shares with a search, as in `crs-menu-keys'.")

(defconst crs-list-keys
  `(,@crs-list-row-keys
    ("List"
     ("g" crs-list-sync "sync")
     ("/" crs-search "search GitHub…")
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
  ;; Font lock forgets added keywords when a derived mode takes over.
  :after-hook (crs-row-faces-setup)
  (crs-buffer-setup crs-list-keys
                    '((ReviewsUpdated . crs-list--read)
                      (ConfigChanged . crs-list--read)
                      (OutboxUpdated . crs-list--read)
                      (written . crs-list--read)
                      (snoozing . crs-rows-leave)
                      (unsent . crs-list--count-leftovers)
                      (recovered . crs-list--read))
                    #'crs-list--header)
  (setq crs-place-function #'crs-rows-place
        crs-browse-function #'crs-list--url
        crs-evil-fold-function #'crs-list-toggle)
  (setq-local revert-buffer-function (lambda (&rest _) (crs-list-sync))
              org-element-use-cache nil)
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

(defun crs-list--counts ()
  "Say how many local requests and different pull requests the list has."
  (crs-json-let (count urls) crs-list--reply
    ;; Only local work has no page.
    (let* ((local (seq-count #'string-empty-p urls))
           (pulls (- (or count 0) local)))
      (crs-text-join (and (> local 0) (crs-text-count local "local request"))
                     (and (> pulls 0) (crs-text-count pulls "pull request"))))))

(defun crs-list--draw (reply)
  "Show REPLY, the answer to `GetAllReviews'."
  (crs-json-let (content count errors warning) reply
    (setq crs-list--reply reply)
    (crs-buffer-set-problems 'sync (append errors nil))
    (crs-buffer-set-problems 'rate-limit (and warning (list warning)))
    (crs-list--check-outbox)
    (crs-list--count-leftovers)
    (crs-list-show-rows (if (> count 0) content (crs-list--why-empty reply)) reply)))

(defun crs-list-show-rows (content reply)
  "Make CONTENT the org text of this buffer.  REPLY has its sections and URLs."
  (setq crs-list--urls (crs-json-get reply :urls))
  (save-restriction
    (widen)
    (let ((sections (crs-json-list reply :sections))
          (was-empty (not (crs-list--first-row)))
          (had-snoozed crs-rows-snoozed-headline)
          (tick (buffer-chars-modified-tick)))
      (setq crs-rows-snoozed-headline (crs-list--snoozed-headline sections))
      (crs-rows-update content)
      (crs-list--show-counts sections)
      (unless had-snoozed
        (crs-rows-fold-snoozed))
      ;; The line of a stack depends on rows that may not have been replaced.
      (unless (= tick (buffer-chars-modified-tick))
        (font-lock-flush))
      (when was-empty
        (crs-place-go (or (crs-list--first-row) (point-min))))
      (crs-list--leave-fold)))
  (force-mode-line-update))

(defun crs-list--snoozed-headline (sections)
  "Return the headline of the one of SECTIONS that is to start folded, or nil."
  (when-let* ((section (seq-find (lambda (section) (crs-json-get section :folded)) sections)))
    (concat "* " (crs-json-get section :title))))

(defun crs-list--show-counts (sections)
  "Show the count of each of SECTIONS after its headline."
  (remove-overlays nil nil 'crs-list-count t)
  (cl-loop for (_headline end) in (crs-rows-sections)
           for section in sections
           for count = (crs-text-detail (format " (%d)" (crs-json-get section :count)))
           for overlay = (make-overlay (1- end) end)
           do (overlay-put overlay 'crs-list-count t)
           ;; An `after-string' would be folded away with the section.
           do (overlay-put overlay 'display (concat (string (char-before end)) count))))

(defun crs-list--leave-fold ()
  "If point has followed its row into a fold, move to the fold's headline."
  (when (invisible-p (line-end-position 0))
    (while (and (invisible-p (line-end-position 0)) (zerop (forward-line -1))))
    (crs-place-go (point))))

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

(defun crs-list--first-row ()
  "Return the start of the first pull request, or nil if there is none."
  (save-excursion
    (goto-char (point-min))
    (and (re-search-forward "^\\*\\* " nil t) (match-beginning 0))))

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
    (list (crs-list--counts)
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

(defun crs-list--fontify-below-status (fontify start end &rest rest)
  "Call FONTIFY on the region from START to END with REST, less the status.
An error can quote [[AIFeatures]], which org would draw as a link."
  (let ((start (max start (crs-buffer-body-start))))
    (when (< start end)
      (apply fontify start end rest))))

;;;; Commands

(defun crs-list--url ()
  "Return the web page of the pull request at point, or nil."
  (when (crs-rows-target)
    (seq-elt crs-list--urls (crs-rows-index))))

(defun crs-list-open ()
  "Review the pull request at point."
  (interactive nil crs-list-mode)
  (crs-review-open (crs-target-require)))

(defun crs-list-reports ()
  "Show all reports on the pull request at point, and run those that are due."
  (interactive nil crs-list-mode)
  (crs-report-open-all (crs-target-require)))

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
    (goto-char (or (crs-rows-visible-row (cl-signum count))
                   (user-error "No %s pull request" (if (> count 0) "next" "previous"))))))

(defun crs-list-previous (count)
  "Move to the previous visible pull request, COUNT times."
  (interactive "p" crs-list-mode)
  (crs-list-next (- count)))

(provide 'crs-list)
;;; crs-list.el ends here

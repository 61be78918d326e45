;;; crs-search.el --- A search on GitHub, shown as a list  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Each search has a buffer of its own, with the keys and faces of the list.
;; It asks GitHub only when the user does.

;;; Code:

(require 'subr-x)
(require 'crs-buffer)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-list)
(require 'crs-menu)
(require 'crs-rows)
(require 'crs-text)

(declare-function crs-search "crs")

(defvar-local crs-search--query nil
  "The search of this buffer, in GitHub's syntax.")

(defvar-local crs-search--count nil
  "How many pull requests the search has found, or nil before its answer.")

(defconst crs-search-keys
  `(,@crs-list-row-keys
    ("Search"
     ("g" crs-search-again "search again")
     ("/" crs-search "new search…")
     ("q" quit-window "quit")))
  "The keys of a search, as in `crs-menu-keys'.")

(defvar crs-search-mode-map (crs-menu-keymap crs-search-keys)
  "Keymap for `crs-search-mode'.")

(define-derived-mode crs-search-mode crs-list-mode "Search"
  "Major mode for the pull requests that a search has found.

\\{crs-search-mode-map}"
  :interactive nil
  (crs-buffer-setup crs-search-keys
                    '((snoozing . crs-rows-leave)
                      (recovered . crs-search--recover))
                    #'crs-search--header)
  (setq-local revert-buffer-function (lambda (&rest _) (crs-search-again))))

(defun crs-search-show (query)
  "Show what QUERY finds on GitHub, in the selected window."
  (pop-to-buffer-same-window (get-buffer-create (format "*crs search: %s*" query)))
  (unless (derived-mode-p 'crs-search-mode)
    (crs-search-mode)
    (setq crs-search--query query)
    (crs-buffer-draw-status))
  (crs-search-again))

(defun crs-search-again ()
  "Run the search of this buffer again."
  (interactive nil crs-search-mode)
  (crs-buffer-read 'SearchPRs (list :Query crs-search--query) #'crs-search--draw)
  (force-mode-line-update))

(defun crs-search--recover (_params)
  "Search again if the daemon stopped before it had answered."
  (unless crs-search--count
    (crs-search-again)))

(defun crs-search--draw (reply)
  "Show REPLY, the answer to `SearchPRs'."
  (crs-json-let (content count warning) reply
    (setq crs-search--count count)
    (crs-buffer-set-problems 'incomplete (and warning (list warning)))
    (crs-list-show-rows (if (> count 0) content (concat content "No pull request matches.\n"))
                        reply)))

(defun crs-search--header ()
  "Return the strings of the header line."
  (list (and crs-search--count (crs-text-count crs-search--count "pull request"))
        (and (crs-buffer-reading-p 'SearchPRs) (crs-text-face "searching…" 'crs-attention))
        (crs-buffer-hints 'crs-search-again "searches again")))

(provide 'crs-search)
;;; crs-search.el ends here

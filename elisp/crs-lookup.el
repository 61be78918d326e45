;;; crs-lookup.el --- Definitions and references at the head  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The xref backend `crs'.  The daemon searches, so this needs no language
;; server and no trust.
;;
;; Xref wants its answer at once, which makes this the one place where a
;; command waits for what may be the network.  It says so, and can be quit.

;;; Code:

(require 'cl-lib)
(require 'subr-x)
(require 'xref)
(require 'crs-buffer)
(require 'crs-checkout)
(require 'crs-connection)
(require 'crs-diff)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-text)
(require 'crs-worktree)

(defconst crs-lookup--hyphenated-regexp
  (rx "." (or "el" "lisp" "cl" "clj" "cljs" "cljc" "scm" "rkt" "fnl" "css" "scss") eos)
  "Match the name of a file in whose language a name can have a hyphen.")

(cl-defstruct (crs-lookup--location (:constructor crs-lookup--location-make) (:copier nil))
  "A LINE of the file PATH in the WORKTREE of TARGET, on which NAME stands.
LINE is counted in COMMIT.  CERTAIN is nil if NAME there may be a namesake."
  target worktree path line commit name certain)

;;;; What is at point

(defun crs-lookup--name-in-review ()
  "Return the name at point in a review, or nil."
  (let ((letters (if (string-match-p crs-lookup--hyphenated-regexp
                                     (or (crs-diff-path-at (point)) ""))
                     "[:alnum:]_$-"
                   "[:alnum:]_$"))
        ;; The sign of a line is no part of its code.
        (start (+ (line-beginning-position) (if (crs-diff-run-at (point)) 1 0))))
    (save-excursion
      (goto-char (max start (point)))
      (skip-chars-backward letters start)
      (let ((from (point)))
        (and (> (skip-chars-forward letters) 0)
             (buffer-substring-no-properties from (point)))))))

(defun crs-lookup--name-at-point ()
  "Return the name at point, or nil."
  (if crs-worktree-origin (thing-at-point 'symbol t) (crs-lookup--name-in-review)))

(defun crs-lookup--line-at-point ()
  "Return (COMMIT PATH LINE) for the line at point, or nil if no commit has it."
  (if crs-worktree-origin
      (crs-json-let (head-sha path) crs-worktree-origin
        (and (not (buffer-modified-p))
             (list head-sha (file-relative-name buffer-file-name path)
                   (line-number-at-pos nil t))))
    (pcase (crs-diff-location)
      (`(,path "RIGHT" ,line) (list (crs-load-shown-commit) path line)))))

;;;; Asking

(defun crs-lookup--request (method params doing)
  "Ask for METHOD with PARAMS, wait for the result and return it.
If that takes a while, tell the user what the daemon is DOING."
  (let ((slow-after (+ (float-time) 0.3))
        result refusal)
    (crs-connection-request method params
                            (lambda (reply) (setq result reply))
                            (lambda (sentence _kind) (setq refusal sentence)))
    (save-current-buffer
      (while (and (not (or result refusal)) (< (float-time) slow-after))
        (accept-process-output nil 0.01))
      (unless (or result refusal)
        (with-temp-message (substitute-command-keys
                            (concat doing "… (\\[keyboard-quit] stops waiting)"))
          (while (not (or result refusal))
            (accept-process-output nil 0.05)))))
    (or result (user-error "%s" refusal))))

(defun crs-lookup--search (method params line)
  "Return the answer to METHOD with PARAMS, for a name on LINE.
LINE is as `crs-lookup--line-at-point' returns it."
  (pcase-let* ((`(,commit ,path ,number) line)
               (found (crs-lookup--request
                       method (append params (and line (list :Filename path :Line number)))
                       "Searching, which may first clone the repository")))
    ;; After a push that is not on screen yet, that number is other code.
    (if (and line (not (equal commit (crs-json-get found :head_sha))))
        (crs-lookup--search method params nil)
      found)))

(defun crs-lookup--head-line (name)
  "Return the line at point if NAME is at point and the line is one of the head."
  (let ((line (crs-lookup--line-at-point)))
    (and (equal name (crs-lookup--name-at-point))
         (or crs-worktree-origin (crs-load-at-head-p))
         line)))

(defun crs-lookup--find (method name)
  "Return the xref items that METHOD finds for NAME."
  (let* ((target (or (plist-get crs-worktree-origin :target) crs-buffer-target))
         (params (crs-checkout-params target))
         (found (crs-lookup--search method `(:Name ,name ,@params) (crs-lookup--head-line name))))
    (crs-json-let (head-sha locations total) found
      (when (> total 0)
        (let ((worktree (crs-lookup--request 'GetWorktree params "Checking the files out")))
          (unless (crs-json-get worktree :is_own)
            (crs-worktree-note worktree))
          (when (> total (length locations))
            (message "These are the first %d of %d lines" (length locations) total))
          (mapcar (lambda (location)
                    (crs-json-let (path line text certain) location
                      (xref-make (crs-lookup--summary text name)
                                 (crs-lookup--location-make
                                  :target target :worktree worktree :path path :line line
                                  :commit head-sha :name name :certain certain))))
                  locations))))))

(defun crs-lookup--name-regexp (name)
  "Return a regexp whose first group matches NAME, but not in a longer name."
  (rx (or bol (not (any alnum "_"))) (group (literal name)) (or eol (not (any alnum "_")))))

(defun crs-lookup--summary (text name)
  "Return TEXT, a line of code, with NAME marked in it."
  (let ((summary (copy-sequence (crs-text-line text)))
        (case-fold-search nil))
    (when (string-match (crs-lookup--name-regexp name) summary)
      (add-face-text-property (match-beginning 1) (match-end 1) 'xref-match nil summary))
    summary))

;;;; The backend

(cl-defmethod xref-backend-identifier-at-point ((_backend (eql 'crs)))
  "Return the name at point, or nil."
  (crs-lookup--name-at-point))

(cl-defmethod xref-backend-identifier-completion-table ((_backend (eql 'crs)))
  "Return no names, since the daemon lists none."
  nil)

(cl-defmethod xref-backend-definitions ((_backend (eql 'crs)) name)
  "Return the definitions of NAME at the head."
  (crs-lookup--find 'FindDefinitions name))

(cl-defmethod xref-backend-references ((_backend (eql 'crs)) name)
  "Return the lines that have NAME at the head."
  (crs-lookup--find 'FindReferences name))

(cl-defmethod xref-location-group ((location crs-lookup--location))
  "Return the file of LOCATION, with a remark if it has only the same word."
  (concat (crs-text-line (crs-lookup--location-path location))
          (and (not (crs-lookup--location-certain location)) " (only the same word)")))

(cl-defmethod xref-location-line ((location crs-lookup--location))
  "Return the number of the line of LOCATION."
  (crs-lookup--location-line location))

(defun crs-lookup--visit-own (location)
  "Visit the user's own file for LOCATION.  Return (BUFFER LINE), as it is now."
  (pcase-let* (((cl-struct crs-lookup--location target worktree path line commit) location)
               (checkout (crs-json-get worktree :path))
               (params `(:Target ,target :Dir ,checkout
                                 ,@(crs-checkout-line-params checkout path line commit))))
    (crs-json-let (file line) (crs-lookup--request 'LocateLine params "Finding the line")
      (list (crs-checkout-find-file file) line))))

(defun crs-lookup--visit (location)
  "Visit the file of LOCATION.  Return (BUFFER LINE WARNING)."
  (pcase-let (((cl-struct crs-lookup--location target worktree path line commit) location))
    (if (crs-json-get worktree :is_own)
        (crs-lookup--visit-own location)
      (list (crs-worktree-find-file target worktree path) line
            (crs-worktree-warning worktree commit)))))

(cl-defmethod xref-location-marker ((location crs-lookup--location))
  "Visit the file of LOCATION, and return a marker for the name on its line."
  (pcase-let (((cl-struct crs-lookup--location name certain) location)
              (`(,buffer ,line ,warning) (crs-lookup--visit location))
              (case-fold-search nil))
    (with-current-buffer buffer
      (cond (warning (message "%s" warning))
            ((not certain) (message "This line has the word %s, which may mean something else"
                                    name)))
      (save-excursion
        (save-restriction
          (widen)
          (goto-char (point-min))
          (forward-line (1- line))
          (when (re-search-forward (crs-lookup--name-regexp name) (line-end-position) t)
            (goto-char (match-beginning 1)))
          (point-marker))))))

(provide 'crs-lookup)
;;; crs-lookup.el ends here

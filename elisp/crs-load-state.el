;;; crs-load-state.el --- What a review buffer has loaded  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; crs-load.el fills a review buffer, and records here what is on screen and
;; what is still to come.  Other files only read that, and so need not
;; require the loader.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-json)

;;;; What is on screen

(defvar-local crs-load-outline nil
  "The outline of the pull request on screen, or nil before there is one.
An outline is what the daemon says of a pull request beside its diff: the
metadata, the commits, the conversation and the list of files.")

(defvar-local crs-load-view nil
  "How the diff on screen was asked for: a list.
With `since' it has only the changes since the reader's last review,
with `whitespace' it ignores changes of white space, and with `cohorts' its
files are grouped.  With (scope . PARAMS) it has only the commit or the two
versions that those parameters of `OpenPR' name.")

(defun crs-load-require-outline ()
  "Return `crs-load-outline', which there must be."
  (or crs-load-outline (user-error "The pull request has not been loaded")))

(defun crs-load-metadata (key)
  "Return the field KEY of the metadata in `crs-load-outline'."
  (crs-json-get (crs-json-get crs-load-outline :metadata) key))

(defun crs-load-scope ()
  "Return the commit or the two versions on screen, or nil for the whole diff."
  (crs-json-get crs-load-outline :scope))

(defun crs-load-commit-index (sha)
  "Return the index among the commits of the one that starts with SHA, or nil."
  (seq-position (crs-json-get crs-load-outline :commits) sha
                (lambda (commit sha) (string-prefix-p sha (crs-json-get commit :sha)))))

(defun crs-load-whole-diff-id (&optional outline)
  "Return the id of the whole diff of OUTLINE, by default the one on screen.
Reports, plugins and the preview count their lines in that diff."
  (crs-json-let (scope diff-id) (or outline crs-load-outline)
    (if scope (crs-json-get scope :whole_diff_id) diff-id)))

(defun crs-load-shown-commit ()
  "Return the commit whose files are the new side of the diff on screen."
  (or (crs-json-get (crs-load-scope) :to) (crs-load-metadata :head_sha)))

(defun crs-load-at-head-p ()
  "Return non-nil if the new line numbers on screen are those of the head."
  (equal (crs-load-shown-commit) (crs-load-metadata :head_sha)))

(defun crs-load-old-side-real-p ()
  "Return non-nil if the old line numbers on screen are those of a real file.
A comparison of two heads leaves out what a rebase brought in, so its are not."
  (crs-json-let (scope since) crs-load-outline
    (if scope (crs-json-get scope :commit) (not since))))

(defun crs-load-view-with-scope (view scope)
  "Return VIEW, as in `crs-load-view', of SCOPE or, if that is nil, of everything."
  (append (and scope (list (cons 'scope scope)))
          (remq 'since (remq (assq 'scope view) view))))

;;;; What is still to come

(cl-defstruct (crs-load-state (:constructor crs-load-state--make) (:copier nil))
  "How far a review buffer is behind what the daemon has stored."
  (request nil :documentation "\
The request for the diff that is under way, or nil.
It is a new list (VIEW) each time, with VIEW as in `crs-load-view'.  A reply
is dropped unless the list that it was asked for is still here.")
  (incomplete t :documentation "\
Non-nil until the last part of the diff is in the buffer.
It stays so without a request if one has failed midway.")
  (catch-up-due nil :documentation "\
Non-nil if the store may have changed since the outline was last read.")
  (changed-threads nil :documentation "\
The ids of the threads that have changed in the store, or t if any may have.")
  (when-current nil :documentation "\
A function to call once the buffer has caught up with the store, or nil.")
  (pending-update nil :documentation "\
What the store has that would move the text on screen, or nil.
See `crs-load-pending-update'."))

(defvar-local crs-load-state--current nil
  "The loading state of this buffer, or nil until it is first needed.")

(defun crs-load-state ()
  "Return the loading state of this buffer."
  (or crs-load-state--current
      (setq crs-load-state--current (crs-load-state--make))))

(defun crs-load-busy-p ()
  "Return non-nil while a request for this buffer's diff is under way."
  (and (crs-load-state-request (crs-load-state)) t))

(defun crs-load-wanted-view ()
  "Return the view that is on its way, or else `crs-load-view'."
  (if-let* ((request (crs-load-state-request (crs-load-state))))
      (car request)
    crs-load-view))

(defun crs-load-replacing-p ()
  "Return non-nil if the diff on screen may be about to give way to another."
  (and (crs-load-busy-p)
       (not (and (crs-load-incomplete-p) (equal (crs-load-wanted-view) crs-load-view)))))

(defun crs-load-incomplete-p ()
  "Return non-nil if this buffer lacks all or part of its diff."
  (crs-load-state-incomplete (crs-load-state)))

(defun crs-load-pending-update ()
  "Return the update that waits for the user to ask for it, or nil.
It is `push' for a new head, `diff' for another diff of the same head, or
`order' for another order of the files."
  (crs-load-state-pending-update (crs-load-state)))

(provide 'crs-load-state)
;;; crs-load-state.el ends here

;;; crs-load-state.el --- What a review buffer has loaded  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; crs-load.el fills a review buffer, and records here what is on screen and
;; what is still to come.  Other files only read that, and so need not
;; require the loader.

;;; Code:

(require 'cl-lib)
(require 'crs-json)

;;;; What is on screen

(defvar-local crs-load-outline nil
  "The outline of the pull request on screen, or nil before there is one.
An outline is what the daemon says of a pull request beside its diff: the
metadata, the commits, the conversation and the list of files.")

(defvar-local crs-load-view nil
  "How the diff on screen was asked for: a list of symbols.
With `since' it has only the changes since the reader's last review,
with `whitespace' it ignores changes of white space, and with `cohorts' its
files are grouped.")

(defun crs-load-metadata (key)
  "Return the field KEY of the metadata in `crs-load-outline'."
  (crs-json-get (crs-json-get crs-load-outline :metadata) key))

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

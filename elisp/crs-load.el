;;; crs-load.el --- Fill a review buffer and keep it current  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The first screen is drawn from `OpenPR' alone, and the rest is appended
;; part by part, so that typing is never held up for long.
;;
;; After that the text under the cursor moves only when the reader asks.
;; News of the same diff is patched in.  Another diff, or another order of
;; files, is only offered; when it is taken up, the old text stays until all
;; of the new has arrived.
;;
;; A view of one commit, or of two versions, is the same after a push.  But a
;; review is of the whole diff, so there too the new head is only offered.

;;; Code:

(require 'subr-x)
(require 'crs-ai)
(require 'crs-annotation)
(require 'crs-buffer)
(require 'crs-check-notes)
(require 'crs-cohort)
(require 'crs-diff)
(require 'crs-draft)
(require 'crs-gc)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-move)
(require 'crs-moved)
(require 'crs-outline)
(require 'crs-overview)
(require 'crs-pending)
(require 'crs-place)
(require 'crs-section)
(require 'crs-text)
(require 'crs-thread)
(require 'crs-viewed)

(defvar-local crs-load-annotations-hidden nil
  "Non-nil if the reader has switched annotations off.")

(defvar-local crs-load--files nil
  "The `file' blocks for the index, which is whole once the diff is.")

(defvar-local crs-load--place-in-whole nil
  "A function that finds the line at which the reader left the whole diff.")

(define-obsolete-variable-alias 'crs-load-adopt-function 'crs-load-target-function "0.2.0")

(defvar-local crs-load-target-function #'crs-buffer-set-target
  "Function called with the daemon's name for the target, when a diff arrives.
It may kill the buffer.")

(defvar-local crs-load-redirect-function nil
  "Function called once with the next diff that arrives, or nil.
It returns a view to ask for instead of showing that diff, or nil.")

(defvar-local crs-load--visit-begun nil
  "Non-nil once the daemon has answered this buffer's first request for a diff.")

;;;; Opening

(defun crs-load-open ()
  "Show the pull request as it is stored, and keep the reader's place."
  (crs-load-open-view (crs-load-wanted-view)))

(defun crs-load-open-view (view &optional new-visit)
  "Show the stored pull request in VIEW, as in `crs-load-view'.
NEW-VISIT means that the user is opening it, which ends what was new before."
  (let ((state (crs-load-state)))
    (setf (crs-load-state-request state) (list view)
          (crs-load-state-when-current state) nil
          (crs-load-state-catch-up-due state) nil))
  (force-mode-line-update)
  (crs-load--request (if (memq 'since view) 'GetChangesSince 'OpenPR)
                     (apply #'crs-buffer-params
                            :IgnoreWhitespace (crs-json-boolean (memq 'whitespace view))
                            :ByCohort (crs-json-boolean (memq 'cohorts view))
                            :KeepNews (crs-json-boolean (and crs-load--visit-begun (not new-visit)))
                            (alist-get 'scope view))
                     #'crs-load--on-opened))

(defun crs-load-open-scope (scope)
  "Show only SCOPE, which is parameters of `OpenPR', or with nil the whole diff."
  (crs-load-open-view (crs-load-view-with-scope (crs-load-wanted-view) scope)))

(defun crs-load-when-current (function)
  "Call FUNCTION once all that is stored is on screen.
It is not called if another view is asked for before that."
  (setf (crs-load-state-when-current (crs-load-state)) function)
  (crs-load--call-if-current))

(defun crs-load--call-if-current ()
  "Call the function of `crs-load-when-current', if its time has come."
  (when-let* ((state (crs-load-state))
              (function (crs-load-state-when-current state))
              ((crs-load--idle-p))
              ((not (crs-buffer-reading-p 'GetPROutline))))
    (setf (crs-load-state-when-current state) nil)
    (funcall function)))

(defun crs-load--request (method params on-result)
  "Ask for METHOD with PARAMS as part of the request for the diff.
Call ON-RESULT with the result, unless a newer request has begun by then."
  (crs-gc-postpone)
  (let* ((state (crs-load-state))
         (request (crs-load-state-request state))
         (view (crs-load-wanted-view)))
    (funcall
     ;; If another view cannot be had, nothing is wrong with this one.
     (if (equal view crs-load-view) #'crs-buffer-request #'crs-buffer-ask)
     method params
     (lambda (result)
       (when (crs-load--current-request-p request)
         (funcall on-result result)))
     (lambda (kind)
       (when (crs-load--current-request-p request)
         (setf (crs-load-state-request state) nil)
         (force-mode-line-update)
         (cond ((and (equal kind "expired") (eq method 'GetPRPart))
                (crs-buffer-set-problems method nil)
                (crs-load-open-view view))
               (t (crs-move-cancel)
                  (setf (crs-load-state-when-current state) nil)
                  ;; News that came meanwhile was left for the new view to show.
                  (when (and kind (crs-load--idle-p))
                    (crs-load-update)))))))))

(defun crs-load--current-request-p (request)
  "Return non-nil if REQUEST is the one for the diff that is under way."
  (eq request (crs-load-state-request (crs-load-state))))

(defun crs-load--on-opened (reply)
  "Show REPLY, the answer to `OpenPR', unless it is on screen already."
  (let ((buffer (current-buffer)))
    (funcall crs-load-target-function (crs-json-get reply :target))
    (when (buffer-live-p buffer)
      (setq crs-load--visit-begun t)
      (if-let* ((view (crs-load--redirect reply)))
          (crs-load-open-view view)
        (crs-load--show (crs-outline-withhold-push reply)))
      (crs-ai-read))))

(defun crs-load--redirect (reply)
  "Return the view that `crs-load-redirect-function' wants for REPLY, or nil."
  (when-let* ((function crs-load-redirect-function))
    (setq crs-load-redirect-function nil)
    (funcall function reply)))

(defun crs-load--show (reply)
  "Show REPLY, the outline and the first blocks of the view that is wanted."
  (crs-json-let (view blocks next scope since) reply
    (cond
     ;; There is no place to keep, so the first screen need not wait for the rest.
     ((or (not crs-load-outline)
          (and scope (not (equal (crs-json-get reply :diff_id) crs-draft-diff-id))))
      (when (and crs-load-outline (not (crs-load-scope)))
        (setq crs-load--place-in-whole (save-excursion (crs-diff-place))))
      (crs-load--draw reply (list blocks))
      (crs-move-to-top)
      (crs-load--append-parts view next))
     ((or (crs-load-incomplete-p) (crs-outline-difference reply)
          (not (equal (crs-load-wanted-view) crs-load-view))
          (not (equal since (crs-json-get crs-load-outline :since))))
      (crs-load--fetch-then-draw reply (list blocks) next))
     (t (setf (crs-load-state-catch-up-due (crs-load-state)) t
              (crs-load-state-changed-threads (crs-load-state)) t)
        (crs-load--finish)))))

(defun crs-load--append-parts (view cursor)
  "Ask for the parts of VIEW from CURSOR on, and append each as it arrives."
  (if (not cursor)
      (crs-load--finish)
    (crs-load--request 'GetPRPart (list :View view :Cursor cursor)
                       (lambda (part)
                         (crs-json-let (blocks next) part
                           ;; The daemon prepares the next part meanwhile.
                           (when next (crs-load--append-parts view next))
                           (crs-place-editing
                             (goto-char (point-max))
                             (crs-load--insert blocks))
                           (unless next (crs-load--finish))
                           (crs-move-retry))))
    (crs-move-retry)))

(defun crs-load--fetch-then-draw (outline parts cursor)
  "Fetch the rest of OUTLINE's view from CURSOR, then show all at once.
PARTS holds the blocks of each part so far, last first."
  (if cursor
      (crs-load--request 'GetPRPart
                         (list :View (crs-json-get outline :view) :Cursor cursor)
                         (lambda (part)
                           (crs-json-let (blocks next) part
                             (crs-load--fetch-then-draw outline (cons blocks parts) next))))
    (let ((returning (and (crs-load-scope) (not (crs-json-get outline :scope)))))
      (crs-load--draw outline (reverse parts))
      (when returning
        (crs-load--return-to-place)))
    (crs-load--finish)))

(defun crs-load--return-to-place ()
  "Go back to the line at which the reader left the whole diff."
  (let ((position (and crs-load--place-in-whole
                       (save-excursion (funcall crs-load--place-in-whole)))))
    (crs-move-to (or position (point-min)))))

(defun crs-load--finish ()
  "Do what had to wait until the whole diff was in the buffer."
  (let ((state (crs-load-state)))
    (setf (crs-load-state-request state) nil
          (crs-load-state-pending-update state) (plist-get crs-load-outline :withheld)
          (crs-load-state-incomplete state) nil))
  (setq crs-load--files (vconcat (mapcar #'crs-section-data (crs-diff-files))))
  (crs-viewed-apply-mark (crs-diff-last-file))
  (crs-load--draw-drafts)
  (crs-load-annotate)
  (crs-move-retry)
  (crs-moved-fetch)
  (when (crs-load-state-catch-up-due (crs-load-state))
    (crs-load-catch-up))
  (crs-load--call-if-current))

;;;; Drawing

(defun crs-load--set-outline (outline)
  "Make OUTLINE the one on screen, and list the problems that it reports."
  (setq crs-load-outline outline)
  (crs-buffer-set-problems 'missing (crs-json-list outline :missing))
  (crs-load--show-freshness outline))

(defun crs-load--show-freshness (outline)
  "List it as a problem if the daemon could not refresh OUTLINE from GitHub."
  (crs-json-let (refresh-error fetched-at) outline
    (crs-buffer-set-problems
     'freshness (and refresh-error
                     (list (format "This copy was %s %s. %s"
                                   (if (crs-buffer-local-p) "made" "fetched")
                                   (crs-text-age fetched-at) refresh-error))))
    (unless refresh-error
      (crs-buffer-set-problems 'RefreshPR nil))))

(defun crs-load--draw (outline parts)
  "Replace the text with OUTLINE and PARTS, a list of vectors of blocks."
  (crs-load--set-outline outline)
  (dolist (method '(OpenPR GetChangesSince GetPRPart GetDrafts))
    (crs-buffer-set-problems method nil))
  (setf (crs-load-state-incomplete (crs-load-state)) t)
  (setq crs-load-view (crs-load-wanted-view)
        crs-draft-diff-id (crs-json-get outline :diff_id)
        crs-load--files (crs-overview-first-files outline))
  (crs-draft-set-state outline)
  (crs-viewed-reset outline)
  (crs-moved-reset)
  (crs-pending-read-leftovers)
  (crs-buffer-draw-body
   (lambda ()
     (crs-diff-reset (and (memq 'since crs-load-view) t))
     (crs-thread-reset)
     (crs-cohort-reset (crs-json-get outline :cohorts))
     (crs-overview-insert (crs-load--overview))
     (mapc #'crs-load--insert parts))))

(defun crs-load--insert (blocks)
  "Insert BLOCKS at point, which is at the end of the buffer."
  (let ((inhibit-modification-hooks t))
    (mapc (lambda (block)
            (pcase (plist-get block :type)
              ("lines" (crs-diff-insert-lines block)
               (when (plist-get block :header)
                 (crs-viewed-apply-mark (crs-diff-tail))))
              ("file" (crs-viewed-apply-mark (crs-diff-last-file))
               (crs-cohort-insert-heading block)
               (crs-diff-insert-file block))
              ("thread" (crs-thread-insert block))))
          blocks)))

(defun crs-load--overview ()
  "Return the outline as the overview is to show it."
  `(:files ,crs-load--files :pending ,(crs-pending-contents)
           :warned ,(crs-thread-with-warnings) ,@crs-load-outline))

(defun crs-load--draw-drafts ()
  "Show `crs-draft-state' in the diff and above it, redrawing only what changed."
  (unless (crs-load-incomplete-p)
    (save-restriction
      (widen)
      (crs-draft-sync)))
  (crs-overview-update (crs-load--overview))
  (force-mode-line-update))

(defun crs-load-annotate ()
  "Show the annotations that belong to the diff on screen, and no others."
  (unless (crs-load-incomplete-p)
    (save-restriction
      (widen)
      (crs-annotation-sync (and (not crs-load-annotations-hidden)
                                (crs-annotation-notes crs-load-outline)))
      (crs-check-notes-show crs-load-annotations-hidden)))
  (force-mode-line-update))

;;;; Updating

(defun crs-load-update (&optional params)
  "Show what has changed in the store, as `crs-load-catch-up' does.
PARAMS names the threads that have changed.  If it names none, any may have."
  (let* ((state (crs-load-state))
         (known (crs-load-state-changed-threads state))
         (ids (plist-get params :threads)))
    (setf (crs-load-state-changed-threads state)
          (if (or (not ids) (eq known t))
              t
            (delete-dups (append ids known nil)))))
  (crs-load-catch-up))

(defun crs-load--idle-p ()
  "Return non-nil if the whole diff is on screen, and no other is on its way."
  (not (or (crs-load-busy-p) (crs-load-incomplete-p))))

(defun crs-load-catch-up (&optional _params)
  "Read the stored outline and drafts again, and show what has changed.
A change that would move the text only becomes `crs-load-pending-update'."
  (setf (crs-load-state-catch-up-due (crs-load-state)) t)
  (when (crs-load--idle-p)
    ;; The threads on files that a view lacks are listed anew each time.
    (let ((ids (or (and crs-load-view t) (crs-load-state-changed-threads (crs-load-state)))))
      (crs-buffer-read 'GetPROutline
                       (apply #'crs-draft-params :Since (crs-json-boolean crs-diff-since)
                              (and (listp ids) (list :Threads (vconcat ids))))
                       (apply-partially #'crs-load--on-outline crs-load-view ids)))
    (crs-load--read-drafts)))

(defun crs-load--on-outline (view ids outline)
  "Show OUTLINE, which has the threads with IDS, if VIEW is still on screen.
In any other view its line numbers would mean other code."
  (cond ((not (equal view crs-load-view)) (crs-load-update))
        (t (crs-load--patch ids outline)
           (crs-load--call-if-current))))

(defun crs-load--patch (ids outline)
  "Show what OUTLINE says of the diff on screen.
If it is of another diff or order, set `crs-load-pending-update'.  It has the
threads with IDS, or all threads if IDS is t."
  (let ((state (crs-load-state)))
    (setf (crs-load-state-catch-up-due state) (crs-load-busy-p))
    (when (crs-load--idle-p)
      (setf (crs-load-state-pending-update state) (crs-outline-difference outline))
      (if (memq (crs-load-pending-update) '(push diff))
          (crs-load--show-freshness outline)
        (crs-load--set-outline (crs-outline-for-screen outline))
        (crs-thread-sync (crs-json-list crs-load-outline :threads) ids)
        (crs-overview-update (crs-load--overview))
        (unless (crs-buffer-reading-p 'GetPROutline)
          (setf (crs-load-state-changed-threads state) nil))
        (crs-load-annotate))
      (force-mode-line-update))))

(defun crs-load-refresh (done)
  "Fetch the pull request, show it whatever has changed, and call DONE.
DONE gets non-nil if the fetch worked.  A commit or two versions stay on
screen after a push."
  (crs-buffer-request
   'RefreshPR (crs-buffer-params)
   (lambda (_result)
     (crs-buffer-request 'GetPROutline (crs-buffer-params :Threads [])
                         (lambda (outline)
                           (if (and (crs-outline-difference outline) (not (crs-load-scope)))
                               (crs-load-open)
                             (crs-load-update))
                           (funcall done t))
                         (lambda (_kind) (funcall done nil))))
   (lambda (_kind) (funcall done nil))))

;;;; Drafts and marks

(defun crs-load--read-drafts ()
  "Ask for the drafts and the reviewed marks of the diff on screen, and show them."
  (let ((diff-id crs-draft-diff-id))
    (crs-buffer-read
     'GetDrafts (crs-draft-params)
     (lambda (reply)
       (when (and (equal diff-id crs-draft-diff-id)
                  (not (crs-buffer-reading-p 'GetDrafts)))
         (crs-draft-set-state reply)
         (crs-viewed-sync reply)
         (crs-pending-read-leftovers)
         (crs-load--draw-drafts))))))

(defun crs-load-invalidate-replies (&optional _params)
  "Ask again for any drafts or marks that are on their way.
The user has changed something since they were asked for."
  (cond ((crs-load-busy-p) (setf (crs-load-state-catch-up-due (crs-load-state)) t))
        ((crs-buffer-reading-p 'GetDrafts) (crs-load--read-drafts))))

(defun crs-load-take-change (params)
  "Show the change to a draft or the summary that PARAMS describes."
  (if (not (and crs-load-outline (crs-draft-take-change params)))
      (crs-load-update)
    (crs-load--draw-drafts)
    (crs-load-invalidate-replies)))

(defun crs-load-show-leftovers (_params)
  "Bring the list of half-typed texts above the diff up to date."
  (when (and crs-load-outline (crs-pending-read-leftovers))
    (crs-load--draw-drafts)))

;;;; Recovering

(defun crs-load-recover (_params)
  "Catch up after the daemon was started again, or dropped notifications."
  (cond ((crs-load-busy-p))
        ((crs-load-incomplete-p) (crs-load-open))
        (t (crs-moved-fetch)
           (crs-load-update))))

(define-obsolete-function-alias 'crs-load-outdate #'crs-load-invalidate-replies "0.2.0")

(provide 'crs-load)
;;; crs-load.el ends here

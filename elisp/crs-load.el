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

;;; Code:

(require 'crs-annotation)
(require 'crs-cohort)
(require 'crs-gc)
(require 'crs-overview)
(require 'crs-viewed)

(defvar-local crs-load-outline nil
  "The outline of what is on screen, or nil before anything is.")

(defvar-local crs-load-offer nil
  "What the store has that the screen has not, or nil.
It is `push', `diff' for another diff of the same head, or `order'.")

(defvar-local crs-load-view nil
  "How the diff on screen was asked for: a list of symbols.
With `since' it has only the changes since the reader's last review,
with `whitespace' it ignores changes of white space, and with `cohorts' its
files are grouped.")

(defvar-local crs-load-annotations-hidden nil
  "Non-nil if the reader has switched annotations off.")

(defvar-local crs-load--opening nil
  "The opening that is under way, as a list of its view, or nil.
The replies of an opening that another has replaced are dropped.")

(defvar-local crs-load--missed nil
  "Non-nil if the pull request changed while it was being opened.")

(defvar-local crs-load--outdated nil
  "The ids of the threads that have changed in the store, or t if any may have.")

(defvar-local crs-load--files nil
  "The `file' blocks for the index, which is whole once the diff is.")

(defvar-local crs-load-adopt-function #'crs-buffer-adopt
  "Function called with the canonical target.  It may kill the buffer.")

(defun crs-load-busy-p ()
  "Return non-nil while this buffer is being opened."
  (and crs-load--opening t))

(defun crs-load-metadata (key)
  "Return the field KEY of the metadata on screen."
  (crs-json-get (crs-json-get crs-load-outline :metadata) key))

;;;; Opening

(defun crs-load-open ()
  "Show the pull request as it is stored, and keep the reader's place."
  (crs-load-open-view crs-load-view))

(defun crs-load-open-view (view)
  "Show the stored pull request in VIEW, as in `crs-load-view'."
  (setq crs-load--opening (list view)
        crs-load--missed nil)
  (force-mode-line-update)
  (crs-load--request (if (memq 'since view) 'GetChangesSince 'OpenPR)
                     (crs-buffer-params
                      :IgnoreWhitespace (crs-json-boolean (memq 'whitespace view))
                      :ByCohort (crs-json-boolean (memq 'cohorts view)))
                     #'crs-load--on-opened))

(defun crs-load--request (method params on-result)
  "Ask for METHOD with PARAMS for this opening, and call ON-RESULT."
  (crs-gc-postpone)
  (let ((token crs-load--opening))
    (funcall
     ;; If another view cannot be had, nothing is wrong with this one.
     (if (equal (car token) crs-load-view) #'crs-buffer-request #'crs-buffer-ask)
     method params
     (lambda (result)
       (when (eq token crs-load--opening)
         (funcall on-result result)))
     (lambda (kind)
       (when (eq token crs-load--opening)
         (setq crs-load--opening nil)
         (force-mode-line-update)
         (when (and (equal kind "expired") (eq method 'GetPRPart))
           (crs-buffer-set-problems method nil)
           (crs-load-open-view (car token))))))))

(defun crs-load--on-opened (reply)
  "Show REPLY, the answer to `OpenPR', unless it is on screen already."
  (let ((buffer (current-buffer)))
    (funcall crs-load-adopt-function (crs-json-get reply :target))
    (when (buffer-live-p buffer)
      (crs-json-let (view blocks next) reply
        (cond
         ((not crs-load-outline)
          (crs-load--draw reply (list blocks))
          (crs-place-go (point-min))
          (crs-load--fill view next))
         ((or crs-move-filling (crs-load--difference reply)
              (not (equal (car crs-load--opening) crs-load-view))
              (not (equal (plist-get reply :since) (plist-get crs-load-outline :since))))
          (crs-load--gather reply (list blocks) next))
         (t (setq crs-load--missed t
                  crs-load--outdated t)
            (crs-load--finish))))
      (crs-ai-read))))

(defun crs-load--fill (view cursor)
  "Append the parts of VIEW from CURSOR on."
  (if (not cursor)
      (crs-load--finish)
    (crs-load--request 'GetPRPart (list :View view :Cursor cursor)
                       (lambda (part)
                         (crs-json-let (blocks next) part
                           ;; The daemon prepares the next part meanwhile.
                           (when next (crs-load--fill view next))
                           (crs-place-editing
                             (goto-char (point-max))
                             (crs-load--insert blocks))
                           (unless next (crs-load--finish))
                           (crs-move-retry))))
    (crs-move-retry)))

(defun crs-load--gather (outline parts cursor)
  "Fetch the rest of OUTLINE's view from CURSOR, then show all at once.
PARTS holds the blocks of each part so far, last first."
  (if cursor
      (crs-load--request 'GetPRPart
                         (list :View (crs-json-get outline :view) :Cursor cursor)
                         (lambda (part)
                           (crs-json-let (blocks next) part
                             (crs-load--gather outline (cons blocks parts) next))))
    (crs-load--draw outline (reverse parts))
    (crs-load--finish)))

(defun crs-load--finish ()
  "Do what had to wait until the whole diff was in the buffer."
  (setq crs-load--opening nil
        crs-load-offer nil
        crs-move-filling nil
        crs-load--files (vconcat (mapcar #'crs-section-data (crs-diff-files))))
  (crs-viewed-greet (crs-diff-last-file))
  (crs-load--draw-reviewer)
  (crs-load-annotate)
  (crs-move-retry)
  (when crs-load--missed
    (crs-load-catch-up)))

;;;; Drawing

(defun crs-load--take-outline (outline)
  "Make OUTLINE the one on screen, and show what it says is wrong."
  (setq crs-load-outline outline)
  (crs-buffer-set-problems 'missing (crs-json-list outline :missing))
  (crs-load--show-freshness outline))

(defun crs-load--show-freshness (outline)
  "Say so if OUTLINE could not be refreshed."
  (crs-json-let (refresh-error fetched-at) outline
    (crs-buffer-set-problems
     'freshness (and refresh-error
                     (list (format "This copy was fetched %s. %s"
                                   (crs-text-age fetched-at) refresh-error))))
    (unless refresh-error
      (crs-buffer-set-problems 'RefreshPR nil))))

(defun crs-load--draw (outline parts)
  "Replace the text with OUTLINE and PARTS, a list of vectors of blocks."
  (crs-load--take-outline outline)
  (dolist (method '(OpenPR GetChangesSince GetPRPart GetDrafts))
    (crs-buffer-set-problems method nil))
  (setq crs-move-filling t
        crs-load-view (car crs-load--opening)
        crs-draft-diff-id (crs-json-get outline :diff_id)
        crs-draft-state outline
        crs-load--files (crs-overview-first-files outline))
  (crs-viewed-reset outline)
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
                 (crs-viewed-greet (crs-diff-tail))))
              ("file" (crs-viewed-greet (crs-diff-last-file))
               (crs-cohort-introduce block)
               (crs-diff-insert-file block))
              ("thread" (crs-thread-insert block))))
          blocks)))

(defun crs-load--overview ()
  "Return the fields of the outline that the overview shows."
  (append (list :files crs-load--files :pending (crs-pending-contents))
          (mapcan (lambda (key) (list key (plist-get crs-load-outline key)))
                  '(:metadata :conversation :commits :file_count
                              :stray_threads :unresolved :since))))

(defun crs-load--draw-reviewer ()
  "Show the reviewer's state, touching only what has changed."
  (unless crs-move-filling
    (save-restriction
      (widen)
      (crs-draft-sync)))
  (crs-overview-update (crs-load--overview))
  (force-mode-line-update))

(defun crs-load-annotate ()
  "Show the annotations that belong to the diff on screen, and no others."
  (unless crs-move-filling
    (save-restriction
      (widen)
      (crs-annotation-sync (and (not crs-load-annotations-hidden)
                                (crs-annotation-notes crs-load-outline)))))
  (force-mode-line-update))

;;;; Updating

(defun crs-load--difference (outline)
  "Return how OUTLINE differs from the screen, as in `crs-load-offer'."
  (cl-flet ((same-p (&rest keys)
                    (equal (seq-reduce #'plist-get keys outline)
                           (seq-reduce #'plist-get keys crs-load-outline))))
    (cond ((same-p :diff_id)
           (and (not (same-p :order_id)) (not (memq 'cohorts crs-load-view)) 'order))
          ((same-p :metadata :head_sha) 'diff)
          (t 'push))))

(defun crs-load-update (&optional params)
  "Catch up with the store, where the threads in PARAMS have changed.
If it names none, any may have."
  (let ((ids (plist-get params :threads)))
    (setq crs-load--outdated (or (not ids) (eq crs-load--outdated t)
                                 (delete-dups (append ids crs-load--outdated nil)))))
  (crs-load-catch-up))

(defun crs-load-catch-up (&optional _params)
  "Patch in what the store has now, or offer it if it would move the text."
  (setq crs-load--missed t)
  (unless (or crs-load--opening crs-move-filling)
    ;; The threads on files that this view lacks are listed anew each time.
    (let ((ids (or crs-diff-since crs-load--outdated)))
      (crs-buffer-read 'GetPROutline
                       (apply #'crs-buffer-params (and (listp ids) (list :Threads (vconcat ids))))
                       (apply-partially #'crs-load--patch ids)))
    (crs-load--read-reviewer)))

(defun crs-load--fit (outline)
  "Return OUTLINE, which is of the whole stored diff, as one of the text on screen."
  (crs-json-let (order-id since file-count missing) crs-load-outline
    `(:order_id
      ,order-id
      ,@(and crs-load-view
             (list :since since :file_count file-count :missing missing
                   :stray_threads
                   (vconcat (plist-get outline :stray_threads)
                            (seq-remove (lambda (thread)
                                          (crs-diff-file (crs-json-get thread :path)))
                                        (plist-get outline :threads)))))
      ,@outline)))

(defun crs-load--patch (ids outline)
  "Take from OUTLINE what fits the diff on screen, and offer the rest.
It was asked for the threads with IDS, or for all if that is t."
  (setq crs-load--missed (crs-load-busy-p))
  (unless (or crs-load--opening crs-move-filling)
    (setq crs-load-offer (crs-load--difference outline))
    (if (memq crs-load-offer '(push diff))
        (crs-load--show-freshness outline)
      (crs-load--take-outline (crs-load--fit outline))
      (crs-overview-update (crs-load--overview))
      (crs-thread-sync (crs-json-list outline :threads) ids)
      (unless (crs-buffer-reading-p 'GetPROutline)
        (setq crs-load--outdated nil))
      (crs-load-annotate))
    (force-mode-line-update)))

(defun crs-load-refresh (done)
  "Fetch the pull request, show it whatever has changed, and call DONE.
DONE gets non-nil if the fetch worked."
  (crs-buffer-request
   'RefreshPR (crs-buffer-params)
   (lambda (_result)
     (crs-buffer-request 'GetPROutline (crs-buffer-params :Threads [])
                         (lambda (outline)
                           (if (crs-load--difference outline)
                               (crs-load-open)
                             (crs-load-update))
                           (funcall done t))
                         (lambda (_kind) (funcall done nil))))
   (lambda (_kind) (funcall done nil))))

;;;; The reviewer's state

(defun crs-load--read-reviewer ()
  "Ask for the reviewer's state, with the lines of the diff on screen."
  (let ((diff-id crs-draft-diff-id))
    (crs-buffer-read
     'GetDrafts (crs-draft-params)
     (lambda (state)
       (when (and (equal diff-id crs-draft-diff-id)
                  (not (crs-buffer-reading-p 'GetDrafts)))
         (setq crs-draft-state state)
         (crs-viewed-sync state)
         (crs-pending-read-leftovers)
         (crs-load--draw-reviewer))))))

(defun crs-load-outdate (&optional _params)
  "Ask again for any state that is on its way, since the user has changed it."
  (cond (crs-load--opening (setq crs-load--missed t))
        ((crs-buffer-reading-p 'GetDrafts) (crs-load--read-reviewer))))

(defun crs-load-take-change (params)
  "Show the user's own change in PARAMS."
  (if (not (and crs-load-outline (crs-draft-take-change params)))
      (crs-load-update)
    (crs-load--draw-reviewer)
    (crs-load-outdate)))

(defun crs-load-show-leftovers (_params)
  "Show the half-typed text that there is now."
  (when (and crs-load-outline (crs-pending-read-leftovers))
    (crs-load--draw-reviewer)))

;;;; Recovering

(defun crs-load-recover (_params)
  "Catch up after the daemon was started again."
  (cond (crs-load--opening)
        (crs-move-filling (crs-load-open))
        (t (crs-load-update))))

(provide 'crs-load)
;;; crs-load.el ends here

;;; crs-learned.el --- What the deep review has learned of a repository  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; What was learned keeps findings out of sight, so the user can read all of
;; it and have any of it forgotten.

;;; Code:

(require 'seq)
(require 'crs-buffer)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-menu)
(require 'crs-place)
(require 'crs-section)
(require 'crs-text)

(defconst crs-learned-keys
  '(("Move"
     ("n" crs-section-next "next")
     ("p" crs-section-previous "previous")
     ("TAB" crs-section-toggle "fold"))
    ("Learned"
     ("d" crs-learned-forget "forget…")
     ("D" crs-learned-forget-all "forget all…")
     ("g" crs-learned-refresh "refresh")
     ("q" quit-window "quit")))
  "The keys of what was learned, as in `crs-menu-keys'.")

(defvar crs-learned-mode-map (crs-menu-keymap crs-learned-keys)
  "Keymap for `crs-learned-mode'.")

(define-derived-mode crs-learned-mode crs-buffer-mode "Learned"
  "Major mode for what the deep review has learned of a repository.

\\{crs-learned-mode-map}"
  :interactive nil
  (crs-buffer-setup crs-learned-keys
                    (mapcar (lambda (event) (cons event #'crs-learned-refresh))
                            '(AIRunFinished AIOutputChanged recovered))
                    (lambda () (list (crs-buffer-hints 'crs-learned-forget "forget"))))
  (setq-local revert-buffer-function (lambda (&rest _) (crs-learned-refresh))))

(defun crs-learned-open (target)
  "Show what was learned of the repository of TARGET."
  (crs-buffer-pop-beside (crs-buffer-obtain #'crs-learned-mode target))
  (crs-learned-refresh))

;;;; Drawing

(defun crs-learned--draw (learned)
  "Show LEARNED, the answer to `GetLearned'."
  (crs-json-let (repository clusters memories log) learned
    (let ((first (not (crs-section-get '(repository)))))
      (crs-buffer-draw-body
       (lambda ()
         (crs-section-insert (crs-section-begin '(repository) nil nil)
                             (concat (crs-text-line repository 'crs-title) "\n"))
         (when (seq-empty-p memories)
           (insert "\nNothing is remembered. What you dismiss or resolve will be.\n"))
         (crs-learned--insert 'clusters "Kinds of comment" clusters #'crs-learned--cluster)
         (crs-learned--insert 'memories "Comments and findings" (reverse memories)
                              #'crs-learned--memory)
         (crs-learned--insert 'log "Reviews" log #'crs-learned--review)))
      (when first (crs-place-go (point-min))))))

(defun crs-learned--insert (type title entries inserter)
  "Insert the section of TYPE with TITLE, if there are ENTRIES.
INSERTER is called with each of them and that section."
  (unless (seq-empty-p entries)
    (let ((parent (crs-section-begin-titled type title (length entries))))
      (seq-doseq (entry entries)
        (funcall inserter entry parent)))))

(defun crs-learned--entry (id parent heading text what)
  "Insert the entry ID inside PARENT, with HEADING and TEXT.
WHAT names it in the question before it is forgotten."
  (let* ((start (point))
         (section (crs-section-begin (list 'entry id (crs-section-type parent)) parent heading
                                     (list :id id :what what))))
    (put-text-property start (point) 'line-prefix "  ")
    (crs-section-insert section (crs-markdown-plain text (crs-markdown-bar)))))

(defun crs-learned--cluster (cluster parent)
  "Insert CLUSTER inside PARENT."
  (crs-json-let (id example count acted-on) cluster
    (crs-learned--entry id parent (format "Acted on %d of %d" acted-on count) example
                        (format "%s like \"%s\"" (crs-text-count count "comment")
                                (crs-text-excerpt example)))))

(defun crs-learned--memory (memory parent)
  "Insert MEMORY inside PARENT."
  (crs-json-let (id sign pull text) memory
    (crs-learned--entry
     id parent
     (crs-text-join (crs-text-line (string-replace "-" " " sign)
                                   (if (member sign '("acted-on" "resolved"))
                                       'crs-good
                                     'crs-attention))
                    (and pull (crs-text-detail (format "%s" pull))))
     text (format "\"%s\"" (crs-text-excerpt text)))))

(defun crs-learned--review (review parent)
  "Insert REVIEW, a row of the log, inside PARENT."
  (crs-json-let (at target kind head-sha verdict event) review
    (crs-section-insert
     parent (crs-markdown-line
             (crs-text-join (crs-text-grade verdict) (crs-text-line target)
                            (crs-text-face (crs-text-commit head-sha) 'crs-name)
                            (crs-text-detail kind) (and event (crs-text-detail "published"))
                            (crs-text-detail (crs-text-age at)))
             " " "  "))))

;;;; Commands

(defun crs-learned-refresh (&optional _params)
  "Show what is learned now."
  (interactive nil crs-learned-mode)
  (crs-buffer-read 'GetLearned (crs-buffer-params) #'crs-learned--draw))

(defun crs-learned--forget (id)
  "Have the daemon forget ID."
  (crs-buffer-ask 'ForgetLearned (crs-buffer-params :ID id)
                  (lambda (result)
                    (crs-learned-refresh)
                    (message "Forgot %s"
                             (crs-text-count (crs-json-get result :forgotten) "comment")))
                  #'crs-learned-refresh))

(defun crs-learned-forget ()
  "Forget the comment at point, or all comments of the kind at point."
  (interactive nil crs-learned-mode)
  (crs-json-let (id what)
      (crs-section-data (or (crs-section-enclosing 'entry)
                            (user-error "No comment or kind of comment here")))
    (when (y-or-n-p (format "Forget %s? " what))
      (crs-learned--forget id))))

(defun crs-learned-forget-all ()
  "Forget all that was learned of this repository, and its log of reviews."
  (interactive nil crs-learned-mode)
  (when (yes-or-no-p "Forget all of this, with the log of reviews? ")
    (crs-learned--forget "all")))

(provide 'crs-learned)
;;; crs-learned.el ends here

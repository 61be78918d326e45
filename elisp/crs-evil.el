;;; crs-evil.el --- Live with evil, if it is there  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Nothing here loads evil.  A buffer adapts when evil is switched on in it,
;; so the order in which the two packages load makes no difference.
;;
;; Evil keeps the keys of its motion state.  Ours that it has move behind g.
;; Its keys for folds, which that state lacks, work on our folds.

;;; Code:

(require 'subr-x)
(require 'crs-section)

(declare-function evil-change-to-initial-state "ext:evil-core")
(declare-function evil-define-key* "ext:evil-core")
(declare-function evil-exit-visual-state "ext:evil-states")
(declare-function evil-initial-state "ext:evil-core")
(declare-function evil-insert-state "ext:evil-states")
(declare-function evil-normalize-keymaps "ext:evil-core")
(declare-function evil-set-initial-state "ext:evil-core")
(defvar evil-motion-state-map)
(defvar evil-visual-region-expanded)

(defconst crs-evil--exceptions
  '(("g" . "g r") ("e" . "g i") ("j" . "g /") ("k" . "g K") ("M" . "g X")
    ("E" . "g I") ("N" . "g .") ("/" . "g s") ("K" . "g C"))
  "Where keys go that would hide a motion behind g, or another of our keys.")

(defconst crs-evil--region-keys '("c" "S" "m")
  "Our keys that act on a selection, which surround packages also want.")

(defconst crs-evil--selection-keys '(("i" . "I"))
  "Our keys that start a text object in a selection, each with its key there.")

(defconst crs-evil--fold-keys
  '(("z a" . crs-evil-toggle-fold) ("z o" . crs-evil-open-fold) ("z c" . crs-evil-close-fold))
  "Evil's keys for folds, each with the command that it runs in our buffers.")

(defvar-local crs-evil-fold-function #'crs-section-toggle
  "Function that folds what is at point in this buffer, or opens it.")

(defun crs-evil-key (key)
  "Return the key that stands for KEY under evil.  Both are as for `kbd'."
  (cond ((not (and (featurep 'evil) (= (length key) 1)
                   (lookup-key evil-motion-state-map key)))
         key)
        ((cdr (assoc key crs-evil--exceptions)))
        (t (concat "g " key))))

(defun crs-evil-adapt (bindings)
  "Put BINDINGS, each (KEY COMMAND ...), in force under evil in this mode."
  (let ((map (current-local-map)))
    ;; Once only, so as not to undo what the user has bound since.
    (unless (get major-mode 'crs-evil-adapted)
      (put major-mode 'crs-evil-adapted t)
      (unless (evil-initial-state major-mode)
        (evil-set-initial-state major-mode 'motion))
      (pcase-dolist (`(,key ,command) bindings)
        (evil-define-key* `(motion normal ,@(and (member key crs-evil--region-keys)
                                                 '(visual)))
                          map (kbd (crs-evil-key key)) command)
        (when-let* ((other (cdr (assoc key crs-evil--selection-keys))))
          (evil-define-key* 'visual map (kbd other) command)))
      (pcase-dolist (`(,key . ,command) crs-evil--fold-keys)
        (evil-define-key* '(motion normal) map (kbd key) command))))
  (evil-change-to-initial-state)
  (evil-normalize-keymaps))

(defun crs-evil--folded-p ()
  "Return non-nil if the cursor is on the heading of a closed fold."
  (save-excursion
    (goto-char (crs-section-point))
    (invisible-p (line-end-position))))

(defun crs-evil-toggle-fold ()
  "Fold what is at point, or open it."
  (interactive nil crs-buffer-mode crs-list-mode)
  (funcall crs-evil-fold-function))

(defun crs-evil-open-fold ()
  "Open the fold at point."
  (interactive nil crs-buffer-mode crs-list-mode)
  (when (crs-evil--folded-p)
    (crs-evil-toggle-fold)))

(defun crs-evil-close-fold ()
  "Fold what is at point."
  (interactive nil crs-buffer-mode crs-list-mode)
  (unless (crs-evil--folded-p)
    (crs-evil-toggle-fold)))

(defun crs-evil--visual-p ()
  "Return non-nil if evil has a selection in this buffer."
  (eq (bound-and-true-p evil-state) 'visual))

(defun crs-evil-inclusive-p ()
  "Return non-nil if the character after the region is selected too."
  (and (crs-evil--visual-p) (not evil-visual-region-expanded)))

(defun crs-evil-deselect ()
  "Deactivate the region, whether it is evil's or not."
  (if (crs-evil--visual-p) (evil-exit-visual-state) (deactivate-mark)))

(defun crs-evil-start-typing ()
  "Enter insert state, if evil is on in this buffer."
  (when (bound-and-true-p evil-local-mode)
    (evil-insert-state)))

(provide 'crs-evil)
;;; crs-evil.el ends here

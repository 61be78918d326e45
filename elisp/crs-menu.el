;;; crs-menu.el --- Keymaps, and the menu that lists them  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Each mode lists its keys once, in a table.  Its keymap and its menu are
;; both made from that table, and the menu asks Emacs which key runs each
;; command at that moment, so it follows the user's own bindings too.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-evil)

;; Transient takes long to load, and only the menu needs it.
(declare-function crs-transient-show "crs-transient")

(defvar-local crs-menu-keys nil
  "The keys of this buffer: a list of (TITLE (KEY COMMAND LABEL [WHEN])...).
The menu offers a key that has WHEN only if that function returns non-nil.")

(defun crs-menu--bindings (keys)
  "Return the entries of KEYS, a table like `crs-menu-keys', and that of `?'."
  (cons '("?" crs-menu) (apply #'append (mapcar #'cdr keys))))

(defun crs-menu-keymap (keys)
  "Return a keymap that binds KEYS, a table like `crs-menu-keys', and `?'."
  (let ((map (make-sparse-keymap)))
    (pcase-dolist (`(,key ,command) (crs-menu--bindings keys))
      (define-key map (kbd key) command))
    map))

(defun crs-menu-setup (keys)
  "Make KEYS the table of this buffer, with evil or without."
  (setq crs-menu-keys keys)
  (add-hook 'evil-local-mode-hook #'crs-menu--adapt nil t))

(defun crs-menu--adapt ()
  "Adapt the keys of this buffer if evil has just been switched on in it."
  (when (bound-and-true-p evil-local-mode)
    (crs-evil-adapt (crs-menu--bindings crs-menu-keys))))

(defvar crs-menu--parsed (make-hash-table :test #'equal)
  "What `kbd' has made of each key, which the header line would ask often.")

(defun crs-menu--command (key)
  "Return the command that KEY, as for `kbd', runs here."
  (key-binding (or (gethash key crs-menu--parsed) (puthash key (kbd key) crs-menu--parsed))))

(defun crs-menu--key (command)
  "Return the description of a key that runs COMMAND here, or nil."
  (let ((key (car (cl-find command (crs-menu--bindings crs-menu-keys) :key #'cadr))))
    ;; The header line asks at each redisplay, and searching is slow.
    (or (seq-find (lambda (key) (eq (crs-menu--command key) command))
                  (and key (list key (crs-evil-key key))))
        (when-let* ((keys (where-is-internal command nil t)))
          (key-description keys)))))

(defun crs-menu-hint (command words)
  "Return the key that runs COMMAND here, followed by WORDS."
  (concat (or (crs-menu--key command) (format "M-x %s" command)) " " words))

(defun crs-menu--suffix (entry)
  "Return ENTRY of a key table as a suffix of a transient.
Return nil if no key runs its command, or if that is of no use here."
  (pcase-let ((`(,_key ,command ,label ,useful-p) entry))
    (when-let* (((or (not useful-p) (funcall useful-p)))
                (key (crs-menu--key command)))
      (list key label command))))

(defun crs-menu--columns ()
  "Return the keys in force as columns of a transient."
  (mapcar (lambda (group)
            (vconcat (list (car group))
                     (delq nil (mapcar #'crs-menu--suffix (cdr group)))))
          crs-menu-keys))

(defun crs-menu-show (columns)
  "Show a menu of COLUMNS, which are as for `crs-transient-show'."
  ;; Half loaded, transient cannot be loaded again until Emacs restarts.
  (let ((inhibit-quit t))
    (require 'crs-transient))
  (crs-transient-show columns))

(defun crs-menu ()
  "Show a menu of the keys of this buffer."
  (interactive nil crs-buffer-mode crs-list-mode)
  (crs-menu-show (crs-menu--columns)))

(provide 'crs-menu)
;;; crs-menu.el ends here

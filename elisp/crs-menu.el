;;; crs-menu.el --- Keymaps, and the menu that lists them  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Each mode lists its keys once, in a table.  Its keymap and its menu are
;; both made from that table, and the menu asks Emacs which key runs each
;; command at that moment, so it follows the user's own bindings too.

;;; Code:

(require 'seq)
(require 'subr-x)

(defvar-local crs-menu-keys nil
  "The keys of this buffer: a list of (TITLE (KEY COMMAND LABEL)...).")

(defun crs-menu-keymap (keys)
  "Return a keymap that binds KEYS, a table like `crs-menu-keys', and `?'."
  (let ((map (make-sparse-keymap)))
    (pcase-dolist (`(,key ,command) (seq-mapcat #'cdr keys))
      (define-key map (kbd key) command))
    (define-key map "?" #'crs-menu)
    map))

(defun crs-menu--suffix (entry)
  "Return ENTRY of a key table as a suffix of a transient.
Return nil if no key runs its command."
  (pcase-let ((`(,key ,command ,label) entry))
    (when-let* ((keys (if (eq (key-binding (kbd key)) command)
                          (kbd key)
                        (where-is-internal command nil t))))
      (list (key-description keys) label command))))

(defun crs-menu--layout ()
  "Return the keys in force as a group of columns for a transient."
  (vconcat (mapcar (lambda (group)
                     (vconcat (list (car group))
                              (delq nil (mapcar #'crs-menu--suffix (cdr group)))))
                   crs-menu-keys)))

(defun crs-menu ()
  "Show a menu of the keys of this buffer."
  (interactive)
  ;; Half loaded, transient cannot be loaded again until Emacs restarts.
  (let ((inhibit-quit t))
    (require 'transient))
  ;; The transient of Emacs 28 has no public way to compute a layout, other
  ;; than to define the prefix anew.
  (call-interactively
   (let ((prefix 'crs-menu--transient))
     (eval `(transient-define-prefix ,prefix ()
              "Show the keys of a crs buffer."
              ,(crs-menu--layout))
           t)
     prefix)))

(provide 'crs-menu)
;;; crs-menu.el ends here

;;; crs-row-faces.el --- Faces for the text of the list  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; What every row has is quiet, so that what sets a row apart stands out.  The
;; text stays as the daemon wrote it, and only rows in view are looked at.
;;
;; A login or a label can be any word.  So a word gets its face by where it
;; stands in its row, and never by a search for it.

;;; Code:

(require 'cl-lib)
(require 'ol)
(require 'seq)
(require 'subr-x)
(require 'crs-faces)
(require 'crs-rows)

(defface crs-list-news '((t :inherit (bold font-lock-keyword-face)))
  "Face for what has happened to a pull request since you last opened it."
  :group 'crs-faces)

(defface crs-list-unread '((t :inherit (bold crs-list-title)))
  "Face for the title of a pull request that has news."
  :group 'crs-faces)

(defconst crs-row-faces--headline-regexp
  "\\(\\*\\*\\) \\(?:TODO\\|DONE\\) \\(.*?\\)\\(?: +\\(:[^ \n]+:\\)\\)?$"
  "Match the headline of a row.  The groups are its stars, title and tags.")

(defconst crs-row-faces--columns-regexp
  (rx (+ " ") "[[crs:" (+? nonl) "]]"
      (+ " ") (+ (not (any " \n")))
      (+ " ") "+" (+ digit) " −" (+ digit)
      (? (+ " ") (group "CI " nonl))
      (+ " ") (+ digit) (any "mhd") (* " "))
  "Match the columns of a row: link, author, size, checks (group 1) and age.")

(defconst crs-row-faces--word-faces
  '(("new\\|pushed\\|replied\\|re-requested" . crs-list-news)
    ("asked you\\|stale" . crs-attention)
    ("[0-9]+ unsent drafts?" . crs-draft)
    ("approved\\|\\(?:CI \\)?✓" . crs-good)
    ("changes requested\\|CI ✗" . crs-bad))
  "An alist from what the daemon can say of a row to its face.")

(defconst crs-row-faces--widest 100
  "The column at which the tags end in a window that is wider.")

(defvar-local crs-row-faces--width 80
  "The width of the narrowest window that shows this buffer.")

(defun crs-row-faces-setup ()
  "Give the rows of the current buffer their faces as they come into view."
  ;; The daemon puts these into titles to keep them from acting as markup.
  (aset buffer-display-table #x200B [])
  (setq-local font-lock-extra-managed-props
              (append '(display wrap-prefix) font-lock-extra-managed-props))
  (font-lock-add-keywords nil '((crs-row-faces--fontify)) 'append)
  (add-hook 'window-configuration-change-hook #'crs-row-faces--fit nil t))

(defun crs-row-faces--fit ()
  "Lay the rows out again if the width of this buffer's windows has changed."
  (let ((widths (mapcar #'window-body-width (get-buffer-window-list nil nil t))))
    (when (and widths (/= (seq-min widths) crs-row-faces--width))
      (setq crs-row-faces--width (seq-min widths))
      (font-lock-flush))))

(defun crs-row-faces--fontify (limit)
  "Add faces to the lines from point to LIMIT.  Return nil."
  (let ((case-fold-search nil))
    (while (< (point) limit)
      (save-excursion
        (cond ((looking-at-p "\\*\\* ") (crs-row-faces--headline))
              ((eq (char-after) ?\s) (crs-row-faces--details))))
      (forward-line))))

;;;; Reading a row

(defun crs-row-faces--word-face (words)
  "Return the face for WORDS, which are the daemon's own, or nil."
  (cl-loop for (regexp . face) in crs-row-faces--word-faces
           when (string-match-p (concat "\\`\\(?:" regexp "\\)\\'") words) return face))

(defun crs-row-faces--remarks ()
  "Return the remarks of the row at point, each as (WORDS START END).
The labels come last, in parentheses, and are left out."
  (save-excursion
    (crs-rows-go-to-headline)
    (forward-line)
    (when (looking-at crs-row-faces--columns-regexp)
      (goto-char (match-end 0))
      (cl-loop while (looking-at "\\([^(\n].*?\\)\\(?: · \\|$\\)")
               collect (list (match-string-no-properties 1) (match-beginning 1) (match-end 1))
               do (goto-char (match-end 0))))))

(defun crs-row-faces--news-p ()
  "Return non-nil if the row at point has news, which is its first remark."
  (eq (crs-row-faces--word-face (or (caar (crs-row-faces--remarks)) "")) 'crs-list-news))

;;;; Stacks

(defun crs-row-faces--parent ()
  "Return the target that the row at point is stacked on, or nil."
  (cl-loop for (words) in (crs-row-faces--remarks)
           when (string-prefix-p "on #" words)
           return (concat (car (split-string (crs-rows-target) "#"))
                          (substring words (length "on ")))))

(defun crs-row-faces--step (direction)
  "Move to the row just below if DIRECTION is 1, or just above if it is -1.
Return nil if the section has none."
  (crs-rows-go-to-headline)
  (while (and (zerop (forward-line direction)) (eq (char-after) ?\s)))
  (and (looking-at-p "\\*\\* ") (not (bobp))))

(defun crs-row-faces--joined-above-p ()
  "Return non-nil if the row at point continues a stack that is above it."
  (when-let* ((parent (crs-row-faces--parent)))
    (save-excursion
      (cl-loop while (crs-row-faces--step -1)
               thereis (equal (crs-rows-target) parent)
               while (crs-row-faces--parent)))))

(defun crs-row-faces--joined-below-p ()
  "Return non-nil if the next row continues the stack of the row at point."
  (save-excursion
    (and (crs-row-faces--step 1) (crs-row-faces--joined-above-p))))

(defun crs-row-faces--margin (indent)
  "Draw the line of a stack in the margin of this line, which wraps to INDENT."
  (let* ((start (line-beginning-position))
         (below (crs-row-faces--joined-below-p))
         (bar (propertize (if below "│ " "  ") 'face 'crs-name))
         (headline (eq (char-after start) ?*))
         (mark (cond ((not headline) (and below bar))
                     ((crs-row-faces--joined-above-p) (if below "├─" "└─"))
                     (below "┌─"))))
    (when mark
      (put-text-property start (+ start 2) 'display (propertize mark 'face 'crs-name)))
    (put-text-property start (line-end-position) 'wrap-prefix
                       (string-pad bar indent))))

;;;; The lines of a row

(defun crs-row-faces--put (start end face)
  "Give the text from START to END the face FACE, unless that is nil."
  (when face
    (put-text-property start end 'face face)))

(defun crs-row-faces--headline ()
  "Add faces to the headline at point."
  (let ((title-face (if (crs-row-faces--news-p) 'crs-list-unread 'crs-list-title)))
    (crs-row-faces--margin (length "** TODO "))
    (when (looking-at crs-row-faces--headline-regexp)
      (crs-row-faces--put (point) (line-end-position) 'crs-detail)
      (crs-row-faces--put (match-beginning 2) (match-end 2) title-face)
      (when (match-beginning 3)
        (goto-char (match-beginning 3))
        (crs-row-faces--tags)))))

(defun crs-row-faces--tags ()
  "Align the tags that start at point, and add faces to those that rate the row."
  (let ((width (string-width (buffer-substring (point) (line-end-position))))
        (end (if (> crs-row-faces--width crs-row-faces--widest) crs-row-faces--widest 'right)))
    (put-text-property (1- (point)) (point) 'display `(space :align-to (- ,end ,(+ width 2)))))
  (while (re-search-forward ":\\([^:\n]+\\)" (line-end-position) t)
    (crs-row-faces--put (match-beginning 1) (match-end 1)
                        (pcase (match-string 1)
                          ("conflict" 'crs-bad)
                          ((and (or "easy" "hard") ease) (crs-faces-ease ease))))))

(defun crs-row-faces--details ()
  "Add faces to the line at point, which is below a headline."
  (crs-row-faces--put (point) (line-end-position) 'crs-detail)
  (crs-row-faces--margin (or (crs-row-faces--remarks-column) 5))
  (if (looking-at-p " +\\[\\[crs:")
      (crs-row-faces--columns-and-remarks)
    (crs-row-faces--briefs)))

(defun crs-row-faces--remarks-column ()
  "Return the column of the remarks on this line, if they have room to wrap there."
  (when (looking-at crs-row-faces--columns-regexp)
    (let ((column (string-width (org-link-display-format (match-string-no-properties 0)))))
      (and (>= (- crs-row-faces--width column) 25) column))))

(defun crs-row-faces--columns-and-remarks ()
  "Add faces to the checks and the remarks on the line at point."
  (when (and (looking-at crs-row-faces--columns-regexp) (match-beginning 1))
    (crs-row-faces--put (match-beginning 1) (match-end 1)
                        (crs-row-faces--word-face (match-string 1))))
  (pcase-dolist (`(,words ,start ,end) (crs-row-faces--remarks))
    (crs-row-faces--put start end (crs-row-faces--word-face words))))

(defun crs-row-faces--briefs ()
  "Add faces to what the reports say on the line at point."
  (while (re-search-forward ": \\([^ ,\n]+\\)" (line-end-position) t)
    (crs-row-faces--put (match-beginning 1) (match-end 1)
                        (or (crs-faces-grade (match-string 1))
                            (crs-row-faces--word-face (match-string 1))))))

(provide 'crs-row-faces)
;;; crs-row-faces.el ends here

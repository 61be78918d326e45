;;; crs-faces.el --- The customization group and faces of crs  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The faces inherit from standard ones, so that a theme covers crs without
;; knowing of it.

;;; Code:

(require 'diff-mode)

(defgroup crs nil
  "Review pull requests."
  :group 'tools
  :prefix "crs-")

(defgroup crs-faces nil
  "Faces for reviewing pull requests."
  :group 'crs
  :group 'faces)

(defface crs-title '((t :inherit bold :height 1.15))
  "Face for the title of a pull request.")

(defface crs-list-title '((t))
  "Face for the title of a pull request in the list.")

(defface crs-heading '((t :inherit (bold font-lock-function-name-face)))
  "Face for the heading of a section.")

(defface crs-detail '((t :inherit shadow))
  "Face for labels, ages and other secondary text.")

(defface crs-author '((t :inherit (bold font-lock-variable-name-face)))
  "Face for the name of a person.")

(defface crs-name '((t :inherit font-lock-constant-face))
  "Face for branches, commits and labels.")

(defface crs-good '((t :inherit success :weight normal))
  "Face for what needs no attention.")

(defface crs-attention '((t :inherit warning :weight normal))
  "Face for what needs a look.")

(defface crs-bad '((t :inherit error :weight normal))
  "Face for what failed.")

(defface crs-header-line '((((type tty)) :underline t :inherit default))
  "Face for the header line, on top of `header-line'.
On a terminal that one is grey, on which colored text cannot be read.")

(defface crs-draft '((t :inherit font-lock-keyword-face))
  "Face for what you have written and not yet sent.")

(defface crs-banner '((t :inherit warning :inverse-video t))
  "Face for news in the header line that the reader must not miss.")

(defface crs-doubt '((t :inherit error :weight bold :inverse-video t))
  "Face for the mark of an agent's claim that the facts do not bear out.")

(defface crs-notice '((t :inherit font-lock-doc-face))
  "Face for the notice that the daemon wants kept on screen.")

(defface crs-control '((t :inherit error :inverse-video t))
  "Face for a character that would otherwise be invisible.")

(defface crs-code '((t :inherit (fixed-pitch font-lock-constant-face)))
  "Face for code in a comment or a report.")

(defface crs-code-block '((t :inherit fixed-pitch))
  "Face beneath the syntax colors of a block of code in a comment.")

(defface crs-prose-heading '((t :inherit bold :underline t))
  "Face for a heading of the first two levels in a comment.")

(defface crs-struck '((((supports :strike-through t)) :strike-through t)
                      (t :inherit shadow))
  "Face for text that its writer has struck out.")

(defface crs-new '((t :inherit success :weight bold :inverse-video t))
  "Face for the mark of what is new since you last opened a pull request.")

(defface crs-quote '((t :inherit shadow))
  "Face for quoted text in a comment or a report.")

(defface crs-ship '((t :inherit success :weight bold))
  "Face for the verdict that a change can ship.")

(defface crs-hold '((t :inherit warning :weight bold))
  "Face for the verdict that a change should wait.")

(defface crs-block '((t :inherit error :weight bold))
  "Face for the verdict that a change must not be merged.")

(defface crs-p0 '((t :inherit error :weight bold :inverse-video t))
  "Face for the mark of a finding that must not be merged.")

(defface crs-p1 '((t :inherit error :weight bold))
  "Face for the mark of a finding that probably fails in use.")

(defface crs-p2 '((t :inherit warning :weight bold))
  "Face for the mark of a finding that fails in a corner.")

(defface crs-p3 '((t :inherit shadow :weight bold))
  "Face for the mark of a minor finding.")

(defface crs-proven '((t :inherit success :weight bold))
  "Face for the word that says that a test has shown a finding to be true.")

(defface crs-file-heading
  '((default :inherit bold :extend t)
    (((min-colors 88) (background light)) :background "grey88")
    (((min-colors 88) (background dark)) :background "grey22")
    (t :underline t))
  "Face for the heading of a file in the diff.")

(defface crs-hunk-heading '((t :inherit shadow :extend t))
  "Face for the heading of a hunk.")

(defface crs-line-number '((t :inherit line-number))
  "Face for the old and new line numbers.")

(defun crs-faces--tinted (parent dark-background)
  "Return a face spec that inherits from PARENT.
A dark terminal with 256 colors gets DARK-BACKGROUND, because there the
reds and greens of `diff-mode' are rounded to purple and teal."
  `((default :inherit ,parent :extend t)
    (((min-colors 257)))
    (((min-colors 256) (background dark)) :background ,dark-background)))

(defface crs-added
  (crs-faces--tinted 'diff-added "#005f00")
  "Face for an added line.")

(defface crs-removed
  (crs-faces--tinted 'diff-removed "#5f0000")
  "Face for a removed line.")

(defface crs-added-word
  (crs-faces--tinted 'diff-refine-added "#008700")
  "Face for what is new within an added line.")

(defface crs-removed-word
  (crs-faces--tinted 'diff-refine-removed "#af0000")
  "Face for what is gone within a removed line.")

(defun crs-faces-ease (rating)
  "Return the face for RATING, which says how hard a review is."
  (pcase rating
    ("easy" 'crs-good)
    ("hard" 'crs-bad)
    (_ 'crs-attention)))

(defun crs-faces-grade (grade)
  "Return the face for GRADE, a verdict or a priority, or nil if it is neither."
  (cdr (assoc-string grade '((ship . crs-ship) (hold . crs-hold) (block . crs-block)
                             (p0 . crs-p0) (p1 . crs-p1) (p2 . crs-p2) (p3 . crs-p3))
                     t)))

(provide 'crs-faces)
;;; crs-faces.el ends here

;;; crs-markdown.el --- Render the markdown that crs writes  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Reports and what they publish are written by the daemon, in a small part of
;; markdown, with all other text escaped.  Other people's markdown comes parsed,
;; and is drawn by crs-rich-text.el.
;;
;; Each row of the source gives at most one line, so a report's `places' still
;; apply.  Lines are not filled: they wrap at the window's edge, behind a prefix
;; that no text can draw for itself.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-faces)
(require 'crs-text)

;;;; Within a line

(defconst crs-markdown--inline-regexp
  (rx-let ((escaped (seq "\\" nonl))
           (url-escape (seq "\\" (any "_&~"))))
    (rx (or (seq "\\" (group-n 1 (any "!-/:-@[-`{-~")))
            ;; A zero-width space keeps a published name from notifying anyone.
            (seq (group-n 1 "@") "\u200b")
            (seq (group-n 2 (+ "`")) (group-n 3 (+? nonl)) (backref 2))
            (seq "**" (group-n 4 (or escaped (not (any " \\*"))) (*? (or escaped (not "\\"))))
                 "**")
            (group-n 5 "http" (? "s") "://" (+ (or url-escape (not (any " \t<>()\"`\\"))))
                     (or url-escape (not (any " \t<>()\"`\\.,;:!?*"))))
            (seq "<" (? "/") (or "details" "summary" "sub") ">"))))
  "Match one piece of inline markup.
Group 1 is a character that stands for itself, 3 is code, 4 is bold and 5 is
an address.  With no group, it is a tag that is not shown.")

(defconst crs-markdown--longest-line 5000
  "A longer line is shown as typed, since matching it could take seconds.")

(defun crs-markdown-link-properties (address)
  "Return the properties of text that leads to ADDRESS."
  (list 'crs-action (list #'browse-url address)
        'help-echo (propertize (concat "Open " address) 'help-echo-inhibit-substitution t)))

(defun crs-markdown--link (url)
  "Return URL, without its escapes, as a link."
  (let ((address (string-replace "\\" "" url)))
    (apply #'propertize address 'face 'link (crs-markdown-link-properties address))))

(defun crs-markdown--code-span (code)
  "Return CODE, which stood between backticks, in its face."
  (crs-text-face (string-trim code " " " ") 'crs-code))

(defun crs-markdown--markup (text)
  "Render the markup that was just matched in TEXT."
  (cond ((match-string 1 text))
        ((match-beginning 3) (crs-markdown--code-span (match-string 3 text)))
        ((match-beginning 4) (crs-text-add-face (crs-markdown--inline (match-string 4 text)) 'bold))
        ((match-beginning 5) (crs-markdown--link (match-string 5 text)))
        (t "")))

(defun crs-markdown--replace (regexp render text)
  "Return TEXT, one line, with each piece of markup that REGEXP matches rendered.
RENDER is called with TEXT, while the match data is that of the piece."
  (let ((case-fold-search nil)
        (from 0)
        pieces)
    (while (and (<= (length text) crs-markdown--longest-line)
                ;; Most prose has no markup, and this tells many times faster.
                (string-match-p "[\\`*<\u200b]\\|://" text from)
                (string-match regexp text from))
      (push (substring text from (match-beginning 0)) pieces)
      (setq from (match-end 0))
      (push (funcall render text) pieces))
    (if pieces
        (apply #'concat (nreverse (cons (substring text from) pieces)))
      text)))

(defun crs-markdown--inline (text)
  "Return TEXT, one line, with its inline markup rendered."
  (crs-markdown--replace crs-markdown--inline-regexp #'crs-markdown--markup text))

;;;; Lines

(defconst crs-markdown--widest-indent 20
  "The most that a wrapped line is indented.
Behind a prefix as wide as the window, Emacs shows none of its text.")

(defun crs-markdown--prose (row)
  "Render ROW, which is outside any code block, as (HANG . TEXT).
HANG is what its continuation lines start with."
  (cond
   ((string-match-p "\\`[[:alpha:]]" row)
    (cons "" (crs-markdown--inline row)))
   ((string-match "\\`#\\{1,6\\} +" row)
    (cons "" (crs-text-add-face
              (crs-markdown--inline (substring row (match-end 0))) 'bold)))
   ;; It is the heading of what GitHub shows folded.
   ((string-match-p "\\`\\(?:<details> *\\)?<summary>.*</summary>\\'" row)
    (cons "" (crs-text-add-face (crs-markdown--inline row) 'bold)))
   ((string-match "\\`\\( *\\)>[> ]*" row)
    (let ((bar (concat (match-string 1 row) (crs-text-face "▏ " 'crs-detail))))
      (cons bar (concat bar (crs-text-add-face
                             (crs-markdown--inline (substring row (match-end 0)))
                             'crs-quote)))))
   (t
    (string-match "\\`\\( *\\)\\(?:\\([-*+] \\)\\|[0-9]+[.)] \\)?" row)
    (let ((lead (if (match-beginning 2)
                    (concat (match-string 1 row) "• ")
                  (match-string 0 row))))
      (cons (make-string (length lead) ?\s)
            (concat lead (crs-markdown--inline (substring row (match-end 0)))))))))

(defun crs-markdown--opening-fence (row)
  "If ROW begins a code block, return the list (INDENT FENCE LANGUAGE)."
  (and (string-match "\\`\\( *\\)\\(```+\\|~~~+\\) *" row)
       (not (string-search "`" row (match-end 0)))
       (list (match-string 1 row) (match-string 2 row) (substring row (match-end 0)))))

(defun crs-markdown--closes-p (fence row)
  "Return non-nil if ROW ends the code block that FENCE began."
  ;; A fence can be too long for a regexp.
  (and (string-match "\\` *\\(`+\\|~+\\) *\\'" row)
       (string-prefix-p fence (match-string 1 row))))

(defun crs-markdown-diff-face (line)
  "Return the face for LINE of a diff, by its marker."
  (pcase (string-to-char line)
    (?+ 'crs-added)
    (?- 'crs-removed)
    (_ 'crs-detail)))

(defun crs-markdown--code (row indent language)
  "Render ROW of a block in LANGUAGE, as (HANG . TEXT).
INDENT is what was before its fence, which is not part of the code."
  (let ((code (string-remove-prefix indent row)))
    (cons (concat indent "    ")
          (concat indent "  "
                  (crs-text-face code (pcase language
                                        ("diff" (crs-markdown-diff-face code))
                                        ("suggestion" 'crs-added)
                                        (_ 'crs-code)))))))

(defun crs-markdown--parse (text)
  "Return an item for each row of TEXT: (HANG . TEXT), `blank' or nil."
  (let (opening fence indent language empty)
    (mapcar
     (lambda (row)
       (cond
        ((and fence (crs-markdown--closes-p fence row))
         (setq fence nil)
         (and empty (equal language "suggestion")
              (cons "" (crs-text-face "  (remove these lines)" 'crs-detail))))
        (fence (setq empty nil)
               (crs-markdown--code row indent language))
        ((setq opening (crs-markdown--opening-fence row))
         (seq-setq (indent fence language) opening)
         (setq empty t)
         (and (equal language "suggestion")
              (cons "" (crs-text-face "Suggested change:" 'crs-detail))))
        (t (or (crs-markdown--unless-blank row) 'blank))))
     (crs-markdown--split text))))

(defun crs-markdown--split (text)
  "Return the rows of TEXT, whose lines may end in CRLF."
  (if (string-search "\n" text)
      (split-string text "\r?\n")
    (list text)))

(defun crs-markdown--unless-blank (row)
  "Render ROW as prose, or return nil if nothing of it would show."
  (let ((line (crs-markdown--prose row)))
    (and (string-match-p "[^ \t]" (cdr line)) line)))

(defun crs-markdown-bar (&optional face)
  "Return the prefix for prose that is not in the diff: a bar in FACE."
  (crs-text-extend-prefix "  " "│" (or face 'crs-detail)))

(defun crs-markdown-line (text prefix &optional hang)
  "Return TEXT as a whole line behind PREFIX, which wraps to HANG."
  (when (> (length hang) crs-markdown--widest-indent)
    (setq hang (substring hang (- crs-markdown--widest-indent))))
  (let ((line (concat " " (crs-text-reveal text) "\n")))
    (add-text-properties 0 (length line)
                         (list 'line-prefix prefix 'wrap-prefix (concat prefix " " hang))
                         line)
    line))

(defun crs-markdown-rows (text prefix)
  "Render each row of TEXT as a line behind PREFIX, or as an empty string.
Blank rows are kept only between others, and only one at a time."
  (let (started gap)
    (mapcar (lambda (item)
              (if (atom item)
                  (progn (setq gap (or gap (and item started))) "")
                (let ((line (crs-markdown-line (cdr item) prefix (car item))))
                  (prog1 (if gap (concat (crs-markdown-line "" prefix) line) line)
                    (setq started t gap nil)))))
            (crs-markdown--parse text))))

(defun crs-markdown-render (text prefix)
  "Render the markdown TEXT as whole lines, each drawn behind PREFIX."
  (apply #'concat (crs-markdown-rows text prefix)))

(defun crs-markdown-verbatim (text prefix)
  "Return TEXT, which is not markdown, as whole lines drawn behind PREFIX."
  (mapconcat (lambda (row) (crs-markdown-line row prefix))
             (crs-markdown--split (crs-text-trim-end text)) ""))

(defun crs-markdown-diff (lines prefix)
  "Return LINES of a diff, with their markers, as whole lines behind PREFIX."
  (mapconcat (lambda (line)
               (crs-markdown-line (crs-text-face line (crs-markdown-diff-face line))
                                  prefix " "))
             lines ""))

;;;; Plain text with code in it

;; Models and linters mark code and stress in text that is not markdown.  Any
;; other sign there means itself, as in a*b*c, a regexp or an HTML tag.

(defconst crs-markdown--plain-regexp
  (rx (or (seq (group-n 1 (+ "`")) (group-n 2 (+? nonl)) (backref 1))
          (seq (or bos not-word-boundary) "**"
               (group-n 3 (not (any " *")) (?? (*? nonl) (not (any " *"))))
               "**" (or eos not-word-boundary))))
  "Match a code span, whose code is group 2, or bold text, which is group 3.")

(defun crs-markdown--plain-markup (text)
  "Render the code span or the bold text that was just matched in TEXT."
  (if (match-beginning 2)
      (crs-markdown--code-span (match-string 2 text))
    (crs-text-add-face (crs-markdown-plain-line (match-string 3 text)) 'bold)))

(defun crs-markdown-plain-line (text)
  "Return TEXT, one line, with only its code spans and bold text rendered."
  (crs-markdown--replace crs-markdown--plain-regexp #'crs-markdown--plain-markup text))

(defun crs-markdown-plain (text prefix)
  "Return TEXT as whole lines behind PREFIX, with only code and bold rendered."
  (let (opening)
    (mapconcat
     (lambda (row)
       (pcase-let ((`(,indent ,fence ,language) opening))
         (cond ((and fence (crs-markdown--closes-p fence row))
                (setq opening nil)
                "")
               (fence
                (pcase-let ((`(,hang . ,code) (crs-markdown--code row indent language)))
                  (crs-markdown-line code prefix hang)))
               ((setq opening (crs-markdown--opening-fence row)) "")
               (t (crs-markdown-line (crs-markdown-plain-line row) prefix)))))
     (crs-markdown--split (crs-text-trim-end text)) "")))

;;;; Verdicts and priorities

(defconst crs-markdown--grade-regexp
  (rx (or (seq bos (+ "#") " " (group-n 1 (or "Ship" "Hold" "Block")) word-end)
          (seq "**" (group-n 1 "P" (any "0-3")) "**")))
  "Match the heading that gives a verdict, or the mark of a priority.")

(defun crs-markdown--mark-row (source row)
  "Give their faces to the grades in ROW, which was rendered from SOURCE."
  (let ((case-fold-search nil)
        (from 0)
        (at 0))
    (while (and at (string-match crs-markdown--grade-regexp source from))
      (let ((grade (match-string 1 source)))
        (setq from (match-end 0))
        ;; The same letters can stand in prose or in code, where they are not bold.
        (while (and (setq at (string-search grade row at))
                    (not (memq 'bold (flatten-tree (get-text-property at 'face row)))))
          (cl-incf at))
        (when at
          (add-face-text-property at (cl-incf at (length grade))
                                  (crs-faces-grade grade) nil row))))))

(defun crs-markdown-mark-grades (text rows)
  "Give their faces to the verdict and the priorities in ROWS, and return those.
ROWS is what `crs-markdown-rows' made of TEXT."
  (seq-mapn #'crs-markdown--mark-row (crs-markdown--split text) rows)
  rows)

;;;; Writing

(defun crs-markdown-suggestion (code)
  "Return a block that suggests CODE, in a fence that CODE cannot close."
  (let ((fence "```"))
    (while (string-search fence code)
      (setq fence (concat fence "`")))
    (concat fence "suggestion\n" code
            (and (not (equal code "")) (not (string-suffix-p "\n" code)) "\n")
            fence)))

(provide 'crs-markdown)
;;; crs-markdown.el ends here

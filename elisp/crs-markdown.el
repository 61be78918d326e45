;;; crs-markdown.el --- Render markdown as text with faces  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Enough of GitHub's markdown to make comments and reports pleasant to
;; read; what is not understood is shown as it was typed.
;;
;; Each row of the source gives at most one line, as in GitHub's comments,
;; so a report's `places' still apply.  Lines are not filled: they wrap at
;; the window's edge, behind a prefix that no text can draw for itself.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-faces)
(require 'crs-text)

;;;; Within a line

(defconst crs-markdown--inline-regexp
  (rx-let ((escaped (seq "\\" nonl))
           (url-escape (seq "\\" (any "_&~")))
           (url (seq "http" (? "s") "://" (+ (or url-escape (not (any " \t<>()\"`\\"))))))
           (span (n mark)
                 (group-n n (or escaped (not (any " \\" mark)))
                          (*? (or escaped (not "\\"))))))
    (rx (or (seq "\\" (group-n 1 (any "!-/:-@[-`{-~")))
            (seq (group-n 2 (+ "`")) (group-n 3 (+? nonl)) (backref 2))
            (seq "***" (span 14 "*") "***")
            (seq "**" (span 4 "*") "**")
            (seq "~~" (span 5 "~") "~~")
            (seq "*" (group-n 6 (not (any " *\\"))
                              (? (* (not "*")) (not (any " *\\"))))
                 "*")
            (seq (group-n 7 (or bos " ")) "_"
                 (group-n 6 (not (any " _")) (* (not "_"))) "_"
                 (group-n 8 (or eos (any " .,;:!?"))))
            (seq (group-n 9 (? "!")) "[" (group-n 10 (* (or escaped (not (any "[]\\"))))) "]("
                 (group-n 11 url) ")")
            (seq "<" (group-n 12 url) ">")
            (group-n 12 url (or url-escape (not (any " \t<>()\"`\\.,;:!?*"))))
            (group-n 13 (or "&amp;" "&lt;" "&gt;" "&quot;" "&#34;" "&#39;" "&#x27;" "&nbsp;"
                            "<br>" "<br/>" "<br />" "@\u200b"))
            (seq "<" (? "/")
                 (or "details" "details open" "summary" "sub" "sup" "kbd"
                     "b" "strong" "i" "em" "code")
                 ">"))))
  "Match one piece of inline markup.
`crs-markdown--markup' gives the meaning of each group.")

(defconst crs-markdown--replacements
  '(("&amp;" . "&") ("&lt;" . "<") ("&gt;" . ">") ("&quot;" . "\"") ("&#34;" . "\"")
    ("&#39;" . "'") ("&#x27;" . "'") ("&nbsp;" . " ")
    ("<br>" . " ") ("<br/>" . " ") ("<br />" . " ")
    ;; A zero-width space keeps a published name from notifying anyone.
    ("@\u200b" . "@"))
  "Pieces of markup that stand for one character, each with that character.")

(defconst crs-markdown--longest-line 5000
  "A longer line is shown as typed, since matching it could take seconds.")

(defun crs-markdown--link (label url)
  "Return LABEL as a link to URL.  With no LABEL, the link shows its address."
  (let ((address (string-replace "\\" "" url)))
    (propertize (crs-text-add-face (or label address) 'link)
                'help-echo (concat "Open " address)
                'crs-action (list #'browse-url address))))

(defun crs-markdown--code-span (code)
  "Return CODE, which stood between backticks, in its face."
  (crs-text-face (string-trim code " " " ") 'crs-code))

(defun crs-markdown--markup (text)
  "Render the markup that was just matched in TEXT."
  (cl-flet ((group (number) (match-string number text))
            (styled (inner face)
                    (crs-text-add-face (crs-markdown--inline inner) face)))
    (cond
     ((group 1))
     ((group 3) (crs-markdown--code-span (group 3)))
     ((group 14) (styled (group 14) '(bold italic)))
     ((group 4) (styled (group 4) 'bold))
     ((group 5) (styled (group 5) '(:strike-through t)))
     ((group 6) (let ((before (group 7)) (after (group 8)))
                  (concat before (styled (group 6) 'italic) after)))
     ((group 11) (let ((url (group 11)) (label (group 10)))
                   (crs-markdown--link
                    (cond ((equal (group 9) "!") (format "[image: %s]" label))
                          ((equal label "") nil)
                          (t (crs-markdown--inline label)))
                    url)))
     ((group 12) (crs-markdown--link nil (group 12)))
     ((group 13) (cdr (assoc (group 13) crs-markdown--replacements)))
     (t ""))))

(defun crs-markdown--replace (regexp render text)
  "Return TEXT, one line, with each piece of markup that REGEXP matches rendered.
RENDER is called with TEXT, while the match data is that of the piece."
  (let ((case-fold-search nil)
        (from 0)
        pieces)
    (while (and (<= (length text) crs-markdown--longest-line)
                ;; Most prose has no markup, and this tells many times faster.
                (string-match-p "[\\`*~_<&\u200b]\\|://" text from)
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
   ((string-match-p "\\`\\(?:---+\\|\\*\\*\\*+\\|___+\\) *\\'" row)
    (cons "" (crs-text-face "────────" 'crs-detail)))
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
  (let (opening fence indent language empty comment)
    (mapcar
     (lambda (row)
       (cond
        ((and fence (crs-markdown--closes-p fence row))
         (setq fence nil)
         (and empty (equal language "suggestion")
              (cons "" (crs-text-face "  (remove these lines)" 'crs-detail))))
        (fence (setq empty nil)
               (crs-markdown--code row indent language))
        ;; Templates are full of HTML comments, which GitHub hides too.
        ((or comment (string-prefix-p "<!--" row))
         (let ((end (string-search "-->" row)))
           (setq comment (not end))
           (and end (crs-markdown--unless-blank (substring row (+ end 3))))))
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
  (concat "  " (crs-text-face "│" (or face 'crs-detail))))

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

;;; crs-check-log.el --- The log of a check  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A log can have 4 MiB.  So it goes in as one piece of text, and only the
;; lines that come into view get their faces.  The daemon says which lines
;; name code, and those alone get a property.

;;; Code:

(require 'cl-lib)
(require 'subr-x)
(require 'crs-ask)
(require 'crs-browse)
(require 'crs-buffer)
(require 'crs-check)
(require 'crs-connection)
(require 'crs-faces)
(require 'crs-gc)
(require 'crs-json)
(require 'crs-menu)
(require 'crs-place)
(require 'crs-text)

(defconst crs-check-log--mark-faces
  '(("group" . crs-detail) ("debug" . crs-detail) ("warning" . crs-attention)
    ("error" . crs-check-log-error))
  "An alist from the word in a runner's mark to the face for its line.")

(defface crs-check-log-error '((t :inherit error :weight bold))
  "Face for a line of a log that tells of the failure."
  :group 'crs-faces)

(defvar-local crs-check-log--request nil
  "What tells the request that is under way from earlier ones, or nil.")

(defvar-local crs-check-log--notes nil
  "The sentences that say how the text differs from the whole log.")

(defvar-local crs-check-log--visited nil
  "The place that was last shown, or nil.")

(defconst crs-check-log-keys
  '(("Code"
     ("RET" crs-check-log-visit "go to the code")
     ("n" crs-check-log-next "next line with code")
     ("p" crs-check-log-previous "previous"))
    ("Check"
     ("i" crs-ask "ask a model why")
     ("b" crs-browse "browser")
     ("R" crs-check-rerun "run failed jobs…"))
    ("Log"
     ("g" crs-check-log-refresh "refresh")
     ("q" quit-window "quit")))
  "The keys of a log, as in `crs-menu-keys'.")

(defvar crs-check-log-mode-map (crs-menu-keymap crs-check-log-keys)
  "Keymap for `crs-check-log-mode'.")

(define-derived-mode crs-check-log-mode crs-buffer-mode "Log"
  "Major mode for the log of a check.  \\[next-error] goes to the code that it names.

\\{crs-check-log-mode-map}"
  :interactive nil
  (crs-buffer-setup crs-check-log-keys '((recovered . ignore)) #'crs-check-log--header)
  (setq next-error-function #'crs-check-log--next-error
        ;; Pairing brackets is what makes long lines of JSON slow to draw.
        bidi-inhibit-bpa t)
  (setq crs-browse-function #'crs-check-url-at-point)
  (setq-local revert-buffer-function (lambda (&rest _) (crs-check-log-refresh)))
  (jit-lock-register #'crs-check-log--paint))

(defun crs-check-log-open (target check head)
  "Show in the selected window the log of CHECK, which ran on HEAD of TARGET."
  (pop-to-buffer-same-window (crs-buffer-obtain #'crs-check-log-mode target))
  (setq next-error-last-buffer (current-buffer))
  (let ((shown (and (equal check crs-check-of-buffer)
                    (< (crs-buffer-body-start) (point-max)))))
    (setq crs-check-of-buffer check
          crs-check-head head)
    (unless shown
      (crs-check-log-refresh))))

(defun crs-check-log-refresh ()
  "Fetch this log again, and show where it first tells of the failure."
  (interactive nil crs-check-log-mode)
  (let ((request (list 'request))
        (buffer (current-buffer)))
    (setq crs-check-log--request request
          crs-check-log--notes nil)
    (crs-buffer-set-problems 'GetCheckLog nil)
    (crs-buffer-draw-body #'ignore)
    (crs-gc-postpone)
    (crs-connection-request
     'GetCheckLog (crs-buffer-params :Check (crs-json-get crs-check-of-buffer :id))
     (lambda (log)
       (crs-buffer-call buffer #'crs-check-log--finish request #'crs-check-log--draw log))
     (lambda (sentence _kind)
       (crs-buffer-call buffer #'crs-check-log--finish request
                        #'crs-buffer-set-problems 'GetCheckLog (list sentence))))))

(defun crs-check-log--finish (request function &rest arguments)
  "End REQUEST by applying FUNCTION to ARGUMENTS, unless a newer one has begun."
  (when (eq request crs-check-log--request)
    (setq crs-check-log--request nil)
    (apply function arguments)))

;;;; Drawing

(defun crs-check-log--header ()
  "Return the strings of the header line."
  (list (crs-text-line (or (crs-json-get crs-check-of-buffer :name) "") 'bold)
        (and crs-check-log--request (crs-text-detail "Loading…"))
        ;; The notes are at the top, and the log opens far below.
        (and crs-check-log--notes
             (crs-text-face (concat (crs-text-count (length crs-check-log--notes) "note")
                                    " at the top")
                            'crs-attention))
        (if (crs-buffer-problems)
            (crs-buffer-hints 'crs-browse "opens its page")
          (crs-buffer-hints 'next-error "code" 'crs-ask "ask why"))))

(defun crs-check-log--draw (log)
  "Show LOG, the answer to `GetCheckLog'."
  (crs-json-let (text error-row places) log
    (setq crs-check-log--notes (crs-json-list log :notes))
    (let (start)
      (crs-buffer-draw-body
       (lambda ()
         (dolist (note crs-check-log--notes)
           (insert (crs-buffer-remark ?• note 'crs-attention)))
         (setq start (point))
         (insert (if (equal text "") "The log is empty.\n" (crs-text-reveal text)))))
      (crs-place-editing
        (crs-check-log--link-places start places))
      (crs-check-log--go-to-error start error-row))))

(defun crs-check-log--link-places (start places)
  "Make a link of the row of each of PLACES, in the log that begins at START."
  (goto-char start)
  (cl-loop for place across places
           and previous-row = 1 then (crs-json-get place :row)
           do (forward-line (- (crs-json-get place :row) previous-row))
           (add-text-properties (point) (line-end-position) (list 'crs-log-place place))
           (skip-chars-forward " \t")
           (add-face-text-property (point) (line-end-position) 'link)))

(defun crs-check-log--go-to-error (start row)
  "Mark and show ROW of the log that begins at START.  If ROW is nil, show the end."
  (goto-char (if row start (point-max)))
  (when row
    (forward-line (1- row))
    (crs-place-editing
      (add-face-text-property (point) (line-end-position) 'crs-check-log-error)))
  (crs-place-go (point))
  (dolist (window (get-buffer-window-list nil nil t))
    (with-selected-window window
      (recenter (if row (/ (window-body-height) 4) -1)))))

(defun crs-check-log--paint (start end)
  "Give their faces to the lines with a runner's mark between START and END."
  (goto-char start)
  (forward-line 0)
  (while (re-search-forward "^##\\[\\([a-z]+\\)\\].*" end t)
    (when-let* ((face (cdr (assoc (match-string 1) crs-check-log--mark-faces))))
      (put-text-property (match-beginning 0) (line-end-position) 'face face))))

;;;; Going to the code

(defun crs-check-log--place ()
  "Return the place that the line at point names, or nil."
  (get-text-property (line-beginning-position) 'crs-log-place))

(defun crs-check-log--step (forward)
  "Move FORWARD, or else back, to the nearest other line that names a place."
  (let ((position (if forward
                      (next-single-property-change (line-end-position) 'crs-log-place)
                    (previous-single-property-change (line-beginning-position) 'crs-log-place))))
    (unless position
      (user-error "No %s line of the log names code" (if forward "later" "earlier")))
    (goto-char position)
    (forward-line 0)))

(defun crs-check-log-next (count)
  "Move to the next line that names code, COUNT times."
  (interactive "p" crs-check-log-mode)
  (dotimes (_ (abs count))
    (crs-check-log--step (> count 0))))

(defun crs-check-log-previous (count)
  "Move to the previous line that names code, COUNT times."
  (interactive "p" crs-check-log-mode)
  (crs-check-log-next (- count)))

(defun crs-check-log-visit ()
  "Go to the code that the line at point names."
  (interactive nil crs-check-log-mode)
  (setq crs-check-log--visited (or (crs-check-log--place) (user-error "This line names no code"))
        next-error-last-buffer (current-buffer))
  (crs-json-let (path line) crs-check-log--visited
    (crs-check-show-line path line)))

(defun crs-check-log--next-error (count reset)
  "Go to the code of the COUNTth next line that names some.
RESET means to count from the top.  This is a `next-error-function'."
  (when crs-check-log--request
    (user-error "The log is still being fetched"))
  (pop-to-buffer (current-buffer))
  (when reset
    (goto-char (point-min))
    (setq crs-check-log--visited nil))
  ;; The log opens on the error, whose own place must not be passed over.
  (let ((unvisited (not (memq (crs-check-log--place) (list nil crs-check-log--visited)))))
    (crs-check-log-next (if (and unvisited (> count 0)) (1- count) count)))
  (crs-check-log-visit))

(provide 'crs-check-log)
;;; crs-check-log.el ends here

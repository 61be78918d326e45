;;; crs-syntax.el --- Color fragments of code as their major mode would  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The code comes from strangers.  So a mode is started once, in an empty
;; buffer and without its hooks, and only font-lock ever sees the code:
;; nothing reads file-local variables or starts a language server.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-trust)

(defcustom crs-syntax-colors t
  "Non-nil means to color code in diffs and comments by its language."
  :type 'boolean
  :group 'crs)

(defconst crs-syntax--trusted-parents '(prog-mode conf-mode sgml-mode nxml-mode)
  "The modes whose descendants only display their text.
Others unpack archives, run converters or fetch what the text names.")

(defconst crs-syntax--language-files
  '(("bash" . "a.sh") ("c#" . "a.cs") ("c++" . "a.cpp") ("clojure" . "a.clj")
    ("csharp" . "a.cs") ("dockerfile" . "Dockerfile") ("elisp" . "a.el") ("elixir" . "a.ex")
    ("emacs-lisp" . "a.el") ("erlang" . "a.erl") ("golang" . "a.go") ("haskell" . "a.hs")
    ("javascript" . "a.js") ("jsonc" . "a.json") ("julia" . "a.jl") ("kotlin" . "a.kt")
    ("make" . "Makefile") ("makefile" . "Makefile") ("objc" . "a.m") ("ocaml" . "a.ml")
    ("perl" . "a.pl") ("python" . "a.py") ("python3" . "a.py") ("ruby" . "a.rb")
    ("rust" . "a.rs") ("scheme" . "a.scm") ("shell" . "a.sh") ("terraform" . "a.tf")
    ("typescript" . "a.ts"))
  "A file name for each language whose name is not also its extension.")

(defvar-local crs-syntax--loading nil
  "The modes that are being loaded for this buffer.")

(defvar crs-syntax--buffers nil
  "An alist from a major mode to its buffer, or to nil if it is of no use.")

(defun crs-syntax-mode (path)
  "Return the major mode that the name PATH asks for, or nil."
  (let* ((case-fold-search nil)
         (mode (assoc-default (concat "/" path) auto-mode-alist #'string-match-p)))
    ;; This one is no mode, but picks one by reading the file.
    (when (eq mode 'c-or-c++-mode)
      (setq mode 'c++-mode))
    (and (symbolp mode) (fboundp mode)
         (alist-get mode (bound-and-true-p major-mode-remap-alist) mode))))

(defun crs-syntax-language-mode (language)
  "Return the major mode for LANGUAGE, the word after a fence, or nil.
That word only ever picks a file name.  It is never made into a symbol."
  (when-let* ((file (or (cdr (assoc language crs-syntax--language-files))
                        (and (string-match-p "\\`[a-z0-9]\\{1,12\\}\\'" language)
                             (concat "a." language)))))
    (crs-syntax-mode file)))

(defun crs-syntax-ready-p (mode)
  "Return non-nil if `crs-syntax-prepare' has been called for MODE."
  (when-let* ((entry (assq mode crs-syntax--buffers)))
    (or (null (cdr entry)) (buffer-live-p (cdr entry)))))

(defun crs-syntax-prepare (mode)
  "Load MODE and start it in a hidden buffer, which can take a while."
  (unless (crs-syntax-ready-p mode)
    (setf (alist-get mode crs-syntax--buffers)
          ;; A mode that fails costs its colors, and no more.
          (ignore-errors (crs-syntax--start mode)))))

(defun crs-syntax-load-soon (mode)
  "Load MODE once the screen is drawn, and then have jit-lock paint this buffer."
  (unless (memq mode crs-syntax--loading)
    (push mode crs-syntax--loading)
    (let ((buffer (current-buffer)))
      (run-at-time 0.01 nil
                   (lambda ()
                     (crs-syntax-prepare mode)
                     (when (buffer-live-p buffer)
                       (with-current-buffer buffer
                         (setq crs-syntax--loading (delq mode crs-syntax--loading))
                         (jit-lock-refontify))))))))

(defun crs-syntax--start (mode)
  "Return a new buffer in MODE, or nil if MODE is not to be trusted."
  (let ((inhibit-message t)
        (message-log-max nil))
    (autoload-do-load (indirect-function mode) mode)
    (when (seq-some (lambda (parent) (provided-mode-derived-p mode parent))
                    crs-syntax--trusted-parents)
      (with-current-buffer (get-buffer-create (format " *crs %s*" mode) t)
        (setq default-directory temporary-file-directory)
        (delay-mode-hooks (funcall mode))
        (current-buffer)))))

(defun crs-syntax-start-for (path)
  "Put this empty buffer into the mode for code from the file PATH.
Under `crs-trust-mode', the mode's hooks do not run and no checker starts."
  (let ((mode (crs-syntax-mode path)))
    (when mode
      (crs-syntax-prepare mode))
    (setq crs-trust-foreign t
          default-directory temporary-file-directory)
    (let ((inhibit-message t))
      (funcall (if (alist-get mode crs-syntax--buffers) mode #'text-mode)))))

(defun crs-syntax-faces (mode code)
  "Return the faces that MODE gives to CODE, as a list of (FROM TO FACE).
FROM and TO are indices into CODE."
  (when-let* ((buffer (alist-get mode crs-syntax--buffers)))
    (with-current-buffer buffer
      (let ((inhibit-message t)
            ;; Some modes track their text by change hooks, which jit-lock
            ;; has switched off around us.
            (inhibit-modification-hooks nil))
        (ignore-errors
          (erase-buffer)
          (insert code)
          (font-lock-ensure)
          (crs-syntax--collect))))))

(defun crs-syntax--collect ()
  "Return the faces of the current buffer, as `crs-syntax-faces' does."
  (let ((from (point-min)) faces)
    (while (< from (point-max))
      (let ((to (next-single-property-change from 'face nil (point-max))))
        (when-let* ((face (get-text-property from 'face)))
          (push (list (1- from) (1- to) face) faces))
        (setq from to)))
    (nreverse faces)))

(provide 'crs-syntax)
;;; crs-syntax.el ends here

;;; lint.el --- Lint the Emacs package and its tests  -*- lexical-binding: t -*-

;;; Commentary:

;; From the root of the project:
;;
;;   "emacs -Q --batch -L elisp -L tests/emacs -l tests/emacs/lint.el"
;;
;; The exit status is 1 if the byte compiler, checkdoc or package-lint has
;; anything to say, or if a file uses a name from one that it does not require.

;;; Code:

(require 'checkdoc)
(require 'crs-lint-requires)
(require 'package)
(require 'seq)

(defconst crs-lint--tests (file-name-directory (or load-file-name default-directory)))

(defconst crs-lint--package (expand-file-name "../../elisp/" crs-lint--tests))

(defconst crs-lint--bench (expand-file-name "../bench/" crs-lint--tests))

(defconst crs-lint--demo (expand-file-name "../../src/demo/" crs-lint--tests))

(defconst crs-lint--excused
  '(;; The project has no home page yet, and a made-up one would mislead.
    "Package should have a Homepage or URL header."
    ;; Debian's package-lint is older than Emacs 28.1.
    "This makes the package uninstallable in all released Emacs versions.")
  "The messages of package-lint that do not count.")

(defvar package-lint-main-file)
(declare-function package-lint-buffer "ext:package-lint")

(defun crs-lint--files (directory)
  "Return the Lisp files in DIRECTORY."
  (directory-files directory t "\\`[^.].*\\.el\\'"))

(defun crs-lint--compile (file)
  "Return the complaints of the byte compiler about FILE.
Each file gets an Emacs of its own, so that a missing `require' shows."
  (let ((output (make-temp-file "crs-lint" nil ".elc")))
    (unwind-protect
        (with-temp-buffer
          (let ((status (call-process
                         (expand-file-name invocation-name invocation-directory)
                         nil t nil "-Q" "--batch"
                         "-L" crs-lint--package "-L" (file-name-directory file) "--eval"
                         (prin1-to-string
                          `(setq byte-compile-dest-file-function (lambda (_) ,output)))
                         "-f" "batch-byte-compile" file)))
            (and (or (/= status 0) (> (buffer-size) 0))
                 (list (format "%s: %s" file (buffer-string))))))
      (delete-file output))))

(defun crs-lint--checkdoc (file)
  "Return the complaints of checkdoc about FILE."
  (let* ((complaints nil)
         ;; This takes any noun that could be a verb, such as "runs", for one.
         (checkdoc-verb-check-experimental-flag nil)
         (checkdoc-create-error-function
          (lambda (text start &rest _)
            (push (format "%s:%d: %s" file (line-number-at-pos start) text) complaints)
            nil)))
    (with-current-buffer (find-file-noselect file)
      (checkdoc-current-buffer t))
    (nreverse complaints)))

(defun crs-lint--package-lint (file)
  "Return the complaints of package-lint about FILE."
  (setq package-lint-main-file (expand-file-name "crs.el" crs-lint--package))
  (with-current-buffer (find-file-noselect file)
    (seq-mapcat (pcase-lambda (`(,line ,_column ,_type ,text))
                  (and (not (member text crs-lint--excused))
                       (list (format "%s:%d: %s" file line text))))
                (package-lint-buffer))))

(defun crs-lint--load-package-lint ()
  "Load package-lint, from wherever Debian or the user has installed it."
  (add-to-list 'package-directory-list "/usr/share/emacs/site-lisp/elpa-src" t)
  (package-initialize)
  (unless (require 'package-lint nil t)
    (error "Install package-lint first; on Debian it is elpa-package-lint")))

(defun crs-lint--requires (files)
  "Load FILES, and return the complaints about what they use and do not require."
  (dolist (file files)
    (require (intern (file-name-base file))))
  (seq-mapcat #'crs-lint-requires files))

(defun crs-lint--run ()
  "Run every linter, print the complaints and exit."
  (crs-lint--load-package-lint)
  (let* ((package (crs-lint--files crs-lint--package))
         (all (append package (seq-mapcat #'crs-lint--files
                                          (list crs-lint--tests crs-lint--bench crs-lint--demo))))
         (complaints (append (seq-mapcat #'crs-lint--compile all)
                             (seq-mapcat #'crs-lint--checkdoc all)
                             (seq-mapcat #'crs-lint--package-lint package)
                             ;; Last, since loading the package changes what the others see.
                             (crs-lint--requires package))))
    (dolist (complaint complaints)
      (message "%s" complaint))
    (message "Linted %d files: %d complaints" (length all) (length complaints))
    (kill-emacs (if complaints 1 0))))

(crs-lint--run)

;;; lint.el ends here

;;; crs-lint-requires.el --- Check that a file requires what it uses  -*- lexical-binding: t -*-

;;; Commentary:

;; The byte compiler is content if a name is defined by anything that a file
;; loads, however indirectly.  Then removing one `require' breaks distant
;; files.  This check wants the `require' in the file that uses the name, or
;; else a `declare-function' or a `defvar' without a value.
;;
;; It asks Emacs where each name is defined, so the files must be loaded.

;;; Code:

(require 'seq)
(require 'subr-x)

(defconst crs-lint-requires--libraries
  '(("cl-lib" . cl-lib) ("cl-macs" . cl-lib) ("cl-seq" . cl-lib) ("cl-extra" . cl-lib)
    ("seq" . seq) ("subr-x" . subr-x))
  "An alist from those files of Emacs that are checked too to their features.")

(defconst crs-lint-requires--ambiguous '(crs crs-comment)
  "Commands whose names are also those of a group or a text property.")

(defun crs-lint-requires--read (file)
  "Return the forms in FILE."
  (with-temp-buffer
    (insert-file-contents file)
    (read (concat "(" (buffer-string) "\n)"))))

(defun crs-lint-requires--only-a-name-p (symbol)
  "Return non-nil if SYMBOL, where it is not called, needs no definition.
A mode, for one, is named in `interactive' and in `derived-mode-p'."
  (or (memq symbol crs-lint-requires--ambiguous)
      (get symbol 'derived-mode-parent)))

(defun crs-lint-requires--uses (form)
  "Return the symbols that FORM uses.  A quoted one counts, as in a key table."
  (pcase form
    (`(,(or 'require 'provide 'declare-function) . ,_) nil)
    (`(function ,(and (pred symbolp) name)) (list name))
    (`(define-derived-mode ,_mode ,parent . ,rest)
     (cons parent (crs-lint-requires--uses-of-elements rest)))
    (`(,(and (pred symbolp) head) . ,rest)
     (cons head (crs-lint-requires--uses-of-elements rest)))
    ((pred consp) (crs-lint-requires--uses-of-elements form))
    ((pred vectorp) (crs-lint-requires--uses-of-elements (append form nil)))
    ((pred symbolp) (and (not (crs-lint-requires--only-a-name-p form)) (list form)))))

(defun crs-lint-requires--uses-of-elements (forms)
  "Return the symbols that FORMS use.  The list may be dotted."
  (let ((uses nil))
    (while (consp forms)
      (setq uses (append (crs-lint-requires--uses (pop forms)) uses)))
    (append (and forms (crs-lint-requires--uses forms)) uses)))

(defun crs-lint-requires--feature (symbol)
  "Return the feature that defines SYMBOL, if it is one that is checked."
  (when-let* ((file (or (symbol-file symbol 'defun) (symbol-file symbol 'defvar)
                        (symbol-file symbol 'defface)))
              (name (file-name-base file)))
    (if (string-prefix-p "crs" name)
        (intern name)
      (cdr (assoc name crs-lint-requires--libraries)))))

(defun crs-lint-requires--form-complaint (form)
  "Return what is wrong with FORM, a top-level one, or nil."
  (pcase form
    (`(autoload ',name . ,_)
     (format "%s is autoloaded by hand: require its file, or declare it" name))
    (`(declare-function ,name ,file . ,_)
     (and (string-prefix-p "crs" file)
          (not (eq (crs-lint-requires--feature name) (intern file)))
          (format "%s is declared to be in %s, and is not" name file)))))

(defun crs-lint-requires--symbol-complaint (symbol own forms)
  "Return what is wrong with using SYMBOL in the feature OWN, or nil.
FORMS are the top-level forms of that feature."
  (let ((feature (crs-lint-requires--feature symbol)))
    (cond ((memq feature (list nil own)) nil)
          ((string-match-p "\\`crs.*--" (symbol-name symbol))
           (format "%s is private to %s" symbol feature))
          ((seq-some (lambda (form)
                       (pcase form
                         (`(require ',required) (eq required feature))
                         (`(declare-function ,name . ,_) (eq name symbol))
                         (`(defvar ,name) (eq name symbol))))
                     forms)
           nil)
          (t (format "%s needs (require '%s)" symbol feature)))))

(defun crs-lint-requires (file)
  "Return the complaints about what FILE uses without requiring it."
  (let* ((forms (crs-lint-requires--read file))
         (own (intern (file-name-base file)))
         (symbols (delete-dups (crs-lint-requires--uses-of-elements forms)))
         (complaints
          (append (mapcar #'crs-lint-requires--form-complaint forms)
                  (mapcar (lambda (symbol) (crs-lint-requires--symbol-complaint symbol own forms))
                          symbols))))
    (mapcar (lambda (complaint) (format "%s: %s" file complaint))
            (remq nil complaints))))

(provide 'crs-lint-requires)
;;; crs-lint-requires.el ends here

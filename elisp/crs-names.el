;;; crs-names.el --- Complete people, labels and issues  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The names come from GitHub, and typing must never wait for that.  They are
;; asked for as soon as @ or # is typed, and remembered for a while.  A
;; completion that comes before them waits briefly, and gives way to any key.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-connection)
(require 'crs-json)
(require 'crs-text)

(defconst crs-names--lifetime 300
  "For how many seconds the names of one request are offered.")

(defconst crs-names--longest-wait 2
  "For how many seconds a completion waits for names, if no key is pressed.")

(defconst crs-names--page-size 100
  "How many of a repository's names the daemon gives at most.")

(defconst crs-names--kinds '((?@ . "mention") (?# . "issue"))
  "An alist from a character to the kind of name that follows it.")

(cl-defstruct (crs-names--search (:constructor crs-names--search-make (target kind text))
                                 (:copier nil))
  "A request for the names of a KIND that match TEXT, on TARGET.
It holds until EXPIRES.  Once it is ANSWERED it has NAMES, and is WHOLE if no
others match."
  target kind text (expires (+ (float-time) crs-names--lifetime)) answered names whole)

(defvar crs-names--searches nil
  "The requests that are under way or remembered, newest first.")

(defvar crs-names--detail nil
  "The text that is being looked for anywhere in names and details, or nil.
A table is then asked for all its names, and cannot see that text otherwise.")

(defvar-local crs-names--target nil
  "The pull request whose names complete in this buffer.")

;;;; Fetching

(defun crs-names--searches-for (target kind text)
  "Return the requests on TARGET for a KIND of name whose text begins TEXT."
  (setq crs-names--searches
        (seq-filter (lambda (search) (< (float-time) (crs-names--search-expires search)))
                    crs-names--searches))
  (seq-filter (lambda (search)
                (and (equal (crs-names--search-target search) target)
                     (equal (crs-names--search-kind search) kind)
                     (string-prefix-p (crs-names--search-text search) text t)))
              crs-names--searches))

(defun crs-names--record (search names warning)
  "Record that SEARCH has found NAMES.  WARNING says why others are missing."
  (setf (crs-names--search-answered search) t
        (crs-names--search-names search) names
        (crs-names--search-whole search) (length< names crs-names--page-size))
  ;; It is tried again soon, but not at each key.
  (when warning
    (setf (crs-names--search-expires search) (+ (float-time) 10))))

(defun crs-names-fetch (target kind &optional text)
  "Have the names of a KIND that match TEXT on TARGET fetched, unless they are.
Return the request that brings them."
  (let ((text (or text "")))
    (or (seq-find (lambda (search)
                    (or (crs-names--search-whole search)
                        ;; Its answer may make another request needless.
                        (not (crs-names--search-answered search))
                        (equal (crs-names--search-text search) text)))
                  (crs-names--searches-for target kind text))
        (let ((search (crs-names--search-make target kind text)))
          (push search crs-names--searches)
          (crs-connection-request
           'CompleteName (list :Target target :Kind kind :Text text)
           (lambda (result)
             (crs-names--record search (crs-json-list result :names)
                                (crs-json-get result :warning)))
           (lambda (sentence _kind) (crs-names--record search nil sentence)))
          search))))

(defun crs-names--await (target kind text)
  "Wait briefly for the names of a KIND that match TEXT on TARGET.
Stop as soon as the user types."
  (let ((deadline (+ (float-time) crs-names--longest-wait)))
    (save-match-data
      (save-current-buffer
        (while (and (not (crs-names--search-answered (crs-names-fetch target kind text)))
                    (not (input-pending-p))
                    (< (float-time) deadline))
          (accept-process-output nil 0.01))))))

(defun crs-names--known (target kind text)
  "Return the names of a KIND on TARGET that have come and may match TEXT.
Each is a string, with the property `crs-names-detail'."
  (delete-dups
   (mapcar (lambda (name)
             (crs-json-let (value detail) name
               (propertize value 'crs-names-detail detail)))
           (seq-mapcat #'crs-names--search-names (crs-names--searches-for target kind text)))))

;;;; Completing

(defun crs-names--annotate (name)
  "Return the person's name, the title or the description that goes with NAME."
  (let ((detail (get-text-property 0 'crs-names-detail name)))
    (and (> (length detail) 0) (concat " " (crs-text-line detail)))))

(defun crs-names-table (target kind)
  "Return a completion table for the names of a KIND on TARGET."
  (lambda (text predicate action)
    (pcase action
      ('metadata '(metadata (category . crs-names)
                            (annotation-function . crs-names--annotate)
                            (display-sort-function . identity)))
      (`(boundaries . ,_) nil)
      (_ (let ((wanted (or crs-names--detail text))
               (completion-ignore-case t))
           (crs-names--await target kind wanted)
           (complete-with-action action (crs-names--known target kind wanted)
                                 text predicate))))))

(defun crs-names--all-by-detail (text table predicate _point)
  "Return the names in TABLE that have TEXT anywhere, in their details too.
They satisfy PREDICATE.  This is part of a completion style."
  (seq-filter (lambda (name)
                (and (string-search (downcase text)
                                    (downcase (concat name (crs-names--annotate name))))
                     (or (not predicate) (funcall predicate name))))
              (let ((crs-names--detail text))
                (all-completions "" table))))

(defun crs-names--try-by-detail (text table predicate point)
  "Complete TEXT if only one of the names in TABLE has it.
See `crs-names--all-by-detail' for PREDICATE and POINT."
  (pcase (crs-names--all-by-detail text table predicate point)
    ('() nil)
    (`(,name) (cons (substring-no-properties name) (length name)))
    (_ (cons text point))))

;; Few know an issue by its number, so #voucher must find it by its title.
(add-to-list 'completion-styles-alist
             '(crs-names-detail crs-names--try-by-detail crs-names--all-by-detail
                                "Completion of a name of crs by its title or description."))
(add-to-list 'completion-category-defaults '(crs-names (styles basic crs-names-detail)))

;;;; In a text

(defvar crs-names-mode-map
  (let ((map (make-sparse-keymap))
        (complete `(menu-item "" completion-at-point
                              :filter ,(lambda (command) (and (crs-names--before-point) command)))))
    ;; In text, these keys otherwise indent and check spelling.
    (define-key map (kbd "TAB") complete)
    (define-key map (kbd "M-TAB") complete)
    map)
  "Keymap for `crs-names-mode'.  Its keys hold only after @ or #.")

(define-minor-mode crs-names-mode
  "Minor mode in which a login completes after @, and an issue after #."
  :interactive nil
  (cond (crs-names-mode
         (add-hook 'completion-at-point-functions #'crs-names-at-point -50 t)
         (add-hook 'post-self-insert-hook #'crs-names--prefetch nil t))
        (t (remove-hook 'completion-at-point-functions #'crs-names-at-point t)
           (remove-hook 'post-self-insert-hook #'crs-names--prefetch t))))

(defun crs-names-setup (target)
  "Make @ and # complete in this buffer, with the names of TARGET."
  (setq crs-names--target target)
  (crs-names-mode))

(defun crs-names--before-point ()
  "Return (KIND . START) if a name is being typed at point, and else nil."
  (save-excursion
    (skip-chars-backward "[:alnum:]_-")
    (when-let* ((kind (alist-get (char-before) crs-names--kinds))
                (start (point)))
      (backward-char)
      ;; An e-mail address, an entity or a URL has no name in it.
      (and (not (looking-back "[[:alnum:]&#/]" (1- (point))))
           (cons kind start)))))

(defun crs-names--prefetch ()
  "Ask for names if the character that was just typed begins one."
  (pcase (crs-names--before-point)
    (`(,kind . ,(pred (= (point)))) (crs-names-fetch crs-names--target kind))))

(defun crs-names-at-point ()
  "Complete the login after @, or the issue after #.
This is for `completion-at-point-functions'."
  (pcase (crs-names--before-point)
    (`(,kind . ,start)
     (list start (point) (crs-names-table crs-names--target kind)
           ;; Company and Corfu then offer names without waiting for more letters.
           :company-prefix-length t))))

(provide 'crs-names)
;;; crs-names.el ends here

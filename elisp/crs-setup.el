;;; crs-setup.el --- Choose a model and the AI features  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A form with what the daemon has found on this machine.  Nothing is written
;; before the user has seen what will leave the machine, and has said yes.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'subr-x)
(require 'crs-buffer)
(require 'crs-config)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-menu)
(require 'crs-place)
(require 'crs-section)
(require 'crs-text)

(defvar-local crs-setup--choices nil
  "The last answer to `GetSetupChoices', or nil.")

(defvar-local crs-setup--source-id nil
  "The id of the source that is chosen, or nil.")

(defvar-local crs-setup--argument nil
  "The model's name or the command line, if the chosen source needs one.")

(defvar-local crs-setup--feature-ids nil
  "The ids of the features that are chosen.")

(defvar-local crs-setup--outcome nil
  "The answer to `SetUpModel', or `pending', or nil if it was not asked.")

(defconst crs-setup-keys
  '(("Move"
     ("n" crs-setup-next "next choice")
     ("p" crs-setup-previous "previous")
     ("TAB" crs-section-toggle "fold"))
    ("Set up"
     ("RET" crs-buffer-visit "choose")
     ("C-c C-c" crs-setup-write "write and try…")
     ("e" crs-edit-config "edit the config")
     ("g" crs-setup-refresh "look again")
     ("q" quit-window "quit")))
  "The keys of the setup, as in `crs-menu-keys'.")

(defvar crs-setup-mode-map (crs-menu-keymap crs-setup-keys)
  "Keymap for `crs-setup-mode'.")

(define-derived-mode crs-setup-mode crs-buffer-mode "Setup"
  "Major mode for choosing a model and the features that use it.

\\{crs-setup-mode-map}"
  :interactive nil
  (crs-buffer-setup crs-setup-keys '((recovered . crs-setup-refresh)) #'crs-setup--header)
  (setq-local revert-buffer-function (lambda (&rest _) (crs-setup-refresh))))

;;;###autoload
(defun crs-setup ()
  "Choose a model and the AI features, write the config file, and try it."
  (interactive)
  (pop-to-buffer-same-window (get-buffer-create "*crs setup*"))
  (unless (derived-mode-p 'crs-setup-mode)
    (crs-setup-mode)
    (crs-buffer-draw-status))
  ;; The config may have been edited since the form was last filled in.
  (unless (eq crs-setup--outcome 'pending)
    (setq crs-setup--choices nil
          crs-setup--outcome nil))
  (crs-setup-refresh))

(defun crs-setup-offer (id)
  "Return lines that say how to enable the feature ID.
The first leads to `crs-setup', and the others have text to paste."
  (concat
   (crs-buffer-action (concat (crs-text-face "Set up a model" 'link)
                              " (M-x crs-setup) with what this machine has.\n")
                      #'crs-setup)
   "\nOr add this at the end of your config file (M-x crs-edit-config):\n\n"
   (crs-text-face (format "[[AIFeatures]]\nID = \"%s\"\nEnabled = true\n" id) 'crs-code)
   "\nIt applies as soon as you save. Unless your config names another model, that is Gemini, "
   "whose key goes in " (crs-text-face "GEMINI_API_KEY" 'crs-code)
   ". To use a program instead, add a line such as "
   (crs-text-face "Command = \"llm -n\"" 'crs-code) " to the entry.\n"))

;;;; What is chosen

(defun crs-setup--source ()
  "Return the source that is chosen, or nil."
  (seq-find (lambda (source) (equal (crs-json-get source :id) crs-setup--source-id))
            (crs-json-list crs-setup--choices :sources)))

(defun crs-setup--features ()
  "Return all the features that there are to choose from."
  (crs-json-list crs-setup--choices :features))

(defun crs-setup--chosen-p (feature)
  "Return non-nil if FEATURE is chosen."
  (member (crs-json-get feature :id) crs-setup--feature-ids))

(defun crs-setup--ids-where (predicate)
  "Return the ids of the features that satisfy PREDICATE."
  (mapcar (lambda (feature) (crs-json-get feature :id))
          (seq-filter predicate (crs-setup--features))))

(defun crs-setup--default-feature-ids ()
  "Return the ids of the enabled features, or else of all that wait to be asked."
  (or (crs-setup--ids-where (lambda (feature) (crs-json-get feature :enabled)))
      (crs-setup--ids-where (lambda (feature) (not (crs-json-get feature :automatic))))))

(defun crs-setup--show-choices (choices)
  "Show CHOICES, the answer to `GetSetupChoices'."
  (let ((first (not crs-setup--choices)))
    (setq crs-setup--choices choices)
    (when first
      (setq crs-setup--feature-ids (crs-setup--default-feature-ids)))
    (crs-setup--draw)
    (when first
      (crs-place-go (text-property-not-all (point-min) (point-max) 'crs-action nil)))))

;;;; Drawing

(defun crs-setup--insert-sentences (section text &optional face)
  "Insert TEXT in FACE, indented, as part of SECTION."
  (crs-section-insert section (concat "  " (crs-text-line text face) "\n") 'wrap-prefix "  "))

(defun crs-setup--insert-choice (section start text command value)
  "Insert into SECTION a line of START and TEXT that calls COMMAND with VALUE.
TEXT wraps under itself."
  (crs-section-insert section (crs-buffer-action (concat "  " start " " text "\n") command value)
                      'wrap-prefix (make-string (+ (length start) 3) ?\s)))

(defun crs-setup--insert-sources ()
  "Insert the sources that were found, and what was not found."
  (let ((section (crs-section-begin '(sources) nil (crs-text-face "Model" 'crs-heading))))
    (dolist (source (crs-json-list crs-setup--choices :sources))
      (let ((chosen (eq source (crs-setup--source))))
        (crs-setup--insert-choice
         section (if chosen "(*)" "( )")
         (concat (crs-text-line (crs-json-get source :label) (and chosen 'bold))
                 (and chosen crs-setup--argument
                      (concat ": " (crs-text-line crs-setup--argument 'crs-code))))
         #'crs-setup--choose-source source)))
    (when-let* ((missing (crs-json-list crs-setup--choices :not_found)))
      (crs-setup--insert-sentences
       section (format "Not found: %s. After adding a key or changing exec-path, \
restart the daemon with C-u M-x crs-start-server." (string-join missing ", "))
       'crs-detail))))

(defun crs-setup--insert-features ()
  "Insert the features."
  (let* ((section (crs-section-begin-titled 'features "Features"))
         (width (apply #'max (mapcar #'length (crs-setup--ids-where #'identity)))))
    (dolist (feature (crs-setup--features))
      (crs-json-let (id description automatic) feature
        (crs-setup--insert-choice
         section
         (concat (if (crs-setup--chosen-p feature) "[x] " "[ ] ") (string-pad id (1+ width)))
         (concat (crs-text-detail description)
                 (and automatic (crs-text-face " (unasked)" 'crs-attention)))
         #'crs-setup--toggle-feature id)))))

(defun crs-setup--insert-disclosure ()
  "Insert what will leave the machine, and when."
  (let ((section (crs-section-begin-titled 'disclosure "What leaves this machine"))
        (unasked (crs-setup--ids-where
                  (lambda (feature)
                    (and (crs-setup--chosen-p feature) (crs-json-get feature :automatic))))))
    (crs-setup--insert-sentences section (or (crs-json-get (crs-setup--source) :disclosure)
                                             "That depends on the model: choose one above."))
    (if unasked
        (crs-setup--insert-sentences
         section (format "Run unasked, on each new pull request and push: %s."
                         (string-join unasked ", "))
         'crs-attention)
      (crs-setup--insert-sentences section "Nothing runs unless you ask for it."))))

(defun crs-setup--insert-outcome ()
  "Insert how writing the config and trying the model went, and what to do next."
  (let ((section (crs-section-begin-titled 'outcome "Result")))
    (if (eq crs-setup--outcome 'pending)
        (crs-setup--insert-sentences section "Trying the model, with none of your code…"
                                     'crs-attention)
      (crs-json-let (okay message path) crs-setup--outcome
        (crs-setup--insert-sentences section (format "Wrote %s." (abbreviate-file-name path)))
        (crs-setup--insert-sentences section message (if okay 'crs-good 'crs-bad))
        (crs-setup--insert-sentences
         section
         (if okay
             "Next, open a pull request (M-x crs). There C shows a report, and i asks the model."
           (format "Mend that or choose another model; then %s. %s."
                   (crs-menu-hint 'crs-setup-write "tries again")
                   (crs-menu-hint 'crs-edit-config "opens the config file"))))))))

(defun crs-setup--draw ()
  "Draw the form again, and keep the reader's place."
  (crs-buffer-draw-body
   (lambda ()
     (crs-setup--insert-sources)
     (crs-setup--insert-features)
     (crs-setup--insert-disclosure)
     (when crs-setup--outcome
       (crs-setup--insert-outcome)))))

(defun crs-setup--show-section (type)
  "Move to the end of the section of TYPE, so that all of it comes into view."
  (let ((section (crs-section-get (list type))))
    (crs-section-set-folded section nil)
    (crs-place-go (1- (crs-section-end section)))))

(defun crs-setup--header ()
  "Return the strings of the header line."
  (list (cond ((crs-buffer-reading-p 'GetSetupChoices) (crs-text-detail "Looking…"))
              ((eq crs-setup--outcome 'pending)
               (crs-text-face "trying the model…" 'crs-attention)))
        (crs-buffer-hints 'crs-buffer-visit "chooses"
                          'crs-setup-write "writes the config and tries it")))

;;;; Commands

(defun crs-setup-refresh (&optional _params)
  "Look for model programs and keys again."
  (interactive nil crs-setup-mode)
  (crs-buffer-read 'GetSetupChoices nil #'crs-setup--show-choices))

(defun crs-setup-next (count)
  "Move to the next choice, COUNT times."
  (interactive "p" crs-setup-mode)
  (dotimes (_ (abs count))
    (goto-char
     (or (save-excursion
           (forward-line 0)
           (cl-loop while (zerop (forward-line (cl-signum count)))
                    thereis (and (get-text-property (point) 'crs-action)
                                 (not (invisible-p (point)))
                                 (point))))
         (user-error "No %s choice" (if (> count 0) "next" "previous"))))))

(defun crs-setup-previous (count)
  "Move to the previous choice, COUNT times."
  (interactive "p" crs-setup-mode)
  (crs-setup-next (- count)))

(defun crs-setup--read-argument (source)
  "Read what SOURCE needs, or return nil if it needs nothing."
  (when-let* ((needs (crs-json-get source :needs)))
    (let* ((prompt (if (equal needs "Command") "The command line: " "The model's name: "))
           (before (and (eq source (crs-setup--source)) crs-setup--argument))
           (answer (string-trim (read-string prompt before))))
      (when (string-empty-p answer)
        (user-error "This choice needs a %s" (downcase needs)))
      answer)))

(defun crs-setup--forget-outcome ()
  "Take the result of the last try off the form, which is about to change."
  (when (eq crs-setup--outcome 'pending)
    (user-error "The model is being tried; wait for the result"))
  (setq crs-setup--outcome nil))

(defun crs-setup--choose-source (source)
  "Choose SOURCE, and ask for what it needs."
  (crs-setup--forget-outcome)
  (setq crs-setup--argument (crs-setup--read-argument source)
        crs-setup--source-id (crs-json-get source :id))
  (crs-setup--draw))

(defun crs-setup--toggle-feature (id)
  "Choose the feature ID, or leave it out again."
  (crs-setup--forget-outcome)
  (setq crs-setup--feature-ids (if (member id crs-setup--feature-ids)
                                   (remove id crs-setup--feature-ids)
                                 (cons id crs-setup--feature-ids)))
  (crs-setup--draw))

(defun crs-setup--params ()
  "Return the params of `SetUpModel' for what is chosen."
  (crs-json-let (id needs) (crs-setup--source)
    `(:Source ,id
              :Features ,(vconcat (crs-setup--ids-where #'crs-setup--chosen-p))
              ,@(and needs (list (intern (concat ":" needs)) crs-setup--argument)))))

(defun crs-setup--show-outcome (outcome)
  "Show OUTCOME, a value for `crs-setup--outcome'."
  (setq crs-setup--outcome outcome)
  (crs-setup--draw)
  (when outcome
    (crs-setup--show-section 'outcome)))

(defun crs-setup-write ()
  "Write what is chosen into the config file, and try the model."
  (interactive nil crs-setup-mode)
  (unless (crs-setup--source)
    (user-error "Choose a model first: %s" (crs-menu-hint 'crs-buffer-visit "on its line")))
  (unless crs-setup--feature-ids
    (user-error "Choose at least one feature"))
  (crs-setup--forget-outcome)
  (crs-setup--draw)
  (crs-setup--show-section 'disclosure)
  (when (y-or-n-p (format "Write this to %s? "
                          (abbreviate-file-name (crs-json-get crs-setup--choices :path))))
    (crs-setup--show-outcome 'pending)
    (crs-buffer-request 'SetUpModel (crs-setup--params)
                        (lambda (outcome)
                          (crs-setup--show-outcome outcome)
                          (unless (get-buffer-window)
                            (message "%s" (crs-json-get outcome :message))))
                        (lambda (_kind)
                          (crs-setup--show-outcome nil)
                          (crs-place-go (point-min))))))

(provide 'crs-setup)
;;; crs-setup.el ends here

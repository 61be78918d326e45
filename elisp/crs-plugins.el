;;; crs-plugins.el --- The buffer of a pull request's plugin outputs  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Plugins are the user's own programs.  Opening this buffer starts those
;; that are due; one that runs only on demand waits for `r'.

;;; Code:

(require 'cl-lib)
(require 'seq)
(require 'crs-ai)
(require 'crs-annotation)
(require 'crs-browse)
(require 'crs-buffer)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-markdown)
(require 'crs-menu)
(require 'crs-rich-text)
(require 'crs-redraw)
(require 'crs-section)
(require 'crs-source)
(require 'crs-text)

(defvar-local crs-plugins--outputs 'unknown
  "An alist from the name of a plugin to its newest output, or `unknown'.")

(defconst crs-plugins-keys
  '(("Move"
     ("n" crs-section-next "next plugin")
     ("p" crs-section-previous "previous plugin")
     ("RET" crs-buffer-visit "line in the diff")
     ("TAB" crs-section-toggle "fold")
     ("~" crs-source-toggle "source")
     ("b" crs-browse "browser"))
    ("Plugins"
     ("r" crs-plugins-run "run this one")
     ("R" crs-plugins-run-all "run all again")
     ("g" crs-plugins-refresh "refresh")
     ("q" quit-window "quit")))
  "The keys of the plugins' buffer, as in `crs-menu-keys'.")

(defvar crs-plugins-mode-map (crs-menu-keymap crs-plugins-keys)
  "Keymap for `crs-plugins-mode'.")

(define-derived-mode crs-plugins-mode crs-buffer-mode "Plugins"
  "Major mode for what plugins say about a pull request.

\\{crs-plugins-mode-map}"
  :interactive nil
  (crs-buffer-setup crs-plugins-keys
                    '((PluginFinished . crs-plugins--on-finished)
                      (PRUpdated . crs-plugins--on-updated)
                      (ConfigChanged . crs-plugins-refresh)
                      (recovered . crs-plugins-refresh)
                      (disconnected . crs-plugins--on-disconnected))
                    (lambda ()
                      (list (crs-buffer-hints 'crs-plugins-run "run this one"
                                              'crs-plugins-run-all "run all"))))
  (crs-redraw-setup)
  (setq-local revert-buffer-function (lambda (&rest _) (crs-plugins-refresh))))

(defun crs-plugins-open (target)
  "Show what the plugins say about TARGET."
  (crs-buffer-pop-beside (crs-buffer-obtain #'crs-plugins-mode target))
  (crs-plugins-refresh))

;;;; Outputs

(defun crs-plugins--known ()
  "Return `crs-plugins--outputs', or nil if they have not been read yet."
  (and (listp crs-plugins--outputs) crs-plugins--outputs))

(defun crs-plugins--newest (entries)
  "Return ENTRIES, each (NAME . OUTPUT), with any newer output that we have."
  (mapcar (lambda (entry)
            (let ((known (assoc (car entry) (crs-plugins--known))))
              (if (crs-ai-newer-p (cdr entry) (cdr known)) entry known)))
          entries))

(defun crs-plugins--show (entries)
  "Show ENTRIES, each (NAME . OUTPUT), as all the outputs that there are."
  (setq crs-plugins--outputs (seq-sort-by #'car #'string< entries))
  (crs-buffer-draw-body
   (lambda ()
     (unless entries
       (insert (crs-markdown-render "**No plugin is set up.** A `[[Plugins]]` \
entry in your config file, with a `Name` and a `Command`, adds one." "")))
     (dolist (entry crs-plugins--outputs)
       (unless (eq entry (car crs-plugins--outputs))
         (insert "\n"))
       (crs-plugins--insert (car entry) (cdr entry))))))

(defun crs-plugins--merge (entries)
  "Show ENTRIES, each (NAME . OUTPUT), beside the other outputs."
  (crs-plugins--show
   (cl-remove-duplicates (append (crs-plugins--known) (crs-plugins--newest entries))
                         :key #'car :test #'equal)))

(defun crs-plugins--on-finished (params)
  "Show the output in PARAMS."
  (crs-json-let (plugin output) params
    (crs-plugins--merge (list (cons plugin output)))))

(defun crs-plugins--on-updated (params)
  "Ask for the outputs again if PARAMS says that there is a new head."
  (when (member "head" (crs-json-list params :changed))
    (crs-plugins-refresh)))

(defun crs-plugins--on-disconnected (_params)
  "Show that the plugins that were running will not finish."
  (when (crs-plugins--known)
    (crs-plugins--show (mapcar (pcase-lambda (`(,name . ,output))
                                 (cons name (crs-ai-interrupted output)))
                               crs-plugins--outputs))))

;;;; Drawing

(defun crs-plugins--state (status)
  "Return STATUS in words."
  (pcase status
    ("pending" (crs-text-face "running…" 'crs-attention))
    ("error" (crs-text-face "failed" 'crs-bad))
    ("deferred" (crs-text-detail "on demand: r runs it"))))

(defun crs-plugins--annotation (annotation head-sha)
  "Return a line for ANNOTATION, made at HEAD-SHA, that leads to its place."
  (crs-json-let (filename side line content) annotation
    (crs-buffer-action
     (crs-markdown-line
      (concat (crs-text-line (if line (format "%s:%d" filename line) filename)
                             (crs-annotation-face annotation))
              " " (crs-markdown-plain-line (string-replace "\n" " " content)))
      " " "  ")
     #'crs-buffer-show-place crs-buffer-target
     (list :path filename :side side :line line) head-sha)))

(defun crs-plugins--insert (name output)
  "Insert OUTPUT, which is from the plugin NAME."
  (crs-json-let (status error result body rendered annotations head-sha) output
    (crs-section-insert
     (crs-section-begin (list 'plugin name) nil
                        (crs-text-join (crs-text-line name 'crs-heading)
                                       (crs-plugins--state status))
                        name)
     (concat
      (if (equal status "error")
          (crs-buffer-remark ?! (or error result "") 'crs-bad)
        (crs-rich-text-render rendered (crs-text-face "│" 'crs-detail)
                              (crs-json-get body :body_content) (list 'plugin name)))
      (mapconcat (lambda (annotation) (crs-plugins--annotation annotation head-sha))
                 annotations "")))))

;;;; Commands

(defun crs-plugins--entries (result)
  "Return the outputs in RESULT as an alist by name."
  (crs-json-entries (crs-json-get result :output)))

(defun crs-plugins-refresh (&optional _params)
  "Show the plugins' outputs as they are now, and start those that are due."
  (interactive nil crs-plugins-mode)
  (crs-buffer-read 'GetPluginOutput (crs-buffer-params)
                   (lambda (result)
                     (crs-plugins--show
                      (crs-plugins--newest (crs-plugins--entries result)))
                     (when (crs-buffer-set-target (crs-json-get result :target))
                       (crs-plugins-refresh)))))

(defun crs-plugins--rerun (&rest params)
  "Run the plugins that PARAMS names again."
  (crs-buffer-request 'RerunPlugins (apply #'crs-buffer-params params)
                      (lambda (result)
                        (crs-plugins--merge (crs-plugins--entries result)))))

(defun crs-plugins-run ()
  "Run the plugin at point, even one that runs only on demand."
  (interactive nil crs-plugins-mode)
  (let ((section (or (crs-section-enclosing 'plugin)
                     (user-error "No plugin here"))))
    (crs-plugins--rerun :Plugins (vector (crs-section-data section)))))

(defun crs-plugins-run-all ()
  "Run all plugins again, except those that run only on demand."
  (interactive nil crs-plugins-mode)
  (crs-plugins--rerun))

(provide 'crs-plugins)
;;; crs-plugins.el ends here

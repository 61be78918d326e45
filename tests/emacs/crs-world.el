;;; crs-world.el --- A sealed world for the tests  -*- lexical-binding: t -*-

;;; Commentary:

;; Each test gets a temporary home and a daemon of its own, and works as a
;; user does: it presses keys and reads what the windows show.  It waits for
;; conditions, with a deadline, and never for a length of time.

;;; Code:

(require 'auth-source)
(require 'crs)
(require 'crs-list)
(require 'ert)

(defvar crs-world-root nil
  "The temporary directory of the test that is running.")

(defvar crs-world--github nil
  "The server that stands where GitHub would, so that no test can reach that.")

(defconst crs-world--program
  (and (getenv "CRS_BIN") (expand-file-name (getenv "CRS_BIN"))))

;;;; Worlds

(defun crs-world-file (name)
  "Return the file NAME in this world."
  (expand-file-name name crs-world-root))

(defun crs-world-write (name text)
  "Make TEXT the contents of the file NAME in this world, and return its path."
  (let ((file (crs-world-file name))
        (coding-system-for-write 'utf-8-unix))
    (make-directory (file-name-directory file) t)
    (write-region text nil file nil 'quiet)
    file))

(defun crs-world-script (name body)
  "Write the shell script NAME with BODY, and return its path."
  (let ((file (crs-world-write name (concat "#!/bin/sh\n" body "\n"))))
    (set-file-modes file #o755)
    file))

(defun crs-world--listen ()
  "Return a server on loopback that hangs up on every request."
  (make-network-process :name "github" :server t :host "127.0.0.1" :service t :noquery t
                        :filter (lambda (client _request) (delete-process client))))

(defun crs-world-write-config (&rest lines)
  "Write a config file with LINES, whose GitHub is this world's own."
  (crs-world-write "config.toml"
                   (format "GithubURL = \"http://127.0.0.1:%d\"\n%s\n"
                           (process-contact crs-world--github :service)
                           (string-join lines "\n"))))

(defun crs-world-call (function)
  "Call FUNCTION in a new, empty world, and clear that away afterwards."
  (let* ((crs-world-root (file-name-as-directory
                          (file-truename (make-temp-file "crs-test" t))))
         (crs-program (or crs-world--program (error "Set CRS_BIN to the crs program")))
         (process-environment
          (list (concat "PATH=" (getenv "PATH")) "LANG=C.UTF-8"
                (concat "HOME=" crs-world-root)
                (concat "CRS_HOME=" (crs-world-file "home"))
                (concat "CRS_CONFIG=" (crs-world-file "config.toml"))
                "GIT_CONFIG_NOSYSTEM=1"))
         (crs-world--github (crs-world--listen))
         (crs-connection--restarted-at 0)
         (crs-home-reported nil)
         (auth-sources nil)
         (transient-mark-mode t)
         (inhibit-message t)
         (kill-ring nil))
    (crs-world-write-config "Workflows = []")
    (unwind-protect
        (progn (switch-to-buffer (get-buffer-create "*world*"))
               (setq default-directory crs-world-root)
               (funcall function))
      (mapc #'kill-buffer (cons (get-buffer-create "*world*") (crs-buffer-all)))
      (mapc #'kill-buffer (seq-filter #'crs-world--leftover-p (buffer-list)))
      (delete-other-windows)
      (crs-world--stop-daemon)
      ;; A model that outlived a killed daemon must not wait for ever.
      (let ((default-directory crs-world-root))
        (call-process "sh" nil nil nil "-c" "echo 1<>gate"))
      (delete-process crs-world--github)
      (delete-directory crs-world-root t))))

(defun crs-world--leftover-p (buffer)
  "Return non-nil if BUFFER is a comment or a file of this world."
  (or (buffer-local-value 'crs-compose-mode buffer)
      (string-prefix-p crs-world-root (or (buffer-file-name buffer) ""))))

(defun crs-world-daemon ()
  "Return the process of the daemon, or nil."
  crs-connection--process)

(defun crs-world--stop-daemon ()
  "Stop the daemon, and wait until it has gone."
  (let ((daemon (crs-world-daemon)))
    (crs-connection-stop)
    (crs-world-until "the daemon to end" (lambda () (not (process-live-p daemon))))
    (setq crs-connection-notice nil
          crs-connection-config-errors nil)))

(defmacro crs-world-deftest (name setup &rest body)
  "Define the test NAME, which evaluates SETUP and BODY in a new world."
  (declare (indent 2) (debug (name form body)))
  `(ert-deftest ,name ()
     (crs-world-call (lambda () ,setup ,@body))))

(defun crs-world-demo ()
  "Make this world that of the demo."
  (dolist (line (process-lines crs-program "demo" "--prepare" (crs-world-file "demo")))
    (push line process-environment)))

;;;; A repository, a model and a config

(defun crs-world-git (&rest arguments)
  "Run git with ARGUMENTS in the repository of this world."
  (apply #'process-lines "git" "-C" (crs-world-file "repo")
         "-c" "user.name=Ann" "-c" "user.email=ann@example.com" arguments))

(defun crs-world-commit (&rest files)
  "Commit FILES, which alternate between a name and its text."
  (while files
    (crs-world-write (concat "repo/" (pop files)) (pop files)))
  (crs-world-git "add" "--all")
  (crs-world-git "commit" "--quiet" "--message" "Change things"))

(defun crs-world-lines (name count &rest changes)
  "Return a file of COUNT distinct lines about NAME.
CHANGES alternate between a line number and other text for that line."
  (mapconcat (lambda (number)
               (concat (or (plist-get changes number)
                           (format "%s_%d = %d" name number number))
                       "\n"))
             (number-sequence 1 count) ""))

(defun crs-world-branch ()
  "Make a repository whose branch topic changes cart.py and tax.py."
  (make-directory (crs-world-file "repo"))
  (crs-world-git "init" "--quiet" "--initial-branch=main")
  (crs-world-commit "cart.py" (crs-world-lines "cart" 40)
                    "tax.py" (crs-world-lines "tax" 40))
  (crs-world-git "switch" "--quiet" "--create" "topic")
  (crs-world-commit "cart.py" (crs-world-lines "cart" 40 10 "cart_10 = total / count"
                                               30 "discount = lookup(coupon)")
                    "tax.py" (crs-world-lines "tax" 40 5 "rate = regional_rate(zone)"))
  (setq default-directory (crs-world-file "repo/")))

(defun crs-world-configure (&rest lines)
  "Write a config file with LINES, and with a scripted model."
  (let ((model (crs-world-script "model" (format "\
cat >/dev/null; cd '%s'; echo >>calls
if [ -p gate ]; then read -r _ <gate; fi
cat answer" crs-world-root))))
    (apply #'crs-world-write-config
           "Workflows = []" "[AI]" (format "DefaultCommand = %S" model) lines)))

(defun crs-world-feature (id)
  "Return the lines of a config file that enable the feature ID."
  (format "[[AIFeatures]]\nID = %S\nEnabled = true" id))

(defun crs-world-model-calls ()
  "Return how often the model was called."
  (or (file-attribute-size (file-attributes (crs-world-file "calls"))) 0))

(defun crs-world-hold-model ()
  "Keep the model from answering until `crs-world-release-model'."
  (process-lines "mkfifo" (crs-world-file "gate")))

(defun crs-world-release-model ()
  "Let the model, which has been called and is held, give its answer."
  (process-lines "timeout" "20" "sh" "-c" "echo >\"$0\"; rm \"$0\""
                 (crs-world-file "gate")))

(defun crs-world-work ()
  "Make a branch as `crs-world-branch' does, with stats.py not committed."
  (crs-world-branch)
  (crs-world-write "repo/stats.py" (crs-world-lines "stats" 3)))

(defun crs-world-agent (&rest arguments)
  "Run \"crs agent\" with ARGUMENTS in the repository, and return its answer."
  (let* ((default-directory (crs-world-file "repo/"))
         (lines (apply #'process-lines crs-program "agent" `(,@arguments "--json"))))
    (and lines (json-parse-string (string-join lines "\n") :object-type 'plist
                                  :null-object nil :false-object nil))))

;;;; The screen

(defun crs-world-text ()
  "Return all the text of the current buffer, hidden or not."
  (buffer-substring-no-properties (point-min) (point-max)))

(defun crs-world-line ()
  "Return the line at point."
  (buffer-substring-no-properties (line-beginning-position) (line-end-position)))

(defun crs-world-until (what predicate)
  "Wait until PREDICATE, which tests for WHAT, returns non-nil.  Return that."
  (let ((deadline (+ (float-time) 30))
        result)
    (while (not (setq result (funcall predicate)))
      (when (> (float-time) deadline)
        (ert-fail (list :waited-for what :in (crs-world-text))))
      (accept-process-output nil 0.005))
    result))

(defun crs-world-see (text)
  "Wait until the current buffer has TEXT."
  (crs-world-until text (lambda () (string-search text (crs-world-text)))))

(defun crs-world-see-header (text)
  "Wait until the header line of the current buffer has TEXT."
  (crs-world-until text (lambda () (string-search text (crs-buffer-header-line)))))

(defun crs-world-diff-start ()
  "Return the position at which the diff of this review starts."
  (crs-section-start (symbol-value 'crs-diff--first)))

(defun crs-world-goto (text)
  "Wait for TEXT in the current buffer, and move to where it first starts."
  (goto-char (+ (point-min) (crs-world-see text))))

(defun crs-world-hidden-p (text)
  "Return non-nil if TEXT, which must be in the current buffer, is hidden."
  (invisible-p (+ (point-min) (crs-world-see text))))

(defun crs-world-press (key)
  "Run the command that KEY has in the current buffer."
  (call-interactively (key-binding (kbd key))))

(defun crs-world-unsee (text)
  "Wait until the current buffer no longer has TEXT."
  (crs-world-until (concat "no " text)
                   (lambda () (not (string-search text (crs-world-text))))))

(defun crs-world-select (from to)
  "Make the region reach from the text FROM into the text TO."
  (set-mark (crs-world-goto from))
  (search-forward to))

(defun crs-world-window (mode)
  "Wait for the selected window to show a buffer in MODE, and make that current."
  (crs-world-until (symbol-name mode)
                   (lambda ()
                     (set-buffer (window-buffer))
                     (or (derived-mode-p mode) (and (boundp mode) (symbol-value mode))))))

(defun crs-world-buffer (mode)
  "Return a buffer in MODE.  A world has only one pull request open."
  (seq-find (lambda (buffer) (eq (buffer-local-value 'major-mode buffer) mode))
            (crs-buffer-all)))

(defun crs-world-type (key text)
  "Press KEY, type TEXT and save it, and go back to the selected window."
  (crs-world-press key)
  (insert text)
  (let ((buffer (current-buffer)))
    (crs-world-press "C-c C-c")
    (set-buffer (window-buffer))
    (crs-world-until "the text to be saved" (lambda () (not (buffer-live-p buffer))))))

(defmacro crs-world-answering (answer &rest body)
  "Evaluate BODY with ANSWER for every question, and return the questions.
A nil ANSWER says no; a string also picks the choice that starts with it."
  (declare (indent 1) (debug t))
  `(crs-world-call-answering ,answer (lambda () ,@body)))

(defun crs-world-call-answering (answer function)
  "Call FUNCTION with ANSWER for every question, and return the questions."
  (let (questions)
    (cl-letf* (((symbol-function 'y-or-n-p)
                (lambda (question) (push question questions) answer))
               ((symbol-function 'yes-or-no-p) (symbol-function 'y-or-n-p))
               ((symbol-function 'read-string)
                (lambda (question &rest _) (push question questions) answer))
               (completing-read-function
                (lambda (question choices &rest _)
                  (push question questions)
                  (if answer (car (all-completions answer choices)) (signal 'quit nil)))))
      (funcall function))
    (nreverse questions)))

(defun crs-world-hear (text)
  "Wait until the last message has TEXT."
  (crs-world-until text (lambda ()
                          (with-current-buffer (messages-buffer)
                            (save-excursion
                              (goto-char (point-max))
                              (forward-line -1)
                              ;; The news of a delivery can overtake the reply or follow it.
                              (when (looking-at-p "Sent to [^ ]+#[0-9]+: ")
                                (forward-line -1))
                              (search-forward text nil t))))))

(defun crs-world-crash ()
  "Kill the daemon, and wait until the package has noticed."
  (let ((daemon (crs-world-daemon)))
    (kill-process daemon)
    (crs-world-until "the crash" (lambda () (not (eq daemon (crs-world-daemon)))))))

(defun crs-world-filled ()
  "Wait until the review in the current buffer is whole."
  (crs-world-until "the whole diff"
                   (lambda () (not (or (crs-load-incomplete-p) (crs-load-busy-p))))))

(defun crs-world-review (&optional target)
  "Open TARGET, by default main..topic, and wait for all of it."
  (crs-get-review (or target "main..topic"))
  (crs-world-filled))

(defun crs-world-review-changes ()
  "Open the working tree of the repository, and wait for all of it."
  (crs-review-changes)
  (crs-world-filled))

(defun crs-world-demo-review (number)
  "Open the pull request NUMBER of the demo."
  (crs-world-demo)
  (crs-world-ask 'SyncReviews)
  (crs-world-review
   (plist-get (seq-find (lambda (item) (eql (plist-get item :number) number))
                        (plist-get (crs-world-ask 'GetAllReviews) :items))
              :target)))

(defun crs-world-drafts ()
  "Return the stored drafts of this review, each as (WHERE BODY)."
  (mapcar (lambda (draft) (list (crs-draft-where draft) (plist-get draft :body)))
          (plist-get (crs-world-ask 'GetDrafts :Target crs-buffer-target) :drafts)))

(defun crs-world-report ()
  "Press C, and make the buffer of the report current."
  (crs-world-press "C")
  (set-buffer (crs-world-until
               "a report"
               (lambda ()
                 (with-current-buffer (window-buffer)
                   (and (derived-mode-p 'crs-report-mode) (current-buffer)))))))

(defun crs-world-ask (method &rest params)
  "Ask the daemon for METHOD with PARAMS, as another part of Emacs might."
  (let (reply)
    (crs-connection-request method params
                            (lambda (result) (setq reply (list result)))
                            (lambda (sentence _kind) (setq reply sentence)))
    (crs-world-until (symbol-name method) (lambda () reply))
    (if (stringp reply) (ert-fail reply) (car reply))))

(provide 'crs-world)
;;; crs-world.el ends here

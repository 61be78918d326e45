;;; crs-setup-tests.el --- Tests of setting up a model  -*- lexical-binding: t -*-

;;; Commentary:

;; The models here are scripts.

;;; Code:

(require 'crs-world)

(defun crs-setup-tests--config ()
  "Return the text of the config file."
  (with-temp-buffer
    (insert-file-contents (getenv "CRS_CONFIG"))
    (buffer-string)))

(defun crs-setup-tests--choose-script (body)
  "Open the setup, and choose a model that is a script with BODY."
  (crs-setup)
  (crs-world-goto "Another program")
  (crs-world-answering (crs-world-script "model" body) (crs-world-press "RET")))

(crs-world-deftest crs-setup-finds-a-program-that-only-exec-path-has
    (crs-world-script "tools/llm" "cat >/dev/null; echo OK")
  (let ((exec-path (cons (crs-world-file "tools") exec-path)))
    (crs-setup)
    (crs-world-see "The program llm")
    (crs-world-goto "Not found")
    (should (string-search "GEMINI_API_KEY" (crs-world-line)))))

(crs-world-deftest crs-setup-says-what-leaves-before-it-writes
    (crs-setup-tests--choose-script "echo OK")
  (let ((before (crs-setup-tests--config)))
    (crs-world-see "go to that program")
    (crs-world-see "Nothing runs unless you ask")
    (crs-world-goto "review-ease")
    (crs-world-press "RET")
    (should (string-search "[x] review-ease" (crs-world-line)))
    (crs-world-see "on each new pull request and push: review-ease.")
    (should (string-search "config.toml"
                           (car (crs-world-answering nil (crs-world-press "C-c C-c")))))
    (crs-world-ask 'GetConfig)
    (should (equal (crs-setup-tests--config) before))))

(crs-world-deftest crs-setup-writes-and-tries-without-waiting
    (crs-setup-tests--choose-script "cat >/dev/null; read -r _ <~/gate; echo OK")
  (crs-world-hold-model)
  (crs-world-goto "deep-review")
  (crs-world-press "RET")
  (crs-world-answering t (crs-world-press "C-c C-c"))
  (crs-world-see "Trying the model")
  (crs-world-release-model)
  (crs-world-see "Next, open a pull request")
  (should (string-search "comments-addressed" (crs-setup-tests--config)))
  (should-not (string-search "deep-review" (crs-setup-tests--config))))

(crs-world-deftest crs-setup-says-why-a-model-failed
    (crs-setup-tests--choose-script "echo Not logged in >&2; exit 1")
  (crs-world-answering t (crs-world-press "C-c C-c"))
  (crs-world-see "Not logged in")
  (crs-world-see "C-c C-c tries again"))

(crs-world-deftest crs-setup-is-offered-when-no-report-is-enabled (crs-world-branch)
  (crs-world-review)
  (should-not (crs-world-answering nil (crs-world-report)))
  (crs-world-see-header "RET sets up a model")
  (crs-world-press "RET")
  (crs-world-window 'crs-setup-mode)
  (crs-setup-tests--choose-script "cat >/dev/null; echo OK")
  (crs-world-answering t (crs-world-press "C-c C-c"))
  (with-current-buffer (crs-world-buffer 'crs-report-mode)
    (crs-world-see "A report is enabled now")))

(crs-world-deftest crs-setup-edits-a-config-that-does-not-load (crs-world-write-config "Oops")
  (crs-edit-config)
  (crs-world-window 'conf-toml-mode)
  (should (equal (crs-world-text) (crs-setup-tests--config))))

(crs-world-deftest crs-setup-starts-a-new-config-from-the-default (crs-world-demo)
  (delete-file (getenv "CRS_CONFIG"))
  (crs-edit-config)
  (crs-world-window 'conf-toml-mode)
  (crs-world-see "[[Workflows]]")
  (should (equal buffer-file-name (getenv "CRS_CONFIG")))
  (should-not (file-exists-p buffer-file-name))
  (set-buffer-modified-p nil))

;;; crs-setup-tests.el ends here

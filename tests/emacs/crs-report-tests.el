;;; crs-report-tests.el --- Tests of reports, annotations and plugins  -*- lexical-binding: t -*-

;;; Commentary:

;; The model and the plugins are shell scripts.

;;; Code:

(require 'crs-world)

(defun crs-report-tests--answer (rationale)
  "Have the model find the first change ungated, for the reason RATIONALE."
  (crs-world-write "answer" (format "{\"changes\": [\
{\"id\": 1, \"status\": \"ungated\", \"rationale\": %S},\
{\"id\": 2, \"status\": \"no-effect\", \"rationale\": \"Dead.\"},\
{\"id\": 3, \"status\": \"no-effect\", \"rationale\": \"Dead.\"}]}" rationale)))

(defun crs-report-tests--setup ()
  "Review a branch, with feature-flags enabled."
  (crs-world-branch)
  (crs-world-configure (crs-world-feature "feature-flags"))
  (crs-report-tests--answer "First opinion.")
  (crs-world-review))

(defun crs-report-tests--called (count)
  "Wait until the model has been called COUNT times."
  (crs-world-until "the model" (lambda () (= (crs-world-model-calls) count))))

(crs-world-deftest crs-report-is-pushed-when-it-is-ready (crs-report-tests--setup)
  (crs-world-hold-model)
  (crs-world-report)
  (crs-world-see "running…")
  (crs-world-see "›")
  (should (get-buffer-window (crs-world-buffer #'crs-review-mode)))
  (with-current-buffer (crs-world-buffer #'crs-review-mode)
    (crs-world-see-header "running…"))
  (crs-world-release-model)
  (crs-world-see "First opinion.")
  (crs-world-unsee "running")
  (should-not (string-match-p "\\*\\*\\|`" (crs-world-text))))

(crs-world-deftest crs-report-keeps-the-last-result-while-it-runs (crs-report-tests--setup)
  (crs-world-report)
  (crs-world-goto "First opinion.")
  (crs-world-hold-model)
  (crs-world-press "R")
  (crs-world-see "last good result")
  (should (looking-at-p "First opinion."))
  (crs-report-tests--answer "Second opinion.")
  (crs-world-release-model)
  (crs-world-see "Second opinion."))

(crs-world-deftest crs-report-shows-each-tool-call-as-it-happens (crs-world-branch)
  (crs-world-configure (crs-world-feature "feature-flags") "Mode = \"agent\"")
  (crs-world-write "answer" "TOOL_CALL {\"name\": \"read_file\", \
\"arguments\": {\"path\": \"tax.py\"}}")
  (crs-world-script "model" "cat >/dev/null; cd \"$HOME\"; echo >>calls
if [ \"$(wc -l <calls)\" -gt 1 ]; then read -r _ <gate; fi; cat answer")
  (crs-world-hold-model)
  (crs-world-review)
  (crs-world-report)
  (crs-world-goto "tax.py")
  (should (string-prefix-p "›" (crs-world-line))))

(crs-world-deftest crs-report-can-be-cancelled (crs-report-tests--setup)
  (crs-world-hold-model)
  (crs-world-report)
  (crs-report-tests--called 1)
  (crs-world-see "running…")
  (crs-world-press "k")
  (crs-world-see "· cancelled")
  (should-not (string-match-p "running\\|failed" (crs-world-text))))

(crs-world-deftest crs-report-leads-to-its-line (crs-report-tests--setup)
  (crs-world-report)
  (crs-world-see "First opinion.")
  (kill-buffer (crs-world-buffer #'crs-review-mode))
  (goto-char (point-min))
  (crs-world-press "n")
  (crs-world-press "RET")
  (crs-world-filled)
  (should (equal (car (crs-diff-location)) "cart.py"))
  (should (<= 7 (nth 2 (crs-diff-location)) 10)))

(crs-world-deftest crs-report-goes-stale-without-running (crs-report-tests--setup)
  (crs-world-report)
  (crs-world-goto "First opinion.")
  (crs-world-commit "cart.py" (crs-world-lines "cart" 40 9 "other = 1"))
  (crs-world-press "r")
  (crs-world-see "Stale")
  (let ((report (current-buffer)))
    (with-current-buffer (crs-world-buffer #'crs-review-mode)
      (crs-world-see-header "stale")
      (crs-world-see-header "New commits")
      (crs-world-press "g")
      (crs-world-see "other = 1")
      (should-not (crs-section-all 'annotation)))
    (set-buffer report))
  (crs-world-press "RET")
  (should (string-prefix-p "▾ cart.py" (crs-world-line)))
  (should (= (crs-world-model-calls) 1)))

(crs-world-deftest crs-report-checks-that-up-to-date-is-true (crs-report-tests--setup)
  (crs-world-report)
  (crs-world-see "First opinion.")
  (crs-world-press "q")
  (set-buffer (window-buffer))
  (crs-report-tests--answer "Second opinion.")
  (crs-world-commit "cart.py" (crs-world-lines "cart" 40 9 "other = 1" 30 "more = 2"))
  (crs-world-report)
  (crs-world-see "Second opinion."))

(crs-world-deftest crs-report-annotates-the-diff (crs-report-tests--setup)
  (save-current-buffer (crs-world-report))
  (crs-world-see "First opinion.")
  (crs-world-press "A")
  (should-not (string-search "First opinion." (crs-world-text)))
  (crs-world-press "A")
  (crs-move-next-error 1 t)
  (should (string-prefix-p "▾ AI: " (crs-world-line))))

(defun crs-report-tests--hint ()
  "Return the lines of config that a report offers when none is enabled."
  (crs-world-review)
  (crs-world-report)
  (crs-world-goto "[[AIFeatures]]")
  (buffer-substring-no-properties (line-beginning-position) (search-forward "\n\n")))

(defun crs-report-tests--check-config (text)
  "Return what \"crs config check\" says of a file with TEXT, which must pass."
  (let ((process-environment (cons (concat "CRS_CONFIG=" (crs-world-write "pasted.toml" text))
                                   process-environment)))
    (with-temp-buffer
      (let ((status (call-process crs-program nil t nil "config" "check")))
        (unless (eql status 0)
          (ert-fail (crs-world-text))))
      (crs-world-text))))

(crs-world-deftest crs-report-hint-works-in-an-empty-config (crs-world-branch)
  (let ((hint (crs-report-tests--hint)))
    (should (string-match-p "comments-addressed +enabled" (crs-report-tests--check-config hint)))
    (crs-world-see "Command = \"llm -n\"")
    (should (string-match-p "comments-addressed +enabled.* command"
                            (crs-report-tests--check-config
                             (concat hint "Command = \"llm -n\"\n"))))))

(crs-world-deftest crs-report-hint-works-in-the-default-config (crs-world-branch)
  (let ((default (string-join (process-lines crs-program "config" "default") "\n")))
    (should (string-match-p "comments-addressed +enabled"
                            (crs-report-tests--check-config
                             (concat default "\n" (crs-report-tests--hint)))))))

(ert-deftest crs-report-never-ticks-what-is-not-current ()
  (should (equal (crs-ai-state '(:status "success" :brief "✓" :stale :json-false)) "✓"))
  (dolist (output '((:status "success" :stale t) (:status "pending")
                    (:status "error") (:status "insufficient-input")))
    (should-not (string-search "✓" (crs-ai-state `(:brief "✓" ,@output))))))

(ert-deftest crs-report-ignores-a-reply-that-was-overtaken ()
  (with-temp-buffer
    (crs-ai--store-output '(:feature "f" :serial 2 :status "success"))
    (crs-ai--store-output '(:feature "f" :serial 1 :status "pending"))
    (should-not (crs-ai-pending-p (crs-ai-output "f")))))

(crs-world-deftest crs-plugins-run-and-annotate (crs-world-branch)
  (crs-world-configure
   (format "[[Plugins]]\nName = \"lint\"\nCommand = %S"
           (crs-world-script "lint" "echo '{\"body\": {\"body_type\": \"markdown\", \
\"body_content\": \"One **remark**.\"}, \"annotations\": [{\"filename\": \"tax.py\", \
\"line\": 5, \"severity\": \"warning\", \"content\": \"Which `zone`?\"}]}'"))
   (format "[[Plugins]]\nName = \"slow\"\nOnlyOnDemand = true\nCommand = %S"
           (crs-world-script "slow" "echo 'Asked at last.'")))
  (crs-world-review)
  (crs-world-see "regional_rate(zone)\n▾ Plugin: lint · warning\n Which zone?")
  (crs-world-press "P")
  (crs-world-see "One remark.")
  (crs-world-goto "on demand")
  (crs-world-press "r")
  (crs-world-see "Asked at last.")
  (crs-world-goto "Which zone?")
  (crs-world-press "RET")
  (should (equal (crs-diff-location) '("tax.py" "RIGHT" 5))))

;;; crs-report-tests.el ends here

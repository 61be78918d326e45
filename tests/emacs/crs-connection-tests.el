;;; crs-connection-tests.el --- Tests of starting and losing the daemon  -*- lexical-binding: t -*-

;;; Commentary:

;; Where the real program cannot misbehave as needed, a script stands in.

;;; Code:

(require 'crs-world)

(crs-world-deftest crs-connection-names-a-missing-program
    (setq crs-program (crs-world-file "nowhere"))
  (crs)
  (crs-world-see "cargo install")
  (should (= (length (crs-buffer-problems)) 1)))

(crs-world-deftest crs-connection-refuses-another-protocol
    (setq crs-program (crs-world-script "newer" "\
reply='{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"protocol\":99}}'
read -r _; printf 'Content-Length: %d\\r\\n\\r\\n%s' ${#reply} \"$reply\"; cat >/dev/null"))
  (crs-get-review "acme/shop#1")
  (crs-world-see "in the source of crs"))

(crs-world-deftest crs-connection-does-not-retry-a-program-that-cannot-start
    (setq crs-program (crs-world-script "broken" "read -r _; echo 'no disk' >&2; exit 1"))
  (crs)
  (crs-world-see "ended as it started")
  (should-not (crs-world-daemon))
  (should-not (cl-find #'crs-connection-start timer-list :key #'timer--function)))

(crs-world-deftest crs-connection-recovers-from-one-crash-but-not-from-a-loop
    (crs-world-branch)
  (crs-world-review)
  (crs-world-crash)
  (crs-world-until "a new daemon" #'crs-connection-ready-p)
  (should-not (crs-buffer-problems))
  (crs-world-crash)
  (crs-world-see "The crs daemon stopped")
  (crs-world-see "total / count")
  (should-not (cl-find #'crs-connection-start timer-list :key #'timer--function))
  (crs-world-press "g")
  (crs-world-until "the problem to go" (lambda () (not (crs-buffer-problems)))))

(crs-world-deftest crs-connection-leaves-no-report-pending-after-a-crash
    (crs-world-branch)
  (crs-world-configure (crs-world-feature "feature-flags"))
  (crs-world-hold-model)
  (crs-world-review)
  (crs-world-report)
  (crs-world-until "the model" (lambda () (= (crs-world-model-calls) 1)))
  (crs-world-see "running…")
  (crs-world-crash)
  (crs-world-see "not run")
  (crs-world-see "The daemon stopped during the run"))

(crs-world-deftest crs-connection-reads-again-after-missed-notifications
    (crs-world-branch)
  (crs-world-review)
  ;; A read that opening has begun could see the draft too.
  (crs-world-until "the drafts to be read" (lambda () (not (crs-buffer-reading-p 'GetDrafts))))
  ;; The daemon does not tell a client of its own change.
  (crs-world-ask 'AddComment :Target crs-buffer-target :DiffID crs-draft-diff-id
                 :Filename "cart.py" :Line 10 :Body "Can count be zero?")
  (should-not (string-search "Can count be zero?" (crs-world-text)))
  (crs-buffer-broadcast 'EventsMissed)
  (crs-world-see "Can count be zero?"))

(crs-world-deftest crs-connection-shows-a-broken-config-until-it-is-mended
    (crs-world-branch)
  (crs-world-review)
  (crs-world-goto "total / count")
  (crs-world-write-config "Workflows = [")
  (crs-world-see "config.toml")
  (crs-world-see-header "1 problem")
  (should (looking-at-p "total / count"))
  (crs-world-write-config "Workflows = []")
  (crs-world-until "the problem to go" (lambda () (not (crs-buffer-problems)))))

(crs-world-deftest crs-connection-tells-every-buffer-though-one-fails (crs-world-branch)
  (crs-world-review)
  (let ((review (current-buffer))
        (debug-on-error nil))
    (crs-outbox)
    (push (cons 'disconnected (lambda (_params) (error "A bug"))) crs-buffer--handlers)
    (crs-world-crash)
    (should (buffer-local-value 'crs-buffer--disconnected review))
    (crs-world-until "a new daemon" #'crs-connection-ready-p)))

;;;; Tokens

(defun crs-connection-tests--authinfo (&rest lines)
  "Make LINES all that auth-source has."
  (setq auth-sources (list (crs-world-write "authinfo" (string-join lines "\n")))
        auth-source-netrc-cache nil))

(crs-world-deftest crs-auth-takes-only-a-token-that-is-meant-for-the-host
    (crs-connection-tests--authinfo
     "login ann password anywhere"
     "machine git.example login ann port smtp password mail"
     "machine git.example login ann port 8443 password ported"
     "machine git.example login ann password plain"
     "machine api.example login ann password plain"
     "machine api.example login ann^forge password forge"
     "machine corp.example/api/v3 login ann^ghub password ghub")
  (pcase-dolist (`(,name ,api ,token) '(("git.example" "git.example" "plain")
                                        ("git.example" "api.example" "forge")
                                        ("git.example:8443" "git.example:8443" "ported")
                                        ("corp.example" "corp.example" "ghub")
                                        ("other.example" "other.example" nil)))
    (should (equal (crs-auth--token (list :name name :api api)) token))))

(crs-world-deftest crs-auth-tries-again-what-lacked-a-token nil
  (let ((host (aref (plist-get (crs-world-ask 'ListHosts) :hosts) 0))
        (heard ""))
    (set-process-filter crs-world--github
                        (lambda (client request)
                          (setq heard (concat heard request))
                          (delete-process client)))
    (crs-get-review "acme/shop#1")
    (crs-world-see "token")
    (crs-connection-tests--authinfo
     (format "machine %s login ann^crs password s3cret" (plist-get host :api)))
    (crs-world-press "g")
    (crs-world-until "the token" (lambda () (string-search "s3cret" heard)))
    (dolist (buffer (buffer-list))
      (with-current-buffer buffer
        (when (string-match-p "crs\\|Messages" (buffer-name))
          (should-not (string-search "s3cret" (crs-world-text))))))))

;;; crs-connection-tests.el ends here

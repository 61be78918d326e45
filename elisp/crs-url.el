;;; crs-url.el --- Go to the place that a URL of GitHub names  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon reads which pull request a URL is of.  The rest of it, a commit, a
;; comment or a line, is a place on the screen, and is read here.
;;
;; A link is often newer than the stored copy.  So a line, or a comment that is
;; missing, is looked for again after a fetch, unless the reader has moved by then.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-browse)
(require 'crs-buffer)
(require 'crs-diff)
(require 'crs-json)
(require 'crs-load)
(require 'crs-load-state)
(require 'crs-move)
(require 'crs-section)
(require 'crs-thread)

(defconst crs-url--regexp
  (rx bos (group "http" (? "s") "://" (+ (not (any "?#"))) "/pull/" (+ digit))
      (group (* (not (any "?#")))) (* (not "#")) (? "#" (group (* nonl))) eos)
  "Match the URL of a pull request, the page within it, and the fragment.")

(defun crs-url-parse (target)
  "Return what TARGET names as a plist, or nil unless it is a pull request's URL.
Its fields are :url, for the pull request alone, and any of :commit, :comment,
:file, :side and :line.  The last three are as GitHub spells them."
  (when (string-match crs-url--regexp target)
    (let ((url (match-string 1 target))
          (page (match-string 2 target))
          (fragment (or (match-string 3 target) "")))
      (pcase page
        ((rx bos (or "/commits/" "/changes/") (let sha (>= 7 xdigit)) (? "/") eos)
         `(:url ,url :commit ,(downcase sha) ,@(crs-url--parse-fragment fragment t)))
        ;; Such a page shows several commits, and has line numbers of its own.
        ((rx bos (or "/files/" "/changes/") xdigit)
         `(:url ,url ,@(crs-url--parse-fragment fragment nil)))
        (_ `(:url ,url ,@(crs-url--parse-fragment fragment t)))))))

(defun crs-url--parse-fragment (fragment with-line)
  "Return the fields of `crs-url-parse' for FRAGMENT, WITH-LINE or without."
  (pcase fragment
    ((rx bos "diff-" (let file (= 64 xdigit)) (? (let side (any "LR")) (let line (+ digit))))
     `(:file ,file ,@(and with-line (> (length line) 0)
                          (list :side (if (equal side "L") "LEFT" "RIGHT")
                                :line (string-to-number line)))))
    ((rx bos "r" (+ digit) eos) (list :comment (concat "discussion_" fragment)))
    ((rx bos (or "discussion_r" "issuecomment-" "pullrequestreview-" "comment-") (+ digit) eos)
     (list :comment fragment))))

(defun crs-url-within-p (place)
  "Return non-nil if PLACE, from `crs-url-parse', names more than a pull request."
  (and (cddr place) t))

(defun crs-url--scope (place)
  "Return the parameters of `OpenPR' for the view that shows PLACE, or nil."
  (crs-json-let (commit comment) place
    ;; Only the whole diff is sure to have a comment.
    (and commit (not comment) (list :Commit commit))))

(defun crs-url--comment-position (fragment)
  "Return the start of the comment whose URL ends in FRAGMENT, or nil."
  (let ((suffix (concat "#" fragment)))
    (crs-thread-find-comment
     (lambda (comment) (string-suffix-p suffix (or (crs-json-get comment :html_url) ""))))))

(defun crs-url--path (anchor)
  "Return the path of the file in the diff that GitHub calls ANCHOR, or nil."
  (seq-find (lambda (path) (equal (crs-browse-file-anchor path) anchor))
            (mapcar (lambda (file) (crs-json-get (crs-section-data file) :path))
                    (crs-diff-files))))

(defun crs-url--file-position (place)
  "Return the start of the file of PLACE, or nil."
  (when-let* ((anchor (plist-get place :file))
              (path (crs-url--path anchor)))
    (crs-section-start (crs-diff-file path))))

(defun crs-url--position (place)
  "Return the position of PLACE, or nil if this buffer lacks it."
  (crs-json-let (comment file side line) place
    (cond (comment (crs-url--comment-position comment))
          (line (when-let* ((path (crs-url--path file)))
                  (crs-diff-position path side line)))
          (t (crs-url--file-position place)))))

(defun crs-url--give-up (place)
  "Say that PLACE is missing, and return the position of its file, or nil."
  (message (if (plist-get place :comment)
               "The pull request does not have that comment; it may have been deleted"
             "That place is not in the diff as it is now"))
  (crs-url--file-position place))

(defun crs-url--jump (place)
  "Go to PLACE, or say that it is missing."
  (crs-move-when-loaded (lambda () (crs-url--position place))
                        (lambda () (crs-url--give-up place))))

(defun crs-url--look-again (place)
  "Fetch the pull request, and go to PLACE unless the reader has moved meanwhile."
  (let* ((view crs-load-view)
         (find-line (or (save-excursion (crs-section-place)) #'point-min))
         (waiting-p (lambda ()
                      (and (equal view (crs-load-wanted-view))
                           (eql (line-beginning-position) (save-excursion (funcall find-line)))))))
    (crs-buffer-request 'RefreshPR (crs-buffer-params)
                        (lambda (_result)
                          (when (funcall waiting-p)
                            (crs-load-open)
                            (crs-load-when-current (lambda () (crs-url--jump place)))))
                        (lambda (_kind)
                          (unless (crs-url--position place)
                            (message "The stored copy lacks that place, and the fetch failed"))))))

(defun crs-url--confirm-line (place)
  "Look for the line of PLACE again if point is on it.
A push that has not been fetched may have given its number to other code."
  (when (eql (point) (crs-url--position place))
    (crs-url--look-again place)))

(defun crs-url--find (place)
  "Go to PLACE, as soon as the view that is on its way has it."
  (when (or (plist-get place :comment) (plist-get place :file))
    (crs-thread-show)
    (crs-move-when-loaded (lambda () (crs-url--position place))
                          (lambda () (ignore (crs-url--look-again place))))))

(defun crs-url-go (place)
  "Go to PLACE, from `crs-url-parse', in the whole diff that is being opened."
  (if-let* ((scope (crs-url--scope place)))
      ;; The whole diff comes first, since a review is of its head.
      (crs-load-when-current (lambda ()
                               (crs-load-open-scope scope)
                               (crs-url--find place)))
    (crs-url--find place)
    (when (plist-get place :line)
      (crs-load-when-current (lambda () (crs-url--confirm-line place))))))

(provide 'crs-url)
;;; crs-url.el ends here

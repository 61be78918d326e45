;;; crs-browse.el --- Links to GitHub, and opening them  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Any crs buffer can bind `crs-browse'.  It adds places of its own with the text
;; property `crs-url', or through `crs-browse-function'.
;;
;; A link to a line names the diff or the commit that its number is counted in.
;; Where GitHub has no page for that diff, it leads to the file at that commit.

;;; Code:

(require 'seq)
(require 'subr-x)
(require 'crs-anchor)
(require 'crs-buffer)
(require 'crs-diff)
(require 'crs-evil)
(require 'crs-json)
(require 'crs-load-state)
(require 'crs-section)
(require 'crs-thread)

(declare-function crs-history-show-commit "crs-history")

(defvar-local crs-browse-function #'ignore
  "Function that returns the URL of what is at point in this buffer, or nil.
It is asked only where there is no link and no comment.")

;;;; In any buffer

(defun crs-browse--link-at-point ()
  "Return the URL of the link or the comment at point, or nil."
  (let* ((position (crs-section-point))
         (action (get-text-property position 'crs-action)))
    (or (get-text-property position 'crs-url)
        (and (eq (car-safe action) #'browse-url) (cadr action))
        (let ((url (crs-json-get (crs-thread-comment-at position) :html_url)))
          (and (> (length url) 0) url)))))

(defun crs-browse--open (url)
  "Open URL in the browser, if it is that of a web page."
  ;; Other people choose some of these, and `browse-url' also opens files.
  (unless (string-match-p "\\`\\(https?://\\|mailto:\\)" (or url ""))
    (user-error "This has no page on the web"))
  (browse-url url)
  (message "Opened %s" url))

(defun crs-browse ()
  "Open what is at point in the browser, or else the pull request.
That can be a link, a comment, a line or a region, a file or a commit."
  (interactive nil crs-buffer-mode crs-list-mode)
  (let ((url (or (crs-browse--link-at-point) (funcall crs-browse-function))))
    (if (or url (not crs-buffer-target))
        (crs-browse--open (or url (user-error "Nothing to open here")))
      (crs-buffer-ask 'GetPROutline (crs-buffer-params :Threads [])
                      (lambda (outline)
                        (crs-buffer-later
                         #'crs-browse--open
                         (crs-json-get (crs-json-get outline :metadata) :url)))))))

;;;; In a review

(defun crs-browse-file-anchor (path)
  "Return the name by which GitHub's pages of diffs know the file PATH."
  (secure-hash 'sha256 (encode-coding-string path 'utf-8)))

(defun crs-browse-place ()
  "Return the lines or the file at point, with the fields of a draft, or nil.
Old lines whose numbers belong to no real file are left out."
  (let ((lines (seq-filter (if (crs-load-old-side-real-p) #'identity #'crs-anchor-line-new)
                           (crs-anchor-lines)))
        (path (crs-diff-path-at (crs-section-point))))
    (cond (lines (crs-anchor-of-lines lines))
          (path (list :path path)))))

(defun crs-browse--commit ()
  "Return the commit of the list that point is on, or the one on screen, or nil."
  (pcase (get-text-property (crs-section-point) 'crs-action)
    (`(crs-history-show-commit ,sha) sha)
    (_ (crs-json-get (crs-load-scope) :commit))))

(defun crs-browse--new-lines (place prefix)
  "Return the numbers of PLACE, each after PREFIX, if it has only new lines."
  (crs-json-let (side line start-side start-line) place
    (when (and line (not (member "LEFT" (list side start-side))))
      (concat (and start-line (format "%s%d-" prefix start-line)) (format "%s%d" prefix line)))))

(defun crs-browse--diff-link (page place)
  "Return a link to PLACE on PAGE, which is GitHub's for the diff on screen."
  (crs-json-let (path side line start-side start-line) place
    (concat page "#diff-" (crs-browse-file-anchor path)
            (and start-line (format "%c%d-" (aref start-side 0) start-line))
            (and line (format "%c%d" (aref side 0) line)))))

(defun crs-browse--file-link (url place)
  "Return a link to PLACE at the commit on screen, in the pull request at URL."
  (let ((lines (crs-browse--new-lines place "L")))
    (format "%s/blob/%s/%s%s"
            (replace-regexp-in-string "/pull/[0-9]+\\'" "" url) (crs-load-shown-commit)
            (mapconcat #'url-hexify-string (split-string (plist-get place :path) "/") "/")
            (if lines (concat "#" lines) ""))))

(defun crs-browse--place-link (url place)
  "Return a link to PLACE, which is on screen, in the pull request at URL."
  (let* ((scope (crs-load-scope))
         (commit (crs-json-get scope :commit))
         (files (concat url "/files")))
    (cond (commit (crs-browse--diff-link (concat url "/commits/" commit) place))
          ((not (or scope (memq (crs-load-pending-update) '(push diff))))
           (crs-browse--diff-link files place))
          ((crs-browse--new-lines place "L") (crs-browse--file-link url place))
          (t (crs-browse--diff-link files (list :path (plist-get place :path)))))))

(defun crs-browse--local-link (place)
  "Return PLACE, which is in a range of local commits, as git and grep name it."
  (let ((lines (crs-browse--new-lines place "")))
    (concat (and (not (crs-load-at-head-p)) (concat (crs-load-shown-commit) ":"))
            (plist-get place :path) (and lines ":") lines)))

(defun crs-browse-review-link ()
  "Return a link to the lines, the file or the commit at point in a review.
Anywhere else it is one to the pull request."
  (let ((url (crs-load-metadata :url))
        (place (crs-browse-place))
        (commit (crs-browse--commit)))
    (crs-evil-deselect)
    (cond ((member url '(nil ""))
           (if place (crs-browse--local-link place) (or commit crs-buffer-target)))
          (place (crs-browse--place-link url place))
          (commit (concat url "/commits/" commit))
          (t url))))

(defun crs-browse-copy-link ()
  "Copy a link to the comment, line, region, file, commit or pull request at point."
  (interactive nil crs-review-mode)
  (let ((link (or (and (not (use-region-p)) (crs-browse--link-at-point))
                  (crs-browse-review-link))))
    (kill-new link)
    (message "Copied %s" link)))

(provide 'crs-browse)
;;; crs-browse.el ends here

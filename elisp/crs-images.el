;;; crs-images.el --- An image before and after a change  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The daemon keeps three files for a snapshot that changed.  Their names are
;; always shown, so that a terminal has them too.

;;; Code:

(require 'subr-x)
(require 'crs-buffer)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-menu)
(require 'crs-place)
(require 'crs-section)
(require 'crs-text)

(defconst crs-images-keys
  '(("Images"
     ("n" crs-section-next "next")
     ("p" crs-section-previous "previous")
     ("RET" crs-buffer-visit "open or copy")
     ("TAB" crs-section-toggle "fold")
     ("q" quit-window "back")))
  "The keys of the images, as in `crs-menu-keys'.")

(defvar crs-images-mode-map (crs-menu-keymap crs-images-keys)
  "Keymap for `crs-images-mode'.")

(define-derived-mode crs-images-mode crs-buffer-mode "Images"
  "Major mode for an image before and after a change.

\\{crs-images-mode-map}"
  :interactive nil
  (crs-buffer-setup crs-images-keys '((recovered . ignore))
                    (lambda ()
                      (list (crs-buffer-hints 'crs-buffer-visit "open or copy"
                                              'quit-window "back"))))
  (setq-local revert-buffer-function #'ignore))

(defun crs-images-show (images)
  "Show IMAGES, which a place in a report on this buffer's target has."
  (crs-buffer-pop-beside (crs-buffer-obtain #'crs-images-mode crs-buffer-target))
  (crs-json-let (path detail before after difference) images
    (crs-buffer-draw-body
     (lambda ()
       (insert (crs-text-join (crs-text-line path 'bold) (crs-text-detail detail)) "\n")
       (crs-images--insert 'before "Before" before)
       (crs-images--insert 'after "After" after)
       (crs-images--insert 'difference "Difference" difference))))
  (crs-place-go (point-min)))

(defun crs-images--insert (type title file)
  "Insert FILE as the section of TYPE with TITLE."
  (let* ((start (1+ (point)))
         (section (crs-section-begin-titled type title)))
    (crs-section-insert section (concat (crs-images--picture file)
                                        "  " (crs-text-line (abbreviate-file-name file) 'link)
                                        "\n"))
    (put-text-property start (point) 'crs-action (list #'crs-images--open file))))

(defun crs-images--picture (file)
  "Return a line that displays FILE, or nil if this frame cannot."
  (cond ((not (file-readable-p file))
         (crs-buffer-remark ?! "This file is gone. Run the report again." 'crs-bad))
        ((display-images-p)
         ;; By its name, which the daemon chose: the content is someone else's.
         (when-let* ((image (create-image
                             file (if (string-suffix-p ".png" file) 'png 'jpeg) nil
                             :max-width (- (window-body-width nil t) (* 4 (frame-char-width)))
                             :max-height (window-body-height nil t))))
           (concat "  " (propertize "[image]" 'display image) "\n")))))

(defun crs-images--open (file)
  "Show FILE at its full size.  In a terminal, copy its name instead."
  (if (display-images-p)
      (find-file-read-only file)
    (kill-new file)
    (message "Copied %s" file)))

(provide 'crs-images)
;;; crs-images.el ends here

;;; crs-picture.el --- Show the images in a comment that come into view  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; An image is drawn as a link.  If the daemon may fetch it, that link has the
;; property `crs-picture', a list of its address.  In a graphical frame the
;; file is asked for when the link comes into view, and is then displayed over
;; it, so that no text changes.

;;; Code:

(require 'cl-lib)
(require 'crs-buffer)
(require 'crs-connection)
(require 'crs-faces)
(require 'crs-json)
(require 'crs-place)
(require 'crs-text)

(defconst crs-picture--most-pixels 50000000
  "A larger image stays a link, since Emacs would stop to decode it.")

(defvar-local crs-picture--outcomes nil
  "An alist from the address of an image to how fetching it has gone.
That is `pending', the answer to `GetImage', or a sentence that says why not.")

(defun crs-picture--each (start end function)
  "Call FUNCTION with the address, start and end of each image from START to END."
  (while (and (< start end) (setq start (text-property-not-all start end 'crs-picture nil)))
    (let ((from (previous-single-property-change (1+ start) 'crs-picture nil (point-min)))
          (to (next-single-property-change start 'crs-picture nil (point-max))))
      (funcall function (car (get-text-property start 'crs-picture)) from to)
      (setq start to))))

(defun crs-picture-show-region (start end)
  "Show or ask for the images from START to END, as a function of jit-lock."
  (when (and (display-images-p) crs-buffer-target)
    (crs-picture--each start end
                       (lambda (address from to)
                         (pcase (cdr (assoc address crs-picture--outcomes))
                           ('nil (crs-picture--fetch address))
                           ('pending)
                           (outcome (crs-picture--display outcome from to)))))))

(defun crs-picture--fetch (address)
  "Ask for the image at ADDRESS, and show it when it comes."
  (push (cons address 'pending) crs-picture--outcomes)
  (let ((show (apply-partially #'crs-buffer-call (current-buffer)
                               #'crs-picture--on-fetched address)))
    ;; A request can start the daemon, which is no work for redisplay.
    (crs-buffer-later #'crs-connection-request 'GetImage (crs-buffer-params :URL address)
                      show (lambda (sentence _kind) (funcall show sentence)))))

(defun crs-picture--on-fetched (address outcome)
  "Show OUTCOME wherever the image at ADDRESS stands."
  (setcdr (assoc address crs-picture--outcomes) outcome)
  (save-restriction
    (widen)
    (crs-picture--each (point-min) (point-max)
                       (lambda (other from to)
                         (when (equal other address)
                           (crs-picture--display-in-place outcome from to)))))
  ;; The next redraw tries again: the network may be back by then.
  (when (stringp outcome)
    (setq crs-picture--outcomes (assoc-delete-all address crs-picture--outcomes))))

(defun crs-picture--cursor-y (window)
  "Return how many pixels the cursor is below the top of WINDOW, or nil."
  (cadr (pos-visible-in-window-p (window-point window) window t)))

(defun crs-picture--scroll-cursor-to (window y)
  "Scroll WINDOW forward until its cursor is at most Y pixels below its top."
  (cl-loop for next = (save-excursion (goto-char (window-start window))
                                      (vertical-motion 1 window)
                                      (point))
           while (and (> (or (crs-picture--cursor-y window) most-positive-fixnum) y)
                      (< (window-start window) next (1+ (window-point window))))
           do (set-window-start window next t)))

(defun crs-picture--display-in-place (outcome start end)
  "Display OUTCOME from START to END, and let that push no cursor down."
  (let ((cursors (mapcar (lambda (window) (cons window (crs-picture--cursor-y window)))
                         (get-buffer-window-list nil nil t))))
    (crs-picture--display outcome start end)
    (pcase-dolist (`(,window . ,y) cursors)
      (when y
        (crs-picture--scroll-cursor-to window y)))))

(defun crs-picture--display (outcome start end)
  "Display OUTCOME, an image's file or a sentence, over the link from START to END."
  (let ((shown (if (stringp outcome) outcome (crs-picture--image outcome start))))
    (with-silent-modifications
      (put-text-property start end 'display
                         (if (stringp shown)
                             (concat (crs-text-line (buffer-substring-no-properties start end) 'link)
                                     " "
                                     (crs-text-line shown 'crs-attention))
                           shown))
      (unless (stringp shown)
        (put-text-property start end 'crs-picture-file outcome))
      ;; The underline of a link would be drawn across the image.
      (remove-text-properties start end '(crs-picture nil face nil)))))

(defun crs-picture-refit ()
  "Fit the images that are shown in this buffer to its window again."
  (let ((start (point-min)))
    (while (setq start (text-property-not-all start (point-max) 'crs-picture-file nil))
      (let ((end (next-single-property-change start 'crs-picture-file nil (point-max))))
        (crs-picture--display (get-text-property start 'crs-picture-file) start end)
        (setq start end)))))

(defun crs-picture--image (file position)
  "Return FILE as an image that fits the window at POSITION, or why it cannot be."
  (crs-json-let (path width height) file
    (let* ((window (or (crs-place-narrowest-window) (selected-window)))
           (margin (* (+ (string-width (or (get-text-property position 'wrap-prefix) "")) 3)
                      (frame-char-width (window-frame window))))
           (type (and (file-readable-p path) (image-type-from-file-header path))))
      (cond ((> (* width height) crs-picture--most-pixels) "It is too large to show here.")
            ((not (and (memq type '(png jpeg gif webp)) (image-type-available-p type)))
             "This Emacs cannot show it.")
            (t (create-image path type nil :ascent 'center
                             :max-width (max 1 (- (window-body-width window t) margin))
                             :max-height (/ (* 3 (window-body-height window t)) 4)))))))

(provide 'crs-picture)
;;; crs-picture.el ends here

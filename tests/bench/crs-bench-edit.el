;;; crs-bench-edit.el --- Time what changes a review that is open  -*- lexical-binding: t -*-

;;; Commentary:

;; The floor of each measure is its own time at 200 lines.  The reader is in
;; the middle of the diff, and each change is taken back before the next.

;;; Code:

(require 'crs-bench-stage)

(defun crs-bench-edit--go (buffer fraction)
  "Show BUFFER, with point on an added line at FRACTION of its files."
  (switch-to-buffer buffer)
  (let ((files (crs-diff-files)))
    (crs-move-to (crs-section-start (nth (floor (* fraction (length files))) files))))
  (re-search-forward "^\\+")
  (crs-bench-draw))

(defun crs-bench-edit--draft (buffer)
  "Return the time from saving a comment in BUFFER to its draft on screen."
  (crs-bench-edit--go buffer 0.5)
  (crs-bench-press "c")
  (insert "Is this right?")
  (crs-bench-until (lambda () (overlay-get crs-preface--overlay 'before-string)))
  (crs-bench-draw)
  (prog1 (crs-bench-time (lambda () (crs-bench-press "C-c C-c") (set-buffer buffer))
                         (lambda () crs-draft--shown))
    (goto-char (crs-section-start (crs-section-get (car crs-draft--shown))))
    (crs-bench-press "d")
    (crs-bench-until (lambda () (not crs-draft--shown)))))

(defun crs-bench-edit--fold (buffer)
  "Return the time that a hunk of BUFFER takes to fold."
  (crs-bench-edit--go buffer 0.5)
  (prog1 (crs-bench-time (lambda () (crs-bench-press "TAB")))
    (crs-bench-press "TAB")))

(defun crs-bench-edit--mark (buffer)
  "Return the time from marking a hunk of BUFFER to the stored progress on screen."
  (let ((toggle (lambda ()
                  (crs-bench-edit--go buffer 0.5)
                  (crs-bench-time (lambda () (crs-bench-press "v"))
                                  (lambda () (not crs-viewed--changes))))))
    (prog1 (funcall toggle)
      (funcall toggle))))

(defun crs-bench-edit--first-thread ()
  "Return the thread that the stand-in for GitHub replies in."
  (save-excursion
    (goto-char (point-min))
    (search-forward "Can price be negative")
    (crs-thread-at-point)))

(defun crs-bench-edit--update (buffer)
  "Return the time from the news of a reply to that reply on screen, in BUFFER."
  (crs-bench-edit--go buffer 0)
  (crs-bench-tell-github (concat "reply " (cadr (split-string crs-buffer-target "#"))))
  (let* ((thread (crs-bench-edit--first-thread))
         (key (list 'thread (plist-get thread :id)))
         (version (crs-thread--version thread))
         (heard nil)
         (refreshed nil)
         (crs-connection-event-functions
          (cons (lambda (event _params)
                  (when (eq event 'PRUpdated) (setq heard (or heard (float-time)))))
                crs-connection-event-functions)))
    (crs-buffer-ask 'RefreshPR (crs-buffer-params) (lambda (_result) (setq refreshed t)))
    (crs-bench-until (lambda () (not (crs-note-current-p key version))))
    (crs-bench-draw)
    (prog1 (crs-bench-since heard)
      ;; The daemon's work on a large one must not fall into the next measure.
      (crs-bench-until (lambda () refreshed))
      (crs-bench-quiet))))

(defun crs-bench-edit--rows (name measure count)
  "Print the rows NAME, with COUNT samples of MEASURE for each size."
  (let* ((buffers (mapcar (lambda (size) (crs-buffer-find 'crs-review-mode
                                                          (crs-bench-target (car size))))
                          crs-bench-sizes))
         (samples (apply #'crs-bench-rounds count
                         (mapcar (lambda (buffer) (apply-partially measure buffer)) buffers))))
    (crs-bench-show (format "%s, 200 lines" name) (car samples))
    (cl-loop for (_number . lines) in (cdr crs-bench-sizes)
             for times in (cdr samples)
             do (crs-bench-compare (format "  %s lines" lines) times
                                   (crs-bench-median (car samples)) 1.5))))

(defun crs-bench-edit ()
  "Print the rows for a draft, a fold, a mark and a pushed update."
  (dolist (size crs-bench-sizes)
    (crs-bench-review (car size))
    ;; This waits for the refresh that opening has started.
    (crs-bench-ask 'RefreshPR :Target crs-buffer-target))
  (crs-bench-edit--rows "Adding a draft" #'crs-bench-edit--draft 41)
  (crs-bench-edit--rows "Folding" #'crs-bench-edit--fold 41)
  (crs-bench-edit--rows "Marking" #'crs-bench-edit--mark 41)
  (crs-bench-edit--rows "A pushed update" #'crs-bench-edit--update 15)
  (crs-bench-clear))

(provide 'crs-bench-edit)
;;; crs-bench-edit.el ends here

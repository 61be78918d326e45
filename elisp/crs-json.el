;;; crs-json.el --- Read the daemon's JSON  -*- lexical-binding: t -*-

;; Copyright (c) 2026 The crs maintainers
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; `jsonrpc' hands over objects as plists, arrays as vectors and false as
;; `:json-false', which Lisp takes for true.  Reading fields through this
;; file keeps that trap in one place.

;;; Code:

(defsubst crs-json-get (object key)
  "Return the field KEY of OBJECT, with nil for false."
  (let ((value (plist-get object key)))
    (and (not (eq value :json-false)) value)))

(defmacro crs-json-let (fields object &rest body)
  "Bind each of FIELDS to that field of OBJECT and evaluate BODY.
The variable `head-sha' gets the field \"head_sha\"."
  (declare (indent 2) (debug (sexp form body)))
  (let ((source (make-symbol "object")))
    `(let* ((,source ,object)
            ,@(mapcar
               (lambda (field)
                 (let ((key (string-replace "-" "_" (format ":%s" field))))
                   `(,field (crs-json-get ,source ,(intern key)))))
               fields))
       ,@body)))

(defun crs-json-list (object key)
  "Return the array in the field KEY of OBJECT, as a list."
  (append (plist-get object key) nil))

(defun crs-json-boolean (value)
  "Return VALUE as JSON's true or false.  A plain nil would go out as null."
  (if value t :json-false))

(defun crs-json-with (object key value)
  "Return a copy of OBJECT whose field KEY is VALUE."
  (plist-put (copy-sequence object) key value))

(defun crs-json-entries (object)
  "Return the fields of OBJECT as an alist whose keys are strings."
  (let (entries)
    (while object
      (push (cons (substring (symbol-name (pop object)) 1) (pop object))
            entries))
    (nreverse entries)))

(provide 'crs-json)
;;; crs-json.el ends here

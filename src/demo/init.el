;;; init.el --- Open the demo  -*- lexical-binding: t; -*-

;;; Commentary:

;; `crs demo' loads this into an Emacs that has no other configuration.

;;; Code:

(add-to-list 'load-path (file-name-directory (or load-file-name default-directory)))
(require 'crs)

(setq crs-program (getenv "CRS_PROGRAM")
      inhibit-startup-screen t)
(menu-bar-mode -1)
(add-hook 'emacs-startup-hook #'crs)

;;; init.el ends here

// Folding hunks and files. The browser's search still finds what is folded, and unfolds it.

import { defineCommand } from "../actions.js";
import { get } from "../dom.js";
import { fileAround, groupsUnder, hunkHeadingOf } from "./lines.js";
import { leaveRoomFor } from "./loading.js";

/**
 * @param {HTMLElement} heading
 * @param {boolean} isFolded
 */
export function setHunkFolded(heading, isFolded) {
  heading.toggleAttribute("data-folded", isFolded);
  for (const group of groupsUnder(heading)) setHidden(group, isFolded);
}

/**
 * @param {HTMLElement} file
 * @param {boolean} isFolded
 */
export function setFileFolded(file, isFolded) {
  setHidden(get(".file-body", file), isFolded);
  get(".fold-button", file).ariaExpanded = String(!isFolded);
  leaveRoomFor(file);
}

/**
 * Folds a file that the user is at. If they have scrolled into it, its heading stays in view.
 * @param {HTMLElement} file
 */
export function foldFileInView(file) {
  const wasScrolledInto = file.getBoundingClientRect().top < 0;
  setFileFolded(file, true);
  if (wasScrolledInto) file.scrollIntoView({ block: "start" });
}

/**
 * @param {HTMLElement} element
 * @param {boolean} isHidden
 */
function setHidden(element, isHidden) {
  if (isHidden) element.setAttribute("hidden", "until-found");
  else element.removeAttribute("hidden");
}

document.addEventListener("beforematch", (event) => {
  const part = /** @type {HTMLElement} */ (event.target);
  const heading = hunkHeadingOf(part);
  if (heading) setHunkFolded(heading, false);
  else if (part.matches(".file-body")) setFileFolded(fileAround(part), false);
});

defineCommand("fold-file", (button) => {
  if (button.ariaExpanded === "true") foldFileInView(fileAround(button));
  else setFileFolded(fileAround(button), false);
});

defineCommand("fold-hunk", (button) => {
  const heading = hunkHeadingOf(button);
  if (!heading) return;
  setHunkFolded(heading, !heading.hasAttribute("data-folded"));
  heading.focus({ preventScroll: true });
});

// The lines that are selected, and selecting them with the mouse.

import { aroundVisibleFocus, get, listen } from "../dom.js";
import {
  hunkHeadingOf,
  isInSameColumn,
  isInTheLeftColumn,
  lineBeside,
  linesBetween,
} from "./lines.js";

/** @type {HTMLElement | null} The line at which the last selection began. */
let anchor = null;
/** @type {HTMLElement[]} */
let selected = [];
/** @type {"nothing" | "dragging" | "extending" | "touching"} What the pointer is doing in the numbers. */
let gesture = "nothing";
/** @type {(lines: HTMLElement[], how: { extendsTheLast: boolean }) => void} */
let onPicked = () => {};

/**
 * Says what to do with the lines that the user clicks or drags over.
 * @param {typeof onPicked} act
 */
export function whenLinesArePicked(act) {
  onPicked = act;
}

/** @returns {boolean} */
export function hasSelection() {
  return selected.length > 0;
}

/** @param {HTMLElement} line */
export function startSelection(line) {
  anchor = line;
  select([line]);
}

/**
 * Selects from the anchor to the row of `line`. A range stays in one hunk, and in one column.
 * @param {HTMLElement} line
 */
export function extendSelection(line) {
  if (!anchor || !isInTheAnchorsHunk(line)) return;
  const end = isInSameColumn(anchor, line) ? line : lineBeside(line);
  if (end) select(linesBetween(anchor, end));
}

export function clearSelection() {
  select([]);
}

/** @returns {HTMLElement[]} The selection, or else the focused line. It is then no longer selected. */
export function takeChosenLines() {
  const focused = focusedLine();
  const chosen = hasSelection() || !focused ? selected : [focused];
  clearSelection();
  return chosen;
}

/** @returns {HTMLElement | null} */
export function focusedLine() {
  const line = aroundVisibleFocus(".line");
  return line === document.activeElement ? line : null;
}

/** @param {HTMLElement[]} lines */
function select(lines) {
  for (const line of selected) line.classList.remove("selected");
  selected = lines;
  for (const line of selected) line.classList.add("selected");
}

/**
 * @param {HTMLElement} line
 * @returns {boolean}
 */
function isInTheAnchorsHunk(line) {
  return anchor !== null && hunkHeadingOf(anchor) === hunkHeadingOf(line);
}

listen("pointerdown", ".line", (line, event) => {
  if (event.button !== 0) return;
  const isOnItsNumber = event.target === line;
  if (!isOnItsNumber) {
    // A click in the code makes this the line that the keys act on.
    line.tabIndex = -1;
    clearSelection();
    get("#files").dataset.copiedColumn = isInTheLeftColumn(line) ? "left" : "right";
  } else if (event.pointerType === "touch") {
    gesture = "touching";
    anchor = line;
  } else if (event.shiftKey && isInTheAnchorsHunk(line)) {
    gesture = "extending";
    extendSelection(line);
  } else {
    gesture = "dragging";
    startSelection(line);
  }
});

// The browser would select text during the drag, and take the focus from the box that opens.
listen("mousedown", ".line", (line, event) => {
  if (event.target === line) event.preventDefault();
});

listen("pointerover", ".line", (line) => {
  if (gesture === "dragging" || gesture === "extending") extendSelection(line);
});

document.addEventListener("pointerup", () => {
  const ended = gesture;
  gesture = "nothing";
  if (ended === "touching" && anchor) startSelection(anchor);
  if (ended === "nothing" || !hasSelection()) return;
  onPicked(takeChosenLines(), { extendsTheLast: ended === "extending" });
});

// A touch that turns into scrolling ends so.
document.addEventListener("pointercancel", () => {
  gesture = "nothing";
  clearSelection();
});

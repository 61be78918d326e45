// Moving from line to line with the arrow keys, and selecting with them.

import { all, around, aroundVisibleFocus, comesAfter, goTo, listen } from "../dom.js";
import { defineKey } from "../keys.js";
import {
  fileAround,
  files,
  groupsOf,
  hunkHeadingOf,
  isInTheLeftColumn,
  lineBeside,
} from "./lines.js";
import { loadGroup } from "./loading.js";
import {
  clearSelection,
  extendSelection,
  focusedLine,
  hasSelection,
  startSelection,
} from "./selection.js";

/** @typedef {"up" | "down"} Direction */

/**
 * @param {Direction} direction
 * @returns {boolean} False if the focus is not in the diff, so that the key scrolls the page.
 */
function move(direction) {
  const from = focusedLine() ?? aroundVisibleFocus("#files [data-stop]");
  if (!from) return false;
  clearSelection();
  goToNextLine(from, direction);
  return true;
}

/**
 * @param {Direction} direction
 * @returns {boolean}
 */
function moveSelecting(direction) {
  const from = focusedLine();
  if (!from) return false;
  if (!hasSelection()) startSelection(from);
  goToNextLine(from, direction);
  return true;
}

/**
 * @param {"left" | "right"} column
 * @returns {boolean}
 */
function moveToColumn(column) {
  const line = focusedLine();
  const beside = line && lineBeside(line);
  if (!beside || isInTheLeftColumn(beside) !== (column === "left")) return false;
  clearSelection();
  goTo(beside, "nearest");
  return true;
}

/**
 * Goes past notes and headings. In a split diff it stays in its column where that has a line.
 * @param {HTMLElement} from A line, a heading or a note.
 * @param {Direction} direction
 */
async function goToNextLine(from, direction) {
  const wantsLeft = from.matches(".line") && isInTheLeftColumn(from);
  for (const group of groupsFrom(from, direction)) {
    // A selection stays in its hunk, and the focus must not leave it behind.
    if (hasSelection() && hunkHeadingOf(group) !== hunkHeadingOf(from)) return;
    await loadGroup(group);
    const next = nextLineIn(group, from, direction);
    if (!next) continue;
    const beside = lineBeside(next);
    const prefersBeside = isInTheLeftColumn(next) !== wantsLeft || !next.checkVisibility();
    const line = prefersBeside && beside?.checkVisibility() ? beside : next;
    goTo(line, "nearest");
    if (hasSelection()) extendSelection(line);
    return;
  }
}

/**
 * The groups that are not folded, from the one that `from` is in.
 * @param {HTMLElement} from
 * @param {Direction} direction
 * @returns {Generator<HTMLElement>}
 */
function* groupsFrom(from, direction) {
  const step = direction === "down" ? 1 : -1;
  for (let index = files.indexOf(fileAround(from)); files[index]; index += step) {
    const groups = groupsOf(files[index]);
    for (const group of direction === "down" ? groups : groups.reverse()) {
      const isOnTheWay = group.contains(from) || isAhead(group, from, direction);
      if (isOnTheWay && !around(group, "[hidden]")) yield group;
    }
  }
}

/**
 * @param {HTMLElement} group
 * @param {HTMLElement} from
 * @param {Direction} direction
 * @returns {HTMLElement | undefined}
 */
function nextLineIn(group, from, direction) {
  const inTheSameRow = from.matches(".line") ? lineBeside(from) : null;
  const lines = all(".line", group);
  const ahead = lines.filter((line) => line !== inTheSameRow && isAhead(line, from, direction));
  return direction === "down" ? ahead[0] : ahead.at(-1);
}

/**
 * @param {HTMLElement} element
 * @param {HTMLElement} from
 * @param {Direction} direction
 * @returns {boolean}
 */
function isAhead(element, from, direction) {
  return direction === "down" ? comesAfter(element, from) : comesAfter(from, element);
}

defineKey("ArrowDown", () => move("down"));
defineKey("ArrowUp", () => move("up"));
defineKey("Shift+ArrowDown", () => moveSelecting("down"));
defineKey("Shift+ArrowUp", () => moveSelecting("up"));
defineKey("ArrowLeft", () => moveToColumn("left"));
defineKey("ArrowRight", () => moveToColumn("right"));
defineKey("Escape", () => {
  clearSelection();
  return false;
});

// Otherwise a later `c` would comment on lines that the user has long left.
listen("focusin", "body :not(.line)", (element, event) => {
  if (element === event.target) clearSelection();
});

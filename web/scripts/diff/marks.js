// Marking hunks and files as reviewed. What the user marks is folded.

import { call } from "../daemon.js";
import { all, aroundVisibleFocus, comesAfter, find, get, indexOfFirst, listen } from "../dom.js";
import { defineKey } from "../keys.js";
import { redraw } from "../live.js";
import { tell } from "../messages.js";
import { goToItem } from "../steps.js";
import { foldFileInView, setFileFolded, setHunkFolded } from "./folding.js";
import {
  diff,
  fileAround,
  fileOnScreen,
  groupsUnder,
  hunkHeadingOf,
  hunkHeadingsOf,
  pathOf,
} from "./lines.js";
import { leaveRoomFor, onWholeFile } from "./loading.js";
import { MARKS_FETCHED } from "./notes.js";
import { showMarkInTree } from "./tree.js";

/** @type {Map<string, Set<HTMLElement>>} The files that have a hunk with each key. */
const filesByKey = new Map();
/** The keys that the daemon last said are marked. */
let markedKeys = keysOnThePage();
/** While the daemon has yet to answer a click, what it said before must not undo the click. */
let unanswered = 0;
/** @type {Set<HTMLElement>} The files whose boxes may differ from `markedKeys`. */
const staleFiles = new Set();

/** @returns {Set<string>} */
function keysOnThePage() {
  return new Set(get("#not-in-the-diff").dataset.viewed?.split(" "));
}

/**
 * @param {HTMLElement} file
 * @returns {string[]} Those of its hunks, or its own if it has no hunks.
 */
function keysOf(file) {
  const marked = file.dataset.hunk ? [file] : hunkHeadingsOf(file);
  return marked.flatMap((part) => part.dataset.hunk ?? []);
}

/**
 * @param {HTMLElement} file
 * @returns {boolean}
 */
function isMarked(file) {
  const keys = keysOf(file);
  return keys.length > 0 && keys.every((key) => markedKeys.has(key));
}

/**
 * @param {HTMLElement} heading A file's or a hunk's.
 * @returns {HTMLInputElement | null}
 */
function boxOf(heading) {
  return heading.querySelector("[data-mark]");
}

/** @param {HTMLElement} file */
function showMarksOf(file) {
  for (const heading of hunkHeadingsOf(file)) {
    const box = boxOf(heading);
    if (box) box.checked = markedKeys.has(heading.dataset.hunk ?? "");
  }
  const box = boxOf(get(".file-head", file));
  if (box) box.checked = isMarked(file);
  showMarkInTree(pathOf(file), isMarked(file));
}

/** @param {HTMLElement} file Its own box then says the same. The key still presses the hunk's. */
function hideBoxOfAnOnlyHunk(file) {
  const headings = hunkHeadingsOf(file);
  const label = headings.length === 1 && find(".reviewed", headings[0]);
  if (label && boxOf(get(".file-head", file))) label.hidden = true;
}

function showChangedMarks() {
  const before = markedKeys;
  markedKeys = keysOnThePage();
  for (const key of [...before, ...markedKeys]) {
    if (before.has(key) !== markedKeys.has(key))
      filesByKey.get(key)?.forEach((file) => staleFiles.add(file));
  }
  if (unanswered > 0) return;
  staleFiles.forEach(showMarksOf);
  staleFiles.clear();
  get("#progress").textContent = get("#not-in-the-diff").dataset.progress ?? "";
}

/**
 * Folds what was marked before the file came. A later mark of another client folds nothing.
 * @param {HTMLElement} file
 */
function foldWhatIsMarked(file) {
  const isInUse = (/** @type {HTMLElement} */ part) => find(":focus, .composer, [data-news]", part);
  if (isMarked(file) && !isInUse(file)) return setFileFolded(file, true);
  for (const heading of hunkHeadingsOf(file)) {
    const isItsKeyMarked = markedKeys.has(heading.dataset.hunk ?? "");
    if (isItsKeyMarked && !groupsUnder(heading).some(isInUse)) setHunkFolded(heading, true);
  }
  leaveRoomFor(file);
}

/** @param {HTMLInputElement} box */
async function onTicked(box) {
  const file = fileAround(box);
  const heading = hunkHeadingOf(box);
  if (heading) {
    setHunkFolded(heading, box.checked);
  } else if (box.checked) {
    foldFileInView(file);
  } else {
    for (const hunk of hunkHeadingsOf(file)) setHunkFolded(hunk, false);
    setFileFolded(file, false);
  }
  const what = heading ? { Keys: [heading.dataset.hunk ?? ""] } : { Filename: pathOf(file) };
  staleFiles.add(file);
  unanswered += 1;
  try {
    await call("SetViewed", { ...what, Viewed: box.checked, DiffID: diff.id });
    await redraw();
  } finally {
    unanswered -= 1;
    showChangedMarks();
  }
}

/** @returns {HTMLElement | undefined} That of the focused hunk, or else of the file that is being read. */
function headingToMark() {
  const focused = aroundVisibleFocus(".file *");
  const file = focused ? fileAround(focused) : fileOnScreen();
  return (focused && hunkHeadingOf(focused)) ?? (file && get(".file-head", file));
}

/**
 * @param {HTMLElement} heading
 * @returns {HTMLElement | undefined} The next of its kind.
 */
function headingAfter(heading) {
  const kind = heading.matches(".file-head")
    ? ".file-head"
    : ".file-body:not([hidden]) > .hunk-head";
  const headings = all(kind);
  return headings[indexOfFirst(headings, (other) => comesAfter(other, heading))];
}

defineKey("v", () => {
  const heading = headingToMark();
  const box = heading && boxOf(heading);
  if (!heading || !box) {
    tell("Nothing here can be marked. Show all changes to mark them.");
    return true;
  }
  box.click();
  const next = box.checked ? headingAfter(heading) : undefined;
  goToItem(next ?? heading);
  return true;
});

listen("change", "[data-mark]", (box) => onTicked(/** @type {HTMLInputElement} */ (box)));

document.addEventListener(MARKS_FETCHED, showChangedMarks);

onWholeFile((file) => {
  hideBoxOfAnOnlyHunk(file);
  const keys = keysOf(file);
  for (const key of keys) filesByKey.set(key, (filesByKey.get(key) ?? new Set()).add(file));
  if (!keys.some((key) => markedKeys.has(key))) return;
  showMarksOf(file);
  foldWhatIsMarked(file);
});

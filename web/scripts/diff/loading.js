// Fetching all that follows the first screen: first every heading with empty boxes, and then the lines.

import { on } from "../daemon.js";
import { all, find, get } from "../dom.js";
import { update } from "../live.js";
import { hide, sentenceOf, show } from "../messages.js";
import { fetchHtml, oneAtATime } from "../page.js";
import { diff, files, filesAt, groupAt, registerFile } from "./lines.js";

/** @import { LinePosition } from "./lines.js" */

/** The groups in one request. Drawing more at once would keep the page from answering a key. */
const GROUPS_AT_ONCE = 16;
const ROWS_AT_ONCE = 200;

/** The server colours the next groups while the page takes in the last. */
const REQUESTS_AT_ONCE = 3;

/** @type {Set<HTMLElement>} The empty groups, in the order of the page. */
const emptyGroups = new Set();
/** @type {Set<HTMLElement>} Those of them that are near the screen. */
const nearGroups = new Set();
/** @type {Set<HTMLElement>} Those of them that have been asked for. */
const awaitedGroups = new Set();
/** @type {Set<HTMLElement>} The files that have all their headings and boxes. */
const wholeFiles = new Set();
/** @type {((file: HTMLElement) => void)[]} */
const fileListeners = [];
/** @type {((group: HTMLElement) => void)[]} */
const groupListeners = [];
/** @type {(() => void)[]} */
const endListeners = [];
let nextPiece = diff.nextPiece;

/**
 * Calls `listener` for each file once it has all its headings, though maybe not its lines.
 * @param {(file: HTMLElement) => void} listener
 */
export function onWholeFile(listener) {
  fileListeners.push(listener);
}

/**
 * Calls `listener` for each empty group once it has got its lines.
 * @param {(group: HTMLElement) => void} listener
 */
export function onFilledGroup(listener) {
  groupListeners.push(listener);
}

/**
 * Calls `listener` once the last file has come.
 * @param {() => void} listener
 */
export function onOutlineEnd(listener) {
  endListeners.push(listener);
}

/** Takes stock of the first screen, and begins to load the rest. */
export function startLoading() {
  update(() => takeIn(all("#files > .file"), all("#files .lines")));
  on("EventsMissed", loadWhatIsDue);
  loadWhatIsDue();
}

/**
 * @param {string} path
 * @returns {boolean} Whether the diff may have more of that file than the page does so far.
 */
export function isStillToCome(path) {
  const file = filesAt(path).at(-1);
  return nextPiece !== null && !(file && wholeFiles.has(file));
}

/**
 * Ends when the page has all headings of that file, if the diff does.
 * @param {string} path
 */
export async function loadFile(path) {
  while (isStillToCome(path)) await loadMoreOutline();
}

/**
 * Ends when the page has that line, if the diff does.
 * @param {string} path
 * @param {LinePosition} position
 */
export async function loadLine(path, position) {
  if (!groupAt(path, position)) await loadFile(path);
  await loadGroup(groupAt(path, position));
}

/** @param {HTMLElement | null | undefined} group */
export async function loadGroup(group) {
  if (group && emptyGroups.has(group)) await fill([group]);
}

/**
 * Tells the styles how high a file is, which the browser does not work out while it is far from
 * the screen.
 * @param {HTMLElement} file
 */
export function leaveRoomFor(file) {
  let rows = 0;
  for (const part of all(":scope > .file-body:not([hidden]) > :not([hidden], .file-notes)", file)) {
    rows += Number(part.dataset.rows ?? 1);
  }
  file.style.setProperty("--file-rows", String(rows));
}

async function loadWhatIsDue() {
  try {
    await Promise.all([loadOutline().then(fillDueGroups), fillDueGroups()]);
    hide("loading");
  } catch (error) {
    show("loading", `Some of the diff could not be loaded. ${sentenceOf(error)}`, {
      kind: "bad",
      action: ["Try again", loadWhatIsDue],
    });
  }
}

const loadOutline = oneAtATime(async () => {
  while (nextPiece !== null) await loadMoreOutline();
});

const loadMoreOutline = oneAtATime(async () => {
  if (nextPiece === null) return;
  const part = await fetchHtml("diff-outline", { piece: nextPiece, since: diff.isSince });
  const moreFiles = get("#more-files", part);
  nextPiece = moreFiles.dataset.nextPiece ? Number(moreFiles.dataset.nextPiece) : null;
  const groups = all(".lines", moreFiles);
  update(() => {
    continueLastFile(moreFiles);
    const newFiles = all(".file", moreFiles);
    get("#files").append(...moreFiles.children);
    get("#tree").append(...get("#more-tree", part).children);
    takeIn(newFiles, groups);
  });
});

/** @param {HTMLElement} moreFiles The first of them may be the rest of the page's last file. */
function continueLastFile(moreFiles) {
  const rest = find(":scope > [data-continued]", moreFiles);
  const lastFile = files.at(-1);
  if (!rest || !lastFile) return;
  get(".file-body", lastFile).append(...get(".file-body", rest).children);
  rest.remove();
}

/**
 * @param {HTMLElement[]} newFiles
 * @param {HTMLElement[]} newGroups
 */
function takeIn(newFiles, newGroups) {
  newFiles.forEach(registerFile);
  for (const group of newGroups) {
    group.style.setProperty("--rows", group.dataset.rows ?? "");
    if (!group.dataset.piece) continue;
    emptyGroups.add(group);
    nearness.observe(group);
  }
  for (const file of files.slice(wholeFiles.size)) {
    leaveRoomFor(file);
    const mayGoOn = nextPiece !== null && file === files.at(-1);
    if (mayGoOn) continue;
    wholeFiles.add(file);
    for (const listener of fileListeners) listener(file);
  }
  if (nextPiece !== null) return;
  find("#more-of-the-diff")?.remove();
  for (const listener of endListeners) listener();
}

const nearness = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes) {
      const group = /** @type {HTMLElement} */ (target);
      if (isIntersecting && emptyGroups.has(group)) nearGroups.add(group);
      else nearGroups.delete(group);
    }
    if (nearGroups.size > 0) loadWhatIsDue();
  },
  { rootMargin: "200% 0px" },
);

/** Loads the lines near the screen, and in a diff that is not too large all others after them. */
const fillDueGroups = oneAtATime(async () => {
  await Promise.all(Array.from({ length: REQUESTS_AT_ONCE }, fillUntilNoneIsDue));
  if (emptyGroups.size === 0 && nextPiece === null) document.body.dataset.whole = "";
});

async function fillUntilNoneIsDue() {
  for (let due = dueGroups(); due.length > 0; due = dueGroups()) {
    for (const group of due) awaitedGroups.add(group);
    try {
      await fill(due);
    } finally {
      for (const group of due) awaitedGroups.delete(group);
    }
  }
}

/** @returns {HTMLElement[]} */
function dueGroups() {
  const near = nextRequestAmong(nearGroups);
  return near.length > 0 || !diff.loadsAll ? near : nextRequestAmong(emptyGroups);
}

/**
 * @param {Set<HTMLElement>} candidates
 * @returns {HTMLElement[]}
 */
function nextRequestAmong(candidates) {
  const due = [];
  let rows = 0;
  for (const group of candidates) {
    if (due.length === GROUPS_AT_ONCE || rows >= ROWS_AT_ONCE) break;
    if (awaitedGroups.has(group)) continue;
    due.push(group);
    rows += Number(group.dataset.rows);
  }
  return due;
}

/** @param {HTMLElement[]} groups */
async function fill(groups) {
  const pieces = groups.map((group) => group.dataset.piece).join();
  const drawn = all(".lines", await fetchHtml("diff-lines", { pieces }));
  update(() => {
    for (const [index, group] of groups.entries()) {
      // Another request may have brought the same lines meanwhile.
      if (!emptyGroups.delete(group)) continue;
      nearGroups.delete(group);
      nearness.unobserve(group);
      delete group.dataset.piece;
      group.append(...drawn[index].children);
      for (const listener of groupListeners) listener(group);
    }
  });
}

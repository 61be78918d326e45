// Fetching all that follows the first screen: first every heading with empty boxes, and then the lines.

import { all, find, get } from "../dom.js";
import { update } from "../live.js";
import { hide, sentenceOf, show } from "../messages.js";
import { fetchHtml, oneAtATime } from "../page.js";
import { diff, groupAt, registerFile } from "./lines.js";

/** @import { Side } from "../../types/protocol" */

/** The event on the document when groups have got their lines. Its detail is those groups. */
export const FILLED = "crs-filled";

/** The groups in one request. Drawing more at once would keep the page from answering a key. */
const GROUPS_AT_ONCE = 4;

/** @type {Set<HTMLElement>} The empty groups, in the order of the page. */
const empty = new Set();
/** @type {Set<HTMLElement>} Those of them that are near the screen. */
const near = new Set();
let nextPiece = diff.nextPiece;

const nearness = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes) {
      const group = /** @type {HTMLElement} */ (target);
      if (isIntersecting && empty.has(group)) near.add(group);
      else near.delete(group);
    }
    loadWhatIsDue();
  },
  { rootMargin: "200% 0px" },
);

/** Ends when the page has every file and hunk, though not all their lines. */
export const loadOutline = oneAtATime(async () => {
  while (nextPiece !== null) {
    const part = await fetchHtml("diff-outline", { piece: nextPiece, since: diff.isSince });
    const files = get("#more-files", part);
    nextPiece = files.dataset.nextPiece ? Number(files.dataset.nextPiece) : null;
    const groups = all(".lines", files);
    groups.forEach(leaveRoomFor);
    append(files);
    get("#tree").append(...get("#more-tree", part).children);
    for (const group of groups) {
      empty.add(group);
      nearness.observe(group);
    }
  }
  find("#more-of-the-diff")?.remove();
});

const fillGroups = oneAtATime(async () => {
  for (let due = dueGroups(); due.length > 0; due = dueGroups()) await fill(due);
  if (empty.size === 0 && nextPiece === null) document.body.dataset.whole = "";
});

/** Loads the lines near the screen, and in a diff that is not too large all others after them. */
export async function loadWhatIsDue() {
  try {
    await Promise.all([loadOutline().then(fillGroups), fillGroups()]);
    hide("loading");
  } catch (error) {
    show("loading", `Some of the diff could not be loaded. ${sentenceOf(error)}`, { kind: "bad", action: ["Try again", loadWhatIsDue] });
  }
}

/**
 * Ends when the page has that line, if the diff does.
 * @param {string} path
 * @param {Side} side
 * @param {number} number
 */
export async function loadLine(path, side, number) {
  if (!groupAt(path, side, number)) await loadOutline();
  await loadGroup(groupAt(path, side, number));
}

/** @param {HTMLElement | undefined} group */
export async function loadGroup(group) {
  if (group && empty.has(group)) await fill([group]);
}

/** @param {HTMLElement} group */
export function leaveRoomFor(group) {
  group.style.setProperty("--rows", group.dataset.rows ?? "");
}

/** @param {HTMLElement} files */
function append(files) {
  const continued = find(":scope > [data-continued]", files);
  if (continued) {
    all("#files > .file > .file-body").at(-1)?.append(...get(".file-body", continued).children);
    continued.remove();
  }
  all(".file", files).forEach(registerFile);
  get("#files").append(...files.children);
}

/** @returns {HTMLElement[]} */
function dueGroups() {
  const due = near.size > 0 || !diff.loadsAll ? near : empty;
  return [...due.values().take(GROUPS_AT_ONCE)];
}

/** @param {HTMLElement[]} groups */
async function fill(groups) {
  const part = await fetchHtml("diff-lines", { pieces: groups.map((group) => group.dataset.piece).join() });
  const drawn = all(".lines", part);
  const filled = groups.filter((group) => empty.has(group));
  update(() => {
    for (const group of filled) {
      group.append(...drawn[groups.indexOf(group)].children);
      delete group.dataset.piece;
      empty.delete(group);
      near.delete(group);
      nearness.unobserve(group);
    }
    document.dispatchEvent(new CustomEvent(FILLED, { detail: filled }));
  });
}

all(".lines").forEach(leaveRoomFor);

// More unchanged lines above and below a hunk.

import { defineCommand, whileBusy } from "../actions.js";
import { all, aroundVisibleFocus, find, get } from "../dom.js";
import { defineKey } from "../keys.js";
import { update } from "../live.js";
import { tell } from "../messages.js";
import { fetchHtml } from "../page.js";
import {
  diff,
  fileAround,
  groupsUnder,
  hunkHeadingOf,
  hunkHeadingsOf,
  pathOf,
  spanOf,
} from "./lines.js";
import { leaveRoomFor, loadFile } from "./loading.js";
import { placeNotesOf } from "./notes.js";

/**
 * @typedef {object} Gap Unchanged lines that the page lacks.
 * @property {HTMLElement} file
 * @property {HTMLElement | undefined} above The heading of the hunk above it.
 * @property {HTMLElement | undefined} below The heading of the hunk below it.
 * @property {number} first In the new file.
 * @property {number} last In the new file. It is infinite after the last hunk.
 */

const LINES_AT_ONCE = 20;

/**
 * @param {HTMLElement} file
 * @param {HTMLElement | undefined} below The heading of the hunk below it. The last gap has none.
 * @returns {Gap}
 */
function gapBefore(file, below) {
  const headings = hunkHeadingsOf(file);
  const above = below ? headings[headings.indexOf(below) - 1] : headings.at(-1);
  const first = above ? extentOf(above).last + 1 : 1;
  const last = below ? extentOf(below).first - 1 : Infinity;
  return { file, above, below, first, last };
}

/**
 * @param {HTMLElement} heading
 * @returns {{ first: number, last: number }} The lines of the new file that its hunk shows.
 */
function extentOf(heading) {
  const shown = groupsUnder(heading).flatMap((group) => spanOf(group, "RIGHT"));
  if (shown.length > 0) return { first: shown[0], last: shown[shown.length - 1] };
  // A hunk that only removes lines is numbered by the line before them.
  const before = Number(/\+(\d+)/.exec(get("code", heading).textContent ?? "")?.[1]);
  return { first: before + 1, last: before };
}

/** @param {Gap} gap */
async function showItsStart(gap) {
  const last = Math.min(gap.last, gap.first + LINES_AT_ONCE - 1);
  await showLines({ ...gap, last }, (group) => {
    if (gap.below) gap.below.before(group);
    else get(".file-body", gap.file).append(group);
  });
}

/** @param {Gap} gap */
async function showItsEnd(gap) {
  const first = Math.max(gap.first, gap.last - LINES_AT_ONCE + 1);
  await showLines({ ...gap, first }, (group) => gap.below?.after(group));
}

/**
 * @param {Gap} wanted The part of a gap to show.
 * @param {(group: HTMLElement) => void} insert
 */
async function showLines(wanted, insert) {
  const { file, below, first, last } = wanted;
  if (first > last) return tell("There are no more lines there.");
  const path = pathOf(file);
  const part = await fetchHtml("diff-context", { file: path, first, last, since: diff.isSince });
  const group = find(".line", part) && get(".lines", part);
  const linesOfFile = Number(get("#groups", part).dataset.linesOfFile);
  update(() => {
    if (group) {
      group.classList.add("extra-lines");
      group.style.setProperty("--rows", group.dataset.rows ?? "");
      if (diff.isSince) numberOldSide(group, oldMinusNewIn(wanted));
      insert(group);
    }
    const left = gapBefore(file, below);
    if (left.first > Math.min(left.last, linesOfFile)) removeButtons(left);
    leaveRoomFor(file);
    placeNotesOf(path);
  });
  if (!group) tell("The file ends here.");
}

/**
 * @param {Gap} gap
 * @returns {number} What to add to the new number of one of its lines to get the old one.
 */
function oldMinusNewIn({ above, below }) {
  const heading = below ?? above;
  const header = heading ? (get("code", heading).textContent ?? "") : "";
  const [oldEdge = 0, newEdge = 0] = [...header.matchAll(/ [-+](\d+)(?:,(\d+))?/g)].map((range) => {
    const count = Number(range[2] ?? 1);
    // An empty range is numbered by the line before it.
    const start = Number(range[1]) + (count === 0 ? 1 : 0);
    return below ? start : start + count;
  });
  return oldEdge - newEdge;
}

/**
 * Among the changes since a review there is no old file, so the daemon gives both sides the new numbers.
 * @param {HTMLElement} group
 * @param {number} shift
 */
function numberOldSide(group, shift) {
  group.dataset.oldLines = spanOf(group, "LEFT")
    .map((number) => number + shift)
    .join(" ");
  for (const line of all("[data-old]", group)) {
    line.dataset.old = String(Number(line.dataset.old) + shift);
  }
}

/** @param {Gap} gap One that has been closed. */
function removeButtons({ file, below }) {
  const row = below ?? get(".file-foot", file);
  for (const button of all("[data-command^=more]", row)) button.hidden = true;
}

/**
 * A file has one request at a time, so that two hunks never get the same lines.
 * @param {HTMLElement} element Anything in the file.
 * @param {(file: HTMLElement) => Promise<void>} showMore
 * @returns {Promise<void>}
 */
function expand(element, showMore) {
  const file = fileAround(element);
  return whileBusy(get(".file-body", file), async () => {
    await loadFile(pathOf(file));
    await showMore(file);
  });
}

/**
 * @param {string} key
 * @param {(file: HTMLElement, heading: HTMLElement) => Promise<void>} showMore
 */
function defineKeyOnHunk(key, showMore) {
  defineKey(key, () => {
    const focused = aroundVisibleFocus("#files *");
    const heading = focused && hunkHeadingOf(focused);
    if (heading) expand(heading, (file) => showMore(file, heading));
    return Boolean(heading);
  });
}

defineCommand("more-above", (button) =>
  expand(button, (file) => showItsEnd(gapBefore(file, hunkHeadingOf(button) ?? undefined))),
);
defineCommand("more-below", (button) =>
  expand(button, (file) => showItsStart(gapBefore(file, hunkHeadingOf(button) ?? undefined))),
);

defineKeyOnHunk("o", (file, heading) => showItsEnd(gapBefore(file, heading)));
defineKeyOnHunk("O", (file, heading) => {
  const headings = hunkHeadingsOf(file);
  return showItsStart(gapBefore(file, headings[headings.indexOf(heading) + 1]));
});

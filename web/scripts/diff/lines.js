// Finding the files and lines of the diff on this page.

import { all, around, comesAfter, find, get, indexOfFirst } from "../dom.js";

/** @import { Side } from "#protocol" */

/**
 * @typedef {object} ShownDiff
 * @property {string} id
 * @property {string} order The id of the files' reading order.
 * @property {{ diff_id: string, head_sha: string }} whole The version of the pull request that it belongs to.
 * @property {string} endsAt The commit that its new lines are counted in.
 * @property {boolean} isSince Whether it has only the changes since the user's review.
 * @property {number | null} nextPiece The first piece that the first screen lacks.
 * @property {boolean} loadsAll Whether lines are loaded even if they are far from the screen.
 */

/** @typedef {{ side: Side, number: number }} LinePosition */

/** @type {ShownDiff} It never changes: a push only brings a message. */
export const diff = JSON.parse(document.body.dataset.diff ?? "");

/** The params that tell the daemon which diff a line is counted in. */
export const inThisDiff = { DiffID: diff.id, Since: diff.isSince };

const isSplit = get("main").classList.contains("split");

/** @type {HTMLElement[]} The files that have come so far, in the order of the page. */
export const files = [];

/** @type {Map<string, HTMLElement[]>} A file that changed its type is there twice. */
const filesByPath = new Map();

/** @param {HTMLElement} file */
export function registerFile(file) {
  const path = pathOf(file);
  files.push(file);
  filesByPath.set(path, [...filesAt(path), file]);
}

/**
 * @param {string} path
 * @returns {HTMLElement[]}
 */
export function filesAt(path) {
  return filesByPath.get(path) ?? [];
}

/** @returns {HTMLElement | undefined} The first file that has not been scrolled past. */
export function fileOnScreen() {
  const readUpTo = innerHeight * 0.15;
  return files[indexOfFirst(files, (file) => file.getBoundingClientRect().bottom > readUpTo)];
}

/**
 * @param {HTMLElement} element A note, a file, or anything in a file.
 * @returns {string}
 */
export function pathOf(element) {
  return decodeURIComponent(around(element, "[data-path]")?.dataset.path ?? "");
}

/**
 * @param {HTMLElement} element A file, or anything in one.
 * @returns {HTMLElement}
 */
export function fileAround(element) {
  return /** @type {HTMLElement} */ (around(element, ".file"));
}

/**
 * @param {HTMLElement} file
 * @returns {HTMLElement[]} Its groups of lines, of which some may not have been filled yet.
 */
export function groupsOf(file) {
  return all(":scope > .lines", get(".file-body", file));
}

/**
 * @param {HTMLElement} file
 * @returns {HTMLElement[]} The headings of its hunks.
 */
export function hunkHeadingsOf(file) {
  return all(":scope > .hunk-head", get(".file-body", file));
}

/**
 * @param {HTMLElement} element
 * @returns {HTMLElement | null} The heading of the hunk that it is in.
 */
export function hunkHeadingOf(element) {
  /** @type {Element | null} */
  let part = around(element, ".lines, .hunk-head");
  while (part && !part.matches(".hunk-head")) part = part.previousElementSibling;
  return /** @type {HTMLElement | null} */ (part);
}

/**
 * @param {HTMLElement} heading
 * @returns {HTMLElement[]} The groups of its hunk.
 */
export function groupsUnder(heading) {
  const groups = [];
  for (
    let part = heading.nextElementSibling;
    part?.matches(".lines");
    part = part.nextElementSibling
  ) {
    groups.push(/** @type {HTMLElement} */ (part));
  }
  return groups;
}

/**
 * The first and the last line that a group has on one side, or none if it has no line there.
 * @param {HTMLElement} group
 * @param {Side} side
 * @returns {number[]}
 */
export function spanOf(group, side) {
  const span = side === "LEFT" ? group.dataset.oldLines : group.dataset.newLines;
  return span ? span.split(" ").map(Number) : [];
}

/**
 * The group that holds a line, or will when it has been filled.
 * @param {string} path
 * @param {LinePosition} position
 * @returns {HTMLElement | undefined}
 */
export function groupAt(path, { side, number }) {
  const groups = filesAt(path).flatMap(groupsOf);
  return groups.find((group) => {
    const [first, last] = spanOf(group, side);
    return first <= number && number <= last;
  });
}

/**
 * @param {string} path
 * @param {LinePosition} position
 * @returns {HTMLElement | null}
 */
export function lineAt(path, position) {
  const group = groupAt(path, position);
  const attribute = position.side === "LEFT" ? "data-old" : "data-new";
  return group ? find(`.line[${attribute}="${position.number}"]`, group) : null;
}

/**
 * Where a line is. An unchanged line is counted in the new file, also in the left column.
 * @param {HTMLElement} line
 * @returns {LinePosition}
 */
export function positionOf(line) {
  if (line.matches(".del")) return { side: "LEFT", number: Number(line.dataset.old) };
  const inTheNewFile = isInTheLeftColumn(line) ? lineBeside(line) : line;
  return { side: "RIGHT", number: Number(inTheNewFile?.dataset.new) };
}

/**
 * @param {HTMLElement} line
 * @returns {boolean}
 */
export function isInTheLeftColumn(line) {
  return isSplit && !line.dataset.new;
}

/**
 * @param {HTMLElement} line
 * @param {HTMLElement} other
 * @returns {boolean}
 */
export function isInSameColumn(line, other) {
  return isInTheLeftColumn(line) === isInTheLeftColumn(other);
}

/**
 * @param {HTMLElement} line
 * @returns {HTMLElement | null} The other line of its row in a split diff.
 */
export function lineBeside(line) {
  const beside = isInTheLeftColumn(line) ? line.nextElementSibling : line.previousElementSibling;
  return isSplit && beside?.matches(".line") ? /** @type {HTMLElement} */ (beside) : null;
}

/**
 * Two lines of one file and those between them. If the two are in one column, so are all.
 * @param {HTMLElement} one
 * @param {HTMLElement} other
 * @returns {HTMLElement[]} In the order of the page.
 */
export function linesBetween(one, other) {
  const [first, last] = comesAfter(one, other) ? [other, one] : [one, other];
  const groups = groupsOf(fileAround(first));
  const start = groups.findIndex((group) => group.contains(first));
  const end = groups.findIndex((group) => group.contains(last));
  const ofThoseGroups = groups.slice(start, end + 1).flatMap((group) => all(".line", group));
  const lines = ofThoseGroups.slice(ofThoseGroups.indexOf(first), ofThoseGroups.indexOf(last) + 1);
  return isInSameColumn(first, last) ? lines.filter((line) => isInSameColumn(line, first)) : lines;
}

/**
 * The box for the notes under a line. It is made if the line has none.
 * @param {HTMLElement} line
 * @returns {HTMLElement}
 */
export function notesUnder(line) {
  const endOfRow = isInTheLeftColumn(line) ? (line.nextElementSibling ?? line) : line;
  if (!endOfRow.nextElementSibling?.matches(".line-notes")) {
    endOfRow.insertAdjacentHTML("afterend", '<div class="line-notes"></div>');
  }
  return /** @type {HTMLElement} */ (endOfRow.nextElementSibling);
}

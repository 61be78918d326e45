// Finding the files and lines of the diff on this page.

import { all, around, find, get } from "../dom.js";

/** @import { Side } from "../../types/protocol" */

/**
 * @type {{
 *   id: string,
 *   order: string,
 *   whole: { diff_id: string, head_sha: string },
 *   endsAt: string,
 *   isSince: boolean,
 *   nextPiece: number | null,
 *   loadsAll: boolean,
 * }} The diff that the page shows. It never changes: a push only brings a message.
 */
export const diff = JSON.parse(document.body.dataset.diff ?? "");

/** The params that tell the daemon which diff a line is counted in. */
export const inThisDiff = { DiffID: diff.id, Since: diff.isSince };

/** @type {Map<string, HTMLElement[]>} A file that changed its type is there twice. */
const filesByPath = new Map();

/** @param {HTMLElement} file */
export function registerFile(file) {
  filesByPath.set(pathOf(file), [...filesAt(pathOf(file)), file]);
}

/**
 * @param {string} path
 * @returns {HTMLElement[]}
 */
export function filesAt(path) {
  return filesByPath.get(path) ?? [];
}

/**
 * @param {HTMLElement} element A note, a file, or anything in a file.
 * @returns {string}
 */
export function pathOf(element) {
  return decodeURIComponent(around(element, "[data-path]")?.dataset.path ?? "");
}

/**
 * The first and the last line that a group has on one side, or null if it has none there.
 * @param {HTMLElement} group
 * @param {Side} side
 * @returns {number[] | null}
 */
export function spanOf(group, side) {
  return group.dataset[side === "LEFT" ? "oldLines" : "newLines"]?.split(" ").map(Number) ?? null;
}

/**
 * The group that holds a line. It may not have been filled yet.
 * @param {string} path
 * @param {Side} side
 * @param {number} number
 * @returns {HTMLElement | undefined}
 */
export function groupAt(path, side, number) {
  return filesAt(path)
    .flatMap((file) => /** @type {HTMLElement[]} */ ([...get(".file-body", file).children]))
    .find((group) => {
      const span = spanOf(group, side);
      return span && span[0] <= number && number <= span[1];
    });
}

/**
 * @param {string} path
 * @param {Side} side
 * @param {number} number
 * @returns {HTMLElement | null}
 */
export function lineAt(path, side, number) {
  const group = groupAt(path, side, number);
  return group ? find(`.line[data-${side === "LEFT" ? "old" : "new"}="${number}"]`, group) : null;
}

/**
 * Where a line is. An unchanged line is counted in the new file, also if it was picked in the left column.
 * @param {HTMLElement} line
 * @returns {{ side: Side, number: number }}
 */
export function positionOf(line) {
  const counted = line.matches(".code:not([data-new])") ? /** @type {HTMLElement} */ (line.nextElementSibling) : line;
  const { new: inNew, old: inOld } = counted.dataset;
  return inNew ? { side: "RIGHT", number: Number(inNew) } : { side: "LEFT", number: Number(inOld) };
}

/**
 * The box for the notes under a line. It is made if the line has none.
 * @param {HTMLElement} line
 * @returns {HTMLElement}
 */
export function notesUnder(line) {
  const rowsEnd = isInTheLeftColumn(line) ? (line.nextElementSibling ?? line) : line;
  if (!rowsEnd.nextElementSibling?.matches(".line-notes")) {
    rowsEnd.insertAdjacentHTML("afterend", '<div class="line-notes"></div>');
  }
  return /** @type {HTMLElement} */ (rowsEnd.nextElementSibling);
}

/**
 * @param {HTMLElement} line
 * @returns {boolean}
 */
export function isInTheLeftColumn(line) {
  return isSplit && !line.dataset.new;
}

/**
 * The heading of the hunk that an element is in, followed by the hunk's groups.
 * @param {HTMLElement} element A heading, a group, or anything in one.
 * @returns {HTMLElement[]}
 */
export function hunkAround(element) {
  /** @type {Element | null} */
  let heading = around(element, ".lines, .hunk-head");
  while (heading && !heading.matches(".hunk-head")) heading = heading.previousElementSibling;
  const parts = [];
  for (let part = heading; part && (part === heading || part.matches(".lines")); part = part.nextElementSibling) {
    parts.push(/** @type {HTMLElement} */ (part));
  }
  return parts;
}

export const isSplit = get("main").classList.contains("split");

all(".file").forEach(registerFile);

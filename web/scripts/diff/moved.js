// Drawing code that was only moved as such, with a way to its other end.

import { call } from "../daemon.js";
import { all, around, create } from "../dom.js";
import { defineKey } from "../keys.js";
import { diff, inThisDiff, pathOf } from "./lines.js";
import { FILLED } from "./loading.js";
import { goToLine } from "./places.js";

/** @import { Side } from "../../types/protocol" */
/** @typedef {{ path: string, side: Side, first: number, count: number, other: { path: string, side: Side, first: number } }} EndOfMove */

/** @type {Map<string, EndOfMove[]>} */
let endsByPath = new Map();

export async function showMovedCode() {
  const { moves } = await call("GetMovedCode", inThisDiff);
  const ends = moves.flatMap(({ from_path, from_line, to_path, to_line, count }) => {
    const from = { path: from_path, side: /** @type {Side} */ ("LEFT"), first: from_line };
    const to = { path: to_path, side: /** @type {Side} */ ("RIGHT"), first: to_line };
    return [{ ...from, count, other: to }, { ...to, count, other: from }];
  });
  endsByPath = Map.groupBy(ends, (end) => end.path);
  all(".lines").forEach(markMovedLines);
}

/**
 * @param {HTMLElement} line A removed or an added one.
 * @returns {{ other: EndOfMove["other"], offset: number } | undefined} The other end, and how far into the move the line is.
 */
function moveOf(line) {
  const side = line.matches(".del") ? "LEFT" : "RIGHT";
  const number = Number(line.dataset[side === "LEFT" ? "old" : "new"]);
  const end = endsByPath.get(pathOf(line))?.find((end) => end.side === side && end.first <= number && number < end.first + end.count);
  return end && { other: end.other, offset: number - end.first };
}

/** @param {HTMLElement} group */
function markMovedLines(group) {
  if (!endsByPath.has(pathOf(group))) return;
  for (const line of all(".line.ins, .line.del", group)) {
    const move = moveOf(line);
    line.classList.toggle("moved", Boolean(move));
    if (move?.offset !== 0) continue;
    const { path, side, first } = move.other;
    const href = `#${new URLSearchParams({ file: path, line: String(first), side })}`;
    // Among the changes since a review, the old lines' numbers belong to no real file.
    const name = diff.isSince && side === "LEFT" ? path : `${path}:${first}`;
    line.firstElementChild?.append(create("a", { className: "line-remark", href }, `moved ${side === "LEFT" ? "from" : "to"} ${name}`));
  }
}

document.addEventListener(FILLED, (event) => /** @type {CustomEvent<HTMLElement[]>} */ (event).detail.forEach(markMovedLines));

defineKey("%", () => {
  const line = around(document.activeElement, ".line.moved");
  const move = line && moveOf(line);
  if (move) goToLine(move.other.path, move.other.side, move.other.first + move.offset);
  return Boolean(move);
});

// Drawing code that was only moved as such, with a way to its other end.

import { call } from "../daemon.js";
import { all, create } from "../dom.js";
import { defineKey } from "../keys.js";
import { update } from "../live.js";
import { diff, filesAt, groupsOf, inThisDiff, pathOf, positionOf } from "./lines.js";
import { onFilledGroup } from "./loading.js";
import { goToLine } from "./places.js";
import { focusedLine } from "./selection.js";

/** @import { Side } from "#protocol" */

/** @typedef {{ path: string, side: Side, first: number }} EndOfMove */
/** @typedef {{ here: EndOfMove, there: EndOfMove, count: number }} CodeMove */

/** @type {Map<string, CodeMove[]>} Each move is there twice, as it is seen from each end. */
let movesByPath = new Map();

export async function showMovedCode() {
  const { moves } = await call("GetMovedCode", inThisDiff);
  const fromBothEnds = moves.flatMap(({ from_path, from_line, to_path, to_line, count }) => {
    /** @type {EndOfMove} */
    const from = { path: from_path, side: "LEFT", first: from_line };
    /** @type {EndOfMove} */
    const to = { path: to_path, side: "RIGHT", first: to_line };
    return [
      { here: from, there: to, count },
      { here: to, there: from, count },
    ];
  });
  movesByPath = Map.groupBy(fromBothEnds, (move) => move.here.path);
  const groups = [...movesByPath.keys()].flatMap(filesAt).flatMap(groupsOf);
  update(() => groups.forEach(markMovedLines));
}

/**
 * @param {HTMLElement} line A removed or an added one.
 * @returns {{ there: EndOfMove, offset: number } | undefined} The other end, and how far into the move the line is.
 */
function moveOf(line) {
  const { side, number } = positionOf(line);
  for (const { here, there, count } of movesByPath.get(pathOf(line)) ?? []) {
    const offset = number - here.first;
    if (here.side === side && offset >= 0 && offset < count) return { there, offset };
  }
  return undefined;
}

/** @param {HTMLElement} group */
function markMovedLines(group) {
  if (!movesByPath.has(pathOf(group))) return;
  for (const line of all(".line.ins, .line.del", group)) {
    const move = moveOf(line);
    if (move) line.classList.add("moved");
    if (move?.offset === 0) line.firstElementChild?.append(linkTo(move.there));
  }
}

/**
 * @param {EndOfMove} end
 * @returns {HTMLElement}
 */
function linkTo({ path, side, first }) {
  const href = `#${new URLSearchParams({ file: path, line: String(first), side })}`;
  // Among the changes since a review, the old lines' numbers belong to no real file.
  const name = diff.isSince && side === "LEFT" ? path : `${path}:${first}`;
  const label = side === "LEFT" ? `moved from ${name}` : `moved to ${name}`;
  return create("a", { className: "line-remark", href }, label);
}

onFilledGroup(markMovedLines);

defineKey("%", () => {
  const line = focusedLine();
  const move = line?.matches(".moved") ? moveOf(line) : undefined;
  if (!move) return false;
  const { path, side, first } = move.there;
  goToLine(path, { side, number: first + move.offset });
  return true;
});

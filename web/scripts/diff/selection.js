// Choosing lines with the mouse or the keys, and what can be done with them.

import { defineCommand } from "../actions.js";
import { ask } from "../chat.js";
import { call } from "../daemon.js";
import { all, around, find, get, goTo, listen } from "../dom.js";
import { nameOfPlace } from "../jobs.js";
import { defineKey } from "../keys.js";
import { redraw } from "../live.js";
import { complain, hide, show } from "../messages.js";
import { findPlacesInTheDiffBy, write } from "../writing.js";
import { diff, filesAt, hunkAround, inThisDiff, isInTheLeftColumn, isSplit, lineAt, notesUnder, pathOf, positionOf } from "./lines.js";
import { loadGroup, loadLine } from "./loading.js";

/** @type {HTMLElement | null} The line at which the selection began. */
let anchor = null;
/** @type {HTMLElement[]} */
let selected = [];
let isDragging = false;
/** @type {string | null} The draft that goes to the next lines that are chosen. */
let draftToMove = null;

/**
 * Selects from the anchor to `end`. A range stays in one hunk, and in a split diff in one column.
 * @param {HTMLElement | null} end Null selects nothing.
 */
function selectUpTo(end) {
  const column = anchor && end ? linesOfHunk(anchor) : [];
  const ends = [anchor, end && inColumnOf(anchor ?? end, end)].map((line) => (line ? column.indexOf(line) : -1));
  if (end && ends.includes(-1)) return;
  for (const line of selected) line.classList.remove("selected");
  selected = column.slice(Math.min(...ends), Math.max(...ends) + 1);
  for (const line of selected) line.classList.add("selected");
}

/**
 * @param {HTMLElement} line
 * @returns {HTMLElement[]} The lines of its hunk, in its column.
 */
function linesOfHunk(line) {
  return hunkAround(line).flatMap((group) => all(".line", group)).filter((other) => isInSameColumn(line, other));
}

/**
 * @param {HTMLElement} line
 * @param {HTMLElement} other
 * @returns {boolean}
 */
function isInSameColumn(line, other) {
  return isInTheLeftColumn(line) === isInTheLeftColumn(other);
}

/**
 * @param {HTMLElement} line
 * @param {HTMLElement} other
 * @returns {HTMLElement | null} The line of the row of `other` that is in the column of `line`.
 */
function inColumnOf(line, other) {
  return isInSameColumn(line, other) ? other : lineBeside(other);
}

/**
 * @param {HTMLElement} line
 * @returns {HTMLElement | null}
 */
function lineBeside(line) {
  const beside = isInTheLeftColumn(line) ? line.nextElementSibling : line.previousElementSibling;
  return isSplit && beside?.matches(".line") ? /** @type {HTMLElement} */ (beside) : null;
}

/**
 * The params that name some lines.
 * @param {HTMLElement[]} lines
 */
function placeOf(lines) {
  // In the left column, a range that has a removed line is counted in the old file from end to end.
  const isOfOldFile = isInTheLeftColumn(lines[0]) && lines.some((line) => line.matches(".del"));
  const [start, end] = [lines[0], lines[lines.length - 1]].map((line) =>
    isOfOldFile ? { side: /** @type {const} */ ("LEFT"), number: Number(line.dataset.old) } : positionOf(line),
  );
  const range = lines.length > 1 ? { StartLine: start.number, StartSide: start.side } : {};
  return { Filename: pathOf(lines[0]), Line: end.number, Side: end.side, ...range, ...inThisDiff };
}

/** @returns {HTMLElement[]} The selection, or else the focused line. It is then no longer selected. */
function takeChosenLines() {
  const focused = focusedLine();
  const lines = selected.length > 0 || !focused ? selected : [focused];
  selectUpTo(null);
  return lines;
}

/** @returns {HTMLElement | null} */
function focusedLine() {
  return document.activeElement?.matches(".line") ? /** @type {HTMLElement} */ (document.activeElement) : null;
}

/**
 * @param {HTMLElement[]} lines
 * @param {{ isSuggestion?: boolean }} [options]
 */
async function commentOn(lines, { isSuggestion = false } = {}) {
  const params = placeOf(lines);
  if (draftToMove) return moveDraftTo(params);
  const composer = write({ kind: "comment", params }, lines[lines.length - 1]);
  try {
    await call("CheckComment", params);
    if (params.Side === "LEFT" && !isSuggestion) return;
    const forSuggestion = call("CheckComment", { ...params, Suggestion: true });
    const checked = await (isSuggestion ? forSuggestion : forSuggestion.catch(() => null));
    composer.job.code = checked?.code.replace(/\n?$/, "\n");
    composer.describeJob();
    if (isSuggestion) await composer.suggest();
  } catch (error) {
    composer.showProblem(error);
  }
}

/** @param {object} place */
async function moveDraftTo(place) {
  const ID = draftToMove ?? "";
  stopMoving();
  await call("EditComment", { ID, ...place }).catch(complain);
  await redraw();
}

function stopMoving() {
  draftToMove = null;
  hide("moving");
  document.body.classList.remove("moves-a-draft");
}

/**
 * The next line up or down, past notes and headings. In a split diff it stays in its column if it can.
 * @param {HTMLElement} from A line, or a heading or a note.
 * @param {1 | -1} direction
 * @returns {Promise<HTMLElement | undefined>}
 */
async function lineAfter(from, direction) {
  const side = direction > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const isAhead = (/** @type {HTMLElement} */ other) => from.compareDocumentPosition(other) & side || other.contains(from);
  const isLine = from.matches(".line");
  const groups = all(".file-body:not([hidden]) > .lines:not([hidden])").filter(isAhead);
  for (const group of direction > 0 ? groups : groups.reverse()) {
    await loadGroup(group);
    const ahead = all(".line", group).filter((line) => line !== from && isAhead(line) && !(isLine && line === lineBeside(from)));
    const next = direction > 0 ? ahead[0] : ahead.at(-1);
    const wantsLeft = isLine && isInTheLeftColumn(from) && (selected.length > 0 || from.matches(".del") === next?.matches(".del"));
    if (next) return isInTheLeftColumn(next) === wantsLeft ? next : (lineBeside(next) ?? next);
  }
  return undefined;
}

/**
 * @param {1 | -1} direction
 * @param {boolean} extendsSelection
 * @returns {boolean}
 */
function moveBy(direction, extendsSelection) {
  const from = focusedLine() ?? (document.activeElement?.matches("#files [data-stop]") ? around(document.activeElement, "*") : null);
  if (!from) return false;
  if (!extendsSelection) selectUpTo(null);
  else if (selected.length === 0) {
    anchor = focusedLine();
    selectUpTo(anchor);
  }
  lineAfter(from, direction).then((next) => {
    if (next) goTo(next, "nearest");
    if (next && extendsSelection) selectUpTo(next);
  });
  return true;
}

/**
 * @param {string} key
 * @param {(lines: HTMLElement[]) => unknown} act
 */
function defineKeyOnLines(key, act) {
  defineKey(key, () => {
    const lines = takeChosenLines();
    if (lines.length > 0) act(lines);
    return lines.length > 0;
  });
}

listen("pointerdown", ".line", (line, event) => {
  if (event.button !== 0 || event.pointerType === "touch") return;
  line.tabIndex = -1;
  if (event.target !== line) return selectUpTo(null);
  event.preventDefault();
  anchor = event.shiftKey ? (focusedLine() ?? line) : line;
  isDragging = true;
  selectUpTo(line);
});
listen("mousedown", ".line", (line, event) => event.target === line && event.preventDefault());
listen("pointerover", ".line", (line) => isDragging && selectUpTo(line));
document.addEventListener("pointerup", () => {
  const lines = isDragging ? takeChosenLines() : [];
  isDragging = false;
  return lines.length > 0 && commentOn(lines);
});
listen("click", ".line", (line, event) => event.target === line && event.pointerType === "touch" && commentOn([line]));

defineKey("ArrowDown", () => moveBy(1, false));
defineKey("ArrowUp", () => moveBy(-1, false));
defineKey("Shift+ArrowDown", () => moveBy(1, true));
defineKey("Shift+ArrowUp", () => moveBy(-1, true));
for (const key of ["ArrowLeft", "ArrowRight"]) {
  defineKey(key, () => {
    const line = focusedLine();
    const beside = line && isInTheLeftColumn(line) === (key === "ArrowRight") && lineBeside(line);
    if (beside) goTo(beside, "nearest");
    return Boolean(beside);
  });
}
defineKey("Escape", () => {
  selectUpTo(null);
  stopMoving();
  return true;
});
defineKeyOnLines("c", commentOn);
defineKeyOnLines("Enter", commentOn);
defineKeyOnLines("S", (lines) => commentOn(lines, { isSuggestion: true }));
defineKeyOnLines("i", (lines) => ask(placeOf(lines), nameOfPlace(placeOf(lines)), lines[0]));
defineKeyOnLines("m", (lines) => {
  draftToMove ??= find("#not-in-the-diff [data-orphaned] [data-draft]")?.dataset.draft ?? null;
  return draftToMove ? moveDraftTo(placeOf(lines)) : complain("No draft is orphaned. To move another, press m on it first.");
});

defineCommand("comment-on-file", (button) => {
  const params = { Filename: pathOf(button), ...inThisDiff };
  return draftToMove ? moveDraftTo(params) : write({ kind: "comment", params }, around(button, ".file-head"));
});
defineCommand("ask-about-file", (button) => ask({ Filename: pathOf(button), ...inThisDiff }, pathOf(button), around(button, ".file-head")));
defineCommand("move-draft", (button) => {
  draftToMove = button.dataset.draft ?? null;
  document.body.classList.add("moves-a-draft");
  show("moving", "Choose the draft's new lines, as you would for a new comment.", { action: ["Cancel", stopMoving] });
});

findPlacesInTheDiffBy(({ kind, params }) => {
  // A text that was begun in another diff is counted in that one, so no line here is known to be its own.
  if (kind !== "comment" || params.DiffID !== diff.id || Boolean(params.Since) !== diff.isSince) return null;
  const [file] = filesAt(params.Filename);
  if (!params.Line) return file ? get(".file-notes", file) : null;
  const line = lineAt(params.Filename, params.Side, params.Line);
  if (!line) loadLine(params.Filename, params.Side, params.Line);
  return line && notesUnder(line);
});

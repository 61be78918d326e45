// Showing which lines a note or a box is about, while it has the pointer or the focus.

import { Composer } from "../composer.js";
import { around } from "../dom.js";
import { lineAt, linesBetween, pathOf } from "./lines.js";

/** @import { Side } from "#protocol" */

const SUBJECTS = ".line-notes > *";

/** @type {HTMLElement | null} */
let hovered = null;
/** @type {HTMLElement[]} */
let marked = [];

function markLines() {
  const subject = hovered?.isConnected ? hovered : around(document.activeElement, SUBJECTS);
  for (const line of marked) line.classList.remove("commented");
  marked = subject ? linesOf(subject) : [];
  for (const line of marked) line.classList.add("commented");
}

/**
 * @param {HTMLElement} subject
 * @returns {HTMLElement[]}
 */
function linesOf(subject) {
  const { line, side, startLine, startSide } = subject.dataset;
  const ofANote = { Line: line, Side: side, StartLine: startLine, StartSide: startSide };
  /** @type {{ Line?: string, Side: Side, StartLine?: string, StartSide?: Side }} */
  const place = Composer.around(subject)?.job.params ?? ofANote;
  const path = pathOf(subject);
  const last = lineAt(path, { side: place.Side, number: Number(place.Line) });
  const first = lineAt(path, {
    side: place.StartSide ?? place.Side,
    number: Number(place.StartLine),
  });
  return last ? linesBetween(first ?? last, last) : [];
}

document.addEventListener("pointerover", (event) => {
  const subject = around(event.target, SUBJECTS);
  if (subject === hovered) return;
  hovered = subject;
  markLines();
});
document.addEventListener("focusin", markLines);

// What can be done with some lines or a file: comment, suggest, ask, or move a text there.

import { defineCommand } from "../actions.js";
import { ask } from "../chat.js";
import { Composer, openComposers } from "../composer.js";
import { call } from "../daemon.js";
import { all, around, find } from "../dom.js";
import { nameOfPlace } from "../jobs.js";
import { defineKey } from "../keys.js";
import { redraw } from "../live.js";
import { hide, show, tell } from "../messages.js";
import { findPlacesInTheDiffBy, placeComposer, write } from "../writing.js";
import {
  diff,
  filesAt,
  inThisDiff,
  isInTheLeftColumn,
  lineAt,
  notesUnder,
  pathOf,
  positionOf,
} from "./lines.js";
import { loadLine } from "./loading.js";
import { takeChosenLines, whenLinesArePicked } from "./selection.js";

/** @import { WritingJob } from "../jobs.js" */
/** @import { LinePosition } from "./lines.js" */

const QUOTED_LINES = 6;
const QUOTED_CHARACTERS = 200;

/** @type {((job: WritingJob) => Promise<void>) | null} Takes a draft or a box to the next place that is chosen. */
let pendingMove = null;

/** @type {Composer | null} The box that the last click opened. */
let lastOpened = null;

/**
 * @param {HTMLElement[]} lines
 * @returns {WritingJob}
 */
function jobOnLines(lines) {
  const start = positionInRange(lines[0], lines);
  const end = positionInRange(lines[lines.length - 1], lines);
  const range = lines.length > 1 ? { StartLine: start.number, StartSide: start.side } : {};
  const params = {
    Filename: pathOf(lines[0]),
    Line: end.number,
    Side: end.side,
    ...range,
    ...inThisDiff,
  };
  return { kind: "comment", params, quote: lines.slice(-QUOTED_LINES).map(codeOf).join("\n") };
}

/**
 * In the left column, a range that has a removed line is counted in the old file from end to end.
 * @param {HTMLElement} line
 * @param {HTMLElement[]} range
 * @returns {LinePosition}
 */
function positionInRange(line, range) {
  const isOfTheOldFile = isInTheLeftColumn(line) && range.some((other) => other.matches(".del"));
  return isOfTheOldFile ? { side: "LEFT", number: Number(line.dataset.old) } : positionOf(line);
}

/**
 * @param {HTMLElement} line
 * @returns {string}
 */
function codeOf(line) {
  const words = [...(line.firstElementChild?.childNodes ?? [])].filter(
    (node) => !around(node, ".line-remark"),
  );
  return words
    .map((node) => node.textContent)
    .join("")
    .slice(0, QUOTED_CHARACTERS);
}

/** @param {HTMLElement[]} lines */
async function commentOn(lines) {
  if (pendingMove) return finishMove(jobOnLines(lines));
  lastOpened = write(jobOnLines(lines), lines[lines.length - 1]);
  await checkLines(lastOpened);
}

/** @param {HTMLElement[]} lines */
async function suggestOn(lines) {
  const composer = write(jobOnLines(lines), lines[lines.length - 1]);
  try {
    await fetchCodeToReplace(composer.job);
    composer.describeJob();
    await composer.suggest();
  } catch (error) {
    composer.showProblem(error);
  }
}

/**
 * Says before the user has typed whether the lines take a comment, and offers a suggestion if they take one.
 * @param {Composer} composer
 */
async function checkLines(composer) {
  const { job } = composer;
  try {
    await call("CheckComment", job.params);
    // A refusal here only means that no suggestion is offered.
    await fetchCodeToReplace(job).catch(() => {});
    composer.describeJob();
  } catch (error) {
    if (composer.job === job) composer.showProblem(error);
  }
}

/** @param {WritingJob} job It gets the `code` of its lines. */
async function fetchCodeToReplace(job) {
  const { code } = await call("CheckComment", { ...job.params, Suggestion: true });
  job.code = code.endsWith("\n") ? code : `${code}\n`;
}

/** @param {(job: WritingJob) => Promise<void>} move */
function startMove(move) {
  pendingMove = move;
  document.body.classList.add("choosing-lines");
  const advice = "Choose the new lines, as you would for a new comment.";
  show("moving", advice, { action: ["Cancel", stopMove] });
}

/** @param {WritingJob} job If its place is refused, the user can choose another. */
async function finishMove(job) {
  await pendingMove?.(job);
  stopMove();
}

function stopMove() {
  pendingMove = null;
  hide("moving");
  document.body.classList.remove("choosing-lines");
}

/**
 * @param {HTMLElement} button A draft's button to move it.
 * @param {WritingJob} job
 */
async function moveDraft(button, job) {
  await call("EditComment", { ID: button.dataset.draft ?? "", ...job.params });
  await redraw();
}

/** @param {HTMLElement[]} lines */
async function moveOrphanTo(lines) {
  if (pendingMove) return finishMove(jobOnLines(lines));
  const orphans = all("#not-in-the-diff [data-orphaned] [data-draft]");
  if (orphans.length === 1) await moveDraft(orphans[0], jobOnLines(lines));
  else tell("Press m on the draft that you mean first, and then on its new lines.");
}

/** @param {HTMLElement[]} lines */
function askAbout(lines) {
  const { params } = jobOnLines(lines);
  return ask(params, nameOfPlace(params), lines[0]);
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

defineKeyOnLines("c", commentOn);
defineKeyOnLines("Enter", commentOn);
defineKeyOnLines("S", suggestOn);
defineKeyOnLines("i", askAbout);
defineKeyOnLines("m", moveOrphanTo);
defineKey("Escape", () => {
  stopMove();
  return false;
});

whenLinesArePicked((lines, { extendsTheLast }) => {
  // The click that began the range has opened a box of its own.
  const isSuperseded =
    extendsTheLast && lastOpened && openComposers.has(lastOpened) && !lastOpened.isEdited;
  if (isSuperseded) lastOpened?.close();
  return commentOn(lines);
});

defineCommand("comment-on-file", (button) => {
  /** @type {WritingJob} */
  const job = { kind: "comment", params: { Filename: pathOf(button), ...inThisDiff } };
  return pendingMove ? finishMove(job) : write(job, around(button, ".file-head"));
});

defineCommand("ask-about-file", (button) => {
  const path = pathOf(button);
  return ask({ Filename: path, ...inThisDiff }, path, around(button, ".file-head"));
});

defineCommand("move-draft", (button) => startMove((job) => moveDraft(button, job)));

defineCommand("move-composer", (button) => {
  const composer = Composer.around(button);
  startMove(async (job) => {
    if (!composer || !openComposers.has(composer)) return;
    const kept = composer.changeJob(job);
    composer.opener = null;
    placeComposer(composer);
    composer.focus();
    await Promise.all([kept, checkLines(composer)]);
  });
});

findPlacesInTheDiffBy(({ kind, params }) => {
  if (kind !== "comment") return null;
  const [file] = filesAt(params.Filename);
  const underTheHeading = file ? find(".file-notes", file) : null;
  // A text that was begun in another diff is counted in that one, so no line here is known to be its own.
  const isCountedHere = params.DiffID === diff.id && Boolean(params.Since) === diff.isSince;
  if (!params.Line || !isCountedHere) return underTheHeading;
  const position = { side: params.Side, number: params.Line };
  const line = lineAt(params.Filename, position);
  // The box is placed again when the line has come. If it does not, `loading.js` says why.
  if (!line) loadLine(params.Filename, position).catch(() => {});
  return line ? notesUnder(line) : underTheHeading;
});

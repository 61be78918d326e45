// Keeping the threads, drafts and annotations current, and each under its line.

import { on } from "../daemon.js";
import { all, around, find, get, listen } from "../dom.js";
import { morphLiveParts, redrawBy, update } from "../live.js";
import { morph, removeSparingComposers } from "../morph.js";
import { fetchHtml, oneAtATime } from "../page.js";
import { elementFor } from "../places.js";
import { tellOfANewerDiff } from "./changes.js";
import { diff, filesAt, groupAt, lineAt, notesUnder, pathOf } from "./lines.js";
import {
  isStillToCome,
  loadFile,
  loadGroup,
  onFilledGroup,
  onOutlineEnd,
  onWholeFile,
} from "./loading.js";

/** @import { Side } from "#protocol" */

/** The event on the document when the page has been told which hunks are marked. */
export const MARKS_FETCHED = "crs-marks-fetched";

/** The event on the document when notes may have changed. Its detail is the paths of their files. */
export const NOTES_CHANGED = "crs-notes-changed";

/** More ids than this would make too long an address, so all threads are fetched then. */
const MAX_THREADS_NAMED = 100;

/** Holds the notes whose files have yet to come. */
const waitingNotes = get("#waiting-notes");

/** @type {Map<string, HTMLElement>} Every note by its element's id. */
const notes = new Map();
/** @type {Map<string, Set<HTMLElement>>} */
const notesByPath = new Map();
/** @type {Set<string> | null} The threads that have changed since they were last fetched. Null stands for all. */
let changedThreads = null;

/**
 * @param {string} path
 * @returns {HTMLElement[]}
 */
export function notesOf(path) {
  return [...(notesByPath.get(path) ?? [])];
}

/** @param {string} path */
export function placeNotesOf(path) {
  notesOf(path).forEach(placeNote);
}

/**
 * A note or a comment, once its file has come.
 * @param {string} prefix
 * @param {string} id
 * @returns {Promise<HTMLElement | null>}
 */
export async function noteWithId(prefix, id) {
  const note = elementFor(prefix, id);
  if (note && waitingNotes.contains(note)) await loadFile(pathOf(note));
  return note;
}

/** @param {HTMLElement} note */
function remember(note) {
  const path = pathOf(note);
  notes.set(note.id, note);
  notesByPath.set(path, (notesByPath.get(path) ?? new Set()).add(note));
}

/** @param {HTMLElement} note */
function forget(note) {
  notes.delete(note.id);
  notesByPath.get(pathOf(note))?.delete(note);
}

/** @param {HTMLElement} note */
function placeNote(note) {
  const box = boxFor(note);
  if (!box) note.remove();
  else if (note.parentElement !== box) box.insertBefore(note, find(":scope > .composer", box));
}

/**
 * @param {HTMLElement} note
 * @returns {HTMLElement | null} Where it belongs, which for now is an empty group if its line has yet to come.
 */
function boxFor(note) {
  const replies = note.dataset.thread && document.getElementById(`replies-${note.dataset.thread}`);
  if (replies) return replies;
  const path = pathOf(note);
  const side = /** @type {Side} */ (note.dataset.side);
  // Among the changes since a review, the old lines' numbers belong to no real file.
  const position = {
    side,
    number: diff.isSince && side === "LEFT" ? 0 : Number(note.dataset.line),
  };
  const group = groupAt(path, position);
  if (group?.dataset.piece) return group;
  const line = lineAt(path, position) ?? (diff.isSince ? removedLineQuotedBy(note) : null);
  if (line) return notesUnder(line);
  if (isStillToCome(path) && (position.number || filesAt(path).length === 0)) return waitingNotes;
  const file = filesAt(path).at(-1);
  const underTheHeading = file && find(".file-notes", file);
  return underTheHeading ?? (note.matches(".annotation") ? null : get("#notes-without-a-file"));
}

/**
 * Finds the line of a note on the old side by its code, for a view in which its number means nothing.
 * @param {HTMLElement} note
 * @returns {HTMLElement | null} Null if several removed lines have that code, or it has no word.
 */
function removedLineQuotedBy(note) {
  if (note.dataset.side !== "LEFT" || !note.dataset.line) return null;
  const code = find(".when-off-its-line del:last-child", note)?.textContent ?? "";
  if (!/\w/.test(code)) return null;
  const removed = filesAt(pathOf(note)).flatMap((file) => all(".line.del", file));
  const alike = removed.filter((line) => line.textContent === code);
  return alike.length === 1 ? alike[0] : null;
}

/** Fetches the threads that have changed. The first time that is all, which can take a while. */
export const fetchThreads = oneAtATime(async () => {
  const asked = changedThreads && changedThreads.size <= MAX_THREADS_NAMED ? changedThreads : null;
  if (asked?.size === 0) return;
  changedThreads = new Set();
  try {
    const threads = asked && [...asked].join();
    const fresh = await fetchHtml("diff-notes", { since: diff.isSince, threads });
    update(() => showThreads(fresh, asked));
  } catch (error) {
    changedThreads = null;
    throw error;
  }
});

/** Fetches the header, the marks and every note but the threads, so that a draft never waits for those. */
async function fetchAllButThreads() {
  const fresh = await fetchHtml("diff-notes", { since: diff.isSince, threads: "none" });
  update(() => {
    const known = [...notes.values()].filter((note) => !note.dataset.threadId);
    // A thread that only the newest diff has no place for stays where it is in this one.
    for (const stray of straysOnThePage(fresh)) stray.remove();
    replaceNotes(known, all("#notes > .note", fresh));
    morphLiveParts(fresh);
    tellOfANewerDiff(get("#notes", fresh).dataset);
    document.dispatchEvent(new Event(MARKS_FETCHED));
  });
}

/**
 * @param {DocumentFragment} fresh
 * @param {Set<string> | null} asked The threads that were fetched, or null for all.
 */
function showThreads(fresh, asked) {
  const arrived = [...all("#notes > .thread", fresh), ...straysOnThePage(fresh)];
  if (!isOfThisDiff(fresh)) arrived.forEach(keepPosition);
  const known = [...notes.values()].filter(
    ({ dataset: { threadId } }) => threadId && (!asked || asked.has(threadId)),
  );
  replaceNotes(known, arrived);
}

/**
 * @param {DocumentFragment} fresh
 * @returns {boolean} False after a push.
 */
function isOfThisDiff(fresh) {
  return get("#notes", fresh).dataset.diff === diff.id;
}

/**
 * @param {DocumentFragment} fresh
 * @returns {HTMLElement[]} The threads whose files a push has taken out of the diff, but not off this page.
 */
function straysOnThePage(fresh) {
  if (isOfThisDiff(fresh)) return [];
  return all("#not-in-the-diff .thread", fresh).filter((thread) => notes.has(thread.id));
}

/**
 * @param {HTMLElement[]} known The page's notes that would have come again if they still existed.
 * @param {HTMLElement[]} arrived
 */
function replaceNotes(known, arrived) {
  const paths = new Set([...known, ...arrived].map(pathOf));
  const arrivedIds = new Set(arrived.map((note) => note.id));
  for (const gone of known.filter((note) => !arrivedIds.has(note.id))) {
    forget(gone);
    removeSparingComposers(gone);
  }
  for (const note of arrived) {
    const old = notes.get(note.id);
    if (old) {
      forget(old);
      morph(old, note);
    }
    remember(old ?? note);
    placeNote(old ?? note);
  }
  // A draft reply may have come before its thread.
  for (const note of notes.values()) {
    if (note.dataset.thread) placeNote(note);
  }
  document.dispatchEvent(new CustomEvent(NOTES_CHANGED, { detail: paths }));
}

/**
 * After a push, a thread's lines are counted in the new diff, and say nothing of this one.
 * @param {HTMLElement} thread
 */
function keepPosition(thread) {
  const old = notes.get(thread.id);
  for (const field of ["line", "startLine"]) thread.dataset[field] = old?.dataset[field] ?? "";
  if (!old) return;
  thread.dataset.path = old.dataset.path;
  thread.dataset.side = old.dataset.side;
  get(".note-place", thread).textContent = get(".note-place", old).textContent;
}

all("#files .note").forEach(remember);
redrawBy(async () => {
  const haveThreadsChanged = changedThreads?.size !== 0;
  await Promise.all([fetchAllButThreads(), haveThreadsChanged && fetchThreads()]);
});

on("PRUpdated", ({ changed, threads }) => {
  if (threads) threads.forEach((id) => changedThreads?.add(id));
  else if (changed.includes("discussion")) changedThreads = null;
});
on("EventsMissed", () => {
  changedThreads = null;
});

onWholeFile((file) => placeNotesOf(pathOf(file)));
onFilledGroup((group) => {
  if (diff.isSince) placeNotesOf(pathOf(group));
  else all(":scope > .note", group).forEach(placeNote);
});

// What is still waiting when the last file has come has no file in this diff.
onOutlineEnd(() => all(":scope > .note", waitingNotes).forEach(placeNote));

// A key can lead to a note whose lines have yet to come.
listen("focusin", ".lines[data-piece] > .note", (note) => loadGroup(around(note, ".lines")));

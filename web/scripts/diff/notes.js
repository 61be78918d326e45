// Keeping the threads, drafts and annotations current, and each under its line.

import { on } from "../daemon.js";
import { all, find, get } from "../dom.js";
import { morphLiveParts, redrawBy, update } from "../live.js";
import { show } from "../messages.js";
import { morph } from "../morph.js";
import { fetchHtml } from "../page.js";
import { diff, filesAt, groupAt, lineAt, notesUnder, pathOf } from "./lines.js";
import { FILLED, loadOutline } from "./loading.js";
import { showNewestDiff } from "./places.js";

/** @import { Side } from "../../types/protocol" */

/** The event on the document when the notes or the marks may have changed. */
export const NOTES_CHANGED = "crs-notes-changed";

/** More ids than this would make too long an address, so all threads are fetched then. */
const MAX_THREADS_NAMED = 100;

/** @type {Map<string, HTMLElement>} Every note by its element's id, also those whose lines have yet to come. */
export const notes = new Map(all("#files .note").map((note) => [note.id, note]));

/** @type {Set<string> | null} The threads that have changed since they were last fetched. Null stands for all. */
let changedThreads = null;

/**
 * Where a note stands. Among the changes since a review the old lines' numbers belong to no real file.
 * @param {HTMLElement} note
 * @returns {{ path: string, side: Side, number: number }} The number is 0 if it stands by no line.
 */
export function positionOfNote(note) {
  const side = /** @type {Side} */ (note.dataset.side);
  return { path: pathOf(note), side, number: diff.isSince && side === "LEFT" ? 0 : Number(note.dataset.line) };
}

/**
 * @param {HTMLElement} note
 * @returns {HTMLElement | null} The box that it belongs in, which for now is an empty group if its line has yet to come.
 */
function boxFor(note) {
  const thread = note.dataset.thread && (notes.get(`thread-${note.dataset.thread}`) ?? document.getElementById(`thread-${note.dataset.thread}`));
  if (thread) return find(".replies", thread);
  const { path, side, number } = positionOfNote(note);
  const group = groupAt(path, side, number);
  if (group?.dataset.piece) return group;
  const line = lineAt(path, side, number);
  if (line) return notesUnder(line);
  const file = filesAt(path).at(-1);
  const box = file && find(".file-notes", file);
  return box ?? (note.matches(".annotation") ? null : get("#notes-without-a-file"));
}

/** @param {HTMLElement} note */
export function placeNote(note) {
  const box = boxFor(note);
  if (!box) note.remove();
  else if (note.parentElement !== box) box.insertBefore(note, find(":scope > .composer", box));
}

async function fetchNotes() {
  const asked = changedThreads && changedThreads.size <= MAX_THREADS_NAMED ? [...changedThreads] : null;
  changedThreads = new Set();
  try {
    const [fresh] = await Promise.all([
      fetchHtml("diff-notes", { since: diff.isSince, threads: asked && (asked.join() || "none") }),
      loadOutline(),
    ]);
    update(() => showNotes(fresh, asked));
  } catch (error) {
    changedThreads = null;
    throw error;
  }
}

/**
 * @param {DocumentFragment} fresh
 * @param {string[] | null} asked The threads that were fetched, or null for all.
 */
function showNotes(fresh, asked) {
  const { dataset, children } = get("#notes", fresh);
  const isSameDiff = dataset.diff === diff.id;
  const arrived = /** @type {HTMLElement[]} */ ([...children]);
  const arrivedIds = new Set(arrived.map((note) => note.id));
  for (const [id, note] of notes) {
    const wasAskedFor = !note.matches(".thread") || (isSameDiff && (asked?.includes(note.dataset.id ?? "") ?? true));
    if (wasAskedFor && !arrivedIds.has(id)) {
      note.remove();
      notes.delete(id);
    }
  }
  // The threads that an older diff shows with their files must not also be listed above it.
  all("#not-in-the-diff .thread", fresh).forEach((thread) => notes.has(thread.id) && thread.remove());
  morphLiveParts(fresh);
  for (const note of arrived) {
    const old = notes.get(note.id);
    // After a push, a thread's line is counted in the new diff. It stays where it is in this one.
    if (!isSameDiff && note.matches(".thread")) {
      note.dataset.line = old?.dataset.line ?? "";
      note.dataset.side = old?.dataset.side ?? "RIGHT";
      note.dataset.path = old?.dataset.path ?? note.dataset.path;
    }
    if (old) morph(old, note);
    else notes.set(note.id, note);
    placeNote(old ?? note);
  }
  if (dataset.wholeDiff !== diff.whole.diff_id) {
    show("push", "The code has changed. You are still reading it as it was.", { action: ["Show the new diff", showNewestDiff], key: "g" });
  } else if (dataset.order !== diff.order && !new URLSearchParams(location.search).has("cohorts")) {
    show("push", "The files have a new reading order.", { action: ["Show it", showNewestDiff], key: "g" });
  }
  document.dispatchEvent(new Event(NOTES_CHANGED));
}

redrawBy(fetchNotes);

on("PRUpdated", ({ changed, threads }) => {
  if (threads) threads.forEach((id) => changedThreads?.add(id));
  else if (changed.includes("discussion")) changedThreads = null;
});
on("EventsMissed", () => (changedThreads = null));

document.addEventListener(FILLED, (event) => {
  for (const group of /** @type {CustomEvent<HTMLElement[]>} */ (event).detail) all(":scope > .note", group).forEach(placeNote);
});

// Going to the file, line or note that the address names, and keeping one's place from page to page.

import { all, around, get, goTo, indexOfFirst, listen, READING_HEIGHTS } from "../dom.js";
import { tell } from "../messages.js";
import { namedPlace } from "../places.js";
import { goToItem } from "../steps.js";
import { diff, fileOnScreen, filesAt, groupsOf, lineAt, pathOf, positionOf } from "./lines.js";
import { loadFile, loadGroup, loadLine } from "./loading.js";
import { noteWithId } from "./notes.js";

/** @import { LinePosition } from "./lines.js" */

/**
 * @typedef {object} ReadingPlace
 * @property {string} diffId
 * @property {string} path
 * @property {LinePosition} [position] Of a line of that file that is on the screen.
 * @property {number} top How far that line, or else the file, is from the top of the screen.
 */

/** The ways to name a note in an address, with what comes before the name in the note's id. */
const NOTE_PREFIXES = { thread: "thread-", comment: "comment-", note: "" };

/**
 * Goes back to where the user was before a reload or Back, or else to what the address names. The
 * browser cannot do the former, since the page is still short when it tries.
 * @param {Promise<unknown>} notesFetched
 */
export async function goToFirstPlace(notesFetched) {
  const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  const left = navigation?.type === "navigate" ? null : sessionStorage.getItem(readingPlaceKey());
  if (left) {
    await returnTo(JSON.parse(left));
  } else {
    await goToNamedLine();
    await notesFetched;
    await goToNamedNote();
  }
}

/**
 * @param {string} path
 * @param {LinePosition} position
 */
export async function goToLine(path, position) {
  await loadLine(path, position);
  const line = lineAt(path, position);
  if (line) goTo(line);
  else if (await goToFile(path))
    tell(`This diff does not show line ${position.number}, so this is its file.`);
}

/**
 * @param {string} path
 * @returns {Promise<boolean>} Whether the diff has it.
 */
async function goToFile(path) {
  if (filesAt(path).length === 0) await loadFile(path);
  const [file] = filesAt(path);
  if (file) goToItem(get(".file-head", file));
  else tell(`This diff does not have ${path}.`);
  return Boolean(file);
}

async function goToNamedLine() {
  const place = namedPlace();
  const path = place.get("file");
  if (!path) return;
  const number = Number(place.get("line"));
  // A line's number means something only in the diff, or at the head, that it was counted in.
  const endsAtThatHead = (place.get("head") ?? diff.endsAt) === diff.endsAt;
  const isThatDiff = (place.get("diff") ?? diff.id) === diff.id;
  if (number && isThatDiff && endsAtThatHead) {
    await goToLine(path, { side: place.get("side") === "LEFT" ? "LEFT" : "RIGHT", number });
  } else if ((await goToFile(path)) && number) {
    tell("That line was counted in another version of the code, so this is its file.");
  }
}

async function goToNamedNote() {
  for (const [name, prefix] of Object.entries(NOTE_PREFIXES)) {
    const id = namedPlace().get(name);
    if (!id) continue;
    const note = await noteWithId(prefix, id);
    if (!note) return tell(`This diff does not have that ${name === "note" ? "draft" : name}.`);
    await loadGroup(around(note, ".lines"));
    if (note instanceof HTMLDetailsElement) note.open = true;
    goToItem(note);
  }
}

/** @returns {ReadingPlace | null} Null at the top of the page. */
function readingPlace() {
  const file = scrollY > 0 ? fileOnScreen() : undefined;
  if (!file) return null;
  const line = lineBeingRead(file);
  const { top } = (line ?? file).getBoundingClientRect();
  return { diffId: diff.id, path: pathOf(file), position: line && positionOf(line), top };
}

/**
 * @param {HTMLElement} file
 * @returns {HTMLElement | undefined} Its line at the height where one reads, or the nearest to that.
 */
function lineBeingRead(file) {
  const isNotReadYet = (/** @type {HTMLElement} */ part) =>
    part.getBoundingClientRect().bottom > innerHeight * READING_HEIGHTS[0];
  const groups = groupsOf(file).filter((group) => !around(group, "[hidden]"));
  const group = groups[indexOfFirst(groups, isNotReadYet)] ?? groups.at(-1);
  const lines = group ? all(".line", group).filter((line) => line.offsetHeight > 0) : [];
  return lines[indexOfFirst(lines, isNotReadYet)] ?? lines.at(-1);
}

/** @param {ReadingPlace} place */
async function returnTo({ diffId, path, position, top }) {
  if (diffId !== diff.id) {
    await goToFile(path);
    return;
  }
  await (position ? loadLine(path, position) : loadFile(path));
  const line = position && lineAt(path, position);
  const [file] = filesAt(path);
  if (line && !around(line, "[hidden]")) {
    line.scrollIntoView();
    scrollBy(0, line.getBoundingClientRect().top - top);
  } else {
    file?.scrollIntoView();
  }
}

/** @returns {string} */
function readingPlaceKey() {
  return `reading place ${location.search}${location.hash}`;
}

addEventListener("pagehide", () => {
  const place = readingPlace();
  if (place) sessionStorage.setItem(readingPlaceKey(), JSON.stringify(place));
  else sessionStorage.removeItem(readingPlaceKey());
});

listen("click", "a[data-keeps-place]", (link) => {
  const place = readingPlace();
  const named = new URLSearchParams(place ? { file: place.path } : {});
  // Only the new file's numbers are the same in every view.
  if (place?.position?.side === "RIGHT") {
    named.set("line", String(place.position.number));
    named.set("head", diff.endsAt);
  }
  /** @type {HTMLAnchorElement} */ (link).hash = String(named);
});

// A second click on the same link changes no address, and must still lead there.
listen("click", 'a[href^="#file="]', async (link) => {
  if (/** @type {HTMLAnchorElement} */ (link).hash === location.hash) await goToNamedLine();
});

addEventListener("hashchange", () => Promise.all([goToNamedLine(), goToNamedNote()]));

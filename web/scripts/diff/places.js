// Going to the file, line or note that the address names, and keeping one's place from view to view.

import { all, around, get, goTo, listen } from "../dom.js";
import { goToItem } from "../keys.js";
import { tell } from "../messages.js";
import { elementFor, namedPlace } from "../places.js";
import { diff, filesAt, lineAt, pathOf, positionOf } from "./lines.js";
import { loadGroup, loadLine, loadOutline } from "./loading.js";

/** @import { Side } from "../../types/protocol" */

/**
 * @param {string} path
 * @param {Side} side
 * @param {number} number 0 goes to the file.
 */
export async function goToLine(path, side, number) {
  if (number) await loadLine(path, side, number);
  if (filesAt(path).length === 0) await loadOutline();
  const line = lineAt(path, side, number);
  const [file] = filesAt(path);
  if (line) goTo(line);
  else if (file) goToItem(get(".file-head", file));
  else tell(`This diff does not have ${path}.`);
  if (file && number && !line) tell(`This diff does not show line ${number}, so this is its file.`);
}

/** @param {HTMLElement} note */
async function goToNote(note) {
  await loadGroup(around(note, ".lines") ?? undefined);
  if (note instanceof HTMLDetailsElement) note.open = true;
  goTo(note);
}

/** Goes to the file or the line that the address names. */
export async function goToNamedLine() {
  const place = namedPlace();
  const path = place.get("file");
  if (!path) return;
  const side = place.get("side") === "LEFT" ? "LEFT" : "RIGHT";
  // A line's number means something only in the diff, or at the head, that it was counted in.
  const endsAtThatHead = (place.get("head") ?? diff.endsAt) === diff.endsAt;
  const isThatDiff = (place.get("diff") ?? diff.id) === diff.id;
  if (place.has("line") && !(isThatDiff && endsAtThatHead)) {
    await goToLine(path, side, 0);
    tell("That line was counted in another version of the code, so this is its file.");
  } else {
    await goToLine(path, side, Number(place.get("line")));
  }
}

/** Goes to the thread, comment or draft that the address names. The notes must have been fetched. */
export async function goToNamedNote() {
  const prefixes = { thread: "thread-", comment: "comment-", note: "" };
  for (const [name, prefix] of Object.entries(prefixes)) {
    const id = namedPlace().get(name);
    const note = id && elementFor(prefix, id);
    if (note) await goToNote(note);
    else if (id) tell(`This diff does not have that ${name === "note" ? "draft" : name}.`);
  }
}

/** Loads the page again, at the file that is being read. */
export function showNewestDiff() {
  const address = new URL(location.href);
  for (const name of ["commit", "from", "to"]) address.searchParams.delete(name);
  address.searchParams.set("news", "keep");
  address.hash = placeOnScreen(false);
  history.scrollRestoration = "manual";
  history.replaceState(null, "", address);
  location.reload();
}

/** @returns {HTMLElement | undefined} The first file that has not been scrolled past. */
export function fileOnScreen() {
  const files = all("#files > .file");
  let [low, high] = [0, files.length];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (files[middle].getBoundingClientRect().bottom > innerHeight * 0.15) high = middle;
    else low = middle + 1;
  }
  return files[low];
}

/**
 * @param {boolean} withLine
 * @returns {string} The end of an address that leads to what is being read.
 */
function placeOnScreen(withLine) {
  const file = fileOnScreen();
  if (!file || scrollY === 0) return "";
  const { left, width } = file.getBoundingClientRect();
  const line = withLine && around(document.elementFromPoint(left + width * 0.75, innerHeight / 2), ".line");
  if (!line || positionOf(line).side === "LEFT") return String(new URLSearchParams({ file: pathOf(file) }));
  return String(new URLSearchParams({ file: pathOf(line), line: String(positionOf(line).number), head: diff.endsAt }));
}

listen("click", "a[data-keeps-place]", (link) => {
  /** @type {HTMLAnchorElement} */ (link).hash = placeOnScreen(true);
});

// A second click on the same link changes no address, and must still lead there.
listen("click", 'a[href^="#file="]', (link) => /** @type {HTMLAnchorElement} */ (link).hash === location.hash && goToNamedLine());

addEventListener("hashchange", () => Promise.all([goToNamedLine(), goToNamedNote()]));

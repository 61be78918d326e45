// The tree of files: their marks and counts, the one that is being read, and going to one by name.

import { all, find, get } from "../dom.js";
import { fileOnScreen, pathOf } from "./lines.js";
import { onWholeFile } from "./loading.js";
import { NOTES_CHANGED, notesOf } from "./notes.js";

const tree = get("#tree");
const filter = /** @type {HTMLInputElement} */ (get("#tree-filter"));

/** @type {Map<string, HTMLElement[]>} */
const entriesByPath = new Map();
/** @type {Element | null} */
let lastKnownEntry = null;
/** @type {HTMLElement | null} */
let currentLink = null;

/**
 * @param {string} path
 * @param {boolean} isMarked
 */
export function showMarkInTree(path, isMarked) {
  for (const entry of entriesOf(path)) entry.classList.toggle("marked", isMarked);
}

/**
 * @param {string} path
 * @returns {HTMLElement[]}
 */
function entriesOf(path) {
  learnNewEntries();
  return entriesByPath.get(path) ?? [];
}

function learnNewEntries() {
  let entry = lastKnownEntry ? lastKnownEntry.nextElementSibling : tree.firstElementChild;
  for (; entry instanceof HTMLElement; entry = entry.nextElementSibling) {
    const path = pathOf(entry);
    if (path) entriesByPath.set(path, [...(entriesByPath.get(path) ?? []), entry]);
    if (filter.value) entry.hidden = !fitsTheFilter(entry);
    lastKnownEntry = entry;
  }
}

/** @param {string} path */
function showCountsOf(path) {
  const notes = notesOf(path);
  const threads = notes.filter((note) => note.matches("[data-unresolved]")).length;
  const drafts = notes.filter((note) => note.matches(".draft")).length;
  const counts = [threads ? `●${threads}` : "", drafts ? `✎${drafts}` : ""].join(" ").trim();
  for (const entry of entriesOf(path)) {
    const label = get(".tree-notes", entry);
    if (label.textContent === counts) continue;
    label.textContent = counts;
    label.title = `Open threads: ${threads}. Drafts: ${drafts}.`;
  }
}

function showFileOnScreen() {
  const file = fileOnScreen();
  const [entry] = file ? entriesOf(pathOf(file)) : [];
  if (!entry || entry.contains(currentLink)) return;
  currentLink?.removeAttribute("aria-current");
  currentLink = get("a", entry);
  currentLink.ariaCurrent = "true";
  // `scrollIntoView` would also scroll the page.
  const top = entry.offsetTop - tree.offsetTop;
  const isInView =
    top >= tree.scrollTop && top + entry.offsetHeight <= tree.scrollTop + tree.clientHeight;
  if (!isInView) tree.scrollTop = top - tree.clientHeight / 2;
}

/**
 * @param {HTMLElement} entry
 * @returns {boolean}
 */
function fitsTheFilter(entry) {
  const path = pathOf(entry).toLowerCase();
  const words = filter.value.toLowerCase().split(" ");
  return words.every((word) => path.includes(word));
}

function applyFilter() {
  for (const entry of all("li", tree)) entry.hidden = !fitsTheFilter(entry);
}

filter.addEventListener("input", applyFilter);
filter.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" && event.key !== "Escape") return;
  event.preventDefault();
  filter.blur();
  if (event.key === "Enter") find("li:not([hidden]) a", tree)?.click();
  filter.value = "";
  applyFilter();
});

document.addEventListener(NOTES_CHANGED, (event) => {
  /** @type {CustomEvent<Set<string>>} */ (event).detail.forEach(showCountsOf);
  showFileOnScreen();
});
onWholeFile((file) => showCountsOf(pathOf(file)));
addEventListener("scroll", showFileOnScreen, { passive: true });

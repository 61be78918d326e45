// The tree of files: their marks and counts, the one that is being read, and going to one by name.

import { all, find, get } from "../dom.js";
import { pathOf } from "./lines.js";
import { notes, NOTES_CHANGED } from "./notes.js";
import { fileOnScreen } from "./places.js";

const tree = get("#tree");
const filter = /** @type {HTMLInputElement} */ (get("#tree-filter"));

/** @type {Map<string, HTMLElement[]>} */
let entriesByPath = new Map();
let entriesKnown = 0;
/** @type {Set<string>} The files whose entries show a count. */
let counted = new Set();

/**
 * @param {string} path
 * @returns {HTMLElement[]}
 */
function entriesOf(path) {
  if (entriesKnown !== tree.childElementCount) {
    entriesByPath = Map.groupBy(all("[data-path]", tree), pathOf);
    entriesKnown = tree.childElementCount;
  }
  return entriesByPath.get(path) ?? [];
}

/**
 * @param {string} path
 * @param {boolean} isViewed
 */
export function showMarkInTree(path, isViewed) {
  for (const mark of entriesOf(path).map((entry) => get(".tree-mark", entry))) {
    if (Boolean(mark.textContent) !== isViewed) Object.assign(mark, { textContent: isViewed ? "✓" : "", title: isViewed ? "Reviewed" : "" });
  }
}

function showCounts() {
  const byPath = Map.groupBy(notes.values(), pathOf);
  for (const path of new Set([...counted, ...byPath.keys()])) {
    const count = (/** @type {string} */ selector) => byPath.get(path)?.filter((note) => note.matches(selector)).length ?? 0;
    const threads = count("[data-unresolved]");
    const drafts = count(".draft");
    const textContent = [threads ? `●${threads}` : "", drafts ? `✎${drafts}` : ""].join(" ").trim();
    const title = `Open threads: ${threads}. Drafts: ${drafts}.`;
    for (const entry of entriesOf(path)) Object.assign(get(".tree-notes", entry), { textContent, title });
  }
  counted = new Set(byPath.keys());
}

function showFileOnScreen() {
  const file = fileOnScreen();
  const [entry] = file ? entriesOf(pathOf(file)) : [];
  const link = entry && get("a", entry);
  if (!link || link.ariaCurrent) return;
  find("[aria-current]", tree)?.removeAttribute("aria-current");
  link.ariaCurrent = "true";
  // `scrollIntoView` would also scroll the page.
  const top = entry.offsetTop - tree.offsetTop;
  if (top < tree.scrollTop || top + entry.offsetHeight > tree.scrollTop + tree.clientHeight) tree.scrollTop = top - tree.clientHeight / 2;
}

function applyFilter() {
  const words = filter.value.toLowerCase().split(" ");
  for (const entry of all("li", tree)) {
    entry.hidden = Boolean(filter.value) && !(entry.dataset.path && words.every((word) => pathOf(entry).toLowerCase().includes(word)));
  }
}

filter.addEventListener("input", applyFilter);
filter.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" && event.key !== "Escape") return;
  event.preventDefault();
  if (event.key === "Enter") find("li:not([hidden]) a", tree)?.click();
  filter.value = "";
  filter.blur();
  applyFilter();
});

document.addEventListener(NOTES_CHANGED, showCounts);
addEventListener("scroll", showFileOnScreen, { passive: true });
showFileOnScreen();

// Marking hunks and files as reviewed, and folding them.

import { defineCommand } from "../actions.js";
import { call } from "../daemon.js";
import { all, around, find, get, goTo, listen } from "../dom.js";
import { defineKey, goToItem } from "../keys.js";
import { redraw, update } from "../live.js";
import { complain, tell } from "../messages.js";
import { diff, hunkAround, pathOf } from "./lines.js";
import { loadOutline } from "./loading.js";
import { NOTES_CHANGED } from "./notes.js";
import { fileOnScreen } from "./places.js";
import { showMarkInTree } from "./tree.js";

/** @type {string | undefined} The keys that the boxes show, as the server wrote them. */
let shownKeys;

/** Folds what was marked before this page was opened. A later mark of another client folds nothing. */
function foldWhatIsMarked() {
  const viewed = showMarks();
  for (const heading of all(".hunk-head[data-hunk]")) {
    const isInUse = hunkAround(heading).some((part) => find(":focus, .composer, [data-news]", part));
    if (viewed.has(heading.dataset.hunk ?? "") && !isInUse) foldHunk(heading, true);
  }
}

/** @returns {Set<string>} The keys that are marked. */
function showMarks() {
  const { viewed: keys = "", progress = "" } = get("#not-in-the-diff").dataset;
  const viewed = new Set(keys.split(" "));
  const [done, total] = progress.split(" ");
  get("#progress").textContent = diff.isSince ? "" : `${done} of ${total} hunks reviewed`;
  shownKeys = keys;
  for (const file of all("#files > .file")) {
    const hunks = all(".hunk-head [data-mark]", file);
    for (const box of hunks) setTicked(box, viewed.has(box.dataset.mark ?? ""));
    const fileKeys = file.dataset.hunk ? [file.dataset.hunk] : hunks.map((box) => box.dataset.mark ?? "");
    const isViewed = fileKeys.length > 0 && fileKeys.every((key) => viewed.has(key));
    setTicked(find(".file-head [data-mark]", file), isViewed);
    showMarkInTree(pathOf(file), isViewed);
  }
  return viewed;
}

/**
 * @param {HTMLElement | null} box
 * @param {boolean} isTicked
 */
function setTicked(box, isTicked) {
  if (box instanceof HTMLInputElement) box.checked = isTicked;
}

/**
 * @param {HTMLElement} element
 * @param {boolean} isFolded The browser's search still finds what is folded, and unfolds it.
 */
function setFolded(element, isFolded) {
  if (isFolded) element.setAttribute("hidden", "until-found");
  else element.removeAttribute("hidden");
}

/**
 * @param {HTMLElement} part Any part of the hunk.
 * @param {boolean} isFolded
 */
function foldHunk(part, isFolded) {
  const [heading, ...groups] = hunkAround(part);
  heading?.toggleAttribute("data-folded", isFolded);
  for (const group of groups) setFolded(group, isFolded);
}

/**
 * @param {HTMLElement} file
 * @param {boolean} isFolded
 */
function foldFile(file, isFolded) {
  const wasScrolledInto = file.getBoundingClientRect().top < 0;
  setFolded(get(".file-body", file), isFolded);
  get(".fold-button", file).ariaExpanded = String(!isFolded);
  if (isFolded && wasScrolledInto) file.scrollIntoView({ block: "start" });
}

listen("change", "[data-mark]", async (box) => {
  const Viewed = /** @type {HTMLInputElement} */ (box).checked;
  const key = box.dataset.mark;
  const file = /** @type {HTMLElement} */ (around(box, ".file"));
  if (key) foldHunk(box, Viewed);
  else foldFile(file, Viewed);
  if (!key && !Viewed) all(".hunk-head", file).forEach((heading) => foldHunk(heading, false));
  const what = key ? { Keys: [key] } : { Filename: pathOf(file) };
  await call("SetViewed", { ...what, Viewed, DiffID: diff.id }).catch(complain);
  shownKeys = undefined;
  await redraw();
});

document.addEventListener("beforematch", (event) => {
  const part = /** @type {HTMLElement} */ (event.target);
  if (part.matches(".lines")) foldHunk(part, false);
  else get(".fold-button", part.parentElement ?? part).ariaExpanded = "true";
});

document.addEventListener(NOTES_CHANGED, () => get("#not-in-the-diff").dataset.viewed === shownKeys || showMarks());

defineCommand("fold-file", (button) => foldFile(/** @type {HTMLElement} */ (around(button, ".file")), button.ariaExpanded === "true"));
defineCommand("show-hunk", (button) => {
  foldHunk(button, !around(button, "[data-folded]"));
  around(button, ".hunk-head")?.focus();
});

defineKey("v", () => {
  const focused = around(document.activeElement, "#files *");
  const file = around(focused, ".file") ?? fileOnScreen();
  const heading = (focused && hunkAround(focused)[0]) ?? (file && get(".file-head", file));
  const box = heading && find("[data-mark]", heading);
  if (!(box instanceof HTMLInputElement) || !heading) {
    tell("Nothing here can be marked. Show all changes to mark them.");
    return true;
  }
  box.click();
  const headings = all(heading.matches(".file-head") ? ".file-head" : ".file-body:not([hidden]) > .hunk-head");
  const next = (box.checked && headings[headings.indexOf(heading) + 1]) || heading;
  if (next.matches(".file-head")) goToItem(next);
  else goTo(next, "start");
  return true;
});

// If the outline fails to load, `loading.js` says so.
loadOutline().then(() => update(foldWhatIsMarked), () => {});

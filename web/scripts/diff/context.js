// More unchanged lines above and below a hunk.

import { defineCommand, whileBusy } from "../actions.js";
import { all, around, find, get } from "../dom.js";
import { defineKey } from "../keys.js";
import { update } from "../live.js";
import { tell } from "../messages.js";
import { fetchHtml } from "../page.js";
import { diff, hunkAround, pathOf, spanOf } from "./lines.js";
import { leaveRoomFor, loadOutline } from "./loading.js";
import { notes, placeNote } from "./notes.js";

const LINES_AT_ONCE = 20;

/**
 * The first line of the new file that a hunk shows, and the one after its last.
 * @param {HTMLElement[]} hunk
 * @returns {{ start: number, end: number }}
 */
function extentOf([heading, ...groups]) {
  const shown = groups.flatMap((group) => spanOf(group, "RIGHT") ?? []);
  if (shown.length > 0) return { start: Math.min(...shown), end: Math.max(...shown) + 1 };
  // A hunk that only removes lines is numbered by the line before them.
  const before = Number(/\+(\d+)/.exec(heading.dataset.header ?? "")?.[1]);
  return { start: before + 1, end: before + 1 };
}

/**
 * @param {HTMLElement} heading
 * @param {"above" | "below"} where
 */
async function showMore(heading, where) {
  await loadOutline();
  const hunk = hunkAround(heading);
  const headings = all(".hunk-head", heading.parentElement ?? heading);
  const neighbour = headings[headings.indexOf(heading) + (where === "above" ? -1 : 1)];
  const { start, end } = extentOf(hunk);
  const limit = neighbour && extentOf(hunkAround(neighbour));
  const first = where === "above" ? Math.max(start - LINES_AT_ONCE, limit?.end ?? 1) : end;
  const last = where === "above" ? start - 1 : Math.min(end + LINES_AT_ONCE, limit?.start ?? Infinity) - 1;
  const file = pathOf(heading);
  const group = first <= last && get(".lines", await fetchHtml("diff-context", { file, first, last, since: diff.isSince }));
  if (!group || !find(".line", group)) return tell(`There are no more lines ${where} this hunk.`);
  group.classList.add("extra-lines");
  leaveRoomFor(group);
  update(() => {
    (where === "above" ? heading : hunk[hunk.length - 1]).after(group);
    for (const note of notes.values()) {
      if (pathOf(note) === file) placeNote(note);
    }
  });
}

for (const [where, key] of /** @type {const} */ ([["above", "o"], ["below", "O"]])) {
  // One request at a time for a file, so that two hunks never get the same lines.
  const expand = (/** @type {HTMLElement} */ heading) => whileBusy(heading.parentElement ?? heading, () => showMore(heading, where));
  defineCommand(`more-${where}`, (button) => expand(hunkAround(button)[0]));
  defineKey(key, () => {
    const focused = around(document.activeElement, ".lines *, .hunk-head");
    if (focused) expand(hunkAround(focused)[0]);
    return Boolean(focused);
  });
}

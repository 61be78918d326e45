// Keeping the page as the daemon has it. A change is fetched as HTML, and worked into what is on screen.

import { call, on } from "./daemon.js";
import { all, find, withoutMoving } from "./dom.js";
import { complain, tell } from "./messages.js";
import { morph } from "./morph.js";
import { fetchHtml, oneAtATime, ownParams, page } from "./page.js";

/** The event on the document after each change that `update` has made. */
export const UPDATED = "crs-updated";

/** The event on the document of a preview when what it shows may have changed. */
export const CHANGED_ELSEWHERE = "crs-changed-elsewhere";

/** A preview asks GitHub, so comparing it at each failure to do so might never end. */
const PARTS_OF_NO_PREVIEW = ["order", "rating", "freshness"];

/** @type {Set<string>} The ids of the writes that were said to wait in the outbox. */
const waitingWrites = new Set();

/** @type {() => Promise<void>} */
let fetchAndUpdate = async () => {
  const fresh = await fetchHtml(page.name, ownParams());
  update(() => morphLiveParts(fresh));
};

/** Shows the page as it is now. */
export const redraw = oneAtATime(() => fetchAndUpdate());

/**
 * Lets a page bring itself up to date in its own way, as one must that is too large to fetch whole.
 * @param {() => Promise<void>} itsOwnWay
 */
export function redrawBy(itsOwnWay) {
  fetchAndUpdate = itsOwnWay;
}

/** @param {() => void} change */
export function update(change) {
  withoutMoving(() => {
    change();
    document.dispatchEvent(new Event(UPDATED));
  });
}

/** @param {DocumentFragment} fresh */
export function morphLiveParts(fresh) {
  for (const part of all("[data-live]", fresh)) {
    const old = find(`#${part.id}`);
    if (old) morph(old, part);
  }
}

export function followChanges() {
  on("OutboxUpdated", ({ id, state, summary, message }) => {
    if (state === "queued") waitingWrites.add(id);
    // What goes at once is told by the button that sent it.
    const hasWaited = waitingWrites.has(id) || document.getElementById(`outbox-${id}`);
    if (state === "sent" && hasWaited) tell(`Sent from the outbox: ${summary}`);
    if (state === "stopped") complain(`${summary} was not sent. ${message}`);
    redrawForOthers();
  });
  on("ConfigChanged", ({ errors }) => {
    if (errors.length > 0) complain(errors.join(" "));
    redrawForOthers();
  });
  on("EventsMissed", async () => {
    // A working tree is watched only for a client that has opened it since it connected.
    if (page.isLocal) await call("OpenPR", { KeepNews: true, Lines: 1 });
    redrawForOthers();
  });
  on("ReviewRequested", ({ title }) => tell(`Your agent asks for a review: ${title}`));
  if (page.target) followThePull();
  else on("ReviewsUpdated", redrawForOthers);
}

function followThePull() {
  on("PRUpdated", ({ changed }) => {
    if (changed.every((part) => PARTS_OF_NO_PREVIEW.includes(part))) redrawUnlessStill();
    else redrawForOthers();
  });
  // Of the previews, only that of a publication shows what a model has written.
  const onOutput = page.name === "publish" ? redrawForOthers : redrawUnlessStill;
  on("AIOutputChanged", onOutput);
  on("AIRunFinished", onOutput);
  on("PluginFinished", onOutput);
}

/** @returns {boolean} Whether the page is one of those that `preview.js` looks after. */
export function isAPreview() {
  return "preview" in document.body.dataset;
}

/** Follows a change that the user has not made on this page. */
function redrawForOthers() {
  if (isAPreview()) document.dispatchEvent(new Event(CHANGED_ELSEWHERE));
  else redrawUnlessStill();
}

/** Shows the page as it is now, unless it is one that changes only when the user asks. */
export function redrawUnlessStill() {
  if (isAPreview() || "still" in document.body.dataset) return;
  // The other listeners to the same notification must first have noted what it names.
  queueMicrotask(() => redraw().catch(complain));
}

// Keeping the page as the daemon has it. A change is fetched as HTML, and worked into what is on screen.

import { call, on } from "./daemon.js";
import { all, find, withoutMoving } from "./dom.js";
import { complain, hide, show, tell } from "./messages.js";
import { morph } from "./morph.js";
import { fetchHtml, oneAtATime, ownParams, page } from "./page.js";

/** The event on the document after each change that `update` has made. */
export const UPDATED = "crs-updated";

const PARTS_OF_A_PREVIEW = ["head", "diff", "reviewer"];

/** @type {() => Promise<void>} */
let fetchAndUpdate = async () => {
  const fresh = await fetchHtml(page.name, ownParams());
  update(() => morphLiveParts(fresh));
  hide("changed");
};

/** Shows the page as it is now. */
export const redraw = oneAtATime(() => fetchAndUpdate());

/**
 * Lets a page that is too large to fetch whole bring itself up to date in its own way.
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
  on("OutboxUpdated", ({ state, summary, message }) => {
    if (state === "sent") tell(`${summary}: sent.`);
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
    if (changed.some((part) => PARTS_OF_A_PREVIEW.includes(part))) redrawForOthers();
    else redrawUnlessStill();
  });
  // Of the previews, only that of a publication shows what a model has written.
  const onOutput = page.name === "publish" ? redrawForOthers : redrawUnlessStill;
  on("AIOutputChanged", onOutput);
  on("AIRunFinished", onOutput);
  on("PluginFinished", onOutput);
}

/**
 * Whether the page shows what a button is about to send. That must not change between the user's
 * reading it and their click.
 * @returns {boolean}
 */
function isAPreview() {
  return "preview" in document.body.dataset;
}

/** Follows a change that the user has not made on this page. */
function redrawForOthers() {
  if (!isAPreview()) return redrawUnlessStill();
  const news = "Something has changed since this preview was made.";
  show("changed", news, { action: ["Show it again", redraw], key: "g" });
}

/** Shows the page as it is now, unless it is one that changes only when the user asks. */
export function redrawUnlessStill() {
  if (isAPreview() || "still" in document.body.dataset) return;
  // The other listeners to the same notification must first have noted what it names.
  queueMicrotask(() => redraw().catch(complain));
}

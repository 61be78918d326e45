// The pages that show what a button is about to send. That must not change between the user's reading
// it and their click, so such a page only says that it is out of date.

import { call } from "./daemon.js";
import { get } from "./dom.js";
import { CHANGED_ELSEWHERE, isAPreview, morphLiveParts, redraw, redrawBy, update } from "./live.js";
import { hide, sentenceOf, show } from "./messages.js";
import { diffAddress, fetchHtml, oneAtATime, ownParams, page } from "./page.js";

/** @import { Methods } from "#protocol" */

/** @type {(keyof Methods)[]} */
const METHODS_THAT_SEND = ["SubmitReview", "MergePR", "PublishReview"];

/** What a preview's own button changes is no news. Once it has worked, the page is left. */
let isSending = false;

/**
 * Runs `makeCall`, but throws instead if that would approve or merge with warnings that were not shown.
 * @template Outcome
 * @param {keyof Methods} method
 * @param {Record<string, unknown>} params
 * @param {() => Promise<Outcome>} makeCall
 * @returns {Promise<Outcome>}
 */
export async function unlessWarningsChanged(method, params, makeCall) {
  if (!METHODS_THAT_SEND.includes(method)) return makeCall();
  const letsCodeIn = method === "MergePR" || params.Event === "APPROVE" || params.Approve;
  isSending = true;
  try {
    if (letsCodeIn && (await haveWarningsChanged())) {
      throw new Error("Nothing was sent, since the warnings have changed. Read the preview again.");
    }
    return await makeCall();
  } catch (error) {
    isSending = false;
    throw error;
  }
}

/** @returns {Promise<boolean>} */
async function haveWarningsChanged() {
  const shown = { ...factsOf(document) };
  const fresh = factsOf(await fetchPreview());
  // A page has the state from before its preview asked GitHub, and the store that from after.
  const { metadata } = await call("GetPROutline", { Threads: [] });
  return fresh.warnings !== shown.warnings || metadata.state !== shown.state;
}

/** Brings the header up to date, and says whether the preview under it still holds. */
const compareWithTheDaemon = oneAtATime(async () => {
  if (isSending) return;
  const shown = factsOf(document).content;
  const fresh = await fetchPreview().catch(tellThatItIsGone);
  if (!fresh || isSending) return;
  if (factsOf(document).content !== shown) {
    // The page was drawn anew meanwhile, and either of the two may be the newer.
    compareWithTheDaemon();
    return;
  }
  const stillHolds = factsOf(fresh).content === shown;
  get("main", fresh).remove();
  update(() => morphLiveParts(fresh));
  if (stillHolds) return hide("changed");
  const news = "Something has changed since this preview was made.";
  show("changed", news, { action: ["Show it again", redraw], key: "g" });
});

async function showAnew() {
  const fresh = await fetchPreview().catch(tellThatItIsGone);
  if (!fresh) return;
  update(() => morphLiveParts(fresh));
  hide("changed");
}

/** @returns {Promise<DocumentFragment>} */
function fetchPreview() {
  return fetchHtml(page.name, ownParams());
}

/**
 * @param {unknown} problem Why there is no preview now, such as a push before a merge.
 * @returns {null}
 */
function tellThatItIsGone(problem) {
  show("changed", `This preview may no longer hold. ${sentenceOf(problem)}`, {
    kind: "warn",
    action: ["Show the diff", () => location.assign(diffAddress(page.target))],
    key: "g",
  });
  return null;
}

/**
 * @param {ParentNode} preview
 * @returns {DOMStringMap} What the macro `preview_facts` has written.
 */
function factsOf(preview) {
  return get("#preview", preview).dataset;
}

if (isAPreview()) {
  redrawBy(showAnew);
  document.addEventListener(CHANGED_ELSEWHERE, compareWithTheDaemon);
}

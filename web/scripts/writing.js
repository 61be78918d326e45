// Opening a box to write in, and finding it a place on the page.

import { Composer, openComposers } from "./composer.js";
import { around, get, listen, unfoldAround } from "./dom.js";
import { claim, newTextId } from "./half-typed.js";
import { UPDATED } from "./live.js";

/** @import { WritingJob } from "./jobs.js" */

/** @type {(job: WritingJob) => HTMLElement | null} */
let placeInTheDiff = () => null;

/**
 * Lets the diff say under which line a comment is written.
 * @param {(job: WritingJob) => HTMLElement | null} finder
 */
export function findPlacesInTheDiffBy(finder) {
  placeInTheDiff = finder;
}

/**
 * Opens a box for the job, or goes to the one that it has.
 * @param {WritingJob} job
 * @param {HTMLElement | null} opener Where the focus goes when the box is left.
 * @returns {Composer}
 */
export function write(job, opener) {
  const open = [...openComposers].find((composer) => isSameJob(composer.job, job));
  const composer = open ?? newComposer(job);
  composer.opener = opener;
  placeComposer(composer);
  composer.focus();
  return composer;
}

/**
 * Puts a box where its job belongs. If the page has no such place, the box stays where it is, or
 * goes to the top.
 * @param {Composer} composer
 */
export function placeComposer({ job, form }) {
  const slot = job.slot ? document.getElementById(job.slot) : null;
  const place = slot ?? placeInTheDiff(job);
  if (!place) {
    if (!form.isConnected) get("#loose-composers").append(form);
  } else if (form.parentElement !== place) {
    place.append(form);
    if (place.id === "chat-panel") place.hidden = false;
    unfoldAround(form);
  }
}

/**
 * @param {WritingJob} one
 * @param {WritingJob} other
 * @returns {boolean}
 */
function isSameJob(one, other) {
  return one.kind === other.kind && JSON.stringify(one.params) === JSON.stringify(other.params);
}

/**
 * @param {WritingJob} job
 * @returns {Composer}
 */
function newComposer(job) {
  const id = newTextId();
  const claimed = claim(id);
  const release = async () => (await claimed)?.();
  return new Composer(job, { id, text: job.text ?? "", release });
}

document.addEventListener(UPDATED, () => openComposers.forEach(placeComposer));

listen("click", "[data-write]", (button) => {
  const job = JSON.parse(button.dataset.write ?? "");
  write(job, around(button, "[data-stop]") ?? button);
});

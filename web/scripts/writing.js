// Opening a box to write in, finding it a place on the page, and taking half-typed texts up again.

import { defineCommand, fieldsOf, perform, whileBusy } from "./actions.js";
import { Composer, openComposers } from "./composer.js";
import { call } from "./daemon.js";
import { around, create, find, get, listen } from "./dom.js";
import { claim, keep, keptTexts } from "./half-typed.js";
import { JOB_KINDS, withOthersSummary } from "./jobs.js";
import { update, UPDATED } from "./live.js";
import { tell } from "./messages.js";
import "./outbox.js";
import { page } from "./page.js";

/** @import { WritingJob } from "./jobs.js" */

const REACTIONS = ["👍", "👎", "😄", "🎉", "😕", "❤", "🚀", "👀"];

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
 * @param {HTMLElement | null} opener
 * @returns {Composer}
 */
export function write(job, opener) {
  const identity = (/** @type {WritingJob} */ { kind, params }) => JSON.stringify([kind, params]);
  const composer = [...openComposers].find((open) => identity(open.job) === identity(job)) ?? newComposer(job);
  composer.opener = opener;
  place(composer);
  composer.focus();
  return composer;
}

/** Opens the texts that were left half typed, unless another page has them open. */
export async function reopenHalfTyped() {
  const claimed = [];
  for (const { id } of await keptTexts()) claimed.push({ id, release: await claim(id) });
  if (claimed.length === 0) return;
  // The page that had a text may have saved it just before it let go.
  const texts = new Map((await keptTexts()).map((typed) => [typed.id, typed]));
  for (const { id, release } of claimed) {
    const typed = texts.get(id);
    if (!release) continue;
    if (typed) keep({ ...typed, target: page.target });
    if (typed?.text) new Composer(jobOf(typed.purpose), { id, text: typed.text, release });
    else release();
  }
  update(() => {});
}

/**
 * @param {string} purpose
 * @returns {WritingJob} A text of a kind that this version does not know can still be read and used.
 */
function jobOf(purpose) {
  const job = purpose.startsWith("{") ? JSON.parse(purpose) : {};
  return Object.hasOwn(JOB_KINDS, job.kind) ? job : { kind: "summary-addition", params: {} };
}

/**
 * @param {WritingJob} job
 * @returns {Composer}
 */
function newComposer(job) {
  const id = `${Date.now()}-${crypto.randomUUID()}`;
  const claimed = claim(id);
  return new Composer(job, { id, text: job.text ?? "", release: () => claimed.then((release) => release?.()) });
}

/**
 * Puts a box where its job belongs, or at the top of the page if that place is not on it. One that is in
 * use stays where it is.
 * @param {Composer} composer
 */
function place({ job, form, textarea }) {
  const isLoose = form.parentElement?.id === "loose-composers";
  if (form.isConnected && (!isLoose || form.contains(document.activeElement))) return;
  const own = (job.slot ? document.getElementById(job.slot) : null) ?? placeInTheDiff(job);
  if (isLoose && !own) return;
  (own ?? get("#loose-composers")).append(form);
  if (own?.id === "chat-panel") own.hidden = false;
  const fold = around(own, "details");
  if (fold instanceof HTMLDetailsElement) fold.open = true;
  if (textarea === lastTypedIn && document.activeElement === document.body) textarea.focus();
}

/** @type {EventTarget | null} A box loses the focus if an update removes what it is in, and must get it back. */
let lastTypedIn = null;
document.addEventListener("focusin", (event) => (lastTypedIn = event.target));
document.addEventListener("pointerdown", () => (lastTypedIn = null));

document.addEventListener(UPDATED, () => openComposers.forEach(place));

listen("click", "[data-write]", (button) => write(JSON.parse(button.dataset.write ?? ""), around(button, "[data-stop]") ?? button));

listen("submit", "form[data-body-from]", (form, event) => {
  event.preventDefault();
  const summary = [...openComposers].find(({ job }) => job.kind === "summary");
  return whileBusy(event.submitter ?? form, async () => {
    const fields = fieldsOf(/** @type {HTMLFormElement} */ (form));
    const shown = { kind: /** @type {const} */ ("summary"), params: {}, text: JSON.parse(form.dataset.params ?? "").Body };
    fields.Body = await withOthersSummary(summary?.job ?? shown, summary?.textarea.value ?? shown.text);
    await perform(form.dataset, fields, async () => summary?.close());
  });
});

defineCommand("react", (button) => {
  const isOpen = button.ariaExpanded === "true";
  button.ariaExpanded = String(!isOpen);
  find(".reaction-choices")?.remove();
  if (isOpen) return;
  const choices = REACTIONS.map((Emoji) => {
    const choice = create("button", { type: "button", className: "reaction" }, Emoji);
    Object.assign(choice.dataset, { call: "SetReaction", params: JSON.stringify({ ID: button.dataset.post, Emoji }) });
    return choice;
  });
  button.after(create("span", { className: "reaction-choices buttons" }, ...choices));
  choices[0].focus();
});

defineCommand("copy-round", async () => {
  await navigator.clipboard.writeText((await call("GetRoundPrompt", {})).text);
  tell("The round is on the clipboard. Paste it into your agent's chat.");
});

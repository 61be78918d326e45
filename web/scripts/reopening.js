// Taking up the texts that were left half typed, on this page or on one that is gone.

import { Composer, openComposers } from "./composer.js";
import { isDisconnection, on } from "./daemon.js";
import { isOnScreen, listen } from "./dom.js";
import { claim, keep, keptTexts } from "./half-typed.js";
import { JOB_KINDS } from "./jobs.js";
import { update } from "./live.js";
import { hide, show } from "./messages.js";
import { oneAtATime } from "./page.js";
import { placeComposer } from "./writing.js";

/** @import { WritingJob } from "./jobs.js" */

/** @type {WritingJob} A text of a kind that this version does not know can still be read and used. */
const JOB_OF_AN_UNKNOWN_TEXT = { kind: "summary-addition", params: {} };

const MAY_BE_SENT =
  "This may have been sent already. Look for it here and in the outbox before you send it again.";

const REMINDER_MS = 10_000;

/** Opens a box for each half-typed text that no page has open. */
export const reopenHalfTyped = oneAtATime(async () => {
  try {
    const openHere = new Set([...openComposers].map((composer) => composer.id));
    const others = (await keptTexts()).filter(({ id }) => !openHere.has(id));
    await Promise.all(others.map(({ id }) => reopen(id)));
  } catch (error) {
    if (!isDisconnection(error)) throw error;
  }
});

/** @param {string} id */
async function reopen(id) {
  const release = await claim(id);
  if (!release) return;
  /** @type {Composer | undefined} */
  let composer;
  try {
    // The page that had the text may have changed or saved it just before it let go.
    const kept = (await keptTexts()).find((text) => text.id === id);
    if (!kept) return;
    await keep(kept);
    if (!kept.text) return;
    const job = Object.hasOwn(JOB_KINDS, kept.job.kind) ? kept.job : JOB_OF_AN_UNKNOWN_TEXT;
    composer = new Composer(job, { id, text: kept.text, release });
    if (job.mayBeSent) composer.showProblem(MAY_BE_SENT);
    showReopened(composer);
  } finally {
    if (!composer) release();
  }
}

/** @param {Composer} composer */
function showReopened(composer) {
  update(() => placeComposer(composer));
  if (!isOnScreen(composer.form)) {
    const reminder = show("half-typed", "A text that you began is open again on this page.", {
      action: ["Go to it", () => composer.focus()],
    });
    setTimeout(() => reminder.remove(), REMINDER_MS);
  } else if (document.activeElement === document.body) {
    // Whoever goes on typing must not be pressing the page's keys.
    composer.textarea.focus({ preventScroll: true });
  }
}

listen("focusin", ".composer", () => hide("half-typed"));

// Another tab may have been closed meanwhile.
addEventListener("focus", reopenHalfTyped);
on("EventsMissed", reopenHalfTyped);

// Sending a review from its preview, or handing a round back.

import { defineCommand, fieldsOf, perform, whileBusy } from "./actions.js";
import { openComposers } from "./composer.js";
import { call } from "./daemon.js";
import { listen } from "./dom.js";
import { keptTexts } from "./half-typed.js";
import { checkSummaryUnchanged } from "./jobs.js";
import { confirmed, tell } from "./messages.js";

/** @param {HTMLFormElement} form */
async function sendReview(form) {
  const fields = fieldsOf(form);
  // A summary that is still being written is on the page too, and is the one that is meant.
  const summary = [...openComposers].find(({ job }) => job.kind === "summary");
  if (summary) {
    fields.Body = summary.textarea.value;
    await checkSummaryUnchanged(summary.job, summary.textarea.value);
  }
  const leftOut = (await keptTexts()).filter(
    ({ id, text, job }) => text && id !== summary?.id && job.kind !== "question",
  );
  const question =
    "A text that you began is not saved, so it is not in this review. Send without it?";
  if (leftOut.length > 0 && !(await confirmed(question))) return;
  let isSent = false;
  await perform(form.dataset, fields, async () => {
    isSent = true;
    await summary?.close();
  });
  // After a refusal the page shows a new preview, which a second press must not send unread.
  if (!isSent) form.reset();
}

listen("submit", "#verdict", (form, event) => {
  event.preventDefault();
  return whileBusy(form, () => sendReview(/** @type {HTMLFormElement} */ (form)));
});

// A browser submits a form at Enter in any of its fields, which is too easy for what cannot be undone.
listen("keydown", ".verdict-form input", (_, event) => {
  if (event.key === "Enter") event.preventDefault();
});

defineCommand("copy-round", async () => {
  const { text } = await call("GetRoundPrompt", {});
  await navigator.clipboard.writeText(text);
  tell("The round is on the clipboard. Paste it into your agent's chat.");
});

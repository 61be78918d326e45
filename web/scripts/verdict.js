// Sending a review from its preview, or handing a round back.

import { defineCommand, fieldsOf, perform, whileBusy } from "./actions.js";
import { openComposers } from "./composer.js";
import { call } from "./daemon.js";
import { listen } from "./dom.js";
import { keptTexts } from "./half-typed.js";
import { checkSummaryUnchanged, JOB_KINDS } from "./jobs.js";
import { complain, confirmed, tell } from "./messages.js";

/** @import { TypedText } from "./half-typed.js" */

const QUOTED_CHARACTERS = 80;

/** @param {HTMLFormElement} form */
async function sendReview(form) {
  const fields = fieldsOf(form);
  // A summary that is still being written is on the page too, and is the one that is meant.
  const summaries = [...openComposers].filter(({ job }) => job.kind === "summary");
  if (summaries.length > 1) {
    return complain("More than one summary is open. Keep one, and cancel the others.");
  }
  const [summary] = summaries;
  if (summary) {
    fields.Body = summary.textarea.value;
    await checkSummaryUnchanged(summary.job, summary.textarea.value);
  }
  const leftOut = (await keptTexts()).filter(
    ({ id, text, job }) => text && id !== summary?.id && job.kind !== "question",
  );
  if (leftOut.length > 0 && !(await confirmed(questionAbout(leftOut)))) return;
  let isSent = false;
  await perform(form.dataset, fields, async () => {
    isSent = true;
    await summary?.close();
  });
  // After a refusal the page shows a new preview, which a second press must not send unread.
  if (!isSent) form.reset();
}

/**
 * @param {TypedText[]} leftOut
 * @returns {string}
 */
function questionAbout(leftOut) {
  const question =
    leftOut.length === 1
      ? "A text that you began is not saved, so it is not in this review. Send without it?"
      : "Texts that you began are not saved, so they are not in this review. Send without them?";
  const names = leftOut.map(({ job, text }) => {
    const label = JOB_KINDS[job.kind]?.label(job) ?? "A text";
    const start = text.trim().replace(/\s+/g, " ");
    const ellipsis = start.length > QUOTED_CHARACTERS ? "…" : "";
    return `${label}: “${start.slice(0, QUOTED_CHARACTERS)}${ellipsis}”`;
  });
  return [question, ...names].join("\n\n");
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

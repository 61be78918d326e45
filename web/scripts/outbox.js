// Taking a write back from the outbox. What the user wrote in it becomes half-typed text again.

import { defineCommand, whileBusy } from "./actions.js";
import { call } from "./daemon.js";
import { keep } from "./half-typed.js";
import { redraw } from "./live.js";
import { complain, tell } from "./messages.js";
import { page } from "./page.js";

/** @import { OutboxItem } from "#protocol" */
/** @import { TypedText } from "./half-typed.js" */
/** @import { WritingJob } from "./jobs.js" */

/** @param {OutboxItem} item */
async function takeBack(item) {
  const typed = await typedTextOf(item);
  // The text is kept first, so that no failure between the two steps can lose it.
  if (typed) await keep(typed);
  const { okay, message } = await call("CancelOutbox", { ID: item.id });
  if (!okay) {
    if (typed) await keep({ ...typed, text: "" });
    complain(message);
  } else if (typed && !page.target) {
    tell("It is taken back. Its text waits on the pull request's page.");
  } else {
    tell(message || "It is taken back.");
  }
  await redraw();
  if (typed && page.target) {
    const { reopenHalfTyped } = await import("./reopening.js");
    await reopenHalfTyped();
  }
}

/**
 * @param {OutboxItem} item
 * @returns {Promise<TypedText | null>} Null for a review, whose texts the daemon makes drafts again.
 */
async function typedTextOf(item) {
  if (item.kind === "review" || !item.body) return null;
  return { target: item.target, id: `outbox-${item.id}`, text: item.body, job: await jobOf(item) };
}

/**
 * @param {OutboxItem} item
 * @returns {Promise<WritingJob>}
 */
async function jobOf({ target, thread_id: thread }) {
  if (!thread) return { kind: "conversation", params: {}, slot: "new-comment" };
  const outline = await call("GetPROutline", { Target: target, Threads: [thread] });
  const firstComment = outline.threads?.[0]?.comments[0];
  const slot = `replies-${encodeURIComponent(thread)}`;
  return {
    kind: "reply",
    params: { ReplyToID: firstComment?.id },
    thread,
    slot,
    about: "a thread",
  };
}

defineCommand("take-back", (button) =>
  whileBusy(button, () => takeBack(JSON.parse(button.dataset.item ?? ""))),
);

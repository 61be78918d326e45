// Taking a write back from the outbox. What the user wrote in it becomes half-typed text again.

import { defineCommand, whileBusy } from "./actions.js";
import { call } from "./daemon.js";
import { keep } from "./half-typed.js";
import { redraw } from "./live.js";
import { complain, tell } from "./messages.js";
import { page } from "./page.js";

/** @import { OutboxItem } from "../types/protocol" */
/** @import { WritingJob } from "./jobs.js" */

/**
 * @param {OutboxItem} item
 * @returns {WritingJob | null} Null for a review, whose texts the daemon makes drafts again.
 */
function jobFor({ kind, thread_id, body }) {
  if (kind === "review" || !body) return null;
  if (kind === "reply" && thread_id) return { kind: "reply", params: { ReplyToID: thread_id }, thread: thread_id, about: "a thread" };
  return { kind: "conversation", params: {}, slot: "new-comment" };
}

defineCommand("take-back", (button) =>
  whileBusy(button, async () => {
    /** @type {OutboxItem} */
    const item = JSON.parse(button.dataset.item ?? "");
    const job = jobFor(item);
    const typed = { target: item.target, id: `outbox-${item.id}`, text: item.body, purpose: JSON.stringify(job) };
    // The text is kept first, so that no failure between the two steps can lose it.
    if (job) await keep(typed);
    const { okay, message } = await call("CancelOutbox", { ID: item.id });
    if (job && !okay) await keep({ ...typed, text: "" });
    if (job && okay && page.target) return location.reload();
    if (!okay) complain(message);
    else tell(job ? "It is taken back. Its text waits on the pull request's page." : message || "It is taken back.");
    await redraw();
  }),
);

// Quoting what a draft reply answers, on a page that has no threads.

import { call, isDisconnection } from "./daemon.js";
import { all, create, withoutMoving } from "./dom.js";
import { UPDATED } from "./live.js";
import { oneAtATime } from "./page.js";

/** @import { Methods } from "#protocol" */
/** @typedef {NonNullable<Methods["GetPROutline"]["result"]["threads"]>[number]} Thread */

const QUOTED_CHARACTERS = 400;

const quoteThreads = oneAtATime(async () => {
  const boxes = all("[data-answers]");
  if (boxes.length === 0) return;
  try {
    const Threads = boxes.map((box) => box.dataset.answers ?? "");
    const { threads } = await call("GetPROutline", { Threads });
    withoutMoving(() => {
      for (const box of boxes) {
        const thread = threads?.find(({ id }) => id === box.dataset.answers);
        if (thread) box.replaceChildren(quoteOf(thread));
      }
    });
  } catch (error) {
    if (!isDisconnection(error)) throw error;
  }
});

/**
 * @param {Thread} thread
 * @returns {HTMLElement} Its first comment, which says what it is about, and its last.
 */
function quoteOf({ comments }) {
  const quoted = comments.filter((_, index) => index === 0 || index === comments.length - 1);
  const paragraphs = quoted.map(({ author, body }) => {
    const start = body.length > QUOTED_CHARACTERS ? `${body.slice(0, QUOTED_CHARACTERS)}…` : body;
    return create("p", {}, create("strong", {}, author), `: ${start}`);
  });
  return create("blockquote", {}, ...paragraphs);
}

document.addEventListener(UPDATED, quoteThreads);
quoteThreads();

// Keeping what is being typed. The daemon stores it; until it has, the browser does.

import { call, DaemonError, on } from "./daemon.js";
import { complain } from "./messages.js";
import { oneAtATime, page } from "./page.js";

/** @import { HalfTypedText } from "../types/protocol" */
/** @typedef {HalfTypedText & { target: string }} TextOnATarget */

const PREFIX = "half-typed ";

/** @type {Map<string, TextOnATarget>} What this page has typed and the daemon does not have yet, by id. */
const unsaved = new Map();

const saveAll = oneAtATime(async () => {
  for (const typed of [...unsaved.values()]) {
    await call("KeepHalfTyped", { Target: typed.target, ID: typed.id, Text: typed.text, Purpose: typed.purpose });
    if (unsaved.get(typed.id) === typed) {
      unsaved.delete(typed.id);
      localStorage.removeItem(PREFIX + typed.id);
    }
  }
});

/**
 * Keeps a text in place of the one with its id. An empty text removes that.
 * @param {TextOnATarget} typed
 * @returns {Promise<void>} Ends when the daemon has it, or cannot be reached.
 */
export async function keep(typed) {
  unsaved.set(typed.id, typed);
  const saving = saveAll();
  localStorage.setItem(PREFIX + typed.id, JSON.stringify(typed));
  await saving.catch(complainUnlessDisconnected);
}

/** @returns {Promise<HalfTypedText[]>} The texts on this page's target, of any page and any earlier start. */
export async function keptTexts() {
  const inTheBrowser = Object.keys(localStorage)
    .filter((key) => key.startsWith(PREFIX))
    .map((key) => /** @type {TextOnATarget} */ (JSON.parse(localStorage.getItem(key) ?? "{}")))
    .filter((typed) => typed.target === page.target);
  const { texts } = await call("GetHalfTyped", {});
  // The browser's copy is the newer one.
  return [...new Map([...texts, ...inTheBrowser].map((typed) => [typed.id, typed])).values()];
}

/**
 * Claims a text for this page, so that two pages never write over one another.
 * @param {string} id
 * @returns {Promise<(() => void) | null>} A function that gives it up, or null if another page has it.
 */
export function claim(id) {
  return new Promise((resolve) => {
    navigator.locks.request(PREFIX + id, { ifAvailable: true }, (lock) =>
      lock ? new Promise((release) => resolve(() => release(undefined))) : resolve(null),
    );
  });
}

/** @param {unknown} error */
function complainUnlessDisconnected(error) {
  if (!(error instanceof DaemonError && error.kind === "disconnected")) complain(error);
}

on("EventsMissed", () => saveAll().catch(complainUnlessDisconnected));

// Keeping what is being typed. The daemon stores it; until it has, the browser does.

import { call, isDisconnection, on } from "./daemon.js";
import { complain } from "./messages.js";
import { oneAtATime, page } from "./page.js";

/** @import { HalfTypedText } from "#protocol" */
/** @import { WritingJob } from "./jobs.js" */

/**
 * @typedef {object} TypedText
 * @property {string} target
 * @property {string} id
 * @property {string} text
 * @property {WritingJob} job
 */
/** @typedef {TypedText & { typedAt: number }} KeptText */

const PREFIX = "half-typed ";

/** After a reload, the page that was there before may take a moment to give up its claims. */
const CLAIM_DEADLINE_MS = 1000;

/** @type {Map<string, KeptText>} What this page has typed and the daemon does not have yet, by id. */
const unsaved = new Map();

/**
 * Keeps a text in place of the one with its id. An empty text removes that.
 * @param {TypedText} typed
 * @returns {Promise<void>} Ends when the daemon has it, or cannot be reached.
 */
export async function keep(typed) {
  const kept = { ...typed, typedAt: Date.now() };
  unsaved.set(kept.id, kept);
  // The daemon is asked first, since the browser throws if its storage is full.
  const saving = saveAll();
  localStorage.setItem(PREFIX + kept.id, JSON.stringify(kept));
  await saving;
}

/** @returns {Promise<KeptText[]>} The texts on this page's target, of any page and any earlier start. */
export async function keptTexts() {
  const inTheBrowser = textsInTheBrowser();
  const { texts } = await call("GetHalfTyped", {});
  const byId = new Map(texts.map((stored) => [stored.id, fromTheDaemon(stored)]));
  for (const kept of inTheBrowser) {
    const stored = byId.get(kept.id);
    // A page on another port may have gone on from an earlier state of the text. Both are kept then.
    if (stored && stored.typedAt > kept.typedAt && !(await isClaimed(kept.id))) {
      const other = { ...kept, id: newTextId() };
      localStorage.removeItem(PREFIX + kept.id);
      await keep(other);
      byId.set(other.id, other);
    } else {
      byId.set(kept.id, kept);
    }
  }
  return [...byId.values()];
}

/** @returns {string} Ids sort by the time at which their texts were begun. */
export function newTextId() {
  return `${Date.now()}-${crypto.randomUUID()}`;
}

/**
 * Claims a text for this page, so that two pages never write over one another.
 * @param {string} id
 * @returns {Promise<(() => void) | null>} A function that gives it up, or null if another page has it.
 */
export function claim(id) {
  return new Promise((resolve) => {
    const holdUntilReleased = () => new Promise((release) => resolve(() => release(undefined)));
    const signal = AbortSignal.timeout(CLAIM_DEADLINE_MS);
    navigator.locks.request(PREFIX + id, { signal }, holdUntilReleased).catch(() => resolve(null));
  });
}

const saveAll = oneAtATime(async () => {
  for (const kept of [...unsaved.values()]) {
    try {
      await save(kept);
    } catch (error) {
      if (!isDisconnection(error)) complain(error);
    }
  }
});

/** @param {KeptText} kept */
async function save(kept) {
  const { target, id, text, job, typedAt } = kept;
  const Purpose = JSON.stringify({ job, typedAt });
  await call("KeepHalfTyped", { Target: target, ID: id, Text: text, Purpose });
  if (unsaved.get(id) !== kept) return;
  unsaved.delete(id);
  localStorage.removeItem(PREFIX + id);
}

/** @returns {KeptText[]} */
function textsInTheBrowser() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  const texts = keys.map((key) => JSON.parse(localStorage.getItem(key) ?? "{}"));
  return texts.filter((kept) => kept.target === page.target);
}

/**
 * @param {HalfTypedText} stored
 * @returns {KeptText} Its job is empty if some other kind of client has stored it.
 */
function fromTheDaemon({ id, text, purpose }) {
  const { job = {}, typedAt = 0 } = purpose.startsWith("{") ? JSON.parse(purpose) : {};
  return { target: page.target, id, text, job, typedAt };
}

/**
 * @param {string} id
 * @returns {Promise<boolean>}
 */
async function isClaimed(id) {
  const { held = [] } = await navigator.locks.query();
  return held.some((lock) => lock.name === PREFIX + id);
}

on("EventsMissed", saveAll);

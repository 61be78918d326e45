// The page's connection to the daemon: the same JSON-RPC that Emacs speaks, on a WebSocket.

import { hide, show } from "./messages.js";
import { page } from "./page.js";

/** @import { ErrorKind, Methods, Notifications } from "#protocol" */

/** The code with which `socket.rs` closes a socket if trying again would not help. */
const CLOSED_FOR_GOOD = 4000;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 5000;
const MAX_MESSAGE_BYTES = 1024 * 1024;

/** The event on the document when another server has taken the place of this page's. */
export const REPLACED = "crs-replaced";

export class DaemonError extends Error {
  /**
   * @param {string} message
   * @param {ErrorKind | "disconnected"} kind
   */
  constructor(message, kind) {
    super(message);
    this.kind = kind;
  }
}

/**
 * @param {unknown} error
 * @returns {boolean} Whether it only says that the daemon cannot be reached, which the page shows already.
 */
export function isDisconnection(error) {
  return error instanceof DaemonError && error.kind === "disconnected";
}

/** @type {Map<number, { resolve: (result: any) => void, reject: (error: Error) => void }>} */
const unanswered = new Map();
const events = new EventTarget();
/** @type {WebSocket | null} */
let socket = null;
let lastId = 0;
let failuresInARow = 0;
/** Ends when the first attempt to connect has, so that an early click waits for it. */
const firstAttempt = new Promise((resolve) =>
  events.addEventListener("attempted", resolve, { once: true }),
);

/**
 * Calls a method. One that takes a target gets this page's, unless `params` names another.
 * @template {keyof Methods} Name
 * @param {Name} method
 * @param {Methods[Name]["params"]} params
 * @returns {Promise<Methods[Name]["result"]>}
 */
export async function call(method, params) {
  await firstAttempt;
  if (socket?.readyState !== WebSocket.OPEN) {
    throw new DaemonError(
      "crs cannot be reached, so nothing was done. Try again when it is back.",
      "disconnected",
    );
  }
  lastId += 1;
  const id = lastId;
  const target = page.target ? { Target: page.target } : {};
  const message = JSON.stringify(
    { jsonrpc: "2.0", id, method, params: { ...target, ...params } },
    wellFormed,
  );
  if (new TextEncoder().encode(message).length > MAX_MESSAGE_BYTES)
    throw new DaemonError("That is over 1 MiB; make it shorter.", "usage");
  socket.send(message);
  return new Promise((resolve, reject) => unanswered.set(id, { resolve, reject }));
}

/**
 * Calls `handle` for each such notification. On the page of a pull request, those about others are left out.
 * @template {keyof Notifications} Name
 * @param {Name} name
 * @param {(params: Notifications[Name]) => unknown} handle
 */
export function on(name, handle) {
  events.addEventListener(name, (event) => {
    const params = /** @type {CustomEvent} */ (event).detail;
    if (!page.target || !params.target || params.target === page.target) handle(params);
  });
}

export function connect() {
  const address = new URL(`socket?tab=${page.tab}`, location.href);
  address.protocol = "ws:";
  socket = new WebSocket(address);
  socket.addEventListener("message", (event) => receive(JSON.parse(event.data)));
  socket.addEventListener("close", onClosed);
  socket.addEventListener("open", onOpened);
}

async function onOpened() {
  events.dispatchEvent(new Event("attempted"));
  try {
    // The daemon sends a client nothing before its first request.
    await call("Hello", {});
  } catch {
    // The socket was closed again at once, and `onClosed` says why.
    return;
  }
  hide("connection");
  if (failuresInARow > 0) receive({ method: "EventsMissed", params: {} });
  failuresInARow = 0;
}

/** @param {{ id?: number, method?: string, params?: object, result?: unknown, error?: { message: string, data: { kind: ErrorKind } } }} message */
function receive({ id = 0, method, params, result, error }) {
  if (method) {
    events.dispatchEvent(new CustomEvent(method, { detail: params }));
    return;
  }
  const request = unanswered.get(id);
  unanswered.delete(id);
  if (error) request?.reject(new DaemonError(error.message, error.data.kind));
  else request?.resolve(result);
}

/** @param {CloseEvent} event */
async function onClosed(event) {
  events.dispatchEvent(new Event("attempted"));
  for (const request of unanswered.values()) {
    const doubt =
      "The connection was lost before crs answered. See whether it was done before you try again.";
    request.reject(new DaemonError(doubt, "disconnected"));
  }
  unanswered.clear();
  if (event.code === CLOSED_FOR_GOOD) {
    show("connection", `${event.reason} What you have typed is kept.`, {
      kind: "bad",
      action: ["Reload", () => location.reload()],
    });
  } else if (await hasAnotherSecret()) {
    const advice =
      "crs has been started again, and this page's address no longer works. Open the new one that it printed.";
    show("connection", `${advice} What you have typed will be there.`, { kind: "bad" });
    document.dispatchEvent(new Event(REPLACED));
  } else {
    tryAgainLater();
  }
}

function tryAgainLater() {
  if (failuresInARow === 0) {
    // The browser keeps a text under the server's port, so a server on another one cannot find it.
    const advice = "If you start crs on another port, copy what you type from now on.";
    show(
      "connection",
      `The connection to crs is lost. This page keeps trying, and keeps what you type. ${advice}`,
      { kind: "warn" },
    );
  }
  setTimeout(connect, Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** failuresInARow));
  failuresInARow += 1;
}

/** @returns {Promise<boolean>} A socket's failure does not say why, so this asks for a page. */
async function hasAnotherSecret() {
  const reply = await fetch("socket").catch(() => null);
  return reply?.status === 403;
}

/**
 * Half of a surrogate pair would make the whole message unreadable.
 * @param {string} _key
 * @param {unknown} value
 * @returns {unknown}
 */
function wellFormed(_key, value) {
  return typeof value === "string" ? value.toWellFormed() : value;
}

// What the page tells the user, and what it asks before a step that cannot be taken back.

import { create, find, get, listen } from "./dom.js";

const BRIEF_MESSAGE_MS = 6000;

/**
 * Shows a message. It replaces the last one of the same name.
 * @param {string} name
 * @param {string} text
 * @param {{ kind?: "bad" | "warn", action?: [label: string, act: () => unknown], key?: string }} [options]
 * @returns {HTMLElement}
 */
export function show(name, text, { kind, action, key } = {}) {
  hide(name);
  const message = create(
    "p",
    { id: `message-${name}`, className: `callout ${kind ?? ""}` },
    create("span", {}, text),
  );
  if (action) {
    const [label, act] = action;
    const button = create("button", { type: "button", onclick: act }, label);
    if (key) button.dataset.key = key;
    message.append(button);
  }
  get("#messages").append(message);
  return message;
}

/** @param {string} name */
export function hide(name) {
  find(`#message-${name}`)?.remove();
}

/**
 * Says how something went, for a few seconds.
 * @param {string} text
 */
export function tell(text) {
  const message = show("outcome", text);
  setTimeout(() => message.remove(), BRIEF_MESSAGE_MS);
}

/**
 * Says what went wrong, until the user closes it.
 * @param {unknown} problem An error, or a sentence.
 */
export function complain(problem) {
  show("outcome", sentenceOf(problem), { kind: "bad", action: ["Close", () => hide("outcome")] });
}

/**
 * @param {unknown} problem
 * @returns {string}
 */
export function sentenceOf(problem) {
  return problem instanceof Error ? problem.message : String(problem);
}

/**
 * Tells the user on the page that comes next.
 * @param {string} text
 */
export function tellOnTheNextPage(text) {
  sessionStorage.setItem("message", text);
}

/**
 * @param {string} question
 * @returns {Promise<boolean>}
 */
export function confirmed(question) {
  const dialog = /** @type {HTMLDialogElement} */ (get("#confirmation"));
  get("#confirmation-question").textContent = question;
  dialog.returnValue = "no";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

// A button of the dialog can appear under the pointer between the two halves of a double click.
for (const type of /** @type {const} */ (["mousedown", "click"])) {
  listen(type, "#confirmation", (_, event) => {
    if (event.detail > 1 && event.target instanceof HTMLButtonElement) event.preventDefault();
  });
}

const fromTheLastPage = sessionStorage.getItem("message");
sessionStorage.removeItem("message");
if (fromTheLastPage) tell(fromTheLastPage);

addEventListener("unhandledrejection", (event) => complain(event.reason));

// Emacs's keys. Most only press the nearest control whose `data-key` names them.

import { defineCommand } from "./actions.js";
import { all, around, aroundVisibleFocus, get, listen } from "./dom.js";

/** The elements that have keys of their own. */
const SCOPES = "[data-stop], [data-scope]";
const KEYS_THAT_REPEAT = /Arrow|^[np{}]$/;
const KEYS_OFF = "one-character keys are off";

/** @type {Map<string, (() => boolean)[]>} */
const handlers = new Map();

/**
 * Gives a key a meaning that no control has. A later handler comes before an earlier one.
 * @param {string} key Such as `n`, `Alt+n` or `Shift+ArrowDown`.
 * @param {() => boolean} handle Returns false if the key means nothing here.
 */
export function defineKey(key, handle) {
  handlers.set(key, [handle, ...(handlers.get(key) ?? [])]);
}

/**
 * @param {KeyboardEvent} event
 * @returns {string}
 */
function nameOf(event) {
  // With Alt, a Mac types another character.
  if (event.altKey && !event.ctrlKey && event.code.startsWith("Key"))
    return `Alt+${event.code.slice(3).toLowerCase()}`;
  if (event.key.length === 1 && event.getModifierState("AltGraph")) return event.key;
  if (event.ctrlKey || event.metaKey) return `Ctrl+${event.key}`;
  if (event.altKey && event.key.length > 1) return `Alt+${event.key}`;
  return event.shiftKey && event.key.length > 1 ? `Shift+${event.key}` : event.key;
}

/**
 * The control for a key in the focused item, or in one around it. A thread has the keys of its last comment.
 * @param {string} key
 * @returns {HTMLElement | undefined}
 */
function controlNearTheFocus(key) {
  const selector = `[data-key="${CSS.escape(key)}"]`;
  for (let scope = aroundVisibleFocus(SCOPES); scope; scope = around(scope.parentElement, SCOPES)) {
    const stop = around(scope, "[data-stop]");
    const own = all(selector, scope).filter((control) => around(control, "[data-stop]") === stop);
    const direct = own.filter((control) => around(control, SCOPES) === scope);
    if (own.length > 0) return direct.at(-1) ?? own.at(-1);
  }
  return undefined;
}

/**
 * @param {string} key
 * @returns {HTMLElement | undefined} A message's control comes first, and the page's own before the toolbar's.
 */
function controlOfThePage(key) {
  const selector = `[data-key="${CSS.escape(key)}"]`;
  const controls = all(selector).filter((control) => !around(control, "[data-stop], aside"));
  const inAMessage = controls.find((control) => around(control, "#messages"));
  const inMain = controls.find((control) => around(control, "main"));
  return inAMessage ?? inMain ?? controls[0];
}

/**
 * @param {HTMLElement | undefined} control
 * @returns {boolean}
 */
function press(control) {
  if (!control) return false;
  if (control.matches("input")) control.focus();
  if (!control.matches("input[type=search]")) control.click();
  return true;
}

/**
 * @param {KeyboardEvent} event
 * @param {string} key
 * @returns {boolean} Whether the key is left to the browser.
 */
function isLeftAlone(event, key) {
  const isTyping = around(
    event.target,
    "textarea, select, input:not([type=checkbox], [type=radio])",
  );
  const isTheControlsOwn = key === "Enter" && around(event.target, "a, button, summary, input");
  const isTurnedOff = key.length === 1 && localStorage.getItem(KEYS_OFF);
  // A held key must not confirm or send whatever comes under it next.
  const isHeld = event.repeat && !KEYS_THAT_REPEAT.test(key);
  return Boolean(isTyping || isTheControlsOwn || isTurnedOff || isHeld || isADialogOpen());
}

/** @returns {boolean} */
function isADialogOpen() {
  // A search of the whole page would take a while in a large diff.
  return [...document.body.children].some((child) => child.matches("dialog[open]"));
}

/**
 * @param {string} key
 * @returns {boolean} Whether the key has a meaning here.
 */
function handleKey(key) {
  if (press(controlNearTheFocus(key))) return true;
  if (handlers.get(key)?.some((handle) => handle())) return true;
  return press(controlOfThePage(key));
}

document.addEventListener("keydown", (event) => {
  const key = nameOf(event);
  if (!isLeftAlone(event, key) && handleKey(key)) event.preventDefault();
});

// Escape gives the keys back to the page, and keeps what was typed, as it does in a box to write in.
listen("keydown", ":is(.filters, .open-box) :is(input, select)", (field, event) => {
  if (event.key !== "Escape" || event.isComposing) return;
  event.preventDefault();
  field.blur();
});

defineKey("Enter", () => {
  const fold = document.activeElement;
  if (fold instanceof HTMLDetailsElement) fold.open = !fold.open;
  return fold instanceof HTMLDetailsElement;
});

const keysOff = /** @type {HTMLInputElement} */ (get("#keys-off"));
keysOff.checked = Boolean(localStorage.getItem(KEYS_OFF));
keysOff.addEventListener("change", () =>
  localStorage.setItem(KEYS_OFF, keysOff.checked ? "yes" : ""),
);
defineCommand("help", () => /** @type {HTMLDialogElement} */ (get("#keys")).showModal());

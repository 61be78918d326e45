// Emacs's keys. Most only press the nearest control whose `data-key` names them.

import { defineCommand } from "./actions.js";
import { all, around, find, get, goTo } from "./dom.js";
import { tell } from "./messages.js";

/** The elements that have keys of their own. */
const SCOPES = "[data-stop], [data-scope]";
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
 * The next or the previous of some elements, from the focus or else from the top of the screen.
 * @param {HTMLElement[]} elements In the order of the page.
 * @param {1 | -1} direction
 * @param {string} noun What they are, to tell the user if there is no other.
 * @returns {HTMLElement | undefined}
 */
export function elementAhead(elements, direction, noun) {
  const focused = around(document.activeElement, "main *");
  const box = focused?.getBoundingClientRect();
  const from = focused && box && box.bottom > 0 && box.top < innerHeight ? focused : null;
  const side = direction > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const isAhead = (/** @type {HTMLElement} */ element) =>
    from ? (from.compareDocumentPosition(element) & side) !== 0 : element.getBoundingClientRect().top * direction > 0;
  const next = direction > 0 ? elements.find(isAhead) : elements.findLast(isAhead);
  if (!next) tell(`There is no ${direction > 0 ? "later" : "earlier"} ${noun}.`);
  return next;
}

/** @param {HTMLElement | undefined} item */
export function goToItem(item) {
  if (item?.matches(".file-head")) {
    // A file's heading sticks to the top of the screen, so it is the file that must be scrolled to.
    item.focus({ preventScroll: true });
    item.parentElement?.scrollIntoView({ block: "start" });
  } else if (item) {
    goTo(item, item.offsetHeight > innerHeight / 2 ? "start" : "center");
  }
}

/**
 * @param {KeyboardEvent} event
 * @returns {string}
 */
function nameOf(event) {
  // With Alt, a Mac types another character.
  if (event.altKey && !event.ctrlKey && event.code.startsWith("Key")) return `Alt+${event.code.slice(3).toLowerCase()}`;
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
  for (let scope = around(document.activeElement, SCOPES); scope; scope = around(scope.parentElement, SCOPES)) {
    const stop = around(scope, "[data-stop]");
    const own = all(selector, scope).filter((control) => around(control, "[data-stop]") === stop);
    if (own.length > 0) return own.findLast((control) => around(control, SCOPES) === scope) ?? own.at(-1);
  }
  return undefined;
}

/**
 * @param {string} key
 * @returns {HTMLElement | undefined} A message's control comes first, and the page's own before the toolbar's.
 */
function controlOfThePage(key) {
  const selector = `[data-key="${CSS.escape(key)}"]`;
  const inMain = all(`main ${selector}`).filter((control) => !around(control, "[data-stop]"));
  return find(`#messages ${selector}`) ?? inMain[0] ?? all(selector).find((control) => !around(control, "main, aside"));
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

document.addEventListener("keydown", (event) => {
  const key = nameOf(event);
  const isTyping = around(event.target, "textarea, select, input:not([type=checkbox], [type=radio])");
  const isTheControlsOwn = key === "Enter" && around(event.target, "a, button, summary, input");
  const isTurnedOff = key.length === 1 && localStorage.getItem(KEYS_OFF);
  // A held key must not confirm or send whatever comes under it next.
  const mayRepeat = /Arrow|^[np{}]$/.test(key);
  if (isTyping || isTheControlsOwn || isTurnedOff || (event.repeat && !mayRepeat) || find("dialog[open]")) return;
  if (press(controlNearTheFocus(key)) || handlers.get(key)?.some((handle) => handle()) || press(controlOfThePage(key))) {
    event.preventDefault();
  }
});

/** @returns {HTMLElement[]} The items that no fold hides. */
export function visibleStops() {
  const isFolded = (/** @type {HTMLElement} */ stop) => {
    const outer = stop.localName === "summary" ? stop.parentElement?.parentElement : stop.parentElement;
    return outer?.closest("details:not([open]), [hidden]") || stop.matches(".hides-comments .thread, .hides-annotations .annotation");
  };
  return all("main [data-stop]").filter((stop) => !isFolded(stop));
}

/** @type {[key: string, candidates: () => HTMLElement[], direction: 1 | -1, noun: string][]} */
const STEPS = [
  ["n", visibleStops, 1, "item"],
  ["p", visibleStops, -1, "item"],
  ["N", () => all("main [data-news]"), 1, "news"],
];
for (const [key, candidates, direction, noun] of STEPS) {
  defineKey(key, () => {
    goToItem(elementAhead(candidates(), direction, noun));
    return true;
  });
}

defineKey("Enter", () => {
  const fold = document.activeElement;
  if (fold instanceof HTMLDetailsElement) fold.open = !fold.open;
  return fold instanceof HTMLDetailsElement;
});

const keysOff = /** @type {HTMLInputElement} */ (get("#keys-off"));
keysOff.checked = Boolean(localStorage.getItem(KEYS_OFF));
keysOff.addEventListener("change", () => localStorage.setItem(KEYS_OFF, keysOff.checked ? "yes" : ""));
defineCommand("help", () => /** @type {HTMLDialogElement} */ (get("#keys")).showModal());

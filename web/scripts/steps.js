// The keys that go to the next or the previous thing of a kind.

import { all, aroundVisibleFocus, comesAfter, goTo, indexOfFirst, unfoldAround } from "./dom.js";
import { defineKey } from "./keys.js";
import { tell } from "./messages.js";

/** What lies above this part of the screen's height counts as read. */
const READ_PART = 0.1;

/**
 * @param {string} noun What the elements are, to tell the user if there is no other.
 * @param {{ next: string, previous?: string }} keys
 * @param {() => HTMLElement[]} candidates In the order of the page.
 */
export function defineSteps(noun, { next, previous }, candidates) {
  defineKey(next, () => stepTo(firstAhead(candidates()), `There is no later ${noun}.`));
  if (!previous) return;
  defineKey(previous, () => stepTo(lastBehind(candidates()), `There is no earlier ${noun}.`));
}

/** @param {HTMLElement} item */
export function goToItem(item) {
  if (item.matches(".file-head")) {
    // A file's heading sticks to the top of the screen, so it is the file that must be scrolled to.
    item.focus({ preventScroll: true });
    item.parentElement?.scrollIntoView({ block: "start" });
  } else {
    unfoldAround(item);
    const beginsALongRead = item.matches(".hunk-head") || item.offsetHeight > innerHeight / 2;
    goTo(item, beginsALongRead ? "start" : "center");
  }
}

/**
 * @param {HTMLElement | undefined} item
 * @param {string} ifNone What to say if there is no item.
 * @returns {true}
 */
function stepTo(item, ifNone) {
  if (item) goToItem(item);
  else tell(ifNone);
  return true;
}

/**
 * @param {HTMLElement[]} elements
 * @returns {HTMLElement | undefined} The first after the focus, or else after the top of the screen.
 */
function firstAhead(elements) {
  const focused = aroundVisibleFocus("main *");
  if (!focused) return elements[indexOfFirst(elements, isUnread)];
  return elements[indexOfFirst(elements, (element) => comesAfter(element, focused))];
}

/**
 * @param {HTMLElement[]} elements
 * @returns {HTMLElement | undefined} The last before the focus, or else before the top of the screen.
 */
function lastBehind(elements) {
  const focused = aroundVisibleFocus("main *");
  if (!focused) return elements[indexOfFirst(elements, isUnread) - 1];
  return elements[indexOfFirst(elements, (element) => !comesAfter(focused, element)) - 1];
}

/**
 * @param {HTMLElement} element
 * @returns {boolean}
 */
function isUnread(element) {
  return scrollY === 0 || element.getBoundingClientRect().top > innerHeight * READ_PART;
}

/**
 * @param {HTMLElement} item
 * @returns {boolean}
 */
function isFoldedAway(item) {
  if (item.matches(".hides-comments .thread, .hides-annotations .annotation")) return true;
  // A summary is seen while its own fold is closed.
  const folded = item.localName === "summary" ? item.parentElement : item;
  return Boolean(folded?.parentElement?.closest("details:not([open]), [hidden]"));
}

defineSteps("item", { next: "n", previous: "p" }, () =>
  all("main [data-stop]").filter((item) => !isFoldedAway(item)),
);
defineSteps("news", { next: "N" }, () => all("main [data-news]"));

// Finding and making elements, with their types known.

/** Where one reads, as parts of the screen's height. An update keeps the first in place if it can. */
export const READING_HEIGHTS = [0.25, 0.4, 0.6];

/**
 * @param {string} selector
 * @param {ParentNode} [within]
 * @returns {HTMLElement | null}
 */
export function find(selector, within = document) {
  return within.querySelector(selector);
}

/**
 * An element that the templates always have.
 * @param {string} selector
 * @param {ParentNode} [within]
 * @returns {HTMLElement}
 */
export function get(selector, within = document) {
  const element = find(selector, within);
  if (!element) throw new Error(`This page has no ${selector}. Reload it.`);
  return element;
}

/**
 * @param {string} selector
 * @param {ParentNode} [within]
 * @returns {HTMLElement[]}
 */
export function all(selector, within = document) {
  return /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);
}

/**
 * The element that fits `selector` and is, or holds, `node`.
 * @param {EventTarget | null} node
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export function around(node, selector) {
  return node instanceof Element ? node.closest(selector) : null;
}

/**
 * Calls `handle` for each event on an element that fits `selector`, also on one that is added later.
 * @template {keyof DocumentEventMap} Type
 * @param {Type} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[Type]) => unknown} handle
 */
export function listen(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = around(event.target, selector);
    if (element) handle(element, event);
  });
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function create(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * Unfolds whatever hides the element, scrolls to it and gives it the focus.
 * @param {HTMLElement} element
 * @param {ScrollLogicalPosition} [where]
 */
export function goTo(element, where = "center") {
  unfoldAround(element);
  focusInPlace(element);
  element.scrollIntoView({ block: where });
}

/**
 * Gives any element the focus, and scrolls nothing.
 * @param {HTMLElement} element
 */
export function focusInPlace(element) {
  if (!element.hasAttribute("tabindex") && element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/** @param {HTMLElement} element */
export function unfoldAround(element) {
  for (let outer = element.parentElement; outer; outer = outer.parentElement) {
    const isItsSummary = element.localName === "summary" && outer === element.parentElement;
    if (outer instanceof HTMLDetailsElement && !isItsSummary) outer.open = true;
    if (outer.getAttribute("hidden") === "until-found") {
      // The same event as when the browser's search unfolds it.
      outer.dispatchEvent(new Event("beforematch", { bubbles: true }));
      outer.hidden = false;
    }
  }
}

/**
 * @param {Element} element
 * @returns {boolean}
 */
export function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/**
 * The element that fits `selector` and has or holds the focus, unless the user has scrolled away
 * from the focus. A key must not act on what cannot be seen.
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export function aroundVisibleFocus(selector) {
  const focused = document.activeElement;
  return focused && isOnScreen(focused) ? around(focused, selector) : null;
}

/**
 * The index of the first element that is past some point, or their number if none is. It asks about
 * few of them, since measuring one that is far from the screen makes the browser lay it out.
 * @param {HTMLElement[]} elements In the order of the page.
 * @param {(element: HTMLElement) => boolean} isPast
 * @returns {number}
 */
export function indexOfFirst(elements, isPast) {
  let low = 0;
  let high = elements.length;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (isPast(elements[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * Whether `later` begins after `earlier` does, which it also does if it is inside it.
 * @param {Element} later
 * @param {Element} earlier
 * @returns {boolean}
 */
export function comesAfter(later, earlier) {
  return Boolean(earlier.compareDocumentPosition(later) & Node.DOCUMENT_POSITION_FOLLOWING);
}

/**
 * Makes a change to the page so that what is being read or typed stays where it is on the screen,
 * and keeps the focus.
 * @param {() => void} change
 */
export function withoutMoving(change) {
  const anchors = readersAnchors();
  const topsBefore = anchors.map((anchor) => anchor.getBoundingClientRect().top);
  const candidates = focusCandidates();
  change();
  const focused = around(document.activeElement, "body *");
  if (!focused || !isShown(focused)) {
    const next = candidates.find(isShown);
    if (next) focusInPlace(next);
  }
  const kept = anchors.findIndex(isShown);
  if (kept < 0) return;
  const shift = anchors[kept].getBoundingClientRect().top - topsBefore[kept];
  if (Math.abs(shift) >= 1) scrollBy(0, shift);
}

/**
 * @param {Element} element
 * @returns {boolean}
 */
function isShown(element) {
  return element.isConnected && element.checkVisibility();
}

/** @returns {Element[]} What the user may be looking at, the likeliest first. */
function readersAnchors() {
  // At the top of the page, something new is meant to be seen.
  const heights = scrollY > 0 ? READING_HEIGHTS : [];
  const { left, width } = get("main").getBoundingClientRect();
  const read = heights.map((part) =>
    document.elementFromPoint(left + width * 0.7, innerHeight * part),
  );
  return [elementInUse(), ...read].filter((element) => element !== null);
}

/** @returns {HTMLElement | null} The box that is typed in, or the part of a diff that has the focus. */
function elementInUse() {
  const composer = aroundVisibleFocus("main .composer");
  if (composer) return find("textarea", composer);
  const part = aroundVisibleFocus("#files :is(.line, [data-stop])");
  // A heading that sticks to the top of the screen says nothing of where the page is.
  const file = part?.matches(".file-head") ? part.parentElement : null;
  return file && file.getBoundingClientRect().top < 0 ? null : (file ?? part);
}

/** @returns {HTMLElement[]} The focused element, and then those that get the focus if it goes. */
function focusCandidates() {
  const focused = around(document.activeElement, "body *");
  const item = around(focused, "[data-stop]");
  const outerItem = item && around(item.parentElement, "[data-stop]");
  const nextItem = item && itemAfter(item);
  return [focused, item, outerItem, lineAbove(focused), nextItem].filter(
    (element) => element !== null,
  );
}

/**
 * @param {HTMLElement | null} element
 * @returns {HTMLElement | null} The line of the diff under which it stands, in a note or a box.
 */
export function lineAbove(element) {
  const notes = around(element, ".line-notes");
  return around(notes?.previousElementSibling ?? null, ".line");
}

/**
 * @param {HTMLElement} item
 * @returns {HTMLElement | null}
 */
export function itemAfter(item) {
  for (let outer = around(item, "main *"); outer; outer = around(outer.parentElement, "main *")) {
    const next = outer.nextElementSibling;
    const nextItem = next?.matches("[data-stop]")
      ? around(next, "*")
      : next && find("[data-stop]", next);
    if (nextItem) return nextItem;
  }
  return null;
}

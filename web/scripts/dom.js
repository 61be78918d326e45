// Finding and making elements, with their types known.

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
  if (!element.hasAttribute("tabindex") && element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: where });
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
 * Makes a change to the page so that what is being read or typed stays where it is on the screen.
 * @param {() => void} change
 */
export function withoutMoving(change) {
  const anchors = readersAnchors().map((element) => ({ element, top: element.getBoundingClientRect().top }));
  change();
  const kept = anchors.find(({ element }) => element.isConnected && element.checkVisibility());
  const shift = kept ? kept.element.getBoundingClientRect().top - kept.top : 0;
  if (Math.abs(shift) >= 1) scrollBy(0, shift);
}

/** @returns {Element[]} What the user may be looking at, the likeliest first. */
function readersAnchors() {
  const isOnScreen = (/** @type {Element} */ element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  };
  const typedIn = around(document.activeElement, "main textarea");
  const { left, width } = get("main").getBoundingClientRect();
  // At the top of the page, something new is meant to be seen.
  const heights = scrollY > 0 ? [0.25, 0.4, 0.6] : [];
  const read = heights.map((part) => document.elementFromPoint(left + width * 0.6, innerHeight * part));
  return [typedIn && isOnScreen(typedIn) ? typedIn : null, ...read].filter((element) => element !== null);
}

// Making an element like a newer version of itself, without replacing what has not changed. The focus,
// the selection, open folds and what is typed all stay.

/** The attributes that hold what the user has done, and not what the server has said. */
const USERS_ATTRIBUTES = new Set(["open", "aria-disabled"]);

/**
 * @param {Element} old
 * @param {Element} fresh It is taken apart.
 */
export function morph(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (USERS_ATTRIBUTES.has(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (!isOurs(old)) morphChildren(old, fresh);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function morphChildren(old, fresh) {
  const fromServer = [...old.childNodes].filter((child) => idOf(child) || !isOurs(child));
  const byId = new Map(fromServer.filter(idOf).map((child) => [idOf(child), child]));
  const withoutId = fromServer.filter((child) => !idOf(child));
  const pairs = [...fresh.childNodes].map((child) => {
    const index = idOf(child) ? -1 : withoutId.findIndex((candidate) => kindOf(candidate) === kindOf(child));
    const twin = index >= 0 ? withoutId.splice(index, 1)[0] : byId.get(idOf(child));
    return { child, twin: twin?.nodeName === child.nodeName ? twin : undefined };
  });
  const twins = new Set(pairs.map(({ twin }) => twin));
  for (const child of fromServer) {
    if (!twins.has(child)) child.remove();
  }
  let next = old.firstChild;
  for (const { child, twin } of pairs) {
    while (next && next !== twin && !twins.has(next)) next = next.nextSibling;
    if (twin && twin === next) next = next.nextSibling;
    else old.insertBefore(twin ?? child, next);
    if (twin instanceof Element && child instanceof Element) morph(twin, child);
    else if (twin && twin.nodeValue !== child.nodeValue) twin.nodeValue = child.nodeValue;
  }
}

/**
 * Whether a script owns the node's content, as it does that of a box in which the user writes.
 * @param {Node} node
 * @returns {boolean}
 */
function isOurs(node) {
  return node instanceof Element && node.hasAttribute("data-keep");
}

/**
 * @param {Node} node
 * @returns {string}
 */
function idOf(node) {
  return node instanceof Element ? node.id : "";
}

/**
 * Nodes of one kind can stand for one another. A button must not turn into one that does something else
 * while it has the focus.
 * @param {Node} node
 * @returns {string}
 */
function kindOf(node) {
  if (!(node instanceof HTMLElement)) return node.nodeName;
  return [node.nodeName, node.classList[0], node.dataset.key, node.dataset.call, node.getAttribute("name"), node.getAttribute("value")].join();
}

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
  if (!isOwnedByAScript(old)) morphChildren(old, fresh);
}

/**
 * Removes a node, but leaves in its place the boxes in which the user is writing.
 * @param {ChildNode} node
 */
export function removeSparingComposers(node) {
  const composers = node instanceof Element ? node.querySelectorAll(".composer") : [];
  node.replaceWith(...composers);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function morphChildren(old, fresh) {
  const fromServer = [...old.childNodes].filter((child) => idOf(child) || !isOwnedByAScript(child));
  const freshChildren = [...fresh.childNodes];
  const matches = matchesAmong(fromServer, freshChildren);
  /** @type {Set<Node>} */
  const staying = new Set(matches.values());
  for (const child of fromServer) {
    if (!staying.has(child)) removeSparingComposers(child);
  }
  let next = old.firstChild;
  for (const child of freshChildren) {
    const match = matches.get(child);
    while (next && !staying.has(next)) next = next.nextSibling;
    if (next && next === match) next = next.nextSibling;
    else old.insertBefore(match ?? child, next);
    if (match instanceof Element && child instanceof Element) morph(match, child);
    else if (match && match.nodeValue !== child.nodeValue) match.nodeValue = child.nodeValue;
  }
}

/**
 * For each fresh node that has one, the old node that stands for it.
 * @param {ChildNode[]} oldNodes
 * @param {ChildNode[]} freshNodes
 * @returns {Map<ChildNode, ChildNode>}
 */
function matchesAmong(oldNodes, freshNodes) {
  const unpaired = Map.groupBy(oldNodes, kindOf);
  const matches = new Map();
  for (const node of freshNodes) {
    const match = unpaired.get(kindOf(node))?.shift();
    if (match) matches.set(node, match);
  }
  return matches;
}

/**
 * Whether a script owns the node's content, as it does that of a box in which the user writes.
 * @param {Node} node
 * @returns {boolean}
 */
function isOwnedByAScript(node) {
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
  if (!(node instanceof HTMLElement)) return `${node.nodeName}#${idOf(node)}`;
  if (node.id) return `${node.nodeName}#${node.id}`;
  const { key, call } = node.dataset;
  const choice = node.matches("button, [type=radio]") ? node.getAttribute("value") : "";
  return [node.nodeName, node.classList[0], key, call, node.getAttribute("name"), choice].join();
}

// What the server has told this page, and how the page asks it for more HTML.

export const page = {
  /** The last part of the path, such as `diff`. It is empty for the list. */
  name: document.body.dataset.page ?? "",
  tab: document.body.dataset.tab ?? "",
  /** The canonical target, or empty on a page that has none. */
  target: decodeURIComponent(document.body.dataset.target ?? ""),
  isLocal: "local" in document.body.dataset,
};

/**
 * Fetches a page or a part of one. A failure has the server's sentence as its message.
 * @param {string} name
 * @param {Record<string, string | number | boolean | null | undefined>} params Those that are false or absent are left out.
 * @param {RequestInit} [options]
 * @returns {Promise<DocumentFragment>}
 */
export async function fetchHtml(name, params, options = {}) {
  const query = new URLSearchParams();
  if (page.target) query.set("target", page.target);
  for (const [key, value] of Object.entries(params)) {
    if (value || value === 0) query.set(key, String(value));
  }
  const reply = await fetch(`./${name}?${query}`, {
    ...options,
    headers: { "Crs-Tab": page.tab },
  }).catch(() => {
    throw new Error("crs cannot be reached. Check that it still runs.");
  });
  const text = await reply.text();
  if (!reply.ok) throw new Error(text);
  const template = document.createElement("template");
  template.innerHTML = text;
  return template.content;
}

/**
 * @param {string} target
 * @returns {string} The address of its newest diff.
 */
export function diffAddress(target) {
  return `diff?${new URLSearchParams({ target, news: "keep" })}`;
}

/** @returns {Record<string, string>} The params in this page's address. */
export function ownParams() {
  return Object.fromEntries(new URLSearchParams(location.search));
}

/**
 * Changes one param of this page's address, with no new step for Back.
 * @param {string} name
 * @param {string | null} value Null removes it.
 */
export function setOwnParam(name, value) {
  const address = new URL(location.href);
  if (value === null) address.searchParams.delete(name);
  else address.searchParams.set(name, value);
  history.replaceState(null, "", address);
}

/**
 * Makes a function that runs `work`, but never twice at once. Calls during a run lead to one more after it.
 * @param {() => Promise<void>} work
 * @returns {() => Promise<void>} Its promise ends with a run that began after the call.
 */
export function oneAtATime(work) {
  /** @type {Promise<void>} */
  let running = Promise.resolve();
  /** @type {Promise<void> | null} */
  let waiting = null;
  const start = () => {
    waiting = null;
    running = work();
    return running;
  };
  return () => {
    waiting ??= running.then(start, start);
    return waiting;
  };
}

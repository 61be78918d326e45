// Finding what an id or the address names, and going to the comment that a page was opened at.

import { goTo } from "./dom.js";

/**
 * The element with this id, as the templates write one.
 * @param {string} prefix
 * @param {string} id
 * @returns {HTMLElement | null}
 */
export function elementFor(prefix, id) {
  // The filter `encoded` also encodes these few characters, and leaves slashes.
  const encoded = encodeURIComponent(id)
    .replace(/[!'()*~]/g, percentEncoded)
    .replaceAll("%2F", "/");
  return document.getElementById(prefix + encoded);
}

/**
 * @param {string} character
 * @returns {string}
 */
function percentEncoded(character) {
  return `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
}

/** @returns {URLSearchParams} What the end of the address says of a place on the page. */
export function namedPlace() {
  return new URLSearchParams(location.hash.slice(1));
}

const comment = elementFor("comment-", namedPlace().get("comment") ?? "");
if (comment) goTo(comment);

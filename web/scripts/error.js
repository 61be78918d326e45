// The only script of the error page, which is drawn without knowing its target.

import { get } from "./dom.js";
import { diffAddress, ownParams } from "./page.js";

const { target } = ownParams();
const link = /** @type {HTMLAnchorElement} */ (get("#to-the-diff"));
// What was pasted into the box and could not be opened has no diff.
if (target && !location.pathname.endsWith("/open")) {
  link.search = new URL(diffAddress(target), location.href).search;
  link.hidden = link.href === location.href;
}

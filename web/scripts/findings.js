// Keeping the focus on the last finding of a report when it moves into a fold, so that `u` can undo that.

import { all, around, find, goTo } from "./dom.js";
import { UPDATED } from "./live.js";

/** @type {HTMLElement | null} */
let focused = null;

document.addEventListener("focusin", (event) => {
  focused = around(event.target, ".finding");
});

document.addEventListener(UPDATED, () => {
  if (!focused || focused.isConnected) return;
  const moved = find(`.finding[data-finding="${CSS.escape(focused.dataset.finding ?? "")}"]`);
  focused = null;
  // While others are left, the focus goes on to the next.
  const areOthersLeft = all(".finding").some((one) => !around(one, "details:not([open])"));
  if (moved && !areOthersLeft) goTo(moved, "nearest");
});

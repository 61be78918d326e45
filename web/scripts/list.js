// The list's filter, which applies as one types and is kept in the address.

import { on } from "./daemon.js";
import { find, get, goTo } from "./dom.js";
import { redraw } from "./live.js";
import { hide, show } from "./messages.js";
import { setOwnParam } from "./page.js";

const filters = /** @type {HTMLFormElement} */ (get("#filters"));

filters.addEventListener("input", () => {
  for (const [name, value] of new FormData(filters)) setOwnParam(name, String(value) || null);
  return redraw();
});

// Enter goes on to the first row that is left, where the keys of a row work.
filters.addEventListener("submit", async (event) => {
  event.preventDefault();
  await redraw();
  const first = find(".row");
  if (first) goTo(first);
});

on("FetchProgress", ({ done, total }) => {
  if (done < total) show("fetching", `Fetching ${done} of ${total}…`);
  else hide("fetching");
});

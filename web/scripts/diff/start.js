// Where the page of a diff starts, with the keys that move through it.

import { defineCommand } from "../actions.js";
import { on } from "../daemon.js";
import { all, around } from "../dom.js";
import { defineKey, elementAhead, goToItem, visibleStops } from "../keys.js";
import { redraw, update } from "../live.js";
import { tell } from "../messages.js";
import "./context.js";
import { loadGroup, loadWhatIsDue } from "./loading.js";
import "./marks.js";
import { showMovedCode } from "./moved.js";
import { goToNamedLine, goToNamedNote } from "./places.js";
import "./selection.js";

/**
 * @param {() => HTMLElement[]} candidates
 * @param {string} noun
 * @param {[next: string, previous?: string]} keys
 */
function defineSteps(candidates, noun, [next, previous]) {
  const stepBy = (/** @type {1 | -1} */ direction) => () => {
    const found = elementAhead(candidates(), direction, noun);
    if (found) loadGroup(around(found, ".lines") ?? undefined).then(() => goToItem(found));
    return true;
  };
  defineKey(next, stepBy(1));
  if (previous) defineKey(previous, stepBy(-1));
}

defineSteps(visibleStops, "item", ["n", "p"]);
defineSteps(() => all(".file-head"), "file", ["}", "{"]);
defineSteps(() => all(".hunk-head"), "hunk", ["Alt+n", "Alt+p"]);
defineSteps(() => all("main [data-unresolved]"), "open thread", ["u", "U"]);
defineSteps(() => all("main [data-news]"), "news", ["N"]);

for (const kind of ["comments", "annotations"]) {
  defineCommand(`hide-${kind}`, () =>
    update(() => {
      const areHidden = document.body.classList.toggle(`hides-${kind}`);
      tell(areHidden ? `The ${kind} are hidden. The same key shows them again.` : `The ${kind} are shown.`);
    }),
  );
}

on("EventsMissed", loadWhatIsDue);

loadWhatIsDue();
goToNamedLine();
redraw().then(goToNamedNote).then(showMovedCode);

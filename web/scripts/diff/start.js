// Where the page of a diff starts.

import { defineCommand } from "../actions.js";
import { isDisconnection } from "../daemon.js";
import { all, get } from "../dom.js";
import { redraw, update } from "../live.js";
import { complain, tell } from "../messages.js";
import { defineSteps } from "../steps.js";
import { tellOfAChangeOutOfSight } from "./changes.js";
import "./commenting.js";
import "./context.js";
import "./cursor.js";
import { files } from "./lines.js";
import { startLoading } from "./loading.js";
import "./marks.js";
import { showMovedCode } from "./moved.js";
import { fetchThreads } from "./notes.js";
import { goToFirstPlace } from "./places.js";
import "./ranges.js";

/** Ends when the page has its notes, and shows the place that it was opened at. */
export async function startDiff() {
  startLoading();
  // The threads are asked for first, so that `redraw` finds none to wait for.
  const notesFetched = Promise.all([fetchThreads(), redraw()]);
  await Promise.all([notesFetched, goToFirstPlace(notesFetched)]).catch(complain);
  tellOfAChangeOutOfSight();
  showMovedCode().catch((error) => isDisconnection(error) || complain(error));
}

defineSteps("file", { next: "}", previous: "{" }, () =>
  files.map((file) => get(".file-head", file)),
);
defineSteps("hunk", { next: "Alt+n", previous: "Alt+p" }, () => all(".hunk-head"));
defineSteps("open thread", { next: "u", previous: "U" }, () => all("main [data-unresolved]"));

for (const kind of ["comments", "annotations"]) {
  defineCommand(`hide-${kind}`, () => {
    update(() => document.body.classList.toggle(`hides-${kind}`));
    const areHidden = document.body.classList.contains(`hides-${kind}`);
    tell(
      areHidden
        ? `The ${kind} are hidden. The same key shows them again.`
        : `The ${kind} are shown.`,
    );
  });
}

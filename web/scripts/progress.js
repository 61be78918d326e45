// The last step of each conversation with a model, while a report is being made.

import { on } from "./daemon.js";
import { all, create, withoutMoving } from "./dom.js";
import { redraw, UPDATED } from "./live.js";
import { elementFor } from "./places.js";

/** @import { Notifications } from "#protocol" */

const MARKS = { waiting: "○", running: "●", done: "✓", failed: "✗" };

/** @type {Map<string, Map<string, Notifications["AIRunProgress"]>>} By feature, and then by conversation. */
const lastSteps = new Map();

function showSteps() {
  for (const [feature, steps] of lastSteps) {
    const rows = [...steps].map(([name, { state, message }]) =>
      create("li", { className: "line-row" }, create("strong", { title: state }, `${MARKS[state]} ${name}`), create("span", { className: "excerpt" }, message)),
    );
    elementFor("progress-", feature)?.replaceChildren(...rows);
  }
}

on("AIRunProgress", (step) => {
  const steps = lastSteps.get(step.feature);
  lastSteps.set(step.feature, (steps ?? new Map()).set(step.stream ?? "The run", step));
  if (all(".progress").length > 0) withoutMoving(showSteps);
  // A run that another client has started is first heard of here.
  return steps || "preview" in document.body.dataset || "still" in document.body.dataset ? undefined : redraw();
});

on("AIRunFinished", ({ feature }) => lastSteps.delete(feature));

document.addEventListener(UPDATED, showSteps);

// The last step of each conversation with a model, while a report is being made.

import { on } from "./daemon.js";
import { create, withoutMoving } from "./dom.js";
import { redrawUnlessStill, UPDATED } from "./live.js";
import { elementFor } from "./places.js";

/** @import { Notifications } from "#protocol" */
/** @typedef {Notifications["AIRunProgress"]} RunStep */

const STATE_MARKS = { waiting: "○", running: "●", done: "✓", failed: "✗" };

/** @type {Map<string, Map<string, RunStep>>} By feature, and then by conversation. */
const lastSteps = new Map();

/**
 * @param {string} conversation
 * @param {RunStep} step
 * @returns {HTMLElement}
 */
function rowFor(conversation, { state, message }) {
  const mark = create(
    "span",
    { className: state, role: "img", ariaLabel: state },
    STATE_MARKS[state],
  );
  const name = create("strong", {}, conversation);
  const words = create("span", { className: "excerpt quiet" }, message);
  return create("li", { className: "line-row" }, mark, name, words);
}

/** @param {string} feature */
function showSteps(feature) {
  const steps = [...(lastSteps.get(feature) ?? [])];
  const rows = steps.map(([conversation, step]) => rowFor(conversation, step));
  elementFor("progress-", feature)?.replaceChildren(...rows);
}

on("AIRunProgress", (step) => {
  const steps = lastSteps.get(step.feature) ?? new Map();
  const isTheFirstStep = steps.size === 0;
  steps.set(step.stream ?? "The run", step);
  lastSteps.set(step.feature, steps);
  if (elementFor("progress-", step.feature)) withoutMoving(() => showSteps(step.feature));
  // A run that another client has started is first heard of here.
  if (isTheFirstStep) redrawUnlessStill();
});

on("AIRunFinished", ({ feature }) => lastSteps.delete(feature));
on("EventsMissed", () => lastSteps.clear());

document.addEventListener(UPDATED, () => [...lastSteps.keys()].forEach(showSteps));

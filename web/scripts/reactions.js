// Choosing a reaction to a comment.

import { defineCommand } from "./actions.js";
import { around, get, listen } from "./dom.js";

const template = /** @type {HTMLTemplateElement} */ (get("#reactions-template"));
const choices = get(".reaction-choices", document.importNode(template.content, true));

/** @type {HTMLElement | null} The button beside which the choices are shown. */
let opener = null;

/** @param {HTMLElement} button */
function openChoices(button) {
  for (const choice of choices.querySelectorAll("button")) {
    choice.dataset.params = JSON.stringify({ ID: button.dataset.post, Emoji: choice.value });
  }
  opener = button;
  opener.ariaExpanded = "true";
  // The button stays where it is, so that a second click on it cannot land on a choice.
  opener.before(choices);
  // If a choice had the focus, a stray space would send it.
  choices.focus();
}

function closeChoices() {
  if (!opener) return;
  if (choices.contains(document.activeElement)) opener.focus();
  choices.remove();
  opener.ariaExpanded = "false";
  opener = null;
}

defineCommand("react", (button) => {
  const wasOpen = opener === button;
  closeChoices();
  if (!wasOpen) openChoices(button);
});

listen("keydown", ".reaction-choices", (_, event) => {
  if (event.key === "Escape") closeChoices();
});

document.addEventListener("click", (event) => {
  if (!around(event.target, '[data-command="react"]')) closeChoices();
});

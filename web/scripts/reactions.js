// Choosing a reaction to a comment.

import { defineCommand } from "./actions.js";
import { around, find, get, listen } from "./dom.js";

const template = /** @type {HTMLTemplateElement} */ (get("#reactions-template"));

function closeChoices() {
  const choices = find(".reaction-choices");
  const opener = find('[data-command="react"][aria-expanded="true"]');
  if (choices?.contains(document.activeElement)) opener?.focus();
  opener?.setAttribute("aria-expanded", "false");
  choices?.remove();
}

defineCommand("react", (opener) => {
  const wasOpen = opener.ariaExpanded === "true";
  closeChoices();
  if (wasOpen) return;
  const choices = get(".reaction-choices", document.importNode(template.content, true));
  for (const choice of choices.querySelectorAll("button")) {
    choice.dataset.params = JSON.stringify({ ID: opener.dataset.post, Emoji: choice.value });
  }
  opener.ariaExpanded = "true";
  // The button stays where it is, so that a second click on it cannot land on a choice.
  opener.before(choices);
  // If a choice had the focus, a stray space would send it.
  choices.focus();
});

listen("keydown", ".reaction-choices", (_, event) => {
  if (event.key === "Escape") closeChoices();
});

document.addEventListener("click", (event) => {
  if (!around(event.target, '[data-command="react"]')) closeChoices();
});

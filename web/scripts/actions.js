// Buttons and forms that call one method, which their attributes name.

import { call, isDisconnection } from "./daemon.js";
import { all, listen } from "./dom.js";
import { redraw } from "./live.js";
import { complain, confirmed, hide, tell, tellOnTheNextPage } from "./messages.js";
import { unlessWarningsChanged } from "./preview.js";

/** @import { Methods } from "#protocol" */

/** The event on the document after a button has called its method. */
export const PERFORMED = "crs-performed";

/** @type {Map<string, (button: HTMLElement) => unknown>} */
const commands = new Map();

/**
 * What to say once a method has worked, in place of its own `message`.
 * @type {{ [Name in keyof Methods]?: (result: Methods[Name]["result"]) => string }}
 */
const OUTCOMES = {
  SubmitReview: ({ url }) => (url ? "Your review is on GitHub." : "Your review is handed back."),
  PublishReview: () => "The deep review is on GitHub.",
  CloseReview: () => "The deep review is closed, and nothing was published.",
  MergePR: ({ merge }) => MERGE_OUTCOMES[merge],
  RefreshPR: ({ updated }) => (updated ? "Refreshed." : "Nothing has changed."),
  FetchQueue: ({ fetched }) => `Pull requests that are stored for offline work: ${fetched}.`,
  AdoptFindings: ({ drafts, skipped }) =>
    [`Findings adopted as drafts: ${drafts.length}.`, ...skipped].join(" "),
  UpdateFinding: ({ verdict, draft }) =>
    draft ? "It is now a draft of your own review." : savedWithVerdict(verdict),
  AcceptAxis: ({ verdict }) => savedWithVerdict(verdict),
  // The report itself says that it runs.
  RunAIFeature: () => "",
};

const MERGE_OUTCOMES = {
  merged: "Merged.",
  queued: "It is in the merge queue.",
  auto: "Auto-merge is on.",
};

/**
 * @param {string | null} verdict
 * @returns {string}
 */
function savedWithVerdict(verdict) {
  if (!verdict) return "Saved.";
  return `Saved. The deep review says “${verdict[0].toUpperCase()}${verdict.slice(1)}”.`;
}

/**
 * Says what the buttons with this `data-command` do.
 * @param {string} name
 * @param {(button: HTMLElement) => unknown} run
 */
export function defineCommand(name, run) {
  commands.set(name, run);
}

/**
 * Calls a method. A result that is a refusal is thrown.
 * @template {keyof Methods} Name
 * @param {Name} method
 * @param {Methods[Name]["params"]} params
 * @returns {Promise<string>} The sentence to show, which is empty if the page shows the result well enough.
 */
export async function callForOutcome(method, params) {
  /** @type {any} */
  const result = await call(method, params);
  if (result.state === "queued") return `It waits in the outbox. ${result.message}`;
  const refusal = result.okay === false && (result.message || result.errors?.join(" "));
  if (refusal) throw new Error(refusal);
  return OUTCOMES[method]?.(result) ?? result.message ?? "";
}

/**
 * Runs `work` unless the element is busy with it already. The element is not disabled meanwhile,
 * since it would lose the focus.
 * @param {HTMLElement} element
 * @param {() => Promise<void>} work
 * @returns {Promise<void>}
 */
export async function whileBusy(element, work) {
  if (element.ariaDisabled === "true") return;
  element.ariaDisabled = "true";
  try {
    await work();
  } finally {
    element.ariaDisabled = null;
  }
}

/**
 * Calls the method that the attributes name, and shows what came of it.
 * @param {DOMStringMap} attributes
 * @param {Record<string, unknown>} [fields] More params.
 * @param {() => Promise<void>} [onDone] What to do first once it has worked.
 * @returns {Promise<void>}
 */
export async function perform(attributes, fields = {}, onDone = async () => {}) {
  const method = /** @type {keyof Methods} */ (attributes.call);
  const params = { ...JSON.parse(attributes.params ?? "{}"), ...fields };
  if (attributes.confirm && !(await confirmed(attributes.confirm))) return;
  hide("outcome");
  try {
    const makeCall = () => callForOutcome(method, params);
    const sentence = await unlessWarningsChanged(method, params, makeCall);
    const outcome = sentence || (attributes.done ?? "");
    await onDone();
    if (attributes.then) {
      tellOnTheNextPage(outcome);
      location.assign(attributes.then);
      return;
    }
    if (outcome) tell(outcome);
  } catch (error) {
    complain(error);
    if (isDisconnection(error)) return;
  }
  document.dispatchEvent(new Event(PERFORMED));
  await redraw();
}

/**
 * @param {HTMLFormElement} form
 * @returns {Record<string, unknown>} Its fields as params. A ticked box is true.
 */
export function fieldsOf(form) {
  /** @type {Record<string, unknown>} */
  const fields = Object.fromEntries(new FormData(form));
  for (const box of all("input[type=checkbox][name]:checked", form)) {
    fields[/** @type {HTMLInputElement} */ (box).name] = true;
  }
  return fields;
}

listen("click", "button[data-call]", (button, event) => {
  // The second half of a double click can land on a button that has just moved under the pointer.
  if (event.detail > 1) return;
  return whileBusy(button, () => perform(button.dataset));
});

listen("click", "[data-command]", (button) => commands.get(button.dataset.command ?? "")?.(button));

listen("submit", "form[data-call]:not([data-body-from])", (form, event) => {
  event.preventDefault();
  // The button that was pressed can have params and a question of its own.
  const button = event.submitter ?? form;
  const buttonsParams = JSON.parse(button.dataset.params ?? "{}");
  const fields = { ...fieldsOf(/** @type {HTMLFormElement} */ (form)), ...buttonsParams };
  const confirm = button.dataset.confirm ?? form.dataset.confirm;
  return whileBusy(button, () => perform({ ...form.dataset, confirm }, fields));
});

listen("change", "form[data-submit-on-change]", (form) => {
  /** @type {HTMLFormElement} */ (form).requestSubmit();
});

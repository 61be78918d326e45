// What a text can be written for, and how each kind is saved or sent.

import { callForOutcome } from "./actions.js";
import { call, DaemonError } from "./daemon.js";
import { find } from "./dom.js";
import { redraw } from "./live.js";

/** @import { Finding } from "#protocol" */

/**
 * @typedef {object} WritingJob It is stored with a half-typed text, so a field must keep its meaning.
 * @property {keyof typeof JOB_KINDS} kind
 * @property {any} params The params of its method, but for the text.
 * @property {string} [slot] The id of the element that it is written in.
 * @property {string} [text] The text to begin with, which is the one that it replaces if it is an edit.
 * @property {string} [about] Its subject, in a few words.
 * @property {string} [thread] The id of the thread that it replies in.
 * @property {string | null} [diff] For a reply in a round, the id of the diff that it was begun in.
 * @property {string} [code] The lines that it is about, for a suggestion.
 * @property {boolean} [mayBeSent] Whether it was on its way to GitHub when the page last heard of it.
 * @property {string} [quote] The last of those lines, to show while the box is not under them.
 */

/**
 * @typedef {object} JobKind
 * @property {(job: WritingJob) => string} label
 * @property {string} button
 * @property {string} [confirm] A question to ask before it is sent.
 * @property {boolean} [mayBeEmpty]
 * @property {boolean} [mayLoseItsPlace] Whether its lines, thread or draft can go while it is written.
 * @property {(job: WritingJob, text: string) => Promise<string>} finish Gives a sentence to show, or an empty one.
 */

/** The event on the document when a question has been asked. Its detail is the chat's id. */
export const ASKED = "crs-asked";

/**
 * @param {{ Filename: string, Line?: number, Side?: string, StartLine?: number, StartSide?: string }} place
 * @returns {string}
 */
export function nameOfPlace({ Filename, Line, Side, StartLine, StartSide }) {
  if (!Line) return Filename;
  if (StartLine && StartSide !== Side) {
    const [from, to] = Side === "LEFT" ? ["new", "old"] : ["old", "new"];
    return `${Filename}, from ${from} line ${StartLine} to ${to} line ${Line}`;
  }
  const lines = StartLine ? `${StartLine}–${Line}` : Line;
  return Side === "LEFT" ? `${Filename}:${lines} (old side)` : `${Filename}:${lines}`;
}

/** @satisfies {Record<string, JobKind>} */
export const JOB_KINDS = {
  comment: {
    label: (job) => `Comment on ${nameOfPlace(job.params)}`,
    button: "Save draft",
    mayLoseItsPlace: true,
    finish: (job, Body) => callForOutcome("AddComment", { ...job.params, Body }),
  },
  reply: {
    label: (job) => `Reply to ${job.about}`,
    button: "Save draft",
    mayLoseItsPlace: true,
    finish: (job, Body) => callForOutcome("AddComment", { ...job.params, DiffID: job.diff, Body }),
  },
  "draft-edit": {
    label: (job) => `Your draft on ${job.about}`,
    button: "Save draft",
    mayLoseItsPlace: true,
    finish: saveEdit,
  },
  "posted-edit": {
    label: () => "Your comment on GitHub",
    button: "Change it now",
    confirm: "Change this comment on GitHub now?",
    mayLoseItsPlace: true,
    finish: saveEdit,
  },
  "round-edit": {
    label: () => "Your comment",
    button: "Save",
    mayLoseItsPlace: true,
    finish: saveEdit,
  },
  conversation: {
    label: () => "A comment in the discussion",
    button: "Send now",
    confirm: "Post this comment on GitHub now?",
    finish: (_, Body) => callForOutcome("PostComment", { Body }),
  },
  summary: {
    label: () => "The summary of your review",
    button: "Save",
    mayBeEmpty: true,
    finish: async (job, Body) => {
      await checkSummaryUnchanged(job, Body);
      return callForOutcome("SetFeedback", { Body, OldBody: job.text ?? "" });
    },
  },
  "summary-addition": {
    label: () => "An addition to the summary of your review",
    button: "Add to the summary",
    finish: async (_, text) => {
      const { feedback } = await call("GetDrafts", {});
      await callForOutcome("SetFeedback", {
        Body: `${feedback}\n\n${text}`.trim(),
        OldBody: feedback,
      });
      return "It is at the end of your review's summary.";
    },
  },
  dismissal: {
    label: (job) => `Why is this wrong or unwanted? You may leave that out. “${job.about}”`,
    button: "Dismiss",
    mayBeEmpty: true,
    finish: (job, Reason) => callForOutcome("UpdateFinding", { ...job.params, Reason }),
  },
  "finding-edit": {
    label: () => "The finding's title on the first line, and then its text",
    button: "Save",
    mayBeEmpty: true,
    finish: saveFinding,
  },
  question: {
    label: (job) => `Ask a model about ${job.about}`,
    button: "Ask",
    finish: async (job, Question) => {
      const { chat } = await call("Ask", { ...job.params, Question });
      document.dispatchEvent(new CustomEvent(ASKED, { detail: chat }));
      return "";
    },
  },
};

/**
 * @param {WritingJob} job
 * @param {string} Body
 * @returns {Promise<string>}
 */
async function saveEdit(job, Body) {
  try {
    return await callForOutcome("EditComment", { ...job.params, Body, OldBody: job.text });
  } catch (error) {
    if (error instanceof DaemonError && error.kind === "refused") {
      await redraw();
      checkUnchanged("This comment", job, shownTextOf(job), Body);
    }
    throw error;
  }
}

/**
 * @param {WritingJob} job
 * @param {string} text
 * @returns {Promise<string>}
 */
async function saveFinding(job, text) {
  const { output } = await call("GetAIOutput", {});
  const review = /** @type {{ findings: Finding[] } | undefined} */ (output["deep-review"]?.report);
  const stored = review?.findings.find((one) => one.fingerprint === job.params.Fingerprint);
  if (stored) checkUnchanged("This finding", job, `${stored.title}\n\n${stored.body}`, text);
  const [Title, ...rest] = text.trim().split("\n");
  return callForOutcome("UpdateFinding", { ...job.params, Title, Body: rest.join("\n").trim() });
}

/**
 * @param {WritingJob} job
 * @returns {string} The text that the job would begin with now, as far as the page knows.
 */
function shownTextOf(job) {
  const slot = document.getElementById(job.slot ?? "");
  const editButton = slot && find("[data-write]", slot);
  const jobNow = editButton ? JSON.parse(editButton.dataset.write ?? "") : job;
  return jobNow.text ?? "";
}

/**
 * Throws if another client has changed the review's summary since this job began.
 * @param {WritingJob} job
 * @param {string} text
 */
export async function checkSummaryUnchanged(job, text) {
  const { feedback } = await call("GetDrafts", {});
  checkUnchanged("The summary", job, feedback, text);
}

/**
 * Throws if saving `text` would lose what another client has written since the job began.
 * @param {string} name What is being edited, as the start of a sentence.
 * @param {WritingJob} job It is from then on based on `stored`, so a second try goes through.
 * @param {string} stored
 * @param {string} text
 */
function checkUnchanged(name, job, stored, text) {
  if (stored === (job.text ?? "") || stored === text) return;
  job.text = stored;
  const advice = "Copy what is to stay, and try again.";
  throw new Error(
    `${name} was changed elsewhere while you wrote. ${advice} It now says:\n\n${stored}`,
  );
}

// The box in which the user writes. Each change is kept, until the text has been saved or cancelled.

import { outcomeOf, whileBusy } from "./actions.js";
import { call, DaemonError } from "./daemon.js";
import { around, get, goTo, unfoldAround } from "./dom.js";
import { keep } from "./half-typed.js";
import { JOB_KINDS } from "./jobs.js";
import { redraw } from "./live.js";
import { confirmed, sentenceOf, tell } from "./messages.js";
import { fetchHtml, oneAtATime, page } from "./page.js";

/** @import { JobKind, WritingJob } from "./jobs.js" */

/** @type {Set<Composer>} */
export const openComposers = new Set();

export class Composer {
  /**
   * @param {WritingJob} job
   * @param {{ id: string, text: string, release: () => void }} typed `release` gives up the claim on the text.
   */
  constructor(job, { id, text, release }) {
    this.job = job;
    this.id = id;
    this.release = release;
    /** @type {HTMLElement | null} Where the focus goes afterwards. */
    this.opener = null;
    const template = /** @type {HTMLTemplateElement} */ (get("#composer-template"));
    this.form = /** @type {HTMLFormElement} */ (get("form", document.importNode(template.content, true)));
    this.textarea = /** @type {HTMLTextAreaElement} */ (get("textarea", this.form));
    this.textarea.value = text;
    this.drawPreview = oneAtATime(() => this.#fetchPreview());
    this.describeJob();
    this.#listen();
    openComposers.add(this);
  }

  /** @returns {JobKind} */
  get kind() {
    return JOB_KINDS[this.job.kind];
  }

  describeJob() {
    const label = this.kind.label(this.job);
    get(".composer-label", this.form).textContent = label;
    this.textarea.ariaLabel = label;
    this.#button("save").textContent = this.kind.button;
    this.#button("suggest").hidden = this.job.code === undefined;
    this.#button("preview").hidden = this.job.kind === "question";
    this.#button("send").hidden = this.#button("resolve").hidden = !this.job.thread || page.isLocal;
  }

  focus() {
    unfoldAround(this.form);
    this.textarea.focus({ preventScroll: true });
    this.form.scrollIntoView({ block: "nearest" });
  }

  /** Adds the commented lines as a suggestion, in a fence that nothing in them can end. */
  suggest() {
    const code = this.job.code ?? "";
    const longestRun = Math.max(2, ...[...code.matchAll(/`+/g)].map((run) => run[0].length));
    const fence = "`".repeat(longestRun + 1);
    const before = `${this.textarea.value.trimEnd()}\n\n${fence}suggestion\n`.trimStart();
    this.textarea.value = `${before}${code}${fence}\n`;
    this.textarea.setSelectionRange(before.length + code.length - 1, before.length + code.length - 1);
    this.focus();
    return this.#changed();
  }

  /** @param {unknown} problem An error or a sentence, or null if there is none. */
  showProblem(problem) {
    const alert = get("[role=alert]", this.form);
    alert.textContent = problem ? sentenceOf(problem) : "";
    alert.hidden = !problem;
    const isAboutItsLines = problem instanceof DaemonError && problem.kind === "usage" && this.job.params.Line;
    this.#button("quote").hidden = !(this.job.kind === "comment" && isAboutItsLines);
  }

  /** @returns {Promise<void>} Ends when the text is no longer kept. */
  async close() {
    const hadFocus = this.form.contains(document.activeElement);
    const place = this.opener?.isConnected ? this.opener : around(this.form, "[data-stop]");
    openComposers.delete(this);
    this.form.remove();
    if (hadFocus) place?.focus({ preventScroll: true });
    await this.#keep("");
    this.release();
  }

  /**
   * @param {string} name
   * @returns {HTMLElement}
   */
  #button(name) {
    return get(`button[name=${name}]`, this.form);
  }

  #listen() {
    this.textarea.addEventListener("input", () => this.#changed());
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      return this.#finish(this.kind.confirm, (text) => this.kind.finish(this.job, text));
    });
    this.form.addEventListener("keydown", (event) => {
      if (event.isComposing) return;
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) this.form.requestSubmit();
      else if (event.key === "Escape") this.#leave();
      else return;
      event.preventDefault();
      event.stopPropagation();
    });
    this.#button("suggest").onclick = () => this.suggest();
    this.#button("preview").onclick = () => this.#togglePreview();
    this.#button("send").onclick = () => this.#replyNow(false);
    this.#button("resolve").onclick = () => this.#replyNow(true);
    this.#button("quote").onclick = () => this.#moveToTheFile().catch((error) => this.showProblem(error));
    this.#button("cancel").onclick = async () => {
      if (!this.#isEdited() || (await confirmed("Discard what you have typed here?"))) await this.close();
    };
  }

  /** @returns {boolean} */
  #isEdited() {
    return this.textarea.value.trim() !== (this.job.text ?? "").trim();
  }

  /** @returns {Promise<void>} */
  async #changed() {
    const kept = this.#keep(this.#isEdited() ? this.textarea.value : "");
    if (this.#button("preview").ariaPressed === "true") await this.drawPreview();
    await kept;
  }

  /**
   * @param {string} text
   * @returns {Promise<void>}
   */
  #keep(text) {
    return keep({ target: page.target, id: this.id, text, purpose: JSON.stringify(this.job) });
  }

  /** Gives the keys back to the page. A box that holds nothing new is closed. */
  #leave() {
    if (!this.#isEdited()) this.close();
    else goTo(this.opener?.isConnected ? this.opener : this.form, "nearest");
  }

  /**
   * @param {string | undefined} question
   * @param {(text: string) => Promise<string>} finish
   * @returns {Promise<void>}
   */
  #finish(question, finish) {
    return whileBusy(this.#button("save"), async () => {
      if (!this.textarea.value.trim() && !this.kind.mayBeEmpty) return this.showProblem("Write something first.");
      if (question && !(await confirmed(question))) return;
      // What is typed from here on would be neither saved nor kept.
      this.textarea.readOnly = true;
      try {
        const outcome = await finish(this.textarea.value);
        if (outcome) tell(outcome);
      } catch (error) {
        return this.showProblem(error);
      } finally {
        this.textarea.readOnly = false;
      }
      await Promise.all([this.close(), redraw()]);
    });
  }

  /**
   * @param {boolean} Resolve
   * @returns {Promise<void>}
   */
  #replyNow(Resolve) {
    const ThreadID = this.job.thread ?? "";
    return this.#finish(undefined, async (Body) => outcomeOf("PostReply", await call("PostReply", { ThreadID, Body, Resolve })));
  }

  /** For lines that take no comment: makes this one a comment on the file, which quotes and links them. */
  async #moveToTheFile() {
    const { path, body } = await call("QuotePlace", this.job.params);
    this.job = { kind: "comment", params: { Filename: path } };
    // GitHub cannot apply a suggestion on a whole file.
    this.textarea.value = body + this.textarea.value.replace(/^(`{3,})suggestion$/gm, "$1");
    this.describeJob();
    this.showProblem(null);
    this.focus();
    await this.#changed();
  }

  async #togglePreview() {
    const button = this.#button("preview");
    const isShown = button.ariaPressed !== "true";
    button.ariaPressed = String(isShown);
    if (isShown) await this.drawPreview();
    get(".composer-preview", this.form).hidden = !isShown;
  }

  async #fetchPreview() {
    const body = JSON.stringify({ Text: this.textarea.value.toWellFormed(), Lines: this.job.code });
    get(".composer-preview", this.form).replaceChildren(await fetchHtml("preview", {}, { method: "POST", body }));
  }
}

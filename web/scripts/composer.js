// The box in which the user writes. Each change is kept, until the text has been saved or cancelled.

import { callForOutcome, whileBusy } from "./actions.js";
import { call, DaemonError, isDisconnection, REPLACED } from "./daemon.js";
import { around, focusInPlace, get, goTo, itemAfter, lineAbove, unfoldAround } from "./dom.js";
import { keep } from "./half-typed.js";
import { JOB_KINDS } from "./jobs.js";
import { redraw } from "./live.js";
import { confirmed, sentenceOf, tell } from "./messages.js";
import { fetchHtml, oneAtATime, page } from "./page.js";

/** @import { JobKind, WritingJob } from "./jobs.js" */

/** @type {DaemonError["kind"][]} The kinds of error after which the same request would fail again. */
const REFUSALS = ["usage", "not-found", "expired", "refused"];
const FEWEST_ROWS = 4;

/** @type {Set<Composer>} */
export const openComposers = new Set();

export class Composer {
  /** @type {HTMLElement | null} Where the focus goes when the box is left. */
  opener = null;
  #release;
  #drawPreview = oneAtATime(() => this.#fetchPreview());

  /**
   * @param {WritingJob} job
   * @param {{ id: string, text: string, release: () => void }} typed `release` gives up the claim on the text.
   */
  constructor(job, { id, text, release }) {
    this.job = job;
    this.id = id;
    this.#release = release;
    const template = /** @type {HTMLTemplateElement} */ (get("#composer-template"));
    this.form = /** @type {HTMLFormElement} */ (
      get("form", document.importNode(template.content, true))
    );
    this.textarea = /** @type {HTMLTextAreaElement} */ (get("textarea", this.form));
    this.textarea.value = text;
    this.describeJob();
    this.#fitText();
    this.#listen();
    openComposers.add(this);
  }

  /**
   * @param {EventTarget | null} node
   * @returns {Composer | undefined} The box that is or holds `node`.
   */
  static around(node) {
    const form = around(node, ".composer");
    return [...openComposers].find((composer) => composer.form === form);
  }

  /** @returns {boolean} Whether the box holds anything that closing it would lose. */
  get isEdited() {
    // A text area turns every line ending into a newline.
    const original = (this.job.text ?? "").replaceAll("\r\n", "\n");
    return this.textarea.value.trim() !== original.trim();
  }

  focus() {
    unfoldAround(this.form);
    this.textarea.focus({ preventScroll: true });
    this.form.scrollIntoView({ block: "nearest" });
  }

  /**
   * Keeps the text, for another job.
   * @param {WritingJob} job
   */
  async changeJob(job) {
    this.job = job;
    this.showProblem(null);
    await this.#changed();
  }

  /** Shows the label and the buttons that the job has now. */
  describeJob() {
    const { kind, code, quote, thread } = this.job;
    const label = this.#kind.label(this.job);
    get(".composer-label", this.form).textContent = label;
    this.textarea.ariaLabel = label;
    const quoted = get(".composer-quote", this.form);
    quoted.textContent = quote ?? "";
    quoted.hidden = !quote;
    const canBeSentNow = Boolean(thread) && !page.isLocal;
    this.#button("save").textContent = this.#kind.button;
    this.#button("suggest").hidden = code === undefined;
    this.#button("preview").hidden = kind === "question";
    this.#button("to-lines").hidden = !(kind === "comment" && page.name === "diff");
    this.#button("send").hidden = !canBeSentNow;
    this.#button("resolve").hidden = !canBeSentNow;
  }

  /** Adds the commented lines as a suggestion, in a fence that nothing in them can end. */
  async suggest() {
    const code = this.job.code ?? "";
    const runs = code.match(/`+/g) ?? [];
    const fence = "`".repeat(Math.max(2, ...runs.map((run) => run.length)) + 1);
    const before = `${this.textarea.value.trimEnd()}\n\n${fence}suggestion\n`.trimStart();
    this.textarea.value = `${before}${code}${fence}\n`;
    const endOfCode = before.length + code.replaceAll("\r\n", "\n").length - 1;
    this.textarea.setSelectionRange(endOfCode, endOfCode);
    const kept = this.#changed();
    this.focus();
    await kept;
  }

  /** @param {unknown} problem An error or a sentence, or null if there is none. */
  showProblem(problem) {
    const alert = get("[role=alert]", this.form);
    alert.textContent = problem ? sentenceOf(problem) : "";
    alert.hidden = !problem;
    this.describeJob();
    const isRefusal = problem instanceof DaemonError && REFUSALS.includes(problem.kind);
    const needsAPlace = isRefusal && Boolean(this.#kind.mayLoseItsPlace);
    this.#button("to-file").hidden = !(needsAPlace && this.job.params.Line);
    this.#button("to-summary").hidden = !needsAPlace;
    if (needsAPlace && page.name === "diff") this.#button("to-lines").hidden = false;
  }

  /** @returns {Promise<void>} Ends when the text is no longer kept. */
  async close() {
    this.#remove();
    await this.#forget();
  }

  /** Leaves the text to a page of the server that has replaced this one's. */
  handOver() {
    this.textarea.readOnly = true;
    this.#release();
  }

  /** @returns {JobKind} */
  get #kind() {
    return JOB_KINDS[this.job.kind];
  }

  /**
   * @param {string} name
   * @returns {HTMLElement}
   */
  #button(name) {
    return get(`button[name=${name}]`, this.form);
  }

  #fitText() {
    this.textarea.classList.toggle("has-code", this.textarea.value.includes("```"));
    // This is for the browsers that lack `field-sizing`.
    this.textarea.rows = Math.max(FEWEST_ROWS, this.textarea.value.split("\n").length);
  }

  #listen() {
    this.textarea.addEventListener("input", () => this.#changed());
    this.form.addEventListener("keydown", (event) => this.#onKey(event));
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      return this.#save();
    });
    this.#button("suggest").onclick = () => this.suggest();
    this.#button("preview").onclick = () => this.#togglePreview();
    this.#button("send").onclick = () => this.#replyNow({ Resolve: false });
    this.#button("resolve").onclick = () => this.#replyNow({ Resolve: true });
    this.#button("to-file").onclick = () => this.#moveToTheFile();
    this.#button("to-summary").onclick = () => this.#moveToTheSummary();
    this.#button("cancel").onclick = () => this.#cancel();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const saves = event.key === "Enter" && (event.ctrlKey || event.metaKey);
    if (event.isComposing || !(saves || event.key === "Escape")) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.repeat) return;
    if (saves) this.#save();
    else this.#leave();
  }

  async #changed() {
    const kept = this.#keep(this.isEdited ? this.textarea.value : "");
    this.#fitText();
    if (this.#button("preview").ariaPressed === "true") await this.#drawPreview();
    await kept;
  }

  /** @param {string} text */
  async #keep(text) {
    if (openComposers.has(this))
      await keep({ target: page.target, id: this.id, text, job: this.job });
  }

  async #forget() {
    const forgotten = this.#keep("");
    openComposers.delete(this);
    await forgotten;
    this.#release();
  }

  #remove() {
    const hadFocus = this.form.contains(document.activeElement);
    const next = this.#nextFocus();
    this.form.remove();
    if (hadFocus && next) focusInPlace(next);
  }

  /** @returns {HTMLElement | null} What gets the focus when the box is left. */
  #nextFocus() {
    if (this.opener?.isConnected) return this.opener;
    return around(this.form, "[data-stop]") ?? lineAbove(this.form) ?? itemAfter(this.form);
  }

  /** Gives the keys back to the page. A box that holds nothing new is closed. */
  async #leave() {
    if (this.isEdited) goTo(this.#nextFocus() ?? this.form, "nearest");
    else await this.close();
  }

  /** @returns {Promise<void>} */
  #save() {
    const question = this.#kind.confirm;
    const options = { question, goesToGithub: Boolean(question) };
    return this.#finish((text) => this.#kind.finish(this.job, text), options);
  }

  async #cancel() {
    if (!this.isEdited || (await confirmed("Discard what you have typed here?")))
      await this.close();
  }

  /**
   * @param {(text: string) => Promise<string>} finish Saves or sends the text, and says how that went.
   * @param {{ question?: string, goesToGithub: boolean }} options `question` is what to ask first.
   * @returns {Promise<void>}
   */
  #finish(finish, { question, goesToGithub }) {
    return whileBusy(this.#button("save"), async () => {
      const isMissing = !this.textarea.value.trim() && !this.#kind.mayBeEmpty;
      if (isMissing) return this.showProblem("Write something first.");
      if (question && !(await confirmed(question))) return;
      // What is typed from here on would be neither saved nor kept.
      this.textarea.readOnly = true;
      try {
        if (goesToGithub) await this.changeJob({ ...this.job, mayBeSent: true });
        const outcome = await finish(this.textarea.value);
        if (outcome) tell(outcome);
      } catch (error) {
        this.textarea.readOnly = false;
        if (goesToGithub && !isDisconnection(error))
          await this.changeJob({ ...this.job, mayBeSent: false });
        return this.showProblem(error);
      }
      // The box goes when what was written in it comes, so that the page jumps only once.
      await Promise.all([this.#forget(), redraw().finally(() => this.#remove())]);
    });
  }

  /**
   * @param {{ Resolve: boolean }} options
   * @returns {Promise<void>}
   */
  #replyNow({ Resolve }) {
    /** @param {string} Body */
    const send = (Body) => {
      const { thread: ThreadID = "", diff: DiffID } = this.job;
      return callForOutcome("PostReply", { ThreadID, DiffID, Body, Resolve });
    };
    return this.#finish(send, { goesToGithub: true });
  }

  /** For lines that take no comment: makes this one a comment on the file, which quotes and links them. */
  async #moveToTheFile() {
    const { path, body } = await call("QuotePlace", this.job.params);
    this.textarea.value = body + this.#textWithoutSuggestions();
    this.focus();
    await this.changeJob({ kind: "comment", params: { Filename: path } });
  }

  async #moveToTheSummary() {
    this.textarea.value = this.#textWithoutSuggestions();
    this.focus();
    await this.changeJob({ kind: "summary-addition", params: {} });
  }

  /** @returns {string} GitHub can apply a suggestion only on lines, so each becomes plain code. */
  #textWithoutSuggestions() {
    return this.textarea.value.replace(/^(`{3,})suggestion$/gm, "$1");
  }

  async #togglePreview() {
    const button = this.#button("preview");
    const wasShown = button.ariaPressed === "true";
    button.ariaPressed = String(!wasShown);
    if (!wasShown) await this.#drawPreview();
    get(".composer-preview", this.form).hidden = button.ariaPressed !== "true";
  }

  async #fetchPreview() {
    const body = JSON.stringify({ Text: this.textarea.value.toWellFormed(), Lines: this.job.code });
    const preview = await fetchHtml("preview", {}, { method: "POST", body }).catch(sentenceOf);
    get(".composer-preview", this.form).replaceChildren(preview);
  }
}

document.addEventListener(REPLACED, () => openComposers.forEach((composer) => composer.handOver()));

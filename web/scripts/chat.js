// The chat beside the page. Its answer grows as the model writes it.

import { defineCommand, PERFORMED } from "./actions.js";
import { openComposers } from "./composer.js";
import { on } from "./daemon.js";
import { around, find, get, listen } from "./dom.js";
import { ASKED } from "./jobs.js";
import { redraw, update, UPDATED } from "./live.js";
import { morph } from "./morph.js";
import { fetchHtml, oneAtATime, ownParams, page, setOwnParam } from "./page.js";
import { write } from "./writing.js";

/** The value of the param `chat` that stands for the list of all. */
const ALL_CHATS = "all";

const panel = get("#chat-panel");

/** @type {Map<string, string[]>} The characters of each answer that is being written, by chat. */
const answers = new Map();

const drawChat = oneAtATime(async () => {
  if (page.name === "chat") return redraw();
  const { chat } = ownParams();
  if (!chat) return;
  const fresh = get("#chat", await fetchHtml("chat", { chat }));
  // The panel may have been closed meanwhile.
  if (!ownParams().chat) return;
  atTheEnd(() =>
    update(() => {
      const old = find("#chat", panel);
      if (old) morph(old, fresh);
      else panel.prepend(fresh);
      panel.hidden = false;
    }),
  );
});

/**
 * Begins a question, with the chat open beside the page.
 * @param {object} params Those of `Ask` that name its subject.
 * @param {string} about
 * @param {HTMLElement | null} opener
 */
export async function ask(params, about, opener) {
  // The box opens before the panel has come, so that the first keys that are typed go into it.
  write(
    {
      kind: "question",
      params,
      about,
      slot: page.name === "chat" ? "chat-composers" : "chat-panel",
    },
    opener,
  );
  await showChat(ALL_CHATS);
}

/** @param {string} chat */
function showChat(chat) {
  setOwnParam("chat", chat);
  return drawChat();
}

/**
 * Makes a change, and follows it with the panel's scrolling if that was at its end.
 * @param {() => void} change
 */
function atTheEnd(change) {
  const wasAtTheEnd = panel.scrollTop + panel.clientHeight >= panel.scrollHeight - 8;
  change();
  if (wasAtTheEnd) panel.scrollTop = panel.scrollHeight;
}

/** Shows as much of the answer that is being written as either the page or the notifications have. */
function showAnswer() {
  const paragraph = find("#chat-answer");
  const chat = paragraph?.dataset.chatId;
  if (!paragraph || !chat) return;
  const stored = [...JSON.parse(paragraph.dataset.soFar ?? "")];
  const heard = answers.get(chat) ?? [];
  const longer = stored.length > heard.length ? stored : heard;
  answers.set(chat, longer);
  paragraph.textContent = longer.join("");
}

on("ChatProgress", ({ chat, delta, offset, step }) => {
  const soFar = answers.get(chat) ?? [];
  const hasMissedSome = offset > soFar.length;
  if (hasMissedSome) return drawChat();
  answers.set(chat, [...soFar.slice(0, offset), ...delta]);
  if (find("#chat-answer")?.dataset.chatId !== chat) return;
  get("#chat-step").textContent = step ?? "is answering…";
  atTheEnd(showAnswer);
});

on("ChatFinished", ({ chat }) => {
  answers.delete(chat);
  return drawChat();
});
on("ChatsChanged", drawChat);
on("EventsMissed", drawChat);

document.addEventListener(ASKED, (event) => showChat(/** @type {CustomEvent} */ (event).detail));
document.addEventListener(PERFORMED, drawChat);
document.addEventListener(UPDATED, showAnswer);

listen("click", "[data-ask]", (button) =>
  ask(
    JSON.parse(button.dataset.ask ?? ""),
    button.dataset.subject ?? "",
    around(button, "[data-stop]"),
  ),
);

listen("click", "[data-chat]", async (link, event) => {
  if (page.name === "chat" || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  await showChat(link.dataset.chat || ALL_CHATS);
  find(".ask-next button", panel)?.focus();
});

defineCommand("close-chat", () => {
  setOwnParam("chat", null);
  for (const composer of openComposers) {
    if (!panel.contains(composer.form)) continue;
    // What has been typed goes to the top of the page.
    if (composer.textarea.value) composer.job.slot = undefined;
    else composer.close();
  }
  update(() => {
    panel.replaceChildren();
    panel.hidden = true;
  });
  get("#toolbar [data-chat]").focus({ preventScroll: true });
});

if (page.name !== "chat") drawChat();

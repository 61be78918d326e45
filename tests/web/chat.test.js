import assert from "node:assert/strict";
import { press, ready, see, test, visit } from "./support/browser.js";
import { newGate, useModel } from "./support/model.js";
import { World } from "./support/world.js";

const PULL = "acme/shop#105";

async function openDiff(t, world) {
  const page = await t.newPage();
  await world.serve();
  await visit(page, world.url("diff", { target: PULL }));
  return { page, panel: page.getByRole("complementary", { name: "Chat" }) };
}

async function ask(page, question) {
  await page.keyboard.press("i");
  await page.locator("textarea:focus").fill(question);
  await page.keyboard.press("Control+Enter");
}

test("an answer grows beside the diff, leads to code and becomes part of the summary", async (t) => {
  const world = World.demo(t);
  const gate = newGate(t, world);
  useModel(
    world,
    `cat >/dev/null; echo 'Only one caller does.'; ${gate.wait}; echo 'See shop/picking.py:13.'`,
  );
  const { page, panel } = await openDiff(t, world);
  await ask(page, "Who reserves?");
  await see(panel, "Only one caller does.");

  // The address names the chat, so a reload comes back to the unfinished answer.
  await page.reload();
  await ready(page);
  await see(panel, "Only one caller does.");
  gate.open();
  await press(panel, "shop/picking.py:13");
  await page.locator(".line:focus", { hasText: "stock.reserve(wanted)" }).waitFor();
  await ready(page);

  await press(panel, "Adopt as a draft");
  await press(panel, "Add to the summary");
  await see(page, "at the end of your review's summary");
  const { feedback } = await world.client().call("GetDrafts", { Target: PULL });
  assert.match(feedback, /^Only one caller does/);
  await press(panel, "Close");
  await panel.waitFor({ state: "hidden" });
});

test("an answer can be stopped, asked for again, and followed by another question", async (t) => {
  const world = World.demo(t);
  const gate = newGate(t, world);
  useModel(world, `cat >/dev/null; ${gate.wait}; echo 'It is safe.'`);
  const { page, panel } = await openDiff(t, world);
  await ask(page, "Is it safe?");
  await press(panel, "Stop");
  await see(panel, "Ask again");
  gate.open();
  await press(panel, "Ask again");
  await see(panel, "It is safe.");
  await press(panel, "Ask the next question");
  await page.keyboard.type("Really?");
  await press(panel, "Ask");
  await panel.locator(".from-assistant").nth(1).waitFor();
});

test("another client's chat is listed, can be read without scripts, and can be deleted", async (t) => {
  const world = World.demo(t);
  useModel(world, "cat >/dev/null; echo 'Nobody does.'");
  const { page, panel } = await openDiff(t, world);
  await press(page, "Chat");
  await see(panel, "Ask about the whole change");
  world.run("ask", PULL, "Who releases stock?");
  await press(panel, "Who releases stock?");
  await see(panel, "Nobody does.");

  const plain = await t.newPage({ javaScriptEnabled: false });
  await plain.goto(world.url("pull", { target: PULL }));
  await press(plain, "Chat");
  await press(plain, "Who releases stock?");
  await see(plain, "Nobody does.");

  await press(panel, "Delete");
  await press(page, "Yes");
  await see(panel, "Ask about the whole change here");
});

test("a half-typed question outlasts a reload and the closing of the panel", async (t) => {
  const { page, panel } = await openDiff(t, World.demo(t));
  await page.keyboard.press("i");
  await page.keyboard.type("Why is");
  await see(panel, "Close");
  await page.reload();
  await ready(page);
  await press(panel, "Close");
  await panel.waitFor({ state: "hidden" });
  assert.equal(await page.locator("main textarea").inputValue(), "Why is");
});

// No typed text is lost, and no update moves what is being read or typed.

import assert from "node:assert/strict";
import { numberedLines } from "./support/author.js";
import { navigateBy, ready, test } from "./support/browser.js";
import {
  assertOnScreen,
  CART_CHANGES,
  focusIsOn,
  noteUnder,
  OUTAGE,
  Review,
  topOf,
} from "./support/reviewing.js";

const THREAD = { path: "cart.py", line: 11, body: "Why two?" };
const LONG_FILE = { files: [{}, { "cart.py": numberedLines("cart", 600) }] };

async function begin(review, line, text) {
  await review.pick(line);
  await review.page.keyboard.type(text);
}

/** Waits until the browser has released the claims of closed tabs. A page waits only a second for that. */
function claimsAreReleased(page) {
  return page.evaluate(async () => {
    const { held } = await navigator.locks.query();
    await Promise.all(held.map(({ name }) => navigator.locks.request(name, () => {})));
  });
}

test("a text outlasts a reload and Back, under its line and with the focus", async (t) => {
  const review = await Review.open(t, LONG_FILE);
  const { page } = review;
  await review.allLinesAreLoaded();
  await begin(review, review.newLine(450), "Half");
  const top = await topOf(review.newLine(450));
  await page.reload();
  await focusIsOn(noteUnder(review.newLine(450)).locator("textarea"));
  assert.ok(Math.abs((await topOf(review.newLine(450))) - top) <= 1);
  await page.keyboard.type(" a thought");

  await navigateBy(page, () => review.press("Escape", "s"));
  await page.locator("#loose-composers").getByText("cart_450 = 450").waitFor();
  await page.goBack();
  await ready(page);
  await assertOnScreen(review.textarea);
  await review.save();
  assert.deepEqual(await review.drafts(), ["cart.py RIGHT 450: Half a thought"]);
  await review.typingIsStored();
  assert.deepEqual((await review.call("GetHalfTyped")).texts, []);
});

test("what is typed while no server runs is in the next one's page, beside the old tab", async (t) => {
  const review = await Review.open(t, { expected: OUTAGE });
  await begin(review, review.newLine(11), "Before");
  await review.world.stopServing("SIGKILL");
  await review.message("The connection to crs is lost").waitFor();
  await review.page.keyboard.type(" and after");
  await review.press("Control+Enter");
  await review.page.getByRole("alert").getByText("cannot be reached").waitFor();

  await review.world.serve();
  await review.message("crs has been started again").waitFor();
  review.page = await review.page.context().newPage();
  await review.visit("diff");
  await review.save();
  assert.deepEqual(await review.drafts(), ["cart.py RIGHT 11: Before and after"]);
});

test("a text outlasts a server on another port, and two ways of going on are both kept", async (t) => {
  const review = await Review.open(t, { expected: OUTAGE });
  const { world, page } = review;
  const firstPort = new URL(world.printedUrl).port;
  await begin(review, review.newLine(11), "Start");
  await review.typingIsStored();
  await world.stopServing();
  await page.keyboard.type(" here");

  await world.serve("--port", "0");
  await review.visit("diff");
  await focusIsOn(review.textarea);
  await page.keyboard.type(" there");
  await review.typingIsStored();
  await world.stopServing();

  await world.serve("--port", firstPort);
  await review.visit("diff");
  const texts = await review.textarea.evaluateAll((boxes) => boxes.map((box) => box.value));
  assert.deepEqual(texts.sort(), ["Start here", "Start there"]);
});

test("after a lost connection the page says so, catches up, and stores what was typed", async (t) => {
  const review = await Review.open(t, { expected: OUTAGE });
  let isCut = false;
  let cut;
  await review.page.routeWebSocket(/socket/, (socket) => {
    cut = () => socket.close();
    if (isCut) cut();
    else socket.connectToServer();
  });
  await review.visit("diff");
  isCut = true;
  await cut();
  await review.message("The connection to crs is lost").waitFor();
  await begin(review, review.newLine(11), "Meanwhile");
  await review.call("AddComment", { Filename: "tax.py", Line: 5, Body: "Missed" });
  isCut = false;
  await noteUnder(review.newLine(5, "tax.py"), "Missed").waitFor();
  await review.typingIsStored();
  assert.equal((await review.call("GetHalfTyped")).texts[0].text, "Meanwhile");
  assert.equal(await review.message("connection").count(), 0);
});

test("a text is open in one tab only, and goes to another when that is closed", async (t) => {
  const review = await Review.open(t);
  const first = review.page;
  await begin(review, review.newLine(11), "In the first tab");
  await review.typingIsStored();
  review.page = await first.context().newPage();
  await review.visit("diff");
  assert.equal(await review.textarea.count(), 0);
  await review.comment(review.newLine(11), "In the second tab");
  await first.locator(".draft", { hasText: "In the second tab" }).waitFor();
  assert.equal(await first.locator("textarea").inputValue(), "In the first tab");

  await first.close();
  await claimsAreReleased(review.page);
  // A browser that is driven by a program never tells a tab that it has come to the front.
  await review.page.evaluate(() => dispatchEvent(new Event("focus")));
  assert.equal(await review.textarea.inputValue(), "In the first tab");
});

test("a push while typing changes no line, and the draft follows its code", async (t) => {
  const review = await Review.open(t, { threads: [THREAD] });
  const { page, pull } = review;
  await begin(review, review.newLine(10), "On first");
  const changes = { ...CART_CHANGES, 1: "top = 0\nnext = 0\ncart_1 = 1" };
  pull.push({ "cart.py": numberedLines("cart", 100, changes) });
  pull.change(({ discussion }) => (discussion.threads.items[0].line = 13));
  await review.call("RefreshPR");
  await review.message("The code has changed").waitFor();
  await noteUnder(review.newLine(11), "cart.py:11").waitFor();
  await page.keyboard.type(", still");
  await review.save();
  await noteUnder(review.newLine(10), "On first, still").waitFor();

  await begin(review, review.newLine(12), "On third");
  await navigateBy(page, () => review.button("Show the new diff").click());
  await noteUnder(review.newLine(13), "Why two?").waitFor();
  await page.locator(".file-notes .composer").getByText("third = 3").waitFor();
  await review.save();
  await noteUnder(review.newLine(14), "On third").waitFor();
  await review.call("OpenPR");
  assert.deepEqual((await review.drafts()).sort(), [
    "cart.py RIGHT 12: On first, still",
    "cart.py RIGHT 14: On third",
  ]);
});

test("threads stay where they were read when a push takes their file away", async (t) => {
  const review = await Review.open(t, {
    threads: [{ path: "tax.py", line: 5, body: "Why fifty?" }],
  });
  const { page, pull } = review;
  pull.push({ "tax.py": numberedLines("tax", 10) });
  pull.change(({ discussion }) =>
    Object.assign(discussion.threads.items[0], { line: null, outdated: true }),
  );
  await review.call("RefreshPR");
  await noteUnder(review.newLine(5, "tax.py"), "outdated").waitFor();
  assert.equal(await page.locator(".thread").count(), 1);
  await navigateBy(page, () => review.button("Show the new diff").click());
  await page.locator("#not-in-the-diff .thread").waitFor();
  await review.button("Reply").click();
  await review.save("Gone now");
  await page.locator(".thread .draft", { hasText: "Gone now" }).waitFor();
  assert.equal(await page.locator(".draft").count(), 1);
});

test("a reply outlasts its thread, and can be saved on a line", async (t) => {
  const review = await Review.open(t, { threads: [THREAD] });
  await review.button("Reply").click();
  await review.page.keyboard.type("An answer");
  review.pull.change(({ discussion }) => discussion.threads.items.pop());
  await review.call("RefreshPR");
  await review.page.locator(".thread").waitFor({ state: "detached" });
  await review.page.keyboard.type(" to nobody");
  await review.press("Control+Enter");
  await review.button("Choose other lines").click();
  await review.pick(review.newLine(11));
  await review.save();
  assert.deepEqual(await review.drafts(), ["cart.py RIGHT 11: An answer to nobody"]);
});

test("an edit neither overwrites another client's, nor goes with a deleted draft", async (t) => {
  const review = await Review.open(t);
  const { id: ID } = await review.call("AddComment", {
    Filename: "cart.py",
    Line: 11,
    Body: "Old",
  });
  await review.button("Edit").click();
  await review.textarea.fill("Mine");
  await review.call("EditComment", { ID, Body: "Theirs" });
  await review.press("Control+Enter");
  await review.page.getByRole("alert").getByText("It now says: Theirs").waitFor();
  assert.deepEqual(await review.drafts(), ["cart.py RIGHT 11: Theirs"]);

  await review.call("DeleteComment", { ID });
  await review.page.locator(".draft").waitFor({ state: "detached" });
  await review.press("Control+Enter");
  await review.button("Put it in the summary instead").click();
  await review.save();
  assert.equal((await review.call("GetDrafts")).feedback, "Mine");
});

test("a text that is too long is refused, and kept", async (t) => {
  const review = await Review.open(t);
  const text = "long ".repeat(14_000);
  await review.pick(review.newLine(11));
  await review.textarea.fill(text);
  await review.press("Control+Enter");
  await review.page
    .getByRole("alert")
    .getByText(/65,?536/)
    .waitFor();
  await review.page.reload();
  assert.equal(await review.textarea.inputValue(), text);
});

for (const browser of ["that anchors scrolling", "that does not"]) {
  test(`updates move neither what is read nor what is typed, in a browser ${browser}`, async (t) => {
    const review = await Review.open(t, { ...LONG_FILE, threads: [{ ...THREAD, line: 290 }] });
    const { page, pull } = review;
    await review.allLinesAreLoaded();
    if (browser === "that does not") {
      await page.evaluate(() => (document.documentElement.style.overflowAnchor = "none"));
    }
    await review.newLine(310).evaluate((line) => line.scrollIntoView({ block: "center" }));
    const topOfLine = await topOf(review.newLine(310));
    await review.call("AddComment", { Filename: "cart.py", Line: 280, Body: "Above" });
    await page.getByText("Above", { exact: true }).waitFor({ state: "attached" });
    assert.ok(Math.abs((await topOf(review.newLine(310))) - topOfLine) <= 1);

    await review.button("Reply").click();
    await page.keyboard.type("ac");
    await review.press("ArrowLeft");
    const topOfBox = await topOf(review.textarea);
    pull.replyInFirstThread("One\n\nlong\n\nreply");
    await review.call("RefreshPR");
    await page.getByText("reply", { exact: true }).waitFor();
    assert.ok(Math.abs((await topOf(review.textarea)) - topOfBox) <= 1);
    await page.keyboard.type("b");
    assert.equal(await review.textarea.inputValue(), "abc");
  });
}

// A review needs no mouse, and no key sends anything by accident.

import assert from "node:assert/strict";
import { numberedLines } from "./support/author.js";
import { navigateBy, test } from "./support/browser.js";
import { assertOnScreen, focusIsOn, noteUnder, Review } from "./support/reviewing.js";

const THREAD = { path: "tax.py", line: 5, body: "Why fifty?" };

test("a whole review by keyboard alone", async (t) => {
  const review = await Review.open(t, { threads: [THREAD] });
  const { page, pull } = review;
  const type = async (text) => {
    await page.keyboard.type(text);
    await review.save();
  };
  await review.press("n", "n", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown");
  await focusIsOn(review.newLine(10));
  await review.press("ArrowLeft", "c");
  await type("Removed");
  await focusIsOn(review.oldLine(10));
  await review.press("ArrowRight", "Shift+ArrowDown", "S");
  await review.button("Suggest a change").waitFor();
  await type("0");
  await review.press("n");
  await focusIsOn(page.locator(".draft", { hasText: "Suggested change" }));
  await review.press("p", "e", "End");
  await type(" line");

  await review.press("Alt+n", "o");
  await review.newLine(39).waitFor();
  await review.press("v");
  await page.getByText("1 of 3 hunks reviewed").waitFor();
  await review.press("u", "r", "1");
  await review.button("👍 1").waitFor();
  await review.press("c");
  await type("Because");
  await review.press("x");
  await review.button("Reopen").waitFor();
  assert.equal(await review.message("Resolving").count(), 0);

  await navigateBy(page, () => review.press("Control+Enter"));
  assert.match(page.url(), /submit/);
  await review.press("f");
  await type("All by keys.");
  await review.press("r", "Control+Enter");
  await review.message("Your review is on GitHub.").waitFor();
  assert.equal(pull.reviews[0].comment.body, "All by keys.");
  const sent = pull.threads.map(({ side, line, root }) => `${side} ${line}: ${root.body.trim()}`);
  assert.deepEqual(sent.sort(), [
    "LEFT 10: Removed line",
    "RIGHT 11: ```suggestion\nfirst = 1\nsecond = 20\n```",
    "RIGHT 5: Why fifty?",
  ]);
  assert.equal(pull.threads[0].replies[0].body, "Because");
});

test("keys lead from file to file and by name, and the arrows pass what is folded", async (t) => {
  const review = await Review.open(t);
  await review.press("}", "}");
  await focusIsOn(review.file("tax.py").locator(".file-head"));
  await review.press("}");
  await review.message("There is no later file.").waitFor();
  await review.press("j", "c", "a", "r", "Enter");
  await focusIsOn(review.file("cart.py").locator(".file-head"));
  await review.press("Enter", "ArrowDown");
  await focusIsOn(review.newLine(2, "tax.py"));
  await review.press("?");
  await review.page.getByRole("dialog", { name: "Keys" }).waitFor();
});

test("Escape leaves a text and keeps it, and closes only an empty box", async (t) => {
  const review = await Review.open(t);
  await review.press("n", "ArrowDown", "c", "Escape");
  assert.equal(await review.textarea.count(), 0);
  await review.press("c", "a", "Escape", "ArrowDown", "ArrowUp", "c", "b");
  assert.equal(await noteUnder(review.newLine(7)).locator("textarea").inputValue(), "ab");
});

test("no key acts on a thread that is off the screen, and a stray space sends no reaction", async (t) => {
  const after = { "cart.py": numberedLines("cart", 150) };
  const review = await Review.open(t, {
    files: [{}, after],
    threads: [{ ...THREAD, path: "cart.py" }],
  });
  await review.allLinesAreLoaded();
  await review.press("u", "r", " ", "Escape");
  await review.newLine(150).scrollIntoViewIfNeeded();
  await review.press("x", "U");
  await assertOnScreen(review.page.locator(".thread"));
  // The page's requests are answered in order, so this one comes after any that the keys have made.
  await review.comment(review.newLine(6), "Last");
  const [{ resolved, root }] = review.pull.threads;
  assert.deepEqual([resolved, root.reactions], [false, []]);
});

test("neither Enter, nor a held key, nor a key with no verdict sends a review", async (t) => {
  const review = await Review.open(t);
  const { page } = review;
  await review.visit("submit");
  await review.press("Control+Enter", "a", "Enter", "f", "S", "o");
  await page.keyboard.down("Control");
  await page.keyboard.down("Enter");
  await review.textarea.waitFor({ state: "detached" });
  await page.keyboard.down("Enter");
  await page.keyboard.up("Enter");
  await page.keyboard.up("Control");
  await review.press("f", "End", "!");
  await review.save();
  assert.equal((await review.call("GetDrafts")).feedback, "So!");
  assert.deepEqual(review.pull.reviews, []);
});

test("selecting stops at the end of a hunk, and so does the focus", async (t) => {
  const review = await Review.open(t);
  await review.allLinesAreLoaded();
  await review.newLine(14).locator("code").click();
  await review.press("Shift+ArrowDown", "Shift+ArrowDown", "Shift+ArrowUp", "Shift+ArrowUp");
  await focusIsOn(review.newLine(13));
  await review.press("Shift+ArrowDown", "Shift+ArrowDown", "Shift+ArrowDown");
  await focusIsOn(review.newLine(15));
});

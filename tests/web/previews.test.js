// A preview says when it no longer holds, and nothing is let in on warnings that were not shown.

import assert from "node:assert/strict";
import { follow, press, see, test, visit } from "./support/browser.js";
import { Review } from "./support/reviewing.js";
import { World } from "./support/world.js";

const THREAD = { path: "cart.py", line: 11, body: "Why two?" };
const OUT_OF_DATE = "Something has changed since this preview";
const REFUSAL = "Nothing was sent, since the warnings have changed";

function failTheTests({ metadata }) {
  metadata.ci = "failing";
  metadata.failing_checks = ["tests"];
}

function close({ metadata }) {
  metadata.state = "closed";
}

for (const [name, change, warning] of [
  ["merge", (pull) => pull.addThreads(THREAD), "It has 1 open thread."],
  ["merge", (pull) => pull.change(failTheTests), "The check tests fails."],
  ["submit", (pull) => pull.change(close), "This pull request is closed."],
]) {
  test(`the ${name} preview says that it is out of date before it shows “${warning}”`, async (t) => {
    const review = await Review.open(t);
    await review.visit(name);
    change(review.pull);
    await review.call("RefreshPR");
    await review.message(OUT_OF_DATE).waitFor();
    assert.equal(await review.page.getByText(warning).count(), 0);
    await press(review.page, "Show it again");
    await see(review.page, warning);
  });
}

test("what a preview's own fetch finds is no alarm, and the header follows", async (t) => {
  const review = await Review.open(t);
  review.pull.change(failTheTests);
  await review.visit("merge");
  await see(review.page, "The check tests fails.");
  await review.page.locator("#toolbar").getByLabel("failing").waitFor();
  assert.equal(await review.message(OUT_OF_DATE).count(), 0);
});

test("a merge waits for a second yes if a check has failed unseen", async (t) => {
  const review = await Review.open(t);
  const { page, pull } = review;
  await review.visit("merge");
  pull.change(failTheTests);
  await press(page, "Merge now");
  await press(page, "Yes");
  await review.message(REFUSAL).waitFor();
  await see(page, "The check tests fails.");
  assert.equal(pull.onGithub.metadata.state, "open");
  await press(page, "Merge now");
  await press(page, "Yes");
  await review.message("Merged.").waitFor();
});

for (const [change, warning] of [
  [failTheTests, "The check tests fails."],
  [close, "This pull request is closed."],
]) {
  test(`an approval is not sent before “${warning}” has been shown`, async (t) => {
    const review = await Review.open(t);
    const { page, pull } = review;
    await review.visit("submit");
    await page.getByLabel("Approve").check();
    pull.change(change);
    await press(page, "Send to GitHub");
    await review.message(REFUSAL).waitFor();
    await page.locator("#verdict:not(:has(:checked))").waitFor();
    await page.getByLabel("Approve").check();
    await see(page, warning);
    assert.deepEqual(pull.reviews, []);
  });
}

test("after a push, the merge preview and its error page lead to the new diff", async (t) => {
  const review = await Review.open(t, { expected: /status of 400/ });
  const { page, pull } = review;
  await review.visit("merge");
  pull.push({ "other.py": "other = 1\n" });
  await review.call("RefreshPR");
  await review.message("may no longer hold").getByText("Show the diff").waitFor();
  await page.reload();
  await see(page, "This page cannot be shown");
  await follow(page, "Show the diff");
  await review.file("other.py").waitFor();
  await press(page, "Merge…");
  await review.button("Merge now").waitFor();
});

test("of two half-typed summaries, neither is sent until one is left", async (t) => {
  const review = await Review.open(t);
  const { page, pull } = review;
  const Purpose = JSON.stringify({ job: { kind: "summary", slot: "summary", params: {} } });
  for (const ID of ["One", "Two"]) await review.call("KeepHalfTyped", { ID, Text: ID, Purpose });
  await review.visit("submit");
  await page.getByLabel("Request changes").check();
  await press(page, "Send to GitHub");
  await review.message("More than one summary is open").waitFor();
  const kept = await review.textarea.last().inputValue();
  await review.button("Cancel").first().click();
  await press(page, "Yes");
  await page.locator(".composer").nth(1).waitFor({ state: "detached" });
  await press(page, "Send to GitHub");
  await review.message("Your review is on GitHub.").waitFor();
  assert.equal(pull.reviews[0].comment.body, kept);
});

test("a draft reply is shown with what it answers", async (t) => {
  const review = await Review.open(t, { threads: [THREAD] });
  review.pull.replyInFirstThread("One is too few.");
  await review.call("RefreshPR");
  await review.call("AddComment", { ReplyToID: review.pull.threads[0].root.id, Body: "Agreed" });
  await review.visit("submit");
  const draft = review.page.locator(".draft", { hasText: "Agreed" });
  await see(draft, "bob: Why two?");
  await see(draft, "ann: One is too few.");
});

test("changed local work leads to its new diff, since nothing was pushed", async (t) => {
  const world = World.withRepository(t, { "cart.py": "total = 0\n" }, "Workflows = []\n");
  world.write({ "cart.py": "total = 1\n" });
  await world.serve(":work");
  const page = await t.newPage();
  await visit(page, world.url("diff", { target: world.target }));
  world.write({ "cart.py": "total = 22\n" });
  await press(page, "Hand back…");
  await see(page, "you cannot approve yet");
  assert.equal(await page.getByText("pushed").count(), 0);
  await press(page.locator("main"), "Show the new diff");
  await see(page, "total = 22");
});

// Drafts land on the lines that were picked, and only what a preview showed is sent.

import assert from "node:assert/strict";
import { numberedLines } from "./support/author.js";
import { follow, navigateBy, ready, test, visit } from "./support/browser.js";
import { CART_CHANGES, focusIsOn, noteUnder, Review } from "./support/reviewing.js";
import { World } from "./support/world.js";

const THREAD = { path: "cart.py", line: 11, body: "Why two?" };

test("in a split diff a draft is on the lines that were picked, in either column", async (t) => {
  const review = await Review.open(t);
  await review.comment(review.newLine(11), "added");
  await review.comment(review.oldLine(10), "removed");
  await review.comment(review.oldLine(12), "unchanged");
  await review.drag(review.newLine(13), review.newLine(9));
  assert.equal(await review.page.locator(".line.commented").count(), 5);
  await review.save("upwards");
  await review.drag(review.oldLine(59), review.newLine(62));
  await review.save("left column");
  await review.button("Comment", review.file("tax.py")).click();
  await review.save("whole file");
  assert.deepEqual((await review.drafts()).sort(), [
    "cart.py LEFT 10: removed",
    "cart.py LEFT 59 to LEFT 62: left column",
    "cart.py RIGHT 11: added",
    "cart.py RIGHT 14: unchanged",
    "cart.py RIGHT 9 to RIGHT 13: upwards",
    "tax.py: whole file",
  ]);
  await noteUnder(review.oldLine(10), "removed").waitFor();
  await noteUnder(review.oldLine(12), "unchanged").waitFor();
  await review.page.locator("#tree").getByText("✎5").waitFor();
});

test("in a unified diff a range can have both sides, and stays in its hunk", async (t) => {
  const review = await Review.open(t, { params: { layout: "unified" } });
  await review.drag(review.oldLine(10), review.newLine(11));
  await review.page.getByText("cart.py, from old line 10 to new line 11").waitFor();
  await review.save("both sides");
  await review.pick(review.newLine(13));
  await review.pick(review.newLine(15), { modifiers: ["Shift"] });
  await review.save("with shift");
  await review.drag(review.newLine(60), review.newLine(15));
  await review.save("one hunk");
  assert.deepEqual((await review.drafts()).sort(), [
    "cart.py LEFT 10 to RIGHT 11: both sides",
    "cart.py RIGHT 13 to RIGHT 15: with shift",
    "cart.py RIGHT 60: one hunk",
  ]);
});

test("a suggestion begins as the picked lines, and its preview shows the change", async (t) => {
  const review = await Review.open(t);
  await review.drag(review.newLine(10), review.newLine(11));
  await review.page.keyboard.type("**Round** it.");
  await review.button("Suggest a change").click();
  await review.page.keyboard.type("0");
  await review.button("Preview").click();
  const preview = review.page.locator(".composer-preview");
  await preview.locator("strong", { hasText: "Round" }).waitFor();
  await preview.locator("ins", { hasText: "second = 20" }).waitFor();
  await review.save();
  const body = "**Round** it.\n\n```suggestion\nfirst = 1\nsecond = 20\n```";
  assert.equal((await review.drafts())[0].trim(), `cart.py RIGHT 10 to RIGHT 11: ${body}`);
});

test("a text on a line that GitHub would refuse can go on the file or on other lines", async (t) => {
  const review = await Review.open(t);
  await review.button("More lines before this hunk").first().click();
  await review.pick(review.newLine(2));
  await review.textarea.fill("Out here");
  await review.button("Comment on the file instead").click();
  await review.page.getByText("Comment on cart.py", { exact: true }).waitFor();
  await review.save();
  assert.match((await review.drafts())[0], /^cart\.py: .*cart_2 = 2.*Out here$/s);

  await review.pick(review.newLine(3));
  await review.textarea.fill("Elsewhere");
  await review.button("Choose other lines").click();
  await review.pick(review.newLine(12));
  await noteUnder(review.newLine(12), "Comment on cart.py:12").waitFor();
  await review.save();
  assert.ok((await review.drafts()).includes("cart.py RIGHT 12: Elsewhere"));
});

test("a draft in one commit, or since my review, is carried to its line in the whole diff", async (t) => {
  const review = await Review.open(t);
  const [first] = review.pull.onGithub.commits;
  await review.call("SubmitReview", { Event: "COMMENT", Body: "Read." });
  const changes = { ...CART_CHANGES, 1: "top = 0\ncart_1 = 1", 80: "late = 80" };
  review.pull.push({ "cart.py": numberedLines("cart", 100, changes) });
  await review.call("RefreshPR");

  await review.visit("diff", { commit: first.sha });
  await review.comment(review.newLine(11), "on second");
  await noteUnder(review.newLine(11), "on second").waitFor();
  await review.visit("diff", { since: 1 });
  assert.deepEqual(await review.page.locator(".line ins").allTextContents(), [
    "top = 0",
    "late = 80",
  ]);
  await review.comment(review.newLine(81), "on late");
  await review.comment(review.page.locator(".line.del"), "on what it replaced");
  await review.call("OpenPR");
  assert.deepEqual((await review.drafts()).sort(), [
    "cart.py LEFT 80: on what it replaced",
    "cart.py RIGHT 12: on second",
    "cart.py RIGHT 81: on late",
  ]);
});

test("since my review, a removed line has its draft, and more lines their old numbers", async (t) => {
  const review = await Review.open(t);
  await review.call("SubmitReview", { Event: "COMMENT", Body: "Read." });
  const changes = { ...CART_CHANGES, 20: "one = 1\ntwo = 2\nthree = 3", 80: null };
  review.pull.push({ "cart.py": numberedLines("cart", 100, changes) });
  await review.call("RefreshPR");
  await review.visit("diff", { since: 1 });
  const removed = review.page.locator(".line.del", { hasText: "cart_80 " });
  await review.comment(removed, "Why not?");
  await noteUnder(removed, "Why not?").waitFor();

  await review.button("More lines before this hunk").last().click();
  await review.oldLine(70).getByText("cart_70").waitFor();
  await review.button("More lines after the last hunk").click();
  await review.oldLine(90).getByText("cart_90").waitFor();
});

test("a draft is edited, moved and deleted, and an orphan is given new lines", async (t) => {
  const review = await Review.open(t);
  const draft = review.page.locator(".draft");
  await review.comment(review.newLine(11), "First words");
  await review.button("Edit", draft).click();
  await review.save("Better words");
  await review.button("Move", draft).click();
  await review.pick(review.newLine(5, "tax.py"));
  await noteUnder(review.newLine(5, "tax.py"), "Better words").waitFor();

  review.pull.push({ "tax.py": numberedLines("tax", 10) });
  await review.call("RefreshPR");
  await review.visit("diff");
  await draft.getByText("orphaned draft").waitFor();
  await review.button("Move", draft).click();
  await review.pick(review.newLine(12));
  await noteUnder(review.newLine(12), "Better words").waitFor();
  assert.equal(await draft.count(), 1);

  await review.button("Delete", draft).click();
  await review.button("Yes").click();
  await focusIsOn(review.newLine(12));
  assert.deepEqual(await review.drafts(), []);
});

test("a thread takes a draft reply, a reply at once, a reaction, and is resolved", async (t) => {
  const review = await Review.open(t, { threads: [THREAD] });
  const thread = review.page.locator(".thread");
  await review.button("Reply").click();
  await review.save("For later");
  await thread.locator(".draft", { hasText: "For later" }).waitFor();
  assert.deepEqual(review.pull.threads[0].replies, []);

  await review.button("React").click();
  await review.button("🎉").click();
  await review.button("🎉 1").click();
  await review.button("🎉 1").waitFor({ state: "detached" });

  await review.button("Reply").click();
  await review.textarea.fill("For now");
  await review.button("Send and resolve").click();
  await thread.getByText("resolved by you").waitFor();
  await thread.locator(".post", { hasText: "For now" }).waitFor();
  await review.button("Reopen").click();
  await review.button("Resolve").waitFor();
  const [{ replies, resolved }] = review.pull.threads;
  assert.deepEqual([replies.map(({ body }) => body), resolved], [["For now"], false]);
});

test("my own posted comment is changed and deleted only after a question", async (t) => {
  const review = await Review.open(t);
  await review.call("AddComment", { Filename: "cart.py", Line: 11, Body: "Typo" });
  await review.call("SubmitReview", { Event: "COMMENT" });
  await review.button("Edit", review.page.locator(".thread")).click();
  await review.textarea.fill("Mended");
  await review.press("Control+Enter");
  await review.button("Yes").click();
  await review.page.locator(".post .text", { hasText: "Mended" }).waitFor();
  assert.equal(review.pull.threads[0].root.body, "Mended");
  await review.button("Delete").click();
  await review.button("Yes").click();
  await review.page.locator(".thread").waitFor({ state: "detached" });
  assert.deepEqual(review.pull.threads, []);
});

test("a double click neither reacts nor resolves", async (t) => {
  const review = await Review.open(t, { threads: [THREAD] });
  await review.button("React").dblclick();
  await review.button("Reply").click();
  await review.textarea.fill("Once");
  await review.button("Save draft").dblclick();
  await review.textarea.waitFor({ state: "detached" });
  assert.deepEqual(await review.drafts(), ["cart.py RIGHT 11: Once"]);
  const [{ resolved, root }] = review.pull.threads;
  assert.deepEqual([resolved, root.reactions], [false, []]);
});

test("the second half of a double click answers no question", async (t) => {
  const review = await Review.open(t);
  const { page } = review;
  await review.pick(review.newLine(11));
  await review.textarea.fill("A long text");
  await review.button("Cancel").click();
  await review.button("Yes").hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  assert.ok(await page.getByRole("dialog").isVisible());
  await focusIsOn(review.button("No"));
  await review.button("Yes").click();
  await review.textarea.waitFor({ state: "detached" });
});

test("a whole review by mouse reaches GitHub as its preview showed it", async (t) => {
  const review = await Review.open(t);
  const { page, pull } = review;
  await review.pick(review.newLine(11));
  await review.textarea.fill("Why two?");
  await review.button("Save draft").click();
  await review.textarea.waitFor({ state: "detached" });
  await page.getByLabel("cart.py is reviewed").check();
  await page.getByText("2 of 3 hunks reviewed").waitFor();
  await follow(page, /^Review…/);
  await page.locator(".draft", { hasText: "Why two?" }).waitFor();
  await review.button("Write a summary").click();
  await review.textarea.fill("One question.");
  await page.getByLabel("Request changes").check();
  assert.deepEqual(pull.reviews, []);
  await review.button("Send to GitHub").click();
  await review.message("Your review is on GitHub.").waitFor();
  assert.deepEqual(
    pull.reviews.map(({ comment }) => comment.body),
    ["One question."],
  );
  assert.deepEqual(
    pull.threads.map(({ line, root }) => [line, root.body]),
    [[11, "Why two?"]],
  );
  assert.deepEqual((await review.call("GetHalfTyped")).texts, []);
});

test("what another client adds after the preview is not sent unseen, and is not lost", async (t) => {
  const review = await Review.open(t);
  const { page, pull } = review;
  await review.call("SetFeedback", { Body: "Seen summary" });
  await review.visit("submit");
  await page.getByLabel("Approve").check();
  await review.call("AddComment", { Filename: "cart.py", Line: 11, Body: "Unseen draft" });
  await review.call("SetFeedback", { Body: "Unseen summary" });
  await review.message("Something has changed").waitFor();
  assert.equal(await page.getByText("Unseen").count(), 0);

  await review.button("Send to GitHub").click();
  await page.getByText("Unseen summary").waitFor();
  await page.locator("#verdict:not(:has(:checked))").waitFor();
  assert.deepEqual(pull.reviews, []);
  await page.getByLabel("Approve").check();
  await review.button("Send to GitHub").click();
  await review.message("Your review is on GitHub.").waitFor();
  assert.equal(pull.reviews[0].comment.body, "Unseen summary");
});

test("the preview warns of a push, an orphan and a text that is not saved", async (t) => {
  const review = await Review.open(t);
  const { page, pull } = review;
  await review.comment(review.newLine(11), "Kept");
  await review.pick(review.newLine(12));
  await review.textarea.fill("Half a thought");
  pull.push({ "other.py": "other = 1\n" });
  await follow(page, /^Review…/);
  await page.getByRole("link", { name: "Show what was pushed" }).waitFor();
  assert.equal(await page.getByLabel("Approve").count(), 0);
  await page.getByLabel("Request changes").check();
  await review.button("Send to GitHub").click();
  await page.getByText("A text that you began is not saved").waitFor();
  await page.getByText("Comment on cart.py:12: “Half a thought”").waitFor();
  await review.button("No").click();
  assert.deepEqual(pull.reviews, []);

  await review.visit("diff");
  await review.call("AddComment", { Filename: "tax.py", Line: 5, Body: "Orphan" });
  pull.push({ "tax.py": numberedLines("tax", 10) });
  await review.call("RefreshPR");
  await review.visit("diff");
  await review.visit("submit");
  await page.getByLabel("Leave 1 orphaned draft behind").check();
  await page.getByLabel("Send the comments with no verdict").check();
  await review.button("Send to GitHub").click();
  await review.button("Yes").click();
  await review.message("Your review is on GitHub.").waitFor();
  assert.deepEqual(
    pull.threads.map(({ root }) => root.body),
    ["Kept"],
  );
  assert.deepEqual(await review.drafts(), ["tax.py: Orphan"]);
  await ready(page);
  assert.equal(await review.textarea.inputValue(), "Half a thought");
});

test("a reply that cannot be sent waits in the outbox, and is text again when taken back", async (t) => {
  const review = await Review.open(t, { threads: [THREAD] });
  await review.pull.withGithubCutOff(async () => {
    await review.button("Reply").click();
    await review.textarea.fill("Held up");
    await review.button("Send now").click();
    await review.message("It waits in the outbox.").waitFor();
    await review.visit("outbox", { target: "" });
    await review.page.getByText("Held up", { exact: true }).waitFor();
    await review.button("Take back").click();
    await review.page.getByText("Nothing waits to be sent.").waitFor();
  });
  await review.visit("diff");
  assert.equal(await review.page.locator(".thread textarea").inputValue(), "Held up");
  await review.save();
  await review.page.locator(".thread .draft", { hasText: "Held up" }).waitFor();
  assert.deepEqual(review.pull.threads[0].replies, []);
});

test("a merge asks first, and is of the head that was read", async (t) => {
  const review = await Review.open(t, { expected: /status of 400|The head has moved/ });
  const { page, pull } = review;
  const merge = async (answer) => {
    await review.button("Merge now").click();
    await review.button(answer).click();
  };
  await follow(page, "Merge…");
  await merge("No");
  pull.push({ "other.py": "other = 1\n" });
  await merge("Yes");
  await page.locator("#messages .bad").waitFor();
  assert.equal(pull.onGithub.metadata.state, "open");

  await review.call("RefreshPR");
  await review.visit("diff");
  await review.visit("merge");
  await merge("Yes");
  await review.message("Merged.").waitFor();
  assert.equal(pull.onGithub.metadata.state, "merged");
});

test("a round with an agent goes from a draft on any line to its resolved thread", async (t) => {
  const world = World.withRepository(t, { "cart.py": numberedLines("cart", 40) });
  world.write({ "cart.py": numberedLines("cart", 40, { 20: "changed = 20" }) });
  await world.serve(":work");
  const page = await t.newPage();
  const review = Object.assign(new Review(), { page });
  await visit(page, world.url("diff", { target: world.target }));
  await review.button("More lines after the last hunk").click();
  await review.comment(review.newLine(30), "Rename this.");
  await follow(page, /^Hand back…/);
  await page.getByLabel("Request changes").check();
  await review.button("Hand back").click();
  await review.message("Your review is handed back.").waitFor();
  const [thread] = JSON.parse(world.run("agent", "comments", "--json")).threads;
  assert.equal(thread.line, 30);

  await visit(page, world.url("diff", { target: world.target }));
  world.write({ "cart.py": numberedLines("cart", 40, { 20: "changed = 20", 30: "renamed = 30" }) });
  world.run("agent", "reply", thread.id, "Renamed.", "--done");
  await navigateBy(page, () => review.button("Show the new diff").click());
  await noteUnder(review.newLine(30), "claimed done").waitFor();
  await review.button("Edit").click();
  await review.save("Rename this, please.");
  await page.locator(".post", { hasText: "Rename this, please." }).waitFor();
  await review.button("Resolve").click();
  await review.button("Reopen").waitFor();
});

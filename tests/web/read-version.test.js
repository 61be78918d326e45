// An approval is of the version whose diff was read, and of no push that has come since.

import assert from "node:assert/strict";
import { follow, test, visit } from "./support/browser.js";
import { OUTAGE, Review } from "./support/reviewing.js";

async function mayApprove({ page }) {
  await follow(page, /^Review…/);
  await page.getByLabel("Request changes").waitFor();
  return (await page.getByLabel("Approve").count()) === 1;
}

test("an earlier commit does not count as the push after it, and what was pushed does", async (t) => {
  const review = await Review.open(t);
  const read = (await review.call("GetPR")).metadata.head_sha;
  review.pull.push({ "other.py": "other = 1\n" });
  await review.call("RefreshPR");

  await review.visit("diff", { commit: read });
  assert.equal(await mayApprove(review), false);
  await review.visit("diff", { from: read });
  assert.equal(await mayApprove(review), true);
});

test("the version that was read outlasts a restart", async (t) => {
  const review = await Review.open(t, { expected: OUTAGE });
  await review.world.stopServing();
  review.pull.push({ "other.py": "other = 1\n" });
  await review.call("RefreshPR");
  await review.world.serve();

  await review.visit("pull");
  assert.equal(await mayApprove(review), false);
});

test("coming back to the diff after a push says that it has changed", async (t) => {
  const review = await Review.open(t);
  const notice = review.page.getByText("The code has changed since you last opened this diff.");
  await review.visit("checks");
  review.pull.push({ "other.py": "other = 1\n" });
  await review.call("RefreshPR");

  await review.visit("diff");
  assert.equal(await notice.count(), 1);
  await review.visit("diff");
  assert.equal(await notice.count(), 0);
});

test("a reader who comes back further down is told that the diff has changed", async (t) => {
  const review = await Review.open(t, { viewport: { width: 1200, height: 400 } });
  await review.visit("checks");
  review.pull.push({ "other.py": "other = 1\n" });
  await review.call("RefreshPR");

  const address = review.world.url("diff", { target: review.pull.target });
  await visit(review.page, `${address}#file=tax.py`);
  await review.button("Go to the top").click();
  const notice = review.page.getByText("The code has changed since you last opened this diff.");
  assert.ok((await notice.boundingBox()).y > 0);
});

test("a comment that was on its way when the server ended says so when it comes back", async (t) => {
  const review = await Review.open(t);
  const job = { kind: "conversation", params: {}, mayBeSent: true };
  await review.call("KeepHalfTyped", { ID: "1", Text: "Hello.", Purpose: JSON.stringify({ job }) });
  await review.visit("pull");
  await review.page.getByText("This may have been sent already.").waitFor();
});

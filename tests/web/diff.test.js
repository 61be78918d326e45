// Reading a diff: its views, its marks, and its sizes.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { numberedLines } from "./support/author.js";
import { follow, test, visit } from "./support/browser.js";
import {
  assertOnScreen,
  BEFORE,
  focusIsOn,
  noteUnder,
  ON_THE_NUMBER,
  Review,
  topOf,
} from "./support/reviewing.js";
import { World } from "./support/world.js";

const PICTURE = readFileSync(
  new URL("../../fixtures/demo/attachments/106-orders.png", import.meta.url),
);

/** New files of plain text, in which every line is different. */
function manyFiles(count, lines) {
  const entries = Array.from({ length: count }, (_, index) => [
    pathOf(index),
    numberedLines(`file${index}`, lines),
  ]);
  return Object.fromEntries(entries);
}

function pathOf(index) {
  return `part/${String(index).padStart(4, "0")}.txt`;
}

test("split and unified show the same change, with colours and changed words", async (t) => {
  const review = await Review.open(t);
  const removed = review.oldLine(5, "tax.py");
  const added = review.newLine(5, "tax.py");
  assert.equal(await topOf(removed), await topOf(added));
  assert.match(await added.locator("mark.constant").textContent(), /^50$/);
  await follow(review.page, "Unified");
  assert.ok((await topOf(removed)) < (await topOf(added)));
  await review.visit("diff");
  await review.page.locator("main.unified").waitFor();
});

test("more context fills each gap once, with true numbers", async (t) => {
  const review = await Review.open(t, { params: { layout: "unified" } });
  const file = review.file("cart.py");
  const more = async (name, index, line) => {
    await review.button(`More lines ${name}`, file).nth(index).click();
    await review.newLine(line).waitFor();
  };
  await more("before this hunk", 1, 39);
  await more("after the hunk above", 0, 35);
  await more("before this hunk", 1, 36);
  await more("before this hunk", 0, 1);
  await more("after the last hunk", 0, 84);
  await more("after the last hunk", 0, 100);
  assert.equal(await file.getByRole("button", { name: "More lines" }).count(), 0);
  const shown = await file
    .locator(".line[data-old]")
    .evaluateAll((lines) =>
      lines.map((line) => `cart_${line.dataset.old} = ${line.dataset.old}|${line.textContent}`),
    );
  const expected = BEFORE["cart.py"].trim().split("\n");
  assert.deepEqual(
    shown,
    expected.map((line) => `${line}|${line}`),
  );
});

test("white space can be ignored, and moved code leads to its other end", async (t) => {
  const block = numberedLines("a_rather_long_name", 8);
  const before = { "a.py": block + numberedLines("a", 9), "b.py": "x = 1\ny = 2\n" };
  const after = { "a.py": numberedLines("a", 9), "b.py": `x  =  1\ny = 2\n${block}` };
  const review = await Review.open(t, { files: [before, after] });
  await review.page.getByRole("link", { name: "moved to b.py:3" }).click();
  await focusIsOn(review.newLine(3, "b.py"));
  await review.press("ArrowDown", "%");
  await focusIsOn(review.oldLine(2, "a.py"));
  assert.equal(await review.file("b.py").locator(".line.del").count(), 1);
  await follow(review.page, "Ignore white space");
  assert.equal(await review.file("b.py").locator(".line.del").count(), 0);
  await review.comment(review.newLine(1, "b.py"), "Spaces");
  assert.deepEqual(await review.drafts(), ["b.py RIGHT 1: Spaces"]);
});

test("one commit and two versions show only their own changes", async (t) => {
  const review = await Review.open(t);
  const { page, pull } = review;
  const [first] = pull.onGithub.commits;
  pull.push({ "later.py": "later = 1\n" }, "Add a later file");
  await review.call("RefreshPR");
  const paths = () => page.locator(".file h2").allTextContents();
  await review.visit("diff");
  await follow(page, "By commit");
  assert.deepEqual(await paths(), ["cart.py", "tax.py"]);
  await follow(page, /^Next commit/);
  await page.getByText("commit 2 of 2").waitFor();
  assert.deepEqual(await paths(), ["later.py"]);
  await review.visit("diff", { from: first.sha });
  assert.deepEqual(await paths(), ["later.py"]);
  await follow(page, "All changes");
  assert.equal((await paths()).length, 3);
});

test("files are grouped by cohort, and a deep review's findings stand by their lines", async (t) => {
  const world = World.demo(t);
  await world.client().runFeature("acme/shop#105", "deep-review");
  await world.serve();
  const page = await t.newPage();
  await visit(page, world.url("diff", { target: "acme/shop#105" }));
  await follow(page, "By cohort");
  await page.locator("#files > :not(.file)").first().waitFor();
  await page.locator(".line-notes > .annotation").first().waitFor();
});

test("a link to a file shows its first line, also when threads come after the jump", async (t) => {
  const threads = [1, 2, 3].map((line) => ({ path: pathOf(2), line, body: "Late" }));
  const review = await Review.open(t, { files: [{}, manyFiles(4, 100)], threads });
  const address = `${review.page.url()}#file=${pathOf(2)}`;
  review.page = await review.page.context().newPage();
  const jumped = focusIsOn(review.file(pathOf(2)).locator(".file-head"));
  await review.page.route(/diff-notes/, (route) => jumped.then(() => route.continue()));
  await visit(review.page, address);
  await noteUnder(review.newLine(1, pathOf(2)), "Late").waitFor();
  const top = await topOf(review.newLine(1, pathOf(2)));
  assert.ok(top > 80 && top < 150, `It is at ${top}.`);
});

test("a changed image is shown before and after, and a line of a megabyte is cut", async (t) => {
  const before = { "logo.png": PICTURE };
  const after = {
    "logo.png": Buffer.concat([PICTURE, Buffer.from("\0")]),
    "min.js": `${"a();".repeat(250_000)}\n`,
  };
  const review = await Review.open(t, { files: [before, after] });
  for (const image of [/before the change/, /after the change/]) {
    await review.page.getByAltText(image).evaluate((element) => element.decode());
  }
  await review.page.getByRole("link", { name: /995000 more characters/ }).waitFor();
  await review.comment(review.newLine(1, "min.js"), "Built");
  assert.deepEqual(await review.drafts(), ["min.js RIGHT 1: Built"]);
});

test("a mark folds, is shared with other clients, and outlasts a push", async (t) => {
  const review = await Review.open(t);
  const { page } = review;
  await review.allLinesAreLoaded();
  assert.equal(await review.file("tax.py").getByRole("checkbox").count(), 1);
  await page.getByLabel("tax.py is reviewed").check();
  await review.file("cart.py").getByLabel("This hunk is reviewed").first().check();
  await page.getByText("2 of 3 hunks reviewed").waitFor();
  await review.call("SetViewed", { Filename: "cart.py", Viewed: true });
  await page.locator("#tree .marked", { hasText: "cart.py" }).waitFor();
  assert.ok(await review.newLine(60).isVisible());

  review.pull.push({
    "cart.py": numberedLines("cart", 100, { 10: "other = 1", 60: null, 61: null }),
  });
  await review.call("RefreshPR");
  await review.visit("diff");
  assert.ok(await review.newLine(10).isVisible());
  assert.ok(await review.newLine(58).isHidden());
  assert.ok(await review.newLine(5, "tax.py").isHidden());
  await page.evaluate(() => (location.hash = "file=tax.py&line=5"));
  await focusIsOn(review.newLine(5, "tax.py"));
});

test("at 400 pixels nothing sticks out, and a tap on a number begins a comment", async (t) => {
  const threads = [{ path: "cart.py", line: 11, body: "word".repeat(80) }];
  const review = await Review.open(t, {
    threads,
    viewport: { width: 400, height: 800 },
    hasTouch: true,
  });
  await review.newLine(12).tap({ position: ON_THE_NUMBER });
  await focusIsOn(review.textarea);
  assert.equal(await review.page.evaluate(() => document.documentElement.scrollWidth), 400);
  await review.save("Tapped");
  assert.deepEqual(await review.drafts(), ["cart.py RIGHT 12: Tapped"]);
});

test("20,000 lines with 1,000 threads come in parts, and then every line can be found", async (t) => {
  const threads = Array.from({ length: 1000 }, (_, index) => {
    return {
      path: pathOf(index % 200),
      line: 1 + Math.floor(index / 200) * 20,
      body: `Remark ${index}.`,
    };
  });
  const review = await Review.open(t, { files: [{}, manyFiles(200, 100)], threads });
  const { page } = review;
  const firstScreen = await (await page.request.get(page.url())).text();
  assert.ok(!firstScreen.includes("file20_1 "));
  await page.evaluate((id) => (location.hash = `thread=${id}`), review.pull.threads[950].id);
  const thread = noteUnder(review.newLine(81, pathOf(150)), "Remark 950.");
  await focusIsOn(thread);
  await review.allLinesAreLoaded();
  await assertOnScreen(thread);
  await assertOnScreen(review.file(pathOf(150)).locator(".file-head"));
  await assertOnScreen(page.locator("#tree [aria-current]", { hasText: "0150" }));
  assert.equal(await page.locator(".line").count(), 20_000);
  assert.equal(await page.locator(".line-notes > .thread").count(), 1000);
  assert.ok(await page.evaluate(() => window.find("file199_100 = 100")));
});

test("in 200,000 lines of 2,000 files, lines load as they come near", async (t) => {
  const review = await Review.open(t, { files: [{}, manyFiles(2000, 100)] });
  const { page } = review;
  await page.getByText("files load as they come near").waitFor();
  await page.locator("#tree a", { hasText: "1999" }).click();
  await review.comment(review.newLine(3, pathOf(1999)), "Far down");
  await assertOnScreen(noteUnder(review.newLine(3, pathOf(1999)), "Far down"));
  assert.ok((await page.locator(".line").count()) < 5000);
});

test("at 400 pixels the code begins on the upper half, and the files open from their filter", async (t) => {
  const review = await Review.open(t, { viewport: { width: 400, height: 900 } });
  const { page } = review;
  await review.allLinesAreLoaded();
  assert.ok((await topOf(review.newLine(7))) < 450);
  assert.ok(await page.getByRole("link", { name: "Split" }).isHidden());
  await page.getByLabel("Go to a file").click();
  await page.locator("#tree").getByText("tax.py").click();
  await focusIsOn(review.file("tax.py").locator(".file-head"));
});

import assert from "node:assert/strict";
import { follow, navigateBy, press, ready, see, test, visit } from "./support/browser.js";
import { DEMO_MODEL, newGate, useModel } from "./support/model.js";
import { focusIsOn } from "./support/reviewing.js";
import { World } from "./support/world.js";

const PULL = "acme/shop#105";
const GRAVE = "A second order overwrites";
const CONFIRMED = "A long street loses its house number";
const REFUTED = "A refused order leaves its other items";

/** The demo, with no trials of fixes, since those need a sandbox and take seconds. */
function demoWithoutTrials(t) {
  const world = World.demo(t);
  world.changeConfig((config) => config.replace("Verify = true", "Verify = false"));
  return world;
}

async function openReport(t, world, target = PULL) {
  const page = await t.newPage();
  await world.serve(target);
  await visit(page, world.url("report", { target: world.target, feature: "deep-review" }));
  return page;
}

async function openFinishedReview(t) {
  const world = demoWithoutTrials(t);
  world.run("review", PULL);
  return { world, emacs: world.client(), page: await openReport(t, world) };
}

function finding(page, title) {
  return page.locator(".finding", { hasText: title }).last();
}

async function reviewsByTheUser(emacs) {
  const { conversation } = await emacs.call("GetPROutline", { Target: PULL });
  return conversation.filter((entry) => entry.mine);
}

test("a run shows its progress and its early findings, and then its verdict", async (t) => {
  const world = demoWithoutTrials(t);
  const gate = newGate(t, world);
  useModel(world, `[ "$CRS_ROLE" = lead ] && ${gate.wait}; ${DEMO_MODEL}`);
  const page = await openReport(t, world);
  await press(page, "Run it");
  await see(page.getByRole("list", { name: "Progress" }), "reviewer:qa");
  await see(page, "Found so far, not yet checked");
  assert.equal(await page.getByRole("button", { name: "Confirm" }).count(), 0);

  gate.open();
  await see(page, "Hold: look into this");
  await see(page.getByRole("list", { name: "Axes" }), "correctness: fail");
  await finding(page, GRAVE).getByText("Reasoning, votes and proof").click();
  await see(finding(page, GRAVE), "qa confirms");
  await page.getByRole("heading", { name: "Cohorts" }).click();
  await see(page.locator(".diagram svg"), "Stock.reserve");
  await page.getByRole("heading", { name: "What each model did" }).click();
  await see(page.locator("#fold-streams"), "peer:qa");
});

test("findings are confirmed, dismissed, reopened, edited and adopted", async (t) => {
  const { emacs, page } = await openFinishedReview(t);
  assert.equal(await page.locator(".finding", { hasText: REFUTED }).count(), 1);
  await press(page, "Go to the finding");
  await focusIsOn(finding(page, REFUTED));
  await page.keyboard.press("y");
  await see(finding(page, REFUTED), "confirmed by you");

  await press(finding(page, GRAVE), "Dismiss…");
  await page.keyboard.type("One order at a time.");
  await press(page, "Dismiss");
  // The message is shown for a few seconds only, so nothing is waited for before it.
  await see(page, "Saved. The deep review says “Ship”.");
  await see(page.locator("#toolbar"), "ship");
  await page.getByRole("heading", { name: "Dismissed or resolved" }).click();
  await see(page, "One order at a time.");
  await press(finding(page, GRAVE), "Reopen");
  await see(page.locator("#toolbar"), "hold");

  await press(finding(page, CONFIRMED), "Edit");
  await page.locator("textarea").fill("The number is cut off\n\nWrap the row.");
  await press(page, "Save");
  await see(page, "edited by you");
  await press(finding(page, "The number is cut off"), "Adopt as a draft");
  await see(page, "It is now a draft");
  const { drafts } = await emacs.call("GetDrafts", { Target: PULL });
  assert.deepEqual(
    drafts.map(({ path, line }) => [path, line]),
    [["shop/labels.py", 12]],
  );
  assert.match(drafts[0].body, /Wrap the row/);
  assert.deepEqual(await reviewsByTheUser(emacs), []);
});

test("an edit of a finding does not replace one that was saved meanwhile", async (t) => {
  const { emacs, page } = await openFinishedReview(t);
  await press(finding(page, CONFIRMED), "Edit");
  await page.locator("textarea").fill("Mine\n\nWritten here.");
  const { output } = await emacs.call("GetAIOutput", { Target: PULL });
  const edited = output["deep-review"].report.findings.find((one) => one.title.includes(CONFIRMED));
  const edit = { Action: "edit", Title: "Theirs", Body: "Written elsewhere." };
  await emacs.call("UpdateFinding", { Target: PULL, Fingerprint: edited.fingerprint, ...edit });
  await press(page, "Save");
  await see(page.getByRole("alert"), /changed elsewhere[^]*Written elsewhere/);
  await press(page, "Save");
  await page.locator("textarea").waitFor({ state: "detached" });
  await see(finding(page, "Mine"), "Written here.");
});

test("a dismissal leaves the focus on the next finding, or on the last, to undo it", async (t) => {
  const { page } = await openFinishedReview(t);
  const dismissTheFocused = async () => {
    await page.keyboard.press("d");
    await page.locator("textarea").press("Control+Enter");
    await page.locator("textarea").waitFor({ state: "detached" });
  };
  await finding(page, GRAVE).focus();
  for (const next of [CONFIRMED, REFUTED, REFUTED]) {
    await dismissTheFocused();
    await focusIsOn(finding(page, next));
  }
  await page.keyboard.press("u");
  await finding(page, REFUTED).getByRole("button", { name: "Dismiss…" }).waitFor();
});

test("publishing sends what the preview shows, after a yes", async (t) => {
  const { emacs, page } = await openFinishedReview(t);
  await follow(page, "Publish…");
  await see(page, "1 finding will be left out as unconfirmed");
  const unconfirmed = page.getByLabel("Include the findings that nobody has confirmed");
  await navigateBy(page, () => unconfirmed.click());
  await see(page, REFUTED);
  await page.goBack();
  await ready(page);
  assert.equal(await unconfirmed.isChecked(), false);

  await press(page, "Publish on GitHub");
  await press(page, "No");
  assert.deepEqual(await reviewsByTheUser(emacs), []);
  await press(page, "Publish on GitHub");
  await press(page, "Yes");
  await see(page, "The deep review is on GitHub");
  await see(page, "Completed: published or closed");
  const [review, ...others] = await reviewsByTheUser(emacs);
  assert.deepEqual(others, []);
  assert.ok(review.body.includes(GRAVE) && !review.body.includes(REFUTED));
});

test("a preview that no longer holds publishes nothing", async (t) => {
  const { emacs, page } = await openFinishedReview(t);
  await follow(page, "Publish…");
  const { output } = await emacs.call("GetAIOutput", { Target: PULL });
  const refuted = output["deep-review"].report.findings.find((one) => one.title.includes(REFUTED));
  await emacs.call("UpdateFinding", {
    Target: PULL,
    Fingerprint: refuted.fingerprint,
    Action: "confirm",
  });
  await see(page, "has changed since this preview");
  await press(page, "Publish on GitHub");
  await press(page, "Yes");
  await see(page.locator("main"), REFUTED);
  assert.deepEqual(await reviewsByTheUser(emacs), []);
});

test("a review that may approve is not published if the pull request was closed unseen", async (t) => {
  const { world, emacs, page } = await openFinishedReview(t);
  await visit(page, world.url("publish", { target: world.target, approve: 1 }));
  world.changeSample(105, (pull) => (pull.metadata.state = "closed"));
  await press(page, "Publish on GitHub");
  await press(page, "Yes");
  await see(page, "Nothing was sent, since the warnings have changed");
  await see(page, "This pull request is closed.");
  assert.deepEqual(await reviewsByTheUser(emacs), []);
});

test("a failing axis shows its particulars, and can be accepted", async (t) => {
  const blank = await t.newPage({ viewport: { width: 40, height: 40 } });
  const picture = async (colour) => {
    await blank.setContent(`<body bgcolor="${colour}">`);
    return blank.screenshot();
  };
  const world = World.withRepository(t, { "snapshots/cart.png": await picture("red") });
  world.commit({ "snapshots/cart.png": await picture("blue"), "cart.py": "total = 0\n" });
  const answer = JSON.stringify({ findings: [], summary: "Fine." });
  const config = [
    "Workflows = []",
    `AI = { DefaultCommand = "${world.script("model", `cat >/dev/null; echo '${answer}'`)}" }`,
    'AIFeatures = [{ ID = "deep-review", Enabled = true }]',
    'Review = { GatedAxes = ["visual"] }',
  ];
  world.changeConfig(() => config.join("\n"));
  const page = await openReport(t, world, "main..topic");
  await press(page, "Run it");
  await see(page, "Block: do not merge");
  assert.equal(await page.getByRole("link", { name: "Publish…" }).count(), 0);
  for (const which of ["before", "after", "difference"]) {
    await page.getByAltText(`snapshots/cart.png, ${which}`).evaluate((image) => image.decode());
  }
  await press(page, "Accept");
  await see(page, "visual: accepted");
  await press(page, "Take back");
  await see(page, "visual: fail");
});

import assert from "node:assert/strict";
import axe from "axe-core";
import { press, see, test, visit } from "./support/browser.js";
import { screensOfAPull, unfoldAll } from "./support/screens.js";
import { World } from "./support/world.js";

const PULL = "acme/shop#101";
const STACKED = "acme/shop#106";
const WIDE = { width: 1400, height: 900 };
const NARROW = { width: 400, height: 800 };

/** Axe's serious and critical findings, as sentences. With no `rules` it tries all. */
async function gravestViolations(page, rules) {
  const options = { runOnly: rules, resultTypes: ["violations"], preload: false };
  const { violations } = await page.evaluate((given) => window.axe.run(given), options);
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id} at ${nodes[0].target}: ${nodes[0].failureSummary}`);
}

/** What is wrong with the page as it stands: light and dark, wide and narrow. */
async function faultsOf(page) {
  await unfoldAll(page);
  await page.evaluate(axe.source);
  const faults = await gravestViolations(page);

  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize(NARROW);
  const rules = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"];
  faults.push(...(await gravestViolations(page, rules)));
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  if (width > NARROW.width) faults.push(`it scrolls sideways, to ${width} pixels`);

  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize(WIDE);
  return faults.map((fault) => `${page.url().split("/").slice(4).join("/")}: ${fault}`);
}

test("every screen passes axe and fits 400 pixels", async (t) => {
  const world = World.demo(t, "--agent");
  world.changeConfig((config) => `${config}\n[[Plugins]]\nName = "echo"\nCommand = "echo"\n`);
  world.run("list");
  world.run("review", PULL);
  world.run("run", "comments-addressed", PULL);
  world.run("run", "feature-flags", PULL);
  const { id: chat } = JSON.parse(world.run("ask", PULL, "Why?", "--json"));
  const emacs = world.client();
  const draft = { Filename: "shop/backoff.py", Line: 8, Side: "RIGHT", Body: "A *draft*." };
  await emacs.call("AddComment", { Target: PULL, ...draft });
  const { items } = await emacs.call("GetAllReviews");
  const round = items.find((item) => item.number === 0).target;
  const screens = [
    [""],
    ["outbox"],
    ...screensOfAPull(PULL),
    ["chat", { target: PULL, chat }],
    ...["pull", "diff", "checks", "versions"].map((name) => [name, { target: STACKED }]),
    ["log", { target: STACKED, check: "1061" }],
    ...["pull", "diff", "submit"].map((name) => [name, { target: round }]),
  ];

  await world.serve();
  const page = await t.newPage();
  const faults = [];
  for (const [name, params] of screens) {
    await visit(page, world.url(name, params));
    faults.push(...(await faultsOf(page)));
  }
  assert.deepEqual(faults, []);
});

test("so do the boxes, dialogs and errors that open on them", async (t) => {
  const world = World.demo(t);
  await world.serve();
  const page = await t.newPage({ expected: /status of 404/ });
  const faults = [];

  await visit(page, world.url("diff", { target: PULL, chat: "all" }));
  await see(page, "Ask about the whole change here");
  await press(page.locator(".thread", { hasText: "The key changes" }), "Reply");
  await page.keyboard.type("Half a *reply*");
  await press(page, "Preview");
  await see(page.locator(".composer em"), "reply");
  faults.push(...(await faultsOf(page)));

  await press(page, "Cancel");
  await see(page.getByRole("dialog"), "Discard");
  faults.push(...(await faultsOf(page)));

  await visit(page, world.url());
  await press(page, "Keys");
  faults.push(...(await faultsOf(page)));

  await page.goto(world.url("nowhere"));
  faults.push(...(await faultsOf(page)));
  assert.deepEqual(faults, []);
});

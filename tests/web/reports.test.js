import assert from "node:assert/strict";
import { press, ready, see, test, visit } from "./support/browser.js";
import { DEMO_MODEL, newGate, useModel } from "./support/model.js";
import { World } from "./support/world.js";

const PULL = "acme/shop#101";

async function openPage(t, world, name, params) {
  const page = await t.newPage();
  await world.serve();
  await visit(page, world.url(name, { target: PULL, ...params }));
  return page;
}

function tab(page, name) {
  return page.locator("#toolbar").getByRole("link", { name });
}

function item(page, text) {
  return page.locator(".report-item", { hasText: text });
}

test("opening a report runs it, and its items lead to their threads", async (t) => {
  const page = await openPage(t, World.demo(t), "pull");
  assert.equal(await tab(page, /order|ease/i).count(), 0);
  await tab(page, "Comments addressed").click();
  await see(page, "Not everything is addressed");
  await see(tab(page, "Comments addressed"), "3 open");
  await see(item(page, "This also sleeps"), "Model:");

  assert.equal(await item(page, "Please add jitter").isVisible(), false);
  await page.getByRole("heading", { name: "Addressed (2)" }).click();
  await press(item(page, "Please add jitter"), "Go to the thread");
  await see(page.locator(".thread:focus"), "outdated");
  await page.goBack();
  await press(item(page, "Has the processor confirmed"), "Go to the comment");
  await see(page.locator(".post:focus"), "Has the processor confirmed");
});

test("the page of all reports runs the cheap ones, and leaves the costly one", async (t) => {
  const page = await openPage(t, World.demo(t), "reports");
  await see(page, "Not everything is addressed");
  await see(page, "Some changes run without a flag");
  await see(page.getByRole("region", { name: "Deep review" }), "It has not been run");
  await press(item(page, "shop/gateway.py:14"), "Go to the code");
  await page.locator(".line:focus").waitFor();
});

test("a run can be cancelled and begun again", async (t) => {
  const world = World.demo(t);
  const gate = newGate(t, world);
  useModel(world, `${gate.wait}; ${DEMO_MODEL}`);
  const page = await openPage(t, world, "report", { feature: "feature-flags" });
  await see(tab(page, "Feature flags"), "running");
  await press(page, "Cancel");
  await see(tab(page, "Feature flags"), "cancelled");
  gate.open();
  await page.keyboard.press("R");
  await see(page, "Some changes run without a flag");
});

test("a report says that it is stale, and is run again when it is next opened", async (t) => {
  const world = World.demo(t);
  const page = await openPage(t, world, "report", { feature: "comments-addressed" });
  await see(page, "Not everything is addressed");
  await world.client().call("PostComment", { Target: PULL, Body: "One more thing." });
  await see(tab(page, "Comments addressed"), "stale");
  await see(page, "may no longer hold");
  await page.reload();
  await ready(page);
  await see(tab(page, "Comments addressed"), "open");
});

test("a model's failure is shown with its cause", async (t) => {
  const world = World.demo(t);
  useModel(world, "echo 'no credit left' >&2; exit 1");
  const page = await openPage(t, world, "report", { feature: "deep-review" });
  await press(page, "Run it");
  await see(page.locator("main .callout"), "no credit left");
  await see(tab(page, "Deep review"), "failed");
});

test("with no report enabled, the page says how to get one", async (t) => {
  const world = World.withRepository(t, { "a.txt": "a\n" }, "Workflows = []\n");
  world.commit({ "a.txt": "b\n" });
  const page = await t.newPage();
  await visit(page, await world.serve("main..topic"));
  await page.keyboard.press("C");
  await see(page, "crs setup");
  await visit(page, world.url("report", { target: world.target, feature: "deep-review" }));
  await press(page, "Run it");
  await see(page.getByRole("status"), /enable/i);
});

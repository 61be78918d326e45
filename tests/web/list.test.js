import assert from "node:assert/strict";
import { test, visit } from "./support/browser.js";
import { World } from "./support/world.js";

test("the list has the rows that the daemon gives Emacs", async (t) => {
  const world = World.demo(t);
  const page = await t.newPage();
  await visit(page, await world.serve());
  const { items } = await world.client().call("GetAllReviews");
  assert.equal(await page.locator(".row").count(), items.length);
});

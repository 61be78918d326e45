import assert from "node:assert/strict";
import { follow, press, ready, see, test, visit } from "./support/browser.js";
import { World } from "./support/world.js";

async function openList(t, options) {
  const world = World.demo(t, "--agent");
  // Until the first sync ends, the list has only the agent's work.
  world.run("list");
  const page = await t.newPage(options);
  await page.goto(await world.serve());
  return { world, page };
}

function row(page, text) {
  return page.locator(".row", { hasText: text });
}

/** Waits until the rows are those with these numbers. */
function seeRows(page, numbers) {
  return page.waitForFunction((wanted) => {
    const shown = [...document.querySelectorAll(".row")].map(
      (one) => one.textContent.match(/#(\d+)/)?.[1],
    );
    return shown.join() === wanted.join();
  }, numbers);
}

test("the list has the daemon's rows, and a row's news lasts until it is opened", async (t) => {
  const { world, page } = await openList(t);
  const { items } = await world.client().call("GetAllReviews");
  const titles = items.map((item) => item.title);
  assert.deepEqual(await page.locator(".row-title").allTextContents(), titles);
  await see(row(page, "#102"), "new, pushed, replied");
  await see(row(page, "#101"), "hard");

  await follow(page, "Show a delivery estimate at checkout");
  await page.goBack();
  await row(page, "#102").locator(".news").waitFor({ state: "detached" });
  await see(row(page, "#101"), "new");
});

test("the filter applies as one types, and outlasts Back", async (t) => {
  const { page } = await openList(t);
  await ready(page);
  await page.keyboard.press("/");
  await page.keyboard.type("VOUCHER mia");
  await seeRows(page, [106, 107]);
  await page.getByLabel("Ease").selectOption("easy");
  await seeRows(page, [107]);

  await page.getByLabel("Filter by text").press("Enter");
  await page.locator(".row:focus").waitFor();
  await page.keyboard.press("Enter");
  await page.waitForURL(/pull\?/);
  await page.goBack();
  await ready(page);
  await seeRows(page, [107]);
  assert.equal(await page.getByLabel("Filter by text").inputValue(), "VOUCHER mia");

  await page.getByLabel("Author", { exact: true }).selectOption("kim");
  await see(page, "No pull request fits the filter");
  await press(page, "Show all");
  await see(page, "Waiting On Author");
});

test("a snooze goes both ways between the page and another client", async (t) => {
  const { world, page } = await openList(t);
  await ready(page);
  await press(row(page, "#104"), "Snooze");
  const snoozed = page.locator("details", { has: page.getByRole("heading", { name: "Snoozed" }) });
  await snoozed.locator("summary").click();
  await see(snoozed, "Document how refunds work");

  await world.client().call("SnoozePR", { Target: "acme/shop#104", On: false });
  await snoozed.waitFor({ state: "detached" });
  await see(page, "Document how refunds work");
});

test("a sync brings in what has changed, and an agent's request can be dismissed", async (t) => {
  const { world, page } = await openList(t);
  await ready(page);
  world.changeSample(104, (pull) => (pull.metadata.title = "Explain refunds"));
  await press(page, "Sync");
  await see(page, "Explain refunds");
  await press(row(page, "Add coupon codes"), "Dismiss");
  await row(page, "Add coupon codes").waitFor({ state: "detached" });
});

test("the box opens a pasted target, and says what is wrong with anything else", async (t) => {
  const { page } = await openList(t, { expected: /status of 400/ });
  const box = page.getByLabel("Open a pull request");
  await box.fill(" https://demo.invalid/acme/shop/pull/106#issuecomment-1060000 ");
  await box.press("Enter");
  await page.locator("#comment-1060000:focus").waitFor();

  await box.fill("what is this");
  await box.press("Enter");
  await see(page, "owner/repo#");
  await press(page, "Back to the list");
  await see(page, "Waiting On Me");
});

test("an empty list and a broken config say what to do", async (t) => {
  const world = World.withRepository(t, { "a.txt": "a\n" }, "Workflows = []\n");
  const page = await t.newPage();
  await visit(page, await world.serve());
  await see(page, "Nothing waits for you");
  world.changeConfig(() => "Workflows = [\n");
  await see(page.locator("main"), "config.toml");
});

test("without scripts, the filter and the way to a report work", async (t) => {
  const { page } = await openList(t, { javaScriptEnabled: false });
  await page.getByLabel("Filter by text").fill("retry");
  await page.getByLabel("Filter by text").press("Enter");
  await page.waitForURL(/text=retry/);
  await press(page, "Reports");
  // The page loads itself again until the reports have ended.
  await see(page, "Not everything is addressed");
});

test("Escape leaves the filter, and keeps it", async (t) => {
  const { page } = await openList(t);
  await ready(page);
  await page.keyboard.press("/");
  await page.keyboard.type("voucher");
  await page.keyboard.press("Escape");
  // Before that, the next key would go to a row that the filter is about to remove.
  await seeRows(page, [106, 107]);
  await page.keyboard.press("n");
  await page.locator(".row:focus").waitFor();
  assert.equal(await page.getByLabel("Filter by text").inputValue(), "voucher");
});

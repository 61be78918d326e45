import assert from "node:assert/strict";
import { follow, press, see, test, visit } from "./support/browser.js";
import { World } from "./support/world.js";

async function openPull(t, number, options) {
  const world = World.demo(t);
  const page = await t.newPage(options);
  await visit(page, await world.serve(`acme/shop#${number}`));
  return { world, page };
}

test("the overview draws the description, and leads to threads, commits and the stack", async (t) => {
  const { page } = await openPull(t, 106);
  const description = page.getByRole("region", { name: "Description" });
  await description.getByRole("cell", { name: "WELCOME" }).waitFor();
  await see(description.locator("[data-alert=warning]"), "Free shipping");
  await description.getByAltText("Orders with a voucher").evaluate((image) => image.decode());
  await description.getByText("How to try it").click();
  await see(description, "import vouchers");
  await see(page, "Force-pushed");

  // A bot's comment is folded, and its image is on a stranger's server.
  await page.getByText("Coverage is 93.1%").first().click();
  await page.getByRole("link", { name: "[Image: badge]" }).waitFor();

  await press(page, "shop/vouchers.py:8");
  await page.locator(".thread:focus", { hasText: "goes to the even number" }).waitFor();
  await page.goBack();
  await press(page, "Move pricing out of checkout");
  await see(page, "commit 1 of 3");
  await page.goBack();
  await press(page, "#107 Pass the voucher code on to the payment");
  await see(page.locator("h1"), "#107");
});

test("the overview of a round says which of the agent's claims are in doubt", async (t) => {
  const world = World.demo(t, "--agent");
  const page = await t.newPage();
  await visit(page, await world.serve());
  await press(page, "Add coupon codes to the basket");
  await see(page.locator(".line-row"), "claimed done, no change");
  await press(page, "Show only what changed");
  await page.waitForURL(/since=1/);
});

test("next and previous walk the list, and lead back to it past its end", async (t) => {
  const { world, page } = await openPull(t, 106);
  // The list has no next pull request until a sync has ended.
  world.run("list");
  await follow(page, "Next pull request");
  await see(page.locator("h1"), "#107");
  await page.keyboard.press("[");
  await see(page.locator("h1"), "#106");
  await press(page, "Previous pull request");
  await see(page.locator("h1"), "Queue");
});

test("a change on GitHub arrives without closing what the reader has opened", async (t) => {
  const { world, page } = await openPull(t, 106);
  await page.getByText("How to try it").click();
  world.changeSample(106, (pull) => (pull.metadata.title = "Take vouchers off"));
  await world.client().call("RefreshPR", { Target: world.target });
  await see(page.locator("h1"), "Take vouchers off");
  await see(page, "import vouchers");
});

test("a failing check leads to its log, and the log to the code", async (t) => {
  const { page } = await openPull(t, 106);
  await page.keyboard.press("K");
  await see(page, "AssertionError: 100 != 101");
  await follow(page, "Log");
  await see(page.locator("#first-error"), "test_half_a_cent_goes_to_the_customer");
  assert.match(await page.locator(".log").innerText(), /Ran 3 tests in 0.002s\n\nFAILED/);
  await press(page, "tests/test_vouchers.py:11");
  await page.locator(".line:focus", { hasText: "1005" }).waitFor();
});

test("failed jobs run again only after a yes", async (t) => {
  const { world, page } = await openPull(t, 106);
  await visit(page, world.url("checks", { target: world.target }));
  await press(page, "Run the failed jobs again");
  await press(page, "No");
  const { checks } = await world.client().call("GetChecks", { Target: world.target });
  assert.equal(checks[0].state, "failing");
  await press(page, "Run the failed jobs again");
  await press(page, "Yes");
  await see(page.locator("main li", { hasText: "unit-tests" }), "pending");
});

test("two versions can be chosen and compared", async (t) => {
  const { world, page } = await openPull(t, 106);
  await visit(page, world.url("versions", { target: world.target }));
  await press(page, "Compare");
  await see(page, "What the author changed");
  await see(page, "test_half_a_cent");
});

test("markdown of any depth or width stays inside the page", async (t) => {
  const { world, page } = await openPull(t, 104, { viewport: { width: 400, height: 800 } });
  const bodies = {
    "twenty lists": `${"- ".repeat(20)}twenty lists`,
    "twenty quotes": `${">".repeat(20)} twenty quotes`,
    "nests too deeply": `${">".repeat(60)} sixty quotes`,
    "wide table": `${"| wide table ".repeat(30)}|\n${"|---".repeat(30)}|`,
    "long word": `long word ${"x".repeat(5000)}\n\n\`\`\`\n${"y".repeat(5000)}\n\`\`\``,
  };
  for (const [text, body] of Object.entries(bodies)) {
    world.changeSample(104, (pull) => (pull.metadata.body = body));
    await press(page, "Refresh");
    await see(page.locator("#description"), text);
    await page.locator("[data-call=RefreshPR]:not([aria-disabled])").waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400, text);
  }
});

test("a pull request that is not there says what to do", async (t) => {
  const { world, page } = await openPull(t, 104, { expected: /status of 404/ });
  await page.goto(world.url("pull", { target: "acme/shop#999" }));
  await see(page, "pick one from its list");
});

test("a plugin runs when asked, and its annotation leads to the line", async (t) => {
  const world = World.withRepository(t, { "cart.py": "import os\n" });
  world.commit({ "cart.py": "import os\nimport sys\n" });
  const output = {
    body: { body_type: "markdown", body_content: "One **unused** import." },
    annotations: [{ filename: "cart.py", line: 2, severity: "info", content: "Unused." }],
  };
  const plugins = {
    lint: world.script("lint", `echo '${JSON.stringify(output)}'`),
    broken: world.script("broken", "echo 'out of order' >&2; exit 1"),
  };
  const tables = Object.entries(plugins).map(
    ([name, file]) => `[[Plugins]]\nName = "${name}"\nCommand = "${file}"\nOnlyOnDemand = true\n`,
  );
  world.changeConfig(() => ["Workflows = []\n", ...tables].join(""));
  const page = await t.newPage();
  await visit(page, await world.serve("main..topic"));
  await follow(page, "Plugins");

  const card = (name) => page.locator("article", { has: page.getByText(name, { exact: true }) });
  await see(card("lint"), "runs only when you ask");
  await press(card("broken"), "Run");
  await see(card("broken"), "out of order");
  await press(card("lint"), "Run");
  await see(card("lint").locator(".text strong"), "unused");
  await press(page, "cart.py:2");
  await page.locator(".line:focus", { hasText: "import sys" }).waitFor();
});

// Other people's text stays text. A script that got as far as the page's policy would also fail a
// test, as an error on the console.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { see, test, visit } from "./support/browser.js";
import { DEMO_MODEL, useModel } from "./support/model.js";
import { screensOfAnyTarget, screensOfAPull, unfoldAll } from "./support/screens.js";
import { World } from "./support/world.js";

const MARKUP = [
  `"'></title></pre></textarea><b class=injected>bold</b>`,
  "<img src=x onerror=alert(1)><a href=javascript:alert(1)>a</a> [b](javascript:alert(1))",
  "<form class=injected action=/><input autofocus></form><script>alert(1)</script>",
  "<style>*{display:none}</style>{{ 7 * 7 }}\u202e",
].join(" ");

/** Markup that git allows in the name of a branch and of a file. */
const NAME = `"'><b/class=injected>&amp;#%41`;

const INJECTED = [
  ".injected",
  "[onerror]",
  "body :is(script, style, iframe)",
  "[href^='javascript:' i]",
  "img[src=x]",
].join();

function hostile(label) {
  return `${label} ${MARKUP}`;
}

/** Visits each screen, and gives all the text that they show. */
async function assertInert(page, world, screens) {
  let shown = "";
  for (const [name, params] of screens) {
    await visit(page, world.url(name, params));
    await unfoldAll(page);
    assert.equal(await page.locator(INJECTED).count(), 0, page.url());
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400, page.url());
    shown += await page.locator("body").textContent();
  }
  assert.ok(!shown.includes("\u202e"), "a character that reorders text is shown as it is");
  return shown;
}

function narrowPage(t) {
  return t.newPage({ viewport: { width: 400, height: 800 } });
}

function makeHostile({ metadata, commits, discussion, checks }) {
  // The scripted model knows a sample by its title.
  metadata.title += hostile(" in-title");
  metadata.body = hostile("in-body");
  metadata.head_ref = hostile("in-branch");
  metadata.labels = [hostile("in-label")];
  metadata.author.login = hostile("in-login");
  commits[0].subject = hostile("in-commit");
  for (const thread of discussion.threads.items) thread.root.body = hostile("in-thread");
  for (const comment of discussion.conversation.items) {
    comment.body = hostile("in-comment");
    comment.url = "javascript:alert(1)";
  }
  checks.unshift({
    id: "1061",
    name: hostile("in-check"),
    state: "failing",
    required: true,
    url: "javascript:alert(1)",
    summary: hostile("in-summary"),
    annotations: [{ path: NAME, line: 1, message: hostile("in-annotation"), level: "failure" }],
    run: { id: "1", workflow: hostile("in-workflow") },
  });
}

/** Puts markup into every text of the model's, and makes it the whole of an answer in a chat. */
function makeTheModelHostile(world) {
  const rewriter = join(world.folder, "rewrite.cjs");
  const addition = JSON.stringify(` ${hostile("in-finding")}`).slice(1, -1);
  writeFileSync(
    rewriter,
    `const answer = require("fs").readFileSync(0, "utf8");
    const prose = /("(?:title|body|reasoning|reason|rationale|summary|walkthrough)": ?"[^"\\\\]*)"/g;
    const rewritten = answer.replace(prose, (_, start) => start + ${JSON.stringify(addition)} + '"');
    console.log(process.env.CRS_FEATURE === "chat" ? ${JSON.stringify(hostile("in-answer"))} : rewritten);`,
  );
  useModel(world, `${DEMO_MODEL} | "${process.execPath}" "${rewriter}"`);
}

test("a pull request, its checks, a plugin and a model can put no markup on any screen", async (t) => {
  const target = "acme/shop#101";
  const world = World.demo(t);
  world.changeSample(101, makeHostile);
  makeTheModelHostile(world);
  const output = {
    body: { body_type: "markdown", body_content: hostile("in-plugin") },
    annotations: [
      { filename: "shop/backoff.py", line: 1, severity: NAME, content: hostile("in-note") },
    ],
  };
  const plugin = world.script("plugin", `cat <<'END'\n${JSON.stringify(output)}\nEND`);
  world.changeConfig((config) => config.replace("Verify = true", "Verify = false"));
  world.changeConfig((config) => `${config}\n[[Plugins]]\nName = "p"\nCommand = "${plugin}"\n`);
  world.run("list");
  world.run("review", target);
  world.run("run", "comments-addressed", target);
  const { id: chat } = JSON.parse(world.run("ask", target, hostile("in-question"), "--json"));

  const page = await narrowPage(t);
  await visit(page, await world.serve(target));
  await visit(page, world.url("plugins", { target }));
  await see(page, "in-plugin");
  const shown = await assertInert(page, world, [
    ["", { text: "in-title", author: MARKUP }],
    [""],
    ...screensOfAPull(target),
    ["chat", { target, chat }],
    ["log", { target, check: "1061", name: hostile("in-address") }],
  ]);
  const places =
    "title body branch label login commit thread comment check summary annotation workflow " +
    "finding plugin note question answer address";
  const unseen = places.split(" ").filter((place) => !shown.includes(`in-${place}`));
  assert.deepEqual(unseen, []);
});

test("nor can the name of a local branch or file, and links to the file still work", async (t) => {
  const world = World.withRepository(t, { "a.txt": "a\n" }, "Workflows = []\n");
  world.git("switch", "--quiet", "--create", NAME);
  world.commit({ [`${NAME}.html`]: `${hostile("in-code")}\n` }, hostile("in-commit"));
  await world.serve(`main..${NAME}`);
  const comment = { Filename: `${NAME}.html`, Line: 1, Side: "RIGHT", Body: hostile("in-draft") };
  const emacs = world.client();
  await emacs.call("OpenPR", { Target: world.target });
  await emacs.call("AddComment", { Target: world.target, ...comment });
  await emacs.call("SubmitReview", { Target: world.target, Event: "COMMENT" });

  const page = await narrowPage(t);
  const shown = await assertInert(page, world, screensOfAnyTarget(world.target));
  assert.ok(shown.includes(`${NAME}.html`) && shown.includes("in-code"));
  await visit(page, world.printedUrl);
  await page.getByRole("link", { name: `${NAME}.html:1` }).click();
  await see(page.locator(".thread:focus"), "in-draft");
});

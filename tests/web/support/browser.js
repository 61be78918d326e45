// Pages that fail their test if anything goes wrong in them. A file's tests share one browser.

import assert from "node:assert/strict";
import { after, test as nodeTest } from "node:test";
import { launchChromium } from "./chromium.js";

/** These only end a test that hangs, so they leave room for a slow machine. */
const STEP_DEADLINE_MS = 60_000;
const TEST_DEADLINE_MS = 600_000;

let launching = null;
after(async () => (await launching)?.close());

/**
 * Defines a test. Its body gets Node's context, with one function more:
 *
 * `newPage(options)` gives a page in a new profile. The options are those of Playwright's
 * `newContext`, and `expected`, a pattern for the errors that the test causes on purpose. For a
 * second tab in the same profile, use `page.context().newPage()`.
 */
export function test(name, body) {
  nodeTest(name, { timeout: TEST_DEADLINE_MS }, async (context) => {
    const profiles = [];
    const faults = [];
    context.newPage = async ({ expected, ...options } = {}) => {
      const profile = await newProfile(options);
      profiles.push(profile);
      onFault(profile, (fault) => {
        if (!expected?.test(fault)) faults.push(fault);
      });
      return profile.newPage();
    };
    try {
      await body(context);
      assert.deepEqual(faults, []);
    } catch (error) {
      for (const fault of faults) context.diagnostic(fault);
      throw error;
    } finally {
      await Promise.all(profiles.map((profile) => profile.close()));
    }
  });
}

/** Goes to an address, and waits until the page's scripts have started. */
export async function visit(page, url) {
  await page.goto(url);
  await ready(page);
}

/** Takes a step that loads another page, and waits until the scripts of that one have started. */
export async function navigateBy(page, step) {
  // Until the new page has loaded, `ready` could be answered by the old one.
  await Promise.all([page.waitForEvent("load"), step()]);
  await ready(page);
}

/** Clicks the link that has this name, and waits until the scripts of its page have started. */
export function follow(page, name) {
  return navigateBy(page, () => press(page, name));
}

export function ready(page) {
  return page.locator("body[data-ready]").waitFor({ state: "attached" });
}

/** Waits until a page, or an element of one, shows the text. */
export function see(within, text) {
  return within.getByText(text).filter({ visible: true }).first().waitFor();
}

/** Clicks the button or the link that has this name. */
export function press(within, name) {
  const named = { name, exact: true };
  return within.getByRole("button", named).or(within.getByRole("link", named)).click();
}

async function newProfile(options) {
  const browser = await (launching ??= launchChromium());
  const profile = await browser.newContext({ viewport: { width: 1400, height: 900 }, ...options });
  profile.setDefaultTimeout(STEP_DEADLINE_MS);
  return profile;
}

function onFault(profile, report) {
  profile.on("weberror", (error) => report(`Page error: ${error.error().stack}`));
  profile.on("console", (message) => {
    if (message.type() !== "error") return;
    report(`Console error: ${message.text()} (${message.location().url})`);
  });
  profile.on("response", (reply) => {
    if (reply.status() >= 500) report(`Status ${reply.status()}: ${reply.url()}`);
  });
}

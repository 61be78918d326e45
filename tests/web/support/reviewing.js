// A review that is open in the browser, and the steps that a person takes in it.

import assert from "node:assert/strict";
import { after } from "node:test";
import { AuthoredPull, numberedLines, quietWorld } from "./author.js";
import { visit } from "./browser.js";

/** The errors that a browser logs while the server is away. */
export const OUTAGE = /WebSocket|Failed to load resource/;

/** A point of a line's element that is on its number. */
export const ON_THE_NUMBER = { x: 12, y: 8 };

export const BEFORE = { "cart.py": numberedLines("cart", 100), "tax.py": numberedLines("tax", 10) };

/** In cart.py, old line 10 becomes the new 10 to 12, and the old 60 and 61 go. */
export const CART_CHANGES = { 10: "first = 1\nsecond = 2\nthird = 3", 60: null, 61: null };
const AFTER = {
  "cart.py": numberedLines("cart", 100, CART_CHANGES),
  "tax.py": numberedLines("tax", 10, { 5: "tax_5 = 50" }),
};

/** A file's tests share one world, since making it takes longer than most of them. */
let shared = null;
after(() => shared?.world.end());

export class Review {
  /** Opens the diff of a new pull request. `params` are those of its address. */
  static async open(test, options = {}) {
    const { files = [BEFORE, AFTER], threads = [], params, ...pageOptions } = options;
    if (!shared) {
      const world = quietWorld();
      shared = { world, emacs: world.client() };
      await world.serve();
    }
    const review = Object.assign(new Review(), shared);
    review.pull = new AuthoredPull(review.world, ...files);
    review.pull.addThreads(...threads);
    review.page = await test.newPage(pageOptions);
    await review.visit("diff", { layout: "split", ...params });
    return review;
  }

  visit(name, params = {}) {
    return visit(this.page, this.world.url(name, { target: this.pull.target, ...params }));
  }

  /** Calls a method on the pull request, as another client. */
  call(method, params = {}) {
    return this.emacs.call(method, { Target: this.pull.target, ...params });
  }

  /** Each draft as one line, such as `cart.py LEFT 9-RIGHT 11: Why?`. */
  async drafts() {
    const { drafts } = await this.call("GetDrafts");
    return drafts.map(({ path, start_side, start_line, side, line, body }) => {
      const start = start_line ? ` ${start_side} ${start_line} to` : "";
      const end = line ? ` ${side} ${line}` : "";
      return `${path}${start}${end}: ${body}`;
    });
  }

  file(path) {
    return this.page.locator(`.file[data-path="${path}"]`);
  }

  newLine(number, path = "cart.py") {
    return this.file(path).locator(`.line[data-new="${number}"]`);
  }

  oldLine(number, path = "cart.py") {
    return this.file(path).locator(`.line[data-old="${number}"]`);
  }

  button(name, within = this.page) {
    return within.getByRole("button", { name, exact: true });
  }

  get textarea() {
    return this.page.locator(".composer textarea");
  }

  message(text) {
    return this.page.locator("#messages > *", { hasText: text });
  }

  /** Clicks a line's number. */
  pick(line, options = {}) {
    return line.click({ position: ON_THE_NUMBER, ...options });
  }

  async drag(from, to) {
    await from.hover({ position: ON_THE_NUMBER });
    await this.page.mouse.down();
    await to.hover({ position: ON_THE_NUMBER });
    await this.page.mouse.up();
  }

  /** Types into the one box that is open, saves, and waits until the box has gone. */
  async save(text) {
    if (text) await this.textarea.fill(text);
    await this.textarea.press("Control+Enter");
    await this.textarea.waitFor({ state: "detached" });
  }

  async comment(line, text) {
    await this.pick(line);
    await this.save(text);
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** Waits until the daemon has what has been typed. */
  typingIsStored() {
    return this.page.waitForFunction(
      () => !Object.keys(localStorage).some((key) => key.startsWith("half-typed")),
    );
  }

  allLinesAreLoaded() {
    return this.page.locator("body[data-whole]").waitFor({ state: "attached" });
  }
}

/** Waits until the element has the focus. */
export function focusIsOn(locator) {
  return locator.and(locator.page().locator(":focus")).waitFor();
}

/** How far the element is from the top of the screen, once the browser has drawn what is due. */
export function topOf(locator) {
  return locator.evaluate(async (element) => {
    // Chromium lays out what a scroll has brought near only in the third frame after it.
    const FRAMES_AT_REST = 6;
    let top = null;
    let framesAtRest = 0;
    while (framesAtRest < FRAMES_AT_REST) {
      await new Promise(requestAnimationFrame);
      const now = Math.round(element.getBoundingClientRect().top);
      framesAtRest = now === top ? framesAtRest + 1 : 0;
      top = now;
    }
    return top;
  });
}

export async function assertOnScreen(locator) {
  const top = await topOf(locator);
  assert.ok(top >= 0 && top < locator.page().viewportSize().height, `It is at ${top}.`);
}

/** The note that stands right under a line, or under its row in a split diff. */
export function noteUnder(line, text) {
  const next = "xpath=following-sibling::*[position() <= 2][contains(@class, 'line-notes')]";
  return line.locator(next).locator("> *", { hasText: text });
}

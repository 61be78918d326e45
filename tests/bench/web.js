// How fast the web client is, in Chromium. Run it with `CRS_BIN=target/release/crs node tests/bench/web.js`.
//
// Inputs. The demo's GitHub gets pull requests of 200, 20,000 and 200,000 lines of diff, made as for
// the benchmark of Emacs: 100 lines a file in ten hunks, and a thread for every 70 lines. Each is stored
// and opened once before it is measured, so the browser has the scripts and styles.
//
// The floor is the page of the 200 lines, from the same server, with every line in it and with scripts
// turned off. Its whole load runs from the start of the navigation to the end of the load event or to
// its first paint, whichever is later.
//
// A first screen is the browser's first contentful paint, which has the first lines since they are in
// the page's own HTML. Floors and pages take turns, so that both meet the same noise.
//
// An action is timed in the page, from its event until the result is in the document and laid out. The
// wait for the display's next frame is left out, since it would hide the differences. A pushed update is
// a draft that another process adds, from the arrival of its notification. Actions begin when the diff
// has finished loading.
//
// Scrolling goes through all 20,000 lines, most of a screen in each frame. Its tasks are those of the
// page's main thread in Chromium's own trace.

import { gzipSync } from "node:zlib";
import { AuthoredPull, quietWorld } from "../web/support/author.js";
import { launchChromium } from "../web/support/chromium.js";
import { sourceFiles, threadsFor } from "./web-inputs.js";
import { compare, heading, median, show } from "./web-table.js";

const LOADS = 11;
const ACTIONS = 21;
const SCROLLS = 3;
const VIEWPORT = { width: 1400, height: 900 };
const DEADLINE_MS = 120_000;

async function main() {
  const world = quietWorld();
  const browser = await launchChromium();
  try {
    const [small, large, huge] = [200, 20_000, 200_000].map((lines) => newPull(world, lines));
    await world.serve();
    const stage = { world, browser, otherClient: world.client() };
    for (const Target of [small, large, huge]) await stage.otherClient.call("OpenPR", { Target });
    heading(`In Chromium ${browser.version()} (ms)`);
    const floor = await measureLoads(stage, { small, large, huge });
    await measureActions(stage, { small, large });
    await measureScrolling(stage, large, floor);
    await measureAssets(stage, large);
  } finally {
    await browser.close();
    await world.end();
  }
}

/** Gives its target. */
function newPull(world, lines) {
  const { before, after } = sourceFiles(lines);
  const pull = new AuthoredPull(world, before, after);
  pull.addThreads(...threadsFor(lines));

  return pull.target;
}

async function newPage(browser, options = {}) {
  const page = await browser.newPage({ viewport: VIEWPORT, ...options });
  page.setDefaultTimeout(DEADLINE_MS);
  return page;
}

/** Gives the median of the floor's whole load. */
async function measureLoads({ world, browser }, { small, large, huge }) {
  const staticPage = await newPage(browser, { javaScriptEnabled: false });
  const page = await newPage(browser);
  const loads = { floor: [], large: [], huge: [] };
  for (let round = 0; round <= LOADS; round += 1) {
    loads.floor.push(await load(staticPage, world.url("diff", { target: small, lines: 1000 })));
    loads.large.push(await load(page, world.url("diff", { target: large })));
    loads.huge.push(await load(page, world.url("diff", { target: huge })));
  }
  await Promise.all([staticPage.close(), page.close()]);
  const timesOf = (name, moment) => loads[name].slice(1).map((times) => times[moment]);
  const floor = median(timesOf("floor", "painted"));
  show("The floor: its first screen", timesOf("floor", "painted"));
  show("The floor: its whole load", timesOf("floor", "loaded"));
  compare("First screen, 20,000 lines", timesOf("large", "painted"), floor, 2);
  compare("First screen, 200,000 lines", timesOf("huge", "painted"), floor, 2);
  show("All 286 threads, 20,000 lines", timesOf("large", "ready"));
  show("All 2,858 threads, 200,000 lines", timesOf("huge", "ready"));
  return median(timesOf("floor", "loaded"));
}

async function load(page, url) {
  await page.goto(url);
  const hasScripts = await page.evaluate(() => matchMedia("(scripting: enabled)").matches);
  const ready = hasScripts ? await page.evaluate(whenBodyHas, "ready") : NaN;
  let times;
  do times = await page.evaluate(timesOfTheLoad);
  while (!times);
  // A large diff would go on loading during the next measure.
  await page.goto("about:blank");
  return { ...times, ready };
}

/** Runs in the page. Gives null until it has been painted. */
function timesOfTheLoad() {
  const [paint] = performance.getEntriesByName("first-contentful-paint");
  const [navigation] = performance.getEntriesByType("navigation");
  if (!paint) return null;
  return { painted: paint.startTime, loaded: Math.max(paint.startTime, navigation.loadEventEnd) };
}

/** Runs in the page. Gives the time since the navigation began. */
function whenBodyHas(mark) {
  return new Promise((resolve) => {
    const check = () => mark in document.body.dataset && resolve(performance.now());
    new MutationObserver(check).observe(document.body, { attributes: true });
    check();
  });
}

async function openWholly({ world, browser }, target) {
  const page = await newPage(browser);
  await page.addInitScript(noteWhenUpdatesArrive);
  await page.goto(world.url("diff", { target }));
  const loadedAt = await page.evaluate(whenBodyHas, "whole");
  await page.evaluate(whenBodyHas, "ready");
  return { page, target, loadedAt };
}

/** Runs in the page, before its own scripts. */
function noteWhenUpdatesArrive() {
  globalThis.WebSocket = class extends WebSocket {
    constructor(address) {
      super(address);
      this.addEventListener("message", ({ data, timeStamp }) => {
        if (data.includes('"PRUpdated"')) globalThis.actionBegan ??= timeStamp;
      });
    }
  };
}

/** The time from the page's next event of that type until `selector` fits an element. */
async function timeAction(page, { eventType, selector }, act) {
  await page.evaluate(watchForResult, { eventType, selector });
  await act();
  return page.evaluate(() => globalThis.actionTook);
}

/** Runs in the page. */
function watchForResult({ eventType, selector }) {
  globalThis.actionBegan = undefined;
  const begin = () => (globalThis.actionBegan = performance.now());
  if (eventType) addEventListener(eventType, begin, { capture: true, once: true });
  const firstFile = document.querySelector(".file");
  globalThis.actionTook = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!firstFile.querySelector(selector)) return;
      observer.disconnect();
      firstFile.getBoundingClientRect();
      resolve(performance.now() - globalThis.actionBegan);
    });
    observer.observe(firstFile, { childList: true, subtree: true, attributes: true });
  });
}

async function actOnce({ otherClient }, { page, target }) {
  const file = page.locator(".file").first();
  const line = file.locator(".line.ins").first();
  const times = {};
  const removeDraft = async () => {
    const { drafts } = await otherClient.call("GetDrafts", { Target: target });
    await otherClient.call("DeleteComment", { Target: target, ID: drafts[0].id });
    await file.locator(".draft").waitFor({ state: "detached" });
  };

  const opening = { eventType: "pointerup", selector: "textarea" };
  const pickLine = () => line.click({ position: { x: 12, y: 8 } });
  times["Opening the composer"] = await timeAction(page, opening, pickLine);
  await page.keyboard.insertText("Why?");
  await file.locator("[name=suggest]").waitFor();
  const saving = { eventType: "keydown", selector: ".draft" };
  await page.keyboard.down("Control");
  times["Saving a draft"] = await timeAction(page, saving, () => page.keyboard.press("Enter"));
  await page.keyboard.up("Control");
  await removeDraft();

  const folding = { eventType: "click", selector: ".file-body[hidden]" };
  const toggleFold = () => file.locator(".fold-button").click();
  times["Folding"] = await timeAction(page, folding, toggleFold);
  await toggleFold();

  const { path, line: Line } = threadsFor(200)[0];
  const addDraft = () =>
    otherClient.call("AddComment", { Target: target, Filename: path, Line, Body: "Why?" });
  times["A pushed update"] = await timeAction(page, { selector: ".draft" }, addDraft);
  await removeDraft();
  return times;
}

async function measureActions(stage, { small, large }) {
  const [smallTab, largeTab] = [await openWholly(stage, small), await openWholly(stage, large)];
  show("All 20,000 lines, searchable", [largeTab.loadedAt]);
  const rounds = [];
  for (let round = 0; round < ACTIONS; round += 1) {
    rounds.push({ small: await actOnce(stage, smallTab), large: await actOnce(stage, largeTab) });
  }
  for (const name of Object.keys(rounds[0].small)) {
    const timesAt = (size) => rounds.map((round) => round[size][name]);
    compare(`${name}, 20,000 lines`, timesAt("large"), median(timesAt("small")), 1.5);
  }
  await Promise.all([smallTab.page.close(), largeTab.page.close()]);
}

async function measureScrolling(stage, target, floor) {
  const longestTasks = [];
  for (let round = 0; round < SCROLLS; round += 1) {
    const { page } = await openWholly(stage, target);
    await stage.browser.startTracing(page, { categories: ["toplevel", "blink.user_timing"] });
    await page.evaluate(scrollToTheEnd);
    const { traceEvents } = JSON.parse(await stage.browser.stopTracing());
    longestTasks.push(longestTaskIn(traceEvents));
    await page.close();
  }
  compare("Scrolling 20,000 lines: the longest task", longestTasks, floor, 1);
}

/** Runs in the page. Its mark tells the page's main thread from the others in the trace. */
async function scrollToTheEnd() {
  performance.mark("scrolling");
  while (scrollY + innerHeight < document.documentElement.scrollHeight - 1) {
    scrollBy(0, innerHeight * 0.9);
    await new Promise(requestAnimationFrame);
  }
}

function longestTaskIn(events) {
  const start = events.find(({ name }) => name === "scrolling");
  const tasks = events.filter(
    ({ pid, tid, ts, dur }) => pid === start.pid && tid === start.tid && ts > start.ts && dur,
  );
  return tasks.reduce((longest, { dur }) => Math.max(longest, dur), 0) / 1000;
}

async function measureAssets({ world, browser }, target) {
  const page = await newPage(browser);
  const bodies = [];
  page.on("response", (reply) => reply.url().includes("/assets/") && bodies.push(reply.body()));
  await page.goto(world.url("diff", { target }));
  await page.evaluate(whenBodyHas, "ready");
  const sizes = (await Promise.all(bodies)).map((body) => gzipSync(body).length);
  const kilobytes = sizes.reduce((sum, size) => sum + size) / 1000;
  compare("Scripts and styles, each gzipped (kB)", [kilobytes], 100, 1);
}

await main();

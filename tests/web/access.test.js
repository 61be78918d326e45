// Who gets in. Every request here goes to the server that the test has started.

import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync, statSync, watch } from "node:fs";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { ready, see, test, visit } from "./support/browser.js";
import { firstLineOf, World } from "./support/world.js";

const CODE = "the code under review";
const MIB = 1024 * 1024;
const SOCKET_HEADERS = {
  connection: "Upgrade",
  upgrade: "websocket",
  "sec-websocket-version": "13",
  "sec-websocket-key": "AAAAAAAAAAAAAAAAAAAAAA==",
};

function newWorld(t) {
  const world = World.withRepository(t, { "a.txt": "a\n" }, "Workflows = []\n");
  world.commit({ "a.txt": `${CODE}\n`, "a.svg": "<svg xmlns='http://www.w3.org/2000/svg'/>" });
  return world;
}

async function servedWorld(t) {
  const world = newWorld(t);
  await world.serve("main..topic");
  return world;
}

function secretOf(url) {
  return new URL(url).pathname.split("/")[1];
}

/** Makes a request with any headers, which `fetch` does not allow. */
function send(url, { body, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const asking = request(url, { agent: false, ...options }, async (reply) => {
      resolve({ status: reply.statusCode, headers: reply.headers, body: await text(reply) });
    });
    asking.on("upgrade", (reply, socket) => {
      socket.destroy();
      resolve({ status: reply.statusCode });
    });
    asking.on("error", reject).end(body);
  });
}

/** Sends a message as a script of the page could. It gives the reply, or `closed`. */
function sendFromPage(page, method, params) {
  const exchange = (message) =>
    new Promise((resolve) => {
      const address = new URL(`socket?tab=${document.body.dataset.tab}`, location.href);
      const socket = new WebSocket(address.href.replace("http", "ws"));
      socket.onopen = () => socket.send(JSON.stringify(message));
      socket.onclose = () => resolve("closed");
      socket.onmessage = ({ data }) => JSON.parse(data).id && resolve(JSON.parse(data));
    });
  return page.evaluate(exchange, { jsonrpc: "2.0", id: 1, method, params });
}

test("without the secret every route is refused, and each start has a new one", async (t) => {
  const world = await servedWorld(t);
  const secret = secretOf(world.printedUrl);
  assert.match(secret, /^[0-9a-f]{32}$/);
  const diff = world.url("diff", { target: world.target });
  assert.ok((await send(diff)).body.includes(CODE));

  const routes = [diff, world.url(), world.url("socket"), world.url("assets/styles/base.css")];
  for (const wrong of ["", "0".repeat(32), secret.slice(1), `${secret}0`]) {
    for (const route of routes) {
      const { status, body } = await send(route.replace(secret, wrong));
      assert.equal(status, 403, route);
      assert.ok(!body.includes(secret) && !body.includes(CODE));
    }
  }

  await world.stopServing();
  await world.serve("main..topic");
  assert.equal((await send(diff)).status, 403);
});

test("a wrong Host is refused, and so is a socket or a POST from elsewhere", async (t) => {
  const world = await servedWorld(t);
  const { origin, port } = new URL(world.printedUrl);
  const statusWith = async (url, options) => (await send(url, options)).status;
  for (const host of [`example.invalid:${port}`, "127.0.0.1", `127.0.0.1.invalid:${port}`]) {
    assert.equal(await statusWith(world.url(), { headers: { host } }), 403, host);
  }
  assert.equal(await statusWith(world.url(), { headers: { host: `localhost:${port}` } }), 200);

  const [, tab] = (await send(world.url())).body.match(/data-tab="(\w+)"/);
  const openSocket = (headers) =>
    statusWith(world.url("socket", { tab }), { headers: { ...SOCKET_HEADERS, ...headers } });
  const post = (headers) =>
    statusWith(world.url("preview", { target: world.target }), {
      method: "POST",
      headers,
      body: '{"Text": "a"}',
    });
  const foreign = ["https://example.invalid", `http://127.0.0.1:${port}0`, "null"];
  for (const headers of [{}, ...foreign.map((other) => ({ origin: other }))]) {
    assert.deepEqual([await openSocket(headers), await post(headers)], [403, 403], headers.origin);
  }
  assert.deepEqual([await openSocket({ origin }), await post({ origin })], [101, 200]);
});

test("a reply allows no inline script or other site, and sets no cookie", async (t) => {
  const world = await servedWorld(t);
  const { headers } = await send(world.printedUrl);
  assert.match(headers["content-security-policy"], /default-src 'none'; script-src 'self';/);
  assert.equal(headers["referrer-policy"], "no-referrer");
  assert.deepEqual(
    Object.keys(headers).filter((name) => /^access-control|cookie/.test(name)),
    [],
  );
  for (const name of ["changed-image", "file"]) {
    const svg = await send(world.url(name, { target: world.target, file: "a.svg", side: "RIGHT" }));
    assert.doesNotMatch(svg.headers["content-type"], /svg|xml/);
  }
});

test("a link to another local server tells it nothing of the secret", async (t) => {
  const other = createServer((_, reply) => reply.end()).listen(0, "127.0.0.1");
  t.after(() => other.close());
  await once(other, "listening");
  const world = World.demo(t);
  const link = `[Its preview](http://127.0.0.1:${other.address().port}/)`;
  world.changeSample(104, (pull) => (pull.metadata.body = link));
  const page = await t.newPage();
  await visit(page, await world.serve("acme/shop#104"));
  const asked = once(other, "request");
  await page.getByRole("link", { name: "Its preview" }).click();
  const [{ rawHeaders }] = await asked;
  assert.ok(!rawHeaders.join().includes(secretOf(world.printedUrl)));
});

test("a page may not call what sets a token or changes the user's files", async (t) => {
  const world = await servedWorld(t);
  const page = await t.newPage();
  await visit(page, world.printedUrl);
  const closedMethods =
    "SetToken GetConfig UpdateConfig SetUpModel SetTrust OpenWeb GetWorktree CheckOutBranch " +
    "ApplySuggestion GetFileThreads RPCHandler.SetToken";
  for (const method of closedMethods.split(" ")) {
    const { error } = await sendFromPage(page, method, { Target: world.target });
    assert.match(JSON.stringify(error), /A page may not call/, method);
  }
  assert.ok((await sendFromPage(page, "GetDrafts", { Target: world.target })).result);
});

test("a page reaches only the local work that was named, and no file outside it", async (t) => {
  const world = await servedWorld(t);
  world.git("branch", "private");
  const unnamed = world.target.replace("topic", "private");
  const refusal = await send(world.url("diff", { target: unnamed }));
  assert.equal(refusal.status, 400);
  assert.match(refusal.body, /only if it is in the list, or was named/);

  const page = await t.newPage();
  await visit(page, world.printedUrl);
  const spellings = [
    { Target: unnamed },
    [{ Target: unnamed }],
    { Target: "main..private" },
    { Target: "main..private", Dir: world.repository },
  ];
  for (const params of spellings) {
    assert.ok((await sendFromPage(page, "OpenPR", params)).error, JSON.stringify(params));
  }
  for (const file of ["../config.toml", world.env.CRS_CONFIG]) {
    const { body } = await send(world.url("file", { target: world.target, file }));
    const reply = await sendFromPage(page, "GetFileVersions", {
      Target: world.target,
      Filename: file,
    });
    assert.doesNotMatch(body + JSON.stringify(reply), /Workflows/);
  }
});

test("the browser is opened on a private file, and no argument or log has the secret", async (t) => {
  const world = newWorld(t);
  world.env.CRS_LOG = "debug";
  const record = join(world.folder, "opened");
  for (const opener of ["xdg-open", "open"]) {
    world.script(opener, `echo "$@" > "${record}.next"; mv "${record}.next" "${record}"`);
  }
  const changes = watch(world.folder);
  t.after(() => changes.close());
  const server = world.start("web", "main..topic");
  const url = await firstLineOf(server);
  while (!existsSync(record)) await once(changes, "change");

  const file = readFileSync(record, "utf8").trim();
  assert.ok(!file.includes(secretOf(url)));
  assert.equal(statSync(file).mode & 0o777, 0o600);
  const page = await t.newPage();
  await page.goto(pathToFileURL(file).href, { waitUntil: "commit" });
  await ready(page);
  assert.equal(page.url(), url);

  await page.close();
  server.kill("SIGINT");
  assert.deepEqual(await once(server, "exit"), [0, null]);
  assert.equal(existsSync(file), false);
  assert.ok(!readFileSync(join(world.env.CRS_HOME, "crs.log"), "utf8").includes(secretOf(url)));
});

test("a request or a message that is too large is refused, and the server goes on", async (t) => {
  const world = await servedWorld(t);
  // The server may close the connection before all has been sent.
  const statusOf = (reply) =>
    reply.then(
      ({ status }) => status,
      ({ code }) => code,
    );
  const longHead = send(world.url(), { headers: { padding: "x".repeat(200_000) } });
  assert.match(String(await statusOf(longHead)), /431|EPIPE|ECONNRESET/);
  const longBody = send(world.url("preview", { target: world.target }), {
    method: "POST",
    headers: { origin: new URL(world.printedUrl).origin },
    body: JSON.stringify({ Text: "x".repeat(MIB) }),
  });
  assert.match(String(await statusOf(longBody)), /413|EPIPE|ECONNRESET/);

  const page = await t.newPage({ expected: /WebSocket/ });
  await visit(page, world.printedUrl);
  const params = { Target: world.target, Text: "x".repeat(MIB) };
  assert.equal(await sendFromPage(page, "RenderMarkdown", params), "closed");
  await visit(page, world.url("diff", { target: world.target }));
  await see(page, CODE);
});

test("past 128 connections the next one waits until one of them ends", async (t) => {
  const world = await servedWorld(t);
  const { host, port } = new URL(world.printedUrl);
  const ask = (socket) => {
    socket.write(`HEAD / HTTP/1.1\r\nHost: ${host}\r\n\r\n`);
    return once(socket, "data");
  };
  const sockets = [];
  t.after(() => sockets.forEach((socket) => socket.destroy()));
  const newSocket = () => {
    sockets.push(connect(port, "127.0.0.1").on("error", () => {}));
    return sockets.at(-1);
  };
  await Promise.all(Array.from({ length: 128 }, () => ask(newSocket())));

  const extra = newSocket();
  const answered = ask(extra);
  // In the time that the server takes for these, it would have answered the extra one.
  for (const socket of sockets.slice(0, 20)) await ask(socket);
  assert.equal(extra.bytesRead, 0);
  sockets[0].destroy();
  await answered;
});

test("past 100 open pages the next one is told to close some", async (t) => {
  const world = await servedWorld(t);
  const page = await t.newPage();
  await visit(page, world.url());
  await page.evaluate(async () => {
    const { call } = await import("./assets/scripts/daemon.js");
    await call("Hello", {});
    window.sockets = [];
    while (window.sockets.length < 99) {
      const [, tab] = (await (await fetch("outbox")).text()).match(/data-tab="(\w+)"/);
      const socket = new WebSocket(
        new URL(`socket?tab=${tab}`, location.href).href.replace("http", "ws"),
      );
      await new Promise((resolve) => (socket.onopen = resolve));
      window.sockets.push(socket);
    }
  });
  const extra = await t.newPage();
  await extra.goto(world.url());
  await see(extra, "100 pages are open already");
});

test("a port in use is an error if it was asked for, and else another is taken", async (t) => {
  const world = await servedWorld(t);
  const { port } = new URL(world.printedUrl);
  await assert.rejects(
    world.serve("--port", port),
    /ended with 1: .*Cannot listen on port.*--port/s,
  );
  assert.notEqual(new URL(await world.serve()).port, port);
});

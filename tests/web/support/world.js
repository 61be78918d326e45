// The real program, in a temporary folder with its own home and none of the user's settings.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { RpcClient } from "./rpc-client.js";

export const CRS = resolve(process.env.CRS_BIN ?? "target/debug/crs");

export class World {
  folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "crs-web-")));
  /** The folder in which programs run. It is the repository, if the world has one. */
  repository = join(this.folder, "repository");
  env = {
    PATH: `${join(this.folder, "bin")}:${process.env.PATH}`,
    HOME: this.folder,
    CRS_HOME: join(this.folder, "home"),
    CRS_CONFIG: join(this.folder, "config.toml"),
    CRS_WEB_FOLDER: process.env.CRS_WEB_FOLDER,
    GIT_CONFIG_NOSYSTEM: "1",
  };
  /** The address that `crs web` printed last. */
  printedUrl = "";
  #server = null;
  #processes = [];

  /** @param test The world ends with it. Without one, call `end`. */
  constructor(test) {
    fs.mkdirSync(this.repository);
    test?.after(() => this.end());
  }

  /** The demo's pull requests, with its stand-ins for GitHub and the model. */
  static demo(test, ...flags) {
    const world = new World(test);
    const variables = world.run("demo", "--prepare", join(world.folder, "demo"), ...flags);
    for (const [, name, value] of variables.matchAll(/^(\w+)=(.*)$/gm)) world.env[name] = value;
    return world;
  }

  /** A git repository whose branch `main` has `files`, and in which `topic` is checked out. */
  static withRepository(test, files, config = "") {
    const world = new World(test);
    fs.writeFileSync(world.env.CRS_CONFIG, config);
    world.git("init", "--quiet", "--initial-branch=main");
    world.git("config", "user.name", "Ada");
    world.git("config", "user.email", "ada@example.com");
    world.commit(files, "Begin");
    world.git("switch", "--quiet", "--create", "topic");
    return world;
  }

  /** The file from which the demo answers in GitHub's place. */
  get githubFile() {
    return join(this.env.CRS_DEMO, "world.json");
  }

  /** The record of each pull request of the demo. */
  get samples() {
    return this.#readGithub().pulls;
  }

  sample(number) {
    return this.samples.find((pull) => pull.metadata.number === number);
  }

  addSample(pull) {
    this.#changeGithub(({ pulls }) => pulls.push(pull));
  }

  /** Changes a sample of the demo, as another user of GitHub would. `change` gets its record. */
  changeSample(number, change) {
    this.#changeGithub(({ pulls }) =>
      change(pulls.find((pull) => pull.metadata.number === number)),
    );
  }

  /** Changes the config file. `change` gets its text, and gives the new one. */
  changeConfig(change) {
    replaceFile(this.env.CRS_CONFIG, change(fs.readFileSync(this.env.CRS_CONFIG, "utf8")));
  }

  /** Makes a shell script in the world's own folder of programs, and gives its path. */
  script(name, body) {
    const file = join(this.folder, "bin", name);
    fs.mkdirSync(dirname(file), { recursive: true });
    fs.writeFileSync(file, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
    return file;
  }

  git(...args) {
    return execFileSync("git", args, { ...this.#options(), encoding: "utf8" }).trim();
  }

  /** @param files The content of each path in the repository. Null removes the file. */
  write(files) {
    for (const [path, content] of Object.entries(files)) {
      const file = join(this.repository, path);
      fs.mkdirSync(dirname(file), { recursive: true });
      if (content === null) fs.rmSync(file);
      else fs.writeFileSync(file, content);
    }
  }

  /** Writes and commits `files`, and gives the commit's hash. */
  commit(files, message = "Change") {
    this.write(files);
    this.git("add", "--all");
    this.git("commit", "--quiet", "--allow-empty", "--message", message);
    return this.git("rev-parse", "HEAD");
  }

  /** Runs a command of crs to its end, and gives its output. */
  run(...args) {
    return execFileSync(CRS, args, { ...this.#options(), encoding: "utf8", stdio: "pipe" });
  }

  /** Starts a command of crs, which ends with the world. */
  start(...args) {
    const child = spawn(CRS, args, this.#options());
    this.#processes.push(child);
    return child;
  }

  /** Starts `crs web` with these arguments, and gives the address that it prints. */
  async serve(...args) {
    this.#server = this.start("web", "--no-open", ...args);
    this.printedUrl = await firstLineOf(this.#server);
    return this.printedUrl;
  }

  /** Stops `crs web`. The next `serve` has the same port, and another secret. */
  stopServing(signal = "SIGTERM") {
    return stop(this.#server, signal);
  }

  /** The address of a page, such as `diff`. The list's name is empty. */
  url(name = "", params = {}) {
    const address = new URL(`./${name}`, this.printedUrl);
    address.search = new URLSearchParams(params);
    return address.href;
  }

  /** The canonical target that `crs web` was started with. */
  get target() {
    return new URL(this.printedUrl).searchParams.get("target");
  }

  /** Connects another client, which has a daemon of its own as Emacs does. */
  client() {
    const daemon = this.start("serve");
    daemon.stderr.resume();
    return new RpcClient(daemon);
  }

  async end() {
    await Promise.all(this.#processes.map((child) => stop(child, "SIGKILL")));
    fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  #readGithub() {
    return JSON.parse(fs.readFileSync(this.githubFile, "utf8"));
  }

  #changeGithub(change) {
    const state = this.#readGithub();
    change(state);
    replaceFile(this.githubFile, JSON.stringify(state));
  }

  #options() {
    return { cwd: this.repository, env: this.env };
  }
}

/** The first line that a program prints. If it ends first, the error has what it complained of. */
export function firstLineOf(child) {
  let complaints = "";
  child.stderr.on("data", (text) => (complaints += text));
  return new Promise((succeed, fail) => {
    createInterface(child.stdout).once("line", succeed);
    child.once("close", (status) => fail(new Error(`crs ended with ${status}: ${complaints}`)));
  });
}

async function stop(child, signal) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill(signal);
  await once(child, "exit");
}

/** Writes a file so that a running daemon never reads half of it. */
function replaceFile(file, text) {
  fs.writeFileSync(`${file}.next`, text);
  fs.renameSync(`${file}.next`, file);
}

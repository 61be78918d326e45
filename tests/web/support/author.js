// Other people on GitHub. They change the file and the repository from which the demo answers.

import { renameSync } from "node:fs";
import { join } from "node:path";
import { World } from "./world.js";

const FIRST_NUMBER = 200;

/** The demo with no AI feature, so that only its caller changes a page. The caller must end it. */
export function quietWorld() {
  const world = World.demo();
  const clones = join(world.env.CRS_DEMO, "src");
  const config = `GithubURL = "https://demo.invalid"\nRepoLocation = ${JSON.stringify(clones)}\n`;
  world.changeConfig(() => config);
  world.repository = join(clones, "shop");
  world.git("config", "user.name", "Ann");
  world.git("config", "user.email", "ann@example.com");
  return world;
}

/** A pull request of Ann's in a `quietWorld`. */
export class AuthoredPull {
  #world;
  #number;
  #lastId = 0;

  /** Opens one that changes the files `before` into the files `after`. */
  constructor(world, before, after) {
    this.#world = world;
    const { samples } = world;
    this.#number = FIRST_NUMBER + samples.length;
    this.target = `acme/shop#${this.#number}`;
    world.git("switch", "--quiet", "--create", `topic-${this.#number}`, "main");
    const [sample] = samples;
    const url = sample.metadata.url.replace(/\d+$/, this.#number);
    const metadata = {
      ...sample.metadata,
      node_id: url,
      url,
      number: this.#number,
      title: "A change",
      head_ref: `topic-${this.#number}`,
      base_sha: world.commit(before, "Before"),
    };
    const discussion = structuredClone(sample.discussion);
    for (const kind of ["threads", "conversation", "reviews"]) discussion[kind].items = [];
    world.addSample({ metadata, discussion, commits: [], checks: [] });
    this.push(after);
  }

  /** The pull request as GitHub has it. */
  get onGithub() {
    return this.#world.sample(this.#number);
  }

  get threads() {
    return this.onGithub.discussion.threads.items;
  }

  get reviews() {
    return this.onGithub.discussion.reviews.items;
  }

  /** Gives the new commit's hash. */
  push(files, subject = "Change") {
    this.#world.git("switch", "--quiet", `topic-${this.#number}`);
    const parent = this.#world.git("rev-parse", "HEAD");
    const sha = this.#world.commit(files, subject);
    this.change(({ metadata, commits }) => {
      const summary = this.#world.git("diff", "--shortstat", metadata.base_sha, sha);
      const countOf = (word) => Number(new RegExp(`(\\d+) ${word}`).exec(summary)?.[1] ?? 0);
      metadata.head_sha = sha;
      metadata.changed_files = countOf("file");
      metadata.additions = countOf("insertion");
      metadata.deletions = countOf("deletion");
      commits.push({
        sha,
        subject,
        body: "",
        parents: [parent],
        author: "ann",
        authored_at: now(),
      });
    });
    return sha;
  }

  /** Has Bob begin a thread at each `{ path, line, body }`. */
  addThreads(...threads) {
    this.change(({ discussion }) => {
      for (const { path, line, side = "RIGHT", body } of threads) {
        const root = this.#comment("bob", body);
        discussion.threads.items.push({
          id: `thread-${root.id}`,
          path,
          side,
          line,
          start_line: null,
          original_line: line,
          resolved: false,
          resolved_by: null,
          outdated: false,
          diff_hunk: "",
          root,
          replies: [],
        });
      }
    });
  }

  replyInFirstThread(body) {
    this.change(({ discussion }) =>
      discussion.threads.items[0].replies.push(this.#comment("ann", body)),
    );
  }

  /** @param edit Changes the recorded pull request that it is given. */
  change(edit) {
    this.#world.changeSample(this.#number, (pull) => {
      edit(pull);
      pull.metadata.updated_at = now();
    });
  }

  /** Makes every request to GitHub fail while `work` runs. */
  async withGithubCutOff(work) {
    const { githubFile } = this.#world;
    const hidden = `${githubFile}.hidden`;
    renameSync(githubFile, hidden);
    try {
      await work();
    } finally {
      renameSync(hidden, githubFile);
    }
  }

  #comment(login, body) {
    this.#lastId += 1;
    const id = String(this.#number * 1_000_000 + this.#lastId);
    const author = { login, bot: false };
    const rest = { url: "", reactions: [], mine: false, by_maintainer: false, review_id: null };
    return { id, node_id: id, author, body, created_at: now(), ...rest };
  }
}

/** A file of `count` lines, of which each says its number. `changes` replaces some, or with null removes them. */
export function numberedLines(name, count, changes = {}) {
  const numbers = Array.from({ length: count }, (_, index) => index + 1);
  const lines = numbers.map((number) =>
    number in changes ? changes[number] : `${name}_${number} = ${number}`,
  );
  return lines.flatMap((line) => (line === null ? [] : `${line}\n`)).join("");
}

function now() {
  return new Date().toISOString();
}

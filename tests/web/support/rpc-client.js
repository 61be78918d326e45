// A second client of the same home, in Emacs's place.

import { createInterface } from "node:readline";

export class RpcClient {
  #daemon;
  #lastId = 0;
  #unanswered = new Map();
  #waiting = new Set();

  /** @param daemon A `crs serve` that has just been started. */
  constructor(daemon) {
    this.#daemon = daemon;
    createInterface(daemon.stdout).on("line", (line) => this.#receive(JSON.parse(line)));
    daemon.on("exit", () => {
      for (const { reject } of this.#unanswered.values()) reject(new Error("crs serve has ended"));
    });
  }

  /** Gives the method's result, or throws its error. */
  call(method, params = {}) {
    const id = ++this.#lastId;
    this.#daemon.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    return new Promise((resolve, reject) => this.#unanswered.set(id, { resolve, reject }));
  }

  /** The params of the next such notification that `fits`. Call this before causing it. */
  next(name, fits = () => true) {
    return new Promise((resolve) => this.#waiting.add({ name, fits, resolve }));
  }

  /** Runs a feature to its end. */
  async runFeature(Target, Feature) {
    const isOurs = ({ target, feature }) => target === Target && feature === Feature;
    const finished = this.next("AIRunFinished", isOurs);
    await this.call("RunAIFeature", { Target, Feature, Force: true });
    return finished;
  }

  #receive({ id, method, params, result, error }) {
    for (const waiter of this.#waiting) {
      if (waiter.name !== method || !waiter.fits(params)) continue;
      this.#waiting.delete(waiter);
      waiter.resolve(params);
    }
    const request = this.#unanswered.get(id);
    this.#unanswered.delete(id);
    if (error) request?.reject(new Error(error.message));
    else request?.resolve(result);
  }
}

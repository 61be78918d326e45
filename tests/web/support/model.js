// Changing what the demo's scripted model does.

import { execFileSync } from "node:child_process";
import { closeSync, openSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CRS } from "./world.js";

/** A shell command that answers as the demo's model does. */
export const DEMO_MODEL = `"${CRS}" demo-model`;

/** Makes this shell script the model of a demo. */
export function useModel(world, script) {
  const setting = `DefaultCommand = "${world.script("model", script)}"`;
  world.changeConfig((config) => config.replace(/^DefaultCommand = .*$/m, setting));
}

/** Gives a shell command that waits until `open` has been called, for a model that must not end yet. */
export function newGate(test, world) {
  const gate = join(world.folder, "gate");
  execFileSync("mkfifo", [gate]);
  // Whoever reads a pipe waits for as long as it has a writer.
  let writer = openSync(gate, "r+");
  test.after(() => writer && closeSync(writer));
  const open = () => {
    writeFileSync(`${gate}.open`, "");
    renameSync(`${gate}.open`, gate);
    closeSync(writer);
    writer = null;
  };
  return { wait: `cat "${gate}"`, open };
}

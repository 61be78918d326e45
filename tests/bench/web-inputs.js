// The files and threads of the web benchmark's pull requests, which are like those of `stage.rs`.

import { readFileSync } from "node:fs";

/** A file has ten hunks, each of six lines of context, one removed line and three added ones. */
const HUNKS_A_FILE = 10;
const LINES_A_HUNK = 10;
const LINES_A_FILE = HUNKS_A_FILE * LINES_A_HUNK;
const LINES_BETWEEN_HUNKS = 20;
const LINES_A_THREAD = 70;

const COMMENT = readFileSync(new URL("comment.md", import.meta.url), "utf8");

/** The files before and after a change whose diff has that many lines. */
export function sourceFiles(lines) {
  const before = {};
  const after = {};
  for (let file = 0; file < lines / LINES_A_FILE; file += 1) {
    const numbers = [...Array(HUNKS_A_FILE * LINES_BETWEEN_HUNKS).keys()];
    before[pathOf(file)] = numbers.map((number) => oldLine(file, number)).join("");
    after[pathOf(file)] = numbers.map((number) => newLines(file, number)).join("");
  }
  return { before, after };
}

/** Each is on the first added line of a hunk. */
export function threadsFor(lines) {
  const threads = [];
  for (let at = 0; at < lines; at += LINES_A_THREAD) {
    const path = pathOf(Math.floor(at / LINES_A_FILE));
    const hunk = (at % LINES_A_FILE) / LINES_A_HUNK;
    const line = hunk * (LINES_BETWEEN_HUNKS + 2) + LINES_BETWEEN_HUNKS / 2 + 1;
    threads.push({ path, line, body: COMMENT });
  }
  return threads;
}

function pathOf(file) {
  const folder = String(Math.floor(file / 50)).padStart(2, "0");
  return `src/part_${folder}/module_${String(file).padStart(4, "0")}.py`;
}

function oldLine(file, number) {
  return `    value_${number} = lookup(table_${file}, ${number})\n`;
}

function newLines(file, number) {
  if (number % LINES_BETWEEN_HUNKS !== LINES_BETWEEN_HUNKS / 2) return oldLine(file, number);
  return [0, 1, 2].map((step) => `    total_${number} += price(item_${file}, ${step})\n`).join("");
}

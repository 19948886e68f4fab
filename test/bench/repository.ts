import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gitIn, scratch } from "./harness.ts";

/** About 2 KB of source-like text that differs for each number. */
export const sourceOf = (number) =>
  Array.from(
    { length: 24 },
    (_, line) =>
      `export function step${number}x${line}(input) {\n  return input * ${number * 31 + line} + offset(${line});\n}\n`,
  ).join("");

/** A repository whose `main` has this many files. `branch` commits files on a new branch and returns to main. */
export function makeRepository(count, extra = {}) {
  const path = scratch();
  const git = gitIn(path);
  function commit(files) {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(path, name)), { recursive: true });
      writeFileSync(join(path, name), text);
    }
    git("add", "--all");
    git("commit", "--quiet", "--message", "Change files");
  }
  function branch(name, files) {
    git("switch", "--quiet", "--create", name);
    commit(files);
    git("switch", "--quiet", "main");
    return name;
  }
  git("init", "--quiet", "--initial-branch=main");
  commit({ ...filesOf("src", count), ...extra });
  git("gc", "--quiet");
  return { path, git, branch };
}

export const filesOf = (folder, count, from = 0) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, index) => [
      `${folder}/part${index % 100}/file${index}.js`,
      sourceOf(from + index),
    ]),
  );

export const policyOf = (run) => ({
  qa: [{ name: "tests", type: "command", run }],
  secops: [{ name: "secrets", type: "secrets" }],
});

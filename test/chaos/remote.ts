import { execFile } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { promisify } from "node:util";

const NO_COMMIT = "0".repeat(40);
const ENV = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

/** A bare repository whose reflogs keep every push. Its git runs in the background, since the proxies share this process. */
export async function createRemote(path, { files, hooks }) {
  const logs = join(path, "logs/refs/heads");

  async function git(args, input) {
    const running = promisify(execFile)("git", ["--git-dir", path, ...args], {
      env: ENV,
      maxBuffer: 2 ** 28,
    });
    running.child.stdin.on("error", () => {}).end(input);
    return (await running).stdout.trim();
  }

  /** Commits on top of `parent`, and moves `branch` there. Git refuses if that would drop someone's push. */
  function commit(branch, parent, changes) {
    const data = (text) => `data ${Buffer.byteLength(text)}\n${text}`;
    const stream = [
      `commit refs/heads/${branch}\nmark :1\ncommitter author <author@example.com> now\n${data("Change files")}`,
      ...(parent ? [`from refs/heads/${parent}^0`] : []),
      ...Object.entries(changes).map(([name, text]) => `M 100644 inline ${name}\n${data(text)}`),
      "\nget-mark :1\n",
    ];
    return git(["fast-import", "--quiet", "--date-format=now"], stream.join("\n"));
  }

  function readLog(branch) {
    return [...readFileSync(join(logs, branch), "utf8").matchAll(/^(\w+) (\w+) /gm)].map(([, from, to]) => ({
      branch,
      from: from === NO_COMMIT ? null : from,
      to,
    }));
  }

  function readPushes() {
    const entries = readdirSync(logs, { recursive: true, withFileTypes: true });
    return entries
      .filter((entry) => entry.isFile())
      .flatMap((entry) => readLog(relative(logs, join(entry.parentPath, entry.name))));
  }

  /** Every push in each branch's order, each branch's tip, and what every commit that was ever pushed holds. */
  async function read() {
    const rowsOf = async (...args) => (await git(args)).split("\n").map((line) => line.split(" "));
    const parents = await rowsOf("rev-list", "--all", "--reflog", "--parents");
    const commits = Object.fromEntries(parents.map(([id, ...own]) => [id, { parents: own, lines: [] }]));
    for (const line of (await git(["grep", "-e", "", ...Object.keys(commits)])).split("\n")) {
      const [, id, text] = /^(\w+):[^:]+:(.*)$/.exec(line);
      commits[id].lines.push(text);
    }
    const tips = await rowsOf("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads");
    return { pushes: readPushes(), tips: Object.fromEntries(tips), commits };
  }

  /** The commit of `main` after each of its moves, the first commit included. */
  const readTips = () => readLog("main").map(({ to }) => to);

  /** Every commit that was ever pushed, with the head that its message names and its diff against its first parent. */
  async function readHistory() {
    const format = "--format=%x00%H,%T,%P,%(trailers:key=Gatefleet-Head,valueonly,separator=%x20)";
    const diffs = ["--raw", "--no-abbrev", "--no-renames", "--diff-merges=first-parent"];
    const entries = (await git(["log", "--all", "--reflog", format, ...diffs])).split("\0").slice(1);
    const commits = entries.map((entry) => {
      const [id, tree, parents, head] = entry.split("\n")[0].split(",");
      const lines = [...entry.matchAll(/^:\d+ \d+ \w+ (\w+) (\w)\t(.+)$/gm)];
      const diff = Object.fromEntries(lines.map(([, blob, how, name]) => [name, how === "D" ? null : blob]));
      return [id, { tree, parent: parents.split(" ")[0], head, diff }];
    });
    return Object.fromEntries(commits);
  }

  await git(["init", "--quiet", "--bare", "--initial-branch=main"]);
  await git(["config", "core.logAllRefUpdates", "always"]);
  await git(["config", "receive.autoGc", "false"]);
  for (const [name, line] of Object.entries(hooks)) {
    writeFileSync(join(path, "hooks", name), `#!/bin/sh\n${String(line)}\n`, { mode: 0o755 });
  }
  await commit("main", null, files);
  return { path, commit, read, readTips, readHistory };
}

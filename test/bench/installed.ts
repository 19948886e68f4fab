import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  BIN,
  expectPass,
  loadLibrary,
  median,
  newDatabase,
  sample,
  scratch,
  startNode,
  timeMs,
} from "./harness.ts";
import { CHANGED, cloneShallow, scanForSecrets } from "./overhead.ts";
import { makeRepository, sourceOf } from "./repository.ts";

const CHECK_MS = 1000;
const CHECK = `test -f node_modules/p0/f0.js && sleep ${CHECK_MS / 1000}`;
const NAMES = ["lint", "types", "unit"];

/** A line that installs this many files of 2 KB, in packages of 100. */
const installOf = (files) =>
  `node -e 'for (let n = 0; n < ${files}; n++) {
    const folder = "node_modules/p" + Math.floor(n / 100);
    if (n % 100 === 0) fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(folder + "/f" + (n % 100) + ".js", String(n).padEnd(2000));
  }'`;

/** The time past the longest of three checks, in a tree with installed dependencies, beside a tuned CI script's. */
export async function installed(serverUrl) {
  const [databaseUrl, home] = [await newDatabase(serverUrl), scratch()];
  const settings = { DATABASE_URL: databaseUrl, GATEFLEET_HOME: home, GATEFLEET_CONCURRENCY: "4" };
  const worker = await startNode([BIN, "worker"], settings);
  const fleet = await (await loadLibrary()).connect({ databaseUrl, home });
  const figures = {};
  for (const files of [3000, 30_000, 100_000]) {
    const [repository, projectId] = [makeRepository(300, { "package.json": "{}" }), `files-${files}`];
    const policy = {
      setup: { run: installOf(files), cacheKey: ["package.json"], cachePaths: ["node_modules"] },
      qa: NAMES.map((name) => ({ name, type: "command", run: CHECK })),
      secops: [{ name: "secrets", type: "secrets" }],
    };
    await fleet.setProject({ id: projectId, repo: repository.path, policy });
    const heads = await sample(8, (index) =>
      repository.branch(`change-${index}`, { [CHANGED]: sourceOf(1e6 + index) }),
    );
    const [, ...times] = await sample(heads.length, async (index) => {
      const task = { projectId, taskId: heads[index] };
      // What the last change left to tidy up is not timed, on either side.
      await sleep(300);
      return timeMs(async () => {
        await fleet.submit({ ...task, head: heads[index] });
        expectPass(await fleet.wait(task));
      });
    });
    const ours = median(times) - CHECK_MS;
    figures[`${files} installed files: ms past the longest check`] = ours;
    if (files !== 30_000) continue;
    const script = median(await timeScript(repository, heads.slice(0, 3), files)) - CHECK_MS;
    figures[`${files} installed files: ms for the script`] = script;
    figures[`${files} installed files: gatefleet / the script`] = ours / script;
  }
  await Promise.all([fleet.close(), worker.stop()]);
  return figures;
}

/** It clones, unpacks a cached tar, runs the checks side by side in that one tree, and calls secretlint. */
function timeScript(repository, heads, files) {
  const cache = scratch();
  execFileSync("sh", ["-c", `${installOf(files)} && tar -cf cache.tar node_modules && sync`], { cwd: cache });
  return sample(heads.length, async (index) => {
    const clone = join(scratch(), "clone");
    const ms = await timeMs(async () => {
      cloneShallow(repository, heads[index], clone);
      execFileSync("tar", ["-xf", join(cache, "cache.tar")], { cwd: clone });
      const checks = NAMES.map(() => once(spawn("sh", ["-c", CHECK], { cwd: clone }), "exit"));
      scanForSecrets(clone);
      await Promise.all(checks);
    });
    rmSync(clone, { recursive: true });
    execFileSync("sync");
    return ms;
  });
}

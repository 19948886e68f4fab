import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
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
import { makeRepository, policyOf, sourceOf } from "./repository.ts";

const SECRETLINT = fileURLToPath(new URL("node_modules/.bin/secretlint", import.meta.url));
const RULES = JSON.stringify({ rules: [{ id: "@secretlint/secretlint-rule-preset-recommend" }] });
export const CHANGED = "src/part7/file7.js";

export const cloneShallow = (repository, branch, clone) =>
  execFileSync("git", [
    "clone",
    "--quiet",
    "--depth=1",
    `--branch=${branch}`,
    `file://${repository.path}`,
    clone,
  ]);
export const scanForSecrets = (cwd) =>
  execFileSync(SECRETLINT, ["--secretlintrcJSON", RULES, CHANGED], { cwd });

/** A one-file change with `true` as its test, the secret scan and the sandbox, beside what a CI script would do. */
export async function overhead(serverUrl) {
  const [databaseUrl, home] = [await newDatabase(serverUrl), scratch()];
  const worker = await startNode([BIN, "worker"], {
    DATABASE_URL: databaseUrl,
    GATEFLEET_HOME: home,
    GATEFLEET_SANDBOX: "bwrap",
  });
  const fleet = await (await loadLibrary()).connect({ databaseUrl, home });
  const figures = {};
  for (const [files, changes] of [
    [100, 11],
    [3000, 21],
    [30_000, 5],
  ]) {
    const [repository, projectId] = [makeRepository(files), `files-${files}`];
    await fleet.setProject({ id: projectId, repo: repository.path, policy: policyOf("true") });

    const [first, ...pairs] = await sample(changes + 1, async (index) => {
      const head = repository.branch(`change-${index}`, { [CHANGED]: sourceOf(1e6 + index) });
      const ours = await timeMs(async () => {
        await fleet.submit({ projectId, taskId: head, head });
        expectPass(await fleet.wait({ projectId, taskId: head }));
      });
      // The worker tidies up after a verdict, which must not count against the script.
      await sleep(300 + files / 20);
      // The script is spared all it can be: it scans only the changed file, and its clean-up is not timed.
      const clone = join(scratch(), "clone");
      const script = await timeMs(() => {
        cloneShallow(repository, head, clone);
        scanForSecrets(clone);
      });
      rmSync(clone, { recursive: true });
      return { ours, script };
    });
    const [ours, script] = [median(pairs.map((pair) => pair.ours)), median(pairs.map((pair) => pair.script))];
    figures[`${files} files: ms for the first change`] = first.ours;
    figures[`${files} files: ms from submit to pass`] = ours;
    figures[`${files} files: ms for a shallow clone and the secretlint CLI`] = script;
    figures[`${files} files: gatefleet / the script`] = ours / script;
  }
  await Promise.all([fleet.close(), worker.stop()]);
  return figures;
}

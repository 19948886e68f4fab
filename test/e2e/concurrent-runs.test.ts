import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { gatefleet, projectOfRun, startCli } from "../support/cli.ts";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";

/** Each run's tests note that they began, wait for `release`, and then end as `verdict` says. */
function start() {
  const [repository, shared] = [makeRepository(), temporaryFolder()];
  const options = { cwd: repository.path, env: { GATEFLEET_HOME: temporaryFolder() } };
  repository.git("switch", "--quiet", "--create", "work");
  const commits = [repository.commit({ "a.txt": "a\n" }), repository.commit({ "b.txt": "b\n" })];
  const log = join(shared, "began");
  const began = () => (existsSync(log) ? readFileSync(log, "utf8").split("\n").length - 1 : 0);
  let policies = 0;
  function run(verdict, ...args) {
    const line = `echo >> ${log}; until test -e ${shared}/go; do sleep 0.05; done; ${verdict}`;
    const qa = [{ name: "tests", type: "command", run: line, mounts: [`${shared}:rw`] }];
    const policy = join(shared, `policy-${policies++}.json`);
    writeFileSync(policy, JSON.stringify({ qa, secops: [{ name: "guard", type: "guard" }] }));
    return startCli(["run", "--json", "--config", policy, ...args], options);
  }
  return { repository, options, commits, run, began, release: () => writeFileSync(join(shared, "go"), "") };
}

const resultOf = async (run) => {
  const { code, stdout } = await run.ended;
  return { code, ...JSON.parse(stdout) };
};

it("gives runs of one branch at once each the verdict for its own policy, base and commit", async () => {
  const { repository, commits, run, began, release } = start();
  const TESTS = 'git diff --quiet "$GATEFLEET_BASE" -- a.txt || test -e fixed';
  const runs = [];
  async function add(...args) {
    runs.push(run(...args));
    await expect.poll(began).toBe(runs.length);
  }
  await add(TESTS);
  await add("true");
  await add(TESTS, "--base", commits[0]);
  const later = repository.commit({ fixed: "yes\n" });
  await add(TESTS);
  release();

  const results = await Promise.all(runs.map(resultOf));
  expect(results).toMatchObject([
    { code: 1, head: commits[1], base: repository.base, taskId: "work" },
    { code: 0, head: commits[1], base: repository.base },
    { code: 0, head: commits[1], base: commits[0] },
    { code: 0, head: later, base: repository.base },
  ]);
  expect(await resultOf(run("true", "--head", "work", "--base", commits[0]))).toMatchObject({
    taskId: "work",
  });
});

it("lets identical runs take turns, so that their checks run once", async () => {
  const { run, began, release } = start();
  const other = run("false");
  await expect.poll(began).toBe(1);
  const first = run("true");
  await expect.poll(began).toBe(2);
  const [second, interrupted] = [run("true"), run("true")];
  await Promise.all([second, interrupted].map((one) => one.printed("Waiting for another")));
  for (const one of [other, interrupted]) {
    one.child.kill("SIGINT");
    expect((await one.ended).code).toBe(130);
  }
  release();

  const [paid, repeated] = await Promise.all([first, second].map(resultOf));
  expect(paid).toMatchObject({ code: 0, round: 1 });
  expect([repeated, began()]).toEqual([paid, 2]);
});

it("gives no verdict when someone submits something else to its task", async () => {
  const { options, commits, run, began } = start();
  const running = run("true");
  await expect.poll(began).toBe(1);
  const projectId = await projectOfRun(options);
  await gatefleet(["submit", projectId, "work", "--head", commits[0]], options);
  const { code, stdout, stderr } = await running.ended;
  expect(code).toBe(2);
  expect(stdout + stderr).toContain("was given another commit, base or policy");
});

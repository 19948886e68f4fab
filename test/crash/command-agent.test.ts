import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { commitOf, openCluster } from "../support/cluster.ts";
import { verdictsOf } from "../support/fleet.ts";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";

it.each([
  { when: "before the fix is recorded", at: ["fixed", "request"], pushes: 0, runs: 2 },
  { when: "before the push", at: ["fixed", "answer"], pushes: 0, runs: 1 },
  { when: "before the push, on another host", at: ["fixed", "answer"], elsewhere: true, pushes: 0, runs: 2 },
  {
    when: "after the push, on another host",
    at: ["delivered", "request"],
    elsewhere: true,
    pushes: 1,
    runs: 1,
  },
])("a fix lands once when its worker is killed $when", async ({ at, elsewhere, pushes, runs }) => {
  const [repository, folder] = [makeRepository(), temporaryFolder()];
  const tally = join(folder, "runs");
  const policy = {
    qa: [{ name: "tests", type: "command", run: "test -e fix" }],
    baseFailures: "reject",
    secops: [{ name: "scan", type: "command", run: "true" }],
    // Each run makes a different commit, so that a second landing would show.
    agent: { type: "command", run: `echo >> ${tally}; cp ${tally} fix`, mounts: [`${folder}:rw`] },
  };
  const cluster = await openCluster({ repo: repository.path, policy });
  const rejected = repository.commitOn("change", { "a.js": "1" });
  const countPushes = () => repository.git("reflog", "--format=%gs", "change").match(/^push/gm)?.length ?? 0;

  const proxy = await cluster.proxy();
  const held = proxy.hold(commitOf(...at));
  const victim = await cluster.start({
    ...proxy.env,
    ...(elsewhere && { GATEFLEET_HOME: temporaryFolder() }),
  });
  await cluster.submit("change");
  await held.then(victim.kill);
  expect(countPushes()).toBe(pushes);

  await cluster.startLocal();
  const task = await cluster.settled();
  expect(verdictsOf(task)).toEqual(["1 qa changes_requested", "2 qa approved", "2 secops approved"]);
  expect(task.corrections).toEqual({ qa: 1, secops: 0 });
  expect(repository.git("rev-parse", "change", "change~")).toBe(`${task.head}\n${rejected}`);
  expect(countPushes()).toBe(1);
  expect(readFileSync(tally, "utf8")).toHaveLength(runs);
});

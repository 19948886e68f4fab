import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { commitOf, openCluster, SHORT_HEARTBEAT } from "../support/cluster.ts";
import { KEY, openFleet } from "../support/fleet.ts";
import { makeRepository } from "../support/repository.ts";

const POLICY = {
  qa: [{ name: "tests", type: "command", run: "test -e fix" }],
  baseFailures: "reject",
  secops: [{ name: "scan", type: "command", run: "true" }],
  agent: { type: "command", run: "cat > fix" },
};

it("two projects on one repository keep their fixes for one task id apart, round after round", async () => {
  const [{ fleet }, repository] = [await openFleet(), makeRepository()];
  const keys = ["shop", "mall"].map((projectId) => ({ ...KEY, projectId }));
  for (const { projectId: id } of keys) await fleet.setProject({ id, repo: repository.path, policy: POLICY });
  await fleet.startWorker();
  for (const content of ["1", "2"]) {
    const head = repository.commitOn("change", { "a.js": content });
    const tasks = [];
    for (const key of keys) tasks.push(await fleet.submit({ ...key, head }).then(() => fleet.wait(key)));
    const branches = ["gatefleet/42", "gatefleet-mall/42"];
    expect(repository.git("rev-parse", branches[0])).toBe(tasks[0].head);
    expect(repository.git("rev-parse", branches[1])).toBe(tasks[1].head);
    expect(tasks).toMatchObject(branches.map((fixBranch) => ({ status: "awaiting_user", fixBranch })));
  }
});

it("a worker that wakes with an old fix in hand does not push it over a later one", async () => {
  const repository = makeRepository();
  const cluster = await openCluster({ repo: repository.path, policy: POLICY });
  const proxy = await cluster.proxy();
  const held = proxy.hold(commitOf("fixed", "answer"));
  const zombie = await cluster.start({ ...proxy.env, ...SHORT_HEARTBEAT, LOG_LEVEL: "info" });
  await cluster.submit(repository.commitOn("change", { "a.js": "1" }));
  const { release } = await held;
  zombie.child.kill("SIGSTOP");
  proxy.stall();

  await cluster.submit(repository.commitOn("change", { "a.js": "2" }));
  await cluster.startLocal();
  const task = await cluster.settled();
  // It hears that its fix was recorded, and nothing of what has happened since.
  release();
  zombie.child.kill("SIGCONT");
  await zombie.printed("database connection lost");
  proxy.heal();
  await zombie.printed("result not recorded");
  expect(repository.git("rev-parse", "gatefleet/42")).toBe(task.head);
});

it.each(["SIGKILL", "SIGTERM"])(
  "a worker that gets %s while its push holds the branch's lock leaves no lock behind",
  async (signal) => {
    const repository = makeRepository();
    const head = repository.commitOn("change", { "a.js": "1" });
    const held = join(repository.path, ".git/held");
    const hook = `#!/bin/sh\nif [ $1 = prepared ] && [ ! -e ${held} ]; then touch ${held}; sleep 600; fi\n`;
    repository.write({ ".git/hooks/reference-transaction": hook });
    const cluster = await openCluster({
      repo: repository.path,
      policy: POLICY,
      env: { GATE_SHUTDOWN_GRACE_SECONDS: "0.4" },
    });
    const worker = await cluster.startCli();
    await cluster.submit(head);
    await expect.poll(() => existsSync(held)).toBe(true);
    worker.child.kill(signal);
    await worker.ended;

    await cluster.startLocal();
    expect(await cluster.settled()).toMatchObject({ status: "awaiting_user", fixBranch: "gatefleet/42" });
  },
);

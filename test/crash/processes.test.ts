import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openCluster, PASSED, SHORT_HEARTBEAT } from "../support/cluster.ts";
import { verdictsOf } from "../support/fleet.ts";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";
import { uniqueSleep } from "../support/workspaces.ts";

const command = (name, run, more) => ({ name, type: "command", run, ...more });

/** A submitted change whose QA check forks a child, and passes once the test calls `finish`. */
async function submitLongCheck({ env, ...more } = {}) {
  const [repository, folder, { sleep, count }] = [makeRepository(), temporaryFolder(), uniqueSleep()];
  const run = `setsid ${sleep} & until [ -e ${folder}/done ] || [ -e quick ]; do sleep 0.05; done`;
  const policy = {
    qa: [command("long", run, { mounts: [folder], ...more })],
    secops: [command("scan", "true")],
    baseFailures: "reject",
    agent: { type: "external" },
  };
  const cluster = await openCluster({ repo: repository.path, policy, env });
  await cluster.submit(repository.commitOn("change", { "a.js": "1" }));
  const children = (expected) => expect.poll(count).toBe(expected);
  return { ...cluster, repository, count, children, finish: () => writeFileSync(join(folder, "done"), "") };
}

describe.runIf(process.platform === "linux")("a check's processes", () => {
  it("are handed over at each of ten deploys, with no child left and no attempt spent", async () => {
    const cluster = await submitLongCheck({ env: { GATE_SHUTDOWN_GRACE_SECONDS: "0.4" } });
    for (let deploy = 0; deploy < 10; deploy++) {
      const worker = await cluster.startCli();
      await cluster.children(1);
      worker.child.kill("SIGTERM");
      expect((await worker.ended).code).toBe(0);
      expect(cluster.count()).toBe(0);
    }
    expect(await cluster.events("handed_over")).toHaveLength(10);
    expect(await cluster.sql("select losses, faults from engine.gate_states")).toEqual([
      { losses: 0, faults: 0 },
    ]);
    cluster.finish();
    await cluster.startLocal();
    expect(verdictsOf(await cluster.settled())).toEqual(PASSED);
  });

  it("may finish within the grace after SIGTERM, while the worker claims nothing more", async () => {
    const cluster = await submitLongCheck({ env: { GATE_SHUTDOWN_GRACE_SECONDS: "80" } });
    const worker = await cluster.startCli();
    await cluster.children(1);
    worker.child.kill("SIGTERM");
    await worker.printed("worker stopping");
    cluster.finish();
    expect((await worker.ended).code).toBe(0);
    expect(verdictsOf(await cluster.status())).toEqual(["1 qa approved"]);
    expect(await cluster.events("claimed")).toHaveLength(1);
  });

  it("end when their frozen worker wakes to find the gate decided", async () => {
    const cluster = await submitLongCheck();
    const zombie = await cluster.startCli(SHORT_HEARTBEAT);
    await cluster.children(1);
    zombie.child.kill("SIGSTOP");
    await cluster.startLocal();
    await cluster.children(2);
    await cluster.submit(cluster.repository.commitOn("change", { quick: "" }));
    const task = await cluster.settled();
    await cluster.children(1);

    zombie.child.kill("SIGCONT");
    await cluster.children(0);
    await zombie.printed("result not recorded");
    expect(verdictsOf(task)).toEqual(["2 qa approved", "2 secops approved"]);
    expect(await cluster.status()).toEqual(task);
  });

  it("all end at the time-out, which frees the slot", async () => {
    const cluster = await submitLongCheck({ timeoutSeconds: 3 });
    await cluster.submit(cluster.repository.commitOn("next", { quick: "" }), "next");
    await cluster.startCli({ GATEFLEET_CONCURRENCY: "1" });
    await cluster.children(1);
    expect(verdictsOf(await cluster.settled())).toEqual(["1 qa changes_requested"]);
    expect(verdictsOf(await cluster.settled("next"))).toEqual(PASSED);
    expect(cluster.count()).toBe(0);
  });

  it("and their worker end after SIGTERM even though the database does not answer", async () => {
    const cluster = await submitLongCheck({ env: { GATE_SHUTDOWN_GRACE_SECONDS: "1" } });
    const proxy = await cluster.proxy();
    const worker = await cluster.startCli(proxy.env);
    await cluster.children(1);
    proxy.stall();
    worker.child.kill("SIGTERM");
    await cluster.children(0);
    await expect.poll(() => worker.child.exitCode).not.toBeNull();
  });
});

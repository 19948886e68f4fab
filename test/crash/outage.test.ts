import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import { hang, hangOnce, openCluster, PASSED } from "../support/cluster.ts";
import { makeDatabase } from "../support/database.ts";
import { pass, verdictsOf } from "../support/fleet.ts";
import { freePort } from "../support/pgbouncer.ts";
import { startPostgres } from "../support/postgres-server.ts";

/** One loss would block a task, so each test also shows that an outage counts as none. */
async function openOnOwnServer(checks) {
  const server = await startPostgres();
  onTestFinished(server.remove);
  const database = await makeDatabase(server.url);
  return { server, ...(await openCluster({ database, checks, env: { GATE_MAX_ATTEMPTS: "1" } })) };
}

describe("when Postgres", () => {
  it("crashes and is soon back, running checks go on and a result from meanwhile is kept", async () => {
    const { server, ...cluster } = await openOnOwnServer({ tests: hang });
    await Promise.all([cluster.start(), cluster.start()]);
    for (const id of ["during", "after"]) await cluster.submit("v1", id);
    const [during, after] = await Promise.all(
      ["during", "after"].map((id) => cluster.running("tests", 1, id)),
    );
    await server.crash();
    during.finish(pass());
    await server.start();

    await cluster.until("select from engine.v_workers where holds_lock having count(*) = 2");
    after.finish(pass());
    for (const id of ["during", "after"]) {
      expect(verdictsOf(await cluster.settled(id))).toEqual(PASSED);
      expect(cluster.runsOf("tests", id)).toHaveLength(1);
    }
    expect(await cluster.sql("select * from engine.v_rescues")).toEqual([]);
  });

  it("is down for many heartbeats, workers stop their checks, fail readiness, and resume unaided", async () => {
    const { server, ...cluster } = await openOnOwnServer({ tests: hangOnce });
    const port = await freePort();
    const probe = async (path) => (await fetch(`http://127.0.0.1:${port}${path}`)).status;
    await Promise.all([
      cluster.start({ GATE_HEARTBEAT_SECONDS: "2" }),
      cluster.startCli({ GATEFLEET_WORKER_PORT: String(port) }),
    ]);
    await cluster.submit();
    const run = await cluster.running("tests");
    expect(await probe("/readyz")).toBe(200);

    await server.stop();
    await expect.poll(() => run.aborted).toBe(true);
    // The outage's length is the input here.
    await sleep(6000);
    expect([await probe("/readyz"), await probe("/healthz")]).toEqual([503, 200]);
    await server.start();

    await expect.poll(() => probe("/readyz")).toBe(200);
    expect(verdictsOf(await cluster.settled())).toEqual(PASSED);
    expect(cluster.runsOf("lint")).toHaveLength(1);
  });

  it("takes a worker down with it, the worker's gate moves on at no cost to the task", async () => {
    const { server, ...cluster } = await openOnOwnServer({ tests: hangOnce });
    await Promise.all([cluster.start(), cluster.start()]);
    await cluster.submit();
    const { worker } = await cluster.running("tests");
    await server.crash();
    await worker.kill();
    await server.start();

    expect(verdictsOf(await cluster.settled())).toEqual(PASSED);
    expect(await cluster.events("taken_over")).toEqual([{ worker: worker.id, reason: "database_outage" }]);
  });
});

import { describe, expect, it, onTestFinished } from "vitest";
import { hangOnce, openCluster, PASSED } from "../support/cluster.ts";
import { verdictsOf } from "../support/fleet.ts";
import { startPgBouncer } from "../support/pgbouncer.ts";
import { has } from "../support/programs.ts";

/** Two workers behind a pooler, one of them in the middle of a check. */
async function startBehindPooler(settingsFor) {
  const cluster = await openCluster({ checks: { tests: hangOnce } });
  const pooler = await startPgBouncer(cluster.database.directUrl);
  onTestFinished(pooler.stop);
  const env = { DATABASE_URL: pooler.url, ...settingsFor(cluster.database) };
  await Promise.all([cluster.start(env), cluster.start(env)]);
  await cluster.submit();
  return { ...cluster, owner: (await cluster.running("tests")).worker };
}

describe.runIf(has("pgbouncer") || has("/usr/sbin/pgbouncer"))("behind PgBouncer in transaction mode", () => {
  it("the living keep their jobs, and a killed worker's move after the heartbeat", async () => {
    const { owner, sql, until, settled, events } = await startBehindPooler(() => ({
      GATE_HEARTBEAT_SECONDS: "2",
    }));
    expect(await sql("select distinct holds_lock from engine.workers")).toEqual([{ holds_lock: false }]);
    // Ends the pooler's own connections, and with them any session lock that a worker relied on.
    await sql(`select pg_terminate_backend(pid) from pg_stat_activity
      where datname = current_database() and pid <> pg_backend_pid()`);
    await until("select from engine.workers w, engine.tasks t where w.heartbeat_at > t.created_at + '3 s'");
    expect(await events("taken_over")).toEqual([]);

    await owner.kill();
    expect(verdictsOf(await settled())).toEqual(PASSED);
    expect(await events("taken_over")).toEqual([{ worker: owner.id, reason: "worker_silent" }]);
  });

  it("takeover is by lock again with GATEFLEET_DIRECT_DATABASE_URL", async () => {
    const { owner, settled, events } = await startBehindPooler(({ directUrl }) => ({
      GATEFLEET_DIRECT_DATABASE_URL: directUrl,
    }));
    await owner.kill();
    expect(verdictsOf(await settled())).toEqual(PASSED);
    expect(await events("taken_over")).toEqual([{ worker: owner.id, reason: "worker_died" }]);
  });
});

import { expect, it } from "vitest";
import { startWorker } from "../support/cli.ts";
import { openCluster } from "../support/cluster.ts";
import { makeDatabase } from "../support/database.ts";
import { temporaryFolder } from "../support/temporary.ts";

const env = { GATE_RESCUE_INTERVAL_SECONDS: "0.5" };
const TICKS = "engine_jobs.job where name = 'gate-rescue'";
const LIVE = `select id from ${TICKS} and state <= 'active'`;

/** From now on ticks go on, and each begins only after the one before it has ended and rested. */
async function expectOneChain({ sql, until }) {
  const [{ now }] = await sql("select now()::text");
  const since = `${TICKS} and state = 'completed' and started_on > $1`;
  await until(`select from ${since} having count(*) >= 3`, [now]);
  const ticks = await sql(`select started_on, completed_on from ${since} order by 1`, [now]);
  for (const [index, { started_on }] of ticks.slice(1).entries()) {
    expect(started_on - ticks[index].completed_on).toBeGreaterThanOrEqual(249);
  }
  expect(await sql(LIVE)).toHaveLength(1);
}

/** Holds a worker's tick at the end of its sweep. */
async function holdTick(cluster) {
  const sweeper = await cluster.start();
  const unlock = await cluster.lock("lock table engine.sweeps");
  const waiting = (count) =>
    cluster.until(`select from pg_stat_activity
      where datname = current_database() and wait_event = 'relation' having count(*) >= ${count}`);
  await waiting(1);
  return { sweeper, unlock, waiting };
}

it("replicas that boot during a tick start no second chain", async () => {
  const cluster = await openCluster({ env });
  const { unlock, waiting } = await holdTick(cluster);
  const held = await cluster.sql(LIVE);
  const replicas = [cluster.start(), cluster.start()];
  await waiting(3);
  expect(await cluster.sql(LIVE)).toEqual(held);
  await Promise.all([unlock(), ...replicas]);
  await expectOneChain(cluster);
});

it("the chain goes on when the sweeper is killed in the middle of a tick", async () => {
  const cluster = await openCluster({ env });
  const { sweeper, unlock, waiting } = await holdTick(cluster);
  const peer = cluster.start();
  await waiting(2);
  await sweeper.kill();
  await Promise.all([unlock(), peer]);
  await expectOneChain(cluster);
});

it("the chain heals without a restart when the tick's job is deleted, running or queued", async () => {
  const cluster = await openCluster({ env });
  const { unlock } = await holdTick(cluster);
  expect(await cluster.sql(`delete from ${TICKS} and state = 'active' returning id`)).toHaveLength(1);
  await unlock();
  await expectOneChain(cluster);
  await cluster.until(`delete from ${TICKS} and state = 'created' returning id`);
  await expectOneChain(cluster);
});

it("the tick deletes old finished jobs, and none of its chores fails", async () => {
  const cluster = await openCluster({ env });
  const local = await cluster.startLocal();
  await cluster.submit();
  await cluster.settled();
  await local.stop();
  await cluster.sql("update engine_jobs.job set completed_on = completed_on - interval '2 days'");
  const worker = await cluster.start();
  await expectOneChain(cluster);
  expect(worker.stderr).toBe("");
  expect(
    await cluster.sql(
      "select name from engine_jobs.job where name not in ('gate-rescue', 'gate-maintenance')",
    ),
  ).toEqual([]);
});

it("replicas that boot together on an empty database all come up, with one tick between them", async () => {
  const database = await makeDatabase();
  const settings = { DATABASE_URL: database.url, GATEFLEET_HOME: temporaryFolder() };
  const workers = await Promise.all(Array.from({ length: 5 }, () => startWorker(settings)));
  expect(workers.flatMap((worker) => worker.lines()).filter(({ level }) => level >= 40)).toEqual([]);
  expect(await database.sql("select from engine.v_workers")).toHaveLength(5);
  expect(await database.sql("select from engine.v_queues")).toHaveLength(8);
  await expect.poll(() => database.sql(LIVE)).toHaveLength(1);
});

// One project's trouble must not delay another. Each trouble here lasts until the test ends it,
// and the other project has to be served before then.
import pg from "pg";
import { expect, it, onTestFinished } from "vitest";
import { CUSTOM_POLICY, fail, KEY, latch, openFleet, pass } from "../support/fleet.ts";
import { serveGitProtocol, serveRepository } from "../support/git-server.ts";
import { startReceiver } from "../support/receiver.ts";
import { makeRepository } from "../support/repository.ts";

const CHECKS = { tests: ({ head }) => (head === "bad" ? fail() : pass()), scan: pass };
const range = (count) =>
  Array.from({ length: count }, (_, index) => ({ projectId: "troubled", taskId: `t${index}` }));

async function start(settings) {
  const opened = await openFleet(settings);
  await opened.fleet.setProject({ id: "shop", policy: CUSTOM_POLICY });
  return opened;
}

async function hangingReceiver() {
  return Object.assign(await startReceiver(), { answer: () => latch() });
}

async function silentRemote(fleet) {
  const source = makeRepository();
  source.commitOn("work", { "a.txt": "a\n" });
  const remote = await serveGitProtocol(source);
  await fleet.setProject({ id: "troubled", repo: remote.url, policy: CUSTOM_POLICY });
  return Object.assign(remote, { silence: () => (remote.state.allowedBytes = 0) });
}

it("a receiver that hangs holds up no other project's notifications", async () => {
  const { fleet, sql } = await start();
  const [hanging, healthy] = [await hangingReceiver(), await startReceiver()];
  await fleet.setProject({ id: "troubled", policy: { ...CUSTOM_POLICY, notify: [hanging.target] } });
  await fleet.setProject({ id: "shop", policy: { ...CUSTOM_POLICY, notify: [healthy.target] } });
  await Promise.all(range(200).map((key) => fleet.submit({ ...key, head: "v1" })));
  await fleet.startWorker({ checks: CHECKS });
  await expect.poll(() => hanging.calls.length).toBeGreaterThan(0);
  await fleet.submit({ ...KEY, head: "v1" });
  await expect.poll(() => healthy.accepted.at(-1)?.type).toBe("task.awaiting_user");
  expect(await sql("select from engine.v_deliveries where project_id = 'troubled' and attempts > 0")).toEqual(
    [],
  );
});

it("an agent's webhook that hangs holds no slot", async () => {
  const { fleet, sql } = await start();
  const hanging = await hangingReceiver();
  await fleet.setProject({
    id: "troubled",
    policy: { ...CUSTOM_POLICY, agent: { type: "webhook", ...hanging.target } },
  });
  await Promise.all(range(4).map((key) => fleet.submit({ ...key, head: "bad" })));
  await fleet.startWorker({ concurrency: 2, checks: CHECKS });
  await expect.poll(() => hanging.calls.length).toBe(2);
  await fleet.submit({ ...KEY, head: "v1" });
  expect((await fleet.wait(KEY)).status).toBe("awaiting_user");
  expect(await sql("select from engine.events where type = 'deferred'")).toEqual([]);
});

it("a silent remote holds up no other project's submission through SQL, and gets few connections", async () => {
  const { fleet, sql } = await start();
  const remote = await silentRemote(fleet);
  remote.silence();
  await sql("select engine.submit('troubled', 't' || n, 'work') from generate_series(1, 300) n");
  await fleet.startWorker({ checks: CHECKS });
  await expect.poll(() => remote.state.open).toBeGreaterThan(0);
  await sql("select engine.submit('shop', '42', 'v1')");
  expect((await fleet.wait(KEY)).status).toBe("awaiting_user");
  expect(await sql("select from engine.submissions where faults > 0")).toEqual([]);
  expect(remote.state.mostOpen).toBeLessThan(10);
});

it("a gate that waits for its remote says so and holds no slot, and goes on when the remote answers", async () => {
  const { fleet, sql, database } = await start();
  const remote = await silentRemote(fleet);
  for (const key of range(3)) await fleet.submit({ ...key, head: "work" });
  remote.silence();
  // It has a home of its own, and so must fetch.
  await (await openFleet({ database })).fleet.startWorker({ concurrency: 1, checks: CHECKS });
  await expect
    .poll(() => sql("select subagent from engine.v_in_flight where waiting_on like 'the repository%'"))
    .toEqual([{ subagent: null }]);
  await fleet.submit({ ...KEY, head: "v1" });
  expect((await fleet.wait(KEY)).status).toBe("awaiting_user");

  remote.allow(Infinity);
  for (const key of range(3)) expect((await fleet.wait(key)).status).toBe("awaiting_user");
  expect(await sql("select from engine.events where type = 'deferred'")).toEqual([]);
});

it("a task's submissions through SQL each keep their retries, however many jobs they have", async () => {
  const { fleet, sql, logs } = await start({ retryDelaysSeconds: [3600, 3600] });
  const remote = await serveRepository(makeRepository());
  await fleet.setProject({ id: "troubled", repo: remote.url, policy: CUSTOM_POLICY });
  await remote.stop();
  await sql("select engine.submit('troubled', 't0', 'work') from generate_series(1, 8)");
  await fleet.startWorker({ checks: CHECKS });
  await expect.poll(() => logs.some(({ msg }) => msg.startsWith("not applied"))).toBe(true);
  await expect
    .poll(() => sql("select queued, active from engine.v_queues where queue = 'gate-submit'"))
    .toEqual([{ queued: 0, active: 0 }]);
  const rows = await sql("select state, faults from engine.submissions order by id");
  expect(rows).toEqual(rows.map((_, index) => ({ state: "pending", faults: index === 0 ? 1 : 0 })));
});

it("tasks that a caller's open transaction is creating make no other transaction wait", async () => {
  const { fleet, sql, database } = await start();
  await fleet.setProject({ id: "troubled", policy: CUSTOM_POLICY });
  await fleet.startWorker({ checks: CHECKS });
  const tx = new pg.Client(database.url);
  onTestFinished(() => tx.end());
  await tx.connect();
  await tx.query("begin");
  for (const key of range(20)) await fleet.submit({ ...key, head: "v1" }, { tx });

  const held = range(20).map((key) => fleet.submit({ ...key, head: "v2" }));
  const waits =
    "select from pg_stat_activity where datname = current_database() and wait_event = 'transactionid'";
  for (const taskId of ["a", "b", "c"]) {
    const judged = fleet.submit({ ...KEY, taskId, head: "v1" }).then(() => fleet.wait({ ...KEY, taskId }));
    expect(await sql(waits)).toEqual([]);
    expect((await judged).status).toBe("awaiting_user");
  }
  await tx.query("commit");
  expect(new Set((await Promise.all(held)).map(({ head, round }) => `${head} ${round}`))).toEqual(
    new Set(["v2 2"]),
  );
});

import { setImmediate as tick, setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { abilitiesOf } from "../../src/core/routes.ts";
import { poll } from "../../src/store/workers.ts";
import { CUSTOM_POLICY, KEY, latch, openFleet, pass } from "../support/fleet.ts";

const keys = (projectId, count) =>
  Array.from({ length: count }, (_, index) => ({ projectId, taskId: `t${index}` }));
const submitAll = (fleet, list) => Promise.all(list.map((key) => fleet.submit({ ...key, head: "v1" })));
const statusesOf = async (fleet, list) =>
  new Set((await Promise.all(list.map((key) => fleet.wait(key)))).map(({ status }) => status));
const PASSED = new Set(["awaiting_user"]);

it("does not make one project's task wait for another's thousand, and keeps each project's order", async () => {
  const { fleet } = await openFleet();
  for (const id of ["big", "small"]) await fleet.setProject({ id, policy: CUSTOM_POLICY });
  for (const key of keys("big", 30)) await submitAll(fleet, [key]);
  await submitAll(fleet, keys("big", 1000).slice(30));
  const [order, held] = [[], latch()];
  function tests({ projectId, taskId }) {
    order.push(`${projectId}/${taskId}`);
    return order.length === 20 ? held.then(pass) : pass();
  }
  await fleet.startWorker({ concurrency: 1, checks: { tests, scan: pass } });
  await expect.poll(() => order.length).toBe(20);
  await submitAll(fleet, keys("small", 2));
  held.resolve();
  await statusesOf(fleet, keys("small", 2));
  expect(new Set(order.slice(20, 24))).toEqual(new Set(["big/t20", "big/t21", "small/t0", "small/t1"]));
  expect(order.slice(0, 20)).toEqual(keys("big", 20).map(({ taskId }) => `big/${taskId}`));
});

it("holds a project to its cap across workers, and lets other projects past", async () => {
  const { fleet, database } = await openFleet();
  const { fleet: second } = await openFleet({ database });
  await fleet.setProject({ id: "capped", policy: { ...CUSTOM_POLICY, concurrency: 3 } });
  await fleet.setProject({ id: "free", policy: CUSTOM_POLICY });
  const held = latch();
  let [running, most] = [0, 0];
  async function check({ projectId }) {
    if (projectId === "free") return pass();
    most = Math.max(most, ++running);
    await held.then(tick);
    running--;
    return pass();
  }
  for (const member of [fleet, second])
    await member.startWorker({ concurrency: 8, checks: { tests: check, scan: check } });
  await submitAll(fleet, keys("capped", 60));
  await expect.poll(() => running).toBe(3);
  await submitAll(fleet, keys("free", 20));
  expect(await statusesOf(fleet, keys("free", 20))).toEqual(PASSED);
  held.resolve();
  expect(await statusesOf(fleet, keys("capped", 60))).toEqual(PASSED);
  expect(most).toBe(3);
});

it("follows a raised cap while the backlog lasts", async () => {
  const { fleet } = await openFleet();
  await fleet.setProject({ id: "shop", policy: { ...CUSTOM_POLICY, concurrency: 1 } });
  await submitAll(fleet, keys("shop", 20));
  const held = [];
  await fleet.startWorker({
    concurrency: 8,
    checks: { tests: () => held[held.push(latch()) - 1], scan: pass },
  });
  await expect.poll(() => held.length).toBe(1);
  await fleet.setProject({ id: "shop", policy: { ...CUSTOM_POLICY, concurrency: 4 } });
  held[0].resolve(pass());
  await expect.poll(() => held.length).toBe(5);
});

it("leaves a job alone that needs a function which the worker lacks, and says what it waits for", async () => {
  const { fleet, sql } = await openFleet();
  await fleet.setProject({
    id: "shop",
    policy: { ...CUSTOM_POLICY, qa: [{ name: "toString", type: "custom" }] },
  });
  await fleet.setProject({ id: "other", policy: CUSTOM_POLICY });
  await submitAll(fleet, [KEY, ...keys("other", 3)]);
  await fleet.startWorker({ concurrency: 1, checks: { tests: pass, scan: pass } });
  expect(await statusesOf(fleet, keys("other", 3))).toEqual(PASSED);
  expect((await fleet.status(KEY)).waitingOn).toBe(
    'a free worker with the custom check "toString", to run QA',
  );
  expect(await sql("select state from engine_jobs.job where data->>'projectId' = 'shop'")).toEqual([
    { state: "created" },
  ]);
  await fleet.startWorker({ checks: { toString: pass } });
  expect(await statusesOf(fleet, [KEY])).toEqual(PASSED);
});

describe("beside a backlog that the worker cannot run", () => {
  /** Projects that each have a task which needs a function of their own, after one that every worker has. */
  async function addUnrunnable(fleet, from, to) {
    const ids = Array.from({ length: to - from }, (_, index) => `p${from + index}`);
    const qaOf = (id) => [...CUSTOM_POLICY.qa, { name: `only ${id}`, type: "custom" }];
    await Promise.all(ids.map((id) => fleet.setProject({ id, policy: { ...CUSTOM_POLICY, qa: qaOf(id) } })));
    await submitAll(
      fleet,
      ids.flatMap((id) => keys(id, 1)),
    );
  }

  it("runs what it can, and polls without reading the rest", async () => {
    const { fleet, sql } = await openFleet();
    await fleet.setProject({ id: "shop", policy: CUSTOM_POLICY });
    async function pagesReadByPoll() {
      const abilities = JSON.stringify(abilitiesOf("w", ['check "tests"', 'check "scan"']));
      const explain = {
        executeSql: async (text, values) => ({
          rows: await sql(`explain (analyze, buffers, format json) ${text}`, values),
        }),
      };
      await sql("vacuum analyze");
      const [
        {
          "QUERY PLAN": [{ Plan }],
        },
      ] = await poll(explain, { worker: "w", connectedAt: null, abilities });
      return Plan["Shared Hit Blocks"] + Plan["Shared Read Blocks"];
    }
    await addUnrunnable(fleet, 0, 300);
    const pages = await pagesReadByPoll();
    await addUnrunnable(fleet, 300, 1100);
    await submitAll(fleet, keys("p0", 3000));
    // The index may have grown by a level.
    expect(await pagesReadByPoll()).toBeLessThan(2 * pages);

    await submitAll(fleet, [KEY]);
    await fleet.startWorker({ concurrency: 2, checks: { tests: pass, scan: pass } });
    expect(await statusesOf(fleet, [KEY])).toEqual(PASSED);
  });

  it("still lets two other projects take turns", async () => {
    const { fleet } = await openFleet();
    await addUnrunnable(fleet, 0, 1);
    for (const id of ["big", "small"]) await fleet.setProject({ id, policy: CUSTOM_POLICY });
    await submitAll(fleet, keys("big", 60));
    const [order, held] = [[], latch()];
    const tests = ({ projectId }) => (order.push(projectId) === 30 ? held.then(pass) : pass());
    await fleet.startWorker({ concurrency: 1, checks: { tests, scan: pass } });
    await expect.poll(() => order.length).toBe(30);
    await submitAll(fleet, keys("small", 20));
    held.resolve();
    await statusesOf(fleet, keys("small", 20));
    expect(order.slice(30, 50).filter((id) => id === "small")).toHaveLength(10);
  });
});

it("finds another project's task while every slot is busy, without a signal", async () => {
  const { fleet, database, sql } = await openFleet();
  for (const id of ["big", "small"]) await fleet.setProject({ id, policy: CUSTOM_POLICY });
  await submitAll(fleet, [...keys("big", 3000), ...keys("small", 1)]);
  await sql("update engine_jobs.job set start_after = 'infinity' where group_id = 'small'");
  const started = latch();
  const tests = () => (started.resolve(), sleep(30).then(pass));
  await (await openFleet({ database })).fleet.startWorker({ concurrency: 1, checks: { tests, scan: pass } });
  await started;
  await sql("update engine_jobs.job set start_after = now() where group_id = 'small'");
  expect(await statusesOf(fleet, keys("small", 1))).toEqual(PASSED);
  expect((await fleet.listTasks({ status: "awaiting_qa", limit: 1000 })).tasks).toHaveLength(1000);
});

it("never lets a slow job hold up another's result or a free slot, and never exceeds its concurrency", async () => {
  const { fleet } = await openFleet();
  await fleet.setProject({ id: "shop", policy: CUSTOM_POLICY });
  await submitAll(fleet, [KEY, ...keys("shop", 100)]);
  let [running, most] = [0, 0];
  async function check({ taskId }) {
    most = Math.max(most, ++running);
    await (taskId === KEY.taskId ? latch() : tick());
    running--;
    return pass();
  }
  await fleet.startWorker({ concurrency: 4, checks: { tests: check, scan: check } });
  expect(await statusesOf(fleet, keys("shop", 100))).toEqual(PASSED);
  expect(most).toBe(4);
});

it("serves thousands of waits from a few connections", async () => {
  const { fleet, database, sql } = await openFleet();
  await fleet.setProject({ id: "shop", policy: CUSTOM_POLICY });
  await submitAll(fleet, keys("shop", 2000));
  const waiting = statusesOf(fleet, keys("shop", 2000));
  await fleet.status({ ...KEY, taskId: "t0" });
  const [{ count }] = await sql(
    "select count(*)::int from pg_stat_activity where datname = current_database()",
  );
  expect(count).toBeLessThan(10);
  await (
    await openFleet({ database })
  ).fleet.startWorker({ concurrency: 256, checks: { tests: pass, scan: pass } });
  expect(await waiting).toEqual(PASSED);
});

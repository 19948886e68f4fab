import pg from "pg";
import { describe, expect, it, onTestFinished } from "vitest";
import { applyRetention } from "../../src/operations/retention.ts";
import { CUSTOM_POLICY, fail, KEY, pass } from "../support/fleet.ts";
import { failDelivery, SCENE_SETTINGS } from "../support/scenes.ts";
import { openServer } from "../support/server.ts";

const TABLES = ["tasks", "events", "check_runs", "submissions", "deliveries"];

async function start(settings) {
  const opened = await openServer({ ...SCENE_SETTINGS, ...settings });
  const { fleet, sql, app } = opened;
  await fleet.setProject({ id: "shop", policy: { ...CUSTOM_POLICY, maxCorrections: 0 } });
  const tests = ({ head, log }) => (log("output"), head === "bad" ? fail() : pass());
  const worker = await fleet.startWorker({ concurrency: 64, checks: { tests, scan: pass } });
  return {
    ...opened,
    worker,
    judge: async (taskId, head = "good") => {
      await sql("select engine.submit('shop', $1, $2)", [taskId, head]);
      return fleet.wait({ projectId: "shop", taskId });
    },
    age: () =>
      sql(`update engine.tasks set updated_at = updated_at - interval '40 days';
        update engine.check_runs set at = at - interval '40 days';
        update engine.submissions set created_at = created_at - interval '40 days';
        update engine.deliveries set queued_at = queued_at - interval '40 days'`),
    purge: () => applyRetention(app, new AbortController().signal),
    left: async (table) =>
      (await sql(`select distinct task_id from engine.${table} order by 1`)).map((row) => row.task_id),
  };
}

describe("retention", () => {
  it("keeps tasks by default, and removes only old logs, settled submissions and delivered notifications", async () => {
    const { judge, age, purge, left, fleet, sql, worker } = await start();
    await judge("old");
    await failDelivery(fleet, { projectId: "a", taskId: "failed" });
    const receiver = await failDelivery(fleet, { projectId: "b", taskId: "delivered" });
    receiver.status = 200;
    await fleet.redeliver(receiver);
    await expect.poll(() => fleet.deliveries()).toHaveLength(1);
    await age();
    await judge("new");
    await worker.stop();
    await sql("select engine.submit('shop', 'pending', 'good')");
    await sql("update engine.submissions set created_at = '2001-01-01' where state = 'pending'");
    await purge();
    expect(await left("tasks")).toEqual(["delivered", "failed", "new", "old"]);
    expect(await left("check_runs")).toEqual(["new"]);
    expect(await left("submissions")).toEqual(["new", "pending"]);
    expect(await left("deliveries")).toEqual(["failed"]);
  });

  it("removes finished tasks with all their rows, in more than one batch, and no others", async () => {
    const { judge, age, purge, left, fleet } = await start({ taskRetentionDays: 35, logRetentionDays: 99 });
    const keys = Array.from({ length: 520 }, (_, id) => ({ projectId: "shop", taskId: `many-${id}` }));
    await Promise.all(keys.map((key) => fleet.submit({ ...key, head: "good" }).then(() => fleet.wait(key))));
    await Promise.all([judge("passed"), judge("blocked", "bad")]);
    await failDelivery(fleet, { projectId: "hooks", taskId: "cancelled" });
    await fleet.cancel({ projectId: "hooks", taskId: "cancelled" });
    await expect.poll(() => fleet.deliveries()).toMatchObject([{ state: "failed" }, { state: "failed" }]);
    await age();
    await judge("new");
    expect((await purge()).tasks).toBe(522);
    for (const table of TABLES)
      expect(await left(table), table).toEqual(table === "deliveries" ? [] : ["blocked", "new"]);
  });

  it("leaves a task that is being reopened, or has a submission queued", async () => {
    const { judge, age, purge, fleet, database, worker, sql } = await start({ taskRetentionDays: 35 });
    await Promise.all([judge(KEY.taskId), judge("queued")]);
    await worker.stop();
    await age();
    await sql("select engine.submit('shop', 'queued', 'v2')");
    const tx = new pg.Client(database.directUrl).on("error", () => {});
    await tx.connect();
    onTestFinished(() => tx.end());
    await tx.query("begin");
    await fleet.submit({ ...KEY, head: "v2" }, { tx });
    expect((await purge()).tasks).toBe(0);
    await tx.query("commit");
    expect((await purge()).tasks).toBe(0);
    expect(await fleet.status(KEY)).toMatchObject({ round: 2, verdicts: { length: 2 } });
  });

  it("leaves each task whole when it races with new commits", async () => {
    const { age, purge, fleet, sql } = await start({ taskRetentionDays: 35 });
    const keys = Array.from({ length: 40 }, (_, id) => ({ projectId: "shop", taskId: `t${id}` }));
    const judge = (head) => (key) => fleet.submit({ ...key, head }).then(() => fleet.wait(key));
    await Promise.all(keys.map(judge("v0")));
    for (let race = 1; race <= 8; race++) {
      await age();
      const [, ...tasks] = await Promise.all([purge(), ...keys.map(judge(`v${race}`))]);
      expect(new Set(tasks.map(({ head, status }) => `${head} ${status}`))).toEqual(
        new Set([`v${race} awaiting_user`]),
      );
      const torn =
        "select task_id from engine.tasks t where seq <> (select count(*) from engine.events e where e.task_id = t.task_id)";
      expect(await sql(torn)).toEqual([]);
    }
  });

  it("is a chore of the tick", async () => {
    const { judge, age, left } = await start({ taskRetentionDays: 35, rescueIntervalSeconds: 0.2 });
    await judge("old");
    await age();
    await expect.poll(() => left("tasks")).toEqual([]);
  });
});

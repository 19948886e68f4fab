import { sql as drizzleSql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import pg from "pg";
import { describe, expect, it, onTestFinished } from "vitest";
import { CUSTOM_POLICY, KEY, openFleet, pass } from "../support/fleet.ts";
import { makeRepository } from "../support/repository.ts";

async function start(project = {}) {
  const opened = await openFleet();
  await opened.fleet.setProject({ id: "shop", policy: CUSTOM_POLICY, ...project });
  async function connectCaller() {
    const client = new pg.Client(opened.database.url);
    onTestFinished(() => client.end());
    await client.connect();
    return client;
  }
  const work = () => opened.fleet.startWorker({ concurrency: 8, checks: { tests: pass, scan: pass } });
  const stored = () =>
    opened.sql(`select 1 from engine.tasks union all select 1 from engine.gate_states union all select 1 from engine.events
      union all select 1 from engine_jobs.job where name not in ('gate-rescue', 'gate-maintenance')`);
  return { ...opened, connectCaller, work, stored };
}

describe("submit in the caller's transaction", () => {
  it("commits or rolls back with a pg transaction", async () => {
    const { fleet, connectCaller, work, stored } = await start();
    const tx = await connectCaller();
    await work();
    await tx.query("begin");
    expect(await fleet.submit({ ...KEY, head: "v1" }, { tx })).toMatchObject({
      status: "awaiting_qa",
      round: 1,
    });
    await tx.query("rollback");
    expect(await stored()).toEqual([]);
    await tx.query("begin");
    await fleet.submit({ ...KEY, head: "v2" }, { tx });
    await fleet.submit({ ...KEY, head: "v3" }, { tx });
    await tx.query("commit");
    expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", head: "v3", round: 2 });
  });

  it("commits or rolls back with a Drizzle transaction", async () => {
    const { fleet, connectCaller, work, stored } = await start();
    const db = drizzle(await connectCaller());
    const undone = db.transaction(async (tx) => {
      await fleet.submit({ ...KEY, head: "v1" }, { tx });
      tx.rollback();
    });
    await expect(undone).rejects.toThrow("Rollback");
    expect(await stored()).toEqual([]);
    await db.transaction(async (tx) => {
      await expect(fleet.submit({ ...KEY, projectId: "nobody", head: "v1" }, { tx })).rejects.toThrow(
        "no project",
      );
      await tx.execute(drizzleSql`select 1`);
      for (const head of ["v1", "v2"])
        await fleet.submit({ ...KEY, head, description: 'It\'s $1; \\ "so"' }, { tx });
    });
    await work();
    expect(await fleet.wait(KEY)).toMatchObject({
      status: "awaiting_user",
      head: "v2",
      description: 'It\'s $1; \\ "so"',
    });
  });

  it("refuses a connection that is in no transaction", async () => {
    const { fleet, connectCaller, stored } = await start();
    await expect(fleet.submit({ ...KEY, head: "v1" }, { tx: await connectCaller() })).rejects.toThrow(
      "open transaction",
    );
    expect(await stored()).toEqual([]);
  });

  it("holds up only its own task while it stays open, and two that create one task both succeed", async () => {
    const { fleet, connectCaller, work, sql } = await start();
    const [first, second] = [await connectCaller(), await connectCaller()];
    await work();
    await Promise.all([first.query("begin"), second.query("begin")]);
    await fleet.submit({ ...KEY, head: "v1" }, { tx: first });
    const racing = fleet.submit({ ...KEY, head: "v2" }, { tx: second }).then(() => second.query("commit"));
    await expect
      .poll(() =>
        sql(
          "select 1 from pg_stat_activity where datname = current_database() and wait_event = 'transactionid'",
        ),
      )
      .toHaveLength(1);
    const [blocked] = [
      fleet.submit({ ...KEY, head: "v3" }),
      await fleet.submit({ ...KEY, taskId: "43", head: "v1" }),
    ];
    expect(await fleet.wait({ ...KEY, taskId: "43" })).toMatchObject({ status: "awaiting_user" });
    await first.query("commit");
    await Promise.all([racing, blocked]);
    expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", head: "v3" });
  });
});

describe("engine.submit", () => {
  it("applies a task's submissions in order, and wait does not return an earlier pass meanwhile", async () => {
    const { fleet, sql, work } = await start();
    const worker = await work();
    await fleet.submit({ ...KEY, head: "v0" });
    await fleet.wait(KEY);
    await worker.stop();
    await sql("select engine.submit('shop', '42', 'v' || n) from generate_series(1, 20) n");
    await expect(fleet.wait({ ...KEY, timeoutSeconds: 0 })).rejects.toThrow("to apply its submission");
    await Promise.all([work(), work()]);
    expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", head: "v20", round: 21 });
    expect(await sql("select distinct state from engine.submissions")).toEqual([{ state: "applied" }]);
  });

  it("shows why a submission was refused, and wait says so instead of returning the old verdict", async () => {
    const repository = makeRepository();
    const head = repository.commitOn("fix", { "a.txt": "a\n" });
    const { fleet, sql, work } = await start({ repo: repository.path });
    await work();
    const submit = async (...args) => (await sql("select engine.submit($1, $2, $3) as id", args))[0].id;
    const outcome = async (id) =>
      (await sql("select state, reason from engine.submissions where id = $1", [id]))[0];
    await submit("shop", "42", "fix");
    expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", head });

    for (const [why, ...args] of [
      ["no project", "nobody", "42", "fix"],
      ["taskId", "shop", "../42", "fix"],
      ["not a flag", "shop", "42", "--all"],
      ["no branch", "shop", "42", "missing"],
    ]) {
      const id = await submit(...args);
      await expect
        .poll(() => outcome(id))
        .toEqual({ state: "refused", reason: expect.stringContaining(why) });
    }
    await expect(fleet.wait(KEY)).rejects.toThrow(/was refused.*no branch/);
  });

  it("cannot undo a submission that was made after it", async () => {
    const { fleet, sql, work } = await start();
    await sql("select engine.submit('shop', '42', 'old')");
    await fleet.submit({ ...KEY, head: "new" });
    await work();
    expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", head: "new", round: 1 });
    expect(await sql("select state from engine.submissions")).toEqual([{ state: "refused" }]);
  });
});

it("pages through tasks, the latest first, with none missed or repeated", async () => {
  const { fleet } = await start();
  await fleet.setProject({ id: "mall", policy: CUSTOM_POLICY });
  const ids = Array.from({ length: 12 }, (_, index) => `t${index}`);
  await Promise.all(
    ["shop", "mall"].flatMap((projectId) =>
      ids.map((taskId) => fleet.submit({ projectId, taskId, head: "v1" })),
    ),
  );
  await fleet.cancel({ projectId: "mall", taskId: "t3" });
  const seen = [];
  for (let page = { next: undefined }; page.next !== null;) {
    page = await fleet.listTasks({ limit: 5, cursor: page.next });
    seen.push(...page.tasks.map(({ projectId, taskId }) => `${projectId}/${taskId}`));
  }
  expect([seen[0], seen.length, new Set(seen).size]).toEqual(["mall/t3", 24, 24]);
  expect((await fleet.listTasks({ projectId: "shop", status: "cancelled" })).tasks).toEqual([]);
});

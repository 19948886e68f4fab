// gatefleet reads and writes pg-boss's tables itself. These fail when a new version of pg-boss changes them.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { getTableColumns, getTableName } from "drizzle-orm";
import { PgBoss } from "pg-boss";
import { expect, it, onTestFinished } from "vitest";
import { readConfig } from "../../src/config.ts";
import { backgroundJob, jobs } from "../../src/store/queue.ts";
import { Store } from "../../src/store/store.ts";
import { CUSTOM_POLICY, KEY, latch, openFleet } from "../support/fleet.ts";

const read = (path) => JSON.parse(readFileSync(path, "utf8"));

it("runs on exactly the version of pg-boss whose tables it knows", async () => {
  const { sql } = await openFleet();
  expect(read("package.json").dependencies["pg-boss"]).toBe(
    read("node_modules/pg-boss/package.json").version,
  );
  expect(await sql("select version from engine_jobs.version")).toEqual([{ version: 50 }]);
  const columns = await sql(
    "select column_name as name, udt_name as type from information_schema.columns where table_name = $1",
    [getTableName(jobs)],
  );
  const types = { "timestamp with time zone": "timestamptz" };
  for (const column of Object.values(getTableColumns(jobs))) {
    const type = column.name === "state" ? "job_state" : (types[column.getSQLType()] ?? column.getSQLType());
    expect(columns).toContainEqual({ name: column.name, type });
  }
  expect(await sql("select enum_range(null::engine_jobs.job_state)::text as states")).toEqual([
    { states: "{created,retry,active,completed,cancelled,failed}" },
  ]);
  expect(await sql("select distinct table_name from engine_jobs.queue where name like 'gate-%'")).toEqual([
    { table_name: getTableName(jobs) },
  ]);
});

it("writes jobs that pg-boss itself reads as its own", async () => {
  const { fleet, sql, database } = await openFleet();
  await fleet.setProject({ id: "shop", policy: CUSTOM_POLICY });
  const boss = new PgBoss({
    connectionString: database.directUrl,
    schema: "engine_jobs",
    supervise: false,
    schedule: false,
  });
  onTestFinished(() => boss.stop({ graceful: false }));
  await boss.start();

  await sql("select engine.submit('shop', '42', 'v1')");
  await boss.insert("gate-submit", [{ data: KEY, group: { id: "shop", tier: "fleet/" } }]);
  const [ours, theirs] = (await boss.findJobs("gate-submit")).map(
    ({ id: _id, createdOn: _a, startAfter: _b, keepUntil: _c, ...job }) => job,
  );
  expect(ours).toEqual(theirs);

  await fleet.startWorker({ checks: { tests: () => latch() } });
  await expect
    .poll(() => boss.findJobs("gate-qa"))
    .toMatchObject([{ state: "active", data: KEY, startedOn: expect.any(Date) }]);
});

it.each(["completed", "removed", "added"])(
  "has sent every statement for %s jobs before the commit follows",
  async (kind) => {
    const { database } = await openFleet();
    const store = new Store({ url: database.url, limits: readConfig({}) });
    onTestFinished(() => store.close());
    const job =
      kind === "added"
        ? backgroundJob("gate-submit", KEY)
        : { id: randomUUID(), queue: "gate-qa", data: null };
    const order = [];
    await store.db.transaction(async (tx) => {
      const executeSql = (...args) => (order.push("statement"), tx.executeSql(...args));
      await store.queue.send({ ...tx, executeSql }, { [kind]: [job] });
      order.push("commit");
    });
    expect([order[0], order.at(-1)]).toEqual(["statement", "commit"]);
  },
);

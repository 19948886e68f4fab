import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { makeDatabase } from "../support/database.ts";
import { CUSTOM_POLICY, fail, KEY, latch, openFleet, pass } from "../support/fleet.ts";

it("has a migration for every change to the schema", () => {
  const out = `.build/migrations-${process.pid}`;
  onTestFinished(() => rmSync(out, { recursive: true }));
  mkdirSync(out, { recursive: true });
  cpSync("db/migrations", out, { recursive: true });
  const said = execFileSync("npx", [
    "drizzle-kit",
    "generate",
    "--dialect=postgresql",
    "--schema=./db/{schema,views}.ts",
    `--out=${out}`,
  ]);
  expect(String(said)).toContain("No schema changes");
  expect(readdirSync(out)).toEqual(readdirSync("db/migrations"));
});

it("keeps to its two schemas", async () => {
  const { sql } = await openFleet({ database: await makeDatabase() });
  const schemas = await sql(`select distinct relnamespace::regnamespace::text as name from pg_class
    where relnamespace::regnamespace::text !~ '^(pg_|information_schema)' order by 1`);
  expect(schemas).toEqual([{ name: "engine" }, { name: "engine_jobs" }]);
});

it("keeps gate_states as the design's table says, and shows the fleet in its views", async () => {
  const { fleet, sql } = await openFleet();
  await fleet.setProject({
    id: "shop",
    policy: { ...CUSTOM_POLICY, agent: { type: "custom", name: "mine" } },
  });
  const row = async () =>
    (await sql("select gate, step, next_action, subagent from engine.gate_states")).map((found) =>
      Object.values(found).join("/"),
    );
  const [qa, secops] = [latch(), latch()];

  await fleet.submit({ ...KEY, head: "v1" });
  expect(await row()).toEqual(["qa/in_progress//"]);
  expect(await sql("select queued from engine.v_queues where queue = 'gate-qa'")).toEqual([{ queued: 1 }]);
  const worker = await fleet.startWorker({ checks: { tests: () => qa } });
  await expect.poll(row).toEqual(["qa/in_progress//tests"]);
  expect(await sql("select worker_id, running from engine.v_workers")).toEqual([
    { worker_id: worker.id, running: 1 },
  ]);
  qa.resolve(pass());
  await expect.poll(row).toEqual(["qa/dispatch_pending/run_secops/"]);
  await fleet.startWorker({ checks: { scan: () => secops } });
  await expect.poll(row).toEqual(["secops/in_progress//scan"]);
  secops.resolve(fail("A key."));
  await expect.poll(row).toEqual(["secops/dispatch_pending/correct/"]);
  expect(
    await sql(
      "select correction_reason as reason, correction_diagnosis as diagnosis from engine.gate_states",
    ),
  ).toEqual([
    {
      reason: "SecOps rejected the change (scan): A key.",
      diagnosis: expect.stringContaining("[wrong] A key."),
    },
  ]);
  await fleet.startWorker({ agents: { mine: () => {} } });
  await expect.poll(row).toEqual([]);

  await worker.stop();
  expect(await sql("select 1 from engine.v_workers")).toHaveLength(2);
  expect(await sql("select waiting_on from engine.v_tasks")).toEqual([
    { waiting_on: "the agent, to fix 1 SecOps finding" },
  ]);
  expect(
    await sql("select gate, approved, changes_requested from engine.v_gate_stats order by gate"),
  ).toEqual([
    { gate: "qa", approved: 1, changes_requested: 0 },
    { gate: "secops", approved: 0, changes_requested: 1 },
  ]);
});

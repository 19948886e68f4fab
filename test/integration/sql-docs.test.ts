import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { query } from "../support/database.ts";
import { CUSTOM_POLICY, fail, KEY, openFleet, pass } from "../support/fleet.ts";

const page = readFileSync("docs/sql.md", "utf8");

it("runs the SQL of docs/sql.md, as the roles that it makes", async () => {
  const { fleet, sql, database } = await openFleet();
  // Roles belong to the whole server, which other tests share.
  const suffix = randomBytes(4).toString("hex");
  const blocks = [...page.matchAll(/```sql\n(.*?)```/gs)].map(([, text]) =>
    text.replace(/gatefleet_(reader|submitter)/g, `$1_${suffix}`),
  );
  const [submit, outcome, makeReader, makeSubmitter, ...examples] = blocks;
  await sql(makeReader + makeSubmitter);
  const as = (role) => (text) => query(`${database.directUrl}?options=-c%20role%3D${role}_${suffix}`, text);
  const [reader, submitter] = [as("reader"), as("submitter")];

  await fleet.setProject({ id: "shop", policy: CUSTOM_POLICY });
  await submitter(submit);
  await fleet.submit({ ...KEY, taskId: "lost", head: "bad" });
  await sql("delete from engine_jobs.job where name = 'gate-qa'");
  await fleet.startWorker({
    checks: { tests: ({ head }) => (head === "bad" ? fail() : pass()), scan: pass },
  });
  await Promise.all([fleet.wait(KEY), fleet.wait({ ...KEY, taskId: "lost" })]);
  expect(await reader(outcome)).toMatchObject([{ state: "applied" }]);
  expect(examples.length).toBeGreaterThan(3);
  for (const example of examples) expect(await reader(example), example).not.toEqual([]);

  const views =
    await sql(`select table_name as name, array_agg(column_name::text) as columns from information_schema.columns
    where table_schema = 'engine' and (table_name like 'v\\_%' or table_name in ('events', 'gate_states', 'submissions')) group by 1`);
  for (const { name, columns } of views) {
    await reader(`select count(*) from engine.${name}`);
    for (const column of [name, ...columns]) expect(page, name).toMatch(new RegExp(`\\b${column}\\b`));
  }

  const forbidden = [
    [reader, submit],
    [reader, "select hash from engine.tokens"],
    [reader, "select target from engine.v_deliveries"],
    [reader, "update engine.v_tasks set status = 'awaiting_user'"],
    [submitter, "select from engine.v_tasks"],
    [submitter, "select from engine.tokens"],
    [submitter, "insert into engine.submissions (project_id, task_id, head) values ('shop', '1', 'v1')"],
  ];
  for (const [role, text] of forbidden) await expect(role(text), text).rejects.toThrow("permission denied");
});

import { sql } from "drizzle-orm";
import type { PgTable } from "drizzle-orm/pg-core";
import type { Database } from "../../db/connect.ts";
import { checkLogs, deliveries, events, projects, submissions, tasks } from "../../db/schema.ts";
import { param, statement, taskKeys, packKeys } from "../../db/statement.ts";
import type { TaskKey } from "../core/names.ts";
import { sameTask } from "./rows.ts";

export const RETENTION_BATCH = 500;
const limit = sql.raw(`limit ${RETENTION_BATCH}`);
const cutoff = sql`now() - make_interval(secs => ${param("days")}::float8 * 86400)`;

/** Removes at most one batch of what is older than `days`, and returns how many rows that was. */
export type Purge = (db: Database, days: number) => Promise<number>;

const nonePending = (table: PgTable) => sql`
  (select true from ${table} o
    where (o.project_id, o.task_id) = (t.project_id, t.task_id) and o.state || '' = 'pending' limit 1) is null`;

// Postgres tests a row again once it is locked, so a task that was reopened meanwhile is left out.
const lockFinished = statement<{ days: number }, TaskKey>(
  () => sql`
    select old.* from ${projects} p, unnest(array['awaiting_user', 'cancelled']) s(status), lateral (
      select project_id as "projectId", task_id as "taskId" from ${tasks} t
      where t.status = s.status and t.project_id = p.id and t.updated_at < ${cutoff}
        and ${nonePending(submissions)} and ${nonePending(deliveries)}
      order by t.updated_at ${limit} for update of t skip locked) old
    ${limit}`,
);

// A submission that arrives now is not under the task's lock. It stays, and starts the task afresh.
const deleteTasks = statement<{ keys: string }>(() => {
  const remove = (table: PgTable) => sql`delete from ${table} using ${taskKeys("keys")} where ${sameTask}`;
  return sql`
    with e as (${remove(events)}), l as (${remove(checkLogs)}), d as (${remove(deliveries)}),
      s as (${remove(submissions)} and state || '' <> 'pending')
    ${remove(tasks)}`;
});

export const purgeTasks: Purge = (db, days) =>
  db.transaction(async (tx) => {
    const keys = await lockFinished(tx, { days });
    // A statement of its own, so that it sees all that was written before the locks.
    if (keys.length > 0) await deleteTasks(tx, { keys: packKeys(keys) });
    return keys.length;
  });

/** `oldest` picks a batch by an index, so that a pass with nothing to do reads no more than that. */
function purgeOldest(table: PgTable, oldest: string, age: string): Purge {
  const remove = statement<{ days: number }, unknown>(
    () => sql`
      delete from ${table} where ctid = any(array(
        select ctid from (select ctid, ${sql.raw(age)} as at from ${table} ${sql.raw(oldest)} ${limit}) batch
        where at < ${cutoff}))
      returning true`,
  );
  return async (db, days) => (await remove(db, { days })).length;
}

export const purgeLogs = purgeOldest(checkLogs, "order by at", "at");
export const purgeDeliveries = purgeOldest(
  deliveries,
  "where state = 'delivered' order by queued_at",
  "queued_at",
);
export const purgeSubmissions = purgeOldest(
  submissions,
  "where state <> 'pending' order by id",
  "created_at",
);

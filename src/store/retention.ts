import { and, eq, inArray, lt, ne, notExists, type SQL, sql } from "drizzle-orm";
import type { PgColumn, PgTable } from "drizzle-orm/pg-core";
import type { Database } from "../../db/connect.ts";
import { asked, askedKeys, isTask, keyColumns, query, secondsFromNow } from "../../db/query.ts";
import {
  checkRuns,
  deliveries,
  events,
  projects,
  runReports,
  submissions,
  taskLocks,
  tasks,
} from "../../db/schema.ts";
import type { Status } from "../core/task.ts";

export const RETENTION_BATCH = 500;
/** A task with any other status is open. */
export const FINISHED_STATUSES: Status[] = ["awaiting_user", "merged", "cancelled"];

/** Removes at most one batch of what is older than `days`, and returns how many rows that was. */
export type Purge = (db: Database, days: number) => Promise<number>;

const daysAgo = (days: number) => secondsFromNow(-days * 24 * 3600);

const deleteFinished = query(async (db, days: number) => {
  const nonePending = (table: typeof submissions | typeof deliveries) =>
    notExists(
      db
        .select({ id: table.id })
        .from(table)
        .where(and(isTask(table, tasks), eq(table.state, "pending"))),
    );
  const isFinished = and(inArray(tasks.status, FINISHED_STATUSES), lt(tasks.updatedAt, daysAgo(days)));
  // Postgres tests a row again once it is locked, so a task that was reopened meanwhile is left out.
  const old = db
    .select(keyColumns(tasks))
    .from(tasks)
    .where(
      and(eq(tasks.projectId, projects.id), isFinished, nonePending(submissions), nonePending(deliveries)),
    )
    .limit(RETENTION_BATCH)
    .for("update", { skipLocked: true })
    .as("old");
  const keys = await db.select(keyColumns(old)).from(projects).crossJoinLateral(old).limit(RETENTION_BATCH);
  const doomed = db.select(keyColumns(asked)).from(askedKeys(keys));
  for (const table of keys.length > 0 ? [events, checkRuns, deliveries, submissions, tasks] : []) {
    // A submission that arrives now is not under the task's lock. It stays, and starts the task afresh.
    const mayGo = table === submissions ? ne(submissions.state, "pending") : undefined;
    await db.delete(table).where(and(sql`(${table.projectId}, ${table.taskId}) in ${doomed}`, mayGo));
  }
  return keys.length;
});

export const purgeTasks: Purge = (db, days) => db.transaction((tx) => deleteFinished(tx, days));

/** The batch is picked by an index on `order`, so that a pass with nothing to do reads no more than that. */
const purgeOldest = (table: PgTable, order: PgColumn, age: PgColumn, where?: SQL): Purge =>
  query(async (db, days: number) => {
    const oldest = db
      .select({ row: sql`ctid` })
      .from(table)
      .where(where)
      .orderBy(order)
      .limit(RETENTION_BATCH);
    const isOld = and(sql`ctid = any(array${oldest})`, lt(age, daysAgo(days)));
    return (await db.delete(table).where(isOld).returning({ age })).length;
  });

const [isDelivered, isSettled] = [eq(deliveries.state, "delivered"), ne(submissions.state, "pending")];
export const purgeCheckRuns = purgeOldest(checkRuns, checkRuns.at, checkRuns.at);
export const purgeRunReports = purgeOldest(runReports, runReports.at, runReports.at);
export const purgeDeliveries = purgeOldest(deliveries, deliveries.queuedAt, deliveries.queuedAt, isDelivered);
export const purgeSubmissions = purgeOldest(submissions, submissions.id, submissions.createdAt, isSettled);

export const deleteUnusedTaskLocks = query((db) => {
  const unused = db
    .select({ row: sql`ctid` })
    .from(taskLocks)
    .for("update", { skipLocked: true });
  return db.delete(taskLocks).where(sql`ctid = any(array${unused})`);
});

import { and, eq, inArray, lt, notExists, sql } from "drizzle-orm";
import { isAnyOf, keyColumns, NOW, query, secondsFromNow } from "../../db/query.ts";
import { gateStates, STORED_FORMAT, tasks, workers } from "../../db/schema.ts";
import { build, json, param, statement } from "../../db/statement.ts";
import type { TaskKey } from "../core/names.ts";
import { keysWithWaiters } from "./model-limits.ts";
import { backgroundWorkers, dueRoutes } from "./queue.ts";

/** When Postgres last came up. Recovery from a crashed backend resets the statistics, but not the start time. */
const DATABASE_START = sql`greatest(pg_postmaster_start_time(), pg_stat_get_bgwriter_stat_reset_time())`;

/** True for a worker that has not been heard since the database, or our view of it, came back less than 5 s ago. */
export const mayStillReturn = (connectedAt = sql`null`) => {
  const returned = sql`greatest(${DATABASE_START}, ${connectedAt}::timestamptz)`;
  return sql`(${workers.heartbeatAt} < ${returned} and now() < ${returned} + interval '5 seconds')`;
};

/** Postgres frees the lock the moment that the session ends, which is how peers learn of a death. */
export const takeLock = statement<{ worker: string }, { locked: boolean }>(
  () => sql`select pg_try_advisory_lock(hashtextextended(${param("worker")}, 0)) as locked`,
);

type WorkerRow = Pick<typeof workers.$inferInsert, "id" | "hostname" | "pid" | "concurrency" | "holdsLock">;

export const writeHeartbeat = query((db, worker: WorkerRow, seconds: number) => {
  const beat = { holdsLock: worker.holdsLock, heartbeatAt: NOW, expiresAt: secondsFromNow(seconds) };
  return db
    .insert(workers)
    .values({ ...worker, ...beat, format: STORED_FORMAT })
    .onConflictDoUpdate({ target: workers.id, set: beat })
    .returning({ at: workers.heartbeatAt });
});

export type HeldCycle = TaskKey & { attempt: string | null };

/** A worker that holds something, and whose lock is free or whose heartbeat has run out. */
export interface AbsentWorker {
  id: string;
  cause: "database_outage" | "worker_silent" | "worker_died";
  cycles: HeldCycle[] | null;
}

const itsCycles = eq(gateStates.workerId, workers.id);
const hasCycles = build
  .select({ found: sql`true` })
  .from(gateStates)
  .where(itsCycles)
  .limit(1);
const hasExpired = lt(workers.expiresAt, NOW);

/** All that a worker polls for, in one statement. `connectedAt` is null on its first connection. */
export const poll = statement<
  { worker: string; connectedAt: string | null; abilities: string },
  { absent: AbsentWorker[]; due: string[]; overdue: boolean | null; models: string[] }
>(
  () => sql`
    select array(
      select json_build_object('id', ${workers.id},
        'cause', case when ${workers.heartbeatAt} < ${DATABASE_START} then 'database_outage'
          when ${hasExpired} then 'worker_silent' else 'worker_died' end,
        'cycles', (select json_agg(json_build_object('projectId', ${gateStates.projectId}, 'taskId', ${gateStates.taskId},
          'attempt', ${gateStates.attempt})) from ${gateStates} where ${itsCycles}))
      from ${workers} where case
        when ${workers.id} = ${param("worker")} or ${mayStillReturn(sql`(select ${param("connectedAt")}::text)`)} then false
        when ${hasExpired} or (${workers.holdsLock} and pg_try_advisory_xact_lock_shared(hashtextextended(${workers.id}, 0)))
          then ${sql`${hasCycles}`.inlineParams()} or ${inArray(workers.id, backgroundWorkers)} end) as absent,
      ${dueRoutes(sql`(select ${json("abilities")})`)} as due,
      (select min(${tasks.deadline}) from ${tasks}) < now() as overdue,
      ${keysWithWaiters} as models`,
);

/** The cycles that a worker holds. Those of its `running` jobs are marked fresh on the way. */
export const refreshCycles = query(async (db, worker: string, running: string[]) => {
  const isOwn = eq(gateStates.workerId, worker);
  const unlocked = db
    .select({ row: sql`ctid` })
    .from(gateStates)
    .where(and(isOwn, isAnyOf(gateStates.jobId, running)))
    .for("update", { skipLocked: true });
  await db
    .update(gateStates)
    .set({ updatedAt: NOW })
    .where(sql`ctid = any(array${unlocked})`);
  const { attempt, jobId } = gateStates;
  return db
    .select({ ...keyColumns(gateStates), attempt, jobId })
    .from(gateStates)
    .where(isOwn);
});

/** Forgets workers that have long been gone and hold no cycle. */
export const pruneWorkers = query((db) =>
  db.delete(workers).where(and(lt(workers.expiresAt, secondsFromNow(-600)), notExists(hasCycles))),
);

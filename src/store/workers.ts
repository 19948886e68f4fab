import { sql } from "drizzle-orm";
import { gateStates, leases, tasks, workers } from "../../db/schema.ts";
import { json, param, statement } from "../../db/statement.ts";
import type { TaskKey } from "../core/names.ts";

/** How long a worker has to find its way back once the database, or a peer's view of it, has returned. */
export const RETURN_GRACE = sql`interval '5 seconds'`;

/** When Postgres last came up. Recovery from a crashed backend resets the statistics, but not the start time. */
export const DATABASE_START = sql`greatest(pg_postmaster_start_time(), pg_stat_get_bgwriter_stat_reset_time())`;

const me = param("worker");

/** Postgres frees the lock the moment that the session ends, which is how peers learn of a death. */
export const takeLock = statement<{ worker: string }, { locked: boolean }>(
  () => sql`select pg_try_advisory_lock(hashtextextended(${me}, 0)) as locked`,
);

export interface Heartbeat {
  worker: string;
  hostname: string;
  pid: number;
  concurrency: number;
  holdsLock: boolean;
  seconds: number;
}

export const beat = statement<Heartbeat, { now: string }>(
  () => sql`
    insert into ${workers} (id, hostname, pid, concurrency, holds_lock, expires_at)
    values (${me}, ${param("hostname")}, ${param("pid")}, ${param("concurrency")}, ${param("holdsLock")},
      now() + make_interval(secs => ${param("seconds")}))
    on conflict (id) do update
      set holds_lock = excluded.holds_lock, heartbeat_at = now(), expires_at = excluded.expires_at
    returning to_json(now()) as now`,
);

export interface Patrol {
  /** Workers that hold something, and whose lock is free or whose heartbeat has run out. */
  absent: { id: string; silent: boolean; lostInOutage: boolean; held: Held[] | null }[] | null;
  /** Queues with a due job. */
  due: string[];
  overdue: boolean;
}

/** All that a worker polls for, in one statement. `connectedAt` is null on its first connection. */
export const patrol = statement<
  { worker: string; connectedAt: string | null; queues: string; ignored: string },
  Patrol
>(
  () => sql`
    select
      (select json_agg(json_build_object('id', id, 'silent', expires_at < now(), 'lostInOutage', heartbeat_at < started,
          'held', (select json_agg(json_build_object('projectId', project_id, 'taskId', task_id, 'attempt', attempt))
            from ${gateStates} where worker_id = w.id)))
        from ${workers} w, (select ${DATABASE_START} as started) database,
          greatest(started, ${param("connectedAt")}::timestamptz) as returned
        where case
          when id = ${me} or (heartbeat_at < returned and now() < returned + ${RETURN_GRACE}) then false
          when expires_at < now() or (holds_lock and pg_try_advisory_xact_lock_shared(hashtextextended(id, 0)))
            then (select true from ${gateStates} where worker_id = w.id limit 1)
              or (select true from ${leases} where worker_id = w.id limit 1)
        end) as absent,
      array(select q.name from jsonb_array_elements_text(${json("queues")}) q(name), lateral (
        select from engine_jobs.job j
        where j.name = q.name and j.state < 'active' and not j.blocked and j.start_after <= now()
          and (j.group_id is null or not ${json("ignored")} ? j.group_id)
        order by j.priority desc, j.created_on limit 1) job) as due,
      coalesce((select min(deadline) from ${tasks} where deadline is not null) < now(), false) as overdue`,
);

export type Held = TaskKey & { attempt: string | null };

/** The cycles that a worker holds. Those of the `running` attempts are marked fresh on the way. */
export const refreshHeld = statement<{ worker: string; running: string }, Held>(
  () => sql`
    with refreshed as (
      update ${gateStates} set updated_at = now() where ctid = any(array(
        select ctid from ${gateStates} where worker_id = ${me} and ${json("running")} ? attempt::text
        for update skip locked)))
    select project_id as "projectId", task_id as "taskId", attempt from ${gateStates} where worker_id = ${me}`,
);

/** Forgets workers that have long been gone and hold nothing. */
export const pruneWorkers = statement(
  () => sql`
    delete from ${workers} w where expires_at < now() - interval '10 minutes'
      and not exists (select from ${gateStates} where worker_id = w.id)
      and not exists (select from ${leases} where worker_id = w.id)`,
);

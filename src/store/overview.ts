import { sql } from "drizzle-orm";
import { projects, sweeps } from "../../db/schema.ts";
import { json, param, statement } from "../../db/statement.ts";
import type { Gate } from "../core/gates.ts";
import type { TaskKey } from "../core/names.ts";
import type { Status } from "../core/task.ts";

/** Null for all projects. */
type Scope = { projectId: string | null };
const inScope = sql`project_id = coalesce(${param("projectId")}, project_id)`;

/** Counting stops at `cap`, so that its cost does not grow with the history. */
export const countTasks = statement<
  Scope & { statuses: string; cap: number | null },
  { status: Status; tasks: number }
>(
  () => sql`
    select s.status, (select count(*)::int from (
      select from ${projects} p, lateral (
        select from engine.v_tasks t where t.status = s.status and t.project_id = p.id offset 0) t
      where p.id = coalesce(${param("projectId")}, p.id) limit ${param("cap")}) counted) as tasks
    from jsonb_array_elements_text(${json("statuses")}) s(status)`,
);

export interface QueueRow {
  queue: string;
  queued: number;
  deferred: number;
  active: number;
  oldestWaitSeconds: number;
}

export const readQueues = statement<object, QueueRow>(
  () => sql`
    select queue, queued, deferred, active, oldest_wait_seconds as "oldestWaitSeconds"
    from engine.v_queues order by queue`,
);

export interface WorkerRow {
  id: string;
  concurrency: number;
  running: number;
  startedAt: string;
}

export const readWorkers = statement<object, WorkerRow>(
  () => sql`
    select worker_id as id, concurrency, running, to_json(started_at) as "startedAt"
    from engine.v_workers order by started_at`,
);

export const readLastSweep = statement<object, { at: string; rescued: number; problems: string[] }>(
  () => sql`select to_json(at) as at, rescued, problems from ${sweeps} where id`,
);

export const countUnsettled = statement<
  object,
  { failedDeliveries: number; pendingDeliveries: number; approvals: number }
>(
  () => sql`
    select count(*) filter (where state = 'failed')::int as "failedDeliveries",
      count(*) filter (where state = 'pending')::int as "pendingDeliveries",
      (select count(*)::int from engine.v_approvals) as approvals
    from engine.v_deliveries where state <> 'delivered'`,
);

export type RescueRow = TaskKey & { at: string; gate: Gate | null; kind: string; reason: string };

export const readRescues = statement<Scope, RescueRow>(
  () => sql`
    select project_id as "projectId", task_id as "taskId", to_json(at) as at, gate, kind, reason
    from engine.v_rescues r where ${inScope} and r.at > now() - interval '7 days' order by r.at desc limit 20`,
);

export interface Bucket {
  start: string;
  verdicts: number;
  /** The mean time in the queue, of the latest 25 verdicts. A median would show only SecOps, which seldom waits. */
  waitSeconds: number | null;
}

/** The last `buckets` spans of `seconds` each, oldest first. Verdicts are counted in the index alone. */
export const readActivity = statement<Scope & { buckets: number; seconds: number }, Bucket>(() => {
  const span = sql`make_interval(secs => ${param("seconds")}::int)`;
  const verdicts = sql`engine.v_verdicts where at >= b.start and at < b.start + ${span} and ${inScope}`;
  return sql`
    select to_json(b.start) as start, (select count(*)::int from ${verdicts}) as verdicts,
      (select avg(wait_seconds)
        from (select wait_seconds from ${verdicts} order by at desc limit 25) latest) as "waitSeconds"
    from generate_series(${param("buckets")}::int - 1, 0, -1) back,
      lateral (select to_timestamp(floor(extract(epoch from now()) / ${param("seconds")}::int - back) * ${param("seconds")}::int) as start) b
    order by b.start`;
});

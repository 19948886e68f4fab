import { sql } from "drizzle-orm";
import { doublePrecision, integer, type PgColumnBuilderBase, text } from "drizzle-orm/pg-core";
import type { Gate } from "../src/core/gates.ts";
import { engine, taskKey, time } from "./engine.ts";

/** A view declares to Drizzle only the columns that gatefleet itself reads. */
const view = <Columns extends Record<string, PgColumnBuilderBase>>(name: string, columns = {} as Columns) =>
  engine.view(name, columns);

export const tasksView = view("v_tasks").as(sql`
  select project_id, task_id, status, head, round, waiting_on, base, base_branch, branch, description,
    qa_corrections, secops_corrections, blocked_origin, blocked_reason, tokens_used, deadline,
    created_at, updated_at, base_tip, coalesce(round_state->'concerns', '[]') as concerns,
    round_state->>'acceptedBy' as accepted_by, coalesce((round_state->>'warnings')::int, 0) as warnings,
    array(select waiver->>'gate' from jsonb_array_elements(state->'waivers') waiver) as waived,
    status in ('awaiting_user', 'held') and source <> 'run'
      and rules_id <> (select p.rules_id from engine.projects p where p.id = project_id) as older_policy,
    coalesce((state->>'conflicts')::int, 0) as conflicts, round_state->>'landedAs' as landed_as,
    state->'metadata' as metadata
  from engine.tasks`);

export const inFlightView = view("v_in_flight").as(sql`
  select g.project_id, g.task_id, g.gate, g.step, g.subagent, g.next_action, t.round, t.head,
    case when g.parked is not null then 'parked' when g.attempt is not null then 'running'
      when g.due_at > now() then 'retrying' else 'queued' end as state,
    t.waiting_on, g.worker_id, g.losses, g.faults, g.due_at, t.deadline, g.inserted_at, g.updated_at
  from engine.gate_states g left join engine.tasks t using (project_id, task_id)`);

export const queuesView = view("v_queues", {
  queue: text("queue").notNull(),
  queued: integer("queued").notNull(),
  deferred: integer("deferred").notNull(),
  active: integer("active").notNull(),
  oldestWaitSeconds: doublePrecision("oldest_wait_seconds").notNull(),
}).as(sql`
  select queue, queued, deferred, active, oldest_wait_seconds from engine.count_jobs()`);

export const workersView = view("v_workers", {
  id: text("worker_id").notNull(),
  concurrency: integer("concurrency").notNull(),
  running: integer("running").notNull(),
  startedAt: time("started_at").notNull(),
}).as(sql`
  select id as worker_id, hostname, pid, concurrency,
    (select count(*)::int from engine.gate_states g where g.worker_id = w.id and g.attempt is not null) as running,
    holds_lock, started_at, heartbeat_at
  from engine.workers w
  where expires_at > now() and (not holds_lock or hashtextextended(id, 0) in (
    select classid::bigint << 32 | objid::bigint from pg_locks
    where locktype = 'advisory' and objsubid = 1 and mode = 'ExclusiveLock' and granted))`);

export const rescuesView = view("v_rescues", {
  ...taskKey(),
  at: time("at").notNull(),
  gate: text("gate").$type<Gate>(),
  kind: text("kind").notNull(),
  reason: text("reason").notNull(),
  /** The worker that was lost. Null for a sweep. */
  workerId: text("worker_id"),
}).as(sql`
  select at, project_id, task_id, gate, round, case type when 'rescued' then 'sweep' else 'takeover' end as kind,
    data->>'reason' as reason, data->>'action' as action, data->>'worker' as worker_id
  from engine.events where type in ('rescued', 'taken_over')`);

// A gate waits from the submission, QA's verdict or a retry, until a worker next claims it. An override and a landing's
// verdict waited for no worker. An event has its transaction's start time, so a claim can seem a moment early.
export const verdictsView = view("v_verdicts", {
  ...taskKey(),
  at: time("at").notNull(),
  waitSeconds: doublePrecision("wait_seconds"),
}).as(sql`
  select at, project_id, task_id, gate, round, head, data->>'verdict' as verdict,
    (select sum((c->>'durationMs')::float8) from jsonb_array_elements(data->'checks') c) as checks_ms,
    (select (select greatest(extract(epoch from claim.at - queued.at), 0)::float8
        from engine.events claim
        where (claim.project_id, claim.task_id) = (v.project_id, v.task_id) and claim.seq > queued.seq
          and claim.seq < v.seq and claim.type = 'claimed' and claim.data->>'work' = v.gate
        order by claim.seq limit 1)
      from engine.events queued
      where (queued.project_id, queued.task_id) = (v.project_id, v.task_id) and queued.seq < v.seq
        and queued.type in ('submitted', 'verdict', 'retried')
        and v.data->>'verdict' <> 'overridden' and v.data->'landing' is null
      order by queued.seq desc limit 1) as wait_seconds,
    (select coalesce(sum((c->>'tokens')::float8), 0) from jsonb_array_elements(data->'checks') c) as tokens
  from engine.events v where type = 'verdict'`);

export const checkRunsView = view("v_check_runs").as(sql`
  select at, project_id, task_id, round, gate, name, head, outcome, duration_ms, worker_id, tree
  from engine.check_runs where outcome is not null`);

export const gateStatsView = view("v_gate_stats").as(sql`
  select project_id, gate, count(*)::int as verdicts,
    count(*) filter (where data->>'verdict' = 'approved')::int as approved,
    count(*) filter (where data->>'verdict' = 'changes_requested')::int as changes_requested,
    count(*) filter (where data->>'verdict' = 'overridden')::int as overridden,
    percentile_cont(0.5) within group (order by spent.ms) as median_ms,
    percentile_cont(0.95) within group (order by spent.ms) as p95_ms
  from engine.events,
    lateral (select sum((c->>'durationMs')::float8) as ms from jsonb_array_elements(data->'checks') c) spent
  where type = 'verdict' and at > now() - interval '24 hours'
  group by project_id, gate`);

export const approvalsView = view("v_approvals", {
  id: text("id").notNull(),
  ...taskKey(),
  round: integer("round").notNull(),
  head: text("head").notNull(),
  check: text("check_name").notNull(),
  command: text("command").notNull(),
  deadline: time("deadline").notNull(),
}).as(sql`
  select round_state->'approval'->>'id' as id, project_id, task_id, round, head,
    round_state->'approval'->>'check' as check_name, round_state->'approval'->>'command' as command, deadline
  from engine.tasks where deadline is not null and round_state->'approval' is not null`);

export const landingView = view("v_landing", {
  projectId: text("project_id").notNull(),
  base: text("base").notNull(),
  position: integer("position").notNull(),
  taskId: text("task_id").notNull(),
  head: text("head").notNull(),
  state: text("state").$type<"queued" | "testing" | "pushing" | "paused">().notNull(),
  reason: text("reason"),
  queuedAt: time("queued_at").notNull(),
  queuedBy: text("queued_by").notNull(),
  workerId: text("worker_id"),
}).as(sql`
  select t.project_id, l.base,
    (row_number() over (partition by t.project_id, l.base order by t.updated_at, t.task_id))::int as position,
    t.task_id, t.head,
    case when l.paused is not null then 'paused' when l.pushing is not null then 'pushing'
      when q.testing @> to_jsonb(t.task_id) then 'testing' else 'queued' end as state,
    l.paused as reason, t.updated_at as queued_at, l.by as queued_by, q.worker_id
  from engine.tasks t
    cross join jsonb_to_record(t.round_state->'landing') l(base text, by text, pushing text, paused text)
    left join engine.landing_queues q on (q.project_id, q.base) = (t.project_id, l.base)
  where t.status = 'landing'`);

export const deliveriesView = view("v_deliveries").as(sql`
  select id, project_id, task_id, seq, target, payload->>'type' as type, state, attempts, last_error,
    queued_at, due_at
  from engine.deliveries`);

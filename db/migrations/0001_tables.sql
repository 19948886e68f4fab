CREATE SEQUENCE "engine"."tickets" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1;--> statement-breakpoint
CREATE TABLE "engine"."check_logs" (
	"project_id" text NOT NULL,
	"task_id" text NOT NULL,
	"id" bigint GENERATED ALWAYS AS IDENTITY (sequence name "engine"."check_logs_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"round" integer NOT NULL,
	"gate" text NOT NULL,
	"name" text NOT NULL,
	"output" text NOT NULL,
	"at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "check_logs_project_id_task_id_id_pk" PRIMARY KEY("project_id","task_id","id")
);
--> statement-breakpoint
CREATE TABLE "engine"."deliveries" (
	"id" uuid PRIMARY KEY NOT NULL,
	"project_id" text NOT NULL,
	"task_id" text NOT NULL,
	"seq" integer NOT NULL,
	"target" text NOT NULL,
	"secret_env" text,
	"payload" jsonb NOT NULL,
	"state" text NOT NULL,
	"attempts" integer NOT NULL,
	"last_error" text,
	"queued_at" timestamp with time zone NOT NULL,
	"due_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "engine"."events" (
	"project_id" text NOT NULL,
	"task_id" text NOT NULL,
	"seq" integer NOT NULL,
	"at" timestamp with time zone NOT NULL,
	"type" text NOT NULL,
	"round" integer NOT NULL,
	"head" text NOT NULL,
	"gate" text,
	"status" text NOT NULL,
	"data" jsonb NOT NULL,
	CONSTRAINT "events_project_id_task_id_seq_pk" PRIMARY KEY("project_id","task_id","seq")
);
--> statement-breakpoint
CREATE TABLE "engine"."gate_states" (
	"project_id" text NOT NULL,
	"task_id" text NOT NULL,
	"gate" text NOT NULL,
	"step" text NOT NULL,
	"subagent" text,
	"next_action" text,
	"correction_reason" text,
	"correction_diagnosis" text,
	"job_id" uuid,
	"worker_id" text,
	"attempt" uuid,
	"losses" integer DEFAULT 0 NOT NULL,
	"faults" integer DEFAULT 0 NOT NULL,
	"due_at" timestamp with time zone,
	"parked" text,
	"turn" integer,
	"inserted_at" timestamp with time zone DEFAULT now() NOT NULL,
	"updated_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "gate_states_project_id_task_id_gate_pk" PRIMARY KEY("project_id","task_id","gate")
);
--> statement-breakpoint
CREATE TABLE "engine"."leases" (
	"job_id" uuid PRIMARY KEY NOT NULL,
	"worker_id" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "engine"."projects" (
	"id" text PRIMARY KEY NOT NULL,
	"rules_id" text NOT NULL,
	"updated_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "engine"."rules" (
	"id" text PRIMARY KEY NOT NULL,
	"repo" text,
	"policy" jsonb NOT NULL
);
--> statement-breakpoint
CREATE TABLE "engine"."submissions" (
	"id" bigint PRIMARY KEY DEFAULT nextval('engine.tickets') NOT NULL,
	"project_id" text NOT NULL,
	"task_id" text NOT NULL,
	"head" text NOT NULL,
	"description" text,
	"state" text DEFAULT 'pending' NOT NULL,
	"reason" text,
	"faults" integer DEFAULT 0 NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "engine"."sweeps" (
	"id" boolean PRIMARY KEY DEFAULT true NOT NULL,
	"at" timestamp with time zone DEFAULT now() NOT NULL,
	"rescued" integer NOT NULL,
	"problems" jsonb NOT NULL
);
--> statement-breakpoint
CREATE TABLE "engine"."tasks" (
	"project_id" text NOT NULL,
	"task_id" text NOT NULL,
	"status" text NOT NULL,
	"round" integer NOT NULL,
	"head" text NOT NULL,
	"base" text,
	"base_branch" text,
	"branch" text,
	"source" text NOT NULL,
	"rules_id" text NOT NULL,
	"description" text,
	"qa_corrections" integer NOT NULL,
	"secops_corrections" integer NOT NULL,
	"blocked_origin" text,
	"blocked_reason" text,
	"waiting_on" text,
	"deadline" timestamp with time zone,
	"tokens_used" bigint NOT NULL,
	"seq" integer NOT NULL,
	"state" jsonb NOT NULL,
	"round_state" jsonb NOT NULL,
	"created_at" timestamp with time zone NOT NULL,
	"updated_at" timestamp with time zone NOT NULL,
	CONSTRAINT "tasks_project_id_task_id_pk" PRIMARY KEY("project_id","task_id")
);
--> statement-breakpoint
CREATE TABLE "engine"."tokens" (
	"id" text PRIMARY KEY NOT NULL,
	"hash" text NOT NULL,
	"kind" text NOT NULL,
	"role" text NOT NULL,
	"project_id" text,
	"name" text,
	"parent_id" text,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"expires_at" timestamp with time zone,
	CONSTRAINT "tokens_hash_unique" UNIQUE("hash")
);
--> statement-breakpoint
CREATE TABLE "engine"."workers" (
	"id" text PRIMARY KEY NOT NULL,
	"hostname" text NOT NULL,
	"pid" integer NOT NULL,
	"concurrency" integer NOT NULL,
	"holds_lock" boolean NOT NULL,
	"started_at" timestamp with time zone DEFAULT now() NOT NULL,
	"heartbeat_at" timestamp with time zone DEFAULT now() NOT NULL,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
ALTER TABLE "engine"."projects" ADD CONSTRAINT "projects_rules_id_rules_id_fk" FOREIGN KEY ("rules_id") REFERENCES "engine"."rules"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "engine"."tokens" ADD CONSTRAINT "tokens_parent_id_tokens_id_fk" FOREIGN KEY ("parent_id") REFERENCES "engine"."tokens"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "check_logs_by_age" ON "engine"."check_logs" USING btree ("at");--> statement-breakpoint
CREATE INDEX "deliveries_by_task" ON "engine"."deliveries" USING btree ("project_id","task_id","target","seq");--> statement-breakpoint
CREATE INDEX "deliveries_undelivered" ON "engine"."deliveries" USING btree ("state","queued_at") WHERE state <> 'delivered';--> statement-breakpoint
CREATE INDEX "deliveries_by_age" ON "engine"."deliveries" USING btree ("queued_at") WHERE state = 'delivered';--> statement-breakpoint
CREATE INDEX "events_verdicts" ON "engine"."events" USING btree ("at","project_id") WHERE type = 'verdict';--> statement-breakpoint
CREATE INDEX "events_rescues" ON "engine"."events" USING btree ("at") WHERE type in ('rescued', 'taken_over');--> statement-breakpoint
CREATE INDEX "gate_states_by_worker" ON "engine"."gate_states" USING btree ("worker_id") WHERE worker_id is not null;--> statement-breakpoint
CREATE INDEX "gate_states_by_turn" ON "engine"."gate_states" USING btree ("project_id","turn") WHERE turn is not null;--> statement-breakpoint
CREATE INDEX "submissions_by_task" ON "engine"."submissions" USING btree ("project_id","task_id","id");--> statement-breakpoint
CREATE INDEX "submissions_unapplied" ON "engine"."submissions" USING btree ("state","created_at") WHERE state <> 'applied';--> statement-breakpoint
CREATE INDEX "tasks_by_status" ON "engine"."tasks" USING btree ("status","project_id","updated_at","task_id");--> statement-breakpoint
CREATE INDEX "tasks_by_deadline" ON "engine"."tasks" USING btree ("deadline") WHERE deadline is not null;--> statement-breakpoint
CREATE INDEX "tasks_by_pull_request_head" ON "engine"."tasks" USING btree ("project_id","head") WHERE source in ('forge', 'fork');--> statement-breakpoint
CREATE VIEW "engine"."v_approvals" AS (
  select round_state->'approval'->>'id' as id, project_id, task_id, round, head,
    round_state->'approval'->>'check' as check_name, round_state->'approval'->>'command' as command, deadline
  from engine.tasks where deadline is not null and round_state->'approval' is not null);--> statement-breakpoint
CREATE VIEW "engine"."v_deliveries" AS (
  select id, project_id, task_id, seq, target, payload->>'type' as type, state, attempts, last_error,
    queued_at, due_at
  from engine.deliveries);--> statement-breakpoint
CREATE VIEW "engine"."v_gate_stats" AS (
  select project_id, gate, count(*)::int as verdicts,
    count(*) filter (where data->>'verdict' = 'approved')::int as approved,
    count(*) filter (where data->>'verdict' = 'changes_requested')::int as changes_requested,
    count(*) filter (where data->>'verdict' = 'overridden')::int as overridden,
    percentile_cont(0.5) within group (order by spent.ms) as median_ms,
    percentile_cont(0.95) within group (order by spent.ms) as p95_ms
  from engine.events,
    lateral (select sum((c->>'durationMs')::float8) as ms from jsonb_array_elements(data->'checks') c) spent
  where type = 'verdict' and at > now() - interval '24 hours'
  group by project_id, gate);--> statement-breakpoint
CREATE VIEW "engine"."v_in_flight" AS (
  select g.project_id, g.task_id, g.gate, g.step, g.subagent, g.next_action, t.round, t.head,
    case when g.parked is not null then 'parked' when g.attempt is not null then 'running'
      when g.due_at > now() then 'retrying' else 'queued' end as state,
    t.waiting_on, g.worker_id, g.losses, g.faults, g.due_at, t.deadline, g.inserted_at, g.updated_at
  from engine.gate_states g left join engine.tasks t using (project_id, task_id));--> statement-breakpoint
CREATE VIEW "engine"."v_queues" AS (
  select queue, queued, deferred, active, oldest_wait_seconds from engine.count_jobs());--> statement-breakpoint
CREATE VIEW "engine"."v_rescues" AS (
  select at, project_id, task_id, gate, round, case type when 'rescued' then 'sweep' else 'takeover' end as kind,
    data->>'reason' as reason, data->>'action' as action, data->>'worker' as worker_id
  from engine.events where type in ('rescued', 'taken_over'));--> statement-breakpoint
CREATE VIEW "engine"."v_tasks" AS (
  select project_id, task_id, status, head, round, waiting_on, base, base_branch, branch, description,
    qa_corrections, secops_corrections, blocked_origin, blocked_reason, tokens_used, deadline,
    created_at, updated_at
  from engine.tasks);--> statement-breakpoint
CREATE VIEW "engine"."v_verdicts" AS (
  select at, project_id, task_id, gate, round, head, data->>'verdict' as verdict,
    (select sum((c->>'durationMs')::float8) from jsonb_array_elements(data->'checks') c) as checks_ms,
    (select extract(epoch from min(e.at) filter (where e.type = 'claimed' and e.data->>'work' = v.gate)
        - max(e.at) filter (where e.type in ('submitted', 'verdict')))::float8
      from engine.events e
      where (e.project_id, e.task_id) = (v.project_id, v.task_id) and e.seq < v.seq and e.round = v.round) as wait_seconds,
    (select coalesce(sum((c->>'tokens')::float8), 0) from jsonb_array_elements(data->'checks') c) as tokens
  from engine.events v where type = 'verdict');--> statement-breakpoint
CREATE VIEW "engine"."v_workers" AS (
  select id as worker_id, hostname, pid, concurrency,
    (select count(*)::int from engine.gate_states g where g.worker_id = w.id and g.attempt is not null) as running,
    holds_lock, started_at, heartbeat_at
  from engine.workers w
  where expires_at > now() and (not holds_lock or hashtextextended(id, 0) in (
    select classid::bigint << 32 | objid::bigint from pg_locks
    where locktype = 'advisory' and objsubid = 1 and mode = 'ExclusiveLock' and granted)));
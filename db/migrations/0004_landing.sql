CREATE TABLE engine.landing_queues (
  project_id text NOT NULL,
  base text NOT NULL,
  job_id uuid,
  worker_id text,
  losses integer DEFAULT 0 NOT NULL,
  testing jsonb DEFAULT '[]'::jsonb NOT NULL,
  state jsonb DEFAULT '{"trials":{},"recent":[]}'::jsonb NOT NULL,
  updated_at timestamp with time zone DEFAULT now() NOT NULL,
  CONSTRAINT landing_queues_project_id_base_pk PRIMARY KEY (project_id, base)
);--> statement-breakpoint

CREATE OR REPLACE VIEW engine.v_tasks AS (
  select project_id, task_id, status, head, round, waiting_on, base, base_branch, branch, description,
    qa_corrections, secops_corrections, blocked_origin, blocked_reason, tokens_used, deadline,
    created_at, updated_at, base_tip, coalesce(round_state->'concerns', '[]') as concerns,
    round_state->>'acceptedBy' as accepted_by, coalesce((round_state->>'warnings')::int, 0) as warnings,
    array(select waiver->>'gate' from jsonb_array_elements(state->'waivers') waiver) as waived,
    status in ('awaiting_user', 'held') and source <> 'run'
      and rules_id <> (select p.rules_id from engine.projects p where p.id = project_id) as older_policy,
    coalesce((state->>'conflicts')::int, 0) as conflicts, round_state->>'landedAs' as landed_as
  from engine.tasks);--> statement-breakpoint
CREATE OR REPLACE VIEW engine.v_verdicts AS (
  select at, project_id, task_id, gate, round, head, data->>'verdict' as verdict,
    (select sum((c->>'durationMs')::float8) from jsonb_array_elements(data->'checks') c) as checks_ms,
    (select extract(epoch from min(e.at) filter (where e.type = 'claimed' and e.data->>'work' = v.gate)
        - max(e.at) filter (where e.type in ('submitted', 'verdict')))::float8
      from engine.events e
      where (e.project_id, e.task_id) = (v.project_id, v.task_id) and e.seq < v.seq and e.round = v.round
        and v.data->'landing' is null) as wait_seconds,
    (select coalesce(sum((c->>'tokens')::float8), 0) from jsonb_array_elements(data->'checks') c) as tokens
  from engine.events v where type = 'verdict');--> statement-breakpoint
CREATE OR REPLACE VIEW engine.v_landing AS (
  select t.project_id, l.base,
    (row_number() over (partition by t.project_id, l.base order by t.updated_at, t.task_id))::int as position,
    t.task_id, t.head,
    case when l.paused is not null then 'paused' when l.pushing is not null then 'pushing'
      when q.testing @> to_jsonb(t.task_id) then 'testing' else 'queued' end as state,
    l.paused as reason, t.updated_at as queued_at, l.by as queued_by, q.worker_id
  from engine.tasks t
    cross join jsonb_to_record(t.round_state->'landing') l(base text, by text, pushing text, paused text)
    left join engine.landing_queues q on (q.project_id, q.base) = (t.project_id, l.base)
  where t.status = 'landing');

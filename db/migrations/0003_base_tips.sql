ALTER TABLE engine.tasks ADD COLUMN base_tip text;--> statement-breakpoint
CREATE INDEX tasks_watching_base ON engine.tasks (project_id, task_id)
  WHERE base is not null and source <> 'run' and (status in ('awaiting_user', 'held') or blocked_origin = 'base');--> statement-breakpoint
ALTER TABLE engine.check_runs ADD COLUMN tree text DEFAULT 'change' NOT NULL;--> statement-breakpoint
CREATE TABLE engine.run_reports (
  project_id text NOT NULL,
  key text NOT NULL,
  task_id text NOT NULL,
  attempt uuid NOT NULL,
  report jsonb,
  at timestamp with time zone DEFAULT now() NOT NULL,
  CONSTRAINT run_reports_project_id_key_pk PRIMARY KEY (project_id, key)
);--> statement-breakpoint
CREATE INDEX run_reports_by_age ON engine.run_reports (at);--> statement-breakpoint

-- Lists now show the warnings of a round's approvals, so those that are already stored are counted.
UPDATE engine.tasks t SET round_state = t.round_state || jsonb_build_object('warnings', given.warnings)
FROM (
  SELECT project_id, task_id, round, count(*) AS warnings
  FROM engine.events, jsonb_path_query(data, '$.checks[*].findings[*]')
  WHERE type = 'verdict' AND data->>'verdict' = 'approved'
  GROUP BY project_id, task_id, round) given
WHERE (t.project_id, t.task_id, t.round) = (given.project_id, given.task_id, given.round);--> statement-breakpoint

CREATE OR REPLACE VIEW engine.v_tasks AS (
  select project_id, task_id, status, head, round, waiting_on, base, base_branch, branch, description,
    qa_corrections, secops_corrections, blocked_origin, blocked_reason, tokens_used, deadline,
    created_at, updated_at, base_tip, coalesce(round_state->'concerns', '[]') as concerns,
    round_state->>'acceptedBy' as accepted_by, coalesce((round_state->>'warnings')::int, 0) as warnings,
    array(select waiver->>'gate' from jsonb_array_elements(state->'waivers') waiver) as waived,
    status in ('awaiting_user', 'held') and source <> 'run'
      and rules_id <> (select p.rules_id from engine.projects p where p.id = project_id) as older_policy,
    coalesce((state->>'conflicts')::int, 0) as conflicts
  from engine.tasks);--> statement-breakpoint
CREATE OR REPLACE VIEW engine.v_check_runs AS (
  select at, project_id, task_id, round, gate, name, head, outcome, duration_ms, worker_id, tree
  from engine.check_runs where outcome is not null);

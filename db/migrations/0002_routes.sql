LOCK TABLE engine.workers;
--> statement-breakpoint
DO $$ BEGIN
  IF EXISTS (SELECT FROM engine.v_workers) THEN
    RAISE 'Workers of gatefleet 0.1 are still running, and cannot work beside this version. Stop them, then start this one again.';
  END IF;
END $$;
--> statement-breakpoint
ALTER TABLE engine.workers ADD COLUMN format integer NOT NULL DEFAULT 1;
--> statement-breakpoint
ALTER TABLE engine.workers ALTER COLUMN format DROP DEFAULT;
--> statement-breakpoint
ALTER TABLE engine.submissions ADD COLUMN due_at timestamp with time zone;
--> statement-breakpoint
CREATE TABLE engine.task_locks (
  project_id text NOT NULL,
  task_id text NOT NULL,
  CONSTRAINT task_locks_project_id_task_id_pk PRIMARY KEY (project_id, task_id)
);
--> statement-breakpoint
DROP INDEX engine.gate_states_by_turn;
--> statement-breakpoint

-- Logs become the records of check runs. Their ids keep their order.
ALTER TABLE engine.check_logs RENAME TO check_runs;
--> statement-breakpoint
ALTER TABLE engine.check_runs RENAME CONSTRAINT check_logs_project_id_task_id_id_pk TO check_runs_project_id_task_id_id_pk;
--> statement-breakpoint
ALTER INDEX engine.check_logs_by_age RENAME TO check_runs_by_age;
--> statement-breakpoint
ALTER TABLE engine.check_runs ALTER COLUMN id DROP IDENTITY, ALTER COLUMN at DROP DEFAULT;
--> statement-breakpoint
ALTER TABLE engine.check_runs
  ALTER COLUMN id TYPE uuid USING lpad(to_hex(id), 32, '0')::uuid,
  ADD COLUMN head text,
  ADD COLUMN outcome text,
  ADD COLUMN duration_ms integer,
  ADD COLUMN worker_id text;
--> statement-breakpoint
CREATE VIEW engine.v_check_runs AS (
  select at, project_id, task_id, round, gate, name, head, outcome, duration_ms, worker_id
  from engine.check_runs where outcome is not null);
--> statement-breakpoint

-- A job's route, as src/core/routes.ts makes it: its needs are its tier, and its project is its group.
UPDATE engine_jobs.job_common job SET
  group_id = lane->>'project',
  group_tier = concat(
    coalesce(left(encode(sha256(convert_to('run ' || (lane->>'project') || '/' || (lane->>'run'), 'utf8')), 'hex'), 12), 'fleet'), '/',
    (SELECT string_agg(left(encode(sha256(convert_to(need, 'utf8')), 'hex'), 12) || '/', '')
      FROM (SELECT jsonb_array_elements_text(lane->'needs') UNION ALL SELECT 'worker ' || (lane->>'worker')) needs(need)),
    CASE WHEN lane ? 'suspect' THEN 'quarantined/' END),
  start_after = coalesce(due_at, inserted_at)
FROM (SELECT g.*, j.group_id::jsonb AS lane FROM engine.gate_states g JOIN engine_jobs.job_common j ON j.id = g.job_id
  WHERE j.name IN ('gate-qa', 'gate-secops', 'gate-correct') AND j.state < 'active') cycle
WHERE job.name IN ('gate-qa', 'gate-secops', 'gate-correct') AND job.id = cycle.job_id;
--> statement-breakpoint
UPDATE engine_jobs.job_common SET
  group_tier = 'fleet/',
  group_id = coalesce(substring(data->>'projectId' FROM '^[A-Za-z0-9_.@#+:=-]{1,200}$'), '_'),
  output = (SELECT to_jsonb(worker_id) FROM engine.leases WHERE job_id = id)
WHERE name IN ('gate-submit', 'gate-notify', 'gate-rescue') AND state <= 'active';
--> statement-breakpoint
DROP TABLE engine.leases;
--> statement-breakpoint
CREATE INDEX job_by_route ON engine_jobs.job_common (name, group_tier COLLATE "C", group_id, start_after)
WHERE state < 'active';
--> statement-breakpoint

CREATE OR REPLACE FUNCTION engine.submit(project_id text, task_id text, head_commit text, description text DEFAULT NULL)
RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  submission bigint;
  project text := left(coalesce(substring(submit.project_id FROM '^[A-Za-z0-9_.@#+:=-]+$'), '_'), 200);
BEGIN
  INSERT INTO engine.submissions (project_id, task_id, head, description)
  VALUES (submit.project_id, submit.task_id, head_commit, submit.description)
  RETURNING id INTO submission;

  -- Commits that notify queue on one lock. While a job is waiting, the workers are on their way already.
  PERFORM FROM engine_jobs.job_common
  WHERE name = 'gate-submit' AND state < 'active' AND group_tier COLLATE "C" = 'fleet/' AND group_id = project AND start_after <= now()
  ORDER BY start_after DESC LIMIT 1;
  IF NOT FOUND THEN
    PERFORM pg_notify('gatefleet', E'\nq gate-submit fleet/ ' || project);
  END IF;

  INSERT INTO engine_jobs.job_common (name, data, group_tier, group_id, policy, retry_limit, expire_seconds, deletion_seconds, keep_until)
  SELECT name, jsonb_build_object('projectId', submit.project_id, 'taskId', submit.task_id), 'fleet/', project,
    policy, retry_limit, expire_seconds, deletion_seconds, now() + make_interval(secs => retention_seconds)
  FROM engine_jobs.queue WHERE name = 'gate-submit';

  RETURN submission;
END $$;
--> statement-breakpoint

-- A job that replaces another keeps that one's `start_after`, but has waited only since it was made.
CREATE OR REPLACE FUNCTION engine.count_jobs()
RETURNS TABLE (queue text, queued int, deferred int, active int, oldest_wait_seconds float8)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT q.name, waiting.due, waiting.later, running.jobs, waiting.oldest
  FROM engine_jobs.queue q,
    LATERAL (
      SELECT count(*) FILTER (WHERE j.start_after <= now())::int AS due,
        count(*) FILTER (WHERE j.start_after > now())::int AS later,
        greatest(extract(epoch FROM now() - min(greatest(j.start_after, j.created_on))), 0)::float8 AS oldest
      FROM engine_jobs.job j WHERE j.name = q.name AND j.state < 'active' AND NOT j.blocked
    ) waiting,
    LATERAL (SELECT count(*)::int AS jobs FROM engine_jobs.job j WHERE j.name = q.name AND j.state = 'active') running
  WHERE q.name LIKE 'gate-%';
END $$;

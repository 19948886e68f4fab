-- These two are all of the SQL schema that names pg-boss's tables. PL/pgSQL binds late,
-- so they never stand in the way of pg-boss's own migrations.
CREATE FUNCTION engine.submit(project_id text, task_id text, head_commit text, description text DEFAULT NULL)
RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  submission bigint;
BEGIN
  INSERT INTO engine.submissions (project_id, task_id, head, description)
  VALUES (submit.project_id, submit.task_id, head_commit, submit.description)
  RETURNING id INTO submission;

  -- Commits that notify queue on one lock. While a job is waiting, the workers are on their way already.
  PERFORM FROM engine_jobs.job WHERE name = 'gate-submit' AND state < 'active' AND NOT blocked AND start_after <= now()
  ORDER BY priority, created_on DESC LIMIT 1;
  IF NOT FOUND THEN
    PERFORM pg_notify('gatefleet', E'\nq gate-submit');
  END IF;

  INSERT INTO engine_jobs.job (name, data, policy, retry_limit, expire_seconds, deletion_seconds, keep_until)
  SELECT name, jsonb_build_object('projectId', submit.project_id, 'taskId', submit.task_id),
    policy, retry_limit, expire_seconds, deletion_seconds, now() + make_interval(secs => retention_seconds)
  FROM engine_jobs.queue WHERE name = 'gate-submit';

  RETURN submission;
END $$;
--> statement-breakpoint
REVOKE EXECUTE ON FUNCTION engine.submit FROM PUBLIC;
--> statement-breakpoint
CREATE FUNCTION engine.count_jobs()
RETURNS TABLE (queue text, queued int, deferred int, active int, oldest_wait_seconds float8)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT q.name, waiting.due, waiting.later, running.jobs, waiting.oldest
  FROM engine_jobs.queue q,
    LATERAL (
      SELECT count(*) FILTER (WHERE j.start_after <= now())::int AS due,
        count(*) FILTER (WHERE j.start_after > now())::int AS later,
        greatest(extract(epoch FROM now() - min(j.start_after)), 0)::float8 AS oldest
      FROM engine_jobs.job j WHERE j.name = q.name AND j.state < 'active' AND NOT j.blocked
    ) waiting,
    LATERAL (SELECT count(*)::int AS jobs FROM engine_jobs.job j WHERE j.name = q.name AND j.state = 'active') running
  WHERE q.name LIKE 'gate-%';
END $$;

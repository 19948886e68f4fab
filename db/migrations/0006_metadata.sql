ALTER TABLE engine.submissions ADD COLUMN metadata jsonb;
--> statement-breakpoint
CREATE OR REPLACE VIEW engine.v_tasks AS (
  select project_id, task_id, status, head, round, waiting_on, base, base_branch, branch, description,
    qa_corrections, secops_corrections, blocked_origin, blocked_reason, tokens_used, deadline,
    created_at, updated_at, base_tip, coalesce(round_state->'concerns', '[]') as concerns,
    round_state->>'acceptedBy' as accepted_by, coalesce((round_state->>'warnings')::int, 0) as warnings,
    array(select waiver->>'gate' from jsonb_array_elements(state->'waivers') waiver) as waived,
    status in ('awaiting_user', 'held') and source <> 'run'
      and rules_id <> (select p.rules_id from engine.projects p where p.id = project_id) as older_policy,
    coalesce((state->>'conflicts')::int, 0) as conflicts, round_state->>'landedAs' as landed_as,
    state->'metadata' as metadata
  from engine.tasks);
--> statement-breakpoint

-- A function cannot gain a parameter, and with two of this name `GRANT ... ON FUNCTION engine.submit` would be
-- ambiguous. So a new function takes the old one's name, owner and grants.
ALTER FUNCTION engine.submit RENAME TO submit_without_metadata;
--> statement-breakpoint
CREATE FUNCTION engine.submit(project_id text, task_id text, head_commit text, description text DEFAULT NULL,
  metadata jsonb DEFAULT NULL)
RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  submission bigint;
  project text := left(coalesce(substring(submit.project_id FROM '^[A-Za-z0-9_.@#+:=-]+$'), '_'), 200);
BEGIN
  INSERT INTO engine.submissions (project_id, task_id, head, description, metadata)
  VALUES (submit.project_id, submit.task_id, head_commit, submit.description, submit.metadata)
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
REVOKE EXECUTE ON FUNCTION engine.submit FROM PUBLIC;
--> statement-breakpoint
DO $$
DECLARE
  old_function pg_proc := (SELECT p FROM pg_proc p WHERE oid = 'engine.submit_without_metadata'::regproc);
  granted record;
BEGIN
  EXECUTE format('ALTER FUNCTION engine.submit OWNER TO %s', old_function.proowner::regrole);
  FOR granted IN SELECT * FROM aclexplode(old_function.proacl) LOOP
    EXECUTE format('GRANT EXECUTE ON FUNCTION engine.submit TO %s %s',
      CASE WHEN granted.grantee = 0 THEN 'PUBLIC' ELSE granted.grantee::regrole::text END,
      CASE WHEN granted.is_grantable THEN 'WITH GRANT OPTION' END);
  END LOOP;

  BEGIN
    DROP FUNCTION engine.submit_without_metadata;
  EXCEPTION WHEN dependent_objects_still_exist THEN
    -- An application's rule or SQL function is bound to it. It stays, and calls the new one.
    CREATE OR REPLACE FUNCTION engine.submit_without_metadata(project_id text, task_id text, head_commit text,
      description text DEFAULT NULL)
    RETURNS bigint LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
    AS 'SELECT engine.submit($1, $2, $3, $4)';
  END;
END $$;

ALTER TABLE "engine"."projects" ADD COLUMN "registered" boolean DEFAULT true NOT NULL;--> statement-breakpoint
CREATE INDEX "tasks_waived" ON "engine"."tasks" USING btree ("project_id","updated_at","task_id") WHERE status = 'awaiting_user' and state->'waivers' is not null;--> statement-breakpoint
CREATE OR REPLACE VIEW "engine"."v_verdicts" AS (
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
  from engine.events v where type = 'verdict');
--> statement-breakpoint

-- `run` ends a project's name with a hash of the repository's path. A project with such a name stays registered
-- if it was used in any other way.
UPDATE engine.projects p SET registered = false
FROM engine.rules r
WHERE r.id = p.rules_id
  AND right(p.id, 7) = '-' || left(encode(sha256(convert_to(r.repo, 'UTF8')), 'hex'), 6)
  AND NOT EXISTS (SELECT FROM engine.tasks t WHERE t.project_id = p.id AND t.source <> 'run')
  AND NOT EXISTS (SELECT FROM engine.submissions s WHERE s.project_id = p.id)
  AND NOT EXISTS (SELECT FROM engine.tokens k WHERE k.project_id = p.id);
--> statement-breakpoint
CREATE TABLE "engine"."fleet" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "engine"."servers" (
	"id" uuid PRIMARY KEY NOT NULL,
	"hostname" text NOT NULL,
	"pid" integer NOT NULL,
	"host" text NOT NULL,
	"port" integer NOT NULL,
	"public_url" text,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
INSERT INTO engine.fleet DEFAULT VALUES;

CREATE TABLE engine.model_limits (
  key_name text PRIMARY KEY NOT NULL,
  paused_until timestamp with time zone DEFAULT now() NOT NULL,
  state jsonb NOT NULL
);
--> statement-breakpoint
CREATE TABLE engine.model_queue (
  project_id text NOT NULL,
  task_id text NOT NULL,
  key_name text NOT NULL,
  concurrency integer,
  queued_at timestamp with time zone NOT NULL,
  called_until timestamp with time zone,
  attempt uuid,
  is_asking boolean NOT NULL,
  CONSTRAINT model_queue_project_id_task_id_pk PRIMARY KEY(project_id,task_id)
);
--> statement-breakpoint
CREATE INDEX model_queue_waiting ON engine.model_queue (key_name,queued_at) WHERE attempt is null;--> statement-breakpoint
CREATE INDEX model_queue_sharing ON engine.model_queue (key_name) WHERE attempt is not null or called_until is not null;

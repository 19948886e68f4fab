import { pgSchema, text, timestamp } from "drizzle-orm/pg-core";

/** The migrator creates the schema, for its own table. Kept out of drizzle-kit's sight for that reason. */
export const engine = pgSchema("engine");

export const JOBS_SCHEMA = "engine_jobs";

export const time = (name: string) => timestamp(name, { withTimezone: true, mode: "string" });

export const taskKey = () => ({ projectId: text("project_id").notNull(), taskId: text("task_id").notNull() });

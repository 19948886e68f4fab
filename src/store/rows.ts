import { sql } from "drizzle-orm";
import { events, gateStates, tasks } from "../../db/schema.ts";
import { packing } from "../../db/statement.ts";
import type { Cycle } from "../core/cycle.ts";
import type { TaskEvent } from "../core/events.ts";
import type { Task } from "../core/task.ts";

export const taskRows = packing<Task>(tasks);
export const cycleRows = packing<Cycle>(gateStates);
export const eventRows = packing<TaskEvent>(events);

/** Matches the rows of the task `k`, from `taskKeys`. */
export const sameTask = sql`project_id = k."projectId" and task_id = k."taskId"`;

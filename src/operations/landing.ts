import { z } from "zod";
import type { QueuedTask } from "../core/fleet-types.ts";
import { parseInput } from "../core/names.ts";
import { readLanding } from "../store/landing.ts";
import { hasProject, unknownProject } from "../store/rules.ts";
import { authorize, type Caller, projectFilterSchema } from "./permissions.ts";
import type { Services } from "./services.ts";

export const queuedTaskSchema = z.object({
  projectId: z.string(),
  base: z.string(),
  /** From 1, in the order of landing. */
  position: z.number(),
  taskId: z.string(),
  head: z.string(),
  state: z.enum(["queued", "testing", "pushing", "paused"]),
  /** Why the queue is paused. */
  reason: z.string().nullable(),
  queuedAt: z.string(),
  queuedBy: z.string(),
  /** The worker that serves the queue. */
  workerId: z.string().nullable(),
}) satisfies z.ZodType<QueuedTask>;

/** The tasks in the landing queues, by project, base and position. */
export async function listLanding(
  { store }: Services,
  caller: Caller,
  input: unknown = {},
): Promise<QueuedTask[]> {
  const projectId = authorize(caller, "read", parseInput(projectFilterSchema, input).projectId);
  const queued = await readLanding(store.db, projectId);
  if (queued.length === 0 && projectId && !(await hasProject(store.db, projectId)))
    throw unknownProject(projectId);
  return queued;
}

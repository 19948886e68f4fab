import { z } from "zod";
import { GatefleetError } from "../core/errors.ts";
import type { TaskEvent } from "../core/events.ts";
import type { TaskPage } from "../core/fleet-types.ts";
import { unknownTask } from "../core/machine/machine.ts";
import { idSchema, keyOf, parseInput, type TaskKey, taskKeySchema } from "../core/names.ts";
import type { Policy } from "../core/policy/policy.ts";
import { STATUSES, type Task } from "../core/task.ts";
import { type TaskView, viewOf } from "../core/task-view.ts";
import { waiversOf, type WaiverView } from "../core/waivers.ts";
import * as read from "../store/read-tasks.ts";
import { hasProject, unknownProject } from "../store/rules.ts";
import { authorize, type Caller } from "./permissions.ts";
import type { Services } from "./services.ts";

export async function showTask(services: Services, caller: Caller, input: unknown): Promise<TaskView> {
  const key = parseInput(taskKeySchema, input);
  authorize(caller, "read", key.projectId);
  return getTask(services, key);
}

/** Internal: it checks no permission. Users call `showTask`. */
export async function getTask(services: Services, { projectId, taskId }: TaskKey): Promise<TaskView> {
  const key = { projectId, taskId };
  return viewOfRecord(services, key, await services.store.readRecord(key));
}

/** Throws an error that says why, if the record holds no task. */
export async function viewOfRecord(
  services: Services,
  key: TaskKey,
  record?: read.TaskRecord,
): Promise<TaskView> {
  const { store } = services;
  const { task, verdicts = [], submission, latestRulesId = null } = record ?? {};
  if (task) {
    const { policy } = await store.rules.get(task.rulesId);
    return viewOf(task, {
      policy,
      verdicts,
      waivers: await readWaivers(services, task, policy),
      submissionPending: submission?.state === "pending",
      latestRulesId,
    });
  }
  if (submission?.state === "refused") throw refusedSubmission(key, submission);
  if (!(await hasProject(store.db, key.projectId))) throw unknownProject(key.projectId);
  if (!submission) throw unknownTask(key);
  const why = submission.reason ?? "It is waiting for a worker.";
  throw new GatefleetError(
    "not_found",
    `Submission ${submission.id} of task ${keyOf(key)} is still pending. ${why}`,
  );
}

/** Few tasks have a waiver, so only those pay for reading the event log. */
export async function readWaivers({ store }: Services, task: Task, policy: Policy): Promise<WaiverView[]> {
  return task.state.waivers ? waiversOf(task, policy, await read.readEvents(store.db, task)) : [];
}

export function refusedSubmission(key: TaskKey, { id, reason }: NonNullable<read.TaskRecord["submission"]>) {
  return new GatefleetError("invalid", `Submission ${id} of task ${keyOf(key)} was refused. ${reason}`);
}

const cursorSchema = z
  .string()
  .transform((cursor) => Buffer.from(cursor, "base64url").toString().split("/"))
  .pipe(
    z.tuple([z.iso.datetime({ offset: true }), idSchema, idSchema], "must be the `next` of the page before"),
  )
  .transform(([updatedAt, projectId, taskId]) => ({ updatedAt, projectId, taskId }));

export const taskFilterSchema = z.object({
  projectId: idSchema.optional(),
  status: z.enum(STATUSES).optional(),
  search: z
    .string()
    .trim()
    .max(200)
    .optional()
    .describe("Part of a task's id, branch or description, or the start of a commit."),
  limit: z.coerce.number("must be a number").int().min(1).max(1000).default(50),
  cursor: cursorSchema.optional(),
});

/** `waived` keeps only the tasks that have a waiver. */
const listSchema = taskFilterSchema.extend({ waived: z.boolean().optional() });

export async function listTasks({ store }: Services, caller: Caller, input: unknown): Promise<TaskPage> {
  const { status, search, waived, limit, cursor = null, ...filter } = parseInput(listSchema, input);
  const projectId = authorize(caller, "read", filter.projectId);
  const statuses = status ? [status] : STATUSES;
  const found = await read.listTasks(store.db, {
    projectId,
    statuses,
    search,
    waived,
    after: cursor,
    limit: limit + 1,
  });
  if (found.length === 0 && projectId && !(await hasProject(store.db, projectId)))
    throw unknownProject(projectId);
  const last = found.length > limit ? found[limit - 1] : undefined;
  const next = last ? Buffer.from(`${last.updatedAt}/${keyOf(last)}`).toString("base64url") : null;
  return { tasks: found.slice(0, limit), next };
}

const position = z.coerce
  .number("must be a number")
  .int()
  .min(0)
  .max(2 ** 31 - 1);

/** The task's event log, oldest first, from the event after number `after`. */
export async function getEvents(services: Services, caller: Caller, input: unknown): Promise<TaskEvent[]> {
  const { after, ...key } = parseInput(taskKeySchema.extend({ after: position.default(0) }), input);
  authorize(caller, "read", key.projectId);
  const events = await read.readEvents(services.store.db, key, after);
  if (events.length === 0 && after === 0) await getTask(services, key);
  return events;
}

/** What checks, `setup` and the agent printed, masked and oldest first: in one round, or in all. */
export async function getLogs(services: Services, caller: Caller, input: unknown, known: string[] = []) {
  const { round, ...key } = parseInput(taskKeySchema.extend({ round: position.optional() }), input);
  authorize(caller, "read", key.projectId);
  const logs = await read.readLogs(services.store.db, key, round, known);
  if (logs.length === 0) await getTask(services, key);
  return logs;
}

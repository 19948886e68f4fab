import { z } from "zod";
import { eventSchema } from "../core/events.ts";
import { gateSchema } from "../core/gates.ts";
import { idSchema } from "../core/names.ts";
import { RUN_TREES } from "../core/test-runs/report.ts";
import {
  accept,
  acceptFields,
  cancel,
  land,
  override,
  overrideFields,
  reject,
  rejectFields,
  retry,
  retryFields,
} from "../operations/actions.ts";
import { postResult, resultFields } from "../operations/post-result.ts";
import { submissionSchema, submit } from "../operations/submit.ts";
import { getEvents, getLogs, listTasks, taskFilterSchema } from "../operations/tasks.ts";
import { pollTask, waitQuerySchema } from "./long-poll.ts";
import { HttpError } from "./http-error.ts";
import { findingsSchema, taskResponse, taskSummaryResponse } from "./openapi.ts";
import { type GuardedRoute, taskOf } from "./route.ts";

const TASK = "/v1/projects/:project/tasks/:task";
const MAX_POSTED_FINDINGS = 10_000;

export const projectQuerySchema = z.object({ project: idSchema.optional() });

const positionSchema = z.coerce.number("must be a number").int().min(0);

const logSchema = z.object({
  /** The same from one answer to the next, while the output grows. */
  id: z.string(),
  round: z.number(),
  gate: gateSchema,
  name: z.string(),
  tree: z.enum(RUN_TREES),
  /** Null for an agent, and for a run that is going on or was cut off. */
  outcome: z.string().nullable(),
  output: z.string(),
  at: z.string(),
});

/** Counts the findings before any of them is validated. */
function limitFindings(findings: unknown): unknown {
  if (!Array.isArray(findings) || findings.length <= MAX_POSTED_FINDINGS) return findings;
  throw new HttpError("too_large", `A result may have at most ${MAX_POSTED_FINDINGS} findings.`);
}

function action(name: string, summary: string, operation: typeof retry, fields: z.ZodRawShape): GuardedRoute {
  return {
    method: "POST",
    path: `${TASK}/${name}`,
    name: `${name}Task`,
    summary,
    permission: "controlTask",
    body: z.object(fields),
    response: taskResponse,
    handle: (request) => operation(request.services, request.caller, { ...request.body, ...taskOf(request) }),
  };
}

export const TASK_ROUTES: GuardedRoute[] = [
  {
    method: "POST",
    path: `${TASK}/submissions`,
    name: "submit",
    summary: "Pin a ref to a commit and open a round. Only an admin may name a base other than the policy's.",
    permission: "submit",
    body: submissionSchema,
    response: taskResponse,
    status: 202,
    handle: (request) => submit(request.services, request.caller, { ...request.body, ...taskOf(request) }),
  },
  {
    method: "GET",
    path: TASK,
    name: "getTask",
    summary: "A task. With `wait`, the answer is held until the task needs its caller or the time is up.",
    permission: "read",
    query: waitQuerySchema,
    response: taskResponse,
    handle: pollTask,
  },
  {
    method: "GET",
    path: "/v1/tasks",
    name: "listTasks",
    summary: "Tasks, the latest to change first. Pass `next` as `cursor` for the next page.",
    permission: "read",
    query: projectQuerySchema.extend(taskFilterSchema.omit({ projectId: true }).shape),
    response: z.object({ tasks: z.array(taskSummaryResponse), next: z.string().nullable() }),
    handle: ({ services, caller, query, projectId }) => listTasks(services, caller, { ...query, projectId }),
  },
  {
    method: "GET",
    path: `${TASK}/events`,
    name: "listEvents",
    summary: "The task's event log, oldest first.",
    permission: "read",
    query: z.object({ after: positionSchema.optional().describe("Only events with a greater `seq`.") }),
    response: z.object({ events: z.array(eventSchema()) }),
    handle: async (request) => ({
      events: await getEvents(request.services, request.caller, { ...request.query, ...taskOf(request) }),
    }),
  },
  {
    method: "GET",
    path: `${TASK}/logs`,
    name: "listLogs",
    summary: "What the task's checks, setup and agent printed, masked and oldest first.",
    permission: "read",
    query: z.object({ round: positionSchema.optional() }),
    response: z.object({ logs: z.array(logSchema) }),
    handle: async (request) => ({
      logs: await getLogs(request.services, request.caller, { ...request.query, ...taskOf(request) }),
    }),
  },
  {
    method: "POST",
    path: `${TASK}/checks/:name`,
    name: "postResult",
    summary: "Post an external check's result. 409 if its commit or gate no longer owns the task.",
    permission: "postResult",
    body: z.object({ ...resultFields, findings: z.preprocess(limitFindings, findingsSchema.default([])) }),
    maxBodyBytes: 8 * 2 ** 20,
    response: taskResponse,
    handle: (request) =>
      postResult(request.services, request.caller, {
        ...request.body,
        ...taskOf(request),
        name: request.c.req.param("name"),
      }),
  },
  action(
    "retry",
    "Judge a task again, against the base as it stands now. A new round withdraws its waivers.",
    retry,
    retryFields,
  ),
  action("cancel", "Stop a task, and withdraw its waivers.", cancel, retryFields),
  action("override", "Waive the gate that holds one commit.", override, overrideFields),
  action("accept", "Pass a held commit, despite its concerns.", accept, acceptFields),
  action("reject", "Send a held or passed commit back to its agent.", reject, rejectFields),
  action("land", "Queue a passed commit to land on its base.", land, acceptFields),
];

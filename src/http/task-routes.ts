import { z } from "zod";
import { eventSchema } from "../core/events.ts";
import { gateSchema } from "../core/gates.ts";
import { idSchema } from "../core/names.ts";
import { taskSummarySchema, taskViewSchema } from "../core/task-view.ts";
import { cancel, override, overrideFields, reasonFields, retry } from "../operations/actions.ts";
import { postResult, resultFields } from "../operations/post-result.ts";
import { submissionSchema, submit } from "../operations/submit.ts";
import { getEvents, getLogs, listTasks, taskFilterSchema } from "../operations/tasks.ts";
import { pollTask, waitQuerySchema } from "./long-poll.ts";
import { Problem } from "./problem.ts";
import { type GuardedRoute, taskOf } from "./route.ts";

const TASK = "/v1/projects/:project/tasks/:task";
const MAX_POSTED_FINDINGS = 10_000;

export const projectQuerySchema = z.object({ project: idSchema.optional() });

const logSchema = z.object({
  round: z.number(),
  gate: gateSchema,
  name: z.string(),
  output: z.string(),
  at: z.string(),
});

function action(name: string, summary: string, operation: typeof retry, fields: z.ZodRawShape): GuardedRoute {
  return {
    method: "POST",
    path: `${TASK}/${name}`,
    name: `${name}Task`,
    summary,
    permission: "controlTask",
    body: z.strictObject(fields),
    answer: taskViewSchema,
    handle: (call) => operation(call.services, call.caller, { ...call.body, ...taskOf(call) }),
  };
}

export const TASK_ROUTES: GuardedRoute[] = [
  {
    method: "POST",
    path: `${TASK}/submissions`,
    name: "submit",
    summary: "Pin a ref to a commit and open a round. Only an admin may name a base other than the policy's.",
    permission: "submit",
    body: submissionSchema.strict(),
    answer: taskViewSchema,
    status: 202,
    handle: (call) => submit(call.services, call.caller, { ...call.body, ...taskOf(call) }),
  },
  {
    method: "GET",
    path: TASK,
    name: "getTask",
    summary: "A task. With `wait`, the answer is held until the task needs its caller or the time is up.",
    permission: "read",
    query: waitQuerySchema,
    answer: taskViewSchema,
    handle: pollTask,
  },
  {
    method: "GET",
    path: "/v1/tasks",
    name: "listTasks",
    summary: "Tasks, the latest to change first. Pass `next` as `cursor` for the next page.",
    permission: "read",
    query: projectQuerySchema.extend(taskFilterSchema.omit({ projectId: true }).shape),
    answer: z.object({ tasks: z.array(taskSummarySchema), next: z.string().nullable() }),
    handle: ({ services, caller, query, projectId }) => listTasks(services, caller, { ...query, projectId }),
  },
  {
    method: "GET",
    path: `${TASK}/events`,
    name: "listEvents",
    summary: "The task's event log, oldest first.",
    permission: "read",
    query: z.object({ after: z.int().min(0).optional().describe("Only events with a greater `seq`.") }),
    answer: z.object({ events: z.array(eventSchema()) }),
    handle: async (call) => ({
      events: await getEvents(call.services, call.caller, { ...call.query, ...taskOf(call) }),
    }),
  },
  {
    method: "GET",
    path: `${TASK}/logs`,
    name: "listLogs",
    summary: "What the task's checks, setup and agent printed, masked and oldest first.",
    permission: "read",
    query: z.object({ round: z.int().min(0).optional() }),
    answer: z.object({ logs: z.array(logSchema) }),
    handle: async (call) => ({
      logs: await getLogs(call.services, call.caller, { ...call.query, ...taskOf(call) }),
    }),
  },
  {
    method: "POST",
    path: `${TASK}/checks/:name`,
    name: "postResult",
    summary: "Post an external check's result. 409 if its commit or gate no longer owns the task.",
    permission: "postResult",
    body: z.strictObject(resultFields),
    maxBodyBytes: 8 * 2 ** 20,
    answer: taskViewSchema,
    handle(call) {
      const { services, body, c, caller } = call;
      if (Array.isArray(body.findings) && body.findings.length > MAX_POSTED_FINDINGS) {
        throw new Problem("too_large", `A result may have at most ${MAX_POSTED_FINDINGS} findings.`);
      }
      return postResult(services, caller, { ...body, ...taskOf(call), name: c.req.param("name") });
    },
  },
  action("retry", "Judge a blocked or rejected task again.", retry, reasonFields),
  action("cancel", "Stop a task.", cancel, reasonFields),
  action("override", "Waive the gate that holds one commit.", override, overrideFields),
];

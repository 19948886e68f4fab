import { z } from "zod";
import { approve, deny, listApprovals, reasonFields } from "../operations/actions.ts";
import { listDeliveries, redeliver } from "../operations/deliveries.ts";
import { listLanding, queuedTaskSchema } from "../operations/landing.ts";
import { taskResponse } from "./openapi.ts";
import type { GuardedRoute } from "./route.ts";
import { projectQuerySchema } from "./task-routes.ts";

const text = z.string();
const ofTask = { id: text, projectId: text, taskId: text };
const approvalSchema = z.object({
  ...ofTask,
  round: z.number(),
  head: text,
  check: text,
  command: text,
  deadline: text,
});
const deliverySchema = z.object({
  ...ofTask,
  seq: z.number(),
  type: text,
  target: text,
  state: z.enum(["pending", "failed"]),
  attempts: z.number(),
  lastError: text.nullable(),
  queuedAt: text,
  dueAt: text,
});

function answering(name: "approve" | "deny", summary: string): GuardedRoute {
  return {
    method: "POST",
    path: `/v1/approvals/:id/${name}`,
    name,
    summary,
    permission: "answerApproval",
    body: z.object(reasonFields),
    response: taskResponse,
    handle: ({ services, caller, c, body }) =>
      ({ approve, deny })[name](services, caller, { ...body, id: c.req.param("id") }),
  };
}

export const FLEET_ROUTES: GuardedRoute[] = [
  {
    method: "GET",
    path: "/v1/queue",
    name: "listQueue",
    summary: "The tasks that are waiting to land, by project, base and position.",
    permission: "read",
    query: projectQuerySchema,
    response: z.object({ queue: z.array(queuedTaskSchema) }),
    handle: async ({ services, caller, projectId }) => ({
      queue: await listLanding(services, caller, { projectId }),
    }),
  },
  {
    method: "GET",
    path: "/v1/approvals",
    name: "listApprovals",
    summary: "Commands that a reviewer is waiting to run.",
    permission: "read",
    query: projectQuerySchema,
    response: z.object({ approvals: z.array(approvalSchema) }),
    handle: async ({ services, caller, projectId }) => ({
      approvals: await listApprovals(services, caller, { projectId }),
    }),
  },
  answering("approve", "Let a reviewer run its command."),
  answering("deny", "Refuse a reviewer's command."),
  {
    method: "GET",
    path: "/v1/deliveries",
    name: "listDeliveries",
    summary: "Notifications that gave up, then those that are still being tried. At most 200.",
    permission: "manageDeliveries",
    query: projectQuerySchema,
    response: z.object({ deliveries: z.array(deliverySchema) }),
    handle: async ({ services, caller, projectId }) => ({
      deliveries: await listDeliveries(services, caller, { projectId }),
    }),
  },
  {
    method: "POST",
    path: "/v1/deliveries/:id/redeliver",
    name: "redeliver",
    summary: "Send a notification again, under the same id.",
    permission: "manageDeliveries",
    response: z.object({ id: text, state: z.literal("pending") }),
    status: 202,
    async handle({ services, caller, c }) {
      const id = c.req.param("id");
      await redeliver(services, caller, { id });
      return { id, state: "pending" };
    },
  },
];

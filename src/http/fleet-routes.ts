import { z } from "zod";
import { ROLES } from "../../db/schema.ts";
import { answer, getApproval, listApprovals, reasonFields } from "../operations/actions.ts";
import { listDeliveries, redeliver } from "../operations/deliveries.ts";
import { listProjects } from "../operations/projects.ts";
import { taskViewSchema } from "../core/task-view.ts";
import { holderOf } from "../operations/tokens.ts";
import { Problem, problemOf } from "./problem.ts";
import type { Call, GuardedRoute } from "./route.ts";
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
const projectSchema = z.object({
  id: text,
  repo: text.nullable(),
  policy: z.record(text, z.unknown()).optional().describe("Shown to admins only."),
});

const inScope = (scope: string | null | undefined, projectId: string) => (scope ?? projectId) === projectId;

export async function approvalsFor({ services, projectId }: Call) {
  return (await listApprovals(services)).filter((approval) => inScope(projectId, approval.projectId));
}

export async function projectsFor({ services, token }: Call) {
  return (await listProjects(services)).filter(({ id }) => inScope(token.projectId, id));
}

function answering(name: "approve" | "deny", summary: string): GuardedRoute {
  return {
    method: "POST",
    path: `/v1/approvals/:id/${name}`,
    name,
    summary,
    roles: ["admin"],
    body: z.strictObject(reasonFields),
    answer: taskViewSchema,
    async handle({ services, c, body, token, projectId }) {
      const input = { ...body, id: c.req.param("id") };
      // Another project's approval gets the same answer as one that never was.
      const approval = await getApproval(services, input).catch((error: unknown) =>
        problemOf(error).code === "not_found" ? null : Promise.reject(error),
      );
      if (!approval || !inScope(projectId, approval.projectId)) {
        throw new Problem(
          "not_found",
          "No reviewer is waiting for this approval. It may have been answered.",
        );
      }
      return answer(services, input, name === "approve", holderOf(token));
    },
  };
}

export const FLEET_ROUTES: GuardedRoute[] = [
  {
    method: "GET",
    path: "/v1/approvals",
    name: "listApprovals",
    summary: "Commands that a reviewer is waiting to run.",
    roles: ROLES,
    query: projectQuerySchema,
    answer: z.object({ approvals: z.array(approvalSchema) }),
    handle: async (call) => ({ approvals: await approvalsFor(call) }),
  },
  answering("approve", "Let a reviewer run its command."),
  answering("deny", "Refuse a reviewer's command."),
  {
    method: "GET",
    path: "/v1/deliveries",
    name: "listDeliveries",
    summary: "Notifications that gave up, then those that are still being tried. At most 200.",
    // A receiver's URL may be a secret.
    roles: ["admin"],
    query: projectQuerySchema,
    answer: z.object({ deliveries: z.array(deliverySchema) }),
    handle: async ({ services, projectId }) => ({
      deliveries: await listDeliveries(services, { projectId }),
    }),
  },
  {
    method: "POST",
    path: "/v1/deliveries/:id/redeliver",
    name: "redeliver",
    summary: "Send a notification again, under the same id.",
    roles: ["admin"],
    answer: z.object({ id: text, state: z.literal("pending") }),
    status: 202,
    async handle({ services, c, projectId }) {
      const id = c.req.param("id");
      await redeliver(services, { id, projectId });
      return { id, state: "pending" };
    },
  },
  {
    method: "GET",
    path: "/v1/projects",
    name: "listProjects",
    summary: "The projects that the token may see.",
    roles: ROLES,
    answer: z.object({ projects: z.array(projectSchema) }),
    handle: async (call) => ({
      projects: (await projectsFor(call)).map(({ policy, ...project }) =>
        call.token.role === "admin" ? { ...project, policy } : project,
      ),
    }),
  },
];

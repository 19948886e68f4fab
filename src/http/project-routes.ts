import { z } from "zod";
import { isRelativePath, setProject, showProject, showProjects } from "../operations/projects.ts";
import { removeProject } from "../operations/remove-project.ts";
import type { GuardedRoute } from "./route.ts";

const PROJECT = "/v1/projects/:project";

const text = z.string();
const policySchema = z.record(text, z.unknown());
const projectSchema = z.object({
  id: text,
  repo: text.nullable(),
  policy: policySchema.optional().describe("Shown to admins only."),
});

const settingsSchema = z.object({
  repo: text
    .refine((repo) => !isRelativePath(repo), "must be a URL or an absolute path")
    .nullish()
    .describe("Left out, the project keeps its repository. Null for none."),
  policy: z.union([policySchema, text], "must be an object, or the text of a gatefleet.yaml"),
});

export const PROJECT_ROUTES: GuardedRoute[] = [
  {
    method: "GET",
    path: "/v1/projects",
    name: "listProjects",
    summary: "The projects that the token may see.",
    permission: "read",
    response: z.object({ projects: z.array(projectSchema) }),
    handle: async ({ services, caller }) => ({ projects: await showProjects(services, caller) }),
  },
  {
    method: "GET",
    path: PROJECT,
    name: "showProject",
    summary: "One project, and how many of its tasks are open.",
    permission: "read",
    response: projectSchema.extend({ registered: z.boolean(), openTasks: z.number(), updatedAt: text }),
    handle: ({ services, caller, projectId }) => showProject(services, caller, { id: projectId }),
  },
  {
    method: "PUT",
    path: PROJECT,
    name: "setProject",
    summary: "Register a project, or replace its policy.",
    permission: "setProject",
    body: settingsSchema,
    response: projectSchema,
    handle: ({ services, caller, projectId, body }) =>
      setProject(services, caller, { ...body, id: projectId }),
  },
  {
    method: "DELETE",
    path: PROJECT,
    name: "removeProject",
    summary: "Remove a project with its tasks, history and tokens.",
    permission: "removeProject",
    query: z.object({
      force: z.enum(["true", "false"]).optional().describe("Cancel open tasks, instead of refusing."),
    }),
    response: z.object({
      id: text,
      cancelled: z.array(text),
      pushing: z.array(text).describe("Tasks whose push was under way, and may have reached the base."),
    }),
    handle: ({ services, caller, projectId, query }) =>
      removeProject(services, caller, { id: projectId, force: query.force === "true" }),
  },
];

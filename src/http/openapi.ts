import { type RouteConfig, z } from "@hono/zod-openapi";
import { correctionSchema } from "../core/correction.ts";
import { checkResultSchema, findingSchema } from "../core/findings.ts";
import { refSchema } from "../core/names.ts";
import { taskSummarySchema, taskViewSchema } from "../core/task-view.ts";
import { problemSchema } from "./http-error.ts";
import type { Router } from "./route.ts";
import { version } from "../version.ts";

/** A named schema becomes a component, so that a generated client has one type for it. */
const named = (name: string, shape: z.ZodRawShape) => z.object(shape).openapi(name);

export const findingsSchema = z.array(named("Finding", findingSchema.shape));
const checks = z.array(named("CheckResult", { ...checkResultSchema.shape, findings: findingsSchema }));
export const taskSummaryResponse = named("TaskSummary", taskSummarySchema.shape);
export const taskResponse = named("Task", {
  ...taskViewSchema.shape,
  correction: z.union([
    named("Correction", { ...correctionSchema.shape, findings: findingsSchema }),
    z.null(),
  ]),
  checks,
  verdicts: z.array(taskViewSchema.shape.verdicts.element.extend({ checks })),
});

// The generator would append the expression's flags to its pattern, which then matches nothing.
z.globalRegistry.add(refSchema, { pattern: z.toJSONSchema(refSchema).pattern });

export const PROBLEM_RESPONSE: RouteConfig["responses"][string] = {
  description: "An RFC 9457 problem.",
  content: { "application/problem+json": { schema: named("Problem", problemSchema.shape) } },
};

export function describeApi(router: Router): object {
  router.openAPIRegistry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
  return router.getOpenAPI31Document({
    openapi: "3.1.0",
    info: { title: "gatefleet", version },
    security: [{ token: [] }],
  });
}

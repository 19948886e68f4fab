import { createRequire } from "node:module";
import { z } from "zod";
import { correctionSchema } from "../core/correction.ts";
import { checkResultSchema, findingSchema } from "../core/findings.ts";
import { taskSummarySchema, taskViewSchema } from "../core/task-view.ts";
import { PERMISSIONS } from "../operations/permissions.ts";
import { problemSchema } from "./problem.ts";
import { MAX_BODY_BYTES } from "./request.ts";
import type { Route } from "./route.ts";

const { version } = createRequire(import.meta.url)("gatefleet/package.json") as { version: string };

/** These get names, so that a generated client has one type for each. */
const COMPONENTS = {
  Task: taskViewSchema,
  TaskSummary: taskSummarySchema,
  Correction: correctionSchema,
  CheckResult: checkResultSchema,
  Finding: findingSchema,
  Problem: problemSchema,
};

const refTo = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const failure = {
  description: "An RFC 9457 problem.",
  content: { "application/problem+json": { schema: refTo("Problem") } },
};

/** Described as input throughout, which leaves objects open, so a client goes on working when a field is added. */
function describe(schema: z.ZodType, except?: string): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...described } = z.toJSONSchema(schema, {
    io: "input",
    override({ zodSchema, jsonSchema }) {
      const [name] = Object.entries(COMPONENTS).find(([, known]) => known === (zodSchema as unknown)) ?? [];
      if (!name || name === except) return;
      for (const key of Object.keys(jsonSchema)) delete jsonSchema[key];
      Object.assign(jsonSchema, refTo(name));
    },
  });
  return described;
}

function operationOf(route: Route) {
  const {
    path,
    name,
    summary,
    permission,
    query,
    body,
    answer,
    status = 200,
    maxBodyBytes = MAX_BODY_BYTES,
  } = route;
  const inPath = [...path.matchAll(/:(\w+)/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: "string" },
  }));
  const inQuery = Object.entries(query ? (describe(query).properties ?? {}) : {}).map(([name, schema]) => ({
    name,
    in: "query",
    schema,
  }));
  const { roles, fleetWide } = permission ? PERMISSIONS[permission] : {};
  const scope = fleetWide ? " The token must not be limited to a project." : "";
  return {
    operationId: name,
    summary,
    ...(roles ? { description: `Roles: ${roles.join(", ")}.${scope}` } : { security: [] }),
    parameters: [...inPath, ...inQuery],
    requestBody: body && {
      description: `At most ${maxBodyBytes} bytes.`,
      required: !body.safeParse({}).success,
      content: { "application/json": { schema: describe(body) } },
    },
    responses: {
      [status]: {
        description: "Success.",
        content:
          typeof answer === "string"
            ? { [answer]: {} }
            : { "application/json": { schema: describe(answer) } },
      },
      default: failure,
    },
  };
}

const webhookOf = (forge: string, name: string, header: string) => ({
  post: {
    operationId: `receive${name}Event`,
    summary: `A ${name} webhook, signed with the secret of the policy's forge block.`,
    security: [],
    parameters: [{ name: header, in: "header", required: true, schema: { type: "string" } }],
    requestBody: {
      required: true,
      description: `The ${forge} event.`,
      content: { "application/json": { schema: { type: "object" } } },
    },
    responses: { "2XX": { description: "The event was handled or ignored." }, default: failure },
  },
});

export function describeApi(routes: Route[]) {
  const paths: Record<string, object> = {};
  for (const route of routes) {
    const path = route.path.replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "gatefleet", version },
    security: [{ token: [] }],
    paths: {
      ...paths,
      "/webhooks/github": webhookOf("github", "GitHub", "X-Hub-Signature-256"),
      "/webhooks/gitea": webhookOf("gitea", "Gitea", "X-Gitea-Signature"),
    },
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      schemas: Object.fromEntries(
        Object.entries(COMPONENTS).map(([name, schema]) => [name, describe(schema, name)]),
      ),
    },
  };
}

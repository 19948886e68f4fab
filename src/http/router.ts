import { OpenAPIHono, type RouteConfig } from "@hono/zod-openapi";
import type { MiddlewareHandler } from "hono";
import { z } from "zod";
import { parseInput } from "../core/names.ts";
import { firstLine } from "../core/text.ts";
import { PERMISSIONS } from "../operations/permissions.ts";
import { guard } from "./access.ts";
import { HttpError, jsonResponse, toHttpError } from "./http-error.ts";
import { PROBLEM_RESPONSE } from "./openapi.ts";
import { jsonBody, MAX_BODY_BYTES } from "./request.ts";
import { type HttpContext, METHODS, type Route, type Router, type ServerContext } from "./route.ts";

/** Shows an error some other way than as JSON, or returns nothing. */
export type RenderError = (error: HttpError, c: HttpContext) => Promise<Response> | undefined;

export function createRouter(server: ServerContext, routes: Route[], renderError?: RenderError): Router {
  const router: Router = new OpenAPIHono();
  for (const route of routes) addRoute(router, server, route);

  const refuse = (error: HttpError, c: HttpContext) => renderError?.(error, c) ?? error.toResponse();
  router.notFound((c) => {
    const allowed = METHODS.filter((method) => router.router.match(method, c.req.path)[0].length > 0);
    if (allowed.length === 0)
      return refuse(new HttpError("not_found", "There is no such route. /openapi.json lists them."), c);
    const allow = allowed.join(", ").replace("GET", "GET, HEAD");
    return refuse(new HttpError("method_not_allowed", `This route takes ${allow}.`, { allow }), c);
  });
  router.onError((thrown, c) => {
    const error = toHttpError(thrown);
    if (error.code === "internal")
      server.services.store.logFault(thrown, `${c.req.method} ${c.req.path} failed`);
    return refuse(error, c);
  });
  return router;
}

/** A request is authenticated, authorised, held to the size limit and only then parsed. */
function addRoute(router: Router, server: ServerContext, route: Route): void {
  const { path, permission, response, status = 200, maxBodyBytes = MAX_BODY_BYTES } = route;
  const hasBody = route.method === "POST" || route.method === "PUT";
  const query = path.startsWith("/v1/") ? querySchemaOf(route.query?.shape ?? {}) : undefined;
  const body = strictSchemaOf(route.body?.shape ?? {}, "field");
  const params = [...path.matchAll(/:(\w+)/g)].map(([, name = ""]) => [name, z.string()] as const);
  const { roles, fleetWide } = permission ? PERMISSIONS[permission] : {};
  const scope = fleetWide ? " The token must not be limited to a project." : "";
  const middleware: MiddlewareHandler[] = permission ? [guard(server, permission)] : [];
  if (hasBody) middleware.push(jsonBody(maxBodyBytes));

  const config: RouteConfig = {
    method: route.method.toLowerCase() as Lowercase<Route["method"]>,
    path: path.replace(/:(\w+)/g, "{$1}"),
    operationId: route.name,
    summary: route.summary,
    hide: route.hidden,
    ...(roles ? { description: `Roles: ${roles.join(", ")}.${scope}` } : { security: [] }),
    middleware,
    request: {
      params: z.object(Object.fromEntries(params)),
      query,
      body: hasBody
        ? {
            description: `At most ${maxBodyBytes} bytes.`,
            required: !body.safeParse({}).success,
            content: { "application/json": { schema: body } },
          }
        : undefined,
    },
    responses: {
      [status]: {
        description: "Success.",
        content:
          typeof response === "string"
            ? { [response]: { schema: { type: "string" } } }
            : { "application/json": { schema: response } },
      },
      default: PROBLEM_RESPONSE,
    },
  };

  async function handle(c: HttpContext): Promise<Response> {
    // Operations parse their own input, so they get it as it was sent.
    const input = {
      query: Object.fromEntries(
        Object.entries(c.req.query()).flatMap(([name, value]) => (value ? [[name, value]] : [])),
      ),
      body: hasBody ? await c.req.json<Record<string, unknown>>() : {},
    };
    const result = await (route.permission
      ? route.handle({ ...server, ...c.var.access, ...input, c, router })
      : route.handle(server));
    return result instanceof Response ? result : jsonResponse(result, status);
  }
  router.openapi(config, handle, (result) => {
    if (!result.success)
      parseInput(result.target === "json" ? body : (query ?? z.unknown()), "data" in result && result.data);
  });
}

/** An empty parameter counts as absent. A repeated one arrives as an array. */
function querySchemaOf(shape: z.ZodRawShape): z.ZodObject {
  const single = (value: unknown, context: z.RefinementCtx) => {
    if (typeof value === "object") context.addIssue("The query parameter is given more than once.");
    return value || undefined;
  };
  const fields = Object.entries(shape).map(([name, schema]) => [name, z.preprocess(single, schema)] as const);
  return strictSchemaOf(Object.fromEntries(fields), "query parameter");
}

/** Refuses other names, since a misspelt filter must not quietly match everything. */
function strictSchemaOf(shape: z.ZodRawShape, what: string): z.ZodObject {
  const takes = Object.keys(shape).join(", ") || "none";
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? `Unknown ${what} ${JSON.stringify(firstLine(issue.keys[0] ?? "", 80))}. This route takes: ${takes}.`
        : "must be a JSON object",
  });
}

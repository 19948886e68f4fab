import type { HttpBindings } from "@hono/node-server";
import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { authorize } from "../operations/permissions.ts";
import { callerOf } from "../operations/tokens.ts";
import { authenticate } from "./access.ts";
import { jsonResponse, Problem, problemOf } from "./problem.ts";
import { readBody, readQuery } from "./request.ts";
import type { GuardedRoute, HttpContext, Route, Site } from "./route.ts";

export type Router = Hono<{ Bindings: HttpBindings }>;

/** Shows a problem some other way than as JSON, or returns nothing. */
export type ShowProblem = (problem: Problem, c: HttpContext) => Promise<Response> | undefined;

export function createRouter(site: Site, routes: Route[], showProblem?: ShowProblem): Router {
  const router: Router = new Hono();
  for (const route of routes) {
    router.on(route.method, route.path, async (c) => {
      const answer = route.permission ? await guard(site, route, c) : await route.handle(site);
      return answer instanceof Response ? answer : jsonResponse(answer, route.status);
    });
  }

  const refuse = (problem: Problem, c: HttpContext) => showProblem?.(problem, c) ?? problem.toResponse();
  router.notFound((c) => {
    const allowed = ["GET", "POST"].filter((method) => router.router.match(method, c.req.path)[0].length > 0);
    if (allowed.length === 0)
      return refuse(new Problem("not_found", "There is no such route. /openapi.json lists them."), c);
    const allow = allowed.join(", ").replace("GET", "GET, HEAD");
    return refuse(new Problem("method_not_allowed", `This route takes ${allow}.`, { allow }), c);
  });
  router.onError((error, c) => {
    if (error instanceof HTTPException) return error.getResponse();
    const problem = problemOf(error);
    if (problem.code === "internal")
      site.services.store.logFault(error, `${c.req.method} ${c.req.path} failed`);
    return refuse(problem, c);
  });
  return router;
}

/** No body is read, and nothing is looked up, before the caller is known and allowed. */
async function guard(site: Site, route: GuardedRoute, c: HttpContext): Promise<unknown> {
  const token = await authenticate(site, c);
  const caller = callerOf(token);
  const asked = c.req.param("project") ?? (c.req.query("project") || undefined);
  const projectId = authorize(caller, route.permission, asked) ?? undefined;
  const query = readQuery(c, route);
  const body = route.method === "POST" ? await readBody(c.env.incoming, route) : {};
  return route.handle({ ...site, c, token, caller, projectId, query, body });
}

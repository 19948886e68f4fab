import { generateCookie } from "hono/cookie";
import { z } from "zod";
import { closeSession, openSession, SESSION_SECONDS } from "../../operations/tokens.ts";
import { SESSION_COOKIE, SIGN_IN_PATH } from "../access.ts";
import { jsonResponse } from "../problem.ts";
import type { Call, GuardedRoute } from "../route.ts";
import { activityCharts } from "./chart.ts";
import { fleetPage } from "./fleet-page.ts";
import { htmlResponse } from "./layout.ts";
import type { Html } from "./parts.ts";
import { taskLogs, taskPage } from "./task-page.ts";
import { tasksPage } from "./tasks-page.ts";

const view = (path: string, summary: string, render: (call: Call) => Promise<Html>): GuardedRoute => ({
  method: "GET",
  path,
  name: render.name,
  summary,
  permission: "read",
  answer: "text/html",
  handle: async (call) => htmlResponse(await render(call)),
});

function withSession({ services, c }: Call, secret: string, maxAge: number): Response {
  // The page's own address tells of TLS that ends at a proxy.
  const secure = (c.req.header("origin") ?? services.config.publicUrl)?.startsWith("https:");
  const cookie = generateCookie(SESSION_COOKIE, secret, { httpOnly: true, sameSite: "Lax", secure, maxAge });
  return jsonResponse({}, 200, { "set-cookie": cookie });
}

const session = (path: string, summary: string, handle: GuardedRoute["handle"]): GuardedRoute => ({
  method: "POST",
  path,
  name: path.slice(1),
  summary,
  permission: "read",
  answer: z.object({}),
  handle,
});

export const DASHBOARD_ROUTES: GuardedRoute[] = [
  view("/", "Tasks by status.", tasksPage),
  view("/activity", "The charts.", activityCharts),
  view("/fleet", "Workers, queues, deliveries and rescues.", fleetPage),
  view("/tasks/:project/:task", "A task's timeline.", taskPage),
  view("/tasks/:project/:task/logs", "A task's logs.", taskLogs),
  session(SIGN_IN_PATH, "Exchange a link or a token for a session cookie.", async (call) =>
    withSession(call, (await openSession(call.services, call.token)).token, SESSION_SECONDS),
  ),
  session("/sign-out", "End the session.", async (call) => {
    await closeSession(call.services, call.token);
    return withSession(call, "", 0);
  }),
];

import { z } from "zod";
import type { Services } from "../operations/services.ts";
import { announce } from "./announce.ts";
import { renderErrorPage } from "./dashboard/layout.ts";
import { DASHBOARD_ROUTES } from "./dashboard/routes.ts";
import { FLEET_ROUTES } from "./fleet-routes.ts";
import { forgeWebhooks } from "./forge-webhooks.ts";
import { listen, type Listener, type ListenOptions } from "./listen.ts";
import { MONITORING_ROUTES } from "./monitoring.ts";
import { describeApi } from "./openapi.ts";
import { PROJECT_ROUTES } from "./project-routes.ts";
import type { GuardedRoute, Route } from "./route.ts";
import { createRouter } from "./router.ts";
import { SESSION_ROUTES } from "./sessions.ts";
import { TASK_ROUTES } from "./task-routes.ts";

let document: object | undefined;

const OPENAPI_ROUTE: GuardedRoute = {
  method: "GET",
  path: "/openapi.json",
  name: "getOpenApi",
  summary: "This document.",
  permission: "read",
  response: z.record(z.string(), z.unknown()),
  handle: ({ router }) => (document ??= describeApi(router)),
};

/** Every route but the forges' webhooks, which are signed instead. */
export const ROUTES: Route[] = [
  ...TASK_ROUTES,
  ...FLEET_ROUTES,
  ...PROJECT_ROUTES,
  ...MONITORING_ROUTES,
  OPENAPI_ROUTE,
  ...DASHBOARD_ROUTES,
  ...SESSION_ROUTES,
];

/** The API, the dashboard and the forges' webhooks. A replica keeps nothing that another would need. */
export async function startServer(services: Services, options: ListenOptions): Promise<Listener> {
  const listener = await listen(services, options, (server) =>
    createRouter(server, ROUTES, renderErrorPage).route("/", forgeWebhooks(services)),
  );
  const withdraw = await announce(services, listener.port);
  return {
    port: listener.port,
    async stop(graceSeconds) {
      await Promise.all([listener.stop(graceSeconds), withdraw()]);
    },
  };
}

import { prometheusContentType } from "prom-client";
import { z } from "zod";
import type { Services } from "../operations/services.ts";
import { listen, type Listener, type ListenOptions } from "./listen.ts";
import { PRIVATE_HEADERS, HttpError } from "./http-error.ts";
import type { GuardedRequest, Route, ServerContext } from "./route.ts";
import { createRouter } from "./router.ts";

const healthSchema = z.object({ status: z.literal("ok") });

export const MONITORING_ROUTES: Route[] = [
  {
    method: "GET",
    path: "/healthz",
    name: "checkHealth",
    summary: "Whether the process is alive. It does not depend on the database.",
    permission: null,
    response: healthSchema,
    handle: () => ({ status: "ok" }),
  },
  {
    method: "GET",
    path: "/readyz",
    name: "checkReadiness",
    summary: "Whether the process can do its work. 503 while the database is away.",
    permission: null,
    response: healthSchema,
    async handle(server: ServerContext) {
      const why = await server.findUnreadiness();
      if (why) throw new HttpError("unavailable", why);
      return { status: "ok" };
    },
  },
  {
    method: "GET",
    path: "/metrics",
    name: "getMetrics",
    summary: "Prometheus metrics.",
    permission: "readFleet",
    response: "text/plain",
    handle: async (request: GuardedRequest) =>
      new Response(await request.scrape(request.caller), {
        headers: { "content-type": prometheusContentType, ...PRIVATE_HEADERS },
      }),
  },
];

/** A worker's port: the health checks and metrics, and nothing else. */
export const startMonitoring = (services: Services, options: ListenOptions): Promise<Listener> =>
  listen(services, options, (server) => createRouter(server, MONITORING_ROUTES));

import { once, setMaxListeners } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { GatefleetError, messageOf } from "../core/errors.ts";
import { startMetrics } from "../operations/metrics.ts";
import type { Services } from "../operations/services.ts";
import { tokenFinder } from "../operations/tokens.ts";
import { batched } from "../store/batched.ts";
import { readFleetId } from "../store/servers.ts";
import { sessionCookieOf } from "./access.ts";
import { HttpError } from "./http-error.ts";
import type { Router, ServerContext } from "./route.ts";

const READY_TIMEOUT_MS = 900;
/** Longer than the 60 s for which common load balancers keep a connection, so that they close first. */
const KEEP_ALIVE_MS = 65_000;
const REQUEST_TIMEOUT_MS = 60_000;

export interface Listener {
  port: number;
  /** Ends long polls, and lets other requests finish within the grace. */
  stop(graceSeconds: number): Promise<void>;
}

export interface ListenOptions {
  port: number;
  /** Whether the process's worker, if it has one, is claiming jobs. */
  workerReady?: () => boolean;
}

export async function listen(
  services: Services,
  { port, workerReady = () => true }: ListenOptions,
  routerOf: (server: ServerContext) => Router,
): Promise<Listener> {
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  // One ping at a time, so that probes do not fill the pool while the database hangs.
  const ping = batched<void, unknown>(async () => (await services.store.db.executeSql("select")).rows);
  const router = routerOf({
    services,
    sessionCookie: sessionCookieOf(await readFleetId(services.store.db)),
    findToken: tokenFinder(services),
    scrape: startMetrics(services),
    stopping: stopping.signal,
    async findUnreadiness() {
      const answered = ping().then(
        () => true,
        () => false,
      );
      if (!(await Promise.race([answered, sleep(READY_TIMEOUT_MS, false, { ref: false })])))
        return "The database cannot be reached.";
      if (stopping.signal.aborted) return "The server is stopping.";
      return workerReady() ? null : "The worker is not claiming jobs.";
    },
  });

  const { host } = services.config;
  const errorHandler = (error: unknown) =>
    new HttpError("invalid", `Bad request: ${messageOf(error)}`).toResponse();
  const handle = getRequestListener(router.fetch, { errorHandler });
  const server = createServer(
    { keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: REQUEST_TIMEOUT_MS },
    (request, response) => void handle(request, response),
  );
  await once(server.listen(port, host), "listening").catch((error: unknown) => {
    const advice =
      "Choose another with --port, GATEFLEET_PORT (GATEFLEET_WORKER_PORT for a worker) or GATEFLEET_HOST.";
    throw new GatefleetError("invalid", `Cannot listen on ${host}:${port}: ${messageOf(error)}. ${advice}`);
  });

  const closed = new Promise((resolve) => server.on("close", resolve));
  return {
    port: (server.address() as AddressInfo).port,
    async stop(graceSeconds) {
      if (!stopping.signal.aborted) server.close();
      stopping.abort();
      const idle = setInterval(() => server.closeIdleConnections(), 20);
      const overdue = setTimeout(() => server.closeAllConnections(), graceSeconds * 1000);
      await closed;
      clearInterval(idle);
      clearTimeout(overdue);
    },
  };
}

import { STATUS_CODES } from "node:http";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { GatefleetError } from "../core/errors.ts";
import { receiveForgeEvent } from "../operations/receive-forge-event.ts";
import type { Services } from "../operations/services.ts";

/** A pull request's event is about 30 kB, plus its description. */
const MAX_BODY_MB = 5;

/** POST /webhooks/github and /webhooks/gitea. A signature stands in for the token. */
export function forgeWebhooks(services: Services): Hono {
  const app = new Hono();
  const limit = bodyLimit({
    maxSize: MAX_BODY_MB * 2 ** 20,
    onError: () => problem(413, `The body is larger than ${MAX_BODY_MB} MB. Send only pull request events.`),
  });
  for (const type of ["github", "gitea"] as const) {
    app.post(`/webhooks/${type}`, limit, async (context) => {
      const body = await context.req.arrayBuffer().catch(() => {
        throw new GatefleetError("invalid", "The body was cut off.");
      });
      const event = { type, headers: context.req.raw.headers, body: Buffer.from(body) };
      const tasks = await receiveForgeEvent(services, event);
      return context.json({ tasks }, tasks.length > 0 ? 202 : 200);
    });
  }
  return app.onError((error) => {
    if (error instanceof GatefleetError) {
      return problem(
        error.code === "unavailable" ? 503 : error.code === "forbidden" ? 403 : 400,
        error.message,
      );
    }
    services.store.logFault(error, "a webhook failed");
    return problem(500, "The event was not recorded. The server's log says why.");
  });
}

function problem(status: number, detail: string): Response {
  const body = { type: "about:blank", title: STATUS_CODES[status], status, detail };
  return Response.json(body, { status, headers: { "content-type": "application/problem+json" } });
}

import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { receiveForgeEvent } from "../operations/receive-forge-event.ts";
import type { Services } from "../operations/services.ts";
import { jsonResponse, Problem, problemOf } from "./problem.ts";

/** A pull request's event is about 30 kB, plus its description. */
const MAX_BODY_MB = 5;

/** POST /webhooks/github and /webhooks/gitea. A signature stands in for the token. */
export function forgeWebhooks(services: Services): Hono {
  const app = new Hono();
  const limit = bodyLimit({
    maxSize: MAX_BODY_MB * 2 ** 20,
    onError: () =>
      new Problem(
        "too_large",
        `The body is larger than ${MAX_BODY_MB} MB. Send only pull request events.`,
      ).toResponse(),
  });
  for (const type of ["github", "gitea"] as const) {
    app.post(`/webhooks/${type}`, limit, async (context) => {
      const body = await context.req.arrayBuffer().catch(() => {
        throw new Problem("invalid", "The body was cut off.");
      });
      const event = { type, headers: context.req.raw.headers, body: Buffer.from(body) };
      const tasks = await receiveForgeEvent(services, event);
      return jsonResponse({ tasks }, tasks.length > 0 ? 202 : 200);
    });
  }
  return app.onError((error) => {
    const problem = problemOf(error);
    if (problem.status >= 500) services.store.logFault(error, "a webhook was not recorded");
    return problem.toResponse();
  });
}

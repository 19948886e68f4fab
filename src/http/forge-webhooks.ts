import { OpenAPIHono } from "@hono/zod-openapi";
import { bodyLimit } from "hono/body-limit";
import type { ForgeSettings } from "../forge/forge.ts";
import { FORGES } from "../forge/forges.ts";
import { receiveForgeEvent } from "../operations/receive-forge-event.ts";
import type { Services } from "../operations/services.ts";
import { HttpError, jsonResponse, toHttpError } from "./http-error.ts";
import { PROBLEM_RESPONSE } from "./openapi.ts";

/** A pull request's event is about 30 kB, plus its description. */
const MAX_BODY_MB = 5;

/** POST /webhooks/github and /webhooks/gitea. A signature stands in for the token. */
export function forgeWebhooks(services: Services): OpenAPIHono {
  const app = new OpenAPIHono();
  const tooLarge = `The body is larger than ${MAX_BODY_MB} MB. Send only the events that docs/pull-requests.md lists.`;
  const limit = bodyLimit({
    maxSize: MAX_BODY_MB * 2 ** 20,
    onError: () => new HttpError("too_large", tooLarge).toResponse(),
  });
  for (const type of Object.keys(FORGES) as ForgeSettings["type"][]) {
    const { name, signatureHeader } = FORGES[type];
    // It is described but not validated, since the signature covers the body's raw bytes.
    app.openAPIRegistry.registerPath({
      method: "post",
      path: `/webhooks/${type}`,
      operationId: `receive${name}Event`,
      summary: `A ${name} webhook, signed with the secret of the policy's forge block.`,
      security: [],
      parameters: [{ name: signatureHeader, in: "header", required: true, schema: { type: "string" } }],
      requestBody: { required: true, content: { "application/json": { schema: { type: "object" } } } },
      responses: { "2XX": { description: "The event was handled or ignored." }, default: PROBLEM_RESPONSE },
    });
    app.post(`/webhooks/${type}`, limit, async (c) => {
      const body = await c.req.arrayBuffer().catch(() => {
        throw new HttpError("invalid", "The body was cut off.");
      });
      const event = {
        type,
        headers: c.req.raw.headers,
        body: Buffer.from(body),
      };
      const tasks = await receiveForgeEvent(services, event);
      return jsonResponse({ tasks }, tasks.length > 0 ? 202 : 200);
    });
  }
  app.onError((thrown) => {
    const error = toHttpError(thrown);
    if (error.status >= 500) services.store.logFault(thrown, "a webhook was not recorded");
    return error.toResponse();
  });
  return app;
}

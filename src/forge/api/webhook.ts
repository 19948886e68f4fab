import { createHmac, timingSafeEqual } from "node:crypto";
import { z } from "zod";
import { GatefleetError } from "../../core/errors.ts";
import { parseInput } from "../../core/names.ts";
import type { ChangedPullRequest, WebhookRequest } from "../forge.ts";

const payloadSchema = z.object({
  action: z.string(),
  pull_request: z.object({
    number: z
      .int()
      .positive()
      .max(2 ** 40),
  }),
  repository: z.object({ full_name: z.string() }),
});

/** Returns a test for whether a secret made the signature. It computes one HMAC for each distinct secret. */
export function hmacVerifier(signature: string | null, signed: Buffer): (secret: string) => boolean {
  const given = /^(?:sha256=)?([0-9a-f]{64})$/i.exec(signature ?? "")?.[1];
  if (!given) return () => false;
  const results = new Map<string, boolean>();
  return (secret) => {
    const valid =
      results.get(secret) ??
      timingSafeEqual(createHmac("sha256", secret).update(signed).digest(), Buffer.from(given, "hex"));
    results.set(secret, valid);
    return valid;
  };
}

/** The pull request that an event names, or null unless it is one of these events, with one of its actions. */
export function readPullRequestEvent(
  request: WebhookRequest,
  eventHeader: string,
  events: Map<string, string[]>,
): ChangedPullRequest | null {
  const name = request.headers.get(eventHeader);
  if (!name) throw new GatefleetError("invalid", `The request has no ${eventHeader} header.`);
  const actions = events.get(name);
  if (!actions) return null;

  let payload: unknown;
  try {
    payload = JSON.parse(payloadOf(request).toString());
  } catch {
    throw new GatefleetError(
      "invalid",
      "The body is neither JSON nor a form with JSON in its `payload` field.",
    );
  }
  const { action, pull_request: pull, repository } = parseInput(payloadSchema, payload);
  return actions.includes(action) ? { repository: repository.full_name, number: pull.number } : null;
}

/** The event's JSON: the body, or the `payload` field if the body is a form. */
export function payloadOf({ headers, body }: WebhookRequest): Buffer {
  const isForm = /^application\/x-www-form-urlencoded/i.test(headers.get("content-type") ?? "");
  return isForm ? Buffer.from(new URLSearchParams(body.toString()).get("payload") ?? "") : body;
}

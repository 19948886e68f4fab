import { createHmac, timingSafeEqual } from "node:crypto";
import { z } from "zod";
import { GatefleetError } from "../../core/errors.ts";
import { parseInput } from "../../core/names.ts";
import type { EventSubject, ForgeEvent, WebhookRequest } from "../forge.ts";

/** An event that can change a task if it has one of these actions, and how to read it. */
export interface EventKind {
  actions: string[];
  schema: z.ZodType<EventSubject>;
}

const envelopeSchema = z.object({ action: z.string(), repository: z.object({ full_name: z.string() }) });

const pullRequestSchema = z
  .object({
    pull_request: z.object({
      number: z
        .int()
        .positive()
        .max(2 ** 40),
    }),
  })
  .transform(({ pull_request: { number } }) => ({ type: "pull_request" as const, number }));

export const pullRequestEvent = (...actions: string[]): EventKind => ({ actions, schema: pullRequestSchema });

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

/** Null unless the request is one of these events, with one of its actions. */
export function readEvent(
  request: WebhookRequest,
  eventHeader: string,
  events: Map<string, EventKind>,
): ForgeEvent | null {
  const name = request.headers.get(eventHeader);
  if (!name) throw new GatefleetError("invalid", `The request has no ${eventHeader} header.`);
  const kind = events.get(name);
  if (!kind) return null;

  let payload: unknown;
  try {
    payload = JSON.parse(payloadOf(request).toString());
  } catch {
    throw new GatefleetError(
      "invalid",
      "The body is neither JSON nor a form with JSON in its `payload` field.",
    );
  }
  const { action, repository } = parseInput(envelopeSchema, payload);
  if (!kind.actions.includes(action)) return null;
  return { ...parseInput(kind.schema, payload), repository: repository.full_name };
}

/** The event's JSON: the body, or the `payload` field if the body is a form. */
export function payloadOf({ headers, body }: WebhookRequest): Buffer {
  const isForm = /^application\/x-www-form-urlencoded/i.test(headers.get("content-type") ?? "");
  return isForm ? Buffer.from(new URLSearchParams(body.toString()).get("payload") ?? "") : body;
}

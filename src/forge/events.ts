import { createHmac, timingSafeEqual } from "node:crypto";
import { z } from "zod";
import { GatefleetError } from "../core/errors.ts";
import { parseInput } from "../core/names.ts";
import type { Forge } from "../core/policy/forge.ts";

/** A webhook request as it arrived. */
export interface ForgeEvent {
  type: Forge["type"];
  headers: Headers;
  body: Buffer;
}

export const SIGNATURE_HEADERS = { github: "x-hub-signature-256", gitea: "x-gitea-signature" };

/** `edited` covers a new target. Gitea says `synchronized`. */
const ACTIONS = ["opened", "reopened", "closed", "edited", "synchronize", "synchronized"];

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

/** Returns a test for whether a secret signed the event. It computes one signature for each distinct secret. */
export function verifierOf(event: ForgeEvent): (secret: string) => boolean {
  const given = /^(?:sha256=)?([0-9a-f]{64})$/i.exec(
    event.headers.get(SIGNATURE_HEADERS[event.type]) ?? "",
  )?.[1];
  if (!given) return () => false;
  // Gitea signs the JSON even where it sends it inside a form.
  const signed = event.type === "gitea" && isForm(event) ? jsonOf(event) : event.body;
  const results = new Map<string, boolean>();
  return (secret) => {
    const valid =
      results.get(secret) ??
      timingSafeEqual(createHmac("sha256", secret).update(signed).digest(), Buffer.from(given, "hex"));
    results.set(secret, valid);
    return valid;
  };
}

/** Which pull request an event is about, or null if it cannot change a task. Nothing else in it is used. */
export function subjectOf(event: ForgeEvent): { repository: string; number: number } | null {
  const header = `x-${event.type}-event`;
  const name = event.headers.get(header);
  if (!name) throw new GatefleetError("invalid", `The request has no ${header} header.`);
  if (name !== "pull_request") return null;

  let payload: unknown;
  try {
    payload = JSON.parse(jsonOf(event));
  } catch {
    throw new GatefleetError(
      "invalid",
      "The body is neither JSON nor a form with JSON in its `payload` field.",
    );
  }
  const { action, pull_request: pull, repository } = parseInput(payloadSchema, payload);
  return ACTIONS.includes(action) ? { repository: repository.full_name, number: pull.number } : null;
}

const isForm = ({ headers }: ForgeEvent) =>
  /^application\/x-www-form-urlencoded/i.test(headers.get("content-type") ?? "");

function jsonOf(event: ForgeEvent): string {
  const text = event.body.toString();
  return isForm(event) ? (new URLSearchParams(text).get("payload") ?? "") : text;
}

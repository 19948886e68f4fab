import { z } from "zod";
import { checkResultSchema } from "./findings.ts";
import { gateSchema } from "./gates.ts";
import type { TaskKey } from "./names.ts";
import { ORIGINS, STATUSES } from "./task.ts";

export const verdictFields = {
  verdict: z.enum(["approved", "changes_requested", "overridden"]),
  checks: z.array(checkResultSchema),
  /** Says so when no check applied, or who waived the gate and why. */
  note: z.string().optional(),
};

const operator = { by: z.string(), reason: z.string().optional() };
const entry = <Type extends string, Shape extends z.ZodRawShape>(type: Type, data: Shape) =>
  z.object({ type: z.literal(type), data: z.object(data) });

/** Built on demand, since only the HTTP API's description needs it at run time. */
export function eventSchema() {
  const detail = z.discriminatedUnion("type", [
    entry("submitted", { by: z.string(), base: z.string().nullable(), baseTip: z.string().optional() }),
    entry("recorded", { by: z.string() }),
    entry("claimed", { worker: z.string(), work: z.string(), attempt: z.string() }),
    entry(
      "checked",
      checkResultSchema.pick({ name: true, outcome: true, durationMs: true, reusedFrom: true }).shape,
    ),
    entry("verdict", {
      ...verdictFields,
      attempt: z.string().optional(),
      landing: z.literal(true).optional(),
    }),
    entry("correction", { id: z.string(), reason: z.string(), remaining: z.number() }),
    entry("fixed", { commit: z.string() }),
    entry("delivered", { id: z.string(), agent: z.string() }),
    entry("parked", { check: z.string(), on: z.string(), command: z.string().optional() }),
    entry("posted", { check: z.string(), outcome: z.string(), by: z.string() }),
    entry("answered", { id: z.string(), command: z.string(), approved: z.boolean(), ...operator }),
    entry("deferred", { reason: z.string(), seconds: z.number() }),
    entry("handed_over", { worker: z.string() }),
    entry("taken_over", { worker: z.string(), reason: z.string() }),
    entry("rescued", { reason: z.string(), action: z.string() }),
    entry("blocked", { origin: z.enum(ORIGINS), reason: z.string() }),
    entry("held", { concerns: z.number() }),
    entry("accepted", operator),
    entry("rejected", operator),
    entry("queued", { base: z.string(), ...operator }),
    entry("tested", {
      commit: z.string(),
      changes: z.number(),
      outcome: z.enum(["passed", "failed", "unjudged"]),
      /** The task that keeps the trial's logs. */
      logs: z.string(),
    }),
    entry("paused", { reason: z.string() }),
    entry("pushing", { commit: z.string() }),
    entry("merged", { baseTip: z.string().optional(), commit: z.string().optional() }),
    entry("landed_earlier", { head: z.string(), commit: z.string() }),
    entry("retried", operator),
    entry("cancelled", operator),
  ]);
  const place = z.object({
    seq: z.number(),
    at: z.string(),
    round: z.number(),
    head: z.string(),
    gate: gateSchema.nullable(),
    /** The task's status once the whole transition was applied. */
    status: z.enum(STATUSES),
  });
  return z.intersection(place, detail);
}

/** A row of `engine.events`. */
export type TaskEvent = TaskKey & z.infer<ReturnType<typeof eventSchema>>;
export type EventType = TaskEvent["type"];
export type EventData<Type extends EventType> = Extract<TaskEvent, { type: Type }>["data"];

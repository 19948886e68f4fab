import { z } from "zod";
import type { TaskEvent } from "./events.ts";
import { CHANGE_CHECK } from "./gate-plan.ts";
import { type Gate, gateSchema } from "./gates.ts";
import type { Policy } from "./policy/policy.ts";
import type { Task } from "./task.ts";

/** A waived gate, and what its checks had said about the commit. */
export const waiverViewSchema = z.object({
  gate: gateSchema,
  by: z.string(),
  reason: z.string(),
  /** The gate's checks that neither passed nor failed this commit, in any round. */
  notRun: z.array(z.string()),
  /** Those whose last result for this commit was a failure. */
  failed: z.array(z.string()),
});
export type WaiverView = z.infer<typeof waiverViewSchema>;

/** The task's waivers, with what its event log says about their checks. */
export function waiversOf({ head, state }: Task, policy: Policy, events: TaskEvent[]): WaiverView[] {
  return (state.waivers ?? []).map(({ gate, by, reason }) => {
    const outcomes = lastOutcomes(events, head, gate);
    const names = policy[gate].map(({ name }) => name);
    return {
      gate,
      by,
      reason,
      notRun: names.filter((name) => !outcomes.has(name)),
      failed: [...new Set([CHANGE_CHECK, ...names])].filter((name) => outcomes.get(name) === "failed"),
    };
  });
}

function lastOutcomes(events: TaskEvent[], head: string, gate: Gate): Map<string, string> {
  const results = events.filter((event) => event.head === head && event.gate === gate).flatMap(resultsIn);
  const given = results.filter(({ outcome }) => outcome === "passed" || outcome === "failed");
  return new Map(given.map(({ name, outcome }) => [name, outcome]));
}

function resultsIn({ type, data }: TaskEvent): { name: string; outcome: string }[] {
  if (type === "checked") return [data];
  if (type === "posted") return [{ name: data.check, outcome: data.outcome }];
  // A landing's verdict is about the commit that the queue made.
  return type === "verdict" && !data.landing ? data.checks : [];
}

/** What a waiver let by, as sentences such as "Failed: tests." There are none if every check had passed. */
export function describeWaivedChecks(
  { failed, notRun }: WaiverView,
  show = (name: string) => name,
): string[] {
  const list = (label: string, names: string[]) =>
    names.length > 0 ? [`${label}: ${names.map((name) => show(name)).join(", ")}.`] : [];
  return [...list("Failed", failed), ...list("Never ran", notRun)];
}

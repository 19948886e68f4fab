import { z } from "zod";
import { Fault, messageOf } from "../core/errors.ts";
import { findingSchema, type Judgement } from "../core/findings.ts";
import type { Gate } from "../core/gates.ts";
import type { Metadata } from "../core/metadata.ts";
import { parseInput } from "../core/names.ts";
import type { Workspace } from "../workspace/types.ts";

/** What a `custom` check or agent is given. */
export interface CustomContext {
  projectId: string;
  taskId: string;
  round: number;
  gate: Gate;
  head: string;
  /** The merge base. Null when the project has no repository. */
  base: string | null;
  description: string | null;
  /** What the submitter attached to the task. */
  metadata: Metadata | null;
  /** Fires at the time-out, when the round is superseded, and when the worker hands over. */
  signal: AbortSignal;
  /** Adds a line to what `gatefleet logs` prints. */
  log: (line: string) => void;
  /** A pristine checkout of the head, set up. It is removed when the function ends. */
  workspace: () => Promise<Workspace>;
}

const resultSchema = z.discriminatedUnion("outcome", [
  z.object({ outcome: z.enum(["passed", "failed"]), findings: z.array(findingSchema).default([]) }),
  z.object({ outcome: z.literal("skipped"), reason: z.string().default("The check skipped itself.") }),
  z.object({
    outcome: z.literal("broken"),
    reason: z.string().default("The check could not judge."),
    /** Try again after the retry delays instead of blocking the task. */
    retry: z.boolean().default(false),
  }),
]);
export type CustomResult = z.input<typeof resultSchema>;
export type CustomCheck = (context: CustomContext) => CustomResult | Promise<CustomResult>;

export type Skip = { outcome: "skipped"; reason: string };

/** Whatever a function returns is outside data: anything but a valid result is a fault, never a pass. */
export function readCustomResult(returned: unknown): Judgement | Skip {
  let result;
  try {
    result = parseInput(resultSchema, returned);
  } catch (error) {
    throw new Fault(`The custom check returned no valid result. ${messageOf(error)}`);
  }
  if (result.outcome === "broken") throw new Fault(result.reason, { transient: result.retry });
  return result;
}

import type { CustomCheck, CustomContext } from "../src/checks/custom.ts";
import type { Correction } from "../src/core/correction.ts";

/** Takes a correction. The agent submits a new commit, from inside this function or later. */
export type CustomAgent = (correction: Correction, context: CustomContext) => unknown;

export interface WorkerOptions {
  /** Checks and agent runs at once. Default: `GATEFLEET_CONCURRENCY`. */
  concurrency?: number;
  /** Functions for the policies' `custom` checks, by the check's name. */
  checks?: Record<string, CustomCheck>;
  /** Functions for `custom` agents, by the agent's name. */
  agents?: Record<string, CustomAgent>;
}

import type { CustomCheck, CustomContext } from "../src/checks/custom.ts";
import type { Correction } from "../src/core/correction.ts";
import type { Services } from "../src/operations/services.ts";

/** Takes a correction. The agent submits a new commit, from inside this function or later. */
export type CustomAgent = (correction: Correction, context: CustomContext) => unknown;

/** What all of one worker's attempts share. */
export interface Crew {
  services: Services;
  checks: Map<string, CustomCheck>;
  agents: Map<string, CustomAgent>;
  /** Parked reviewers' conversations, by task. */
  conversations: Map<string, { round: number; check: string; memory: unknown }>;
  /** The worker is stopping, so a check that starts now would probably be cut short. */
  draining: boolean;
}

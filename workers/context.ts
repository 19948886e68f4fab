import type { CustomCheck } from "../src/checks/custom.ts";
import type { Services } from "../src/operations/services.ts";
import type { Slots } from "../src/store/slots.ts";
import type { CustomAgent } from "./options.ts";
import type { ReviewCaller } from "./review-caller.ts";

/** What all of one worker's jobs share. */
export interface WorkerContext {
  workerId: string;
  services: Services;
  /** For gates, agents and the trials of a landing. */
  slots: Slots;
  checks: Map<string, CustomCheck>;
  agents: Map<string, CustomAgent>;
  /** By task: the conversation of a reviewer that waits for an approval or for its model, and whose it is. */
  conversations: Map<string, { owner: string; memory: unknown }>;
  reviewCaller: ReviewCaller;
  /** The worker is stopping, so a check that starts now would probably be cut short. */
  draining: boolean;
  /** Fires when the worker has stopped, or has run out of grace. Nothing waits for the database after that. */
  stopped: AbortSignal;
}

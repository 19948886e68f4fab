import type { Finding, Judgement } from "../core/findings.ts";
import type { ModelWait, RateLimit } from "../core/model-limit.ts";
import type { Change } from "../git/types.ts";
import type { OpenOptions, Workspace } from "../workspace/types.ts";

/** The cycle waits, without a slot, for a person to approve a command, or for its model. */
export type Parked = {
  outcome: "parked";
  timeoutSeconds: number;
  /** It stays in this worker, and comes back as `context.review.memory` if the wait ends with the worker alive. */
  memory: unknown;
} & ({ command: string } | { model: ModelWait });

/** How a check ends. A check that cannot judge throws a Fault, and is `broken`. */
export type CheckEnding = Judgement | Parked;

/** What a built-in check is given. The runner masks and bounds all that a check returns, logs or throws. */
export interface CheckContext {
  projectId: string;
  taskId: string;
  round: number;
  description: string | null;
  change: Change;
  /** Fires when the round is superseded, the worker stops, or the check has used all the time it could need. */
  signal: AbortSignal;
  /** Adds to the output that `gatefleet logs` prints. */
  log: (text: string) => void;
  /** Hides the change's secrets and the passed values. Call it before cutting text, and before text leaves the worker. */
  mask: (text: string) => string;
  /** A new pristine tree on each call. The runner gives it back. */
  workspace: (options?: OpenOptions) => Promise<Workspace>;
}

export interface ReviewerContext extends CheckContext {
  review: ReviewContext;
}

/** A review's share of its API key. A review that is given a wait has lost its share, and must park. */
export interface ModelShare {
  /** Takes the share, or keeps it. Every request is announced as `asking`, since another worker may have met a 429. */
  take(as: "running" | "asking"): Promise<ModelWait | undefined>;
  replied(): Promise<void>;
  /** Pauses the key on every worker. */
  refused(refusal: RateLimit): Promise<ModelWait>;
}

export interface ReviewContext {
  share: ModelShare;
  maxIterations: number;
  /** Tokens that the task's reviews had used when this check started. */
  tokensUsed: number;
  /** Durably adds to the task's tokens and returns the new total. */
  spend: (tokens: number) => Promise<number>;
  /** What people have answered this reviewer in this round, by whole command. */
  answers: { command: string; approved: boolean; reason?: string }[];
  /** What this check parked with, if this worker still has it. */
  memory: unknown;
  /** This check's latest judgement in an earlier round. The repository may no longer have its head. */
  earlier: () => Promise<{ round: number; head: string; findings: Finding[] } | null>;
}

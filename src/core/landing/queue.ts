import type { FaultDetails } from "../errors.ts";
import type { CheckResult } from "../findings.ts";
import type { Gate } from "../gates.ts";
import { needsTree, type Policy } from "../policy/policy.ts";
import type { Task } from "../task.ts";
import type { Candidate, Experience } from "./plan.ts";
import type { Suspect } from "./suspects.ts";

const EXPERIENCES_KEPT = 1024;

/** Each base branch of a project has one queue. */
export interface QueueKey {
  projectId: string;
  base: string;
}

/** A task in a queue. */
export interface QueuedChange extends Pick<
  Task,
  "taskId" | "round" | "head" | "base" | "baseTip" | "rulesId" | "source"
> {
  queuedAt: string;
  /** When `land` was last given for it. */
  askedAt: string;
  isWaived: boolean;
  paused: string | null;
}

export interface Rejection {
  gate: Gate;
  checks: CheckResult[];
}

/** A trial runs the checks that need a tree on one commit of the stack. */
export type TrialResult =
  { type: "passed" } | ({ type: "failed" } & Rejection) | { type: "unjudged"; fault: FaultDetails };

/** What the trials of one commit came to. */
export interface TrialRecord {
  /** The numbers of those that have ended. */
  ended: number[];
  passed?: true;
  failures: number;
  /** The last failure, or else the lasting fault that counts as one. */
  blame?: Rejection | { reason: string };
  /** Why the last trial could not judge, and how many in a row could not. */
  stall?: { isRed: boolean; reason: string; count: number; at: string };
}

/** A push that may have reached the remote, or may yet. */
export interface Push {
  commit: string;
  changes: (Pick<Task, "taskId" | "round" | "head"> & { commit: string })[];
}

/** The `state` of a row of `engine.landing_queues`. */
export interface QueueState {
  /** The rules under which `trials` were made. */
  rulesId?: string;
  /** By commit. */
  trials: Record<string, TrialRecord>;
  /** Where the search for a bad change has got to. Unlike `trials`, it outlasts a move of the base. */
  suspects?: Suspect[];
  /** Each can succeed only while the base is at `onto`. They are settled once it is not. */
  pushes?: { onto: string; sent: Push[] };
  /** The tip that this queue last gave the base, and when. */
  landed?: { commit: string; at: string };
  /** When the latest pause began. */
  pausedAt?: string;
  recent: Experience[];
}

export const NO_TRIALS: TrialRecord = { ended: [], failures: 0 };

/** The policy of a trial. Reviews are not repeated, and the other checks read only a change's own commits. */
export function trialPolicyOf(policy: Policy): Policy {
  const keep = (gate: Gate) => policy[gate].filter((check) => needsTree(check) && check.type !== "review");
  return { ...policy, qa: keep("qa"), secops: keep("secops") };
}

export const remember = (recent: Experience[], ...more: Experience[]): Experience[] =>
  [...recent, ...more].slice(-EXPERIENCES_KEPT);

export function addTrial(
  { ended, failures, blame, stall, passed }: TrialRecord,
  number: number,
  result: TrialResult,
  { now, delays }: { now: string; delays: number[] },
): TrialRecord {
  const record = { ended: [...ended, number], failures, blame, passed };
  if (result.type === "passed") return { ...record, passed: true };
  if (result.type === "failed")
    return { ...record, failures: failures + 1, blame: { gate: result.gate, checks: result.checks } };
  const { origin, transient, reason } = result.fault;
  const count = (stall?.count ?? 0) + 1;
  if (origin === "base" || (transient && count <= delays.length))
    return { ...record, stall: { isRed: origin === "base", reason, count, at: now } };
  // One change may be the cause, so the batch is split as for a failure.
  return { ...record, failures: failures + 1, blame: { reason } };
}

/** A stall holds until its delay is over, or until someone has given `land` again. */
export function outcomeOf(
  { passed, failures, stall }: TrialRecord,
  { now, askedAt, delays }: { now: string; askedAt: string; delays: number[] },
): Candidate["outcome"] {
  if (passed) return "passed";
  if (!stall) return failures > 0 ? "failed" : "untested";
  const stalledMs = Date.parse(stall.at);
  const delayMs = 1000 * (delays[stall.count - 1] ?? delays.at(-1) ?? 0);
  if (Date.parse(now) >= stalledMs + delayMs || Date.parse(askedAt) > stalledMs) return "untested";
  return stall.isRed ? "red" : "delayed";
}

import type { StoredCorrection } from "./correction.ts";
import type { CheckResult, Judgement, TaskConcern } from "./findings.ts";
import type { Gate } from "./gates.ts";
import type { Metadata } from "./metadata.ts";
import type { ModelWait } from "./model-limit.ts";
import type { TaskKey } from "./names.ts";
import type { Policy } from "./policy/policy.ts";

export const STATUSES = [
  "awaiting_qa",
  "awaiting_secops",
  "awaiting_correction",
  "held",
  "awaiting_user",
  "landing",
  "merged",
  "blocked",
  "cancelled",
] as const;
export type Status = (typeof STATUSES)[number];

export const ORIGINS = ["policy", "infra", "model", "agent", "base"] as const;
export type Origin = (typeof ORIGINS)[number];

/** A project's repository and policy at one moment. The id is their hash, so a round can be bound to them. */
export interface Rules {
  id: string;
  /** Null when heads are opaque revisions. */
  repo: string | null;
  policy: Policy;
  /**
   * Why this version cannot read the stored policy, which a newer one may have written. `policy` is then as
   * it was stored: good enough to record results and show the task, but not to judge by.
   */
  unreadable?: string;
}

/** What a round judges. */
export interface Revision {
  head: string;
  /** The merge base. Null without a repository, like the tip and the two branches. */
  base: string | null;
  /** Where the base branch stood. Checks run on its merge with the head. A round of format 1 has none, and uses `base`. */
  baseTip: string | null;
  baseBranch: string | null;
  /** The branch that a command agent may move. */
  branch: string | null;
}

/**
 * `run`: only that command executes the task. `forge`: a pull request or a merge group.
 * `fork`: the same with a fork's code. Its commands get no variables, and it has no agent.
 */
export type Source = "direct" | "run" | "forge" | "fork";

/** A person's answer holds for the one reviewer that asked, since each reviewer has its own grants. */
export interface Answer {
  gate: Gate;
  check: string;
  command: string;
  approved: boolean;
  reason?: string;
}

/** What is known within one round. A new round starts with none of it. */
export interface RoundState {
  /** The latest result of each check of the current gate. */
  results?: CheckResult[];
  /** Results of `external` checks, which may arrive before their turn. */
  posted?: (Judgement & { name: string })[];
  /** The command that a reviewer is waiting to run. */
  approval?: { id: string; check: string; command: string };
  answers?: Answer[];
  /** Why a reviewer last had to wait for its model, and when it gives up. The model's next reply clears it. */
  modelWait?: ModelWait & { deadline: string };
  correction?: StoredCorrection;
  /** The command agent's commit, recorded before it is pushed. */
  fix?: string;
  delivered?: boolean;
  /** Why the last attempt could not finish, while its retry is not yet due. */
  fault?: string;
  /** What the running attempt is waiting for before it can begin. */
  stalledOn?: "fetch" | "other_jobs" | "base_run";
  /** Why a worker left the job to its peers. */
  declined?: string;
  /** The gate at which the task was blocked. */
  blockedAt?: Gate;
  /** The cap's block, if the task was cancelled or run again while under it. */
  cap?: { gate: Gate; reason: string };
  /** What the gates that approved want a person to look at. */
  concerns?: TaskConcern[];
  /** How many warnings those gates gave. */
  warnings?: number;
  /** One of those gates took a result from an earlier commit. */
  reused?: boolean;
  /** Who accepted the concerns. */
  acceptedBy?: string;
  /** Set while the task is `landing`. */
  landing?: Landing;
  /** The commit by which the landing queue put the change on its base. */
  landedAs?: string;
  /**
   * The head, base or policy was recorded after the cap blocked the task, so no gate has seen them together.
   * Or the task was cancelled under SecOps' cap, with no approval by QA in this round.
   */
  unjudged?: boolean;
  /** The task was sent back or blocked by a merge conflict or a failed landing, which no waiver removes. */
  obstacle?: "conflict" | "landing";
}

export interface Landing {
  /** The branch, which names the queue. */
  base: string;
  by: string;
  /** When `land` was last given. */
  askedAt: string;
  /** The commit of a recorded push that holds the change. */
  pushing?: string;
  /** Why the queue is paused. */
  paused?: string;
}

export interface Waiver {
  gate: Gate;
  by: string;
  reason: string;
}

/** A commit that the forge's own merge queue has made of some pull requests, to put it on the base. */
export interface MergeGroup {
  pulls: { number: number; head: string }[];
}

/** What outlives a round. */
export interface TaskState {
  /** The latest submission's number in the sequence of all submissions. */
  ticket: number;
  /** The head that was last submitted. It differs from the task's once a command agent has fixed it. */
  submitted: string;
  /** The branch that has the head, if a command agent made it. */
  fixBranch?: string;
  /** The value of `tokensUsed` at the last `retry`, from which the budget counts. */
  budgetFrom?: number;
  /** Corrections sent for merge conflicts and failed landings, which neither gate counts. */
  conflicts?: number;
  /** The time of the last `retry`. No run from before it is reused. */
  retriedAt?: string;
  /** Gates that an operator waived for the current head, base and policy, until a cancel or a retry's new round. */
  waivers?: Waiver[];
  /** Set if the task judges one. It then has no agent and no other commit, and only the forge lands it. */
  mergeGroup?: MergeGroup;
  /** The latest corrections, oldest first and the present one included, for the prompts of later ones. */
  rejections?: Pick<StoredCorrection, "id" | "head" | "reason">[];
  /** From the latest submission that gave any. */
  metadata?: Metadata;
}

/** A row of `engine.tasks`. Times are ISO strings from the database's clock. */
export interface Task extends TaskKey, Revision {
  status: Status;
  round: number;
  source: Source;
  rulesId: string;
  description: string | null;
  qaCorrections: number;
  secopsCorrections: number;
  blockedOrigin: Origin | null;
  blockedReason: string | null;
  waitingOn: string | null;
  /** When a parked cycle or a silent agent has been waited for long enough. */
  deadline: string | null;
  tokensUsed: number;
  /** The number of the task's latest event. */
  seq: number;
  state: TaskState;
  roundState: RoundState;
  createdAt: string;
  /** When the status or the round last changed. */
  updatedAt: string;
}

/** The gate that owns the task's status, if one does. */
export function gateOf({ status }: Pick<Task, "status">): Gate | null {
  return status === "awaiting_qa" ? "qa" : status === "awaiting_secops" ? "secops" : null;
}

export const hasPassed = ({ status }: Pick<Task, "status">): boolean =>
  status === "awaiting_user" || status === "landing" || status === "merged";

export const tipOf = ({ base, baseTip }: Pick<Revision, "base" | "baseTip">): string | null =>
  baseTip ?? base;

/** Whether a retry looks at the base again. A `run` or a merge group keeps the tip that it was asked about. */
export const followsBase = (task: Task): task is Task & { baseBranch: string } =>
  task.baseBranch !== null && task.source !== "run" && !task.state.mergeGroup;

export function agentOf(task: Pick<Task, "source">, policy: Policy): Policy["agent"] {
  return task.source === "fork" ? { type: "external" } : policy.agent;
}

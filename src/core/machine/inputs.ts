import type { FaultDetails } from "../errors.ts";
import type { EventData } from "../events.ts";
import type { CheckResult, Judgement } from "../findings.ts";
import type { Gate } from "../gates.ts";
import type { Metadata } from "../metadata.ts";
import type { ModelWait } from "../model-limit.ts";
import type { MergeGroup, Revision, RoundState, Rules, Source } from "../task.ts";

export interface Submit {
  type: "submit";
  rules: Rules;
  revision: Revision;
  source: Source;
  description: string | undefined;
  /** Replaces the task's, even if the submission changes nothing else. */
  metadata?: Metadata;
  /** Its number in the sequence of all submissions. It is drawn before the refs are pinned, so that a slow pin cannot undo a later one. */
  ticket: number;
  /** Undoes a cancel that was the author's own doing, such as closing a pull request. It does not lift the cap. */
  reopen?: boolean;
  /** No earlier run is reused, as after `retry`. */
  again?: boolean;
  mergeGroup?: MergeGroup;
  by: string;
}

export interface Operator {
  by: string;
  reason?: string;
}

/** The commit and the round that a person was looking at. What is left out is not compared. */
export interface Seen {
  head?: string;
  round?: number;
}

/** What a person can do to a task. The machine refuses it if the task is no longer as they saw it. */
export type Action = Operator &
  Seen &
  /** `revision` is the head, pinned against the base as it stands now. */
  (
    | { type: "retry"; revision?: Revision }
    | { type: "cancel" }
    | { type: "override"; head: string; gate?: Gate; reason: string }
    | { type: "accept"; head: string }
    | { type: "reject"; head: string; reason: string }
    | { type: "land"; head: string }
  );

/** Why a worker no longer runs an attempt. Only the last two count against the cycle. */
export type ReleaseCause = "hand_over" | "database_outage" | "worker_died" | "worker_silent";

/** A check waits: for the approval of a `command`, for its `model`, or else for an external result. */
export interface Parking {
  check: string;
  timeoutSeconds: number;
  command?: string;
  model?: ModelWait;
  /** The worker keeps a reviewer's conversation, so the cycle must come back to it. */
  hasConversation?: boolean;
}

/** What the attempt that holds a job reports. */
export type Report =
  | { type: "progress"; results: CheckResult[]; subagent: string }
  | { type: "stall"; on: RoundState["stalledOn"] }
  | { type: "spend"; tokensUsed: number }
  | { type: "judge"; results: CheckResult[]; fault?: FaultDetails }
  | ({ type: "park"; results: CheckResult[] } & Parking)
  | { type: "fault"; fault: FaultDetails }
  | { type: "fix"; commit: string }
  | { type: "deliver"; next?: Revision; fixBranch?: string }
  | { type: "hand_over"; results: CheckResult[] };

export interface Sweep {
  type: "sweep";
  /** What the sweep saw of the row's job. It holds only while the row still names that job. */
  seen?: { jobId: string | null; job: "gone" | "active" };
}

/** What a landing queue has done with one of its tasks. */
export type LandingNews =
  /** Without `trial`, it only carries check runs. */
  | { type: "tested"; trial?: EventData<"tested"> }
  | { type: "pushing"; commit: string }
  | { type: "not_pushed" }
  /** It has no `commit` if someone else merged the change. */
  | { type: "landed"; baseTip: string; commit?: string }
  /** `others` name what the base has taken in since the change passed. */
  | { type: "clashed"; gate: Gate; checks: CheckResult[]; baseTip: string; others: string[] }
  | { type: "unjudged"; reason: string }
  | { type: "paused"; reason: string | null };

/** Everything that can happen to a task. */
export type Input =
  | Submit
  | { type: "claim"; jobId: string; worker: string; attempt: string }
  | { type: "decline"; reason: string }
  | (Report & { attempt: string })
  | { type: "release"; worker: string; attempt: string | null; cause: ReleaseCause }
  | Sweep
  | { type: "post"; check: string; head: string; round: number; judgement: Judgement; by: string }
  | ({ type: "answer"; id: string; approved: boolean } & Operator)
  /** A share of its model is kept for the task's review. */
  | { type: "model_free" }
  | Action
  | { type: "rerun"; head: string; round: number; revision?: Revision; by: string }
  | { type: "landing"; round: number; head: string; news: LandingNews }
  | { type: "base_moved"; round: number; revision: Revision }
  | { type: "merged"; head: string; baseTip?: string };

export type InputOf<Type extends Input["type"]> = Input & { type: Type };

import type { Gate } from "./gates.ts";
import type { TaskKey } from "./names.ts";
import { gateOf, type Task } from "./task.ts";

/** What a job does. They are in the order in which workers take them: what is started is finished first. */
export const WORKS = ["secops", "correct", "qa"] as const;
export type Work = (typeof WORKS)[number];

/** A row of `engine.gate_states`. A task has at most one. */
export interface Cycle extends TaskKey {
  gate: Gate;
  step: "in_progress" | "dispatch_pending";
  subagent: string | null;
  nextAction: "run_secops" | "correct" | null;
  correctionReason: string | null;
  correctionDiagnosis: string | null;
  /** The one job that may take the cycle further. Null while it is parked. */
  jobId: string | null;
  /** The worker that runs the attempt or, without an attempt, that holds a reviewer's conversation. */
  workerId: string | null;
  /** The fence: new for each claim, and checked on every write by a worker. */
  attempt: string | null;
  losses: number;
  faults: number;
  dueAt: string | null;
  parked: "external" | "approval" | "model" | null;
  /** The number of the submission that queued the round, until the round is started. */
  turn: number | null;
  insertedAt: string;
  updatedAt: string;
}

/** What the row asks for. Null for a row that makes no sense. */
export function workOf({ gate, step, nextAction }: Cycle): Work | null {
  if (gate !== "qa" && gate !== "secops") return null;
  if (step === "in_progress") return gate;
  if (step !== "dispatch_pending") return null;
  return nextAction === "correct" ? "correct" : nextAction === "run_secops" ? "secops" : null;
}

/** Whether the row asks for what the task's status calls for. */
export function fits(cycle: Cycle, task: Task): boolean {
  const work = workOf(cycle);
  return work === "correct" ? task.status === "awaiting_correction" : work !== null && work === gateOf(task);
}

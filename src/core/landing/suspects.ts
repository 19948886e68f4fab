// Someone else's push gives every commit of the stack a new id, so its trials count no more. The search for a bad
// change takes many trials, and would never end on a busy base if it began anew each time.
import type { Task } from "../task.ts";
import type { Candidate } from "./plan.ts";

type Change = Pick<Task, "taskId" | "round">;

/** A change that was the topmost in a failed trial, on whichever tip. */
export interface Suspect extends Change {
  /** How many of those trials held no other change. */
  failuresAlone: number;
}

const isSame = (a: Change, b: Change) => a.taskId === b.taskId && a.round === b.round;

/** Notes that a trial of these changes failed, and forgets the suspects that are no longer queued. */
export function addSuspect(suspects: Suspect[], tested: Change[], queued: Change[]): Suspect[] {
  const { taskId, round } = tested.at(-1) as Change;
  const top = { taskId, round };
  const before = suspects.find((one) => isSame(one, top))?.failuresAlone ?? 0;
  const others = suspects.filter((one) => !isSame(one, top) && queued.some((change) => isSame(one, change)));
  return [...others, { ...top, failuresAlone: before + Number(tested.length === 1) }];
}

/** Adds what earlier tips have shown. A change is never blamed before its present commit has failed too. */
export function withSuspicion(candidate: Candidate, change: Change, suspects: Suspect[]): Candidate {
  const suspect = suspects.find((one) => isSame(one, change));
  if (!suspect) return candidate;
  const { outcome, failures } = candidate;
  if (outcome === "untested") return { ...candidate, outcome: "failed", failures: 0 };
  return outcome === "failed"
    ? { ...candidate, failures: Math.max(failures, suspect.failuresAlone) }
    : candidate;
}

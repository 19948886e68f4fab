// What a task's rounds amount to, for those who read about them.
import type { TaskEvent } from "./events.ts";
import type { CheckResult, Finding } from "./findings.ts";
import type { TaskView } from "./task-view.ts";

/** The results of the present round: those of its verdicts, and those so far of a gate that has none. */
export function checksOfRound({ verdicts, checks, round, head }: TaskView): CheckResult[] {
  // A commit that is submitted after the cap stays in the round, although no check has seen it.
  const own = verdicts.filter((verdict) => verdict.round === round && verdict.head === head);
  return [...own.flatMap((verdict) => verdict.checks), ...checks];
}

export const findingsOfRound = (task: TaskView): Finding[] =>
  checksOfRound(task).flatMap(({ findings }) => findings);

/** Whether a gate or a person sent the change back with this event. */
export const isRejection = (event: TaskEvent): boolean =>
  event.type === "rejected" || (event.type === "verdict" && event.data.verdict === "changes_requested");

/** The latest commit other than `head` that was rejected, with its merge base. */
export function lastRejection(
  events: TaskEvent[],
  head: string,
): { head: string; base: string | null } | undefined {
  const rejection = events.findLast((event) => isRejection(event) && event.head !== head);
  const opening = events.find(({ type, round }) => type === "submitted" && round === rejection?.round);
  return rejection && opening?.type === "submitted"
    ? { head: rejection.head, base: opening.data.base }
    : undefined;
}

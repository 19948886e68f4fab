import type { Transition } from "./machine/machine.ts";
import type { Task } from "./task.ts";
import { type TaskView, verdictsIn, viewOf } from "./task-view.ts";

/** The body of a `notify` webhook. `data.verdicts` holds only what this transition decided. */
export interface Notification {
  /** `task.` and the new status, `task.approval_requested` or `task.landing_paused`. */
  type: string;
  timestamp: string;
  data: Omit<TaskView, "submissionPending"> & { seq: number };
}

/** What the outside is told of a transition: a new status, a new head, a question for a person, or a paused landing. */
export function notificationOf(
  before: Task | undefined,
  { task, rules, events }: Transition,
  latestRulesId: string,
): Notification | null {
  const asked = task.roundState.approval && task.roundState.approval.id !== before?.roundState.approval?.id;
  const moved = task.status !== before?.status || task.round !== before.round || task.head !== before.head;
  const paused = events.some(({ type }) => type === "paused");
  if (!moved && !asked && !paused) return null;
  const surroundings = {
    policy: rules.policy,
    verdicts: verdictsIn(events),
    submissionPending: false,
    latestRulesId,
  };
  const { submissionPending: _, ...view } = viewOf(task, surroundings);
  return {
    type: `task.${asked ? "approval_requested" : paused ? "landing_paused" : task.status}`,
    timestamp: new Date(events[0]?.at ?? task.updatedAt).toISOString(),
    data: { ...view, seq: task.seq },
  };
}

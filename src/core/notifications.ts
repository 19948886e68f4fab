import type { Transition } from "./machine/machine.ts";
import { promptFor } from "./prompt.ts";
import type { Task } from "./task.ts";
import { type TaskView, titleOf, verdictsIn, viewOf } from "./task-view.ts";

/** The body of a `notify` webhook. `data.verdicts` holds only what this transition decided. */
export interface Notification {
  /** `task.` and the new status, `task.approval_requested` or `task.landing_paused`. */
  type: string;
  timestamp: string;
  data: Omit<TaskView, "submissionPending" | "waivers"> & { seq: number };
}

/** What the outside is told of: a new status, a new head, a question for a person, or a paused landing. */
export function notificationTypeOf(before: Task | undefined, { task, events }: Transition): string | null {
  const { approval } = task.roundState;
  if (approval && approval.id !== before?.roundState.approval?.id) return "task.approval_requested";
  if (events.some(({ type }) => type === "paused")) return "task.landing_paused";
  const moved = task.status !== before?.status || task.round !== before.round || task.head !== before.head;
  return moved ? `task.${task.status}` : null;
}

/** A forge also shows that a pause has ended, and the landed commit, which may be known only after the merge. */
export function changesLanding(before: Task | undefined, { roundState }: Task): boolean {
  const was = before?.roundState;
  return roundState.landing?.paused !== was?.landing?.paused || roundState.landedAs !== was?.landedAs;
}

export function notificationOf(
  type: string,
  { task, rules, events }: Transition,
  latestRulesId: string,
): Notification {
  const surroundings = {
    policy: rules.policy,
    verdicts: verdictsIn(events),
    waivers: [],
    submissionPending: false,
    latestRulesId,
  };
  // A transition knows neither of these, since they come from outside the task's row.
  const { submissionPending: _, waivers: __, ...view } = viewOf(task, surroundings);
  return {
    type,
    timestamp: new Date(events[0]?.at ?? task.updatedAt).toISOString(),
    data: { ...view, seq: task.seq },
  };
}

/** The outbox may hold a notification that an earlier version wrote, without `title`, `metadata` or a correction's `prompt`. */
export function completeNotification(stored: Notification): Notification {
  const { metadata, correction, description } = stored.data;
  const data = { ...stored.data, title: titleOf(description) };
  if (metadata !== undefined) return { ...stored, data };
  const completed = correction && {
    ...correction,
    prompt: promptFor({ ...correction, earlier: [] }),
    metadata: null,
  };
  return { ...stored, data: { ...data, metadata: null, correction: completed } };
}

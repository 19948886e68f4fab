// What the library takes and returns, besides tasks. Users' compilers read this file, so nothing in it may be
// derived from a table, or be declared beside code that needs the database.
import type { Finding } from "./findings.ts";
import type { Gate } from "./gates.ts";
import type { TaskKey } from "./names.ts";
import type { Policy } from "./policy/policy.ts";
import type { Status } from "./task.ts";
import type { TaskSummary } from "./task-view.ts";
import type { RUN_TREES } from "./test-runs/report.ts";

export interface ProjectView {
  id: string;
  repo: string | null;
  policy: Policy;
}

export interface ProjectDetails extends ProjectView {
  /** False for a repository that was only ever given to `gatefleet run`. */
  registered: boolean;
  /** Tasks that are not passed, merged or cancelled, or that have a pending submission. */
  openTasks: number;
  /** When it was last set. */
  updatedAt: string;
}

export interface ProjectRemoval {
  id: string;
  /** The tasks that were open. */
  cancelled: string[];
  /** Tasks whose push was under way, and may have reached the base. */
  pushing: string[];
}

export interface Submission extends TaskKey {
  head: string;
  base?: string | undefined;
  description?: string | undefined;
  /** A small JSON object of your own, which comes back with the task. It replaces the one that the task has. */
  metadata?: object | undefined;
}

/** A node-postgres client after BEGIN, or the `tx` of a Drizzle transaction. */
export type CallerTransaction =
  | { query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }> }
  | { execute(query: never): PromiseLike<unknown> };

export interface TaskFilter {
  projectId?: string | undefined;
  status?: Status | undefined;
  /** Part of a task's id, branch or description, in any case; or the start of its head, landed or rejected commit. */
  search?: string | undefined;
  /** Only tasks that have a waiver. */
  waived?: boolean | undefined;
  limit?: number | string | undefined;
  /** The `next` of the page before. */
  cursor?: string | undefined;
}

export interface TaskPage {
  tasks: TaskSummary[];
  /** The `cursor` for the next page. Null on the last. */
  next: string | null;
}

/** What one run of a check, of `setup` or of the agent printed. */
export interface RunLog {
  id: string;
  round: number;
  gate: Gate;
  name: string;
  tree: (typeof RUN_TREES)[number];
  /** Null for an agent, and for a run that is going on or was cut off. */
  outcome: string | null;
  output: string;
  at: string;
}

export interface PostedResult extends TaskKey {
  /** The `external` check's name. */
  name: string;
  head: string;
  outcome: "passed" | "failed";
  findings?: Finding[] | undefined;
}

/** A reviewer's command that awaits an answer. */
export interface Approval extends TaskKey {
  id: string;
  round: number;
  head: string;
  check: string;
  command: string;
  deadline: string;
}

/** A notification that has not arrived. */
export interface DeliverySummary extends TaskKey {
  id: string;
  seq: number;
  target: string;
  type: string;
  state: "pending" | "delivered" | "failed";
  attempts: number;
  lastError: string | null;
  queuedAt: string;
  dueAt: string;
}

export interface QueuedTask extends TaskKey {
  base: string;
  /** From 1, in the order of landing. */
  position: number;
  head: string;
  state: "queued" | "testing" | "pushing" | "paused";
  /** Why the queue is paused. */
  reason: string | null;
  queuedAt: string;
  queuedBy: string;
  /** The worker that serves the queue. */
  workerId: string | null;
}

export interface SweepReport {
  rescued: (TaskKey & { reason: string; action: string })[];
  /** Submissions, landing queues, notifications and ticks whose jobs were lost and are queued again. */
  requeued: number;
  /** What the sweep could not handle, or removed as nonsense. */
  problems: string[];
}

// The library's interface. It is written out, since an inferred one would lead a user's compiler through the
// operations into the types of Drizzle, pg-boss and the AI SDK, which do not compile under `strict`.
import type { WorkerOptions } from "../workers/options.ts";
import type { Config } from "./config.ts";
import type { TaskEvent } from "./core/events.ts";
import type {
  Approval,
  CallerTransaction,
  DeliverySummary,
  PostedResult,
  ProjectDetails,
  ProjectRemoval,
  ProjectView,
  QueuedTask,
  RunLog,
  Submission,
  SweepReport,
  TaskFilter,
  TaskPage,
} from "./core/fleet-types.ts";
import type { Gate } from "./core/gates.ts";
import type { Logger } from "./core/logger.ts";
import type { TaskKey } from "./core/names.ts";
import type { PolicyInput } from "./core/policy/policy.ts";
import type { TaskView as Task } from "./core/task-view.ts";

/** Each setting defaults to its environment variable. Without any `databaseUrl`, the embedded Postgres is used. */
export interface ConnectOptions extends Partial<Config> {
  /** A pino logger. Default: warnings and errors on stderr, or what `LOG_LEVEL` says. */
  logger?: Logger;
}

export interface Worker {
  readonly id: string;
  /** Whether it is claiming jobs. */
  readonly ready: boolean;
  /** Stops claiming, lets what is running finish within the grace, and hands over the rest. */
  stop(options?: { graceSeconds?: number }): Promise<void>;
}

/** `by` names who acted, in the event log. */
type Acting = { reason?: string; by?: string };
/** The action is refused with `conflict` unless the task is still at this `head` and in this `round`. */
type Action = TaskKey & Acting & { head?: string; round?: number };

export interface Fleet {
  /**
   * `policy` is an object, or the text of a `gatefleet.yaml`. Without `repo`, the project keeps its repository.
   * With null it has none, and a head is an opaque revision.
   */
  setProject: (project: {
    id: string;
    repo?: string | null;
    policy: PolicyInput | string;
  }) => Promise<ProjectView>;
  listProjects: () => Promise<ProjectView[]>;
  showProject: (project: { id: string }) => Promise<ProjectDetails>;
  /** Removes its tasks, history and tokens too. It is refused while a task is open, unless `force` cancels those. */
  removeProject: (project: { id: string; force?: boolean; by?: string }) => Promise<ProjectRemoval>;

  submit: (submission: Submission, options?: { tx?: CallerTransaction; by?: string }) => Promise<Task>;
  /** Resolves when the task needs its caller: passed, merged, held, blocked, cancelled, or a correction for an `external` agent. */
  wait: (task: TaskKey & { timeoutSeconds?: number }, options?: { signal?: AbortSignal }) => Promise<Task>;
  status: (task: TaskKey) => Promise<Task>;
  listTasks: (filter?: TaskFilter) => Promise<TaskPage>;
  events: (task: TaskKey & { after?: number }) => Promise<TaskEvent[]>;
  logs: (task: TaskKey & { round?: number }) => Promise<RunLog[]>;

  retry: (task: Action) => Promise<Task>;
  cancel: (task: Action) => Promise<Task>;
  override: (task: Action & { head: string; reason: string; gate?: Gate }) => Promise<Task>;
  /** Passes a held task's commit, despite its concerns. */
  accept: (task: Action & { head: string }) => Promise<Task>;
  /** Sends a held or passed commit back to its agent. */
  reject: (task: Action & { head: string; reason: string }) => Promise<Task>;
  /** Queues a passed commit to land on its base. `wait` waits until it has, or has been sent back. */
  land: (task: Action & { head: string }) => Promise<Task>;
  queue: (filter?: { projectId?: string }) => Promise<QueuedTask[]>;
  postResult: (result: PostedResult & { by?: string }) => Promise<Task>;
  approvals: () => Promise<Approval[]>;
  approve: (approval: { id: string } & Acting) => Promise<Task>;
  deny: (approval: { id: string } & Acting) => Promise<Task>;
  deliveries: (filter?: { projectId?: string }) => Promise<DeliverySummary[]>;
  redeliver: (delivery: { id: string }) => Promise<void>;
  /** One sweep, now. */
  rescue: () => Promise<SweepReport>;

  startWorker: (options?: WorkerOptions) => Promise<Worker>;
  /** Stops this connection's workers too. */
  close: () => Promise<void>;
}

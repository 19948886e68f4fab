import type { Logger } from "pino";
import { z } from "zod";
import type { WorkerOptions } from "../workers/worker.ts";
import { openApp } from "./app.ts";
import { type Config, readConfig } from "./config.ts";
import type { Submission } from "./core/fleet-types.ts";
import type { Gate } from "./core/gates.ts";
import { parseInput, type TaskKey } from "./core/names.ts";
import type { PolicyInput } from "./core/policy/policy.ts";
import { createLogger } from "./log.ts";
import * as actions from "./operations/actions.ts";
import { listDeliveries, redeliver } from "./operations/deliveries.ts";
import { listLanding } from "./operations/landing.ts";
import { type PostedResult, postResult } from "./operations/post-result.ts";
import { adminCaller } from "./operations/permissions.ts";
import { listProjects, setProject } from "./operations/projects.ts";
import { submit } from "./operations/submit.ts";
import { getEvents, getLogs, listTasks, showTask, type TaskFilter } from "./operations/tasks.ts";
import { wait } from "./operations/wait.ts";
import type { CallerTransaction } from "./store/commit-in-caller.ts";

export type { CustomAgent } from "../workers/context.ts";
export type { WorkerOptions } from "../workers/worker.ts";
export type { CustomCheck, CustomContext, CustomResult } from "./checks/custom.ts";
export type { Correction } from "./core/correction.ts";
export { type ErrorCode, GatefleetError } from "./core/errors.ts";
export type { TaskEvent } from "./core/events.ts";
export type { CheckResult, Finding, TaskConcern as Concern } from "./core/findings.ts";
export type { TaskKey } from "./core/names.ts";
export type { Notification } from "./core/notifications.ts";
export type { PolicyInput as Policy } from "./core/policy/policy.ts";
export type { TaskSummary, TaskView as Task, Verdict } from "./core/task-view.ts";
export type { QueuedTask } from "./operations/landing.ts";
export { WaitTimeout } from "./operations/wait.ts";

/** Each setting defaults to its environment variable. Without any `databaseUrl`, the embedded Postgres is used. */
export interface ConnectOptions extends Partial<Config> {
  /** Default: warnings and errors on stderr, or what `LOG_LEVEL` says. */
  logger?: Logger;
}

export interface Worker {
  readonly id: string;
  /** Whether it is claiming jobs. */
  readonly ready: boolean;
  /** Stops claiming, lets what is running finish within the grace, and hands over the rest. */
  stop(options?: { graceSeconds?: number }): Promise<void>;
}

export type Fleet = Awaited<ReturnType<typeof connect>>;

/** `by` names who acted, in the event log. */
type Acting = { reason?: string; by?: string };

const caller = (by?: string) => adminCaller(by ?? "the library");
const functions = z.record(
  z.string(),
  z.custom((value) => typeof value === "function", "must be a function"),
);
const workerSchema = z
  .strictObject({ concurrency: z.int().positive(), checks: functions, agents: functions })
  .partial();

/** Connects to the fleet's database, and migrates it if needed. It starts no worker. */
export async function connect({ logger, ...settings }: ConnectOptions = {}) {
  const given = Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
  const config = { ...readConfig({ ...process.env, LOG_LEVEL: process.env.LOG_LEVEL || "warn" }), ...given };
  const app = await openApp(config, logger ?? (await createLogger(config.logLevel, 2)));
  return {
    /** `policy` is an object, or the text of a `gatefleet.yaml`. Without `repo`, a head is an opaque revision. */
    setProject: (project: { id: string; repo?: string; policy: PolicyInput | string }) =>
      setProject(app, caller(), project),
    listProjects: () => listProjects(app),

    submit: (submission: Submission, options?: { tx?: CallerTransaction; by?: string }) =>
      submit(app, caller(options?.by), submission, { tx: options?.tx }),
    /** Resolves when the task needs its caller: passed, merged, held, blocked, cancelled, or a correction for an `external` agent. */
    wait: (task: TaskKey & { timeoutSeconds?: number }, options?: { signal?: AbortSignal }) =>
      wait(app, caller(), task, options?.signal),
    status: (task: TaskKey) => showTask(app, caller(), task),
    listTasks: (filter: TaskFilter = {}) => listTasks(app, caller(), filter),
    events: (task: TaskKey & { after?: number }) => getEvents(app, caller(), task),
    logs: (task: TaskKey & { round?: number }) => getLogs(app, caller(), task),

    retry: (task: TaskKey & Acting) => actions.retry(app, caller(task.by), task),
    cancel: (task: TaskKey & Acting) => actions.cancel(app, caller(task.by), task),
    override: (task: TaskKey & Acting & { head: string; reason: string; gate?: Gate }) =>
      actions.override(app, caller(task.by), task),
    /** Passes a held task's commit, despite its concerns. */
    accept: (task: TaskKey & Acting & { head: string }) => actions.accept(app, caller(task.by), task),
    /** Sends a held or passed commit back to its agent. */
    reject: (task: TaskKey & Acting & { head: string; reason: string }) =>
      actions.reject(app, caller(task.by), task),
    /** Queues a passed commit to land on its base. `wait` waits until it has, or has been sent back. */
    land: (task: TaskKey & Acting & { head: string }) => actions.land(app, caller(task.by), task),
    queue: (filter: { projectId?: string } = {}) => listLanding(app, caller(), filter),
    postResult: (result: PostedResult & { by?: string }) => postResult(app, caller(result.by), result),
    approvals: () => actions.listApprovals(app, caller()),
    approve: (approval: { id: string } & Acting) => actions.approve(app, caller(approval.by), approval),
    deny: (approval: { id: string } & Acting) => actions.deny(app, caller(approval.by), approval),
    deliveries: (filter: { projectId?: string } = {}) => listDeliveries(app, caller(), filter),
    redeliver: (delivery: { id: string }) => redeliver(app, caller(), delivery),
    /** One sweep, now. */
    rescue: () => actions.rescue(app, caller()),

    async startWorker(options: WorkerOptions = {}): Promise<Worker> {
      parseInput(workerSchema, options);
      return app.startWorker(options);
    },
    /** Stops this connection's workers too. */
    close: () => app.close(),
  };
}

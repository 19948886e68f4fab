import { z } from "zod";
import { openApp } from "./app.ts";
import { readConfig } from "./config.ts";
import { parseInput } from "./core/names.ts";
import type { ConnectOptions, Fleet } from "./fleet.ts";
import { createLogger } from "./log.ts";
import * as actions from "./operations/actions.ts";
import { listDeliveries, redeliver } from "./operations/deliveries.ts";
import { listLanding } from "./operations/landing.ts";
import { postResult } from "./operations/post-result.ts";
import { adminCaller } from "./operations/permissions.ts";
import { getProject, listProjects, setProject } from "./operations/projects.ts";
import { removeProject } from "./operations/remove-project.ts";
import { submit } from "./operations/submit.ts";
import { getEvents, getLogs, listTasks, showTask } from "./operations/tasks.ts";
import { wait } from "./operations/wait.ts";

// A user's compiler reads each of these modules, and all that their declarations import. The only package
// among them may be zod.
export type { CustomAgent, WorkerOptions } from "../workers/options.ts";
export type { CustomCheck, CustomContext, CustomResult } from "./checks/custom.ts";
export type { Correction } from "./core/correction.ts";
export { type ErrorCode, GatefleetError } from "./core/errors.ts";
export type { TaskEvent } from "./core/events.ts";
export type { CheckResult, Finding, TaskConcern as Concern } from "./core/findings.ts";
export type { ProjectDetails, ProjectRemoval, QueuedTask, Submission } from "./core/fleet-types.ts";
export type { Metadata } from "./core/metadata.ts";
export type { TaskKey } from "./core/names.ts";
export type { Notification } from "./core/notifications.ts";
export type { PolicyInput as Policy } from "./core/policy/policy.ts";
export type { TaskSummary, TaskView as Task, Verdict } from "./core/task-view.ts";
export { WaitTimeout } from "./core/wait-timeout.ts";
export type { ConnectOptions, Fleet, Worker } from "./fleet.ts";

const caller = (by?: string) => adminCaller(by ?? "the library");
const functions = z.record(
  z.string(),
  z.custom((value) => typeof value === "function", "must be a function"),
);
const workerSchema = z
  .strictObject({ concurrency: z.int().positive(), checks: functions, agents: functions })
  .partial();

/** Connects to the fleet's database, and migrates it if needed. It starts no worker. */
export async function connect({ logger, ...settings }: ConnectOptions = {}): Promise<Fleet> {
  const given = Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
  const config = { ...readConfig({ ...process.env, LOG_LEVEL: process.env.LOG_LEVEL || "warn" }), ...given };
  const app = await openApp(config, logger ?? (await createLogger(config.logLevel, 2)));
  return {
    setProject: (project) => setProject(app, caller(), project),
    listProjects: () => listProjects(app),
    showProject: (project) => getProject(app, project),
    removeProject: (project) => removeProject(app, caller(project.by), project),

    submit: (submission, options) => submit(app, caller(options?.by), submission, { tx: options?.tx }),
    wait: (task, options) => wait(app, caller(), task, options?.signal),
    status: (task) => showTask(app, caller(), task),
    listTasks: (filter = {}) => listTasks(app, caller(), filter),
    events: (task) => getEvents(app, caller(), task),
    logs: (task) => getLogs(app, caller(), task),

    retry: (task) => actions.retry(app, caller(task.by), task),
    cancel: (task) => actions.cancel(app, caller(task.by), task),
    override: (task) => actions.override(app, caller(task.by), task),
    accept: (task) => actions.accept(app, caller(task.by), task),
    reject: (task) => actions.reject(app, caller(task.by), task),
    land: (task) => actions.land(app, caller(task.by), task),
    queue: (filter = {}) => listLanding(app, caller(), filter),
    postResult: (result) => postResult(app, caller(result.by), result),
    approvals: () => actions.listApprovals(app, caller()),
    approve: (approval) => actions.approve(app, caller(approval.by), approval),
    deny: (approval) => actions.deny(app, caller(approval.by), approval),
    deliveries: (filter = {}) => listDeliveries(app, caller(), filter),
    redeliver: (delivery) => redeliver(app, caller(), delivery),
    rescue: () => actions.rescue(app, caller()),

    async startWorker(options = {}) {
      parseInput(workerSchema, options);
      return app.startWorker(options);
    },
    close: () => app.close(),
  };
}

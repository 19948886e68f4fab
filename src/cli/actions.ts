import type { App } from "../app.ts";
import { keyOf } from "../core/names.ts";
import type { TaskView } from "../core/task-view.ts";
import * as actions from "../operations/actions.ts";
import { describeTask } from "./describe-task.ts";
import { operator, withApp } from "./open.ts";
import { type Options, print, table } from "./output.ts";

async function show(options: Options, action: (app: App) => Promise<TaskView>): Promise<void> {
  const task = await withApp(action);
  print(options, task, () => describeTask(task));
}

const onTask = (action: typeof actions.retry) => (projectId: string, taskId: string, options: Options) =>
  show(options, (app) => action(app, { ...options, projectId, taskId }, operator()));

const answering = (approved: boolean) => (id: string, options: Options) =>
  show(options, (app) => actions.answer(app, { ...options, id }, approved, operator()));

export const retry = onTask(actions.retry);
export const cancel = onTask(actions.cancel);
export const override = onTask(actions.override);
export const approve = answering(true);
export const deny = answering(false);

export async function approvals(options: Options): Promise<void> {
  const waiting = await withApp(actions.listApprovals);
  const rows = waiting.map((approval) => [approval.id, keyOf(approval), approval.check, approval.command]);
  print(options, waiting, () =>
    rows.length > 0 ? table(["ID", "TASK", "CHECK", "COMMAND"], rows) : "No reviewer is waiting.",
  );
}

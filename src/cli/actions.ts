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
  show(options, (app) => action(app, operator(), { ...options, projectId, taskId }));

const onApproval = (answer: typeof actions.approve) => (id: string, options: Options) =>
  show(options, (app) => answer(app, operator(), { ...options, id }));

export const retry = onTask(actions.retry);
export const cancel = onTask(actions.cancel);
export const override = onTask(actions.override);
export const accept = onTask(actions.accept);
export const reject = onTask(actions.reject);
export const land = onTask(actions.land);
export const approve = onApproval(actions.approve);
export const deny = onApproval(actions.deny);

export async function approvals(options: Options): Promise<void> {
  const waiting = await withApp((app) => actions.listApprovals(app, operator()));
  const rows = waiting.map((approval) => [approval.id, keyOf(approval), approval.check, approval.command]);
  print(options, waiting, () =>
    rows.length > 0 ? table(["ID", "TASK", "CHECK", "COMMAND"], rows) : "No reviewer is waiting.",
  );
}

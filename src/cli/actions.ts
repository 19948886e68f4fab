import type { App } from "../app.ts";
import { keyOf } from "../core/names.ts";
import type { TaskView } from "../core/task-view.ts";
import * as actions from "../operations/actions.ts";
import { readUnlistedAskers } from "../store/listed.ts";
import { describeTask } from "./describe-task.ts";
import { operator, withApp } from "./open.ts";
import { type Options, print, remark, table } from "./output.ts";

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

export function approvals(projectId: string | undefined, options: Options): Promise<void> {
  return withApp(async (app) => {
    const waiting = await actions.listApprovals(app, operator(), { projectId });
    const unlisted = projectId === undefined ? await readUnlistedAskers(app.store.db) : [];
    const rows = waiting.map((approval) => [approval.id, keyOf(approval), approval.check, approval.command]);
    const none = unlisted.length > 0 ? "" : "No reviewer is waiting.";
    print(options, waiting, () => (rows.length > 0 ? table(["ID", "TASK", "CHECK", "COMMAND"], rows) : none));
    for (const run of unlisted)
      remark(
        options,
        `A reviewer of \`gatefleet run\` is waiting. See \`gatefleet approvals ${run.projectId}\`.`,
      );
  });
}

import { remarksOn } from "../core/task-view.ts";
import { shortCommit } from "../core/text.ts";
import { listTasks, showTask } from "../operations/tasks.ts";
import { describeTask } from "./describe-task.ts";
import { operator, withApp } from "./open.ts";
import { type Options, print, table } from "./output.ts";

export async function status(
  projectId: string | undefined,
  taskId: string | undefined,
  options: Options,
): Promise<void> {
  return withApp(async (app) => {
    if (taskId !== undefined) {
      const task = await showTask(app, operator(), { projectId, taskId });
      return print(options, task, () => describeTask(task));
    }
    const { tasks, next } = await listTasks(app, operator(), { ...options, projectId });
    const rows = tasks.map((task) => [
      task.projectId,
      task.taskId,
      task.status,
      task.round,
      shortCommit(task.head),
      remarksOn(task).join(", "),
      task.waitingOn,
    ]);
    const heading = ["PROJECT", "TASK", "STATUS", "ROUND", "HEAD", "REMARKS", "WAITING ON"];
    print(options, tasks, () => (rows.length > 0 ? table(heading, rows) : "No tasks."));
    if (next)
      process.stderr.write(`These are the latest ${tasks.length}. For others, use --limit or --status.\n`);
  });
}

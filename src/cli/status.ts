import type { App } from "../app.ts";
import { keyOf } from "../core/names.ts";
import { remarksOn, type TaskSummary } from "../core/task-view.ts";
import { shortCommit } from "../core/text.ts";
import { hasWorkers } from "../operations/overview.ts";
import { listTasks, showTask } from "../operations/tasks.ts";
import { readLatestUnlisted } from "../store/listed.ts";
import { readNeedingWorker } from "../store/overview.ts";
import { describeTask } from "./describe-task.ts";
import { operator, withApp } from "./open.ts";
import { type Options, print, table } from "./output.ts";

const HEADING = ["PROJECT", "TASK", "STATUS", "ROUND", "HEAD", "REMARKS", "WAITING ON"];
const NO_WORKER = "a worker, but none is alive. Start one with `gatefleet worker`";
const NO_RUN = "`gatefleet run`, which has ended. Run it again to go on";

export async function status(
  projectId: string | undefined,
  taskId: string | undefined,
  options: Options,
): Promise<void> {
  return withApp(async (app) => {
    if (taskId !== undefined) {
      const task = await showTask(app, operator(), { projectId, taskId });
      const waitOf = await explainWaits(app, [task]);
      return print(options, task, () => describeTask({ ...task, waitingOn: waitOf(task) }));
    }
    const { tasks, next } = await listTasks(app, operator(), { ...options, projectId });
    const waitOf = await explainWaits(app, tasks);
    const rows = tasks.map((task) => [
      task.projectId,
      task.taskId,
      task.status,
      task.round,
      shortCommit(task.head),
      remarksOn(task).join(", "),
      waitOf(task),
    ]);
    print(options, tasks, () => (rows.length > 0 ? table(HEADING, rows) : "No tasks."));
    if (rows.length === 0 && projectId === undefined) await pointToRuns(app);
    if (next)
      process.stderr.write(
        `These are the latest ${tasks.length}. For others, use --limit, --status or --search.\n`,
      );
  });
}

/** The fleet's list leaves out the repositories that were only given to `run`, so their names are hard to guess. */
async function pointToRuns({ store }: App): Promise<void> {
  const commands = (await readLatestUnlisted(store.db)).map(({ id }) => `  gatefleet status ${id}\n`);
  if (commands.length > 0)
    process.stderr.write(`For those of \`gatefleet run\`, name the project:\n${commands.join("")}`);
}

/** A task stores what it was last waiting on. With no worker alive, that may name a check which nobody runs. */
async function explainWaits(app: App, tasks: TaskSummary[]): Promise<(task: TaskSummary) => string | null> {
  const isServed = tasks.length === 0 || (await hasWorkers(app, operator()));
  const stuck = isServed ? [] : await readNeedingWorker(app.store.db, tasks);
  const waits = new Map(stuck.map((task) => [keyOf(task), task.source === "run" ? NO_RUN : NO_WORKER]));
  return (task) => waits.get(keyOf(task)) ?? task.waitingOn;
}

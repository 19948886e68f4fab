import { parseInput, refSchema, taskKeySchema } from "../core/names.ts";
import { hasPassed } from "../core/task.ts";
import { namesHead } from "../core/task-view.ts";
import { shortCommit } from "../core/text.ts";
import { WaitTimeout } from "../core/wait-timeout.ts";
import { wait as waitForTask } from "../operations/wait.ts";
import { describeTask } from "./describe-task.ts";
import { EXIT, exitCodeOfTask } from "./exit-codes.ts";
import { operator, withApp } from "./open.ts";
import { type Options, print, printError, remark } from "./output.ts";
import { Progress } from "./progress.ts";
import { interruptible } from "./signals.ts";

const inputSchema = taskKeySchema.extend({ head: refSchema.optional() });

export function wait(
  projectId: string,
  taskId: string,
  options: Options & { timeout?: string },
): Promise<number> {
  const { head, ...key } = parseInput(inputSchema, { ...options, projectId, taskId });
  return interruptible((signal) =>
    withApp(async (app) => {
      const { task: before } = await app.store.readRecord(key);
      const waiting = waitForTask(app, operator(), { ...key, timeoutSeconds: options.timeout }, signal);
      try {
        const task = await new Progress(app, key, options, before?.seq ?? 0).during(waiting);
        print(options, task, () => describeTask(task));
        if (!hasPassed(task) || !head || namesHead(head, task.head)) return exitCodeOfTask(task);
        remark(options, `The commit that passed is ${shortCommit(task.head)}, not ${shortCommit(head)}.`);
        return EXIT.rejected;
      } catch (error) {
        if (!(error instanceof WaitTimeout) || !error.task) throw error;
        print(options, error.task, () => "");
        printError(error, { said: false });
        return EXIT.timedOut;
      }
    }),
  );
}

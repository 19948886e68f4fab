import { submit as submitChange } from "../operations/submit.ts";
import { describeTask } from "./describe-task.ts";
import { operator, withApp } from "./open.ts";
import { type Options, print } from "./output.ts";

export async function submit(projectId: string, taskId: string, options: Options): Promise<void> {
  const task = await withApp((app) => submitChange(app, operator(), { ...options, projectId, taskId }));
  print(options, task, () => describeTask(task));
}

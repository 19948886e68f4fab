import { GatefleetError, messageOf } from "../core/errors.ts";
import { submit as submitChange } from "../operations/submit.ts";
import { describeTask } from "./describe-task.ts";
import { operator, withApp } from "./open.ts";
import { type Options, print } from "./output.ts";

export async function submit(
  projectId: string,
  taskId: string,
  options: Options & { metadata?: string },
): Promise<void> {
  const metadata = options.metadata === undefined ? undefined : parseMetadata(options.metadata);
  const submission = { ...options, projectId, taskId, metadata };
  const task = await withApp((app) => submitChange(app, operator(), submission));
  print(options, task, () => describeTask(task));
}

function parseMetadata(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const example = `'{"conversation":"c-17"}'`;
    throw new GatefleetError("invalid", `--metadata must be JSON, such as ${example}. ${messageOf(error)}`);
  }
}

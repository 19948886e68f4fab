import { GatefleetError } from "./errors.ts";
import { keyOf, type TaskKey } from "./names.ts";
import type { TaskView } from "./task-view.ts";

/** `wait` ran out of time. */
export class WaitTimeout extends GatefleetError {
  /** The task as it was last seen. Null if its first submission is still pending. */
  readonly task: TaskView | null;

  constructor(key: TaskKey, seconds: number | undefined, task: TaskView | null) {
    const on = task && !task.submissionPending ? task.waitingOn : "a worker, to apply its submission";
    super("timeout", `After ${seconds} s, task ${keyOf(key)} is still waiting on ${on?.replace(/\.$/, "")}.`);
    this.task = task;
  }
}

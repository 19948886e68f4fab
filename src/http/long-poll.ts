import { z } from "zod";
import { parseInput } from "../core/names.ts";
import type { TaskView } from "../core/task-view.ts";
import { WaitTimeout } from "../core/wait-timeout.ts";
import { showTask } from "../operations/tasks.ts";
import { wait } from "../operations/wait.ts";
import { authenticate } from "./access.ts";
import { type GuardedRequest, taskOf } from "./route.ts";

export const waitQuerySchema = z.object({
  wait: z.coerce
    .number("must be a number")
    .min(0)
    .max(3600)
    .default(0)
    .describe("Seconds to wait for the task to need its caller."),
});

/** The task once it needs its caller, or as it stands when the time is up or the server stops. */
export async function pollTask(request: GuardedRequest): Promise<TaskView> {
  const { services, caller, stopping, c } = request;
  const key = taskOf(request);
  const { wait: timeoutSeconds } = parseInput(waitQuerySchema, request.query);
  if (timeoutSeconds === 0 || stopping.aborted || c.env.outgoing.destroyed)
    return showTask(services, caller, key);

  const ended = new AbortController();
  const end = () => ended.abort();
  stopping.addEventListener("abort", end);
  c.env.outgoing.once("close", end);
  try {
    const task = await wait(services, caller, { ...key, timeoutSeconds }, ended.signal).catch(
      (error: unknown) => {
        if (!(error instanceof WaitTimeout) && error !== ended.signal.reason) throw error;
        return showTask(services, caller, key);
      },
    );
    // A token that was revoked during the wait must not see what happened since.
    await authenticate(request, c);
    return task;
  } finally {
    stopping.removeEventListener("abort", end);
  }
}

import { z } from "zod";
import { isUnavailable } from "../../db/errors.ts";
import { GatefleetError } from "../core/errors.ts";
import { keyOf, parseInput, type TaskKey, taskKeySchema } from "../core/names.ts";
import { needsCaller, type TaskView } from "../core/task-view.ts";
import { WaitTimeout } from "../core/wait-timeout.ts";
import type { TaskRecord } from "../store/read-tasks.ts";
import { authorize, type Caller } from "./permissions.ts";
import type { Services } from "./services.ts";
import { refusedSubmission, viewOfRecord } from "./tasks.ts";

const inputSchema = taskKeySchema.extend({
  timeoutSeconds: z.coerce.number("must be a number").min(0).max(2_000_000).optional(),
});

/** Resolves when the task needs its caller. It waits through an outage of the database. */
export async function wait(
  services: Services,
  caller: Caller,
  input: unknown,
  signal?: AbortSignal,
): Promise<TaskView> {
  const { timeoutSeconds, ...key } = parseInput(inputSchema, input);
  authorize(caller, "read", key.projectId);
  const { store, waiters } = services;
  if (waiters.closed) throw closed();
  let [changed, timedOut] = [false, false];
  let resume: (() => void) | undefined;
  const wake = () => {
    changed = true;
    resume?.();
  };
  const expire = () => {
    timedOut = true;
    wake();
  };
  const unwatch = waiters.watch(keyOf(key), wake);
  const timer = timeoutSeconds === undefined ? undefined : setTimeout(expire, timeoutSeconds * 1000);
  signal?.addEventListener("abort", wake);

  try {
    for (let last: TaskView | null = null; ;) {
      signal?.throwIfAborted();
      if (waiters.closed) throw closed();
      changed = false;
      const final = timedOut;
      try {
        last = await viewUnlessPending(services, key, await store.readRecord(key));
        if (last && needsCaller(last)) return last;
      } catch (error) {
        if (!isUnavailable(error) || final) throw error;
      }
      if (final) throw new WaitTimeout(key, timeoutSeconds, last);
      if (!changed) await new Promise<void>((resolve) => (resume = resolve));
    }
  } finally {
    unwatch();
    clearTimeout(timer);
    signal?.removeEventListener("abort", wake);
  }
}

const closed = () => new GatefleetError("unavailable", "The connection to the fleet was closed.");

async function viewUnlessPending(
  services: Services,
  key: TaskKey,
  record: TaskRecord,
): Promise<TaskView | null> {
  const { task, submission } = record;
  if (!task && submission?.state === "pending") return null;
  // The verdict on an earlier commit must not be taken for the answer to a submission that was refused.
  if (task && submission?.state === "refused" && submission.id > task.state.ticket) {
    throw refusedSubmission(key, submission);
  }
  return viewOfRecord(services, key, record);
}

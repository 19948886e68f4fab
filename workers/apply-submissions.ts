import { z } from "zod";
import { isUnavailable } from "../db/errors.ts";
import { faultOf } from "../src/core/errors.ts";
import type { TaskKey } from "../src/core/names.ts";
import { applySubmission } from "../src/operations/submit.ts";
import { recordUnapplied } from "../src/store/submissions.ts";
import type { ErrandHandler } from "./errands.ts";

// Any text: a submission with a bad id is refused like any other bad one, with the reason in its row.
const keySchema: z.ZodType<TaskKey> = z.object({ projectId: z.string(), taskId: z.string() });

/** Applies what `engine.submit` queued for one task, in order. */
export const applySubmissions: ErrandHandler = async (services, data, signal) => {
  const { store, config } = services;
  const key = keySchema.parse(data);
  for (const { id, head, description, faults } of await store.readPending(key)) {
    try {
      const submission = { ...key, head, description: description ?? undefined };
      await applySubmission(services, submission, { by: "engine.submit", submissionId: id, signal });
    } catch (error) {
      if (signal.aborted || isUnavailable(error)) throw error;
      const { transient, reason } = faultOf(error);
      const delay = transient ? config.retryDelaysSeconds[faults] : undefined;
      await recordUnapplied(store.db, key, id, delay === undefined ? "refused" : "pending", reason);
      store.logger?.warn(
        { project: key.projectId, task: key.taskId, submission: id },
        `not applied: ${reason}`,
      );
      if (delay !== undefined) return delay;
    }
  }
  return undefined;
};

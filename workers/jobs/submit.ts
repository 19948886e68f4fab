import { z } from "zod";
import { isUnavailable } from "../../db/errors.ts";
import { faultOf } from "../../src/core/errors.ts";
import { keyOf } from "../../src/core/names.ts";
import { applySubmission } from "../../src/operations/submit.ts";
import { publish } from "../../src/store/signals.ts";
import { recordUnapplied } from "../../src/store/submissions.ts";
import type { RunningJob } from "../running-job.ts";

// Any text: a submission with a bad id is refused like any other bad one, with the reason in its row.
const keySchema = z.object({ projectId: z.string(), taskId: z.string() });

/** Applies what `engine.submit` queued for one task, in order. Each call of that adds a job, so several may do this. */
export async function applySubmissions({ context: { services }, claimed, signal }: RunningJob) {
  const { store, config } = services;
  const key = keySchema.parse(claimed.data);
  for (const pending of await store.readPending(key)) {
    const { id, head, description, metadata, faults, waitSeconds } = pending;
    if (waitSeconds > 0) return waitSeconds;
    try {
      const submission = {
        ...key,
        head,
        description: description ?? undefined,
        metadata: metadata ?? undefined,
      };
      await applySubmission(services, submission, { by: "engine.submit", submissionId: id, signal });
    } catch (error) {
      if (signal.aborted || isUnavailable(error)) throw error;
      const { transient, reason } = faultOf(error);
      const delay = (transient ? config.retryDelaysSeconds[faults] : null) ?? null;
      await recordUnapplied(store.db, pending, reason, delay);
      await publish(store.db, [`t ${keyOf(key).slice(0, 401)}`]);
      store.logger?.warn(
        { project: key.projectId, task: key.taskId, submission: id },
        `not applied: ${reason}`,
      );
      if (delay !== null) return delay;
    }
  }
  return undefined;
}

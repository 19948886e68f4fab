import { ZodError } from "zod";
import type { JobHandler, RunningJob } from "./running-job.ts";

const FAULT_DELAY_SECONDS = 2;

/**
 * The handler for jobs that belong to no cycle. `work` returns the seconds after which the job must run again, if it
 * must. It has to be safe to repeat at any time, and to keep its own count of tries.
 */
export function backgroundJob(work: (job: RunningJob) => Promise<number | undefined>): JobHandler {
  return async (job) => {
    const { claimed, context } = job;
    const { store } = context.services;
    const againSeconds = await work(job).catch((error: unknown) => {
      if (job.interruption) return 0;
      store.logFault(error, `job ${claimed.id} in ${claimed.queue} failed`);
      // A job whose data makes no sense would fail again.
      return error instanceof ZodError ? undefined : FAULT_DELAY_SECONDS;
    });
    return () =>
      job.persist<unknown>(() =>
        againSeconds === undefined
          ? store.queue.complete(claimed)
          : store.queue.requeue(claimed, againSeconds),
      );
  };
}

import { isUnavailable } from "../db/errors.ts";
import type { ReleaseCause } from "../src/core/machine/inputs.ts";
import { type Job, readBackgroundJobs } from "../src/store/queue.ts";
import type { Store } from "../src/store/store.ts";
import type { AbsentWorker, HeldCycle } from "../src/store/workers.ts";

/** How long a worker must look absent. One whose connection was cut has its lock back well within this. */
const GRACE_MS = 350;
/** How long to leave a row that could not be handled. */
export const AFTER_PROBLEM_MS = 10_000;

/** Releases the jobs of peers that stay absent. Every worker does this; the tasks' locks let only one succeed. */
export class Takeover {
  readonly #store: Store;
  #absentSinceMs = new Map<string, number>();
  readonly #running = new Map<string, Promise<void>>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** Takes what a poll saw. Pass none while there is no connection, since nothing is known of that time. */
  observe(absent: AbsentWorker[]): void {
    const nowMs = performance.now();
    this.#absentSinceMs = new Map(absent.map(({ id }) => [id, this.#absentSinceMs.get(id) ?? nowMs]));
    for (const worker of absent) {
      const { id } = worker;
      if (nowMs - (this.#absentSinceMs.get(id) ?? nowMs) < GRACE_MS || this.#running.has(id)) continue;
      this.#running.set(
        id,
        this.#takeOver(worker).finally(() => this.#running.delete(id)),
      );
    }
  }

  async settled(): Promise<void> {
    await Promise.all(this.#running.values());
  }

  /** It releases only the cycles that the poll saw: the worker may since have come back and claimed more. */
  async #takeOver(worker: AbsentWorker): Promise<void> {
    try {
      await releaseJobs(this.#store, worker, await readBackgroundJobs(this.#store.db, { worker: worker.id }));
    } catch (error) {
      this.#store.logFault(error, `takeover from ${worker.id} failed`);
      if (!isUnavailable(error)) this.#absentSinceMs.set(worker.id, performance.now() + AFTER_PROBLEM_MS);
    }
  }
}

/** Queues a worker's cycles and background jobs again. One that fails does not hold up the others. */
export async function releaseJobs(
  { committer, queue }: Store,
  { id: worker, cause, cycles }: { id: string; cause: ReleaseCause; cycles: HeldCycle[] | null },
  jobs: Job[],
): Promise<void> {
  const releases = [
    ...(cycles ?? []).map((key) =>
      committer.commit({ key, input: { type: "release", worker, attempt: key.attempt, cause } }),
    ),
    ...jobs.map((job) => queue.requeue(job, 0)),
  ];
  await Promise.allSettled(releases);
  await Promise.all(releases);
}

import { setTimeout as sleep } from "node:timers/promises";

/** `burst` writes may go without a wait. After those, one goes in each interval. */
export interface WritePace {
  burst: number;
  intervalMs: number;
}

/** Sends writes one at a time, in the order in which they came, and no faster than a pace. */
export class WriteQueue {
  readonly #pace: WritePace;
  #last: Promise<unknown> = Promise.resolve();
  /** When the whole burst is available again. */
  #restedAtMs = 0;

  constructor(pace: WritePace) {
    this.#pace = pace;
  }

  /** `check` throws if the write must not be sent after all. It then takes no time from the others. */
  run<Result>(write: () => Promise<Result>, check: () => void, signal?: AbortSignal): Promise<Result> {
    const done = this.#last.then(async () => {
      signal?.throwIfAborted();
      check();
      await this.#waitForPace(signal);
      return write();
    });
    this.#last = done.catch(() => {});
    // A worker that stops must not wait for the writes that are ahead of its own.
    return new Promise((resolve, reject) => {
      const abort = () => reject(signal?.reason as Error);
      if (signal?.aborted) return abort();
      signal?.addEventListener("abort", abort);
      void done.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
    });
  }

  async #waitForPace(signal?: AbortSignal): Promise<void> {
    const { burst, intervalMs } = this.#pace;
    const waitMs = this.#restedAtMs - (burst - 1) * intervalMs - performance.now();
    if (waitMs > 0) await sleep(waitMs, undefined, { signal });
    this.#restedAtMs = Math.max(this.#restedAtMs, performance.now()) + intervalMs;
  }
}

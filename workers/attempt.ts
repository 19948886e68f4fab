import { setTimeout as sleep } from "node:timers/promises";
import { isUnavailable } from "../db/errors.ts";
import type { Report } from "../src/core/machine/inputs.ts";
import type { Transition } from "../src/core/machine/machine.ts";
import type { Claim } from "../src/store/claimant.ts";
import type { Store } from "../src/store/store.ts";
import type { CheckLog } from "../src/store/unit.ts";

const RETRY_MS = 250;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** The attempt was stopped from outside. Its work says nothing about the change. */
export class Interrupted extends Error {
  override readonly name = "Interrupted";
}

/** Node makes the signal when it is first read, which an empty check would notice. So it is read only on demand. */
export type Step = Pick<AbortController, "signal">;

/** One claim of one job, from its start to its last report. */
export class Attempt {
  readonly claim: Claim;
  /** Output that goes out with the next report. */
  readonly logs: CheckLog[] = [];
  interruption: Interrupted | undefined;
  readonly #store: Store;
  /** The worker has stopped, and no longer waits for the database. */
  readonly #abandon: AbortSignal;
  #abortStep: ((reason: Error) => void) | undefined;

  constructor(claim: Claim, store: Store, abandon: AbortSignal) {
    this.claim = claim;
    this.#store = store;
    this.#abandon = abandon;
  }

  interrupt(why: string): void {
    this.interruption ??= new Interrupted(why);
    this.#abortStep?.(this.interruption);
  }

  /**
   * Runs one piece of work. It ends at the time-out or on an interruption even if the work ignores
   * its signal, once that has had `windDownMs` to end its processes.
   */
  step<Result>(
    limit: { seconds: number; timedOut: () => Error; windDownMs: number },
    work: (step: Step) => Result | Promise<Result>,
  ): Promise<Result> {
    if (this.interruption) return Promise.reject(this.interruption);
    const controller = new AbortController();
    let abortedBy: Error | undefined;
    let timer: NodeJS.Timeout;
    return new Promise<Result>((resolve, reject) => {
      const abort = (this.#abortStep = (reason) => {
        if (abortedBy) return;
        abortedBy = reason;
        clearTimeout(timer);
        timer = setTimeout(reject, limit.windDownMs, reason);
        controller.abort(reason);
      });
      timer = setTimeout(() => abort(limit.timedOut()), Math.min(limit.seconds * 1000, MAX_TIMER_MS));
      // What work returns after it was told to stop may be only a part, so it does not count.
      (async () => work(controller))().then(
        (result) => (abortedBy ? reject(abortedBy) : resolve(result)),
        (error: unknown) => reject(abortedBy ?? error),
      );
    }).finally(() => {
      clearTimeout(timer);
      this.#abortStep = undefined;
    });
  }

  /** Makes a report durable, waiting through an outage. Throws Interrupted if the attempt no longer holds its cycle. */
  async report(report: Report): Promise<Transition> {
    const { task, attempt } = this.claim;
    const key = { projectId: task.projectId, taskId: task.taskId };
    const request = { key, input: { ...report, attempt }, logs: this.logs.splice(0) };
    for (;;) {
      try {
        return await this.#store.committer.commit(request);
      } catch (error) {
        if (isUnavailable(error) && !this.#abandon.aborted) {
          await sleep(RETRY_MS);
          continue;
        }
        if (!isUnavailable(error) && (error as { code?: string }).code !== "conflict") throw error;
        this.interrupt((error as Error).message);
        throw new Interrupted((error as Error).message);
      }
    }
  }
}

import { setTimeout as sleep } from "node:timers/promises";
import { isUnavailable } from "../db/errors.ts";
import type { ClaimedJob } from "../src/store/claim-jobs.ts";
import type { Slots } from "../src/store/slots.ts";
import type { WorkerContext } from "./context.ts";
import { ScopeGroup } from "./scope-group.ts";

const RETRY_MS = 250;

/** The job was stopped from outside. Its work says nothing about the change. */
export class Interrupted extends Error {
  override readonly name = "Interrupted";
}

/** Does a job's work, and never rejects. Returns the function that records how it ended. */
export type JobHandler = (job: RunningJob) => Promise<() => Promise<unknown>>;

/** A job of any queue, from its claim until its ending is durable. */
export class RunningJob {
  readonly context: WorkerContext;
  readonly claimed: ClaimedJob;
  interruption: Interrupted | undefined;
  /** What stops with the job. */
  readonly scopes = new ScopeGroup();
  readonly #controller = new AbortController();
  readonly #slots: Slots;
  #slotsHeld = 1;

  constructor(context: WorkerContext, claimed: ClaimedJob, slots: Slots) {
    this.context = context;
    this.claimed = claimed;
    this.#slots = slots;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  interrupt(why: string): Interrupted {
    this.interruption ??= new Interrupted(why);
    this.#controller.abort(this.interruption);
    this.scopes.stop(this.interruption);
    return this.interruption;
  }

  /** Lets other jobs have this one's slots, or some of them. */
  releaseSlots(count = Infinity): void {
    const released = Math.min(count, this.#slotsHeld);
    this.#slots.release(released);
    this.#slotsHeld -= released;
    this.context.services.store.committer.wake();
  }

  /** Waits for one more slot. */
  async addSlot(): Promise<void> {
    await this.#slots.acquire(1);
    this.#slotsHeld++;
  }

  /** Takes one more slot, if one is free now. */
  takeSpareSlot(): boolean {
    if (this.#slots.available === 0) return false;
    void this.#slots.acquire(1);
    this.#slotsHeld++;
    return true;
  }

  /** Waits for one slot, or for all of the worker's, unless it has them. */
  async acquireSlots(wanted: "one" | "all"): Promise<void> {
    const count = wanted === "all" ? this.#slots.size : 1;
    if (this.#slotsHeld >= count) return;
    this.releaseSlots();
    await this.#slots.acquire(count);
    this.#slotsHeld = count;
  }

  /** Does further work on a slot of its own, if one is free now. */
  onSpareSlot<Result>(work: () => Promise<Result>): Promise<Result> | undefined {
    return this.takeSpareSlot() ? work().finally(() => this.releaseSlots(1)) : undefined;
  }

  /** Repeats a write until the database has taken it. Throws Interrupted if the worker stops first. */
  async persist<Result>(write: () => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        return await write();
      } catch (error) {
        if (!isUnavailable(error)) throw error;
        if (this.context.stopped.aborted) throw this.interrupt((error as Error).message);
        await sleep(RETRY_MS);
      }
    }
  }
}

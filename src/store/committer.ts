import { DatabaseUnavailable, isContention, isUnavailable } from "../../db/errors.ts";
import type { Transition } from "../core/machine/machine.ts";
import { keyOf } from "../core/names.ts";
import type { Backend } from "./backend.ts";
import type { Claiming } from "./claim-jobs.ts";
import type { Claimant } from "./claimant.ts";
import { commitBatch } from "./commit-batch.ts";
import type { Request } from "./unit.ts";

const MAX_BATCH_TASKS = 256;
/** With several, this process prepares one while Postgres works on the others. */
const MAX_TRANSACTIONS = 3;
const MIN_TO_HALVE = 16;
const MAX_LOCK_WAIT_MS = 60_000;

interface Pending extends Request {
  resolve: (applied: Transition) => void;
  reject: (error: unknown) => void;
  /** It was in a batch that failed, and may be the cause. */
  alone?: boolean;
  lockedSince?: number;
}

/**
 * Group commit. What arrives while a transaction is in flight goes into the next, with no timer.
 * One task's requests apply in the order in which they were made.
 */
export class Committer {
  readonly claimants = new Set<Claimant>();
  readonly #backend: Backend;
  readonly #waiting = new Map<string, Pending[]>();
  /** Tasks that are in a transaction, or resting after they were found locked. */
  readonly #busy = new Set<string>();
  readonly #running = new Set<Promise<void>>();
  #scheduled = false;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** Resolves once the request is durable. Rejects with the state machine's refusal, or the database's fault. */
  commit(request: Request): Promise<Transition> {
    return new Promise((resolve, reject) => {
      const key = keyOf(request.key);
      const pending = { ...request, resolve, reject };
      const earlier = this.#waiting.get(key);
      if (earlier) earlier.push(pending);
      else this.#waiting.set(key, [pending]);
      this.wake();
    });
  }

  /** Looks for something to do, once all that is happening now has had its say. */
  wake(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      this.#startBatch();
    });
  }

  /** Resolves when the transactions now in flight have ended. */
  async settled(): Promise<void> {
    await Promise.all(this.#running);
  }

  #startBatch(): void {
    if (this.#running.size >= MAX_TRANSACTIONS) return;
    const batch = this.#takeBatch();
    const claimants = batch[0]?.alone ? [] : [...this.claimants];
    // A transaction in flight wakes us when it ends, so claims alone need not start a second.
    if (batch.length === 0 && (this.#running.size > 0 || !claimants.some((one) => one.wantsWork))) return;
    const running = this.#run(batch, claimants).finally(() => {
      this.#running.delete(running);
      this.wake();
    });
    this.#running.add(running);
    if (this.#waiting.size > 0) this.wake();
  }

  #takeBatch(): Pending[] {
    // Callers that share a commit come back together. Left in one batch, they would keep one side idle in turn.
    const halved = this.#running.size === 0 && this.#waiting.size >= MIN_TO_HALVE;
    const size = Math.min(halved ? this.#waiting.size / 2 : Infinity, MAX_BATCH_TASKS);
    const batch: Pending[] = [];
    for (const [key, requests] of this.#waiting) {
      const alone = requests[0]?.alone;
      if (this.#busy.has(key) || (alone && batch.length > 0)) continue;
      batch.push(...requests.splice(0, alone ? 1 : MAX_BATCH_TASKS));
      if (requests.length === 0) this.#waiting.delete(key);
      this.#busy.add(key);
      if (alone || batch.length >= size) break;
    }
    return batch;
  }

  async #run(batch: Pending[], claimants: Claimant[]): Promise<void> {
    const claimings: Claiming[] = [];
    const again: Pending[] = [];
    try {
      const outcomes = await commitBatch(this.#backend, batch, claimants, claimings);
      for (const [index, outcome] of outcomes.entries()) {
        const pending = batch[index] as Pending;
        if (outcome === "locked") again.push(pending);
        else if ("applied" in outcome) pending.resolve(outcome.applied);
        else pending.reject(outcome.refused);
      }
      for (const { claimant, claims, problems } of claimings) {
        for (const claim of claims) claimant.start(claim);
        for (const problem of problems) this.#backend.logger?.error(problem);
      }
    } catch (error) {
      // The commit may have gone through unheard. Then the worker's next refresh hands these cycles back.
      for (const { claimant, claims } of claimings) for (const claim of claims) claimant.freeSlot(claim);
      // The patrol says when to look again, which keeps a lasting fault from spinning.
      for (const claimant of claimants) claimant.due.clear();
      if (batch.length === 0 && !isUnavailable(error))
        this.#backend.logger?.error({ err: error }, "claim failed");
      for (const pending of batch) {
        if (isUnavailable(error) || (pending.alone && !isContention(error))) pending.reject(error);
        else again.push(Object.assign(pending, { alone: true }));
      }
    }
    for (const { key } of batch) this.#busy.delete(keyOf(key));
    for (const pending of again.reverse()) this.#retry(pending);
  }

  #retry(pending: Pending): void {
    const key = keyOf(pending.key);
    const waitedMs = performance.now() - (pending.lockedSince ??= performance.now());
    if (waitedMs > MAX_LOCK_WAIT_MS) {
      return pending.reject(new DatabaseUnavailable(`Another transaction is holding task ${key}.`));
    }
    this.#waiting.set(key, [pending, ...(this.#waiting.get(key) ?? [])]);
    if (this.#busy.has(key)) return;
    this.#busy.add(key);
    const rest = () => {
      this.#busy.delete(key);
      this.wake();
    };
    setTimeout(rest, Math.min(1 + waitedMs / 2, 200));
  }
}

import { DatabaseUnavailable, isContention, isUnavailable } from "../../db/errors.ts";
import type { Transition } from "../core/machine/machine.ts";
import { keyOf } from "../core/names.ts";
import { type ClaimedJob, claimJobs, type Reservation } from "./claim-jobs.ts";
import type { Scheduler } from "./scheduler.ts";
import type { Store } from "./store.ts";
import { TaskBatch, type TaskCommand } from "./task-batch.ts";

const MAX_BATCH_TASKS = 256;
const MAX_TRANSACTIONS = 3;
const MIN_TASKS_TO_SPLIT = 16;
const MAX_LOCK_WAIT_MS = 60_000;

/** Every statement of a batch looks rows up by key. Without these, a plan made on small tables would scan them. */
const PLANNER_SETTINGS = [
  "plan_cache_mode = force_generic_plan",
  ...["seqscan", "bitmapscan", "hashjoin", "mergejoin"].map((method) => `enable_${method} = off`),
];

interface PendingCommand extends TaskCommand {
  resolve: (applied: Transition) => void;
  reject: (error: unknown) => void;
  /** It was in a batch that failed, and may be the cause, so it gets a batch of its own. */
  alone?: boolean;
  firstRetryMs?: number;
}

/**
 * Group commit. Commands that arrive while transactions are in flight share the next one, with no timer, and so do
 * the claims of this process's workers. One task's commands apply in the order in which they were made.
 */
export class Committer {
  /** Each worker's scheduler, and the function that starts a job once its claim is committed. */
  readonly workers = new Map<Scheduler, (job: ClaimedJob) => void>();
  readonly #store: Store;
  readonly #waiting = new Map<string, PendingCommand[]>();
  /** Tasks that are in a transaction, or waiting for their retry. */
  readonly #busy = new Set<string>();
  readonly #running = new Set<Promise<void>>();
  #scheduled = false;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Resolves once the command is durable. Rejects with the state machine's refusal, or the database's fault. */
  commit(command: TaskCommand): Promise<Transition> {
    return new Promise((resolve, reject) => {
      this.#waiting.getOrInsert(keyOf(command.key), []).push({ ...command, resolve, reject });
      this.wake();
    });
  }

  /** Starts a batch at the end of this turn of the event loop, if there is something to do by then. */
  wake(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      if (this.#running.size < MAX_TRANSACTIONS) this.#startBatch();
    });
  }

  /** Resolves when the transactions now in flight have ended. */
  async settled(): Promise<void> {
    await Promise.all(this.#running);
  }

  #startBatch(): void {
    const commands = this.#takeCommands();
    const schedulers = commands[0]?.alone ? [] : [...this.workers.keys()];
    // A transaction in flight wakes us when it ends, so claims alone need not start a second.
    if (commands.length === 0 && (this.#running.size > 0 || !schedulers.some((one) => one.wantsWork))) return;
    const running = this.#run(commands, schedulers).finally(() => {
      this.#running.delete(running);
      this.wake();
    });
    this.#running.add(running);
    if (this.#waiting.size > 0) this.wake();
  }

  #takeCommands(): PendingCommand[] {
    // Split a large first batch, so that Node prepares one half while Postgres commits the other.
    const split = this.#running.size === 0 && this.#waiting.size >= MIN_TASKS_TO_SPLIT;
    const size = Math.min(split ? this.#waiting.size / 2 : Infinity, MAX_BATCH_TASKS);
    const taken: PendingCommand[] = [];
    for (const [key, commands] of this.#waiting) {
      const alone = commands[0]?.alone;
      if (this.#busy.has(key) || (alone && taken.length > 0)) continue;
      taken.push(...commands.splice(0, alone ? 1 : MAX_BATCH_TASKS));
      if (commands.length === 0) this.#waiting.delete(key);
      this.#busy.add(key);
      if (alone || taken.length >= size) break;
    }
    return taken;
  }

  async #run(commands: PendingCommand[], schedulers: Scheduler[]): Promise<void> {
    const reservations: Reservation[] = [];
    let again: PendingCommand[] = [];
    try {
      again = await this.#transact(commands, schedulers, reservations);
      for (const { scheduler, claimed } of reservations)
        claimed.forEach((job) => this.workers.get(scheduler)?.(job));
    } catch (error) {
      // The commit may have gone through unheard. Then the worker finds these jobs when it next reconciles.
      for (const reservation of reservations) reservation.scheduler.unreserve(reservation);
      for (const scheduler of schedulers) scheduler.forgetDue();
      if (commands.length === 0) this.#store.logFault(error, "claim failed");
      for (const command of commands) {
        if (!isContention(error) && (command.alone || isUnavailable(error))) command.reject(error);
        else again.push(Object.assign(command, { alone: true }));
      }
    }
    for (const { key } of commands) this.#busy.delete(keyOf(key));
    for (const command of again.reverse()) this.#retry(command);
  }

  /** A verdict, its next job and often the claim of that share this one commit. Returns the commands to try again. */
  async #transact(commands: PendingCommand[], schedulers: Scheduler[], reservations: Reservation[]) {
    const { db, queue, signals } = this.#store;
    const [answers, skipped]: [(() => void)[], PendingCommand[]] = [[], []];
    await queue.boss();
    const batch = await db.transaction(async (tx) => {
      const batch = new TaskBatch(this.#store, tx);
      await batch.lock(commands.map(({ key }) => key));
      for (const command of commands) {
        if (batch.tasks.has(keyOf(command.key))) answers.push(apply(batch, command));
        else skipped.push(command);
      }
      for (const scheduler of schedulers) await claimJobs(batch, scheduler, reservations);
      await batch.write(signals.origin);
      return batch;
    }, PLANNER_SETTINGS);
    signals.deliver(batch.signals);
    signals.emit("events", batch.rows.events);
    for (const answer of answers) answer();
    return skipped;
  }

  #retry(command: PendingCommand): void {
    const key = keyOf(command.key);
    const waitedMs = performance.now() - (command.firstRetryMs ??= performance.now());
    if (waitedMs > MAX_LOCK_WAIT_MS) {
      return command.reject(
        new DatabaseUnavailable(`Task ${key} is held by another transaction, or writes time out.`),
      );
    }
    this.#waiting.set(key, [command, ...(this.#waiting.get(key) ?? [])]);
    if (this.#busy.has(key)) return;
    this.#busy.add(key);
    const resume = () => {
      this.#busy.delete(key);
      this.wake();
    };
    setTimeout(resume, Math.min(1 + waitedMs / 2, 200));
  }
}

/** Returns the function that answers the caller, for once the batch is committed. */
function apply(batch: TaskBatch, command: PendingCommand): () => void {
  try {
    const applied = batch.apply(command);
    return () => command.resolve(applied);
  } catch (refusal) {
    return () => command.reject(refusal);
  }
}

import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { ZodError } from "zod";
import type { ErrandQueue } from "../db/jobs.ts";
import type { Services } from "../src/operations/services.ts";
import { claimErrands, type Errand, finishErrands, reclaimErrands } from "../src/store/errands.ts";

const RETRY_MS = 500;
const FAULT_DELAY_SECONDS = 2;

/** Does a job. Returns the seconds after which the same job must run again, if it must. */
export type ErrandHandler = (
  services: Services,
  data: object,
  signal: AbortSignal,
) => Promise<number | undefined>;

/** Works one queue whose jobs take no slot. Each job runs on its own; their claims and completions are batched. */
export class Errands {
  readonly queue: ErrandQueue;
  readonly #services: Services;
  readonly #worker: string;
  readonly #handle: ErrandHandler;
  readonly #limit: number;
  readonly #running = new Map<string, Promise<void>>();
  readonly #finished: (Errand & { againSeconds: number | undefined })[] = [];
  readonly #abort = new AbortController();
  #due = false;
  #closed = false;
  #loop: Promise<void> | undefined;

  constructor(services: Services, worker: string, queue: ErrandQueue, handle: ErrandHandler, limit: number) {
    this.#services = services;
    this.#worker = worker;
    this.queue = queue;
    this.#handle = handle;
    this.#limit = limit;
    setMaxListeners(0, this.#abort.signal);
  }

  get hasRoom(): boolean {
    return !this.#closed && this.#running.size < this.#limit;
  }

  wake(): void {
    this.#due = true;
    this.#turn();
  }

  /** Takes no more jobs, and resolves when those that it has are done. */
  async drain(): Promise<void> {
    this.#closed = true;
    await this.#loop;
    await Promise.all(this.#running.values());
    await this.#loop;
  }

  abort(): void {
    this.#abort.abort();
  }

  #turn(): void {
    this.#loop ??= this.#work();
  }

  async #work(): Promise<void> {
    const { store } = this.#services;
    await Promise.resolve();
    // After a failure the database may hold leases that this worker knows nothing of, or has finished with.
    let unsure = false;
    while (unsure || this.#finished.length > 0 || (this.#due && this.hasRoom)) {
      try {
        if (this.#finished.length > 0) {
          const finished = [...this.#finished];
          await finishErrands(store, this.queue, this.#worker, finished);
          this.#finished.splice(0, finished.length);
          // A job that was queued behind these may have come without a signal.
          this.#due = true;
        }
        if (unsure) {
          const kept = [...this.#running.keys(), ...this.#finished.map(({ id }) => id)];
          await reclaimErrands(store, { worker: this.#worker, queue: this.queue, kept });
        }
        unsure = false;
        if (this.#due && this.hasRoom) await this.#claim();
      } catch (error) {
        store.logFault(error, `${this.queue} failed`);
        if (this.#abort.signal.aborted) break;
        unsure = true;
        await sleep(RETRY_MS);
      }
    }
    this.#loop = undefined;
  }

  async #claim(): Promise<void> {
    this.#due = false;
    const batchSize = 2 ** Math.floor(Math.log2(this.#limit - this.#running.size));
    const errands = await claimErrands(this.#services.store, this.queue, this.#worker, batchSize);
    if (errands.length === batchSize) this.#due = true;
    for (const errand of errands) this.#running.set(errand.id, this.#run(errand));
  }

  async #run(errand: Errand): Promise<void> {
    const { signal } = this.#abort;
    const againSeconds = await this.#handle(this.#services, errand.data, signal).catch((error: unknown) => {
      if (signal.aborted) return 0;
      this.#services.store.logFault(error, `job ${errand.id} in ${this.queue} failed`);
      return error instanceof ZodError ? undefined : FAULT_DELAY_SECONDS;
    });
    this.#running.delete(errand.id);
    this.#finished.push({ ...errand, againSeconds });
    this.#turn();
  }
}

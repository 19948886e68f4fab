import { GatefleetError } from "../core/errors.ts";

const MAX_PROCESSES_PER_REMOTE = 4;
/** Keeps a batch's command line short. */
const MAX_CALLS_PER_BATCH = 256;

/** The remote gave no sign of life. The calls that are queued for it fail with the same error. */
export class SilenceError extends GatefleetError {}

export interface RemoteCall<Result> {
  /** Queued calls with the same key run as one, with all their items. A call never joins one that has started. */
  batchKey?: string;
  /** What the call asks for: ref patterns or commits. */
  items?: string[];
  /** Whether to stay queued while a batch with the same key is running with these items. */
  waitsFor?: (running: ReadonlySet<string>) => boolean;
  run: (items: string[], signal: AbortSignal) => Promise<Result>;
  signal?: AbortSignal;
}

interface Caller extends RemoteCall<unknown> {
  resolve: (result: unknown) => void;
  reject: (error: unknown) => void;
}

interface Batch {
  key: string | undefined;
  items: Set<string>;
  callers: Set<Caller>;
  stop: AbortController;
}

/** The calls of this process to one remote. */
class RemoteQueue {
  readonly #queued = new Set<Caller>();
  readonly #running = new Set<Batch>();

  get isIdle(): boolean {
    return this.#queued.size + this.#running.size === 0;
  }

  add(caller: Caller): void {
    this.#queued.add(caller);
    this.#startBatches();
  }

  /** A batch goes on for as long as one of its callers wants it. The last one waits until git has ended. */
  cancel(caller: Caller): void {
    const batch = [...this.#running].find(({ callers }) => callers.has(caller));
    if (batch?.callers.size === 1) return batch.stop.abort(caller.signal?.reason);
    (batch?.callers ?? this.#queued).delete(caller);
    caller.reject(caller.signal?.reason);
  }

  #startBatches(): void {
    while (this.#running.size < MAX_PROCESSES_PER_REMOTE) {
      const [first, ...rest] = [...this.#queued].filter((caller) => this.#mayStart(caller));
      if (!first) return;
      const alike = rest.filter(({ batchKey }) => batchKey !== undefined && batchKey === first.batchKey);
      void this.#run(first, [first, ...alike].slice(0, MAX_CALLS_PER_BATCH));
    }
  }

  #mayStart({ batchKey, waitsFor }: Caller): boolean {
    return ![...this.#running].some(({ key, items }) => key === batchKey && waitsFor?.(items));
  }

  async #run({ batchKey, run }: Caller, callers: Caller[]): Promise<void> {
    const items = new Set(callers.flatMap((caller) => caller.items ?? []));
    const batch = { key: batchKey, items, callers: new Set(callers), stop: new AbortController() };
    for (const caller of callers) this.#queued.delete(caller);
    this.#running.add(batch);
    try {
      const result = await run([...items], batch.stop.signal);
      for (const { resolve } of batch.callers) resolve(result);
    } catch (error) {
      for (const { reject } of batch.callers) reject(error);
      if (error instanceof SilenceError) {
        for (const { reject } of this.#queued) reject(error);
        this.#queued.clear();
      }
    }
    this.#running.delete(batch);
    this.#startBatches();
  }
}

const queues = new Map<string, RemoteQueue>();

/** Runs a call when its remote has a process to spare. No remote waits for another. */
export async function queueCall<Result>(url: string, call: RemoteCall<Result>): Promise<Result> {
  call.signal?.throwIfAborted();
  const queue = queues.getOrInsertComputed(url, () => new RemoteQueue());
  let cancel = () => {};
  try {
    return (await new Promise<unknown>((resolve, reject) => {
      const caller = { ...call, resolve, reject };
      cancel = () => queue.cancel(caller);
      call.signal?.addEventListener("abort", cancel);
      queue.add(caller);
    })) as Result;
  } finally {
    call.signal?.removeEventListener("abort", cancel);
    if (queues.get(url)?.isIdle) queues.delete(url);
  }
}

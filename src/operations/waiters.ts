import type { Signals } from "../store/signals.ts";

const POLL_MS = 250;
/** While signals arrive, polling only covers one that was lost with its connection. */
const POLLS_BETWEEN_RECHECKS = 20;

/** Wakes those who wait for tasks. However many they are, they share one connection and one timer. */
export class Waiters {
  readonly #signals: Signals;
  readonly #byTask = new Map<string, Set<() => void>>();
  #timer: NodeJS.Timeout | undefined;
  #polls = 0;
  closed = false;

  constructor(signals: Signals) {
    this.#signals = signals;
    signals.on("t", (key) => this.#byTask.get(key)?.forEach((wake) => wake()));
    signals.on("resync", () => this.#wakeAll());
  }

  /** Calls `wake` whenever the task may have come to need its caller. Returns the function that ends this. */
  watch(key: string, wake: () => void): () => void {
    this.#signals.listen();
    this.#timer ??= setInterval(() => this.#poll(), POLL_MS);
    const watchers = this.#byTask.getOrInsert(key, new Set()).add(wake);
    return () => {
      watchers.delete(wake);
      if (watchers.size === 0) this.#byTask.delete(key);
    };
  }

  close(): void {
    this.closed = true;
    clearInterval(this.#timer);
    this.#wakeAll();
  }

  #poll(): void {
    if (!this.#signals.listening || ++this.#polls % POLLS_BETWEEN_RECHECKS === 0) this.#wakeAll();
    if (this.#byTask.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #wakeAll(): void {
    for (const watchers of this.#byTask.values()) for (const wake of watchers) wake();
  }
}

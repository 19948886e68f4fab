import { keyOf, type TaskKey } from "../src/core/names.ts";
import { handOutShares } from "../src/store/model-limits.ts";
import type { Store } from "../src/store/store.ts";

/** Gives free shares of an API key to the reviews that wait for one, and queues their gates again. Every worker does this. */
export class ReviewCaller {
  readonly #store: Store;
  readonly #wanted = new Set<string>();
  readonly #waking = new Set<string>();
  #running: Promise<void> | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  /** The key may have a free share. */
  call(keyName: string): void {
    this.#wanted.add(keyName);
    this.#running ??= this.#callAll().finally(() => (this.#running = undefined));
  }

  async settled(): Promise<void> {
    this.#wanted.clear();
    await this.#running;
  }

  async #callAll(): Promise<void> {
    for (const keyName of this.#wanted) {
      this.#wanted.delete(keyName);
      try {
        for (const task of await handOutShares(this.#store.db, keyName)) this.#wake(task);
      } catch (error) {
        this.#store.logFault(error, "calling the waiting reviews failed");
      }
    }
  }

  /** Nothing waits for it, since a caller's open transaction may hold the task for long. */
  #wake(key: TaskKey): void {
    if (this.#waking.has(keyOf(key))) return;
    this.#waking.add(keyOf(key));
    void this.#store.committer
      .commit({ key, input: { type: "model_free" } })
      .catch((error: unknown) => this.#store.logFault(error, "waking a review failed"))
      .finally(() => this.#waking.delete(keyOf(key)));
  }
}

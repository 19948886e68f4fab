import { isUnavailable } from "../db/errors.ts";
import type { ReleaseCause } from "../src/core/machine/inputs.ts";
import { keyOf } from "../src/core/names.ts";
import { reclaimErrands } from "../src/store/errands.ts";
import type { Store } from "../src/store/store.ts";
import type { Held, Patrol } from "../src/store/workers.ts";

/** How long a worker must look absent. One whose connection was cut has its lock back well within this. */
const GRACE_MS = 350;
/** How long to leave a row that could not be handled. */
export const AFTER_PROBLEM_MS = 10_000;

/** Releases the jobs of peers that stay absent. Every worker does this; the tasks' locks let only one succeed. */
export class Takeover {
  readonly #store: Store;
  #absentSince = new Map<string, number>();
  readonly #running = new Map<string, Promise<void>>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** Takes what a patrol saw. Pass null after a failed patrol, since nothing is known of the time between. */
  observe(absent: Patrol["absent"]): void {
    const now = performance.now();
    this.#absentSince = new Map(absent?.map(({ id }) => [id, this.#absentSince.get(id) ?? now]));
    for (const worker of absent ?? []) {
      if (now - (this.#absentSince.get(worker.id) ?? now) < GRACE_MS || this.#running.has(worker.id))
        continue;
      const running = this.#releaseAll(worker).finally(() => this.#running.delete(worker.id));
      this.#running.set(worker.id, running);
    }
  }

  async settled(): Promise<void> {
    await Promise.all(this.#running.values());
  }

  /** Only what it held when it was seen absent: it may since have come back and claimed more. */
  async #releaseAll({
    id,
    silent,
    lostInOutage,
    held,
  }: NonNullable<Patrol["absent"]>[number]): Promise<void> {
    const store = this.#store;
    const cause = lostInOutage ? "database_outage" : silent ? "worker_silent" : "worker_died";
    const [released] = await Promise.all([
      releaseHeld(store, id, held ?? [], cause),
      reclaimErrands(store, { worker: id }).catch((error: unknown) =>
        store.logFault(error, `takeover from ${id} failed`),
      ),
    ]);
    if (!released) this.#absentSince.set(id, performance.now() + AFTER_PROBLEM_MS);
  }
}

/** One cycle that cannot be released does not hold up the others. Returns false if there was such a one. */
export async function releaseHeld(
  store: Store,
  worker: string,
  held: Held[],
  cause: ReleaseCause,
): Promise<boolean> {
  let released = true;
  const release = ({ attempt, ...key }: Held) =>
    store.committer
      .commit({ key, input: { type: "release", worker, attempt, cause } })
      .catch((error: unknown) => {
        store.logFault(error, `could not release ${keyOf(key)}`);
        released &&= isUnavailable(error);
      });
  await Promise.all(held.map(release));
  return released;
}

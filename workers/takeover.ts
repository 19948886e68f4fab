import type { ReleaseCause } from "../src/core/machine/inputs.ts";
import { reclaimErrands } from "../src/store/errands.ts";
import type { Store } from "../src/store/store.ts";
import { type Held, type Patrol, refreshHeld } from "../src/store/workers.ts";

/** How long a worker must look absent. One whose connection was cut has its lock back well within this. */
const GRACE_MS = 350;

/** Releases the jobs of peers that stay absent. Every worker does this; the tasks' locks let only one succeed. */
export class Takeover {
  readonly #store: Store;
  #absentSince = new Map<string, number>();
  #running: Promise<void> | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Takes what a patrol saw. Pass null after a failed patrol, since nothing is known of the time between. */
  observe(absent: Patrol["absent"]): void {
    const now = performance.now();
    this.#absentSince = new Map(absent?.map(({ id }) => [id, this.#absentSince.get(id) ?? now]));
    const gone = absent?.filter(({ id }) => now - (this.#absentSince.get(id) ?? now) >= GRACE_MS) ?? [];
    if (gone.length === 0) return;
    this.#running ??= Promise.all(gone.map((worker) => this.#releaseAll(worker))).then(
      () => (this.#running = undefined),
    );
  }

  async settled(): Promise<void> {
    await this.#running;
  }

  async #releaseAll({ id, silent, lostInOutage }: NonNullable<Patrol["absent"]>[number]): Promise<void> {
    const store = this.#store;
    const cause = lostInOutage ? "database_outage" : silent ? "worker_silent" : "worker_died";
    try {
      const held = await refreshHeld(store.db, { worker: id, running: "[]" });
      await Promise.all([releaseHeld(store, id, held, cause), reclaimErrands(store, { worker: id })]);
    } catch (error) {
      store.logFault(error, `takeover from ${id} failed`);
    }
  }
}

/** One cycle that cannot be released does not hold up the others. */
export async function releaseHeld(
  store: Store,
  worker: string,
  held: Held[],
  cause: ReleaseCause,
): Promise<void> {
  const release = ({ attempt, ...key }: Held) =>
    store.committer
      .commit({ key, input: { type: "release", worker, attempt, cause } })
      .catch((error: unknown) => store.logFault(error, `could not release ${key.projectId}/${key.taskId}`));
  await Promise.all(held.map(release));
}

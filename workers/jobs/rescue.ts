import type { Services } from "../../src/operations/services.ts";
import { backgroundJob, removeLateJobs } from "../../src/store/queue.ts";
import { requeueAbandoned, sweep } from "../../src/store/sweep.ts";
import type { RunningJob } from "../running-job.ts";

export const runRescueTick = ({ context: { services } }: RunningJob): Promise<number> =>
  runTick(services, { sweep: () => sweep(services.store) });

/** Runs chores side by side, and returns the seconds until the next tick. No failure ends the chain. */
export async function runTick({ store, config }: Services, chores: Record<string, () => Promise<unknown>>) {
  const startedMs = performance.now();
  const runs = Object.entries(chores).map(([name, chore]) =>
    chore().catch((error: unknown) => store.logFault(error, `${name} failed`)),
  );
  await Promise.all(runs);
  const seconds = config.rescueIntervalSeconds;
  return Math.max(seconds - (performance.now() - startedMs) / 1000, seconds / 2);
}

/** Makes sure that both ticks are on their way. The queues' policy drops a new job where there is one. */
export async function seedTicks({ store, config }: Services): Promise<void> {
  const seconds = config.rescueIntervalSeconds;
  await requeueAbandoned(store);
  for (const queue of ["gate-rescue", "gate-maintenance"] as const) {
    // One that was scheduled under a longer interval would keep the present one from taking effect.
    await removeLateJobs(store.db, queue, seconds + 1);
    await store.db.transaction((tx) =>
      store.queue.send(tx, { added: [backgroundJob(queue, {}, seconds / 2)] }),
    );
  }
}

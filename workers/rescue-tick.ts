import { QUEUES } from "../db/jobs.ts";
import { syncPullRequests } from "../src/operations/pull-requests.ts";
import { applyRetention } from "../src/operations/retention.ts";
import type { Services } from "../src/operations/services.ts";
import { sweep } from "../src/store/sweep.ts";
import type { ErrandHandler } from "./errands.ts";

/** The fleet's chores. The sweep is first, and no chore's failure keeps another from running or ends the chain. */
const CHORES: Record<string, (services: Services, signal: AbortSignal) => Promise<unknown>> = {
  sweep: ({ store }) => sweep(store),
  "pg-boss maintenance": async ({ store }) => {
    const boss = await store.boss();
    for (const queue of QUEUES) await boss.supervise(queue);
  },
  retention: applyRetention,
  "pull request sync": syncPullRequests,
};

export const rescueTick: ErrandHandler = async (services, _, signal) => {
  const started = performance.now();
  for (const [name, chore] of Object.entries(CHORES)) {
    signal.throwIfAborted();
    await chore(services, signal).catch((error: unknown) => services.store.logFault(error, `${name} failed`));
  }
  const { rescueIntervalSeconds } = services.config;
  return Math.max(rescueIntervalSeconds - (performance.now() - started) / 1000, rescueIntervalSeconds / 2);
};

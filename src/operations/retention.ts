import { deleteAbandonedPlaces } from "../store/model-limits.ts";
import * as retention from "../store/retention.ts";
import { deleteExpiredTokens } from "../store/tokens.ts";
import type { Services } from "./services.ts";

/** Each kind's share of a tick. What is left over waits for the next. */
const BUDGET_MS = 15_000;
/** Nothing is this old, and Postgres cannot count back much further. */
const FOR_EVER_DAYS = 1_000_000;
/** A stored run only saves running it again, and may name every test of a repository. */
const RUN_REPORT_DAYS = 7;

/** Removes what has outlived its retention, and returns how much of each kind that was. */
export async function applyRetention({ store, config }: Services, signal: AbortSignal) {
  async function purge(batch: retention.Purge, days: number): Promise<number> {
    if (days >= FOR_EVER_DAYS) return 0;
    const until = performance.now() + BUDGET_MS;
    for (let total = 0; ;) {
      signal.throwIfAborted();
      const removed = await batch(store.db, days);
      total += removed;
      if (removed < retention.RETENTION_BATCH || performance.now() > until) return total;
    }
  }

  const removed = {
    tasks: await purge(retention.purgeTasks, config.taskRetentionDays),
    logs: await purge(retention.purgeCheckRuns, config.logRetentionDays),
    deliveries: await purge(retention.purgeDeliveries, config.logRetentionDays),
    submissions: await purge(retention.purgeSubmissions, config.logRetentionDays),
  };
  await purge(retention.purgeRunReports, Math.min(config.logRetentionDays, RUN_REPORT_DAYS));
  await deleteExpiredTokens(store.db);
  await retention.deleteUnusedTaskLocks(store.db);
  await deleteAbandonedPlaces(store.db);
  if (Object.values(removed).some(Boolean)) store.logger?.info(removed, "retention removed rows");
  return removed;
}

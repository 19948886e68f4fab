import { QUEUES } from "../../src/core/routes.ts";
import { followBases } from "../../src/operations/follow-bases.ts";
import { syncPullRequests } from "../../src/operations/pull-requests.ts";
import { applyRetention } from "../../src/operations/retention.ts";
import type { RunningJob } from "../running-job.ts";
import { runTick } from "./rescue.ts";

/** The chores that may be slow. They have a tick of their own, so that they never delay the sweep. */
export function runMaintenance(job: RunningJob): Promise<number> {
  const { services, stopped } = job.context;
  // The sync of a slow forge goes on after this job has ended, but not after the worker has.
  const signal = AbortSignal.any([job.signal, stopped]);
  return runTick(services, {
    retention: () => applyRetention(services, signal),
    "following the bases": () => followBases(services, signal),
    "pull request sync": () => syncPullRequests(services, signal),
    "pg-boss maintenance": async () => {
      const boss = await services.store.queue.boss();
      for (const queue of QUEUES) await boss.supervise(queue);
    },
  });
}

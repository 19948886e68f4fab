import { messageOf } from "../core/errors.ts";
import { isUnavailable } from "../../db/errors.ts";
import type { SweepReport } from "../core/fleet-types.ts";
import { keyOf, type TaskKey } from "../core/names.ts";
import { findJoblessQueues } from "./landing.ts";
import { backgroundJob, readBackgroundJobs, removeStrayJobs } from "./queue.ts";
import type { Store } from "./store.ts";
import * as sweeps from "./sweep-queries.ts";
import { pruneWorkers } from "./workers.ts";

const MAX_PROBLEMS = 100;

/** Finds what was lost and sends it on. Any number of sweeps may race: each decision is made under the task's lock. */
export async function sweep(store: Store): Promise<SweepReport> {
  await removeStrayJobs(store.db);
  const report = await rescueTasks(store, [sweeps.withoutLiveJob, sweeps.withoutCycle, sweeps.pastDeadline]);
  await pruneWorkers(store.db);
  report.requeued = (await requeueAbandoned(store)) + (await replaceLostJobs(store));
  await sweeps.recordSweep(store.db, report.rescued.length, report.problems);
  return report;
}

/** The part of the sweep that a worker runs as soon as a deadline has passed. */
export const sweepDeadlines = (store: Store): Promise<SweepReport> =>
  rescueTasks(store, [sweeps.pastDeadline]);

/** Queues again the active background jobs of workers that the fleet has forgotten, and returns their number. */
export async function requeueAbandoned({ db, queue }: Store): Promise<number> {
  const abandoned = await readBackgroundJobs(db, { living: sweeps.knownWorkers });
  return (await Promise.all(abandoned.map((job) => queue.requeue(job, 0)))).filter(Boolean).length;
}

async function replaceLostJobs({ db, queue }: Store): Promise<number> {
  let replaced = 0;
  for (const name of ["gate-submit", "gate-land", "gate-notify"] as const) {
    const found = await (name === "gate-land" ? findJoblessQueues(db) : sweeps.findJobless(db, name));
    const lost = found.map(({ data }) => backgroundJob(name, data));
    if (lost.length > 0) await db.transaction((tx) => queue.enqueue(tx, lost));
    replaced += lost.length;
  }
  return replaced;
}

async function rescueTasks(store: Store, finders: sweeps.Finder[]): Promise<SweepReport> {
  const report: SweepReport = { rescued: [], requeued: 0, problems: [] };
  for (const find of finders) {
    for (let after: TaskKey | undefined = { projectId: "", taskId: "" }; after;) {
      const found: sweeps.Candidate[] = await find(store.db, after, store.limits.staleAfterSeconds);
      await Promise.all(found.map((candidate) => rescueTask(store, candidate, report)));
      after = found[sweeps.PAGE_SIZE - 1];
    }
  }
  return report;
}

async function rescueTask(
  store: Store,
  { seen, ...key }: sweeps.Candidate,
  report: SweepReport,
): Promise<void> {
  try {
    const { events } = await store.committer.commit({ key, input: { type: "sweep", seen } });
    for (const event of events) if (event.type === "rescued") report.rescued.push({ ...key, ...event.data });
  } catch (error) {
    // An outage ends the sweep. A task that stayed locked has no cause, and is only one more problem.
    if (isUnavailable(error) && (error as Error).cause) throw error;
    await sweeps.removeOrphanCycles(store.db, key);
    const problem = `${keyOf(key)}: ${messageOf(error)}`;
    if (report.problems.length < MAX_PROBLEMS) report.problems.push(problem);
    store.logger?.error(
      { project: key.projectId, task: key.taskId },
      `the sweep could not rescue ${problem}`,
    );
  }
}

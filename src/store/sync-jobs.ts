import type { JobInsert, PgBoss } from "pg-boss";
import { type Queue, WORK_QUEUES } from "../../db/jobs.ts";
import { type Work, workOf } from "../core/cycle.ts";
import { laneOf } from "../core/lanes.ts";
import { priorityOf } from "./turns.ts";
import type { Unit } from "./unit.ts";

/** A job that is due at once. */
export interface NewJob {
  id: string;
  work: Work;
}

class ByQueue<Item> extends Map<Queue, Item[]> {
  add(work: Work, item: Item): void {
    const items = this.get(WORK_QUEUES[work]);
    if (items) items.push(item);
    else this.set(WORK_QUEUES[work], [item]);
  }
}

/**
 * The pg-boss calls that bring the jobs in line with the rows: a job that a row no longer names is
 * completed by the attempt that ended it and otherwise removed, and one that a row newly names is added.
 */
export function syncJobs(unit: Unit, boss: PgBoss): { calls: (() => Promise<unknown>)[]; added: NewJob[] } {
  const [completed, removed, inserted] = [
    new ByQueue<string>(),
    new ByQueue<string>(),
    new ByQueue<JobInsert>(),
  ];
  const added: NewJob[] = [];
  for (const entry of unit.entries.values()) {
    const { state, queued } = entry;
    const cycle = state?.cycle ?? null;
    if (!entry.changed || queued?.jobId === cycle?.jobId) continue;

    const oldWork = queued && workOf(queued);
    if (queued?.jobId && oldWork) (entry.finished ? completed : removed).add(oldWork, queued.jobId);
    const work = cycle && workOf(cycle);
    if (state && cycle?.jobId && work) {
      inserted.add(work, {
        id: cycle.jobId,
        data: { projectId: cycle.projectId, taskId: cycle.taskId },
        priority: priorityOf(cycle.turn),
        startAfter: cycle.dueAt ?? undefined,
        group: { id: JSON.stringify(laneOf(state, cycle, work, unit.limits)) },
      });
      if (!cycle.dueAt) added.push({ id: cycle.jobId, work });
    }
    entry.queued = cycle;
  }

  // These go by id. The fence is the row's attempt, which the state machine has checked under the task's lock.
  const options = { db: unit.tx };
  const calls = [
    ...[...completed].map(
      ([queue, ids]) =>
        () =>
          boss.complete(queue, ids, undefined, options),
    ),
    ...[...removed].map(
      ([queue, ids]) =>
        () =>
          boss.deleteJob(queue, ids, options),
    ),
    ...[...inserted].map(
      ([queue, jobs]) =>
        () =>
          boss.insert(queue, jobs, options),
    ),
  ];
  return { calls, added };
}

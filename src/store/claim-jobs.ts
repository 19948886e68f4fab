import { randomUUID } from "node:crypto";
import { sql } from "drizzle-orm";
import { gateStates } from "../../db/schema.ts";
import { param, statement } from "../../db/statement.ts";
import { type Cycle, type Work, workOf } from "../core/cycle.ts";
import { messageOf } from "../core/errors.ts";
import type { State } from "../core/machine/draft.ts";
import { keyOf, type TaskKey } from "../core/names.ts";
import { isBackground, QUEUES, type Route } from "../core/routes.ts";
import { type Job, lockDueJobs, type Quota } from "./queue.ts";
import type { Scheduler } from "./scheduler.ts";
import type { TaskBatch } from "./task-batch.ts";

/** A worker with no more slots than this fills them all at once. */
const MIN_CLAIMS = 16;

/** A cycle that a worker now holds. */
export interface Claim extends State {
  cycle: Cycle;
  work: Work;
  attempt: string;
}

export interface ClaimedJob extends Job {
  route: Route;
  /** Background jobs have none. */
  claim?: Claim;
}

/** Slots that a transaction has taken, and the jobs that it claimed for them. */
export interface Reservation extends Quota {
  scheduler: Scheduler;
  claimed: ClaimedJob[];
}

function taskKeyOf({ data }: Job): TaskKey | undefined {
  const { projectId, taskId } = Object(data) as Partial<TaskKey>;
  return typeof projectId === "string" && typeof taskId === "string" ? { projectId, taskId } : undefined;
}

/** Claims jobs for a worker's free slots. It adds to `reservations` as it goes, so that a failure can undo them. */
export async function claimJobs(batch: TaskBatch, scheduler: Scheduler, reservations: Reservation[]) {
  for (const { route } of batch.jobs.claimable()) scheduler.offer(route);
  // One transaction leaves slots for the next. Then Node runs the jobs of one while Postgres commits the other.
  let room = Math.max(MIN_CLAIMS, Math.ceil(scheduler.slots.size / 2));
  for (const queue of QUEUES) {
    const own = scheduler
      .reserve(queue, isBackground(queue) ? Infinity : room)
      .map((quota): Reservation => ({ ...quota, scheduler, claimed: [] }));
    reservations.push(...own);
    const stored = await lockDueJobs(
      batch.tx,
      queue,
      own.filter(({ route }) => scheduler.hasBacklog(route)),
    );
    if (!isBackground(queue))
      await batch.lock([...stored.values()].flat().flatMap((job) => taskKeyOf(job) ?? []));

    for (const reservation of own) {
      const { route, count, claimed } = reservation;
      const older = stored.get(route) ?? [];
      const jobs = [...older, ...batch.jobs.claimable(route)].slice(0, count);
      for (const job of jobs.filter((one) => !batch.jobs.isRemoved(one))) {
        const claim = isBackground(queue) ? undefined : await claimCycle(batch, scheduler, job);
        if (claim === null) continue;
        claimed.push({ ...job, route, claim });
        batch.jobs.start({ ...job, route, worker: scheduler.workerId });
      }
      if (older.length === count || claimed.length < jobs.length) scheduler.markDue(route);
      else scheduler.markDrained(route);
      scheduler.unreserve({ route, count: count - claimed.length });
      reservation.count = claimed.length;
      if (!isBackground(queue)) room -= claimed.length;
    }
  }
}

/** Null if the job is not for now, not for this worker, or makes no sense. */
async function claimCycle(batch: TaskBatch, scheduler: Scheduler, job: Job): Promise<Claim | null> {
  const key = taskKeyOf(job);
  const locked = key && batch.tasks.get(keyOf(key));
  try {
    if (!key || !locked?.state) throw locked?.failure ?? new Error("it names no task");
    const { rules, cycle } = locked.state;
    const work = cycle?.jobId === job.id && workOf(cycle);
    if (!work) throw new Error("its task's row does not name it");
    if (rules.unreadable) {
      batch.apply({ key, input: { type: "decline", reason: rules.unreadable } });
      return null;
    }

    const cap = work === "correct" ? undefined : locked.latest?.policy.concurrency;
    const full = cap !== undefined && (await countRunning(batch, key.projectId)) >= cap;
    if (cap !== undefined) scheduler.caps.set(key.projectId, { cap, full });
    else if (work !== "correct") scheduler.caps.delete(key.projectId);
    if (full) return null;

    const attempt = randomUUID();
    const input = { type: "claim" as const, jobId: job.id, worker: scheduler.workerId, attempt };
    const after = batch.apply({ key, input });
    return { task: after.task, cycle: after.cycle as Cycle, rules, work, attempt };
  } catch (error) {
    batch.drop(job, messageOf(error));
    return null;
  }
}

const tryCapLock = statement<{ project: string }, { locked: boolean }>(
  () =>
    sql`select pg_try_advisory_xact_lock(hashtextextended('gatefleet cap ' || ${param("project")}, 0)) as locked`,
);

// `|| ''` keeps the planner on the index of held rows, and off the project's whole backlog.
const countStoredRunning = statement<{ project: string }, { running: number }>(
  () => sql`
    select count(*)::int as running from ${gateStates}
    where ${gateStates.workerId} is not null and ${gateStates.attempt} is not null
      and ${gateStates.step} = 'in_progress' and ${gateStates.projectId} || '' = ${param("project")}`,
);

const isRunning = (cycle?: Cycle | null) => Boolean(cycle?.attempt) && cycle?.step === "in_progress";

/** The project's running gates across the fleet, as of this batch. Infinite while another batch is starting some. */
async function countRunning({ tx, tasks, storedRunning }: TaskBatch, project: string): Promise<number> {
  if (!storedRunning.has(project)) {
    const [[lock], [count]] = await Promise.all([
      tryCapLock(tx, { project }),
      countStoredRunning(tx, { project }),
    ]);
    storedRunning.set(project, lock?.locked && count ? count.running : Infinity);
  }
  let running = storedRunning.get(project) ?? 0;
  for (const { stored, state } of tasks.values()) {
    if (state?.task.projectId !== project) continue;
    running += Number(isRunning(state.cycle)) - stored.cycles.filter(isRunning).length;
  }
  return running;
}

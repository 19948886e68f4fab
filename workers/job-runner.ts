import { POLICIES } from "../db/jobs.ts";
import { keyOf } from "../src/core/names.ts";
import type { Queue } from "../src/core/routes.ts";
import type { ClaimedJob } from "../src/store/claim-jobs.ts";
import { readBackgroundJobs } from "../src/store/queue.ts";
import type { Scheduler } from "../src/store/scheduler.ts";
import { refreshCycles } from "../src/store/workers.ts";
import { cycleJob } from "./attempt.ts";
import { backgroundJob } from "./background-job.ts";
import type { WorkerContext } from "./context.ts";
import { deliverCorrection } from "./jobs/correct.ts";
import { runGate } from "./jobs/gate.ts";
import { serveLandingQueue } from "./jobs/land/index.ts";
import { runMaintenance } from "./jobs/maintenance.ts";
import { deliverNotifications } from "./jobs/notify.ts";
import { runRescueTick } from "./jobs/rescue.ts";
import { applySubmissions } from "./jobs/submit.ts";
import { Interrupted, type JobHandler, RunningJob } from "./running-job.ts";
import { releaseJobs } from "./takeover.ts";

const HANDLERS: Record<Queue, JobHandler> = {
  "gate-qa": cycleJob(runGate),
  "gate-secops": cycleJob(runGate),
  "gate-correct": cycleJob(deliverCorrection),
  "gate-submit": backgroundJob(applySubmissions),
  "gate-land": backgroundJob(serveLandingQueue),
  "gate-notify": backgroundJob(deliverNotifications),
  "gate-rescue": backgroundJob(runRescueTick),
  "gate-maintenance": backgroundJob(runMaintenance),
};

/** Runs the jobs that a worker claims, from every queue and each on its own. */
export class JobRunner {
  readonly #context: WorkerContext;
  readonly #scheduler: Scheduler;
  readonly #running = new Map<string, { job: RunningJob; done: Promise<void> }>();

  constructor(context: WorkerContext, scheduler: Scheduler) {
    this.#context = context;
    this.#scheduler = scheduler;
  }

  get runningCycles(): number {
    return [...this.#running.values()].filter(({ job }) => job.claimed.claim).length;
  }

  start(claimed: ClaimedJob): void {
    const job = new RunningJob(this.#context, claimed, this.#scheduler.slotsOf(claimed.queue));
    this.#running.set(claimed.id, { job, done: this.#run(job) });
  }

  /** Interrupts the jobs with these ids, or all. */
  interrupt(why: string, ids: Iterable<string> = this.#running.keys()): void {
    for (const id of ids) this.#running.get(id)?.job.interrupt(why);
  }

  async idle(): Promise<void> {
    await Promise.all([...this.#running.values()].map(({ done }) => done));
  }

  /** Marks the running cycles fresh, and settles any difference between what runs here and what the database says. */
  async reconcile(): Promise<void> {
    const { services, conversations, workerId: worker } = this.#context;
    const { store } = services;
    const [ranBefore, parkedBefore] = [new Set(this.#running.keys()), new Map(conversations)];
    const cycles = await refreshCycles(store.db, worker, [...ranBefore]);
    const jobs = await readBackgroundJobs(store.db, { worker });

    const held = new Set([...cycles.map(({ jobId }) => jobId), ...jobs.map(({ id }) => id)]);
    this.interrupt(
      "The job has moved on.",
      [...ranBefore].filter((id) => !held.has(id)),
    );
    const heldTasks = new Set(cycles.map(keyOf));
    for (const [key, conversation] of parkedBefore) {
      if (!heldTasks.has(key) && conversations.get(key) === conversation) conversations.delete(key);
    }

    // What is left are claims whose commit went through unheard. Releasing a job that has ended meanwhile does nothing.
    await store.committer.settled();
    const isUnknown = (id: string | null) => id !== null && !ranBefore.has(id) && !this.#running.has(id);
    const unknown = cycles.filter(({ attempt, jobId }) => attempt && isUnknown(jobId));
    await releaseJobs(
      store,
      { id: worker, cause: "hand_over", cycles: unknown },
      jobs.filter(({ id }) => isUnknown(id)),
    );
  }

  async #run(job: RunningJob): Promise<void> {
    const { id, queue, route, claim } = job.claimed;
    const { logger, committer } = this.#context.services.store;
    const recordEnding = await HANDLERS[queue](job);
    // The slot is free first, so that the transaction which records the ending can fill it again.
    this.#scheduler.finish(route);
    job.releaseSlots();
    await recordEnding().catch((error: unknown) => {
      const { projectId: project, taskId: task, round } = claim?.task ?? {};
      const fields = { queue, project, task, gate: claim?.cycle.gate, round };
      if (error instanceof Interrupted) logger?.info(fields, `result not recorded: ${error.message}`);
      else logger?.error({ ...fields, err: error }, "result not recorded");
    });
    this.#running.delete(id);
    if (POLICIES[queue] !== "singleton") return;
    // The next job with the same key has had to wait for this one.
    this.#scheduler.markDue(route);
    committer.wake();
  }
}

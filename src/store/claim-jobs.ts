import { randomUUID } from "node:crypto";
import type { Job, PgBoss } from "pg-boss";
import { WORK_QUEUES } from "../../db/jobs.ts";
import { type Cycle, type Work, WORKS } from "../core/cycle.ts";
import { messageOf } from "../core/errors.ts";
import { type Lane, laneOf } from "../core/lanes.ts";
import { keyOf, type TaskKey } from "../core/names.ts";
import { Caps } from "./caps.ts";
import type { Claim, Claimant } from "./claimant.ts";
import type { Entry, Unit } from "./unit.ts";

const LOCKED_DELAY_SECONDS = 0.2;

/** pg-boss writes the size into the statement. A few sizes keep the prepared statements few. */
const fetchSize = (free: number): number => (free <= 16 ? free : Math.min(128, free - (free % 16)));

const hasKey = (job: Job<unknown>): job is Job<TaskKey> => {
  const { projectId, taskId } = (job.data ?? {}) as Partial<TaskKey>;
  return typeof projectId === "string" && typeof taskId === "string";
};

/** Fills one worker's free slots, inside a transaction that may be committing other things too. */
export class Claiming {
  readonly claimant: Claimant;
  readonly claims: Claim[] = [];
  /** Jobs that were failed because they make no sense. */
  readonly problems: string[] = [];
  readonly #unit: Unit;
  readonly #boss: PgBoss;
  readonly #caps: Caps;

  constructor(claimant: Claimant, unit: Unit, boss: PgBoss) {
    this.claimant = claimant;
    this.#unit = unit;
    this.#boss = boss;
    this.#caps = new Caps(unit);
  }

  async fill(): Promise<void> {
    for (const work of WORKS) {
      if (this.claimant.wantsWork && this.claimant.due.has(work)) await this.#fillFrom(work);
    }
  }

  async #fillFrom(work: Work): Promise<void> {
    const { claimant } = this;
    const ignoreGroups = claimant.ignoredLanes();
    const roomy: string[] = [];
    let limit = Infinity;
    for (const [project, { cap, lanes }] of work === "correct" ? [] : claimant.crowded) {
      const room = await this.#caps.room(project, cap);
      if (room <= 0) ignoreGroups.push(...lanes);
      else roomy.push(project);
      if (room > 0) limit = Math.min(limit, room);
    }

    // The slots are set aside during the fetch, since a second transaction may be filling them too.
    const batchSize = fetchSize(Math.min(claimant.free, limit));
    if (batchSize === 0) return;
    claimant.due.delete(work);
    claimant.free -= batchSize;
    let unused = batchSize;
    try {
      const jobs = await this.#boss.fetch(WORK_QUEUES[work], { batchSize, ignoreGroups, db: this.#unit.tx });
      if (jobs.length === batchSize) claimant.due.add(work);
      else if (work === "qa") for (const project of roomy) claimant.crowded.delete(project);
      claimant.free += batchSize - jobs.length;
      unused = jobs.length;

      await this.#unit.lock(jobs.filter(hasKey).map((job) => job.data));
      const returned: string[] = [];
      for (const job of jobs) {
        const fate = await this.#take(work, job);
        if (fate === "claimed") unused -= 1;
        else if (fate === "returned") returned.push(job.id);
      }
      if (returned.length > 0) await this.#putBack(work, returned);
    } finally {
      claimant.free += unused;
    }
  }

  async #take(work: Work, job: Job<unknown>): Promise<"claimed" | "returned" | "settled"> {
    const [queue, options] = [WORK_QUEUES[work], { db: this.#unit.tx }];
    const entry = hasKey(job) ? this.#unit.entries.get(keyOf(job.data)) : null;
    if (entry === undefined) {
      // Another transaction holds the task. The delay lets the jobs behind this one through meanwhile.
      await this.#putBack(work, [job.id]);
      await this.#boss.update(queue, undefined, { ...options, id: job.id, startAfter: LOCKED_DELAY_SECONDS });
      return "settled";
    }
    try {
      if (!entry?.state) throw entry?.failure ?? new Error("it names no task");
      const { cycle } = entry.state;
      if (!cycle || cycle.jobId !== job.id) throw new Error("its task's row does not name it");
      const lane = laneOf(entry.state, cycle, work, this.#unit.limits);
      if (!(await this.#admit(entry, lane, job.groupId ?? "", work))) return "returned";
      this.#claim(entry, job.id, work, lane.suspect ?? false);
      return "claimed";
    } catch (error) {
      await this.#boss.fail(queue, job.id, { message: messageOf(error) }, options);
      this.problems.push(`Job ${job.id} in ${queue} was dropped: ${messageOf(error)}`);
      return "settled";
    }
  }

  /** Whether to run the job now. If not, its lane is left out of the next fetches. */
  async #admit(entry: Entry, lane: Lane, group: string, work: Work): Promise<boolean> {
    const { claimant } = this;
    if (!claimant.accepts(lane)) {
      claimant.refuse(group);
      return false;
    }
    const cap = entry.latest?.policy.concurrency;
    const crowd = claimant.crowded.get(lane.project);
    if (crowd) crowd.cap = cap ?? Infinity;
    if (cap !== undefined && work !== "correct" && (await this.#caps.room(lane.project, cap)) <= 0) {
      claimant.crowded.set(lane.project, { cap, lanes: (crowd?.lanes ?? new Set<string>()).add(group) });
      return false;
    }
    if (lane.suspect) claimant.suspectLanes.add(group);
    return !(lane.suspect && claimant.hasSuspect);
  }

  #claim(entry: Entry, jobId: string, work: Work, suspect: boolean): void {
    const attempt = randomUUID();
    const input = { type: "claim" as const, jobId, worker: this.claimant.id, attempt };
    const { task, cycle, rules } = this.#unit.apply(entry, { key: entry.loaded.key, input });
    this.claims.push({ task, cycle: cycle as Cycle, rules, work, attempt, suspect });
    this.claimant.hasSuspect ||= suspect;
  }

  /** Undoes a fetch. Nobody sees that the jobs were taken, and they keep their places. */
  async #putBack(work: Work, ids: string[]): Promise<void> {
    await this.#boss.cancel(WORK_QUEUES[work], ids, { db: this.#unit.tx });
    await this.#boss.resume(WORK_QUEUES[work], ids, { db: this.#unit.tx });
  }
}

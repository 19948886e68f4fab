import { type Cycle, workOf } from "../core/cycle.ts";
import type { Limits, State } from "../core/machine/draft.ts";
import { type Route, routeOf, routingKeyOf } from "../core/routes.ts";
import type { Job, JobWrites, NewJob, StartedJob } from "./queue.ts";

/** What one batch does to jobs. It is all written at the end, so a job that is claimed at once is never queued. */
export class JobChanges {
  readonly #started: StartedJob[] = [];
  readonly #completed: Job[] = [];
  readonly #removed = new Map<string, Job>();
  readonly #background: NewJob[] = [];
  /** The new jobs of cycles, by id. `routingKey` is missing from one that is not yet due. */
  readonly #added = new Map<string, NewJob & Job & { routingKey?: string }>();

  get writes(): JobWrites {
    const added = [...this.#added.values(), ...this.#background];
    return {
      completed: this.#completed,
      removed: [...this.#removed.values()],
      added,
      started: this.#started,
    };
  }

  addBackground(jobs: NewJob[]): void {
    this.#background.push(...jobs);
  }

  /** Ends the job that a cycle no longer names, and adds the one that it now names. */
  replace(
    old: Cycle | null | undefined,
    after: State,
    ending: "completed" | "removed",
    limits: Limits,
  ): void {
    const oldWork = old && workOf(old);
    if (old?.jobId && oldWork) {
      const job = { id: old.jobId, queue: `gate-${oldWork}` as const, data: null };
      if (ending === "completed") this.#completed.push(job);
      else this.remove(job);
    }
    const { cycle } = after;
    const work = cycle && workOf(cycle);
    if (!cycle?.jobId || !work) return;
    const { jobId: id, projectId, taskId, dueAt, insertedAt } = cycle;
    const route = routeOf(after, cycle, work, limits);
    const routingKey = dueAt ? undefined : routingKeyOf(route);
    // A cycle that is handed over or taken over keeps its age, and so goes before the backlog.
    const startAfter = dueAt ?? insertedAt;
    this.#added.set(id, {
      id,
      queue: route.queue,
      data: { projectId, taskId },
      route,
      routingKey,
      startAfter,
    });
  }

  remove(job: Job): void {
    if (!this.#added.delete(job.id)) this.#removed.set(job.id, job);
  }

  isRemoved({ id }: Job): boolean {
    return this.#removed.has(id);
  }

  /** The new jobs that are due at once and not yet claimed: all, or those of one route. */
  claimable(route?: Route): (Job & { route: Route })[] {
    const wanted = route && routingKeyOf(route);
    return [...this.#added.values()].filter(
      ({ routingKey }) => routingKey && routingKey === (wanted ?? routingKey),
    );
  }

  start(job: StartedJob): void {
    this.#added.delete(job.id);
    this.#started.push(job);
  }
}

import { v7 as timeOrderedId } from "uuid";
import type { Pipeline } from "../../db/transaction.ts";
import { fits } from "../core/cycle.ts";
import type { State } from "../core/machine/draft.ts";
import type { Input } from "../core/machine/inputs.ts";
import { type Transition, transition } from "../core/machine/machine.ts";
import { keyOf, type TaskKey } from "../core/names.ts";
import { gateOf, type Rules } from "../core/task.ts";
import { deliveriesOf, notifyJobOf } from "./deliveries.ts";
import { JobChanges } from "./job-changes.ts";
import { landJobOf } from "./landing.ts";
import type { Job } from "./queue.ts";
import { unknownProject } from "./rules.ts";
import { dueSignal, type Signal } from "./signals.ts";
import type { Store } from "./store.ts";
import { type CheckRun, loadTasks, type NewRows, type StoredTask, writeTasks } from "./task-rows.ts";

/** An input for a task, and what else must commit with it. */
export interface TaskCommand {
  key: TaskKey;
  input: Input;
  runs?: Omit<CheckRun, keyof TaskKey | "at">[];
  /** The row of `engine.submissions` that this applies. */
  submissionId?: number;
}

export interface LockedTask {
  readonly stored: StoredTask;
  /** Null if there is no such task. */
  state: State | null;
  /** The project's present rules. */
  latest?: Rules;
  /** Why its rules cannot be found. That fails this task's commands and nobody else's. */
  failure?: unknown;
}

/** The tasks that one transaction holds, and all that is to be written for them. */
export class TaskBatch {
  readonly tx: Pipeline;
  readonly tasks = new Map<string, LockedTask>();
  readonly rows: NewRows = { events: [], runs: [], deliveries: [], submissions: [] };
  readonly jobs = new JobChanges();
  readonly signals = new Set<Signal>();
  /** The running gates of projects with a cap, as they are stored. */
  readonly storedRunning = new Map<string, number>();
  readonly #store: Store;
  readonly #changed = new Set<LockedTask>();

  constructor(store: Store, tx: Pipeline) {
    this.#store = store;
    this.tx = tx;
  }

  /** Locks and reads tasks. Unless it is to `wait`, it leaves out those that another transaction holds. */
  async lock(keys: TaskKey[], { wait = false } = {}): Promise<void> {
    const missing = new Map(keys.map((key) => [keyOf(key), key]));
    for (const held of this.tasks.keys()) missing.delete(held);
    if (missing.size === 0) return;
    const { rules } = this.#store;
    for (const stored of await loadTasks(this.tx, [...missing.values()], wait)) {
      const { task, cycles, projectRulesId } = stored;
      const locked: LockedTask = { stored, state: null };
      this.tasks.set(keyOf(stored.key), locked);
      try {
        if (projectRulesId) locked.latest = await rules.get(projectRulesId, this.tx);
        const cycle = (task && cycles.find((row) => fits(row, task))) ?? cycles[0] ?? null;
        if (task) locked.state = { task, cycle, rules: await rules.get(task.rulesId, this.tx) };
      } catch (error) {
        locked.failure = error;
      }
    }
  }

  /** Runs the state machine on a locked task. If that throws, nothing of the command is kept. */
  apply({ key, input, runs = [], submissionId }: TaskCommand): Transition {
    const locked = this.tasks.get(keyOf(key)) as LockedTask;
    const { state: before, latest, stored } = locked;
    if (locked.failure) throw locked.failure;
    if (!latest) throw unknownProject(key.projectId);
    const context = { now: stored.now, limits: this.#store.limits, latest, newId: timeOrderedId };
    const after = transition(key, before, input, context);
    const deliveries = deliveriesOf(before?.task, after, latest);

    const old = before?.cycle;
    if (old?.jobId !== after.cycle?.jobId) {
      // A job is completed by its own attempt's report. Anything else removes it, and stops the attempt.
      const isReport = "attempt" in input && input.type !== "release";
      this.jobs.replace(old, after, isReport ? "completed" : "removed", context.limits);
      if (old?.attempt && !isReport) this.signals.add(`s ${old.jobId}`);
    }
    const { landing } = after.task.roundState;
    if (landing && landing.askedAt !== before?.task.roundState.landing?.askedAt)
      this.jobs.addBackground([landJobOf({ projectId: key.projectId, base: landing.base }, latest.policy)]);
    this.jobs.addBackground(deliveries.map(notifyJobOf));
    this.rows.deliveries.push(...deliveries);
    this.rows.events.push(...after.events);
    for (const run of runs) this.rows.runs.push(Object.assign({ at: stored.now }, run, stored.key));
    if (submissionId)
      this.rows.submissions.push({ id: submissionId, applied: after.task.state.ticket === submissionId });
    if (!gateOf(after.task) && (after.events.length > 0 || submissionId)) this.signals.add(`t ${keyOf(key)}`);
    locked.state = after;
    this.#changed.add(locked);
    return after;
  }

  /** Removes a job that makes no sense. If its task needs one, the sweep makes another. */
  drop(job: Job, why: string): void {
    this.jobs.remove(job);
    this.#store.logger?.error(`Job ${job.id} in ${job.queue} was dropped: ${why}`);
  }

  /** Sends all that is to be written. The signals go out at the commit, to every process but `origin`. */
  async write(origin: string): Promise<void> {
    const { writes } = this.jobs;
    await this.#store.queue.send(this.tx, writes);
    for (const { route } of writes.added) this.signals.add(dueSignal(route));
    const changed = [...this.#changed].map(({ stored, state }) => ({ stored, ...(state as State) }));
    if (changed.length > 0) await writeTasks(this.tx, changed, this.rows, { origin, signals: this.signals });
  }
}

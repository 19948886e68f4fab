import { randomUUID } from "node:crypto";
import type { Executor } from "../../db/statement.ts";
import { type Cycle, fits } from "../core/cycle.ts";
import type { TaskEvent } from "../core/events.ts";
import type { Gate } from "../core/gates.ts";
import type { Limits, State } from "../core/machine/draft.ts";
import type { Input } from "../core/machine/inputs.ts";
import { type Transition, transition } from "../core/machine/machine.ts";
import { keyOf, type TaskKey } from "../core/names.ts";
import { gateOf, type Rules } from "../core/task.ts";
import { deliveriesOf, type Delivery } from "./deliveries.ts";
import { type Loaded, loadTasks } from "./load-tasks.ts";
import { type RulesCache, TICKET_STEP, unknownProject } from "./rules.ts";
import type { Signal } from "./signals.ts";
import { type Places, readPlaces } from "./turns.ts";

export interface CheckLog {
  round: number;
  gate: Gate;
  name: string;
  output: string;
}

/** An input for a task, and what else must commit with it. */
export interface Request {
  key: TaskKey;
  input: Input;
  logs?: CheckLog[];
  /** The row of `engine.submissions` that this applies. */
  submissionId?: number;
  /**
   * A submission that had nothing to pin, and so read nothing first. It gets its ticket here,
   * and is refused with StaleRules unless its rules are still the project's.
   */
  unticketed?: boolean;
}

export class StaleRules extends Error {}

/** A locked task. */
export interface Entry {
  readonly loaded: Loaded;
  /** Null if there is no such task. */
  state: State | null;
  /** The row as it was when its job was last brought in line with it. */
  queued: Cycle | null;
  /** That job's own attempt ended it. */
  finished: boolean;
  latest?: Rules;
  /** Why the task's stored rules cannot be read. It fails this task's inputs and nobody else's. */
  failure?: unknown;
  changed: boolean;
}

/** A version 7 UUID. Jobs that are worked on together then share index pages, however long the queue's history. */
function timeOrderedId(): string {
  const time = Date.now().toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}

/** The tasks that one transaction holds, and what is to be written for them. */
export class Unit {
  readonly tx: Executor;
  readonly limits: Limits;
  readonly entries = new Map<string, Entry>();
  readonly events: TaskEvent[] = [];
  readonly logs: (TaskKey & CheckLog)[] = [];
  readonly submissions: { id: number; applied: boolean }[] = [];
  readonly deliveries: Delivery[] = [];
  readonly signals = new Set<Signal>();
  readonly #rules: RulesCache;
  #places = new Map<string, Places>();

  constructor(tx: Executor, rules: RulesCache, limits: Limits) {
    this.tx = tx;
    this.#rules = rules;
    this.limits = limits;
  }

  /** Locks the tasks of these requests, and reads what applying them will need. */
  async prepare(requests: Request[], wait = false): Promise<void> {
    const submitting = new Set(
      requests.flatMap(({ key, input }) => (input.type === "submit" ? key.projectId : [])),
    );
    const locking = this.lock(
      requests.map(({ key }) => key),
      wait,
    );
    if (wait) await locking;
    [this.#places] = await Promise.all([readPlaces(this.tx, submitting), locking]);
  }

  async lock(keys: TaskKey[], wait = false): Promise<void> {
    const missing = new Map(keys.map((key) => [keyOf(key), key]));
    for (const held of this.entries.keys()) missing.delete(held);
    if (missing.size === 0) return;
    for (const loaded of await loadTasks(this.tx, [...missing.values()], wait)) {
      const { task, rows, projectRulesId } = loaded;
      const cycle = (task && rows.find((row) => fits(row, task))) ?? rows[0] ?? null;
      const entry: Entry = { loaded, state: null, queued: cycle, finished: false, changed: false };
      this.entries.set(keyOf(loaded.key), entry);
      try {
        if (projectRulesId) entry.latest = await this.#rules.get(this.tx, projectRulesId);
        if (task) entry.state = { task, cycle, rules: await this.#rules.get(this.tx, task.rulesId) };
      } catch (error) {
        entry.failure = error;
      }
    }
  }

  /** Runs the state machine on a locked task. If it throws, nothing of the request is kept. */
  apply(entry: Entry, { key, input, logs = [], submissionId, unticketed }: Request): Transition {
    const { state: before, latest, loaded } = entry;
    if (entry.failure) throw entry.failure;
    if (!latest) throw unknownProject(key.projectId);
    const places = this.#places.get(key.projectId) as Places;
    if (input.type === "submit" && unticketed) {
      if (input.rules.id !== latest.id) throw new StaleRules();
      input.ticket = places.ticket += TICKET_STEP;
    }
    const after = transition(key, before, input, {
      now: loaded.now,
      limits: this.limits,
      latest,
      newId: timeOrderedId,
    });

    const attempt = before?.cycle?.attempt;
    if (attempt && attempt !== after.cycle?.attempt) {
      if ("attempt" in input && input.type !== "release") entry.finished = true;
      else this.signals.add(`s ${attempt}`);
      // A slot under the project's cap has come free, for whichever worker can use it.
      if (latest.policy.concurrency) this.signals.add("q gate-qa").add("q gate-secops");
    }
    if (
      input.type === "submit" &&
      after.task.round !== before?.task.round &&
      after.cycle?.step === "in_progress"
    ) {
      after.cycle.turn = ++places.turn;
    }
    if (submissionId !== undefined) {
      this.submissions.push({ id: submissionId, applied: after.task.state.ticket === submissionId });
    }
    if (!gateOf(after.task) && (after.events.length > 0 || submissionId)) this.signals.add(`t ${keyOf(key)}`);

    for (const log of logs) this.logs.push({ ...log, projectId: key.projectId, taskId: key.taskId });
    this.events.push(...after.events);
    this.deliveries.push(...deliveriesOf(before?.task, after, latest.policy));
    entry.state = after;
    entry.changed = true;
    return after;
  }
}

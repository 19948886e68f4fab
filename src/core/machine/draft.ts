import type { Cycle } from "../cycle.ts";
import { GatefleetError } from "../errors.ts";
import type { EventData, EventType, TaskEvent } from "../events.ts";
import type { Gate } from "../gates.ts";
import { keyOf } from "../names.ts";
import type { Origin, RoundState, Rules, Task } from "../task.ts";
import { shortCommit } from "../text.ts";
import type { Seen } from "./inputs.ts";

export interface Limits {
  maxAttempts: number;
  retryDelaysSeconds: number[];
  staleAfterSeconds: number;
}

/** All that a transition may know besides the task. */
export interface Context {
  /** The database's clock, as an ISO string. */
  now: string;
  limits: Limits;
  /** The project's rules as they stand now. */
  latest: Rules;
  newId: () => string;
}

export interface State {
  task: Task;
  cycle: Cycle | null;
  /** The rules that the task's round is bound to. */
  rules: Rules;
}

/** A copy of a task's state that one transition edits. Nested values are replaced, never changed. */
export class Draft implements State {
  readonly task: Task;
  cycle: Cycle | null;
  rules: Rules;
  readonly context: Context;
  readonly events: TaskEvent[] = [];

  constructor({ task, cycle, rules }: State, context: Context) {
    this.task = { ...task };
    this.cycle = cycle && { ...cycle };
    this.rules = rules;
    this.context = context;
  }

  record<Type extends EventType>(type: Type, data: EventData<Type>, gate = this.cycle?.gate ?? null): void {
    const { projectId, taskId, round, head, status } = this.task;
    const seq = ++this.task.seq;
    const event = { projectId, taskId, seq, at: this.context.now, round, head, gate, status, type, data };
    this.events.push(event as TaskEvent);
  }

  updateRound(change: RoundState): void {
    this.task.roundState = { ...this.task.roundState, ...change };
  }

  after(seconds: number): string {
    return new Date(Date.parse(this.context.now) + seconds * 1000).toISOString();
  }

  /** Replaces the task's row with a new one that has a new job. */
  open(gate: Gate, nextAction: Cycle["nextAction"] = null): void {
    const { projectId, taskId, roundState } = this.task;
    const correction = nextAction === "correct" ? roundState.correction : undefined;
    this.cycle = {
      projectId,
      taskId,
      gate,
      step: nextAction ? "dispatch_pending" : "in_progress",
      subagent: null,
      nextAction,
      correctionReason: correction?.reason ?? null,
      correctionDiagnosis: correction?.diagnosis ?? null,
      jobId: this.context.newId(),
      workerId: null,
      attempt: null,
      losses: 0,
      faults: 0,
      dueAt: null,
      parked: null,
      turn: null,
      insertedAt: this.context.now,
      updatedAt: this.context.now,
    };
  }

  /** Gives the row a new job, which fences off whoever had the old one. */
  requeue(cycle: Cycle, change: Partial<Cycle> = {}): void {
    const fresh = { workerId: null, attempt: null, subagent: null, dueAt: null, parked: null };
    this.cycle = { ...cycle, ...fresh, jobId: this.context.newId(), ...change };
  }

  /** Sets a status in which the fleet has nothing to do. */
  finishWith(status: "held" | "awaiting_user" | "landing" | "merged" | "blocked" | "cancelled"): void {
    this.setStatus(status);
    this.cycle = null;
  }

  /** Sets a status, and drops what belonged to the one before. */
  setStatus(status: Task["status"]): void {
    this.task.status = status;
    this.task.blockedOrigin = this.task.blockedReason = this.task.deadline = null;
    this.updateRound({
      approval: undefined,
      modelWait: undefined,
      fault: undefined,
      blockedAt: undefined,
      landing: undefined,
    });
  }

  block(gate: Gate, origin: Origin, reason: string): void {
    this.record("blocked", { origin, reason }, gate);
    this.finishWith("blocked");
    this.task.blockedOrigin = origin;
    this.task.blockedReason = reason;
    this.updateRound({ blockedAt: gate });
  }

  /** Refuses an input that was meant for another commit or round. */
  requireSeen({ head = this.task.head, round = this.task.round }: Seen): void {
    const { task } = this;
    if (head !== task.head && head === task.branch)
      throw this.refusal(
        `is at ${task.head}. Name the commit that you looked at, since the branch ${head} may move.`,
      );
    if (head !== task.head) throw this.refusal(`is at ${task.head}, not ${shortCommit(head)}.`);
    if (round !== task.round)
      throw this.refusal(`is in round ${task.round}, not ${round}. Look at it again.`);
  }

  /** A refusal. The draft is thrown away with it, so nothing is written. */
  refusal(why: string): GatefleetError {
    return new GatefleetError("conflict", `Task ${keyOf(this.task)} ${why}`);
  }
}

import { type Cycle, fits, workOf } from "../cycle.ts";
import { describeModelWait } from "../model-limit.ts";
import { agentOf, gateOf, type Task } from "../task.ts";
import { plural } from "../text.ts";
import type { Draft } from "./draft.ts";
import type { InputOf, Sweep } from "./inputs.ts";
import { conclude } from "./verdicts.ts";

/** Takes a cycle from a worker that is gone. */
export function release(draft: Draft, { worker, attempt, cause }: InputOf<"release">): void {
  const { cycle } = draft;
  if (cycle?.workerId !== worker || cycle.attempt !== attempt) return;
  if (attempt === null) {
    // The worker held only a reviewer's conversation. The answer will start the review again.
    if (cycle.parked) cycle.workerId = null;
    else draft.requeue(cycle);
    return;
  }
  if (cause === "hand_over") draft.record("handed_over", { worker });
  else draft.record("taken_over", { worker, reason: cause });
  if (cause === "hand_over" || cause === "database_outage") draft.requeue(cycle);
  else lose(draft, cycle);
}

function lose(draft: Draft, cycle: Cycle): void {
  // The last attempt had not begun, so whatever ended the worker was not this change.
  if (draft.task.roundState.stalledOn === "other_jobs") return draft.requeue(cycle);
  const losses = cycle.losses + 1;
  if (losses < draft.context.limits.maxAttempts) return draft.requeue(cycle, { losses });
  const during = cycle.subagent ? `, last during check "${cycle.subagent}"` : "";
  const reason = `The cycle lost its worker ${plural(losses, "time")}${during}. The change may be killing it.`;
  draft.block(cycle.gate, "infra", reason);
}

/** The sweep's decision for one task, made again here, under the task's lock. */
export function sweep(draft: Draft, { seen }: Sweep): void {
  const { task, cycle } = draft;
  const { now, limits } = draft.context;
  const isPast = (time: string, seconds = 0) => Date.parse(time) + seconds * 1000 <= Date.parse(now);

  if (!cycle || !fits(cycle, task)) restoreRow(draft, cycle ? "bad_row" : "row_missing");
  else if (!cycle.parked && seen?.jobId === cycle.jobId) {
    const action = actionOf(cycle);
    if (seen.job === "gone") {
      draft.record("rescued", { reason: "job_lost", action });
      draft.requeue(cycle, { dueAt: cycle.dueAt });
    } else if (isPast(cycle.updatedAt, limits.staleAfterSeconds)) {
      draft.record("rescued", { reason: "stale", action });
      lose(draft, cycle);
    }
  }
  if (task.deadline && isPast(task.deadline)) enforceDeadline(draft);
}

const actionOf = (cycle: Cycle): string => cycle.nextAction ?? `run_${workOf(cycle)}`;

/** Gives the task the row that its status calls for, which may be none. */
function restoreRow(draft: Draft, reason: string): void {
  const { task, cycle: bad } = draft;
  const { correction, delivered } = task.roundState;
  const gate = gateOf(task);
  draft.cycle = null;
  if (gate) draft.open("qa", gate === "secops" ? "run_secops" : null);
  else if (task.status === "awaiting_correction" && correction && !delivered) {
    draft.open(correction.gate, "correct");
  }
  if (gate) {
    task.deadline = null;
    draft.updateRound({ approval: undefined });
  }
  const { cycle } = draft as Draft;
  if (cycle || bad) draft.record("rescued", { reason, action: cycle ? actionOf(cycle) : "remove_row" });
}

function enforceDeadline(draft: Draft): void {
  const { task, cycle } = draft;
  const { correction, delivered, fault, results = [] } = task.roundState;
  task.deadline = null;
  if (cycle?.parked) {
    const name = cycle.subagent ?? "";
    const reason = describeTimeout(task, cycle);
    const broken = { name, outcome: "broken" as const, durationMs: 0, findings: [], reason };
    draft.record("rescued", { reason: "deadline", action: "end_wait" });
    const checks = [...results.filter((result) => result.name !== name), broken];
    const origin = cycle.parked === "model" ? "model" : "infra";
    conclude(draft, cycle, checks, { transient: false, origin, reason });
  } else if (task.status === "awaiting_correction" && correction) {
    const seconds = agentOf(task, draft.rules.policy).timeoutSeconds;
    const what = delivered ? "submitted no new commit" : "did not accept the correction";
    draft.record("rescued", { reason: "deadline", action: "end_wait" }, correction.gate);
    draft.block(
      correction.gate,
      "agent",
      `The agent ${what} within ${seconds} s.${fault ? ` ${fault}` : ""}`,
    );
  }
}

function describeTimeout(
  { roundState: { approval, modelWait } }: Task,
  { parked, subagent: name }: Cycle,
): string {
  if (parked === "model" && modelWait)
    return `Check "${name}" has used up model.waitTimeoutSeconds. It was waiting on ${describeModelWait(modelWait)}`;
  return approval
    ? `Nobody answered in time whether check "${name}" may run: ${approval.command}`
    : `No result for the external check "${name}" was posted in time.`;
}

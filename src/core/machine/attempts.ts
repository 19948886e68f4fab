import { type Cycle, fits, workOf } from "../cycle.ts";
import { planGate } from "../gate-plan.ts";
import { agentOf } from "../task.ts";
import type { Draft } from "./draft.ts";
import type { InputOf, Report } from "./inputs.ts";
import { park } from "./parking.ts";
import { currentRules, openRound } from "./rounds.ts";
import { conclude, defer, keepResults } from "./verdicts.ts";

export function claim(draft: Draft, { jobId, worker, attempt }: InputOf<"claim">): void {
  const { task, cycle } = draft;
  const work = cycle?.jobId === jobId && !cycle.attempt && fits(cycle, task) && workOf(cycle);
  if (!work) throw draft.refusal("no longer needs this job.");

  Object.assign(cycle, { workerId: worker, attempt, dueAt: null, turn: null });
  if (work !== "correct") {
    const first = planGate({ gate: work, policy: draft.rules.policy, task, files: null, results: [] });
    const subagent = first.type === "run" || first.type === "wait" ? first.check.name : null;
    if (cycle.gate !== work) cycle.insertedAt = draft.context.now;
    Object.assign(cycle, { gate: work, step: "in_progress", nextAction: null, subagent });
  }
  // One more loss would block the task. It must not be a neighbour's doing, so this attempt runs alone.
  const isLastAttempt = cycle.losses > 0 && cycle.losses >= draft.context.limits.maxAttempts - 1;
  const stalledOn = isLastAttempt ? "other_jobs" : undefined;
  draft.updateRound({ fault: undefined, declined: undefined, stalledOn });
  draft.record("claimed", { worker, work, attempt });
}

/** Leaves a queued job to other workers. Its new route names the rules, so this worker does not meet it again. */
export function decline(draft: Draft, { reason }: InputOf<"decline">): void {
  const { cycle, task } = draft;
  if (!cycle?.jobId || cycle.attempt || task.roundState.declined) return;
  draft.updateRound({ declined: reason });
  draft.requeue(cycle);
}

/** Applies what a worker reports, if its attempt still holds the cycle. */
export function report(draft: Draft, input: Report & { attempt: string }): void {
  const { task, cycle } = draft;
  if (cycle?.attempt !== input.attempt || !fits(cycle, task)) {
    throw draft.refusal("has moved on: this attempt no longer holds it.");
  }
  if (input.type === "fault") return defer(draft, cycle, input.fault);
  if (input.type === "stall") {
    cycle.subagent = null;
    return draft.updateRound({ stalledOn: input.on });
  }
  if (input.type === "hand_over") {
    keepResults(draft, input.results);
    draft.record("handed_over", { worker: cycle.workerId ?? "" });
    return draft.requeue(cycle);
  }

  const correcting = input.type === "fix" || input.type === "deliver";
  if (correcting !== (cycle.nextAction === "correct")) throw draft.refusal(`is ${task.status}.`);
  switch (input.type) {
    case "progress":
      cycle.subagent = input.subagent;
      return keepResults(draft, input.results);
    case "spend":
      // A total, not a step, so that a report that is sent twice counts once.
      task.tokensUsed = Math.max(task.tokensUsed, input.tokensUsed);
      return draft.updateRound({ modelWait: undefined });
    case "judge":
      return conclude(draft, cycle, input.results, input.fault);
    case "park":
      keepResults(draft, input.results);
      return park(draft, cycle, input);
    case "fix":
      // A worker reports the fix before every push, as the fence for that push.
      if (task.roundState.fix === input.commit) return;
      draft.updateRound({ fix: input.commit });
      return draft.record("fixed", { commit: input.commit });
    case "deliver":
      return deliver(draft, cycle, input);
  }
}

function deliver(draft: Draft, cycle: Cycle, { next, fixBranch }: InputOf<"deliver">): void {
  const { task } = draft;
  const agent = agentOf(task, draft.rules.policy);
  draft.record("delivered", { id: task.roundState.correction?.id ?? "", agent: agent.type });
  if (next?.head === task.head) return draft.block(cycle.gate, "agent", "The agent changed nothing.");
  if (next) {
    openRound(draft, next, currentRules(draft), "the agent");
    task.state = { ...task.state, fixBranch };
    return;
  }

  draft.cycle = null;
  draft.updateRound({ delivered: true });
  task.deadline = agent.timeoutSeconds === undefined ? null : draft.after(agent.timeoutSeconds);
}

import type { Cycle } from "../cycle.ts";
import { GatefleetError } from "../errors.ts";
import { GATE_NAMES, GATES } from "../gates.ts";
import type { ModelWait } from "../model-limit.ts";
import { keyOf } from "../names.ts";
import { gateOf } from "../task.ts";
import type { Draft } from "./draft.ts";
import type { InputOf, Parking } from "./inputs.ts";

export function park(draft: Draft, cycle: Cycle, input: InputOf<"park">): void {
  const { check, command, model, timeoutSeconds } = input;
  if (model) return parkForModel(draft, cycle, input, model);
  const on = command === undefined ? "external" : "approval";
  // The result came in while the attempt was running earlier checks.
  if (draft.task.roundState.posted?.some(({ name }) => on === "external" && name === check)) {
    return draft.requeue(cycle);
  }
  if (command !== undefined) draft.updateRound({ approval: { id: draft.context.newId(), check, command } });
  const workerId = on === "approval" ? cycle.workerId : null;
  draft.cycle = { ...cycle, parked: on, subagent: check, jobId: null, attempt: null, workerId, faults: 0 };
  draft.task.deadline = draft.after(timeoutSeconds);
  draft.record("parked", { check, on, command });
}

/** The wait uses up no retry. Its deadline stands until the model replies, however often the review is refused. */
function parkForModel(draft: Draft, cycle: Cycle, parking: Parking, model: ModelWait): void {
  const { check, timeoutSeconds, hasConversation } = parking;
  const deadline = draft.task.roundState.modelWait?.deadline ?? draft.after(timeoutSeconds);
  const workerId = hasConversation ? cycle.workerId : null;
  draft.updateRound({ modelWait: { ...model, deadline } });
  draft.cycle = { ...cycle, parked: "model", subagent: check, jobId: null, attempt: null, workerId };
  draft.task.deadline = deadline;
  draft.record("parked", { check, on: "model" });
}

/** Several workers may send it, and late. The review asks for its share again, so a needless one does no harm. */
export function resumeReview(draft: Draft): void {
  if (draft.cycle?.parked === "model") unpark(draft, draft.cycle);
}

/** A result was prepared for a round that has since been replaced. It may be prepared and posted again. */
export class RoundEnded extends GatefleetError {}

export function post(draft: Draft, { check, head, round, judgement, by }: InputOf<"post">): void {
  const { task, cycle } = draft;
  const { policy } = draft.rules;
  draft.requireSeen({ head });
  if (round !== task.round)
    throw new RoundEnded("conflict", `Round ${round} of task ${keyOf(task)} has ended.`);
  const gate = GATES.find((at) => policy[at].some(({ name, type }) => type === "external" && name === check));
  if (!gate) {
    const message = `The policy of task ${keyOf(task)} has no external check named ${JSON.stringify(check)}.`;
    throw new GatefleetError("not_found", message);
  }
  if (task.status !== "awaiting_qa" && gateOf(task) !== gate) {
    throw draft.refusal(`is ${task.status}, so ${GATE_NAMES[gate]} no longer owns it.`);
  }

  // An attempt may already have read the first result, so it cannot be replaced.
  const posted = task.roundState.posted ?? [];
  const earlier = posted.find(({ name }) => name === check);
  if (earlier?.outcome === judgement.outcome) return;
  if (earlier) throw draft.refusal(`already has the result "${earlier.outcome}" for this check and round.`);

  draft.updateRound({ posted: [...posted, { ...judgement, name: check }] });
  draft.record("posted", { check, outcome: judgement.outcome, by }, gate);
  if (cycle?.parked === "external" && cycle.subagent === check) unpark(draft, cycle);
}

export function answer(draft: Draft, { id, approved, by, reason }: InputOf<"answer">): void {
  const { approval, answers = [] } = draft.task.roundState;
  const { cycle } = draft;
  if (!cycle || approval?.id !== id) throw draft.refusal("is no longer waiting for this approval.");
  const { check, command } = approval;
  const given = { gate: cycle.gate, check, command, approved, reason };
  draft.updateRound({ approval: undefined, answers: [...answers, given] });
  draft.record("answered", { id, command, approved, by, reason });
  unpark(draft, cycle);
}

/** The new job goes to the worker that holds the conversation, if there is one. */
export function unpark(draft: Draft, cycle: Cycle): void {
  draft.task.deadline = null;
  draft.requeue(cycle, { workerId: cycle.workerId });
}

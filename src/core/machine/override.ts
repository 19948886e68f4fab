import { REJECTED_BY_PERSON } from "../findings.ts";
import { GATE_NAMES, type Gate } from "../gates.ts";
import { gateOf, type Task } from "../task.ts";
import type { Draft, State } from "./draft.ts";
import type { InputOf } from "./inputs.ts";
import { waive } from "./verdicts.ts";

/** Waives the gate that holds the task, unless that could not lead to a pass that someone can use. */
export function override(draft: Draft, { gate: asked, by, reason }: InputOf<"override">): void {
  const { task } = draft;
  if (task.status === "held")
    throw draft.refusal("is held for its concerns, not by a gate. Accept or reject it.");
  const gate = holdingGate(task);
  if (!gate) throw draft.refusal(`is ${task.status}, so no gate is holding it.`);
  const why = whyNotWaivable(draft, gate);
  if (why) throw draft.refusal(why);
  if (asked && asked !== gate)
    throw draft.refusal(`is held by ${GATE_NAMES[gate]}, not ${GATE_NAMES[asked]}.`);

  const waiver = { gate, by, reason };
  task.state = { ...task.state, waivers: [...(task.state.waivers ?? []), waiver] };
  waive(draft, waiver);
}

/** The gate that the task is at, or that rejected or blocked it. */
export function holdingGate(task: Task): Gate | undefined {
  const { blockedAt, correction } = task.roundState;
  return gateOf(task) ?? (task.status === "awaiting_correction" ? correction?.gate : blockedAt);
}

function whyNotWaivable(state: State, gate: Gate): string | undefined {
  const { unjudged, obstacle, correction } = state.task.roundState;
  if (unjudged) return "has a commit, base or policy that no gate has seen. Retry the task first.";
  if (obstacle === "conflict")
    return "conflicts with its base, which no waiver mends. Submit a commit that merges the base.";
  if (obstacle === "landing")
    return "could not land, and a waiver does not apply to landing. Submit a fix, or retry the task.";
  if (correction?.findings[0]?.rule === REJECTED_BY_PERSON)
    return "was rejected by a person, not by a gate. Retry the task to have it judged again.";
  if (gate === "qa" && isEndedRun(state))
    return "belongs to a `gatefleet run` that has ended, so nothing would run SecOps. Mend the change or the policy, and run it again.";
  return undefined;
}

/** Only `gatefleet run` executes its task. It is taken to be going while it holds a job, or waits for an answer or a retry. */
export function isEndedRun({ task, cycle }: State): boolean {
  return task.source === "run" && !(cycle?.attempt || cycle?.parked || cycle?.dueAt);
}

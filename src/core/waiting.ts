import { type Cycle, workOf } from "./cycle.ts";
import { isError } from "./findings.ts";
import { GATE_NAMES } from "./gates.ts";
import type { State } from "./machine/draft.ts";
import { describeModelWait } from "./model-limit.ts";
import { functionsFor } from "./routes.ts";
import { firstLine, plural } from "./text.ts";

/** Finishes the sentence "The task is waiting on …". Null when it waits on nothing. */
export function describeWait(state: State): string | null {
  const { task, cycle } = state;
  if (task.status === "cancelled" || task.status === "merged") return null;
  if (task.status === "held")
    return `a person, to accept or reject ${plural(task.roundState.concerns?.length ?? 0, "concern")} about the tests`;
  if (task.blockedOrigin === "base")
    return `the base, to be mended: ${firstLine(task.blockedReason ?? "", 300)}`;
  if (task.status === "awaiting_user")
    return task.state.mergeGroup ? "the forge's merge queue" : "a person, to take the change";
  const { landing } = task.roundState;
  if (landing?.paused)
    return `the landing queue of ${landing.base}, which is paused: ${firstLine(landing.paused, 300)}`;
  if (landing)
    return landing.pushing ? `its push to ${landing.base}` : `the landing queue of ${landing.base}`;
  if (task.status === "blocked") {
    return `an operator, to retry, override or cancel: ${firstLine(task.blockedReason ?? "", 300)}`;
  }
  if (cycle?.dueAt) return `a retry at ${cycle.dueAt}, after: ${firstLine(task.roundState.fault ?? "", 300)}`;

  const { correction, approval, modelWait, stalledOn } = task.roundState;
  if (cycle?.attempt && stalledOn === "fetch")
    return `the repository, from which ${cycle.workerId} is fetching the change`;
  if (cycle?.attempt && stalledOn === "other_jobs") {
    return `${cycle.workerId}, to finish its other jobs: after losing ${plural(cycle.losses, "worker")}, the change runs alone`;
  }
  if (cycle?.attempt && stalledOn === "base_run") return "a run on the base, which another task has started";
  if (approval) return `a person, to approve or deny ${JSON.stringify(firstLine(approval.command, 200))}`;
  if (cycle?.parked === "model" && modelWait) return describeModelWait(modelWait);
  if (cycle?.parked) return `the result of the external check "${cycle.subagent}"`;
  if (correction && (!cycle || cycle.attempt)) {
    const count = correction.findings.filter(isError).length;
    return `the agent, to fix ${plural(count, `${GATE_NAMES[correction.gate]} finding`)}`;
  }
  if (!cycle) return "the sweep, to restore its job";
  if (!cycle.attempt) return describeQueue(state, cycle);
  return `${GATE_NAMES[cycle.gate]}${cycle.subagent ? ` check "${cycle.subagent}"` : ""}, on ${cycle.workerId}`;
}

function describeQueue(state: State, cycle: Cycle): string {
  const work = workOf(cycle) ?? "qa";
  const purpose = work === "correct" ? "to deliver the correction" : `to run ${GATE_NAMES[work]}`;
  const { declined } = state.task.roundState;
  if (declined) return `a worker of a newer version, ${purpose}. ${firstLine(declined, 300)}`;
  if (state.task.source === "run") return `\`gatefleet run\`, ${purpose}`;
  if (cycle.workerId) return `a free slot on ${cycle.workerId}, to go on with the review`;
  const functions = functionsFor(state, work);
  return `a free worker${functions.length > 0 ? ` with the custom ${functions.join(" and ")}` : ""}, ${purpose}`;
}

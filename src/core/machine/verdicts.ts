import { type Diagnosis, diagnose } from "../correction.ts";
import type { Cycle } from "../cycle.ts";
import type { FaultDetails } from "../errors.ts";
import type { CheckResult } from "../findings.ts";
import { CHANGE_CHECK, judgeGate, MERGE_CONFLICT } from "../gate-plan.ts";
import { GATE_NAMES, type Gate } from "../gates.ts";
import { needsTree } from "../policy/policy.ts";
import { MAX_EARLIER } from "../prompt.ts";
import { agentOf, type Waiver } from "../task.ts";
import { plural } from "../text.ts";
import type { Draft } from "./draft.ts";
import { pass } from "./landing.ts";

export function enterGate(draft: Draft, gate: Gate): void {
  const waiver = draft.task.state.waivers?.find((candidate) => candidate.gate === gate);
  if (waiver) return waive(draft, waiver);
  draft.setStatus(`awaiting_${gate}`);
  draft.open("qa", gate === "secops" ? "run_secops" : null);
}

export function waive(draft: Draft, { gate, by, reason }: Waiver): void {
  draft.record("verdict", { verdict: "overridden", checks: [], note: `Waived by ${by}: ${reason}` }, gate);
  leaveGate(draft, gate);
}

export function dropWaivers(draft: Draft): void {
  const { task } = draft;
  if (!task.state.waivers) return;
  task.state = { ...task.state, waivers: undefined };
  // Reopening puts the task back under SecOps' cap. Waiving that must not pass a commit that QA no longer lets by.
  if (task.roundState.cap) draft.updateRound({ unjudged: true });
}

function leaveGate(draft: Draft, gate: Gate): void {
  draft.updateRound({ results: undefined, correction: undefined, fix: undefined, delivered: undefined });
  if (draft.task.roundState.cap?.gate === gate) draft.updateRound({ cap: undefined });
  if (gate === "qa") return enterGate(draft, "secops");
  const { concerns } = draft.task.roundState;
  if (!concerns) return pass(draft);
  draft.record("held", { concerns: concerns.length }, null);
  draft.finishWith("held");
}

/** Adds to the results that a later attempt may reuse. */
export function keepResults(draft: Draft, results: CheckResult[]): void {
  const kept = new Map(draft.task.roundState.results?.map((result) => [result.name, result]));
  for (const result of results) {
    const { name, outcome, durationMs, reusedFrom } = result;
    if (kept.get(name)?.outcome !== outcome)
      draft.record("checked", { name, outcome, durationMs, reusedFrom });
    kept.set(name, result);
  }
  if (kept.size > 0) draft.updateRound({ results: [...kept.values()] });
}

/** Ends a gate's run. The verdict follows from the results alone, whatever the worker made of them. */
export function conclude(draft: Draft, cycle: Cycle, checks: CheckResult[], fault?: FaultDetails): void {
  const verdict = judgeGate(draft.rules.policy[cycle.gate], checks);
  if (verdict.type === "rejected") return reject(draft, cycle, checks);
  if (verdict.type === "unjudged") {
    // No verdict will list these passes, so the event log must.
    keepResults(
      draft,
      checks.filter(({ outcome }) => outcome === "passed"),
    );
    draft.updateRound({ results: checks });
    const reason = `Check "${verdict.check}" has no result.`;
    return defer(draft, cycle, fault ?? { transient: false, origin: "infra", reason });
  }

  const none = checks.every((check) => check.outcome === "skipped");
  const note = none ? "No check applied to this change: all were skipped." : undefined;
  draft.record("verdict", { verdict: "approved", checks, note, attempt: cycle.attempt ?? undefined });
  keepRemarks(draft, checks);
  leaveGate(draft, cycle.gate);
}

/** Keeps an approval's concerns and the number of its warnings with the task, where every list can show them. */
function keepRemarks(draft: Draft, checks: CheckResult[]): void {
  const { concerns = [], warnings = 0 } = draft.task.roundState;
  const raised = checks.flatMap(({ name, concerns: own = [] }) =>
    own.map((one) => ({ ...one, check: name })),
  );
  if (raised.length > 0) draft.updateRound({ concerns: [...concerns, ...raised] });
  if (checks.some(({ reusedFrom }) => reusedFrom)) draft.updateRound({ reused: true });
  const given = checks.flatMap(({ findings }) => findings).length;
  if (given > 0) draft.updateRound({ warnings: warnings + given });
}

function reject(draft: Draft, { gate, attempt }: Cycle, checks: CheckResult[]): void {
  const words = diagnose(gate, checks, mergedTip(draft, gate, checks));
  draft.record("verdict", { verdict: "changes_requested", checks, attempt: attempt ?? undefined });
  const isConflict = checks[0]?.name === CHANGE_CHECK && words.findings[0]?.rule === MERGE_CONFLICT;
  draft.updateRound({ results: undefined, obstacle: isConflict ? "conflict" : undefined });
  correctWithinCap(draft, gate, words, isConflict);
}

/** Drops what a pass had to say, once that is taken back. */
export function forgetPass(draft: Draft): void {
  draft.updateRound({ concerns: undefined, acceptedBy: undefined, warnings: undefined });
  dropWaivers(draft);
}

/** Sends a correction, or blocks the task if none is left. A busy base is not the agent's fault, so conflicts have a count of their own. */
export function correctWithinCap(draft: Draft, gate: Gate, words: Diagnosis, isConflict: boolean): void {
  const { task } = draft;
  // Only the forge may move a merge group's branch.
  if (task.state.mergeGroup)
    return draft.block(gate, "policy", `A merge group gets no correction. ${words.reason}`);
  const { maxCorrections } = draft.rules.policy;
  const sent = isConflict ? (task.state.conflicts ?? 0) : task[`${gate}Corrections`];
  if (sent >= maxCorrections) {
    const kind = isConflict ? " for conflicts" : "";
    const cap = `${GATE_NAMES[gate]} may send ${plural(maxCorrections, "correction")}${kind} and has none left.`;
    return draft.block(gate, "policy", `${cap} ${words.reason}`);
  }

  if (isConflict) task.state = { ...task.state, conflicts: sent + 1 };
  else task[`${gate}Corrections`] += 1;
  correct(draft, gate, words, maxCorrections - sent - 1);
}

/** The base's tip, if it is past the merge base and a check failed on the merge with it. */
function mergedTip({ task, rules }: Draft, gate: Gate, checks: CheckResult[]): string | undefined {
  const failed = new Set(checks.flatMap(({ name, outcome }) => (outcome === "failed" ? name : [])));
  const ranOnMerge = rules.policy[gate].some((check) => failed.has(check.name) && needsTree(check));
  return (ranOnMerge && task.baseTip !== task.base && task.baseTip) || undefined;
}

/** Makes a new correction, and sends it. */
export function correct(draft: Draft, gate: Gate, words: Diagnosis, remaining: number): void {
  const { projectId, taskId, head, base, description } = draft.task;
  const id = draft.context.newId();
  draft.updateRound({
    correction: { id, projectId, taskId, head, base, description, gate, ...words, remaining },
  });
  const { state } = draft.task;
  const earlier = state.rejections?.slice(-MAX_EARLIER) ?? [];
  draft.task.state = { ...state, rejections: [...earlier, { id, head, reason: words.reason }] };
  draft.record("correction", { id, reason: words.reason, remaining }, gate);
  sendCorrection(draft, gate);
}

export function sendCorrection(draft: Draft, gate: Gate): void {
  draft.setStatus("awaiting_correction");
  draft.updateRound({ delivered: undefined });
  draft.open(gate, "correct");
}

/** Tries a cycle that could not do its work again later, or blocks it. Neither costs a correction. */
export function defer(draft: Draft, cycle: Cycle, fault: FaultDetails): void {
  const delays = draft.context.limits.retryDelaysSeconds;
  const agent = agentOf(draft.task, draft.rules.policy);
  // A webhook is tried until it accepts, so the agent's time-out ends its retries instead of their number.
  const endless = cycle.nextAction === "correct" && agent.type === "webhook";
  const delay = delays[cycle.faults] ?? (endless ? delays.at(-1) : undefined);
  if (!fault.transient) return draft.block(cycle.gate, fault.origin, fault.reason);
  if (delay === undefined) {
    return draft.block(
      cycle.gate,
      fault.origin,
      `${fault.reason} (tried ${plural(cycle.faults + 1, "time")})`,
    );
  }

  const seconds = Math.max(delay, fault.retryAfterSeconds ?? 0);
  if (endless) draft.task.deadline ??= draft.after(agent.timeoutSeconds);
  draft.record("deferred", { reason: fault.reason, seconds });
  draft.updateRound({ fault: fault.reason });
  draft.requeue(cycle, { faults: cycle.faults + 1, dueAt: draft.after(seconds) });
}

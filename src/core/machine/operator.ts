import { REJECTED_BY_PERSON } from "../findings.ts";
import { gateOf, type Revision, type RoundState, type Task } from "../task.ts";
import type { Draft } from "./draft.ts";
import type { InputOf, Operator } from "./inputs.ts";
import { land, refuseWhilePushing } from "./landing.ts";
import { holdingGate } from "./override.ts";
import { unpark } from "./parking.ts";
import { currentRules, isOtherChange, openRound, resetCounts } from "./rounds.ts";
import { dropWaivers, enterGate, sendCorrection } from "./verdicts.ts";

export function retry(draft: Draft, { by, reason, revision: pinned }: InputOf<"retry">): void {
  const { task, cycle } = draft;
  // It has passed. What is tried again is a queue that has paused.
  if (task.status === "landing") return land(draft, { by });
  // A gate or an agent is waiting out a fault, and is asked to go on sooner.
  const early = cycle?.dueAt || cycle?.parked === "model" ? cycle : null;
  const rules = currentRules(draft);
  const revision = revisionOf(task, pinned);
  const isSame = !isOtherChange(task, revision, rules);
  if (task.status === "merged") throw draft.refusal("is merged, so there is nothing to retry.");
  if (task.status === "awaiting_user" && isSame && !task.roundState.reused && !task.state.waivers?.length)
    throw draft.refusal("has passed on this base and under this policy, so there is nothing to retry.");
  if (gateOf(task) && !early) throw draft.refusal(`is being judged. It is waiting on ${task.waitingOn}.`);

  draft.record("retried", { by, reason });
  task.state = { ...task.state, budgetFrom: task.tokensUsed, retriedAt: draft.context.now };
  const { blockedAt, correction } = task.roundState;
  if (task.blockedOrigin === "policy") resetCounts(draft);
  // On the same base and rules a cycle that could not finish goes on, so that what it recorded is not paid again.
  // A waiver of the gate before it stands too.
  else if (isSame) {
    if (early) return early.parked ? unpark(draft, early) : draft.requeue(early);
    if (blockedAt && correction) return sendCorrection(draft, blockedAt);
    if (blockedAt) {
      draft.updateRound({ obstacle: undefined });
      return enterGate(draft, blockedAt);
    }
  }
  dropWaivers(draft);
  openRound(draft, revision, rules, by);
}

/**
 * Judges the same commit again, for someone on the forge. That is no operator, so it resets no count and undoes no
 * person's rejection, waiver or cancel. It names the round that was seen, so that a request which is applied twice runs once.
 */
export function rerun(draft: Draft, { head, round, revision, by }: InputOf<"rerun">): void {
  const { task } = draft;
  const { correction, unjudged } = task.roundState;
  const hasResult = ["awaiting_correction", "blocked", "held", "awaiting_user"].includes(task.status);
  if (head !== task.head || round !== task.round || !hasResult) return;
  if (unjudged || correction?.findings[0]?.rule === REJECTED_BY_PERSON) return;

  const cap = capOf(task);
  draft.record("retried", { by });
  task.state = { ...task.state, retriedAt: draft.context.now };
  openRound(draft, revisionOf(task, revision), currentRules(draft), by);
  draft.updateRound({ cap });
}

function revisionOf(task: Task, pinned: Revision | undefined): Revision {
  // A submission may have come between the pin and this.
  const isCurrent = pinned?.head === task.head && pinned.baseBranch === task.baseBranch;
  return isCurrent ? { ...pinned, branch: task.branch } : task;
}

/** The cap's block that the task is under, or that a re-run has set aside. */
function capOf({ blockedOrigin, blockedReason, roundState }: Task): RoundState["cap"] {
  const gate = blockedOrigin === "policy" && roundState.blockedAt;
  return gate ? { gate, reason: blockedReason ?? "" } : roundState.cap;
}

export function cancel(draft: Draft, { by, reason }: Operator): void {
  if (draft.task.status === "cancelled") return;
  if (draft.task.status === "merged") throw draft.refusal("is merged, so there is nothing to cancel.");
  refuseWhilePushing(draft);
  const cap = capOf(draft.task);
  draft.updateRound({ cap });
  // Reopening puts the task back under the cap. Waiving SecOps there must not pass a commit that a re-run left at QA.
  if (cap?.gate === "secops" && holdingGate(draft.task) === "qa") draft.updateRound({ unjudged: true });
  dropWaivers(draft);
  draft.record("cancelled", { by, reason });
  draft.finishWith("cancelled");
}

import type { TaskKey } from "../names.ts";
import { type Revision, type Rules, type Task, tipOf } from "../task.ts";
import type { Draft } from "./draft.ts";
import type { Submit } from "./inputs.ts";
import { dropWaivers, enterGate } from "./verdicts.ts";

/** A task before its first round. It is never stored. */
export function blankTask({ projectId, taskId }: TaskKey, { revision, rules }: Submit, now: string): Task {
  return {
    projectId,
    taskId,
    status: "cancelled",
    round: 0,
    head: revision.head,
    base: null,
    baseTip: null,
    baseBranch: null,
    branch: null,
    source: "direct",
    rulesId: rules.id,
    description: null,
    qaCorrections: 0,
    secopsCorrections: 0,
    blockedOrigin: null,
    blockedReason: null,
    waitingOn: null,
    deadline: null,
    tokensUsed: 0,
    seq: 0,
    state: { ticket: 0, submitted: revision.head },
    roundState: {},
    createdAt: now,
    updatedAt: now,
  };
}

export function submit(draft: Draft, input: Submit): void {
  const { revision, rules, source, description, ticket, by } = input;
  const { task } = draft;
  if (task.state.mergeGroup && !input.mergeGroup)
    throw draft.refusal("is a merge group, which takes no other commit. Submit to its pull request.");
  if (ticket <= task.state.ticket) return;
  // `run` asks again for the commit that it asked for before, even after the agent has replaced it.
  const known = revision.head === task.head || (source === "run" && revision.head === task.state.submitted);
  // A base that has moved reopens nothing, except for `run`, which always asks about the tip that it sees.
  const sameTip = source !== "run" || tipOf(revision) === tipOf(task);
  const sameChange = known && revision.baseBranch === task.baseBranch;
  const same = sameChange && sameTip && rules.id === task.rulesId;
  task.state = { ...task.state, ticket, submitted: revision.head };
  if (input.again) task.state.retriedAt = draft.context.now;
  if (input.metadata) task.state.metadata = input.metadata;
  if (input.mergeGroup) task.state.mergeGroup = input.mergeGroup;
  // A pull request stays one whoever submits to it, and code from a fork stays untrusted.
  const kept = task.source === "fork" || (task.source === "forge" && source !== "fork");
  // A new policy has nothing to say about what has landed, and must not land it again after a revert.
  if (sameChange && task.status === "merged" && source !== "run") return;
  const { cap } = task.roundState;
  // An earlier release kept the waivers of a cancelled task.
  if (task.status === "cancelled") dropWaivers(draft);
  if (input.reopen && task.status === "cancelled") {
    if (cap) draft.block(cap.gate, "policy", cap.reason);
  } else if (same && task.round > 0 && (kept || source === task.source)) return;

  // A re-run gives the capped commit another chance, and no other commit.
  if (cap && task.status !== "cancelled" && task.blockedOrigin !== "policy")
    draft.block(cap.gate, "policy", cap.reason);
  if (!kept) task.source = source;
  task.description = description ?? task.description;
  if (source === "run") {
    resetCounts(draft);
    task.state = { ...task.state, rejections: undefined };
  } else if (task.blockedOrigin === "policy") {
    if (isOtherChange(task, revision, rules)) draft.updateRound({ unjudged: true });
    bind(draft, revision, rules);
    return draft.record("recorded", { by });
  }
  openRound(draft, revision, rules, by);
  if (draft.cycle?.step === "in_progress") draft.cycle.turn = ticket % 2 ** 31;
}

export function openRound(draft: Draft, revision: Revision, rules: Rules, by: string): void {
  bind(draft, revision, rules);
  draft.task.round += 1;
  draft.task.roundState = {};
  draft.record("submitted", { by, base: revision.base, baseTip: revision.baseTip ?? undefined }, null);
  enterGate(draft, "qa");
}

/** The rules for a round that nobody submitted. `run` brings its own, which another `run` must not replace. */
export function currentRules(draft: Draft): Rules {
  return draft.task.source === "run" ? draft.rules : draft.context.latest;
}

export function resetCounts({ task }: Draft): void {
  task.qaCorrections = task.secopsCorrections = 0;
  task.state = { ...task.state, conflicts: undefined, budgetFrom: task.tokensUsed };
}

/** What was decided about the task holds only for the head, base and policy that it was decided on. */
export function isOtherChange(task: Task, revision: Revision, rules: Rules): boolean {
  const sameBase =
    revision.base === task.base && tipOf(revision) === tipOf(task) && revision.baseBranch === task.baseBranch;
  return revision.head !== task.head || !sameBase || rules.id !== task.rulesId;
}

function bind(draft: Draft, revision: Revision, rules: Rules): void {
  const { task } = draft;
  const { head, base, baseTip, baseBranch, branch } = revision;
  if (isOtherChange(task, revision, rules)) task.state = { ...task.state, waivers: undefined };
  if (head !== task.head) task.state = { ...task.state, fixBranch: undefined };
  Object.assign(task, { head, base, baseTip, baseBranch, branch, rulesId: rules.id });
  draft.rules = rules;
}

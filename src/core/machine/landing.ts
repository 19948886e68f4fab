import { branchNameOf } from "../names.ts";
import type { Task } from "../task.ts";
import { shortCommit } from "../text.ts";
import type { Draft } from "./draft.ts";
import type { Operator } from "./inputs.ts";

/** Ends a round with a pass, and queues it if the project lands by itself. */
export function pass(draft: Draft): void {
  const { task, context } = draft;
  draft.finishWith("awaiting_user");
  const isPlain = task.source !== "fork" && !task.state.waivers?.length;
  if (context.latest.policy.land?.auto && isPlain && !whyNotLandable(task)) enqueue(draft, "the policy");
}

/** For a task that is queued already, it has a paused queue try again at once. */
export function land(draft: Draft, { by, reason }: Operator): void {
  const { task } = draft;
  const { landing } = task.roundState;
  if (task.status === "merged") return;
  if (landing) return draft.updateRound({ landing: { ...landing, askedAt: draft.context.now } });
  const why =
    task.status === "awaiting_user"
      ? whyNotLandable(task)
      : `is ${task.status}. Only a passed task can land.`;
  if (why) throw draft.refusal(why);
  enqueue(draft, by, reason);
}

function whyNotLandable({ source, baseBranch, state }: Task): string | undefined {
  if (state.mergeGroup) return "is a merge group, which the forge's own queue lands.";
  if (baseBranch === null) return "has no repository to land in.";
  if (source === "run")
    return "was judged by `gatefleet run`, under a policy of its own. Submit it to land it.";
  const isBranch = !/^[0-9a-f]{40}$|^refs\/|^HEAD$|[~^:]|@\{/i.test(branchNameOf(baseBranch));
  return isBranch ? undefined : `has the base ${shortCommit(baseBranch)}, which is not a branch.`;
}

function enqueue(draft: Draft, by: string, reason?: string): void {
  const base = branchNameOf(draft.task.baseBranch ?? "");
  draft.record("queued", { base, by, reason });
  draft.finishWith("landing");
  draft.updateRound({ landing: { base, by, askedAt: draft.context.now } });
}

/** Once its push is recorded, a change may reach the base at any moment, so nobody can be told that it will not. */
export function refuseWhilePushing(draft: Draft): void {
  const { landing } = draft.task.roundState;
  if (!landing?.pushing) return;
  const why = `is being pushed to ${landing.base}, and may be there already. Try again once that is known.`;
  throw draft.refusal(why);
}

// What a move of the base does to a task. Both inputs come from a look at the remote that may be out of date by now,
// so one that no longer fits is ignored.
import { tipOf } from "../task.ts";
import type { Draft } from "./draft.ts";
import type { InputOf } from "./inputs.ts";
import { cancel } from "./operator.ts";
import { currentRules, openRound } from "./rounds.ts";

const BY_BASE = "a move of the base";

/** Judges a task that a red base blocked again, against the new tip. */
export function baseMoved(draft: Draft, { round, revision }: InputOf<"base_moved">): void {
  const { task } = draft;
  if (task.blockedOrigin !== "base" || task.round !== round || tipOf(revision) === tipOf(task)) return;
  // A merge group is judged as it is. The forge makes a new one on the new tip.
  if (task.state.mergeGroup) return;
  if (revision.base === task.head)
    return cancel(draft, { by: BY_BASE, reason: "It was merged without a pass." });
  openRound(draft, { ...revision, branch: task.branch }, currentRules(draft), BY_BASE);
}

/** Ends a task whose head the base has taken in. One that was still held has not passed, and must not look as if it had. */
export function merged(draft: Draft, { head, baseTip }: InputOf<"merged">): void {
  const { task } = draft;
  if (head !== task.head) return;
  if (task.status === "held")
    return cancel(draft, { by: BY_BASE, reason: "It was merged while it was held." });
  if (task.status !== "awaiting_user" && task.status !== "landing") return;
  draft.record("merged", { baseTip });
  draft.finishWith("merged");
}
